"""Writing files: all of them or none, each in one step, and never over a user's work."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from fairreport.errors import OutputError, quoted
from fairreport.output.inputs import Input
from fairreport.output.staging import staged, uninterrupted
from fairreport.output.targets import check_targets

__all__ = ["StrPath", "check_targets", "write_files"]

StrPath = str | os.PathLike[str]


def write_files(
    contents: Mapping[Path, bytes], inputs: Iterable[Input] = (), *, overwrite: bool = False
) -> None:
    """Each file is complete on disk before any takes its name."""
    contents = {path.expanduser(): content for path, content in contents.items()}
    check_targets(contents, inputs, overwrite=overwrite)
    target = Path()
    try:
        with uninterrupted(), ExitStack() as stack:
            placers = {}
            for target, content in contents.items():
                placers[target] = stack.enter_context(staged(target.resolve(), content))
            for target in contents:
                placers[target]()
    except OSError as error:
        raise OutputError(
            f"{quoted(target)} cannot be written: {error.strerror}. "
            "Close it if it is open, or choose another place."
        ) from None

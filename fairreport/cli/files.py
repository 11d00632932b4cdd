"""What the commands that write files share."""

import glob
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.output.inputs import Input, sources

Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite",
        help="Replace a file that fairreport did not write, or that is changed, signed or "
        "read-only. An input is never replaced.",
    ),
]


def inputs_behind(data: Any) -> list[Input]:
    """Return the files, folder or glob of a data argument, or its stream once `drained`."""
    from fairreport.data.read.parts import find_parts

    if not isinstance(data, str):
        return list(sources(data))
    parts = None if "://" in data else find_parts(Path(os.path.expanduser(data)))  # noqa: PTH111
    return [Path(data), *sources(data), *(part.path for part in parts or ())]


def matching(argument: str) -> list[str]:
    """The files of a pattern, which Windows' shells leave as it is. A real file is no pattern."""
    path = os.path.expanduser(argument)  # noqa: PTH111 (never raises)
    matches = [] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    return matches or [argument]

"""Writing files: all of them or none, each in one step, and never over an input."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from fairreport.errors import InputError, OutputError, quoted

StrPath = str | os.PathLike[str]


def check_targets(
    targets: Iterable[Path], inputs: Iterable[Path], suffixes: Collection[str] = ()
) -> None:
    """Refuse a target before any work is spent on it."""
    existing = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (never raises)
    for target in map(Path.expanduser, targets):
        if os.path.exists(target) and any(target.samefile(path) for path in existing):  # noqa: PTH110
            raise InputError(
                f"{quoted(target)} is an input, so it is not replaced. Choose another name."
            )
        if suffixes and target.suffix.lower() not in suffixes:
            raise InputError(
                f"The name {quoted(target)} does not say which format to write. "
                f"End it with one of {', '.join(suffixes)}."
            )
        if not os.path.isdir(target.parent):  # noqa: PTH112
            raise OutputError(
                f"{quoted(target)} cannot be written: there is no folder {quoted(target.parent)}. "
                "Create it, or choose another place."
            )
        if os.path.exists(target) and not target.is_file():  # noqa: PTH110
            raise OutputError(f"{quoted(target)} is a folder or a device. Give the name of a file.")


def write_files(contents: Mapping[Path, bytes], inputs: Iterable[Path] = ()) -> None:
    """Each file is complete on disk under a passing name before any takes its own."""
    contents = {path.expanduser(): content for path, content in contents.items()}
    check_targets(contents, inputs)
    staged: dict[Path, Path] = {}
    target = Path()
    try:
        for target, content in contents.items():
            staged[target] = target.resolve().with_name(f".fairreport-{secrets.token_hex(6)}.part")
            with staged[target].open("xb") as file:
                if target.exists():
                    staged[target].chmod(target.stat().st_mode & 0o777)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for target, part in staged.items():
            part.replace(target.resolve())
    except OSError as error:
        raise OutputError(
            f"{quoted(target)} cannot be written: {error.strerror}. "
            "Close it if it is open, or choose another place."
        ) from None
    finally:
        for part in staged.values():
            with contextlib.suppress(OSError):
                part.unlink()

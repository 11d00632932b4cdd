"""Which files may be written."""

import os
import re
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from fairreport.errors import InputError, OutputError, option, quoted
from fairreport.output.digests import FOLDER_VARIABLE, is_unchanged_output
from fairreport.output.inputs import Fingerprint, FolderOrGlob, Input

# Every PDF signature states the bytes that it covers, and may not be compressed.
_SIGNATURE = re.compile(rb"/ByteRange\s*\[\s*\d+\s+\d+\s+\d+\s+\d+")
_UNKNOWN = "is not a file that fairreport remembers writing, or has been changed since"
_SHARING = (
    f" (To remember across accounts or containers, set {FOLDER_VARIABLE} to a shared folder.)"
)


def check_targets(
    targets: Iterable[Path],
    inputs: Iterable[Input],
    suffixes: Collection[str] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Refuse a target before any work is spent on it.

    A file is replaced only if fairreport wrote it and it is unchanged, or with `overwrite`.
    That never covers an input, or a place in an audited folder.
    """
    inputs = list(inputs)
    for target in map(Path.expanduser, targets):
        is_file = os.path.isfile(target)  # noqa: PTH113 (never raises)
        if is_file:
            _spare_inputs(target, inputs)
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
        if os.path.exists(target) and not is_file:  # noqa: PTH110
            raise OutputError(f"{quoted(target)} is a folder or a device. Give the name of a file.")
        _spare_folders(target, inputs)
        if is_file and not overwrite and (protection := _protection(target)):
            raise OutputError(
                f"{quoted(target)} {protection}, so it is not replaced. "
                f"Choose another name, or pass {option('overwrite', True)} to replace it."
                + (_SHARING if protection == _UNKNOWN else "")
            )


def _spare_inputs(target: Path, inputs: list[Input]) -> None:
    for each in inputs:
        if isinstance(each, FolderOrGlob):
            continue
        if isinstance(each, Fingerprint):
            found, what = each.matches(target), "an input, or a copy of the one that was piped in"
        else:
            path = os.path.expanduser(each)  # noqa: PTH111 (never raises)
            found, what = os.path.exists(path) and target.samefile(path), "an input"  # noqa: PTH110
        if found:
            raise InputError(
                f"{quoted(target)} is {what}, so it is not replaced. Choose another name."
            )


def _spare_folders(target: Path, inputs: list[Input]) -> None:
    for data in dict.fromkeys(each for each in inputs if isinstance(each, FolderOrGlob)):
        if data.includes(target):
            raise InputError(
                f"{quoted(target)} would be inside the audited data, {quoted(data.path)}, where "
                "the next run could read it as data. Write it to another folder."
            )


def _protection(path: Path) -> str | None:
    """Return why an existing file needs `overwrite`, or None if it does not."""
    # Root has access to everything, so the mode is asked too.
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        return "is read-only"
    try:
        with path.open("rb") as file:
            start = file.read(1024)
            if b"%PDF-" in start and is_signed_pdf(start + file.read()):
                return "is a signed PDF"
        if is_unchanged_output(path):
            return None
    except OSError:
        return "is unreadable, or open in another program"
    return _UNKNOWN


def is_signed_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:1024] and bool(_SIGNATURE.search(content))

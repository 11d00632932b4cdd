"""What a run has read, so that it writes over none of it."""

import contextlib
import fnmatch
import glob
import hashlib
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairreport.errors import InputError, quoted


@dataclass(frozen=True)
class Fingerprint:
    """The size and hash by which to recognize the file behind an input that has no name."""

    size: int
    sha256: bytes
    status: os.stat_result | None = None
    """Of the stream, which is the file itself if a shell redirected it."""

    @classmethod
    def of(cls, content: bytes, status: os.stat_result | None = None) -> "Fingerprint":
        return cls(len(content), hashlib.sha256(content).digest(), status)

    def matches(self, path: Path) -> bool:
        """Tell whether a file is the input itself, or a copy of it."""
        status = path.stat()
        if self.status and os.path.samestat(status, self.status):
            return True
        if not (self.size and status.st_size == self.size and os.access(path, os.R_OK)):
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest() == self.sha256


@dataclass(frozen=True)
class FolderOrGlob:
    """Data in several files, which a new file could join."""

    path: Path

    def includes(self, target: Path) -> bool:
        """Return whether the target is inside the folder, or the glob would pick it up."""
        root = next(filter(os.path.isdir, (self.path, *self.path.parents)), Path(self.path.anchor))
        pattern = Path(glob.escape(str(root)), self.path.relative_to(root))
        # A folder is read with all below it, and links in it may lead elsewhere.
        read_whole, searched = _folders(pattern / "**"), _folders(pattern.parent)
        # If the target is a link, both it and the file that it leads to could be read.
        for file in (target.parent.resolve() / target.name, Path(os.path.realpath(target))):
            if not read_whole.isdisjoint(map(_identity, filter(os.path.isdir, file.parents))):
                return True
            named = fnmatch.fnmatch(file.name, pattern.name) and not file.name.startswith(".")
            if named and os.path.isdir(file.parent) and _identity(file.parent) in searched:  # noqa: PTH112
                return True
        return False


def _folders(pattern: Path) -> set[object]:
    """Return the identities of the folders that a glob matches."""
    matches = glob.glob(f"{pattern}{os.sep}", recursive=True)  # noqa: PTH207
    return {_identity(Path(folder)) for folder in filter(os.path.isdir, matches)}


def _identity(folder: Path) -> object:
    """Return what all names of a folder share. Some network drives number no files."""
    status = folder.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()


Input = Path | Fingerprint | FolderOrGlob


@dataclass(frozen=True, repr=False)
class Piped:
    """All that a pipe or standard input held. It reads like a file."""

    source: str
    """What to call it in a message."""
    content: bytes | str
    fingerprint: Fingerprint

    def read(self) -> bytes | str:
        return self.content


def read_if_piped(data: Any) -> Any:
    """Read standard input or a named pipe into a Piped. Return any other data as they are."""
    source, stdin = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
    try:
        if isinstance(data, str) and data == "-":
            return data if stdin is None or stdin.isatty() else _read_stream(stdin, source)
        if data is not None and (data is stdin or data is sys.stdin):
            return _read_stream(data, source)
        if isinstance(data, str | os.PathLike):
            source, path = quoted(data), Path(os.fsdecode(data))
            # Reading a path that cannot be looked at gives the better message.
            if os.path.exists(path) and path.is_fifo():  # noqa: PTH110
                with path.open("rb") as pipe:
                    return _read_stream(pipe, source)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"Cannot read {source}: {error}.") from None
    return data


def _read_stream(stream: Any, source: str) -> Piped:
    content, status = stream.read(), None
    with contextlib.suppress(OSError):  # A stream in memory has no descriptor.
        status = os.fstat(stream.fileno())
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    return Piped(source, content, Fingerprint.of(raw, status))


def input_sources(data: Any) -> tuple[Input, ...]:
    """Return the stream, folder or glob behind what `read_if_piped` returned, if any."""
    if isinstance(data, Piped):
        return (data.fingerprint,)
    if isinstance(data, str | os.PathLike):
        path = os.path.expanduser(os.fsdecode(data))  # noqa: PTH111 (never raises)
        is_glob = glob.has_magic(path) and not os.path.lexists(path)
        if is_glob or os.path.isdir(path):  # noqa: PTH112
            return (FolderOrGlob(Path(path).absolute()),)
    return ()


def files_read(inputs: Iterable[Input], data: Any, paths: Iterable[Path]) -> tuple[Input, ...]:
    """Add a table's files, and their stream, folder or glob, to the earlier inputs."""
    return (*inputs, *input_sources(data), *(path.absolute() for path in paths))

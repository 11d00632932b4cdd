"""Where the panel's data come from, and the files that arrive from the browser."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fairreport.data.read.workbooks.book import sheet_names
from fairreport.datasets import load_adult
from fairreport.errors import InputError, quoted
from fairreport.output.inputs import Input, sources

LARGEST_UPLOAD = 1_000_000_000
EXAMPLE = "example"


@dataclass(frozen=True, eq=False)
class Source:
    data: Any
    title: str
    key: Hashable
    """The same for the same data, so that loading them again forgets no verdict."""
    path: Path | None = None
    uploaded: bool = False
    inputs: tuple[Input, ...] = ()
    """The folder or glob that the data come from, if any."""

    @classmethod
    def of(cls, data: Any, name: str = "Your table") -> "Source":
        if not isinstance(data, str | os.PathLike):
            return cls(data, name, id(data))
        path = Path(os.path.expanduser(data)).absolute()  # noqa: PTH111
        return cls(os.fspath(data), path.name, _file_key(path), path, inputs=sources(path))

    @classmethod
    def upload(cls, path: Path) -> "Source":
        """Messages call it by its own name, and not by the place of the copy."""
        file = io.BytesIO(path.read_bytes())
        file.name = path.name
        return cls(file, path.name, _file_key(path), path, uploaded=True)

    @classmethod
    def example(cls) -> "Source":
        return cls(load_adult(), "The Adult example", EXAMPLE)

    @cached_property
    def sheets(self) -> tuple[str, ...]:
        return sheet_names(self.path) if self.path else ()


def _file_key(path: Path) -> Hashable:
    """A folder or a very large file counts as new data each time that it is loaded."""
    with suppress(OSError, ValueError):  # Reading it will say what is wrong.
        if path.is_file() and path.stat().st_size <= LARGEST_UPLOAD:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return object()


class Shelf:
    """A private temporary folder, which goes when the panel does."""

    def __init__(self) -> None:
        self._arriving: Path | None = None

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="fairreport-")

    def new_path(self, name: str) -> Path:
        harmless = re.sub(r'[\x00-\x1f/\\:*?"<>|\[\]]', "_", name).lstrip(".")[-60:]
        return Path(tempfile.mkdtemp(dir=self._folder.name), harmless or "upload")

    def by_name(self, text: str) -> str:
        """The text with each upload called by its own name, and not by the place of the copy."""
        if "_folder" not in vars(self):
            return text
        return re.sub(rf"{re.escape(self._folder.name)}[/\\]+\w+[/\\]+", "", text)

    def receive(self, name: str, size: int, offset: int, piece: bytes) -> Path | None:
        """Add a piece of an upload. The last one gives the file."""
        if size > LARGEST_UPLOAD:
            raise InputError(f"{quoted(name)} is over 1 GB. Give its path instead.")
        if offset == 0:
            self._arriving = self.new_path(name)
            self._arriving.touch()
        path = self._arriving
        if path is None or path.stat().st_size != offset or offset + len(piece) > size:
            raise InputError(f"Part of {quoted(name)} went missing. Upload it again.")
        with path.open("ab") as file:
            file.write(piece)
        return path if offset + len(piece) == size else None

"""A file's content as a stream, without its compression and within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any

from fairreport.errors import InputError, listing
from fairreport.tables import spill
from fairreport.tables.limits import check_unpacked
from fairreport.tables.table import unreadable

Stage = Callable[[str, int | None], Callable[[int], None]]
"""`progress.stage`, or something that shows nothing."""

_START_BYTES = 2**16
_ZIP = b"PK\x03\x04"
WORKBOOK_STARTS = (_ZIP, b"\xd0\xcf\x11\xe0")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
# zipfile raises RuntimeError for a password and for a method that it does not know.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Content:
    """A file's bytes, without one layer of gzip, bzip2, xz or zip. A workbook stays packed."""

    def __init__(self, file: IO[bytes], source: str, stage: Stage) -> None:
        self._file, self._source, self._stage = file, source, stage
        self._size = file.seek(0, io.SEEK_END)
        with self._reporting_damage():
            self._unpacker = self._find_unpacker()
        self.start = self.first(_START_BYTES)

    def first(self, size: int) -> bytes:
        """Read up to `size` bytes from the start."""
        with self._reporting_damage(), self._open() as stream:
            return bytes(stream.read(size))

    def pieces(self, *, held: bool = False) -> Iterator[bytes]:
        """Yield the bytes from the start. The size limit is lower if they are `held` in memory."""
        report_progress, done, size = self._stage("Reading the file", self._size), 0, 0
        with self._reporting_damage(), self._open() as stream:
            while piece := stream.read(spill.BLOCK_BYTES):
                size, packed = size + len(piece), self._file.tell()
                if self._unpacker:
                    check_unpacked(size, self._source, 0 if held else packed)
                report_progress(packed - done)
                done = packed
                yield piece

    def whole(self) -> bytes:
        """Read all the bytes into memory."""
        content = io.BytesIO()
        content.writelines(self.pieces(held=True))
        if self.start.startswith(_ZIP):
            with self._reporting_damage():
                check_unpacked(_declared_size(zipfile.ZipFile(content)), self._source)
        return content.getvalue()

    def check_held(self, size: int) -> None:
        """Refuse unpacked content that is too large to hold in memory."""
        if self._unpacker:
            check_unpacked(size, self._source)

    def check_intact(self) -> None:
        """Unpack to the checksum at the end, since damage may look like any other fault."""
        for _ in self.pieces() if self._unpacker else ():
            pass

    def _open(self) -> AbstractContextManager[Any]:
        self._file.seek(0)
        return (self._unpacker or nullcontext)(self._file)

    def _find_unpacker(self) -> Callable[[IO[bytes]], AbstractContextManager[Any]] | None:
        self._file.seek(0)
        start = self._file.read(10)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open
        if re.match(rb"BZh[1-9]1AY&SY", start):
            return bz2.open
        if start.startswith(b"\xfd7zXZ\0"):
            return lzma.open
        if not start.startswith(_ZIP):
            return None
        archive = zipfile.ZipFile(self._file)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return None
        check_unpacked(_declared_size(archive), self._source, self._size)
        name = _only_member(archive, self._source)
        return lambda _: archive.open(name)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise unreadable(self._source, error) from None


def _declared_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _only_member(archive: zipfile.ZipFile, source: str) -> str:
    names = [
        name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store", name)
    ]
    if len(names) != 1:
        raise InputError(
            f"There are {len(names)} files in {source}: {listing(names)}. Unpack it and give one."
        )
    return names[0]

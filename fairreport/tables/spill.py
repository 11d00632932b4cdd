"""Temporary storage for more data than memory should hold.

What does not fit goes to a temporary file that has no name. So nobody else can open it, and it
is gone however the process ends.
"""

import atexit
import io
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import polars as pl
from polars.io.plugins import register_io_source

from fairreport.errors import OutputError, quoted

BLOCK_BYTES = 4 * 2**20
"""How much of a file is worked on at a time."""
_BLOCKS_IN_MEMORY = 8

FrameReader = Callable[[list[str]], Iterable[pl.DataFrame]]
"""Goes through the rows in order, with these columns."""

_SOURCES: "weakref.WeakSet[Generator[pl.DataFrame]]" = weakref.WeakSet()


class Spill:
    """Bytes that can be appended to and read by offset from any thread, on disk if large."""

    def __init__(self, source: str, pieces: Iterable[bytes] = ()) -> None:
        self._source, self._lock, self.size = source, threading.Lock(), 0
        self.file = tempfile.SpooledTemporaryFile(_BLOCKS_IN_MEMORY * BLOCK_BYTES)  # noqa: SIM115
        weakref.finalize(self, _discard, self.file)
        for piece in pieces:
            self.add(piece)

    def add(self, data: bytes) -> Callable[[], bytes]:
        """Append bytes, and return a function that reads them back."""
        try:
            with self._lock:
                self.file.seek(self.size)
                self.file.write(data)
                self.file.flush()
        except OSError as error:
            raise OutputError(
                f"Reading {self._source} needs room for a temporary copy in "
                f"{quoted(tempfile.tempdir or 'a folder')}: {error.strerror}. Free some space, or "
                "name another folder in the environment variable TMPDIR."
            ) from None
        self.size += len(data)
        return partial(self.read, self.size - len(data), len(data))

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self.file.seek(start)
            return self.file.read(size)

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        return (self.read(offset, BLOCK_BYTES) for offset in range(start, self.size, BLOCK_BYTES))

    def whole_lines(self) -> Iterator[bytes]:
        """Yield blocks that end with a line end. Text after the last one is left out."""
        rest = b""
        for block in self.blocks():
            lines, end, rest = (rest + block).rpartition(b"\n")
            if end:
                yield lines + end


def _discard(file: "tempfile.SpooledTemporaryFile[bytes]") -> None:
    with suppress(OSError):  # On a full disk, closing tries the last write again.
        file.close()


class SpilledFrames:
    """Frames with the same columns. The first stay in memory, and later ones are spilled."""

    def __init__(self, source: str) -> None:
        self._spill, self._bytes = Spill(source), 0
        self._frames: list[pl.DataFrame | Callable[[], bytes]] = []

    def add(self, frame: pl.DataFrame) -> None:
        # A cell of text takes 16 bytes more than polars estimates.
        self._bytes += int(frame.estimated_size()) + 16 * frame.height * frame.width
        if self._bytes <= 2 * _BLOCKS_IN_MEMORY * BLOCK_BYTES:
            self._frames.append(frame)
        else:
            packed = io.BytesIO()
            frame.write_ipc(packed, compression="lz4")
            self._frames.append(self._spill.add(packed.getvalue()))

    def __len__(self) -> int:
        return len(self._frames)

    def read(self, names: list[str], span: slice = slice(None)) -> Iterator[pl.DataFrame]:
        """Yield the named columns of each frame in the span."""
        for kept in self._frames[span]:
            frame = pl.read_ipc(io.BytesIO(kept()), columns=names) if callable(kept) else kept
            yield frame.select(names)

    def lazy(self, schema: Mapping[str, pl.DataType], span: slice = slice(None)) -> pl.LazyFrame:
        """Return the columns of `schema` in its types, from the frames in the span."""

        def read(names: list[str]) -> Iterator[pl.DataFrame]:
            return (
                frame.cast({name: schema[name] for name in names})
                for frame in self.read(names, span)
            )

        if self._spill.size:
            return lazy_from_reader(schema, read)
        return pl.concat([pl.DataFrame(schema=schema), *read(list(schema))]).lazy()


def lazy_from_reader(schema: Mapping[str, pl.DataType], read: FrameReader) -> pl.LazyFrame:
    """Make a lazy frame that calls `read` for each query, and stops when the query has enough."""

    def frames(
        names: Sequence[str] | None, predicate: pl.Expr | None, limit: int | None
    ) -> Generator[pl.DataFrame]:
        for frame in read(list(names or schema)):
            # polars gives both a number of rows and a test only where the number comes first.
            taken = frame if limit is None else frame.head(limit)
            yield taken if predicate is None else taken.filter(predicate)
            if limit is not None and not (limit := limit - taken.height):
                return

    def source(
        names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        _SOURCES.add(started := frames(names, predicate, limit))
        return started

    return register_io_source(source, schema=dict(schema))


@atexit.register
def _let_sources_finish() -> None:
    """Wait for polars to stop reading ahead, since it aborts if Python shuts down meanwhile."""
    while sources := list(_SOURCES):
        time.sleep(0.05)
        if not any(getattr(source, "gi_running", False) for source in sources):
            return

"""Finds out what was given, from its content rather than its name, and opens it as a Table."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from fairreport import progress
from fairreport.decoding import NotTextError, UndecodableError, Utf8Stream
from fairreport.errors import InputError, option, quoted, suggestion
from fairreport.settings.reading import Reading
from fairreport.tables import spill
from fairreport.tables.read.compression import WORKBOOK_STARTS, Content, Stage
from fairreport.tables.read.delimited import SAMPLE_BYTES, delimited_table
from fairreport.tables.read.folders import (
    Part,
    check_copies,
    check_iceberg,
    find_parts,
    joined_table,
    parquet_table,
)
from fairreport.tables.read.frames import frame_table
from fairreport.tables.read.json_records import json_table
from fairreport.tables.read.stata_spss_sas import (
    stata_advice,
    statistical_format,
    statistical_table,
)
from fairreport.tables.spill import Spill
from fairreport.tables.table import Table, unreadable

NO_OPTIONS = Reading()

_PARQUET = b"PAR1\x15"
_ARROW_FILE = b"ARROW1\0\0"
_ARROW_STREAM = b"\xff\xff\xff\xff"
# JSON below a comment or a code fence should fail as JSON, with its line, and not as a table.
_JSON_START = re.compile(rb'(?:(?://|#|```).*\n)*\s*(?:\{\s*["}]|\[\s*[\[{]|\[\s*\]\s*$)')


def open_table(data: Any, reading: Reading = NO_OPTIONS, wanted: Sequence[str] = ()) -> Table:
    """Open a path or glob ("-" is standard input), a binary file, a frame or a mapping of arrays.

    `wanted` names the columns that will be asked for, which helps to find the header and sheet.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str) and data == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Give a file's path instead.")
        stream = getattr(sys.stdin, "buffer", sys.stdin)
        return _stream_table(stream, "standard input", reading, wanted)
    if isinstance(data, str | os.PathLike):
        path = Path(os.path.expanduser(os.fsdecode(data)))  # noqa: PTH111
        if "://" not in os.fsdecode(data) and (parts := find_parts(path)):
            return _parts_table(parts, quoted(path), reading, wanted)
        return _path_table(path, reading, wanted, progress.stage)
    if callable(getattr(data, "read", None)):
        name = getattr(data, "name", None)
        if not isinstance(name, str):
            return _stream_table(data, getattr(data, "source", "the file"), reading, wanted)
        table = _stream_table(data, quoted(name), reading, wanted)
        on_disk = not isinstance(data, io.BytesIO) and os.path.isfile(name)  # noqa: PTH113
        return replace(table, paths=(Path(name).resolve(),)) if on_disk else table
    return frame_table(data, reading)


def _parts_table(parts: list[Part], source: str, reading: Reading, wanted: Sequence[str]) -> Table:
    """Open the files of a folder or glob as one table."""
    wanted_in_files = [name for name in wanted if name not in parts[0].keys]

    def open_part(path: Path) -> Table:
        return _path_table(path, reading, wanted_in_files, lambda *_: lambda _: None)

    check_iceberg([part.path for part in parts], source)
    check_copies(parts, open_part)
    if _is_parquet(parts[0].path):
        table = parquet_table(parts, source, reading)
    else:
        table = joined_table(parts, source, open_part, wanted)
    return replace(table, paths=tuple(part.path.resolve() for part in parts), in_parts=True)


def _is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_PARQUET)) == _PARQUET or path.suffix.lower() == ".parquet"
    except OSError as error:
        raise InputError(f"Cannot read {quoted(path)}: {error.strerror}.") from None


def _path_table(path: Path, reading: Reading, wanted: Sequence[str], stage: Stage) -> Table:
    source = quoted(path)
    try:
        with path.open("rb") as file:
            if not path.is_file():  # A pipe can be read only once.
                table = _stream_table(file, source, reading, wanted)
            elif file.peek(len(_PARQUET)).startswith(_PARQUET):
                table = _columnar_table(path.resolve(), source, reading)
            else:
                table = _file_table(file, source, reading, wanted, stage)
    except FileNotFoundError:
        if "://" in str(path).replace(":/", "://", 1) and not path.drive:
            raise InputError(f"There is no file {source}. Download it and give its path.") from None
        siblings = [entry.name for entry in path.parent.glob("*")]
        raise InputError(f"There is no file {source}.{suggestion(path.name, siblings)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    return replace(table, paths=(path.resolve(),))


def _stream_table(stream: Any, source: str, reading: Reading, wanted: Sequence[str]) -> Table:
    """Open a binary or text stream, by way of a temporary copy that can be read again."""
    copy, is_text = Spill(source), False
    for piece in _read_pieces(stream, source):
        is_text = isinstance(piece, str)
        copy.add(piece.encode(errors="replace") if isinstance(piece, str) else bytes(piece))
    if not is_text:
        return _file_table(copy.file, source, reading, wanted, progress.stage)
    # The stream has decoded the file, from an encoding that is not known here.
    reading = reading.replace(encoding=None)
    table = _file_table(copy.file, source, reading, wanted, progress.stage)
    return replace(table, resolved=table.resolved.replace(encoding=None))


def _read_pieces(stream: Any, source: str) -> Iterator[Any]:
    try:
        if hasattr(stream, "getvalue"):
            # An upload that was previewed, or a buffer that was just filled, stands at its end.
            yield stream.getvalue()
        elif isinstance(stream, io.BufferedIOBase | io.RawIOBase | io.TextIOBase):
            while piece := stream.read(spill.BLOCK_BYTES):
                yield piece
        else:
            yield stream.read()
    except (OSError, ValueError) as error:
        raise unreadable(source, error) from None


def _file_table(
    file: IO[bytes],
    source: str,
    reading: Reading,
    wanted: Sequence[str],
    stage: Stage,
) -> Table:
    """Open a seekable file with the reader that its first bytes call for."""
    content = Content(file, source, stage)
    if content.start.startswith((_PARQUET, _ARROW_FILE, _ARROW_STREAM)):
        return _columnar_table(content.whole(), source, reading)
    if content.start.startswith(WORKBOOK_STARTS):
        from fairreport.tables.read.workbooks import workbook_table  # Its libraries load slowly.

        return workbook_table(content.whole(), source, reading, wanted)
    if kind := statistical_format(content):
        return statistical_table(content.whole(), kind, source, reading)
    text, encoding = _decode(content, source, reading.encoding)
    if all(block.isspace() for block in text.blocks()):
        raise InputError(f"There is nothing in {source}.")
    if _JSON_START.match(text.read(0, SAMPLE_BYTES)):
        content.check_held(text.size)
        table = json_table(text.read(0, text.size), source, reading, wanted)
        return replace(table, resolved=Reading(encoding=encoding))
    return delimited_table(text, encoding, source, reading, wanted, stage)


def _decode(content: Content, source: str, encoding: str | None) -> tuple[Spill, str]:
    """Return the content as UTF-8, and the encoding that it had."""
    text = Utf8Stream(content.pieces(), encoding)
    try:
        return Spill(source, text), text.encoding
    except NotTextError:
        problem = (
            f"Cannot read {source} as a table. Save it as CSV, xlsx, Parquet, Arrow or JSON. "
            f"If it is text, give its {option('encoding')}. {stata_advice()}"
        )
    except UndecodableError as error:
        problem = (
            f"Line {error.line} of {source} is not valid {quoted(error.encoding)}. "
            f"Save it as UTF-8, or give its encoding, as in {option('encoding', 'cp1251')}."
        )
    content.check_intact()
    raise InputError(problem)


def _columnar_table(content: Path | bytes, source: str, reading: Reading) -> Table:
    """Open Parquet or Arrow data."""
    try:
        if isinstance(content, Path):
            frame = pl.scan_parquet(content, glob=False)
        elif content.startswith(_PARQUET):
            frame = pl.scan_parquet(io.BytesIO(content))
        elif content.startswith(_ARROW_FILE):
            frame = pl.scan_ipc(io.BytesIO(content))
        else:
            frame = pl.read_ipc_stream(io.BytesIO(content)).lazy()
        frame.collect_schema()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise unreadable(source, error) from None
    return frame_table(frame, reading, source)

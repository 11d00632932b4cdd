"""The files of a folder or a glob as one Table, and the files that are copies of others."""

import glob
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import narwhals as nw
import numpy as np
import polars as pl

from fairreport import progress
from fairreport.errors import InputError, listing, option, quoted
from fairreport.settings.reading import Reading
from fairreport.stats.coincidence import is_beyond_chance
from fairreport.tables.column import PADDING
from fairreport.tables.read.frames import frame_table
from fairreport.tables.spill import SpilledFrames
from fairreport.tables.table import ColumnUse, NoRowsError, Table, header_key, unreadable

_MOST_COLUMNS = 30  # that are compared to find copies
_WILDCARD = re.compile(r"[*?[]")
_NOT_DATA = re.compile(
    r"\..*|~\$.*|_SUCCESS|_(?:common_)?metadata|_(?:started|committed)_\w+|Thumbs\.db|desktop\.ini"
)
# A table with one of these folders also keeps rows that were deleted, replaced or never committed.
_LOG_FOLDERS = ("_delta_log", ".hoodie", "_spark_metadata", "_temporary")
_ICEBERG_VERSION = re.compile(r"v?\d+.*\.metadata\.json(?:\.gz)?")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file of a folder or glob."""

    path: Path
    keys: dict[str, str | None]
    """The columns that folders such as year=2025 give."""


def find_parts(path: Path) -> list[Part] | None:
    """List the files of a folder or glob. Return None for a plain file, or if nothing matches."""
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        root, matches = path, [path]
    elif os.path.lexists(path) or not _WILDCARD.search(str(path)):
        return None
    else:
        root = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
        names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        matches = [root / name for name in names if not _NOT_DATA.fullmatch(Path(name).name)]
        if not matches:
            return None
    try:
        files = sorted({file for match in matches for file in _walk_files(match)})
        _check_files(files, quoted(path))
    except OSError as error:
        raise InputError(f"Cannot read {quoted(error.filename)}: {error.strerror}.") from None
    return [Part(file, _partition_keys(file.relative_to(root))) for file in files]


def _walk_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        if not _NOT_DATA.fullmatch(entry.name):
            yield from _walk_files(entry)


def _check_files(files: list[Path], source: str) -> None:
    """Refuse files that are stale, irregular, linked twice, or of several kinds."""
    if not files:
        raise InputError(f"There is no file in {source}.")
    folders = {folder for file in files for folder in file.absolute().parents}
    tables = {file.absolute().parent for file in files}
    tables |= {
        folder.parent for folder in folders if "=" in folder.name or folder.name in _LOG_FOLDERS
    }
    for log in (folder / name for folder in sorted(tables) for name in _LOG_FOLDERS):
        if log.is_dir():
            raise _stale_files_error(log, source)
    seen: dict[Path, Path] = {}
    for file in files:
        if not file.is_file():
            raise InputError(f"{quoted(file)} is a broken link, a pipe or a device. Remove it.")
        if seen.setdefault(file.resolve(), file) != file:
            raise InputError(
                f"{quoted(seen[file.resolve()])} and {quoted(file)} are one file, whose rows "
                "would count twice. Remove the link."
            )
        if file.suffix.lower() != files[0].suffix.lower():
            check_iceberg(files, source)  # for which a pattern is the wrong advice
            raise InputError(
                f"{quoted(files[0])} and {quoted(file)} are not of one kind. "
                'Choose the parts with a pattern such as "*.parquet", inside quotes.'
            )


def check_iceberg(files: list[Path], source: str) -> None:
    """Refuse an Iceberg table, whose "data" folder keeps the files of all its versions."""
    folders = {folder for file in files for folder in file.absolute().parents}
    logs = {
        folder.with_name("metadata") for folder in folders if folder.name in ("data", "metadata")
    }
    for log in sorted(logs):
        if any(_ICEBERG_VERSION.fullmatch(file.name) for file in log.glob("*.metadata.json*")):
            raise _stale_files_error(log, source, ", an Iceberg table,")


def _stale_files_error(log: Path, source: str, kind: str = "") -> InputError:
    return InputError(
        f"{quoted(log)} shows that not every file of {source}{kind} is current data. "
        "Open the table with Spark, DuckDB or polars, and audit that frame."
    )


def check_copies(parts: list[Part], open_part: Callable[[Path], Table]) -> None:
    """Refuse a file that is there twice. In two partitions, the same bytes are other people."""
    alike: dict[object, list[Path]] = defaultdict(list)
    seen: dict[object, Path] = {}
    try:
        for part in parts:
            alike[part.path.stat().st_size, frozenset(part.keys.items())].append(part.path)
        for kind, paths in alike.items():
            for path in paths if len(paths) > 1 else ():
                with path.open("rb") as file:
                    first = seen.setdefault(
                        (kind, hashlib.file_digest(file, "sha256").digest()), path
                    )
                if first != path and _has_rows(path, open_part):
                    raise InputError(
                        f"{quoted(first)} and {quoted(path)} are identical, so their rows would "
                        "count twice. Remove the copy. If they are different people, join the "
                        "files into one."
                    )
    except OSError as error:
        raise InputError(f"Cannot read {quoted(error.filename)}: {error.strerror}.") from None


def _has_rows(path: Path, open_part: Callable[[Path], Table]) -> bool:
    try:
        return open_part(path).preview(1).height > 0
    except NoRowsError:
        return False


def _partition_keys(relative: Path) -> dict[str, str | None]:
    """Read the columns that folders such as year=2025 give a file."""
    # polars' hive_partitioning does not serve CSV files, and reads the codes 01 and 1 as one.
    pairs = (name.split("=", 1) for name in relative.parts[:-1] if "=" in name[1:])
    return {unquote(key): None if text == _HIVE_NULL else unquote(text) for key, text in pairs}


def _check_columns(
    part: Part, columns: Sequence[str], first: Part, expected: Sequence[str]
) -> None:
    if sorted(columns) != sorted(expected):
        odd = sorted(set(columns) ^ set(expected)) or columns
        raise InputError(
            f"{quoted(first.path)} and {quoted(part.path)} disagree on the columns {listing(odd)}. "
            "Every part needs the same ones."
        )


def _common_type(name: str, types: Sequence[pl.DataType], parts: Sequence[Part]) -> pl.DataType:
    """Choose one type for a column of all parts, refusing casts such as float32 to float64."""
    holders = {dtype: part for dtype, part in zip(types, parts, strict=True) if dtype != pl.Null}
    if len(holders) < 2:
        return next(iter(holders), pl.Null())
    if all(holder.is_integer() or holder == pl.Float64 for holder in holders):
        return pl.Float64() if pl.Float64() in holders else pl.Int64()
    if all(isinstance(holder, pl.String | pl.Categorical | pl.Enum) for holder in holders):
        return pl.String()
    (one, here), (other, there), *_ = holders.items()
    raise InputError(
        f"Column {quoted(name)} holds {one} values in {quoted(here.path)} and {other} values in "
        f"{quoted(there.path)}. Save every part with the same types."
    )


def _with_keys(frame: pl.LazyFrame, part: Part, stored: Sequence[str]) -> pl.LazyFrame:
    """Add the partition's columns, except those that the file stores in their true type."""
    keys = {key: pl.lit(text, pl.String) for key, text in part.keys.items() if key not in stored}
    return frame.with_columns(**keys)


def _locate_row(parts: Sequence[Part], sizes: Sequence[int], index: int) -> tuple[Part, int]:
    """Return the part that holds a row of the whole table, and the row's index in it."""
    number = int(np.searchsorted(np.cumsum(sizes), index, side="right"))
    return parts[number], index - sum(sizes[:number])


def parquet_table(parts: list[Part], source: str, reading: Reading) -> Table:
    """Open Parquet files as one lazy table, reading only their metadata."""
    if reading.skip_first or reading.skip_last:
        raise InputError(
            f"{option('skip_first')} and {option('skip_last')} cannot be used with a folder of "
            f"Parquet files. Leave rows out with {option('where')}."
        )
    frames, sizes = [], []
    for part in parts:
        try:
            frame = pl.scan_parquet(part.path.resolve(), glob=False, hive_partitioning=False)
            sizes.append(int(frame.select(pl.len()).collect().item()))
            frames.append(_with_keys(frame, part, frame.collect_schema().names()))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise unreadable(quoted(part.path), error) from None
    schemas = [frame.collect_schema() for frame in frames]
    names = schemas[0].names()
    for part, schema in zip(parts, schemas, strict=True):
        _check_columns(part, schema.names(), parts[0], names)

    @cache
    def common_type(name: str) -> pl.DataType:
        return _common_type(name, [schema[name] for schema in schemas], parts)

    def read(positions: Sequence[int], part: int) -> pl.LazyFrame:
        part_names = schemas[part].names()
        return frames[part].select(
            pl.nth(part_names.index(names[position]))
            .cast(common_type(names[position]))
            .alias(str(position))
            for position in dict.fromkeys(positions)
        )

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        selected = (read(positions, part) for part in range(len(parts)))
        return nw.from_native(pl.concat(selected, parallel=False))

    def row_name(index: int) -> str:
        part, row = _locate_row(parts, sizes, index)
        return f"Row {row + 1} in the part {quoted(part.path)}"

    table = replace(frame_table(frames[0], reading, source), fetch=fetch, row_name=row_name)
    return _with_copy_finder(table, read, parts, sizes)


class _ColumnCache:
    """The columns read so far from all parts, by their positions in the first part's `names`."""

    def __init__(self, names: list[str], positions: Sequence[int], source: str) -> None:
        self.names, self.positions, self._frames = names, positions, SpilledFrames(source)
        self.parts: list[Part] = []
        self.sizes: list[int] = []
        self._schemas: list[pl.Schema] = []
        self._borders = [0]

    def add(self, table: Table, part: Part) -> None:
        rows, size = _select_columns(table, part, self.names, self.positions), 0
        for batch in table.batches(nw.from_native(rows)):
            self._frames.add(batch)
            size += len(batch)
        self.parts.append(part)
        self.sizes.append(size)
        self._schemas.append(rows.collect_schema())
        self._borders.append(len(self._frames))

    def read(self, positions: Sequence[int], part: int | None) -> pl.LazyFrame:
        schema = {
            str(position): _common_type(
                self.names[position],
                [part_schema[str(position)] for part_schema in self._schemas],
                self.parts,
            )
            for position in positions
        }
        span = slice(None) if part is None else slice(*self._borders[part : part + 2])
        return self._frames.lazy(schema, span)


def joined_table(
    parts: list[Part], source: str, open_part: Callable[[Path], Table], wanted: Sequence[str]
) -> Table:
    """Open files one at a time as one table, keeping only the columns that are asked for."""
    cached = _ColumnCache([], [], source)
    layouts: list[Reading] = []
    first, names, marks, uses_matter = None, [], set(), False
    report_progress = progress.stage("Reading the files", len(parts))
    for part in parts:
        try:
            table = open_part(part.path)
        except NoRowsError as empty:  # a writer leaves a bare header for an empty partition
            layouts.append(empty.resolved)
        else:
            layouts.append(table.resolved)
            if first is None:
                first, names = table, _column_names(table, part)
                asked = set(map(header_key, wanted))
                positions = [
                    position for position, name in enumerate(names) if header_key(name) in asked
                ]
                cached = _ColumnCache(names, positions or [0], source)
            _check_columns(part, _column_names(table, part), (cached.parts or [part])[0], names)
            if table.separator != first.separator:
                raise InputError(
                    f"{first.source} and {table.source} have different separators, so their "
                    "numbers may be written differently too. Save every part the same way."
                )
            cached.add(table, part)
            uses_matter |= table.for_uses is not None
            marks.add(table.notation.elsewhere)
        report_progress(1)
    if first is None:
        raise InputError(f"There are no rows of data in {source}.")

    def read(positions: Sequence[int], part: int | None = None) -> pl.LazyFrame:
        nonlocal cached
        if not set(positions) <= set(cached.positions):
            wider = _ColumnCache(names, sorted({*cached.positions, *positions}), source)
            for cached_part in cached.parts:
                wider.add(open_part(cached_part.path), cached_part)
            if wider.sizes != cached.sizes:
                raise InputError(f"The files of {source} changed while they were read. Try again.")
            cached = wider
        return cached.read(positions, part)

    def row_name(index: int) -> str:
        part, row = _locate_row(cached.parts, cached.sizes, index)
        named = open_part(part.path).row_name
        return f"{named(row) if named else 'A row'} in the part {quoted(part.path)}"

    def for_uses(uses: Mapping[str, ColumnUse]) -> Table:
        def open_used(path: Path) -> Table:
            table = open_part(path)
            part_uses = {name: use for name, use in uses.items() if name in table.columns}
            return table.for_uses(part_uses) if table.for_uses else table

        return joined_table(parts, source, open_used, wanted)

    marks.discard(None)
    notation = replace(first.notation, elsewhere=marks.pop() if len(marks) == 1 else None)
    joined = replace(
        first,
        columns=tuple(names),
        source=source,
        fetch=lambda positions: nw.from_native(read(positions)),
        notation=notation,
        row_name=row_name,
        resolved=Reading(**dict(set.intersection(*map(set, layouts)))),
        for_uses=for_uses if uses_matter else None,
        stored=None,
    )
    return _with_copy_finder(joined, read, cached.parts, cached.sizes)


def _column_names(table: Table, part: Part) -> list[str]:
    return [*table.columns, *(key for key in part.keys if key not in table.columns)]


def _select_columns(
    table: Table, part: Part, names: list[str], asked: Sequence[int]
) -> pl.LazyFrame:
    """Select a part's columns by their positions in the first part's `names`."""
    part_names = _column_names(table, part)
    # A repeated name is matched by its turn: the second with the second.
    positions = [
        [position for position, name in enumerate(part_names) if name == names[target]][
            names[:target].count(names[target])
        ]
        for target in asked
    ]
    stored = table.fetch(
        [position for position in positions if position < len(table.columns)] or [0]
    )
    rows: pl.LazyFrame = stored.to_native()
    keys = {
        str(position): pl.lit(part.keys[part_names[position]], pl.String)
        for position in positions
        if position >= len(table.columns)
    }
    return rows.with_columns(**keys).select(
        pl.col(str(position)).alias(str(target))
        for position, target in zip(positions, asked, strict=True)
    )


def _with_copy_finder(
    table: Table,
    read: Callable[[Sequence[int], int], pl.LazyFrame],
    parts: Sequence[Part],
    sizes: Sequence[int],
) -> Table:
    files = [(part.path.name, frozenset(part.keys.items())) for part in parts]
    return replace(
        table, copies=partial(_find_copied_parts, read, len(table.columns), files, sizes)
    )


def _find_copied_parts(
    read: Callable[[Sequence[int], int], pl.LazyFrame],
    width: int,
    files: Sequence[tuple[str, Hashable]],
    sizes: Sequence[int],
    first: Sequence[int],
) -> list[list[str]]:
    """List the sets of files with the same rows. `files` has each one's name and partition."""

    def hashes(positions: Sequence[int], part: int) -> pl.LazyFrame:
        rows = read(positions, part)
        cells = (_normalize_cells(name, dtype) for name, dtype in rows.collect_schema().items())
        return rows.select(row=pl.struct(cells).hash())

    def fingerprint(positions: Sequence[int], part: int) -> Hashable:
        total = hashes(positions, part).select((pl.col("row") // 2**32).sum())
        return int(total.collect(engine="streaming").item())

    filled = [part for part, size in enumerate(sizes) if size]
    alike = _split_by([filled], lambda part: (sizes[part], files[part][1]))
    pairs = sum(len(parts) * (len(parts) - 1) // 2 for parts in alike)
    first = [
        position for position in first if position < width
    ]  # An estimator's scores are in no file.
    wide = list(dict.fromkeys([*first, *range(width)[:_MOST_COLUMNS]]))
    for positions in (first, wide):
        alike = _split_by(alike, partial(fingerprint, positions))
    copies = []
    for parts in alike:
        # Short files with few kinds of row, such as a day's decisions, can agree by chance.
        kinds = hashes(wide, parts[0]).group_by("row").len()
        counts = kinds.collect(engine="streaming")["len"].sort()
        if is_beyond_chance(counts[:-1].to_numpy(), pairs):
            copies.append([files[part][0] for part in parts])
    return copies


def _split_by(sets: Iterable[list[int]], key: Callable[[int], Hashable]) -> list[list[int]]:
    """Split each set of parts by a key, and keep the sets that still have several."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, parts in enumerate(sets):
        for part in parts:
            alike[number, key(part)].append(part)
    return [parts for parts in alike.values() if len(parts) > 1]


def _normalize_cells(name: str, dtype: pl.DataType) -> pl.Expr:
    """Make text comparable after a resave, which may turn 0.50 into 0.5, or true into TRUE."""
    if dtype != pl.String:
        return pl.col(name)
    text = pl.col(name).fill_null("").str.strip_chars(PADDING).str.to_lowercase()
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # A long ID has more digits than a float.
    number = pl.when(number.abs() < 1e15).then(number.round_sig_figs(15))
    return pl.struct(number=number, text=pl.when(number.is_null()).then(text)).hash().alias(name)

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
from fairreport.tables.spill import Frames
from fairreport.tables.table import NoRowsError, Table, Use, header_key, unreadable

_MOST_COLUMNS = 30

_WILDCARD = re.compile(r"[*?[]")
_MARKER = re.compile(
    r"\..*|~\$.*|_SUCCESS|_(?:common_)?metadata|_(?:started|committed)_\w+|Thumbs\.db|desktop\.ini"
)
# A table with one of these folders also keeps rows that were deleted, replaced or never committed.
_LOGS = ("_delta_log", ".hoodie", "_spark_metadata", "_temporary")
_ICEBERG_VERSION = re.compile(r"v?\d+.*\.metadata\.json(?:\.gz)?")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def same_rows(
    read: Callable[[Sequence[int], int], pl.LazyFrame],
    width: int,
    files: Sequence[tuple[str, Hashable]],
    sizes: Sequence[int],
    first: Sequence[int],
) -> list[list[str]]:
    """`files` has each part's name and partition. Only parts of one length are read again."""

    def hashes(positions: Sequence[int], part: int) -> pl.LazyFrame:
        rows = read(positions, part)
        cells = (_spelled_alike(*each) for each in rows.collect_schema().items())
        return rows.select(row=pl.struct(cells).hash())

    def fingerprint(positions: Sequence[int], part: int) -> Hashable:
        total = hashes(positions, part).select((pl.col("row") // 2**32).sum())
        return int(total.collect(engine="streaming").item())

    filled = [part for part, size in enumerate(sizes) if size]
    alike = _split([filled], lambda part: (sizes[part], files[part][1]))
    pairs = sum(len(each) * (len(each) - 1) // 2 for each in alike)
    first = [at for at in first if at < width]  # An estimator's scores are in no file.
    wide = list(dict.fromkeys([*first, *range(width)[:_MOST_COLUMNS]]))
    for positions in (first, wide):
        alike = _split(alike, partial(fingerprint, positions))
    found = []
    for parts in alike:
        # Short files with few kinds of row, such as a day's decisions, can agree by chance.
        kinds = hashes(wide, parts[0]).group_by("row").len()
        counts = kinds.collect(engine="streaming")["len"].sort()
        if is_beyond_chance(counts[:-1].to_numpy(), pairs):
            found.append([files[part][0] for part in parts])
    return found


def _split(sets: Iterable[list[int]], key: Callable[[int], Hashable]) -> list[list[int]]:
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, parts in enumerate(sets):
        for part in parts:
            alike[number, key(part)].append(part)
    return [parts for parts in alike.values() if len(parts) > 1]


def _spelled_alike(name: str, dtype: pl.DataType) -> pl.Expr:
    """Saving a text file again may turn 0.50 into 0.5, and true into TRUE."""
    if dtype != pl.String:
        return pl.col(name)
    text = pl.col(name).fill_null("").str.strip_chars(PADDING).str.to_lowercase()
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # A long ID has more digits than a float.
    number = pl.when(number.abs() < 1e15).then(number.round_sig_figs(15))
    return pl.struct(number=number, text=pl.when(number.is_null()).then(text)).hash().alias(name)


@dataclass(frozen=True)
class Part:
    path: Path
    keys: dict[str, str | None]
    """The columns that folders such as year=2025 give."""


def find_parts(path: Path) -> list[Part] | None:
    """None unless this is a folder or a glob with matches. A real file is never a pattern."""
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        root, matches = path, [path]
    elif os.path.lexists(path) or not _WILDCARD.search(str(path)):
        return None
    else:
        root = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
        found = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        matches = [root / each for each in found if not _MARKER.fullmatch(Path(each).name)]
        if not matches:
            return None
    try:
        files = sorted({file for match in matches for file in _files(match)})
        _check_files(files, quoted(path))
    except OSError as error:
        raise InputError(f"Cannot read {quoted(error.filename)}: {error.strerror}.") from None
    return [Part(file, _keys(file.relative_to(root))) for file in files]


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        if not _MARKER.fullmatch(entry.name):
            yield from _files(entry)


def _check_files(files: list[Path], source: str) -> None:
    if not files:
        raise InputError(f"There is no file in {source}.")
    folders = {folder for file in files for folder in file.absolute().parents}
    tables = {file.absolute().parent for file in files}
    tables |= {folder.parent for folder in folders if "=" in folder.name or folder.name in _LOGS}
    for log in (folder / name for folder in sorted(tables) for name in _LOGS):
        if log.is_dir():
            raise _not_current(log, source)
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
    """An Iceberg table keeps the files of all its versions in "data", beside "metadata"."""
    folders = {folder for file in files for folder in file.absolute().parents}
    logs = {
        folder.with_name("metadata") for folder in folders if folder.name in ("data", "metadata")
    }
    for log in sorted(logs):
        if any(_ICEBERG_VERSION.fullmatch(file.name) for file in log.glob("*.metadata.json*")):
            raise _not_current(log, source, ", an Iceberg table,")


def _not_current(log: Path, source: str, kind: str = "") -> InputError:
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


def _keys(relative: Path) -> dict[str, str | None]:
    # polars' hive_partitioning does not serve CSV files, and reads the codes 01 and 1 as one.
    pairs = (name.split("=", 1) for name in relative.parts[:-1] if "=" in name[1:])
    return {unquote(key): None if text == _HIVE_NULL else unquote(text) for key, text in pairs}


def _check_columns(part: Part, own: Sequence[str], first: Part, names: Sequence[str]) -> None:
    if sorted(own) != sorted(names):
        odd = sorted(set(own) ^ set(names)) or own
        raise InputError(
            f"{quoted(first.path)} and {quoted(part.path)} disagree on the columns {listing(odd)}. "
            "Every part needs the same ones."
        )


def _common_type(name: str, types: Sequence[pl.DataType], parts: Sequence[Part]) -> pl.DataType:
    """Converting could change a value, as from float32 to float64, so only widths may differ."""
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


def _with_keys(frame: pl.LazyFrame, part: Part, own: Sequence[str]) -> pl.LazyFrame:
    """Some writers also keep a folder's column in the files, which then has its true type."""
    keys = {key: pl.lit(text, pl.String) for key, text in part.keys.items() if key not in own}
    return frame.with_columns(**keys)


def _place(parts: Sequence[Part], sizes: Sequence[int], index: int) -> tuple[Part, int]:
    at = int(np.searchsorted(np.cumsum(sizes), index, side="right"))
    return parts[at], index - sum(sizes[:at])


def parquet_table(parts: list[Part], source: str, reading: Reading) -> Table:
    """Only the files' footers are read here."""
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
        own = schemas[part].names()
        return frames[part].select(
            pl.nth(own.index(names[at])).cast(common_type(names[at])).alias(str(at))
            for at in dict.fromkeys(positions)
        )

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        selected = (read(positions, part) for part in range(len(parts)))
        return nw.from_native(pl.concat(selected, parallel=False))

    def row_name(index: int) -> str:
        part, row = _place(parts, sizes, index)
        return f"Row {row + 1} in the part {quoted(part.path)}"

    table = replace(frame_table(frames[0], reading, source), fetch=fetch, row_name=row_name)
    return _knowing_copies(table, read, parts, sizes)


def _knowing_copies(
    table: Table,
    read: Callable[[Sequence[int], int], pl.LazyFrame],
    parts: Sequence[Part],
    sizes: Sequence[int],
) -> Table:
    files = [(part.path.name, frozenset(part.keys.items())) for part in parts]
    return replace(table, copies=partial(same_rows, read, len(table.columns), files, sizes))


class _Held:
    """Some columns of the parts, by their positions in the first, whose order is `names`."""

    def __init__(self, names: list[str], positions: Sequence[int], source: str) -> None:
        self.names, self.positions, self._frames = names, positions, Frames(source)
        self.parts: list[Part] = []
        self.sizes: list[int] = []
        self._schemas: list[pl.Schema] = []
        self._borders = [0]

    def add(self, table: Table, part: Part) -> None:
        rows, size = _columns(table, part, self.names, self.positions), 0
        for batch in table.batches(nw.from_native(rows)):
            self._frames.add(batch)
            size += len(batch)
        self.parts.append(part)
        self.sizes.append(size)
        self._schemas.append(rows.collect_schema())
        self._borders.append(len(self._frames))

    def read(self, positions: Sequence[int], part: int | None) -> pl.LazyFrame:
        schema = {
            str(at): _common_type(self.names[at], [s[str(at)] for s in self._schemas], self.parts)
            for at in positions
        }
        among = slice(None) if part is None else slice(*self._borders[part : part + 2])
        return self._frames.lazy(schema, among)


def joined_table(
    parts: list[Part], source: str, open_part: Callable[[Path], Table], wanted: Sequence[str]
) -> Table:
    """Files are read one at a time, and only the columns that are asked for are kept."""
    held = _Held([], [], source)
    layouts: list[Reading] = []
    first, names, marks, uses_matter = None, [], set(), False
    advance = progress.stage("Reading the files", len(parts))
    for part in parts:
        try:
            table = open_part(part.path)
        except NoRowsError as empty:  # a writer leaves a bare header for an empty partition
            layouts.append(empty.resolved)
        else:
            layouts.append(table.resolved)
            if first is None:
                first, names = table, _names(table, part)
                asked = set(map(header_key, wanted))
                positions = [at for at, name in enumerate(names) if header_key(name) in asked]
                held = _Held(names, positions or [0], source)
            _check_columns(part, _names(table, part), (held.parts or [part])[0], names)
            if table.separator != first.separator:
                raise InputError(
                    f"{first.source} and {table.source} have different separators, so their "
                    "numbers may be written differently too. Save every part the same way."
                )
            held.add(table, part)
            uses_matter |= table.for_uses is not None
            marks.add(table.notation.elsewhere)
        advance(1)
    if first is None:
        raise InputError(f"There are no rows of data in {source}.")

    def read(positions: Sequence[int], part: int | None = None) -> pl.LazyFrame:
        nonlocal held
        if not set(positions) <= set(held.positions):
            wider = _Held(names, sorted({*held.positions, *positions}), source)
            for each in held.parts:
                wider.add(open_part(each.path), each)
            if wider.sizes != held.sizes:
                raise InputError(f"The files of {source} changed while they were read. Try again.")
            held = wider
        return held.read(positions, part)

    def row_name(index: int) -> str:
        part, row = _place(held.parts, held.sizes, index)
        named = open_part(part.path).row_name
        return f"{named(row) if named else 'A row'} in the part {quoted(part.path)}"

    def for_uses(uses: Mapping[str, Use]) -> Table:
        def open_used(path: Path) -> Table:
            table = open_part(path)
            own = {name: use for name, use in uses.items() if name in table.columns}
            return table.for_uses(own) if table.for_uses else table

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
    return _knowing_copies(joined, read, held.parts, held.sizes)


def _names(table: Table, part: Part) -> list[str]:
    return [*table.columns, *(key for key in part.keys if key not in table.columns)]


def _columns(table: Table, part: Part, names: list[str], asked: Sequence[int]) -> pl.LazyFrame:
    """The columns that stand at these positions in the first part, whose order is `names`."""
    own = _names(table, part)
    # A repeated name is matched by its turn: the second with the second.
    positions = [
        [at for at, name in enumerate(own) if name == names[each]][names[:each].count(names[each])]
        for each in asked
    ]
    stored = table.fetch([at for at in positions if at < len(table.columns)] or [0])
    rows: pl.LazyFrame = stored.to_native()
    keys = {
        str(at): pl.lit(part.keys[own[at]], pl.String)
        for at in positions
        if at >= len(table.columns)
    }
    return rows.with_columns(**keys).select(
        pl.col(str(at)).alias(str(each)) for at, each in zip(positions, asked, strict=True)
    )

"""The Table: named columns that are fetched only when they are asked for."""

import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, outside_the_panel, quoted, suggestion
from fairreport.records.audit import Description
from fairreport.settings.base import name_key
from fairreport.settings.reading import Reading
from fairreport.tables.column import PADDING, Column
from fairreport.tables.numbers import Notation, read_numbers

_BATCH_ROWS = 250_000
_FAILURES = (pl.exceptions.PolarsError, nw.exceptions.NarwhalsError, OSError)
TWO_COLUMNS_ADVICE = (
    "Give one value for each person. From predict_proba, take the column of the favorable class, "
    "as in predict_proba(X)[:, 1]."
)

Frame = nw.LazyFrame[Any]


class NoRowsError(InputError):
    """A file has a header and nothing below it."""

    def __init__(self, message: str, resolved: Reading | None = None) -> None:
        super().__init__(message)
        self.resolved = resolved or Reading()


def header_key(name: str) -> str:
    """Normalize a column's name, so that "Risk Score", "risk_score" and "# riskScore" match."""
    return re.sub(r"[ _-]", "", name_key(name.strip(PADDING).removeprefix("#")))


@dataclass(frozen=True)
class ColumnUse:
    """How an audit uses a column, which decides how its labels and merged cells are read."""

    audited: bool = False
    """Whether it has a role, and does not only select rows or feed a model."""
    outcome: bool = False
    numbers: bool = False
    amounts: bool = False
    """Its numbers are scores or counts, and do not name a group."""
    named: tuple[str, ...] = ()
    """The values that the settings mention, such as the favorable one."""
    settled: frozenset[str] = frozenset()
    """The keys of the values that `known` and `unknown` mention."""

    def joined(self, other: "ColumnUse") -> "ColumnUse":
        """Combine two uses of one column."""
        return ColumnUse(
            self.audited or other.audited,
            self.outcome or other.outcome,
            self.numbers or other.numbers,
            self.amounts or other.amounts,
            self.named + other.named,
            self.settled | other.settled,
        )


@dataclass(frozen=True, eq=False)
class Table:
    """A file or frame whose columns are known. Get one from `open_table`."""

    columns: tuple[str, ...]
    source: str
    """What to call it in a message."""
    fetch: Callable[[Sequence[int]], Frame]
    """The columns at these positions, each named by its position."""
    reading: Reading
    notation: Notation
    row_name: Callable[[int], str] | None
    """What to call the row with this index, or None where rows have no order."""
    paths: tuple[Path, ...] = ()
    """The files that were read."""
    advice: str = ""
    """What to try when a column is not found."""
    separator: str = ""
    """The separator of a delimited file, and otherwise empty."""
    in_parts: bool = False
    """Whether it is a folder or a glob of files."""
    resolved: Reading = field(default_factory=Reading, kw_only=True)
    """The file's encoding, separator, sheet and header, whether they were given or found.

    Laid over `reading`, they give this table again. Those that parts disagree on are left out.
    """
    for_uses: "Callable[[Mapping[str, ColumnUse]], Table] | None" = field(
        default=None, kw_only=True
    )
    """The table for these uses of its columns, if it has labels, merged cells or formulas."""
    stored: Callable[[], list[list[object]]] | None = field(default=None, kw_only=True)
    """A workbook's columns, with each cell in its own type."""
    descriptions: Mapping[str, Description] = field(default_factory=dict, kw_only=True)
    """By column, the labels of a statistical file."""
    copies: Callable[[Sequence[int]], list[list[str]]] | None = field(default=None, kw_only=True)
    """Lists the files of a folder that hold the same rows, comparing the given columns first."""

    def __repr__(self) -> str:
        return f"<Table of {self.source} with columns {listing(self.columns)}>"

    def position(self, name: str) -> int:
        """Find the column with exactly this name, or else with the same name in another style."""
        for key in (str, name_key, header_key):
            matches = [
                position for position, column in enumerate(self.columns) if key(column) == key(name)
            ]
            if len(matches) > 1:
                batches = self.batches(self.fetch(matches))
                if not all([first.equals(other) for first, *others in batches for other in others]):  # noqa: C419
                    numbers = " and ".join(str(position + 1) for position in matches)
                    raise InputError(
                        f"Columns {numbers} of {self.source} are each called {quoted(name)}, and "
                        "they differ. Rename all but one, or give a file's columns new "
                        f"{option('names')} with {option('header', True)}."
                    )
            if matches:
                return matches[0]
        raise InputError(
            f"There is no column {quoted(name)} in {self.source}."
            f"{suggestion(name, self.columns)} Its columns are {listing(self.columns, 30)}."
            f"{self.advice}"
        )

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """Read the first rows of all columns."""
        return self._collect_named(self.fetch(range(len(self.columns))).head(rows))

    def frame(self) -> pl.DataFrame:
        """Read all rows and columns. A text file's cells stay text."""
        return self._collect_named(self.fetch(range(len(self.columns))))

    def numbers(self, column: str) -> NDArray[np.float64]:
        """Read a column's numbers in row order, with NaN for missing ones."""
        values = self.collect(self.select_flat([column])).to_series()
        return read_numbers(self.column(column, values), self.notation)

    def count_distinct(self, names: Sequence[str]) -> tuple[list[Column], NDArray[np.int64]]:
        """Return the distinct combinations of raw values, and how many rows hold each."""
        frame = self.select_flat(names)
        keys = frame.collect_schema().names()
        cells = self.collect(frame.group_by(keys).agg(rows=nw.len()))
        columns = [self.column(name, cells[key]) for name, key in zip(names, keys, strict=True)]
        return columns, cells["rows"].cast(pl.Int64).to_numpy()

    def row_values(self, names: Sequence[str]) -> tuple[list[Column], NDArray[np.int64]]:
        """Return the raw values of every row in order, with counts of 1, shaped like `counted`."""
        rows = self.collect(self.select_flat(names))
        columns = [self.column(name, values) for name, values in zip(names, rows, strict=True)]
        return columns, np.ones(len(rows), dtype=np.int64)

    def locate(self, names: Sequence[str], wrong: Sequence[pl.Series]) -> tuple[str, list[object]]:
        """Return the place and values of the first row that holds one of these combinations."""
        if self.row_name is None:
            return f"In {self.source}", [values[0] for values in wrong]
        before = 0
        for batch in self.batches(self.select_flat(names)):
            rows = pl.DataFrame(list(map(_simplify_type, batch)))
            sought = pl.DataFrame(dict(zip(rows.columns, wrong, strict=True)))
            matches = rows.with_row_index().join(sought, rows.columns, "semi", nulls_equal=True)
            if len(matches):
                index, *values = matches.sort("index").head(1).cast(pl.String).row(0)
                return f"{self.row_name(before + int(index))} of {self.source}", values
            before += len(rows)
        return f"In {self.source}", [values[0] for values in wrong]

    def column(self, name: str, values: pl.Series) -> Column:
        """Wrap raw values of a column, so that an error can name the row that holds one."""
        return Column(name, _simplify_type(values), partial(self._locate_one, name), self._is_first)

    def _is_first(self, place: str) -> bool:
        """Check whether a place is the row directly below the header."""
        if self.row_name is None or self.reading.skip_first is not None or self.reading.where:
            return False
        return place == f"{self.row_name(0)} of {self.source}"

    def _locate_one(self, name: str, wrong: pl.Series) -> tuple[str, object]:
        place, values = self.locate([name], [wrong])
        return place, values[0]

    def select_flat(self, names: Sequence[str]) -> Frame:
        """Select the named columns, with one plain value in each cell and NaN as null."""
        frame = self.fetch([self.position(name) for name in names])
        for name, (key, dtype) in zip(names, frame.collect_schema().items(), strict=True):
            if dtype.is_float():
                frame = frame.with_columns(nw.col(key).fill_nan(None))
            elif dtype.is_nested() or dtype in (nw.Object, nw.Binary):
                frame = self._unwrap(frame, key, name)
        return frame

    def _unwrap(self, frame: Frame, key: str, name: str) -> Frame:
        """Replace one-item lists with their items, and refuse any other nested column."""
        cells = self.collect(frame)
        values = cells[key]
        if isinstance(values.dtype, pl.Array):
            values = values.arr.to_list()
        if not isinstance(values.dtype, pl.List) or (values.list.len() > 1).any():
            raise InputError(
                f"Column {quoted(name)} of {self.source} does not hold one number or text in "
                f"each row. {TWO_COLUMNS_ADVICE}"
            )
        return nw.from_native(cells.with_columns(values.list.first()).lazy())

    def collect(self, frame: Frame) -> pl.DataFrame:
        """Run a query on this table, and report a failure as an unreadable file."""
        try:
            collected: pl.DataFrame = (
                frame.to_native().collect(engine="streaming")
                if frame.implementation.is_polars()
                else frame.collect(backend="polars").to_native()
            )
        except _FAILURES as error:
            raise unreadable(self.source, error) from error
        return collected

    def batches(self, frame: Frame, rows: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the rows in order, in batches. An engine other than polars gives one batch."""
        if not frame.implementation.is_polars():
            yield self.collect(frame)
            return
        try:
            yield from _stream_batches(frame.to_native(), rows or _BATCH_ROWS)
        except _FAILURES as error:
            raise unreadable(self.source, error) from error

    def _collect_named(self, frame: Frame) -> pl.DataFrame:
        """Collect all columns under their names, adding a number to a name that repeats."""
        names: dict[str, None] = {}
        for column in self.columns:
            name, copy = column, 1
            while name in names:
                copy += 1
                name = f"{column} ({copy})"
            names[name] = None
        collected = self.collect(frame)
        return collected.rename(dict(zip(collected.columns, names, strict=True)))


def _stream_batches(frame: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Yield a query's rows in batches, from a thread that runs it.

    Unlike `collect_batches`, this never takes a failure for the end, and can be left early.
    """
    ready: queue.Queue[pl.DataFrame | BaseException | None] = queue.Queue(1)
    abandoned = threading.Event()

    def hand_over(item: pl.DataFrame | BaseException | None) -> bool:
        if not abandoned.is_set():
            ready.put(item)
        return abandoned.is_set()

    def run() -> None:
        try:
            frame.sink_batches(hand_over, chunk_size=rows, engine="streaming", lazy=False)
            hand_over(None)
        except BaseException as error:
            hand_over(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        abandoned.set()
        if ready.full():
            ready.get()
        thread.join()


def unreadable(source: str, error: BaseException) -> InputError:
    """Build the error for a damaged file, quoting the first line of the cause."""
    reason = str(error).partition("\n")[0]
    detail = outside_the_panel(f": {quoted(reason)}")
    return InputError(f"Cannot read {source}. It may be damaged or cut short{detail}.")


def _simplify_type(values: pl.Series) -> pl.Series:
    """Turn categories and durations into text, and NaN into null."""
    if isinstance(values.dtype, pl.Categorical | pl.Enum | pl.Null):
        return values.cast(pl.String)
    if values.dtype == pl.Duration:
        return values.dt.to_string("polars")
    return values.fill_nan(None) if values.dtype.is_float() else values

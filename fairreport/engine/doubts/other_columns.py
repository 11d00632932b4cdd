"""The columns that an audit does not name, which can still show that it misreads the table."""

from collections.abc import Iterable, Sequence

import narwhals as nw
import polars as pl

from fairreport.errors import InputError
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.column import PADDING
from fairreport.tables.numbers import read_numbers
from fairreport.tables.read.parsed_columns import with_parsed_columns
from fairreport.tables.table import Table

_MOST_COLUMNS = 30
# A longer table was made by a query, which writes no subtotals into it.
LONGEST_SUMMARY = 200_000
TEXTS = (nw.String, nw.Categorical, nw.Enum)


def unaudited_columns(table: Table, setup: Setup) -> list[int]:
    """Return the positions of the columns that the audit does not name."""
    audited = set(map(table.position, setup.columns.names))
    return [position for position in range(len(table.columns)) if position not in audited]


def plain_columns(table: Table, positions: Sequence[int], *, numbers: bool = True) -> list[int]:
    """Keep the positions of the columns that have one text or number in each cell."""
    positions = positions[:_MOST_COLUMNS]
    try:
        types = table.fetch(positions).collect_schema().dtypes() if positions else []
    except InputError:
        # A column that cannot be read must not stop an audit that does not need it.
        singly = positions if len(positions) > 1 else ()
        return [
            index for single in singly for index in plain_columns(table, [single], numbers=numbers)
        ]
    pairs = zip(positions, types, strict=True)
    return [index for index, kind in pairs if kind in TEXTS or (numbers and kind.is_numeric())]


def for_many_audits(table: Table, setup: Setup, names: Iterable[str] = ()) -> Table:
    """Parse once the columns that each audit reads or looks at for doubts, and these too."""
    tested = (Condition.parse(condition).column for condition in setup.reading.where)
    named = map(table.position, (*setup.columns.names, *names, *tested))
    others = plain_columns(table, unaudited_columns(table, setup))
    return with_parsed_columns(table, (*named, *others))


def count_rows(table: Table, position: int) -> int:
    """Count the table's rows, by reading one column."""
    return int(table.collect(table.fetch([position]).select(nw.len())).item())


def as_texts(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert every cell to stripped text, with "" for a null."""
    return frame.select(pl.all().cast(pl.String).str.strip_chars(PADDING).fill_null(""))


def read_count_table(
    table: Table, setup: Setup, counts: str
) -> tuple[pl.DataFrame, list[int]] | None:
    """Read a table of counts as text, with the counts under "people", unless it is too long.

    The positions of its unaudited columns come with it.
    """
    if count_rows(table, table.position(counts)) > LONGEST_SUMMARY:
        return None
    rest = plain_columns(table, unaudited_columns(table, setup))
    audited = [table.position(name) for name in setup.columns.names]
    frame = table.collect(table.fetch([*plain_columns(table, audited), *rest]))
    texts = as_texts(frame)
    for alias, name in (("people", counts), ("selected", setup.columns.selected)):
        if name and (key := str(table.position(name))) in frame.columns:
            sizes = read_numbers(table.column(name, frame[key]), table.notation, whole=True)
            texts = texts.with_columns(pl.Series(alias, sizes).fill_nan(0))
    return texts, rest

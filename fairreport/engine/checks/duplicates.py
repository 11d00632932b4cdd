"""Whether a table counts some people more than once."""

from collections.abc import Iterator

import narwhals as nw
import polars as pl

from fairreport.data.column import MISSING_WORDS, PADDING
from fairreport.data.table import Table
from fairreport.data.vocabulary import (
    hints_at_a_person,
    names_a_count,
    names_a_person,
    names_a_trait,
    names_a_weight,
    names_an_id,
)
from fairreport.engine.checks.direction import Found
from fairreport.engine.checks.other_columns import as_texts, length, others, plain_columns, summary
from fairreport.records.settings.setup import Setup

_MOST_IDS_HELD = 2_000_000
_FEWEST_TELLING_IDS = 20
# A column whose name says nothing needs more, and only a few of them are read in full.
_FEWEST_UNNAMED_IDS = 100
_MOST_UNNAMED = 3
_ROWS_SCREENED = 20_000
_DATE_OR_AMOUNT = (
    r"^(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?|[-+$€£]?[\d ,.]*[.,]\d*[1-9]\d* ?[%$€£]?)$"
)


def copied_files(table: Table, setup: Setup) -> Found:
    if table.copies and (found := table.copies(list(map(table.position, setup.columns.names)))):
        yield {"names": tuple(found[0])}


def repeated_ids(table: Table, setup: Setup) -> Found:
    if setup.columns.count or setup.columns.total or setup.columns.person:
        return
    audited = setup.columns.names
    group = table.position(audited[0] if setup.columns.group else audited[-1])
    for at in _likely_ids(table, setup, group):
        name, repeats = table.columns[at], _repeats(table, at, group)
        if len(repeats) and (names_a_person(name) or _are_people(table, name, repeats, group)):
            yield {"attribute": name, "count": len(repeats)}
            return


def _likely_ids(table: Table, setup: Setup, group: int) -> Iterator[int]:
    rest = others(table, setup)
    named = [at for at in rest if names_an_id(table.columns[at])]
    named.sort(key=lambda at: not names_a_person(table.columns[at]))
    named = plain_columns(table, named)
    yield from named
    unnamed = [at for at in rest if at not in named and not names_a_trait(table.columns[at])]
    unnamed.sort(key=lambda at: not hints_at_a_person(table.columns[at]))
    if setup.columns.group and (unnamed := plain_columns(table, unnamed)):
        head = as_texts(table.collect(table.fetch([group, *unnamed]).head(_ROWS_SCREENED)))
        likely = [at for at in unnamed if _may_be_ids(head, str(at), str(group))]
        yield from likely[:_MOST_UNNAMED]


def _may_be_ids(head: pl.DataFrame, key: str, group: str) -> bool:
    """Whether the first rows have many values, and nothing that speaks against IDs."""
    if head[key].head(_FEWEST_TELLING_IDS).str.contains(_DATE_OR_AMOUNT).any():
        return False  # Most columns of numbers end here, which spares the counting.
    rows = head.select(key, group).filter(pl.col(key) != "")
    values = rows.group_by(key).agg(pl.col(group).n_unique(), pl.len())
    repeated = values.filter(pl.col("len") > 1)
    # In a long table, a person's other rows may all come later.
    enough = len(values if len(head) == _ROWS_SCREENED else repeated) >= _FEWEST_TELLING_IDS
    mixed = (repeated[group] > 1).sum() > 1 + 0.05 * len(repeated)
    return enough and not mixed and not values[key].str.contains(_DATE_OR_AMOUNT).any()


def _are_people(table: Table, name: str, repeats: pl.DataFrame, group: int) -> bool:
    """A job or a branch has people of several groups, and a person is always of one."""
    mixed = (repeats["groups"] > 1).sum()
    named = names_an_id(name) or hints_at_a_person(name)
    fewest = _FEWEST_TELLING_IDS if named else _FEWEST_UNNAMED_IDS
    if len(repeats) < fewest or mixed >= 0.02 * len(repeats):
        return False
    if names_an_id(name):
        return True
    # Where nearly everyone is of one group, so are the rows with any one value.
    sizes = table.collect(table.fetch([group]).group_by(str(group)).agg(nw.len()))["len"].to_numpy()
    shares, counted = sizes / sizes.sum(), repeats["rows"].value_counts().iter_rows()
    by_chance = sum(values * (1 - (shares ** int(rows)).sum()) for rows, values in counted)
    return bool(by_chance >= 10 * (1 + mixed))


def _repeats(table: Table, position: int, group: int) -> pl.DataFrame:
    """For each ID in several rows, its number of groups. Of a long table, some IDs are taken."""
    frame, key = table.fetch([position, group]), str(position)
    if (
        frame.implementation.is_polars()
        and (parts := length(table, position) // _MOST_IDS_HELD) > 1
    ):
        frame = nw.from_native(frame.to_native().filter(pl.col(key).hash() % parts == 0))
    pairs = frame.drop_nulls([key]).group_by(key, str(group)).agg(rows=nw.len())
    counted = pairs.group_by(key).agg(nw.col("rows").sum(), groups=nw.len())
    found = table.collect(counted.filter(nw.col("rows") > 1))
    text = found[key].cast(pl.String).str.strip_chars(PADDING).str.to_lowercase()
    return found.filter(~text.is_in(MISSING_WORDS))


def survey_weights(table: Table, setup: Setup) -> Found:
    name = setup.columns.count
    if name and (names_a_weight(name) or (not names_a_count(name) and _lists_people(table, setup))):
        yield {"attribute": name}


def _lists_people(table: Table, setup: Setup) -> bool:
    """Counts have one row for each combination. A survey has one for each respondent."""
    if not (found := summary(table, setup, setup.columns.count or "")):
        return False
    frame, rest = found
    if any(names_a_person(table.columns[at]) for at in rest):
        return bool((frame["people"] > 1).all())
    values = frame.drop("people", str(table.position(setup.columns.count or "")))
    return 2 * values.n_unique() <= len(frame) and bool((frame["people"] >= 10).all())

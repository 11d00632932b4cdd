"""Whether some rows are totals of others, by their words or by their sums."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from fairreport.engine.doubts import other_columns
from fairreport.engine.doubts.other_readings import CaveatFields
from fairreport.errors import InputError, listing, option, quoted
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.stats.coincidence import is_beyond_chance
from fairreport.tables.clean.totals import TOTAL
from fairreport.tables.numbers import looks_like_number
from fairreport.tables.table import Table

_MAYBE_TOTAL = (
    r"(?i)\b(?:all|overall|combined|(?:sub)?totals?|totales|totaux|sum|suma|\w*summe|(?:ins)?gesamt\w*"
    r"|zusammen|alle|ensemble|tous|toutes|tod[oa]s)\b"
)
# What spreadsheets write before or after the name of the block that a row sums up.
_SUM = (
    r"(?:(?:grand|sub|sous)[- ]?)?(?:total[es]?|totaal)|sum|somme|suma|\w*summe"
    r"|(?:teil|zwischen|gesamt)?ergebnis|(?:ins)?gesamt|zusammen"
)
_SUMMING = rf"{_SUM}|result|average|mean|count|mittelwert|anzahl|moyenne|nombre|promedio|cuenta"
_WORDED = (
    rf"(?i)^(?:(?:{_SUM}):?|(.+?)[ :–-]+(?:{_SUMMING}):?"
    rf"|(?:{_SUMMING})[ :–-]+(?:(?:for|of|für|de|du|del) )?(.+))$"
)
_MOST_VALUES = 2_000
_MOST_WORDS = 20
_Sums = dict[str, int]


def subtotals(table: Table, setup: Setup) -> CaveatFields:
    """Raise a doubt for each column in which some values mark rows of totals."""
    if table.reading.skip_last == 0:
        return
    counts = setup.columns.count or setup.columns.total
    totals = list(_totals_among_counts(table, setup, counts)) if counts else []
    for position, names, smallest in () if totals else _worded_rows(table, setup):
        # The name of so small a block may be a person's, which no certificate can show.
        if not counts and smallest < setup.policy.min_group_size:
            raise _totals_error(table, position, names)
        totals.append((position, names))
    yield from (
        {"attribute": table.columns[position], "names": tuple(names)} for position, names in totals
    )


def refuse_worded_rows(table: Table, setup: Setup) -> None:
    """Refuse rows named as totals, in a table that could not be counted.

    The sum in such a row is no score or decision, so it may be why the counting failed.
    """
    if table.reading.skip_last != 0 and (worded := next(_worded_rows(table, setup), None)):
        raise _totals_error(table, *worded[:2])


def _totals_error(table: Table, position: int, names: list[str]) -> InputError:
    """Build the error that names the rows of totals and says how to leave them out."""
    name, row = table.columns[position], table.row_name
    cells = other_columns.as_texts(table.collect(table.fetch([position]))).to_series()
    first = cells.is_in(names).arg_max() or 0
    place = f"{row(first)} of {table.source}" if row else f"In {table.source}"
    marks = f"{quoted(names[0]) if names[0] else 'an empty cell'} marks a row"
    return InputError(
        f"{place}, column {quoted(name)}: {f'{listing(names)} mark rows' if names[1:] else marks} "
        "of totals, whose people would count twice. Remove such rows, or leave them out with "
        f"{option('where', str(Condition.without(name, names[:_MOST_WORDS])))}. If they are data, "
        f"pass {option('skip_last', 0)}."
    )


def _worded_rows(table: Table, setup: Setup) -> Iterator[tuple[int, list[str], int]]:
    """Find rows such as "Lyon Total" beside "Lyon", which have no group or are named for one.

    Yield each such column's position, those names, and the length of the shortest summed block.
    """
    groups = other_columns.plain_columns(table, list(map(table.position, setup.columns.group)))
    if not (groups and table.row_name):
        return
    first = table.collect(table.fetch(groups[:1]).head(other_columns.LONGEST_SUMMARY + 1))
    if len(first) > other_columns.LONGEST_SUMMARY:
        return
    blank = other_columns.as_texts(first).to_series() == ""
    names = (
        *setup.columns.names_of("by"),
        *setup.columns.control,
        *setup.columns.names_of("person"),
    )
    rest = (
        [*map(table.position, names), *other_columns.unaudited_columns(table, setup)]
        if blank.any()
        else []
    )
    for position in (*groups, *other_columns.plain_columns(table, rest, numbers=False)):
        cells = other_columns.as_texts(table.collect(table.fetch([position]))).to_series()
        sizes = dict(cells.value_counts().iter_rows())
        values = cells.filter(blank | (position in groups)).unique(maintain_order=True)
        grouped = set() if position in groups else set(cells.filter(~blank))
        blocks = {}
        for name in values.filter(values.str.contains(_WORDED)):
            stem = _stem(name)
            if name not in grouped and (stem in sizes if stem else position not in groups):
                blocks[name] = sizes[stem] if stem else len(cells)
        if blocks:
            yield position, list(blocks), min(blocks.values())


def _stem(name: str) -> str:
    """Return the name of the block that a total sums up: "Lyon" for "Lyon Total"."""
    match = re.match(_WORDED, name)
    return (match and (match[1] or match[2])) or ""


def _totals_among_counts(
    table: Table, setup: Setup, counts: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the columns of a table of counts in which some values' rows are sums of others.

    Refuse the table if both a word and the sums say that they are totals of all the rest.
    """
    if not (summary := other_columns.read_count_table(table, setup, counts)):
        return
    frame, others = summary
    columns = setup.columns
    groups = [str(table.position(name)) for name in columns.group]
    outcomes = [str(table.position(name)) for name in (columns.decision, columns.label) if name]
    cells = [key for key in (*groups, *outcomes) if key in frame.columns]
    for position in (*others, *map(table.position, (*columns.names_of("by"), *columns.control))):
        if (key := str(position)) not in frame.columns:
            continue
        values = frame[key].unique(maintain_order=True)
        if len(values) < 2 or all(looks_like_number(value) for value in values):
            continue
        for rows in (values.filter(values.str.contains(p)) for p in (TOTAL, _MAYBE_TOTAL, "^$")):
            marked = frame[key].is_in(rows.to_list())
            if 0 < len(rows) < len(values) and _are_totals(frame, marked, groups, rows[0]):
                raise _totals_error(table, position, rows.to_list())
        if names := _summing_values(frame, key, cells) or _grand_total(frame, key, groups):
            yield position, names


def _adds_up(frame: pl.DataFrame, marked: pl.Series, groups: list[str]) -> bool:
    """Check whether in each group the marked rows hold as many people as the others."""
    signed = frame.with_columns(pl.col("people") * (2 * marked.cast(pl.Int8) - 1))
    return bool((signed.group_by(groups).agg(pl.col("people").sum())["people"] == 0).all())


def _are_totals(frame: pl.DataFrame, marked: pl.Series, groups: list[str], word: str) -> bool:
    """Check whether the rows marked by this word are certainly totals."""
    if re.match(TOTAL, word):
        return True
    # "All" may also hold people whose rows are not shown, but a blank must match exactly.
    larger = 2 * frame["people"].filter(marked).sum() >= frame["people"].sum()
    return _adds_up(frame, marked, groups) or bool(word and larger)


def _grand_total(frame: pl.DataFrame, key: str, groups: list[str]) -> list[str]:
    """Return the value whose rows are the sum of all the others, if they come first or last.

    Round quotas, such as 100, 100 and 200, add up by design and do not count.
    """
    names = frame.group_by(key).agg(pl.col("people").sum()).sort("people", key)[key]
    marked = frame[key] == names[-1]
    uneven = (marked[0] or marked[-1]) and frame.filter(~marked)["people"].n_unique() > 1
    return [names[-1]] if len(names) > 2 and uneven and _adds_up(frame, marked, groups) else []


def _summing_values(frame: pl.DataFrame, key: str, cells: list[str]) -> list[str]:
    """Return the values whose rows are, in every group and outcome, sums of other values' rows."""
    if not cells or frame[key].n_unique() > _MOST_VALUES:
        return []
    amounts = [column for column in ("people", "selected") if column in frame.columns]
    frame = frame.group_by(key, *cells, maintain_order=True).agg(pl.col(amounts).sum())
    # With a random weight for each cell, one number stands for all the counts of a value.
    sums: _Sums = defaultdict(int)
    for seed, amount in enumerate(amounts):
        weights = frame.select(pl.struct(cells).hash(seed)).to_series()
        for name, weight, count in zip(frame[key], weights, frame[amount], strict=True):
            sums[name] += weight * int(count)
    sums = {name: total for name, total in sums.items() if total}

    def is_telling(names: list[str], trials: int) -> bool:
        rows = frame.filter(pl.col(key).is_in(names))
        counts = rows["people"].to_numpy()
        # Round numbers add up by design, and a repeated one says nothing new.
        telling = np.unique(counts[counts % 10 != 0])
        if "selected" in amounts:
            chosen = rows["selected"].to_numpy()
            rarer = np.minimum(chosen, counts - chosen)[chosen % 10 != 0]
            telling = np.append(telling, np.unique(rarer))
        return is_beyond_chance(telling, trials)

    worded = [name for name in sums if re.match(_WORDED, name)]
    trials = 2 * (len(sums) - 2)
    blocks = list(
        dict.fromkeys([*_after_blocks(sums), *_after_blocks(dict(reversed(sums.items())))])
    )
    totals = {name for name in blocks if name in worded or is_telling([name], trials)}
    # Where there is one subtotal, another is no surprise.
    totals |= {name for name in blocks if totals and is_telling([name], 1)}
    totals |= {name for name in worded if sums[name] == sums.get(_stem(name))}
    by_size = frame.group_by(key).agg(pl.col("people").sum()).sort("people", key)[key].reverse()
    for names in (blocks, *_families(sums), _first_half(sums, by_size.to_list())):
        halves = 2 * sum(sums[name] for name in names) == sum(sums.values())
        if halves and 2 * len(names) < len(sums) and is_telling(names, trials):
            totals = totals | set(names) if totals <= set(names) else totals
    return [name for name in sums if name in totals]


def _after_blocks(sums: _Sums) -> Iterator[str]:
    """Yield the values that are the sum of two or more just before them."""
    running, starts = 0, {0: 0}
    for name, total in sums.items():
        if starts.get(running - total, len(starts)) <= len(starts) - 3:
            # It is left out of the running sum, so that a total of subtotals is found too.
            yield name
        else:
            running += total
            starts[running] = len(starts)


def _families(sums: _Sums) -> list[list[str]]:
    """Group the values that start or end with one word, as "Region West" and "Region Süd" do."""
    families: dict[tuple[int, str], list[str]] = defaultdict(list)
    for name in sums:
        for end in (0, -1) if " " in name else ():
            families[end, name.split()[end]].append(name)
    return list(families.values())


def _first_half(sums: _Sums, order: list[str]) -> list[str]:
    """Return the first values that make up exactly half of the total, if any do."""
    order, rest = [name for name in order if name in sums], sum(sums.values())
    for count, name in enumerate(order, 1):
        if (rest := rest - 2 * sums[name]) == 0:
            return order[:count]
    return []

"""Counting each person once in a summary table that lists each attribute in rows of its own.

Such rows are the table's margins. Who is in which combination is not known, so people are paired
across the margins in any way that fits. Each attribute is then read from its own margin, and no
figure rests on the pairing.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.findings import Caveat
from fairreport.settings.base import intersection_name
from fairreport.stats.sample import Floats, Mask
from fairreport.tables.clean.categories import text_columns
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.clean.totals import EVERYONE, TOTAL, check_total_groups
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.numbers import read_counts
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.cleaning import RawColumns
from fairreport.tables.tally.rounded_rates import ROUNDED

Margin = tuple[int, ...]
"""The positions of the attributes that a row names."""
Result = tuple[int, int]
"""A decision, and whether rounding leaves it open."""

_PREFIX = "margin "
# The values of a margin's key. Any higher one stands for a result that differs from the cell's.
_UNLISTED, _SAME = 0, 1
_RESULTS = list(product((MISSING, 0, 1), (0, 1)))


def named_in_rows(table: Table, raw: RawColumns, rows: NDArray[np.int64]) -> Mask | None:
    """Mark which attributes each row names, or return None if the rows are not margins."""
    groups, total = [column for role, column in raw if role == "group"], dict(raw)["total"]
    named = _named(groups, rows * read_counts(total, table.notation, required=True))
    if named is None and any(_may_mean_all(_texts(column)).any() for column in groups):
        _refuse_other_attribute(table, [column.name for column in groups], total.name)
    return named


def _texts(column: Column) -> pl.Series:
    return column.values.cast(pl.String).fill_null("").str.strip_chars(PADDING).str.to_lowercase()


def _says_all(texts: pl.Series) -> pl.Series:
    return texts.str.contains(EVERYONE) | texts.str.contains(TOTAL)


def _may_mean_all(texts: pl.Series) -> pl.Series:
    return _says_all(texts) | texts.is_in(MISSING_WORDS)


def _refuse_other_attribute(table: Table, groups: list[str], total: str) -> None:
    """Refuse a table whose rows are margins of an attribute that is not among the groups too."""
    for name in text_columns(table, [*groups, total]):
        (*columns, sizes), rows = table.count_distinct([*groups, name, total])
        if _named(columns, rows * read_counts(sizes, table.notation, required=True)) is not None:
            raise InputError(
                f"The table lists {quoted(name)} in rows of its own, apart from {listing(groups)}, "
                f"so people would count twice. Add {option('group', name)}."
            )


def _named(groups: Sequence[Column], people: Floats) -> Mask | None:
    texts = list(map(_texts, groups))
    worded = np.array(list(map(_says_all, texts))).T
    if _each_stands_alone(~worded):
        return ~worded
    named: Mask = ~np.array(list(map(_may_mean_all, texts))).T
    if not _each_stands_alone(named):
        return None
    # Beside combinations, a blank is an unknown group unless its row could hold them all.
    stacked = np.flatnonzero(~named.all(axis=0))
    crossed = named[:, stacked].sum(axis=1) > 1
    for position in stacked:
        names = texts[position].to_numpy()
        for name in set(names[named[:, position] & ~crossed]):
            if people[(names == name) & crossed].sum() > people[(names == name) & ~crossed].sum():
                return None
    return named


def _each_stands_alone(named: Mask) -> bool:
    """Check that two attributes or more are missing from some rows, and each has rows to itself."""
    stacked = named[:, ~named.all(axis=0)]
    return stacked.shape[1] > 1 and bool(stacked[stacked.sum(axis=1) == 1].any(axis=0).all())


def without_unnamed(
    table: Table, raw: RawColumns, rows: NDArray[np.int64], named: Mask
) -> tuple[Table, list[tuple[str, Column]]]:
    """Blank the words for "all" among the groups, and stop their rows being refused as totals."""
    if table.reading.skip_last is None:
        others = [column for role, column in raw if role in ("by", "control")]
        check_total_groups(
            others, rows, read_counts(dict(raw)["total"], table.notation, required=True)
        )
    groups = [
        (role, replace(column, values=column.values.set(pl.Series(~is_named), None)))
        for (role, column), is_named in zip(raw, named.T, strict=False)
    ]
    return replace(table, reading=table.reading.replace(skip_last=0)), [
        *groups,
        *raw[len(groups) :],
    ]


@dataclass
class _People:
    """People who are alike in every margin so far."""

    count: int
    codes: dict[int, int]
    results: dict[Margin, Result] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        """Their result in the first margin that has one, unless a known group's row lacks it.

        That blank is kept, so that the audit tries whether it could overturn a pass.
        """
        for margin, result in self.results.items():
            if result[0] == MISSING and margin and MISSING not in map(self.codes.get, margin):
                return result
        return next((r for r in self.results.values() if r[0] != MISSING), (MISSING, 0))


def join_margins(cells: Tally, named: Mask) -> Tally:
    """Join the margins' cells into one set of people. `named` is from `named_in_rows`."""
    named = np.tile(named, (len(cells.counts) // len(named), 1))
    width, decisions = named.shape[1], cells.keys["decision"]
    rounded = cells.keys.get(ROUNDED, np.zeros_like(decisions))
    others = [a.codes for a in cells.attributes[width:]]
    others += [values for key, values in cells.keys.items() if key not in ("decision", ROUNDED)]
    strata: dict[str, list[int]] = defaultdict(list)
    for cell in np.flatnonzero(cells.counts).tolist():
        strata[repr([values[cell] for values in others])].append(cell)
    _check_names(cells, named)
    examples, people = [], []
    for members in strata.values():
        rows: dict[Margin, dict[tuple[Margin, Result], int]] = defaultdict(lambda: defaultdict(int))
        for cell in members:
            margin = tuple(np.flatnonzero(named[cell]).tolist())
            codes = tuple(int(cells.attributes[position].codes[cell]) for position in margin)
            result = int(decisions[cell]), int(rounded[cell])
            rows[margin][codes, result] += int(cells.counts[cell])
        joined = _pair_margins(rows, cells.attributes)
        people += joined
        examples += members[:1] * len(joined)
    margins = sorted({margin for alike in people for margin in alike.results if margin})
    keys = {
        _key(margin): np.array([_key_value(alike, margin) for alike in people], dtype=np.int8)
        for margin in margins
    }
    keys["decision"], keys[ROUNDED] = np.array([alike.result for alike in people], np.int8).T
    tally = cells.take(np.array(examples)).with_counts(np.array([alike.count for alike in people]))
    groups = (
        replace(attribute, codes=np.array([p.codes.get(n, MISSING) for p in people], np.int32))
        for n, attribute in enumerate(cells.attributes[:width])
    )
    stacked = tuple(a.name for n, a in enumerate(cells.attributes[:width]) if not named[:, n].all())
    notes = [Caveat(code="separate_rows", names=stacked)]
    if tuple(range(width)) not in margins:
        notes.append(Caveat(code="intersections_untested", names=stacked))
    return replace(
        tally.with_keys(**keys).with_keys(rounded=keys[ROUNDED] if ROUNDED in cells.keys else None),
        attributes=(*groups, *tally.attributes[width:]),
        notes=(*cells.notes, *notes),
    )


def _check_names(cells: Tally, named: Mask) -> None:
    """Refuse a group that seems to have one name in its own row and another in the combinations."""
    crossed = named[:, ~named.all(axis=0)].sum(axis=1) > 1
    for attribute, is_named in zip(cells.attributes, named.T, strict=False):
        alone, combined = (
            set(attribute.codes[is_named & rows].tolist()) - {MISSING}
            for rows in (~crossed, crossed)
        )
        if alone - combined and combined - alone:
            own, other = (attribute.groups[min(c)] for c in (alone - combined, combined - alone))
            raise InputError(
                f"Under {quoted(attribute.name)}, {quoted(other)} is only in the combinations, and "
                f"{quoted(own)} is in none of them. Name each group the same way in all rows, or "
                "its people would count twice."
            )


def _pair_margins(
    rows: dict[Margin, dict[tuple[Margin, Result], int]], attributes: Sequence[Grouping]
) -> list[_People]:
    """Find the fewest people who fit every margin, starting from the combinations."""
    people: list[_People] = []
    listed = {
        frozenset(zip(margin, codes, strict=True))
        for margin, counts in rows.items()
        for codes, _ in counts
        if len(margin) > 1 and MISSING not in codes
    }

    def strictness(alike: _People, codes: dict[int, int], result: Result) -> tuple[int, ...] | None:
        """Rank how well a row fits some people, the best lowest. None means that it cannot."""
        shared, both = alike.codes.keys() & codes.keys(), frozenset((alike.codes | codes).items())
        # A combination that has a row of its own has no further people.
        is_full = any(c <= both and not c <= frozenset(alike.codes.items()) for c in listed)
        if is_full or any(alike.codes[position] != codes[position] for position in shared):
            return None
        unknown = MISSING in (*codes.values(), *alike.codes.values())
        return -len(shared), alike.result[0] != result[0], unknown, alike.result != result

    for margin in sorted(rows, key=lambda margin: (-len(margin), margin)):
        entries = [
            _People(count, dict(zip(margin, codes, strict=True)), {margin: result})
            for (codes, result), count in sorted(rows[margin].items())
        ]
        fits = sorted(
            (rank, i, j)
            for (i, alike), (j, entry) in product(enumerate(people), enumerate(entries))
            if (rank := strictness(alike, entry.codes, entry.results[margin])) is not None
        )
        paired = []
        for _, i, j in fits:
            alike, entry = people[i], entries[j]
            if count := min(alike.count, entry.count):
                alike.count, entry.count = alike.count - count, entry.count - count
                results = alike.results | entry.results
                paired.append(_People(count, alike.codes | entry.codes, results))
        for alike, (codes, _) in product(people, rows[margin] if margin else ()):
            if (
                alike.count
                and MISSING not in codes
                and tuple(map(alike.codes.get, margin)) == codes
            ):
                names = (attributes[n].groups[c] for n, c in zip(margin, codes, strict=True))
                raise InputError(
                    f"The row of {quoted(intersection_name(tuple(names)))} has fewer people than "
                    f"its combinations add up to. Check them in {option('total')}, or leave out "
                    f"the combinations with {option('where')}."
                )
        people = [alike for alike in (*paired, *people, *entries) if alike.count]
    return people


def _key(margin: Margin) -> str:
    return _PREFIX + " ".join(map(str, margin))


def _key_value(alike: _People, margin: Margin) -> int:
    if (result := alike.results.get(margin)) is None:
        return _UNLISTED
    return _SAME if result == alike.result else _SAME + 1 + _RESULTS.index(result)


def has_margins(tally: Tally) -> bool:
    return any(key.startswith(_PREFIX) for key in tally.keys)


def in_margin(tally: Tally, attributes: Sequence[Grouping]) -> tuple[Tally, tuple[Grouping, ...]]:
    """Return the cells and the attributes as the rows of these attributes give them.

    If no rows cross the attributes, nobody is of known group.
    """
    wanted = {str(tally.attributes.index(attribute)) for attribute in attributes}
    keys = [key for key in tally.keys if key.startswith(_PREFIX) and wanted <= set(key.split())]
    values = np.zeros(len(tally.counts), dtype=np.int8)
    for key in sorted(keys, key=lambda key: (len(key), key)):
        values = np.where(values == _UNLISTED, tally.keys[key], values)
    own = np.array(_RESULTS, dtype=np.int8)[(values - _SAME - 1).clip(0)].T
    results = {
        key: np.where(values > _SAME, differing, tally.keys[key])
        for key, differing in zip(("decision", ROUNDED), own, strict=True)
        if key in tally.keys
    }
    if ROUNDED in results:
        # How the people outside these rows fared is a difference of rounded figures.
        results[ROUNDED] |= (values == _UNLISTED) & (results["decision"] != MISSING)
    if len(attributes) > 1:
        listed = values != _UNLISTED
        attributes = [replace(a, codes=np.where(listed, a.codes, MISSING)) for a in attributes]
    return tally.with_keys(**results), tuple(attributes)


def require_plain_counts(tally: Tally, review: str) -> None:
    """Refuse a review that regroups people, if the table has only margins or rounded rates."""
    if has_margins(tally):
        raise InputError(
            f"{review} needs to know each person's groups together, and this table lists them in "
            "separate rows. Give a row to each combination, or audit the table as it is."
        )
    if ROUNDED in tally.keys:
        raise InputError(
            f"{review} needs exact counts, and several fit the rounded {option('rate')}. Give the "
            f"counts as {option('selected')}, or audit the table as it is."
        )

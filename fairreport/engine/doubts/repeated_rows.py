"""Whether a table counts some people more than once, or gives one row to many."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.engine.doubts.other_columns import plain_columns, unaudited_columns
from fairreport.engine.doubts.other_readings import (
    CaveatFields,
    PendingVerdict,
    doubt_if_beyond_limit,
    retest,
    transfer_claims,
)
from fairreport.records.findings import Caveat
from fairreport.settings.caveat_codes import DoubtCode
from fairreport.settings.setup import Setup
from fairreport.stats.coincidence import TOO_CLOSE
from fairreport.stats.sample import Floats, Indices, Mask, sum_by
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Recount, Tally
from fairreport.tables.vocabulary import names_a_count, names_a_weight, names_an_id

FEWEST_REPEATED = 20
_TEXTS_SEEN = 100
# The values of an ID keep to one group so many times more often than chance would.
_BEYOND_CHANCE = 3

_ROWS_SEEN, _VALUES_FOLLOWED, _ROWS_FOLLOWED, _MOST_TRIED = 5000, 2000, 100_000, 2
# Having no two rows alike is a sign if chance would give at least so many such pairs.
_MISSING_TIES = 10
_FAR_HEAVIER = 5
_WHOLE, _NUMBER = r"^\d+(?:[ ,.'\xa0]\d{3})*(?:[.,]0*)?$", r"^\d[\d ,.'\xa0]*(?:[eE][-+]?\d+)?$"
_DATE_OR_FRACTION = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|^\W*[\d ,.]*[.,]\d*[1-9][-+\de]*\W*$"


def copied_files(table: Table, setup: Setup) -> CaveatFields:
    """Raise a doubt if two files of a folder hold the same rows."""
    if table.copies and (copies := table.copies(list(map(table.position, setup.columns.names)))):
        yield {"names": tuple(copies[0])}


def overturned_by_recount(code: str, pending: PendingVerdict) -> CaveatFields:
    """Try a pass under each other way of counting the table that has this code."""
    for recount, plan in pending.recount_plans(code):
        fields: dict[str, Any] = {"attribute": recount.doubt.attribute}
        # A pass that cannot be tried has not survived.
        for doubt in (
            retest(plan, transfer_claims(pending.claims, plan), **fields) if plan else [fields]
        ):
            if not (recount.faint and doubt["figure"].uncertain):
                yield doubt
                return


def overstated_by_repeats(code: str, pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if a gap is no longer shown once the table is counted in another way."""
    for recount, plan in pending.recount_plans(code):
        if not (
            plan and any(doubt_if_beyond_limit(plan, list(transfer_claims(pending.claims, plan))))
        ):
            yield {"attribute": recount.doubt.attribute}


def same_scores(pending: PendingVerdict) -> CaveatFields:
    """Find scores that are too alike for independent samples, such as ranks within each group."""
    plan, columns = pending.plan, pending.plan.setup.columns
    if columns.relative_to or columns.ranked_within:
        return  # A proportional tariff gives like ratios, and every list has the same ranks.
    if (pending.claims_on("scores") or plan.rule.source != "decision") and not columns.person:
        for claim in pending.claims_for(plan.steps[0]):
            group, reference = (member.cohort for member in claim.pair)
            tried = claim.reference is claim.layout.reference and not group.probable_group
            if (
                tried
                and group.scored
                and reference.scored
                and plan.population.closeness_pvalue(group, reference) < TOO_CLOSE
            ):
                yield {
                    "attribute": claim.layout.partition.name,
                    "names": (group.name, reference.name),
                }
                return


class SampledRows:
    """Some rows of a table, with tests for repetition among them.

    Columns go by their position in the table. `codes` numbers each one's values in order.
    """

    def __init__(self, frame: pl.DataFrame, sizes: Mapping[int, Floats] | None = None) -> None:
        """Rank each column. `sizes` has the groups' rows in the whole table, if these span it."""
        self._sizes = sizes or {}
        for column in (column for column in frame.get_columns() if column.dtype.is_nested()):
            frame = frame.with_columns(
                column.arr.first() if column.dtype == pl.Array else column.list.first()
            )
        self.frame, self.size = frame, len(frame)
        ranks = frame.select(pl.all().rank("dense").fill_null(0))
        self.codes = {int(c.name): c.to_numpy().astype(np.intp) for c in ranks.get_columns()}

    def matching(self, pattern: str) -> set[int]:
        """Return the columns whose first values all have this pattern."""
        texts = pl.all().cast(pl.String).str.strip_chars().replace("", None)
        matched = (
            self.frame.head(_TEXTS_SEEN)
            .select(texts.str.contains(pattern).min())
            .row(0, named=True)
        )
        return {int(name) for name, matches in matched.items() if matches}

    def crossed(self, positions: Sequence[int]) -> Indices:
        """Number the combinations of these columns."""
        keys = self.frame.select(pl.struct(map(str, dict.fromkeys(positions))).hash())
        return np.unique(keys.to_series().to_numpy(), return_inverse=True)[1]

    def distinct(self, position: int) -> int:
        """Count a column's distinct values."""
        return int(self.codes[position].max(initial=0))

    def are_unique(self, positions: Sequence[int]) -> bool:
        return self.frame.n_unique(list(map(str, positions))) == self.size

    def chance_of_a_tie(self, position: int) -> float:
        """Return the probability that two rows have the same value in a column."""
        sizes = np.bincount(self.codes[position])
        return float(sizes @ (sizes - 1)) / max(self.size * (self.size - 1), 1)

    def mixed(self, keys: Indices, group: int) -> tuple[Mask, Mask]:
        """Mark the keys that repeat, and those that have rows of several groups."""
        groups, example = self.codes[group], np.zeros(keys.max(initial=0) + 1, dtype=np.intp)
        example[keys] = groups
        return np.bincount(keys) > 1, np.bincount(keys, groups != example[keys]) > 0

    def within_groups(
        self, keys: Indices, group: int, most_mixed: float = 0.05, fewest: int = FEWEST_REPEATED
    ) -> Mask | None:
        """Mark the rows whose key repeats, if keys keep to one group far more than by chance.

        A job or a branch has people of several groups, and a person is always of one.
        """
        repeated, mixed = self.mixed(keys, group)
        if repeated.sum() < fewest or mixed.sum() > most_mixed * repeated.sum():
            return None
        sizes = self._sizes.get(group, np.bincount(self.codes[group]))
        lengths, values = np.unique(np.bincount(keys)[repeated], return_counts=True)
        by_chance = values @ (1 - ((sizes / sizes.sum()) ** lengths[:, None]).sum(axis=1))
        is_telling = by_chance >= min(fewest / 2, _BEYOND_CHANCE) * (1 + mixed.sum())
        return (repeated & ~mixed)[keys] if is_telling else None

    def are_alike(self, keys: Indices, held: Mask, outcome: int, group: int | None) -> bool:
        """Check whether rows with one key have like outcomes, as mere namesakes do not."""
        keys, values = keys[held], self.codes[outcome][held].astype(np.float64)
        groups = keys * 0 if group is None else self.codes[group][held]
        values -= (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups]
        pairs = float(np.bincount(keys) @ (np.bincount(keys) - 1))
        products = (np.bincount(keys, values) ** 2).sum() - values @ values
        # The correlation within keys must be over 0.05, and three standard errors.
        return bool(products > values.var() * max(0.05 * pairs, 3 * math.sqrt(2 * pairs)))

    def moves_a_gap(self, position: int, outcomes: Sequence[int], groups: Sequence[int]) -> bool:
        """Check whether weighting by a column moves the groups' means apart, far beyond chance."""
        column = self.frame[str(position)]
        column = (
            column if column.dtype.is_numeric() else column.cast(pl.String).str.replace(",", ".")
        )
        weights = column.cast(pl.Float64, strict=False).to_numpy()
        for outcome, group in product(outcomes, groups) if (weights > 0).all() else ():
            values, codes = self.codes[outcome], self.codes[group]
            sizes = np.bincount(codes)
            shares = weights / np.bincount(codes, weights)[codes] - 1 / sizes[codes]
            centered = values - (np.bincount(codes, values) / sizes.clip(1))[codes]
            moves, errors = (
                np.bincount(codes, (shares * centered) ** p)[sizes >= 30] for p in (1, 2)
            )
            gaps = np.subtract.outer(moves, moves)
            if (
                gaps > np.maximum(4 * np.add.outer(errors, errors) ** 0.5, 0.1 * values.std())
            ).any():
                return True
        return False

    def are_copies(self, positions: Sequence[int], group: int) -> bool:
        """Check whether most of a group's distinct rows repeat within it, beyond chance ties."""
        keys, groups = self.crossed(positions), self.codes[group]
        if (same := self.within_groups(keys, group, most_mixed=0.2)) is None:
            return False
        once = 1 / np.bincount(keys)[keys]
        return bool((np.bincount(groups, once * same) > np.bincount(groups, once) / 2).any())


class RecountFinder:
    """The other ways to count a table, for which its first rows give some evidence."""

    def __init__(self, table: Table, setup: Setup, tally: Tally) -> None:
        self._columns = columns = setup.columns
        self._table = replace(table, reading=table.reading.replace(where=()))  # Already applied.
        self._tally, self._most_missing = tally, setup.policy.max_missing_share
        self._rows = int(tally.counts.sum())
        self._unused = plain_columns(table, unaudited_columns(table, setup))
        self._audited = list(dict.fromkeys(map(table.position, columns.names)))
        # A person's probabilities stay the same, as a group does.
        groups = *columns.group, *columns.names_of("group_probabilities")[:1]
        self._groups = list(map(table.position, groups))
        self._outcomes = [table.position(n) for n in (columns.score, columns.decision) if n]

    def __iter__(self) -> Iterator[Recount]:
        columns = self._columns
        if columns.count:
            yield from self._survey_weights(columns.count)
        if columns.count or columns.total:
            return
        # An ID that hardly repeats may be that of the rows, and not of the people.
        if self._tally.sums.get("people", self._tally.counts).sum() > 0.95 * self._rows:
            yield from islice(self._repeats(), 1)
        elif "person" in self._tally.keys and self._unused and self._has_versions_of_cases():
            yield self._recount("paired_gap", columns.person or "")
        if not columns.weight:
            yield from islice(self._counts(), _MOST_TRIED)
        elif self._may_weigh_the_outcome():
            yield self._recount("weight_decides", columns.weight, weight=None)

    @cached_property
    def _head(self) -> SampledRows:
        frame = self._table.fetch([*self._audited, *self._unused])
        return SampledRows(self._table.collect(frame.head(_ROWS_SEEN)))

    def _recount(self, code: DoubtCode, name: str, **roles: str | None) -> Recount:
        return Recount(Caveat(code=code, attribute=name), self._table, roles)

    def _has_versions_of_cases(self) -> bool:
        """Check whether most other columns are the same within an ID, unlike a household's."""
        head, person = self._head, self._table.position(self._columns.person or "")
        varied = [index for index in self._unused if head.distinct(index) > 1]
        same = sum(not head.mixed(head.codes[person], index)[1].any() for index in varied)
        return 2 * same > len(varied) and head.distinct(person) < 0.8 * head.size

    def _may_weigh_the_outcome(self) -> bool:
        """Check whether the weight may be an amount paid out, small for those turned down."""
        tally = self._tally
        if any(lost.share > self._most_missing for lost in tally.weightless):
            return True
        if not tally.decisions:
            return False
        weights, rows = (
            sum_by(tally.decisions.values + 1, tally.sums[n], 3)[1:] for n in ("weight", "count")
        )
        return bool(rows.all() and (means := weights / rows).max() > _FAR_HEAVIER * means.min())

    def _survey_weights(self, name: str) -> Iterator[Recount]:
        """Yield the count as a weight if its rows look like respondents, not combinations."""
        if not (is_weight := names_a_weight(name)) and not names_a_count(name):
            head, count = self._head, self._table.position(name)
            combinations = head.crossed([index for index in head.codes if index != count]).max() + 1
            has_id = any(
                head.distinct(index) == head.size >= FEWEST_REPEATED for index in self._unused
            )
            sizes = head.frame[str(count)].cast(pl.Float64, strict=False)
            is_weight = (has_id or 2 * combinations <= head.size) and bool((sizes > 1).all())
        if is_weight:
            yield self._recount("survey_weights", name, count=None, weight=name)

    def _counts(self) -> Iterator[Recount]:
        """Yield the unused columns that may say how many people a row stands for."""
        if not self._unused:
            return
        head, names, columns = self._head, self._table.columns, self._columns
        numbers = sorted(head.matching(_NUMBER).intersection(self._unused))
        named = [
            index
            for index in numbers
            if names_a_count(names[index]) or names_a_weight(names[index])
        ]
        telling = (
            index
            for index in numbers
            if head.moves_a_gap(index, self._outcomes, self._groups[: len(columns.group)])
        )
        likely = *named, *self._counts_of_combinations(numbers)
        for index in dict.fromkeys((*likely, *telling)):
            if head.distinct(index) > 1:
                is_count = (
                    index in likely
                    and index in head.matching(_WHOLE)
                    and not names_a_weight(names[index])
                )
                is_count &= not (columns.person or columns.group_probabilities)
                role = {"count" if is_count else "weight": names[index]}
                yield self._recount("unused_count", names[index], **role)._replace(
                    faint=index not in likely
                )

    def _counts_of_combinations(self, numbers: Sequence[int]) -> list[int]:
        """Return the numeric columns that may be counts, since the rest never repeat a row."""
        head = self._head
        base = [*self._audited, *(index for index in self._unused if index not in numbers)]
        ties = {index: head.chance_of_a_tie(index) for index in head.codes}
        all_but_one = ([index for index in numbers if index != count] for count in numbers)
        for more in ((), *zip(numbers), *all_but_one):
            keys = [*base, *more]
            if head.size**2 / 2 * math.prod(ties[index] for index in keys) >= _MISSING_TIES:
                # In a balanced design the rows differ without their outcomes too.
                causes = [index for index in keys if index not in self._outcomes]
                if head.are_unique(keys) and not head.are_unique(causes):
                    return [index for index in numbers if index not in more]
        return []

    def _repeats(self) -> Iterator[Recount]:
        """Yield a recount for each sign that some rows are of the same person."""
        # Where few rows share a cell, few are copies.
        tied = len(self._tally.counts) < 0.8 * self._rows or self._columns.person
        if not (self._unused or (tied := tied and self._columns.score)):
            return
        head, known = self._head, bool(self._columns.group)
        for index in self._likely_ids():
            rows, name = self._follow_column(index), self._table.columns[index]
            for group in self._groups:
                held = rows.within_groups(keys := rows.codes[index], group)
                if held is not None and any(
                    rows.are_alike(keys, held, outcome, group if known else None)
                    for outcome in self._outcomes
                ):
                    yield self._recount("repeated_ids", name, person=name)
        score = self._outcomes[0]
        if (
            tied
            and self._columns.score
            and not self._tally.resolution
            and self._may_keep_to_a_group(score, 0.2)
        ):
            yield from self._copies(self._follow_column(score), [score])
        # A column that only restates the group would make any rows look like copies.
        rest = [
            index
            for index in self._unused
            if head.distinct(index) < head.size
            and all(
                head.within_groups(head.codes[index], g, fewest=2) is None for g in self._groups
            )
        ]
        if rest:
            yield from self._copies(head, [*self._outcomes, *rest])

    def _may_keep_to_a_group(self, position: int, most_mixed: float = 0.05) -> bool:
        """Check on the first rows whether a column's repeated values stay within one group."""
        marks = (self._head.mixed(self._head.codes[position], group) for group in self._groups)
        few = any(mixed.sum() <= 1 + most_mixed * repeated.sum() for repeated, mixed in marks)
        return few and self._head.distinct(position) >= FEWEST_REPEATED

    def _likely_ids(self) -> list[int]:
        """Return the unused columns that are worth following through the table as IDs."""
        head, names = self._head, self._table.columns
        likely = [index for index in self._unused if self._may_keep_to_a_group(index)]
        if head.size < _ROWS_SEEN or not likely:
            return likely
        # Following a column takes a pass over the table, which is wasted on most amounts and dates.
        amounts = head.matching(_DATE_OR_FRACTION)
        likely = [
            index
            for index in likely
            if index not in amounts or head.distinct(index) < 0.9 * head.size
        ]
        likely.sort(key=lambda index: (not names_an_id(names[index]), -head.distinct(index)))
        return likely[:_MOST_TRIED]

    def _follow_column(self, position: int) -> SampledRows:
        """Return the rows of the whole table that have one of a column's first values."""
        if self._head.size < _ROWS_SEEN:
            return self._head
        values = (
            self._head.frame[str(position)]
            .drop_nulls()
            .unique(maintain_order=True)
            .head(_VALUES_FOLLOWED)
        )
        frame = self._table.fetch(list(dict.fromkeys([position, *self._groups, *self._outcomes])))
        wanted = nw.col(str(position)).is_in(values.to_list())
        rows = self._table.collect(frame.filter(wanted).head(_ROWS_FOLLOWED))
        # In a table that is sorted by group, these may all be of one.
        groups = self._tally.attributes[: len(self._columns.group)]
        sizes = {
            self._table.position(attribute.name): sum_by(attribute.codes + 1, self._tally.counts)
            for attribute in groups
            if values.len() < len(rows) < _ROWS_FOLLOWED and not attribute.probable
        }
        return SampledRows(rows, sizes)

    def _copies(self, rows: SampledRows, positions: Sequence[int]) -> Iterator[Recount]:
        """Yield a recount without duplicates, if the rows are copies in these columns."""
        if any(rows.are_copies(positions, group) for group in self._groups):
            ids = map(self._table.position, self._columns.names_of("person"))
            kept = {*self._audited, *positions}.difference(ids)
            frame = self._table.fetch(sorted(kept)).unique()
            once = replace(
                self._table, fetch=lambda position: frame.select(*map(str, position)), row_name=None
            )
            yield Recount(Caveat(code="copied_rows"), once, {"person": None})

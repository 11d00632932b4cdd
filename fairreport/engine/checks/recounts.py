"""Signs in a table that its rows are not one person each, and the table as each would have it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import narwhals as nw
import polars as pl

from fairreport.data.table import Table
from fairreport.data.tally.cells import Recount, Tally
from fairreport.data.vocabulary import names_a_count, names_a_weight, names_an_id
from fairreport.engine.checks.other_columns import others, plain_columns
from fairreport.engine.checks.sampled_rows import FEWEST_REPEATED, SampledRows
from fairreport.records.caveats import Caveat, DoubtCode
from fairreport.records.settings.setup import Setup
from fairreport.stats.sample import sum_by

_ROWS_SEEN, _VALUES_FOLLOWED, _ROWS_FOLLOWED, _MOST_TRIED = 5000, 2000, 100_000, 2
# Chance would give so many pairs of like rows in a table that has none.
_MISSING_TIES = 10
_FAR_HEAVIER = 5
_WHOLE, _NUMBER = r"^\d+(?:[ ,.'\xa0]\d{3})*(?:[.,]0*)?$", r"^\d[\d ,.'\xa0]*(?:[eE][-+]?\d+)?$"
_DATE_OR_FRACTION = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|^\W*[\d ,.]*[.,]\d*[1-9][-+\de]*\W*$"


class Signs:
    """The signs in a table's first rows. A likely ID is followed through the rest."""

    def __init__(self, table: Table, setup: Setup, tally: Tally) -> None:
        self._columns = columns = setup.columns
        self._table = replace(table, reading=table.reading.replace(where=()))  # They are applied.
        self._tally, self._most_missing = tally, setup.policy.max_missing_share
        self._rows = int(tally.counts.sum())
        self._unused = plain_columns(table, others(table, setup))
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
        """Whether most other columns are the same within an ID, as a household's are not."""
        head, person = self._head, self._table.position(self._columns.person or "")
        varied = [at for at in self._unused if head.distinct(at) > 1]
        same = sum(not head.mixed(head.codes[person], at)[1].any() for at in varied)
        return 2 * same > len(varied) and head.distinct(person) < 0.8 * head.size

    def _may_weigh_the_outcome(self) -> bool:
        """Whether the weight may be an amount paid out, which is small for those turned down."""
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
            combinations = head.crossed([at for at in head.codes if at != count]).max() + 1
            has_id = any(head.distinct(at) == head.size >= FEWEST_REPEATED for at in self._unused)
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
        named = [at for at in numbers if names_a_count(names[at]) or names_a_weight(names[at])]
        telling = (
            at
            for at in numbers
            if head.moves_a_gap(at, self._outcomes, self._groups[: len(columns.group)])
        )
        likely = *named, *self._beside_combinations(numbers)
        for at in dict.fromkeys((*likely, *telling)):
            if head.distinct(at) > 1:
                is_count = (
                    at in likely and at in head.matching(_WHOLE) and not names_a_weight(names[at])
                )
                is_count &= not (columns.person or columns.group_probabilities)
                role = {"count" if is_count else "weight": names[at]}
                yield self._recount("unused_count", names[at], **role)._replace(
                    faint=at not in likely
                )

    def _beside_combinations(self, numbers: Sequence[int]) -> list[int]:
        """Return the numbers beside columns whose combinations never repeat, as chance would."""
        head, base = self._head, [*self._audited, *(at for at in self._unused if at not in numbers)]
        ties = {at: head.chance_of_a_tie(at) for at in head.codes}
        all_but_one = ([at for at in numbers if at != count] for count in numbers)
        for more in ((), *zip(numbers), *all_but_one):
            keys = [*base, *more]
            if head.size**2 / 2 * math.prod(ties[at] for at in keys) >= _MISSING_TIES:
                # In a balanced design the rows differ without their outcomes too.
                causes = [at for at in keys if at not in self._outcomes]
                if head.are_unique(keys) and not head.are_unique(causes):
                    return [at for at in numbers if at not in more]
        return []

    def _repeats(self) -> Iterator[Recount]:
        """Yield what shows that some rows are of the same person."""
        # Where few rows share a cell, few are copies.
        tied = len(self._tally.counts) < 0.8 * self._rows or self._columns.person
        if not (self._unused or (tied := tied and self._columns.score)):
            return
        head, known = self._head, bool(self._columns.group)
        for at in self._likely_ids():
            rows, name = self._followed(at), self._table.columns[at]
            for group in self._groups:
                held = rows.within_groups(keys := rows.codes[at], group)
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
            yield from self._copies(self._followed(score), [score])
        # A column that only restates the group would make any rows look like copies.
        rest = [
            at
            for at in self._unused
            if head.distinct(at) < head.size
            and all(head.within_groups(head.codes[at], g, fewest=2) is None for g in self._groups)
        ]
        if rest:
            yield from self._copies(head, [*self._outcomes, *rest])

    def _may_keep_to_a_group(self, position: int, most_mixed: float = 0.05) -> bool:
        found = (self._head.mixed(self._head.codes[position], group) for group in self._groups)
        few = any(mixed.sum() <= 1 + most_mixed * repeated.sum() for repeated, mixed in found)
        return few and self._head.distinct(position) >= FEWEST_REPEATED

    def _likely_ids(self) -> list[int]:
        head, names = self._head, self._table.columns
        likely = [at for at in self._unused if self._may_keep_to_a_group(at)]
        if head.size < _ROWS_SEEN or not likely:
            return likely
        # Following a column takes a pass over the table, which is wasted on most amounts and dates.
        amounts = head.matching(_DATE_OR_FRACTION)
        likely = [at for at in likely if at not in amounts or head.distinct(at) < 0.9 * head.size]
        likely.sort(key=lambda at: (not names_an_id(names[at]), -head.distinct(at)))
        return likely[:_MOST_TRIED]

    def _followed(self, position: int) -> SampledRows:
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
        if any(rows.are_copies(positions, group) for group in self._groups):
            ids = map(self._table.position, self._columns.names_of("person"))
            kept = {*self._audited, *positions}.difference(ids)
            frame = self._table.fetch(sorted(kept)).unique()
            once = replace(self._table, fetch=lambda at: frame.select(*map(str, at)), row_name=None)
            yield Recount(Caveat(code="copied_rows"), once, {"person": None})

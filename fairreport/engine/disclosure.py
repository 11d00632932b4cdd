"""Disclosure control: which figures would give away the values of a few people.

Every figure of a group is a sum over its people, or follows from such sums. Subtracting some from
others can single out a few people, so all are listed here, and `stats.suppression` chooses.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairreport.engine import amounts
from fairreport.engine.auc import WITH_LABELS
from fairreport.engine.cohorts import Cohort, Partition, whole_people
from fairreport.engine.groups import Member
from fairreport.engine.matched import exposing_measures
from fairreport.engine.measures import DISTANCE_LABELS
from fairreport.engine.outcomes import Indicator
from fairreport.engine.plan import Plan
from fairreport.records.audit import RARE, UNFAVORABLE, AuditRecord, Group, Withheld
from fairreport.records.disclosure import Redactor, with_strata, withhold
from fairreport.records.findings import Comparison, Finding, ScoreBand
from fairreport.settings.base import name_key
from fairreport.settings.caveat_codes import ALL_ALIKE
from fairreport.stats.probabilities import symmetric_matrix
from fairreport.stats.sample import Floats, Indices
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.streaming import group_summer

Plans = Mapping[str | None, Plan]
"""Everyone's under None, and then each stratum's under its name."""
# What it costs to lose a group's figures, by whether it is of a stratum and of an intersection.
_COSTS = {(False, False): 3e4, (False, True): 1e3, (True, False): 30, (True, True): 1}
_EVERY_FIGURE = {"scores", "outcomes"}
# With fewer distinct scores than this, a distance can reveal how many pass the cutoff.
_FEW_DISTINCT_SCORES = 20

# A section that is not listed here never reaches a record.
CLEARED = (
    *("audited_with", "verdict", "rows", "rows_of_counts", "digest", "digest_of", "policy"),
    *("columns", "reading", "read_as", "descriptions", "method", "tests", "scale", "outcome"),
    *("attributes", "comparisons", "other_pairs", "caveats", "favorable_label", "score_bands"),
    *("ll144", "strata", "repair", "design", "signed_policy", "amounts"),
)


@dataclass(frozen=True)
class Cells:
    """The people, counted by each combination of group, outcome, label, stratum and band."""

    codes: dict[Any, NDArray[Any]]
    """By role, or by an attribute's place. A missing value is MISSING."""
    people: Floats

    @classmethod
    def of(cls, plan: Plan, by: NDArray[np.int32] | None) -> "Cells":
        """Merge the Tally's cells that no published figure tells apart."""
        everyone, tally = plan.population.everyone, plan.population.tally
        decided, favored = plan.indicator().evaluate(everyone)
        codes: dict[Any, NDArray[Any]] = dict(
            enumerate(attribute.codes for attribute in tally.attributes)
        )
        codes["outcome"] = np.where(decided, favored, np.int8(MISSING))
        codes |= {role: tally.keys[role] for role in ("label", "control") if role in tally.keys}
        if "actual" in tally.keys:
            known, nonzero = amounts.WITH_AMOUNTS.evaluate(everyone)
            codes["actual"] = np.where(known, nonzero, np.int8(MISSING))
        codes |= {} if by is None else {"stratum": by}
        if tally.scores is not None:
            # Cells are in the order of their scores, with the missing last.
            edges = [*(band.low or 0 for band in plan.population.bands[1:]), np.nan]
            ends = np.diff(tally.scores.searchsorted(edges), prepend=0, append=len(tally.counts))
            codes["band"] = np.repeat(np.array([*range(len(edges)), MISSING], np.int8), ends)
        joint, span = np.zeros(len(tally.counts), dtype=np.intp), 1
        for values in codes.values():
            width = int(values.max()) + 2
            joint *= width
            joint += values + np.int8(1)
            if (span := span * width) > max(4 * len(joint), 2**16):
                distinct, joint = np.unique(joint, return_inverse=True)
                span = len(distinct)
        people = (add := group_summer(joint))(everyone.headcounts)
        held, example = np.flatnonzero(people), np.empty(len(people), dtype=np.intp)
        example[joint] = np.arange(len(joint))
        cells = cls({role: values[example[held]] for role, values in codes.items()}, people[held])
        return cells._by_probable_group(tally, add, held)

    def _by_probable_group(
        self, tally: Tally, add: Callable[[Floats], Floats], held: Indices
    ) -> "Cells":
        """Split each cell among the probable groups, by the effective number of people in each."""
        position = next(
            (n for n, attribute in enumerate(tally.attributes) if attribute.probable), None
        )
        if position is None:
            return self
        shares, moments = tally.sums["memberships"], tally.sums["moments"]
        squares = np.diag(symmetric_matrix(np.arange(moments.shape[1], dtype=np.float64))).astype(
            np.intp
        )
        people = []
        for group, square in enumerate(squares):
            columns = (
                tally.sums.get("heads", shares)[:, group],
                shares[:, group],
                moments[:, square],
            )
            heads, first, second = (add(column)[held] for column in columns)
            people.append(heads * first / np.maximum(second, 1e-300))
        codes = {role: np.tile(values, len(people)) for role, values in self.codes.items()}
        known = codes[position] != MISSING
        codes[position] = np.where(known, np.repeat(np.arange(len(people)), len(held)), MISSING)
        spread = np.tile(self.people / len(people), len(people))
        return Cells(codes, np.where(known, np.concatenate(people), spread))

    def where(self, cells: Indices, role: Any, *codes: int) -> Indices:
        """Return those of the cells that have one of the codes in a role."""
        values = self.codes[role][cells]
        return np.asarray(cells[values == codes[0] if len(codes) == 1 else np.isin(values, codes)])

    def having(self, *roles: str) -> Floats:
        """Count each cell's people, or 0 if it lacks a value in one of the roles."""
        return np.asarray(self.people * np.all([self.codes[r] != MISSING for r in roles], axis=0))


class Place(NamedTuple):
    """Where a figure is: a group, a pair of groups, or else the people of unknown group."""

    stratum: str | None
    attribute: str
    group: str | None
    reference: str | None = None


class Sum(NamedTuple):
    """The people behind one figure. A sum with no place is always published."""

    cells: Indices
    place: Place | None = None
    figure: str = ""
    cost: float = 0
    weights: Floats | None = None
    """By cell, where its people do not all count alike."""


class GroupEntry(NamedTuple):
    """A group of the record, with the cost of withholding its figures."""

    record: Group
    member: Member
    partition: Partition
    place: Place
    cost: float


class Suppression:
    """The choice of which figures of an audit to withhold."""

    def __init__(self, audit: AuditRecord, plans: Plans, by: NDArray[np.int32] | None) -> None:
        self.plans, self.fewest = plans, audit.policy.fewest_shown
        self.parts = {None: audit} | {stratum.name: stratum.audit for stratum in audit.strata}
        self.cells = Cells.of(plans[None], by)
        self.groups = {group.place: group for group in self._group_entries()}
        self.hidden: dict[Place, set[str]] = {}
        self.secrets: dict[str, list[Indices]] = {"scores": [], "outcomes": []}

    def withheld(self) -> dict[Place, set[str]]:
        """Return the figures to withhold, by place. The main ones are the last to go."""
        plan, cells = self.plans[None], self.cells
        self._hide_thin_groups()
        if plan.setup.columns.ranked_within:
            self._hide_plain_beside_lists()
            self._hide_uneven_references()
        for stratum, part in self.parts.items():
            for comparison in part.all_comparisons:
                pair = Place(stratum, comparison.attribute, comparison.group, comparison.reference)
                self._hide(pair, exposing_measures(self.plans[stratum], comparison))
        for pair, comparison in self._matched_comparisons():
            self._hide(pair, _unsafe_matches(self.plans[pair.stratum], comparison, _EVERY_FIGURE))
        if any(self.secrets.values()) or cells.people.min() < self.fewest:
            outcomes = [*self._sums("outcomes"), *self._unknown_sums(), *self._published_sums()]
            self._solve(outcomes, cells.having("outcome"), "outcome", self.secrets["outcomes"])
            if plan.rule.source != "decision" and plan.rule.chosen:
                # A histogram shows how many pass the cutoff. With few values, so does a distance.
                scores = plan.population.everyone.scored_cells[0]
                few = np.count_nonzero(np.diff(scores)) < _FEW_DISTINCT_SCORES
                for figures in self.hidden.values():
                    figures |= {"scores" if few else "extremes"} if "outcomes" in figures else set()
            if plan.scale:
                self._solve(
                    self._sums("scores"), cells.having("band"), None, self.secrets["scores"]
                )
            if "label" in cells.codes:
                shown = filter(self._is_shown, outcomes)
                self._solve_labels([Sum(total.cells, weights=total.weights) for total in shown])
        if "actual" in cells.codes:
            self._solve_amounts()
        if plan.scale and plan.setup.columns.ranked_within:
            self._solve_exposure()
        for pair, comparison in self._matched_comparisons():
            hidden = self.hidden.get(pair._replace(reference=None), set())
            self._hide(pair, _unsafe_matches(self.plans[pair.stratum], comparison, hidden))
        return self.hidden

    def _group_entries(self) -> Iterator[GroupEntry]:
        everyone = self.parts[None].rows.read
        for stratum, plan in self.plans.items():
            for layout, attribute in zip(plan.layouts, self.parts[stratum].attributes, strict=True):
                level = _COSTS[stratum is not None, len(attribute.columns) > 1]
                level /= 3 if len(attribute.columns) > 2 else 1  # Before the pairs of attributes.
                for member, group in zip(layout.members, attribute.groups, strict=True):
                    # Withholding the reference withholds every comparison with it.
                    uses = len(layout.members) if member is layout.reference else 1
                    cost = level * (1 + group.people / everyone) * min(uses, 10)
                    cost /= 10 if group.exclusion_reason else 1
                    place = Place(stratum, attribute.name, group.name)
                    yield GroupEntry(group, member, layout.partition, place, cost)

    def _hide(self, place: Place, figures: Iterable[str]) -> None:
        for figure in figures:
            self.hidden.setdefault(place, set()).add(figure)

    def _is_shown(self, total: Sum) -> bool:
        return not (total.place and total.figure in self.hidden.get(total.place, ()))

    def _hide_thin_groups(self) -> None:
        """Withhold the figures of groups that are, in effect, those of a few people."""
        columns = self.parts[None].columns
        for group in self.groups.values():
            plan, member = self.plans[group.place.stratum], group.member
            size = min(group.record.effective_size or np.inf, group.record.people)
            figures = []
            # Under a design a person spans many cells, so small groups are protected as a whole.
            if columns.designs and group.record.people and round(size, 6) < self.fewest:
                figures = ["scores", "outcomes"]
            elif member.enough_scores:
                figures = _figures_exposing_outlier(plan, member.cohort)
            self._hide(group.place, figures * (member.enough_scores or member.enough_outcomes))
            for figure in self.secrets.keys() & figures:
                self.secrets[figure].append(self._cells_of(group))

    def _hide_plain_beside_lists(self) -> None:
        """Withhold a group's plain figures if only a few of it are missing from those on lists."""
        for pair, comparison in self._matched_comparisons():
            unmatched = comparison.matching.unmatched if comparison.matching else 0
            if 0 < unmatched < self.fewest:
                group = self._pair(pair)[0]
                self._hide(group.place, _EVERY_FIGURE)
                for secrets in self.secrets.values():
                    secrets.append(self._cells_of(group))

    def _hide_uneven_references(self) -> None:
        """Withhold a pair's figures if the lists weight all but a few of the reference alike."""
        for pair, _ in self._matched_comparisons():
            plan = self.plans[pair.stratum]
            group, reference = (entry.member.cohort for entry in self._pair(pair))
            for figure, indicator in (("scores", None), ("outcomes", plan.indicator())):
                if indicator or plan.scale:
                    side = plan.weighted_design(group).matched(group, reference, indicator)[1]
                    kinds = np.unique(side.factors.astype(np.float32), return_inverse=True)[1]
                    odd = side.people.sum() - np.bincount(kinds, side.people).max(initial=0)
                    self._hide(pair, [figure] * (0 < whole_people(odd) < self.fewest))

    @cached_property
    def _strata(self) -> dict[str | None, Indices]:
        """The cells of everyone, and of each stratum."""
        all_cells, names = np.arange(len(self.cells.people)), list(self.plans)[1:]
        parts = (self.cells.where(all_cells, "stratum", code) for code in range(len(names)))
        return {None: all_cells} | dict(zip(names, parts, strict=True))

    def _cells_in(
        self, stratum: str | None, partition: Partition, cohort: Cohort, *also: int
    ) -> Indices:
        """Return a cohort's cells in a stratum. `also` are further codes that count as its own."""
        cells, attributes = self._strata[stratum], self.plans[stratum].population.tally.attributes
        for attribute, name in zip(partition.attributes, cohort.parts, strict=True):
            codes = attribute.groups.index(name), *also
            cells = self.cells.where(cells, attributes.index(attribute), *codes)
        return cells

    def _cells_of(self, group: GroupEntry, *also: int) -> Indices:
        return self._cells_in(group.place.stratum, group.partition, group.member.cohort, *also)

    def _matched_comparisons(self) -> Iterator[tuple[Place, Comparison]]:
        """Yield each comparison that is made under controls, with its place."""
        for stratum, part in self.parts.items():
            for comparison in part.all_comparisons if part.columns.holds_equal else ():
                place = Place(stratum, comparison.attribute, comparison.group, comparison.reference)
                yield place, comparison

    def _pair(self, pair: Place) -> tuple[GroupEntry, GroupEntry]:
        place = pair._replace(reference=None)
        return self.groups[place], self.groups[place._replace(group=pair.reference)]

    def _sums(self, figure: str) -> Iterator[Sum]:
        """Yield the sums of the scores, or of the outcomes."""
        cells, scored = self.cells, figure == "scores"
        for group in self.groups.values():
            if group.member.enough_scores if scored else group.member.enough_outcomes:
                yield Sum(self._cells_of(group), group.place, figure, group.cost)
        people = cells.having("band" if scored else "outcome")
        for pair, comparison in self._matched_comparisons():
            if "control" in cells.codes and comparison.matching and comparison.matching.group:
                group_cells, reference_cells = map(self._cells_of, self._pair(pair))
                levels, cost = self._exact_strata, 5 * self._pair(pair)[0].cost
                wanted, held = (
                    np.bincount(levels[side], people[side], levels.max() + 1)
                    for side in (group_cells, reference_cells)
                )
                wanted[0] = 0  # Those with no control.
                yield Sum(group_cells[(wanted * held)[levels[group_cells]] > 0], pair, figure, cost)
                reference_cells = reference_cells[(wanted * held)[levels[reference_cells]] > 0]
                factors = wanted[levels[reference_cells]] / held[levels[reference_cells]]
                weights = self._pooled_if_few(factors, people[reference_cells])
                yield Sum(reference_cells, pair, figure, cost, weights)
        yield from self._level_sums()

    @cached_property
    def _exact_strata(self) -> Indices:
        """Each cell's stratum, without the amounts, whose smooth weights single nobody out."""
        tally = self.plans[None].population.tally
        strata = np.zeros(len(tally.strata[0].codes) + 1, dtype=np.intp)
        strata[tally.bands] = tally.profiles.strata
        return np.asarray(strata[self.cells.codes["control"] + 1])

    def _pooled_if_few(self, weights: Floats, people: Floats) -> Floats:
        """Give one weight to a few people with rare weights, so that their total is protected."""
        kinds = np.unique(weights, return_inverse=True)[1]
        odd = np.bincount(kinds, people)[kinds] < self.fewest
        if odd.any() and people[odd].sum() < self.fewest:
            weights = np.where(odd, weights[odd][0], weights)
        return np.asarray(weights / weights.max(initial=1))

    def _level_sums(self) -> Iterator[Sum]:
        """Yield the sums behind caveats that give two means at one level of the controls."""
        levels = self.plans[None].population.tally.strata
        for stratum, part in self.parts.items():
            for caveat in (caveat for caveat in part.caveats if caveat.means):
                named = zip(levels, caveat.stratum, strict=True)
                codes = np.all(
                    [control.codes == control.groups.index(name) for control, name in named], 0
                )
                pair = Place(stratum, caveat.attribute or "", *caveat.names)
                for group in self._pair(pair):
                    cells = self.cells.where(self._cells_of(group), "control", *codes.nonzero()[0])
                    yield Sum(cells, pair, "level", 0.1)

    def _unknown_sums(self) -> Iterator[Sum]:
        """Yield the sums of the people of unknown group, which a ratio's range reveals."""
        for group in self.groups.values():
            if group.partition.unknown.people and not self.parts[None].design:
                cells = np.setdiff1d(self._cells_of(group, MISSING), self._cells_of(group))
                yield Sum(cells, group.place._replace(group=None), "unknown", 0.1)

    def _published_sums(self) -> Iterator[Sum]:
        """Yield the sums of outcomes that a law's tables, a median, a caveat or a stage reveal."""
        for stratum, plan in self.plans.items():
            population, columns = plan.population, plan.setup.columns
            tabled = {table.attribute for table in self.parts[stratum].ll144}
            for partition in (
                *population.partitions(plan.policy),
                *population.sex_by_race(plan.setup),
            ):
                for cohort in partition.cohorts if partition.name in tabled else ():
                    yield Sum(self._cells_in(stratum, partition, cohort))
            halved = plan.rule.source == "median" and (stratum is None or plan.policy.own_median)
            alike = any(caveat.code in ALL_ALIKE for caveat in self.parts[stratum].caveats)
            alike &= plan.indicator().count(population.everyone)[1] >= self.fewest
            # A stratum may be made of whole lists, whose places are known too.
            halved |= plan.rule.source == "top" and bool(stratum is None or columns.ranked_within)
            if halved or alike or len(columns.earlier_stages) < len(columns.audited_stages) - 1:
                yield Sum(self._strata[stratum])

    def _solve_labels(self, outcomes: list[Sum]) -> None:
        """Withhold the error rates and calibration that expose a few labels or outcomes."""
        cells = self.cells

        def tabled() -> list[GroupEntry]:
            shown = (g for g in self.groups.values() if g.record.errors)
            return [
                g for g in shown if not self.hidden.get(g.place, set()) & {"outcomes", "errors"}
            ]

        def errors(role: str) -> Iterator[Sum]:
            for group in tabled():
                for code in (0, 1):
                    subset = cells.where(self._cells_of(group), role, code)
                    yield Sum(subset, group.place, "errors", group.cost)

        # A rate of 0 or 1 excuses its people from protection, but only while it is shown.
        before = None
        while before != (before := len(tabled())):
            self._solve([*outcomes, *errors("label")], cells.having("outcome"), "outcome")
            self._solve(errors("outcome"), cells.having("outcome", "label"), "label")
        bands = []
        for group in tabled() if "band" in cells.codes else ():
            bands.append(Sum(group_cells := self._cells_of(group)))
            for band, rate in enumerate(
                group.record.errors.calibration if group.record.errors else ()
            ):
                part = (
                    cells.where(group_cells, "band", band),
                    group.place,
                    f"calibration_{band + 1}",
                )
                if rate:
                    bands.append(Sum(*part, group.cost * (1 + rate.of / group.record.people)))
        if bands:
            self._solve(bands, cells.having("band", "label"), "label")

    def _solve_exposure(self) -> None:
        """Withhold the exposures that give away a few ranks, since each list's total is known."""
        totals = [Sum(cells) for cells in self._strata.values()]
        shown = [
            Sum(self._cells_of(group), group.place, "exposure", group.cost)
            for group in self.groups.values()
            if group.record.exposure and not self.hidden.get(group.place)
        ]
        secrets = [*self.secrets["scores"], *self.secrets["outcomes"]]
        if secrets or self.cells.people.min() < self.fewest:
            self._solve([*totals, *shown], self.cells.having("band"), None, secrets)

    def _solve_amounts(self) -> None:
        """Withhold the errors and calibration that expose an outlying amount, or a few amounts."""
        cells, sums, secrets = self.cells, [], []
        for group in self.groups.values():
            cohort, own = group.member.cohort, self._cells_of(group)
            if amounts.is_dominated(cohort):
                secrets.append(own)
            if not (errors := group.record.amounts):
                continue
            if amounts.is_dominated(cohort) or "scores" in self.hidden.get(group.place, ()):
                self._hide(group.place, ["amounts"])
                continue
            sums.append(Sum(own, group.place, "amounts", group.cost))
            in_bands = amounts.band_cells(self.plans[group.place.stratum], cohort)
            for band, (means, held) in enumerate(zip(errors.calibration, in_bands, strict=True)):
                part = Sum(cells.where(own, "band", band), group.place, f"calibration_{band + 1}")
                if amounts.has_outlier(cohort, held):
                    self._hide(group.place, [part.figure] * bool(means))
                    secrets.append(part.cells)
                elif means:
                    sums.append(part._replace(cost=group.cost / 100))
        for stratum, plan in self.plans.items():
            for layout in plan.layouts:
                if amounts.is_dominated(layout.partition.unknown):
                    grouped = [
                        self._cells_in(stratum, layout.partition, m.cohort) for m in layout.members
                    ]
                    secrets.append(np.setdiff1d(self._strata[stratum], np.concatenate(grouped)))
        # Where most amounts are 0, a mean is the total of the few people who have another.
        known = cells.having("actual")
        for people in (known, known * (cells.codes["actual"] == 1)):
            self._solve(sums, people, None, secrets)

    def _solve(
        self, sums: Iterable[Sum], people: Floats, role: str | None, secrets: Sequence[Indices] = ()
    ) -> None:
        """Withhold the sums that expose a few people. `role` is None for sums of scores."""
        from fairreport.stats.suppression import sums_to_withhold

        if not (shown := [total for total in sums if self._is_shown(total)]):
            return
        # A group that has lost some figures may as well lose these.
        costs = [
            np.inf if not total.place else total.cost / (100 if total.place in self.hidden else 1)
            for total in shown
        ]
        hits = None if role is None else people * (self.cells.codes[role] == 1)
        members = [(total.cells, total.weights) for total in shown]
        chosen = sums_to_withhold(members, np.array(costs), people, hits, secrets, self.fewest)
        for total, is_chosen in zip(shown, chosen, strict=True):
            if total.place and is_chosen:
                self._hide(total.place, [total.figure])


def _figures_exposing_outlier(plan: Plan, cohort: Cohort) -> list[str]:
    """List the figures that would tell the score of one person who is far from all the others.

    Probabilities are spared, since any is near 0 or 1.
    """
    if not plan.scale or plan.scale.range == (0, 1) or cohort.probable_group:
        return []
    scores, policy = cohort.scored_cells[0], plan.policy
    low, middle, high = cohort.distribution.quantile(np.array([0.25, 0.5, 0.75]))
    ends, weights = [0, len(scores) - 1], cohort.weights[: len(scores)]
    reach = np.abs(scores[ends] - middle)
    weight = weights[ends] / cohort.headcounts[ends].clip(min=1)
    # A quarter of the people lie beyond each quartile, which usually settles it.
    if (reach**2 * weight).max() <= (high - low) ** 2 * weights.sum() / 16:
        return []
    distances = np.abs(scores - middle)
    if 2 * (reach * weight).max() > distances @ weights:
        return ["extremes"] if policy.trim else ["scores"]
    # With four fifths of the squares, their root is that person's distance to within an eighth.
    if not policy.trim and (reach**2 * weight).max() > 0.8 * (distances**2 @ weights):
        return ["scores"] if policy.p > 1 else ["squares"]
    return []


def _unsafe_matches(plan: Plan, comparison: Comparison, hidden: set[str]) -> Iterator[str]:
    """Yield the findings under controls that rest on few people, or leave only a few unmatched.

    `hidden` has the figures that the group lacks without the controls.
    """
    layout = next(
        layout for layout in plan.layouts if layout.partition.name == comparison.attribute
    )
    cohorts = {member.name: member.cohort for member in layout.members}
    for name, finding in comparison.estimates():
        if not (isinstance(finding, Finding) and finding.interval):
            continue
        kind, pair = finding.kind, (cohorts[comparison.group], cohorts[comparison.reference])
        indicator: Indicator | None = None
        if name in DISTANCE_LABELS:
            pair = pair[0].by_label[DISTANCE_LABELS[name]], pair[1].by_label[DISTANCE_LABELS[name]]
        elif kind.needs_labels and not kind.rate:
            indicator = amounts.WITH_AMOUNTS if kind.needs == "amounts" else WITH_LABELS
        elif kind.needs_labels and kind.rate:
            indicator = plan.indicator(kind.rate, getattr(finding, "band", None))
        elif kind.on == "outcomes":
            indicator = plan.indicator()
        design, fewest = plan.weighted_design(pair[0]), plan.policy.fewest_shown
        sizes, (group_side, _) = design.sizes(*pair, indicator), design.matched(*pair, indicator)
        unmatched = whole_people(group_side.people[group_side.factors == 0].sum())
        subtracted = hidden.isdisjoint({kind.on, name, *["errors"] * kind.needs_labels})
        if round(min(sizes), 6) < fewest or (subtracted and 0 < unmatched < fewest):
            yield name if kind.needs_labels else kind.on


def protect_audit(
    audit: AuditRecord, plans: Plans, by: NDArray[np.int32] | None, like: AuditRecord | None = None
) -> AuditRecord:
    """Return the audit with nothing in it that gives away the values of a few people.

    `by` has each cell's stratum. `like` is a record whose choice of withheld figures is repeated.
    """
    entries: dict[str | None, list[Withheld]] = {name: [] for name in plans}
    if like:
        given = {name_key(stratum.name): stratum.audit.withheld for stratum in like.strata}
        entries = {
            n: [*(like.withheld if n is None else given.get(name_key(n), ()))] for n in plans
        }
    elif audit.policy.fewest_shown > 1:
        for place, figures in Suppression(audit, plans, by).withheld().items():
            names = place._asdict()
            entries[names.pop("stratum")].append(Withheld(**names, figures=tuple(sorted(figures))))

    def cleared(name: str | None, part: AuditRecord) -> AuditRecord:
        part = AuditRecord.model_construct(**{key: getattr(part, key) for key in CLEARED})
        everyone = plans[name].population.everyone
        if plans[name].indicator().count(everyone)[1] < audit.policy.fewest_shown:
            told = (*ALL_ALIKE, "near_cutoff")
            caveats = tuple(caveat for caveat in part.caveats if caveat.code not in told)
            part = part.model_copy(update={"caveats": caveats})
        return withhold(_without_rare_values(part, plans[None]), entries[name])

    return with_strata(cleared(None, audit), [cleared(s.name, s.audit) for s in audit.strata])


def protect_comparison(plan: Plan, audit: AuditRecord, comparison: Comparison) -> Comparison:
    """Return a further comparison of an audit's groups, without the figures that it withholds."""
    pair, entries = comparison.model_dump(include={"attribute", "group", "reference"}), []
    if audit.columns.holds_equal:
        # Suppression never saw this pair's matched people, so hide all that the group hides.
        hidden = Redactor(audit).of(comparison.attribute, comparison.group)
        entries = [Withheld(**pair, figures=(*hidden, *_unsafe_matches(plan, comparison, hidden)))]
    if exposing := tuple(exposing_measures(plan, comparison)):
        entries.append(Withheld(**pair, figures=exposing))
    extended = audit.model_copy(update={"withheld": (*audit.withheld, *entries)})
    return Redactor(extended).comparison(comparison)


def _without_rare_values(audit: AuditRecord, whole: Plan) -> AuditRecord:
    """Leave out the outcomes and scores that few people have, and a digest that would tell them."""
    everyone, fewest = whole.population.everyone, audit.policy.fewest_shown
    tally, rule, policy = everyone.tally, audit.outcome, audit.policy

    def stated(role: str, text: str | None) -> str | None:
        good, listed, _ = (text or "").partition(UNFAVORABLE)
        others = tally.unfavorable.get(role, {})
        if not listed or min(others.values(), default=fewest) >= fewest:
            return text
        common = [name.removesuffix(".") for name, people in others.items() if people >= fewest]
        return f"{good}{UNFAVORABLE}{', '.join([*common, RARE])})"

    def band(scores: ScoreBand) -> ScoreBand:
        single = scores.low is not None and scores.low == scores.high
        rare = single and everyone.people_in(everyone.column("score") == scores.low) < fewest
        return ScoreBand(low=None, high=None) if rare else scores

    digest = tally.digest if fewest == 1 else tally.safe_digest
    if policy.tuned_on in (tally.digest, tally.safe_digest):
        policy = policy.model_copy(update={"tuned_on": digest})
    rule = rule.model_copy(update={"favorable": stated("decision", rule.favorable)})
    audit = audit.model_copy(
        update={
            "digest": digest,
            "digest_of": "values" if digest == tally.digest else "sizes",
            "policy": policy,
            "outcome": rule,
            "favorable_label": stated("label", audit.favorable_label),
            "score_bands": tuple(map(band, audit.score_bands)),
        }
    )
    codes = range(len(rule.categories))
    rare = [everyone.people_in(everyone.column("category") == code) < fewest for code in codes]
    return _with_categories_pooled(audit, np.array(rare)) if any(rare) else audit


def _with_categories_pooled(audit: AuditRecord, rare: NDArray[np.bool_]) -> AuditRecord:
    """Pool the rare categories of the decision into one."""

    def pooled(group: Group) -> Group:
        fields = {"categories": group.categories, "category_rates": group.category_rates}
        arrays = {name: np.array(values) for name, values in fields.items() if values}
        joined = {name: (*a[~rare].tolist(), a[rare].sum().item()) for name, a in arrays.items()}
        return group.model_copy(update=joined)

    rule = audit.outcome
    names = [name for name, is_rare in zip(rule.categories, rare, strict=True) if not is_rare]
    favorable = rule.favorable if rule.chosen or rule.favorable in names else RARE
    attributes = (
        attribute.model_copy(update={"groups": tuple(map(pooled, attribute.groups))})
        for attribute in audit.attributes
    )
    rule = rule.model_copy(update={"categories": (*names, RARE), "favorable": favorable})
    return audit.model_copy(update={"outcome": rule, "attributes": tuple(attributes)})

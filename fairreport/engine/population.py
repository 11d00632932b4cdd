"""The people of one audit or stratum, with the results that do not depend on the policy."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import combinations

import numpy as np

from fairreport.engine.cache import cache_method
from fairreport.engine.cohorts import Cohort, Partition, make_partition
from fairreport.engine.designs.independent import IndependentDesign
from fairreport.engine.designs.lists import ListDesign
from fairreport.engine.designs.probable import Probabilities, probabilities_of
from fairreport.engine.designs.rounded import RoundedDesign, RoundedWeightedDesign
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.groups import check_sex_and_race, named_references
from fairreport.engine.scores import score_bands, score_profile, score_scale
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import Scale
from fairreport.records.findings import ScoreBand
from fairreport.regulations.ll144.record import sex_and_race
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup
from fairreport.stats.coincidence import closeness_pvalue
from fairreport.stats.predictability import auc
from fairreport.tables.clean.groups import MISSING, Grouping, catch_all_groups
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.margins import has_margins, in_margin
from fairreport.tables.tally.ranks import LIST
from fairreport.tables.tally.rounded_rates import ROUNDED
from fairreport.threads import parallel_map

# A probable group cannot be within if its own people's mean probability of it is below this.
_WEAK = 0.25


def _partition(everyone: Cohort, attributes: tuple[Grouping, ...]) -> Partition:
    """Divide the people into groups, by these attributes' own rows if a summary table has such."""
    if not has_margins(everyone.tally):
        return make_partition(everyone, attributes)
    tally, listed = in_margin(everyone.tally, attributes)
    return replace(make_partition(Cohort(tally, everyone.cells), listed), attributes=attributes)


class Population:
    """A Tally divided into groups, with caches that every policy shares."""

    def __init__(
        self, tally: Tally, whole: "Population | None" = None, *, stratum: bool = False
    ) -> None:
        """Divide the people into groups. `whole` is the population that these are a part of."""
        self._whole = whole
        self.tally = tally
        self.everyone = Cohort(tally, np.arange(len(tally.counts)))
        self._is_stratum = stratum
        rounded = ROUNDED in tally.keys
        self._has_lists = LIST in tally.keys
        self._plain = RoundedDesign() if rounded else IndependentDesign()
        weighted: Callable[..., WeightedDesign] = (
            RoundedWeightedDesign if rounded else WeightedDesign
        )
        if self._has_lists:
            weighted = ListDesign
        self._weighted = cache(partial(weighted, self.everyone))
        self.profile = cache(score_profile)
        self.closeness_pvalue = cache(
            lambda group, reference: closeness_pvalue(group.sample, reference.sample)
        )
        self.auc = cache_method(self._auc)
        alone = [(attribute,) for attribute in tally.attributes]
        divide = partial(_partition, self.everyone)
        self._singles = list(parallel_map(divide, alone, len(tally.counts)))
        self._scale, self._crossed = cache(score_scale), cache(_partition)

    @property
    def whole(self) -> "Population":
        """The population that this is a part of, or else itself."""
        return self._whole or self

    def median_cohort(self, policy: Policy) -> Cohort:
        """Return the people whose median score is the cutoff.

        Page one states one median, so a stratum has its own only if the policy says so.
        """
        uses_own = not self._is_stratum or (policy.own_median and self.everyone.scored)
        return self.everyone if uses_own else self.whole.everyone

    @property
    def applicants(self) -> "Population":
        """Everyone, before any stage or stratum removed some."""
        return self._whole.applicants if self._whole else self._before_stages or self

    @cached_property
    def _before_stages(self) -> "Population | None":
        return Population(self.tally.applicants) if self.tally.applicants else None

    def nameable_partitions(self, setup: Setup) -> list[Partition]:
        """Return the partitions whose groups a policy may name."""
        return [*self.applicants.partitions(setup.policy), *self.applicants.sex_by_race(setup)]

    def sex_by_race(self, setup: Setup) -> list[Partition]:
        """Return Local Law 144's intersection, if it is asked for and both columns are audited."""
        if not setup.policy.for_ll144:
            return []
        groups = {attribute.name: attribute.groups for attribute in self.tally.attributes}
        check_sex_and_race(groups, setup.policy)
        columns = sex_and_race(groups, setup.policy).crossed
        if len(columns) == len(groups):
            return [self._intersection]
        crossed = tuple(
            attribute for attribute in self.tally.attributes if attribute.name in columns
        )
        return [self._crossed(self.everyone, crossed)] if crossed else []

    def design(self, cohort: Cohort, policy: Policy, *, raw: bool = False) -> IndependentDesign:
        """Return the design that bounds this cohort's figures. A `raw` one ignores the controls."""
        if cohort.weighted or self._has_lists or (self.tally.controls and not raw):
            return self.weighted_design(cohort, policy, raw=raw)
        return self._plain

    def weighted_design(
        self, cohort: Cohort, policy: Policy, *, raw: bool = False
    ) -> WeightedDesign:
        """Return the design that bounds by influences, which suits plain counts too."""
        allowance = policy.proxy_allowance if cohort.probable_group else 0
        holds_equal = bool(self.tally.controls) or self._has_lists
        return self._weighted(allowance, adjusted=holds_equal and not raw)

    @cached_property
    def probabilities(self) -> Probabilities:
        return probabilities_of(self.everyone)

    @property
    def is_estimated(self) -> bool:
        """Whether some people's group is known only by its probability."""
        probable = any(attribute.probable for attribute in self.tally.attributes)
        return probable and not self.probabilities.is_certain

    def weak_groups(self) -> set[tuple[str, str]]:
        """Return each (column, group) whose probabilities are weak enough to hide most of a gap."""
        if not self.is_estimated:
            return set()
        attribute = next(attribute for attribute in self.tally.attributes if attribute.probable)
        probabilities = self.probabilities
        merges = (note for note in self.tally.notes if note.code == "merged_groups")
        parts = {
            merge.names[0]: merge.names[1:] for merge in merges if merge.attribute == attribute.name
        }
        merged_names = [parts.get(group, (group,)) for group in attribute.groups]
        catch_all = catch_all_groups([name for names in merged_names for name in names])
        rows, weak = self.everyone.counts.sum() * probabilities.shares, set()
        for index, group in enumerate(attribute.groups):
            known = sum(
                merge.rows * merge.observed
                for merge in self.tally.calibration
                if merge.group == group
            )
            # A catch-all group's probabilities count for nothing, so only its known people do.
            unchecked = (
                not catch_all.isdisjoint(merged_names[index]) and known < _WEAK * rows[index]
            )
            if unchecked or probabilities.strengths[index] < _WEAK:
                weak.add((attribute.name, group))
        return weak

    def references(self, policy: Policy) -> dict[str, str]:
        """Map each column whose reference the policy names to that group."""
        return named_references(policy, self.whole._singles)

    def scale(self, setup: Setup) -> Scale | None:
        """Return the scores' range and bins, or None if the audit has no score column."""
        if self.tally.scores is None:
            return None
        if not self.everyone.scored:
            raise InputError(
                f"The column {quoted(setup.columns.score)} has no scores. "
                f"Name another with {option('score')}."
            )
        groups = tuple(
            cohort for division in self.partitions(setup.policy) for cohort in division.cohorts
        )
        column, policy = setup.columns.score or "", setup.policy
        scale = self._scale(
            self.everyone, groups, column, policy.score_range, policy.scale == "log"
        )
        if setup.columns.relative_to and scale.range_source == "unit":
            # Ratios that happen to be under 1 are no probabilities, and an unseen one may be large.
            return scale.model_copy(update={"range_source": "pooled", "range": None})
        return scale

    def partitions(self, policy: Policy) -> list[Partition]:
        """Return the groups of each attribute, and if the policy asks for it their intersections.

        Those are of each two attributes, and last of all of them. Any sets in between would double
        in number with each attribute.
        """
        if not (policy.intersections and len(self._singles) > 1):
            return self._singles
        if not (self._intersection.cohorts or has_margins(self.tally)):
            return self._singles
        pairs = combinations(self.tally.attributes, 2) if len(self._singles) > 2 else ()
        crossed = (self._crossed(self.everyone, pair) for pair in pairs)
        return [*self._singles, *(p for p in (*crossed, self._intersection) if p.cohorts)]

    def _auc(self, ranker: str, outcome: str) -> tuple[float, int, int]:
        """Return the AUC of one role for an outcome, and the favorable and unfavorable counts."""
        values, outcomes = self.tally.keys[ranker], self.tally.keys[outcome]
        known = ~np.isnan(values) if ranker == "score" else values != MISSING
        cells = np.flatnonzero(known)[np.argsort(values[known], kind="stable")]
        good, bad = (self.tally.counts[cells] * (outcomes[cells] == side) for side in (1, 0))
        area = auc(values[cells], good + 0.0, bad + 0.0) if good.any() and bad.any() else 0.5
        return area, int(good.sum()), int(bad.sum())

    @cached_property
    def bands(self) -> tuple[ScoreBand, ...]:
        """The bands of scores in which calibration is measured."""
        return score_bands(self.everyone) if self.whole is self else self.whole.bands

    @cached_property
    def grouped(self) -> Cohort:
        """The people whose group is known under at least one attribute."""
        known = np.any([attribute.codes != MISSING for attribute in self.tally.attributes], axis=0)
        return self.everyone if known.all() else Cohort(self.tally, np.flatnonzero(known))

    @cached_property
    def _intersection(self) -> Partition:
        intersection = _partition(self.everyone, self.tally.attributes)
        if not (intersection.cohorts or has_margins(self.tally)) and self.applicants is self:
            raise InputError(
                "Nobody has a known group under every attribute, so there are no intersections. "
                f"Pass {option('intersections', False)}."
            )
        return intersection

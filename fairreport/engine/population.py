"""Some people and their groups, with the work on them that any policy can reuse."""

from functools import cache, cached_property, partial

import numpy as np

from fairreport.engine.cache import remembering
from fairreport.engine.cohorts import Cohort, Partition, partition
from fairreport.engine.designs.independent import Independent
from fairreport.engine.designs.probable import Probabilities, probabilities_of
from fairreport.engine.designs.weighted import Weighted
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
from fairreport.tables.clean.groups import MISSING, catch_all_groups
from fairreport.tables.tally.cells import Tally
from fairreport.threads import in_parallel

# The least mean probability of a group among its own people, for it to be within.
_WEAK = 0.25


class Population:
    def __init__(
        self, tally: Tally, whole: "Population | None" = None, *, stratum: bool = False
    ) -> None:
        """`whole` has the data that these are a part of, whose groups the policy may name."""
        self._whole = whole
        self.tally = tally
        self.everyone = Cohort(tally, np.arange(len(tally.counts)))
        self._is_stratum = stratum
        self._plain, self._weighted = Independent(), cache(partial(Weighted, self.everyone))
        self.profile = cache(score_profile)
        self.closeness = cache(lambda own, other: closeness_pvalue(own.sample, other.sample))
        self.ranking = remembering(self._ranking)
        alone = [(attribute,) for attribute in tally.attributes]
        divide = partial(partition, self.everyone)
        self._singles = list(in_parallel(divide, alone, len(tally.counts)))
        self._scale, self._crossed = cache(score_scale), cache(partition)

    @property
    def whole(self) -> "Population":
        return self._whole or self

    def median_of(self, policy: Policy) -> Cohort:
        """Page one states one median, so a stratum has its own only if the policy says so."""
        own = not self._is_stratum or (policy.own_median and self.everyone.scored)
        return self.everyone if own else self.whole.everyone

    @property
    def applicants(self) -> "Population":
        """Everyone, before any stage or stratum."""
        return self._whole.applicants if self._whole else self._before_stages or self

    @cached_property
    def _before_stages(self) -> "Population | None":
        return Population(self.tally.applicants) if self.tally.applicants else None

    def nameable(self, setup: Setup) -> list[Partition]:
        """Those whose groups a policy may name."""
        return [*self.applicants.partitions(setup.policy), *self.applicants.sex_by_race(setup)]

    def sex_by_race(self, setup: Setup) -> list[Partition]:
        """The intersection of Local Law 144, if it is asked for and both are among the groups."""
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

    def design(self, cohort: Cohort, policy: Policy, *, raw: bool = False) -> Independent:
        """Return what bounds this cohort's figures. A `raw` design ignores the controls."""
        adjusted = bool(self.tally.controls) and not raw
        if not (adjusted or cohort.weighted):
            return self._plain
        return self._weighted(policy.proxy_allowance if cohort.share_of else 0, adjusted=adjusted)

    @cached_property
    def probabilities(self) -> Probabilities:
        return probabilities_of(self.everyone)

    @property
    def is_estimated(self) -> bool:
        """Whether some people's group is known only by its probability."""
        probable = any(attribute.probable for attribute in self.tally.attributes)
        return probable and not self.probabilities.is_certain

    def weak_groups(self) -> set[tuple[str, str]]:
        """Each column and group whose probabilities can hide most of a gap."""
        if not self.is_estimated:
            return set()
        attribute = next(attribute for attribute in self.tally.attributes if attribute.probable)
        design = self.probabilities
        merges = (note for note in self.tally.notes if note.code == "merged_groups")
        parts = {e.names[0]: e.names[1:] for e in merges if e.attribute == attribute.name}
        members = [parts.get(group, (group,)) for group in attribute.groups]
        catch_all = catch_all_groups([name for member in members for name in member])
        rows, weak = self.everyone.counts.sum() * design.shares, set()
        for at, group in enumerate(attribute.groups):
            known = sum(e.rows * e.observed for e in self.tally.calibration if e.group == group)
            # A catch-all group's probabilities count for nothing, so only its known people do.
            unchecked = not catch_all.isdisjoint(members[at]) and known < _WEAK * rows[at]
            if unchecked or design.strengths[at] < _WEAK:
                weak.add((attribute.name, group))
        return weak

    def references(self, policy: Policy) -> dict[str, str]:
        return named_references(policy, self.whole._singles)

    def scale(self, setup: Setup) -> Scale | None:
        if self.tally.scores is None:
            return None
        if not self.everyone.scored:
            raise InputError(
                f"The column {quoted(setup.columns.score)} has no scores. "
                f"Name another with {option('score')}."
            )
        groups = tuple(cohort for each in self.partitions(setup.policy) for cohort in each.cohorts)
        column, policy = setup.columns.score or "", setup.policy
        return self._scale(self.everyone, groups, column, policy.score_range, policy.scale == "log")

    def partitions(self, policy: Policy) -> list[Partition]:
        if policy.intersections and len(self._singles) > 1 and self._intersection.cohorts:
            return [*self._singles, self._intersection]
        return self._singles

    def _ranking(self, ranker: str, outcome: str) -> tuple[float, int, int]:
        """The AUC of a score or decision for an outcome, and the numbers with each outcome."""
        values, outcomes = self.tally.keys[ranker], self.tally.keys[outcome]
        known = ~np.isnan(values) if ranker == "score" else values != MISSING
        cells = np.flatnonzero(known)[np.argsort(values[known], kind="stable")]
        good, bad = (self.tally.counts[cells] * (outcomes[cells] == side) for side in (1, 0))
        found = auc(values[cells], good + 0.0, bad + 0.0) if good.any() and bad.any() else 0.5
        return found, int(good.sum()), int(bad.sum())

    @cached_property
    def bands(self) -> tuple[ScoreBand, ...]:
        return score_bands(self.everyone) if self.whole is self else self.whole.bands

    @cached_property
    def grouped(self) -> Cohort:
        """Those whose group is known under some attribute."""
        known = np.any([attribute.codes != MISSING for attribute in self.tally.attributes], axis=0)
        return self.everyone if known.all() else Cohort(self.tally, np.flatnonzero(known))

    @cached_property
    def _intersection(self) -> Partition:
        found = partition(self.everyone, self.tally.attributes)
        if not found.cohorts and self.applicants is self:
            raise InputError(
                "Nobody has a known group under every attribute, so there are no intersections. "
                f"Pass {option('intersections', False)}."
            )
        return found

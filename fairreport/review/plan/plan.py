"""`plan`: could an audit of these people show that a model with no gap is within its limits?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

from fairreport import progress
from fairreport.api import resolve_setup
from fairreport.errors import InputError, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import read_if_piped
from fairreport.output.writing import StrPath
from fairreport.review.plan.record import GroupReach, OutlookRecord
from fairreport.review.plan.section import outlook_line, outlook_section
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup

if TYPE_CHECKING:
    import polars

    from fairreport.keyword_types import PlanKeywords
    from fairreport.review.plan.cases import Noise
    from fairreport.review.plan.forecast import AssumedOutcomes


@dataclass(frozen=True, repr=False)
class Outlook:
    """What an audit of these people could show of a model with no gap, from `plan`.

    Attributes
    ----------
    record : OutlookRecord
        All of the figures.
    policy : Policy
        The policy that was planned for.

    Examples
    --------
    >>> outlook = plan(sizes={"Men": 4000, "Women": 60}, rate=0.3)
    >>> outlook.chance < 0.05
    True
    """

    record: OutlookRecord
    policy: Policy

    @property
    def chance(self) -> float | None:
        """The chance that the audit is within its limits. None if the policy has none."""
        return self.record.chance

    @property
    def max_distance(self) -> float | None:
        """The tightest limit on the distance that would be met four times in five."""
        return self.record.max_distance

    @property
    def min_impact_ratio(self) -> float | None:
        """The tightest limit on the ratio that would be met four times in five."""
        return self.record.min_impact_ratio

    @property
    def people_needed(self) -> int | None:
        """In all, for a chance of four in five, with the groups in their present shares."""
        return self.record.people_needed

    @property
    def cases_needed(self) -> int | None:
        """With a limit on matched cases, how many give a chance of four in five."""
        cheapest = self.record.matched and self.record.matched.cheapest
        return cheapest.cases if cheapest else None

    @property
    def repeats_needed(self) -> int | None:
        """The rows that each of those cases needs in each group, chosen for the fewest in all."""
        cheapest = self.record.matched and self.record.matched.cheapest
        return cheapest.repeats if cheapest else None

    def to_frame(self) -> "polars.DataFrame":
        """Tabulate the outlook of each group against its reference.

        Returns
        -------
        polars.DataFrame
            One row for each comparison. `people` are those of the group.

        Examples
        --------
        >>> outlook = plan(sizes={"Men": 4000, "Women": 60}, rate=0.3)
        >>> outlook.to_frame()["people"].to_list()
        [60]
        """
        import polars as pl

        names = dict.fromkeys(("stratum", "attribute", "group", "reference"), pl.String)
        shares = dict.fromkeys(("chance", "max_distance", "min_impact_ratio"), pl.Float64)
        schema = {**names, "people": pl.Int64, **shares, "people_needed": pl.Int64}
        assert schema.keys() == GroupReach.model_fields.keys()
        return pl.DataFrame([dict(group) for group in self.record.groups], schema=schema)

    def __str__(self) -> str:
        return outlook_line(self.record)

    def __repr__(self) -> str:
        return f"<Outlook: {self}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from fairreport.report.writers.notebook import fragment

        page = fragment("blocks", outlook_section(self.record, self.policy).blocks)
        return {"text/plain": str(self), "text/html": page}


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def plan(
    data: Any = None,
    *,
    sizes: Mapping[str, int] | None = None,
    rate: float | str | None = None,
    spread: float | None = None,
    noise: float | None = None,
    repeats: int | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[PlanKeywords]",
) -> Outlook:
    """Estimate the chance that a model with no gap is certified, and the people needed.

    It uses only the groups' sizes and everyone's scores and decisions pooled, so it tells nothing
    of any gap, and can be run before the limits are fixed.

    Parameters
    ----------
    data : path or table, optional
        As for `audit`.
    sizes : mapping of str to int, optional
        Each group's number of people, in place of `data`.
    rate : float or str, optional
        The overall favorable rate, where there is no column of scores or decisions. With `total`,
        the column of rates.
    spread : float, optional
        The scores' standard deviation, likewise.
    noise : float, optional
        For matched cases, likewise, the mean difference between two scores of the same version.
        Without `spread`, it is the chance that two of its decisions differ.
    repeats : int, optional
        With `noise`, the rows that each case has in each group. The default is 1.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    Outlook
        The chance, the tightest limits within reach, and the people needed.

    Examples
    --------
    >>> outlook = plan(sizes={"Men": 4000, "Women": 60}, rate=0.3)
    >>> outlook.chance < 0.05 and outlook.people_needed > 4060
    True
    """
    setup, _ = resolve_setup(policy, settings)
    if setup.columns.total and isinstance(rate, str):
        setup, rate = setup.updated({"rate": rate}), None
    if (data is None) == (sizes is None):
        raise InputError(f"Give either the data or {option('sizes')}, the people in each group.")
    if sizes is not None:
        data, setup = _table_of_sizes(sizes, setup)
    if setup.columns.ranked_within:
        raise InputError(
            f"A plan counts people, and with {option('ranked_within')} it is the lists that count. "
            "Audit the lists that you have. Four times as many halve the likely range."
        )
    if setup.columns.stage and not setup.columns.decision:
        first = (setup.columns.audited_stages or setup.columns.stage)[0]
        raise InputError(
            f"A plan is for one stage. Add {option('decision', first)}, or "
            f"another of the stages, or leave out {option('stage')}."
        )
    assumed = _assumed_outcomes(setup, rate, spread, noise, repeats)
    return _make_outlook(read_if_piped(data), setup, assumed)


@progress.display("Reading")
def stage_plans(data: Any, setup: Setup) -> dict[str, Outlook]:
    """Plan each stage, as `audit_stages` would audit it."""
    from fairreport.engine.run import at_each_stage

    source = read_if_piped(data)
    return at_each_stage(
        setup, lambda stage: _make_outlook(source, stage, _assumed_outcomes(stage))
    )


def _make_outlook(data: Any, setup: Setup, assumed: "AssumedOutcomes | None") -> Outlook:
    import numpy as np

    from fairreport.engine.run import Analysis
    from fairreport.review.plan.forecast import outlook
    from fairreport.tables.tally.counting import count_people

    tally = count_people(data, setup, groups_only=assumed is not None)
    if assumed:
        # The engine counts those who have an outcome, and here everyone will.
        tally = tally.with_keys(decision=np.ones(len(tally.counts), dtype=np.int8))
        tally = replace(tally, favorable={**tally.favorable, "decision": ""})
    return Outlook(outlook(Analysis(tally, setup).populations, setup, assumed), setup.policy)


def _table_of_sizes(sizes: Mapping[str, int], setup: Setup) -> tuple[dict[str, list[Any]], Setup]:
    """Make a table of counts from the groups' sizes, with a setup that names only its columns."""
    if not isinstance(sizes, Mapping):
        raise InputError('`sizes` should give each group its people, as in {"Men": 4000}.')
    name = setup.columns.group[0] if len(setup.columns.group) == 1 else "group"
    table: dict[str, list[Any]] = {name: [*map(str, sizes)], "sizes": [*sizes.values()]}
    return table, Setup(setup.policy).updated({"group": name, "count": "sizes"})


def _assumed_outcomes(
    setup: Setup, rate: Any = None, spread: Any = None, noise: Any = None, repeats: Any = None
) -> "AssumedOutcomes | None":
    """Return what stands in for scores and decisions, or None if the data have them."""
    from fairreport.review.plan.forecast import AssumedOutcomes
    from fairreport.stats.power import Pool

    columns, policy = setup.columns, setup.policy
    measured = columns.score or columns.decision or columns.selected or columns.rate
    if bool(measured) == (rate is not None or spread is not None):
        raise InputError(
            f"A plan needs either a {option('score')} or {option('decision')} column, or in their "
            f"place the overall favorable rate, as in {option('rate', 0.3)}, or the scores' "
            f"standard deviation, as in {option('spread', 0.2)}."
        )
    for name in ("max_distance", "max_paired_gap"):
        if getattr(policy, name) and not (columns.score or spread is not None):
            raise InputError(
                f"To plan for {option(name)}, give a {option('score')} column, or "
                f"{option('spread')} in place of any scores and decisions."
            )
    of_cases = policy.max_paired_gap or policy.max_flip_rate
    if (noise is not None or repeats is not None) and (measured or not of_cases):
        raise InputError(
            f"{option('noise')} and {option('repeats')} stand in for the scores and decisions of "
            f"matched cases. They need {option('max_paired_gap')} or {option('max_flip_rate')}, "
            "and no such column."
        )
    if measured:
        return None
    if policy.scale == "log" and spread is not None and not policy.score_range:
        raise InputError(f"To plan on {option('scale', 'log')}, give {option('score_range')}.")
    low, high = policy.score_range or (0.0, 1.0)
    share = None if rate is None else _number_below("rate", rate, 1, "such as 0.3 for 30%")
    hint = f"for scores from {low:g} to {high:g}. For others, give {option('score_range')}"
    deviation = None if spread is None else _number_below("spread", spread, (high - low) / 2, hint)
    pool = Pool.like(share or 0.5, deviation, (low, high))
    assumed = AssumedOutcomes(pool, has_scores=spread is not None, has_rate=rate is not None)
    if not of_cases:
        return assumed
    between = _assumed_noise(policy, share, deviation, noise, repeats)
    return replace(assumed, noise=between, effects=between.effects(deviation))


def _assumed_noise(
    policy: Policy, rate: float | None, spread: float | None, noise: Any, repeats: Any
) -> "Noise":
    """Check what is stated of the repeats of a matched case."""
    from fairreport.review.plan.cases import REPEATS, Noise

    if policy.max_flip_rate and rate is None:
        raise InputError(
            f"To plan for {option('max_flip_rate')}, give the overall favorable {option('rate')}."
        )
    if policy.scale == "log" and spread:
        raise InputError(
            f"To plan for matched cases on {option('scale', 'log')}, give a pilot table."
        )
    if repeats is not None and not (str(repeats).isdecimal() and 0 < int(repeats) <= REPEATS[-1]):
        raise InputError(
            f"{option('repeats')} cannot be {quoted(repeats)}: it should be a whole number from 1 "
            f"to {REPEATS[-1]:,}."
        )
    if noise is not None:
        most = spread or 2 * (rate or 0) * (1 - (rate or 0))
        hint = "which is about how much different cases differ. For a model with no noise, give 0"
        noise = 0 if str(noise) in ("0", "0.0") else _number_below("noise", noise, most, hint)
    return Noise.assumed(noise, int(repeats or 1), rate, spread)


def _number_below(name: str, value: Any, most: float, hint: str) -> float:
    """Read a setting as a number above 0 and below `most`."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < most:
        raise InputError(
            f"{option(name)} cannot be {quoted(value)}: it should be above 0 and below {most:g}, "
            f"{hint}."
        )
    return number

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

    from fairreport.keyword_types import AuditKeywords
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
    rate: float | None = None,
    spread: float | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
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
    rate : float, optional
        The overall favorable rate, where there is no column of scores or decisions.
    spread : float, optional
        The scores' standard deviation, likewise.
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
    if (data is None) == (sizes is None):
        raise InputError(f"Give either the data or {option('sizes')}, the people in each group.")
    if sizes is not None:
        data, setup = _table_of_sizes(sizes, setup)
    if setup.columns.stage and not setup.columns.decision:
        raise InputError(
            f"A plan is for one stage. Add {option('decision', setup.columns.stage[0])}, or "
            f"another of the stages, or leave out {option('stage')}."
        )
    return _make_outlook(read_if_piped(data), setup, _assumed_outcomes(setup, rate, spread))


@progress.display("Reading")
def stage_plans(data: Any, setup: Setup) -> dict[str, Outlook]:
    """Plan each stage, as `audit_stages` would audit it."""
    from fairreport.engine.run import at_each_stage

    source = read_if_piped(data)
    return at_each_stage(
        setup, lambda stage: _make_outlook(source, stage, _assumed_outcomes(stage, None, None))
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


def _assumed_outcomes(setup: Setup, rate: Any, spread: Any) -> "AssumedOutcomes | None":
    """Return what stands in for scores and decisions, or None if the data have them."""
    from fairreport.review.plan.forecast import AssumedOutcomes
    from fairreport.stats.power import Pool

    columns, policy = setup.columns, setup.policy
    measured = columns.score or columns.decision or columns.selected
    if bool(measured) == (rate is not None or spread is not None):
        raise InputError(
            f"A plan needs either a {option('score')} or {option('decision')} column, or in their "
            f"place the overall favorable rate, as in {option('rate', 0.3)}, or the scores' "
            f"standard deviation, as in {option('spread', 0.2)}."
        )
    if policy.max_distance and not (columns.score or spread is not None):
        raise InputError(
            f"To plan for {option('max_distance')}, give a {option('score')} column, or "
            f"{option('spread')} in place of any scores and decisions."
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
    return AssumedOutcomes(pool, has_scores=spread is not None, has_rate=rate is not None)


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

"""The repair curve of scores, which needs no extra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from fairreport.api import resolve_setup
from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.run import cross_controls
from fairreport.errors import InputError, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Estimate
from fairreport.repair.record import RepairCurveRecord, RepairStep
from fairreport.repair.section import repair_blocks
from fairreport.repair.what_if import AMOUNTS, score_curve
from fairreport.report.writers.notebook import fragment
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.stats.barycenter import RepairMethod
from fairreport.tables.tally.ranks import refuse_for_repair

if TYPE_CHECKING:
    from fairreport.keyword_types import RepairKeywords


@dataclass(frozen=True, repr=False)
class RepairCurve:
    """What each amount of repair would do, on people whom it was not fitted on.

    Attributes
    ----------
    record : RepairCurveRecord
        All of the figures.
    """

    record: RepairCurveRecord
    _baseline: AuditRecord

    @property
    def steps(self) -> tuple[RepairStep, ...]:
        """The findings at each amount."""
        return self.record.steps

    @property
    def smallest_amount(self) -> float | None:
        """The smallest amount that is within, testing down from full repair until one fails."""
        return self.record.smallest_amount

    def to_frame(self) -> pl.DataFrame:
        """Tabulate the curve.

        Returns
        -------
        polars.DataFrame
            One row for each amount and comparison.

        Examples
        --------
        >>> data = {"sex": ["F", "M"] * 100, "score": [n / 400 + n % 2 / 4 for n in range(200)]}
        >>> curve = repair_curve(data, score="score", group="sex", amounts=[0, 1])
        >>> curve.to_frame()["amount"].to_list()
        [0.0, 1.0]
        """
        rows = []
        for step in self.steps:
            changed = {(change.attribute, change.group): change.share for change in step.changed}
            rows += [
                {
                    "amount": step.amount,
                    **comparison.model_dump(include={"attribute", "group", "reference"}),
                    **_estimate_columns("distance", comparison.distance),
                    **_estimate_columns("impact_ratio", comparison.impact_ratio),
                    **_estimate_columns("balanced_error_rate", comparison.balanced_error_rate),
                    "changed": changed.get((comparison.attribute, comparison.group)),
                    "reference_changed": changed.get((comparison.attribute, comparison.reference)),
                    "accuracy": step.accuracy,
                    "added_risk_bound": step.added_risk_bound,
                    "verdict": step.verdict.value,
                }
                for comparison in step.comparisons
            ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def __repr__(self) -> str:
        return f"<RepairCurve of {self.record.subject}: smallest amount {self.smallest_amount}>"

    def _repr_html_(self) -> str:
        return fragment("blocks", repair_blocks(self._baseline, self.record))


def _estimate_columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    """Spread an estimate over three columns: its value and the ends of its interval."""
    interval = estimate.interval if estimate else None
    return {
        name: estimate.estimate if estimate else None,
        f"{name}_low": interval.low if interval else None,
        f"{name}_high": interval.high if interval else None,
    }


@takes_settings(Columns, Policy, Reading)
def repair_curve(
    data: Any,
    *,
    fit: Any = None,
    policy: Policy | StrPath | None = None,
    amounts: Sequence[float] = AMOUNTS,
    method: RepairMethod = "geometric",
    random_state: int | None = 0,
    **settings: "Unpack[RepairKeywords]",
) -> RepairCurve:
    """Measure what each amount of repair of the scores would do.

    Repair uses the protected attribute at decision time, which some laws forbid (for US
    employment tests, 42 U.S.C. 2000e-2(l)).

    Parameters
    ----------
    data : path or table
        The people to measure on, as for `fairreport.audit`.
    fit : path or table, optional
        Other people to fit the repair on. By default, half of `data`.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    amounts : sequence of float, optional
        The amounts of repair to try, from 0 to 1.
    method : {"geometric", "random"}, default "geometric"
        "geometric" moves everyone by the amount of the way, and "random" moves that share of people
        all the way.
    random_state : int or None, default 0
        The seed of the random draws.
    **settings
        The columns, limits and reading options of `fairreport.audit`.

    Returns
    -------
    RepairCurve
        The gaps and the cost at each amount.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 100, "score": [n / 400 + n % 2 / 4 for n in range(200)]}
    >>> curve = repair_curve(data, score="score", group="sex", amounts=[0, 1])
    >>> [step.amount for step in curve.steps]
    [0.0, 1.0]
    """
    if method not in ("geometric", "random"):
        raise InputError(f'{option("method")} is {quoted(method)}. Pass "geometric" or "random".')
    setup, _ = resolve_setup(policy, settings)
    setup = replace(setup, columns=setup.columns.replace(by=None))
    by_row = replace(setup, policy=setup.policy.replace(what_if_repair=True))
    refuse_for_repair(setup)
    measured, fitted = cross_controls(checked_tally(data, by_row)), None
    if fit is not None:
        fitted = cross_controls(checked_tally(fit, setup))
        if fitted.digest == measured.digest:
            raise InputError(
                "`fit` holds the same people as the data, and a repair cannot be measured on those "
                "it was fitted on. Give other rows, or leave `fit` out to split the data in two."
            )
    return RepairCurve(*score_curve(measured, setup, fitted, amounts, method, random_state))

"""The repair curve of scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairreport.api import setup_from
from fairreport.engine.checks.table import checked_tally
from fairreport.engine.run import with_controls_crossed
from fairreport.engine.sections.what_if import AMOUNTS, score_curve
from fairreport.errors import InputError, option, quoted
from fairreport.output import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Estimate
from fairreport.records.sections.repair import RepairCurveRecord, RepairStep
from fairreport.records.settings.policy import Policy
from fairreport.report.sections.what_if import repair_blocks
from fairreport.report.writers.display import fragment
from fairreport.stats.barycenter import RepairMethod


@dataclass(frozen=True, repr=False)
class RepairCurve:
    """What each amount of repair would do, on people whom it was not fitted on."""

    record: RepairCurveRecord
    _baseline: AuditRecord

    @property
    def steps(self) -> tuple[RepairStep, ...]:
        return self.record.steps

    @property
    def smallest_amount(self) -> float | None:
        """The smallest amount that is within, testing down from full repair until one fails."""
        return self.record.smallest_amount

    def to_frame(self) -> pl.DataFrame:
        """One row for each amount and comparison."""
        rows = []
        for step in self.steps:
            changed = {(each.attribute, each.group): each.share for each in step.changed}
            rows += [
                {
                    "amount": step.amount,
                    **each.model_dump(include={"attribute", "group", "reference"}),
                    **_columns("distance", each.distance),
                    **_columns("impact_ratio", each.impact_ratio),
                    **_columns("balanced_error_rate", each.balanced_error_rate),
                    "changed": changed.get((each.attribute, each.group)),
                    "reference_changed": changed.get((each.attribute, each.reference)),
                    "accuracy": step.accuracy,
                    "added_risk_bound": step.added_risk_bound,
                    "verdict": step.verdict.value,
                }
                for each in step.comparisons
            ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def __repr__(self) -> str:
        return f"<RepairCurve of {self.record.subject}: smallest amount {self.smallest_amount}>"

    def _repr_html_(self) -> str:
        return fragment("blocks", repair_blocks(self._baseline, self.record))


def _columns(name: str, found: Estimate | None) -> dict[str, float | None]:
    interval = found.interval if found else None
    return {
        name: found.estimate if found else None,
        f"{name}_low": interval.low if interval else None,
        f"{name}_high": interval.high if interval else None,
    }


def repair_curve(
    data: Any,
    *,
    fit: Any = None,
    policy: Policy | StrPath | None = None,
    amounts: Sequence[float] = AMOUNTS,
    method: RepairMethod = "geometric",
    random_state: int | None = 0,
    **settings: Any,
) -> RepairCurve:
    """Measure on `data` a repair of its scores that is fitted on `fit`, or on half of `data`.

    The columns and settings are those of `fairreport.audit`, except that `method` is the kind of
    repair. Repair uses the protected attribute at decision time, which some laws forbid (for US
    employment tests, 42 U.S.C. 2000e-2(l)).
    """
    if method not in ("geometric", "random"):
        raise InputError(f'{option("method")} is {quoted(method)}. Pass "geometric" or "random".')
    setup, _ = setup_from(policy, settings)
    setup = replace(setup, columns=setup.columns.replace(by=None))
    by_row = replace(setup, policy=setup.policy.replace(what_if_repair=True))
    measured, fitted = with_controls_crossed(checked_tally(data, by_row)), None
    if fit is not None:
        fitted = with_controls_crossed(checked_tally(fit, setup))
        if fitted.digest == measured.digest:
            raise InputError(
                "`fit` holds the same people as the data, and a repair cannot be measured on those "
                "it was fitted on. Give other rows, or leave `fit` out to split the data in two."
            )
    return RepairCurve(*score_curve(measured, setup, fitted, amounts, method, random_state))

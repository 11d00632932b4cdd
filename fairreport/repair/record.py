"""The repair curve: what repair would do. It is hypothetical, and never part of a verdict."""

from typing import Literal

from fairreport.records.findings import Comparison, Estimate, Verdict
from fairreport.settings.base import Record


class Change(Record):
    attribute: str
    group: str
    share: float
    """Of the group, those whose outcome would change."""


class RepairStep(Record):
    amount: float
    verdict: Verdict
    """What an audit of the repaired scores of the measured people gives."""
    comparisons: tuple[Comparison, ...]
    other_pairs: tuple[Comparison, ...] = ()
    changed: tuple[Change, ...]
    accuracy: float | None
    added_risk_bound: float | None = None


class CutoffStep(Record):
    """Moving the one cutoff for everybody, with no repair."""

    cutoff: float
    favorable_rate: float
    accuracy: float | None
    ratios: tuple[Estimate, ...]
    """In the order of a step's comparisons."""


class RepairCurveRecord(Record):
    subject: Literal["scores", "features"]
    method: Literal["geometric", "random"]
    fitted_on: int
    measured_on: int
    """People whom the repair was not fitted on."""
    steps: tuple[RepairStep, ...]
    smallest_amount: float | None
    """Testing from full repair downward, the last amount before the first that is not within."""
    cutoffs: tuple[CutoffStep, ...]

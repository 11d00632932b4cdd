"""Candidate models against the incumbent, and the rule for recommending one."""

from decimal import ROUND_FLOOR, Context, Decimal
from typing import Literal

from pydantic import Field

from fairreport.records.audit import AuditRecord
from fairreport.settings.base import Record, Settings

Standing = Literal["qualifies", "not_narrower", "same_in_ranks", "less_accurate", "worse_ratio"]


class Search(Settings):
    """The settings of a comparison of models."""

    max_auc_loss: float = Field(0.01, ge=0, lt=0.5)
    """The most AUC that a recommended model may lose against the incumbent."""
    equal_rates: bool = False
    """Set each candidate's cutoff to select as many people as the incumbent's does."""


class GroupPair(Record):
    attribute: str
    group: str
    reference: str


class PairedChange(Record):
    """The candidate's figure less the incumbent's. Each bound is one-sided at `shared_alpha`."""

    estimate: float
    low: float
    high: float


class PairedChanges(Record):
    auc: PairedChange
    distance: PairedChange
    rank_distance: PairedChange
    parity: PairedChange
    """In the worst impact ratio, taken as the lower rate over the higher."""


class PairShift(GroupPair):
    rank_distance: PairedChange


class ModelFigures(Record):
    name: str
    auc: float
    accuracy: float
    """The share of right decisions at its cutoff."""
    selection_rate: float
    distance: float
    """The largest W₁ of any pair that the policy compares."""
    widest: GroupPair
    rank_distance: float
    """The largest W₁ between ranks, which rescaling the scores cannot change."""
    impact_ratio: float | None
    """The one that is furthest from 1. Null if it is undefined or unbounded."""

    @property
    def parity(self) -> float | None:
        """That ratio as the lower rate over the higher."""
        return self.impact_ratio and min(self.impact_ratio, 1 / self.impact_ratio)


class Candidate(ModelFigures):
    audit: AuditRecord
    """At `shared_alpha`, so that its verdict holds even if it is chosen as the best."""
    changes: PairedChanges
    shifts: tuple[PairShift, ...]
    """The pairs whose gap is shown to change, allowing for their number."""

    @property
    def narrowed(self) -> list[PairShift]:
        """The pairs whose gap in ranks is shown to narrow."""
        return [shift for shift in self.shifts if shift.rank_distance.high < 0]

    @property
    def widened(self) -> list[PairShift]:
        """The pairs whose gap in ranks is shown to widen."""
        return [shift for shift in self.shifts if shift.rank_distance.low > 0]

    def standing(self, search: Search) -> Standing:
        """Name the first condition that the model is not shown to meet, or "qualifies"."""
        if self.changes.distance.high >= 0:
            return "not_narrower"
        if self.changes.rank_distance.high >= 0:
            return "same_in_ranks"
        if self.changes.auc.low < -search.max_auc_loss:
            return "less_accurate"
        return "worse_ratio" if self.changes.parity.high < 0 else "qualifies"


class ModelsRecord(Record):
    search: Search
    incumbent: ModelFigures
    """The model of the audit that this review belongs to."""
    candidates: tuple[Candidate, ...] = Field(min_length=1)
    recommended: str | None


def shared_alpha(alpha: float, candidates: int) -> float:
    """Divide the risk of error among the candidates, rounding down to two figures."""
    if candidates == 1:
        return alpha
    return float(Context(2, ROUND_FLOOR).divide(Decimal(repr(alpha)), candidates))


def recommendation(candidates: tuple[Candidate, ...], search: Search) -> str | None:
    """Name the qualifying candidate with the least gap in ranks, if there is one."""
    qualified = [candidate for candidate in candidates if candidate.standing(search) == "qualifies"]
    best = min(qualified, key=lambda candidate: round(candidate.rank_distance, 10), default=None)
    return best.name if best else None

"""The reviews that belong to one audit. A scan or a monitor can hold a pass back."""

from collections.abc import Iterable

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat, Verdict, sort_caveats
from fairreport.review.drivers.record import DriversRecord
from fairreport.review.models.record import ModelsRecord
from fairreport.review.monitor.record import MonitorRecord
from fairreport.review.scan.record import ScanRecord
from fairreport.review.trend.record import TrendRecord
from fairreport.settings.base import Record
from fairreport.settings.caveat_codes import FROM_REVIEWS, DoubtCode


class Review(Record):
    models: ModelsRecord | None = None
    drivers: DriversRecord | None = None
    trend: TrendRecord | None = None
    previous: TrendRecord | None = None
    """Against the last certificate."""
    scan: ScanRecord | None = None
    monitor: MonitorRecord | None = None

    @property
    def parts(self) -> dict[str, Record]:
        """The reviews that are present, by the name of their field."""
        return {name: part for name, part in self if part}

    @property
    def doubts(self) -> list[DoubtCode]:
        """The doubt of each review whose findings a pass must not hide."""
        raised = {
            "scan": self.scan and self.scan.beyond_limit,
            "monitor": self.monitor and self.monitor.holds_pass_back,
        }
        return [code for name, code in FROM_REVIEWS.items() if raised[name]]

    @property
    def histories(self) -> list[TrendRecord]:
        """The trend and the comparison with the last certificate, where present."""
        return [trend for trend in (self.trend, self.previous) if trend]

    @property
    def audits_of_the_same_data(self) -> list[tuple[str, AuditRecord]]:
        """The name and audit of each candidate model, and each earlier period of the table."""
        models = (
            [(model.name, model.audit) for model in self.models.candidates] if self.models else []
        )
        return models + [
            (period.name, period.audit)
            for trend in self.histories
            if trend.periods
            for period in trend.earlier
        ]

    @property
    def audits_of_other_data(self) -> list[tuple[str, AuditRecord]]:
        """The name and audit of each period that was copied from an earlier audit."""
        return [
            (period.name, period.audit)
            for trend in self.histories
            if not trend.periods
            for period in trend.earlier
        ]


def held_back(audit: AuditRecord, doubts: Iterable[DoubtCode]) -> AuditRecord:
    """Add its reviews' doubts to a pass. It is then inconclusive, unless they are dismissed."""
    new = [code for code in doubts if code not in {caveat.code for caveat in audit.caveats}]
    if not new or audit.verdict is not Verdict.WITHIN:
        return audit
    caveats = sort_caveats([*audit.caveats, *(Caveat(code=code) for code in new)])
    if all(map(audit.policy.dismisses, new)):
        return audit.model_copy(update={"caveats": caveats})
    design = audit.design and audit.design.model_copy(update={"largest_allowance": None})
    changes = {"caveats": caveats, "design": design, "verdict": Verdict.INCONCLUSIVE}
    return audit.model_copy(update=changes)

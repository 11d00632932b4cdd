"""The reviews that belong to one audit. None of them changes its verdict."""

from fairreport.records.audit import AuditRecord
from fairreport.review.drivers.record import DriversRecord
from fairreport.review.models.record import ModelsRecord
from fairreport.review.trend.record import TrendRecord
from fairreport.settings.base import Record


class Review(Record):
    models: ModelsRecord | None = None
    drivers: DriversRecord | None = None
    trend: TrendRecord | None = None
    previous: TrendRecord | None = None
    """Against the last certificate."""

    @property
    def parts(self) -> dict[str, Record]:
        return {name: part for name, part in self if part}

    @property
    def histories(self) -> list[TrendRecord]:
        return [each for each in (self.trend, self.previous) if each]

    @property
    def audits_of_the_same_data(self) -> list[tuple[str, AuditRecord]]:
        """Each after the name of its model or period."""
        models = [(e.name, e.audit) for e in self.models.candidates] if self.models else []
        return models + [(e.name, e.audit) for t in self.histories if t.periods for e in t.earlier]

    @property
    def audits_of_other_data(self) -> list[tuple[str, AuditRecord]]:
        return [(e.name, e.audit) for t in self.histories if not t.periods for e in t.earlier]

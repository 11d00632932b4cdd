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
        """The reviews that are present, by the name of their field."""
        return {name: part for name, part in self if part}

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

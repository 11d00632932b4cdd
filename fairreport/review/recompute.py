"""A review's own numbers, computed again from the data and its audits."""

from dataclasses import replace
from functools import partial
from typing import Any

from fairreport.engine.run import analyze_table
from fairreport.errors import InputError, listing
from fairreport.records.audit import AuditRecord
from fairreport.review.drivers.explain import drivers_record
from fairreport.review.models.paired import models_record
from fairreport.review.monitor.monitor import repeat_monitor
from fairreport.review.people import Rows
from fairreport.review.record import Review
from fairreport.review.scan.scan import repeat_scan
from fairreport.review.trend.movement import tracks_of
from fairreport.review.trend.periods import period_setups, realign_comparisons
from fairreport.review.trend.record import Period, TrendRecord
from fairreport.settings.setup import Setup
from fairreport.tables.estimators import open_rows
from fairreport.tables.read.opening import open_table
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table


def recompute_review(data: Any, audit: AuditRecord, review: Review) -> Review:
    """Compute a review again. `audit` has just been repeated on `data`, and says how to read it."""
    setup, again = Setup(audit.policy, audit.columns, audit.reading), review.parts

    def rows(numbers: list[str]) -> Rows:
        table = open_rows(data, setup.reading, [*setup.columns.names, *numbers])
        return Rows.of(apply_column_uses(table, setup, numbers=numbers), setup)

    if models := review.models:
        audits = {models.incumbent.name: audit} | {
            model.name: model.audit for model in models.candidates
        }
        columns = [audit.columns.score or "" for audit in audits.values()]
        again["models"] = models_record(rows(columns), audits, models.search)
    if drivers := review.drivers:
        columns = list(drivers.features.values())
        again["drivers"] = drivers_record(rows(columns), audit, drivers.features, drivers.source)
    if review.scan:
        again["scan"] = repeat_scan(data, audit, review.scan)
    if review.monitor:
        again["monitor"] = repeat_monitor(data, audit, review.monitor)
    if (trend := review.trend) and trend.periods:
        whole = replace(setup, reading=setup.reading.replace(where=trend.where))
        table = open_table(data, whole.reading, [*setup.columns.names, trend.periods.over or ""])
        recorded = [*(period.name for period in trend.earlier), trend.latest]
        setups = period_setups(table, whole, trend.periods, recorded)
        again["trend"] = _trend(table, setups, audit, trend)
    for name, history in again.items():
        if isinstance(history, TrendRecord):
            again[name] = history.model_copy(update={"tracks": tracks_of(history.earlier, audit)})
    return Review.model_validate(again)


def _trend(
    table: Table, setups: dict[str, Setup], audit: AuditRecord, trend: TrendRecord
) -> TrendRecord:
    """Check a trend's periods against the table's, and realign their comparisons again."""
    periods = (*trend.earlier, Period(name=trend.latest, audit=audit))
    recorded = [(period.name, period.audit.reading.where) for period in periods]
    if recorded != [(name, setup.reading.where) for name, setup in setups.items()]:
        raise InputError(f"Its periods are {listing(setups)}, which are not the recorded ones.")
    earlier = []
    for period in trend.earlier:
        setup = setups[period.name]
        analysis = partial(analyze_table, table, setup)
        realigned = realign_comparisons(analysis, setup, period.audit, audit)
        earlier.append(period.model_copy(update={"realigned": realigned}))
    return trend.model_copy(update={"earlier": tuple(earlier)})

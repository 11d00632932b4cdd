"""`trend`: is the gap moving?"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, Unpack

from fairreport import progress
from fairreport.api import as_certificate, resolve_setup
from fairreport.engine.doubts.other_columns import for_many_audits
from fairreport.engine.run import analyze_table, audit_table
from fairreport.errors import InputError, listing, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import Input, files_read, read_if_piped
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.review.people import errors_prefixed
from fairreport.review.record import Review
from fairreport.review.trend.movement import attribute_keys, tracks_of
from fairreport.review.trend.period_names import (
    in_time_order,
    is_before,
    lack_years,
    missing_year_error,
)
from fairreport.review.trend.periods import (
    MOST_PERIODS,
    carry_tuning_mark,
    period_setups,
    realign_comparisons,
)
from fairreport.review.trend.record import Period, Periods, TrendRecord
from fairreport.review.trend.rule_changes import incomparable
from fairreport.settings.base import name_key
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.estimators import scored_table
from fairreport.tables.read.opening import open_table
from fairreport.tables.table import Table

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords

_NOT_FOR_TRENDS = (
    f"A trend cannot follow {option('method', 'clt')}, whose interval is wrong for a small "
    "distance. Use the default method."
)


@dataclass(frozen=True, repr=False)
class Trend(Reviewed):
    """The result of `trend`, which has an example.

    `to_frame` has a row for each period, comparison and measure.

    Attributes
    ----------
    audit : Audit
        The latest period's audit.
    """

    @property
    def record(self) -> TrendRecord:
        """All of the findings, as in the certificate's JSON."""
        assert self.review.trend
        return self.review.trend

    @property
    def periods(self) -> list[str]:
        """The names of the periods, from the earliest to the latest."""
        return [*(period.name for period in self.record.earlier), self.record.latest]

    @property
    def moved(self) -> bool:
        """Whether any gap is shown to have moved. False does not show that none did."""
        return any(move.direction for track in self.record.tracks for move in track.moves)


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def trend(
    data: Any,
    *,
    over: str | None = None,
    every: str | None = None,
    audit: int | str | None = None,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Trend:
    """Follow each group's gap over time, and test the latest period against each earlier one.

    The risk of a false trend is alpha, for all periods together.

    Parameters
    ----------
    data : list, mapping, path or table
        A list of certificates or their files, or a mapping from names of periods to certificates or
        audits. With `over`, a table as for `fairreport.audit`.
    over : str, optional
        The table's column of periods or dates.
    every : str, optional
        Gather dates by "day", "week", "month", "quarter" or "year".
    audit : int or str, optional
        For certificates that hold several audits, the number or title of one.
    estimator : fitted estimator, optional
        A model that scores the rows, in place of `score`.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        For a table, the columns, limits and reading options below.

    Returns
    -------
    Trend
        The latest period's audit, and how each gap moved.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 400, "year": [2026] * 400 + [2025] * 400}
    >>> data["hired"] = [0, 1] * 200 + [1, 1, 0, 0] * 100
    >>> found = trend(data, over="year", group="sex", decision="hired")
    >>> found.periods, found.moved
    (['2025', '2026'], True)
    """
    periods = Periods(over=over, every=every)
    if over is None:
        others = {"every": every, "estimator": estimator, "policy": policy, **settings}
        return _trend_of_certificates(
            data, audit, [name for name, value in others.items() if value is not None]
        )
    if audit is not None:
        raise InputError(
            f"{option('audit')} is for certificates, and {option('over')} for a table."
        )
    setup, inputs = resolve_setup(policy, settings)
    check_method(setup, scored=bool(setup.columns.score) or estimator is not None)
    data = read_if_piped(data)
    if estimator is None and features is None:
        table = open_table(data, setup.reading, [*setup.columns.names, over])
    else:
        table, setup = scored_table(data, setup, estimator, features)
    setups = trend_setups(table, setup, periods)
    latest, record = trend_of_periods(table, setups, periods, setup.reading.where)
    return Trend(Audit(latest, files_read(inputs, data, table.paths)), Review(trend=record))


def check_method(setup: Setup, *, scored: bool) -> None:
    """Refuse a method whose intervals cannot follow scores over time."""
    if setup.policy.method == "clt" and scored:
        raise InputError(_NOT_FOR_TRENDS)


def trend_setups(table: Table, setup: Setup, periods: Periods) -> dict[str, Setup]:
    """Check the column of periods, and return each period's setup, with the latest last."""
    over = periods.over or ""
    if table.position(over) in map(table.position, setup.columns.names):
        raise InputError(f"{quoted(over)} is given as {option('over')} and in another role too.")
    return carry_tuning_mark(table, setup, period_setups(table, setup, periods))


def trend_of_periods(
    table: Table, setups: Mapping[str, Setup], periods: Periods, where: tuple[str, ...]
) -> tuple[AuditRecord, TrendRecord]:
    """Audit each period of a table, and return the latest audit and the trend that leads to it."""
    *earlier_names, name = setups
    table = for_many_audits(table, setups[name])
    with errors_prefixed(f"In the period {quoted(name)}"):
        latest = audit_table(table, setups[name])

    def audit_earlier(period: str) -> Period:
        setup = setups[period]
        with errors_prefixed(f"In the period {quoted(period)}"):
            analysis = analyze_table(table, setup)
            audit = analysis.audit(setup)
        realigned = realign_comparisons(lambda: analysis, setup, audit, latest)
        return Period(name=period, audit=audit, realigned=realigned)

    earlier = list(map(audit_earlier, earlier_names))
    record = _trend_record(earlier, Period(name=name, audit=latest))
    return latest, record.model_copy(update={"periods": periods, "where": where})


def _trend_record(earlier: Sequence[Period], latest: Period) -> TrendRecord:
    """Track the gaps from the earlier periods to the latest, if they can be compared."""
    for period in earlier:
        both = f"The audits of {quoted(period.name)} and {quoted(latest.name)} cannot be compared"
        if problem := _why_incomparable(period.audit, latest.audit):
            raise InputError(f"{both}: {problem}")
    tracks = tracks_of(earlier, latest.audit)
    return TrendRecord(
        earlier=tuple(earlier), latest=latest.name, tracks=tracks, system=latest.system
    )


def _spelled(setting: object) -> str:
    """Write a setting's value for a message, and not as Python prints it."""
    if isinstance(setting, list | dict):
        return listing(setting) or "not set"
    if isinstance(setting, bool):
        return "set" if setting else "not set"
    return "not set" if setting is None else quoted(setting)


def _why_incomparable(old: AuditRecord, new: AuditRecord) -> str | None:
    """Say why two audits cannot be compared, or return None."""
    again = "Audit every period under one policy."
    if not attribute_keys(old) & attribute_keys(new):
        first, second = (
            listing(attribute.name for attribute in audit.attributes) for audit in (old, new)
        )
        return f"one is by {first}, and the other by {second}. {again}"
    if difference := next(incomparable(old, new), None):
        setting, before, after, _ = difference
        if setting == "method":
            return _NOT_FOR_TRENDS
        first, second = _spelled(before), _spelled(after)
        return f"{option(setting)} is {first} in one and {second} in the other. {again}"
    references = {
        name_key(attribute.name): attribute
        for attribute in old.attributes
        if not attribute.reference_picked
    }
    for attribute in new.attributes:
        was = references.get(name_key(attribute.name), attribute)
        fixed = not (
            attribute.reference_picked or attribute.reference_largest or was.reference_largest
        )
        if fixed and name_key(was.reference) != name_key(attribute.reference):
            return (
                f"the {option('reference')} is {quoted(was.reference)} in one and "
                f"{quoted(attribute.reference)} in the other. {again}"
            )
    return None


def _trend_of_certificates(data: Any, which: int | str | None, unused: list[str]) -> Trend:
    """Make a trend of certificates or audits. `unused` names given settings of a table."""
    given = list(data.values()) if isinstance(data, Mapping) else data
    kinds = Certificate, Audit, str, os.PathLike
    if not (isinstance(given, list | tuple) and all(isinstance(item, kinds) for item in given)):
        raise InputError(
            f"Give several certificates, or a table with its column of periods as {option('over')}."
        )
    if not 2 <= len(given) <= MOST_PERIODS:
        raise InputError(
            f"A trend takes 2 to {MOST_PERIODS} certificates, and was given {len(given):,}. "
            f"For a table, name its column of periods as {option('over')}."
        )
    if unused:
        raise InputError(
            f"{option(unused[0])} is for a table, with {option('over')}. Certificates bring their "
            "own settings."
        )
    held = [item if isinstance(item, Audit) else as_certificate(item, "A period") for item in given]
    if isinstance(data, Mapping):
        names = list(map(str, data))
        order = _listed_order(names)
    else:
        names, order = _order_certificates(held)
    stated = [
        item.period for item in (held[index] for index in order) if isinstance(item, Certificate)
    ]
    for one, other in combinations(stated, 2):
        if is_before(other, one):
            raise InputError(
                f"The certificate for {quoted(one)} would come before that for {quoted(other)}. "
                f"Give each a {option('period')} such as 2026-Q1, or name them in order of time."
            )
    *earlier, latest = periods = [_period(names[index], held[index], which) for index in order]
    for first, second in combinations(periods, 2):
        if first.audit.has_the_data_of(second.audit):
            raise InputError(
                f"The audits of {quoted(first.name)} and {quoted(second.name)} are of the same "
                "data, so they are not two periods. Leave one out."
            )
    inputs: tuple[Input, ...] = tuple(path for item in held for path in item._inputs)
    return Trend(Audit(latest.audit, inputs), Review(trend=_trend_record(earlier, latest)))


def _order_certificates(held: Sequence[Certificate | Audit]) -> tuple[list[str], list[int]]:
    """Return certificates' names and order: by period if that is certain, or by day of issue."""
    certificates = [item for item in held if isinstance(item, Certificate)]
    if len(certificates) < len(held):
        raise InputError('An audit has no date. Name the periods, as in {"2026-Q1": audit, …}.')
    stated = [certificate.period or "" for certificate in certificates]
    days = [str(certificate.issued_at) for certificate in certificates]
    by_issue = sorted(range(len(days)), key=days.__getitem__)
    distinct_days = len(set(days)) == len(days)
    named = all(stated) and len(set(stated)) == len(stated)
    if named and distinct_days:
        return stated, [by_issue[index] for index in _listed_order([stated[i] for i in by_issue])]
    if named and (order := in_time_order(stated)):
        return stated, order
    if named and lack_years(stated):
        raise missing_year_error("The certificates' periods", stated)
    if not distinct_days:
        raise InputError(
            f"The certificates cannot be put in order: their periods are {listing(stated, 6)}, and "
            f"two were issued on the same day. Give each a {option('period')} such as 2026-Q1."
        )
    return days, by_issue


def _listed_order(names: Sequence[str]) -> list[int]:
    """Order names by time if they are dates or numbers, and otherwise as they are listed."""
    order = in_time_order(names, listed=True)
    if order is None and lack_years(names):
        raise missing_year_error("The periods", names)
    return order or list(range(len(names)))


def _period(name: str, held: Certificate | Audit, which: int | str | None) -> Period:
    """Make a period of an audit, or of the one audit in a certificate that `which` picks."""
    if isinstance(held, Audit):
        return Period(name=name, audit=held.record)
    record = held.record
    matches = [
        audit
        for number, (title, audit) in enumerate(record.titled_audits, 1)
        if which is None or name_key(str(which)) in (str(number), name_key(title or ""))
    ]
    if len(matches) != 1:
        titles = (title or number for number, (title, _) in enumerate(record.titled_audits, 1))
        raise InputError(
            f"The certificate of {quoted(name)} holds the audits {listing(titles)}. Name one as "
            f"{option('audit')}, by its title or number."
        )
    return Period(
        name=name,
        audit=matches[0],
        serial=record.serial,
        issued_at=record.issued_at,
        system=record.system,
    )

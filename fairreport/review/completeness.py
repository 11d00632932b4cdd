"""Whether a certificate holds the whole review that a policy's [review] table describes."""

from fnmatch import fnmatchcase

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.review.record import Review
from fairreport.settings.reading import Bands
from fairreport.settings.setup import Setup


def unfollowed_keys(record: CertificateRecord, expected: Setup) -> list[str]:
    """List the keys of the [review] table whose part a certificate lacks, or ran in another way.

    `Setup.departures` allows an audit to be of one period or to hold factors equal. Only this
    shows that the period is the latest of a trend, and that the unadjusted audit is there too.
    """
    wanted = expected.review
    audits = list(zip(record.audits, record.reviews, strict=True))
    main = [
        (audit, review)
        for audit, review in audits
        if not wanted.control or audit.columns.control != wanted.control
    ]
    keys = [
        key
        for key, holds in (
            ("contributions", _has_drivers),
            ("scores", _has_models),
            ("scan", _has_scan),
            ("over", _has_trend),
        )
        if getattr(wanted, key) and not (main and all(holds(*part, expected) for part in main))
    ]
    same_people = len({audit.reading.where for audit in record.audits}) == 1
    if wanted.control and not (0 < len(main) < len(audits) and same_people):
        keys.insert(0, "control")
    return keys


def _has_drivers(_: AuditRecord, review: Review, expected: Setup) -> bool:
    if not review.drivers:
        return False
    given, features = expected.review.contributions, review.drivers.features
    if isinstance(given, dict):
        return features == given
    columns = features.values()
    matches = [
        {column for column in columns if column == name or fnmatchcase(column, name)}
        for name in given
    ]
    return all(matches) and set().union(*matches) == set(columns)


def _has_models(audit: AuditRecord, review: Review, expected: Setup) -> bool:
    wanted, models = expected.review, review.models
    if not models or any(value != getattr(wanted, key) for key, value in models.search):
        return False
    found = [(model.audit.columns.score, model.audit.policy) for model in models.candidates]
    return [name for name, _ in found] == wanted.candidates(audit.columns.score) and all(
        wanted.equal_rates
        or policy.threshold == wanted.model_threshold.get(name or "", audit.policy.threshold)
        for name, policy in found
    )


def _has_scan(audit: AuditRecord, review: Review, expected: Setup) -> bool:
    scan, context = review.scan, expected.review.context
    if not scan or scan.context != context:
        return False
    of_groups = [bands for bands in scan.bands if Bands.parse(bands).column not in context]
    return tuple(of_groups) == audit.reading.bands


def _has_trend(_: AuditRecord, review: Review, expected: Setup) -> bool:
    trend, wanted = review.trend, expected.review
    return bool(
        trend
        and trend.periods
        and (trend.periods.over, trend.periods.every) == (wanted.over, wanted.every)
        and trend.where == expected.reading.where
    )

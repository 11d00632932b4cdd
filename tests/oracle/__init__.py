"""An oracle for the engine: each figure of a record, worked out again from the others."""

from collections.abc import Iterator
from itertools import chain

from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.verdicts import worst_verdict
from fairreport.review.record import Review
from tests.oracle.caveats import in_caveats
from tests.oracle.design import in_design
from tests.oracle.drivers import in_drivers, in_split
from tests.oracle.findings import in_comparison, in_standing
from tests.oracle.layout import in_layout, in_strata, tests_in
from tests.oracle.models import in_models
from tests.oracle.pairs import in_alike
from tests.oracle.phrases import Problems, about, for_each
from tests.oracle.plain_counts import assuming_plain_counts
from tests.oracle.repair import in_repair
from tests.oracle.trend import in_trend


def first_contradiction(certificate: CertificateRecord) -> str | None:
    chapters = zip(certificate.audits, certificate.reviews, strict=True)
    return next((problem for chapter in chapters for problem in contradictions(*chapter)), None)


def contradictions(audit: AuditRecord, review: Review | None = None) -> Iterator[str]:
    """A phrase for the first contradiction, if any. Each check relies on those before it."""
    try:
        problem = next(chain(_in_audit(audit), _in_review(audit, review or Review())), None)
    except OverflowError:
        problem = "it holds a number that is too large to be true"
    if problem:
        yield problem


def _in_review(audit: AuditRecord, review: Review) -> Problems:
    for name, each in (*review.audits_of_the_same_data, *review.audits_of_other_data):
        yield from about(f"in the audit of {quoted(name)}", _in_audit(each))
    if review.models:
        yield from about("in the comparison of models", in_models(audit, review.models))
    if review.drivers:
        yield from about("in the drivers", in_drivers(audit, review.drivers))
    for history in review.histories:
        yield from about("in the trend", in_trend(audit, history))


def _in_audit(audit: AuditRecord) -> Problems:
    parts = [("", audit), *((f"in {quoted(each.name)}", each.audit) for each in audit.strata)]
    for place, part in parts:
        yield from about(place, in_layout(part))
    yield from in_strata(audit)
    if audit.tests != (tests := sum(tests_in(part) for _, part in parts)):
        yield f"it is corrected for {audit.tests} tests, but its findings make {tests}"
    for place, part in parts:
        yield from about(place, _in_results(part))


def _in_results(audit: AuditRecord) -> Problems:
    yield from for_each(audit, lambda each: in_comparison(audit, each, audit.tests))
    yield from for_each(audit, lambda each: in_standing(audit, each))
    yield from in_caveats(audit)
    due = worst_verdict(audit.pooled.verdict, [each.audit.verdict for each in audit.strata])
    if audit.verdict is not due:
        yield f"its verdict is {audit.verdict}, but its findings give {due}"
    yield from in_design(audit)
    if not audit.columns.designs:
        yield from assuming_plain_counts(audit)
    yield from in_alike(audit)
    yield from for_each(audit, lambda each: in_split(audit, each))
    if audit.repair:
        yield from about("in the repair curve", in_repair(audit, audit.repair))

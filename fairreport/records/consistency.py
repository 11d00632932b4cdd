"""Checking that a record's verdicts follow from its bounds and limits, as an edited one's may not.

Only a signature or the data can confirm the figures themselves.
"""

import math
from collections.abc import Iterator
from datetime import date, timedelta

from fairreport.errors import InputError, listing, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord, worst_of
from fairreport.records.findings import Comparison, Finding
from fairreport.records.verdicts import combined_verdict, ends, finding_verdict, worst_verdict
from fairreport.review.models.record import recommendation
from fairreport.review.record import Review, held_back
from fairreport.settings.setup import Setup, parse_policy

_ROUNDING = 1e-9


def require_consistent(certificate: CertificateRecord, place: str) -> None:
    """Raise an InputError if the certificate contradicts itself. `place` names its source."""
    if problem := first_contradiction(certificate):
        raise InputError(f"{place} has been altered: {problem}. Ask its issuer for a new copy.")


def first_contradiction(certificate: CertificateRecord) -> str | None:
    """Describe the first contradiction in a certificate, or return None."""
    for number, audit in enumerate(certificate.audits, 1):
        if problem := next(contradictions(audit, certificate.reviews[number - 1]), None):
            return f"in audit {number}, {problem}" if certificate.further_audits else problem
    if any(signed_after(audit, certificate.issued_at) for audit in certificate.audits):
        return "it is dated before its policy was signed"
    if certificate.verdict is not (due := worst_of(certificate.audits)):
        return f"its verdict is {certificate.verdict}, but its audits give {due}"
    return None


def signed_after(audit: AuditRecord, day: date) -> bool:
    """Tell whether the audit's policy was signed after a day of issue."""
    # The day of issue is local, and the timestamp is in UTC.
    return bool(audit.signed_policy and audit.signed_policy.time.date() > day + timedelta(days=1))


def contradictions(audit: AuditRecord, review: Review | None = None) -> Iterator[str]:
    """Yield a phrase for each contradiction in an audit, its strata and its review."""
    review = review or Review()
    # The verdict must cover every group, and the pages look each one up.
    groups = {
        (attribute.name, group.name) for attribute in audit.attributes for group in attribute.groups
    }
    compared = {
        (comparison.attribute, name)
        for comparison in audit.all_comparisons
        for name in (comparison.group, comparison.reference)
    }
    references = {(attribute.name, attribute.reference) for attribute in audit.attributes}
    if not compared or compared | references != groups:
        yield "its comparisons are not those of its groups"
    steps = audit.repair.steps if audit.repair else ()
    for comparison in (
        *audit.all_comparisons,
        *(item for step in steps for item in step.comparisons),
    ):
        for problem in _comparison_contradictions(audit, comparison):
            yield f"for {quoted(comparison.group)}, {problem}"
    strata = [(stratum.name, stratum.audit) for stratum in audit.strata]
    for name, part in (*strata, *review.audits_of_the_same_data, *review.audits_of_other_data):
        yield from (f"in {quoted(name)}, {problem}" for problem in contradictions(part))
    due = worst_verdict(audit.pooled.verdict, [part.verdict for _, part in strata])
    if audit.verdict is not due:
        yield f"its verdict is {audit.verdict}, but its findings give {due}"
    if held_back(audit, review.doubts) is not audit:
        yield "it passes although its review holds a pass back"
    models = review.models
    if models and models.recommended != recommendation(models.candidates, models.search):
        yield "the recommendation does not follow from the bounds"
    yield from _signed_policy_contradictions(audit)


def _comparison_contradictions(audit: AuditRecord, comparison: Comparison) -> Iterator[str]:
    for finding in (*comparison.main_findings, *comparison.named_findings):
        name = finding.kind.name.replace("_", " ")
        if finding.limit != finding.kind.limit_in(audit.policy, audit.outcome.chosen):
            yield f"the limit of the {name} is not the policy's"
        if not finding.withheld and finding.verdict is not (due := finding_verdict(finding)):
            yield f"the {name} is called {finding.verdict}, but its bounds give {due}"
        if not _lies_in_its_bounds(finding):
            yield f"the {name} lies outside its own bounds"
    if comparison.verdict is not combined_verdict(comparison.findings):
        yield "the verdict does not follow from the findings"


def _lies_in_its_bounds(finding: Finding) -> bool:
    estimate = finding.estimate
    spans = filter(None, (finding.interval, finding.bounds, finding.corrected_bounds))
    return estimate is None or all(
        math.isclose(estimate, min(max(estimate, low), high), rel_tol=_ROUNDING, abs_tol=_ROUNDING)
        for low, high in map(ends, spans)
    )


def _signed_policy_contradictions(audit: AuditRecord) -> Iterator[str]:
    if audit.signed_policy is None:
        return
    try:
        signed = parse_policy(audit.signed_policy.content, "")
    except (InputError, ValueError):
        yield "its signed policy is damaged"
        return
    if signed.signed != audit.signed_policy:
        yield "it misstates who signed its policy, or when"
    if names := Setup(audit.policy, audit.columns, audit.reading).departures(signed):
        yield f"it departs from its signed policy in {listing(names)}"

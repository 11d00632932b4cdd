"""The findings on matched cases, in sentences."""

from dataclasses import replace

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, NamedFinding, Verdict
from fairreport.report.wording.rounding import unit_rounder
from fairreport.report.wording.terms import in_printed_units
from fairreport.report.wording.translation import Phrase, join_sentences, say
from fairreport.report.wording.words import names_in, quoted_name, score_name

SCORED_ONCE = Phrase("Without repeats, noise cannot be told apart, and it counts as change.")
_FINDINGS = {
    "paired_gap": Phrase(
        "Between {group} and {reference}, a case’s {score} changes by {figure} on average, up or "
        "down, and the limit is {limit}."
    ),
    "flip_rate": Phrase(
        "Between {group} and {reference}, {figure} of the decisions flip, and the limit is {limit}."
    ),
}
_NOISE = {
    "paired_gap": Phrase("Two repeats in the same group differ by {noise}, which is allowed for."),
    "flip_rate": Phrase(
        "Two repeats in the same group disagree {noise} of the time, which is allowed for."
    ),
}


def case_finding(comparison: Comparison, measure: str) -> NamedFinding | None:
    """Return a comparison's finding on one measure of matched cases, if it has one."""
    return next((f for f in comparison.other_findings if f.measure == measure), None)


def case_sentences(
    audit: AuditRecord, comparison: Comparison, finding: NamedFinding, figure: str
) -> str:
    """State a limited finding, whose estimate and range are `figure`, and the part of noise."""
    names = names_in(audit, comparison)
    if not (cases := finding.cases):
        return say("Too few cases have a version in both {group} and {reference}.", **names)
    rounder = in_printed_units(audit, finding)[1]
    found = _FINDINGS[finding.measure](
        score=score_name(audit), figure=figure, limit=rounder.point(finding.limit), **names
    )
    if not cases.noise:
        return join_sentences(found, SCORED_ONCE() * (cases.noise is None))
    noise = _NOISE[finding.measure](noise=rounder.point(cases.noise))
    hides = finding.verdict is Verdict.INCONCLUSIVE and cases.with_noise >= (finding.limit or 0)
    more = say("So much noise could hide a real change, and a pass needs more repeats.")
    return join_sentences(found, noise, more * hides)


def shift_sentence(audit: AuditRecord, comparison: Comparison, level: str, least: float) -> str:
    """Say which way the same case moves, by how much, and how much at the least."""
    finding = case_finding(comparison, "paired_shift")
    assert finding and finding.estimate
    rounder = replace(unit_rounder(audit, finding.kind), landmarks=(0,))
    sentence = (
        Phrase(
            "For the same {case}, {score} is on average {gap} lower for {group} than for "
            "{reference}, and with {level} confidence at least {least} lower."
        ),
        Phrase(
            "For the same {case}, {score} is on average {gap} higher for {group} than for "
            "{reference}, and with {level} confidence at least {least} higher."
        ),
    )[finding.estimate > 0]
    return sentence(
        case=quoted_name(audit, "person"),
        score=score_name(audit),
        gap=rounder.point(abs(finding.estimate)),
        level=level,
        least=rounder.low(least),
        **names_in(audit, comparison),
    )

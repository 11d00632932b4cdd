"""The verdict's box: its claim, what that covers and the main finding. Also the next step."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat, Comparison, NamedFinding, Verdict
from fairreport.records.verdicts import drawn_bounds, ends
from fairreport.report.document import Banner, Paragraph
from fairreport.report.sections.largest_gap import (
    gap_in_ranks,
    has_no_limit,
    headline,
    leading_badge,
    meaning_of_a_limit,
    stratum_of_largest_gap,
)
from fairreport.report.sections.matched import case_findings
from fairreport.report.sections.open_questions import (
    far_apart_warning,
    ways_to_settle,
    why_inconclusive,
    why_unassessed,
)
from fairreport.report.truncation import main_comparison, strata_by_concern
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import (
    confidence,
    finding_paragraphs,
    is_side_uncertain,
    rate_name,
    score_direction,
    widest_category,
)
from fairreport.report.wording.rounding import distance_rounder, percent, share
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say
from fairreport.report.wording.words import (
    advice,
    headline_badge,
    join_list,
    names_in,
    quoted_name,
    safe_text,
    score_name,
)
from fairreport.settings.caveat_codes import FROM_REVIEWS, SHOWN_GAPS

# A setting can state the truth about these either way, so there is nothing to dismiss.
_ANSWERED_EITHER_WAY = (
    *("decision_name", "label_name", "score_name", "unknown_decide", "blanks_decide"),
    *("odd_codes", "too_many_unknown", "unknown_as_group", "versions_absent"),
)
ISSUERS_CHOICES = ("policy_changed", "rows_filtered", "excluded_groups", "merged_groups")
"""Any of these can turn a failure into a pass, so a pass is never stated without them."""


def deciding_part(audit: AuditRecord) -> tuple[AuditRecord, str]:
    """Return the part that gives an audit its verdict, and its name if it is a stratum."""
    if not audit.strata:
        return audit, ""
    if audit.pooled.verdict is audit.verdict:
        named = stratum_of_largest_gap(audit)
        worst = next((stratum for stratum in audit.strata if stratum.name == named), None)
    else:
        ranked = strata_by_concern(audit)
        worst = next((s for s in ranked if s.audit.verdict is not Verdict.WITHIN), None)
    if worst is None:
        return audit.pooled, ""
    column, name = safe_text(audit.columns.by or ""), safe_text(worst.name)
    return worst.audit, say("{column} “{level}”", column=column, level=name)


def banner(audit: AuditRecord, parent_caveats: Sequence[Caveat] | None = None) -> Banner:
    """Make the verdict's box.

    For a stratum, give the whole audit's caveats. They and the coverage are then not repeated.
    """
    part, _ = deciding_part(audit)
    main = main_comparison(part)
    doubts = (
        _doubt_paragraph(owner, doubt)
        for owner in (audit, part)
        for doubt in owner.open_doubts
        if doubt not in (parent_caveats or ())
    )
    # The claim of an inconclusive audit names its obstacles.
    unsaid = part.verdict is not Verdict.INCONCLUSIVE
    findings = finding_paragraphs(part, main, with_obstacles=unsaid) if main else ()
    if has_no_limit(audit):  # The sentence has the figures.
        findings = tuple(map(Paragraph, filter(None, [gap_in_ranks(audit)])))
    paragraphs = (*dict.fromkeys(doubts), *findings)
    if parent_caveats is not None:
        return Banner(leading_badge(audit), verdict_sentence(audit), paragraphs)
    sentence = join_sentences(verdict_sentence(audit), coverage(audit))
    return Banner(leading_badge(audit), sentence, paragraphs)


def _doubt_paragraph(audit: AuditRecord, caveat: Caveat) -> Paragraph:
    escape = say("If all is as it should be, add {code} to {flag_dismiss}.", code=caveat.code)
    lead = say("Question.")
    if caveat.code in (*SHOWN_GAPS, *FROM_REVIEWS.values()):
        escape = say("To pass despite it, add {code} to {flag_dismiss}.", code=caveat.code)
        unlimited = caveat.code in SHOWN_GAPS
        lead = say("Gap without a limit.") if unlimited else say("Gap in a part of the data.")
    how = "" if caveat.code in _ANSWERED_EITHER_WAY else advice(escape)
    return Paragraph(join_sentences(caveat_sentence(audit, caveat), how), lead)


def verdict_line(audit: AuditRecord) -> str:
    """State an audit's verdict in one line."""
    if has_no_limit(audit):
        return headline(audit)
    word = headline_badge(audit.verdict).word
    return join_sentences(f"{word}.", verdict_sentence(audit), coverage(audit))


def verdict_sentence(audit: AuditRecord) -> str:
    """State what the verdict claims, and what a pass leaves out."""
    if has_no_limit(audit):
        return headline(audit)
    part, stratum = deciding_part(audit)
    claim = _claim(part)
    if stratum:
        claim = say("In {stratum}: {text}", stratum=stratum, text=claim)
    if audit.verdict is Verdict.INCONCLUSIVE:
        claim = join_sentences(claim, say("This is neither a pass nor a failure."))
    return join_sentences(claim, *limits_of_pass(audit))


def _claim(audit: AuditRecord) -> str:
    if audit.verdict is Verdict.NOT_ASSESSED:
        return why_unassessed(audit)
    if audit.verdict is Verdict.INCONCLUSIVE:
        return why_inconclusive(audit)
    main = main_comparison(audit) or audit.comparisons[0]
    names = names_in(audit, main)
    if audit.verdict is Verdict.WITHIN and len(audit.comparisons) > 1:
        claim = Phrase("With {level} confidence, every gap that was tested is within the limits.")
    elif audit.verdict is Verdict.WITHIN:
        claim = Phrase(
            "With {level} confidence, the gap between {group} and {reference} is within the limits."
        )
    elif _may_be_noise(main):
        claim = Phrase(
            "With {level} confidence, a case’s result differs between {group} and {reference} by "
            "more than the limit allows, be it through the group or by chance."
        )
    elif side := _side_that_fares_worse(audit, main):
        claim = Phrase(
            "With {level} confidence, results are worse for {group} than for {reference}, by more "
            "than the limit allows."
        )
        if side > 0:
            names = {"group": names["reference"], "reference": names["group"]}
    else:
        claim = Phrase(
            "With {level} confidence, {group} and {reference} differ by more than the limit allows."
        )
    return claim(level=confidence(audit), **names)


def _may_be_noise(comparison: Comparison) -> bool:
    """Tell whether every breach is a change within cases that were scored only once."""
    breaches = [finding for finding in comparison.findings if finding.verdict is Verdict.OUTSIDE]
    return bool(breaches) and all(
        isinstance(f, NamedFinding) and f.cases and f.cases.noise is None for f in breaches
    )


def _side_that_fares_worse(audit: AuditRecord, comparison: Comparison) -> int:
    """Return -1 for the group and 1 for the reference, or 0 unless every breach points one way."""
    if is_side_uncertain(audit):
        return 0
    sides = set()
    for finding in comparison.findings:
        if finding.verdict is not Verdict.OUTSIDE:
            continue
        bounds = drawn_bounds(finding)
        low, high = ends(bounds) if bounds else (-math.inf, math.inf)
        measure = finding.measure if isinstance(finding, NamedFinding) else ""
        if finding is comparison.impact_ratio:
            sides.add((low > 1) - (high < 1))
        elif finding is comparison.distance:
            better = -1 if audit.policy.lower_is_better else 1
            sides.add(better * score_direction(audit, comparison))
        elif measure == "adverse_ratio":
            sides.add((high < 1) - (low > 1))
        elif measure == "wrong_denials":
            sides.add((high < 0) - (low > 0))
    return sides.pop() if len(sides) == 1 else 0


def coverage(audit: AuditRecord) -> str:
    """Say which measures and people the verdict covers, and which factors were held equal."""
    if audit.verdict is Verdict.NOT_ASSESSED:
        return ""
    singles = [safe_text(a.name) for a in audit.attributes if len(a.columns) == 1]
    if len(singles) < len(audit.attributes):
        singles.append(say("their combinations"))
    slots = {"measures": join_list(_tested_measures(audit)), "attributes": join_list(singles)}
    sentence = say("This covers {measures}, by {attributes}.", **slots)
    if audit.design and audit.design.controls:
        controls = (
            say("bands of {column}", column=safe_text(c.name)) if c.banded else safe_text(c.name)
            for c in audit.design.controls
        )
        sentence = say(
            "This covers {measures}, by {attributes}, with {controls} held equal.",
            controls=join_list(controls, 20),
            **slots,
        )
    strata = say(
        "Each {column} was tested, and everyone together.", column=safe_text(audit.columns.by or "")
    )
    return join_sentences(sentence, strata * bool(audit.strata), *choices_behind_pass(audit))


def choices_behind_pass(audit: AuditRecord) -> Iterator[str]:
    """Say whom the issuer left out or merged, and what they changed after seeing a verdict."""
    for caveat in audit.caveats if audit.verdict is Verdict.WITHIN else ():
        if caveat.code in ISSUERS_CHOICES and not is_repeated_in_finest(audit, caveat):
            yield caveat_sentence(audit, caveat)


def is_repeated_in_finest(audit: AuditRecord, caveat: Caveat) -> bool:
    """Tell whether a caveat on, say, sex × race recurs for sex × race × age, and so can go."""
    *coarser, finest = audit.attributes
    pairs = {attribute.name for attribute in coarser if len(attribute.columns) > 1}
    repeated = any((c.code, c.attribute) == (caveat.code, finest.name) for c in audit.caveats)
    return caveat.attribute in pairs and repeated and caveat not in audit.doubts


def _tested_measures(audit: AuditRecord) -> list[str]:
    kinds = [finding.kind for finding in audit.findings if finding.limit is not None]
    of_cases = {kind.name for kind in kinds if kind.within_cases}
    kinds = [kind for kind in kinds if not kind.within_cases]
    names = []
    if any(kind.on != "scores" and not kind.needs_labels for kind in kinds):
        categories = any(kind.needs_categories for kind in kinds)
        if categories:
            names.append(say("the shares in {column}", column=quoted_name(audit, "decision")))
        if audit.outcome.chosen:
            by_cutoff = audit.outcome.cutoff is not None
            names.append(say("the share who meet the cutoff") if by_cutoff else rate_name(audit))
    if any(kind.on == "scores" and not kind.needs_labels for kind in kinds):
        names.append(say("the gap in {score}", score=score_name(audit)))
    if any(kind.needs_labels for kind in kinds):
        names.append(say("errors against {column}", column=quoted_name(audit, "label")))
    names += [say("the change within a case")] * ("paired_gap" in of_cases)
    names += [say("the decisions that flip")] * ("flip_rate" in of_cases)
    return names


def limits_of_pass(audit: AuditRecord) -> Iterator[str]:
    """Say what a pass does not cover or takes on trust, where that could change its meaning."""
    yield far_apart_warning(audit)
    if audit.verdict is not Verdict.WITHIN:
        return
    yield from _people_left_out(audit)
    yield from _tails_left_out(audit)
    if any(f.limit and f.cases and (f.cases.noise or 0) > f.limit for f in case_findings(audit)):
        yield say(
            "A case’s rows within one group differ by more than the limit. If they are under "
            "different names, this does not show that each name is treated alike."
        )
    differing = [comparison for comparison in audit.comparisons if _differs_elsewhere(comparison)]
    if differing and not audit.policy.max_total_variation:
        pair = max(differing, key=lambda c: (c.variation and c.variation.estimate) or 0)
        yield say("The other categories have no limit, and they differ.")
        yield widest_category(audit, pair)
    parts = audit, *(stratum.audit for stratum in audit.strata)
    if count := len({doubt.code for part in parts for doubt in part.doubts}):
        yield Plural(
            "The issuer set aside {count} question that would have held this pass back.",
            "The issuer set aside {count} questions that would have held this pass back.",
        )(count)


def _people_left_out(audit: AuditRecord) -> Iterator[str]:
    """Say what share of the people a pass leaves out, if it is more than the policy allows."""
    read, by = audit.rows.read, safe_text(audit.columns.by or "")
    no_group = max(attribute.unknown for attribute in audit.attributes)
    no_stratum = (
        read - sum(stratum.audit.rows.read for stratum in audit.strata) if audit.strata else 0
    )
    for count, sentence in (
        (no_group, Phrase("That leaves out {share} of the people, whose group is unknown.")),
        (no_stratum, Phrase("That leaves out {share} of the people, whose {column} is unknown.")),
    ):
        if count > audit.policy.max_missing_share * read:
            yield sentence(share=share(count, read), column=by)
    phrase = (
        Phrase("Those of unknown {column}, who are left out, hold {share} of the weight."),
        Phrase("Those of unknown {column}, who are left out, have {share} of the rows."),
    )[not audit.columns.weight]
    # Few people can hold much of the weight.
    for caveat in audit.caveats:
        held = caveat.weight_share or 0
        if caveat.code == "unknown_group" and held > audit.policy.max_missing_share:
            yield phrase(column=safe_text(caveat.attribute or ""), share=share(held, 1))


def _tails_left_out(audit: AuditRecord) -> Iterator[str]:
    policy = audit.policy
    if not (policy.trim and policy.max_distance):
        return
    yield say(
        "That leaves out the lowest and the highest {share} of each group’s scores.",
        share=percent(policy.trim),
    )
    tails = [
        (gap, comparison)
        for comparison in audit.comparisons
        if comparison.distance and comparison.distance.tails
        for _, gap in comparison.distance.tails
    ]
    gap, pair = max(tails, key=lambda tail: abs(tail[0]), default=(0, None))
    if pair and abs(gap) > policy.max_distance:
        yield say(
            "At one of those ends, {group} and {reference} differ by about {gap}, which is beyond "
            "the limit.",
            gap=distance_rounder(audit).point(abs(gap)),
            **names_in(audit, pair),
        )


def _differs_elsewhere(comparison: Comparison) -> bool:
    """Tell whether the categories are shown to differ by more than the favorable rates do."""
    variation, error = comparison.variation, comparison.balanced_error_rate.estimate
    if not (variation and variation.corrected_bounds and error is not None):
        return False
    return (variation.corrected_bounds.low or 0) > abs(2 * error - 1)


def next_step(audit: AuditRecord, others: Sequence[AuditRecord] = ()) -> str:
    """Say what to do about the verdict. A pass also rests on a certificate's other audits."""
    part, stratum = deciding_part(audit)
    if audit.verdict is Verdict.WITHIN:
        step = say("The gaps that were tested need no action.")
        if any(any(limits_of_pass(passed)) for passed in (audit, *others)):
            step = say("Look into what this pass leaves out, above.")
        return join_sentences(step, say("Audit again when the model or the people change."))
    if audit.verdict is Verdict.OUTSIDE:
        return join_sentences(*_steps_for_a_breach(audit, stratum))
    if not any(finding.limit for finding in audit.findings):
        step = say("Decide how large a gap is acceptable, and audit again with that limit.")
        return join_sentences(step, meaning_of_a_limit(audit) if audit.scale else "")
    if steps := join_sentences(*ways_to_settle(audit, part)):
        return steps
    return say("Audit again with data on which every limit can be tested.")


def _steps_for_a_breach(audit: AuditRecord, stratum: str) -> Iterator[str]:
    by = safe_text(audit.columns.by or "")
    if audit.strata and _strata_may_explain_gap(audit):
        yield say(
            "The gap may come from how the groups are spread over {column}. Decide whether that "
            "is a legitimate factor, and if so, audit with it held equal.",
            column=by,
        )
        yield advice(say("To hold it equal, give it as {flag_control}."))
        return
    if stratum:
        yield say("Start with {stratum}.", stratum=stratum)
    if (main := main_comparison(deciding_part(audit)[0])) and _may_be_noise(main):
        yield say("If the model’s answers vary, score each version several times, and audit again.")
    yield say(
        "Find out what causes the gap, and whether it is justified. If it is not, change the "
        "model or the process, and audit again."
    )


def _strata_may_explain_gap(audit: AuditRecord) -> bool:
    """Tell whether the pooled gap may come from how the groups are spread over the strata."""
    all_within = all(stratum.audit.verdict is Verdict.WITHIN for stratum in audit.strata)
    return audit.pooled.verdict is Verdict.OUTSIDE and (all_within or _is_reversed(audit))


def _is_reversed(audit: AuditRecord) -> bool:
    """Tell whether a pooled gap that is outside is within the limit or opposite in all strata."""

    def lean(part: AuditRecord, pair: Comparison, on_scores: bool) -> float | None:
        """Return the gap in units of the limit, with its sign."""
        groups = {g.name: g for a in part.attributes if a.name == pair.attribute for g in a.groups}
        group, reference = groups.get(pair.group), groups.get(pair.reference)
        if on_scores and (part.policy.trim or part.policy.scale == "log"):
            return None
        if on_scores and group and reference and group.profile and reference.profile:
            return (group.profile.mean - reference.profile.mean) / (part.policy.max_distance or 1)
        if on_scores or not (group and reference and group.favorable and reference.favorable):
            return None
        (k0, n0), (k1, n1) = group.favorable_share, reference.favorable_share
        return math.log(k0 * n1 / (k1 * n0)) / -math.log(part.policy.min_impact_ratio)

    for pair in audit.comparisons:
        for finding in pair.main_findings:
            if finding.verdict is not Verdict.OUTSIDE:
                continue
            pooled, *parts = (
                lean(part, pair, finding is pair.distance)
                for part in (audit, *(stratum.audit for stratum in audit.strata))
            )
            aligned = [math.copysign(1, pooled or 0) * part for part in parts if part is not None]
            if pooled and abs(pooled) > 1 and len(aligned) > 1 and max(aligned) < 1:
                return True
    return False

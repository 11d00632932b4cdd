"""The verdict in a sentence, with the comparison that mattered most.

{level} is the confidence. {names} is a space and a list in brackets, or empty if that is too long.
"""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat, Comparison, Verdict
from fairreport.report.document import Banner, Paragraph
from fairreport.report.sections.open_questions import (
    beyond_the_verdict,
    short_reason,
    shown_and_open,
    way_forward,
)
from fairreport.report.truncation import (
    by_concern,
    most_telling,
    only_other_pairs,
    strata_by_concern,
)
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import confidence, finding_paragraphs, pair_name
from fairreport.report.wording.rounding import share
from fairreport.report.wording.scope import (
    design_paragraphs,
    proof_sentence,
    unjudged,
    weight_left_out,
)
from fairreport.report.wording.translation import Phrase, Plural, joined, say
from fairreport.report.wording.words import (
    advice,
    badge,
    group_name,
    headline,
    names_in,
    series,
    shown,
)
from fairreport.settings.caveat_codes import SHOWN_GAPS

PAIR_WITHIN = {
    "scores": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is within the limit on "
        "scores."
    ),
    "rates": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is within the limit on "
        "favorable rates."
    ),
    "both": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is within both limits."
    ),
    "many": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is within every limit."
    ),
}
ALL_WITHIN = {
    "scores": Phrase(
        "With {level} confidence, the gap between every group and its reference is within the "
        "limit on scores."
    ),
    "rates": Phrase(
        "With {level} confidence, the gap between every group and its reference is within the "
        "limit on favorable rates."
    ),
    "both": Phrase(
        "With {level} confidence, the gap between every group and its reference is within both "
        "limits."
    ),
    "many": Phrase(
        "With {level} confidence, the gap between every group and its reference is within every "
        "limit."
    ),
}
INCLUDED_WITHIN = {
    "scores": Phrase(
        "With {level} confidence, the gap between every included group and its reference is "
        "within the limit on scores."
    ),
    "rates": Phrase(
        "With {level} confidence, the gap between every included group and its reference is "
        "within the limit on favorable rates."
    ),
    "both": Phrase(
        "With {level} confidence, the gap between every included group and its reference is "
        "within both limits."
    ),
    "many": Phrase(
        "With {level} confidence, the gap between every included group and its reference is "
        "within every limit."
    ),
}
ASSESSED_WITHIN = {
    "scores": Phrase("Every comparison that was assessed is within the limit on scores."),
    "rates": Phrase("Every comparison that was assessed is within the limit on favorable rates."),
    "both": Phrase("Every comparison that was assessed is within both limits."),
    "many": Phrase("Every comparison that was assessed is within every limit."),
}
PAIR_OUTSIDE = {
    "scores": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is outside the limit "
        "on scores."
    ),
    "rates": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is outside the limit "
        "on favorable rates."
    ),
    "both": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is outside both limits."
    ),
    "many": Phrase(
        "With {level} confidence, the gap between {group} and {reference} is outside at least "
        "one limit."
    ),
}
SOME_OUTSIDE = {
    # Translators: {names} is a space and a list in brackets, or nothing.
    "scores": Plural(
        "With {level} confidence, {count} of {total} comparisons{names} is outside the limit on "
        "scores.",
        "With {level} confidence, {count} of {total} comparisons{names} are outside the limit on "
        "scores.",
    ),
    "rates": Plural(
        "With {level} confidence, {count} of {total} comparisons{names} is outside the limit on "
        "favorable rates.",
        "With {level} confidence, {count} of {total} comparisons{names} are outside the limit on "
        "favorable rates.",
    ),
    "both": Plural(
        "With {level} confidence, {count} of {total} comparisons{names} is outside both limits.",
        "With {level} confidence, {count} of {total} comparisons{names} are outside both limits.",
    ),
    "many": Plural(
        "With {level} confidence, {count} of {total} comparisons{names} is outside at least one "
        "limit.",
        "With {level} confidence, {count} of {total} comparisons{names} are outside at least one "
        "limit.",
    ),
}
PAIR_OPEN = {
    "scores": Phrase(
        "The data do not show whether the gap between {group} and {reference} is within the "
        "limit on scores."
    ),
    "rates": Phrase(
        "The data do not show whether the gap between {group} and {reference} is within the "
        "limit on favorable rates."
    ),
    "both": Phrase(
        "The data do not show whether the gap between {group} and {reference} is within both "
        "limits."
    ),
    "many": Phrase(
        "The data do not show whether the gap between {group} and {reference} is within every "
        "limit."
    ),
}
SOME_OPEN = {
    "scores": Phrase(
        "For {count} of {total} comparisons{names}, the data do not show whether the gap is "
        "within the limit on scores."
    ),
    "rates": Phrase(
        "For {count} of {total} comparisons{names}, the data do not show whether the gap is "
        "within the limit on favorable rates."
    ),
    "both": Phrase(
        "For {count} of {total} comparisons{names}, the data do not show whether the gap is "
        "within both limits."
    ),
    "many": Phrase(
        "For {count} of {total} comparisons{names}, the data do not show whether the gap is "
        "within every limit."
    ),
}

_OBSTACLES = {
    "distance_untested": Phrase("But the limit on scores could not be tested without scores."),
    "labels_untested": Phrase("But a limit that needs labels could not be tested."),
    "cutoff_favors_all": Phrase("But every score passes the cutoff."),
    "nothing_compared": Phrase("But one attribute has no groups left to compare."),
    "too_many_unmatched": Phrase("But too many people have no match in the reference."),
    "pairs_unproven": Phrase("But that is not shown for every other pair of groups."),
}
_ANSWERED_EITHER_WAY = (
    "decision_name",
    "label_name",
    "score_name",
    "unknown_decide",
    "blanks_decide",
    "odd_codes",
    "too_many_unknown",
    "unknown_as_group",
)
_MOST_REASONS = 3
_FOCUS = {
    Verdict.OUTSIDE: Phrase("The clearest case is {group} against {reference}."),
    Verdict.WITHIN: Phrase("The closest to a limit is {group} against {reference}."),
    Verdict.INCONCLUSIVE: Phrase(
        "The open case nearest to outside is {group} against {reference}."
    ),
    Verdict.NOT_ASSESSED: Phrase("The widest gap is {group} against {reference}."),
}


def banner(audit: AuditRecord, said: Sequence[Caveat] | None = None) -> Banner:
    """For a stratum, `said` has the whole audit's caveats. Neither they nor the design repeat."""
    focus = None if audit.strata else most_telling(audit)
    paragraphs = finding_paragraphs(audit, focus) if focus else ()
    if audit.strata:
        paragraphs = tuple(_case_among_strata(audit))
    sentence = verdict_sentence(audit)
    if focus and len(audit.comparisons) > 1 and not only_other_pairs(audit):
        pointer = _FOCUS[focus.verdict]
        if sum(comparison.verdict is focus.verdict for comparison in audit.comparisons) == 1:
            pointer = Phrase("What follows is for {group} against {reference}.")
        sentence = joined(sentence, pointer(**names_in(audit, focus)))
    doubts = tuple(_doubt(audit, doubt) for doubt in audit.open_doubts if doubt not in (said or ()))
    whole = (*way_forward(audit), *design_paragraphs(audit))
    return Banner(
        headline(audit.verdict),
        sentence,
        (*doubts, *paragraphs, *([] if said is not None else whole)),
    )


def _case_among_strata(audit: AuditRecord) -> Iterator[Paragraph]:
    """The figures behind the verdict: the pooled ones if they give it, or the worst stratum's."""
    by, worst = shown(audit.columns.by or ""), strata_by_concern(audit)[0]
    pooled = audit.pooled.verdict is audit.verdict
    part = audit.pooled if pooled else worst.audit
    focus = most_telling(part)
    if not (focus and focus.verdict is audit.verdict):
        return
    place = {"column": by, "stratum": shown(worst.name)}
    pointer = Phrase("What follows is for {group} against {reference}, in {column} {stratum}.")
    if pooled:
        pointer = Phrase("What follows is for {group} against {reference}, with everyone pooled.")
    yield Paragraph(pointer(**place, **names_in(part, focus)))
    yield from finding_paragraphs(part, focus)
    if audit.verdict is not Verdict.OUTSIDE:
        return
    if worst.audit.verdict is Verdict.OUTSIDE:
        step = say("Start with {column} {stratum}, where the gap is clearest.", **place)
    elif _may_be_the_mix(audit):
        return  # The verdict's sentence has the step.
    else:
        unclear = say(
            "No one {column} is shown to be outside, which does not clear any.", column=by
        )
        how = say(
            "To see whether the gap remains with {column} held equal, give it as {flag_control}.",
            column=by,
        )
        step = joined(unclear, advice(how, _held_equal(by)))
    yield Paragraph(step, say("Next step."))


def _held_equal(column: str) -> str:
    return say(
        "An audit with {column} held equal would show whether the gap remains.", column=column
    )


def _doubt(audit: AuditRecord, caveat: Caveat) -> Paragraph:
    escape = say("If all is as it should be, add {code} to {flag_dismiss}.", code=caveat.code)
    if caveat.code in SHOWN_GAPS:
        escape = say("To pass despite it, add {code} to {flag_dismiss}.", code=caveat.code)
    # Where a setting can state the truth either way, there is nothing to dismiss.
    stated = caveat.code in _ANSWERED_EITHER_WAY
    return Paragraph(
        joined(caveat_sentence(audit, caveat), "" if stated else advice(escape)), say("In doubt.")
    )


def verdict_line(audit: AuditRecord) -> str:
    unsettled = [stratum for stratum in audit.strata if stratum.audit.verdict is not Verdict.WITHIN]
    if [each.audit.verdict for each in unsettled] == [Verdict.OUTSIDE]:
        unsettled = []  # The sentence names its pairs.
    reasons = (f"{shown(each.name)}: {short_reason(each.audit)}" for each in unsettled)
    return joined(
        f"{headline(audit.verdict).word}. {verdict_sentence(audit)}",
        *(reasons if len(unsettled) <= _MOST_REASONS else ()),
    )


def _left_out(audit: AuditRecord) -> Iterator[str]:
    """`within` says so itself when it leaves out many people."""
    read, by = audit.rows.read, shown(audit.columns.by or "")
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
    yield from weight_left_out(audit)


def _strata_sentences(audit: AuditRecord) -> Iterator[str]:
    by, pooled = shown(audit.columns.by or ""), audit.pooled.verdict
    sentence = Phrase("By {column}, the verdict is {verdict} for {names}.")
    for verdict in (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN):
        if names := [
            shown(stratum.name) for stratum in audit.strata if stratum.audit.verdict is verdict
        ]:
            yield sentence(column=by, verdict=badge(verdict).word, names=series(names, most=4))
            sentence = Phrase("It is {verdict} for {names}.")
    if pooled is Verdict.OUTSIDE:
        yield say("With everyone pooled it is outside for {pairs}.", pairs=_pairs_outside(audit))
    else:
        yield say("With everyone pooled it is {verdict}.", verdict=badge(pooled).word)
    worst = strata_by_concern(audit)[0]
    if worst.audit.verdict is Verdict.OUTSIDE:
        yield say(
            "In {column} {stratum}, it is outside for {pairs}.",
            column=by,
            stratum=shown(worst.name),
            pairs=_pairs_outside(worst.audit),
        )
    if audit.open_doubts:
        yield say("None can be within while the table’s meaning is in doubt.")
    if _may_be_the_mix(audit):
        yield say(
            "The pooled gap may come from how the groups are spread over {column}.", column=by
        )
        how = say("If that is a legitimate factor, hold it equal with {flag_control}.")
        yield advice(how, say("Whether that is a legitimate factor is not judged here."))
    elif pooled is not Verdict.OUTSIDE and worst.audit.verdict is Verdict.OUTSIDE:
        yield say("Pooling hides that gap.")
    elif audit.verdict is Verdict.WITHIN:
        yield proof_sentence(audit)
        yield from _left_out(audit)


def _pairs_outside(audit: AuditRecord) -> str:
    ranked = by_concern(audit.pooled, audit.all_comparisons)
    return series((pair_name(audit, c) for c in ranked if c.verdict is Verdict.OUTSIDE), most=2)


def _may_be_the_mix(audit: AuditRecord) -> bool:
    all_within = all(stratum.audit.verdict is Verdict.WITHIN for stratum in audit.strata)
    return audit.pooled.verdict is Verdict.OUTSIDE and (all_within or _is_reversed(audit))


def _is_reversed(audit: AuditRecord) -> bool:
    """Whether a pooled gap that is outside its limit is absent or opposite in every stratum."""

    def lean(part: AuditRecord, pair: Comparison, on_scores: bool) -> float | None:
        """The gap in units of the limit, with its sign."""
        groups = {g.name: g for a in part.attributes if a.name == pair.attribute for g in a.groups}
        own, other = groups.get(pair.group), groups.get(pair.reference)
        if on_scores and (part.policy.trim or part.policy.scale == "log"):
            return None
        if on_scores and own and other and own.profile and other.profile:
            return (own.profile.mean - other.profile.mean) / (part.policy.max_distance or 1)
        if on_scores or not (own and other and own.favorable and other.favorable):
            return None
        (k0, n0), (k1, n1) = own.favorable_share, other.favorable_share
        return math.log(k0 * n1 / (k1 * n0)) / -math.log(part.policy.min_impact_ratio)

    for pair in audit.comparisons:
        for found in (
            finding for finding in pair.main_findings if finding.verdict is Verdict.OUTSIDE
        ):
            pooled, *parts = (
                lean(each, pair, found is pair.distance)
                for each in (audit, *(stratum.audit for stratum in audit.strata))
            )
            seen = [math.copysign(1, pooled or 0) * part for part in parts if part is not None]
            if pooled and abs(pooled) > 1 and len(seen) > 1 and max(seen) < 1:
                return True
    return False


def verdict_sentence(audit: AuditRecord) -> str:
    return joined(_claim(audit), beyond_the_verdict(audit), *unjudged(audit), _dismissed(audit))


def _dismissed(audit: AuditRecord) -> str:
    parts = audit, *(stratum.audit for stratum in audit.strata)
    count = len({doubt.code for part in parts for doubt in part.doubts})
    said = Plural(
        "The pass rests on {count} doubt that the issuer set aside, which is among the caveats.",
        "The pass rests on {count} doubts that the issuer set aside, which are among the caveats.",
    )
    return said(count) if count and audit.verdict is Verdict.WITHIN else ""


def _claim(audit: AuditRecord) -> str:
    if audit.strata:
        return joined(*_strata_sentences(audit))
    if audit.verdict is Verdict.NOT_ASSESSED:
        if not any(finding.limit for finding in audit.findings) and not (
            audit.policy.max_distance or audit.outcome.chosen
        ):
            return say("No limit applies, so the groups are described and not judged.")
        if all(
            attribute.group(attribute.reference).status == "too_small"
            and not attribute.reference_picked
            for attribute in audit.attributes
        ):
            return say("No comparison could be made: the reference has too little data.")
        if any(caveat.code == "too_many_unmatched" for caveat in audit.caveats):
            return say("No comparison could be made: nobody has a match in the reference.")
        return say("No comparison could be made: too few groups are large enough and not excluded.")
    if only_other_pairs(audit):
        return joined(*_about_other_pairs(audit))
    if audit.verdict is Verdict.INCONCLUSIVE and (partly := shown_and_open(audit)):
        return partly
    limits, total = _limits(audit), len(audit.comparisons)
    alike = [comparison for comparison in audit.comparisons if comparison.verdict is audit.verdict]
    names = series((group_name(audit, c.attribute, c.group) for c in alike), most=4)
    slots: dict[str, object] = {"level": confidence(audit), "count": len(alike), "total": total}
    slots |= names_in(audit, audit.comparisons[0]) | {"names": f" ({names})" * (len(names) < 120)}
    if audit.verdict is Verdict.WITHIN:
        several = ALL_WITHIN if len(alike) == total else INCLUDED_WITHIN
        claim = (several if total > 1 else PAIR_WITHIN)[limits]
        return joined(claim(**slots), proof_sentence(audit), *_left_out(audit))
    if audit.verdict is Verdict.OUTSIDE:
        breached = _limits(audit, among=alike)
        outside = SOME_OUTSIDE if total > 1 else PAIR_OUTSIDE
        return joined(outside[breached](**slots), _further_pairs(audit, audit.other_pairs))
    if alike:
        doubt = (SOME_OPEN if total > 1 else PAIR_OPEN)[limits]
        return joined(doubt(**slots), say("That is neither a pass nor a failure."))
    if audit.open_doubts and all(doubt.code in SHOWN_GAPS for doubt in audit.open_doubts):
        return say("The verdict is held back by a gap that the limits do not cover.")
    if audit.open_doubts:
        return say("The verdict is held back until a doubt about the table is settled.")
    obstacles = (_OBSTACLES[caveat.code]() for caveat in audit.caveats if caveat.code in _OBSTACLES)
    reason = next(obstacles, say("But some groups have too little data to assess."))
    return joined(ASSESSED_WITHIN[limits](), reason)


def _about_other_pairs(audit: AuditRecord) -> Iterator[str]:
    pair = most_telling(audit)
    assert pair
    claim = PAIR_OUTSIDE[_limits(audit, among=[pair])]
    yield claim(level=confidence(audit), **names_in(audit, pair))
    yield _further_pairs(
        audit, [other_pair for other_pair in audit.other_pairs if other_pair is not pair]
    )
    yield say(
        "Every pair of groups counts, because the data picked the reference, {reference}.",
        reference=group_name(audit, pair.attribute, audit.attribute(pair.attribute).reference),
    )


def _further_pairs(audit: AuditRecord, pairs: Sequence[Comparison]) -> str:
    also = Plural("{pairs} is outside too.", "{pairs} are outside too.")
    names = series((pair_name(audit, each) for each in pairs), most=4)
    return also(len(pairs), pairs=names) if pairs else ""


def _limits(audit: AuditRecord, among: list[Comparison] | None = None) -> str:
    """The key of the limits that were tested, or of those that some comparisons are outside."""
    if audit.comparisons[0].limited_findings:
        return "many"
    if among is None:
        scores, outcomes = bool(audit.scale and audit.policy.max_distance), audit.outcome.chosen
    else:
        scores = any(c.distance and c.distance.verdict is Verdict.OUTSIDE for c in among)
        outcomes = any(c.impact_ratio.verdict is Verdict.OUTSIDE for c in among)
        each_both = all(f.verdict is Verdict.OUTSIDE for c in among for f in c.findings)
        if scores and outcomes and not each_both:
            return "many"
    if scores and outcomes:
        return "both"
    return "scores" if scores else "rates"

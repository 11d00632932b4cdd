"""The verdict's box: its sentence, what that does not cover, and the main finding.

In the claims, {level} is the confidence. {names} is a space and a list in brackets, or empty if
that is too long.
"""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord, Control
from fairreport.records.findings import Caveat, Comparison, Verdict
from fairreport.report.document import Banner, Paragraph
from fairreport.report.sections.open_questions import (
    far_apart_warning,
    verdict_reason,
    ways_to_settle,
    within_and_open,
)
from fairreport.report.truncation import (
    by_concern,
    main_comparison,
    only_other_pairs_outside,
    strata_by_concern,
)
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import (
    confidence,
    finding_paragraphs,
    pair_name,
    widest_category,
)
from fairreport.report.wording.rounding import distance_rounder, percent, share
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say, say_count
from fairreport.report.wording.words import (
    advice,
    badge,
    group_name,
    headline_badge,
    join_list,
    names_in,
    people,
    people_or_ids,
    safe_text,
)
from fairreport.settings.caveat_codes import SHOWN_GAPS

_PAIR_WITHIN = {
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
_ALL_WITHIN = {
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
_INCLUDED_WITHIN = {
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
_ASSESSED_WITHIN = {
    "scores": Phrase("Every comparison that was assessed is within the limit on scores."),
    "rates": Phrase("Every comparison that was assessed is within the limit on favorable rates."),
    "both": Phrase("Every comparison that was assessed is within both limits."),
    "many": Phrase("Every comparison that was assessed is within every limit."),
}
_PAIR_OUTSIDE = {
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
_SOME_OUTSIDE = {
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
_PAIR_OPEN = {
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
_SOME_OPEN = {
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
_MISSING_CODES = {
    "unknown_group",
    *(f"missing_{kind}" for kind in ("scores", "decisions", "labels", "controls")),
}


def banner(audit: AuditRecord, parent_caveats: Sequence[Caveat] | None = None) -> Banner:
    """Make the verdict's box.

    For a stratum, give the whole audit's caveats. They and the design are then not repeated.
    """
    focus = None if audit.strata else main_comparison(audit)
    paragraphs = finding_paragraphs(audit, focus) if focus else ()
    if audit.strata:
        paragraphs = tuple(_strata_paragraphs(audit))
    sentence = verdict_sentence(audit)
    if focus and len(audit.comparisons) > 1 and not only_other_pairs_outside(audit):
        pointer = _FOCUS[focus.verdict]
        if sum(comparison.verdict is focus.verdict for comparison in audit.comparisons) == 1:
            pointer = Phrase("What follows is for {group} against {reference}.")
        sentence = join_sentences(sentence, pointer(**names_in(audit, focus)))
    doubts = tuple(
        _doubt_paragraph(audit, doubt)
        for doubt in audit.open_doubts
        if doubt not in (parent_caveats or ())
    )
    whole = (*ways_to_settle(audit), *_design_paragraphs(audit))
    return Banner(
        headline_badge(audit.verdict),
        sentence,
        (*doubts, *paragraphs, *([] if parent_caveats is not None else whole)),
    )


def _strata_paragraphs(audit: AuditRecord) -> Iterator[Paragraph]:
    """Yield the pooled figures if they give the verdict, or else the worst stratum's."""
    by, worst = safe_text(audit.columns.by or ""), strata_by_concern(audit)[0]
    pooled = audit.pooled.verdict is audit.verdict
    part = audit.pooled if pooled else worst.audit
    focus = main_comparison(part)
    if not (focus and focus.verdict is audit.verdict):
        return
    place = {"column": by, "stratum": safe_text(worst.name)}
    pointer = Phrase("What follows is for {group} against {reference}, in {column} {stratum}.")
    if pooled:
        pointer = Phrase("What follows is for {group} against {reference}, with everyone pooled.")
    yield Paragraph(pointer(**place, **names_in(part, focus)))
    yield from finding_paragraphs(part, focus)
    if audit.verdict is not Verdict.OUTSIDE:
        return
    if worst.audit.verdict is Verdict.OUTSIDE:
        step = say("Start with {column} {stratum}, where the gap is clearest.", **place)
    elif _strata_may_explain_gap(audit):
        return  # The verdict's sentence has the step.
    else:
        unclear = say(
            "No one {column} is shown to be outside, which does not clear any.", column=by
        )
        how = say(
            "To see whether the gap remains with {column} held equal, give it as {flag_control}.",
            column=by,
        )
        step = join_sentences(unclear, advice(how, _suggest_control(by)))
    yield Paragraph(step, say("Next step."))


def _suggest_control(column: str) -> str:
    return say(
        "An audit with {column} held equal would show whether the gap remains.", column=column
    )


def _doubt_paragraph(audit: AuditRecord, caveat: Caveat) -> Paragraph:
    escape = say("If all is as it should be, add {code} to {flag_dismiss}.", code=caveat.code)
    if caveat.code in SHOWN_GAPS:
        escape = say("To pass despite it, add {code} to {flag_dismiss}.", code=caveat.code)
    # Where a setting can state the truth either way, there is nothing to dismiss.
    stated = caveat.code in _ANSWERED_EITHER_WAY
    return Paragraph(
        join_sentences(caveat_sentence(audit, caveat), "" if stated else advice(escape)),
        say("In doubt."),
    )


def verdict_line(audit: AuditRecord) -> str:
    """State an audit's verdict in one line, with the reasons of a few unsettled strata."""
    unsettled = [stratum for stratum in audit.strata if stratum.audit.verdict is not Verdict.WITHIN]
    if [stratum.audit.verdict for stratum in unsettled] == [Verdict.OUTSIDE]:
        unsettled = []  # The sentence names its pairs.
    reasons = (
        f"{safe_text(stratum.name)}: {verdict_reason(stratum.audit)}" for stratum in unsettled
    )
    return join_sentences(
        f"{headline_badge(audit.verdict).word}. {verdict_sentence(audit)}",
        *(reasons if len(unsettled) <= _MOST_REASONS else ()),
    )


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
    yield from _weight_left_out(audit)


def _strata_sentences(audit: AuditRecord) -> Iterator[str]:
    by, pooled = safe_text(audit.columns.by or ""), audit.pooled.verdict
    sentence = Phrase("By {column}, the verdict is {verdict} for {names}.")
    for verdict in (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN):
        if names := [
            safe_text(stratum.name) for stratum in audit.strata if stratum.audit.verdict is verdict
        ]:
            yield sentence(column=by, verdict=badge(verdict).word, names=join_list(names, most=4))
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
            stratum=safe_text(worst.name),
            pairs=_pairs_outside(worst.audit),
        )
    if audit.open_doubts:
        yield say("None can be within while the table’s meaning is in doubt.")
    if _strata_may_explain_gap(audit):
        yield say(
            "The pooled gap may come from how the groups are spread over {column}.", column=by
        )
        how = say("If that is a legitimate factor, hold it equal with {flag_control}.")
        yield advice(how, say("Whether that is a legitimate factor is not judged here."))
    elif pooled is not Verdict.OUTSIDE and worst.audit.verdict is Verdict.OUTSIDE:
        yield say("Pooling hides that gap.")
    elif audit.verdict is Verdict.WITHIN:
        yield _proof_sentence(audit)
        yield from _people_left_out(audit)


def _pairs_outside(audit: AuditRecord) -> str:
    ranked = by_concern(audit.pooled, audit.all_comparisons)
    return join_list((pair_name(audit, c) for c in ranked if c.verdict is Verdict.OUTSIDE), most=2)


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


def verdict_sentence(audit: AuditRecord) -> str:
    """State what the verdict claims, and what it does not cover."""
    return join_sentences(
        _claim(audit), far_apart_warning(audit), *_not_covered(audit), _dismissed_doubts(audit)
    )


def _dismissed_doubts(audit: AuditRecord) -> str:
    parts = audit, *(stratum.audit for stratum in audit.strata)
    count = len({doubt.code for part in parts for doubt in part.doubts})
    phrase = Plural(
        "The pass rests on {count} doubt that the issuer set aside, which is among the caveats.",
        "The pass rests on {count} doubts that the issuer set aside, which are among the caveats.",
    )
    return phrase(count) if count and audit.verdict is Verdict.WITHIN else ""


def _claim(audit: AuditRecord) -> str:
    if audit.strata:
        return join_sentences(*_strata_sentences(audit))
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
    if only_other_pairs_outside(audit):
        return join_sentences(*_about_other_pairs(audit))
    if audit.verdict is Verdict.INCONCLUSIVE and (partly := within_and_open(audit)):
        return partly
    limits, total = _limits_key(audit), len(audit.comparisons)
    deciding = [
        comparison for comparison in audit.comparisons if comparison.verdict is audit.verdict
    ]
    names = join_list((group_name(audit, c.attribute, c.group) for c in deciding), most=4)
    slots: dict[str, object] = {"level": confidence(audit), "count": len(deciding), "total": total}
    slots |= names_in(audit, audit.comparisons[0]) | {"names": f" ({names})" * (len(names) < 120)}
    if audit.verdict is Verdict.WITHIN:
        several = _ALL_WITHIN if len(deciding) == total else _INCLUDED_WITHIN
        claim = (several if total > 1 else _PAIR_WITHIN)[limits]
        return join_sentences(claim(**slots), _proof_sentence(audit), *_people_left_out(audit))
    if audit.verdict is Verdict.OUTSIDE:
        breached = _limits_key(audit, among=deciding)
        outside = _SOME_OUTSIDE if total > 1 else _PAIR_OUTSIDE
        return join_sentences(outside[breached](**slots), _further_pairs(audit, audit.other_pairs))
    if deciding:
        doubt = (_SOME_OPEN if total > 1 else _PAIR_OPEN)[limits]
        return join_sentences(doubt(**slots), say("That is neither a pass nor a failure."))
    if audit.open_doubts and all(doubt.code in SHOWN_GAPS for doubt in audit.open_doubts):
        return say("The verdict is held back by a gap that the limits do not cover.")
    if audit.open_doubts:
        return say("The verdict is held back until a doubt about the table is settled.")
    obstacles = (_OBSTACLES[caveat.code]() for caveat in audit.caveats if caveat.code in _OBSTACLES)
    reason = next(obstacles, say("But some groups have too little data to assess."))
    return join_sentences(_ASSESSED_WITHIN[limits](), reason)


def _about_other_pairs(audit: AuditRecord) -> Iterator[str]:
    pair = main_comparison(audit)
    assert pair
    claim = _PAIR_OUTSIDE[_limits_key(audit, among=[pair])]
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
    names = join_list((pair_name(audit, pair) for pair in pairs), most=4)
    return also(len(pairs), pairs=names) if pairs else ""


def _limits_key(audit: AuditRecord, among: list[Comparison] | None = None) -> str:
    """Return the key of the limits that were tested, or that the given comparisons are outside."""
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


def _proof_sentence(audit: AuditRecord) -> str:
    """Say that a pass on the distance holds by a proved bound, if it does."""
    limit, parts = audit.policy.max_distance, (audit, *(stratum.audit for stratum in audit.strata))
    if not (limit and audit.verdict is Verdict.WITHIN):
        return ""
    if audit.method.name == "proved":
        return say("The bounds on the distance are proved for every distribution in the range.")
    judged = [c.distance for part in parts for c in part.comparisons if c.verdict is Verdict.WITHIN]
    if not all(distance and (distance.proved_bound or math.inf) < limit for distance in judged):
        return ""
    return say(
        "Each group’s distance from its reference is also within the limit by a bound that is "
        "proved for every distribution in the range."
    )


def _weight_left_out(audit: AuditRecord) -> Iterator[str]:
    """Say what share of the weight is of unknown group, since few people can hold much of it."""
    phrase = (
        Phrase("Those of unknown {column}, who are left out, hold {share} of the weight."),
        Phrase("Those of unknown {column}, who are left out, have {share} of the rows."),
    )[not audit.columns.weight]
    for caveat in audit.caveats:
        held = caveat.weight_share or 0
        if caveat.code == "unknown_group" and held > audit.policy.max_missing_share:
            yield phrase(column=safe_text(caveat.attribute or ""), share=share(held, 1))


def _not_covered(audit: AuditRecord) -> Iterator[str]:
    """Say what a pass does not cover: trimmed tails, and categories without a limit."""
    if audit.verdict is not Verdict.WITHIN:
        return
    policy = audit.policy
    if policy.trim and policy.max_distance:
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
                "In one of those tails the scores of {group} differ from those of {reference} by "
                "about {gap}, which is beyond the limit.",
                gap=distance_rounder(audit).signed(gap),
                **names_in(audit, pair),
            )
    differing = [comparison for comparison in audit.comparisons if _differs_elsewhere(comparison)]
    if differing and not policy.max_total_variation:
        pair = max(
            differing,
            key=lambda comparison: (comparison.variation and comparison.variation.estimate) or 0,
        )
        yield say("The other categories have no limit, and they differ.")
        yield widest_category(audit, pair)


def _differs_elsewhere(comparison: Comparison) -> bool:
    """Tell whether the categories are shown to differ by more than the favorable rates do."""
    variation, error = comparison.variation, comparison.balanced_error_rate.estimate
    if not (variation and variation.corrected_bounds and error is not None):
        return False
    return (variation.corrected_bounds.low or 0) > abs(2 * error - 1)


def _design_paragraphs(audit: AuditRecord) -> Iterator[Paragraph]:
    """Say what a verdict assumes of the weights, IDs, probabilities and controls."""
    if (design := audit.design) is None:
        return
    columns = audit.columns
    if columns.weight or columns.person:
        yield Paragraph(
            _evidence_sentences(audit, design.rows, design.effective_size), say("Evidence.")
        )
    for attribute, groups in columns.group_probabilities.items():
        assumption = say(
            "Groups by {attribute} are estimated from probabilities, in two ways, and a verdict "
            "needs both to agree. It assumes that the probabilities are well calibrated, and that "
            "being in a group and being likely to be in it move the score the same way. The data "
            "cannot show that.",
            attribute=safe_text(attribute),
        )
        if len(groups) > 2:
            third = say("It also assumes that no third group's probability moves the score.")
            assumption = join_sentences(assumption, third)
        known = say_count(
            "The known group was used for {count} row.",
            "The known group was used for {count} rows.",
            design.known_rows,
        )
        if any(
            alternative.basis == "corrected"
            for c in audit.comparisons
            for alternative in c.alternatives
        ):
            corrected = say(
                "A third estimate, which must agree too, corrects the probabilities by those rows. "
                "It assumes instead that they are a random part of all."
            )
            known = join_sentences(known, corrected)
        text = join_sentences(
            assumption, known if design.known_rows else "", *_allowance_sentences(audit)
        )
        yield Paragraph(text, say("Assumption."))
    if columns.control:
        claim = say(
            "The figures are for a whole group, and its strata may differ. That these factors are "
            "legitimate is the issuer’s claim, which this audit does not test."
        )
        yield Paragraph(
            join_sentences(_controls_sentence(design.controls), claim), say("Controls.")
        )


def _evidence_sentences(audit: AuditRecord, rows: int, effective: float) -> str:
    columns, slots = audit.columns, {"people": people_or_ids(audit, audit.rows.read)}
    sentences = []
    if columns.person:
        sentences.append(
            say_count(
                "The data have {count} row for {people}, by {column}.",
                "The data have {count} rows for {people}, by {column}.",
                rows,
                column=safe_text(columns.person),
                **slots,
            )
        )
    if columns.weight:
        sentences.append(say("Rows are weighted by {column}.", column=safe_text(columns.weight)))
    size, codes = (
        Phrase("The effective size is {people}."),
        {caveat.code for caveat in audit.caveats},
    )
    if audit.rows.used < audit.rows.read or "missing_controls" in codes:
        size = Phrase("The effective size of those who are used is {people}.")
    sentences.append(size(people=people(round(effective))))
    if columns.person and codes & _MISSING_CODES:
        sentences.append(
            say(
                "Where only some of a person’s rows are left out, that share of the person is "
                "counted."
            )
        )
    if columns.weight and not columns.person:
        sentences.append(say("Weights alone do not allow for a survey’s clusters."))
    return join_sentences(*sentences)


def _allowance_sentences(audit: AuditRecord) -> Iterator[str]:
    if audit.design is None or audit.design.allowance is None:
        return
    yield say(
        "The bounds allow for the probabilities to hide {share} of a gap.",
        share=percent(audit.design.allowance),
    )
    if audit.verdict is Verdict.WITHIN:
        parts = (part.design for part in (audit, *(stratum.audit for stratum in audit.strata)))
        most = min(
            part.largest_allowance or 0 for part in parts if part and part.allowance is not None
        )
        shown_share = max(math.floor(100 * most + 1e-9) / 100, audit.design.allowance)
        yield say("The verdict would hold up to {share}.", share=percent(shown_share))


def _controls_sentence(controls: Sequence[Control]) -> str:
    parts = {5: Phrase("fifth of {column}"), 10: Phrase("tenth of {column}")}
    exact = [safe_text(control.name) for control in controls if not control.banded]
    bands = [
        parts.get(control.equal_parts or 0, Phrase("band of {column}"))(
            column=safe_text(control.name)
        )
        for control in controls
        if control.banded
    ]
    if not bands:
        phrase = Phrase(
            "Each group is compared with people of the reference who have the same {controls}."
        )
    elif exact:
        phrase = Phrase(
            "Each group is compared with people of the reference who have the same {controls}, "
            "and are in the same {bands}. Differences inside a band remain."
        )
    else:
        phrase = Phrase(
            "Each group is compared with people of the reference who are in the same {bands}. "
            "Differences inside a band remain."
        )
    return phrase(controls=join_list(exact, most=20), bands=join_list(bands, most=20))

"""Each caveat as a sentence."""

from typing import Any

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.wording.doubts import DOUBTS, REMEDIES, figure_sentence
from fairreport.report.wording.rounding import (
    Rounder,
    distance_rounder,
    format_plain,
    in_hundred,
    percent,
    ratio_rounder,
    score_rounder,
    share,
)
from fairreport.report.wording.scope import SECTION_NAMES, column_with_label
from fairreport.report.wording.terms import MEASURE_NAMES, rate_words, setting_name
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say, say_count
from fairreport.report.wording.words import (
    advice,
    group_name,
    join_list,
    people,
    people_or_ids,
    safe_text,
)
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import MEASURES
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Condition

# A limit on a share holds for the people and for their weight.
_ALSO_BY_WEIGHT = ("too_many_missing", "too_many_unmatched")

# A row may use any slot that `caveat_sentence` fills.
CAVEATS: dict[CaveatCode, Phrase] = {
    **DOUBTS,
    "stratum_gap": Phrase(
        "The overall figure hides a gap that is shown to be beyond the limit. {finding}"
    ),
    "weightless_intersections": Phrase(
        "Every row of {spellings} has a weight of 0, so no comparison covers it."
    ),
    "weightless_groups": Phrase("Every row of {names} has a weight of 0."),
    "many_zero_weights": Phrase("Up to {portion} of the rows of {names} have a weight of 0."),
    "missing_controls": Plural(
        "{count} person ({share}) has no {controls}, and no adjusted finding covers them.",
        "{count} people ({share}) have no {controls}, and no adjusted finding covers them.",
    ),
    "unmatched": Plural(
        "{count} person ({share}) in {names} has no match in the reference, and no adjusted "
        "finding covers them.",
        "{count} people ({share}) in {names} have no match in the reference, and no adjusted "
        "finding covers them.",
    ),
    "unmatched_reference": Plural(
        "{count} person ({share}) in the reference, {names}, is nobody’s match.",
        "{count} people ({share}) in the reference, {names}, are nobody’s match.",
    ),
    "withheld": Phrase(
        "Some figures are withheld, since they would give away the values of fewer than "
        "{fewest_shown}. Every verdict is shown, and rests on everyone."
    ),
    "wide_limit": DOUBTS["limit_spans_range"],
    "policy_changed": Phrase(
        "The policy was changed after a verdict on these data had been shown. The limits may have "
        "been chosen to suit the result, so the stated confidence may not hold."
    ),
    "settings_corrected": Phrase(
        "After a verdict had been shown, the issuer restated what the table means or which part of "
        "it is audited: {settings}."
    ),
    "merged_groups": Phrase(
        "The policy merges {parts} into “{merged}”. The verdict covers them together, and says "
        "nothing of any one of them."
    ),
    "too_close": Phrase(
        "The scores of {names} match the reference’s far more closely than independent samples "
        "can. If a repair was fitted on these same people, or rows were copied, the bounds are "
        "invalid. Audit fresh data."
    ),
    "distance_untested": Phrase(
        "The policy limits the distance between scores, but the data have no scores."
    ),
    "labels_untested": Phrase(
        "The policy has a limit that could not be tested. Limits on errors need labels and a "
        "cutoff or decisions. Limits on calibration and distance need labels and scores."
    ),
    "unknown_could_change": Phrase(
        "The ratio’s verdict for {names} could change, depending on which groups the people of "
        "unknown {attribute} belong to."
    ),
    "no_pass_mark": Phrase(
        "Local Law 144 sets no pass mark, so the verdict is against this policy’s own limits. The "
        "law requires an independent auditor."
    ),
    "cutoff_favors_all": Phrase("Every score passes the cutoff, so the ratio says nothing."),
    "nothing_compared": Phrase("The exclusions leave no two groups of {attribute} to compare."),
    "nobody_favored": Phrase("Nobody has the favorable outcome."),
    "everybody_favored": Phrase("Everybody has the favorable outcome, so the rates cannot differ."),
    "range_unknown": Phrase(
        "The range of possible scores was not declared, so scores beyond those seen cannot be "
        "ruled out and no distance can be within a limit."
    ),
    "too_many_missing": Phrase(
        "More than {max_missing_share} of the values are missing for {names}, so a finding that "
        "needs them cannot be within its limit."
    ),
    "too_many_unmatched": Phrase(
        "For {names}, more than {max_missing_share} have no match in the reference or lack a "
        "value, so a finding cannot be within its limit."
    ),
    "weak_probabilities": Phrase(
        "For {names}, the probabilities say too little about who is in the group. They could hide "
        "nearly all of a gap, so no finding can be within its limit."
    ),
    "blanks_could_overturn": Phrase(
        "For {names}, the missing values could put a finding beyond its limit, so it is not within."
    ),
    "sections_left_out": Phrase(
        "The policy asks for {sections}, which cannot follow this audit’s design. That is left out."
    ),
    "zero_weights": Plural(
        "{count} row has a weight of 0, and is left out.",
        "{count} rows have a weight of 0, and are left out.",
    ),
    "pairs_unproven": Phrase(
        "The data picked the reference for {attribute}, so the other pairs of groups must pass "
        "too. That is not shown for {names}. A policy can name the reference."
    ),
    "clt_method": Phrase(
        "The distance was tested by the large-sample method (clt). With small groups, tied scores "
        "or nearly equal groups, it errs far more often than its stated risk."
    ),
    "other_pair_ratio": Phrase(
        "The verdict compares groups with the reference only. Between {names} the ratio is about "
        "{ratio}, which is beyond the limit."
    ),
    "other_pair_distance": Phrase(
        "The verdict compares scores with the reference only. Between {names} they differ by about "
        "{gap}, which is beyond the limit."
    ),
    "heavy_tail": Phrase(
        "For {names}, a few extreme scores make up most of the distance, so its bounds are less "
        "certain than they look."
    ),
    "threshold_unused": Phrase(
        "The policy’s cutoff was not used, because the data hold the actual decisions."
    ),
    "no_distance_limit": Phrase(
        "No limit was set on the distance between scores, so it has no verdict."
    ),
    "one_sided": Phrase(
        "The ratio is limited from below only, so a group that is favored far more than its "
        "reference passes."
    ),
    "no_favorable": Phrase(
        "No category was named as favorable. The rates and the ratio that are shown as "
        "favorable are those of the commonest one, and have no verdict."
    ),
    "no_cutoff": Phrase(
        "No cutoff or decision was given. Rates are shown at the median score with no verdict, "
        "since groups can agree there and differ at the real cutoff."
    ),
    "rows_filtered": Plural(
        "Only rows with {conditions} were audited, which leaves out {count} person.",
        "Only rows with {conditions} were audited, which leaves out {count} people.",
    ),
    "stage_not_reached": Plural(
        "This stage is audited on those who passed {conditions}, which leaves out {count} person.",
        "This stage is audited on those who passed {conditions}, which leaves out {count} people.",
    ),
    "small_groups": Plural(
        "Too small to assess, with data on fewer than {fewest_people}: {names}.",
        "Too small to assess, with data on fewer than {fewest_people} each: {names}.",
    ),
    "excluded_groups": Phrase("The policy excludes {names}. Its reason: “{reason}”."),
    "empty_intersections": Plural(
        "The data have nobody in {count} combination: {names}.",
        "The data have nobody in {count} combinations: {names}.",
    ),
    "unknown_group": Plural(
        "{count} person ({share}) has no known {attribute}, and no comparison by {attribute} "
        "covers them.",
        "{count} people ({share}) have no known {attribute}, and no comparison by {attribute} "
        "covers them.",
    ),
    "unknown_values": Phrase("In {attribute}, {spellings} counted as not known."),
    "missing_scores": Plural(
        "{count} person ({share}) has no score, and no finding on scores covers them.",
        "{count} people ({share}) have no score, and no finding on scores covers them.",
    ),
    "missing_decisions": Plural(
        "{count} person ({share}) has no decision, and no finding on outcomes covers them.",
        "{count} people ({share}) have no decision, and no finding on outcomes covers them.",
    ),
    "missing_labels": Plural(
        "{count} person ({share}) has no label.",
        "{count} people ({share}) have no label.",
    ),
    "merged_spellings": Phrase("In {attribute}, {spellings} were read as one."),
    "scores_rounded": Phrase(
        "Scores were rounded to steps of {resolution}, and the bounds on each distance are widened "
        "by one step. The favorable outcome uses the unrounded scores, and any other cutoff the "
        "rounded ones."
    ),
    "range_assumed": Phrase(
        "Every score lies between 0 and 1, so that was taken as the possible range."
    ),
}
# With IDs these count rows, since the rows were dropped before their IDs were read.
_IN_ROWS: dict[CaveatCode, Phrase] = {
    "rows_filtered": Plural(
        "Only rows with {conditions} were audited, which leaves out {count} row.",
        "Only rows with {conditions} were audited, which leaves out {count} rows.",
    ),
    "stage_not_reached": Plural(
        "This stage is audited on those who passed {conditions}, which leaves out {count} row.",
        "This stage is audited on those who passed {conditions}, which leaves out {count} rows.",
    ),
}


def _design_slots(audit: AuditRecord, caveat: Caveat) -> dict[str, str]:
    """Fill the slots {controls} and {finding}."""
    controls = join_list(map(safe_text, audit.columns.control))
    if len(audit.columns.control) > 1:
        controls = say("value for at least one of {columns}", columns=controls)
    return {"controls": controls, "finding": _stratum_gap(audit, caveat)}


def _stratum_gap(audit: AuditRecord, caveat: Caveat) -> str:
    """Describe the gap that a caveat found in one stratum of the controls."""
    if not (caveat.measure in MEASURES and len(caveat.names) == 2):
        return ""
    measure = MEASURES[caveat.measure]
    levels = zip(audit.columns.control, caveat.stratum, strict=False)
    stratum = join_list(
        say("{column} “{level}”", column=safe_text(c), level=safe_text(v)) for c, v in levels
    )
    group, reference = (group_name(audit, caveat.attribute, name) for name in caveat.names)
    means = caveat.means or (0, 0)
    if measure.shape == "distance":
        group_mean, reference_mean = map(score_rounder(audit).point, means)
        phrase = Phrase(
            "In {stratum}, the mean score is {own} for {group} and {other} for {reference}."
        )
    else:
        group_mean, reference_mean = (in_hundred(mean, 1) for mean in means)
        phrase = Phrase(
            "In {stratum}, the outcome is favorable for {own} in 100 of {group} and {other} in "
            "100 of {reference}."
        )
    name = ""
    if measure.needs_labels or not caveat.means:
        name = MEASURE_NAMES[measure.name](band=say("one band"))
        phrase = Phrase("In {stratum}, {group} and {reference} differ in this: {measure}.")
    more = (caveat.count or 1) - 1
    others = say_count(
        "{count} more stratum is beyond it.", "{count} more strata are beyond it.", more
    )
    slots = {"stratum": stratum, "group": group, "reference": reference, "measure": name}
    of_rates = measure.shape != "distance" and not measure.needs_labels
    proviso = rate_words(audit).note() * of_rates
    return join_sentences(
        phrase(own=group_mean, other=reference_mean, **slots), proviso, others if more else ""
    )


def _weight_sentence(audit: AuditRecord, caveat: Caveat) -> str:
    """Say what share of the weight or of the rows a caveat's people have."""
    by_rows = not audit.columns.weight
    if caveat.code in _ALSO_BY_WEIGHT and (audit.columns.weight or audit.columns.person):
        phrases = (
            Phrase("That share is of the people or of the weight, whichever is more."),
            Phrase("That share is of the people or of the rows, whichever is more."),
        )
        return phrases[by_rows]()
    if caveat.weight_share is None or caveat.code == "too_many_unknown":
        return ""
    phrases = Phrase("That is {share} of the weight."), Phrase("That is {share} of the rows.")
    return phrases[by_rows](share=share(caveat.weight_share, 1))


def _unknown_by_weight(*, by_rows: bool) -> Phrase:
    if by_rows:
        return Phrase(
            "People with no known {attribute} have {portion} of the rows, and the policy allows "
            "{max_unknown_share}. Those who are known may not speak for them."
        )
    return Phrase(
        "People with no known {attribute} hold {portion} of the weight, and the policy allows "
        "{max_unknown_share}. Those who are known may not speak for them."
    )


def doubt_before_audit(caveat: Caveat, policy: Policy, read: int) -> str:
    """Word a doubt and its remedy when there is no audit yet, only `read` people."""
    slots = _doubt_slots(caveat, policy, read, caveat.count or 0)
    return _with_remedy(_choose_phrase(caveat)(**slots), caveat, slots)


def doubt_alone(audit: AuditRecord, caveat: Caveat) -> str:
    """Word a doubt without its remedy, for a page that offers the answers as buttons."""
    slots = _doubt_slots(caveat, audit.policy, audit.rows.read, caveat.count or 0)
    return join_sentences(_choose_phrase(caveat)(**slots), figure_sentence(audit, caveat))


def _with_remedy(sentence: str, caveat: Caveat, slots: dict[str, Any]) -> str:
    remedy = REMEDIES.get(caveat.code)
    return join_sentences(sentence, advice(remedy(**slots))) if remedy else sentence


def _choose_phrase(caveat: Caveat, *, by_rows: bool = False) -> Phrase:
    if caveat.code in ("other_pair_ratio", "other_pair_distance") and caveat.value is None:
        return Phrase(
            "The verdict compares groups with the reference only. Between {names} the estimate is "
            "beyond the limit."
        )
    if caveat.code == "unknown_group" and caveat.count is None:
        return Phrase("No comparison by {attribute} covers anyone with no known {attribute}.")
    if caveat.code == "blanks_decide" and caveat.names == ("favorable",):
        return Phrase("The missing values may all be favorable.")
    weighed = caveat.code == "too_many_unknown" and caveat.weight_share is not None
    return _unknown_by_weight(by_rows=by_rows) if weighed else CAVEATS[caveat.code]


def _doubt_slots(
    caveat: Caveat, policy: Policy, read: int, count: int, most: int = 6
) -> dict[str, Any]:
    """Fill the slots that need no finished audit."""
    return {
        "spellings": join_list(
            (say("“{text}”", text=safe_text(name)) for name in caveat.names), most
        ),
        "attribute": safe_text(caveat.attribute or ""),
        "titled": column_with_label(caveat.attribute or "", *caveat.names[:1]),
        "without": safe_text(str(Condition.without(caveat.attribute or "", caveat.names[:most]))),
        "count": count,
        "share": share(count, read),
        "max_unknown_share": percent(policy.max_unknown_share),
        "number": Rounder(2).point(caveat.value),
        "portion": share(caveat.value or 0, 1),
        "percent": percent(caveat.value or 0),
        "exact": Rounder(0, (caveat.value or 0,)).point(caveat.value),
    }


def caveat_sentence(audit: AuditRecord, caveat: Caveat, most_names: int = 6) -> str:
    """Word a caveat, with its figure, and its remedy unless it was dismissed."""
    if caveat.code == "excluded_groups":
        return _exclusions(audit, caveat, most_names)
    # The plural of small_groups follows its names, and empty_intersections holds only some names.
    count = len(caveat.names) if caveat.code == "small_groups" else caveat.count or 0
    total = count if caveat.code == "empty_intersections" else 0
    names = [group_name(audit, caveat.attribute, name) for name in caveat.names]
    quotations = [say("“{text}”", text=safe_text(name)) for name in caveat.names]
    slots = _doubt_slots(caveat, audit.policy, audit.rows.read, count, most_names)
    settings = join_list(map(setting_name, caveat.names), 20)
    phrase = _choose_phrase(caveat, by_rows=not audit.columns.weight)
    if audit.columns.person:
        phrase = _IN_ROWS.get(caveat.code, phrase)
    sentence = phrase(
        settings=settings,
        **_design_slots(audit, caveat),
        names=join_list(names, most_names, total),
        merged=safe_text(next(iter(caveat.names), "")),
        parts=join_list(map(safe_text, caveat.names[1:]), 20),
        conditions=join_list(quotations, 50),
        sections=join_list(SECTION_NAMES[name]() for name in caveat.names if name in SECTION_NAMES),
        ratio=ratio_rounder(audit).point(caveat.value),
        gap=distance_rounder(audit).point(caveat.value),
        resolution=format_plain(audit.scale.resolution if audit.scale else 0),
        max_missing_share=percent(audit.policy.max_missing_share),
        fewest_shown=people(audit.policy.fewest_shown),
        fewest_people=people(audit.policy.min_group_size),
        **slots,
    )
    if caveat.code == "policy_changed" and caveat.names:
        sentence = join_sentences(sentence, say("What changed: {settings}.", settings=settings))
    sentence = join_sentences(
        sentence, _weight_sentence(audit, caveat), figure_sentence(audit, caveat)
    )
    if caveat in audit.doubts and caveat.code in audit.policy.dismiss:
        return join_sentences(say("The issuer has checked this doubt and dismissed it:"), sentence)
    if audit.policy.dismisses(caveat.code):
        return join_sentences(say("The policy accepts this risk:"), sentence)
    return _with_remedy(sentence, caveat, slots)


def _exclusions(audit: AuditRecord, caveat: Caveat, most_names: int) -> str:
    attribute = audit.attribute(caveat.attribute or "")
    by_reason: dict[str, list[str]] = {}
    for group in attribute.groups:
        if group.exclusion_reason:
            size = people_or_ids(audit, group.people)
            name = f"{group_name(audit, attribute.name, group.name)} ({size})"
            by_reason.setdefault(group.exclusion_reason, []).append(name)
    return " ".join(
        CAVEATS[caveat.code](names=join_list(names, most_names), reason=safe_text(reason))
        for reason, names in by_reason.items()
    )

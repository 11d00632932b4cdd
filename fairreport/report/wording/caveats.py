"""Each caveat as a sentence."""

from typing import Any

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.wording.doubts import DOUBTS, REMEDIES, figure_sentence
from fairreport.report.wording.ranks import ON_LISTS, only_lists_held_equal
from fairreport.report.wording.rounding import (
    Rounder,
    distance_rounder,
    format_plain,
    percent,
    rate_percent,
    ratio_rounder,
    score_rounder,
    share,
)
from fairreport.report.wording.scope import SECTION_NAMES, column_with_label
from fairreport.report.wording.terms import plain_measure_name, rate_words, setting_name
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say, say_count
from fairreport.report.wording.words import (
    advice,
    group_name,
    join_list,
    people,
    people_or_ids,
    safe_text,
    score_name,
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
    "stratum_gap": Phrase("The overall figure hides a gap that is outside the limit. {finding}"),
    "weightless_intersections": Phrase(
        "Every row of {spellings} has a weight of 0, so no comparison covers it."
    ),
    "weightless_groups": Phrase(
        "Every row of {names} has a weight of 0, so the result does not cover them."
    ),
    "many_zero_weights": Phrase(
        "Up to {portion} of the rows of {names} have a weight of 0, and do not count."
    ),
    "missing_controls": Plural(
        "{count} person ({share}) with no {controls} is left out where factors are held equal.",
        "{count} people ({share}) with no {controls} are left out where factors are held equal.",
    ),
    "tied_at_edge": Plural(
        "{count} person ({share}) is tied for the last place at the top, and counts as having one.",
        "{count} people ({share}) are tied for the last place at the top. All count as having one.",
    ),
    "unmatched": Plural(
        "{count} person in {names} ({share} of everyone) is left out, because the comparison "
        "group has nobody similar.",
        "{count} people in {names} ({share} of everyone) are left out, because the comparison "
        "group has nobody similar.",
    ),
    "unmatched_reference": Plural(
        "{count} person in {names} ({share} of everyone) is left out, because no other group "
        "has anybody similar.",
        "{count} people in {names} ({share} of everyone) are left out, because no other group "
        "has anybody similar.",
    ),
    "withheld": Phrase(
        "Figures that would expose fewer than {fewest_shown} are withheld. The verdicts still "
        "count everyone."
    ),
    "wide_limit": DOUBTS["limit_spans_range"],
    "policy_changed": Phrase(
        "The policy was changed after a verdict on these data had been seen, so it may have been "
        "chosen to suit the result."
    ),
    "settings_corrected": Phrase(
        "After seeing a verdict, the issuer changed these settings: {settings}."
    ),
    "merged_groups": Phrase("{parts} were tested together as “{merged}”, and not one by one."),
    "too_close": Phrase(
        "The scores of {names} are too like the comparison group’s. If they were copied or "
        "adjusted to match, the result cannot be relied on."
    ),
    "distance_untested": Phrase(
        "The data have no scores, so the limit on the gap in scores was not tested."
    ),
    "labels_untested": Phrase(
        "One of the limits was not tested, because the data lack the actual outcomes, scores or "
        "decisions that it needs."
    ),
    "unknown_could_change": Phrase(
        "The verdict for {names} could change if everyone’s {attribute} were known."
    ),
    "no_pass_mark": Phrase(
        "Local Law 144 sets no pass mark, so the limits are the issuer’s own. The law requires an "
        "independent auditor."
    ),
    "cutoff_favors_all": Phrase("Everyone passes the cutoff, so the rates cannot differ."),
    "nothing_compared": Phrase("The exclusions leave no two groups of {attribute} to compare."),
    "nobody_favored": Phrase("Nobody has the favorable outcome, so the rates cannot differ."),
    "everybody_favored": Phrase("Everybody has the favorable outcome, so the rates cannot differ."),
    "range_unknown": Phrase(
        "The lowest and highest possible {score} were not stated, so the gap cannot be confirmed "
        "as within the limit."
    ),
    "too_many_missing": Phrase(
        "Over {max_missing_share} of the values for {names} are missing, which is too many to "
        "confirm a result within the limit."
    ),
    "too_many_unmatched": Phrase(
        "Over {max_missing_share} of {names} lack a value or anybody similar to compare with, "
        "which is too many to confirm a result within the limit."
    ),
    "weak_probabilities": Phrase(
        "It is too uncertain who belongs to {names}, so a large gap could be hidden."
    ),
    "blanks_could_overturn": Phrase("The missing values could put {names} outside the limit."),
    "sections_left_out": Phrase("Requested, but not possible in this kind of audit: {sections}."),
    "zero_weights": Plural(
        "{count} row has a weight of 0, and is left out.",
        "{count} rows have a weight of 0, and are left out.",
    ),
    "pairs_unproven": Phrase(
        "No comparison group was named for {attribute}, so every pair of groups must be within "
        "the limit. That is not confirmed for {names}."
    ),
    "clt_method": Phrase(
        "The gap was tested by a method for large samples (clt). It is often wrong with small "
        "groups, tied scores or nearly equal groups."
    ),
    "other_pair_ratio": Phrase(
        "The ratio between {names} is about {ratio}, which is past the limit. The verdict does "
        "not cover that pair."
    ),
    "other_pair_distance": Phrase(
        "The gap in {score} between {names} is about {gap}, which is past the limit. The verdict "
        "does not cover that pair."
    ),
    "heavy_tail": Phrase(
        "A few extreme values of {score} make up most of the gap for {names}, so it is less "
        "certain than it looks."
    ),
    "threshold_unused": Phrase(
        "The policy’s cutoff was not used, because the data hold the actual decisions."
    ),
    "no_distance_limit": Phrase(
        "No limit was set on the gap in {score}, so the verdict does not cover it."
    ),
    "one_sided": Phrase(
        "The ratio has no upper limit, so a group can do far better than the comparison group and "
        "still pass."
    ),
    "no_favorable": Phrase(
        "No decision was named as the good one, so who is approved or selected was not tested."
    ),
    "no_cutoff": Phrase(
        "No cutoff or decision was given, so who is approved or selected was not tested."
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
        "{count} person ({share}) with no known {attribute} is left out of that comparison.",
        "{count} people ({share}) with no known {attribute} are left out of that comparison.",
    ),
    "unknown_values": Phrase("In {attribute}, {spellings} counted as not known."),
    "missing_scores": Plural(
        "{count} person ({share}) with no {score} is left out of the results that need it.",
        "{count} people ({share}) with no {score} are left out of the results that need it.",
    ),
    "missing_decisions": Plural(
        "{count} person ({share}) with no decision is left out of the results on decisions.",
        "{count} people ({share}) with no decision are left out of the results on decisions.",
    ),
    "missing_labels": Plural(
        "{count} person ({share}) with no actual outcome is left out of the results on errors.",
        "{count} people ({share}) with no actual outcome are left out of the results on errors.",
    ),
    "rates_rounded": Phrase(
        "The table gives rates rounded to steps of {percent}, and no counts. The estimates are "
        "approximate. The likely ranges and the verdict hold for every count that fits."
    ),
    "counts_from_rates": Phrase(
        "The counts were worked out from rates rounded to steps of {percent}. Only one count fits "
        "each rate."
    ),
    "separate_rows": Phrase(
        "The table lists {spellings} in separate rows, read as the same people. The total is the "
        "fewest that fits, so more may be of unknown group."
    ),
    "intersections_untested": Phrase(
        "The table has no rows for the combinations of {spellings}, so those were not tested."
    ),
    "merged_spellings": Phrase("In {attribute}, {spellings} were read as one."),
    "scores_rounded": Phrase(
        "{score} was rounded to steps of {resolution}, and the gap’s margin of error allows for "
        "that."
    ),
    "range_assumed": Phrase(
        "The audit assumed that {score} always lies between 0 and 1, as it does in these data."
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
            "For {stratum}, the average {score} is {own} for {group} and {other} for {reference}."
        )
    else:
        group_mean, reference_mean = (rate_percent(mean, 1) for mean in means)
        phrase = Phrase(
            "For {stratum}, the favorable rate is {own} for {group} and {other} for {reference}."
        )
    name = ""
    if measure.needs_labels or not caveat.means:
        name = plain_measure_name(audit, measure.name)
        phrase = Phrase("It is between {group} and {reference}, for {stratum} ({measure}).")
    more = (caveat.count or 1) - 1
    others = say_count(
        "{count} more such gap is hidden.", "{count} more such gaps are hidden.", more
    )
    slots = {"stratum": stratum, "group": group, "reference": reference, "measure": name}
    of_rates = measure.shape != "distance" and not measure.needs_labels
    proviso = rate_words(audit).note() * of_rates
    return join_sentences(
        phrase(own=group_mean, other=reference_mean, score=score_name(audit), **slots),
        proviso,
        others if more else "",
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
            "People with no known {attribute} have {portion} of the rows, above the "
            "{max_unknown_share} allowed. The result may not hold for them."
        )
    return Phrase(
        "People with no known {attribute} hold {portion} of the weight, above the "
        "{max_unknown_share} allowed. The result may not hold for them."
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
            "The gap between {names} appears to be past the limit. The verdict does not cover "
            "that pair."
        )
    if caveat.code == "unknown_group" and caveat.count is None:
        return Phrase("People with no known {attribute} are left out of that comparison.")
    if caveat.code == "blanks_decide" and caveat.names == ("favorable",):
        return Phrase("The missing values may all be good for the people concerned.")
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
    if caveat.code == "empty_intersections" and "separate_rows" in (c.code for c in audit.caveats):
        phrase = Plural(
            "The table has no row for {count} combination, so it was not tested: {names}.",
            "The table has no rows for {count} combinations, so they were not tested: {names}.",
        )
    if caveat.code == "stage_not_reached" and audit.columns.furthest_stage:
        quotations = quotations[-1:]
        phrase = Plural(
            "This stage is audited on those who reached {conditions}, which leaves out {count} "
            "row.",
            "This stage is audited on those who reached {conditions}, which leaves out {count} "
            "rows.",
        )
    if on_lists := only_lists_held_equal(audit) and caveat.code in ON_LISTS:
        phrase = ON_LISTS[caveat.code]
    sentence = phrase(
        settings=settings,
        score=score_name(audit),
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
    if caveat.code == "scores_rounded" and audit.outcome.source == "threshold":
        sentence = join_sentences(sentence, say("The cutoff was applied before rounding."))
    if caveat.code == "policy_changed" and caveat.names:
        sentence = join_sentences(sentence, say("What changed: {settings}.", settings=settings))
    sentence = join_sentences(
        sentence, _weight_sentence(audit, caveat), figure_sentence(audit, caveat)
    )
    if caveat in audit.doubts and caveat.code in audit.policy.dismiss:
        return join_sentences(say("The issuer checked this and dismissed it:"), sentence)
    if audit.policy.dismisses(caveat.code):
        return join_sentences(say("The policy accepts this risk:"), sentence)
    return sentence if on_lists else _with_remedy(sentence, caveat, slots)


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

"""Each doubt about a table as a sentence, with its figure and the setting that settles it."""

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.wording.rounding import format_plain, percent, with_unit
from fairreport.report.wording.terms import MEASURE_NAMES
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say
from fairreport.report.wording.words import group_name
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import MEASURES

DOUBTS: dict[CaveatCode, Phrase] = {
    "decision_name": Phrase(
        "A yes in “{titled}” was taken as favorable, but it may be the bad outcome."
    ),
    "label_name": Phrase(
        "A yes in the label “{titled}” was taken as favorable, but the name suggests the opposite."
    ),
    "score_name": Phrase(
        "A high “{titled}” was taken as good for the person, but a low one may be."
    ),
    "against_labels": Phrase(
        "The scores that were taken as better go with the unfavorable label (AUC {number})."
    ),
    "against_decisions": Phrase(
        "The scores that were taken as better go with the unfavorable decision (AUC {number})."
    ),
    "against_cutoff": Plural(
        "The decision contradicts the cutoff for {count} person ({share}).",
        "The decision contradicts the cutoff for {count} people ({share}).",
    ),
    "decisions_against_labels": Phrase("The favorable decision goes with the unfavorable label."),
    "limit_spans_range": Phrase(
        "The distance limit is as wide as the whole range of scores, so any data would meet it."
    ),
    "narrow_scores": Phrase(
        "The scores in “{attribute}” fill only {percent} of their range, so the limit is easily "
        "met."
    ),
    "constant_scores": Phrase(
        "Every score in “{attribute}” is the same, so the groups cannot differ."
    ),
    "cutoff_decides": Plural(
        "{count} score misses the cutoff only by an error of arithmetic, and a verdict depends on "
        "it.",
        "{count} scores miss the cutoff only by an error of arithmetic, and a verdict depends on "
        "them.",
    ),
    "near_cutoff": Plural(
        "{count} score misses the cutoff only by an error of arithmetic, and counts as "
        "unfavorable. No verdict depends on it.",
        "{count} scores miss the cutoff only by an error of arithmetic, and count as unfavorable. "
        "No verdict depends on them.",
    ),
    "odd_codes": Plural(
        "In “{attribute}”, {count} person has {spellings}, out of line with the other values.",
        "In “{attribute}”, {count} people have {spellings}, out of line with the other values.",
    ),
    "too_many_unknown": Phrase(
        "{portion} of the people have no known {attribute}, and the policy allows "
        "{max_unknown_share}. Those who are known may not speak for them."
    ),
    "unknown_as_group": Phrase(
        "In “{attribute}”, {spellings} counted as a group. If it means “not known”, too few "
        "people are known."
    ),
    "looks_unknown": Phrase(
        "In “{attribute}”, {spellings} counted as a group, though never as the reference."
    ),
    "subtotals": Phrase(
        "In “{attribute}”, the rows of {spellings} look like totals of other rows. If they are, "
        "people count twice."
    ),
    "copied_files": Phrase(
        "The files {spellings} hold the same rows. If they are copies, people count twice."
    ),
    "miscalibrated": Phrase(
        "Among those whose {attribute} is known, the probabilities of {spellings} are far from "
        "the shares that are observed."
    ),
    "repeated_ids": Phrase(
        "Values of “{attribute}” repeat, but each row was taken as another person."
    ),
    "survey_weights": Phrase(
        "“{attribute}” was taken as a number of people, but it looks like a survey’s weight, "
        "which would overstate the evidence."
    ),
    "side_assumed": Phrase(
        "Nothing states which side of “{titled}” is good for the person. If it is the other, the "
        "groups change places."
    ),
    "cutoff_unit": Phrase("The cutoff lies beyond nearly all the scores, and may mean {exact}."),
    "also_favorable": Phrase("In “{attribute}”, {spellings} may be favorable too."),
    "all_favored": Phrase(
        "Hardly anybody has the unfavorable outcome, so nothing was compared. The table may lack "
        "the people who were turned down."
    ),
    "unused_count": Phrase(
        "Each row was taken as one person, but “{attribute}” may be its count or weight."
    ),
    "copied_rows": Phrase("Many rows are alike to the last digit, and may be copies of one."),
    "same_scores": Phrase(
        "The scores of {spellings} match far more closely than those of different people can, so "
        "the bounds are invalid. They may be copies, ranks within each group, or repaired on these "
        "same people."
    ),
    "unknown_decide": Phrase("The people with no known {attribute} may all be {spellings}."),
    "blanks_decide": Phrase("The missing values may all be unfavorable."),
    "weight_decides": Phrase(
        "“{attribute}” is often 0 or follows the decision, so perhaps every row should count alike."
    ),
    "control_decides": Phrase(
        "“{attribute}” all but fixes the decision. It may be a result of the decision, and then "
        "no factor should be held equal."
    ),
    "tails_decide": Phrase(
        "The trim leaves out the highest and lowest scores, but perhaps they should count."
    ),
    "adverse_gap": Phrase(
        "One group is shown to get the unfavorable outcome over twice as often as another, and "
        "the policy sets no limit on that."
    ),
    "error_gap": Phrase(
        "Two groups’ error rates are shown to differ by over 10 points, and the policy sets no "
        "limit on that."
    ),
    "paired_gap": Phrase(
        "The same case’s score is shown to change with the group by more than the distance limit. "
        "The distance misses changes that go both ways."
    ),
    "decisions_flip": Phrase(
        "The same case’s decision is shown to change with the group in over 10% of the cases. "
        "The rates miss changes that go both ways."
    ),
}
# These speak to the analyst, so they are left out of a certificate, and once a doubt is dismissed.
REMEDIES: dict[CaveatCode, Phrase] = {
    "decision_name": Phrase("Say which value is good for the person with {flag_favorable}."),
    "label_name": Phrase("Say which value is good for the person with {flag_favorable_label}."),
    "score_name": Phrase("Say which by setting {flag_lower_is_better} to true or false."),
    "against_labels": Phrase("Check {flag_lower_is_better} and {flag_favorable_label}."),
    "against_decisions": Phrase("Check {flag_lower_is_better} and {flag_favorable}."),
    "against_cutoff": Phrase("Check {flag_threshold}, {key_lower_is_better} and {key_favorable}."),
    "decisions_against_labels": Phrase("Check {flag_favorable} and {flag_favorable_label}."),
    "limit_spans_range": Phrase(
        "Check that {flag_max_distance} is in the scores’ units. A score of 48% is 0.48."
    ),
    "narrow_scores": Phrase(
        "Check that {flag_score_range} and {key_max_distance} are in the scores’ units. A "
        "score of 48% is 0.48."
    ),
    "constant_scores": Phrase("Check that {flag_score} names the right column."),
    "cutoff_decides": Plural(
        "Round the scores, or count it as favorable by setting {flag_threshold} to {exact}.",
        "Round the scores, or count them as favorable by setting {flag_threshold} to {exact}.",
    ),
    "odd_codes": Phrase(
        "If that is a code for “not known”, give it as {flag_unknown}, and otherwise as "
        "{flag_known}."
    ),
    "too_many_unknown": Phrase("To accept that, raise {flag_max_unknown_share}."),
    "unknown_as_group": Phrase("Give it as {flag_unknown} or as {flag_known}."),
    "looks_unknown": Phrase(
        "If it means “not known”, give it as {flag_unknown}, and otherwise as {flag_known}."
    ),
    "subtotals": Phrase("Leave them out with {flag_where}, as in “{without}”."),
    "copied_files": Phrase("Keep only one of them."),
    "miscalibrated": Phrase("Correct {flag_group_probabilities}."),
    "repeated_ids": Phrase("If rows share a person, name the column as {flag_person}."),
    "survey_weights": Phrase("If it is one, name it as {flag_weight} and not as {key_count}."),
    "side_assumed": Phrase(
        "State it with {flag_favorable}, or for a score {flag_lower_is_better}."
    ),
    "cutoff_unit": Phrase("Give {flag_threshold} in the scores’ units."),
    "also_favorable": Phrase("If it is, add it to {flag_favorable}."),
    "all_favored": Phrase("Audit everyone who applied."),
    "unused_count": Phrase("If it is, name it as {flag_count} or {flag_weight}."),
    "copied_rows": Phrase("Remove the copies, or name an ID as {flag_person}."),
    "same_scores": Phrase(
        "If they are versions of the same cases, name the case as {flag_person}."
    ),
    "unknown_decide": Phrase(
        "Fill them in, or accept the risk by stating {flag_max_unknown_share}."
    ),
    "blanks_decide": Phrase(
        "Fill them in, or accept the risk by stating {flag_max_missing_share}."
    ),
    "weight_decides": Phrase("If so, leave out {flag_weight}."),
    "control_decides": Phrase("If it is, take it out of {flag_control}."),
    "tails_decide": Phrase("If they should, give {flag_score_range} in place of {key_trim}."),
    "adverse_gap": Phrase("Set one with {flag_max_adverse_ratio}."),
    "error_gap": Phrase("Set one with {flag_max_error_gap}."),
    "cutoff_favors_all": Phrase("Check that the cutoff is in the scores’ units."),
    "nobody_favored": Phrase("Check the cutoff or the favorable value."),
    "everybody_favored": Phrase("Check the favorable value."),
    "range_unknown": Phrase(
        "Declare it with {flag_score_range}, or for scores with no bounds, set {flag_trim}."
    ),
    "withheld": Phrase("To show more, join the smallest groups to others with {flag_merge}."),
    "blanks_could_overturn": Phrase("Fill them in."),
    "weak_probabilities": Phrase(
        "If it is known for a quarter of them, give that column as {flag_group}. Or leave the "
        "group out of the verdict with {flag_exclude}."
    ),
    "too_many_unmatched": Phrase("Use fewer controls, or wider bands."),
    "no_favorable": Phrase("Say which value is good for the person with {flag_favorable}."),
    "stratum_gap": Phrase(
        "To judge each stratum on its own, give that column as {flag_by} and not as a control."
    ),
    "weightless_intersections": Phrase("Check {flag_weight}, or turn {key_intersections} off."),
}

_OF_GAPS = {
    "adverse_gap": Phrase("It is about {value} times as often for {group} as for {reference}."),
    "error_gap": Phrase("{measure}: about {value} points for {group} against {reference}."),
    "paired_gap": Phrase("Between {group} and {reference}, it changes by about {value}."),
    "decisions_flip": Phrase("Between {group} and {reference}, about {value} change."),
}
_OF_MEASURES = {
    "impact_ratio": Phrase("Then the ratio for {group} against {reference} is about {value}."),
    "distance": Phrase("Then the scores of {group} and {reference} differ by about {value}."),
}
_OF_ANY = Phrase("Then {group} against {reference} is about {value} in this: {measure}.")


def figure_sentence(audit: AuditRecord, caveat: Caveat) -> str:
    """State the estimate behind a doubt, or nothing if it has none."""
    if not (figure := caveat.figure):
        return ""
    pair = [group_name(audit, figure.attribute, name) for name in (figure.group, figure.reference)]
    if (estimate := figure.estimate) is None:
        phrase = Phrase("Then {group} against {reference} is not shown to be within the limit.")
        if caveat.code in _OF_GAPS:
            phrase = Phrase("That is for {group} against {reference}.")
        return phrase(group=pair[0], reference=pair[1])
    name = MEASURE_NAMES.get(figure.measure, Phrase("Impact ratio"))
    phrase = _OF_GAPS.get(caveat.code) or _OF_MEASURES.get(figure.measure, _OF_ANY)
    return join_sentences(
        phrase(
            group=pair[0],
            reference=pair[1],
            value=_format_estimate(audit, figure.measure, estimate),
            measure=name(band=say("one band"), order=""),
        ),
        say("That is too uncertain to be within the limit.") * figure.uncertain,
    )


def _format_estimate(audit: AuditRecord, measure: str, estimate: float) -> str:
    shape = MEASURES[measure].shape if measure in MEASURES else measure
    is_distance = shape in ("distance", "paired_gap")
    if shape == "flip_rate" or (is_distance and audit.policy.scale == "log"):
        return percent(estimate)
    if shape == "gap":
        return format_plain(round(100 * estimate, 10))
    return with_unit(format_plain(estimate), audit.policy.unit if is_distance else None)

"""Each doubt about a table as a sentence, with its figure and the setting that settles it."""

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.wording.matched import SCORED_ONCE, case_finding
from fairreport.report.wording.rounding import format_plain, percent, with_unit
from fairreport.report.wording.terms import plain_measure_name
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say
from fairreport.report.wording.words import group_name, score_name
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import MEASURES

DOUBTS: dict[CaveatCode, Phrase] = {
    "decision_name": Phrase(
        "The audit took a yes in “{titled}” as good for the person, but it may be bad."
    ),
    "label_name": Phrase(
        "The audit took a yes in “{titled}” as a good outcome, but the name suggests a bad one."
    ),
    "score_name": Phrase(
        "The audit took a high “{titled}” as good for the person, but it may be bad."
    ),
    "against_labels": Phrase(
        "Better scores go with worse actual outcomes, so a column may have been read backwards."
    ),
    "against_decisions": Phrase(
        "Better scores go with worse decisions, so a column may have been read backwards."
    ),
    "against_cutoff": Plural(
        "The decision contradicts the cutoff for {count} person ({share}), so one of the two may "
        "have been misread.",
        "The decision contradicts the cutoff for {count} people ({share}), so one of the two may "
        "have been misread.",
    ),
    "decisions_against_labels": Phrase(
        "Better decisions go with worse actual outcomes, so a column may have been read backwards."
    ),
    "limit_spans_range": Phrase(
        "The limit on the gap is as wide as the whole range of scores, so any data would meet it."
    ),
    "narrow_scores": Phrase(
        "“{attribute}” fills only {percent} of its possible range, so the limit is easily met."
    ),
    "constant_scores": Phrase("Everyone has the same “{attribute}”, so the groups cannot differ."),
    "cutoff_decides": Plural(
        "{count} score misses the cutoff by a rounding error, and the verdict depends on it.",
        "{count} scores miss the cutoff by a rounding error, and the verdict depends on them.",
    ),
    "near_cutoff": Plural(
        "{count} score misses the cutoff by a rounding error. No verdict depends on it.",
        "{count} scores miss the cutoff by a rounding error. No verdict depends on them.",
    ),
    "odd_codes": Plural(
        "In “{attribute}”, {count} person has {spellings}, which may be a code and not a real "
        "value.",
        "In “{attribute}”, {count} people have {spellings}, which may be a code and not a real "
        "value.",
    ),
    "too_many_unknown": Phrase(
        "{portion} of the people have no known {attribute}, above the {max_unknown_share} "
        "allowed. The result may not hold for them."
    ),
    "unknown_as_group": Phrase(
        "In “{attribute}”, the audit took {spellings} as a group. If it means “not known”, too "
        "few people are left to judge."
    ),
    "looks_unknown": Phrase(
        "In “{attribute}”, the audit took {spellings} as a group, but it may mean “not known”."
    ),
    "subtotals": Phrase(
        "In “{attribute}”, the rows of {spellings} look like totals, so people may be counted "
        "twice."
    ),
    "copied_files": Phrase(
        "The files {spellings} hold the same rows, so people may be counted twice."
    ),
    "miscalibrated": Phrase(
        "The probabilities of {spellings} do not fit the people whose {attribute} is known, so "
        "the gaps may be wrong."
    ),
    "repeated_ids": Phrase(
        "Values of “{attribute}” repeat. If those rows are the same people, the result is less "
        "certain than it looks."
    ),
    "survey_weights": Phrase(
        "“{attribute}” may be a survey weight and not a count of people, which would make the "
        "result less certain than it looks."
    ),
    "side_assumed": Phrase(
        "The audit assumed which side of “{titled}” is good for the person. If that is wrong, the "
        "groups change places."
    ),
    "cutoff_unit": Phrase("The cutoff lies beyond nearly all the scores, and may mean {exact}."),
    "also_favorable": Phrase("In “{attribute}”, {spellings} may be favorable too."),
    "all_favored": Phrase(
        "Hardly anybody was turned down, so the rates say nothing. Those who were may be missing "
        "from the data."
    ),
    "unused_count": Phrase(
        "The audit took each row as one person, but “{attribute}” may say how many it stands for."
    ),
    "copied_rows": Phrase(
        "Many rows are identical. If they are copies, the result is less certain than it looks."
    ),
    "same_scores": Phrase(
        "The scores of {spellings} are too alike for different people, so the result cannot be "
        "relied on. They may have been copied or adjusted to match."
    ),
    "unknown_decide": Phrase("The people with no known {attribute} may all be {spellings}."),
    "blanks_decide": Phrase("The missing values may all be bad for the people concerned."),
    "weight_decides": Phrase(
        "The weight “{attribute}” is often 0 or follows the decision, so perhaps every row should "
        "count equally."
    ),
    "ties_decide": Phrase(
        "People who are tied for the last place at the top were all given one, but perhaps none "
        "of them got it."
    ),
    "follows_weight": Phrase(
        "“{attribute}” was taken to cover the score’s whole period, but it may be a total that "
        "grows with the weight {spellings}."
    ),
    "blank_for_zero": Phrase(
        "“{attribute}” is never 0, and {portion} of it is blank. The blanks were left out, but "
        "they may mean 0."
    ),
    "versions_absent": Phrase(
        "Some cases have fewer rows in one group than in the other. The absent rows may have had "
        "quite different results."
    ),
    "control_decides": Phrase(
        "“{attribute}” may be a result of the decision, so perhaps nothing should be held equal."
    ),
    "tails_decide": Phrase(
        "The highest and lowest scores were left out, but perhaps they should count."
    ),
    "adverse_gap": Phrase(
        "One group gets the unfavorable outcome over twice as often as another, and no limit "
        "covers that."
    ),
    "error_gap": Phrase(
        "Error rates differ between groups by over 10 percentage points, and no limit covers that."
    ),
    "bias_gap": Phrase(
        "Mean errors differ between groups by over a tenth of the mean actual outcome, and no "
        "limit covers that."
    ),
    "paired_gap": Phrase(
        "Changing only the group moves a case’s score by more than the limit. Moves up and down "
        "cancel out in the overall gap."
    ),
    "decisions_flip": Phrase(
        "Changing only the group changes the decision in over 10% of cases. Changes both ways "
        "cancel out in the rates."
    ),
    "subgroup_gap": Phrase(
        "The groups as a whole are within the limits, but the search found a subgroup that is not."
    ),
    "period_gap": Phrase(
        "All the days together are within the limits, but in some of them a gap was beyond a "
        "limit, or has widened and not come back."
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
    "follows_weight": Phrase(
        "If it is, divide it by the weight. Or give the score for the same period, and leave out "
        "{flag_weight}."
    ),
    "blank_for_zero": Phrase("If they do, write 0 in those cells."),
    "versions_absent": Phrase(
        "Score every version, or accept the risk by stating {flag_max_missing_share}."
    ),
    "bias_gap": Phrase("Set one with {flag_max_bias_gap}."),
    "weight_decides": Phrase("If so, leave out {flag_weight}."),
    "control_decides": Phrase("If it is, take it out of {flag_control}."),
    "tails_decide": Phrase("If they should, give {flag_score_range} in place of {key_trim}."),
    "adverse_gap": Phrase("Set one with {flag_max_adverse_ratio}."),
    "error_gap": Phrase("Set one with {flag_max_error_gap}."),
    "paired_gap": Phrase("Set a limit on that with {flag_max_paired_gap}."),
    "decisions_flip": Phrase("Set a limit on that with {flag_max_flip_rate}."),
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
    "too_many_unmatched": Phrase(
        "Hold fewer factors equal with {flag_control}, or use wider bands."
    ),
    "ties_decide": Phrase(
        "Give finer scores, or who was really selected as {flag_decision} in place of {key_top}."
    ),
    "no_favorable": Phrase("Say which value is good for the person with {flag_favorable}."),
    "stratum_gap": Phrase(
        "To judge each part on its own, give that column as {flag_by} and not as {key_control}."
    ),
    "weightless_intersections": Phrase("Check {flag_weight}, or turn {key_intersections} off."),
}

_OF_GAPS = {
    "adverse_gap": Phrase("It is about {value} times as often for {group} as for {reference}."),
    "error_gap": Phrase("{measure}: about {value} points for {group} compared with {reference}."),
    "bias_gap": Phrase("{measure}: about {value} for {group} compared with {reference}."),
    "paired_gap": Phrase("Between {group} and {reference}, it changes by about {value}."),
    "decisions_flip": Phrase("Between {group} and {reference}, about {value} change."),
}
_OF_MEASURES = {
    "impact_ratio": Phrase(
        "In that case, the rate for {group} is about {value} times the rate for {reference}."
    ),
    "distance": Phrase(
        "In that case, the gap in {score} between {group} and {reference} is about {value}."
    ),
}
_OF_ANY = Phrase(
    "In that case, the figure for {group} compared with {reference} is about {value} ({measure})."
)


def figure_sentence(audit: AuditRecord, caveat: Caveat) -> str:
    """State the estimate behind a doubt, or nothing if it has none."""
    if not (figure := caveat.figure):
        return ""
    pair = [group_name(audit, figure.attribute, name) for name in (figure.group, figure.reference)]
    if (estimate := figure.estimate) is None:
        phrase = Phrase("In that case, {group} compared with {reference} may be outside the limit.")
        if caveat.code in _OF_GAPS:
            phrase = Phrase("This concerns {group} and {reference}.")
        return phrase(group=pair[0], reference=pair[1])
    phrase = _OF_GAPS.get(caveat.code) or _OF_MEASURES.get(figure.measure, _OF_ANY)
    return join_sentences(
        phrase(
            group=pair[0],
            reference=pair[1],
            value=_format_estimate(audit, figure.measure, estimate),
            measure=plain_measure_name(audit, figure.measure),
            score=score_name(audit),
        ),
        say("Its margin of error crosses the limit.") * figure.uncertain,
        SCORED_ONCE() * _lacks_repeats(audit, figure.measure),
    )


def _lacks_repeats(audit: AuditRecord, measure: str) -> bool:
    """Tell whether a measure is of matched cases whose noise could not be measured."""
    findings = (case_finding(comparison, measure) for comparison in audit.comparisons)
    return any(finding and finding.cases and finding.cases.noise is None for finding in findings)


def _format_estimate(audit: AuditRecord, measure: str, estimate: float) -> str:
    kind = MEASURES.get(measure)
    if kind is None or kind.unit == "number":
        return format_plain(estimate)
    if kind.unit == "points":
        return format_plain(round(100 * estimate, 10))
    if kind.unit == "percent" or (audit.policy.scale == "log" and kind.shape != "gap"):
        return percent(estimate)
    return with_unit(format_plain(estimate), audit.policy.unit)

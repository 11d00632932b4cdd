"""A short explanation of each term that a result uses."""

from fairreport.records.audit import AuditRecord
from fairreport.report.wording.terms import plain_measure_name
from fairreport.report.wording.words import has_outcome

_ERRORS = (
    "A wrong denial is an unfavorable outcome for someone whose true outcome was good. A wrong "
    "approval is the reverse."
)
_SHIFT = "how far the scores of one group would have to move, on average, to match the other’s"
# By the setting that limits the measure.
MEANINGS = {
    "max_distance": f"The distance: {_SHIFT}. At 0 the two are spread alike. It needs no cutoff.",
    "min_impact_ratio": "The share of a group who get the favorable outcome, divided by that share "
    "in the reference. At 1 they are equal. The usual limit of 0.80 is the four-fifths rule.",
    "max_adverse_ratio": "How many times as often one group gets the unfavorable outcome.",
    "min_ber": "How often a guess of the group from the outcome is wrong. At 0.5, the outcome "
    "tells nothing of the group.",
    "max_total_variation": "The share of one group who would have to change category for the two "
    "groups to match.",
    "max_error_gap": f"{_ERRORS} This is the gap between two groups’ rates of them.",
    "max_error_ratio": f"{_ERRORS} This is one group’s rate of them divided by the other’s.",
    "max_precision_gap": "Of those who got the favorable outcome, the share whose true outcome was "
    "good. The limit is on its gap.",
    "max_calibration_gap": "The gap in good true outcomes between people with similar scores.",
    "max_label_distance": f"Among people with the same true outcome, {_SHIFT}.",
    "max_auc_gap": "The chance that someone with a good true outcome scores better than someone "
    "with a bad one. A coin gives 0.5. The limit is on its gap.",
    "max_bias_gap": "The score minus the true amount, on average. Above 0, the score is too high. "
    "The limit is on its gap.",
    "max_absolute_error_gap": "How far the score is from the true amount, on average and in either "
    "direction. The limit is on its gap.",
    "max_paired_gap": "How much a case’s score changes, on average, when only its group does.",
    "max_flip_rate": "The share of cases whose decision changes when only their group does.",
}
_ALWAYS = {
    "Verdict": "Within: the data show that every gap is inside its limit. Outside: they show that "
    "one is beyond it. Inconclusive: they show neither, often because there are too few people.",
    "Likely range": "The values that the true figure could well have, since these people are only "
    "a sample. It is the bar in the plot, and the figures in brackets.",
    "Reference": "The group that the others are compared with.",
}


def terms_of(audit: AuditRecord) -> dict[str, str]:
    """Explain the terms of an audit's result, each under the name that the certificate uses."""
    terms = dict(_ALWAYS)
    for finding in audit.findings:
        kind = finding.kind
        is_plotted = kind.name == "distance" or (kind.name == "impact_ratio" and has_outcome(audit))
        if kind.limit and (finding.limit or is_plotted):
            terms[plain_measure_name(audit, kind.name)] = MEANINGS[kind.limit]
    if audit.columns.control:
        terms["Held equal"] = "People are compared only with others who are alike in these factors."
    return terms

"""The figure that a doubt gives: what a pair of groups would show under the other reading."""

from fairreport.records.audit import AuditRecord
from fairreport.records.caveats import Caveat
from fairreport.records.measures import MEASURES
from fairreport.report.wording.catalog import Phrase, joined, say
from fairreport.report.wording.measures import MEASURES as MEASURE_NAMES
from fairreport.report.wording.rounding import percent, plain, with_unit
from fairreport.report.wording.words import group_name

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
    if not (figure := caveat.figure):
        return ""
    pair = [group_name(audit, figure.attribute, name) for name in (figure.group, figure.reference)]
    if (estimate := figure.estimate) is None:
        said = Phrase("Then {group} against {reference} is not shown to be within the limit.")
        if caveat.code in _OF_GAPS:
            said = Phrase("That is for {group} against {reference}.")
        return said(group=pair[0], reference=pair[1])
    name = MEASURE_NAMES.get(figure.measure, Phrase("Impact ratio"))
    said = _OF_GAPS.get(caveat.code) or _OF_MEASURES.get(figure.measure, _OF_ANY)
    return joined(
        said(
            group=pair[0],
            reference=pair[1],
            value=_value(audit, figure.measure, estimate),
            measure=name(band=say("one band"), order=""),
        ),
        say("That is too uncertain to be within the limit.") * figure.uncertain,
    )


def _value(audit: AuditRecord, measure: str, estimate: float) -> str:
    shape = MEASURES[measure].shape if measure in MEASURES else measure
    is_distance = shape in ("distance", "paired_gap")
    if shape == "flip_rate" or (is_distance and audit.policy.scale == "log"):
        return percent(estimate)
    if shape == "gap":
        return plain(round(100 * estimate, 10))
    return with_unit(plain(estimate), audit.policy.unit if is_distance else None)

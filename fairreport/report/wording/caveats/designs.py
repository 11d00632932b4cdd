"""The caveats that only a design raises, and what weights add to the others."""

from fairreport.records.audit import AuditRecord
from fairreport.records.caveats import Caveat, CaveatCode
from fairreport.records.measures import MEASURES
from fairreport.report.wording.catalog import Phrase, Plural, joined, say, say_count
from fairreport.report.wording.measures import MEASURES as MEASURE_NAMES
from fairreport.report.wording.rates import rate_words
from fairreport.report.wording.rounding import in_hundred, score_rounder, share
from fairreport.report.wording.words import group_name, series, shown

DESIGN_CAVEATS: dict[CaveatCode, Phrase] = {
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
}
# A limit on a share holds for the people and for their weight.
_WEIGHED = ("too_many_missing", "too_many_unmatched")


def design_slots(audit: AuditRecord, caveat: Caveat) -> dict[str, str]:
    controls = series(map(shown, audit.columns.control))
    if len(audit.columns.control) > 1:
        controls = say("value for at least one of {columns}", columns=controls)
    return {"controls": controls, "finding": _in_stratum(audit, caveat)}


def _in_stratum(audit: AuditRecord, caveat: Caveat) -> str:
    if not (caveat.measure in MEASURES and len(caveat.names) == 2):
        return ""
    measure = MEASURES[caveat.measure]
    levels = zip(audit.columns.control, caveat.stratum, strict=False)
    stratum = series(say("{column} “{level}”", column=shown(c), level=shown(v)) for c, v in levels)
    group, reference = (group_name(audit, caveat.attribute, name) for name in caveat.names)
    means = caveat.means or (0, 0)
    if measure.shape == "distance":
        own, other = map(score_rounder(audit).point, means)
        said = Phrase(
            "In {stratum}, the mean score is {own} for {group} and {other} for {reference}."
        )
    else:
        own, other = (in_hundred(each, 1) for each in means)
        said = Phrase(
            "In {stratum}, the outcome is favorable for {own} in 100 of {group} and {other} in "
            "100 of {reference}."
        )
    name = ""
    if measure.needs_labels or not caveat.means:
        name = MEASURE_NAMES[measure.name](band=say("one band"))
        said = Phrase("In {stratum}, {group} and {reference} differ in this: {measure}.")
    more = (caveat.count or 1) - 1
    others = say_count(
        "{count} more stratum is beyond it.", "{count} more strata are beyond it.", more
    )
    slots = {"stratum": stratum, "group": group, "reference": reference, "measure": name}
    of_rates = measure.shape != "distance" and not measure.needs_labels
    proviso = rate_words(audit).note() * of_rates
    return joined(said(own=own, other=other, **slots), proviso, others if more else "")


def of_the_weight(audit: AuditRecord, caveat: Caveat) -> str:
    """The sentence that follows a count of people, where they do not all weigh the same."""
    by_rows = not audit.columns.weight
    if caveat.code in _WEIGHED and (audit.columns.weight or audit.columns.person):
        said = (
            Phrase("That share is of the people or of the weight, whichever is more."),
            Phrase("That share is of the people or of the rows, whichever is more."),
        )
        return said[by_rows]()
    if caveat.weight_share is None or caveat.code == "too_many_unknown":
        return ""
    said = Phrase("That is {share} of the weight."), Phrase("That is {share} of the rows.")
    return said[by_rows](share=share(caveat.weight_share, 1))


def unknown_by_weight(*, by_rows: bool) -> Phrase:
    if by_rows:
        return Phrase(
            "People with no known {attribute} have {portion} of the rows, and the policy allows "
            "{max_unknown_share}. Those who are known may not speak for them."
        )
    return Phrase(
        "People with no known {attribute} hold {portion} of the weight, and the policy allows "
        "{max_unknown_share}. Those who are known may not speak for them."
    )

"""The names of measures and interval methods, and the units in which measures are shown."""

import math
from dataclasses import replace
from decimal import Decimal

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Estimate, Interval, NamedFinding
from fairreport.records.sections.labels import ScoreBand
from fairreport.records.verdicts import allowed_band
from fairreport.report.wording.catalog import (
    Phrase,
    say,
)
from fairreport.report.wording.rounding import Rounder, distance_rounder, plain

MEASURES = {
    "distance": Phrase("Distance {order}"),
    "impact_ratio": Phrase("Impact ratio"),
    "adverse_ratio": Phrase("Ratio of unfavorable rates"),
    "balanced_error_rate": Phrase("Balanced error rate (BER)"),
    "predictability": Phrase("Error of guessing the group (BER)"),
    "total_variation": Phrase("Distance between the categories’ shares"),
    "wrong_denials": Phrase("Wrong denials"),
    "wrong_approvals": Phrase("Wrong approvals"),
    # Translators: the share of favorable outcomes that were right.
    "precision": Phrase("Precision"),
    "calibration": Phrase("Calibration, score {band}"),
    "distance_favorable_label": Phrase("Distance, favorable label"),
    "distance_unfavorable_label": Phrase("Distance, unfavorable label"),
    "best_cutoff_error_rate": Phrase("Balanced error rate at the best cutoff"),
}
_FALSE_POSITIVES, _FALSE_NEGATIVES = Phrase("false positive rate"), Phrase("false negative rate")
# When the unfavorable label is the positive one, and when the favorable one is.
_FAMILIAR = {
    "wrong_denials": (_FALSE_POSITIVES, _FALSE_NEGATIVES),
    "wrong_approvals": (_FALSE_NEGATIVES, _FALSE_POSITIVES),
    "precision": (Phrase("negative predictive value"), Phrase("positive predictive value")),
}
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "-1", "false", "no", "n", "f"}
METHODS = {
    "clt": Phrase(
        "The large-sample test (clt) is that of del Barrio, Gordaliza and Loubes (2019), "
        "arXiv:1807.06796."
    ),
    "guarded": Phrase(
        "The guarded method bounds the distance from each person’s influence on it, with one more "
        "person of the least convenient score in each group. Its error rates are known "
        "from simulation, not from a proof."
    ),
    "proved": Phrase(
        "The proved method bounds W₁ for every distribution of scores in the range and every size "
        "of group, by an inequality of Fan, Grama and Liu. W₂ has no such bound, and is shown with "
        "one whose error rates are known from simulation."
    ),
}


def order_name(p: float) -> str:
    return {1.0: "W₁", 2.0: "W₂"}.get(p) or say("W of order {p}", p=plain(p))


def distance_name(p: float) -> str:
    return MEASURES["distance"](order=order_name(p))


def band_name(band: ScoreBand) -> str:
    low, high = plain(band.low or 0), plain(band.high or 0)
    if band.low is None and band.high is None:
        return say("withheld")
    if band.low is None:
        return say("under {high}", high=high)
    if band.high is None:
        return say("{low} or more", low=low)
    return low if band.low == band.high else say("{low} to under {high}", low=low, high=high)


def measure_name(audit: AuditRecord, finding: NamedFinding) -> str:
    band = "" if finding.band is None else band_name(audit.score_bands[finding.band])
    return MEASURES[finding.measure](band=band)


def favorable_is_positive(audit: AuditRecord) -> bool:
    """A label's yes is its positive value. Failing that, it is what a high score predicts."""
    label = (audit.favorable_label or "").casefold()
    return label in _YES or not (label in _NO or audit.policy.lower_is_better)


def familiar_name(audit: AuditRecord, measure: str) -> str:
    """Empty for a measure that has no other name."""
    return _FAMILIAR[measure][favorable_is_positive(audit)]() if measure in _FAMILIAR else ""


def _hundredfold(value: float | None) -> float | None:
    return None if value is None else float(Decimal(repr(value)) * 100)


def _scaled(interval: Interval | None) -> Interval | None:
    return interval and Interval(low=_hundredfold(interval.low), high=_hundredfold(interval.high))


def in_percent(found: Estimate) -> Estimate:
    return Estimate(estimate=_hundredfold(found.estimate), interval=_scaled(found.interval))


def as_shown(audit: AuditRecord, finding: NamedFinding) -> tuple[NamedFinding, Rounder]:
    """A gap between rates is shown in percentage points, and a distance in score units."""
    if finding.kind.shape != "gap":
        number = Rounder(2 if finding.kind.shape == "ratio" else 3)
        number = distance_rounder(audit) if finding.is_distance else number
        band = filter(math.isfinite, allowed_band(finding) or ())
        return finding, replace(
            number,
            landmarks=tuple(
                round(each, 12) if finding.kind.shape == "error" else each for each in band
            ),
        )
    limit = _hundredfold(finding.limit)
    bounds = {name: _scaled(getattr(finding, name)) for name in ("bounds", "corrected_bounds")}
    points = {"limit": limit, "linear_estimate": _hundredfold(finding.linear_estimate)}
    scaled = finding.model_copy(update={**dict(in_percent(finding)), **bounds, **points})
    return scaled, Rounder(1, (-limit, limit) if limit else ())

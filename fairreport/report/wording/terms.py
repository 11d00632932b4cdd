"""The names of measures, rates, methods and settings, as a certificate's reader knows them."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

from fairreport.records.audit import UNFAVORABLE, AuditRecord
from fairreport.records.findings import Estimate, Interval, NamedFinding, ScoreBand
from fairreport.records.verdicts import allowed_band
from fairreport.report.wording.rounding import Rounder, format_plain, unit_rounder
from fairreport.report.wording.translation import Phrase, say
from fairreport.report.wording.words import safe_text, score_name

MEASURE_NAMES = {
    "distance": Phrase("Distance {order}"),
    "impact_ratio": Phrase("Impact ratio"),
    "adverse_ratio": Phrase("Ratio of unfavorable rates"),
    "balanced_error_rate": Phrase("Balanced error rate (BER)"),
    "predictability": Phrase("Error of guessing the group (BER)"),
    "total_variation": Phrase("Gap between the categories’ shares"),
    "wrong_denials": Phrase("Wrong denials"),
    "wrong_approvals": Phrase("Wrong approvals"),
    # Translators: the share of favorable outcomes that were right.
    "precision": Phrase("Precision"),
    "calibration": Phrase("Calibration, score {band}"),
    "distance_favorable_label": Phrase("Gap where the actual outcome was good"),
    "distance_unfavorable_label": Phrase("Gap where the actual outcome was bad"),
    "paired_gap": Phrase("Change within a case"),
    "paired_shift": Phrase("Change within a case, with its sign"),
    "flip_rate": Phrase("Decisions that flip"),
    "wrong_denials_ratio": Phrase("Ratio of wrong denials"),
    "wrong_approvals_ratio": Phrase("Ratio of wrong approvals"),
    "auc": Phrase("Ranking quality (AUC)"),
    "mean_error": Phrase("Mean error"),
    "absolute_error": Phrase("Mean size of error"),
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

_SETTING_NAMES = {
    "models": Phrase("the comparison of models"),
    "trend": Phrase("the periods of the trend"),
    "scan": Phrase("the search of subgroups"),
    "monitor": Phrase("the schedule of monitoring"),
    "max_distance": Phrase("the limit on the gap"),
    "min_impact_ratio": Phrase("the ratio limit"),
    "threshold": Phrase("the cutoff"),
    "alpha": Phrase("the confidence"),
    "p": Phrase("the way the gap is measured"),
    "trim": Phrase("the share of extreme scores left out"),
    "scale": Phrase("the scale"),
    "method": Phrase("the method"),
    "group": Phrase("the groups compared"),
    "score": Phrase("the column of scores"),
    "decision": Phrase("the column of decisions"),
    "label": Phrase("the column of actual outcomes"),
    "reference": Phrase("the comparison group"),
    "reference_rule": Phrase("the rule for choosing the comparison group"),
    "exclude": Phrase("the excluded groups"),
    "merge": Phrase("the merged groups"),
    "bands": Phrase("the bands"),
    "where": Phrase("the rows audited"),
    "control": Phrase("the factors held equal"),
    "min_group_size": Phrase("the smallest group size"),
    "lower_is_better": Phrase("the direction of the score"),
    "favorable": Phrase("the favorable decision"),
    "favorable_label": Phrase("the actual outcome that counts as good"),
    "score_range": Phrase("the range of scores"),
    "unknown": Phrase("the values that count as unknown"),
    "known": Phrase("the values that count as known"),
    "dismiss": Phrase("the dismissed questions"),
    "unit": Phrase("the unit of the scores"),
    "one_sided": Phrase("the upper end of the ratio limit"),
    "max_adverse_ratio": Phrase("the limit on the ratio of unfavorable rates"),
    "min_ber": Phrase("the limit on the balanced error rate"),
    "max_total_variation": Phrase("the limit on the gap between categories"),
    "max_error_gap": Phrase("the limit on gaps in errors"),
    "max_error_ratio": Phrase("the limit on ratios of errors"),
    "max_auc_gap": Phrase("the limit on the gap in AUC"),
    "max_bias_gap": Phrase("the limit on the gap in mean error"),
    "max_absolute_error_gap": Phrase("the limit on the gap in the size of errors"),
    "max_precision_gap": Phrase("the limit on the gap in precision"),
    "max_calibration_gap": Phrase("the limit on gaps in calibration"),
    "max_label_distance": Phrase("the limit on the gap at the same actual outcome"),
    "max_paired_gap": Phrase("the limit on the change within a case"),
    "max_flip_rate": Phrase("the limit on decisions that flip"),
    "max_missing_share": Phrase("the limit on missing values"),
    "max_unknown_share": Phrase("the limit on people of unknown group"),
    "proxy_allowance": Phrase("the allowance for error in the probabilities"),
    "own_median": Phrase("the use of each part’s own median"),
    "intersections": Phrase("the comparison of combined groups"),
    "resolution": Phrase("the rounding of scores"),
    "selection_tests": Phrase("the classical tests"),
    "every_cutoff": Phrase("the ratio at every cutoff"),
    "profile": Phrase("the regulation that is reported on"),
    "sex_column": Phrase("the column of sex"),
    "race_column": Phrase("the column of race or ethnicity"),
    "what_if_repair": Phrase("the hypothetical repair"),
    "stage": Phrase("the stages"),
    "furthest_stage": Phrase("the column of the last stage reached"),
    "rate": Phrase("the column of rates"),
    "count": Phrase("the number of people in a row"),
    "total": Phrase("the column of group sizes"),
    "selected": Phrase("the column of those selected"),
    "by": Phrase("the column that splits the audit"),
    "weight": Phrase("the column of weights"),
    "person": Phrase("the column that identifies a person"),
    "ranked_within": Phrase("the column of lists"),
    "relative_to": Phrase("the column that the score is divided by"),
    "top": Phrase("the number of places at the top"),
    "group_probabilities": Phrase("the probabilities of groups"),
    "encoding": Phrase("the text encoding"),
    "separator": Phrase("the mark between cells"),
    "decimal": Phrase("the decimal mark"),
    "sheet": Phrase("the sheet"),
    "header": Phrase("the presence of headings"),
    "names": Phrase("the names of the columns"),
    "header_row": Phrase("the row of headings"),
    "skip_first": Phrase("the rows left out at the start"),
    "skip_last": Phrase("the rows left out at the end"),
    "pad_short_rows": Phrase("the acceptance of short rows"),
    "max_groups": Phrase("the greatest number of groups"),
    "unbanded": Phrase("the factors held equal value by value"),
}


def order_name(p: float) -> str:
    """Name the Wasserstein distance of order `p`, as in "W₁"."""
    return {1.0: "W₁", 2.0: "W₂"}.get(p) or say("W of order {p}", p=format_plain(p))


def band_name(band: ScoreBand) -> str:
    """Name a band of scores, as in "0.2 to under 0.4"."""
    low, high = format_plain(band.low or 0), format_plain(band.high or 0)
    if band.low is None and band.high is None:
        return say("withheld")
    if band.low is None:
        return say("under {high}", high=high)
    if band.high is None:
        return say("{low} or more", low=low)
    return low if band.low == band.high else say("{low} to under {high}", low=low, high=high)


def measure_name(audit: AuditRecord, finding: NamedFinding) -> str:
    band = "" if finding.band is None else band_name(audit.score_bands[finding.band])
    return MEASURE_NAMES[finding.measure](band=band)


def plain_measure_name(audit: AuditRecord, measure: str) -> str:
    """Name a measure for a reader who does not know its technical name."""
    if measure == "distance":
        return say("Gap in {score}", score=score_name(audit))
    if measure == "calibration":
        return say("Actual outcomes at similar scores")
    if measure == "impact_ratio" or measure not in MEASURE_NAMES:
        return say("Ratio of the rates")
    return MEASURE_NAMES[measure]()


def favorable_is_positive(audit: AuditRecord) -> bool:
    """Tell whether the favorable label is the positive one, as in "false positive".

    A label's yes is its positive value. Failing that, it is what a high score predicts.
    """
    label = (audit.favorable_label or "").partition(UNFAVORABLE)[0].casefold()
    return label in _YES or not (label in _NO or audit.policy.lower_is_better)


def familiar_name(audit: AuditRecord, measure: str) -> str:
    """Return a measure's textbook name, such as "false positive rate", or "" if it has none."""
    return _FAMILIAR[measure][favorable_is_positive(audit)]() if measure in _FAMILIAR else ""


def _times_100(value: float | None) -> float | None:
    return None if value is None else float(Decimal(repr(value)) * 100)


def _interval_in_percent(interval: Interval | None) -> Interval | None:
    return interval and Interval(low=_times_100(interval.low), high=_times_100(interval.high))


def in_percent(estimate: Estimate) -> Estimate:
    """Multiply an estimate and its interval by 100."""
    return Estimate(
        estimate=_times_100(estimate.estimate), interval=_interval_in_percent(estimate.interval)
    )


def in_printed_units(audit: AuditRecord, finding: NamedFinding) -> tuple[NamedFinding, Rounder]:
    """Return a finding in the units that are printed, and the rounder for its numbers.

    A gap between rates is in percentage points, and a distance in score units.
    """
    if finding.kind.unit != "points":
        rounder = unit_rounder(audit, finding.kind)
        band = filter(math.isfinite, allowed_band(finding) or ())
        return finding, replace(
            rounder,
            landmarks=tuple(
                round(end, 12) if finding.kind.shape == "error" else end for end in band
            ),
        )
    limit = _times_100(finding.limit)
    bounds = {
        name: _interval_in_percent(getattr(finding, name))
        for name in ("bounds", "corrected_bounds")
    }
    points = {"limit": limit, "linear_estimate": _times_100(finding.linear_estimate)}
    scaled = finding.model_copy(update={**dict(in_percent(finding)), **bounds, **points})
    return scaled, Rounder(1, (-limit, limit) if limit else ())


@dataclass(frozen=True)
class RateWords:
    """The names of the favorable rate under one design."""

    key: str
    """For a spreadsheet."""
    name: Phrase
    head: Phrase
    """Of the plot's column, in two lines."""
    with_figure: Phrase
    """Around {rate}, which is already written as a percentage."""
    proviso: Phrase | None = None
    """It follows any sentence or table that has such rates."""

    def note(self) -> str:
        return self.proviso() if self.proviso else ""


# The first of these designs that an audit has decides.
_RATE_WORDS = {
    "group_probabilities": RateWords(
        "estimated",
        Phrase("Estimated favorable rate"),
        Phrase("Estimated\nrate"),
        Phrase("an estimated {rate} favorable"),
        Phrase("These rates are estimates, and not counts of people."),
    ),
    "weight": RateWords(
        "weighted",
        Phrase("Weighted favorable rate"),
        Phrase("Weighted\nrate"),
        Phrase("a weighted {rate} favorable"),
        Phrase("These rates are weighted, and not counts of people."),
    ),
    "person": RateWords(
        "rows",
        Phrase("Favorable rate of rows"),
        Phrase("Favorable\nrows"),
        Phrase("{rate} of rows favorable"),
        Phrase("These rates are of rows, and not of people."),
    ),
}
_RATE_OF_PEOPLE = RateWords(
    "people",
    Phrase("Favorable rate"),
    Phrase("Favorable\nrate"),
    Phrase("{rate} favorable"),
)


def rate_words(audit: AuditRecord) -> RateWords:
    """Choose the names for an audit's rates: of people, of rows, weighted or estimated."""
    return next(
        (_RATE_WORDS[role] for role in _RATE_WORDS if role in audit.columns.designs),
        _RATE_OF_PEOPLE,
    )


def setting_name(key: str) -> str:
    """Name a setting in plain words. An unknown key, from a policy file, is shown as it is."""
    return _SETTING_NAMES[key]() if key in _SETTING_NAMES else safe_text(key)

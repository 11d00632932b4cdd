"""Caveats: facts that weaken or qualify a verdict. The report turns each into a sentence."""

from collections.abc import Iterable
from typing import Literal, get_args

from fairreport.records.base import Record

LeftOutCode = Literal[
    "rows_filtered",
    "stage_not_reached",
    "small_groups",
    "excluded_groups",
    "empty_intersections",
    "unknown_group",
    "unknown_values",
    "zero_weights",
    "weightless_groups",
    "many_zero_weights",
    "missing_scores",
    "missing_decisions",
    "missing_labels",
    "missing_controls",
    "unmatched",
    "unmatched_reference",
]
# What the table may mean. Each keeps an audit from being within, unless the policy dismisses it.
DoubtCode = Literal[
    "decision_name",
    "label_name",  # Only in audits of version 0.2.0.
    "score_name",
    "against_labels",
    "against_decisions",
    "against_cutoff",
    "decisions_against_labels",
    "narrow_scores",
    "constant_scores",
    "cutoff_decides",
    "odd_codes",
    "repeated_ids",
    "survey_weights",
    "subtotals",
    "copied_files",
    "miscalibrated",
    "stratum_gap",
    "weightless_intersections",
    "too_many_unknown",
    "unknown_as_group",
    "limit_spans_range",
    "cutoff_unit",
    "also_favorable",
    "all_favored",
    "unused_count",
    "copied_rows",
    "same_scores",
    "unknown_decide",
    "blanks_decide",
    "weight_decides",
    "control_decides",
    "tails_decide",
    "adverse_gap",
    "error_gap",
    "paired_gap",
    "decisions_flip",
]
DOUBTS: tuple[DoubtCode, ...] = get_args(DoubtCode)
SHOWN_GAPS = (
    "stratum_gap",
    "tails_decide",
    "adverse_gap",
    "error_gap",
    "paired_gap",
    "decisions_flip",
)
ABOUT_GAPS = (*SHOWN_GAPS, "unknown_decide", "blanks_decide")
"""The doubts that question the verdict alone, and none of the audit's figures."""
# In order of weight, which is the order in which they are stored and shown.
CaveatCode = Literal[
    DoubtCode,
    "policy_changed",
    "settings_corrected",
    "merged_groups",
    "withheld",
    "too_close",
    "distance_untested",
    "labels_untested",
    "cutoff_favors_all",
    "nothing_compared",
    "wide_limit",  # Only in audits of version 0.1.0.
    "nobody_favored",
    "everybody_favored",
    "range_unknown",
    "too_many_missing",
    "too_many_unmatched",
    "weak_probabilities",
    "blanks_could_overturn",
    "pairs_unproven",
    "unknown_could_change",
    "side_assumed",
    "looks_unknown",
    "near_cutoff",
    "no_pass_mark",
    "clt_method",
    "one_sided",
    "other_pair_ratio",
    "other_pair_distance",
    "heavy_tail",
    "sections_left_out",
    "threshold_unused",
    "no_distance_limit",
    "no_cutoff",
    "no_favorable",
    LeftOutCode,
    "merged_spellings",
    "scores_rounded",
    "range_assumed",
]
ALL_ALIKE = ("nobody_favored", "everybody_favored", "cutoff_favors_all")


class Figure(Record):
    """What one pair of groups gives under another reading of the table."""

    attribute: str
    group: str
    reference: str
    measure: str
    estimate: float | None
    """To two significant figures. Null if it is undefined or withheld."""
    uncertain: bool = False
    """The estimate is inside the limit, and only its bounds are not."""


class Caveat(Record):
    """One caveat. Its code says which of the other fields are filled."""

    code: CaveatCode
    attribute: str | None = None
    names: tuple[str, ...] = ()
    """The groups or spellings that it concerns. A merged group comes before its parts."""
    count: int | None = None
    value: float | None = None
    weight_share: float | None = None
    """Where rows or people differ in weight, the share of all weight that the people hold."""
    stratum: tuple[str, ...] = ()
    """A level of each control."""
    measure: str | None = None
    means: tuple[float, float] | None = None
    """The rates or mean scores of the two groups in that stratum."""
    figure: Figure | None = None


def in_order(caveats: Iterable[Caveat]) -> tuple[Caveat, ...]:
    order = get_args(CaveatCode)
    return tuple(sorted(caveats, key=lambda caveat: order.index(caveat.code)))

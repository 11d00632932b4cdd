"""The editions of the rules. Every difference between two of them is a field here.

A new audit gets the newest edition, and a certificate is recomputed under the one that it records.
So a released row never changes.
"""

from dataclasses import dataclass, replace

from fairreport.records.names.direction import SECOND, Vocabulary


@dataclass(frozen=True)
class Edition:
    number: int
    methods: dict[str, int]
    """The revision of each interval method."""
    settling_chance: float
    """How likely the further people that a finding asks for are to settle it."""
    records_reading: bool
    """Whether a record has the layout that was found, and the number of rows of counts."""
    unknown_words: bool
    """Whether the usual words for a declined or unknown answer count as unknown."""
    sound_extreme_gaps: bool
    """Whether a gap between rates of 0 and 1 has the p-value 1. It never decided a verdict."""
    checks: dict[str, bool]
    """The checks of what a table means, each with whether its caveat holds the verdict back."""
    vocabulary: Vocabulary
    """The words by which those checks tell a good outcome from a bad one."""
    reads_sheets_as_shown: bool
    """Whether merged cells are read, and uncalculated formulas and far stray cells are refused."""
    knows_r_and_arff: bool
    """Whether R's row names are read, and ARFF is refused."""
    refuses_copies: bool
    """Whether identical files, Iceberg tables and summaries below a blank row are refused."""
    refuses_rows_in_quotes: bool
    """Whether a quoted cell whose lines look like rows of the table is refused."""
    natural_order: bool
    """Whether a record lists REQ-2 before REQ-10."""
    judges_every_pair: bool
    """Whether, with a picked reference, each limit holds for each pair, also toward `outside`."""
    cautious_forecasts: bool
    """Whether the people needed are found for no gap where the data do not show one."""
    splits_distance: bool
    """Whether W₁ is recorded in its parts against a group and in its favor."""
    complete_ll144: bool
    """Whether Local Law 144 always has sex by race, the exact median and those with no outcome."""
    keeps_categories: bool
    """Whether a decision with more than two values has each one's rate, and their distance."""
    further_bounds: bool
    """Whether a distance has its proved bound too, and the best rule's error its interval."""
    unsigned_zero: bool
    """Whether a code of −0.0, as rounding leaves it, is the code 0."""


_FIRST = Edition(
    number=1,
    methods={"guarded": 1, "clt": 1},
    settling_chance=0.8,
    records_reading=False,
    unknown_words=False,
    sound_extreme_gaps=False,
    checks={"limit_spans_range": False},
    vocabulary=SECOND,  # None of its checks reads a name.
    reads_sheets_as_shown=False,
    knows_r_and_arff=False,
    refuses_copies=False,
    refuses_rows_in_quotes=False,
    natural_order=False,
    judges_every_pair=False,
    cautious_forecasts=False,
    splits_distance=False,
    complete_ll144=False,
    keeps_categories=False,
    further_bounds=False,
    unsigned_zero=False,
)
_SECOND = replace(
    _FIRST,
    number=2,
    methods={**_FIRST.methods, "proved": 1},
    records_reading=True,
    unknown_words=True,
    sound_extreme_gaps=True,
    checks={
        **dict.fromkeys(
            ("decision_name", "label_name", "against_labels", "against_decisions"), True
        ),
        **dict.fromkeys(("score_name", "copied_files"), True),
        **dict.fromkeys(("against_cutoff", "decisions_against_labels", "cutoff_decides"), True),
        **dict.fromkeys(("limit_spans_range", "narrow_scores", "constant_scores"), True),
        **dict.fromkeys(("odd_codes", "too_many_unknown", "unknown_as_group"), True),
        **dict.fromkeys(("repeated_ids", "survey_weights", "subtotals", "miscalibrated"), True),
        **dict.fromkeys(("stratum_gap", "weightless_intersections"), True),
        **dict.fromkeys(("looks_unknown", "near_cutoff", "probabilities_as_groups"), False),
    },
    reads_sheets_as_shown=True,
    knows_r_and_arff=True,
    refuses_copies=True,
    refuses_rows_in_quotes=True,
    natural_order=True,
    judges_every_pair=True,
    cautious_forecasts=True,
    splits_distance=True,
    complete_ll144=True,
    keeps_categories=True,
    further_bounds=True,
    unsigned_zero=True,
)

EDITIONS = {each.number: each for each in (_FIRST, _SECOND)}


def newest() -> Edition:
    return EDITIONS[max(EDITIONS)]

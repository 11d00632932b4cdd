"""The scores' range and bands, and plot data too coarse to show an individual."""

import math

import numpy as np

from fairreport.data.numbers import if_a_code
from fairreport.engine.cohorts import Cohort
from fairreport.errors import InputError, option
from fairreport.records.audit import QUANTILE_LEVELS, Scale
from fairreport.records.findings import ScoreProfile
from fairreport.records.sections.labels import ScoreBand
from fairreport.stats.sample import Floats, Integers, Sample
from fairreport.stats.transport.moments import dot
from fairreport.stats.transport.weighted import WeightedSample
from fairreport.threads import in_parallel

_MOST_BINS = 25
_MOST_SINGLE_SCORES = 10
_QUINTILES = np.array([0.2, 0.4, 0.6, 0.8])
_HIDDEN_AT_EACH_END = 2
FEWEST_PROFILED = 2 * _HIDDEN_AT_EACH_END + 1


def score_scale(
    everyone: Cohort,
    groups: tuple[Cohort, ...],
    column: str,
    declared: tuple[float, float] | None,
    log: bool,
) -> Scale:
    scores = everyone.scored_cells[0]
    lowest, highest = float(scores[0]), float(scores[-1])
    if declared and not declared[0] <= lowest <= highest <= declared[1]:
        stray = lowest if lowest < declared[0] else highest
        raise InputError(
            f"The score {stray:g} lies outside {option('score_range', declared)}. "
            f"Correct the score or the range. {if_a_code(column, stray)}"
        )
    if log and lowest <= 0:
        count = everyone.people_in(slice(int(scores.searchsorted(0, "right"))))
        raise InputError(
            f"With {option('scale', 'log')} every score must be above 0, but {count:,} of them "
            f"are not, the lowest being {lowest:g}. {if_a_code(column, lowest)} "
            f"Otherwise leave those rows out with {option('where')}, or use "
            f"the scores as they are, with {option('trim', 0.05)}."
        )
    edges = _bin_edges(everyone, groups)
    pooled = Scale(
        range_source="pooled", range=None, bin_edges=edges, resolution=everyone.tally.resolution
    )
    if declared:
        return pooled.model_copy(update={"range_source": "declared", "range": declared})
    if lowest >= 0 and highest <= 1 and not log:
        return pooled.model_copy(update={"range_source": "unit", "range": (0.0, 1.0)})
    return pooled


def _central(cohort: Cohort, tail: float) -> list[float]:
    tail = min(0.5, max(tail, (_HIDDEN_AT_EACH_END + 0.5) / cohort.scored))
    return [float(end) for end in cohort.distribution.quantile(np.array([tail, 1 - tail]))]


def _bin_edges(everyone: Cohort, groups: tuple[Cohort, ...]) -> tuple[float, ...]:
    """Round edges over the central scores of everyone, and of each group however small."""

    def central(cohort: Cohort) -> list[float]:
        if cohort is everyone:
            return _central(cohort, 0.005)
        return _central(cohort, 0.05) if cohort.scored >= FEWEST_PROFILED else []

    found = in_parallel(central, (everyone, *groups), len(everyone.cells))
    ends = [end for each in found for end in each]
    low, high = min(ends), max(ends)
    scores = everyone.scored_cells[0]
    whole = low.is_integer() and high - low < _MOST_BINS and max(-low, high) < 2**50
    if whole and np.all(scores == np.rint(scores)):
        return tuple(low - 0.5 + step for step in range(int(high - low) + 2))
    span = max(high - low, abs(high) * 1e-9, 1e-300) if high > low else abs(high) or 1.0
    exponent = math.floor(math.log10(span / _MOST_BINS))
    units = next(units for units in (1, 2, 5, 10) if units * 10.0**exponent * _MOST_BINS >= span)
    step = units * 10.0**exponent
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return tuple(float(f"{index * units}e{exponent}") for index in range(first, last + 1))


def score_profile(
    cohort: Cohort, edges: tuple[float, ...], reweighted: WeightedSample | None = None
) -> ScoreProfile:
    """`reweighted` stands in for the cohort's own distribution."""
    spread = reweighted.standing_for(cohort.scored or 1) if reweighted else cohort.distribution
    scores, size = cohort.scored_cells[0], spread.size
    digits = 3 - math.floor(math.log10(edges[-1] - edges[0]))
    values = spread.quantile(np.array(QUANTILE_LEVELS))
    if isinstance(spread, Sample):
        ranks = np.array([-(-size * round(100 * level) // 100) for level in QUANTILE_LEVELS])
        hidden = (ranks <= _HIDDEN_AT_EACH_END) | (ranks > size - _HIDDEN_AT_EACH_END)
    else:
        # A heavy person can be at any level, so it is their place among people that counts.
        heads = cohort.heads[: len(scores)]
        at_most = _sums_before(heads, scores.searchsorted(values, "right"))
        at_least = _sums_before(heads[::-1], len(scores) - scores.searchsorted(values))
        hidden = np.minimum(at_most, at_least) < _HIDDEN_AT_EACH_END + 1e-6
    nudge = 0 if isinstance(spread, Sample) else 1e-13
    in_bins = np.diff(spread.count_below(np.array(edges[1:-1])), prepend=0, append=size)
    if isinstance(spread, Sample):
        amounts = cohort.weights[: len(scores)]
        mean = float(np.sum(scores * (amounts / amounts.sum())))
    else:
        mean = dot(spread.values, spread.weights / spread.weights.sum())
    return ScoreProfile(
        mean=mean,
        quantiles=tuple(
            None if hide else round(float(value), digits)
            for hide, value in zip(hidden, values, strict=True)
        ),
        # A weighted share can lie on a tie, which the order of the rows must not decide.
        histogram=tuple(round(count / size + nudge, 4) for count in in_bins.tolist()),
    )


def _sums_before(amounts: Floats, places: Integers) -> Floats:
    """Every place is above 0. A running sum of all the amounts would take far longer."""
    ends, back = np.unique(places, return_inverse=True)
    return np.asarray(np.add.reduceat(amounts[: ends[-1]], [0, *ends[:-1]]).cumsum()[back])


def score_bands(everyone: Cohort) -> tuple[ScoreBand, ...]:
    """Each score if there are few, and otherwise rounded fifths of everyone."""
    if not (everyone.tally.labels and everyone.scored):
        return ()
    scores = everyone.scored_cells[0]
    distinct = scores[np.diff(scores, prepend=-np.inf) > 0]
    if len(distinct) <= min(_MOST_SINGLE_SCORES, everyone.scored // _MOST_SINGLE_SCORES):
        return tuple(ScoreBand(low=score, high=score) for score in distinct)
    quintiles = everyone.distribution.quantile(_QUINTILES)
    width = float(quintiles[-1] - quintiles[0]) or 1.0
    edges = sorted({round(float(each), 2 - int(np.floor(np.log10(width)))) for each in quintiles})
    return tuple(
        ScoreBand(low=a, high=b) for a, b in zip([None, *edges], [*edges, None], strict=True)
    )

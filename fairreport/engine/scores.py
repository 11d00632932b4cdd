"""The scores' range and bands, and plot data too coarse to show an individual."""

import math

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.errors import InputError, option
from fairreport.records.audit import QUANTILE_LEVELS, Scale
from fairreport.records.findings import ScoreBand, ScoreProfile
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.sample import Sample, dot
from fairreport.stats.weighted_distance import WeightedSample
from fairreport.tables.numbers import missing_code_advice
from fairreport.threads import parallel_map

_MOST_BINS = 25
_MOST_SINGLE_SCORES = 10
_QUINTILES = np.array([0.2, 0.4, 0.6, 0.8])
_HIDDEN_AT_EACH_END = 2


def score_scale(
    everyone: Cohort,
    groups: tuple[Cohort, ...],
    column: str,
    declared: tuple[float, float] | None,
    log: bool,
) -> Scale:
    """Find the scores' range and histogram bins, and refuse scores that the policy rules out."""
    scores = everyone.scored_cells[0]
    lowest, highest = float(scores[0]), float(scores[-1])
    if declared and not declared[0] <= lowest <= highest <= declared[1]:
        stray = lowest if lowest < declared[0] else highest
        raise InputError(
            f"The score {stray:g} lies outside {option('score_range', declared)}. "
            f"Correct the score or the range. {missing_code_advice(column, stray)}"
        )
    if log and lowest <= 0:
        count = everyone.people_in(slice(int(scores.searchsorted(0, "right"))))
        raise InputError(
            f"With {option('scale', 'log')} every score must be above 0, but {count:,} of them "
            f"are not, the lowest being {lowest:g}. {missing_code_advice(column, lowest)} "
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


def _bin_edges(everyone: Cohort, groups: tuple[Cohort, ...]) -> tuple[float, ...]:
    """Choose round bin edges that cover the central scores of everyone, and of each group."""

    def central(cohort: Cohort) -> list[float]:
        if cohort is not everyone and cohort.scored < FEWEST_SHOWN:
            return []
        tail = 0.005 if cohort is everyone else 0.05
        tail = min(0.5, max(tail, (_HIDDEN_AT_EACH_END + 0.5) / cohort.scored))
        return [float(end) for end in cohort.distribution.quantile(np.array([tail, 1 - tail]))]

    spans = parallel_map(central, (everyone, *groups), len(everyone.cells))
    ends = [end for span in spans for end in span]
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
    """Summarize a cohort's scores as a mean, quantiles and a histogram that expose nobody.

    `reweighted` replaces the cohort's own distribution.
    """
    distribution = reweighted or cohort.distribution
    digits = 3 - math.floor(math.log10(edges[-1] - edges[0]))
    if isinstance(distribution, Sample):
        scores = cohort.scored_cells[0]
        amounts = cohort.weights[: len(scores)]
        mean = float(np.sum(scores * (amounts / amounts.sum())))
    else:
        mean = dot(distribution.values, distribution.weights / distribution.weights.sum())
    people = max(1, min(cohort.scored, whole_people(distribution.size)))
    steps = max(1, people // FEWEST_SHOWN)
    # A weighted share can lie on a tie, which the order of the rows must not decide.
    below = np.floor(
        distribution.count_below(np.array(edges[1:-1])) / distribution.size * steps + 0.5 + 1e-9
    )
    in_bins = np.diff(below, prepend=0, append=steps) / steps
    return ScoreProfile(
        mean=mean,
        quantiles=tuple(
            None if value is None else round(value, digits)
            for value in smoothed_quantiles(cohort, len(QUANTILE_LEVELS) + 1, distribution, people)
        ),
        histogram=tuple(round(share, 4) for share in in_bins.tolist()),
    )


def smoothed_quantiles(
    cohort: Cohort, parts: int, distribution: Sample | WeightedSample, people: int
) -> list[float | None]:
    """Return evenly spaced quantiles, each the mean of five people so that it is nobody's score.

    A cut is None if its five would overlap another's, or be among the five lowest or highest.
    """
    cuts, half = np.arange(1, parts), FEWEST_SHOWN // 2
    ranks = np.ceil(cuts * (people / parts) - 1e-9)
    # Powers of two, so that a small group's cuts are among those of a larger one.
    step = 2 ** max(0, math.ceil(math.log2(FEWEST_SHOWN * parts / people)))
    shown = ((cuts - parts // 2) % step == 0) & (ranks - half > FEWEST_SHOWN)
    shown &= ranks + half <= people - FEWEST_SHOWN
    levels = (ranks[:, None] + np.arange(-half, half + 1) - 0.5) / people
    around = distribution.quantile(levels.clip(0, 1).ravel()).reshape(levels.shape)
    scores = cohort.scored_cells[0]
    for cut in np.flatnonzero(shown) if cohort.weighted else ():
        # One heavy person can fill all five places.
        held = slice(
            scores.searchsorted(around[cut, 0]), scores.searchsorted(around[cut, -1], "right")
        )
        shown[cut] = cohort.people_in(held) > half
    means = around[:, half] + (around - around[:, [half]]).mean(axis=1)
    return [
        mean if is_shown else None for mean, is_shown in zip(means.tolist(), shown, strict=True)
    ]


def score_bands(everyone: Cohort) -> tuple[ScoreBand, ...]:
    """Choose the bands for calibration: each score if there are few, or else rounded fifths."""
    if not (everyone.tally.label_role and everyone.scored):
        return ()
    scores = everyone.scored_cells[0]
    distinct = scores[np.diff(scores, prepend=-np.inf) > 0]
    if len(distinct) <= min(_MOST_SINGLE_SCORES, everyone.scored // _MOST_SINGLE_SCORES):
        return tuple(ScoreBand(low=score, high=score) for score in distinct)
    quintiles = everyone.distribution.quantile(_QUINTILES)
    width = float(quintiles[-1] - quintiles[0]) or 1.0
    edges = sorted(
        {round(float(quintile), 2 - int(np.floor(np.log10(width)))) for quintile in quintiles}
    )
    return tuple(
        ScoreBand(low=a, high=b) for a, b in zip([None, *edges], [*edges, None], strict=True)
    )

"""Whether several models' scores can be set side by side, and at which cutoffs."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from fairreport.data.clean.groups import UNKNOWN, spelling
from fairreport.engine.outcomes import Cutoff
from fairreport.errors import InputError, option, outside_the_panel, quoted
from fairreport.records.settings.conditions import Condition
from fairreport.review.pairing import Trial
from fairreport.review.rows import Rows
from fairreport.stats.sample import Floats
from fairreport.stats.sorting import rising

# Among 200 models that know nothing, one in a hundred searches has one this far the wrong way.
_SURELY = 4
_OTHER_SCALE = 10


class UnevenRowsError(InputError):
    """`where` has the conditions that leave the rows which every model scored."""

    def __init__(self, message: str, where: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.where = where


def check_alike(rows: Rows, columns: Mapping[str, str]) -> None:
    """`columns` has each model's column, and the incumbent's first."""
    labels, first = rows.key("label"), next(iter(columns))
    if not ((labels == 0).any() and (labels == 1).any()):
        raise InputError(
            f"Everyone with a score has the same label in {quoted(rows.setup.columns.label)}, or "
            "none, so accuracy cannot be measured."
        )
    scored = ~np.isnan(rows.scores(columns[first]))
    for name, column in columns.items():
        values = rows.scores(column)
        if len(odd := np.flatnonzero(np.isnan(values) == scored)):
            where = tuple(_all_scored(rows, columns.values()))
            conditions = " and ".join(option("where", each) for each in where)
            advice = outside_the_panel(f"with {conditions}", f"with {option('shared_rows', True)}")
            raise UnevenRowsError(
                f"The models {quoted(first)} and {quoted(name)} were scored on different rows: "
                f"only one of them has a score in {len(odd):,}, first in {rows.place(odd[0])}. "
                "Score everyone with every model, or compare them on the rows that all of them "
                f"scored, {advice}.",
                where,
            )
        values = rows.of_kept(values)
        _check_range(rows, (first, rows.key("score")), (name, values))
        _check_direction(rows, name, values, first)


def _all_scored(rows: Rows, columns: Iterable[str]) -> Iterator[str]:
    """A missing score may be written as a word or a code, which a condition has to name."""
    for column in columns:
        if (missing := np.isnan(rows.scores(column))).any():
            (cells,), _ = rows.table.uncounted([column])
            texts = map(spelling, cells.values.filter(missing).cast(pl.String).fill_null(""))
            values = sorted({"" if each in UNKNOWN else each for each in texts})
            yield str(Condition.without(column, values))


def _check_direction(rows: Rows, name: str, scores: Floats, first: str) -> None:
    lower, weights, labels = rows.setup.policy.lower_is_better, rows.weights, rows.key("label")
    bad, good = (
        np.einsum("i,i,i", weights, scores, own) / weights.sum(where=own)
        for own in (labels == 0, labels == 1)
    )
    if (good < bad) == lower:  # The means run the right way, which spares a sort.
        return
    found = Trial(rows).auc(*rising(scores))
    area = 1 - found.estimate if lower else found.estimate
    if area + _SURELY * math.hypot(found.most_error, *np.multiply(found.heavy, found.reach)) < 0.5:
        fix = (
            f"Check {option('lower_is_better')} and {option('favorable_label')}."
            if name == first
            else f"Reverse its scores, so that all run in the direction of {quoted(first)}."
        )
        raise InputError(
            f"The scores of {quoted(name)} run in the opposite direction: its AUC is {area:.2f} "
            f"if {'lower' if lower else 'higher'} is better. {fix}"
        )


def _check_range(rows: Rows, first: tuple[str, Floats], second: tuple[str, Floats]) -> None:
    (low, high), (least, most) = ends = [(each.min(), each.max()) for _, each in (first, second)]
    narrow, wide = sorted(top - bottom for bottom, top in ends)
    one_is_unit = (low >= 0 and high <= 1) != (least >= 0 and most <= 1)
    if rows.setup.policy.score_range:
        mixed = one_is_unit and wide > _OTHER_SCALE
    elif min(low, least) >= 0 and max(high, most) <= 1:
        mixed = False
    else:
        mixed = one_is_unit or high < least or most < low or wide > _OTHER_SCALE * narrow > 0
    if mixed:
        raise InputError(
            f"The models have different ranges: {quoted(first[0])} scores from {low:.3g} to "
            f"{high:.3g}, and {quoted(second[0])} from {least:.3g} to {most:.3g}. A distance is in "
            f"score units, so put all models on one scale, and give it as {option('score_range')}."
        )


def equal_cutoff(rows: Rows, scores: Floats, incumbent: Cutoff) -> float:
    """The cutoff that comes nearest to the incumbent's selection rate, ties being kept together."""
    sign = -1 if incumbent.lower_is_better else 1
    wanted = rows.weights.sum(where=incumbent.favors(rows.key("score")))
    values, weights = -sign * scores, rows.weights
    if np.ptp(weights) == 0:
        values.sort()
    else:
        order, values = rising(values)
        weights = weights.take(order)
    running = weights.cumsum()
    # The cutoff lies on one side or the other of the score at which the wanted weight is reached.
    reached = values[min(int(running.searchsorted(wanted)), len(values) - 1)]
    ends = [int(values.searchsorted(reached, side)) - 1 for side in ("left", "right")]
    ends = [each for each in ends if 0 <= each < len(values) - 1] or [len(values) - 1]
    last = min(ends, key=lambda end: round(abs(running[end] - wanted) / running[-1], 12))
    taken, left = float(values[last]), float(values[min(last + 1, len(values) - 1)])
    # A short number between two people's scores gives neither of them away.
    short = (float(f"{(taken + left) / 2:.{figures}g}") for figures in range(1, 18))
    return -sign * next((each for each in short if taken < each < left), taken)

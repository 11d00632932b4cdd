"""Columns of contributions to the record of the drivers, once they are seen to add up."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Literal

import numpy as np
from scipy import special

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.sides import Merged
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.reviews.drivers import (
    MOST_MISFIT,
    ContributionScale,
    DriversRecord,
    GapDrivers,
    MeanGap,
    explained,
)
from fairreport.review.rows import Rows
from fairreport.stats.sample import Floats

Link = Callable[[Floats], Floats]
# From the score to each scale, and back.
_SCALES: dict[ContributionScale, tuple[Link, Link]] = {
    "score": (np.positive, np.positive),
    "log_odds": (special.logit, special.expit),
    "log": (np.log, np.exp),
}
# Rounding leaves a smaller typical error than a missing feature does.
_TYPICAL_MISFIT = 0.2
_MOST_ROWS_HELD = 10_000_000
_ROUNDING = 1e-13


def drivers_record(
    rows: Rows, audit: AuditRecord, features: Mapping[str, str], source: Literal["columns", "shap"]
) -> DriversRecord:
    if not (compared := explained(audit)) and audit.withheld:
        raise InputError(
            "The groups' figures are withheld, since they would give away the scores of a few "
            f"people. Join the smallest groups with {option('merge')}, or leave them out with "
            f"{option('where')}."
        )
    if not compared:
        raise InputError(
            "No two groups are large enough to assess, so there is no gap to explain. "
            f"Check {option('min_group_size')} and {option('reference')}."
        )
    # Each column is read again for each use, so that only one is held at a time.
    total = sum((_contributions(rows, e) for e in features.values()), np.zeros(len(rows.weights)))
    scale, spread = _scale(rows, audit, total), float(total.std())
    cohorts = {attribute.name: rows.cohorts(attribute) for attribute in audit.attributes}
    drivers = []
    at_once = max(_MOST_ROWS_HELD // len(total), 1)
    for batch in (compared[at : at + at_once] for at in range(0, len(compared), at_once)):
        pairs = [(cohorts[e.attribute][e.group], cohorts[e.attribute][e.reference]) for e in batch]
        gaps = [Gap(rows, *pair, audit.policy.alpha) for pair in pairs]
        columns = chain([total], (_contributions(rows, column) for column in features.values()))
        found = zip(*([gap.of(values, spread) for gap in gaps] for values in columns), strict=True)
        for e, (whole, *parts) in zip(batch, found, strict=True):
            names = {"attribute": e.attribute, "group": e.group, "reference": e.reference}
            drivers.append(GapDrivers(**names, whole=whole, parts=tuple(parts)))
    return DriversRecord(features=dict(features), scale=scale, source=source, gaps=tuple(drivers))


class Gap:
    """One group's mean less its reference's, of any value of the rows."""

    def __init__(self, rows: Rows, own: Cohort, other: Cohort, alpha: float) -> None:
        self._bases, self._alpha = (own.base, other.base), alpha
        cells = {base: Merged.by_row(base, adjusted=rows.design.adjusted) for base in self._bases}
        pair, repeated = (cells[own.base], cells[other.base]), "person" in own.tally.keys
        ways = rows.estimators(own, other).values()
        self._contrasts = [rows.design.contrast(pair, way, by_person=repeated) for way in ways]

    def of(self, values: Floats, spread: float) -> MeanGap:
        """If the values never vary, the next person's may still differ by `spread` either way."""
        low, high = float(values.min()), float(values.max())
        low, high = (low, high) if low < high else (low - spread, high + spread)
        first, second = (base.taken(values) - low for base in self._bases)
        estimates, ends = [], []
        for contrast in self._contrasts:
            if contrast is None:
                ends += [low - high, high - low]
                continue
            estimates.append((found := contrast.sum(first, -second)).value)
            for sign, highest in ((1, (high - low, 0.0)), (-1, (0.0, high - low))):
                ends.append(sign * contrast.above(found, highest, sign).upper(self._alpha / 2))
        estimate = estimates[0] * (abs(estimates[0]) > _ROUNDING * (high - low))
        least, most = np.clip([min(estimate, *ends), max(estimate, *ends)], low - high, high - low)
        return MeanGap(estimate=estimate + 0.0, low=least, high=most)


def _contributions(rows: Rows, column: str) -> Floats:
    values = rows.of_kept(rows.amounts(column))
    if len(lacking := rows.key("row")[~np.isfinite(values)]):
        raise InputError(
            f"Column {quoted(column)} has no contribution in {len(lacking):,} of the rows with a "
            f"score, first in {rows.place(lacking.min())}. Write 0 where a feature adds nothing."
        )
    return values


def _misses(scores: Floats, total: Floats, scale: ContributionScale) -> Floats:
    """How far each score is from the sum and a base value that everyone shares."""
    there, back = _SCALES[scale]
    with np.errstate(all="ignore"):
        bases = there(scores) - total
        if not (usable := np.isfinite(bases)).any():
            return np.full(len(scores), np.inf)
        return np.asarray(np.abs(back(total + np.median(bases[usable])) - scores))


def _nearest(scores: Floats, total: Floats) -> tuple[ContributionScale, Floats]:
    misses = ((scale, _misses(scores, total, scale)) for scale in _SCALES)
    return min(misses, key=lambda each: each[1].mean())


def fitting_scale(audit: AuditRecord, scores: Floats, total: Floats) -> ContributionScale | None:
    """Find the scale on which each row's `total` of contributions gives its score."""
    edges = audit.scale.bin_edges if audit.scale else (0, 1)
    most = MOST_MISFIT * (edges[-1] - edges[0]) / 2
    scale, misses = _nearest(scores, total)
    return scale if misses.max() <= most and misses.mean() <= _TYPICAL_MISFIT * most else None


def _scale(rows: Rows, audit: AuditRecord, total: Floats) -> ContributionScale:
    scores = rows.key("score")
    if scale := fitting_scale(audit, scores, total):
        return scale
    if fitting_scale(audit, scores, -total):
        raise InputError(
            f"The {option('contributions')} do not add up to the score, but to its opposite. They "
            "may explain the other class. Change their signs."
        )
    misses = _nearest(scores, total)[1]
    row = int(misses.argmax())
    raise InputError(
        f"The {option('contributions')} do not add up to {quoted(audit.columns.score)}, nor to its "
        "log-odds or logarithm, with any one base value. At best they miss it by "
        f"{misses.mean():.2g} on average, and by {misses[row]:.2g} in "
        f"{rows.place(rows.key('row')[row])}. List every feature of this model, and the "
        "base value too if it differs from row to row."
    )

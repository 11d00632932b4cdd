"""Columns of contributions to the record of the drivers, once they are seen to add up."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from scipy import special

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
from fairreport.stats.paired.means import Groups, Means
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
    groups = {e.name: Groups(rows.groups(e), len(e.groups), rows.people) for e in audit.attributes}
    places = {(e.name, g.name): at for e in audit.attributes for at, g in enumerate(e.groups)}

    # Each column is read twice, so that only one is held at a time.
    total = sum((_contributions(rows, e) for e in features.values()), np.zeros(rows.kept.sum()))
    scale, spread = _scale(rows, audit, total), float(total.std())

    def gaps(values: Floats) -> list[MeanGap]:
        means = {name: Means(each, values, spread) for name, each in groups.items()}
        found = (
            means[e.attribute].gap(
                places[e.attribute, e.group], places[e.attribute, e.reference], audit.policy.alpha
            )
            for e in compared
        )
        return [MeanGap(estimate=estimate, low=low, high=high) for estimate, low, high in found]

    parts = [gaps(_contributions(rows, column)) for column in features.values()]
    drivers = (
        GapDrivers(
            attribute=e.attribute, group=e.group, reference=e.reference, whole=whole, parts=own
        )
        for e, whole, own in zip(compared, gaps(total), zip(*parts, strict=True), strict=True)
    )
    return DriversRecord(features=dict(features), scale=scale, source=source, gaps=tuple(drivers))


def _contributions(rows: Rows, column: str) -> Floats:
    values = rows.amounts(column)
    if len(lacking := np.flatnonzero(rows.kept & ~np.isfinite(values))):
        raise InputError(
            f"Column {quoted(column)} has no contribution in {len(lacking):,} of the rows with a "
            f"score, first in {rows.place(lacking[0])}. Write 0 where a feature adds nothing."
        )
    return values[rows.kept]


def _misses(scores: Floats, total: Floats, scale: ContributionScale) -> Floats:
    """How far each score is from the sum and a base value that everyone shares."""
    there, back = _SCALES[scale]
    with np.errstate(all="ignore"):
        bases = there(scores) - total
        if not (usable := np.isfinite(bases)).any():
            return np.full(len(scores), np.inf)
        return np.asarray(np.abs(back(total + np.median(bases[usable])) - scores))


def _scale(rows: Rows, audit: AuditRecord, total: Floats) -> ContributionScale:
    scores, edges = rows.key("score"), audit.scale.bin_edges if audit.scale else (0, 1)
    most = MOST_MISFIT * (edges[-1] - edges[0]) / 2

    def fits(misses: Floats) -> bool:
        return bool(misses.max() <= most and misses.mean() <= _TYPICAL_MISFIT * most)

    misses = {scale: _misses(scores, total, scale) for scale in _SCALES}
    nearest = min(misses, key=lambda scale: misses[scale].mean())
    if fits(misses[nearest]):
        return nearest
    if any(fits(_misses(scores, -total, scale)) for scale in _SCALES):
        raise InputError(
            f"The {option('contributions')} do not add up to the score, but to its opposite. They "
            "may explain the other class. Change their signs."
        )
    row = int(misses[nearest].argmax())
    raise InputError(
        f"The {option('contributions')} do not add up to {quoted(audit.columns.score)}, nor to its "
        "log-odds or logarithm, with any one base value. At best they miss it by "
        f"{misses[nearest].mean():.2g} on average, and by {misses[nearest][row]:.2g} in "
        f"{rows.place(np.flatnonzero(rows.kept)[row])}. List every feature of this model, and the "
        "base value too if it differs from row to row."
    )

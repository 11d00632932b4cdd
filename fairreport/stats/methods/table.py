"""The interval methods, by name."""

from collections.abc import Callable

from fairreport.stats.methods.bounds import AnyBounds, Bounds, CostDistribution
from fairreport.stats.methods.guarded import guarded_bounds
from fairreport.stats.methods.proved import proved_bounds
from fairreport.stats.transport.cost import AnySample

ScoreRange = tuple[float, float] | None
Bounding = Callable[[AnySample, AnySample, CostDistribution, ScoreRange], AnyBounds]

METHODS: dict[str, Bounding] = {
    "guarded": guarded_bounds,
    "clt": lambda x, y, normal, score_range: Bounds.clt(normal),
    "proved": proved_bounds,
}

"""One group against a distribution that is known through its quantile function."""

import math
from typing import Any, Protocol

import numpy as np

from fairreport.errors import InputError
from fairreport.stats.sample import BLOCK, Floats, Sample
from fairreport.stats.transport import Moments, Transport

# Floats cannot tell levels apart much nearer to 1 than this, so both tails stop here.
_EDGE = 2.0**-50
_MOST_BEYOND_EDGE = 1e-4
_TOLERANCE = 1e-9
_MOST_PIECES = 2**18

# Clenshaw–Curtis. The nodes include both ends, so a jump near an end is detected. Of the Legendre
# coefficients, the first is the mean, and the last two show how far from smooth a piece is.
_NODES = (1 - np.cos(np.linspace(0, math.pi, 7))) / 2
_COEFFICIENTS = np.linalg.inv(np.polynomial.legendre.legvander(2 * _NODES - 1, 6))[[0, -2, -1]]


class Distribution(Protocol):
    """Anything with a quantile function that takes an array, as in `scipy.stats`."""

    def ppf(self, levels: Any, /) -> Any: ...


class KnownDistribution:
    """A known distribution, with the `size` and `quantile` of a sample."""

    size = math.inf

    def __init__(self, distribution: Distribution) -> None:
        self._ppf = distribution.ppf

    def quantile(self, levels: Floats) -> Floats:
        flat = np.clip(levels, _EDGE, 1 - _EDGE).ravel()
        try:
            scores = np.asarray(self._ppf(flat), dtype=np.float64).reshape(levels.shape)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The `ppf` of `y` did not turn an array of levels into scores ({error}). "
                "Give a distribution with its parameters, such as scipy.stats.norm(1, 2)."
            ) from error
        if not np.isfinite(scores).all():
            raise InputError(
                "The `ppf` of `y` gives missing or infinite scores. Check its parameters."
            )
        return scores


def transport_to(x: Sample, y: KnownDistribution, p: float) -> Transport:
    """Integrate the cost over each cell of `x`, and find the moments of its potential."""
    edges = np.arange(x.size + 1) if x.edges is None else x.edges
    levels = edges / x.size
    matched = y.quantile(levels)
    # Far in a tail, rounding can make a true quantile function dip.
    if np.diff(matched).min() < -1e-6 * np.abs(matched).max():
        raise InputError("The `ppf` of `y` falls as the level rises. Give a quantile function.")
    at_starts, at_stops = np.abs(x.values - matched[:-1]), np.abs(x.values - matched[1:])
    unit = float(max(at_starts.max(), at_stops.max())) or 1.0
    at_starts, at_stops = (at_starts / unit) ** p, (at_stops / unit) ** p

    cost = sum(
        _integral(x.values[i : i + BLOCK], levels[i : i + BLOCK + 1], y, p, unit)
        for i in range(0, len(x.values), BLOCK)
    )
    # Refuse tails whose cost still grows at the last level. A bounded distribution's does not.
    nearer = np.abs(x.values[[0, -1]] - y.quantile(np.array([2 * _EDGE, 1 - 2 * _EDGE])))
    growth = at_starts[0] + at_stops[-1] - ((nearer / unit) ** p).sum()
    if _EDGE * growth > _MOST_BEYOND_EDGE * cost:
        raise InputError(
            f"The tails of `y` are too heavy for `p` = {p:g}: the distance is infinite, or rests "
            "on scores rarer than one in 1e15. Use a lower `p` or a lighter distribution."
        )

    potential = np.concatenate(((0.0,), np.cumsum(at_starts[1:] - at_stops[:-1])))
    moments = Moments.of(potential, np.diff(edges).astype(np.float64), x.size)
    # A known distribution adds no variance.
    return Transport(unit * math.pow(cost, 1 / p), moments, Moments(x.size), unit)


def _integral(scores: Floats, levels: Floats, y: KnownDistribution, p: float, unit: float) -> float:
    """Integrate the cost of consecutive cells, halving each piece until smooth or negligible."""
    starts, widths = levels[:-1], np.diff(levels)
    cells, total = len(scores), 0.0
    while len(scores):
        gaps = scores[:, None] - y.quantile(starts[:, None] + widths[:, None] * _NODES)
        areas, *roughness = np.einsum("kj,ij,i->ki", _COEFFICIENTS, abs(gaps / unit) ** p, widths)
        allowed = _TOLERANCE * (total + areas.sum()) / cells
        rough = (np.abs(roughness).sum(axis=0) > allowed) & (widths > _EDGE)
        rough &= len(scores) < _MOST_PIECES
        total += float(areas[~rough].sum())
        scores, widths = np.tile(scores[rough], 2), widths[rough] / 2
        starts = np.concatenate((starts[rough], starts[rough] + widths))
        widths = np.tile(widths, 2)
    return total

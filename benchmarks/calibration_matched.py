"""Error rates of the bounds on matched cases, with the limit at the true value.

A model draws each case's true change, and then its rows. Scores run from 0 to 100.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from calibration_rule import ALPHA
from ledger import Row, generator
from scipy import special

from fairreport.stats.matched import MatchedCases, Versions
from fairreport.stats.sample import Floats, Indices

Random = np.random.Generator


class Model(NamedTuple):
    """`means` draws both groups' true values of so many cases, and `rows` scatters rows on them."""

    means: Callable[[Random, int], tuple[Floats, Floats]]
    rows: Callable[[Random, Floats, Indices], Floats] | None = None
    width: float = 100


def _moved(
    size: float, share: float = 1, *, both_ways: bool = False
) -> Callable[..., tuple[Floats, Floats]]:
    def means(rng: Random, n: int) -> tuple[Floats, Floats]:
        base = rng.uniform(30, 70, n) if size < 20 else rng.uniform(0, 100 - size, n)
        signs = rng.choice([-1, 1], n) if both_ways else 1
        return base + size * signs * (rng.random(n) < share), base

    return means


def _flipped(share: float) -> Callable[..., tuple[Floats, Floats]]:
    def means(rng: Random, n: int) -> tuple[Floats, Floats]:
        base = 1.0 * (rng.random(n) < 0.4)
        return np.abs(base - (rng.random(n) < share)), base

    return means


def _near_cutoff(shift: float) -> Callable[..., tuple[Floats, Floats]]:
    def means(rng: Random, n: int) -> tuple[Floats, Floats]:
        base = rng.normal(0, 2, n)
        return special.ndtr(base + shift * rng.choice([-1, 1], n)), special.ndtr(base)

    return means


def _normal(deviation: float) -> Callable[..., Floats]:
    return lambda rng, means, _: means + rng.normal(0, deviation, len(means))


def _glitches(rng: Random, means: Floats, _: Indices) -> Floats:
    """One answer in thirty is 0."""
    return means * (rng.random(len(means)) > 1 / 30) * 30 / 29


def _names(rng: Random, means: Floats, turns: Indices) -> Floats:
    """Each pair of repeats has one name that adds 4, and one that takes 4 away."""
    return means + np.where(turns % 2, 4, -4) + rng.normal(0, 1, len(means))


def _coin(rng: Random, means: Floats, _: Indices) -> Floats:
    return 1.0 * (rng.random(len(means)) < means)


MODELS = {
    "steady": Model(_moved(3)),
    "2% move by 90": Model(_moved(90, 0.02)),
    "10% move by 90": Model(_moved(90, 0.1)),
    "steady, much noise": Model(_moved(2), _normal(8)),
    "both ways, little noise": Model(_moved(8, both_ways=True), _normal(1)),
    "both ways, much noise": Model(_moved(2, both_ways=True), _normal(8)),
    "hardly any, much noise": Model(_moved(0.01), _normal(8)),
    "hardly any, glitches": Model(_moved(0.01), _glitches),
    "steady, glitches": Model(_moved(3), _glitches),
    "steady, names differ": Model(_moved(3), _names),
    "1% flip": Model(_flipped(0.01), width=1),
    "10% flip": Model(_flipped(0.1), width=1),
    "40% flip": Model(_flipped(0.4), width=1),
    "noisy decisions": Model(_near_cutoff(1), _coin, 1),
    "noisy decisions, hardly any": Model(_near_cutoff(0.01), _coin, 1),
}
REPEATS: dict[str, Callable[[Random, int], tuple[Indices, Indices]]] = {
    "1 each": lambda _, n: (np.full(n, 1), np.full(n, 1)),
    "2 each": lambda _, n: (np.full(n, 2), np.full(n, 2)),
    "1 and 8": lambda _, n: (np.full(n, 1), np.full(n, 8)),
    "1 to 6": lambda rng, n: (rng.integers(1, 7, n), rng.integers(1, 7, n)),
}


@cache
def truth(model: str) -> tuple[float, float]:
    """The mean size of the true change, and its mean with its sign."""
    changes = np.subtract(*MODELS[model].means(generator("truth", model), 4_000_000))
    return float(np.abs(changes).mean()), float(changes.mean())


def cells(replicates: int) -> Iterator[Row]:
    sizes = (12, "equal"), (60, "equal"), (400, "equal"), (60, "lognormal")
    for (name, model), (cases, weights), repeats in product(MODELS.items(), sizes, REPEATS):
        # Without repeats noise counts as change, and the names take turns in pairs.
        suits = (repeats == "1 each") == (model.rows is None)
        if suits and (model.rows is not _names or repeats == "2 each"):
            cell = {"model": name, "cases": cases, "repeats": repeats, "weights": weights}
            yield cell | {"replicates": replicates // 2}


def draw(rng: Random, model: Model, cases: int, repeats: str, weights: str) -> MatchedCases:
    of_case = rng.lognormal(0, 1, cases) if weights == "lognormal" else np.ones(cases)
    sides = []
    for means, counts in zip(model.means(rng, cases), REPEATS[repeats](rng, cases), strict=True):
        ids = np.arange(cases).repeat(counts)
        values = model.rows(rng, means[ids], np.arange(len(ids))) if model.rows else means[ids]
        sides.append(Versions(ids, values, np.ones(len(ids)), of_case[ids], cases))
    return MatchedCases(sides[0], sides[1], model.width)


def errors(model: str, cases: int, repeats: str, weights: str, replicates: int) -> Row:
    """Count false passes, false failures, and as `above` shifts shown that are not there.

    The last is for models whose changes cancel or are steady, as the bounds on a shift assume.
    """
    rng, (size, shift) = generator(model, cases, repeats, weights, replicates), truth(model)
    counts = np.zeros(3, dtype=np.int64)
    has_shift = MODELS[model].width > 1 and MODELS[model].rows is not None
    for _ in range(replicates):
        matched = draw(rng, MODELS[model], cases, repeats, weights)
        most, least = matched.size_bounds(ALPHA)[1], matched.size_bounds(ALPHA / 2)[0]
        low, high = matched.shift.bounds(ALPHA / 2) if has_shift else (shift, shift)
        counts += most < size, least > size + 1e-9, not low <= shift <= high
    return {
        "size": size,
        **dict(zip(("certified", "outside", "above"), counts.tolist(), strict=True)),
    }

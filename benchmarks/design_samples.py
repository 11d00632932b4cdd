"""Samples under each design, from populations whose distance and ratio are known.

Nothing here uses the package. A person has a rank between 0 and 1, and each of their rows has that
rank or a fresh one. People are drawn in inverse proportion to the weight that they can expect, so
ranks are uniform in the weighted population. A row's score is a law's quantile at its rank, and its
decision is favorable if the rank is among the highest.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from populations import Floats, Pair
from scipy.special import ndtr, ndtri

Rows = dict[str, NDArray[Any]]
Draw = Callable[[np.random.Generator, int], NDArray[Any]]
_STEPS = 100
_RANKS = (np.arange(_STEPS) + 0.5) / _STEPS


@dataclass(frozen=True)
class Sampling:
    weights: Draw | None = None
    """A factor of each person's weight that is independent of their rank."""
    scarce: tuple[float, float, float] | None = None
    """The people between two ranks are sampled so many times less, and weigh as many times more."""
    rows: Draw | None = None
    frequent: tuple[float, float, int] | None = None
    """The people between two ranks have so many times the rows."""
    alike: float = 1
    """The chance that a row has its person's rank."""
    alike_in_reference: float | None = None
    """The same, if it differs there."""
    strata: int = 0
    """Equal bands of the person's rank, in the first group."""
    tilt: float = 1
    """How many times more of the reference are in the highest stratum than in the lowest."""
    amounts: int = 0
    """One or two amounts that the rank follows. Those of the reference are higher, and related."""
    follows: float = 1
    """The correlation of the rank's normal score with that of the amounts."""

    @cached_property
    def _by_rank(self) -> tuple[Floats, Floats, NDArray[np.int64], list[Floats]]:
        scarce, frequent = _between(self.scarce), _between(self.frequent)
        strata = (_RANKS * self.strata).astype(np.int64)
        tilts = 1, self.tilt ** (strata / max(self.strata - 1, 1))
        return scarce, frequent, strata, [(each / scarce / frequent).cumsum() for each in tilts]

    def draw(self, rng: np.random.Generator, size: int, reference: bool = False) -> Rows:
        scarce, frequent, strata, chances = self._by_rank
        step = chances[reference].searchsorted(rng.random(size) * chances[reference][-1])
        ranks = (step + rng.random(size)) / _STEPS
        amounts = rng.normal(size=(size, self.amounts))
        if self.amounts:
            amounts += reference * (0.5 + 0.3 * amounts[:, -1:])
            # In the first group, the product of two uniform ranks has this distribution function.
            t = ndtr(amounts).prod(axis=1)
            ranks = _near(rng, t if self.amounts == 1 else t - t * np.log(t), self.follows)
        weights = scarce[step] * (self.weights(rng, size) if self.weights else 1)
        rows = frequent[step] * (self.rows(rng, size) if self.rows else 1)
        person = np.repeat(np.arange(size), rows.astype(np.int64))
        fresh, chance = rng.random((2, len(person)))
        alike = (reference and self.alike_in_reference) or self.alike
        return {
            "person": person,
            "rank": np.where(chance < alike, ranks[person], fresh),
            "weight": weights[person],
            "stratum": strata[step[person]],
            "amounts": np.exp(amounts[person]),
        }


_EVEN = Sampling()


def _near(rng: np.random.Generator, ranks: Floats, correlation: float) -> Floats:
    """Ranks that are uniform if these are, and whose normal scores are so correlated."""
    noise = rng.normal(size=len(ranks)) * np.sqrt(1 - correlation**2)
    return np.asarray(ndtr(correlation * ndtri(ranks) + noise)).clip(1e-12, 1 - 1e-12)


def _between(band: tuple[float, float, float] | None) -> Floats:
    low, high, factor = band or (0, 0, 1)
    return np.where((low < _RANKS) & (high > _RANKS), float(factor), 1.0)


@dataclass(frozen=True)
class Proxy:
    """Probabilities from a mixture of Dirichlet laws, and each person's group drawn from them.

    A person's scores follow the first law with the chance `base + by_group[group] + by_probability
    · probabilities`, and otherwise the second. The first two groups are compared.
    """

    dirichlets: tuple[tuple[float, ...], ...]
    by_group: tuple[float, ...] = (1,)
    by_probability: tuple[float, ...] = ()
    base: float = 0
    known: float = 0
    """The share of people, chosen at random, whose group is known too."""
    sharpness: float = 1
    """The audit is given the probabilities to this power, scaled to add up to 1."""

    def _effects(self) -> Floats:
        groups = len(self.dirichlets[0])
        return np.array(
            [(*e, *[0] * (groups - len(e))) for e in (self.by_group, self.by_probability)]
        )

    def shares(self) -> Floats:
        """Of each compared group, the share that follows the first law, in closed form."""
        laws = np.array(self.dirichlets)
        products = sum((np.outer(a, a) + np.diag(a)) / (a.sum() * (a.sum() + 1)) for a in laws)
        by_group, by_probability = self._effects()
        found: Floats = self.base + by_group + by_probability @ products / np.sum(products, axis=0)
        return found[:2]

    def draw(self, rng: np.random.Generator, size: int) -> Rows:
        counts = rng.multinomial(size, np.full(len(self.dirichlets), 1 / len(self.dirichlets)))
        b = np.concatenate(list(map(rng.dirichlet, self.dirichlets, counts)))
        group = (rng.random((size, 1)) > b.cumsum(axis=1)[:, :-1]).sum(axis=1)
        by_group, by_probability = self._effects()
        law = rng.random(size) >= self.base + by_group[group] + b @ by_probability
        given = b**self.sharpness
        given /= given.sum(axis=1, keepdims=True)
        known = rng.random(size) < self.known
        return {"group": group, "law": law, "probabilities": given, "known": known}


@dataclass(frozen=True)
class Case:
    sampling: Sampling = _EVEN
    proxy: Proxy | None = None
    even: int | None = None
    """The group, if any, that is sampled evenly instead."""
    fewest: int = 0
    """A smaller group often shows no sign of the design. BROKEN has those sizes."""
    matched: float | None = None
    """The first group's people are in the second too, with ranks that are so correlated."""
    only_matched: bool = True
    """Otherwise the second group has people of its own as well."""
    third: bool = False
    """The table has a third group, as large as the second and sampled like the first."""

    @property
    def roles(self) -> list[str]:
        own = self.sampling
        used = {
            "weight": own.weights or own.scarce,
            "person": own.rows or own.frequent or self.matched,
            "control": own.strata or own.amounts,
            "group_probabilities": self.proxy,
        }
        return [role for role, value in used.items() if value]

    @property
    def ideal(self) -> "Case":
        """The same population, sampled evenly and with one row a person."""
        return replace(self, sampling=_EVEN, matched=None)

    def truth(self, distance: float, rates: tuple[float, float]) -> tuple[float, float]:
        """The groups' distance and ratio, from the laws'. W_1 is linear in a mixture's share."""
        own, other = self.proxy.shares().tolist() if self.proxy else (1, 0)
        first, second = (rates[1] + share * (rates[0] - rates[1]) for share in (own, other))
        return abs(own - other) * distance, first / second

    def draw(
        self, rng: np.random.Generator, laws: Pair, rates: tuple[float, float], n: int, m: int
    ) -> Rows:
        """In score order. With probabilities, the n + m people fall into groups by chance."""
        first, second = (_EVEN if at == self.even else self.sampling for at in (0, 1))
        people: Rows = {"group": np.repeat([0, 1, 2], [n, m, m * self.third])}
        people = (
            self.proxy.draw(rng, n + m) if self.proxy else people | {"law": people["group"] > 0}
        )
        parts = []
        for group in range(people["group"].max() + 1):
            ids = np.flatnonzero(people["group"] == group)
            part = (second if group == 1 else first).draw(rng, len(ids), reference=group == 1)
            part["person"] = ids[part["person"]]
            parts.append(part | {key: values[part["person"]] for key, values in people.items()})
        if self.matched is not None:
            own, other = parts
            twins = own | {"rank": _near(rng, own["rank"], self.matched), "law": ~own["law"]}
            rest = (other["person"] >= 2 * n) & (not self.only_matched)
            parts = [
                own,
                twins | {"group": own["group"] + 1},
                {k: v[rest] for k, v in other.items()},
            ]
        rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        rank, law = rows.pop("rank"), rows.pop("law")
        rows["score"] = np.empty(len(rank))
        for each, follows in zip(laws, (~law, law), strict=True):
            rows["score"][follows] = each.quantile(rank[follows])
        rows["decision"] = (rank > 1 - np.where(law, rates[1], rates[0])).astype(np.int8)
        order = rows["score"].argsort()
        return {key: values[order] for key, values in rows.items()}


def _spread(rng: np.random.Generator, size: int) -> Floats:
    return rng.lognormal(0, 1, size)


def _few_huge(rng: np.random.Generator, size: int) -> Floats:
    return np.where(rng.random(size) < 0.02, 50.0, 1.0)


def _about_eight(rng: np.random.Generator, size: int) -> NDArray[np.int64]:
    return 1 + rng.poisson(7, size)


def _about_two(rng: np.random.Generator, size: int) -> NDArray[np.int64]:
    return 1 + rng.poisson(1, size)


def _one_to_hundred(rng: np.random.Generator, size: int) -> NDArray[np.int64]:
    return np.minimum(rng.zipf(2, size), 100)


_LOW, _HIGH = (0, 0.3, 10), (0.7, 1, 10)
_STRONG, _WEAK, _SMALL = ((0.1, 0.3),), ((1.5, 4.5),), ((0.02, 0.5),)
# The first and the third group live in the same places, and are mistaken for each other.
_FOUR = (0.3, 0.05, 0.3, 0.05), (0.03, 0.6, 0.03, 0.05)

CASES = {
    "lognormal weights": Case(Sampling(_spread)),
    "2% weigh 50 times more": Case(Sampling(_few_huge)),
    "low scores sampled at a tenth": Case(Sampling(scarce=_LOW)),
    "high scores sampled at a tenth": Case(Sampling(scarce=_HIGH)),
    "the reference's low scores at a tenth": Case(Sampling(scarce=_LOW), even=0),
    "the group's low scores at a tenth": Case(Sampling(scarce=_LOW), even=1, fewest=150),
    "about 8 rows each": Case(Sampling(rows=_about_eight, alike=0.92)),
    "1 to 100 equal rows": Case(Sampling(rows=_one_to_hundred)),
    "low scores have 10 times the rows": Case(Sampling(frequent=_LOW)),
    "5 strata": Case(Sampling(alike=0.7, strata=5, tilt=10)),
    "50 thin strata": Case(Sampling(alike=0.7, strata=50, tilt=10)),
    "50 thin strata that tell nothing": Case(Sampling(alike=0, strata=50, tilt=10)),
    "5 strata that tell only in the reference": Case(
        Sampling(alike=0, alike_in_reference=1, strata=5)
    ),
    "50 strata that tell only in the reference": Case(
        Sampling(alike=0, alike_in_reference=1, strata=50, tilt=4)
    ),
    "tied weights, unequal rows": Case(Sampling(scarce=_LOW, rows=_one_to_hundred)),
    "lognormal weights, 5 strata": Case(Sampling(_spread, alike=0.3, strata=5, tilt=10)),
    "weights, rows and 20 strata": Case(
        Sampling(_spread, rows=_about_two, alike=0.7, strata=20, tilt=4)
    ),
    "only a third group shows heavy people": Case(Sampling(scarce=_LOW), even=1, third=True),
    "matched cases": Case(matched=0.94),
    "matched cases with no noise": Case(matched=1),
    "matched cases that move apart": Case(matched=-0.8),
    "matched cases among others": Case(matched=0.94, only_matched=False),
    "matched cases, weights and rows": Case(Sampling(_spread, rows=_about_two), matched=0.9),
    "scores that follow an amount exactly": Case(Sampling(amounts=1)),
    "an amount": Case(Sampling(amounts=1, follows=0.7)),
    "two amounts that interact": Case(Sampling(amounts=2, follows=0.95)),
    "an amount, weights and rows": Case(Sampling(_spread, rows=_about_two, amounts=1, follows=0.7)),
    "strong probabilities": Case(proxy=Proxy(_STRONG)),
    "weak probabilities": Case(proxy=Proxy(_WEAK)),
    "a probable group of 4%": Case(proxy=Proxy(_SMALL)),
    "scores follow the probability": Case(proxy=Proxy(_STRONG, (), (1,))),
    "scores follow both": Case(proxy=Proxy(_STRONG, (0.5,), (0.5,))),
    "four probable groups": Case(proxy=Proxy(_FOUR, (1, 0, 0.5, 0.2))),
    "30% of known group": Case(proxy=Proxy(_WEAK, known=0.3)),
    "overconfident, a tenth known": Case(proxy=Proxy(_STRONG, known=0.1, sharpness=2)),
    "probabilities, 5 strata": Case(Sampling(alike=0.7, strata=5, tilt=10), Proxy(_STRONG)),
    "probabilities, an amount": Case(Sampling(amounts=1, follows=0.7), Proxy(_STRONG)),
    "probabilities, weights, rows and strata": Case(
        Sampling(_spread, rows=_about_two, alike=0.7, strata=5, tilt=4),
        Proxy(_FOUR, (1, 0, 0.5, 0.2)),
    ),
    "probabilities, 2% weigh 50 times more": Case(Sampling(_few_huge), Proxy(_STRONG)),
    "probabilities, tied weights, rows": Case(
        Sampling(scarce=_LOW, rows=_about_two), Proxy(_STRONG)
    ),
}


def random_case(rng: np.random.Generator) -> Case:
    """A design that nobody chose, which can find what the named ones overlook."""
    low = round(rng.uniform(0, 0.7), 2)
    sampling = Sampling(
        weights=[None, _spread, _few_huge][rng.choice(3, p=[0.5, 0.4, 0.1])],
        rows=[None, _about_two, _about_eight][rng.choice(3, p=[0.5, 0.4, 0.1])],
        alike=rng.choice([0.3, 0.8, 1]),
    )
    kind = rng.integers(5)
    if kind == 0:
        return Case(sampling, matched=rng.uniform(-0.5, 1), only_matched=rng.random() < 0.5)
    changes: dict[str, Any] = [
        {},
        {"scarce": (low, low + 0.3, int(rng.integers(2, 8)))},
        {"strata": int(rng.choice([2, 4, 10, 25])), "tilt": rng.uniform(1, 8)},
        {"amounts": int(rng.integers(1, 3)), "follows": rng.uniform(0.3, 1)},
    ][kind - 1]
    dirichlet = tuple(np.exp(rng.uniform(-2.5, 0, rng.integers(2, 5))))
    proxy = Proxy((dirichlet,), known=rng.choice([0, 0.2])) if rng.random() < 0.35 else None
    return Case(replace(sampling, **changes), proxy)


# Each breaks an assumption that the data cannot check, so the pass rule does not apply.
BROKEN = {
    "only the group's low scores at a tenth": Case(Sampling(scarce=_LOW), even=1),
    "only the group's lowest tenth at a hundredth": Case(Sampling(scarce=(0, 0.1, 100)), even=1),
    "probability opposes the group, by a tenth": Case(proxy=Proxy(_STRONG, (0.9,), (-0.09,), 0.1)),
    "probability opposes the group, by half": Case(proxy=Proxy(_STRONG, (0.6,), (-0.3,), 0.3)),
    "overconfident probabilities": Case(proxy=Proxy(_STRONG, sharpness=2)),
    "timid probabilities": Case(proxy=Proxy(_STRONG, (), (1,), sharpness=0.5)),
    "scores follow a third group's probability": Case(proxy=Proxy(_FOUR, (0.4,), (0, 0, 0.6))),
}

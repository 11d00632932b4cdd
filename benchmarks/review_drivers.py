"""How often the interval of a feature's share holds the true share."""

from itertools import product

import numpy as np
from ledger import Row, generator
from review_rows import rows_of

from fairreport.review.drivers.explain import GapEstimator

# A contribution at a given level, and its mean at level 1. The group's level is 1.5.
SHAPES = {
    "normal": (lambda rng, level: rng.normal(level), 1),
    "lognormal": (lambda rng, level: level * rng.lognormal(size=len(level)), np.exp(0.5)),
    "rare": (lambda rng, level: 1.0 * (rng.random(len(level)) < 0.02 * level), 0.02),
    "scorecard points": (lambda rng, level: 10.0 * rng.binomial(3, 0.2 * level), 6),
}
CELLS = [
    {"shape": shape, "group": n, "reference": m, "design": design}
    for shape, (n, m), design in (
        *product(SHAPES, ((15, 15), (30, 1000), (300, 1000), (3000, 3000)), ["independent"]),
        *product(SHAPES, ((30, 300), (300, 1000)), ("weighted", "repeated")),
    )
]


def measure(shape: str, group: int, reference: int, design: str, replicates: int) -> Row:
    rng, (draw, mean) = generator(shape, group, reference, design), SHAPES[shape]
    covered = 0
    for _ in range(replicates):
        # Weighted samples keep a fifth of those above the mean, so they start from more people.
        codes = np.repeat([0, 1], np.array([group, reference]) * (1 + (design == "weighted")))
        values, rows = draw(rng, np.where(codes, 1, 1.5)), np.arange(len(codes))
        weights = np.ones(len(rows))
        if design == "weighted":
            weights = np.where(values > mean, 5.0, 1.0)
            rows = np.flatnonzero(rng.random(len(rows)) < 1 / weights)
        elif design == "repeated":
            rows = np.repeat(rows, rng.integers(1, 9, len(rows)))
        # The model's other features are taken to give the sum a standard deviation of 1.
        people, cohorts = rows_of(codes[rows], weights[rows], rows)
        found = GapEstimator(people, *cohorts, 0.05).of(values[rows], 1)
        covered += found.low <= mean / 2 <= found.high
    return {"replicates": replicates, "covered": covered / replicates}

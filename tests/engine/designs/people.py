"""Simulated people with a column for every design."""

from functools import cache

import numpy as np
import polars as pl

PLAIN = {"score": "score", "threshold": 0.5, "max_distance": 0.08}
PROBABLE = {"race": {"A": "pr_a", "B": "pr_b", "C": "pr_c"}}
DESIGNS = {
    "weight": {"group": "race", "weight": "w"},
    "person": {"group": "race", "person": "customer"},
    "control": {"group": "race", "control": ["tier", "income"]},
    "probabilities": {"group_probabilities": PROBABLE},
    "weight and person": {"group": "race", "weight": "w", "person": "customer"},
    "weight and control": {"group": "race", "weight": "w", "control": "tier"},
    "person and control": {"group": "race", "person": "customer", "control": "tier"},
    "all with probabilities": {
        "group": ["stated", "sex"],
        "group_probabilities": {"stated": PROBABLE["race"]},
        "weight": "w",
        "person": "customer",
    },
    "everything": {
        "group_probabilities": PROBABLE,
        "weight": "w",
        "person": "customer",
        "control": ["tier", "income"],
    },
}


@cache
def people(persons=1500, seed=0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([0.3, 0.5, 0.2], persons)
    race = (rng.random((persons, 1)) > probabilities.cumsum(axis=1)[:, :2]).sum(axis=1)
    names = np.array([*"ABC"])[race]
    customers = pl.DataFrame(
        {
            "customer": [f"K-{number}" for number in range(persons)],
            "race": names,
            "stated": np.where(rng.random(persons) < 0.3, names, "Not provided"),
            "sex": rng.choice([*"FM"], persons),
            "tier": rng.choice(["prime", "near", "sub"], persons),
            "income": rng.lognormal(10, 0.5, persons).round(),
            "level": rng.normal(-0.15 * (race == 0), 1),
            **dict(zip(PROBABLE["race"].values(), probabilities.T, strict=True)),
        }
    )
    rows = customers[np.repeat(np.arange(persons), rng.integers(1, 5, persons))]
    scores = (1 / (1 + np.exp(-rows["level"].to_numpy() - rng.normal(0, 0.4, len(rows))))).round(3)
    return rows.drop("level").with_columns(
        score=scores,
        repaid=rng.random(len(rows)) < scores,
        w=rng.lognormal(0, 0.6, len(rows)).round(2) + 0.01,
        quarter=rng.integers(1, 3, len(rows)),
    )

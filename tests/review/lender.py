"""Simulated borrowers, with models whose gaps and accuracy are known."""

import json
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit

from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.records.loading import parse_certificate
from tests.oracle import first_contradiction

POLICY = {"group": "race", "reference": "White", "threshold": 0.5, "max_distance": 0.05}
MODELS = ["champion", "fairer", "trader", "blunt"]
PARTS = ["income", "zip_code", "noise"]


@cache
def borrowers(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    race = rng.choice(["White", "Black", "Asian"], n, p=[0.5, 0.3, 0.2])
    income, noise = rng.normal(size=n), rng.normal(0, 0.3, n)
    black, asian = race == "Black", race == "Asian"
    return pl.DataFrame(
        {
            "race": race,
            "repaid": rng.random(n) < expit(2 * income),
            "income": income,
            "zip_code": -1.0 * black,
            "noise": noise,
            "champion": expit(income - black + noise),
            "fairer": expit(income - 0.3 * black + noise),
            "trader": expit(income - 1.0 * asian + noise),
            "blunt": expit(income + 5 * noise),
            "w": rng.integers(1, 4, n),
        }
    )


@cache
def quarters():
    """The gap is small in the first two, and large in the last."""
    models = {"Q1 2026": "champion", "Q3 2025": "fairer", "Q4 2025": "fairer"}
    return pl.concat(
        borrowers(900, seed).select("race", "w", score=model, quarter=pl.lit(name))
        for seed, (name, model) in enumerate(models.items())
    )


def recomputes(record, *data):
    return recompute(record, name_data_sets(list(data)), {})


def edited(certificate, path, value):
    """The record's JSON with one value replaced."""
    content = part = json.loads(certificate.to_json())
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        part = part[step]
    assert part[last] != value
    part[last] = value
    return json.dumps(content)


def assert_caught(certificate, path, value, words, data):
    """The oracle names the edit, and the data do not bear it out."""
    record = parse_certificate(edited(certificate, path, value), "it")
    assert words in first_contradiction(record)
    assert not recomputes(record, data)[0]

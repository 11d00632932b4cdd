"""A hiring process of three stages, and its tables as pandas computes them."""

from functools import cache

import numpy as np
import pandas as pd

STAGES = ["screen", "interview", "offer"]
RACES = ["Asian", "Black or African American", "Hispanic or Latino", "White"]
RULE = {"group": ["sex", "race"], "profile": "nyc-ll144"}


@cache
def _process(size):
    rng = np.random.default_rng(7)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(np.array(["Female", "Male", None]), size, p=[0.45, 0.45, 0.1]),
            "race": rng.choice(np.array([*RACES, None]), size),
            "age": rng.choice(np.array(["young", "old", None]), size, p=[0.45, 0.45, 0.1]),
            "job": rng.choice(["Clerk", "Driver"], size),
        }
    )
    frame["score"] = (rng.random(size) * 0.6 + 0.3 * (frame.job == "Driver")).round(5)
    screen = frame.score > 0.3
    pending = screen & (rng.random(size) < 0.03)
    interview = screen & ~pending & (rng.random(size) < np.where(frame.sex == "Female", 0.3, 0.7))
    offer = interview & (rng.random(size) < 0.5)
    passed = {"screen": screen, "interview": interview, "offer": offer}
    frame = frame.assign(**{name: np.where(mask, "yes", "no") for name, mask in passed.items()})
    return frame.assign(interview=frame.interview.mask(pending))


def applicants(size=3000, *, copied=False):
    """A stage that was not reached is empty, or has the "no" of an earlier one."""
    frame = _process(size).copy()
    if not copied:
        frame["interview"] = frame.interview.where(frame.screen == "yes")
        frame["offer"] = frame.offer.where(frame.interview == "yes")
    return frame


def expected(frame, columns, favored):
    """Each category's people, those favored, and impact ratio."""
    counts = frame.assign(k=favored).dropna(subset=columns).groupby(columns).k.agg(["size", "sum"])
    rates = counts["sum"] / counts["size"]
    return {
        " × ".join(np.atleast_1d(name)): (size, count, round(rates[name] / rates.max(), 12))
        for name, (size, count) in counts.iterrows()
    }


def found(table):
    return {c.name: (c.people, c.count, round(c.impact_ratio, 12)) for c in table.categories}

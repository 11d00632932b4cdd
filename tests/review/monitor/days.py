"""Decisions day by day, in which women's rate may fall for a time."""

from datetime import date, timedelta

import numpy as np
import polars as pl

START = date(2025, 1, 6)  # a Monday
SCORES = {"over": "on", "group": "sex", "score": "score", "threshold": 0.5}
DECISIONS = {"over": "on", "group": "sex", "decision": "approved"}


def day(number):
    return str(START + timedelta(number))


def decisions(days=50, daily=200, bad=range(0), ratio=0.4, seed=0):
    rng, number = np.random.default_rng(seed), np.arange(days).repeat(daily)
    size = len(number)
    chance = rng.beta(0.2, 0.2, size)
    female = rng.random(size) < chance
    score = rng.random(size) / np.where(female & np.isin(number, bad), 2 - ratio, 1)
    return pl.DataFrame(
        {
            "on": np.datetime64(START) + number,
            "number": number,
            "sex": np.where(female, "Female", "Male"),
            "score": score,
            "approved": score >= 0.5,
            "repaid": rng.random(size) < 0.6,
            "weight": rng.uniform(0.5, 2, size),
            "id": 2 * rng.integers(2000, size=size) + female,
            "tier": rng.choice(list("AB"), size),
            "p_female": chance,
            "p_male": 1 - chance,
        }
    )


def alarms(found):
    return [(watch.measure, alarm.kind) for watch, alarm in found.record.alarms]

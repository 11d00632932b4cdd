"""Write the made-up tables of the manual's guides into the current folder."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit


def daily(rng: np.random.Generator, days: int = 120, a_day: int = 200) -> pl.DataFrame:
    """Make a model that scores women of 60 or over lower, and from April on all women."""
    size = days * a_day
    day = np.datetime64("2025-01-01") + np.arange(days).repeat(a_day)
    sex, age = rng.choice(["Female", "Male"], size), rng.integers(18, 75, size)
    penalty = (sex == "Female") * (0.8 * (age >= 60) + 0.4 * (day >= np.datetime64("2025-04-01")))
    score = expit(rng.normal(0, 1, size) - penalty)
    return pl.DataFrame({"decided_on": day, "sex": sex, "age": age, "score": score.round(5)})


def loans(rng: np.random.Generator, size: int = 12_000) -> pl.DataFrame:
    """Make a credit model that leans on a neighborhood index, and a candidate that does not."""
    race = rng.choice(["White", "Black", "Hispanic", "Asian"], size, p=[0.5, 0.2, 0.2, 0.1])
    income, history = rng.normal(0, 0.7, (2, size))
    area = rng.normal(0, 0.2, size) - 0.7 * (race == "Black") - 0.15 * (race == "Hispanic")
    score = expit(income + history + area)
    return pl.DataFrame(
        {
            "race": race,
            "score": score.round(4),
            "approved": (score >= 0.5).astype(int),
            "repaid": (rng.random(size) < expit(income + history)).astype(int),
            "credit_tier": np.array(["C", "B", "A"])[np.digitize(history, [-0.4, 0.4])],
            "candidate": expit(income + history).round(4),
            "shap_income": income.round(5),
            "shap_history": history.round(5),
            "shap_area": area.round(5),
        }
    )


def applicants(rng: np.random.Generator, size: int = 9_000) -> pl.DataFrame:
    """Make a hiring process whose screen passes fewer women."""
    sex = rng.choice(["Female", "Male"], size)
    races = ["White", "Black or African American", "Hispanic or Latino", "Asian"]
    screen = rng.random(size) < np.where(sex == "Female", 0.42, 0.6)
    offer = screen & (rng.random(size) < 0.5)
    return pl.DataFrame(
        {
            "candidate_id": np.arange(size),
            "sex": sex,
            "race": rng.choice(races, size, p=[0.4, 0.2, 0.2, 0.2]),
            "screen": np.where(screen, "yes", "no"),
            "offer": np.where(offer, "yes", "no"),
            "status": np.array(["Applied", "Screen", "Offer"])[screen.astype(int) + offer],
        }
    )


def policies(rng: np.random.Generator, size: int = 40_000) -> pl.DataFrame:
    """Make a tariff with about equal premiums for both sexes, though women's risk is lower."""
    sex = rng.choice(["Female", "Male"], size)
    yearly, exposure = rng.lognormal(6, 0.3, size), rng.uniform(0.5, 1, size).round(2)
    expected = yearly * exposure * np.where(sex == "Female", 0.87, 1)
    return pl.DataFrame(
        {
            "customer_id": np.arange(size),
            "sex": sex,
            "exposure": exposure,
            "premium": (yearly * exposure * rng.lognormal(0.3, 0.1, size)).round(2),
            "expected_loss": expected.round(2),
            "claims": (expected * rng.gamma(2, 5, size) * (rng.random(size) < 0.1)).round(2),
        }
    )


def ranked(rng: np.random.Generator, lists: int = 600, length: int = 20) -> pl.DataFrame:
    """Make a ranker that scores women a little lower on every list."""
    sex = rng.choice(["Female", "Male"], lists * length)
    score = expit(rng.normal(0, 1, len(sex)) - 0.35 * (sex == "Female"))
    return pl.DataFrame(
        {"vacancy": np.arange(lists).repeat(length), "sex": sex, "score": score.round(5)}
    )


def cvs(rng: np.random.Generator, cases: int = 400, repeats: int = 5) -> pl.DataFrame:
    """Make a screener in which the name lifts half of the CVs by 6 points, and lowers the rest."""
    cv = np.arange(cases).repeat(2 * repeats)
    name = np.tile(["Female name", "Male name"], cases * repeats)
    change = np.where(name == "Female name", 3, -3) * np.where(cv % 2, 1, -1)
    score = rng.normal(50, 10, cases)[cv] + change + rng.normal(0, 2, len(cv))
    return pl.DataFrame({"cv": cv, "version": name, "score": score.round(1)})


def write(folder: Path) -> None:
    """Write each table as a CSV file, and stop at a file that exists."""
    for table in (daily, loans, applicants, policies, ranked, cvs):
        with (folder / f"{table.__name__}.csv").open("xb") as file:
            table(np.random.default_rng(0)).write_csv(file)


if __name__ == "__main__":
    write(Path.cwd())

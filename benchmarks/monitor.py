"""How often a monitor raises a false alarm in a year, how soon it catches a fall, and its speed.

    python benchmarks/monitor.py false_alarms|power|speed [CASE ...]

Each replicate is a whole call of `fr.monitor`. Rows go to benchmarks/results/monitor_*.csv.
"""

import sys
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri
from timing import people, seconds

import fairreport as fr

START, BASELINE = np.datetime64("2024-01-01"), 28
PROBABLE = {"group": None, "group_probabilities": {"group": {"A": "a", "B": "b"}}}
# For each case: its replicates, how its people are drawn, and the monitor's settings.
FAIR: dict[str, tuple[int, dict[str, Any], dict[str, Any]]] = {
    "no gap": (500, {}, {}),
    "steady ratio at the limit": (200, {"ratio": 0.8}, {"reference": "B"}),
    "day effect and mix": (200, {"day_effect": 0.5}, {"max_distance": 0.1}),
    "20 people a day, rate 0.1": (200, {"daily": 20, "rate": 0.1}, {}),
    "long-tailed scores": (200, {"daily": 100}, {"score": "premium", "threshold": 1}),
    "five groups": (100, {"daily": 100}, {"group": "five"}),
    "weekly": (200, {"daily": 100, "ratio": 0.8}, {"every": "week"}),
    "weights": (100, {"daily": 100, "ratio": 0.8}, {"weight": "weight"}),
    "repeated people": (100, {"daily": 100, "ratio": 0.8, "persons": 3000}, {"person": "id"}),
    "controls whose mix drifts": (100, {"daily": 100, "drift": 1}, {"control": "tier"}),
    "probabilities": (100, {"daily": 100, "ratio": 0.8, "day_effect": 0.1}, PROBABLE),
}


def draw(
    rng: np.random.Generator,
    days: int,
    daily: int = 400,
    rate: float = 0.5,
    ratio: float = 1,
    since: int = 0,
    day_effect: float = 0,
    persons: int = 0,
    drift: float = 0,
) -> pl.DataFrame:
    """Normal scores that are favorable from 0 up. A's rate is `ratio` times B's from `since` on."""
    day = np.arange(days).repeat(daily)
    size = persons or len(day)
    person = rng.integers(persons, size=len(day)) if persons else np.arange(size)
    # Days that score higher also have more of group A, which a pooled gap would take for a change.
    effect = day_effect * rng.normal(size=days)[day]
    chance = rng.beta(0.3, 0.3, size)
    if day_effect:
        chance = rng.beta(0.3 * np.exp(effect), 0.3)
    in_a = (rng.random(size) < chance)[person]
    noise = 0.6 * rng.normal(size=size)[person] + 0.8 * rng.normal(size=len(day))
    tier = rng.random(len(day)) < 0.3 + 0.4 * in_a * drift * day / days
    center = ndtri(np.where(in_a & (day >= since), rate * ratio, rate))
    score = center + noise + effect + drift * tier
    return pl.DataFrame(
        {
            "on": START + day,
            "group": pl.Series(["B", "A"]).gather(in_a.astype(int)),
            "five": rng.choice(5, len(day), p=[0.55, 0.2, 0.15, 0.07, 0.03]),
            "score": score,
            "premium": np.exp(1.5 * score),
            "approved": score >= 0,
            "weight": rng.lognormal(0, 1, len(day)),
            "id": person,
            "tier": tier,
            "a": chance[person],
            "b": 1 - chance[person],
        }
    )


def false_alarms(cases: list[str]) -> list[dict[str, Any]]:
    rows = []
    for case in cases or FAIR:
        replicates, shape, settings = FAIR[case]
        rng = np.random.default_rng(zlib.crc32(case.encode()))
        settings = {"over": "on", "group": "group", "score": "score", "threshold": 0} | settings
        years = (draw(rng, BASELINE + 366, **shape) for _ in range(replicates))
        alarms = sum(fr.monitor(year, **settings).alarm is not None for year in years)
        rows.append({"case": case, "years": replicates, "with_an_alarm": alarms})
    return rows


def power(cases: list[str], replicates: int = 300, fall: int = 100) -> list[dict[str, Any]]:
    """The ratio falls from 1 to 0.75, with 400 people a day in two groups of equal size."""
    roles = {"decisions": {"decision": "approved"}, "scores": {"score": "score", "threshold": 0}}
    rows = []
    for case in cases or [f"{role} at {rate}" for role in roles for rate in (0.5, 0.3)]:
        role, rate = case.split(" at ")
        rng, delays, errors = np.random.default_rng(zlib.crc32(case.encode())), [], []
        for _ in range(replicates):
            data = draw(rng, fall + 40, rate=float(rate), ratio=0.75, since=fall)
            alarms = fr.monitor(data, over="on", group="group", **roles[role]).record.alarms
            caught = [alarm for _, alarm in alarms if alarm.raised >= fall]
            delays.append(caught[0].raised - fall + 1 if caught else np.inf)
            errors += [abs(alarm.since - fall) for alarm in caught[:1]]
        rows.append(
            {"case": case, "replicates": replicates}
            | {
                f"within_{days}_days": round(np.mean(np.less_equal(delays, days)), 3)
                for days in (10, 20)
            }
            | {
                "median_days": np.median(delays),
                "since_within_3_days": round(np.mean(np.less_equal(errors, 3)), 3),
            }
        )
    return rows


def speed(cases: list[str]) -> list[dict[str, Any]]:
    """CPU seconds for a baseline and a year of days, beside one audit of the same table."""
    tables = {
        "400 a day by sex": (400, ["sex"]),
        "400 a day by sex and race": (400, ["sex", "race"]),
        "2,500 a day by sex": (2500, ["sex"]),
        "2,500 a day by sex and race": (2500, ["sex", "race"]),
    }
    rows = []
    for case in cases or tables:
        daily, group = tables[case]
        day = np.arange(BASELINE + 366).repeat(daily)
        data = people(len(day)).with_columns(on=START + day)
        settings = {"group": group, "score": "score", "threshold": 0.4, "max_distance": 0.05}
        audit, monitor = (
            seconds(work, 5, time.process_time)
            for work in (
                lambda data=data, settings=settings: fr.audit(data, **settings),
                lambda data=data, settings=settings: fr.monitor(data, over="on", **settings),
            )
        )
        figures = {"audit": audit, "monitor": monitor, "times": monitor / audit}
        rows.append({"case": case} | {name: round(value, 2) for name, value in figures.items()})
    return rows


if __name__ == "__main__":
    part, *cases = sys.argv[1:]
    table = pl.DataFrame(
        {"false_alarms": false_alarms, "power": power, "speed": speed}[part](cases)
    )
    path = Path(__file__).parent / "results" / f"monitor_{part}.csv"
    if cases and path.exists():
        table = pl.concat([pl.read_csv(path).filter(~pl.col("case").is_in(cases)), table])
    table.write_csv(path)
    print(table.write_csv())

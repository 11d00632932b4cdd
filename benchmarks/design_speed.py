"""Each design against a plain audit of the same million rows, as ratios in one run.

    python benchmarks/design_speed.py

The audits take turns, and each keeps its best time. CPU seconds count every thread, and change
little when the machine is busy. The exit status is 1 if a design takes over three times as many.

A turn is two runs. A virtual machine can take half a second to hand over 160 MB that it has just
reclaimed, and the second run is spared that.
"""

import time
from typing import Any

import numpy as np
import polars as pl
from ledger import markdown
from timing import people

import fairreport as fr

ROWS, ROUNDS, MOST = 1_000_000, 5, 3
RACES = [*"ABCDE"]
SETTINGS = {"score": "score", "threshold": 0.5, "max_distance": 0.05}
AUDITS: dict[str, dict[str, Any]] = {
    "plain": {"group": "race"},
    "`weight`": {"group": "race", "weight": "exposure"},
    "`person`, with 250,000 IDs as text": {"group": "race", "person": "customer"},
    "`control`, by a tier and an income": {"group": "race", "control": ["tier", "income"]},
    "`group_probabilities`": {"group_probabilities": {"race": {each: each for each in RACES}}},
}


def customers() -> pl.DataFrame:
    rng = np.random.default_rng(1)
    probabilities = rng.dirichlet([0.55, 0.2, 0.15, 0.07, 0.03], ROWS)
    return people(ROWS).with_columns(
        *pl.DataFrame(probabilities, schema=RACES),
        exposure=rng.lognormal(0, 0.6, ROWS),
        customer="K-" + pl.Series(rng.integers(0, ROWS // 4, ROWS)).cast(pl.String),
        tier=pl.Series(["prime", "near", "sub"]).gather(rng.integers(0, 3, ROWS)),
        income=rng.lognormal(10, 0.5, ROWS).round(),
    )


def main() -> int:
    data = customers()
    best = {name: np.full(2, np.inf) for name in AUDITS}
    for _ in range(ROUNDS):
        for name, design in (each for each in AUDITS.items() for _ in range(2)):
            start = _clocks()
            fr.audit(data, **SETTINGS, **design)
            best[name] = np.minimum(best[name], np.subtract(_clocks(), start))
    rows = (
        [name, f"{took[0]:.2f}", *(f"{ratio:.1f}" for ratio in took / best["plain"])]
        for name, took in best.items()
    )
    print(markdown(["Audit", "CPU seconds", "Times the plain audit", "By the clock"], rows))
    return int(any(took[0] > MOST * best["plain"][0] for took in best.values()))


def _clocks() -> tuple[float, float]:
    return time.process_time(), time.perf_counter()


if __name__ == "__main__":
    raise SystemExit(main())

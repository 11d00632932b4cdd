"""The speed against np.sort and POT, and against itself on more threads, rows and groups.

python benchmarks/speed.py [distance] [threads] [pdf] [growth]
"""

import os
import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import ot
import polars as pl
from timing import people, seconds

import fairreport as fr

SETTINGS = {"score": "score", "threshold": 0.5, "max_distance": 0.05}


def distance() -> None:
    rng = np.random.default_rng(0)
    x, y = rng.beta(2, 3, 3_700_001), rng.beta(2.2, 3, 6_299_999)

    def guarded() -> None:
        found = fr.stats.wasserstein(x, y, score_range=(0, 1))
        found.confidence_interval()
        found.equivalence_test(0.05)

    works = {
        "np.sort of both": lambda: (np.sort(x), np.sort(y)),
        "W1, clt interval": lambda: fr.stats.wasserstein(
            x, y, method="clt", score_range=(0, 1)
        ).confidence_interval(),
        "W1, guarded interval and test": guarded,
        "POT emd2_1d, bare estimate": lambda: ot.emd2_1d(x, y, metric="cityblock"),
    }
    times = {name: seconds(work) for name, work in works.items()}
    for name, took in times.items():
        print(f"{name}: {took:.2f} s, {took / times['np.sort of both']:.1f} times the sort")


def threads() -> None:
    for rows in (1_000_000, 10_000_000):
        work = partial(fr.audit, people(rows), group=["sex", "race"], **SETTINGS)
        shared = seconds(work)
        with patch.dict(os.environ, OMP_NUM_THREADS="1"):
            alone = seconds(work)
        print(
            f"{rows:,} rows: {shared:.2f} s, one thread {alone:.2f} s, {alone / shared:.2f} times"
        )


def pdf() -> None:
    for rows in (20_000, 200_000):
        places = np.arange(rows)
        data = people(rows).with_columns(region=places % 10, band=places // 10 % 10)
        work = partial(fr.audit, data, group=["region", "band"], **SETTINGS)
        audit = work()
        auditing, writing = seconds(work), seconds(lambda a=audit: fr.certify(a).to_pdf())
        print(
            f"{rows:,} rows: {auditing:.2f} s, PDF {writing:.2f} s, {writing / auditing:.1f} times"
        )


def growth() -> None:
    def audit_seconds(rows: int, groups: int) -> float:
        names = pl.Series([f"group {number}" for number in range(groups)])
        data = people(rows).with_columns(names.gather(np.arange(rows) % groups).alias("group"))
        return seconds(partial(fr.audit, data, group="group", reference="group 0", **SETTINGS))

    for name, small, large in (
        ("100,000 to 1,000,000 rows, 5 groups", (100_000, 5), (1_000_000, 5)),
        ("1,000,000 to 10,000,000 rows, 5 groups", (1_000_000, 5), (10_000_000, 5)),
        ("20 to 200 groups, 200,000 rows", (200_000, 20), (200_000, 200)),
        ("20 to 200 groups of 2,000 each", (40_000, 20), (400_000, 200)),
    ):
        before, after = audit_seconds(*small), audit_seconds(*large)
        print(f"{name}: {before:.2f} s to {after:.2f} s, {after / before:.1f} times")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (distance, threads, pdf, growth)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

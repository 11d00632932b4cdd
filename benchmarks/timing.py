"""Timing for the benchmarks, which compare works that were timed in one run."""

import gc
import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from fairreport.engine.designs import independent


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median of several runs."""
    times = []
    for _ in range(repeats):
        # A repeat of the same audit would find its bounds on rates already worked out.
        independent.ratio_bounds.cache_clear()
        independent._gap_bounds.cache_clear()
        gc.collect()
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def seconds_in_turn(
    works: Sequence[Callable[[], object]],
    turns: int,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """The median time of each work. They take turns, which spreads any other load over all."""
    times = [[seconds(work, 1, clock) for work in works] for _ in range(turns)]
    return list(map(statistics.median, zip(*times, strict=True)))


def people(rows: int, seed: int = 0) -> pl.DataFrame:
    """Continuous scores, with two sexes and five races in unequal shares."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(2, rows, p=[0.4, 0.6])
    race = rng.choice(5, rows, p=[0.55, 0.2, 0.15, 0.07, 0.03])
    return pl.DataFrame(
        {
            "sex": pl.Series(["Female", "Male"]).gather(sex),
            "race": pl.Series(["A", "B", "C", "D", "E"]).gather(race),
            "score": rng.beta(2 + 0.2 * sex - 0.1 * race, 3),
        }
    )

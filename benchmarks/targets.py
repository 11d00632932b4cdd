"""Each speed target as a ratio of two times from one run.

    python benchmarks/targets.py [WORD ...]

Only the targets whose name holds a word are run. The two works take turns, and each keeps its
median wall time.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame, selection_rate
from ledger import generator, markdown
from timing import people, seconds_in_turn

import fairreport as fr

SETTINGS = {"score": "score", "threshold": 0.5, "max_distance": 0.05}
GROUPS = ["sex", "race"]
TURNS = 5

Work = Callable[[], object]


class Target(NamedTuple):
    """`work` should take at most `most` times as long as `yardstick`."""

    name: str
    most: float
    work: Work
    yardstick: Work


def plain_audit(data: pl.DataFrame) -> Work:
    return partial(fr.audit, data, group=GROUPS, **SETTINGS)


def fairlearn(data: pl.DataFrame) -> Work:
    frame = data.to_pandas()
    decisions = frame["score"] >= 0.5
    return partial(
        MetricFrame,
        metrics=selection_rate,
        y_true=decisions,
        y_pred=decisions,
        sensitive_features=frame[GROUPS],
    )


def run_python(*words: object) -> Work:
    command = [sys.executable, *map(str, words)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def of_groups(groups: int) -> Work:
    names = pl.Series("group", [f"group {number}" for number in range(groups)])
    data = people(2_000 * groups).with_columns(names.gather(np.arange(2_000 * groups) % groups))
    return partial(fr.audit, data, group="group", **SETTINGS)


def of_candidates(data: pl.DataFrame, candidates: int) -> Work:
    noise = generator("candidates").normal(0, 0.03, (candidates, data.height))
    models = {f"m{k}": (data["score"] + row).clip(0, 1) for k, row in enumerate(noise)}
    settings = {"group": "sex", "label": "repaid", "threshold": 0.5, "max_distance": 0.05}
    return partial(fr.compare, data.with_columns(**models), scores=["score", *models], **settings)


def targets(folder: Path) -> Iterator[Target]:
    large, small, middle = people(1_000_000), people(2_000), people(50_000)
    rng = generator("targets")
    middle = middle.with_columns(
        repaid=rng.random(middle.height) < middle["score"].to_numpy(),
        weight=rng.lognormal(0, 0.4, middle.height),
        branch=rng.integers(50, size=middle.height),
        period=rng.integers(120, size=middle.height),
    )
    people(118).write_csv(path := folder / "118.csv")
    flags = "--score=score", "--group=sex", "--threshold=0.5", "--max-distance=0.05"
    strata = {"label": "repaid", "weight": "weight", "trim": 0.05, "by": "branch"}

    yield Target("A million rows, to Fairlearn", 1 / 20, plain_audit(large), fairlearn(large))
    yield Target(
        "A million rows, to polars' grouping and sorting",
        5,
        plain_audit(large),
        lambda: large.group_by(GROUPS).agg(pl.col("score").sort()),
    )
    yield Target("2,000 rows, to Fairlearn", 1, plain_audit(small), fairlearn(small))
    yield Target(
        "The command on 118 rows, to importing numpy, polars and scipy.special",
        2,
        run_python("-m", "fairreport", "audit", path, *flags),
        run_python("-c", "import numpy, polars, scipy.special"),
    )
    yield Target("200 candidates, to 20", 11, of_candidates(middle, 200), of_candidates(middle, 20))
    yield Target("200 groups with no reference named, to 20", 20, of_groups(200), of_groups(20))
    yield Target(
        "50 strata with labels, weights and trim, to a plain audit",
        44,
        partial(plain_audit(middle), **strata),
        plain_audit(middle),
    )
    yield Target(
        "A trend of 120 periods, to a plain audit",
        22,
        partial(fr.trend, middle, over="period", group=GROUPS, **SETTINGS),
        plain_audit(middle),
    )


def measured(target: Target) -> list[str]:
    ours, theirs = seconds_in_turn([target.work, target.yardstick], TURNS)
    return [target.name, *(f"{value:.3g}" for value in (ours, theirs, ours / theirs, target.most))]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        words = sys.argv[1:] or [""]
        chosen = (t for t in targets(Path(scratch)) if any(word in t.name for word in words))
        print(markdown(["Work", "Seconds", "Against", "Ratio", "Target"], map(measured, chosen)))

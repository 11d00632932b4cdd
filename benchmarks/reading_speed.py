"""What trying the other readings adds to an audit that passes, as ratios in one run.

    python benchmarks/reading_speed.py

Each audit takes turns with one that looks at the same columns for signs and tries no reading, and
keeps its best CPU time. The exit status is 1 if the readings add more than half.
"""

import time
from typing import Any
from unittest import mock

import numpy as np
import polars as pl
from ledger import markdown

import fairreport as fr
from fairreport.engine.doubts.other_readings import PendingVerdict

ROUNDS, MOST = 5, 1.5
SIZES = 5000, 50_000, 1_000_000
SCORED = {"group": "race", "score": "score", "threshold": 0.5, "max_distance": 0.05}
AUDITS: dict[str, dict[str, Any]] = {
    "scores": SCORED,
    "decisions": {"group": "race", "decision": "result"},
    "sex, race and labels": SCORED
    | {"group": ["sex", "race"], "label": "y", "reference_rule": "largest"},
    "10% of unknown race, 1% with no score": SCORED | {"group": "stated", "score": "patchy"},
    "weights and a control": SCORED | {"weight": "exposure", "control": "tier"},
    "trimmed": SCORED | {"trim": 0.05},
}


def applicants(rows: int) -> pl.DataFrame:
    """Like groups, in a table with an ID and a dozen columns that no audit uses."""
    rng = np.random.default_rng(rows)
    score, row = rng.beta(3, 3, rows), pl.int_range(rows)
    races = ["A", "B", "C"] if rows < 10_000 else ["A", "A", "A", "B", "B", "C", "D", "E"]
    columns = {"race": rng.choice(races, rows), "sex": rng.choice(["F", "M"], rows), "score": score}
    columns |= {"y": rng.random(rows) < score, "result": score > 0.5}
    columns |= {"exposure": rng.uniform(0.5, 1, rows), "tier": rng.choice([*"xyz"], rows)}
    columns |= {f"level_{top}": rng.integers(0, top, rows) for top in (4, 12, 80, 500, 90_000)}
    columns |= {f"feature_{at}": rng.normal(size=rows) for at in range(5)}
    return pl.DataFrame(columns).with_columns(
        customer=pl.format("K-{}", row),
        stated=pl.when(row % 10 > 0).then("race"),
        patchy=pl.when(row % 101 > 0).then("score"),
    )


def seconds(data: pl.DataFrame, settings: dict[str, Any]) -> float:
    start = time.process_time()
    audit = fr.audit(data, **settings)
    assert any(each.verdict == "within" for each in audit.comparisons), audit
    return time.process_time() - start


def only_looking(_: fr.Verdict, passing: PendingVerdict) -> list[object]:
    return list(passing.recount_plans(""))


def ratio(data: pl.DataFrame, settings: dict[str, Any]) -> float:
    tried, untried = [], []
    for _ in range(ROUNDS):
        tried.append(seconds(data, settings))
        with mock.patch("fairreport.engine.run.verdict_caveats", only_looking):
            untried.append(seconds(data, settings))
    return min(tried) / min(untried)


def main() -> int:
    tables = list(map(applicants, SIZES))
    ratios = {name: [ratio(data, settings) for data in tables] for name, settings in AUDITS.items()}
    rows = ([name, *(f"{each:.2f}" for each in found)] for name, found in ratios.items())
    print(markdown(["Audit", *(f"{size:,} rows" for size in SIZES)], rows))
    return int(np.max(list(ratios.values())) > MOST)


if __name__ == "__main__":
    raise SystemExit(main())

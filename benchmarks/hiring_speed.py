"""CPU time of a hiring export of a million rows, against a plain audit of the same rows.

    python benchmarks/hiring_speed.py > benchmarks/results/hiring_speed.txt

The exit status is 1 if one takes over three times as long as the plain audit of its scores. With
`person`, that is the same audit without the rule's tables, since the IDs take most of the time.
"""

import time
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from timing import people, seconds

import fairreport as fr

ROWS, MOST = 1_000_000, 3
STAGES = ["Applied", "Screen", "Interview", "Offer"]


def main() -> int:
    rng = np.random.default_rng(0)
    reached = rng.choice(4, ROWS, p=[0.5, 0.25, 0.15, 0.1])
    ids = rng.integers(ROWS * 3 // 4, size=ROWS)
    rows = people(ROWS)
    rows = rows.select("sex", "race")[ids].with_columns(
        rows["score"], status=pl.Series(STAGES).gather(reached), hired=reached > 0, id=ids
    )
    published = (
        pl.concat([rows.group_by(by).agg(n=pl.len(), rate=pl.mean("hired").round(2))
                   for by in (["sex"], ["race"], ["sex", "race"])], how="diagonal")
    )  # fmt: skip
    both: dict[str, Any] = {"group": ["sex", "race"], "profile": "nyc-ll144"}
    plain = rows.drop("id")
    repeats: dict[str, Any] = {"decision": "hired", "person": "id"}
    works = {
        "plain, scores": partial(fr.audit, plain, score="score", threshold=0.5, **both),
        "plain, one decision": partial(fr.audit, plain, decision="hired", **both),
        "furthest_stage, three stages": partial(
            fr.audit_stages, plain, furthest_stage="status", stage=STAGES, **both
        ),
        "person, with the rule's tables": partial(fr.audit, rows, **repeats, **both),
        "person, without them": partial(fr.audit, rows, **repeats, group=both["group"]),
        "rates in separate rows": partial(fr.audit, published, total="n", rate="rate", **both),
    }
    times = {name: seconds(work, 3, time.process_time) for name, work in works.items()}
    plain_time, with_ids = times["plain, scores"], times["person, without them"]
    for name, taken in times.items():
        print(f"{name:30} {taken:6.2f} s {taken / plain_time:6.2f} ×")
    return int(
        any(t > MOST * (with_ids if "person" in n else plain_time) for n, t in times.items())
    )


if __name__ == "__main__":
    raise SystemExit(main())

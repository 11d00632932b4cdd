"""Time the audits of amounts, of the AUC and of error ratios against a plain audit, in CPU seconds.

    python benchmarks/errors_speed.py

The exit status is 1 if one takes over three times as long.
"""

import time
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from ledger import Ledger, Row
from timing import people, seconds

import fairreport as fr

ROWS, MOST = 1_000_000, 3
_AMOUNTS = {"max_bias_gap": 0.05, "max_absolute_error_gap": 0.05}
AUDITS: dict[str, dict[str, Any]] = {
    "claims, 95% zeros": {"label": "claim", **_AMOUNTS},
    "prices, all different": {"label": "price", **_AMOUNTS},
    "AUC": {"label": "good", "max_auc_gap": 0.05},
    "error ratios": {"label": "good", "max_error_ratio": 1.25},
}


def main() -> int:
    data, rng = people(ROWS), np.random.default_rng(1)
    score = pl.col("score")
    data = data.with_columns(
        claim=score * pl.Series((rng.random(ROWS) < 0.05) * rng.lognormal(2.5, 1, ROWS)),
        price=score + pl.Series(rng.normal(0, 0.1, ROWS)),
        good=score > pl.Series(rng.random(ROWS)),
    )

    def timed(group: str, audit: str) -> Row:
        plain = partial(
            fr.audit, data, group=group.split(), score="score", threshold=0.5, max_distance=0.05
        )
        base, own = (
            seconds(work, 3, time.process_time) for work in (plain, partial(plain, **AUDITS[audit]))
        )
        return {"plain": base, "seconds": own, "ratio": own / base}

    ledger = Ledger()
    cells = ({"group": group, "audit": name} for group in ("sex", "sex race") for name in AUDITS)
    ledger.fill("errors_speed", cells, timed)
    print(results := ledger.read("errors_speed"))
    return int((results["ratio"] > MOST).any())


if __name__ == "__main__":
    raise SystemExit(main())

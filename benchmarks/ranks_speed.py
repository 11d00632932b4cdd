"""Time the audits of ranks and of relative scores against a plain audit, in CPU seconds.

    python benchmarks/ranks_speed.py

The exit status is 1 if one takes over three times as long.
"""

import statistics
import time
from functools import partial
from typing import Any

import numpy as np
from ledger import Ledger, Row
from timing import people, seconds

import fairreport as fr

ROWS, MOST, TURNS = 1_000_000, 3, 5
AUDITS: dict[str, dict[str, Any]] = {
    "relative_to": {"relative_to": "loss", "threshold": 0.5, "score_range": (0, 1)},
    "top 10%": {"top": "10%"},
    "top 10% of 1,000 lists": {"top": "10%", "ranked_within": "vacancy"},
    "top 3 of 50,000 lists": {"top": 3, "ranked_within": "query"},
}


def main() -> int:
    rng = np.random.default_rng(1)
    data = people(ROWS).with_columns(
        loss=rng.uniform(1, 1.2, ROWS),
        vacancy=rng.integers(1000, size=ROWS),
        query=rng.integers(50_000, size=ROWS),
    )

    def timed(group: str, audit: str) -> Row:
        run = partial(fr.audit, data, group=group.split(), score="score", max_distance=0.05)
        works = partial(run, threshold=0.5), partial(run, **AUDITS[audit])
        # Taking turns spreads any other load over both.
        turns = [[seconds(work, 1, time.process_time) for work in works] for _ in range(TURNS)]
        plain, own = map(statistics.median, zip(*turns, strict=True))
        return {"plain": plain, "seconds": own, "ratio": own / plain}

    ledger = Ledger()
    cells = ({"group": group, "audit": name} for group in ("sex", "sex race") for name in AUDITS)
    ledger.fill("ranks_speed", cells, timed)
    print(results := ledger.read("ranks_speed"))
    return int((results["ratio"] > MOST).any())


if __name__ == "__main__":
    raise SystemExit(main())

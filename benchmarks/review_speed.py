"""Comparing k models against k audits, as ratios of CPU time in one run.

    python benchmarks/review_speed.py

The two take turns, and each keeps its median time. The exit status is 1 if a ratio is over 1.5.
"""

import time
from typing import Any

import numpy as np
from ledger import markdown
from timing import people

import fairreport as fr

MOST, TURNS = 1.5, 5
REPEATED = {"group": "race", "weight": "w", "person": "id"}
CASES: tuple[tuple[int, int, str, dict[str, Any]], ...] = (
    (20_000, 4, "2 groups", {"group": "sex"}),
    (20_000, 51, "2 groups", {"group": "sex"}),
    (20_000, 4, "2 groups, `equal_rates`", {"group": "sex", "equal_rates": True}),
    (20_000, 4, "sex, race and intersections, every pair", {"group": ["sex", "race"]}),
    (20_000, 4, "5 groups, weights and repeated people", REPEATED),
    (1_000_000, 3, "5 groups", {"group": "race"}),
    (1_000_000, 2, "2 groups", {"group": "sex"}),
    (1_000_000, 3, "2 groups, `equal_rates`", {"group": "sex", "equal_rates": True}),
    (1_000_000, 3, "sex, race and intersections, every pair", {"group": ["sex", "race"]}),
    (1_000_000, 3, "5 groups, weights and repeated people", REPEATED),
)


def seconds(rows: int, models: int, equal_rates: bool = False, **settings: Any) -> np.ndarray:
    """Of the audits, and of the comparison."""
    rng, data = np.random.default_rng(0), people(rows)
    base = data["score"].to_numpy()
    scores = {f"m{at}": 0.9 * base + 0.1 * rng.random(rows) for at in range(models)}
    data = data.with_columns(**scores, y=rng.random(rows) < base)
    if "person" in settings:
        data = data.with_columns(w=1 + rng.random(rows), id=np.arange(rows) // 3)
    settings |= {"label": "y", "max_distance": 0.05}
    times = []
    # New cutoffs defeat the cache of bounds.
    for turn in range(TURNS):
        start = time.process_time()
        for name in scores:
            fr.audit(data, score=name, threshold=0.45 + turn / 50, **settings)
        middle = time.process_time()
        cutoffs = {"threshold": 0.46 + turn / 50, "equal_rates": equal_rates}
        fr.compare(data, scores=list(scores), **cutoffs, **settings)
        times.append((middle - start, time.process_time() - middle))
    return np.median(times, axis=0)


def main() -> int:
    seconds(500, 2, group="sex")  # Loads the modules.
    lines, ratios = [], []
    for rows, models, name, settings in CASES:
        audits, compared = seconds(rows, models, **settings)
        ratios.append(compared / audits)
        lines.append([f"{rows:,}", str(models), name, f"{compared:.1f}", f"{ratios[-1]:.2f}"])
    print(markdown(["Rows", "Models", "Setting", "CPU seconds", "Times the audits"], lines))
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    raise SystemExit(main())

"""How often a gap at the limit passes, with real people's group probabilities.

    python benchmarks/real_probabilities.py people.csv

The file has each person's stated `race`, and their probabilities in the columns that wru writes.
People are drawn from it, and one true group's scores or approvals are lowered to the limit.
"""

import sys
from itertools import product

import numpy as np
import polars as pl
from ledger import Ledger, Row, generator, markdown

import fairreport as fr
from fairreport.settings.columns import PROBABILITY_COLUMNS

GROUPS = ("Black", "Hispanic", "Asian", "Other")
LIMIT, RATIO, REPLICATES = 0.05, 0.8, 200
SETTINGS = {"group_probabilities": {"group": "wru"}, "reference": "White", "max_distance": LIMIT}


def passes(real: pl.DataFrame, group: str, people: int, gap: float) -> Row:
    """`gap` is the share of the limit that the true gap fills."""
    rng, counts = generator(group, people, gap), np.zeros((2, 2), dtype=int)
    for _ in range(REPLICATES):
        drawn = real[rng.integers(0, len(real), people)]
        lowered = gap * (drawn["race"] == group.lower()).to_numpy()
        table = drawn.select(PROBABILITY_COLUMNS["wru"].values()).with_columns(
            score=(0.1 + 0.8 * rng.beta(3, 3, people) - LIMIT * lowered).round(3),
            approved=rng.random(people) < 0.7 * (1 - (1 - RATIO) * lowered),
        )
        for at, allowance in enumerate((0, fr.Policy().proxy_allowance)):
            audit = fr.audit(
                table, score="score", decision="approved", proxy_allowance=allowance, **SETTINGS
            )
            found = next(each for each in audit.comparisons if each.group == group)
            counts[at] += [each.verdict == "within" for each in found.main_findings]
    names = ("distance_trusting", "ratio_trusting", "distance", "ratio")
    return dict(zip(names, (100 * counts.ravel() / REPLICATES).tolist(), strict=True))


if __name__ == "__main__":
    ledger = Ledger()
    if sys.argv[1:]:
        real = pl.read_csv(sys.argv[1])
        cells = (
            {"group": group, "people": people, "gap": gap}
            for gap, group, people in product((1, 0), GROUPS, (len(real), 50_000))
        )
        ledger.fill("real_probabilities", cells, lambda **cell: passes(real, **cell))
    saved = ledger.read("real_probabilities")
    print(markdown(saved.columns, saved.rows()))

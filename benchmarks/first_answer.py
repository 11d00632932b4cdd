"""How often an audit with no limit shows a gap in the scores of a model that has none."""

import sys

import numpy as np
import polars as pl
from scipy.stats import binomtest

import fairreport as fr

SHARES = {
    "two groups": {"group": [0.5, 0.5]},
    "three groups": {"group": [0.34, 0.33, 0.33]},
    "twelve uneven groups": {
        "group": [0.4, 0.2, 0.1, 0.1, 0.05, 0.05, 0.03, 0.02, 0.02] + [0.01] * 3
    },
    "three attributes": {"a": [0.5, 0.5], "b": [0.7, 0.2, 0.1], "c": [0.6, 0.4]},
}
SCORES = {
    "skewed": lambda rng, rows: rng.beta(1, 4, rows),
    "0 or 1": lambda rng, rows: (rng.random(rows) < 0.5).astype(float),
}


def shows_a_gap(shares: dict[str, list[float]], scores: str, rng: np.random.Generator) -> bool:
    """Audit 1,500 people whose scores do not depend on their groups, with a picked reference."""
    rows = 1500
    groups = {
        name: [f"{name} {code}" for code in rng.choice(len(of_groups), rows, p=of_groups)]
        for name, of_groups in shares.items()
    }
    people = pl.DataFrame({**groups, "score": SCORES[scores](rng, rows)})
    return "No gap" not in str(fr.audit(people, score="score", group=list(shares)))


def main(replicates: int) -> None:
    rng = np.random.default_rng(0)
    print("| Groups | Scores | Audits | A gap is shown | 95% interval |\n|---|---|---|---|---|")
    for name, shares in SHARES.items():
        for scores in SCORES:
            # Many comparisons make an audit slow, and its error rate far lower.
            runs = replicates if sum(map(len, shares.values())) <= 3 else replicates // 5
            shown = sum(shows_a_gap(shares, scores, rng) for _ in range(runs))
            low, high = binomtest(shown, runs).proportion_ci()
            print(
                f"| {name} | {scores} | {runs:,} | {shown / runs:.1%} | {low:.1%} to {high:.1%} |"
            )
            sys.stdout.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)

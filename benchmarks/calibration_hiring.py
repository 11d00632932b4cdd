"""How often audits of rounded rates, and of people who apply twice, give a wrong verdict.

    python benchmarks/calibration_hiring.py > benchmarks/results/calibration_hiring.txt

The true ratio is at the limit, so `within` and `outside` are both wrong. Each cell is a whole
audit under the rule of calibration_rule.py, and the exit status is 1 if one fails it. "Taken as
exact" is the same audit of the nearest counts, or of the rows as if each were a person.
"""

from collections import Counter
from itertools import product
from typing import Any

import calibration_rule as rule
import numpy as np

import fairreport as fr

LIMIT, REPLICATES = 0.8, 300
# The higher rate, the people in each group, and the decimals that are published. With 2 decimals
# 0.0252 rounds up and 0.0315 down, toward a pass. 0.0448 and 0.056 round away from one.
ROUNDED = list(product((0.0315, 0.056, 0.5), (2_000, 200_000), (2,)))
ROUNDED += [(0.5, 300, 2), (0.0315, 200_000, 3), (0.56, 2_000, 1)]
REPEATED = [(300, 2), (1_000, 4)]


def _verdict(table: dict[str, Any], **roles: Any) -> str:
    audit = fr.audit(table, group="sex", reference="M", min_impact_ratio=LIMIT, **roles)
    return str(audit.comparisons[0].impact_ratio.verdict)


def rounded(rate: float, size: int, decimals: int, replicates: int) -> Counter[str]:
    """Count the verdicts on rates that were rounded before they were published."""
    rng, found = np.random.default_rng([size, decimals, round(rate * 1e4)]), Counter[str]()
    for _ in range(replicates):
        shares = (rng.binomial(size, [LIMIT * rate, rate]) / size).round(decimals)
        table = {"sex": ["F", "M"], "n": [size, size]}
        rates = [f"{share:.{decimals}f}" for share in shares]
        found[_verdict(table | {"hire rate": rates}, total="n", rate="hire rate")] += 1
        nearest = (shares * size).round().astype(int)
        found["exact " + _verdict(table | {"hired": nearest}, total="n", selected="hired")] += 1
    return found


def repeated(people: int, mean: int, replicates: int) -> Counter[str]:
    """Count the verdicts where people apply `mean` times on average, with the same result."""
    rng, found = np.random.default_rng([people, mean]), Counter[str]()
    for _ in range(replicates):
        who = np.repeat(np.arange(2 * people), rng.geometric(1 / mean, 2 * people))
        hired = rng.random(2 * people) < np.repeat([LIMIT * 0.5, 0.5], people)
        table = {"sex": np.where(who < people, "F", "M"), "hired": hired[who]}
        found[
            _verdict(table | {"id": who}, decision="hired", person="id", profile="nyc-ll144")
        ] += 1
        found["exact " + _verdict(table, decision="hired")] += 1
    return found


def passes(found: Counter[str], replicates: int) -> bool:
    return all(rule.chance(found[v], replicates) >= rule.FAILURE for v in ("within", "outside"))


def main() -> int:
    cells = [(f"rate {r}, {n:,} a group, {d} decimals", rounded, (r, n, d)) for r, n, d in ROUNDED]
    cells += [(f"{n:,} a group, {k} applications each", repeated, (n, k)) for n, k in REPEATED]
    print(f"Wrong verdicts of {REPLICATES}: within, outside, and both when taken as exact")
    failed = False
    for name, simulate, arguments in cells:
        found = simulate(*arguments, REPLICATES)  # type: ignore[operator]
        counts = (found[key] for key in ("within", "outside", "exact within", "exact outside"))
        print(f"{name:44}", *(f"{count:4}" for count in counts), flush=True)
        failed |= not passes(found, REPLICATES)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())

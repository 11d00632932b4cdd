"""fr.plan against real audits of simulated people with no gap.

python benchmarks/planning.py
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr

import fairreport as fr

Random = np.random.Generator


@dataclass(frozen=True)
class Case:
    sizes: tuple[int, ...]
    scores: Callable[[Random, int], Any]
    settings: dict[str, Any] = field(default_factory=dict)

    def people(self, random: Random) -> pl.DataFrame:
        groups = np.repeat(np.arange(len(self.sizes)), self.sizes)
        fixed, count = np.random.default_rng(0), len(groups)
        weights, scores = fixed.lognormal(0, 0.7, count), self.scores(random, count)
        case, amount, settings = np.arange(count) % self.sizes[0], np.zeros(count), self.settings
        if "person" in settings:
            scores = 0.9 * scores[case] + 0.1 * self.scores(random, count)
        if "control" in settings:
            amount = random.normal(-0.5 * (groups == 0))
            scores = 0.5 * scores + 0.5 * ndtr(amount)
        chance = fixed.beta(*np.where(groups == 0, [[1.2], [0.4]], [[0.2], [1.4]]))
        return pl.DataFrame(
            {
                "case": case,
                "amount": amount,
                **{"a": chance, "b": 1 - chance},
                "group": groups,
                "sex": np.arange(count) % 2,
                "weight": weights,
                "score": scores,
            }
        )

    @property
    def arguments(self) -> dict[str, Any]:
        stated = {"lower_is_better": False, "dismiss": "unused_count"}
        return {"score": "score", "group": "group", **stated, **self.settings}


def _adult(random: Random, count: int) -> Any:
    return random.choice(_ADULT, count)


def _bell(random: Random, count: int) -> Any:
    return random.beta(4, 4, count)


_ADULT = fr.datasets.load_adult()["score"].to_numpy()
_LARGEST = {"reference_rule": "largest"}
_DECILES = {"score_range": (1, 10), "threshold": 4, "max_distance": 0.5}
_LOG = {"scale": "log", "score_range": (0.1, 1.1)}
_CONTROLLED = {"control": "amount", "reference": "1"}
_PROBABLE = {"group": None, "group_probabilities": {"race": {"A": "a", "B": "b"}}}
CASES = {
    "Adult's scores, 150 and 5,000": Case((150, 5000), _adult, {"max_distance": 0.06}),
    "Adult's scores, both limits, 3 groups": Case(
        (1000, 1500, 6000), _adult, {"max_distance": 0.025, "threshold": 0.5, **_LARGEST}
    ),
    "30 in each group": Case((30, 30), _bell, {"max_distance": 0.17}),
    "Every pair of 5 groups of 600": Case((600,) * 5, _bell, {"threshold": 0.5}),
    "Deciles, both limits": Case((500, 900), lambda r, n: r.integers(1, 11, n), _DECILES),
    "A rate of 3%": Case((9000, 20000), lambda r, n: r.random(n).round(2), {"threshold": 0.975}),
    "W₂": Case((300, 300), _bell, {"max_distance": 0.055, "p": 2}),
    "Weights": Case(
        (600, 1500), _bell, {"max_distance": 0.035, "threshold": 0.5, "weight": "weight"}
    ),
    "Intersections": Case((900, 1400), _bell, {"threshold": 0.5, "group": ["group", "sex"]}),
    "Trimmed": Case((400, 900), _bell, {"max_distance": 0.03, "trim": 0.05}),
    "Log scale": Case((400, 900), lambda r, n: 0.1 + _bell(r, n), {"max_distance": 0.055, **_LOG}),
    "Matched cases": Case((500, 500), _bell, {"max_distance": 0.009, "person": "case"}),
    "An amount as control": Case((500, 1500), _bell, {"max_distance": 0.02, **_CONTROLLED}),
    "Probabilities": Case((1000, 2000), _bell, {"max_distance": 0.03, **_PROBABLE}),
}


def check(case: Case, replicates: int, seed: int = 0) -> tuple[float, float, float, float]:
    """The planned and the simulated chance, and the simulated one at what the plan advises.

    That is the tightest limit (on the distance if there is one), and the people needed.
    """
    random = np.random.default_rng(seed)
    outlook = fr.plan(case.people(random), **case.arguments)
    assert outlook.chance is not None and outlook.people_needed

    def chance(of: Case, **changes: Any) -> float:
        audits = (fr.audit(of.people(random), **of.arguments | changes) for _ in range(replicates))
        return float(np.mean([each.verdict is fr.Verdict.WITHIN for each in audits]))

    tightest = {"min_impact_ratio": outlook.min_impact_ratio}
    if "max_distance" in case.settings:
        tightest = {"max_distance": outlook.max_distance, "min_impact_ratio": 0.01}
    factor = outlook.people_needed / outlook.record.people
    grown = Case(tuple(round(factor * each) for each in case.sizes), case.scores, case.settings)
    return outlook.chance, chance(case), chance(case, **tightest), chance(grown)


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"| {name} | {' | '.join(f'{each:.0%}' for each in check(case, 300))} |", flush=True)

"""How often a scan of a model with no gap reports one.

python benchmarks/scan_errors.py > benchmarks/results/scan_errors.csv
"""

import numpy as np

import fairreport as fr
from fairreport.review.scan.scan import scan_record
from fairreport.tables.read.opening import open_table

PEOPLE, SCANS = 3_000, 200
GROUPS = {"group": ["sex", "race", "age"]}
CASES = {
    "scores, selection and errors": {"score": "score", "threshold": 0.5, "label": "repaid"},
    "skewed scores": {"score": "skewed"},
    "skewed scores, lower is better": {"score": "skewed", "lower_is_better": True},
    "very skewed scores, lower is better": {"score": "wild", "lower_is_better": True},
    "skewed scores with weights": {"score": "skewed", "lower_is_better": True, "weight": "weight"},
    "rare selection with weights": {"decision": "rare", "weight": "weight"},
    "rare refusal with weights": {
        "decision": "rare",
        "favorable": "no",
        "max_adverse_ratio": 1.25,
        "weight": "weight",
    },
    "rare selection": {"decision": "rare"},
    "rare refusal": {"decision": "rare", "favorable": "no", "max_adverse_ratio": 1.25},
    "weights": {"score": "score", "threshold": 0.5, "weight": "weight"},
    "repeated people": {"score": "score", "threshold": 0.5, "person": "id"},
    "controls": {"score": "by_tier", "threshold": 0.5, "control": "tier"},
    "group probabilities": {
        "score": "score",
        "threshold": 0.5,
        "group": ["sex", "age"],
        "group_probabilities": {"origin": {"A": "p_a", "B": "p_b", "C": "p_c"}},
    },
}


def population(random: np.random.Generator, people: int = PEOPLE) -> dict[str, np.ndarray]:
    """Draw people whose scores depend on their channel, and through their tier on their sex."""
    sex = random.choice(["F", "M"], people)
    channel = random.choice(["web", "branch", "phone"], people, p=[0.6, 0.3, 0.1])
    score = random.beta(4, 4, people) * np.where(channel == "web", 0.8, 1)
    tier = random.binomial(3, np.where(sex == "F", 0.4, 0.6))
    chances = random.dirichlet([0.6, 0.2, 0.1], people)
    return {
        "sex": sex,
        "race": random.choice(list("ABCDE"), people, p=[0.6, 0.2, 0.12, 0.06, 0.02]),
        "age": random.triangular(18, 35, 85, people).astype(int),
        "channel": channel,
        "score": score,
        "repaid": random.random(people) < score,
        "skewed": random.lognormal(0, 1.5, people),
        "wild": random.pareto(1.2, people),
        "rare": np.where(random.random(people) < 0.02, "yes", "no"),
        "weight": random.lognormal(0, 1, people),
        "tier": tier,
        "by_tier": 0.7 * score + 0.1 * tier,
        **{f"p_{name}": column for name, column in zip("abc", chances.T, strict=True)},
    }


def sample(random: np.random.Generator, settings: dict) -> dict[str, np.ndarray]:
    if "person" not in settings:
        return population(random)
    ids = np.arange(PEOPLE // 3).repeat(random.integers(1, 6, PEOPLE // 3))
    data = {name: values[ids] for name, values in population(random, PEOPLE // 3).items()}
    return data | {"id": ids, "score": 0.9 * data["score"] + 0.1 * random.random(len(ids))}


def main() -> None:
    """Scan fresh samples. The plain audit only carries the settings, so it is run once."""
    print("case,scans,tests,reported")
    for number, (name, settings) in enumerate(CASES.items()):
        random = np.random.default_rng([6, number])
        first = fr.scan(sample(random, settings), context="channel", **GROUPS | settings)
        audit, reported = first.audit.record, 0
        for _ in range(SCANS):
            table = open_table(sample(random, settings), audit.reading)
            reported += bool(scan_record(table, audit, ("channel",), first.record.bands).subgroups)
        print(f'"{name}",{SCANS},{first.record.tests},{reported}', flush=True)


if __name__ == "__main__":
    main()

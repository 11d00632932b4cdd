"""What a scan and fairaudit find in the same tables, where gaps in scores were planted.

pip install fairaudit==0.0.1
python benchmarks/scan_fairaudit.py > benchmarks/results/scan_fairaudit.csv

fairaudit bounds the groups that it is given, all together at 5%. It gets every combination of sex,
race and a run of decades of age, among which are the planted ones. The scan gets the raw ages.
"""

from itertools import combinations, product

import numpy as np
from fairaudit import Auditor, Metric

import fairreport as fr

PEOPLE, TABLES = 4_000, 30
# Each subgroup is a sex, a race and a range of ages, with the factor on its scores.
CASES = {
    "no gap": {},
    "all women by 10%": {("F", None, 0, 99): 0.9},
    "women of 60 or over by 40%": {("F", None, 60, 99): 0.6},
    "women of 60 or over by 10%": {("F", None, 60, 99): 0.9},
    "men of race C under 40 by 25%": {("M", "C", 0, 40): 0.75},
    "two subgroups by 25%": {("F", None, 60, 99): 0.75, ("M", "B", 0, 99): 0.75},
}
AGES = list(combinations((0, 30, 40, 50, 60, 70, 99), 2))
GIVEN = [(s, r, *ages) for s, r, ages in product((None, "F", "M"), (None, *"ABC"), AGES)]


def members(data: dict, sex: str | None, race: str | None, low: int, high: int) -> np.ndarray:
    inside = (data["age"] >= low) & (data["age"] < high)
    return inside & ((data["sex"] == sex) | (not sex)) & ((data["race"] == race) | (not race))


def by_scan(data: dict) -> list[tuple]:
    found = []
    for subgroup in fr.scan(data, group=["sex", "race", "age"], score="score").record.subgroups:
        who = {trait.column: trait for trait in subgroup.who}
        sex, race = (who[name].value if name in who else None for name in ("sex", "race"))
        ages = (who["age"].at_least or 0, who["age"].under or 99) if "age" in who else (0, 99)
        found.append((sex, race, *map(int, ages)))
    return found


def by_fairaudit(data: dict) -> list[tuple]:
    """Return the groups whose mean is shown to be under everyone's, the lowest bound first."""
    scores, groups = data["score"], np.column_stack([members(data, *group) for group in GIVEN])
    metric = Metric("score", lambda z, y: z, lambda z, y, x: z)
    auditor = Auditor(scores[:, None], scores, scores, metric)
    options = {"B": 200, "student": "prob_bound", "w_0": 1}
    auditor.calibrate_groups(0.05, "lower", groups, bootstrap_params=options)
    bounds = [auditor.query_group(index)[0][0] for index in range(len(GIVEN))]
    return [GIVEN[index] for index in np.argsort(bounds) if bounds[index] < 0]


def main() -> None:
    print("case,tool,tables,any_found,first_is_planted,all_planted_found,mean_reported")
    for number, (name, planted) in enumerate(CASES.items()):
        random, results = np.random.default_rng([4, number]), {"scan": [], "fairaudit": []}
        for _ in range(TABLES):
            data = {
                "sex": random.choice(["F", "M"], PEOPLE),
                "race": random.choice(list("ABC"), PEOPLE, p=[0.65, 0.25, 0.1]),
                "age": random.integers(20, 80, PEOPLE),
                "score": random.beta(4, 4, PEOPLE),
            }
            for subgroup, factor in planted.items():
                data["score"][members(data, *subgroup)] *= factor
            results["scan"].append(by_scan(data))
            results["fairaudit"].append(by_fairaudit(data))
        for tool, lists in results.items():
            first = sum(found[0] in planted for found in lists if found)
            every = sum(planted.keys() <= set(found) for found in lists) if planted else 0
            size = np.mean([len(found) for found in lists])
            counts = f"{TABLES},{sum(map(bool, lists))},{first},{every},{size:.1f}"
            print(f"{name},{tool},{counts}", flush=True)


if __name__ == "__main__":
    main()

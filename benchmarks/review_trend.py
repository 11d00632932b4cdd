"""How often trend says that a gap moved.

Audits are slow and trends are not, so each series is drawn from a pool of real audits.
"""

from functools import cache

import numpy as np
from ledger import Row, generator
from scipy.special import ndtr

import fairreport as fr
from fairreport.records.audit import AuditRecord
from fairreport.review.trend.movement import tracks_of
from fairreport.review.trend.record import Period

# The penalty in standard deviations and the people a group: in the earlier periods, and the latest.
CASES = {
    "no gap": ((0, 1000), (0, 1000)),
    "steady gap": ((0.3, 1000), (0.3, 1000)),
    "steady gap, small groups": ((0.3, 40), (0.3, 40)),
    "steady gap, a small last period": ((0.3, 1000), (0.3, 40)),
    "no gap, a small last period": ((0, 1000), (0, 40)),
    "gap grows from 0 to 0.3": ((0, 1000), (0.3, 1000)),
}
CELLS = [
    {"case": case, "periods": periods, "design": design, "replicates": 1000, "pool": 200}
    for case, design in (
        *((case, "independent") for case in CASES),
        ("gap grows from 0 to 0.3", "probabilities"),
        *(("steady gap", each) for each in ("weighted", "repeated", "probabilities")),
    )
    for periods in (2, 8)
]
# A small pool is noisy, so the cell that comes nearest to 5% is run again with a large one.
CELLS.append(CELLS[2] | {"replicates": 20_000, "pool": 1500})
CELLS += [
    {"case": case, "periods": periods, "design": design, "replicates": 500, "pool": 200}
    for case in ("steady gap", "no gap, a small last period")
    for design in ("categories", "every limit")
    for periods in (2, 8)
]
_LIMITS = {
    "min_ber": 0.4,
    "max_label_distance": 0.1,
    "max_error_gap": 0.1,
    "max_precision_gap": 0.1,
}


def _audit(rng: np.random.Generator, penalty: float, people: int, design: str) -> AuditRecord:
    chance = rng.beta(0.3, 0.3, 2 * people)
    data = {"a": chance, "b": 1 - chance, "id": np.arange(2 * people)}
    data["g"] = np.where(rng.random(2 * people) < chance, "a", "b")
    data["s"] = ndtr(rng.normal(size=2 * people) - penalty * (data["g"] == "a"))
    data["w"] = rng.lognormal(0, 0.7, 2 * people)
    if design == "categories":
        data["d"] = np.array(["deny", "refer", "approve"])[np.digitize(data["s"], (0.3, 0.6))]
        limit = {"favorable": "approve", "max_total_variation": 0.1}
        return fr.audit(data, group="g", decision="d", reference="b", **limit).record
    if design == "every limit":
        data["y"] = rng.random(2 * people) < data["s"]
        return fr.audit(data, group="g", score="s", label="y", threshold=0.5, **_LIMITS).record
    if design == "repeated":
        rows = np.repeat(data["id"], rng.integers(1, 6, 2 * people))
        data = {name: values[rows] for name, values in data.items()}
    columns = {
        "independent": {"group": "g"},
        "weighted": {"group": "g", "weight": "w"},
        "repeated": {"group": "g", "person": "id"},
        "probabilities": {"group_probabilities": {"g": {"a": "a", "b": "b"}}},
    }[design]
    return fr.audit(data, score="s", threshold=0.5, **columns).record


@cache
def _pool(penalty: float, people: int, design: str, size: int) -> list[AuditRecord]:
    rng = generator(penalty, people, design, *[size] * (size != 200))
    return [_audit(rng, penalty, people, design) for _ in range(size)]


def measure(case: str, periods: int, design: str, replicates: int, pool: int) -> Row:
    rng, moved = generator(case, periods, design), 0
    before, after = (_pool(*each, design, pool) for each in CASES[case])
    for _ in range(replicates):
        latest, *earlier = rng.choice(pool, periods, replace=False)
        tracks = tracks_of(
            [Period(name=str(at), audit=before[at]) for at in earlier], after[latest]
        )
        moved += any(move.direction for each in tracks for move in each.moves)
    return {"moved": moved / replicates}

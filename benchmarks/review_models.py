"""How often compare recommends a model that it should not, and one that it should.

A score is Φ(label − penalty of the group + noise), and the models share most of their noise.
"""

from itertools import product

import numpy as np
from ledger import Row, generator
from review_rows import rows_of
from scipy.special import ndtr

import fairreport as fr
from fairreport.review.models.paired import MeasuredModel, Pair, PairedDesign
from fairreport.review.models.record import (
    Candidate,
    GroupPair,
    Search,
    recommendation,
    shared_alpha,
)

SHARED = 0.9
SHARES = np.array([0.6, 0.3, 0.1])
# The incumbent's penalties for the two smaller groups, the candidates', and the candidates' noise.
CASES = {
    "same gap": ((0.5, 0), (0.5, 0), 1),
    "small gap": ((0.1, 0), (0.1, 0), 1),
    "no gap": ((0, 0), (0, 0), 1),
    "gap moves to another group": ((0.5, 0), (0, 0.5), 1),
    "scores squeezed": ((0.5, 0), (0.5, 0), 1),
    "few scores differ": ((0.5, 0), (0.5, 0), 1),
    "deciles": ((0.5, 0), (0.5, 0), 1),
    "loss at the limit": ((0.8, 0), (0, 0), 1.2),
    "one is better": ((0.5, 0), (0.5, 0), 1),
}
_LIMIT, _BETTER = "loss at the limit", "one is better"
CELLS = [
    {"case": case, "people": n, "candidates": k, "design": design, "replicates": replicates}
    for case, n, k, design, replicates in (
        *(
            (case, n, k, "independent", {1: 3000, 5: 1500}[k])
            for case, n, k in product(CASES, (200, 2000), (1, 5))
            if case != _BETTER
        ),
        *((_LIMIT, 1000, 1, design, 1500) for design in ("weighted", "repeated")),
        *((_BETTER, n, k, "independent", 200) for n, k in product((200, 2000), (1, 5))),
        (_LIMIT, 2000, 50, "independent", 300),
        (_BETTER, 2000, 50, "independent", 100),
        *(("same gap", 1000, 1, design, 1500) for design in ("weighted", "repeated")),
    )
]


def true_auc(penalties: tuple[float, float], noise: float) -> float:
    shifts = np.array([0, *penalties])
    return float(SHARES @ ndtr((1 - shifts[:, None] + shifts) / noise / 2**0.5) @ SHARES)


def _people(
    rng: np.random.Generator, n: int, design: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's person, each person's shared noise, and each row's weight."""
    common, persons = rng.normal(size=n), np.arange(n)
    if design == "weighted":  # Low scores are sampled at a fifth of the rate.
        common = np.abs(common) * np.where(rng.random(n) < 1 / 6, -1, 1)
        return persons, common, np.where(common < 0, 5.0, 1.0)
    if design == "repeated":
        persons = np.repeat(persons, rng.integers(1, 9, n))
    return persons, common, np.ones(len(persons))


def measure(case: str, people: int, candidates: int, design: str, replicates: int) -> Row:
    rng, (before, after, noise) = generator(case, people, candidates, design), CASES[case]
    loss = true_auc(before, 1) - true_auc(after, noise) if case == "loss at the limit" else 0.01
    search, alpha = Search(max_auc_loss=loss), shared_alpha(0.05, candidates)
    names = GroupPair(attribute="group", group="", reference="")
    # It carries the cutoff.
    table = {"group": list("012") * 40, "score": np.linspace(0, 1, 120)}
    audit = fr.audit(table, score="score", group="group", threshold=0.5).record
    wrong = right = 0
    errors = np.zeros((4, 2))
    for _ in range(replicates):
        persons, common, weights = _people(rng, people, design)
        groups, labels = rng.choice(3, people, p=SHARES), rng.integers(0, 2, people)
        rows, (first, *others) = rows_of(groups[persons], weights, persons, labels[persons])
        trial = PairedDesign(rows, [Pair(names, other, first, False) for other in others])
        found, old = [], None
        for at in range(candidates + 1):
            better = case == "one is better" and at == 1
            penalties = np.array([0, *((0.1, 0) if better else after if at else before)])
            own = rng.normal(size=people)
            if case == "few scores differ":
                mixed = np.where(rng.random(people) < 0.01, own, common)
            else:
                mixed = SHARED**0.5 * common + (1 - SHARED) ** 0.5 * own
            scores = ndtr(labels - penalties[groups] + mixed * (noise if at else 1) - 0.3)
            if case == "scores squeezed" and at:
                scores = 0.25 + scores / 2
            if case == "deciles":
                scores = np.floor(10 * scores) / 10
            model = MeasuredModel(trial, "better" if better else str(at), scores[persons], audit)
            old = old or model
            if at:
                changes = model.changes(old, alpha)
                found.append(Candidate.model_construct(**dict(model.figures), changes=changes))
        chosen = recommendation(tuple(found), search)
        wrong += chosen not in (None, "better")
        right += chosen == "better"
        errors += [(each.low > 0, each.high < 0) for _, each in found[-1].changes]
    # Where the candidates are in truth the incumbent's equals, no bound should pass zero.
    alike = before == after and case not in ("scores squeezed", "one is better")
    return {
        "wrong": wrong / replicates,
        "right": right / replicates if case == "one is better" else None,
        "worst_bound": errors.max() / replicates if alike and candidates == 1 else None,
    }

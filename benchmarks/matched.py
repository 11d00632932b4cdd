"""Check the plans for matched cases against simulated audits.

python benchmarks/matched.py
"""

from typing import Any

import numpy as np
import polars as pl
from ledger import Ledger, Row, generator

import fairreport as fr

COLUMNS: dict[str, Any] = {"group": "name", "score": "score", "score_range": (0, 100)}
COLUMNS |= {"reference": "B", "lower_is_better": False, "threshold": 50}
PLANS: dict[str, tuple[float, dict[str, Any]]] = {
    "no noise": (0, {"max_paired_gap": 2, "max_flip_rate": 0.05}),
    "scores": (3, {"max_paired_gap": 2}),
    "flips": (3, {"max_flip_rate": 0.08}),
    "both": (5, {"max_paired_gap": 3, "max_flip_rate": 0.1}),
}


def cvs(rng: np.random.Generator, cases: int, repeats: int, deviation: float) -> pl.DataFrame:
    """Cases whose scores ignore the name, with normal noise."""
    ids = np.arange(cases).repeat(2 * repeats)
    scores = rng.normal(50, 11, cases)[ids] + rng.normal(0, deviation, len(ids))
    names = pl.Series(["A", "B"]).gather(np.arange(len(ids)) % 2)
    return pl.DataFrame({"cv": ids, "name": names, "score": scores.clip(0, 100)})


def plans(name: str, source: str, replicates: int) -> Row:
    """How often audits of the planned size pass."""
    (deviation, limits), rng = PLANS[name], generator("plans", name, source)
    if source == "pilot":
        outlook = fr.plan(cvs(rng, 100, 3, deviation), person="cv", **COLUMNS, **limits)
    else:
        stated = {"rate": 0.5, "spread": 11.5, "noise": 1.13 * deviation, "score_range": (0, 100)}
        outlook = fr.plan(sizes={"A": 100, "B": 100}, **stated, **limits)
    cases, repeats = outlook.cases_needed or 0, outlook.repeats_needed or 0
    tables = (cvs(rng, cases, repeats, deviation) for _ in range(replicates))
    verdicts = [fr.audit(table, person="cv", **COLUMNS, **limits).verdict for table in tables]
    return {"cases": cases, "repeats": repeats, "within": verdicts.count(fr.Verdict.WITHIN)}


if __name__ == "__main__":
    ledger = Ledger()
    cells = [
        {"name": name, "source": source, "replicates": 100}
        for name in PLANS
        for source in ("pilot", "stated")
    ]
    ledger.fill("matched_plans", cells, plans)
    print(ledger.read("matched_plans"))

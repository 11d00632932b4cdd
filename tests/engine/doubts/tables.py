"""Small tables with known answers."""

import numpy as np
import polars as pl

import fairreport as fr


def codes(audit):
    return [caveat.code for caveat in audit.caveats]


def held_back(audit):
    """Assert that the audit is not within, and return the codes of its open doubts."""
    doubts = [doubt.code for doubt in audit.record.open_doubts]
    assert not doubts or (audit.verdict is not fr.Verdict.WITHIN and codes(audit)[0] in doubts)
    return doubts


def summary(*rows, names=("sex", "applied", "hired"), **settings):
    data = pl.DataFrame(rows, schema=list(names), orient="row")
    return fr.audit(data, group=names[0], total=names[-2], selected=names[-1], **settings)


def ratio(audit):
    return round(audit.comparisons[0].impact_ratio.estimate, 3)


def alike(size=4000, seed=0):
    """Make two groups with one distribution of scores, and labels that follow the scores."""
    rng = np.random.default_rng(seed)
    scores = rng.beta(3, 3, size).round(4)
    columns = {"sex": np.tile(["F", "M"], size // 2), "score": scores}
    return pl.DataFrame(columns | {"repaid": (rng.random(size) < scores).astype(int)})


SCORED = {"group": "sex", "score": "score", "threshold": 0.5, "max_distance": 0.05}

"""Whatever the table, a genuine review loads, recomputes and can be laid out."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from tests.cases import HOSTILE
from tests.review.lender import PARTS, borrowers, recomputes

MODELS = pl.col("champion", "fairer")
ROW = pl.int_range(pl.len())


def renamed(name, rows):
    return pl.when(rows).then(pl.lit(name, pl.String)).otherwise("race").alias("race")


CASES = {
    "intersections": ([], {"group": ["race", "sex"]}),
    "no cutoff": ([], {"threshold": None, "max_distance": None}),
    "largest": ([], {"reference_rule": "largest", "group": ["race", "sex"]}),
    "a small group": ([renamed("Few", ROW < 4)], {}),
    "tiny groups assessed": ([renamed("Few", ROW < 4)], {"min_group_size": 1}),
    "unknown groups": ([renamed(None, ROW % 9 == 0), pl.when(ROW % 7 > 0).then("repaid")], {}),
    "missing scores": ([pl.when(ROW % 11 > 0).then(MODELS)], {"reference": "White"}),
    "a group without scores": ([pl.when(pl.col("race") != "Asian").then(MODELS)], {}),
    "excluded": ([], {"exclude": "race=Black:pilot"}),
    "merged": ([], {"merge": "race=Black,Asian:Others"}),
    "bands": ([(ROW % 60 + 18).alias("age")], {"group": "age", "bands": "age=30,50"}),
    "zero weights": ([pl.col("w") - 1], {"weight": "w"}),
    "zero counts": ([pl.col("w") - 1], {"count": "w"}),
    "people in two groups": ([(ROW // 2).cast(pl.String).alias("id")], {"person": "id"}),
    "rounded": ([], {"resolution": 0.05}),
    "nobody selected in a group": ([], {"threshold": 0.9}),
    "hostile names": ([renamed(HOSTILE[0], pl.col("race") == "Black")], {}),
    "sections": ([], {"selection_tests": True, "every_cutoff": True, "max_error_gap": 0.1}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_genuine_review_loads_and_recomputes(case, tmp_path):
    changes, settings = CASES[case]
    data = borrowers(700).with_columns(
        sex=np.resize(["F", "M", "M"], 700), year=np.repeat([2025, 2026], 350)
    )
    data.with_columns(*changes).write_csv(file := tmp_path / "data.csv")
    settings = {"group": "race", "threshold": 0.5, "max_distance": 0.05, **settings}
    settings["label"] = "repaid"
    has_cutoff = settings["threshold"] is not None
    found = [
        fr.compare(file, scores=["champion", "fairer"], equal_rates=has_cutoff, **settings),
        fr.explain(file, score="champion", contributions=PARTS, **settings),
        fr.trend(file, over="year", score="champion", **settings),
    ]
    assert all(len(result.to_frame()) for result in found)
    certificate = fr.certify(found, previous=fr.certify(found[0].audits["fairer"]))
    certificate.save(tmp_path / "c.html", tmp_path / "c.csv")
    assert "<script>alert" not in (tmp_path / "c.html").read_text("utf-8")
    passed, said = recomputes(fr.load(tmp_path / "c.html").record, file)
    assert passed, said

"""What names and labels say about the favorable side."""

import json

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import fairreport as fr
from fairreport.report.wording.scope import reading_statement
from tests.engine.doubts.tables import alike, held_back, ratio

REFUSALS = pd.DataFrame(
    {"sex": [*"F" * 1000, *"M" * 1000], "q4": [1] * 950 + [0] * 50 + [1] * 910 + [0] * 90}
)


@pytest.mark.parametrize(
    ("kind", "label", "no"),
    [
        ("dta", "Application rejected", 0),
        ("sav", "¿Fue denegada la solicitud?", 2),
        ("sav", "Result (1 = refused, 0 = granted)", 0),
    ],
)
def test_the_label_of_a_variable_counts_as_its_name(tmp_path, kind, label, no):
    frame, path = REFUSALS.replace({0: no}), tmp_path / f"d.{kind}"
    labels = {"column_labels": {"q4": label}, "variable_value_labels": {"q4": {1: "Yes", no: "No"}}}
    getattr(pyreadstat, f"write_{kind}")(frame, path, **labels)
    audit = fr.audit(path, group="sex", decision="q4")
    assert held_back(audit) == ["decision_name"]
    stated = fr.audit(path, group="sex", decision="q4", favorable=no)
    assert (ratio(stated), held_back(stated)) == (0.556, [])
    assert f"where q4 ({label}) is “{no}” (No)." in reading_statement(stated.record)
    saved = fr.certify(audit).save(tmp_path / "c.json")
    assert all(fr.delivery.verify(saved, data=source).recomputed for source in (path, REFUSALS))


@pytest.mark.parametrize(("top", "doubts"), [("High risk", ["score_name"]), ("Approved", [])])
def test_the_label_at_the_top_of_a_scale(tmp_path, top, doubts):
    frame = alike(1000).select("sex", v=(5 * pl.col("score")).ceil()).to_pandas()
    labels = {"v": {1: "One end", 5: top, 9: "Refused"}}
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    assert held_back(fr.audit(tmp_path / "d.sav", group="sex", score="v", threshold=2)) == doubts


def test_a_record_without_the_doubt_does_not_recompute(tmp_path):
    data, code = REFUSALS, "decision_name"
    path = fr.certify(fr.audit(data, group="sex", decision="q4")).save(tmp_path / "c.json")
    content = json.loads(path.read_text("utf-8"))
    content["verdict"] = content["audit"]["verdict"] = "within"
    assert content["audit"]["caveats"].pop(0)["code"] == code
    path.write_text(json.dumps(content), "utf-8")
    assert "caveats" in fr.delivery.verify(path, data=data).recomputed.message

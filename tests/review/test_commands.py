import polars as pl
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

import fairreport as fr
from fairreport.notebook.saved_outputs import notebook_certificate
from tests import cases
from tests.review.lender import PARTS, POLICY, borrowers, quarters, recomputes
from tests.tools import assert_conforms

FLAGS = ["--group", "race", "--reference", "White", "--max-distance", "0.05"]


@pytest.mark.slow
def test_compare(command, tmp_path, capsys):
    data, target = tmp_path / "scores.csv", tmp_path / "c.json"
    borrowers().write_csv(data)
    models = ["--score", "champion", "--score", "fairer", "--label", "repaid"]
    cutoffs = ["--model-threshold", "champion=0.5", "--model-threshold", "fairer=0.55"]
    assert command("compare", data, *FLAGS, *models, *cutoffs, "--gate", "-o", target) == 3
    assert "“fairer” is recommended" in capsys.readouterr().out
    record = fr.load(target).record
    assert record.review.models.candidates[0].audit.outcome.cutoff == 0.55
    assert recomputes(record, data)[0]


@pytest.mark.slow
def test_explain(command, tmp_path, capsys):
    data, target = tmp_path / "scores.csv", tmp_path / "c.json"
    borrowers().rename({name: f"shap_{name}" for name in PARTS}).write_csv(data, float_precision=4)
    command("explain", data, *FLAGS, "--score=champion", "--contributions=shap_*", "-o", target)
    assert "shap_zip_code" in capsys.readouterr().out
    assert recomputes(fr.load(target).record, data)[0]


@pytest.mark.slow
def test_trend_and_previous(command, tmp_path, capsys):
    data, first, second, both = (tmp_path / n for n in ("all.csv", "1.json", "2.json", "3.json"))
    quarters().write_csv(data)
    flags = [*FLAGS, "--score=score", "--threshold=0.5"]
    command("audit", data, *flags, "--where=quarter=Q3 2025", "--period=Q3 2025", "-o", first)
    command("trend", data, *flags, "--over=quarter", "--period=Q1 2026", "--max-distance=0.2",
            "--previous", first, "-o", second)  # fmt: skip
    assert "loosened" in capsys.readouterr().out
    command("trend", second, first, "-o", both)
    assert fr.load(both).record.review.trend.latest == "Q1 2026"
    assert recomputes(fr.load(second).record, data)[0]
    with pytest.raises(fr.errors.FairreportError, match="input"):
        command("trend", second, first, "-o", first)


@pytest.mark.slow
def test_a_notebook_that_shows_reviews_exports_them():
    audit = fr.audit(borrowers(400), score="champion", **POLICY)
    drivers = fr.explain(borrowers(400), score="champion", contributions=PARTS, **POLICY)
    outputs = [
        new_output("display_data", result._repr_mimebundle_()) for result in (audit, drivers)
    ]
    notebook = new_notebook(cells=[new_code_cell(outputs=outputs)])
    record = notebook_certificate(notebook, "Review", {}).record
    assert record.audits == (audit.record,) and record.review == drivers.review


@pytest.mark.slow
def test_a_signed_review_verifies_with_its_data(tmp_path):
    certificate = cases.certificate("reviewed")
    data = borrowers().with_columns(year=2024 + pl.col("w"))
    fr.delivery.keygen("Model Risk", tmp_path / "key.p12", password="a long password")
    signed = fr.delivery.sign(certificate, tmp_path / "key.p12", password="a long password")
    (tmp_path / "signed.pdf").write_bytes(signed)
    found = fr.delivery.verify(tmp_path / "signed.pdf", trust=tmp_path / "key.pem", data=data)
    assert found.intact and found.trusted and found.consistent and found.recomputed
    assert list(found.certificate.record.review.parts) == ["models", "drivers", "trend", "previous"]
    assert_conforms(tmp_path / "signed.pdf")

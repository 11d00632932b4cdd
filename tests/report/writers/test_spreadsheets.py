import csv

import openpyxl
import pytest

import fairreport as fr
from tests import cases


def test_every_table_is_exported_unrounded(tmp_path):
    certificate = cases.certificate("everything")
    certificate.save(tmp_path / "t.xlsx", tmp_path / "t.csv")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    expected = {"Groups", "Findings", "Selection tests", "Error rates", "Calibration", "Cutoffs"}
    assert expected | {"Unknown group", "Local Law 144", "Hypothetical repair"} <= set(
        book.sheetnames
    )
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == sum(sheet.max_row - 1 for sheet in book)
    estimate = certificate.audit.comparisons[0].distance.estimate
    head, first, *_ = book["Findings"].values
    assert first[head.index("estimate")] == pytest.approx(estimate, rel=1e-15)
    assert float(next(row for row in rows if row["table"] == "Findings")["estimate"]) == estimate


def test_text_cannot_become_a_formula(tmp_path):
    names = ["=1+1", "+1+2", "-1+3", "@SUM(A1)", "{=1+4}", "x;=1+5", "https://example.org"]
    audit = cases.audit_of(cases.scores_by_group(names, 20, 0))
    fr.certify(audit, system="=cmd()").save(tmp_path / "t.xlsx", tmp_path / "t.csv")
    cells = [
        c for sheet in openpyxl.load_workbook(tmp_path / "t.xlsx") for row in sheet for c in row
    ]
    assert set(names) <= {cell.value for cell in cells}
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
    texts = [
        v
        for row in csv.reader(lines, quoting=csv.QUOTE_NONNUMERIC)
        for v in row
        if isinstance(v, str)
    ]
    assert "'=1+1" in texts and not any(text.startswith(tuple("=+-@")) for text in texts)


@pytest.mark.parametrize("separator", ";\t|")
def test_no_formula_appears_where_a_spreadsheet_splits_at_another_mark(separator, tmp_path):
    names = ["a;=1+1", "b; +1+2", 'c;"=1+3', "d|@SUM(A1)", "e;-1+5;"]
    audit = cases.audit_of(cases.scores_by_group(names, 20, 0))
    fr.certify(audit, system="x\t=1+6", data_source="y\n=1+7").save(tmp_path / "t.csv")
    text = (tmp_path / "t.csv").read_text("utf-8-sig")
    cells = [cell for row in csv.reader(text.splitlines(), delimiter=separator) for cell in row]
    assert "a;'=1+1" in text and not any(e.lstrip(' "').startswith(tuple("=+-@")) for e in cells)

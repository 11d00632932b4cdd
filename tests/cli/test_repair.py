import csv

import openpyxl
import polars as pl
import pytest

import fairreport as fr
from tests.tools import fairreport

FITTED = "g,x\nA,0\nA,2\nA,4\nB,10\nB,12\nB,14\n"
COLUMNS = ["--score", "x", "--group", "g"]


def repair(folder, content, *arguments, output="out.csv"):
    (folder / "fit.csv").write_text(FITTED)
    (folder / "in.csv").write_text(content, "utf-8")
    return fairreport("repair", "in.csv", *COLUMNS, *arguments, "-o", output, cwd=folder)


def test_one_column_is_added_and_the_rest_is_intact(tmp_path):
    content = 'id,note,g,x,note\n007,"a, ""b""",A,2.00,NA\n1e3,=1+1,b,12,\n9,é,,3,x\n8,,A,,y\n'
    result = repair(tmp_path, content, "--fit", "fit.csv", "--amount", "0.5")
    assert "42 U.S.C." in result.stdout and "invalid" not in result.stderr
    assert "1 person of unknown group" in result.stderr
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[:-1] for row in rows] == list(csv.reader(content.splitlines()))
    assert [row[-1] for row in rows] == ["x_repaired", "4.5", "9.5", "3.0", ""]


def test_one_row_alone_and_text_in_a_workbook(tmp_path):
    result = repair(tmp_path, "g,x,a,b\nA,2,=1+1,{=1}\n", "--fit", "fit.csv", output="out.xlsx")
    assert result.returncode == 0, result.stderr
    *_, first, second, repaired = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert (first.data_type, second.data_type, repaired.value) == ("s", "s", 7)


def test_a_german_file_stays_german(tmp_path):
    repair(tmp_path, "g;x\nA;0,5\nB;1,5\n", "--amount", "0.5")
    assert (tmp_path / "out.csv").read_text() == "g;x;x_repaired\nA;0,5;0,75\nB;1,5;1,25\n"


@pytest.mark.parametrize(
    "content, arguments, words",
    [
        ("g,x\nC,3\n", ["--fit", "fit.csv"], '"C"'),
        (FITTED, ["--amount", "70"], "--amount"),
        (FITTED, ["--column", "x"], "already a column"),
    ],
)
@pytest.mark.slow
def test_wrong_requests(tmp_path, content, arguments, words):
    result = repair(tmp_path, content, *arguments)
    assert result.returncode == 2 and words in result.stderr
    assert not (tmp_path / "out.csv").exists()


def test_fitting_on_the_file_itself_warns_and_its_audit_has_a_caveat(adult_csv, tmp_path):
    output = tmp_path / "out.parquet"
    result = fairreport("repair", adult_csv, "--score", "score", "--group", "sex", "-o", output)
    assert "would be invalid" in result.stderr
    audit = fr.audit(pl.read_parquet(output), score="score_repaired", group="sex")
    assert audit.caveats[0].code == "too_close"


def test_a_typed_format_gets_numbers_and_keeps_codes(tmp_path):
    content = "id,age,g,x,long\n007,30,A,0.50,0.12345678901234567891\n012,,B,2,1\n"
    repair(tmp_path, content, "--amount", "0", output="out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [
        ("007", 30, "A", 0.5, "0.12345678901234567891", 0.5),
        ("012", None, "B", 2.0, "1", 2.0),
    ]

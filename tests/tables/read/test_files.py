"""Layouts of files: those that are read unaided, and those that need an option."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pytest
import xlsxwriter

from fairreport.errors import InputError
from fairreport.settings.reading import Reading
from fairreport.tables import limits
from fairreport.tables.read.opening import open_table

TWO = {("A", 0.5): 1, ("B", 2): 1}
ROWS = [["g", "x"], ["A", 0.5], ["B", 2]]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "g,x\nA,0.5\nB,2",
        "g,x\r\r\nA,0.5\r\r\nB,2\r\r\n",
        "sep=:\ng:x\nA:0.5\nB:2\n",
        "Scores, 2024\nAuthor,Kim\n\ng,x\nA,0.5\n   \n,,,,\nB,2,\n",
        "# a comment\n,g,x\n0,A,0.5\n1,B,2\n",
        'g,x,note\nA,0.5,5" disk\nB,2,3" disk\n',
        'note, g, x\n"a, b", "A" , 0.5\n"c, d", "B", 2\n',
        '{"g": "A", "x": 0.5, "note": NaN}\n{"g": "B", "x": 2, "note": {"a": [1]}}\n',
        "# g,x\nA,0.5\nB,2\n",
        "g   x\nA 0.5\nB   2\n",
        "g,x\nA,0.5\nB,2\n".encode("utf-16-le"),
        '{"model": "m", "rows": [{"g": "A", "x": 0.5}, {"G": "B", "x": "2"}]}',
        '{"g": ["A", "B"], "x": [0.5, 2]}',
        '{"g": {"0": "A", "1": "B"}, "x": {"1": 2, "0": 0.5}}',
        '{"columns": ["g", "x"], "index": [0, 1], "data": [["A", 0.5], ["B", 2]]}',
        workbook(Notes=[["Read me"]], Empty=[], Data=[[], ["Title"], [], *ROWS]),
        workbook(Data=[[None, *row] for row in ROWS]),
    ],
    ids=lambda content: repr(content[:20]),
)
def test_read_unaided(cells, content):
    assert cells(content, score="x") == TWO
    upload = io.BytesIO(content.encode() if isinstance(content, str) else content)
    assert open_table(upload).numbers("x").tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("content", "fragments", "fix"),
    [
        ("g,x,z\nA,0.5\nB,2,3\n", ["Line 2", "pad_short_rows=True"], {"pad_short_rows": True}),
        ("id,g,x\n1,A,0.5\n2,B,2\nTotal,,2.5\n", ["Line 4", "skip_last=1"], {"skip_last": 1}),
        ("g,x\nA,0.5\nB,2\n\nSource: HR,\n", ["Line 5", "skip_last=1"], {"skip_last": 1}),
        ("g,x\nA,0.5\nB,2\n(2 rows)\n", ["Line 4", "skip_last=1"], {"skip_last": 1}),
        ("g,x\n,points\nA,0.5\nB,2\n", ["Line 2", "skip_first"], {"skip_first": 1}),
        ("g,x\n1,A,0.5\n2,B,2\n", ["Line 2", "names"], {"header": True, "names": "id,g,x"}),
        ("g:x\nA:0.5\nB:2\n", ["separator"], {"separator": ":"}),
        ("g,x,имя_клиента\nA,0.5,\nB,2,\n".encode("cp1251"), ["encoding="], {"encoding": "cp1251"}),
        (workbook(Old=ROWS[:2], New=ROWS), ['"Old", "New"', "sheet="], {"sheet": "new"}),
        (workbook(Data=[[], *ROWS, ["Summe", 2.5]]), ["Row 5", "skip_last=1"], {"skip_last": 1}),
    ],
    ids=range(10),
)
def test_an_option_settles_it(cells, refused, content, fragments, fix):
    refused(content, *fragments, score="x")
    assert cells(content, score="x", **fix) == TWO


@pytest.mark.parametrize(
    ("content", "fragment"),
    [
        ("", "nothing"),
        ("g,x\n", "no rows"),
        ("g,x\nA,0,5\nB,2\n", "Line 2"),
        ("g,x,\nA,0,5,\nB,2,\n", "Line 2"),
        ('g,x\nA,1\n"B,2\nA,3\n"B,4\n', "Line 3"),
        ("n,g,x,z\nKim,A,1,\nLee, Jo,5,0,\nAl,B,1,ok\n", "Line 3 of the file has 5 cells"),
        ("g,x\n,(points)\nA,1\nB,2\n", "skip_first=1"),
        ('[{"g": "A", "x": [1]}, {"g": "B", "x": [[1], [1, 2]]}]', "one number or text"),
        ('// scores\n[{"g": "A", "x": 1}]', "Line 1 of the file is not valid JSON"),
        ('[{"g": "A", "x": 0.5}, {"g": "B", "x": true}]', "Record 2"),
        ("g,x\nnão,1\n".encode() + "não,2\n".encode("cp1252"), "Line 3 of the file is not valid"),
        ("g,x\nA,1\ng,x\nB,2\n", "repeats the header"),
        ('{"g": "A", "x": 1}\n\n{"g": "B", "x": "abc"}\n', "Line 3"),
        ('{"g": "A", "x": 1}\n{"g": "B", "x": }\n', "Line 2"),
        (gzip.compress(b"g,x\nA,1\nB,2\n", mtime=0)[:-9], "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (bytes(range(256)), "as a table"),
        ("[" * 100_000, "nested deeper"),
        ("g,x" + ",z" * 20_000, "20,002 columns"),
    ],
    ids=range(20),
)
def test_broken_files(refused, content, fragment):
    refused(content, fragment, score="x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["½", "µg", "€5", "Ålesund", "é", "España", "Íñigo", "Größe"])
def test_a_short_file_with_one_accent(name, encoding):
    content = io.BytesIO(f"g,x\n{name},0.77\n".encode(encoding))
    assert open_table(content).frame().rows() == [(name, "0.77")]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Женщины", "cp1251"), ("Γυναίκα", "cp1253"), ("女性", "cp932"), ("여성", "cp949")],
)
def test_another_script_is_not_taken_for_western_text(cells, refused, name, encoding):
    content = f"g,x\nA,1\n{name},2\n".encode(encoding)
    refused(content, "Line 3", "encoding=", score="x")
    assert cells(content, score="x", encoding=encoding) == {("A", 1): 1, (name, 2): 1}


def test_a_title_and_cells_with_commas():
    text = "Scores, 2024\n\ng;x\nAsian, other;0.40\nAsian, other;0.47\n"
    assert open_table(io.StringIO(text), wanted=["g", "x"]).numbers("x").tolist() == [0.4, 0.47]


def test_size_limits(refused, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    refused(gzip.compress(b"A,1\n" * 10_000), "Unpacked", score="x")
    refused(workbook(Data=ROWS), "Unpacked", score="x")
    refused("g,x\n" + "A" * 2000, "Line 2", "longer", score="x")


def test_header_row_picks_a_table(cells):
    assert cells("g,x\nC,9\n\ng,x\nA,0.5\nB,2\n", score="x", header_row=4) == TWO


def test_uci_layout(cells, refused):
    text = "|1x3 Cross validator\n25, 2, Male, <=50K.\n38, 4, Female, >50K.\n3, 4, Male, >50K.\n\n"
    expected = {("Male", 0): 1, ("Male", 1): 1, ("Female", 1): 1}
    assert cells(text, group="3", decision="4", header=False, favorable=">50K") == expected
    assert cells(text, decision="d", names=["a", "b", "g", "d"], favorable=">50K") == expected
    refused(text, "Line 2", "header=False", group="3", decision="4")
    refused(text, "Line 2", "header=False", group="sex", decision="income")


def test_german_excel_export(cells):
    roles = {"group": "Geschlecht", "score": "Bonität", "decision": "Zusage", "favorable": "ja"}
    expected = {("männlich", 1.234, 1): 1, ("weiblich", 0.12345678901234, 0): 1}
    text = "Prüfung 2024;;\r\nGeschlecht;Bonität;Zusage\r\nmännlich;1,234;ja\r\n"
    assert (
        cells((text + "weiblich;0,12345678901234;nein\r\n").encode("cp1252"), **roles) == expected
    )
    top = [["Prüfung 2024"], [], ["Geschlecht", "Bonität", "Zusage"], ["männlich", 1.234, "ja"]]
    assert (
        cells(workbook(Blatt=[*top, ["weiblich", 0.12345678901234, "nein"]]), **roles) == expected
    )
    typed = workbook(Blatt=[*top, ["weiblich", "0,12345678901234", "nein"]])
    assert cells(typed, decimal=",", **roles) == expected


def test_table(tmp_path, cells):
    path = tmp_path / "scores [1].csv"
    path.write_text("Title\nid,g,x\n007,A, 50%\n\n008,B,NA\n009,B,2e2%\n")
    table = open_table(path)
    assert open_table(table) is table
    assert table.paths == (path.resolve(),)
    assert table.columns == ("id", "g", "x")
    assert table.preview(1).rows() == [("007", "A", " 50%")]
    assert table.frame()["x"].to_list() == [" 50%", "NA", "2e2%"]
    np.testing.assert_array_equal(table.numbers("x"), [0.5, np.nan, 2])
    assert cells(table, score="x") == {**TWO, ("B", None): 1}
    with pytest.raises(InputError, match="Did you mean"):
        open_table(tmp_path / "score [1].csv")


@pytest.mark.parametrize("wrong", [{"encoding": "nope"}, {"separator": ";;"}, {"skip_last": -1}])
def test_wrong_options(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Reading(**wrong)


def test_standard_input_and_pandas_without_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas
from fairreport.tables.tally.counting import count_people
from fairreport.settings.setup import Setup
for data in ("-", pandas.DataFrame({"g": ["A", "B", None], "x": [0.5, 2, 3]})):
    print(count_people(data, Setup().updated({"group": "g", "score": "x"})).digest)
"""
    piped = "g,x\nA,0.5\nB,2\n,3\n"
    output = subprocess.check_output([sys.executable, "-c", program], input=piped, text=True)
    from_pipe, from_pandas = output.split()
    assert from_pipe == from_pandas

"""The layout that was found, given as options, reads the same table again."""

import gzip
import io
import sys

import polars as pl
import pytest

from fairreport.settings.reading import Reading
from fairreport.tables.read.opening import open_table
from tests.tables.read.test_files import ROWS, workbook

TEXT = "g,x\nÄ,0.5\nB,2\n"
PLAIN = {"encoding": "utf-8", "separator": ",", "header_row": 1}
HEADLESS = {"encoding": "utf-8", "separator": ",", "header": False}
WANTED = ["g", "x"]


def check(opener, typed, expected):
    reading = Reading(**typed)
    table = opener(reading)
    assert table.resolved.changed() == expected
    assert table.reading.changed().keys() <= typed.keys()
    again = opener(reading.replace(**expected))
    assert again.frame().equals(table.frame())
    assert (again.columns, again.notation) == (table.columns, table.notation)
    assert again.row_name(1) == table.row_name(1)
    assert again.resolved == table.resolved


def encoded(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize(
    ("content", "typed", "expected"),
    [
        ("g,x\nA,1\nB,2", {}, PLAIN),
        (TEXT, {"sheet": "unused", "decimal": ".", "where": "x>0"}, PLAIN),
        (TEXT, {"header": True}, PLAIN | {"header": True}),
        (TEXT.encode("utf-8-sig"), {}, PLAIN),
        (gzip.compress(TEXT.encode("cp1252")), {}, PLAIN | {"encoding": "cp1252"}),
        *(
            (TEXT.encode(encoding), {}, PLAIN | {"encoding": encoding})
            for encoding in ("cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        (TEXT.encode("cp850"), {"encoding": "cp850"}, PLAIN | {"encoding": "cp850"}),
        *((TEXT.replace(",", mark), {}, PLAIN | {"separator": mark}) for mark in "\t;| "),
        ("sep=:\n" + TEXT.replace(",", ":"), {}, PLAIN | {"separator": ":", "header_row": 2}),
        ('"A title\non two lines"\r\n\r\n' + TEXT, {}, PLAIN | {"header_row": 4}),
        ("g,x\nC,9\n\n" + TEXT, {"header_row": 4}, PLAIN | {"header_row": 4}),
        ("Title\n" + TEXT, {"names": "g,x"}, PLAIN | {"header_row": 2}),
        ("Title\nA,1\nB,2\n", {"names": "g,x"}, HEADLESS),
        ("A,1\nB,2\n", {"header": False}, HEADLESS),
        ('{"g": ["Ä", "B"], "x": [1, 2]}'.encode("cp1252"), {}, {"encoding": "cp1252"}),
        (workbook(Notes=[["Hi"]], Data=[[], *ROWS]), {}, {"sheet": "Data", "header_row": 2}),
        (workbook(Old=ROWS[:2], New=ROWS), {"sheet": 2}, {"sheet": "New", "header_row": 1}),
        (workbook(**{"2": ROWS, "1": [["Hi"]]}), {}, {"sheet": "2", "header_row": 1}),
        (workbook(**{"Data": [["Hi"]], "Data ": ROWS}), {}, {"sheet": "2", "header_row": 1}),
        (workbook(Data=ROWS[1:]), {"names": "g,x"}, {"sheet": "Data", "header": False}),
    ],
    ids=lambda value: "file" if isinstance(value, str | bytes) else "",
)
def test_files_and_pipes(tmp_path, monkeypatch, content, typed, expected):
    def piped(reading):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encoded(content))))
        return open_table("-", reading, WANTED)

    path = tmp_path / "data"
    path.write_bytes(encoded(content))
    check(lambda reading: open_table(path, reading, WANTED), typed, expected)
    check(piped, typed, expected)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([TEXT, TEXT + "\n"], PLAIN),
        ([TEXT, TEXT.encode("cp1252")], {"separator": ",", "header_row": 1}),
        ([TEXT, "Title\n" + TEXT], {"encoding": "utf-8", "separator": ","}),
        (["Title\n" + TEXT, "g;x\n".encode("utf-16")], {}),
        ([workbook(May=ROWS), workbook(June=ROWS)], {"header_row": 1}),
    ],
    ids=range(5),
)
def test_folders_keep_what_all_parts_share(tmp_path, parts, expected):
    for number, content in enumerate(parts):
        (tmp_path / str(number)).write_bytes(encoded(content))
    check(lambda reading: open_table(tmp_path, reading, WANTED), {}, expected)


def test_decoded_text_has_no_encoding():
    expected = {"separator": ",", "header_row": 1}
    check(lambda reading: open_table(io.StringIO(TEXT), reading), {"encoding": "cp850"}, expected)


def test_frames_and_parquet_have_no_layout(tmp_path):
    frame = pl.DataFrame({"g": ["A", "B"], "x": [1, 2]})
    frame.write_parquet(tmp_path / "a.parquet")
    for data in (frame, tmp_path, tmp_path / "a.parquet"):
        assert open_table(data, Reading(separator=";")).resolved == Reading()

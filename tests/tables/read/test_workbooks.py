"""Merged cells, formulas, stray cells and damage in workbooks."""

import datetime
import io
import struct
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

import fairreport as fr
from fairreport.errors import InputError
from fairreport.repair.repaired_table import with_column
from fairreport.settings.reading import Reading
from fairreport.tables.read.opening import open_table
from tests.tools import fairreport

TWO = {("A", 0.5): 1, ("B", 2): 1}
ROWS = [["g", "x"], ["A", 0.5], ["B", 2]]


def xlsx(rows, merges=(), other=None):
    """A cell may be a formula with its result. `merges` are (top, left, bottom, right)."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Data")
        for merge in merges:
            sheet.merge_range(*merge, None)
        for index, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, tuple):
                    sheet.write_formula(index, column, cell[0], None, cell[1])
                elif cell is not None:
                    sheet.write(index, column, cell)
        if other:
            other(book, sheet)
    return content.getvalue()


def xls(rows, merges=()):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for top, left, bottom, right in merges:
        sheet.merge(top, bottom, left, right)
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            if cell is not None:
                sheet.write(index, column, cell)
    book.save(content)
    return content.getvalue()


def ods(rows, merges=()):
    spans = {
        (top, left): f'table:number-rows-spanned="{bottom - top + 1}" '
        f'table:number-columns-spanned="{right - left + 1}"'
        for top, left, bottom, right in merges
    }

    def cell(value, place):
        if value is None:
            return "<table:table-cell/>"
        kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
        start = f'<table:table-cell {spans.get(place, "")} office:value-type="{kind}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    lines = (
        "".join(cell(v, (index, c)) for c, v in enumerate(row)) for index, row in enumerate(rows)
    )
    body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table {spaces} table:name="S">{body}</table:table>')
    return content.getvalue()


def by_openpyxl(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def edited(content, old, new, part=None):
    """The workbook with some bytes replaced, in one of its parts or in all."""
    written, saved = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(saved, "w") as book:
        for name in written.namelist():
            xml = written.read(name)
            book.writestr(name, xml.replace(old, new) if part in (None, name) else xml)
    return saved.getvalue()


def by_pandas(frame, **options):
    content = io.BytesIO()
    frame.to_excel(content, **options)
    return content.getvalue()


every_format = pytest.mark.parametrize("write", [xlsx, xls, ods])
HIRES = pd.DataFrame(
    {
        "sex": ["Female", "Female", "Male", "Male"],
        "job": ["Sales", "IT"] * 2,
        "applied": [2000, 1000, 2000, 1000],
        "hired": [1000, 100, 1010, 600],
    }
)


@pytest.mark.parametrize("place", [{}, {"startrow": 3, "startcol": 2}])
@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_groups_merged_downward(engine, place):
    content = by_pandas(HIRES.set_index(["sex", "job"]), engine=engine, **place)
    audit = fr.audit(io.BytesIO(content), group="sex", total="applied", selected="hired")
    assert audit.comparisons[0].impact_ratio.estimate == pytest.approx(1100 / 1610)
    assert audit.verdict == "outside"


@every_format
def test_merged_codes_below_a_merged_title(cells, write):
    rows = [["Scores"], [], ["g", "x"], [1, 0.1], [None, 0.2], [2, 0.3], [None, 0.4], [None, 0.5]]
    content = write(rows, [(0, 0, 1, 1), (3, 0, 4, 0), (5, 0, 6, 0)])
    expected = [("1", 0.1), ("1", 0.2), ("2", 0.3), ("2", 0.4), (None, 0.5)]
    assert cells(content, score="x") == dict.fromkeys(expected, 1)


@every_format
def test_a_person_on_two_merged_rows_counts_once(cells, refused, write):
    merges = [(1, 0, 2, 0), (1, 1, 2, 1)]
    assert cells(write([*ROWS[:2], [None], ROWS[2]], merges), score="x") == TWO
    rows = [["g", "d", "phone"], ["A", "yes", "home"], [None, None, "work"], ["B", "no", "home"]]
    refused(write(rows, merges), "row 3", "Unmerge", decision="d")


@every_format
def test_a_merged_number_is_not_counted_twice(cells, refused, write):
    rows = [["g", "d", "n"], ["A", 1, 30], ["B", 0, None], ["B", 1, 5]]
    content = write(rows, [(1, 2, 2, 2)])
    refused(content, "C2:C3", "Unmerge", decision="d", count="n")
    refused(content, "C2:C3", score="n")
    assert cells(content, decision="d") == {("A", 1): 1, ("B", 0): 1, ("B", 1): 1}


def test_merged_numbers_in_a_folder(refused, tmp_path):
    (tmp_path / "a.xlsx").write_bytes(xlsx(ROWS))
    (tmp_path / "b.xlsx").write_bytes(xlsx([*ROWS, ["A"]], [(2, 1, 3, 1)]))
    refused(tmp_path, "B3:B4", "b.xlsx", score="x")


@every_format
@pytest.mark.parametrize(
    ("score", "expected"),
    [("x", TWO), ("2024 risk", {("A", 1): 1, ("B", 3): 1}), ("Model x", TWO)],
)
def test_a_header_over_two_rows(cells, write, score, expected):
    rows = [
        ["Report"],
        ["g", "Model", None, "2024", None],
        [None, "x", "risk", "risk", "rank"],
        ["A", 0.5, 7, 1, 9],
        ["B", 2, 8, 3, 9],
    ]
    content = write(rows, [(0, 0, 0, 4), (1, 0, 2, 0), (1, 1, 1, 2), (1, 3, 1, 4)])
    assert cells(content, score=score) == expected
    for row in (2, 3):
        assert cells(content, score=score, header_row=row) == expected
    columns = ("g", "x", "Model risk", "2024 risk", "rank")
    assert open_table(io.BytesIO(content)).columns == columns


@every_format
def test_only_the_upper_names_are_asked_for(cells, write):
    rows = [["g", "x", "Name", None], [None, None, "first", "last"]]
    rows += [["A", 0.5, "Al", "Li"], ["B", 2, "Bo", "Wu"]]
    assert cells(write(rows, [(0, 0, 1, 0), (0, 1, 1, 1), (0, 2, 0, 3)]), score="x") == TWO


@every_format
def test_a_wide_name_does_not_take_a_person_into_the_header(cells, write):
    rows = [["Name", None, "g", "x"], ["Al", "Li", "A", 0.5], ["Bo", "Wu", "B", 2]]
    assert cells(write(rows, [(0, 0, 0, 1)]), score="x") == TWO
    assert open_table(io.BytesIO(write(rows, [(0, 0, 0, 1)]))).frame().height == 2


def test_columns_on_two_levels_from_pandas(cells):
    content = by_pandas(HIRES.groupby("sex").agg({"applied": ["sum", "max"], "hired": ["sum"]}))
    assert cells(content, group="sex", total="applied sum", selected="hired") == {
        ("Female", 1): 1100,
        ("Female", 0): 1900,
        ("Male", 1): 1610,
        ("Male", 0): 1390,
    }


@pytest.mark.parametrize("write", [xlsx, by_openpyxl])
def test_formulas_that_were_never_calculated(cells, refused, write):
    content = write([["g", "x", "y"], ["A", 0.5, "=B2*2"], ["B", 2, "=B3*2"]])
    refused(content, "Cell C2", "never calculated", "save", score="y")
    refused(content, "Cell C2", score="x", where="y>0")
    assert cells(content, score="x") == TWO
    refused(write([*ROWS, ["B", "=1+1"]]), "Cell B4", score="x")
    refused(write([*ROWS, ['="B"', "=1+1"]]), "Cell A4", score="x")
    refused(write([ROWS[0], ['="B"', "=1+1"]]), "Cell A2", score="x")
    assert cells(write([*ROWS, ["Total", "=SUM(B2:B3)"]]), score="x", skip_last=1) == TWO


def test_formulas_with_their_results(cells):
    rows = [["g", "x"], [('="A"', "A"), ("=1-1", 0)], ["B", ("=1+1", 2)], ["B", ('=""', "")]]
    assert cells(xlsx(rows), score="x") == {("A", 0): 1, ("B", 2): 1, ("B", None): 1}


def test_zeros_that_a_spreadsheet_calculated(cells):
    written = xlsx([["g", "d"], ["A", "=1-1"], ["B", "=2-2"]])
    saved = edited(written, b' fullCalcOnLoad="1"', b"")
    assert cells(saved, decision="d") == {("A", 0): 1, ("B", 0): 1}


def test_error_cells(cells, refused):
    assert cells(xlsx([*ROWS, ["B", ("=NA()", "#N/A")]]), score="x") == TWO | {("B", None): 1}
    refused(xlsx([*ROWS, ["B", ("=1/0", "#DIV/0!")]]), "Row 4", "#DIV/0!", score="x")


def test_a_hidden_sheet_and_a_chart(cells):
    def others(book, _):
        old = book.add_worksheet("Old")
        old.write_row(0, 0, ["g", "x"])
        old.write_row(1, 0, ["C", 9])
        old.write_row(2, 0, ["D", 8])
        old.hide()
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$B$2:$B$3"})
        book.add_chartsheet().set_chart(chart)

    assert cells(xlsx(ROWS, other=others), score="x") == TWO
    assert cells(xlsx(ROWS, other=others), score="x", sheet="Old") == {("C", 9): 1, ("D", 8): 1}


def test_each_kind_of_cell_in_a_column_of_text():
    day = datetime.datetime(2024, 5, 6)
    kinds = [" a ", 7, 0.1 + 0.7, 1e-12, True, day, day.replace(hour=3), datetime.time(12, 30)]
    table = open_table(io.BytesIO(by_openpyxl([["g", "x"], *(["A", cell] for cell in kinds)])))
    assert table.frame().to_series(1).to_list() == [
        *(" a ", "7", "0.7999999999999999", "1e-12", "true"),
        *("2024-05-06 00:00:00", "2024-05-06 03:00:00", "12:30:00"),
    ]


def test_a_date_in_ods():
    number, date = b'float" office:value="0.5', b'date" office:date-value="2024-05-06'
    dated = io.BytesIO(edited(ods(ROWS[:2]), number, date))
    assert open_table(dated, wanted=["g", "x"]).frame().rows() == [("A", "2024-05-06")]


@pytest.mark.slow
def test_stray_cells(cells, refused):
    def elsewhere(book, _):
        notes = book.add_worksheet("Notes")
        notes.write("A1", "Notes")
        notes.write("XFD1048576", "x")

    assert cells(xlsx(ROWS, other=elsewhere), score="x") == TWO
    refused(xlsx(ROWS, other=elsewhere), "XFD1048576", '"Notes"', score="x", sheet="Notes")
    same = xlsx(ROWS, other=lambda _, sheet: sheet.write("XFD1048576", " "))
    refused(same, "XFD1048576", "Delete", score="x")
    apart = xlsx(ROWS, other=lambda _, s: (s.write("XFD1", "x"), s.write("A1048576", "x")))
    refused(apart, "A1048576 and XFD1", score="x")
    styled = xlsx(ROWS, other=lambda b, s: s.write_blank("XFD1048576", None, b.add_format()))
    assert cells(styled, score="x") == TWO


def test_a_damaged_xls(capfd):
    whole = xls([["g", "x"], *([f"A{index}", index] for index in range(900))])
    vast = whole[:44] + struct.pack("<I", 2**32 - 2) + whole[48:]
    for content in (whole[:600], whole[:-100], whole[:-800], whole[: len(whole) // 2], vast[:-512]):
        with pytest.raises(InputError, match="damaged or cut short"):
            open_table(io.BytesIO(content))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("number", "style"),
    [(-1e20, "yyyy-mm-dd"), (-1e20, "hh:mm"), (-1e20, "[h]:mm:ss"), (2e9, "[h]:mm:ss")],
)
def test_a_date_out_of_range(refused, number, style):
    def add_date(book, sheet):
        sheet.write_number("D5", number, book.add_format({"num_format": style}))

    rows = [[], [], [None, "g", "x", "day"], [None, "A", 0.5], [None, "B", 2], [None, "B", 3]]
    refused(xlsx(rows, other=add_date), 'Row 5 of sheet "Data"', "out of range", score="x")


@pytest.mark.parametrize("encoding", [b"UTF-9", b"shift_jis", b"hex"])
def test_a_corrupt_encoding_declaration(refused, encoding):
    for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"):
        refused(edited(xlsx(ROWS), b"UTF-8", encoding, part), "damaged", part, score="x")
    declared = b'<?xml version="1.0" encoding="%s"?><table:table ' % encoding
    content = edited(ods(ROWS, [(1, 0, 2, 0)]), b"<table:table ", declared)
    refused(content, "damaged", "content.xml", score="x")


def test_repair_keeps_each_cells_type(tmp_path):
    day, noon = datetime.datetime(2024, 5, 6), datetime.datetime(2024, 5, 6, 12, 30)
    rows = [
        ("g", "x", "day", "at", "time", "took", "paid", "mixed"),
        ("A", 1, day, day, noon.time(), datetime.timedelta(hours=36), True, "true"),
        ("B", 2, None, noon, None, None, False, 7),
        ("B", 4, day, None, None, None, None, day),
    ]
    (tmp_path / "in.xlsx").write_bytes(by_openpyxl(rows))
    arguments = "repair", "in.xlsx", "--score", "x", "--group", "g", "-o", "out.xlsx"
    assert fairreport(*arguments, cwd=tmp_path).returncode == 0
    written = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert repr([row[:-1] for row in written]) == repr(rows)

    table, added = open_table(tmp_path / "in.xlsx", Reading(skip_last=1)), pl.Series("new", [0, 0])
    frame = pl.read_parquet(with_column(table, added, ".parquet", like="x"))
    assert frame.select("day", "at", "paid").rows() == [
        (day.date(), day, True),
        (None, noon, False),
    ]
    text = with_column(table, added, ".csv", like="x").decode()
    assert "A,1,2024-05-06,2024-05-06 00:00:00,12:30:00," in text

"""Values that could pass for something else, and the rarer formats."""

import bz2
import io
import lzma
import zipfile
import zlib
from pathlib import Path

import pypdf
import pytest
import xlsxwriter

from fairreport.errors import InputError
from fairreport.records.loading import ATTACHMENT, embedded_json

TEXT = b"g,x\nA,0.5\nB,2\n"


def decisions(*values):
    return {"g": [*"ABABAB"][: len(values)], "d": values}


@pytest.mark.parametrize(
    ("values", "favorable", "stated"),
    [
        (("approve", "refer", "deny"), "approve", "approve (unfavorable: deny, refer)"),
        (
            ("eligible", "ineligible", "late"),
            "eligible",
            "eligible (unfavorable: ineligible, late)",
        ),
        (("grade a", "grade b", "c"), "grade a", "grade a (unfavorable: c, grade b)"),
        (("approved", "approved"), "yes", "yes (unfavorable: approved)"),
    ],
)
def test_what_counts_as_unfavorable_is_stated(count, values, favorable, stated):
    assert (
        count(decisions(*values), decision="d", favorable=favorable).decisions.favorable == stated
    )


def test_slips_for_the_favorable_value(refused):
    for good, slip in [("approved", "aproved"), ("yes", "yse"), ("yes", "Y")]:
        refused(decisions(good, "out", slip), "Row 3", slip, decision="d", favorable=good)
    refused(decisions("hired", "hired"), 'mean "hired"', decision="d", favorable="hird")
    refused("g,x,y\nA,1,ok\nB,2,ok\n", "nowhere", score="x", label="y", favorable_label="good")


def with_error(column, error):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, values in enumerate(["gxd", ["A", 1, "in"], ["B", 2, "out"], ["B", 3, "in"]]):
            sheet.write_row(row, 0, values)
        sheet.write_formula(3, column, "=1/0", None, error)
    return content.getvalue()


@pytest.mark.parametrize("column", range(3))
def test_error_cells(cells, refused, column):
    roles = {"score": "x", "decision": "d", "favorable": "in"}
    refused(with_error(column, "#DIV/0!"), "Row 4", "#DIV/0!", **roles)
    missing = tuple(None if at == column else value for at, value in enumerate(("B", 3, 1)))
    assert missing in cells(with_error(column, "#N/A"), **roles)


@pytest.mark.parametrize(
    "units", ["text,years,EUR,yes/no", ",years,,", "text,,,yes/no", "text", ",-,,"]
)
def test_a_row_of_units(count, refused, units):
    text = f"g,x,z,d\n{units}\nA,1,2,yes\nB,3,4,no\n"
    refused(text, "Line 2", "skip_first", score="x", decision="d")
    assert count(text, score="x", decision="d", skip_first=1).counts.sum() == 2


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def ods():
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = [(word + word).format(*"gx"), (word + number).format("A", 0.5)]
    rows.append((word + number).format("B", 2))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="S">{body}</table:table>',
        }
    )


FORMATS = {
    "bzip2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zip": zipped({"a/b.csv": TEXT, "__MACOSX/a/._b.csv": "x"}),
    "ods": ods(),
    "xls": Path(__file__).with_name("two-rows.xls").read_bytes(),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_rarer_formats(cells, refused, content):
    assert cells(content, score="x") == {("A", 0.5): 1, ("B", 2): 1}
    refused(content[: len(content) // 2], "Cannot read", score="x")


def test_a_small_pdf_with_a_huge_attachment():
    writer, content = pypdf.PdfWriter(), io.BytesIO()
    writer.add_attachment(ATTACHMENT, b"")
    stream = next(iter(writer.attachment_list)).pdf_object["/EF"]["/F"].get_object()
    stream.set_data(zlib.compress(bytes(76_000_000), 1))
    stream[pypdf.generic.NameObject("/Filter")] = pypdf.generic.NameObject("/FlateDecode")
    writer.write(content)
    with pytest.raises(InputError, match="unpacks to more than 75 MB"):
        embedded_json(content.getvalue(), "The file")

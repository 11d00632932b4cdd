"""A certificate's length follows what there is to say, and shortening hides nothing."""

import io
import re
from collections import Counter
from functools import cache

import pypdf
import pytest

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.document import Card, TableBlock
from fairreport.report.sections.front_page import summary
from fairreport.report.writers.pdf import certificate_pdf
from tests import cases
from tests.report import large, outputs
from tests.report.outputs import csv_rows
from tests.tools import assert_conforms, pdf_text, program, squeezed

slow = pytest.mark.slow
MOST_PAGES = {
    "40 strata": 7,
    "40 strata, all sections": 15,
    "196 intersections": 12,
    "1,936 intersections": 15,
}


def on(paper, certificate):
    return fr.Certificate(certificate.record.model_copy(update={"paper": paper}))


@cache
def pdf(name, paper="a4"):
    source = large if name in large.BUILDERS else cases
    return on(paper, source.certificate(name)).to_pdf()


def depths(content):
    """How far down each page its last line stands, as a share of the page, without the footer."""
    pages = re.findall(r'<page .*?height="(.*?)">(.*?)</page>', pdf_text(content, "-bbox"), re.S)
    lines = [[float(y) / float(size) for y in re.findall('yMax="(.*?)"', p)] for size, p in pages]
    return [max(y for y in page if y < 0.94) for page in lines]


@slow
@pytest.mark.parametrize("paper", ["a4", "letter"])
@pytest.mark.parametrize("name", MOST_PAGES)
def test_large_audits_are_short_and_page_one_stands_alone(name, paper):
    content = pdf(name, paper)
    assert len(depths(content)) <= MOST_PAGES[name]
    assert min(depths(content)) > 0.3
    first, second = pdf_text(content, "-raw", "-l", "2").split("\f")[:2]
    assert all(words in first for words in ("Outside the limit", "Not tested", "What to do next"))
    assert second.startswith(("Contents", "All results", "A closer look"))


@pytest.mark.parametrize("paper", ["a4", "letter"])
@pytest.mark.parametrize(
    "name", ["outside", "propublica", pytest.param("intersections", marks=slow)]
)
def test_no_page_is_nearly_empty(name, paper):
    assert min(depths(pdf(name, paper))) > 0.3


@slow
def test_long_certificates_pass_verapdf(tmp_path):
    program("verapdf")
    paths = [tmp_path / "strata.pdf", tmp_path / "intersections.pdf"]
    paths[0].write_bytes(pdf("40 strata, all sections", "letter"))
    paths[1].write_bytes(pdf("196 intersections"))
    assert_conforms(*paths)


def test_every_stratum_has_a_row_and_the_worst_have_detail():
    certificate = large.certificate("40 strata")
    document = build_document(certificate.record)
    planted = {f"REQ-{number}" for number in range(5, 41, 5)}
    (verdicts,) = summary(certificate.record.audit).tables
    assert verdicts.rows[0][0].badge.word == "outside" and verdicts.rows[0][1].text == "8 of 40"
    assert set(re.findall(r"REQ-\d+", verdicts.rows[0][3].text)) == planted
    (blocks,) = (section.blocks for section in document.sections if "each req" in section.title)
    table = next(block for block in blocks if isinstance(block, TableBlock))
    assert sorted(row[0].text for row in table.rows) == sorted(f"REQ-{n}" for n in range(1, 41))
    assert {row[0].text for row in table.rows[:8]} == planted
    assert {row[0].text for row in table.rows if row[1].badge.word == "outside"} == planted
    assert "Too few people" in table.rows[8][1].detail
    cards = {block.title.removeprefix("req: ") for block in blocks if isinstance(block, Card)}
    assert len(cards) == 3 and cards < planted


def test_what_is_not_shown_is_counted_and_is_in_the_spreadsheet():
    certificate = large.certificate("196 intersections")
    audit, forest = certificate.record.audit, build_document(certificate.record).summary.forest
    everything = Counter(comparison.verdict.value for comparison in audit.all_comparisons)
    rests = " ".join(part.rest for part in forest.parts)
    shown = [row for part in forest.parts for row in part.rows]
    outside = [row for row in shown if "outside" in (mark.badge.word for mark in row.marks)]
    assert (
        len(outside) + sum(map(int, re.findall(r"(\d+) outside", rests))) == everything["outside"]
    )
    assert len(shown) + sum(map(int, re.findall(r"(\d+) more", rests))) == everything.total()
    assert "Office 14" in (row.name for row in outside)
    assert Counter(row["verdict"] for row in csv_rows(certificate, "Comparisons")) == everything
    assert len(csv_rows(certificate, "Groups")) == 14 + 14 + 196


def test_the_one_group_that_is_outside_is_never_cut():
    names = [f"G{number}" for number in range(1, 81)]
    table = {"g": names, "n": [4000] * 80, "k": [2000] * 70 + [900] + [2000] * 9}
    audit = fr.audit(
        table, group="g", total="n", selected="k", reference="G1", selection_tests=True
    )
    document = build_document(fr.certify(audit).record)
    assert "G71" in (row.name for row in document.summary.forest.parts[0].rows)
    tables = [
        b for section in document.sections for b in section.blocks if isinstance(b, TableBlock)
    ]
    assert [table.title for table in tables] == [
        "Each group and its comparison group",
        "Statistics",
    ]
    for cut_table in tables:
        assert len(cut_table.rows) < 30 and "G71" in (row[0].text for row in cut_table.rows)


@slow
def test_the_spreadsheet_has_the_further_tables_of_every_stratum():
    certificate = large.certificate("40 strata, all sections")
    assessed = {f"REQ-{n}" for n in range(1, 41) if n != 2}
    for table in (
        "Findings",
        "Selection tests",
        "Error rates",
        "Cutoffs",
        "Unknown group",
        "Caveats",
    ):
        assert {row["stratum"] for row in csv_rows(certificate, table)} >= assessed


def test_a_long_certificate_has_contents_and_bookmarks_that_lead_to_its_sections():
    certificate, content = cases.certificate("everything"), pdf("everything")
    titles = [section.title for section in build_document(certificate.record).sections]
    reader, pages = pypdf.PdfReader(io.BytesIO(content)), pdf_text(content, "-raw").split("\f")
    marks = {mark.title: mark for mark in reader.outline if not isinstance(mark, list)}
    listed = re.sub("[.\u2060]", "", squeezed(pages[1]))
    for title in titles:
        number = reader.get_destination_page_number(marks[title])
        assert title in pages[number] and f"{squeezed(title)}{number + 1}" in listed
    html = certificate.to_html()
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', html)
    assert [title for _, title in links] == titles
    assert all(f'<section id="{anchor}">\n<h2>{title}' in html for anchor, title in links)
    assert "Contents" not in pdf_text(pdf("outside"))


@slow
@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_a_long_list_of_caveats_strands_no_last_lines(paper):
    record = outputs.record("every caveat")
    for count in range(14, 40, 5):
        audit = record.audit.model_copy(update={"caveats": record.audit.caveats[-count:]})
        content = certificate_pdf(record.model_copy(update={"audit": audit, "paper": paper}))
        assert depths(content)[-1] > 0.35

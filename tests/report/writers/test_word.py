import io
import re
import sys

import docx
import pytest
from docx.oxml.ns import qn
from docx.shared import Pt
from matplotlib import get_data_path
from PIL import ImageFont

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.results import FORMATS
from tests import cases
from tests.report import outputs
from tests.themes.themes import whole_theme


def opened(certificate):
    return docx.Document(io.BytesIO(FORMATS[".docx"](certificate)))


def headings(file, level):
    return [
        paragraph.text
        for paragraph in file.paragraphs
        if paragraph.style.name == f"Heading {level}"
    ]


def cells(file):
    return [[cell.text for cell in row.cells] for table in file.tables for row in table.rows]


def test_it_has_real_headings_and_tables_and_says_that_it_is_no_certificate(tmp_path):
    certificate = cases.certificate("decisions")
    file = docx.Document(certificate.save(tmp_path / "c.docx"))
    document, texts = (
        build_document(certificate.record),
        [paragraph.text for paragraph in file.paragraphs],
    )
    assert texts[1].startswith("This file is not a certificate.")
    assert file.sections[0].footer.paragraphs[0].text.startswith("Not a certificate.")
    assert headings(file, 1) == [
        "▲\xa0Outside the limit",
        *(section.title for section in document.sections),
    ]
    assert {document.banner.sentence, *outputs.notes(document.summary)} <= set(texts)
    asian = next(row for row in cells(file) if row[:2] == ["Asian", "616"])
    assert f"{302 / 616 / (412 / 797):.2f}" in asian[3]
    assert file.tables[1].rows[0]._tr.xpath(".//w:tblHeader")


def test_several_audits_keep_their_verdicts_and_notes_stay_text():
    notes = "# Why\n\n3. <b>one</b> \uffff\n4. [two](https://example.org)\n\n|a|b|\n|-|-|\n|1|2|"
    audits = {cases.HOSTILE[0]: cases.certificate("decisions").audit}
    file = opened(fr.certify(audits | {"Risk": cases.certificate("propublica").audit}, notes=notes))
    texts = [paragraph.text for paragraph in file.paragraphs]
    assert any(f"The figures here are for “{cases.HOSTILE[0]}”." in text for text in texts)
    assert headings(file, 1)[0] == "▲\xa0Outside the limit"
    own = texts[texts.index("Risk") + 1]
    assert "Verdict of this audit" in own and "▲\xa0Outside the limit" in own
    assert "Why" in headings(file, 2) and ["1", "2"] in cells(file)
    assert "4.\ttwo (https://example.org)" in texts


@pytest.mark.parametrize("language", ["de", "fr", "es"])
def test_no_word_of_a_tables_head_is_wider_than_its_column(language):
    # STIX in bold is about as wide as Word's Calibri and Cambria.
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/STIXGeneralBol.ttf", 100)
    file = opened(fr.certify(cases.certificate("ny_dfs").audit, language=language))
    heads = [table.rows[0] for table in file.tables if table.style.name == "Table Grid"]
    assert max(len(head.cells) for head in heads) >= 6
    for head in heads:
        assert sum(cell.width.mm for cell in head.cells) == pytest.approx(174, abs=0.2)
        for cell in head.cells:
            points = (cell.paragraphs[0].runs[0].font.size or Pt(9)).pt
            widest = max(map(font.getlength, re.split(r"[ \n]|(?<=-)", cell.text)))
            assert widest * points / 100 <= cell.width.pt - 2 * 5.4, cell.text


def test_the_rule_under_the_title_has_the_accent():
    file = opened(fr.certify(cases.certificate("decisions").audit, accent="#7a1f5c"))
    (line,) = file.styles["Title"].element.xpath(".//w:pBdr/w:bottom")
    assert line.get(qn("w:color")) == "7A1F5C" and line.get(qn("w:themeColor")) is None


def test_without_the_extra_the_message_names_it_and_nothing_is_written(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "fairreport.report.writers.word", raising=False)
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(fr.errors.OutputError, match=r"python-docx.*fairreport\[word\]"):
        cases.certificate("decisions").save(tmp_path / "c.json", tmp_path / "c.docx")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_it_takes_the_theme_and_describes_each_plot(tmp_path):
    audit = cases.certificate("within").audit
    file = opened(fr.certify(audit, theme=whole_theme(tmp_path), detail="full"))
    assert file.sections[0].header.paragraphs[0].text == "Model Risk <b>internal</b>"
    assert round(file.sections[0].page_width.inches, 2) == 8.5
    described = [shape._inline.docPr.get("descr") for shape in file.inline_shapes]
    assert len(described) == 4 and all(described)


@pytest.mark.slow
@pytest.mark.parametrize("name", outputs.NAMES)
def test_every_section_and_caveat_is_there(name):
    record = outputs.record(name)
    file, document = opened(fr.Certificate(record)), build_document(record)
    assert {section.title for section in document.sections} <= set(headings(file, 1))
    lists = [block for block in document.sections[-1].blocks if block.kind == "bullets"]
    notes = {*outputs.notes(document.summary), *(item for part in lists for item in part.items)}
    assert notes <= {paragraph.text for paragraph in file.paragraphs}

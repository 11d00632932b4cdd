import io
import re
from html.parser import HTMLParser

import pypdf
import pytest

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.document import Bullets, Card, Paragraph, TableBlock
from tests import cases
from tests.report import outputs
from tests.tools import assert_conforms, pdf_text, program, squeezed

LATIN = [name for name in cases.BUILDERS if name not in ("foreign", "forty")]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data


def statements(document):
    summary = document.summary
    yield from (summary.banner.badge.word, summary.forest.note, *outputs.prose(summary))
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, TableBlock):
            yield from (text for row in block.rows for c in row for text in (c.text, c.detail))
        elif isinstance(block, Card):
            yield from (paragraph.text for paragraph in block.paragraphs)
        elif isinstance(block, Bullets):
            yield from block.items
        elif isinstance(block, Paragraph):
            yield block.text


@pytest.mark.parametrize("name", LATIN)
def test_html_and_pdf_say_the_same_and_claim_no_more(name):
    certificate = cases.certificate(name)
    html, pdf = Page(certificate.to_html()).text, pdf_text(certificate.to_pdf(), "-raw")
    in_html, in_pdf = squeezed(html), squeezed(re.sub(r".*Page \d+ of \d+", "", pdf))
    for statement in statements(build_document(certificate.record)):
        assert squeezed(statement) in in_html
        assert squeezed(statement) in in_pdf
    assert not re.search(r"\b(fair|unfair|unbiased|compliant|no difference|nan|inf)\b", html, re.I)


def test_page_one_stands_alone():
    text = squeezed(pdf_text(cases.certificate("outside").to_pdf(), "-raw", "-l", "1"))
    for words in [
        "Credit model 4.2",
        "Outside the limit",
        "The gap is 0.070 (0.062 to 0.077), and the limit is 0.050.",
        "lower for Female than for Male",
        "8% for Female and 16% for Male",
        "Not tested",
        "What to do next",
        "Page 1 of 3",
    ]:
        assert squeezed(words) in text


def test_page_one_shows_or_counts_forty_groups_and_the_next_pages_show_them_all():
    first, rest = pdf_text(cases.certificate("forty").to_pdf(), "-raw").split("\f", 1)
    (part, *_) = build_document(cases.certificate("forty").record).summary.forest.parts
    assert len(part.rows) + int(re.search(r"(\d+) more", part.rest)[1]) == 39
    assert all(row.name in first for row in part.rows) and squeezed(part.rest) in squeezed(first)
    assert "Not tested" in first and "What to do next" in first
    results = rest.split("Technical appendix\n")[0]
    assert all(f"Region {number:02}" in results for number in range(1, 41))
    assert "too few people" in results


def test_a_ratio_just_under_the_limit_shows_its_digits():
    table = {"g": ["A", "B"], "k": [1999, 2500], "n": [5000, 5000]}
    audit = fr.audit(table, group="g", selected="k", total="n")
    assert "That is a ratio of 0.7996 (" in fr.certify(audit).to_html()


def test_user_text_stays_text():
    certificate = cases.certificate("hostile")
    page = Page(certificate.to_html())
    assert [attrs["type"] for tag, attrs in page.tags if tag == "script"] == ["application/json"]
    assert not any("onerror" in attrs for _, attrs in page.tags)
    pdf = squeezed(pdf_text(certificate.to_pdf(), "-raw"))
    for name in cases.HOSTILE:
        name = name.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")
        assert name in page.text and squeezed(name) in pdf


def test_cjk_is_set_or_spelled_out_and_never_lost():
    certificate = cases.certificate("foreign")
    assert all(name in certificate.to_html() for name in cases.FOREIGN)
    text = squeezed(pdf_text(certificate.to_pdf(), "-raw"))
    assert "汉族" in text or "[U+6C49][U+65CF]" in text


def test_a_character_that_no_font_has_is_spelled_out():
    audit = cases.audit_of(cases.scores_by_group(["x\U0003fffd", "y"], 50, 0))
    assert "x[U+3FFFD]" in squeezed(pdf_text(fr.certify(audit).to_pdf(), "-raw"))


def test_the_pdf_is_tagged_and_carries_its_json():
    certificate = cases.certificate("within")
    reader = pypdf.PdfReader(io.BytesIO(certificate.to_pdf()))
    assert reader.root_object["/MarkInfo"]["/Marked"]
    assert reader.attachments["certificate.json"] == [certificate.to_json().encode()]


@pytest.mark.slow
def test_every_layout_passes_verapdf(tmp_path):
    program("verapdf")
    assert_conforms(*(cases.certificate(n).save(tmp_path / f"{n}.pdf") for n in cases.BUILDERS))


@pytest.mark.parametrize("width", [360, 760, 1200])
@pytest.mark.parametrize("name", ["foreign", "hostile", "messy"])
@pytest.mark.slow
def test_the_page_works_offline_and_fits_the_screen(browser, tmp_path, name, width):
    address = cases.certificate(name).save(tmp_path / "c.html").as_uri()
    context = browser.new_context(
        java_script_enabled=False, viewport={"width": width, "height": 800}
    )
    page, requests = context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.locator(".fr-banner").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    context.close()


@pytest.mark.parametrize("width", [390, 620, 760])
@pytest.mark.slow
def test_no_table_is_cut_on_a_small_screen(browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    record = cases.certificate("everything").record.model_copy(update={"detail": "full"})
    page.set_content(fr.Certificate(record).to_html())
    cut = (
        "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.ariaLabel)"
    )
    assert page.locator(".fr-scroll").count() > 20
    assert page.locator(".fr-scroll").evaluate_all(cut) == []
    if width == 390:
        label = "cell => getComputedStyle(cell, '::before').content"
        assert page.locator(".fr-table td").first.evaluate(label) == '"Limit"'
    page.close()

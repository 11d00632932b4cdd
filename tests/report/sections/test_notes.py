import io
import re

import pypdf
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.document import NoteText, Span
from fairreport.report.sections.notes import analyst_notes
from tests import cases
from tests.notebook.samples import AWKWARD_NOTES, NOTES
from tests.tools import assert_conforms, pdf_text, squeezed


def noted(notes):
    return fr.certify(cases.certificate("decisions").audit, notes=notes, date="2026-04-15")


@pytest.mark.parametrize(
    "markdown, spans",
    [
        ("***a***", [Span("a", strong=True, emphasis=True)]),
        ("`<b>`", [Span("<b>", code=True)]),
        ("<b>a</b>", [Span("<b>a</b>")]),
        ("[a](https://example.org)", [Span("a", link="https://example.org")]),
        ("[a](mailto:a@example.org)", [Span("a", link="mailto:a@example.org")]),
        ("[a](javascript:alert(1))", [Span("a")]),
        ("[a](data:text/html,x)", [Span("a")]),
        ("[a](other.html)", [Span("a")]),
        ("![A *plot*](plot.png)", [Span("[Image: A plot]", emphasis=True)]),
        ("a\u202eb", [Span("a\\u202eb")]),
    ],
)
def test_inline_markdown(markdown, spans):
    assert analyst_notes(markdown).blocks == (NoteText(tuple(spans)),)


def test_heading_levels_start_at_one_and_skip_none():
    notes = analyst_notes("\n".join("#" * level + " a" for level in (3, 6, 1, 4, 4, 2, 3, 4, 5)))
    assert [heading.level for heading in notes.blocks] == [1, 2, 1, 2, 2, 2, 3, 4, 4]


def test_blank_notes_change_nothing_and_endless_ones_are_refused():
    assert noted(" \n") == noted(None)
    with pytest.raises(InputError, match="`notes`"):
        noted("a" * 100_001)


def test_the_pdf_can_be_made_again_from_its_record(tmp_path):
    path = noted(NOTES).save(tmp_path / "c.pdf")
    assert fr.load(path).notes == NOTES.rstrip()
    assert fr.load(path).to_pdf() == path.read_bytes()


def test_both_formats_lay_out_every_construct(browser):
    certificate, page = noted(NOTES), browser.new_page()
    page.set_content(certificate.to_html())
    second_page = squeezed(pdf_text(certificate.to_pdf(), "-f", "2", "-l", "2"))
    for selector, words in {
        "h3": "Why we ran this audit",
        "h4": "What we found",
        "strong": "retrained in March",
        "p > code": "min_leaf=50",
        "a[href='https://example.org/card']": "model card",
        "ol ul li": "It halves among full-time workers.",
        "td": "First",
        "pre": 'audit = fr.audit(scores, score="score", group="sex")',
        "blockquote": "Review again after the next retraining.",
    }.items():
        assert page.locator(f".fr-analyst {selector}").first.inner_text().strip() == words
        assert squeezed(words) in second_page


def test_notes_stay_off_page_one_and_are_labeled_on_every_page():
    content = noted(AWKWARD_NOTES).to_pdf()
    first, *others = pdf_text(content).split("\f")
    assert "Outside the limit" in first and "Within the limit" not in first
    reached = [page for page in others if re.search("Deepest first|several pages|last word", page)]
    assert len(reached) > 1 and "The last word." in reached[-1]
    assert all("NOTAFINDINGOFTHEAUDIT" in squeezed(page) for page in reached)
    assert "Within the limit" not in str(pypdf.PdfReader(io.BytesIO(content)).outline)


def test_raw_html_stays_text(browser):
    page = browser.new_page(offline=True)
    page.set_content(noted(AWKWARD_NOTES).to_html())
    assert "<script>alert(1)</script>" in page.inner_text(".fr-analyst")
    assert (
        page.locator(".fr-analyst :is(script, img, .fr-banner, a:not([href^=http]))").count() == 0
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.slow
def test_any_notes_and_several_audits_conform(tmp_path):
    audits = [cases.certificate(name).audit for name in ("within", "hostile")]
    certificates = noted(NOTES), noted(AWKWARD_NOTES), fr.certify(audits, notes=AWKWARD_NOTES)
    assert_conforms(*(issued.save(tmp_path / f"{n}.pdf") for n, issued in enumerate(certificates)))

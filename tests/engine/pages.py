"""The words that an audit shows: on a screen, on page one, and in the whole certificate."""

import fairreport as fr
from tests.report.outputs import page_words
from tests.tools import pdf_text, squeezed


def _words(html):
    return " ".join(page_words(html).split())


def on_screen(audit):
    """What the analyst reads in a notebook, with the advice on settings."""
    return _words(audit._repr_mimebundle_()["text/html"])


def page_one(audit):
    return squeezed(pdf_text(fr.certify(audit).to_pdf(), "-l", "1", "-raw"))


def all_pages(audit):
    return _words(fr.certify(audit).to_html())

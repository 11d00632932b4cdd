"""Certificates that between them reach every section and caveat, and every way to write one."""

import base64
import csv
import io
import re
from functools import cache
from html import unescape
from typing import get_args

from PIL import Image
from rich.console import Console

import fairreport as fr
from fairreport.delivery.mail import Attachment, write_letter
from fairreport.records.findings import Caveat
from fairreport.report.build import terminal_sections
from fairreport.report.sections.front_page import summary
from fairreport.report.writers.html import certificate_html
from fairreport.report.writers.notebook import fragment
from fairreport.report.writers.pdf import certificate_pdf
from fairreport.report.writers.sheets import certificate_csv
from fairreport.report.writers.terminal import terminal_section, terminal_summary
from fairreport.settings.caveat_codes import CaveatCode
from tests import cases
from tests.tools import FIXTURES, pdf_text

RELEASED = {
    path.parent.name: path for path in sorted(FIXTURES.glob("v1/audits/*/certificate.json"))
}
BUILT = ["everything", "propublica", "not_assessed", "inconclusive", "messy", "decisions"]
BUILT += ["controlled", "probable", "reviewed", "ny_dfs", "eu_ai_act", "tiers", "trimmed"]
BUILT += ["ranked", "matched", "amounts"]
NAMES = [*RELEASED, *BUILT, "every caveat"]


@cache
def record(name):
    if name in RELEASED:
        return fr.load(RELEASED[name]).record
    return cases.certificate(name).record if name in BUILT else _with_every_caveat()


def _with_every_caveat():
    logo = io.BytesIO()
    Image.new("RGB", (8, 8)).save(logo, "PNG")
    audit = record("messy").audit
    caveats = tuple(
        Caveat(code=code, attribute="group", names=("A", "B"), count=2, value=0.5)
        for code in get_args(CaveatCode)
    )
    changes = {
        "audit": audit.model_copy(update={"caveats": caveats}),
        "logo": base64.b64encode(logo.getvalue()).decode(),
        "notes": "A note. ![A plot](plot.png) ![](plot.png)",
        **dict.fromkeys(("system", "issuer", "period")),
    }
    return record("messy").model_copy(update=changes)


def page_words(html):
    """All that a reader sees or hears: text, labels, printed margins and the plots' own words."""
    plots = re.findall(r"data:image/svg\+xml;base64,([^\"]*)", html)
    html += "".join(base64.b64decode(plot).decode() for plot in plots)
    labels = re.findall(r' (?:alt|title|aria-label|data-label)="([^"]*)"', html)
    generated = re.findall(r'"([^"]*)"', " ".join(re.findall(r"[ ;{]content: ([^;]*);", html)))
    text = re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", " ", html, flags=re.S)
    return unescape(" ".join([text, *labels, *generated]))


def notes(page):
    """The items of the two lists on page one."""
    return [*page.also_found.items, *page.not_tested.items]


def prose(page):
    """Each text of page one besides the particulars and the plot."""
    verdict = page.banner
    texts = [verdict.sentence, *(part.text for part in (*verdict.paragraphs, *page.highlights))]
    return [*texts, *notes(page), page.next_step.text]


def blocks_fragment(blocks):
    return fragment("blocks", tuple(blocks), styled=False)


def terminal(certificate, **options):
    console = Console(file=io.StringIO(), width=400, **options)
    for audit in certificate.audits:
        asked = terminal_sections(audit, lambda: certificate)
        console.print(terminal_summary(summary(audit)), *map(terminal_section, asked))
    return console.file.getvalue()


def csv_rows(certificate, table):
    rows = csv.DictReader(io.StringIO(certificate_csv(certificate.record).decode("utf-8-sig")))
    return [row for row in rows if row["table"] == table]


def letter(certificate, signed=False):
    return write_letter(Attachment(b"", "1.pdf", certificate, int(signed), ()))


def every_output(certificate):
    letters = [letter(certificate, signed) for signed in (False, True)]
    return {
        "HTML": page_words(certificate_html(certificate)),
        "PDF": pdf_text(certificate_pdf(certificate), "-raw"),
        "terminal": terminal(certificate),
        "email": " ".join(
            f"{mail.subject} {mail.render('txt')} {page_words(mail.render('html'))}"
            for mail in letters
        ),
    }

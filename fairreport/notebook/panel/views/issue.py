"""The certificate's particulars, and everything that can be taken away."""

from markupsafe import Markup

from fairreport.errors import InputError
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Action, File, Request, Workbench
from fairreport.notebook.panel.views import code, mail, signing, verify
from fairreport.regulations.ll144.public_summary import SUMMARY_FORMATS, cautions
from fairreport.report.wording.translation import naming
from fairreport.report.writers.notebook import certificate_fragment
from fairreport.results import FORMATS


def _preview(pen: Pen, bench: Workbench) -> Markup:
    if bench.certificate is None:
        return Markup()
    with naming(None):
        return Markup(certificate_fragment(bench.certificate.record, styled=False))


_PARTS = {
    "appearance": ("Source, notes and appearance", lambda pen, _: pen.controls("appearance")),
    "signing": ("Sign", signing.draw),
    "mail": ("Email", mail.draw),
    "code": ("Repeat it in Python", code.draw),
    "preview": ("Preview", _preview),
    "verify": ("Verify a certificate that you received", verify.draw),
}


def draw(pen: Pen, bench: Workbench) -> Markup:
    published = bench.certificate and bench.record.ll144
    said = cautions(bench.certificate.record) if bench.certificate and published else []
    return pen.template(
        "issue",
        formats=FORMATS,
        summaries=SUMMARY_FORMATS if published else (),
        cautions=[pen.words(Notice(caution)) for caution in said],
        parts=_PARTS,
    )


def _download(bench: Workbench, request: Request) -> File:
    try:
        certificate = bench.issued()
    except InputError:
        bench.put({"tab": "issue"})
        raise
    return signing.file_name(certificate.system, request.value), FORMATS[request.value](certificate)


def _summary(bench: Workbench, request: Request) -> File:
    certificate = bench.issued()
    name = signing.file_name(certificate.system, request.value, "summary")
    return name, SUMMARY_FORMATS[request.value](certificate.record)


ACTIONS: dict[str, Action] = {"download": _download, "summary": _summary}
ACTIONS |= signing.ACTIONS | mail.ACTIONS | verify.ACTIONS
FIELDS = (*signing.FIELDS, *mail.FIELDS, *verify.FIELDS)

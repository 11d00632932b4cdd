"""The Issue tab: the certificate's particulars, its downloads and the other ways to deliver it."""

from markupsafe import Markup

from fairreport.errors import InputError
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request
from fairreport.notebook.panel.views import code, mail, signing, verify
from fairreport.regulations.ll144.public_summary import SUMMARY_FORMATS, cautions
from fairreport.report.wording.translation import label_settings
from fairreport.report.writers.notebook import certificate_fragment
from fairreport.results import FORMATS


def _preview(renderer: Renderer, state: PanelState) -> Markup:
    if state.certificate is None:
        return Markup()
    with label_settings(None):
        return Markup(certificate_fragment(state.certificate.record, styled=False))


_PARTS = {
    "appearance": (
        "Notes and appearance",
        lambda renderer, _: renderer.controls("appearance"),
    ),
    "signing": ("Sign", signing.draw),
    "mail": ("Email", mail.draw),
    "code": ("Repeat it in Python", code.draw),
    "preview": ("Preview", _preview),
}


def draw(renderer: Renderer, state: PanelState) -> Markup:
    published = state.certificate and state.record.ll144
    said = cautions(state.certificate.record) if state.certificate and published else []
    return renderer.template(
        "issue",
        formats=FORMATS,
        summaries=SUMMARY_FORMATS if published else (),
        cautions=[Notice(caution) for caution in said],
        parts=_PARTS,
    )


def _download(state: PanelState, request: Request) -> Download:
    try:
        certificate = state.issue_certificate()
    except InputError:
        state.put({"tab": "issue"})
        raise
    if request.value == ".pdf" and signing.signed_pdf(state):
        return signing.download_signed(state, request)
    if request.value == ".pdf" and "signed" in state.view_data:
        state.notices["download"] = Notice(
            "This PDF is not signed, as the certificate has changed."
        )
    return signing.file_name(certificate.system, request.value), FORMATS[request.value](certificate)


def _download_summary(state: PanelState, request: Request) -> Download:
    certificate = state.issue_certificate()
    name = signing.file_name(certificate.system, request.value, "summary")
    return name, SUMMARY_FORMATS[request.value](certificate.record)


ACTIONS: dict[str, Action] = {"download": _download, "summary": _download_summary}
ACTIONS |= signing.ACTIONS | mail.ACTIONS | verify.ACTIONS
FIELDS = (*signing.FIELDS, *mail.FIELDS)

"""Verifying a received certificate from the panel."""

from markupsafe import Markup

from fairreport import delivery
from fairreport.errors import InputError, option
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request
from fairreport.notebook.panel.views.signing import file_name
from fairreport.report.sections.front_page import certificate_line
from fairreport.report.wording.words import safe_text

FIELDS = (
    Field("received", "Certificate file", "The PDF that you received.", "file", "verify"),
    Field("trust", "Trusted signer", "The signer’s public key, a .pem file.", "file", "verify"),
    Field("audited", "Audited data", "Optional, to recompute every number.", "file", "verify"),
)


def _files(state: PanelState) -> list[str | None]:
    return [state.values.get(field.name) for field in FIELDS]


def draw(renderer: Renderer, state: PanelState) -> Markup:
    files, result = state.view_data.get("verified", (None, None))
    if files != _files(state):
        return renderer.template("verify", result=None)
    lines = [
        (check.status.capitalize(), renderer.notice_text(Notice(check._marked_message)))
        for check in result.checks.values()
    ]
    lines += [("Note", note) for note in result.notes]
    if result.ok and result.certificate:
        system = safe_text(result.certificate.system or "Unnamed system")
        lines.append((system, certificate_line(result.certificate.record)))
    headline = "Verified" if result.ok else "NOT VERIFIED"
    return renderer.template("verify", result=headline, lines=lines, pages_match=bool(result.pages))


def _verify(state: PanelState, _: Request) -> None:
    state.view_data.pop("verified", None)
    received, trust, data = files = _files(state)
    if received is None:
        raise InputError(f"Choose a {option('received')} first.")
    state.view_data["verified"] = files, delivery.verify(received, trust=trust or (), data=data)


def _download_copy(state: PanelState, _: Request) -> Download:
    files, result = state.view_data.get("verified", (None, None))
    if files != _files(state) or not result.ok:
        raise InputError("Only a verified certificate can be copied. Verify it first.")
    return file_name(result.certificate.system, "-copy.pdf"), result.certificate.to_pdf()


ACTIONS: dict[str, Action] = {"verify": _verify, "verified_copy": _download_copy}

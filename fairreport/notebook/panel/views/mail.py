"""Emailing from the panel. What is sent is what was confirmed, and one confirmation sends once."""

import re
from typing import Any

from markupsafe import Markup

from fairreport import delivery
from fairreport.errors import InputError, listing, option
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request
from fairreport.notebook.panel.views.signing import file_name, signed_pdf
from fairreport.report.sections.front_page import certificate_line

_LISTS = ("to", "cc", "bcc")
_SECURITY = ((None, "By the port"), ("starttls", "STARTTLS"), ("tls", "TLS"), ("none", "None"))
_SERVER = (
    Field("smtp_host", "Mail server", "A draft needs none.", section="mail"),
    Field("smtp_port", "Port", "Usually 587, or 465 for TLS.", section="mail"),
    Field("smtp_user", "User name", "If the server needs a login.", section="mail"),
    Field("security", "Security", "None allows no login.", "choice", "mail", _SECURITY),
    Field("ca_file", "Authority’s file", "Only for a private authority.", "file", "mail"),
)
FIELDS = (
    Field("to", "To", "Put ; between several addresses.", section="mail"),
    Field("sender", "From", "Your own address.", section="mail"),
    Field("cc", "Cc", section="mail"),
    Field("bcc", "Bcc", section="mail"),
    *_SERVER,
    Field("is_token", "The password is an OAuth token", shape="switch", section="mail"),
    Field("password", "Mail password", "Used once, and never kept.", "secret"),
)


def _addresses(state: PanelState) -> dict[str, Any]:
    if not {"to", "sender"} <= state.values.keys():
        raise InputError(f"Fill in {option('to')} and {option('sender')}.")
    lists = {name: re.findall(r"[^;\s][^;]*", state.values.get(name, "")) for name in _LISTS}
    return {**lists, "sender": state.values["sender"]}


def _message_snapshot(state: PanelState) -> object:
    """Return everything that a confirmation covers, to tell if it has changed since."""
    return state.certificate, signed_pdf(state), [state.values.get(field.name) for field in FIELDS]


def _is_confirmable(state: PanelState) -> bool:
    """Tell whether the user asked to send, and nothing has changed since."""
    return state.certificate is not None and state.view_data.get("asked") == _message_snapshot(
        state
    )


def draw(renderer: Renderer, state: PanelState) -> Markup:
    question = ""
    if state.certificate and _is_confirmable(state):
        recipients = [address for name in _LISTS for address in _addresses(state)[name]]
        question = (
            f"Send the {'signed' if signed_pdf(state) else 'UNSIGNED'} certificate to "
            f"{listing(recipients, 100)}? It says: {certificate_line(state.certificate.record)}"
        )
    return renderer.template("mail", question=question)


def _pdf(state: PanelState) -> bytes:
    return signed_pdf(state) or state.issue_certificate().to_pdf()


def _download_draft(state: PanelState, _: Request) -> Download:
    path = delivery.draft(_pdf(state), state.temp_folder.new_path("draft.eml"), **_addresses(state))
    return file_name(state.issue_certificate().system, ".eml"), path.read_bytes()


def _ask_to_confirm(state: PanelState, _: Request) -> None:
    _addresses(state)
    state.issue_certificate()
    state.view_data["asked"] = _message_snapshot(state)


def _cancel(state: PanelState, _: Request) -> None:
    state.view_data.pop("asked", None)


def _send(state: PanelState, request: Request) -> None:
    confirmed = _is_confirmable(state)
    _cancel(state, request)
    if confirmed:
        server = {field.name: state.values.get(field.name) for field in _SERVER}
        login = {"token" if state.values.get("is_token") else "password": request.secret or None}
        settings: dict[str, Any] = {**_addresses(state), **server, **login}
        accepted = delivery.send(_pdf(state), **settings)
        state.notices["send"] = Notice(f"Sent to {listing(accepted, 100)}.")


ACTIONS: dict[str, Action] = {
    "draft": _download_draft,
    "ask": _ask_to_confirm,
    "cancel": _cancel,
    "send": _send,
}

"""Emailing from the panel. What is sent is what was confirmed, and one confirmation sends once."""

import re
from typing import Any

from markupsafe import Markup

from fairreport import delivery
from fairreport.errors import InputError, listing, option
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Action, File, Request, Workbench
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


def _addresses(bench: Workbench) -> dict[str, Any]:
    if not {"to", "sender"} <= bench.values.keys():
        raise InputError(f"Fill in {option('to')} and {option('sender')}.")
    lists = {name: re.findall(r"[^;\s][^;]*", bench.values.get(name, "")) for name in _LISTS}
    return {**lists, "sender": bench.values["sender"]}


def _at_stake(bench: Workbench) -> object:
    return bench.certificate, signed_pdf(bench), [bench.values.get(field.name) for field in FIELDS]


def _is_confirmable(bench: Workbench) -> bool:
    return bench.certificate is not None and bench.held.get("asked") == _at_stake(bench)


def draw(pen: Pen, bench: Workbench) -> Markup:
    question = ""
    if bench.certificate and _is_confirmable(bench):
        recipients = [address for name in _LISTS for address in _addresses(bench)[name]]
        question = (
            f"Send the {'signed' if signed_pdf(bench) else 'UNSIGNED'} certificate to "
            f"{listing(recipients, 100)}? It says: {certificate_line(bench.certificate.record)}"
        )
    return pen.template("mail", question=question)


def _pdf(bench: Workbench) -> bytes:
    return signed_pdf(bench) or bench.issued().to_pdf()


def _draft(bench: Workbench, _: Request) -> File:
    path = delivery.draft(_pdf(bench), bench.shelf.new_path("draft.eml"), **_addresses(bench))
    return file_name(bench.issued().system, ".eml"), path.read_bytes()


def _ask(bench: Workbench, _: Request) -> None:
    _addresses(bench)
    bench.issued()
    bench.held["asked"] = _at_stake(bench)


def _cancel(bench: Workbench, _: Request) -> None:
    bench.held.pop("asked", None)


def _send(bench: Workbench, request: Request) -> None:
    confirmed = _is_confirmable(bench)
    _cancel(bench, request)
    if confirmed:
        server = {field.name: bench.values.get(field.name) for field in _SERVER}
        login = {"token" if bench.values.get("is_token") else "password": request.secret or None}
        settings: dict[str, Any] = {**_addresses(bench), **server, **login}
        accepted = delivery.send(_pdf(bench), **settings)
        bench.notices["send"] = Notice(f"Sent to {listing(accepted, 100)}.")


ACTIONS: dict[str, Action] = {"draft": _draft, "ask": _ask, "cancel": _cancel, "send": _send}

"""Signing from the panel. No passphrase is kept after the click that uses it."""

import re
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from markupsafe import Markup

from fairreport import delivery
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request

_USUAL_KEY = "signer.p12"
FIELDS = (
    Field("key", "Key file", "A .p12 or .pfx file.", "file", "signing", blank=_USUAL_KEY),
    Field("passphrase", "Key passphrase", "Used once, and never kept.", "secret", "signing"),
)


def file_name(system: str | None, suffix: str, what: str = "certificate") -> str:
    """Name a download after the system, such as credit-model-certificate.pdf."""
    words = re.findall(r"\w+", (system or "").lower())
    return "-".join([*words[:8], what])[-80:] + suffix


def signed_pdf(state: PanelState) -> bytes | None:
    """Return the signed PDF, or None if there is none or the certificate has changed since."""
    certificate, pdf = state.view_data.get("signed", (None, None))
    return pdf if certificate and certificate == state.certificate else None


def draw(renderer: Renderer, state: PanelState) -> Markup:
    from fairreport.delivery.signers import fingerprint_of, name_of

    signer = state.view_data.get("signer")
    return renderer.template(
        "signing",
        signed=signed_pdf(state) is not None,
        outdated="signed" in state.view_data,
        signer=signer and name_of(signer),
        fingerprint=signer and fingerprint_of(signer),
    )


def _sign(state: PanelState, request: Request) -> Download:
    from fairreport.delivery.keys import load_key

    state.view_data.pop("signed", None)
    key, password = state.values.get("key", _USUAL_KEY), request.secret or None
    if "key" not in state.values and not Path(key).exists():
        raise InputError(f"Choose a {option('key')}, or make a new key.")
    certificate = state.certificate = state.issue_certificate()
    state.view_data["signer"] = load_key(key, password).signer
    state.view_data["signed"] = certificate, delivery.sign(certificate, key, password=password)
    return download_signed(state, request)


def download_signed(state: PanelState, _: Request) -> Download:
    if (pdf := signed_pdf(state)) is None:
        raise InputError("The certificate has changed. Sign it again.")
    return file_name(state.issue_certificate().system, "-signed.pdf"), pdf


def _make_key(state: PanelState, request: Request) -> None:
    if not (issuer := state.values.get("issuer")):
        raise InputError(f"Fill in {option('issuer')} first. The key is made in that name.")
    place = state.values.get("key", _USUAL_KEY)
    key, public = delivery.keygen(issuer, place, password=request.secret or None)
    state.view_data["signer"] = x509.load_pem_x509_certificate(public.read_bytes())
    state.notices["keygen"] = Notice(
        f"Made {quoted(key.absolute().name)} in {key.absolute().parent}. Keep it secret."
    )


def _download_public_key(state: PanelState, _: Request) -> Download:
    return "signer.pem", state.view_data["signer"].public_bytes(Encoding.PEM)


ACTIONS: dict[str, Action] = {
    "sign": _sign,
    "signed": download_signed,
    "keygen": _make_key,
    "public": _download_public_key,
}

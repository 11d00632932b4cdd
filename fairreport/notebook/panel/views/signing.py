"""Signing from the panel. No passphrase is kept after the click that uses it."""

import re
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from markupsafe import Markup

from fairreport import delivery
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Action, File, Request, Workbench

_USUAL_KEY = "signer.p12"
FIELDS = (
    Field("key", "Key file", "A .p12 or .pfx file.", "file", "signing", blank=_USUAL_KEY),
    Field("passphrase", "Key passphrase", "Used once, and never kept.", "secret", "signing"),
)


def file_name(system: str | None, suffix: str, what: str = "certificate") -> str:
    words = re.findall(r"\w+", (system or "").lower())
    return "-".join([*words[:8], what])[-80:] + suffix


def signed_pdf(bench: Workbench) -> bytes | None:
    """Only while the certificate is still the one that was signed."""
    certificate, pdf = bench.held.get("signed", (None, None))
    return pdf if certificate and certificate == bench.certificate else None


def draw(pen: Pen, bench: Workbench) -> Markup:
    from fairreport.delivery.signers import fingerprint_of, name_of

    signer = bench.held.get("signer")
    return pen.template(
        "signing",
        signed=signed_pdf(bench) is not None,
        outdated="signed" in bench.held,
        signer=signer and name_of(signer),
        fingerprint=signer and fingerprint_of(signer),
    )


def _sign(bench: Workbench, request: Request) -> File:
    from fairreport.delivery.keys import load_key

    bench.held.pop("signed", None)
    key, password = bench.values.get("key", _USUAL_KEY), request.secret or None
    if "key" not in bench.values and not Path(key).exists():
        raise InputError(f"Choose a {option('key')}, or make a new key.")
    certificate = bench.certificate = bench.issued()
    bench.held["signer"] = load_key(key, password).signer
    bench.held["signed"] = certificate, delivery.sign(certificate, key, password=password)
    return _signed_file(bench, request)


def _signed_file(bench: Workbench, _: Request) -> File:
    if (pdf := signed_pdf(bench)) is None:
        raise InputError("The certificate has changed. Sign it again.")
    return file_name(bench.issued().system, "-signed.pdf"), pdf


def _make_key(bench: Workbench, request: Request) -> None:
    if not (issuer := bench.values.get("issuer")):
        raise InputError(f"Fill in {option('issuer')} first. The key is made in that name.")
    place = bench.values.get("key", _USUAL_KEY)
    key, public = delivery.keygen(issuer, place, password=request.secret or None)
    bench.held["signer"] = x509.load_pem_x509_certificate(public.read_bytes())
    bench.notices["keygen"] = Notice(
        f"Made {quoted(key.absolute().name)} in {key.absolute().parent}. Keep it secret."
    )


def _public_key(bench: Workbench, _: Request) -> File:
    return "signer.pem", bench.held["signer"].public_bytes(Encoding.PEM)


ACTIONS: dict[str, Action] = {
    "sign": _sign,
    "signed": _signed_file,
    "keygen": _make_key,
    "public": _public_key,
}

"""The recipient's page: a certificate's checks, its signers and its verdict."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from fairreport import delivery
from fairreport.delivery.checks import CHECK_LABELS, make_check
from fairreport.delivery.signatures import BrokenSignatureError, looks_signed, read_signatures
from fairreport.delivery.signers import as_asn1, fingerprint_of
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice, catch_errors
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request
from fairreport.notebook.panel.views.signing import file_name
from fairreport.records.loading import LARGEST_CERTIFICATE, read_certificate_file
from fairreport.report.sections.front_page import certificate_line
from fairreport.report.wording.words import headline_badge
from fairreport.settings.setup import Setup

if TYPE_CHECKING:
    from fairreport.delivery.verification import Verification

# By the keyword of `delivery.verify` that each fills, which is how its messages name them.
_FIELDS = {
    field.name: replace(field, name=f"verify.{field.name}")
    for field in (
        Field("file", "Certificate"),
        Field("fingerprint", "Fingerprint that you were given", "All 64 digits and letters."),
        Field("trust", "Or the signer’s .pem file", "That of their authority works too.", "file"),
        Field("data", "Audited data", "If you have them, to recompute every number.", "file"),
        Field("sheet", "Sheet of the data", "If your copy has it under another name."),
        Field("trust_timestamps", "Timestamp authority", "Its .pem file, if you trust it.", "file"),
        Field("trust_policy", "Policy’s signer", "Their .pem file, if you trust them.", "file"),
        Field("policy", "Your copy of the policy", "Every audit must rest on it.", "file"),
        Field("crl", "Revocation list", "From the signer’s authority.", "file"),
    )
}
_FINGERPRINT_DIGITS = 64


def is_certificate(path: Path | None) -> bool:
    """Tell whether a file is meant as a certificate, even a damaged one, and not as a table."""
    if path is None or path.suffix.lower() != ".json":
        return path is not None and path.suffix.lower() in (".pdf", ".html", ".htm")
    with suppress(OSError), path.open("rb") as file:
        content = file.read(LARGEST_CERTIFICATE)
        return b'"schema_version"' in content and b'"issued_at"' in content
    return False


def recipient_state(path: Path, setup: Setup, policy_files: tuple[Path, ...]) -> PanelState:
    """Make the state of a panel that opens on a certificate's checks."""
    if setup != Setup() and not policy_files:
        raise InputError(
            f"{quoted(path.name)} is a certificate, which is checked with its own settings. "
            "Leave yours out, or give a table."
        )
    state = PanelState(Setup())
    state.put({"verify.policy": str(policy_files[0])} if policy_files else {})
    open_page(state, path)
    return state


def open_page(state: PanelState, path: Path | None = None) -> None:
    """Show the recipient's page in place of the rest of the panel."""
    state.view_data["verifying"] = True
    state.put({"verify.file": str(path)} if path else {})


def is_open(state: PanelState) -> bool:
    return bool(state.view_data.get("verifying"))


def _given(state: PanelState) -> dict[str, str]:
    """Return what the page's controls hold, by keyword. Windows puts quotes around a path."""
    texts = {key: state.values.get(field.name, "").strip(' "') for key, field in _FIELDS.items()}
    return {key: text for key, text in texts.items() if text}


def _last_change(path: str) -> object:
    with suppress(OSError, ValueError, RuntimeError):
        status = Path(path).expanduser().stat()
        return status.st_size, status.st_ctime_ns, status.st_mtime_ns
    return None


def _verification(state: PanelState) -> "Verification":
    """Verify the certificate, unless neither a control, a file nor the day has changed."""
    given = _given(state)
    key = given, list(map(_last_change, given.values())), date.today()
    if state.view_data.get("verified", [None])[0] != key:
        state.view_data["verified"] = key, _verify(state, **given)
    result: Verification = state.view_data["verified"][1]
    return result


def _verify(
    state: PanelState, file: str, fingerprint: str = "", trust: str = "", **rest: Any
) -> "Verification":
    """Verify a file. A fingerprint stands for the signer's key that has it, and one must."""
    keys = _keys_with_fingerprint(state, file, fingerprint) if fingerprint else []
    result = delivery.verify(file, trust=[*keys, *filter(None, [trust])], **rest)
    if fingerprint and result.signers and not keys:
        refusal = (
            "No signer has the fingerprint that you gave. Unless you mistyped it, someone else "
            "signed this file."
        )
        return replace(result, trusted=make_check(False, refusal))
    return result


def _keys_with_fingerprint(state: PanelState, file: str, fingerprint: str) -> list[Path]:
    """Save the X.509 certificates of the file's signers that have this fingerprint."""
    digits = re.sub(r"[\s:-]", "", fingerprint.rpartition("=")[2]).upper()
    if not re.fullmatch(f"[0-9A-F]{{{_FINGERPRINT_DIGITS}}}", digits):
        raise InputError(
            f"{option('fingerprint')} should be all {_FINGERPRINT_DIGITS} digits and letters, "
            "from 0 to 9 and A to F, of a SHA-256 fingerprint."
        )
    content, paths = read_certificate_file(Path(file).expanduser()), []
    with suppress(BrokenSignatureError):  # `verify` reports it.
        for signature in read_signatures(content) if looks_signed(content) else ():
            key = signature.signed.signer if signature.signed else None
            if key and fingerprint_of(key).replace(":", "") == digits:
                paths.append(state.temp_folder.new_path("signer.der"))
                paths[-1].write_bytes(as_asn1(key).dump())
    return paths


@dataclass(frozen=True)
class Headline:
    """The page's answer. Its `tone` is "failed", "open" or "verified"."""

    tone: str
    title: str
    reason: str


def _headline(result: "Verification", trust_given: bool) -> Headline:
    """Sum the checks up, and name in the title any that a reader would take for granted."""
    failed = [check for check in result.checks.values() if check.status == "failed"]
    if not trust_given and result.signers:
        failed = [check for check in failed if check is not result.trusted]
        if not failed:
            reason = "Anyone can make a key in any name. Confirm the signer below."
            return Headline("open", "NOT VERIFIED: the signer is not confirmed", reason)
    if not (result.ok and result.certificate):
        return Headline("failed", "NOT VERIFIED", " ".join(c._marked_message for c in failed))
    cites_policy = any(audit.signed_policy for audit in result.certificate.record.audits)
    gaps = {
        name: sentence
        for name, is_checked, sentence in (
            ("the pages", result.pages, "Its pages could say anything, so read a copy instead."),
            ("the numbers", result.recomputed, "Without the data, the numbers are their word."),
            ("the policy", result.signed_policy or not cites_policy, "Its policy is unconfirmed."),
        )
        if not is_checked
    }
    reason = " ".join(["It comes from a signer whom you trust, and is in date.", *gaps.values()])
    if gaps:
        return Headline("open", f"Verified, with {' and '.join(gaps)} not checked", reason)
    return Headline("verified", "Verified", f"{reason} Its numbers follow from the data.")


def draw_page(state: PanelState) -> Markup:
    """Render the whole page, whose messages name only its own controls."""
    renderer, given = Renderer(state, _FIELDS), _given(state)
    # After a failed upload, the last file's result could be taken for the new one's.
    errors = [renderer.unplaced.pop("verify.file")] if "verify.file" in state.notices else []
    result = headline = None
    if "file" in given and not errors:
        with catch_errors(errors.append):
            result = _verification(state)
    if result is not None:
        headline = _headline(result, bool(given.keys() & {"trust", "fingerprint"}))
    elif errors:
        headline = Headline("failed", "NOT VERIFIED", errors[0].message)
    record = result.certificate.record if result is not None and result.certificate else None
    return renderer.template(
        "verify",
        given=given,
        file=Path(given.get("file", "")).name,
        headline=headline,
        result=result,
        record=record,
        badge=record and headline_badge(record.verdict),
        finding=record and certificate_line(record),
        labels=CHECK_LABELS,
        spell=lambda message: renderer.notice_text(Notice(message)),
    )


def _download_copy(state: PanelState, _: Request) -> Download:
    result = _verification(state) if "file" in _given(state) else None
    if not (result and result.certificate):
        raise InputError("Only a verified certificate can be copied.")
    return file_name(result.certificate.system, "-copy.pdf"), result.certificate.to_pdf()


def _close_page(state: PanelState, _: Request) -> None:
    state.view_data["verifying"] = False


ACTIONS: dict[str, Action] = {
    "verify": lambda state, _: open_page(state),
    "leave_verify": _close_page,
    "verified_copy": _download_copy,
}

"""Signing a certificate's PDF (PAdES) or a policy file (CAdES), with a timestamp."""

import http.client
import io
import os
import re
import urllib.error
import urllib.request
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

from asn1crypto import cms, tsp
from cryptography import x509
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from pyhanko.sign.general import SigningError
from pyhanko.sign.timestamps import TimeStamper, TimestampRequestError
from pypdf import PdfReader

from fairreport.api import load
from fairreport.delivery.blocks import BlockStyle, draw_block, pdf_to_sign, places_in
from fairreport.delivery.coroutines import run_coroutine
from fairreport.delivery.keys import open_signer
from fairreport.delivery.signatures import (
    MOST_SIGNATURES,
    BrokenSignatureError,
    CmsSignature,
    Timestamp,
    read_signatures,
    verify_signature,
)
from fairreport.delivery.signers import as_asn1, key_problem, name_of, validity_problem
from fairreport.delivery.tampering import CheckedPdf, read_checked_pdf
from fairreport.errors import InputError, OutputError, for_python, option, quoted, visible
from fairreport.keywords import checks_keywords
from fairreport.output.inputs import Input
from fairreport.output.writing import StrPath, check_targets, write_files
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import first_contradiction
from fairreport.results import Certificate
from fairreport.settings.setup import parse_policy, policy_bytes
from fairreport.settings.signed_policy import extract_policy, is_signed

_TIMEOUT = 30
_LARGEST_REPLY = 1_000_000
_LONGEST_ROLE = 100
_DOES_NOT_HOLD = (
    "The new signature or its timestamp does not hold. Use another key or timestamp server."
)


class SigningWarning(UserWarning):
    """The file is signed, but perhaps not as its signer meant."""

    def __init__(self, message: str) -> None:
        super().__init__(for_python(message))
        self.marked_message = message


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        return None


class TimestampClient(TimeStamper):
    """A client of an RFC 3161 server. Unlike pyHanko's own, it follows no redirect."""

    def __init__(self, address: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        if not isinstance(address, str) or not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", address):
            raise InputError(
                f"{option('timestamp')} takes the address of an RFC 3161 server, such as "
                "https://tsa.example.org, with no user or password in it."
            )
        self.address = address

    async def async_request_tsa_response(self, req: tsp.TimeStampReq) -> tsp.TimeStampResp:
        headers = {"Content-Type": "application/timestamp-query"}
        request = urllib.request.Request(self.address, req.dump(), headers)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT) as reply:
            return tsp.TimeStampResp.load(reply.read(_LARGEST_REPLY))

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> cms.ContentInfo:
        try:
            return await super().async_timestamp(message_digest, md_algorithm)
        except urllib.error.HTTPError as error:
            problem = f"answered with HTTP status {error.code}"
        except OSError as error:
            problem = f"cannot be reached ({getattr(error, 'reason', error)})"
        except TimestampRequestError as error:
            problem = f"gave no timestamp ({str(error)[:200]})"
        except (ValueError, TypeError, KeyError, AttributeError, http.client.HTTPException):
            problem = "did not answer with a timestamp"
        raise OutputError(
            f"The timestamp server {quoted(self.address)} {visible(problem)}. "
            "Check the address, or try again later. Nothing was written."
        )


def _require_usable_timestamp(stamp: Timestamp, signed: CmsSignature) -> None:
    """Refuse a new timestamp that no recipient could accept."""
    authority = stamp.by.signer
    if problem := key_problem(authority, stamping=True) or validity_problem(authority, stamp.time):
        raise OutputError(
            f"The key of {quoted(name_of(authority))} {problem}. Use another timestamp server."
        )
    if problem := validity_problem(signed.signer, stamp.time):
        raise OutputError(
            f"The timestamp server says that it is {stamp.time.date()}, and your key {problem}. "
            "Check both clocks."
        )


@checks_keywords
def sign_policy(
    policy: StrPath,
    key: StrPath,
    *,
    timestamp: str,
    password: str | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
) -> bytes:
    """Sign and timestamp a policy file.

    An audit that is given that file as its policy can change nothing in it that bears on a verdict,
    and its certificate states who signed the policy and when. That shows that the policy existed
    by then. It does not show that nobody had seen the data, or that no other policy was signed.

    Parameters
    ----------
    policy : path
        The TOML policy file.
    key : path or str
        A PKCS#12 file or a PKCS#11 URI.
    timestamp : str
        The address of an RFC 3161 server.
    password : str, optional
        The key's passphrase or PIN. By default, FAIRREPORT_KEY_PASSWORD or FAIRREPORT_KEY_PIN.
    output : path, optional
        A .p7m file to write the result to.
    overwrite : bool, default False
        Replace a file that fairreport did not write, or that is changed, signed or read-only. An
        input is never replaced.

    Returns
    -------
    bytes
        The signed policy.

    Examples
    --------
    >>> server = "https://timestamp.example.org"
    >>> sign_policy("policy.toml", "signer.p12", timestamp=server, output="policy.p7m")
    ... # doctest: +SKIP
    """
    content, server = read_policy_to_sign(policy), TimestampClient(timestamp)
    targets, inputs = _check_output(output, ".p7m", (Path(policy).expanduser(),), key, overwrite)
    with open_signer(key, password) as signer:
        signing = signer.async_sign_general_data(
            content, "sha256", detached=False, use_cades=True, timestamper=server
        )
        envelope: bytes = run_coroutine(signing).dump()
    signed = verify_policy_signature(envelope)
    if not (signed and signed.stamp):
        raise OutputError(_DOES_NOT_HOLD)
    _require_usable_timestamp(signed.stamp, signed)
    write_files(dict.fromkeys(targets, envelope), inputs, overwrite=overwrite)
    return envelope


def read_policy_to_sign(policy: StrPath) -> bytes:
    """Read a policy file, and refuse it unless it is fit to be signed."""
    place = f"The policy file {quoted(policy)}"
    content = policy_bytes(Path(policy).expanduser(), place)
    if is_signed(content):
        raise InputError(f"{place} is signed already. Give the .toml file.")
    setup = parse_policy(content, place)
    if not (setup.columns.group or setup.columns.group_probabilities):
        raise InputError(
            f"{place} names no group column. Which columns are compared is part of what is fixed "
            "in advance, so name them all under [columns]."
        )
    if setup.policy.tuned_on:
        raise InputError(
            f"{place} has tuned_on, so it was changed after a verdict was seen. If it is meant "
            "for data that are still to come, remove that line."
        )
    return content


def verify_policy_signature(envelope: bytes) -> CmsSignature | None:
    """Verify a signed policy. Return None unless both its signature and its timestamp hold."""
    try:
        signed = verify_signature(envelope, extract_policy(envelope))
    except Exception:  # Damaged ASN.1 can raise nearly anything.
        return None
    return signed if signed.stamp else None


@checks_keywords
def sign(
    certificate: Certificate | StrPath,
    key: StrPath,
    *,
    password: str | None = None,
    role: str | None = None,
    approvers: int = 2,
    timestamp: str | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
) -> bytes:
    """Sign a certificate as a PDF.

    The pages are made anew from the record, so edits to a file's pages are never signed, and
    its earlier signatures are left out, with a warning. To keep them, use `countersign`.

    Parameters
    ----------
    certificate : Certificate or path
        The certificate, or its PDF, HTML or JSON file.
    key : path or str
        A PKCS#12 file or a PKCS#11 URI.
    password : str, optional
        The key's passphrase or PIN. By default, FAIRREPORT_KEY_PASSWORD or FAIRREPORT_KEY_PIN.
    role : str, optional
        What you sign as, such as "Analyst".
    approvers : int, default 2
        For how many approvers' blocks the page keeps room, from 0 to 19.
    timestamp : str, optional
        The address of an RFC 3161 server. Without it the network is not used.
    output : path, optional
        A file to write the result to.
    overwrite : bool, default False
        Replace a file that fairreport did not write, or that is changed, signed or read-only. An
        input is never replaced.

    Returns
    -------
    bytes
        The signed PDF.

    Examples
    --------
    >>> sign("certificate.pdf", "signer.p12", output="signed.pdf")  # doctest: +SKIP
    """
    certificate, role = _load_consistent(certificate), _check_role(role) if role else None
    if type(approvers) is not int or not 0 <= approvers < MOST_SIGNATURES:
        raise InputError(
            f"{option('approvers')} cannot be {quoted(approvers)}. Use 0 to {MOST_SIGNATURES - 1}."
        )
    server = None if timestamp is None else TimestampClient(timestamp)
    targets, inputs = _check_output(output, ".pdf", certificate._inputs, key, overwrite)
    with open_signer(key, password) as signer:
        pdf = pdf_to_sign(certificate.record, 1 + approvers)
        content = add_signature(pdf, signer, role, server, certificate.record)
    _check_new_signature(content, certificate.record)
    if certificate._was_signed:
        dropped = (
            "The certificate was already signed, and the new file leaves out the earlier "
            "signatures. To keep them, use countersign."
        )
        warnings.warn(SigningWarning(dropped), stacklevel=3)
    write_files(dict.fromkeys(targets, content), inputs, overwrite=overwrite)
    return content


@checks_keywords
def countersign(
    pdf: StrPath | bytes,
    key: StrPath,
    *,
    role: str,
    password: str | None = None,
    timestamp: str | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
) -> bytes:
    """Add one more signature to a signed certificate.

    A file that was changed, or whose pages differ from its record, is refused. Who signed it
    before is not judged, so `verify` it first.

    Parameters
    ----------
    pdf : path or bytes
        The signed certificate.
    key : path or str
        A PKCS#12 file or a PKCS#11 URI.
    role : str
        What you sign as, such as "Approver".
    password : str, optional
        The key's passphrase or PIN. By default, FAIRREPORT_KEY_PASSWORD or FAIRREPORT_KEY_PIN.
    timestamp : str, optional
        The address of an RFC 3161 server. Without it the network is not used.
    output : path, optional
        A file to write the result to.
    overwrite : bool, default False
        Replace a file that fairreport did not write, or that is changed, signed or read-only. An
        input is never replaced.

    Returns
    -------
    bytes
        The PDF with all of its signatures.

    Examples
    --------
    >>> countersign("signed.pdf", "head.p12", role="Approver", output="both.pdf")  # doctest: +SKIP
    """
    return countersign_checked_pdf(
        read_pdf_to_countersign(pdf), key, role, password, timestamp, output, overwrite
    )


def countersign_checked_pdf(
    received: CheckedPdf,
    key: StrPath,
    role: str,
    password: str | None,
    timestamp: str | None,
    output: StrPath | None,
    overwrite: bool,
) -> bytes:
    """Countersign a PDF that `read_pdf_to_countersign` has read and checked."""
    role = _check_role(role)
    server = None if timestamp is None else TimestampClient(timestamp)
    targets, inputs = _check_output(output, ".pdf", received.paths, key, overwrite)
    with open_signer(key, password) as signer:
        assert signer.signing_cert
        for earlier in (
            signature.signed.signer for signature in received.signatures if signature.signed
        ):
            if as_asn1(earlier).public_key.dump() == signer.signing_cert.public_key.dump():
                raise InputError(
                    f"The key of {quoted(name_of(earlier))} has signed {received.place} already. "
                    "An approver needs a key of their own."
                )
        content = add_signature(received.content, signer, role, server, received.record)
    _check_new_signature(content, received.record)
    if _free_place(received.content) is None:
        unprinted = (
            "The page has no room left for your block. Your signature counts, and Adobe Reader and "
            "verify list it. To have it printed, ask the issuer to sign again with room for more "
            "approvers."
        )
        warnings.warn(SigningWarning(unprinted), stacklevel=4)
    write_files(dict.fromkeys(targets, content), inputs, overwrite=overwrite)
    return content


def read_pdf_to_countersign(pdf: StrPath | bytes) -> CheckedPdf:
    """Read a signed certificate, and refuse it unless it can take another signature."""
    received = read_checked_pdf(pdf)
    if not received.signatures:
        raise InputError(f"{received.place} is not signed. Its issuer signs first, with sign.")
    if len(received.signatures) >= MOST_SIGNATURES:
        raise InputError(f"{received.place} has {MOST_SIGNATURES} signatures, which is the limit.")
    _check_policies(received.record)
    return received


def _check_output(
    output: StrPath | None, suffix: str, sources: tuple[Input, ...], key: StrPath, overwrite: bool
) -> tuple[list[Path], tuple[Input, ...]]:
    """Check that the output may be written, and return the targets and the inputs to spare."""
    targets = [] if output is None else [Path(output).expanduser()]
    inputs = (*sources, Path(key).expanduser())
    check_targets(targets, inputs, (suffix,), overwrite=overwrite)
    return targets, inputs


def _check_role(role: object) -> str:
    """Check the role that a signer states, and strip it."""
    if (
        not isinstance(role, str)
        or visible(role) != role
        or not 0 < len(role.strip()) <= _LONGEST_ROLE
    ):
        raise InputError(
            f"{option('role')} cannot be {quoted(role)}. Use one line of 1 to {_LONGEST_ROLE} "
            'characters, such as "Approver".'
        )
    return role.strip()


def _load_consistent(certificate: object) -> Certificate:
    """Load or accept a certificate, refusing one whose record or signed policy was altered."""
    if isinstance(certificate, str | os.PathLike):
        certificate = load(certificate)
    elif not isinstance(certificate, Certificate):
        raise InputError(
            "sign takes the result of fairreport.certify or the path of a certificate, "
            f"not a {type(certificate).__name__}."
        )
    elif problem := first_contradiction(certificate.record):
        raise InputError(f"The certificate has been altered: {problem}. Audit the data again.")
    _check_policies(certificate.record)
    return certificate


def _check_policies(record: CertificateRecord) -> None:
    for audit in record.audits:
        if audit.signed_policy and not verify_policy_signature(audit.signed_policy.content):
            raise InputError(
                "The signature on the certificate's policy does not hold. Audit the data again, "
                "with the policy as it was signed."
            )


def _check_new_signature(content: bytes, record: CertificateRecord) -> None:
    """Verify the signature just made, and warn if it expires before the certificate does."""
    try:
        newest = read_signatures(content)[-1]
    except BrokenSignatureError:
        newest = None
    if not (newest and newest.signed and newest.covered == len(content)):
        raise OutputError(_DOES_NOT_HOLD)
    if newest.stamp:
        _require_usable_timestamp(newest.stamp, newest.signed)
    holder = (newest.stamp.by if newest.stamp else newest.signed).signer
    if (expiry := holder.not_valid_after_utc.date()) < record.valid_until and (
        newest.signed.signer.not_valid_after_utc.date() < record.valid_until
    ):
        fix = "Use another server" if newest.stamp else f"Add {option('timestamp')}"
        message = (
            f"The key of {quoted(name_of(holder))} expires on {expiry}, and the certificate is "
            f"valid until {record.valid_until}. This signature will stop verifying before then. "
            f"{fix}, or sign with a key that lasts longer."
        )
        warnings.warn(SigningWarning(message), stacklevel=4)


def _free_place(pdf: bytes) -> Any:
    """Return the first place for a signer's block that is still empty, or None."""
    return next((p for p in places_in(PdfReader(io.BytesIO(pdf))) if "/V" not in p), None)


class _DatedSigner(signers.PdfSigner):
    """States a given time in the signature, so that it agrees with the printed date."""

    moment: datetime

    def init_signing_session(self, *args: Any, **keywords: Any) -> Any:
        session = super().init_signing_session(*args, **keywords)
        session.system_time = self.moment
        return session


def add_signature(
    pdf: bytes,
    signer: signers.Signer,
    role: str | None = None,
    server: TimestampClient | None = None,
    record: CertificateRecord | None = None,
) -> bytes:
    """Append a PAdES signature to a PDF.

    Given the file's record and a free place, it prints its block there. Otherwise it is invisible.
    """
    # Typst ends without a newline, and PDF/A wants one before the first added object.
    writer = IncrementalPdfFileWriter(
        io.BytesIO(pdf if pdf.endswith(b"\n") else pdf + b"\n"), strict=False
    )
    now, field, style = datetime.now().astimezone(), None, None
    if record and (place := _free_place(pdf)):
        assert signer.signing_cert
        first = not any(fields.enumerate_sig_fields(writer, filled_status=True))
        holder = x509.load_der_x509_certificate(signer.signing_cert.dump())
        block = draw_block(record, place, holder, role, now.date(), first=first)
        name, style = str(place["/T"]), BlockStyle(block=block)
    else:
        taken = {name for name, _, _ in fields.enumerate_sig_fields(writer)}
        names = ("Signature", *(f"Signature {number + 2}" for number in range(len(taken))))
        name = next(name for name in names if name not in taken)
        # PDF/UA wants each field to have a name that can be read aloud.
        field = fields.SigFieldSpec(name, readable_field_name=role or "The issuer's signature")
    details = signers.PdfSignatureMetadata(
        field_name=name, md_algorithm="sha256", subfilter=fields.SigSeedSubFilter.PADES, reason=role
    )
    signing = _DatedSigner(
        details, signer, timestamper=server, stamp_style=style, new_field_spec=field
    )
    signing.moment, signed = now, io.BytesIO()
    try:
        run_coroutine(signing.async_sign_pdf(writer, output=signed))
    except SigningError as error:
        raise InputError(f"The file cannot be signed: {visible(error.msg).rstrip('.')}.") from None
    return signed.getvalue()

"""PAdES signatures: the issuer's on a fresh rendering of a certificate, and approvers' after it."""

import io
import os
import warnings
from pathlib import Path

from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from pyhanko.sign.general import SigningError

from fairreport.api import load
from fairreport.delivery.checking.received import Received, read_received
from fairreport.delivery.signing.envelope import BrokenError
from fairreport.delivery.signing.keys import opened_key
from fairreport.delivery.signing.policies import checked_policy
from fairreport.delivery.signing.signatures import MOST_SIGNATURES, read_signatures
from fairreport.delivery.signing.signers import as_asn1, name_of
from fairreport.delivery.signing.threads import finished
from fairreport.delivery.signing.timestamps import TimestampServer, require_fit
from fairreport.errors import InputError, OutputError, for_python, option, quoted, visible
from fairreport.keywords import checks_keywords
from fairreport.output import StrPath, check_targets, write_files
from fairreport.output.inputs import Input
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import first_contradiction
from fairreport.results import Certificate

_LONGEST_ROLE = 100


class SigningWarning(UserWarning):
    """The file is signed, but perhaps not as its signer meant."""

    def __init__(self, message: str) -> None:
        super().__init__(for_python(message))
        self.marked_message = message


@checks_keywords
def sign(
    certificate: Certificate | StrPath,
    key: StrPath,
    *,
    password: str | None = None,
    role: str | None = None,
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
    certificate, role = _consistent(certificate), _role(role) if role else None
    server = None if timestamp is None else TimestampServer(timestamp)
    targets, inputs = _planned(output, certificate._inputs, key, overwrite)
    with opened_key(key, password) as signer:
        content = signed_pdf(certificate.to_pdf(), signer, role, server)
    _confirm(content, certificate.record)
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
    return approve(to_countersign(pdf), key, role, password, timestamp, output, overwrite)


def approve(
    received: Received,
    key: StrPath,
    role: str,
    password: str | None,
    timestamp: str | None,
    output: StrPath | None,
    overwrite: bool,
) -> bytes:
    role = _role(role)
    server = None if timestamp is None else TimestampServer(timestamp)
    targets, inputs = _planned(output, received.paths, key, overwrite)
    with opened_key(key, password) as signer:
        assert signer.signing_cert
        for earlier in (each.signed.signer for each in received.signatures if each.signed):
            if as_asn1(earlier).public_key.dump() == signer.signing_cert.public_key.dump():
                raise InputError(
                    f"The key of {quoted(name_of(earlier))} has signed {received.place} already. "
                    "An approver needs a key of their own."
                )
        content = signed_pdf(received.content, signer, role, server)
    _confirm(content, received.record)
    write_files(dict.fromkeys(targets, content), inputs, overwrite=overwrite)
    return content


def to_countersign(pdf: StrPath | bytes) -> Received:
    received = read_received(pdf)
    if not received.signatures:
        raise InputError(f"{received.place} is not signed. Its issuer signs first, with sign.")
    if len(received.signatures) >= MOST_SIGNATURES:
        raise InputError(f"{received.place} has {MOST_SIGNATURES} signatures, which is the limit.")
    _check_policies(received.record)
    return received


def _planned(
    output: StrPath | None, sources: tuple[Input, ...], key: StrPath, overwrite: bool
) -> tuple[list[Path], tuple[Input, ...]]:
    targets = [] if output is None else [Path(output).expanduser()]
    inputs = (*sources, Path(key).expanduser())
    check_targets(targets, inputs, (".pdf",), overwrite=overwrite)
    return targets, inputs


def _role(role: object) -> str:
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


def _consistent(certificate: object) -> Certificate:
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
        if audit.signed_policy and not checked_policy(audit.signed_policy.content):
            raise InputError(
                "The signature on the certificate's policy does not hold. Audit the data again, "
                "with the policy as it was signed."
            )


def _confirm(content: bytes, record: CertificateRecord) -> None:
    """The new signature holds, and its signer is told if it will not last."""
    try:
        newest = read_signatures(content)[-1]
    except BrokenError:
        newest = None
    if not (newest and newest.signed and newest.covered == len(content)):
        raise OutputError(
            "The new signature or its timestamp does not hold. Use another key or timestamp server."
        )
    if newest.stamp:
        require_fit(newest.stamp, newest.signed)
    holder = (newest.stamp.by if newest.stamp else newest.signed).signer
    if (last := holder.not_valid_after_utc.date()) < record.valid_until and (
        newest.signed.signer.not_valid_after_utc.date() < record.valid_until
    ):
        fix = "Use another server" if newest.stamp else f"Add {option('timestamp')}"
        short = (
            f"The key of {quoted(name_of(holder))} expires on {last}, and the certificate is "
            f"valid until {record.valid_until}. This signature will stop verifying before then. "
            f"{fix}, or sign with a key that lasts longer."
        )
        warnings.warn(SigningWarning(short), stacklevel=4)


def signed_pdf(
    pdf: bytes,
    signer: signers.Signer,
    role: str | None = None,
    server: TimestampServer | None = None,
) -> bytes:
    # Typst ends without a newline, and PDF/A wants one before the first added object.
    writer = IncrementalPdfFileWriter(
        io.BytesIO(pdf if pdf.endswith(b"\n") else pdf + b"\n"), strict=False
    )
    taken = {name for name, _, _ in fields.enumerate_sig_fields(writer)}
    names = ("Signature", *(f"Signature {number + 2}" for number in range(len(taken))))
    name = next(each for each in names if each not in taken)
    # PDF/UA wants each field to have a name that can be read aloud.
    spoken = role or "The issuer's signature"
    details = signers.PdfSignatureMetadata(
        field_name=name, md_algorithm="sha256", subfilter=fields.SigSeedSubFilter.PADES, reason=role
    )
    field, signed = fields.SigFieldSpec(name, readable_field_name=spoken), io.BytesIO()
    signing = signers.PdfSigner(details, signer, timestamper=server, new_field_spec=field)
    try:
        finished(signing.async_sign_pdf(writer, output=signed))
    except SigningError as error:
        raise InputError(f"The file cannot be signed: {visible(error.msg).rstrip('.')}.") from None
    return signed.getvalue()

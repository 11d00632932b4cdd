"""What an X.509 certificate says about a signer. Signing and verifying share these rules."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypeVar

from asn1crypto.x509 import Certificate as Asn1Certificate
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from fairreport.errors import visible

Extension = TypeVar("Extension", bound=x509.ExtensionType)

_FEWEST_RSA_BITS = 2048
_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)
# Fillers and selectors, which Unicode counts as letters or accents and nobody sees.
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_DOCUMENT_PURPOSES = {
    "2.5.29.37.0",  # any purpose
    "1.3.6.1.5.5.7.3.3",  # code signing
    "1.3.6.1.5.5.7.3.4",  # email protection
    "1.3.6.1.5.5.7.3.36",  # document signing
    "1.3.6.1.4.1.311.10.3.12",  # Microsoft's document signing
    "1.2.840.113583.1.1.5",  # Adobe's authentic documents
}


def as_asn1(signer: x509.Certificate) -> Asn1Certificate:
    """Convert a certificate to the asn1crypto type that pyHanko takes."""
    return Asn1Certificate.load(signer.public_bytes(serialization.Encoding.DER))


def name_of(signer: x509.Certificate) -> str:
    """Return a certificate's common name, made safe to print."""
    return visible(_common_name(signer))


def _common_name(signer: x509.Certificate) -> str:
    common = signer.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(common[-1].value) if common else signer.subject.rfc4514_string()


def normalize_name(name: str) -> str:
    """Reduce a name to its letters, accents and digits, in one case and one Unicode form."""
    # Upper case first, and no dot above, so that the Turkish ı and İ meet their other case.
    cased = unicodedata.normalize("NFKD", name).upper().casefold().replace("i\u0307", "i")
    letters = _INVISIBLE.sub("", unicodedata.normalize("NFKC", cased))
    return "".join(char for char in letters if unicodedata.category(char)[0] in "LMNS")


def fingerprint_of(signer: x509.Certificate) -> str:
    """Return a certificate's SHA-256 fingerprint, written as OpenSSL writes it."""
    return signer.fingerprint(hashes.SHA256()).hex(":").upper()


def count_people(signers: Iterable[x509.Certificate]) -> int:
    """Count signers, taking all that are linked by a key or by a name as one person."""
    people: list[set[str | bytes]] = []
    for signer in signers:
        key = signer.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        identifiers: set[str | bytes] = {key, normalize_name(_common_name(signer))}
        same = [person for person in people if person & identifiers]
        people = [person for person in people if not person & identifiers] + [
            identifiers.union(*same)
        ]
    return len(people)


def get_extension(
    holder: x509.Certificate | x509.CertificateRevocationList | x509.RevokedCertificate,
    kind: type[Extension],
) -> Extension | None:
    """Return the value of an X.509 extension, or None if it is absent."""
    try:
        return holder.extensions.get_extension_for_class(kind).value
    except x509.ExtensionNotFound:
        return None


def validity_problem(signer: x509.Certificate, moment: datetime | None = None) -> str | None:
    """Say why a certificate is not valid at a moment (by default, now), or return None."""
    moment = moment or datetime.now(UTC)
    if moment > signer.not_valid_after_utc:
        return f"expired on {signer.not_valid_after_utc.date()}"
    if moment < signer.not_valid_before_utc:
        return f"is not valid before {signer.not_valid_before_utc.date()}"
    return None


def is_for_timestamps(signer: x509.Certificate) -> bool:
    """Tell whether a key is for timestamps and nothing else, as RFC 3161 requires."""
    purposes = get_extension(signer, x509.ExtendedKeyUsage)
    return list(purposes or ()) == [ExtendedKeyUsageOID.TIME_STAMPING]


def key_problem(
    signer: x509.Certificate, moment: datetime | None = None, *, stamping: bool = False
) -> str | None:
    """Say why a key may not sign (or timestamp) at a moment, or return None.

    The text is the rest of a sentence that starts with the key.
    """
    key = signer.public_key()
    if isinstance(key, rsa.RSAPublicKey):
        if key.key_size < _FEWEST_RSA_BITS:
            return f"has {key.key_size} bits, and RSA needs at least {_FEWEST_RSA_BITS}"
    elif not (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, _CURVES)):
        return "is neither RSA nor ECDSA on P-256, P-384 or P-521"
    if stamping:
        return (
            validity_problem(signer, moment)
            if is_for_timestamps(signer)
            else "was not issued for timestamps"
        )
    usage = get_extension(signer, x509.KeyUsage)
    purposes = get_extension(signer, x509.ExtendedKeyUsage)
    if (usage and not (usage.digital_signature or usage.content_commitment)) or (
        purposes and not _DOCUMENT_PURPOSES & {purpose.dotted_string for purpose in purposes}
    ):
        return "was not issued for signing documents"
    return validity_problem(signer, moment)

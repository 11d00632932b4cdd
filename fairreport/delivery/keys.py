"""Making a signing key, and opening one from a file, a smart card or a security module."""

import hashlib
import hmac
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from asn1crypto import x509 as asn1
from asn1crypto.keys import PrivateKeyInfo
from asn1crypto.pkcs12 import AuthenticatedSafe, Pfx, SafeContents
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.sign.signers import Signer, SimpleSigner
from pyhanko_certvalidator.registry import SimpleCertificateStore

from fairreport.delivery.signers import as_asn1, extension, unfitness
from fairreport.errors import (
    InputError,
    OutputError,
    listing,
    option,
    outside_the_panel,
    quoted,
    visible,
)
from fairreport.keywords import checks_keywords
from fairreport.output.writing import StrPath, check_targets, uninterrupted

PIN_VARIABLE = "FAIRREPORT_KEY_PIN"
_FORM = 'Write "pkcs11:token=LABEL;object=LABEL?module-path=/path/to/library.so".'
_OF_TOKEN = {
    "token": "label",
    "serial": "serial",
    "manufacturer": "manufacturer_id",
    "model": "model",
}
_PARTS = (*_OF_TOKEN, "object", "id", "type", "module-path")

PASSWORD_VARIABLE = "FAIRREPORT_KEY_PASSWORD"
_LONGEST_NAME = 64  # bytes, the limit of an X.509 common name
_MOST_DAYS = 36_500
_LARGEST_FILE = 5_000_000
_PASSPHRASE_ROUNDS = 200_000


def is_in_hardware(key: object) -> bool:
    return str(key).startswith("pkcs11:")


def read_uri(uri: str) -> dict[str, str]:
    """Its parts, still percent-encoded. No error repeats the URI, in case it holds a PIN."""
    pairs = (each.partition("=") for each in re.split("[;?&]", uri.removeprefix("pkcs11:")) if each)
    parts = {name: value for name, _, value in pairs}
    if parts.keys() & {"pin-value", "pin-source"}:
        raise InputError(f"Others could see a PIN in the key's URI. Set {PIN_VARIABLE} instead.")
    if unknown := sorted(parts.keys() - _PARTS):
        raise InputError(f"The key's URI has {listing(unknown)}. Use only {', '.join(_PARTS)}.")
    if not parts.get("module-path"):
        raise InputError(f"The key's URI does not name the device's library. {_FORM}")
    return parts


@contextmanager
def hardware_signer(uri: str, pin: str | None) -> Iterator[Signer]:
    """The PIN is tried once, since a device locks after a few wrong ones."""
    parts = read_uri(uri)
    try:
        import pkcs11
        from pyhanko.sign.pkcs11 import PKCS11Signer
    except ImportError:
        raise InputError(
            'A key in hardware needs an extra. Run: pip install "fairreport[pkcs11]"'
        ) from None
    pin = os.environ.get(PIN_VARIABLE) if pin is None else pin
    try:
        token = _token(pkcs11.lib(unquote(parts["module-path"])), parts)
        has_keypad = token.flags & pkcs11.TokenFlag.PROTECTED_AUTHENTICATION_PATH
        if not pin and not has_keypad:
            raise InputError(f"The token {quoted(token.label)} needs a PIN. Set {PIN_VARIABLE}.")
        with token.open(user_pin=pin or pkcs11.PROTECTED_AUTH) as session:
            identifier, own, chain = _key(session, parts)
            # Many devices have ECDSA only over a digest that they are given.
            raw = own.public_key.algorithm == "ec"
            yield PKCS11Signer(
                session, signing_cert=own, ca_chain=chain, key_id=identifier, use_raw_mechanism=raw
            )
    except (pkcs11.PinIncorrect, pkcs11.PinLenRange):
        raise InputError("The PIN is wrong. Take care: a few wrong ones lock the token.") from None
    except pkcs11.PinLocked:
        raise InputError("The token is locked. Ask its administrator to reset the PIN.") from None
    except pkcs11.PKCS11Error as error:
        raise InputError(
            f"The key in hardware cannot be used ({visible(str(error)) or type(error).__name__}). "
            "Check the device and the module-path."
        ) from None


def _token(library: Any, parts: dict[str, str]) -> Any:
    def fits(token: Any, name: str) -> bool:
        value = getattr(token, _OF_TOKEN[name])
        return (
            unquote(parts[name]) == (value.decode() if isinstance(value, bytes) else value).strip()
        )

    tokens = [each for each in library.get_tokens() if each.label]
    found = [
        token for token in tokens if all(fits(token, name) for name in _OF_TOKEN.keys() & parts)
    ]
    if len(found) != 1:
        raise InputError(
            f"The key's URI fits {len(found)} tokens, and must fit one. Those present are: "
            f"{listing(token.label for token in tokens) or 'none'}. {_FORM}"
        )
    return found[0]


def _key(session: Any, parts: dict[str, str]) -> tuple[bytes, Any, list[Any]]:
    """The key's ID, its certificate, and the certificates on the token that stand above it."""
    from pkcs11 import Attribute, ObjectClass

    keys = list(session.get_objects({Attribute.CLASS: ObjectClass.PRIVATE_KEY}))
    found = [
        each
        for each in keys
        if ("object" not in parts or each.label == unquote(parts["object"]))
        and ("id" not in parts or each.id == unquote_to_bytes(parts["id"]))
    ]
    if len(found) != 1:
        raise InputError(
            f"The key's URI fits {len(found)} keys, and must fit one. The token has: "
            f"{listing(each.label for each in keys) or 'none'}. {_FORM}"
        )
    place = f"The key {quoted(found[0].label)}"
    held = [
        (each[Attribute.ID], asn1.Certificate.load(each[Attribute.VALUE]))
        for each in list(session.get_objects({Attribute.CLASS: ObjectClass.CERTIFICATE}))
    ]
    own = [each for identifier, each in held if identifier == found[0].id]
    if not own:
        raise InputError(f"{place} has no certificate on the token. Import it, with the key's ID.")
    # After a renewal, the old certificate may still be there.
    chain = [max(own, key=lambda each: each.not_valid_after)]
    if problem := unfitness(x509.load_der_x509_certificate(chain[0].dump())):
        raise InputError(f"{place} {problem}. Use another.")
    for link in chain:
        chain += [each for _, each in held if each.subject == link.issuer and each not in chain]
    return found[0].id, chain[0], chain[1:]


@dataclass(frozen=True, repr=False)
class SigningKey:
    private: PrivateKeyTypes
    signer: x509.Certificate
    chain: tuple[x509.Certificate, ...]

    def as_signer(self) -> Signer:
        private = self.private.private_bytes(
            serialization.Encoding.DER,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        store = SimpleCertificateStore.from_certs(map(as_asn1, self.chain))
        return SimpleSigner(as_asn1(self.signer), PrivateKeyInfo.load(private), store)


@contextmanager
def opened_key(key: StrPath, password: str | None) -> Iterator[Signer]:
    """From a PKCS#12 file or a PKCS#11 URI."""
    if is_in_hardware(key):
        with hardware_signer(str(key), password) as signer:
            yield signer
    else:
        yield load_key(key, password).as_signer()


@checks_keywords
def keygen(
    name: str, path: StrPath, *, password: str | None = None, days: int = 1825
) -> tuple[Path, Path]:
    """Make an ECDSA P-256 signing key, and a .pem file to hand out. Neither replaces a file.

    Parameters
    ----------
    name : str
        The signer's name, as readers will see it.
    path : path
        Where to write the key, a PKCS#12 file.
    password : str, optional
        By default, FAIRREPORT_KEY_PASSWORD. An empty one leaves the key unprotected.
    days : int, default 1825
        What the key signs without a timestamp stops verifying after so many days.

    Returns
    -------
    tuple of pathlib.Path
        The key's file and the .pem file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     key, public = keygen("Model Risk", f"{folder}/signer.p12", password="")
    >>> public.name
    'signer.pem'
    """
    key_path, pem_path = planned_files(name, path, days)
    password = _passphrase(password)
    if password is None:
        raise InputError(
            "The new key needs a passphrase. "
            + outside_the_panel(
                f"Set {PASSWORD_VARIABLE} to one, or to the empty string for a key that anyone who "
                "can read the file can use.",
                f"Type one under {option('passphrase')}.",
            )
        )
    private = ec.generate_private_key(ec.SECP256R1())
    signer = _self_signed(name.strip(), private, days)
    bundle = pkcs12.serialize_key_and_certificates(
        name.strip().encode(), private, signer, None, _encryption(password)
    )
    with uninterrupted():
        _create(key_path, bundle, 0o600)
        try:
            _create(pem_path, signer.public_bytes(serialization.Encoding.PEM), 0o644)
        except OutputError:
            key_path.unlink()
            raise
    return key_path, pem_path


def planned_files(name: str, path: StrPath, days: int) -> tuple[Path, Path]:
    """The two files that `keygen` would write, checked before a passphrase is asked for."""
    if visible(name) != name or not 0 < len(name.strip().encode()) <= _LONGEST_NAME:
        raise InputError(
            f"{option('name')} cannot be {quoted(name)}. Use one line of 1 to {_LONGEST_NAME} "
            "characters, or fewer outside the English alphabet."
        )
    if not 1 <= days <= _MOST_DAYS:
        raise InputError(f"{option('days')} cannot be {days}. Use 1 to {_MOST_DAYS:,}.")
    key_path = Path(path).expanduser()
    if key_path.suffix.lower() not in (".p12", ".pfx"):
        raise InputError(f"{quoted(path)} is not the name of a key. End it with .p12 or .pfx.")
    files = key_path, key_path.with_suffix(".pem")
    for file in files:
        if os.path.lexists(file):
            raise InputError(
                f"{quoted(file)} exists, and a key's files are never replaced. Choose another name."
            )
    check_targets(files, ())
    return files


def _self_signed(name: str, private: ec.EllipticCurvePrivateKey, days: int) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(private.public_key())
        .serial_number(x509.random_serial_number())
        # A recipient's clock may be behind.
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=days))
        # Not an authority, so trusting this key never means trusting another.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(private.public_key()), False)
        .sign(private, hashes.SHA256())
    )


def _encryption(password: str) -> serialization.KeySerializationEncryption:
    if not password:
        return serialization.NoEncryption()
    return (
        serialization.PrivateFormat.PKCS12.encryption_builder()
        .kdf_rounds(_PASSPHRASE_ROUNDS)
        .key_cert_algorithm(pkcs12.PBES.PBESv2SHA256AndAES256CBC)
        .hmac_hash(hashes.SHA256())
        .build(password.encode())
    )


def _create(path: Path, content: bytes, mode: int) -> None:
    created = False
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            created = True
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if created:
            path.unlink()
        raise OutputError(
            f"{quoted(path)} cannot be written: {error.strerror}. Choose another place."
        ) from None


def _passphrase(given: str | None) -> str | None:
    password = os.environ.get(PASSWORD_VARIABLE) if given is None else given
    if password and any(each == "\0" or "\ud800" <= each <= "\udfff" for each in password):
        raise InputError("The passphrase holds a character that is not text. Check its encoding.")
    return password


def needs_password(path: StrPath) -> bool:
    return _opened(_read_bundle(path), None) is None


def load_key(path: StrPath, password: str | None = None) -> SigningKey:
    """Return the key in a file that may sign today, with the certificates that came with it."""
    content, place = _read_bundle(path), f"The key {quoted(path)}"
    password = _passphrase(password)
    # The variable may be set for another key, while this one has no passphrase.
    bundle = _opened(content, password) if password else None
    if bundle is None and (bundle := _opened(content, None)):
        password = None
    if bundle is None and password:
        raise InputError(f"{place} does not open: the passphrase is wrong, or the file is damaged.")
    if bundle is None:
        typed = f"Type it under {option('passphrase')}."
        fix = outside_the_panel(f"Set {PASSWORD_VARIABLE} to it.", typed)
        raise InputError(f"{place} needs a passphrase. {fix}")
    held = [item.certificate for item in (bundle.cert, *bundle.additional_certs) if item]
    held.sort(key=lambda certificate: certificate.not_valid_after_utc, reverse=True)
    pairs = [
        (private, certificate)
        for private in filter(None, (bundle.key, *_private_keys(content, password)))
        for certificate in held
        if _belongs_to(certificate, private)
    ]
    if not pairs:
        raise InputError(
            f"{quoted(path)} does not hold a private key with its certificate. Export both."
        )
    private, signer = min(pairs, key=lambda pair: _rank(pair[1]))
    if problem := unfitness(signer):
        how = outside_the_panel(" with fairreport keygen")
        raise InputError(f"{place} {problem}. Use another, or make one{how}.")
    own = [certificate for _, certificate in pairs if not _is_authority(certificate)]
    return SigningKey(private, signer, tuple(x for x in held if x not in (signer, *own)))


def _belongs_to(certificate: x509.Certificate, private: PrivateKeyTypes) -> bool:
    try:
        return certificate.public_key() == private.public_key()
    except (ValueError, UnsupportedAlgorithm):
        return False


def _is_authority(certificate: x509.Certificate) -> bool:
    limits = extension(certificate, x509.BasicConstraints)
    return bool(limits and limits.ca)


def _rank(certificate: x509.Certificate) -> tuple[bool, ...]:
    """Sort a person's key before an authority's, a fit one first, and then one for signatures."""
    usage = extension(certificate, x509.KeyUsage)
    is_for_signatures = bool(usage and usage.content_commitment)
    is_unfit = bool(unfitness(certificate))
    # An expired signing key is a reason to stop, not to sign with its authority's.
    return _is_authority(certificate), is_unfit, not is_for_signatures


def _private_keys(content: bytes, password: str | None) -> Iterator[PrivateKeyTypes]:
    """Yield a file's keys. cryptography reads only the first, so each gets a file of its own."""
    for safe in Pfx.load(content).authenticated_safe:
        parts = [safe]
        if safe["content_type"].native == "data":
            bags = SafeContents.load(safe["content"].native)
            parts = [_as_data(SafeContents([bag])) for bag in bags]
        for part in parts:
            safes = AuthenticatedSafe([part])
            file = {"version": 3, "auth_safe": _as_data(safes)}
            bundle = _opened(Pfx(file).dump(), password) or _opened(
                Pfx({**file, "mac_data": _empty_password_mac(safes.dump())}).dump(), None
            )
            if bundle and bundle.key:
                yield bundle.key


def _as_data(value: Any) -> dict[str, Any]:
    return {"content_type": "data", "content": value.dump()}


def _empty_password_mac(content: bytes) -> dict[str, Any]:
    """Make the MAC by which OpenSSL tells an empty passphrase from none (RFC 7292, B.2)."""
    key = hashlib.sha256(b"\3" * 64 + bytes(128)).digest()
    digest = hmac.digest(key, content, "sha256")
    mac = {"digest_algorithm": {"algorithm": "sha256"}, "digest": digest}
    return {"mac": mac, "mac_salt": bytes(8), "iterations": 1}


def read_small_file(path: StrPath, most: int = _LARGEST_FILE) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(
            f"{quoted(path)} cannot be read: {error.strerror}. Check the path."
        ) from None


def _read_bundle(path: StrPath) -> bytes:
    content = read_small_file(path)
    # Opening fails in the same way for a wrong file as for a wrong passphrase.
    try:
        Pfx.load(content)["auth_safe"]["content_type"]
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{quoted(path)} is not a PKCS#12 key. Give the .p12 or .pfx file, not the .pem file."
        ) from None
    return content


def _opened(content: bytes, password: str | None) -> pkcs12.PKCS12KeyAndCertificates | None:
    try:
        with warnings.catch_warnings():
            # Windows and Java export BER, which opens with a warning that nobody can act on.
            warnings.simplefilter("ignore", UserWarning)
            return pkcs12.load_pkcs12(content, password.encode() if password else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None

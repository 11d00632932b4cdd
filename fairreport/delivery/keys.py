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

from fairreport.delivery.signers import as_asn1, get_extension, key_problem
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
from fairreport.output.writing import StrPath, check_targets, defer_signals

PIN_VARIABLE = "FAIRREPORT_KEY_PIN"
_URI_HINT = 'Write "pkcs11:token=LABEL;object=LABEL?module-path=/path/to/library.so".'
_TOKEN_ATTRIBUTES = {
    "token": "label",
    "serial": "serial",
    "manufacturer": "manufacturer_id",
    "model": "model",
}
_URI_ATTRIBUTES = (*_TOKEN_ATTRIBUTES, "object", "id", "type", "module-path")

PASSWORD_VARIABLE = "FAIRREPORT_KEY_PASSWORD"
_LONGEST_NAME = 64  # bytes, the limit of an X.509 common name
_MOST_DAYS = 36_500
_LARGEST_FILE = 5_000_000
_PASSPHRASE_ROUNDS = 200_000


def is_in_hardware(key: object) -> bool:
    """Tell whether a key is given as a PKCS#11 URI, and not as a file."""
    return str(key).startswith("pkcs11:")


def parse_pkcs11_uri(uri: str) -> dict[str, str]:
    """Split a PKCS#11 URI into its attributes, which stay percent-encoded.

    No error repeats the URI, in case it holds a PIN.
    """
    pairs = (pair.partition("=") for pair in re.split("[;?&]", uri.removeprefix("pkcs11:")) if pair)
    parts = {name: value for name, _, value in pairs}
    if parts.keys() & {"pin-value", "pin-source"}:
        raise InputError(f"Others could see a PIN in the key's URI. Set {PIN_VARIABLE} instead.")
    if unknown := sorted(parts.keys() - _URI_ATTRIBUTES):
        raise InputError(
            f"The key's URI has {listing(unknown)}. Use only {', '.join(_URI_ATTRIBUTES)}."
        )
    if not parts.get("module-path"):
        raise InputError(f"The key's URI does not name the device's library. {_URI_HINT}")
    return parts


@contextmanager
def _open_hardware_key(uri: str, pin: str | None) -> Iterator[Signer]:
    """Open the key that a PKCS#11 URI names, for the length of a `with` block.

    The PIN is tried once, since a device locks after a few wrong ones.
    """
    parts = parse_pkcs11_uri(uri)
    try:
        import pkcs11
        from pyhanko.sign.pkcs11 import PKCS11Signer
    except ImportError:
        raise InputError(
            'A key in hardware needs an extra. Run: pip install "fairreport[pkcs11]"'
        ) from None
    pin = os.environ.get(PIN_VARIABLE) if pin is None else pin
    try:
        token = _find_token(pkcs11.lib(unquote(parts["module-path"])), parts)
        has_keypad = token.flags & pkcs11.TokenFlag.PROTECTED_AUTHENTICATION_PATH
        if not pin and not has_keypad:
            raise InputError(f"The token {quoted(token.label)} needs a PIN. Set {PIN_VARIABLE}.")
        with token.open(user_pin=pin or pkcs11.PROTECTED_AUTH) as session:
            identifier, certificate, chain = _find_key(session, parts)
            # Many devices have ECDSA only over a digest that they are given.
            raw = certificate.public_key.algorithm == "ec"
            yield PKCS11Signer(
                session,
                signing_cert=certificate,
                ca_chain=chain,
                key_id=identifier,
                use_raw_mechanism=raw,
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


def _find_token(library: Any, parts: dict[str, str]) -> Any:
    """Find the one token that matches the URI's attributes."""

    def matches(token: Any, name: str) -> bool:
        value = getattr(token, _TOKEN_ATTRIBUTES[name])
        return (
            unquote(parts[name]) == (value.decode() if isinstance(value, bytes) else value).strip()
        )

    tokens = [token for token in library.get_tokens() if token.label]
    matching = [
        token
        for token in tokens
        if all(matches(token, name) for name in _TOKEN_ATTRIBUTES.keys() & parts)
    ]
    if len(matching) != 1:
        raise InputError(
            f"The key's URI fits {len(matching)} tokens, and must fit one. Those present are: "
            f"{listing(token.label for token in tokens) or 'none'}. {_URI_HINT}"
        )
    return matching[0]


def _find_key(session: Any, parts: dict[str, str]) -> tuple[bytes, Any, list[Any]]:
    """Find the URI's key, and return its ID, its certificate and that certificate's issuers."""
    from pkcs11 import Attribute, ObjectClass

    keys = list(session.get_objects({Attribute.CLASS: ObjectClass.PRIVATE_KEY}))
    matching = [
        key
        for key in keys
        if ("object" not in parts or key.label == unquote(parts["object"]))
        and ("id" not in parts or key.id == unquote_to_bytes(parts["id"]))
    ]
    if len(matching) != 1:
        raise InputError(
            f"The key's URI fits {len(matching)} keys, and must fit one. The token has: "
            f"{listing(key.label for key in keys) or 'none'}. {_URI_HINT}"
        )
    place = f"The key {quoted(matching[0].label)}"
    certificates = [
        (stored[Attribute.ID], asn1.Certificate.load(stored[Attribute.VALUE]))
        for stored in list(session.get_objects({Attribute.CLASS: ObjectClass.CERTIFICATE}))
    ]
    of_key = [
        certificate for identifier, certificate in certificates if identifier == matching[0].id
    ]
    if not of_key:
        raise InputError(f"{place} has no certificate on the token. Import it, with the key's ID.")
    # After a renewal, the old certificate may still be there.
    chain = [max(of_key, key=lambda certificate: certificate.not_valid_after)]
    if problem := key_problem(x509.load_der_x509_certificate(chain[0].dump())):
        raise InputError(f"{place} {problem}. Use another.")
    for link in chain:
        chain += [
            above
            for _, above in certificates
            if above.subject == link.issuer and above not in chain
        ]
    return matching[0].id, chain[0], chain[1:]


@dataclass(frozen=True, repr=False)
class SigningKey:
    """A private key, its X.509 certificate, and the other certificates of its file."""

    private: PrivateKeyTypes
    signer: x509.Certificate
    chain: tuple[x509.Certificate, ...]

    def as_signer(self) -> Signer:
        """Convert the key to a pyHanko signer."""
        private = self.private.private_bytes(
            serialization.Encoding.DER,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        store = SimpleCertificateStore.from_certs(map(as_asn1, self.chain))
        return SimpleSigner(as_asn1(self.signer), PrivateKeyInfo.load(private), store)


@contextmanager
def open_signer(key: StrPath, password: str | None) -> Iterator[Signer]:
    """Open a PKCS#12 file or a PKCS#11 URI as a pyHanko signer."""
    if is_in_hardware(key):
        with _open_hardware_key(str(key), password) as signer:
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
    key_path, pem_path = check_keygen_arguments(name, path, days)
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
    signer = _make_self_signed_certificate(name.strip(), private, days)
    bundle = pkcs12.serialize_key_and_certificates(
        name.strip().encode(), private, signer, None, _encryption(password)
    )
    with defer_signals():
        _create_file(key_path, bundle, 0o600)
        try:
            _create_file(pem_path, signer.public_bytes(serialization.Encoding.PEM), 0o644)
        except OutputError:
            key_path.unlink()
            raise
    return key_path, pem_path


def check_keygen_arguments(name: str, path: StrPath, days: int) -> tuple[Path, Path]:
    """Check the arguments of `keygen`, and return the paths of the key and its .pem file.

    The command line calls this before it asks for a passphrase.
    """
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


def _make_self_signed_certificate(
    name: str, private: ec.EllipticCurvePrivateKey, days: int
) -> x509.Certificate:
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


def _create_file(path: Path, content: bytes, mode: int) -> None:
    """Write a new file with the given permissions, never replacing one."""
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
    """Return the given passphrase, or else the one in the environment."""
    password = os.environ.get(PASSWORD_VARIABLE) if given is None else given
    if password and any(char == "\0" or "\ud800" <= char <= "\udfff" for char in password):
        raise InputError("The passphrase holds a character that is not text. Check its encoding.")
    return password


def needs_password(path: StrPath) -> bool:
    """Tell whether a PKCS#12 file is protected by a passphrase."""
    return _decrypt_bundle(_read_bundle(path), None) is None


def load_key(path: StrPath, password: str | None = None) -> SigningKey:
    """Load the key that may sign today from a PKCS#12 file, with its certificates."""
    content, place = _read_bundle(path), f"The key {quoted(path)}"
    password = _passphrase(password)
    # The variable may be set for another key, while this one has no passphrase.
    bundle = _decrypt_bundle(content, password) if password else None
    if bundle is None and (bundle := _decrypt_bundle(content, None)):
        password = None
    if bundle is None and password:
        raise InputError(f"{place} does not open: the passphrase is wrong, or the file is damaged.")
    if bundle is None:
        typed = f"Type it under {option('passphrase')}."
        fix = outside_the_panel(f"Set {PASSWORD_VARIABLE} to it.", typed)
        raise InputError(f"{place} needs a passphrase. {fix}")
    certificates = [item.certificate for item in (bundle.cert, *bundle.additional_certs) if item]
    certificates.sort(key=lambda certificate: certificate.not_valid_after_utc, reverse=True)
    pairs = [
        (private, certificate)
        for private in filter(None, (bundle.key, *_private_keys(content, password)))
        for certificate in certificates
        if _belongs_to(certificate, private)
    ]
    if not pairs:
        raise InputError(
            f"{quoted(path)} does not hold a private key with its certificate. Export both."
        )
    private, signer = min(pairs, key=lambda pair: _signing_preference(pair[1]))
    if problem := key_problem(signer):
        how = outside_the_panel(" with fairreport keygen")
        raise InputError(f"{place} {problem}. Use another, or make one{how}.")
    personal = [certificate for _, certificate in pairs if not _is_ca(certificate)]
    return SigningKey(
        private, signer, tuple(other for other in certificates if other not in (signer, *personal))
    )


def _belongs_to(certificate: x509.Certificate, private: PrivateKeyTypes) -> bool:
    try:
        return certificate.public_key() == private.public_key()
    except (ValueError, UnsupportedAlgorithm):
        return False


def _is_ca(certificate: x509.Certificate) -> bool:
    limits = get_extension(certificate, x509.BasicConstraints)
    return bool(limits and limits.ca)


def _signing_preference(certificate: x509.Certificate) -> tuple[bool, ...]:
    """Sort a person's key before an authority's, a fit one first, and then one for signatures."""
    usage = get_extension(certificate, x509.KeyUsage)
    is_for_signatures = bool(usage and usage.content_commitment)
    is_unfit = bool(key_problem(certificate))
    # An expired signing key is a reason to stop, not to sign with its authority's.
    return _is_ca(certificate), is_unfit, not is_for_signatures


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
            bundle = _decrypt_bundle(Pfx(file).dump(), password) or _decrypt_bundle(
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
    """Read at most `most` bytes of a file, or raise an InputError that names it."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(
            f"{quoted(path)} cannot be read: {error.strerror}. Check the path."
        ) from None


def _read_bundle(path: StrPath) -> bytes:
    """Read a file, and refuse it unless it is PKCS#12."""
    content = read_small_file(path)
    # Opening fails in the same way for a wrong file as for a wrong passphrase.
    try:
        Pfx.load(content)["auth_safe"]["content_type"]
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{quoted(path)} is not a PKCS#12 key. Give the .p12 or .pfx file, not the .pem file."
        ) from None
    return content


def _decrypt_bundle(content: bytes, password: str | None) -> pkcs12.PKCS12KeyAndCertificates | None:
    """Decrypt PKCS#12 content. Return None for a wrong passphrase or a damaged file."""
    try:
        with warnings.catch_warnings():
            # Windows and Java export BER, which opens with a warning that nobody can act on.
            warnings.simplefilter("ignore", UserWarning)
            return pkcs12.load_pkcs12(content, password.encode() if password else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None

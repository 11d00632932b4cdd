import hashlib
import hmac
import os
import stat
import subprocess
from itertools import permutations

import pytest
from asn1crypto.pkcs12 import AuthenticatedSafe, Pfx, SafeContents
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from fairreport.cli.signing import key_password
from fairreport.delivery import keygen
from fairreport.delivery.keys import load_key
from fairreport.errors import InputError, OutputError
from tests.delivery.signers import party, rsa_key
from tests.tools import program

VARIABLE = "FAIRREPORT_KEY_PASSWORD"


@pytest.fixture(autouse=True)
def no_passphrase(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)


def test_a_new_key_is_private_and_is_no_authority(tmp_path):
    before = os.umask(0)
    try:
        key, pem = keygen("Modèle Risk", tmp_path / "signer.p12", password="sésame")
    finally:
        os.umask(before)
    assert os.name == "nt" or stat.S_IMODE(key.stat().st_mode) == 0o600
    assert pem == tmp_path / "signer.pem" and b"PRIVATE" not in pem.read_bytes()
    opened = load_key(key, "sésame")
    assert opened.signer == x509.load_pem_x509_certificate(pem.read_bytes())
    assert isinstance(opened.private.curve, ec.SECP256R1)
    assert not opened.signer.extensions.get_extension_for_class(x509.BasicConstraints).value.ca


@pytest.mark.parametrize("name", ["signer.p12", "signer.pem"])
def test_neither_file_is_replaced(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match="never replaced"):
        keygen("Model Risk", tmp_path / "signer.p12", password="")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"name": " "}, "one line"),
        ({"name": "a\nb"}, "one line"),
        ({"name": "é" * 33}, "one line"),
        ({"days": 0}, "days"),
        ({"path": "signer.pem"}, r"\.p12"),
        ({"path": "absent/signer.p12"}, "no folder"),
        ({"password": None}, VARIABLE),
        ({"password": "a\0b"}, "not text"),
    ],
)
def test_a_wrong_request_writes_nothing(tmp_path, monkeypatch, changes, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((InputError, OutputError), match=words):
        keygen(**{"name": "Model Risk", "path": "signer.p12", "password": "", **changes})
    assert not list(tmp_path.iterdir())


def test_the_passphrase_comes_from_the_argument_and_then_the_environment(tmp_path, monkeypatch):
    key = party("Model Risk").p12(tmp_path / "signer.p12", "sesame")
    with pytest.raises(InputError, match=f"needs a passphrase. Set {VARIABLE}"):
        load_key(key)
    monkeypatch.setenv(VARIABLE, "sesame")
    assert load_key(key) and key_password(key) == "sesame"
    with pytest.raises(InputError, match="passphrase is wrong"):
        load_key(key, "barley")


def test_an_unprotected_key_is_not_asked_about(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, "that of another key")
    key, _ = keygen("Model Risk", tmp_path / "signer.p12", password="")
    assert key_password(key) is None and load_key(key)


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        (lambda: {"days": (-9, -2)}, "expired on"),
        (lambda: {"days": (2, 9)}, "not valid before"),
        (lambda: {"private": rsa_key(1024)}, "at least 2048"),
        (lambda: {"private": ec.generate_private_key(ec.SECP256K1())}, "neither RSA nor"),
        (lambda: {"purpose": x509.ExtendedKeyUsageOID.SERVER_AUTH}, "signing documents"),
    ],
)
def test_an_unsuitable_key_is_refused(tmp_path, traits, words):
    with pytest.raises(InputError, match=words):
        load_key(party("Model Risk", **traits()).p12(tmp_path / "signer.p12"))


def usage(*allowed):
    kinds = "signature commitment encipherment data agreement certificates lists only_in only_out"
    return [x509.KeyUsage(*(kind in allowed for kind in kinds.split()))]


ROOT = party("Root", ca=True)
SIGNING = party("Model Risk", ROOT, extensions=usage("commitment"))
OTHERS = {
    "encryption": party("Model Risk", ROOT, extensions=usage("agreement")),
    "login": party("Model Risk", ROOT, days=(-1, 900), extensions=usage("signature")),
    "expired": party("Model Risk", ROOT, days=(-9, -2), extensions=usage("commitment")),
    "renewed": party("Model Risk", ROOT, days=(-9, -2), private=SIGNING.private),
    "authority": ROOT,
}


def joined(files, password):
    """One PKCS#12 file with the bags of several, under a MAC as in RFC 7292, appendix B."""
    safes = [safe for file in files for safe in Pfx.load(file).authenticated_safe]
    plain = [safe for safe in safes if safe["content_type"].native == "data"]
    bags = SafeContents([bag for x in plain for bag in SafeContents.load(x["content"].native)])
    encrypted = [safe for safe in safes if safe["content_type"].native != "data"]
    content = AuthenticatedSafe([*encrypted, {"content_type": "data", "content": bags.dump()}])
    secret = ((password + "\0").encode("utf-16-be") * 32)[:64]
    key = hashlib.sha1(b"\3" * 64 + b"salt" * 16 + secret).digest()
    digest = hmac.digest(key, content.dump(), "sha1")
    mac = {"digest_algorithm": {"algorithm": "sha1"}, "digest": digest}
    return Pfx(
        {
            "version": 3,
            "auth_safe": {"content_type": "data", "content": content.dump()},
            "mac_data": {"mac": mac, "mac_salt": b"salt", "iterations": 1},
        }
    ).dump()


@pytest.mark.parametrize("password", ["", "sésame"])
@pytest.mark.parametrize("other", OTHERS)
def test_the_signing_key_is_found_in_any_order(other, password, tmp_path):
    path = tmp_path / "keys.p12"
    for order in permutations([SIGNING, OTHERS[other]]):
        path.write_bytes(joined([x.p12(path, password).read_bytes() for x in order], password))
        key = load_key(path, password)
        assert key.signer == SIGNING.public and set(key.chain) == {ROOT.public}
        assert key.private.private_numbers() == SIGNING.private.private_numbers()


@pytest.mark.parametrize("password", ["", "sésame"])
@pytest.mark.parametrize("cipher", ["AES-256-CBC", "PBE-SHA1-3DES"])
def test_a_second_key_is_found_as_openssl_encrypts_it(cipher, password, tmp_path):
    def exported(holder):
        pem = holder.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "in.pem").write_bytes(pem + holder.public.public_bytes(Encoding.PEM))
        options = ["-in", tmp_path / "in.pem", "-keypbe", cipher, "-passout", f"pass:{password}"]
        command = [program("openssl"), "pkcs12", "-export", *options]
        return subprocess.run(command, capture_output=True, check=True).stdout

    path = tmp_path / "keys.p12"
    path.write_bytes(joined([exported(OTHERS["encryption"]), exported(SIGNING)], password))
    assert load_key(path, password).signer == SIGNING.public


def test_an_authoritys_key_does_not_stand_in_for_an_expired_one(tmp_path):
    path = tmp_path / "keys.p12"
    path.write_bytes(joined([x.p12(path).read_bytes() for x in (ROOT, OTHERS["expired"])], ""))
    with pytest.raises(InputError, match="expired on"):
        load_key(path)


def test_other_files_are_not_blamed_on_the_passphrase(tmp_path):
    signer = party("Model Risk")
    with pytest.raises(InputError, match="not a PKCS#12"):
        load_key(signer.pem(tmp_path / "signer.pem"), "sesame")
    with pytest.raises(InputError, match="cannot be read"):
        load_key(tmp_path / "absent.p12")
    signer.private = None
    with pytest.raises(InputError, match="does not hold a private key"):
        load_key(signer.p12(tmp_path / "public.p12"))

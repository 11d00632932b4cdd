"""Keys on a PKCS#11 token, played by SoftHSM."""

import sys

import pytest

from fairreport.delivery import countersign, sign
from fairreport.errors import InputError
from tests.delivery.signers import certificate, party, rsa_key, verified
from tests.delivery.soft_token import PIN, soft_token

ROOT = party("Root", ca=True)
OFFICE = party("Office", ROOT, ca=True)
KEYS = {
    "issuer": party("Model Risk", OFFICE),
    "the board": party("Board", OFFICE, private=rsa_key()),
    "old": party("Old", OFFICE, days=(-9, -2)),
}


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    with soft_token(tmp_path_factory.mktemp("token"), KEYS, [OFFICE]) as library:
        yield lambda path: f"pkcs11:{path}?module-path={library}"


def test_ecdsa_and_rsa_keys_sign_with_their_chain(uri, tmp_path, monkeypatch, command):
    monkeypatch.setenv("FAIRREPORT_KEY_PIN", PIN)
    source, output = certificate().save(tmp_path / "c.json"), tmp_path / "signed.pdf"
    command("sign", source, "--key", uri("token=Risk;id=%01"), "-o", output)
    content = countersign(output, uri("object=the%20board"), role="Approver")
    result = verified(tmp_path, content, [ROOT], signers=2)
    assert result.ok and [signer.name for signer in result.signers] == ["Model Risk", "Board"]


@pytest.mark.parametrize(
    ("path", "pin", "words"),
    [
        ("object=issuer", "000000", "PIN is wrong"),
        ("object=issuer", None, "needs a PIN. Set FAIRREPORT_KEY_PIN"),
        ("token=Other", PIN, 'fits 0 tokens.*"Risk"'),
        ("token=Risk", PIN, 'fits 3 keys.*"issuer"'),
        ("object=old", PIN, "expired on"),
        ("objet=issuer", PIN, '"objet"'),
        (f"object=issuer;pin-value={PIN}", None, "Others could see a PIN"),
    ],
)
def test_mistakes_are_named_and_the_pin_is_not(uri, path, pin, words, monkeypatch):
    monkeypatch.delenv("FAIRREPORT_KEY_PIN", raising=False)
    with pytest.raises(InputError, match=words) as caught:
        sign(certificate(), uri(path), password=pin)
    assert PIN not in str(caught.value)


def test_a_missing_library_or_extra_is_named(tmp_path, monkeypatch):
    absent = f"pkcs11:object=issuer?module-path={tmp_path / 'absent.so'}"
    for key, words in ((absent, "Check the device"), ("pkcs11:object=issuer", "module-path=")):
        with pytest.raises(InputError, match=words):
            sign(certificate(), key, password=PIN)
    monkeypatch.setitem(sys.modules, "pkcs11", None)
    with pytest.raises(InputError, match=r"fairreport\[pkcs11\]"):
        sign(certificate(), absent, password=PIN)

import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

import fairreport as fr
from fairreport.delivery import keygen, verify
from fairreport.delivery.keys import load_key
from fairreport.errors import InputError, VerificationError
from tests.cases import audit_of
from tests.delivery.edits import attachment, changed, first_page, gap_of, updated
from tests.delivery.signers import (
    DATA,
    Party,
    certificate,
    failures,
    party,
    rsa_key,
    unsigned,
    verified,
)
from tests.tools import fairreport

ROOT = party("Root", ca=True)
SIGNER = party("Model Risk", ROOT)


@pytest.fixture(scope="module")
def signed():
    return SIGNER.signs()


@pytest.fixture
def check(tmp_path):
    return lambda content, trust=(SIGNER,): verified(tmp_path, content, trust)


def test_a_genuine_certificate_passes(check, signed):
    result = check(signed)
    assert not failures(result) and result.certificate == certificate()
    assert result.signer == "Model Risk" and len(result.fingerprint) == 95
    assert result.recomputed.status == "not checked" and not result.recomputed


def test_a_changed_byte_fails_anywhere_outside_the_envelope(check, signed):
    start, end = gap_of(signed)
    # No signature covers its own envelope. test_envelopes.py changes each digit of that.
    envelope = range(start + 1, start + len(signed[start : end - 1].rstrip(b"0")))
    spread = [offset for offset in range(0, len(signed), 1997) if offset not in envelope]
    for position in (*range(8), *spread, start, *range(end - 2, end + 60), len(signed) - 1):
        result = check(changed(signed, position))
        assert failures(result) == {"intact"}, position
        assert result.certificate is None and result.signer is None


@pytest.mark.parametrize("extra", [b"\n", b"\0", b"% a comment\n%%EOF\n"])
def test_appended_bytes_fail(check, signed, extra):
    assert failures(check(signed + extra)) == {"whole_file"}


def test_a_swapped_attachment_or_page_fails_and_is_not_read(check, signed, tmp_path):
    other = fr.certify(audit_of(DATA), system="Another model").to_json().encode()
    for find, replacement in ((first_page, b""), (attachment, other)):
        result = check(updated(signed, find, replacement))
        assert failures(result) == {"whole_file"} and result.certificate is None
    assert fr.load(tmp_path / "received.pdf").system == "Another model"


def test_truncated_and_foreign_files_get_a_clear_message(check, signed):
    assert "cut short" in check(signed[:-20]).intact.message
    assert failures(check(signed[: len(unsigned())])) == {"intact"}
    foreign = unsigned().replace(b"certificate.json", b"spreadsheet.json")
    for content, words in ((signed[:9000], "incomplete"), (foreign, "not a fair"), (b"", "JSON")):
        with pytest.raises(VerificationError, match=words):
            check(content)
    assert failures(check(SIGNER.signs(foreign))) == {"consistent"}


def test_unsigned_files_fail(check):
    for content in (unsigned(), certificate().to_html().encode(), certificate().to_json().encode()):
        result = check(content)
        assert failures(result) == {"intact"} and "not signed" in result.intact.message


def test_a_signed_record_must_agree_with_itself(check):
    altered = certificate().to_json().replace('"outside"', '"within"', 1).encode()
    result = check(SIGNER.signs(updated(unsigned(), attachment, altered)))
    assert failures(result) == {"consistent"} and result.certificate is None


@pytest.mark.parametrize(("first", "last", "good"), [(-9, 0, True), (-9, -1, False), (3, 9, False)])
def test_a_certificate_holds_through_its_last_day(check, first, last, good):
    day, until = (datetime.date.today() + datetime.timedelta(days=n) for n in (first, last))
    dated = fr.certify(certificate().audit, date=day, valid_until=until)
    result = check(SIGNER.signs(dated.to_pdf()))
    assert failures(result) == (set() if good else {"current"})


def test_an_authority_vouches_through_a_chain(check, tmp_path):
    office = party("Issuing office", ROOT, ca=True)
    content = party("Model Risk", office, private=rsa_key()).signs()
    assert check(content, [office]) and check(content, [party("Other", ca=True), ROOT])
    (tmp_path / "root.cer").write_bytes(ROOT.public.public_bytes(Encoding.DER))
    assert verify(tmp_path / "received.pdf", trust=tmp_path / "root.cer")
    with pytest.raises(InputError, match="PEM or DER"):
        verify(tmp_path / "received.pdf", trust=tmp_path / "received.pdf")


def test_others_are_not_trusted(check):
    old, shallow = party("Old", ca=True, days=(-9, -2)), party("Shallow", ca=True, depth=0)
    expired = party("Model Risk", days=(-9, -2))
    server = party("Web", ROOT, purpose=x509.ExtendedKeyUsageOID.SERVER_AUTH)
    for signer, trust, words in (
        (SIGNER, [], "no signer"),
        (party("Model Risk"), [SIGNER, ROOT], "not one that you trust"),
        (party("Model Risk", party("Root", ca=True)), [ROOT], ""),
        (expired, [expired], "expired on"),
        (party("Model Risk", old), [old], "expired"),
        (party("Model Risk", party("Office", ROOT, ca=True, days=(-9, -2))), [ROOT], "expired"),
        (party("Model Risk", party("Office", shallow, ca=True)), [shallow], "length"),
        (party("Deputy", SIGNER), [ROOT], "does not hold"),
        (server, [ROOT], "signing documents"),
    ):
        result = check(signer.signs(), trust)
        assert failures(result) == {"trusted"} and words in result.trusted.message, result


def test_a_self_made_key_cannot_vouch_for_another(check, tmp_path):
    key = load_key(keygen("Model Risk", tmp_path / "own.p12", password="")[0])
    own = Party(key.private, key.signer, ())
    assert check(own.signs(), [own])
    assert failures(check(party("Deputy", own).signs(), [own])) == {"trusted"}


@pytest.mark.slow
def test_the_commands(tmp_path):
    def run(*arguments):
        return fairreport(*arguments, cwd=tmp_path, env={"FAIRREPORT_KEY_PASSWORD": "sesame"})

    fr.certify(certificate().audit, system="[red]Model\x1b[2J").save(tmp_path / "in.json")
    made = run("keygen", "--name", "[bold]Risk", "-o", "signer.p12")
    signing = run("sign", "in.json", "--key", "signer.p12", "-o", "out.pdf")
    good, unknown = run("verify", "out.pdf", "--trust", "signer.pem"), run("verify", "out.pdf")
    assert [process.returncode for process in (made, signing, good, unknown)] == [0, 0, 0, 5]
    assert not made.stderr + signing.stderr + good.stderr + unknown.stderr
    assert made.stdout.split()[-1] in good.stdout
    for words in ("Signed by: [bold]Risk", r"[red]Model\x1b[2J", "Verdict: Outside the limit"):
        assert words in good.stdout
    assert unknown.stdout.startswith("NOT VERIFIED") and "Unverified verdict" in unknown.stdout
    assert "Verdict:" not in unknown.stdout and "Signed by" not in unknown.stdout

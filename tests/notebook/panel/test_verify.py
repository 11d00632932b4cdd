"""The recipient's page."""

import hashlib
import ssl
from types import SimpleNamespace

import pytest

import fairreport as fr
from fairreport.delivery import verification
from fairreport.delivery.checks import skip_check
from fairreport.errors import InputError
from tests.notebook.panel.screen import Screen, words

SETTINGS = {"group": "sex", "total": "n", "selected": "hired"}
TABLE = "sex,n,hired\nF,5000,2500\nM,5000,2500\n"
FINGERPRINT = "Fingerprint that you were given"
UNCONFIRMED = "NOT VERIFIED: the signer is not confirmed"


def issue(folder):
    """A signed pass, with its data, its signer's fingerprint and a stranger's key."""
    (data := folder / "hires.csv").write_text(TABLE)
    certificate = fr.certify(fr.audit(data, **SETTINGS), system="<i>Tool</i>", issuer="Model Risk")
    key, public = fr.delivery.keygen("Model Risk", folder / "key.p12", password="")
    _, stranger = fr.delivery.keygen("Model Risk", folder / "stranger.p12", password="")
    fr.delivery.sign(certificate, key, password="", output=(signed := folder / "signed.pdf"))
    fingerprint, other = (
        hashlib.sha256(ssl.PEM_cert_to_DER_cert(path.read_text())).hexdigest()
        for path in (public, stranger)
    )
    return SimpleNamespace(**locals())


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    return issue(tmp_path_factory.mktemp("issued"))


def give(screen, keyword, path):
    return screen.upload(path.name, path.read_bytes(), f"verify.{keyword}")


def answer(screen):
    return words(screen.page.select_one(".fr-overall h3"))


def checks(screen):
    return {words(row.th): row["data-status"] for row in screen.page.select(".fr-checklist tr")}


def looks_like_a_pass(screen):
    signs = screen.page.select(".fr-badge, .fr-overall-verified, [data-action=verified_copy]")
    return bool(signs) or not answer(screen).startswith("NOT")


def test_the_answer_grows_with_what_the_recipient_confirms(issued, tmp_path):
    screen = Screen(issued.signed)
    assert answer(screen) == UNCONFIRMED and not looks_like_a_pass(screen)
    assert words(screen.page.code).replace(":", "").lower() == issued.fingerprint
    assert "What the file claims, unverified" in screen.text and "<i>Tool</i>" in screen.text
    assert "Limits" not in screen.text and "Signed by" not in screen.text
    assert screen.send("verified_copy").file is None

    assert answer(screen.enter(FINGERPRINT, issued.fingerprint)) == (
        "Verified, with the numbers not checked"
    )
    assert checks(screen)["Numbers recompute"] == "not checked"
    assert "Within" in words(screen.page.select_one(".fr-badge"))
    assert answer(give(screen, "data", issued.data)) == "Verified"
    expected = fr.delivery.verify(issued.signed, trust=issued.public, data=issued.data)
    assert list(checks(screen).values()) == [check.status for check in expected.checks.values()]
    assert fr.load(screen.download("Download an unsigned copy", tmp_path)) == issued.certificate


@pytest.mark.slow
@pytest.mark.parametrize(
    "keyword, name, content, reason",
    [
        ("trust", "a.pem", lambda it: it.stranger.read_bytes(), "not one that you trust"),
        ("trust", "a.pem", lambda _: b"hello", "not an X.509 certificate"),
        ("data", "a.csv", lambda _: TABLE.replace("2500", "900", 1).encode(), ""),
        ("file", "a.pdf", lambda it: it.signed.read_bytes() + b"\nmore", "added"),
        ("file", "a.pdf", lambda it: it.signed.read_bytes()[:3000], ""),
        ("file", "a.pdf", lambda it: it.certificate.to_pdf(), "not signed"),
        ("file", "a.html", lambda it: it.certificate.to_html().encode(), "not signed"),
        ("file", "a.json", lambda it: it.certificate.to_json().encode(), "not signed"),
        ("file", "a.csv", lambda _: TABLE.encode(), "certificate"),
    ],
)
def test_one_wrong_file_takes_every_sign_of_a_pass_away(issued, keyword, name, content, reason):
    screen = give(Screen(issued.signed), "trust", issued.public)
    assert looks_like_a_pass(screen)
    screen.upload(name, content(issued), f"verify.{keyword}")
    assert answer(screen) == "NOT VERIFIED" and not looks_like_a_pass(screen)
    assert reason in words(screen.page.select_one(".fr-overall p"))
    assert ("Signed by" in screen.text) == (keyword == "data")
    assert "fairreport-" not in screen.text


@pytest.mark.slow
def test_a_wrong_or_partial_fingerprint_fails_even_beside_the_right_key(issued):
    screen = give(Screen(issued.signed), "trust", issued.public)
    for typed, reason in (issued.other, "No signer has"), (issued.fingerprint[:16], "all 64"):
        assert not looks_like_a_pass(screen.enter(FINGERPRINT, typed)) and reason in screen.text
    as_openssl = f"sha256 Fingerprint={bytes.fromhex(issued.fingerprint).hex(':').upper()}"
    assert looks_like_a_pass(screen.enter(FINGERPRINT, as_openssl))


@pytest.mark.slow
def test_a_result_outlasts_neither_its_file_nor_a_failed_upload(issued, tmp_path):
    (path := tmp_path / "c.pdf").write_bytes(issued.signed.read_bytes())
    screen = Screen(path).enter(FINGERPRINT, issued.fingerprint)
    screen.send("upload", "verify.file", {"name": "b.pdf", "size": 2 * 10**9, "offset": 0}, [b"%"])
    assert not looks_like_a_pass(screen) and "over 1 GB" in screen.text
    assert looks_like_a_pass(screen.enter(FINGERPRINT, issued.fingerprint))
    path.write_bytes(issued.certificate.to_pdf())
    assert not looks_like_a_pass(screen.send("look"))


@pytest.mark.slow
def test_pages_that_were_not_compared_are_named_in_the_answer(issued, monkeypatch):
    monkeypatch.setattr(verification, "compare_pages", lambda *_: skip_check("Other fonts."))
    screen = give(give(Screen(issued.signed), "trust", issued.public), "data", issued.data)
    assert answer(screen) == "Verified, with the pages not checked"


@pytest.mark.slow
def test_the_ways_in_and_out_lose_no_audit(issued, tmp_path):
    link = "Verify a certificate that you received"
    assert answer(give(Screen().click(link), "file", issued.signed)) == UNCONFIRMED
    screen = Screen(issued.data, **SETTINGS)
    before = screen.panel.certificate
    assert "Choose the certificate" in screen.click("Issue", link).text
    screen.click("Back to the audit", "Change data").upload("c.pdf", issued.signed.read_bytes())
    assert answer(screen) == UNCONFIRMED
    assert screen.click("Back to the audit").panel.certificate == before

    (json := tmp_path / "c.json").write_text(issued.certificate.to_json())
    assert checks(Screen(json))["Intact"] == "failed"
    json.write_text('[{"sex": "F", "n": 9, "hired": 4}, {"sex": "M", "n": 9, "hired": 4}]')
    assert Screen(json, **SETTINGS).panel.audit
    (policy := tmp_path / "policy.toml").write_text("min_impact_ratio = 0.9")
    assert checks(Screen(issued.signed, policy=policy))["Your policy"] == "failed"
    with pytest.raises(InputError, match="is a certificate"):
        fr.panel(issued.signed, group="sex")

"""A policy that is signed and timestamped before the audit."""

import base64
import email
import email.policy
import hashlib
import json
import re
import subprocess

import polars as pl
import pytest
from cryptography.hazmat.primitives.hashes import SHA256

import fairreport as fr
from fairreport.delivery import countersign, draft, sign, sign_policy, verify
from fairreport.errors import InputError
from tests.delivery.signers import DATA, day, failures, party, time_authority, verified
from tests.delivery.time_server import time_server
from tests.tools import pdf_text, program

ISSUER, COMMITTEE, CLOCK = party("Model Risk"), party("Committee"), time_authority()
POLICY = 'max_distance = 0.05\nthreshold = 0.5\n[columns]\nscore = "score"\ngroup = "group"\n'


@pytest.fixture
def signing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COMMITTEE.p12(tmp_path / "committee.p12")
    ISSUER.p12(tmp_path / "issuer.p12")

    def signed(text=POLICY):
        (tmp_path / "policy.toml").write_text(text)
        sign_policy("policy.toml", "committee.p12", timestamp=server.address, output="policy.p7m")
        return tmp_path / "policy.p7m"

    with time_server(CLOCK) as server:
        signed.address = server.address
        yield signed


@pytest.mark.slow
def test_the_certificate_states_it_and_verify_checks_it(signing, command, tmp_path):
    (tmp_path / "p.toml").write_text(POLICY)
    pl.DataFrame(DATA).write_csv("d.csv")
    stamp = ["--timestamp", signing.address]
    command("sign", "p.toml", "--key", "committee.p12", *stamp, "-o", "p.p7m")
    command("audit", "d.csv", "--policy", "p.p7m", "--sign", "issuer.p12", *stamp, "-o", "c.pdf")
    content = (tmp_path / "c.pdf").read_bytes()
    assert "Signed by Committee, and timestamped by Clock" in " ".join(pdf_text(content).split())
    digest = hashlib.sha256(POLICY.encode()).hexdigest()
    assert digest in "".join(pdf_text(content).split())
    result = verified(tmp_path, content, [ISSUER], [CLOCK], [COMMITTEE], data="d.csv")
    assert result.ok and result.timestamp and result.recomputed
    assert result.signed_policy and "does not show" in result.signed_policy.message
    reading = ["cms", "-verify", "-inform", "DER", "-in", "p.p7m", "-noverify"]
    assert (
        subprocess.run([program("openssl"), *reading], capture_output=True).stdout
        == POLICY.encode()
    )


def test_the_policys_signer_is_trusted_for_the_policy_alone(signing, tmp_path):
    pdf = fr.certify(fr.audit(DATA, policy=signing())).to_pdf()
    issued = ISSUER.signs(pdf)

    def checked(content, **options):
        return verified(tmp_path, content, [ISSUER], [CLOCK], [COMMITTEE], **options)

    assert checked(issued).ok and checked(issued).signed_policy
    assert failures(checked(COMMITTEE.signs(pdf))) == {"trusted"}
    assert failures(checked(COMMITTEE.signs(issued), signers=2)) == {"trusted"}
    for clocks, setters, status, wanting, setting in (
        ([CLOCK], [], "not checked", COMMITTEE, "trust_policy"),
        ([CLOCK], [ISSUER], "failed", COMMITTEE, "trust_policy"),
        ([], [ISSUER], "failed", COMMITTEE, "trust_policy"),
        ([], [COMMITTEE], "not checked", CLOCK, "trust_timestamps"),
        ([time_authority()], [COMMITTEE], "failed", CLOCK, "trust_timestamps"),
    ):
        check = verified(tmp_path, issued, [ISSUER, COMMITTEE], clocks, setters).signed_policy
        assert check.status == status and f"give it as `{setting}`" in check.message
        assert wanting.public.fingerprint(SHA256()).hex(":").upper() in check.message


def test_a_recipient_compares_it_with_the_policy_that_they_hold(signing, tmp_path):
    def compared(audits, held):
        check = verify(fr.certify(audits).save("c.json"), policy=held).same_policy
        return f"{check.status}: {check.message}"

    lenient = POLICY.replace("0.05", "0.5")
    other = fr.audit(DATA, policy=signing(lenient))
    again = fr.audit(DATA, policy=signing())
    cited, bare = fr.audit(DATA, policy=signing()), fr.audit(DATA, policy="policy.toml")
    (tmp_path / "limits.toml").write_text("# Ours\r\nthreshold = 0.50\r\nmax_distance = 0.05")
    (tmp_path / "age.toml").write_text(POLICY.replace('"group"', '"age"'))
    theirs, yours = (hashlib.sha256(text.encode()).hexdigest() for text in (lenient, POLICY))
    for audits, held, words in (
        (cited, None, "not checked"),
        (cited, "policy.p7m", "passed.*very file"),
        (cited, "policy.toml", "passed"),
        (bare, "limits.toml", "passed.*names no columns"),
        (bare, "age.toml", 'failed.*in "group"'),
        (bare, "policy.p7m", "failed.*cites no signed policy"),
        (again, "policy.p7m", "failed.*another signature"),
        (other, "policy.p7m", f"failed.*{theirs}.*{yours}"),
        ([cited, other], "policy.toml", 'failed: Audit 2 .*"max_distance"'),
    ):
        assert re.match(words, compared(audits, held))
    for held, words in (("absent.toml", "cannot be read"), (fr.Policy(), "path of a")):
        with pytest.raises(InputError, match=words):
            verify("c.json", policy=held)


def test_the_emails_command_checks_all_that_the_file_holds(signing, command, tmp_path, capsys):
    approver = party("Approver")
    keys = {"signer": ISSUER, "approver": approver, "tsa": CLOCK, "policy-signer": COMMITTEE}
    for name, holder in keys.items():
        holder.pem(tmp_path / f"{name}.pem")
    made = fr.certify(fr.audit(DATA, policy=signing()))
    issued = sign(made, "issuer.p12", timestamp=signing.address)
    countersign(issued, approver.p12(tmp_path / "a.p12"), role="Approver", output="c.pdf")
    path = draft("c.pdf", "c.eml", to="a@example.org", sender="b@example.org")
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    words = re.search("fairreport (verify .*)", message.get_body("plain").get_content())[1].split()
    command(*words, "--policy", "policy.p7m")
    said = capsys.readouterr().out
    assert said.startswith("Verified") and said.count("not checked") == 1  # The numbers.
    assert "You require 2" in said and hashlib.sha256(POLICY.encode()).hexdigest() in said


def test_nothing_that_bears_on_the_verdict_can_be_overridden(signing):
    policy = signing()
    for name, value in {
        "max_distance": 0.5,
        "reference": "Women",
        "where": "score>0.1",
        "by": "x",
    }.items():
        with pytest.raises(InputError, match=f"signed, so `{name}` cannot differ"):
            fr.audit({**DATA, "x": ["a"] * 700}, policy=policy, **{name: value})
    audit = fr.audit(DATA, policy=policy, max_distance=0.05, selection_tests=True)
    assert audit.record.signed_policy.signer == "Committee"
    with pytest.raises(InputError, match="signed after that day"):
        fr.certify(audit, date=day(-3))
    policy.write_bytes(policy.read_bytes().replace(b"0.05", b"0.95"))
    with pytest.raises(InputError, match="changed after it was signed"):
        fr.audit(DATA, policy=policy)


def test_each_stage_cites_it(signing):
    data = {**DATA, "screen": [1, 1, 1, 0] * 175, "offer": [1, 0, 0, 0] * 175}
    policy = signing(POLICY.replace("threshold = 0.5", "") + 'stage = ["screen", "offer"]')
    saved = fr.certify(fr.audit_stages(data, policy=policy)).save("c.json")
    assert [audit.record.signed_policy.authority for audit in fr.load(saved).audits] == [
        "Clock"
    ] * 2


@pytest.mark.slow
def test_a_record_cannot_borrow_or_misquote_a_signed_policy(signing, tmp_path):
    cited = fr.audit(DATA, policy=signing()).record.signed_policy.model_dump(mode="json")
    envelope = base64.b64decode(cited["envelope"])
    resigned = base64.b64encode(envelope[:-1] + bytes([envelope[-1] ^ 1])).decode()
    for limit, changes, failed, words in (
        (0.5, {}, "consistent", 'departs from its signed policy in "max_distance"'),
        (0.05, {"time": "2020-01-01T00:00:00Z"}, "consistent", "misstates"),
        (0.05, {"signer": "The regulator"}, "consistent", "misstates"),
        (0.05, {"envelope": "AAAA"}, "consistent", "signed policy is damaged"),
        (0.05, {"envelope": resigned}, "signed_policy", "does not hold"),
    ):
        audit = fr.audit(DATA, policy="policy.toml", max_distance=limit)
        content = json.loads(fr.certify(audit).to_json())
        content["audit"]["signed_policy"] = cited | changes
        (tmp_path / "c.json").write_text(json.dumps(content))
        check = verify("c.json").checks[failed]
        assert check.status == "failed" and words in check.message
        with pytest.raises(InputError, match=r"altered|does not hold"):
            sign("c.json", "issuer.p12")


def test_what_is_not_signed(signing, command):
    tuned = f'tuned_on = "sha256:{"0" * 64}"\n{POLICY}'
    for text, words in (
        ("max_distance = 0.05", "no group column"),
        ("a b", "TOML"),
        (tuned, "tuned_on"),
    ):
        with pytest.raises(InputError, match=words):
            signing(text)
    with pytest.raises(InputError, match="--timestamp"):
        command("sign", "policy.toml", "--key", "committee.p12", "-o", "p.p7m")


def test_the_annex_of_the_ai_act_points_to_it(signing):
    audit = fr.audit(DATA, policy=signing(f'profile = "eu-ai-act"\n{POLICY}'))
    page = fr.certify(audit).to_html()
    assert "Committee signed the measures and limits, with a timestamp of" in page
    assert "Nothing here" not in page

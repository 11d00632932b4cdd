import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from sklearn.linear_model import LogisticRegression

import fairreport as fr
from tests.delivery.mail_server import mail_server
from tests.notebook.panel.screen import ADULT, Screen, ran
from tests.regulations.ll144.applicants import RULE, STAGES, applicants

pytestmark = pytest.mark.slow


def test_the_code_runs_as_pasted_wherever_the_data_came_from(adult, tmp_path, monkeypatch):
    few = adult.head(600)
    monkeypatch.chdir(tmp_path)
    adult.tail(600).write_csv("scores.csv")
    uploaded = Screen(**ADULT).upload("scores.csv", few.write_csv().encode()).click("Run the audit")
    model = LogisticRegression().fit(few.select("age"), few["income"] == ">50K")
    scored = Screen(few.drop("score"), estimator=model, group="sex", threshold=0.3)
    screens = [uploaded, Screen("scores.csv", **ADULT), Screen(few, **ADULT, system="A"), scored]
    monkeypatch.chdir(tmp_path.parent)
    for screen in screens:
        screen.enter("Cutoff", "0.25").click("What to audit").enter("Direction", "Lower")
        assert ran(screen, tmp_path) == screen.panel.certificate
    few.write_csv(tmp_path / "scores.csv")
    with pytest.raises(AssertionError, match="not the data that the panel audited"):
        exec(screens[1].page.pre.text, {})


@pytest.mark.parametrize("button", ["Save settings", "Download as JSON"])
def test_a_policy_file_or_a_certificate_supplies_the_settings(adult, tmp_path, button):
    settings = {**ADULT, "lower_is_better": True, "where": "age>=30", "reference": "Female"}
    file = Screen(adult.head(900), **settings).click("Issue").download(button, tmp_path)
    screen = Screen().upload(file.name, file.read_bytes(), "settings")
    screen.upload("q2.csv", adult.tail(900).write_csv().encode()).click("Run the audit")
    assert screen.panel.audit == fr.audit(adult.tail(900), **settings)
    assert "not valid TOML" in screen.upload("a.toml", b"=", "settings").alert
    assert screen.panel.audit == fr.audit(adult.tail(900), **settings)


def test_local_law_144_gives_its_summary_and_the_code_for_its_stages(tmp_path):
    screen = Screen(applicants(400), **RULE, stage=STAGES).click("Issue")
    assert "Give “Data source”" in screen.text
    summary = screen.download("Download the summary as HTML", tmp_path).read_text("utf-8")
    assert "Impact ratio" in summary and "the limit" not in summary
    assert ran(screen, tmp_path) == screen.panel.certificate


def test_the_language_is_the_certificates_and_not_the_panels(adult, tmp_path):
    screen = Screen(adult.head(900), **ADULT).click("Issue", "Notes and appearance")
    screen.enter("Language", "Deutsch").click("Preview")
    assert "Zertifikat über ein Disparitätsaudit" in screen.text and "Language" in screen.text
    assert ran(screen, tmp_path).record.language == "de"


def test_signing_sending_and_verifying(adult, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    screen = Screen(adult, score="score", group="sex", max_distance=0.05, issuer="Model Risk")
    screen.click("Issue", "Sign", "Email", "Make a new key")
    assert screen.alert == "The new key needs a passphrase. Type one under “Key passphrase”."
    screen.enter("Key passphrase", "key secret").click("Make a new key", "Sign and download")
    assert screen.alert.endswith("needs a passphrase. Type it under “Key passphrase”.")
    (tmp_path / "out").mkdir()
    public = screen.download("Download the public key", tmp_path / "out")
    signer = x509.load_pem_x509_certificate(public.read_bytes())
    assert signer.fingerprint(hashes.SHA256()).hex(":").upper() in screen.text

    with mail_server() as server:
        screen.enter("To", "committee@example.org").enter("From", "risk@example.org")
        for name in ("smtp_host", "smtp_port", "smtp_user", "security", "ca_file"):
            screen.send("set", name, str(server.settings[name]))
        screen.enter("Key passphrase", "key secret").click("Sign and download")
        screen.send("send", secret=server.password).click("Send…")
        assert server.messages == [], "nothing goes without a confirming click"
        screen.enter("Distance limit", "0.1").send("send", secret=server.password)
        assert server.messages == [], "a changed certificate is confirmed again"
        assert "UNSIGNED" in screen.click("Send…").text
        screen.enter("Key passphrase", "key secret").click("Sign and download", "Send…")
        screen.enter("Mail password", server.password).click("Confirm and send")
        assert 'Sent to "committee@example.org"' in screen.text
        screen.send("send", secret=server.password)
    (message,) = server.messages
    kept = json.dumps(
        [screen.panel.get_manager_state(), screen.panel._panel_state.values], default=str
    )
    assert "key secret" not in kept and server.password not in kept
    (tmp_path / "r.pdf").write_bytes(message.attachment)
    assert fr.delivery.verify(tmp_path / "r.pdf", trust=public).ok

"""Files of each format version must open whole for ever. Never rewrite one of them."""

import json
import pickle
import tomllib

import nbformat
import numpy as np
import pytest

import fairreport as fr
from fairreport.notebook.exporters import HTMLCertificateExporter
from fairreport.settings.setup import read_policy_file
from tests.tools import FIXTURES

every_version = pytest.mark.parametrize("version", ["v1", "v2"])
V2 = FIXTURES / "v2"


def assert_holds(loaded, written, place="record"):
    """A later version may add keys, but must keep each one that was written."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_holds(loaded[key], value, f"{place}.{key}")
    elif isinstance(written, list):
        for new, old in zip(loaded, written, strict=True):
            assert_holds(new, old, place)
    else:
        assert loaded == written, place


def test_a_version_1_certificate_with_every_section():
    path = FIXTURES / "certificate-v1.json"
    certificate = fr.load(path)
    assert_holds(json.loads(certificate.to_json()), json.loads(path.read_text("utf-8")))
    assert "Local Law 144" in certificate.to_html()


@pytest.mark.parametrize("name", ["certificate-v1.html", "certificate-v1-signed.pdf"])
def test_a_version_1_page_keeps_its_verdict_and_serial(name):
    certificate = fr.load(FIXTURES / name)
    assert certificate.verdict is fr.Verdict.OUTSIDE
    assert f"No. {certificate.record.serial}" in (FIXTURES / "certificate-v1.html").read_text(
        "utf-8"
    )


def test_a_version_1_signature_and_its_numbers_still_verify(adult):
    signed, signer = FIXTURES / "certificate-v1-signed.pdf", FIXTURES / "signer-v1.pem"
    result = fr.delivery.verify(signed, trust=signer, data=adult)
    assert result.ok and result.recomputed, result


def test_a_version_1_policy_file():
    setup = read_policy_file(FIXTURES / "policy-v1.toml")
    assert (setup.policy.score_range, setup.policy.reference) == ((1, 10), {"race": "White"})
    assert (setup.policy.exclude[0].group, setup.policy.max_error_gap) == ("Other", 0.1)
    assert (setup.columns.group, setup.reading.bands) == (("race", "age"), ("age=40",))


@every_version
def test_a_policy_file_with_every_key_keeps_each_value(version):
    path = FIXTURES / version / "every-setting.toml"
    setup, written = read_policy_file(path), tomllib.loads(path.read_text("utf-8"))
    del written["schema_version"]
    loaded = {"columns": setup.columns, "reading": setup.reading}
    loaded = {name: part.model_dump(mode="json") for name, part in loaded.items()}
    assert_holds(setup.policy.model_dump(mode="json") | loaded, written)


def test_a_notebook_saved_by_version_1_exports_and_recomputes(tmp_path):
    notebook = nbformat.read(FIXTURES / "v1" / "saved-outputs.ipynb", 4)
    page, _ = HTMLCertificateExporter().from_notebook_node(notebook)
    (tmp_path / "c.html").write_text(page, "utf-8")
    certificate = fr.load(tmp_path / "c.html")
    assert [each.verdict for each in certificate.audits] == ["within", "outside", "inconclusive"]
    assert (certificate.verdict, certificate.issuer) == ("outside", "Model Risk")
    assert "kept with the notebook" in certificate.notes
    data = FIXTURES / "v1" / "audits" / "two-audits"
    result = fr.delivery.verify(tmp_path / "c.html", data=[data / "first.csv", data / "second.csv"])
    assert result.recomputed, result


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("kind", ["marginal", "joint"])
@every_version
def test_a_pickled_repair_gives_the_same_values(version, kind):
    repair = pickle.loads((FIXTURES / version / f"repair-{kind}.pickle").read_bytes())
    given = json.loads((FIXTURES / version / "repair-results.json").read_text("utf-8"))
    np.testing.assert_allclose(repair.transform(given["rows"]), given[kind], rtol=1e-12)


@pytest.mark.parametrize("kind", ["marginal", "joint"])
def test_a_repair_saved_by_version_2_gives_the_same_values(kind):
    repair = fr.repair.WassersteinRepair.load(V2 / f"repair-{kind}.json")
    given = json.loads((V2 / "repair-results.json").read_text("utf-8"))
    np.testing.assert_allclose(repair.transform(given["rows"]), given[kind], rtol=1e-12)


def test_a_version_2_pdf_verifies_with_its_approver_timestamp_and_policy():
    result = fr.delivery.verify(
        V2 / "signed.pdf",
        trust=[V2 / "issuer.pem", V2 / "approver.pem"],
        signers=2,
        trust_timestamps=V2 / "clock.pem",
        trust_policy=V2 / "committee.pem",
        policy=V2 / "policy.p7m",
        data=V2 / "audits" / "people.csv",
    )
    assert result.ok and result.timestamp and result.signed_policy and result.recomputed, result
    page = V2 / "certificate.html"
    assert fr.load(page) == result.certificate
    assert f"No. {result.certificate.record.serial}" in page.read_text("utf-8")


def test_a_policy_signed_under_version_2_still_binds_a_new_audit():
    audit = fr.audit(V2 / "audits" / "people.csv", policy=V2 / "policy.p7m")
    assert audit.record.signed_policy.signer == "Policy Committee"


def test_a_notebook_saved_by_version_2_exports_with_its_review(tmp_path):
    page, _ = HTMLCertificateExporter().from_notebook_node(
        nbformat.read(V2 / "saved-outputs.ipynb", 4)
    )
    (tmp_path / "c.html").write_text(page, "utf-8")
    certificate = fr.load(tmp_path / "c.html")
    verdicts = ["inconclusive", "outside", "within", "inconclusive"]
    assert [each.verdict for each in certificate.audits] == verdicts
    assert certificate.record.reviews[1].models.candidates[0].name == "fairer"
    data = [V2 / "audits" / f"{name}.csv" for name in ("people", "borrowers", "summary")]
    assert fr.delivery.verify(tmp_path / "c.html", data=data).recomputed

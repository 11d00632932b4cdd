"""Files of each format version must open whole for ever. Never rewrite one of them."""

import json
from pathlib import Path

import pytest

import fairreport as fr
from fairreport.records.setup import read_policy_file

FIXTURES = Path(__file__).parents[1] / "fixtures"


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

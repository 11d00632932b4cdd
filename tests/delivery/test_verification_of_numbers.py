import json

import polars as pl
import pytest

import fairreport as fr
from fairreport.delivery import sign, verify
from fairreport.errors import InputError
from tests.cases import audit_of
from tests.delivery.signers import DATA, certificate, failures, party
from tests.tools import fairreport

FRAME = pl.DataFrame(DATA)


@pytest.fixture
def recomputed(tmp_path):
    def checked(data, audit=None, edit=None, **reading):
        record = json.loads((fr.certify(audit) if audit else certificate()).to_json())
        if edit:
            edit(record["audit"])
        (tmp_path / "certificate.json").write_text(json.dumps(record))
        result = verify(tmp_path / "certificate.json", data=data, **reading)
        assert not result
        return result.recomputed

    return checked


def test_one_changed_score_fails_a_signed_certificate(tmp_path):
    signer, path = party("Model Risk"), tmp_path / "signed.pdf"
    sign(certificate(), signer.p12(tmp_path / "signer.p12"), output=path)
    trust = signer.pem(tmp_path / "signer.pem")
    result = verify(path, trust=trust, data=DATA)
    assert result and result.recomputed
    for score in (DATA["score"][0] + 0.001, None, "high"):
        other = {**DATA, "score": [score, *DATA["score"][1:]]}
        assert failures(verify(path, trust=trust, data=other)) == {"recomputed"}


def test_order_format_and_reading_options_may_differ(recomputed, tmp_path):
    original, other = tmp_path / "original.csv", tmp_path / "other.csv"
    original.write_text(FRAME.write_csv(separator=";") + "Men;0.5\n")
    audit = audit_of(original, separator=";", skip_last=1)
    FRAME.reverse().write_parquet(tmp_path / "other.parquet")
    FRAME.reverse().write_csv(other)
    for data in (original, other, tmp_path / "other.parquet", FRAME):
        assert recomputed(data, audit)
    other.write_text(FRAME.write_csv(separator=";") + "Men;0.5\n" * 2)
    assert not recomputed(other, audit) and recomputed(other, audit, skip_last=2)


def test_spelling_does_not_matter(recomputed):
    mixed = {**DATA, "group": ["WOMEN", *DATA["group"][1:]]}
    assert recomputed(mixed) and recomputed(DATA, audit_of(mixed))
    assert recomputed(FRAME.with_columns(pl.col("group").str.to_uppercase()))
    decided = FRAME.with_columns(hired=pl.col("score") > 0.5)
    audit = fr.audit(decided, group="group", decision="hired")
    assert recomputed(decided.cast({"hired": pl.Int8}), audit)


def test_every_number_is_compared(recomputed):
    def shifted(amount):
        def edit(audit):
            audit["attributes"][0]["groups"][1]["profile"]["mean"] += amount

        return edit

    assert recomputed(DATA, edit=shifted(1e-11))
    check = recomputed(DATA, edit=shifted(1e-8))
    assert not check and "attributes[0].groups[1].profile.mean" in check.message
    assert "caveats" in recomputed(DATA, edit=lambda audit: audit["caveats"].clear()).message


def test_each_audit_needs_its_data_and_each_data_set_an_audit(recomputed):
    part = FRAME.head(500)
    audits = [audit_of(FRAME), audit_of(part), audit_of(part, threshold=0.4)]
    assert recomputed([part, FRAME], audits)
    assert recomputed(FRAME, audits).message.startswith("Audit 2: ")
    assert "No audit was made from data set 2" in recomputed([FRAME, part]).message


def test_the_callers_mistakes_raise(recomputed, tmp_path):
    for data, options in (([], {}), (tmp_path / "absent.csv", {}), (DATA, {"threshold": 0.1})):
        with pytest.raises(InputError):
            recomputed(data, **options)


def test_an_unsigned_file_exits_5_and_still_recomputes(tmp_path):
    path = fr.certify([audit_of(DATA), audit_of(DATA, p=2)]).save(tmp_path / "certificate.json")
    done = fairreport("verify", path, "--data", "-", "--separator", ",", stdin=FRAME.write_csv())
    assert done.returncode == 5 and "Numbers recompute passed" in " ".join(done.stdout.split())

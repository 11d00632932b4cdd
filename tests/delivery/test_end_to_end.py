import io

import polars as pl
import pytest
from PIL import Image

import fairreport as fr
from fairreport.errors import InputError
from tests import cases
from tests.delivery.mail_server import mail_server
from tests.tools import assert_conforms, fairreport, pdf_text

KEY_PASSWORD = {"FAIRREPORT_KEY_PASSWORD": "a long passphrase"}
ADULT = "--score score --group sex --threshold 0.5 --max-distance 0.05".split()  # noqa: SIM905


def logo():
    picture = io.BytesIO()
    Image.new("RGBA", (2400, 300), "#ffcc0080").save(picture, "PNG")
    return picture.getvalue()


@pytest.mark.slow
def test_audit_sign_send_and_verify(adult, adult_csv, tmp_path):
    def run(*arguments, code=0, env=KEY_PASSWORD):
        result = fairreport(*arguments, cwd=tmp_path, env=env)
        assert result.returncode == code, result.stdout + result.stderr
        return " ".join(result.stdout.split())

    run("keygen", "--name", "Model Risk", "-o", "signer.p12")
    signing = ["audit", adult_csv, *ADULT, "--system", "Income model", "--sign", "signer.p12"]
    run(*signing, "-o", "c.json", "-o", "c.pdf", code=2, env={"FAIRREPORT_KEY_PASSWORD": "wrong"})
    assert not (tmp_path / "c.json").exists()
    run(*signing, "-o", "c.pdf")
    with mail_server() as server:
        place = [
            "--smtp-host",
            server.host,
            "--smtp-port",
            server.port,
            "--ca-file",
            server.ca_file,
        ]
        parties = ["--to", "committee@example.org", "--from", "risk@example.org"]
        password = {"FAIRREPORT_SMTP_PASSWORD": server.password}
        run("send", "c.pdf", *parties, *place, "--smtp-user", server.user, env=password)
    received = server.messages[0].attachment
    (tmp_path / "received.pdf").write_bytes(received)
    adult.reverse().write_parquet(tmp_path / "data.parquet")
    said = run("verify", "received.pdf", "--trust", "signer.pem", "--data", "data.parquet")
    assert "Numbers recompute passed" in said and "Income model" in said and "Outside" in said

    def verified(content=received, trust=tmp_path / "signer.pem", data=adult):
        (tmp_path / "t.pdf").write_bytes(content)
        return fr.delivery.verify(tmp_path / "t.pdf", trust=trust, data=data).ok

    assert verified()
    assert not verified(received[:5000] + bytes([received[5000] ^ 1]) + received[5001:])
    assert not verified(received + b"\n")
    assert not verified(
        trust=fr.delivery.keygen("Model Risk", tmp_path / "other.p12", password="")[1]
    )
    nudged = pl.when(pl.int_range(pl.len()) == 7).then(pl.col("score") + 1e-8).otherwise("score")
    assert not verified(data=adult.with_columns(score=nudged))
    run(*signing, "--date", "2020-01-01", "-o", "lapsed.pdf")
    assert "lapsed" in run("verify", "lapsed.pdf", "--trust", "signer.pem", code=5)


def branded():
    audit = cases.certificate("within").audit
    return fr.certify(audit, date="2028-02-29", period="Q4 2027", logo=logo(), accent="FC0")


def test_period_validity_and_branding(tmp_path):
    certificate = branded()
    assert fr.load(certificate.save(tmp_path / "c.pdf")) == certificate
    assert "February 28, 2029" in pdf_text(certificate.to_pdf(), "-l", "1")
    html = certificate.to_html()
    assert "Q4 2027" in html and "--accent: #ffcc00" in html and "--title: #ffcc00" not in html
    assert 'alt="Logo of the issuer"' in html


@pytest.mark.slow
def test_a_branded_and_signed_pdf_conforms(tmp_path):
    key, _ = fr.delivery.keygen("Model Risk", tmp_path / "k.p12", password="")
    fr.delivery.sign(branded(), key, password="", output=tmp_path / "c.pdf")
    assert_conforms(tmp_path / "c.pdf")


@pytest.mark.parametrize(
    "stated, message",
    [
        ({"accent": "red; background: url(x)"}, "#1f3a5f"),
        ({"paper": "legal"}, "'a4' or 'letter'"),
        ({"logo": b"<svg/>"}, "PNG or JPEG"),
        ({"logo": "absent.png"}, "no such file"),
        ({"date": "2026-05-01", "valid_until": "2026-04-30"}, "before the day of issue"),
    ],
)
def test_wrong_particulars(stated, message):
    with pytest.raises(InputError, match=message):
        fr.certify(cases.certificate("within").audit, **stated)

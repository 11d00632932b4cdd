"""Approvers, a real timestamp server, and other programs' signatures."""

import socket
import subprocess
import warnings

import pytest

from fairreport import load
from fairreport.delivery import countersign, draft, sign
from fairreport.errors import InputError, OutputError
from tests.delivery.signers import (
    certificate,
    day,
    party,
    rsa_key,
    time_authority,
    unsigned,
    verified,
)
from tests.delivery.time_server import time_server
from tests.tools import assert_conforms, program

ROOT = party("Root", ca=True)
ISSUER, APPROVER = party("Model Risk", ROOT), party("Board", ROOT, private=rsa_key())
CLOCK = time_authority()


@pytest.fixture(scope="module")
def server():
    with time_server(CLOCK) as running:
        yield running


@pytest.fixture(autouse=True)
def keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ISSUER.p12(tmp_path / "issuer.p12")
    APPROVER.p12(tmp_path / "board.p12")


def approved(server):
    sign(certificate(), "issuer.p12", timestamp=server.address, output="signed.pdf")
    options = {"role": "Genehmigt für den Vorstand", "timestamp": server.address}
    return countersign("signed.pdf", "board.p12", output="approved.pdf", **options)


def test_sign_timestamp_and_countersign(server, tmp_path):
    start, content = day(0), approved(server)
    assert content.startswith((tmp_path / "signed.pdf").read_bytes())
    asked = len(server.asked)
    result = verified(tmp_path, content, [ROOT], [CLOCK], signers=2)
    assert result.ok and result.signers[1].role == "Genehmigt für den Vorstand"
    assert start <= result.signers[0].time <= result.signers[1].time <= day(0)
    assert len(server.asked) == asked
    report = subprocess.run([program("pdfsig"), "-nocert", "approved.pdf"], capture_output=True)
    assert report.stdout.count(b"Signature is Valid.") == 2
    assert draft(content, "d.eml", to="a@example.org", sender="b@example.org").exists()


@pytest.mark.slow
def test_the_files_stay_archival_and_accessible(server):
    approved(server)
    assert_conforms("signed.pdf", "approved.pdf")


@pytest.mark.slow
def test_the_commands(server, command, capsys, tmp_path):
    certificate().save("c.json")
    stamp = ["--timestamp", server.address]
    command("sign", "c.json", "--key", "issuer.p12", "--role", "Author", *stamp, "-o", "s.pdf")
    command("countersign", "s.pdf", "--key", "board.p12", "--role", "Approver", "-o", "a.pdf")
    trust = ["--trust", ROOT.pem(tmp_path / "root.pem"), "--signers", 2]
    trust += ["--trust-timestamps", CLOCK.pem(tmp_path / "clock.pem")]
    assert not command("verify", "a.pdf", *trust)
    said = capsys.readouterr()
    for words in ("Signed by: Model Risk", "Countersigned by: Board", "Approver", "no later than"):
        assert words in said.out
    assert not said.err and command("verify", "s.pdf", *trust) == 5
    assert (
        command("verify", "a.pdf", *trust, "--crl", ROOT.revokes(tmp_path / "l.crl", APPROVER)) == 5
    )
    command("sign", "a.pdf", "--key", "issuer.p12", "-o", "again.pdf")
    assert "Warning: The certificate was already signed" in capsys.readouterr().err


def test_what_cannot_be_countersigned(tmp_path):
    signed = ISSUER.signs()
    for content, key, role, words in (
        (unsigned(), "board.p12", "Approver", "not signed"),
        (signed, "issuer.p12", "Approver", "a key of their own"),
        (signed + b"\n", "board.p12", "Approver", "1 byte was added"),
        (signed, "board.p12", "One\nTwo", "one line"),
        (signed, "board.p12", " ", "one line"),
    ):
        with pytest.raises(InputError, match=words):
            countersign(content, key, role=role, output="a.pdf")
    (tmp_path / "s.pdf").write_bytes(signed)
    with pytest.raises(InputError, match="input"):
        countersign("s.pdf", "board.p12", role="Approver", output="s.pdf", overwrite=True)
    assert not (tmp_path / "a.pdf").exists()
    with pytest.warns(UserWarning, match="use countersign"):
        sign(load("s.pdf"), "board.p12")


@pytest.mark.slow
def test_a_key_that_ends_before_the_certificate_gets_a_warning(server, tmp_path):
    short = party("Model Risk", days=(-1, 30)).p12(tmp_path / "short.p12")
    with pytest.warns(UserWarning, match=f"expires on {day(30).date()}.*Add `timestamp`"):
        sign(certificate(), short)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        sign(certificate(), short, timestamp=server.address)


@pytest.mark.slow
def test_a_failed_timestamp_writes_nothing_and_asks_nobody_else(server, tmp_path):
    server.asked.clear()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, error, words in (
            (server.address + "moved", OutputError, "status 302"),
            (server.address + "page", OutputError, "did not answer with a timestamp"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", OutputError, "cannot be reached"),
            ((tmp_path / "reply").as_uri(), InputError, "RFC 3161"),
        ):
            with pytest.raises(error, match=words):
                sign(certificate(), "issuer.p12", timestamp=address, output="s.pdf")
    assert server.asked == ["/moved", "/page"] and not (tmp_path / "s.pdf").exists()


@pytest.mark.slow
def test_poppler_can_sign_first_or_second(tmp_path):
    def run(name, *words):
        subprocess.run([program(name), *words], check=True, capture_output=True)

    def by_poppler(content):
        (tmp_path / "in.pdf").write_bytes(content)
        options = ["-nick", "key", "-reason", "Approver", "in.pdf", "out.pdf"]
        run("pdfsig", "-nssdir", "sql:.", "-add-signature", *options)
        return (tmp_path / "out.pdf").read_bytes()

    run("certutil", "-N", "-d", "sql:.", "--empty-password")
    run("pk12util", "-d", "sql:.", "-i", APPROVER.p12(tmp_path / "nss.p12", "x"), "-W", "x")
    second = verified(tmp_path, by_poppler(ISSUER.signs()), [ROOT], signers=2)
    assert second.ok and (second.signers[1].name, second.signers[1].role) == ("Board", "Approver")
    first = by_poppler(unsigned())
    assert second.pages and verified(tmp_path, first, [ROOT]).pages
    with pytest.warns(UserWarning, match="no room"):
        both = countersign(first, "issuer.p12", role="Author")
    assert verified(tmp_path, both, [ROOT], signers=2)
    between, last = by_poppler(sign(certificate(), "issuer.p12")), party("Legal", ROOT)
    three = countersign(between, last.p12(tmp_path / "legal.p12"), role="Counsel")
    result = verified(tmp_path, three, [ROOT], signers=3)
    assert result.ok and result.pages, result

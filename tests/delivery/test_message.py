"""What a message says, and what is refused before one is made."""

import email
import email.policy
import html
import io
import json
from email.header import decode_header, make_header
from functools import cache

import pypdf
import pytest

import fairreport as fr
from fairreport.delivery import draft, keygen, sign
from fairreport.errors import InputError
from fairreport.report.build import build_document
from tests.cases import certificate

PARTIES = {"to": "audit@example.org", "sender": "risk@example.org"}
BREAKS = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029"]
ENCODED_BREAK = "=?utf-8?q?x=0D=0ABcc:_outsider@example.org?="
HEADERS = ["X-Unsent", "From", "To", "Subject", "MIME-Version", "Content-Type"]


@cache
def pdf():
    return certificate("decisions").to_pdf()


@pytest.fixture
def drafted(tmp_path):
    def read_back(source=None, **changes):
        content = draft(source or pdf(), tmp_path / "d.eml", **PARTIES | changes).read_bytes()
        assert content.isascii() and max(map(len, content.split(b"\r\n"))) <= 998
        return email.message_from_bytes(content, policy=email.policy.default)

    return read_back


def bodies(message):
    text, page = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
    return text, html.unescape(page)


def test_a_draft_is_unsent_and_keeps_its_hidden_copies(drafted):
    message = drafted(bcc="board@example.org")
    assert (message["X-Unsent"], message["Bcc"]) == ("1", "board@example.org")
    assert [part.get_content() for part in message.iter_attachments()] == [pdf()]


def test_the_bodies_give_the_verdict_of_the_whole_certificate(drafted):
    both = fr.certify(
        [certificate(name).audit for name in ("within", "decisions")], system="Hiring"
    )
    document, message = build_document(both.record), drafted(both.to_pdf())
    assert message["Subject"].startswith("Outside the limit: ")
    for body in bodies(message):
        assert "Outside the limit" in body and "Within the limit" not in body
        assert document.banner.sentence in body and document.serial in body
        assert body.index(document.summary.next_step.text) < body.index("is attached as")
        assert all(value in body for _, value in document.particulars.items)
        assert "is not signed" in body and "carries a digital signature" not in body


def test_only_an_intact_signature_is_called_one(drafted, tmp_path):
    key, _ = keygen("Model Risk", tmp_path / "signer.p12", password="")
    signed = sign(certificate("decisions"), key, password="")
    for body in bodies(drafted(signed)):
        assert "carries a digital signature" in body and "--trust signer.pem" in body
        for words in ("prove nothing", "Adobe Reader", "fairreport panel", "fairreport verify"):
            assert words in body
        assert "not signed" not in body and "verified" not in body.lower()
    for changed in (signed + b"\n", signed.replace(b"%PDF-1.7", b"%PDF-1.6", 1)):
        with pytest.raises(InputError, match="changed after it was signed"):
            drafted(changed)


@pytest.mark.parametrize("field", ["to", "sender", "cc", "bcc"])
def test_an_address_with_a_line_break_is_refused(drafted, field):
    for line_break in BREAKS:
        with pytest.raises(InputError, match="line break"):
            drafted(**{field: f"Audit{line_break}Bcc: <outsider@example.org>"})


def test_no_text_adds_a_header(drafted, tmp_path):
    text = "".join(f"x{line_break}Bcc: y" for line_break in BREAKS) + f" {ENCODED_BREAK} <script>"
    content = fr.certify(certificate("decisions").audit, system=text, issuer=text).to_pdf()
    path = tmp_path / f"a\r\nBcc: b\u2028{ENCODED_BREAK}.pdf"
    path.write_bytes(content)
    name = f'"{ENCODED_BREAK.replace("@", " ")}" <audit@example.org>'
    for subject in (None, text, ENCODED_BREAK):
        message = drafted(path, subject=subject)
        assert message.keys() == HEADERS and ENCODED_BREAK in message["Subject"]
        assert not any("Bcc" in part or part.defects for part in message.walk())
        assert "<script>" not in message.get_body(["html"]).get_content()
        (attachment,) = message.iter_attachments()
        assert attachment.get_filename().isprintable() and attachment.get_content() == content
    assert drafted(to=name).keys() == HEADERS


def test_names_in_any_script(drafted, tmp_path):
    path = tmp_path / "Prüfbericht 审计.pdf"
    path.write_bytes(pdf())
    long, subject = "Risk, " * 20 + "Europe", "Résultat de l’audit 审计 " * 8 + "fin"
    message = drafted(
        path,
        to=f'"Révision, 审计" <audit@example.org>; "{long}" <legal@example.org>',
        sender="Contrôle des modèles et des risques de crédit à la consommation <risk@example.org>",
        cc="board@bücher.example.org",
        subject=subject,
    )
    assert [address.display_name for address in message["To"].addresses] == ["Révision, 审计", long]
    sender = str(make_header(decode_header(dict(message.raw_items())["From"])))
    assert sender.startswith("Contrôle des modèles et des risques de crédit à la consommation")
    assert (message["Cc"], message["Subject"]) == ("board@xn--bcher-kva.example.org", subject)
    assert next(message.iter_attachments()).get_filename() == path.name


@pytest.mark.parametrize(
    "address",
    [
        *("audit@corp.local", "root@localhost", "audit@mailhub", "audit@eu--1.example.org"),
        *("Postmaster@example.org", "o'brien+q1@example.org", f"{'a' * 80}@example.org"),
        *("J. Doe <doe@example.org>", "Müller <m@example.org>", "audit@xn--ls8h.example.org"),
    ],
)
def test_an_unusual_address_is_kept_as_typed(drafted, address):
    (mailbox,) = drafted(to=address)["To"].addresses
    assert address in (mailbox.addr_spec, f"{mailbox.display_name} <{mailbox.addr_spec}>")


@pytest.mark.parametrize(
    "address",
    [
        *("", [], 7, "audit", "audit@", "@example.org", "a..b@example.org", "Audit <a@example.org"),
        *("a@example.org b@example.org", "a@example.org <b@example.org>"),
        *('"a b"@example.org', "a.@example.org", "a@b@example.org", "é e@example.org"),
        *("révision@example.org", "audit@straße.example.org"),
    ],
)
def test_an_unclear_address_is_refused(drafted, address):
    with pytest.raises(InputError):
        drafted(to=address)


def blank_pdf(record=None):
    writer, content = pypdf.PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 100)
    if record:
        writer.add_attachment("certificate.json", json.dumps(record).encode())
    writer.write(content)
    return content.getvalue()


def test_only_a_whole_and_consistent_certificate_is_sent(drafted, tmp_path):
    altered = json.loads(certificate("decisions").to_json())
    altered["audit"]["verdict"] = "within"
    for content, words in [
        (pdf()[: len(pdf()) // 2], "incomplete PDF"),
        (pdf()[:-3], "incomplete PDF"),
        (blank_pdf(), "not a fairreport certificate"),
        (blank_pdf(altered), "has been altered"),
        (certificate("decisions").to_json().encode(), "is not a PDF"),
        (tmp_path / "absent.pdf", "cannot be read"),
    ]:
        with pytest.raises(InputError, match=words):
            drafted(content)
    assert not list(tmp_path.iterdir())


def test_a_draft_never_replaces_its_pdf(tmp_path):
    path = tmp_path / "c.pdf"
    path.write_bytes(pdf())
    with pytest.raises(InputError, match="is an input"):
        draft(path, path, **PARTIES)

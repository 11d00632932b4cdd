"""Each signature prints a block, and a block that is not its signer's never verifies as clean."""

import io
import re
import subprocess
from dataclasses import replace
from datetime import date
from functools import cache

import pypdf
import pytest
from pyhanko import stamp
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers

import fairreport as fr
from fairreport.delivery import blocks, countersign, draft, sign, signing
from fairreport.delivery.signing import SigningWarning, add_signature
from fairreport.errors import InputError
from fairreport.report.writers import pdf
from tests import cases
from tests.delivery.edits import edited, pdf_object
from tests.delivery.signers import certificate, failures, party, unsigned, verified
from tests.tools import assert_conforms, pdf_text, program

ISSUER, BOARD, LEGAL = party("Model Risk"), party("Επιτροπή Ελέγχου"), party("Юридический отдел")
EVERYONE = [ISSUER, BOARD, LEGAL]
PARTIES = {"to": "a@example.org", "sender": "b@example.org"}


@cache
def blank():
    return blocks.pdf_to_sign(certificate().record, 3)


def signs(signer, content, role=None):
    return add_signature(content, signer.signer, role, record=certificate().record)


@cache
def issued():
    return signs(ISSUER, blank(), "Author")


@cache
def approved():
    return signs(BOARD, issued(), "Chair")


def page_one(content):
    return " ".join(pdf_text(content, "-l", "1", "-raw").split())


def place(writer, number):
    return writer.root["/AcroForm"]["/Fields"][number].get_object()


def in_turn(folder, made):
    files = [sign(made, ISSUER.p12(folder / "0.p12"), role="Author")]
    for number, (signer, role) in enumerate(((BOARD, "Chair"), (LEGAL, "Counsel #1 *[x]*")), 1):
        files.append(countersign(files[-1], signer.p12(folder / f"{number}.p12"), role=role))
    return files


def test_each_signer_has_a_block_and_earlier_signatures_hold(tmp_path):
    first, _, content = in_turn(tmp_path, certificate())
    assert content.startswith(first) and "Chair" not in page_one(first)
    text, today = page_one(content), date.today()
    for words in ("Model Risk Author", "Επιτροπή Ελέγχου Chair", "отдел Counsel #1 *[x]*"):
        assert words in text
    day = f"{today:%B} {today.day}, {today.year}"
    assert text.count(f"Signed on {day}") == 1 and text.count(f"Countersigned on {day}") == 2
    for signer in EVERYONE:
        command = [program("openssl"), "x509", "-noout", "-fingerprint", "-sha256", "-in"]
        said = subprocess.check_output([*command, signer.pem(tmp_path / "k.pem")], text=True)
        fingerprint = said.strip().partition("=")[2]
        assert f"{fingerprint[:47]} {fingerprint[48:]}" in text
    for words in ("proves nothing", "Adobe Reader", "fairreport panel", "fairreport verify"):
        assert words in text
    assert "Unsigned" not in text
    result = verified(tmp_path, content, EVERYONE, signers=3)
    assert result.ok and result.pages.status == "passed", result
    report = subprocess.run(
        [program("pdfsig"), "-nocert", tmp_path / "received.pdf"], capture_output=True
    )
    assert report.stdout.count(b"Signature is Valid.") == 3


def test_an_unsigned_copy_says_so():
    assert "Unsigned copy." in page_one(unsigned()) and "Unsigned copy." in certificate().to_html()
    assert "/AcroForm" not in pypdf.PdfReader(io.BytesIO(unsigned())).root_object


def test_an_unknown_approvers_true_block_fails_nothing_and_counts_for_nothing(tmp_path):
    result = verified(tmp_path, approved(), [ISSUER])
    assert result.ok and result.pages and "counts for nothing" in result.notes[0]
    assert failures(verified(tmp_path, approved(), [ISSUER], signers=2)) == {"trusted"}


@pytest.mark.parametrize("part", ["heading", "name", "role", "fingerprint"])
@pytest.mark.slow
def test_a_block_that_misstates_its_signature_fails(part, tmp_path, monkeypatch):
    before, true_block = issued(), blocks.signer_block
    with monkeypatch.context() as patch:
        lie = {part: "AA:BB"}
        patch.setattr(blocks, "signer_block", lambda *a, **k: replace(true_block(*a, **k), **lie))
        by_issuer, by_approver = signs(ISSUER, blank()), signs(BOARD, before, "Chair")
    for content, number in ((by_issuer, 1), (by_approver, 2)):
        result = verified(tmp_path, content, EVERYONE)
        assert failures(result) == {"pages"} and f"signature {number}" in result.pages.message
    assert failures(verified(tmp_path, by_approver, [ISSUER])) == {"whole_file"}
    with pytest.raises(InputError, match="not its signer's"):
        draft(by_approver, tmp_path / "d.eml", **PARTIES)


def stamped(content, signer, number, box=None):
    """By another program, which draws what it likes."""
    name = f"Certificate signature {number}"
    return (
        signers.PdfSigner(
            signers.PdfSignatureMetadata(name),
            signer.signer,
            stamp_style=stamp.TextStampStyle(stamp_text="Within the limit"),
            new_field_spec=box and fields.SigFieldSpec(name, box=box),
        )
        .sign_pdf(IncrementalPdfFileWriter(io.BytesIO(content)))
        .getvalue()
    )


def test_another_programs_drawing_in_a_place_is_never_confirmed(tmp_path):
    assert failures(verified(tmp_path, stamped(blank(), ISSUER, 1), EVERYONE)) == {"pages"}
    content = stamped(issued(), BOARD, 2)
    result = verified(tmp_path, content, EVERYONE)
    assert result.ok and result.pages.status == "not checked"
    assert failures(verified(tmp_path, content, [ISSUER])) == {"whole_file"}


def test_a_block_from_other_software_passes_only_if_it_is_the_same(tmp_path, monkeypatch):
    before, version, true_block = issued(), pdf.version, blocks.signer_block
    with monkeypatch.context() as patch:
        patch.setattr(pdf, "version", lambda name: "2.0" if name == "babel" else version(name))
        same = signs(BOARD, before, "Chair")
        patch.setattr(
            blocks, "signer_block", lambda *a, **k: replace(true_block(*a, **k), role="Head")
        )
        other = signs(BOARD, before, "Chair")
    assert verified(tmp_path, same, [ISSUER]).pages.status == "passed"
    assert verified(tmp_path, other, EVERYONE).pages.status == "not checked"
    assert failures(verified(tmp_path, other, [ISSUER])) == {"whole_file"}


def setting(number, key, source):
    def edit(writer):
        place(writer, number)[key] = pdf_object(source)
        writer.update_container(place(writer, number))

    return edit


def paint_the_last_place(writer):
    reference = place(writer, 2)["/AP"].raw_get("/N").reference
    entries = dict(reference.get_object())
    drawing = generic.StreamObject(entries, stream_data=b"0 0 99 20 re f")
    writer.objects[reference.generation, reference.idnum] = drawing


EDITS = {
    "a block that nobody signed": paint_the_last_place,
    "a signature that is none": setting(2, "/V", b"<< /ByteRange [0 1 2 3] >>"),
    "a place over the page": setting(1, "/Rect", b"[0 0 595 842]"),
    "a place in the margin": setting(1, "/Rect", b"[300 2 500 16]"),
    "a caption": setting(0, "/MK", b"<< /CA (Within the limit) >>"),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_place_cannot_be_altered_before_or_after_signing(name, tmp_path):
    before = signs(ISSUER, edited(blank(), EDITS[name]))
    assert not verified(tmp_path, before, EVERYONE).ok
    after = signs(BOARD, edited(issued(), EDITS[name]), "Chair")
    assert failures(verified(tmp_path, after, EVERYONE)) == {"whole_file"}


def test_a_stranger_cannot_make_a_place_of_their_own(tmp_path, monkeypatch):
    box, before = (100, 2, 300, 16), issued()
    spec = fields.SigFieldSpec("Certificate signature 4", box=box)
    content = edited(before, lambda writer: fields.append_signature_field(writer, spec))
    own = blocks.places_in(pypdf.PdfReader(io.BytesIO(content)))[-1]
    monkeypatch.setattr(signing, "_free_place", lambda _: own)
    assert failures(verified(tmp_path, signs(BOARD, content, "Chair"), [ISSUER])) == {"whole_file"}


def test_a_stripped_signature_takes_its_block_along_or_fails(tmp_path):
    assert "Chair" not in page_one(approved()[: len(issued())])
    assert "Author" not in page_one(issued()[: len(blank())])

    def unsign(writer):
        del place(writer, 1)["/V"]
        writer.update_container(place(writer, 1))

    writer, resaved = pypdf.PdfWriter(clone_from=io.BytesIO(issued())), io.BytesIO()
    blocks.places_in(writer)[0].pop("/V").get_object().clear()
    writer.write(resaved)
    assert "Author" in page_one(resaved.getvalue()) and b"/ByteRange" not in resaved.getvalue()
    for content in (blank(), resaved.getvalue(), edited(approved(), unsign)):
        assert not verified(tmp_path, content, EVERYONE).ok
        with pytest.raises(InputError):
            draft(content, tmp_path / "d.eml", **PARTIES)


def test_an_approver_without_a_place_is_warned_and_counts(tmp_path):
    content = sign(certificate(), ISSUER.p12(tmp_path / "0.p12"), approvers=0)
    with pytest.warns(SigningWarning, match="no room"):
        content = countersign(content, BOARD.p12(tmp_path / "1.p12"), role="Chair")
    result = verified(tmp_path, content, EVERYONE, signers=2)
    assert result.ok and result.pages and "Chair" not in page_one(content)
    for wrong in (-1, 20, "2", True):
        with pytest.raises(InputError, match="0 to 19"):
            sign(certificate(), tmp_path / "0.p12", approvers=wrong)


def test_the_longest_name_and_role_are_printed_whole():
    name, role = "Wide Models " * 5 + "Unit", "Member of the Committee " * 4 + "Last"
    text = page_one(signs(party(name), blank(), role))
    assert name in text and role in text and len(re.findall(r"(\w\w:){15}\w\w", text)) == 2


@pytest.mark.slow
def test_there_can_be_room_for_every_approver(tmp_path):
    content = sign(certificate(), ISSUER.p12(tmp_path / "0.p12"), approvers=19)
    for number in range(19):
        content = signs(party(f"Member {number}"), content, "Approver")
    assert pdf_text(content).count("Countersigned on") == 19
    result = verified(tmp_path, content, [ISSUER])
    assert result.ok and result.pages, result


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.BUILDERS)
def test_every_kind_of_certificate_has_room(name, tmp_path):
    content = sign(cases.certificate(name), ISSUER.p12(tmp_path / "0.p12"))
    result = verified(tmp_path, content, [ISSUER])
    assert result.pages.status == "passed", result


@pytest.mark.slow
def test_the_file_is_archival_and_accessible_after_each_signature(tmp_path):
    made = fr.certify(certificate().audit, language="de")
    paths = [tmp_path / f"{number}.pdf" for number in range(3)]
    for path, content in zip(paths, in_turn(tmp_path, made), strict=True):
        path.write_bytes(content)
    assert "Gegengezeichnet am" in page_one(content)
    assert_conforms(*paths)


@pytest.mark.parametrize("approvers", [0, 3])
def test_the_command_keeps_room_for_as_many_approvers_as_asked(
    approvers, command, tmp_path, monkeypatch
):
    monkeypatch.setenv("FAIRREPORT_KEY_PASSWORD", "a long passphrase")
    key, _ = fr.delivery.keygen("Model Risk", tmp_path / "key.p12", password="a long passphrase")
    plain, signed = certificate().save(tmp_path / "c.json"), tmp_path / "signed.pdf"
    command("sign", plain, "--key", key, "--approvers", str(approvers), "-o", signed)
    assert len(pypdf.PdfReader(signed).get_fields()) == 1 + approvers

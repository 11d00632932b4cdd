"""After signing, only signatures, timestamps and validation data may be added."""

import io
from functools import cache

import pytest
from pyhanko import stamp
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from pyhanko.sign.validation import DocumentSecurityStore

import fairreport as fr
from fairreport.errors import InputError
from tests.delivery.edits import annotate, attachment, edited, first_page, pdf_object, updated
from tests.delivery.signers import certificate, failures, party, time_authority, unsigned, verified

ISSUER, APPROVER, CLOCK = party("Model Risk"), party("Board"), time_authority()
VERDICT, MARGIN = (40, 560, 400, 680), (300, 2, 500, 16)


@cache
def signed():
    return ISSUER.signs()


def writer_of(content):
    return IncrementalPdfFileWriter(io.BytesIO(content))


def with_mark(content, box, by=APPROVER, **details):
    return (
        signers.PdfSigner(
            signers.PdfSignatureMetadata("Mark", **details),
            by.signer,
            stamp_style=stamp.TextStampStyle(stamp_text="Within the limit"),
            new_field_spec=fields.SigFieldSpec("Mark", box=box),
        )
        .sign_pdf(writer_of(content))
        .getvalue()
    )


def with_timestamp(content):
    return (
        signers.PdfTimeStamper(CLOCK.clock()).timestamp_pdf(writer_of(content), "sha256").getvalue()
    )


def with_validation_data(content):
    stream = io.BytesIO(content)
    DocumentSecurityStore.add_dss(stream, None, certs=[CLOCK.signer.signing_cert])
    return stream.getvalue()


def text_field(writer):
    field = b"<< /Subtype /Widget /FT /Tx /T (Verdict) /Rect [300 2 500 16] >>"
    writer.root["/AcroForm"]["/Fields"].append(annotate(writer, field))
    writer.update_container(writer.root["/AcroForm"]["/Fields"])


def retitle(writer):
    info = writer.trailer["/Info"]
    info["/Title"] = generic.TextStringObject("Within the limit")
    writer.update_container(info)


def described_anew(content):
    """In the XMP alone, which every save writes anew."""
    added = edited(content, lambda writer: writer.update_root())[len(content) :]
    assert b">Outside the limit" in added
    return content + added.replace(b">Outside the limit", b">Within  the limit")


def empty_field(box):
    return lambda writer: fields.append_signature_field(writer, fields.SigFieldSpec("New", box=box))


def opening_action(writer):
    writer.root["/OpenAction"] = pdf_object(b"<< /S /Named /N /LastPage >>")
    writer.update_root()


def field_with_action(content):
    def edit(writer):
        empty_field(None)(writer)
        action = pdf_object(b"<< /PO << /S /Named /N /LastPage >> >>")
        writer.root["/AcroForm"]["/Fields"][-1].get_object()["/AA"] = action

    details = signers.PdfSignatureMetadata("New")
    return signers.sign_pdf(writer_of(edited(content, edit)), details, APPROVER.signer).getvalue()


def unlisted_page(content):
    """No index lists it, but a viewer that repairs the file would show it."""
    holder, key = first_page(writer_of(content))
    stray = b"%d 0 obj\n<< /Length 0 >>\nstream\n\nendstream\nendobj\n" % holder.raw_get(key).idnum
    end = content[content.rindex(b"startxref") :]
    return with_validation_data(content + stray + end)


NOTE = b"<< /Subtype /FreeText /Rect [40 560 400 680] /Contents (Within the limit) >>"
CHANGES = {
    "page": lambda pdf: updated(pdf, first_page, b""),
    "attachment": lambda pdf: updated(pdf, attachment, b"{}"),
    "annotation": lambda pdf: edited(pdf, lambda writer: annotate(writer, NOTE)),
    "signature over the verdict": lambda pdf: with_mark(pdf, VERDICT),
    "empty field over the verdict": lambda pdf: edited(pdf, empty_field(VERDICT)),
    "empty hidden field": lambda pdf: edited(pdf, empty_field(None)),
    "form field": lambda pdf: edited(pdf, text_field),
    "title": lambda pdf: edited(pdf, retitle),
    "description": described_anew,
    "opening action": lambda pdf: edited(pdf, opening_action),
    "field with an action": field_with_action,
    "unlisted page": unlisted_page,
}
SAID = {
    "signature over the verdict": "over the text of page 1",
    "title": "document properties",
    "description": "document properties",
    "field with an action": "runs an action",
}
COVERS = {
    "alone": lambda pdf: pdf,
    "then signed": lambda pdf: party("Deputy").signs(pdf),
    "then given data": with_validation_data,
}
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in list(COVERS)[1:]]


@pytest.mark.parametrize("cover", ["alone", *SLOW])
@pytest.mark.parametrize("change", CHANGES)
def test_any_other_change_is_refused(change, cover, tmp_path):
    result = verified(tmp_path, COVERS[cover](CHANGES[change](signed())), [ISSUER, APPROVER])
    assert failures(result) == {"whole_file"} and result.certificate is None
    assert (
        SAID.get(change, "Something other than") in result.whole_file.message or "empty" in change
    )


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_second_signature_is_refused_by_all(change, tmp_path):
    content = CHANGES[change](party("Deputy").signs(signed()))
    assert failures(verified(tmp_path, content, [ISSUER, APPROVER])) == {"whole_file"}
    with pytest.raises(InputError):
        fr.delivery.countersign(content, party("Third").p12(tmp_path / "k.p12"), role="Approver")
    with pytest.raises(InputError):
        fr.delivery.draft(content, tmp_path / "d.eml", to="a@example.org", sender="b@example.org")


def test_a_form_that_the_issuer_left_cannot_be_filled(tmp_path):
    def form(writer):
        fields.append_signature_field(writer, fields.SigFieldSpec("Approver"))
        text_field(writer)

    def fill_text(writer):
        (field,) = (
            field.get_object()
            for field in writer.root["/AcroForm"]["/Fields"]
            if field.get_object()["/FT"] == "/Tx"
        )
        field["/V"] = generic.TextStringObject("Within the limit")
        writer.update_container(field)

    issued = ISSUER.signs(edited(unsigned(), form))
    details = signers.PdfSignatureMetadata("Approver")
    approved = signers.sign_pdf(writer_of(issued), details, APPROVER.signer).getvalue()
    # The signatures are in order, but a text field is no part of a certificate.
    assert failures(verified(tmp_path, approved, [ISSUER, APPROVER], signers=2)) == {"pages"}
    filled = APPROVER.signs(edited(issued, fill_text))
    assert failures(verified(tmp_path, filled, [ISSUER, APPROVER])) == {"whole_file"}


def test_an_approver_may_sign_a_field_that_the_issuer_left(tmp_path):
    issued, details = (
        ISSUER.signs(edited(unsigned(), empty_field(None))),
        signers.PdfSignatureMetadata("New"),
    )
    approved = signers.sign_pdf(writer_of(issued), details, APPROVER.signer).getvalue()
    result = verified(tmp_path, approved, [ISSUER, APPROVER], signers=2)
    assert result.ok and result.pages


@pytest.mark.parametrize("printed", [False, True])
def test_signatures_timestamps_and_validation_data_are_accepted(printed, tmp_path):
    content = (
        fr.delivery.sign(certificate(), ISSUER.p12(tmp_path / "k.p12")) if printed else signed()
    )
    for add in (with_timestamp, APPROVER.signs, with_validation_data):
        content = add(content)
        result = verified(tmp_path, content, [ISSUER], [CLOCK])
        assert (
            result.ok and result.pages and result.timestamp and result.certificate == certificate()
        ), result
    for extra in (b"\n\n", b"x", b"% a comment\n%%EOF\n"):
        assert failures(verified(tmp_path, content + extra, [ISSUER])) == {"whole_file"}


@pytest.mark.slow
def test_a_mark_needs_a_trusted_signer_and_a_place_without_text(tmp_path):
    marked = with_mark(signed(), MARGIN)
    for content in (marked, with_mark(unsigned(), MARGIN, ISSUER)):
        result = verified(tmp_path, content, [ISSUER, APPROVER])
        # This mark says "Within the limit".
        assert result.ok and result.pages.status == "not checked"
        assert "Page 1 has a visible signature" in result.pages.message
    assert "do not trust" in verified(tmp_path, marked, [ISSUER]).whole_file.message
    assert failures(verified(tmp_path, with_mark(unsigned(), VERDICT, ISSUER), [ISSUER])) == {
        "pages"
    }


@pytest.mark.slow
def test_an_issuer_may_forbid_further_signatures(tmp_path):
    final = with_mark(
        unsigned(), None, ISSUER, certify=True, docmdp_permissions=fields.MDPPerm.NO_CHANGES
    )
    result = verified(tmp_path, with_timestamp(final), [ISSUER])
    assert result.ok and result.pages
    with pytest.raises(InputError, match="cannot be signed"):
        fr.delivery.countersign(final, APPROVER.p12(tmp_path / "k.p12"), role="Approver")

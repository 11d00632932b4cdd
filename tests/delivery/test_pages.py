"""A signed file whose pages say one thing, and whose record another."""

import io
import json
import shutil

import polars as pl
import pypdf
import pytest
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers
from pypdf.generic import ArrayObject, NameObject, RectangleObject

import fairreport as fr
from fairreport.delivery.tampering import compare_pages
from fairreport.errors import InputError
from fairreport.report.build import build_document
from fairreport.report.wording import translation
from fairreport.report.writers import pdf
from tests import cases
from tests.delivery.edits import annotate, attachment, edited, first_page, pdf_object, updated
from tests.delivery.signers import DATA, certificate, failures, party, unsigned, verified
from tests.tools import fairreport, pdf_text

SIGNER = party("Model Risk")
PAINT = b"\n1 1 1 rg 0 0 600 850 re f 0 g BT /f0 60 Tf 150 500 Td (PASSED) Tj ET"


def misprinted(old, new):
    """The record's own PDF, with some of the words on its pages replaced."""
    record = certificate().record
    words = json.dumps(build_document(record), default=pdf._to_json_object, ensure_ascii=False)
    assert old in words
    attached = {"record": record.to_json(), "attachment": "certificate.json"}
    return pdf.typeset(
        "pdf/certificate.typ", json.loads(words.replace(old, new)), record, **attached
    )


def painted(content=None):
    content = content or unsigned()
    drawing = pypdf.PdfReader(io.BytesIO(content)).pages[0].get_contents().get_data()
    return updated(content, first_page, drawing + PAINT)


def rewritten(edit):
    """Saved whole by another program, which numbers the objects anew."""
    writer, output = pypdf.PdfWriter(clone_from=io.BytesIO(unsigned())), io.BytesIO()
    edit(writer)
    writer.write(output)
    return output.getvalue()


def swap_pages(writer):
    kids = writer.root_object["/Pages"]["/Kids"]
    writer.root_object["/Pages"][NameObject("/Kids")] = ArrayObject([kids[0], *kids[:0:-1]])


def page(writer, number=0):
    return writer.root["/Pages"]["/Kids"][number].get_object()


def setting(find, key, source):
    def edit(writer):
        holder = find(writer)
        holder[key] = pdf_object(source)
        writer.update_container(holder)

    return lambda: edited(unsigned(), edit)


def font(writer):
    return next(iter(page(writer)["/Resources"]["/Font"].values())).get_object()


def annotated(source):
    return lambda: edited(unsigned(), lambda writer: annotate(writer, source))


def field_on_no_page(writer):
    field = pdf_object(b"<< /Subtype /Widget /FT /Sig /T (Mark) /Rect [0 0 600 850] >>")
    field["/P"] = writer.root["/Pages"]["/Kids"].raw_get(0)
    fields = generic.ArrayObject([writer.add_object(field)])
    writer.root["/AcroForm"] = generic.DictionaryObject({generic.NameObject("/Fields"): fields})
    writer.update_root()


def unlisted_page():
    """No index lists it, but a viewer that repairs the file would show it."""
    holder, key = first_page(IncrementalPdfFileWriter(io.BytesIO(unsigned())))
    stray = (
        b"\n%d 0 obj\n<< /Length 0 >>\nstream\n\nendstream\nendobj\n" % holder.raw_get(key).idnum
    )
    return unsigned() + stray + unsigned()[unsigned().rindex(b"startxref") :]


def other_pages(**particulars):
    other = fr.certify(certificate().audit, **particulars).to_pdf()
    return updated(other, attachment, certificate().to_json().encode())


def catalog_of(writer):
    return writer.root


CORNER = b"/Rect [300 2 500 16]"
FORGERIES = {
    "painted over": (painted, "Page 1"),
    "another system": (lambda: other_pages(system="Another model"), "Page 1"),
    "another name": (lambda: misprinted("Credit model 4.2", "Credit model 4.3"), "Page 1"),
    "another verdict": (lambda: misprinted("Outside the limit", "Within the limit"), "Page 1"),
    "another figure": (lambda: misprinted("0.050", "0.950"), "Page 1"),
    "page removed": (lambda: rewritten(lambda writer: writer.remove_page(2)), "The file has"),
    "page added": (lambda: rewritten(lambda writer: writer.add_blank_page()), "The file has"),
    "pages swapped": (lambda: rewritten(swap_pages), "Page 2"),
    "last page blank": (lambda: updated(unsigned(), lambda x: (page(x, -1), "/Contents"), b""), ""),
    "pages not counted": (setting(lambda x: x.root["/Pages"], "/Count", b"1"), ""),
    "cropped": (setting(page, "/CropBox", b"[0 0 595 300]"), "Page 1"),
    "cropped from above": (setting(lambda x: x.root["/Pages"], "/CropBox", b"[0 0 9 9]"), "Page 1"),
    "turned": (setting(lambda x: page(x, 1), "/Rotate", b"180"), "Page 2"),
    "other letters": (setting(font, "/Encoding", b"/Identity-V"), "Page 1"),
    "note on the text": (
        annotated(b"<< /Subtype /FreeText /Rect [40 560 400 680] >>"),
        "lies over",
    ),
    "note in the margin": (annotated(b"<< /Subtype /FreeText %s >>" % CORNER), "Page 1"),
    "note of no size": (annotated(b"<< /Subtype /Text /Rect [9 9 9 9] >>"), "Page 1"),
    "link": (annotated(b"<< /Subtype /Link /Border [0 0 99] %s >>" % CORNER), "Page 1"),
    "field with an action": (annotated(b"<< /Subtype /Widget /FT /Sig /AA << >> >>"), "Page 1"),
    "field on no page": (lambda: edited(unsigned(), field_on_no_page), "form"),
    "XFA": (setting(catalog_of, "/AcroForm", b"<< /Fields [] /XFA [] >>"), "form"),
    "layers": (setting(catalog_of, "/OCProperties", b"<< /OCGs [] /D << >> >>"), "layers"),
    "script": (setting(catalog_of, "/OpenAction", b"<< /S /JavaScript /JS (1) >>"), "layers"),
    "bookmark": (setting(lambda x: x.root["/Outlines"]["/First"], "/Title", b"(Passed)"), "bookm"),
    "read aloud": (setting(lambda x: x.root["/StructTreeRoot"], "/K", b"[]"), "tags"),
    "title": (setting(lambda x: x.trailer["/Info"], "/Title", b"(Passed)"), "title"),
    "unlisted page": (unlisted_page, "viewers may show different pages"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_any_difference_fails(name, tmp_path):
    forge, words = FORGERIES[name]
    result = verified(tmp_path, SIGNER.signs(forge()), [SIGNER])
    assert failures(result) == {"pages"} and words in result.pages.message, result


def test_a_change_in_the_revision_of_the_signature_fails(tmp_path):
    writer = IncrementalPdfFileWriter(io.BytesIO(unsigned()))
    page(writer)["/Contents"] = writer.add_object(generic.StreamObject(stream_data=PAINT))
    writer.update_container(page(writer))
    content = signers.sign_pdf(writer, signers.PdfSignatureMetadata("S"), SIGNER.signer).getvalue()
    assert failures(verified(tmp_path, content, [SIGNER])) == {"pages"}


def test_leaving_out_the_software_does_not_excuse_a_difference():
    def edit(writer):
        writer.metadata = None
        writer.pages[0].cropbox = RectangleObject([0, 0, 595, 300])

    assert compare_pages(rewritten(edit), certificate().record).status == "failed"


def test_pages_that_fail_are_not_sent_or_countersigned(tmp_path):
    key, people = (
        party("Board").p12(tmp_path / "k.p12"),
        {"to": "a@example.org", "sender": "b@example.org"},
    )
    with pytest.raises(InputError, match="differ from its record"):
        fr.delivery.countersign(SIGNER.signs(painted()), key, role="Approver")
    for content in (painted(), SIGNER.signs(painted())):
        with pytest.raises(InputError, match="differ from its record"):
            fr.delivery.draft(content, tmp_path / "d.eml", **people)


def test_genuine_pages_pass_however_they_were_saved_and_signed(tmp_path):
    def recompress(writer):
        for any_page in writer.pages:
            any_page["/Contents"].set_data(any_page["/Contents"].get_data())

    for content in (unsigned(), rewritten(recompress)):
        writer, details = (
            IncrementalPdfFileWriter(io.BytesIO(content)),
            signers.PdfSignatureMetadata("S"),
        )
        result = verified(
            tmp_path, signers.sign_pdf(writer, details, SIGNER.signer).getvalue(), [SIGNER]
        )
        assert result.ok and result.pages.status == "passed", result


def test_sign_draws_once(tmp_path, monkeypatch):
    drawings, typeset = [], pdf.typeset
    monkeypatch.setattr(pdf, "typeset", lambda *a, **k: drawings.append(a[0]) or typeset(*a, **k))
    fr.delivery.sign(certificate(), SIGNER.p12(tmp_path / "k.p12"))
    assert drawings == ["pdf/certificate.typ", "pdf/signer.typ"]


def test_another_versions_pages_are_not_checked(tmp_path):
    old = fr.Certificate(certificate().record.model_copy(update={"generator": "fairreport 0.0.1"}))
    for content in (old.to_pdf(), painted(old.to_pdf())):
        result = verified(tmp_path, SIGNER.signs(content), [SIGNER])
        assert result.ok and result.pages.status == "not checked"
        assert "0.0.1" in result.pages.message and "save a copy" in result.pages.message


def test_other_libraries_excuse_a_difference_and_equal_pages_still_pass(monkeypatch):
    record, version = certificate().record, pdf.version
    with monkeypatch.context() as patch:
        patch.setattr(pdf, "version", lambda name: "2.0" if name == "babel" else version(name))
        same, different = certificate().to_pdf(), misprinted("300 people", "300\u00a0people")
    assert compare_pages(same, record).status == "passed"
    check = compare_pages(different, record)
    assert check.status == "not checked" and "babel 2.0" in check.message


def test_other_templates_are_not_checked(tmp_path, monkeypatch):
    folder = shutil.copytree(pdf.TEMPLATES, tmp_path / "templates")
    with (folder / "pdf" / "certificate.typ").open("a") as template:
        template.write("\nForm 77\n")
    with monkeypatch.context() as patch:
        patch.setattr(pdf, "TEMPLATES", folder)
        content = certificate().to_pdf()
    check = compare_pages(content, certificate().record)
    assert check.status == "not checked" and "templates" in check.message


@pytest.mark.parametrize(("tag", "words"), [("de", "catalog"), ("it", '"it" is not installed')])
def test_a_catalog_that_only_the_issuer_has_is_not_checked(tag, words, tmp_path, monkeypatch):
    record = certificate().record.model_copy(update={"language": tag})
    folder = shutil.copytree(translation.CATALOGS, tmp_path / "catalogs")
    german = (folder / "de.po").read_text("utf-8")
    (folder / f"{tag}.po").write_text(german.replace("Grenze", "Schranke"), "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(translation, "CATALOGS", folder)
        translation._load_language.cache_clear()
        content = pdf.certificate_pdf(record)
    translation._load_language.cache_clear()
    check = compare_pages(content, record)
    assert check.status == "not checked" and words in check.message


@pytest.mark.slow
def test_other_system_fonts_are_not_checked(monkeypatch):
    made, fonts = fr.certify(certificate().audit, system="信用モデル"), pdf.typst.Fonts
    content = made.to_pdf()
    assert compare_pages(content, made.record)
    assert compare_pages(painted(content), made.record).status == "failed"
    monkeypatch.setattr(
        pdf.typst, "Fonts", lambda **k: fonts(**{**k, "include_system_fonts": False})
    )
    check = compare_pages(painted(content), made.record)
    assert check.status == "not checked" and "fonts" in check.message


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.BUILDERS)
def test_every_genuine_certificate_passes(name, tmp_path):
    result = verified(tmp_path, SIGNER.signs(cases.certificate(name).to_pdf()), [SIGNER])
    assert result.pages.status == "passed", result


@pytest.mark.slow
def test_a_recipient_saves_a_copy_of_a_verified_certificate_only(tmp_path):
    def run(*arguments):
        return fairreport("verify", "in.pdf", *arguments, cwd=tmp_path)

    old = fr.Certificate(certificate().record.model_copy(update={"generator": "fairreport 0.0.1"}))
    received = SIGNER.signs(updated(old.to_pdf(), first_page, PAINT))
    (tmp_path / "in.pdf").write_bytes(received)
    data = pl.DataFrame(DATA).write_csv().encode()
    (tmp_path / "data.csv").write_bytes(data)
    trust = "--trust", SIGNER.pem(tmp_path / "signer.pem")
    refused = run("-o", "copy.pdf")
    assert refused.returncode == 5 and "No copy was saved" in refused.stdout
    assert not (tmp_path / "copy.pdf").exists()

    saved = run(*trust, "-o", "copy.pdf")
    assert saved.returncode == 0 and "unsigned copy" in saved.stdout
    assert saved.stdout.startswith("Verified\nThe pages are NOT confirmed")
    copy = (tmp_path / "copy.pdf").read_bytes()
    assert "Outside the limit" in pdf_text(copy, "-l", "1") and b"/ByteRange" not in copy
    assert run(*trust, "-o", "copy.html").returncode == 0
    assert fr.load(tmp_path / "copy.html").record == old.record
    for target in ("in.pdf", "data.csv"):
        assert run(*trust, "--data", "data.csv", "-o", target, "--overwrite").returncode in (2, 6)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "data.csv").write_bytes(data)
    assert "audited" in run(*trust, "--data", "parts", "-o", "parts/copy.csv").stderr
    assert not (tmp_path / "parts" / "copy.csv").exists()
    assert (tmp_path / "in.pdf").read_bytes() == received
    assert (tmp_path / "data.csv").read_bytes() == data

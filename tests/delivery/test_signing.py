import asyncio
import io
import subprocess

import pypdf
import pytest

import fairreport as fr
from fairreport.delivery import keygen, sign, verify
from fairreport.errors import InputError
from fairreport.report.writers.pdf import certificate_pdf
from tests.delivery.signers import certificate, party, rsa_key, unsigned
from tests.tools import assert_conforms, program


@pytest.fixture
def key(tmp_path):
    return keygen("Model Risk", tmp_path / "signer.p12", password="")[0]


@pytest.fixture(scope="module")
def signed_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    own, _ = keygen("Model Risk", folder / "own.p12", password="sesame")
    office = party("Issuing office", party("Root", ca=True), ca=True)
    issued = party("Model Risk", office, private=rsa_key()).p12(folder / "issued.p12", "sesame")
    for key_file in (own, issued):
        content = sign(
            certificate(), key_file, password="sesame", output=key_file.with_suffix(".pdf")
        )
        assert key_file.with_suffix(".pdf").read_bytes() == content
    return [own.with_suffix(".pdf"), issued.with_suffix(".pdf")]


def test_poppler_accepts_the_signature(signed_files):
    for path in signed_files:
        command = [program("pdfsig"), "-nocert", str(path)]
        # Its exit code is 0 for a broken signature too.
        report = subprocess.run(command, capture_output=True, text=True).stdout
        for words in ("Signature is Valid.", "Total document signed", "ETSI.CAdES.detached"):
            assert words in report
        assert fr.load(path) == certificate()


@pytest.mark.slow
def test_a_signed_file_is_still_archival_and_accessible(signed_files):
    assert_conforms(*signed_files)


def test_edited_pages_are_not_what_is_signed(tmp_path, key):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(unsigned()))
    writer.insert_blank_page(index=0)
    writer.write(tmp_path / "edited.pdf")
    assert sign(tmp_path / "edited.pdf", key).startswith(certificate_pdf(certificate().record, 3))


def test_an_altered_record_is_not_signed(tmp_path, key):
    record = certificate().record
    audit = record.audit.model_copy(update={"verdict": fr.Verdict.WITHIN})
    altered = fr.Certificate(record.model_copy(update={"audit": audit}))
    for form in (altered, altered.save(tmp_path / "altered.json")):
        with pytest.raises(InputError, match="altered"):
            sign(form, key)
    with pytest.raises(InputError, match="certify"):
        sign(certificate().audit, key)


def test_inputs_are_never_replaced(tmp_path, key):
    source = tmp_path / "certificate.pdf"
    source.write_bytes(unsigned())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target, words in ((source, "input"), (key, "input"), (key.with_suffix(".pem"), "format")):
        with pytest.raises(InputError, match=words):
            sign(source, key, output=target)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_signing_and_verifying_work_inside_an_event_loop(tmp_path):
    root = party("Root", ca=True)
    key = party("Model Risk", root).p12(tmp_path / "signer.p12")

    async def cell():
        sign(certificate(), key, output=tmp_path / "signed.pdf")
        return verify(tmp_path / "signed.pdf", trust=root.pem(tmp_path / "root.pem"))

    assert asyncio.run(cell())


def test_a_title_that_looks_like_a_signature_does_no_harm(tmp_path, key):
    titled = fr.certify(certificate().audit, system="/ByteRange [0 1 2 60000]")
    sign(titled, key, output=tmp_path / "signed.pdf")
    assert verify(tmp_path / "signed.pdf", trust=key.with_suffix(".pem"))


@pytest.mark.parametrize("paper, points", [(None, (595, 842)), ("Letter", (612, 792))])
def test_signing_keeps_the_paper(key, tmp_path, paper, points):
    saved = fr.certify(certificate().audit, paper=paper).save(tmp_path / "unsigned.pdf")
    pages = pypdf.PdfReader(io.BytesIO(sign(fr.load(saved), key, password=""))).pages
    assert {(round(page.mediabox.width), round(page.mediabox.height)) for page in pages} == {points}


@pytest.mark.parametrize(
    ("name", "words"),
    [("c.docx", "is a Word file"), ("c.xlsx", "a workbook"), ("c.png", "is not a certificate")],
)
def test_a_copy_that_is_no_certificate_is_named_as_such(tmp_path, name, words):
    path = tmp_path / name
    if name == "c.png":
        path.write_bytes(b"\x89PNG\r\n\x1a\n")
    else:
        certificate().save(path)
    with pytest.raises(InputError, match=rf"{words}.*\.pdf, \.html or \.json"):
        sign(path, party("Model Risk").p12(tmp_path / "k.p12"))

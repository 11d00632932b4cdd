import pytest

import fairreport as fr
from fairreport.errors import FairreportError, InputError
from fairreport.settings.particulars import Particulars
from tests import cases
from tests.tools import pdf_text, squeezed

# Of "abc", from FIPS 180-2.
HASH = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_the_files_hash_is_on_page_one_and_the_file_is_kept(tmp_path):
    (model := tmp_path / "model.json").write_text("abc")
    certificate = fr.certify(cases.certificate("within").audit, model=model)
    assert certificate.record.model == HASH and str(tmp_path) not in certificate.to_json()
    assert HASH in squeezed(pdf_text(certificate.to_pdf(), "-l", "1", "-raw"))
    with pytest.raises(FairreportError, match="input"):
        certificate.save(model, overwrite=True)


@pytest.mark.parametrize(
    "given", [HASH, "models:/credit/7", "runs:/0a1b/model", "s3://models/credit/7.onnx"]
)
def test_a_hash_or_an_address_is_kept(given):
    assert Particulars(model=given).model == given


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("models:/credit@champion", "can come to mean another"),
        ("models:/credit/Production", "can come to mean another"),
        ("https://example.org/credit/latest", "can come to mean another"),
        ("https://risk:hunter2@example.org/credit/7", "^(?!.*hunter2).*password"),
        ("Credit model 4.2", "cannot be read as a file"),
        (object(), "path of the saved model"),
    ],
)
def test_a_mere_name_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        Particulars(model=given)

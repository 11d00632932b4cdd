import io
import json

import jsonschema
import pypdf
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.build import build_document
from tests import cases
from tests.tools import pdf_text


def audits(*names):
    return [cases.certificate(name).audit for name in names]


@pytest.fixture(scope="module")
def pair():
    titled = dict(zip(("Scores", "Hiring"), audits("within", "decisions"), strict=True))
    return fr.certify(titled, system="Screening")


@pytest.mark.parametrize(
    "names, worst",
    [
        (("within", "within"), "within"),
        (("within", "not_assessed"), "not_assessed"),
        (("not_assessed", "inconclusive", "within"), "inconclusive"),
        (("within", "inconclusive", "decisions"), "outside"),
    ],
)
def test_the_verdict_is_the_worst(names, worst):
    assert fr.certify(audits(*names)).verdict is fr.Verdict(worst)


def test_a_first_within_does_not_hide_a_later_outside(pair):
    content = pair.to_pdf()
    first, *others = pdf_text(content, "-layout").split("\f")
    said = " ".join(first.split())
    assert "worst of 2 audits: 1 is outside the limit and 1 is within the limit" in said
    assert "The figures here are for “Hiring”." in said
    assert first.index("Outside the limit") < first.lower().index("within")
    (other,) = build_document(pair.record).summary.highlights
    assert (other.title, other.badge.verdict) == ("Scores", fr.Verdict.WITHIN) and "Scores" in said
    # A later page must not pass for the verdict of the whole.
    (own,) = (page for page in others if "Verdict of this audit" in page)
    assert all(words in own for words in ("Scores", "Within the limit", "Not tested"))
    assert pypdf.PdfReader(io.BytesIO(content)).metadata.subject.startswith("Outside the limit")
    assert "Outside the limit" in repr(pair)
    assert pair._repr_mimebundle_()["text/plain"].startswith("Outside the limit")


@pytest.mark.parametrize("suffix", [".json", ".html", ".pdf"])
def test_all_audits_are_loaded(pair, tmp_path, suffix):
    loaded = fr.load(pair.save(tmp_path / f"c{suffix}"))
    assert loaded == pair and list(loaded.audits) == audits("within", "decisions")


def test_a_further_audit_is_checked_too(pair, tmp_path):
    record = json.loads(pair.to_json())
    jsonschema.validate(record, fr.json_schema())
    record["further_audits"][0]["audit"]["verdict"] = "within"
    (tmp_path / "c.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="in audit 2, its verdict is within"):
        fr.load(tmp_path / "c.json")


def test_a_lone_audit_writes_none_of_the_optional_keys():
    record = json.loads(fr.certify({"Title": audits("within")[0]}).to_json())
    assert not {"audit_title", "further_audits", "notes"} & set(record)


def test_a_wrong_list_is_refused():
    (audit,) = audits("within")
    for wrong, message in ([], "no audit"), ([audit, "x"], "not a str"), ({1: audit}, "title"):
        with pytest.raises(InputError, match=message):
            fr.certify(wrong)

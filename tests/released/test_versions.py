"""What a certificate says of its version, and how one of another version is read."""

import json

import pytest

import fairreport as fr
from fairreport.errors import InputError
from tests.tools import FIXTURES

AUDITS = FIXTURES / "v1" / "audits"
SETTINGS = {"score": "score", "group": "sex", "max_distance": 0.02}


def edited(tmp_path, certificate, change):
    content = json.loads(certificate.to_json())
    change(content)
    (tmp_path / "c.json").write_text(json.dumps(content), "utf-8")
    return tmp_path / "c.json"


@pytest.fixture(scope="module")
def two_audits():
    names = ("first.csv", "second.csv")
    settings = SETTINGS | {"max_distance": 0.08}
    return fr.certify([fr.audit(AUDITS / "two-audits" / name, **settings) for name in names])


def test_the_top_level_verdict_is_the_worst(two_audits):
    content = json.loads(two_audits.to_json())
    assert (content["schema_version"], content["audit"]["audited_with"]) == (3, fr.__version__)
    assert (content["verdict"], content["audit"]["verdict"]) == ("outside", "within")


def test_every_key_of_version_1_but_one_is_where_it_was():
    old = json.loads((AUDITS / "plain" / "certificate.json").read_text("utf-8"))
    policy = fr.Policy(**old["audit"]["policy"])
    audit = fr.audit(AUDITS / "plain" / "data.csv", score="score", group="sex", policy=policy)

    def paths(value, place=()):
        inner = value.items() if isinstance(value, dict) else ()
        inner = enumerate(value) if isinstance(value, list) else inner
        return {place, *(path for key, each in inner for path in paths(each, (*place, key)))}

    gone = paths(old) - paths(json.loads(fr.certify(audit).to_json()))
    assert gone == {("audit", "method", "revision")}


def test_an_old_audit_in_a_new_certificate_keeps_its_version(tmp_path):
    folder = AUDITS / "words-for-unknown"
    path = fr.certify(fr.load(folder / "certificate.json").audit).save(tmp_path / "c.json")
    check = fr.delivery.verify(path, data=folder / "data.csv").recomputed
    assert check and "fairreport 0.1.0" in check.message


def test_the_layout_that_was_found_is_recorded_and_another_file_still_recomputes(tmp_path):
    data = AUDITS / "semicolons-cp1252" / "data.csv"
    audit = fr.audit(data, score="Bonität", group="Geschlecht", max_distance=10)
    found = audit.record.read_as
    assert (found.encoding, found.separator, found.header_row) == ("cp1252", ";", 3)
    assert audit.record.reading.changed() == {}
    lines = data.read_text("cp1252").splitlines()[2:]
    (tmp_path / "copy.tsv").write_text("\n".join(lines).replace(";", "\t"), "utf-8")
    path = fr.certify(audit).save(tmp_path / "c.json")
    assert all(fr.delivery.verify(path, data=d).recomputed for d in (data, tmp_path / "copy.tsv"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(schema_version=4), "schema_version.*Upgrade"),
        (lambda c: c.update(generator="fairreport 0.10.0", theme="dark"), "0.10.0.*Upgrade"),
        (lambda c: c.update(theme="dark"), "not a valid certificate"),
        (lambda c: c.update(verdict="within"), "its audits give outside"),
        (lambda c: c.pop("verdict"), "not a valid certificate.*verdict"),
        (lambda c: c["audit"].pop("audited_with"), "not a valid certificate.*audited_with"),
        (lambda c: c["audit"]["method"].update(revision=1) or c["audit"].pop("caveats"), "layout"),
    ],
)
def test_a_newer_or_edited_file_is_refused_for_the_right_reason(
    tmp_path, two_audits, change, message
):
    with pytest.raises(InputError, match=message):
        fr.load(edited(tmp_path, two_audits, change))


def test_a_changed_copy_of_an_old_record_does_not_keep_its_serial():
    record = fr.load(AUDITS / "plain" / "certificate.json").record
    renamed = record.model_copy(update={"system": "Another"})
    assert renamed.serial != record.serial == record.model_copy().serial
    assert json.loads(renamed.to_json())["system"] == "Another"


def test_an_old_certificate_keeps_its_serial_in_every_format(tmp_path):
    old = fr.load(AUDITS / "strata" / "certificate.json")
    for name in ("c.pdf", "c.html", "c.json"):
        assert fr.load(old.save(tmp_path / name)).record.serial == old.record.serial

"""What may change in a later version without disturbing an old certificate."""

import json
from dataclasses import replace

import jsonschema
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records import editions
from fairreport.records.settings.setup import read_policy_file
from fairreport.stats.methods.table import METHODS
from tests.released.test_audits import every_pair
from tests.tools import FIXTURES

AUDITS = FIXTURES / "v1" / "audits"
SETTINGS = {"score": "score", "group": "sex", "max_distance": 0.02}


@pytest.fixture
def trial_edition(monkeypatch):
    """The newest edition, with other numbers."""

    def wider(*arguments):
        return replace(METHODS["guarded", 1](*arguments), bias=0.01, ceiling=0.03)

    monkeypatch.setitem(METHODS, ("guarded", 2), wider)
    newest = editions.newest()
    trial = replace(newest, methods=newest.methods | {"guarded": 2}, settling_chance=0.95)
    monkeypatch.setitem(editions.EDITIONS, newest.number, trial)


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


def test_a_new_audit_gets_the_newest_rules(trial_edition):
    audit = fr.audit(AUDITS / "plain" / "data.csv", **SETTINGS)
    assert (audit.record.method.revision, audit.comparisons[0].distance.bounds.high) == (2, 0.03)


@every_pair
def test_an_old_certificate_follows_the_schema(folder, about):
    content = json.loads((folder / "certificate.json").read_text("utf-8"))
    jsonschema.validate(content, fr.json_schema())


def test_a_changed_default_reaches_neither_old_serials_nor_old_policy_files(monkeypatch, tmp_path):
    path = AUDITS / "plain" / "certificate.json"
    serial = fr.load(path).record.serial
    (tmp_path / "old.toml").write_text("schema_version = 1\nmax_distance = 0.05\n")
    (tmp_path / "new.toml").write_text("schema_version = 2\nmax_distance = 0.05\n")
    with monkeypatch.context() as patch:
        patch.setattr(fr.Policy.model_fields["min_group_size"], "default", 30)
        fr.Policy.model_rebuild(force=True)
        found = [read_policy_file(tmp_path / name).policy for name in ("old.toml", "new.toml")]
        again = fr.load(path).record.serial
    fr.Policy.model_rebuild(force=True)
    assert [each.min_group_size for each in found] == [10, 30]
    assert again == serial


def test_an_old_policy_file_gets_the_newest_edition():
    assert read_policy_file(FIXTURES / "policy-v1.toml").edition is editions.newest()


def test_the_top_level_verdict_is_the_worst(two_audits):
    content = json.loads(two_audits.to_json())
    assert (content["schema_version"], content["audit"]["edition"]) == (2, 2)
    assert (content["verdict"], content["audit"]["verdict"]) == ("outside", "within")


def test_version_2_keeps_every_key_where_it_was():
    old = json.loads((AUDITS / "plain" / "certificate.json").read_text("utf-8"))
    policy = fr.Policy(**old["audit"]["policy"])
    audit = fr.audit(AUDITS / "plain" / "data.csv", score="score", group="sex", policy=policy)

    def paths(value, place=()):
        inner = value.items() if isinstance(value, dict) else ()
        inner = enumerate(value) if isinstance(value, list) else inner
        return {place, *(path for key, each in inner for path in paths(each, (*place, key)))}

    assert paths(old) <= paths(json.loads(fr.certify(audit).to_json()))


def test_an_old_audit_in_a_new_certificate_keeps_its_edition(tmp_path):
    folder = AUDITS / "words-for-unknown"
    path = fr.certify(fr.load(folder / "certificate.json").audit).save(tmp_path / "c.json")
    check = fr.delivery.verify(path, data=folder / "data.csv").recomputed
    assert check and "edition 1" in check.message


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
        (lambda c: c.update(schema_version=3), "schema_version.*Upgrade"),
        (lambda c: c["further_audits"][0]["audit"].update(edition=3), "edition.*Upgrade"),
        (lambda c: c.update(generator="fairreport 0.10.0", theme="dark"), "0.10.0.*Upgrade"),
        (lambda c: c.update(theme="dark"), "not a valid certificate"),
        (lambda c: c.update(verdict="within"), "its audits give outside"),
        (lambda c: c.pop("verdict"), "not a valid certificate.*verdict"),
        (lambda c: c.update(schema_version=1), "not a valid certificate"),
        (lambda c: c["audit"].pop("edition"), "not a valid certificate.*no such field"),
    ],
)
def test_a_newer_or_edited_file_is_refused_for_the_right_reason(
    tmp_path, two_audits, change, message
):
    with pytest.raises(InputError, match=message):
        fr.load(edited(tmp_path, two_audits, change))

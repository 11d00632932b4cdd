import json
import os
from pathlib import Path

import jsonschema
import pytest

import fairreport as fr
from fairreport.errors import InputError, OutputError
from tests import cases

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("suffix", [".json", ".html", ".pdf"])
@pytest.mark.parametrize("name", ["hostile", "everything"])
def test_a_saved_certificate_loads_whole(tmp_path, name, suffix):
    certificate = cases.certificate(name)
    assert fr.load(certificate.save(tmp_path / f"c{suffix}")) == certificate


@pytest.mark.parametrize("name", cases.BUILDERS)
@pytest.mark.slow
def test_the_json_is_strict_and_follows_the_schema(name):
    record = json.loads(cases.certificate(name).to_json(), parse_constant=pytest.fail)
    jsonschema.validate(record, fr.json_schema())


def test_the_published_schema_is_current():
    assert (
        json.loads((ROOT / "docs" / "certificate.schema.json").read_text("utf-8"))
        == fr.json_schema()
    )


def edited(tmp_path, change):
    record = json.loads(cases.certificate("outside").to_json())
    change(record, record["audit"], record["audit"]["comparisons"][0])
    (tmp_path / "c.json").write_text(json.dumps(record))
    return tmp_path / "c.json"


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda r, a, c: a.update(verdict="within"), "its findings give outside"),
        (lambda r, a, c: c["distance"].update(verdict="within"), "bounds give outside"),
        (lambda r, a, c: a["policy"].update(max_distance=0.5), "not the policy's"),
        (lambda r, a, c: c["impact_ratio"].update(estimate=0.95), "outside its own bounds"),
        (lambda r, a, c: a.update(comparisons=[]), "not those of its groups"),
        (lambda r, a, c: a.pop("digest"), "audit.digest"),
        (lambda r, a, c: r.update(schema_version=99), "Upgrade"),
    ],
)
def test_an_edited_record_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        fr.load(edited(tmp_path, change))


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "does not hold"),
        (b"[1]", "not a fairreport certificate"),
        (b"[" * 100_000, "does not hold"),
        (b"<html></html>", "not a fairreport certificate"),
        (b"%PDF-1.7\nbroken", "damaged"),
    ],
    ids=["empty", "list", "nested", "page", "pdf"],
)
def test_a_foreign_file_is_refused(tmp_path, content, message):
    (tmp_path / "c").write_bytes(content)
    with pytest.raises(InputError, match=message):
        fr.load(tmp_path / "c")


def test_an_input_is_never_replaced(tmp_path):
    data = tmp_path / "data.json"
    data.write_text(json.dumps([{"g": "a", "d": 1}, {"g": "b", "d": 0}]))
    os.link(data, tmp_path / "alias.json")
    before = data.read_bytes()
    certificate = fr.certify(fr.audit(data, group="g", decision="d"))
    for name in ("data.json", "alias.json"):
        with pytest.raises(InputError, match="is an input"):
            certificate.save(tmp_path / "c.html", tmp_path / name)
    assert data.read_bytes() == before and not (tmp_path / "c.html").exists()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "c.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OutputError, match="No space"):
        cases.certificate("within").save(tmp_path / "c.json", overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("c.json", "old")]

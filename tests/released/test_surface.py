"""A program written against a release keeps working."""

import importlib
import json

import pytest

from tests.released.surface import surface
from tests.tools import FIXTURES

RELEASES = sorted(FIXTURES.glob("v*/surface.json"))
# CHANGELOG.md gives the upgrade step for each.
REMOVED = {"record AuditRecord.edition", "record Method.revision"}


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.parent.name)
def test_every_released_name_parameter_and_flag_is_as_it_was(path):
    now, released = surface(), json.loads(path.read_text("utf-8"))
    released = {name: each for name, each in released.items() if name not in REMOVED}
    assert not released.keys() - now.keys()
    for name, then in released.items():
        if then and "parameters" in then:
            old, new = then["parameters"], now[name]["parameters"]
            assert {key: new.get(key) for key in old} == old, name
            assert all(new[key]["default"] != "required" for key in new.keys() - old), name
        elif then:
            assert now[name] == then, name
    required = {name for name, each in now.items() if each == {"required": True}}
    commands = {name.split()[1] for name in released if name.startswith("fairreport ")}
    assert not {name for name in required - released.keys() if name.split()[1] in commands}


@pytest.mark.parametrize("name", ["HTMLCertificateExporter", "PDFCertificateExporter"])
def test_the_exporters_keep_their_path(name):
    exporters = importlib.import_module("fairreport.notebook.exporters")
    assert {"system", "issuer", "period", "date"} <= set(getattr(exporters, name).class_traits())

"""Certificates that a release issued, with their data. Each opens whole for ever."""

import json

import polars as pl
import pytest

import fairreport as fr
from tests.released.test_old_files import assert_holds
from tests.tools import FIXTURES

PAIRS = [
    pytest.param(index.parent / name, about, id=f"{index.parents[1].name}-{name}")
    for index in sorted(FIXTURES.glob("v*/audits/index.json"))
    for name, about in json.loads(index.read_text("utf-8")).items()
]
every_pair = pytest.mark.parametrize(("folder", "about"), PAIRS)


# Tables that a release misread or took at their word, with what today's rules make of each.
MISREAD = {
    "subtotals": "marks a row of totals",
    "doubtful-meaning": "no longer holds. The verdict was within as issued, and is inconclusive",
    "wide-limit": "no longer holds. The verdict was within as issued, and is inconclusive",
    "merged-cells": "read the same table differently",
    "uncalculated-formulas": "never calculated",
    "copied-file": "would count twice",
    "median": 'with the doubt "unknown_decide"',
}


@every_pair
def test_its_data_are_recognized_and_audited_under_todays_rules(folder, about):
    data = [folder / name for name in about["data"]]
    result = fr.delivery.verify(folder / "certificate.json", data=data)
    first = "v1" in folder.parts[-3] or folder.name == "audit-of-version-1"
    assert result.consistent, result
    assert f"use fairreport {'0.1.0' if first else '0.2.0'}." in result.recomputed.message
    if folder.name in MISREAD:
        assert result.recomputed.status == "failed"
        assert MISREAD[folder.name] in result.recomputed.message
    else:
        assert result.recomputed, result
        assert f"was {about['verdict']} as issued, and is " in result.recomputed.message


@every_pair
def test_it_keeps_its_json_serial_and_verdict(folder, about):
    path = folder / "certificate.json"
    certificate = fr.load(path)
    assert certificate.to_json() == path.read_text("utf-8")
    assert certificate.record.serial == about["serial"]
    assert certificate.verdict == about["verdict"]
    assert about["serial"] in certificate.to_html()


@every_pair
def test_its_figures_are_those_that_were_issued(folder, about):
    path = folder / "certificate.json"
    stored, loaded = json.loads(path.read_text("utf-8"))["audit"], fr.load(path).audit
    found = {(c.attribute, c.group): c.model_dump(mode="json") for c in loaded.comparisons}
    for comparison in stored["comparisons"]:
        assert_holds(found[comparison["attribute"], comparison["group"]], comparison)


PLAIN = FIXTURES / "v1" / "audits" / "plain"


def checked(tmp_path, edit, data=PLAIN / "data.csv"):
    content = json.loads((PLAIN / "certificate.json").read_text("utf-8"))
    edit(content["audit"])
    (tmp_path / "c.json").write_text(json.dumps(content), "utf-8")
    return fr.delivery.verify(tmp_path / "c.json", data=data).recomputed


def test_other_data_fail(tmp_path):
    check = checked(tmp_path, lambda _: None, pl.read_csv(PLAIN / "data.csv").head(-1))
    assert check.status == "failed" and "other values were audited" in check.message


def test_a_changed_count_fails(tmp_path):
    check = checked(tmp_path, lambda a: a["attributes"][0]["groups"][0].update(favorable=1))
    assert check.status == "failed" and "favorable" in check.message


def test_figures_that_todays_rules_do_not_give_are_pointed_out(tmp_path):
    check = checked(tmp_path, lambda a: a["comparisons"][0]["balanced_error_rate"].clear())
    assert check and "Some of its figures differ" in check.message

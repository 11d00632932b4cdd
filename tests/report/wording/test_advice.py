"""A certificate's reader meets no flag, key or code. The analyst still does."""

import re

import pytest

import fairreport as fr
from fairreport.report.wording.terms import setting_name
from fairreport.report.wording.translation import label_settings, use_language
from fairreport.report.writers.html import certificate_html
from fairreport.settings.columns import Columns
from fairreport.settings.policy import PROVENANCE_FIELDS, Policy
from fairreport.settings.reading import Reading
from tests import cases
from tests.report import outputs

SETTINGS = sorted(
    {*Policy.model_fields, *Columns.model_fields, *Reading.model_fields} - {*PROVENANCE_FIELDS}
)
OF_THE_TOOL = r"SETTING|--[a-z]|\[[a-z_]+\]|fairreport plan|\(merge\)|as control\.|\.xlsx|Python"
DATA = cases.scores_by_group(["A", "B"], [150, 400], [-0.5, 0])


def read(record):
    with label_settings(lambda name: "SETTING"):
        return " ".join(outputs.page_words(certificate_html(record)).split())


@pytest.mark.parametrize("name", ["every caveat", "inconclusive", "ny_dfs", "eu_ai_act"])
def test_a_certificate_has_no_instruction_for_the_tool(name):
    assert re.findall(OF_THE_TOOL, read(outputs.record(name))) == []


def test_a_doubt_is_on_the_certificate_and_its_remedy_in_the_terminal():
    settings = {"max_distance": 5, "score_range": (0, 100), "profile": "ny-dfs"}
    record = fr.certify(fr.audit(DATA, group="group", score="score", **settings)).record
    said, terminal = read(record), outputs.terminal(record)
    assert "Question. “score” fills only" in said and "narrow_scores" not in said
    assert "add narrow_scores to dismiss (--dismiss)" in terminal and "[proxies]" in terminal


@pytest.mark.parametrize("language", ["en", "de", "fr", "es"])
def test_every_setting_has_plain_words_of_its_own(language):
    with use_language(language):
        names = {setting_name(key) for key in SETTINGS}
    assert len(names) == len(SETTINGS) and not names & {*SETTINGS}


def test_changed_settings_and_the_provenance_are_in_plain_words():
    digest = cases.audit_of(DATA).digest
    audit = cases.audit_of(DATA, tuned_on=digest, corrected=["unknown", "skip_last"], skip_last=0)
    said = read(fr.certify(audit).record)
    assert "the values that count as unknown and the rows left out at the end." in said
    assert "the rows left out at the end: 0" in said and "skip_last" not in said

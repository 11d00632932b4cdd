import re

import pytest

import fairreport as fr
from fairreport.records.findings import Caveat
from fairreport.repair.section import repair_section
from fairreport.report.wording.caveats import CAVEATS, caveat_sentence
from fairreport.report.wording.translation import use_language
from fairreport.report.wording.words import without_advice
from tests import cases
from tests.report import outputs

JARGON = r"\b(distance|bounds?|reference|strat(um|a)|labels?|controls?|AUC|doubt|in 100|against)\b"


def premiums(**settings):
    data = cases.scores_by_group(["Female", "Male"], 600, [-0.5, 0])
    table = {"sex": data["group"], "premium": data["score"]}
    return fr.audit(table, score="premium", group="sex", max_distance=0.05, **settings).record


@pytest.mark.parametrize("language", ["en", "de", "es", "fr"])
def test_every_caveat_can_be_worded_and_is_short_and_plain(language):
    audit = premiums(threshold=0.5)
    with use_language(language), without_advice():
        for code in CAVEATS:
            caveat = Caveat(code=code, attribute="sex", names=("Female",), count=3, value=0.3)
            said = caveat_sentence(audit, caveat)
            assert "{" not in said
            if language == "en":
                assert len(said.split()) <= 28 and not re.search(JARGON, said), said


def test_a_hidden_gap_whose_means_are_withheld_is_named_by_its_column():
    names = "Female", "Male"
    caveat = Caveat(code="stratum_gap", attribute="sex", names=names, measure="distance")
    assert "Gap in “premium”" in caveat_sentence(premiums(), caveat)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_repair_speaks_of_rates_only_if_there_is_a_cutoff(threshold):
    section = repair_section(premiums(threshold=threshold, what_if_repair=True))
    said = outputs.page_words(outputs.blocks_fragment(section.blocks))
    assert "Gap in “premium”" in said
    assert bool(re.search(r"(?i)\b(ratio|cutoff|favorable|outcome)", said)) == bool(threshold)

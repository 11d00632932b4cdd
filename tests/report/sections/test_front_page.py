"""Page one is short, and no page invents a cutoff."""

import re

import numpy as np
import pytest

import fairreport as fr
from fairreport.report.build import build_document
from tests import cases
from tests.report import outputs

ORDINARY = ["outside", "within", "inconclusive", "not_assessed", "decisions", "propublica"]
ORDINARY += ["tiers", "intersections", "forty", "messy", "trimmed"]


@pytest.mark.parametrize("name", ORDINARY)
def test_page_one_has_at_most_200_words_of_prose(name):
    page = build_document(cases.certificate(name).record).summary
    assert 30 < len(" ".join(outputs.prose(page)).split()) <= 200


def test_page_one_of_a_review_has_about_200_words_of_prose():
    page = build_document(fr.certify(cases.BUILDERS["reviewed"]()).record).summary
    assert len(page.highlights) == 3 and len(" ".join(outputs.prose(page)).split()) <= 210


@pytest.mark.parametrize("detail", ["standard", "full"])
@pytest.mark.parametrize(
    ("shift", "settings"),
    [
        (0, {}),
        (-0.8, {}),
        (-0.8, {"max_distance": None}),
        (-0.8, {"by": "region", "label": "repaid", "selection_tests": True}),
        (-0.8, {"control": "region", "profile": "ny-dfs"}),
        (-0.8, {"what_if_repair": True, "lower_is_better": True, "profile": "eu-ai-act"}),
    ],
    ids=str,
)
def test_without_a_cutoff_no_page_speaks_of_a_favorable_outcome_or_a_median(
    shift, settings, detail
):
    data = cases.scores_by_group(["Women", "Men", ""], [900, 900, 60], [shift, 0, 0])
    data["repaid"] = np.random.default_rng(4).random(1860) < data["score"]
    data["region"] = ["N", "S"] * 930
    certificate = fr.certify(cases.audit_of(data, threshold=None, **settings), detail=detail)
    said = " ".join(outputs.page_words(certificate.to_html()).split())
    assert "Women" in said and "Technical appendix" in said
    assert re.findall(r"(?i).{0,40}(?:median|favorable (?:outcome|rate)).{0,40}", said) == []

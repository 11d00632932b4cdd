"""Each kind of control gives the audit that the same settings give in Python."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from tests.notebook.panel.screen import ADULT, Screen, ran
from tests.review.lender import PARTS, POLICY, borrowers

pytestmark = pytest.mark.slow
STEPS = ["Applied", "Interviewed", "Hired"]


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 1200
    cost = rng.uniform(100, 200, n).round(1)
    named = {"sex": ["F", "M"], "last": STEPS, "vacancy": list("ABCDEF")}
    columns = {name: rng.choice(among, n) for name, among in named.items()}
    return pl.DataFrame({**columns, "cost": cost, "price": cost * rng.uniform(1, 2, n).round(3)})


def test_the_stages_are_picked_from_the_values_of_the_last_stage(people, tmp_path):
    screen = Screen(people, group="sex").enter("Kind of audit", "Decisions")
    screen.enter("Last stage reached", "last")
    for step in STEPS:
        screen.enter("Stages", step)
    expected = fr.audit_stages(people, group="sex", furthest_stage="last", stage=STEPS)
    assert screen.panel.certificate.audits == tuple(expected.values())
    assert ran(screen, tmp_path) == screen.panel.certificate


def test_a_summary_table_of_rates():
    table = pl.DataFrame({"sex": ["F", "M"], "n": [1000, 2000], "x": [0.25, 0.5]})
    screen = Screen(table, group="sex").enter("Kind of audit", "Summary")
    screen.enter("People in the group", "n").enter("Or their rate", "x").enter("Ratio limit", "75%")
    expected = fr.audit(table, group="sex", total="n", rate="x", min_impact_ratio=0.75)
    assert screen.panel.audit == expected


def test_the_top_of_each_list_follows_the_direction(people):
    screen = Screen(people, group="sex", score="price").enter("Or select the top", "10%")
    screen.enter("On each list", "vacancy").enter("Direction", "Lower")
    settings = {"top": "10%", "ranked_within": "vacancy", "lower_is_better": True}
    assert screen.panel.audit == fr.audit(people, group="sex", score="price", **settings)
    assert "on the same lists" in screen.page.select_one(".fr-rate").text


def test_a_price_relative_to_its_cost_and_a_label_of_amounts(people):
    screen = Screen(people, group="sex", score="price").enter("Divide the score by", "cost")
    assert screen.panel.audit == fr.audit(people, group="sex", score="price", relative_to="cost")
    screen = Screen(people, group="sex", score="price").click("True outcomes and errors")
    screen.enter("True outcome", "cost").enter("Mean error gap limit", "9")
    expected = fr.audit(people, group="sex", score="price", label="cost", max_bias_gap=9)
    assert screen.panel.audit == expected and screen.click("Details")


def test_an_intersection_can_be_excluded_and_a_language_is_picked(adult):
    screen = Screen(adult.head(3000), **{**ADULT, "group": ["sex", "race"]})
    screen.click("Reference and groups")
    screen.add("Exclude a group", "sex × race", Group="Female × Black", Reason="Audited apart")
    assert screen.panel.audit.record.attributes[-1].group("Female × Black").status == "excluded"
    screen.click("Issue", "Notes and appearance").enter("Language", "Deutsch")
    assert screen.panel.certificate.record.language == "de"


def test_the_sliders_range_and_the_cutoffs_help_follow_the_scores(people):
    settings = {"scale": "log", "lower_is_better": True, "trim": 0.05, "max_distance": 0.05}
    screen = Screen(people, group="sex", score="price", **settings)
    slider = screen.field("Distance limit").select_one("[type=range]")
    assert all(screen.enter("Distance limit", slider[end]).panel.audit for end in ("min", "max"))
    assert "Where favorable scores end." in screen.field("Cutoff").text


def test_tick_all_takes_no_id_or_outcome_and_a_failing_review_is_named():
    data = borrowers(300).select("race", "champion", "repaid", *PARTS).with_row_index("id")
    screen = Screen(data, score="champion", **POLICY).click("Explore", "Drivers", "Tick all")
    assert [box["value"] for box in screen.field("Contributions").select("[checked]")] == list(
        PARTS
    )
    screen.send("set", "explain.certify", True).enter("Contributions", PARTS[:1]).click("Result")
    assert "while Drivers is on it" in screen.text and screen.click("Download PDF").file is None
    assert screen.click("Take Drivers off the certificate", "Download PDF").file

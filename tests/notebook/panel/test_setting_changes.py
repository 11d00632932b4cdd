import numpy as np
import polars as pl
import pytest

import fairreport as fr
from tests.notebook.panel.screen import ADULT, Screen
from tests.review.lender import POLICY, borrowers


@pytest.fixture
def few(adult):
    return adult.head(3000)


def changes(screen):
    codes = ("policy_changed", "settings_corrected")
    return {
        caveat.code: caveat.names for caveat in screen.panel.audit.caveats if caveat.code in codes
    }


@pytest.mark.slow
def test_limits_set_before_the_first_run_get_no_caveat(few):
    content = few.write_csv().encode()
    screen = Screen().upload("scores.csv", content).enter("Distance limit", "0.2")
    assert screen.verdict == "No verdict yet" and not screen.page.select(".fr-badge")
    assert changes(screen.click("Run the audit")) == {}
    screen.enter("Distance limit", "0.01").enter("Distance limit", "0.3").click("Change data")
    screen.upload("b.csv", content + b"\n").click("The same model, another period")
    assert changes(screen.click("Run the audit")) == {"policy_changed": ("max_distance",)}


def test_a_tuned_limit_is_named_on_the_certificate_until_it_is_undone(adult, few):
    screen = Screen(few, **ADULT).enter("Distance limit", "0.1").enter("Cutoff", "0.4")
    assert "Changed after a verdict: “Distance limit”, “Cutoff”" in screen.text
    panel = screen.panel
    assert "What changed: the limit on the gap and the cutoff." in panel.certificate.to_html()
    assert fr.audit(few, score="score", group="sex", policy=panel.policy) == panel.audit
    fresh = fr.audit(adult.tail(3000), score="score", group="sex", policy=panel.policy)
    assert "policy_changed" not in {caveat.code for caveat in fresh.caveats}
    assert screen.click("Undo").panel.audit == fr.audit(few, **ADULT)


def test_another_job_or_a_corrected_label_is_noted_without_the_warning(few, tmp_path):
    screen = Screen(few, **ADULT, label="income", favorable_label="<=50K", where="race=White")
    screen.click("True outcomes and errors").enter("Favorable true outcome", [">50K"])
    screen.click("Rows and values", "Remove race is White")
    screen.add("Filter rows", "race", Values=["Black"])
    assert changes(screen) == {"settings_corrected": ("favorable_label", "where")}
    page = fr.load(screen.click("Issue").download("Download as JSON", tmp_path)).to_html()
    assert "the actual outcome that counts as good and the rows audited" in page
    assert "to suit the result" not in page


@pytest.mark.slow
def test_trimming_rows_or_dropping_an_attribute_could_steer(few):
    screen = Screen(few, **{**ADULT, "group": ["sex", "race"]}).click("What to audit")
    screen.click("Remove race", "Rows and values")
    screen.add("Filter rows", "age", Test="is at least", Number_or_date="25")
    assert changes(screen) == {"policy_changed": ("group", "where")}


@pytest.mark.slow
def test_saving_and_loading_the_settings_sheds_no_warning(few, tmp_path):
    screen = Screen(few, **ADULT).enter("Distance limit", "0.1")
    again = Screen(few, policy=screen.download("Save settings", tmp_path))
    again.click("What to audit").enter("Direction", "Lower")
    assert changes(again)["policy_changed"] == ("max_distance",)


def scored(gap=0, n=4000):
    """Scores from 0 to 100 that are `gap` lower for women, and for everyone over 40."""
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["F", "M"], n), rng.integers(25, 55, n)
    score = rng.uniform(30, 100, n) - gap * (sex == "F") - gap * (age >= 40)
    return pl.DataFrame({"sex": sex, "age": age, "score": score.round()})


POINTS = {"score": "score", "group": "sex", "score_range": (0, 100), "max_distance": 5}


@pytest.mark.parametrize("gap", [0, 10])
@pytest.mark.parametrize("first", [700, None])
def test_a_corrected_or_a_first_cutoff_is_no_accusation(first, gap):
    screen = Screen(scored(gap), **{**POINTS, "score_range": (0, 1000)}, threshold=first).enter(
        "Cutoff", "70"
    )
    assert changes(screen) == {"settings_corrected": ("threshold",)}
    assert "suit the result" not in screen.panel.certificate.to_html()


@pytest.mark.slow
def test_banding_age_is_no_accusation():
    screen = Screen(scored(10), **{**POINTS, "group": "age"}).click("Reference and groups")
    screen.add("Bands", "age", Divide_at="40")
    assert changes(screen) == {"settings_corrected": ("bands",)}


@pytest.mark.parametrize(
    "limits, is_warned",
    [
        ([5, 6, 4], False),
        ([20, 5], False),
        ([20, 25], False),
        ([20, 5, 20], False),
        ([20, 5, 14], True),
        ([5, 7, 9, 10, 11, 13, 15], True),
        ([5, 20, 5, 21, 19], True),
        ([5, 20, 6], False),
        ([5, ""], True),
        ([None, 20], True),
        ([None, 5], False),
    ],
)
def test_the_warning_follows_a_verdict_that_moved_toward_passing(limits, is_warned):
    screen = Screen(scored(10), **{**POINTS, "max_distance": limits[0]})
    assert screen.panel.audit
    for limit in limits[1:]:
        screen.enter("Distance limit", str(limit))
    assert ("policy_changed" in changes(screen)) == is_warned


@pytest.mark.slow
def test_hiding_one_failure_is_warned_of_while_another_stays(adult):
    screen = Screen(adult, **ADULT).enter("Distance limit", "")
    assert "Outside" in screen.verdict and changes(screen) == {"policy_changed": ("max_distance",)}
    screen = Screen(adult, **{**ADULT, "group": "race"}, reference="White")
    screen.click("Reference and groups").add("Exclude a group", "race", Group="Black", Reason="x")
    assert "Outside" in screen.verdict and changes(screen) == {"policy_changed": ("exclude",)}


@pytest.mark.slow
def test_a_search_of_models_that_is_narrowed_afterwards_says_so():
    data = borrowers(800).with_columns(copy="champion")
    screen = Screen(data, score="champion", label="repaid", **POLICY).click("Explore")
    screen.enter("Candidates", ["fairer"]).click("Compare the models")
    screen.enter("Candidates", ["fairer", "copy"]).send("set", "compare.certify", True)
    assert changes(screen) == {}
    screen.enter("Candidates", ["copy"]).enter("Most AUC to lose", "0.1")
    assert changes(screen) == {"policy_changed": ("models",)}
    assert "What changed: the comparison of models." in screen.panel.certificate.to_html()

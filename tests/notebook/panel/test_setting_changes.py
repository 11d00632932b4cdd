import pytest

import fairreport as fr
from tests.notebook.panel.screen import ADULT, Screen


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
    screen.enter("Distance limit", "0.3").click("Change data").upload("b.csv", content + b"\n")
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
    screen.click("Limits on errors").enter("Favorable true outcome", [">50K"])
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

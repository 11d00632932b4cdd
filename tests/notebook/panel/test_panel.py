import io
from typing import Literal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from pydantic import create_model

import fairreport as fr
from fairreport.notebook.panel import fields
from fairreport.notebook.panel.views.tabs import all_fields
from fairreport.settings.policy import PROVENANCE_FIELDS, Policy
from tests import cases
from tests.notebook.panel.screen import ADULT, Screen, words


@pytest.fixture
def few(adult):
    return adult.head(3000)


def test_it_shows_the_audit_that_code_gives(few):
    exact = {"exclude": {"race": {"Other": "a; b: c"}}, "reference": "white", "alpha": 0.02}
    settings = {**ADULT, **exact, "group": ["race", "sex"], "score_range": (0, 1)}
    assert fr.panel(few, **settings).audit == fr.audit(few, **settings)


@pytest.mark.slow
def test_without_data_it_offers_the_example():
    screen = Screen()
    panel = screen.panel
    assert (panel.audit, panel.certificate, panel.policy) == (None, None, fr.Policy())
    assert "Outside the limit" in screen.click("Use the example").verdict
    assert [attribute.name for attribute in panel.audit.attributes] == ["sex", "race"]


def test_the_kind_of_audit_decides_which_columns_are_asked_for():
    screen = Screen().click("Hiring")
    screen.upload("h.csv", b"race,applicants,hired,score\nA,500,100,0.25\nB,500,300,0.75\n")
    screen.enter("Kind of audit", "Summary")
    assert "Of the people in applicants, those in hired had the favorable outcome" in screen.text
    assert "People selected" in screen.text and "Distance limit" not in screen.text
    assert screen.enter("Kind of audit", "Local Law 144").panel.policy.profile == "nyc-ll144"


@pytest.mark.slow
def test_before_the_first_run_it_asks_about_each_doubt():
    random = np.random.default_rng(0)
    data = {"customer_id": np.arange(900) // 3, "sex": np.repeat(["F", "M", "NA"], 300)}
    screen = Screen(
        {**data, "risk": (random.random(300).repeat(3) / 2 + random.random(900) / 2).round(3)}
    )
    screen.enter("Cutoff", "0.5").send("outlook")
    assert "A “risk” of 0.5 or more is favorable" in screen.text
    assert "the chance that a model with no gap comes out within the limit" in screen.text
    screen.click("Lower is better", "Count each person once", "It means “not known”")
    assert "A “risk” of 0.5 or less is favorable" in screen.text
    assert not screen.page.select(".fr-badge")
    audit = screen.click("Run the audit").panel.audit.record
    assert (audit.columns.person, audit.policy.unknown) == ("customer_id", ("sex=NA",))
    assert audit.policy.tuned_on is None


@pytest.mark.slow
def test_filters_bands_merges_and_exclusions_are_picked_from_the_data(few):
    screen = Screen(few, score="score", group="race").click(
        "Reference and groups", "Rows and values"
    )
    screen.add("Compare by", "age").add("Bands", "age", Divide_at="40")
    assert "Give one number" in screen.add("Bands", "age", Divide_at="inf").alert
    screen.add("Bands", "age", Divide_at="25")
    screen.add("Merge groups", "race", Groups=["Other", "Amer"], New_name="Rest: a, b")
    screen.add("Exclude a group", "race", Group="Black", Reason="Audited apart")
    screen.add("Filter rows", "income", Test="is not", Values=[">50K"])
    screen.add("Unknown values", "race", Value="Asian").enter("Reference for race", "White")
    assert screen.click("Run the audit").panel.audit == fr.audit(
        few,
        score="score",
        group=["race", "age"],
        bands={"age": [25, 40]},
        merge={"race": {"Rest: a, b": ["Amer-Indian-Eskimo", "Other"]}},
        exclude={"race": {"Black": "Audited apart"}},
        where="income!=>50K",
        unknown={"race": ["Asian-Pac-Islander"]},
        reference={"race": "White"},
    )
    audit = screen.click("What to audit", "Remove race").panel.audit
    assert [attribute.name for attribute in audit.attributes] == ["age"]


@pytest.mark.slow
def test_group_probabilities_are_added_a_column_at_a_time():
    random = np.random.default_rng(0)
    share = random.random(400).round(2)
    data = {"a": share, "b": 1 - share, "score": random.random(400)}
    screen = Screen(data, score="score").click("Weights and controls")
    screen.add("Group probabilities", "a", Group="A").add("Group probabilities", "b", Group="B")
    expected = fr.audit(data, score="score", group_probabilities={"race": {"A": "a", "B": "b"}})
    assert screen.panel.audit == expected


def test_a_message_names_the_panels_fields_and_its_advice_can_be_followed():
    content = b"sex,score\ntext,points\n" + b"F,0.2\nM,0.7\n" * 20
    screen = Screen(score="score", group="sex").upload("units.csv", content)
    assert "1 under “Rows to skip at the top”" in screen.alert and "skip_first" not in screen.text
    screen.click("Set “Rows to skip at the top” to 1")
    assert screen.panel.audit.rows.read == 40


@pytest.mark.slow
def test_caveats_name_the_panels_fields_and_the_certificate_does_not(few):
    screen = Screen(few, score="age", group="sex", max_distance=5)
    assert "Declare it with “Possible scores”" in screen.text and "(--" not in screen.text
    preview = screen.click("Issue", "Preview").text
    assert "Certificate of disparity audit" in preview and "score_range" not in preview


@pytest.mark.slow
def test_a_workbook_offers_its_sheets():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, hired in ("Q1", 100), ("Q2", 300):
            sheet = book.add_worksheet(name)
            for at, row in enumerate(
                [("sex", "total", "hired"), ("F", 500, hired), ("M", 500, 300)]
            ):
                sheet.write_row(at, 0, row)
    screen = Screen().upload("year.xlsx", file.getvalue())
    assert "“Sheet”" in screen.alert
    assert screen.enter("Sheet", "Q2").panel.audit.comparisons[0].impact_ratio.estimate == 1


def test_it_shows_each_column_and_the_first_rows(few):
    screen = Screen(few, **ADULT).click("Data")
    cards = {words(card.b): card for card in screen.page.select(".fr-column")}
    assert list(cards) == few.columns and len(cards["age"].select(".fr-bars i")) == 20
    assert f"Male {(few['sex'] == 'Male').mean():.0%}" in words(cards["sex"])
    assert list(map(words, screen.page.select(".fr-rows td")))[:10] == list(map(str, few.row(0)))


@pytest.mark.slow
def test_a_row_opens_its_comparison_and_the_shaded_area_is_its_distance(adult):
    screen = Screen(adult, **{**ADULT, "group": "race"}, reference="White").click("Black")
    assert "Black compared with White, in words" in screen.text
    outline = screen.page.select_one(".fr-fill-gap")["points"]
    x, y = np.array([point.split(",") for point in outline.split()], dtype=float).T / 100
    (black,) = (pair for pair in screen.panel.audit.comparisons if pair.group == "Black")
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    assert area == pytest.approx(black.distance.estimate, rel=0.05)


def test_without_a_cutoff_the_plots_name_their_groups_and_show_no_rate_or_median(few):
    screen = Screen(few, score="score", group="sex", reference="Male", max_distance=0.05)
    assert list(map(words, screen.page.select(".fr-rate"))) == ["Female", "Male"]
    assert not screen.page.select(".fr-flag, .fr-cut, .fr-cutline")
    for tab in ("Result", "Details"):
        view = words(screen.click(tab).page.select_one(".fr-view")).lower()
        assert "median" not in view and "favorable" not in view
    women = few.filter(sex="Female")["score"]
    screen.click("Result").enter("Cutoff", "0.2")
    assert f"Female {(women >= 0.2).mean():.0%} favorable" in words(
        screen.page.select(".fr-rate")[0]
    )
    assert words(screen.page.select_one(".fr-flag")) == "cutoff 0.2"


def test_stages_give_one_certificate_with_the_worst_verdict():
    data = {"sex": [*"FFFMMM"], "n": [900, 100, 1000, 100, 900, 1000]}
    data |= {"screen": [1, 1, 0] * 2, "offer": [0, 1, 0] * 2}
    settings = {"group": "sex", "count": "n", "stage": ["screen", "offer"]}
    screen = Screen(data, **settings)
    assert "Outside" in screen.verdict and screen.panel.audit.verdict == "outside"
    assert screen.panel.certificate == fr.certify(fr.audit_stages(data, **settings))
    assert screen.enter("Stage", "screen").panel.audit.verdict == "within"
    assert "All stages" in screen.verdict and "Outside" in screen.verdict


def test_moving_a_limit_reads_and_measures_nothing_again(adult, monkeypatch):
    screen = Screen(adult, **ADULT)
    monkeypatch.setattr("fairreport.notebook.panel.sources.analyze_table", None)
    monkeypatch.setattr("fairreport.engine.designs.independent.wasserstein_of_samples", None)
    screen.enter("Distance limit", "0.1").enter("Cutoff", "0.3")
    assert screen.panel.audit.comparisons[0].distance.verdict is fr.Verdict.WITHIN


@pytest.mark.slow
def test_names_stay_text_in_every_view():
    data = cases.scores_by_group(cases.HOSTILE[:2], 50, 0)
    name = '"><img src=x>'
    data[name] = data.pop("group")
    screen = Screen(data, **{**ADULT, "group": name}, system=cases.HOSTILE[0])
    screen.click("What to audit", "Reference and groups", "Rows and values").enter(
        "Filter rows", name
    )
    for step in ("Result", "Details", "Data", "Issue", "Repeat it in Python"):
        assert not screen.click(step).page.select("script, img[src=x]")


@pytest.mark.slow
def test_a_reference_never_gets_stuck(few):
    references = {"race": "White", "sex": "Female"}
    screen = Screen(few, **{**ADULT, "group": ["sex", "race"]}, reference=references)
    assert screen.click("What to audit", "Remove race").panel.policy.reference == {"sex": "Female"}
    screen.click("Data").upload("other.csv", b"sex,score\n" + b"W,0.2\nM,0.7\n" * 20)
    assert '"Female", which is not in the data' in screen.click("Another model").alert
    assert screen.enter("Reference for sex", "W").panel.audit.comparisons[0].reference == "W"


@pytest.mark.slow
def test_every_setting_has_a_control_that_can_be_reached(few):
    screen = Screen(few, **ADULT)
    assert set(all_fields()) >= set(Policy.model_fields) - set(PROVENANCE_FIELDS)
    for name in ("encoding", "max_error_gap", "own_median", "paper", "smtp_host"):
        assert screen.send("go", name).field(all_fields()[name].label)


@pytest.mark.parametrize(
    "kind, default, shape",
    [
        (Literal["linear", "log"], "linear", "choice"),
        (float | None, None, "text"),
        (bool, False, "switch"),
        (tuple[str, ...], (), "entries"),
    ],
)
def test_a_new_setting_gets_a_control_without_a_row(monkeypatch, kind, default, shape):
    later = create_model("Later", __base__=Policy, new_thing=(kind, default))
    monkeypatch.setattr(fields, "_USUAL_SECTIONS", {later: "more"})
    field = fields.fields.__wrapped__()["new_thing"]
    assert (field.label, field.shape, field.section) == ("New thing", shape, "more")


@pytest.mark.slow
def test_the_repaired_scores_can_be_taken_away(few, tmp_path):
    screen = Screen(few, **ADULT, where="age>=30").click("Explore", "Repair")
    before = screen.text
    assert "42 U.S.C." in before and screen.enter("Amount of repair", "0.3").text != before
    assert screen.panel.audit == fr.audit(few, **ADULT, where="age>=30")
    file = screen.enter("Amount of repair", "1").download("Download the repaired scores", tmp_path)
    repaired = pl.read_csv(file)
    assert repaired["score"].to_list() == few.filter(pl.col("age") >= 30)["score"].to_list()
    means = repaired.group_by("sex").agg(pl.col("score", "score_repaired").mean())
    assert np.ptp(means["score_repaired"].to_numpy()) < 0.005 < np.ptp(means["score"].to_numpy())
    assert "an audit of the file would be invalid" in screen.text

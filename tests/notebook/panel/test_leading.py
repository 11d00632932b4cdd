"""The panel starts from a job, and each view opens with its answer."""

from datetime import date, timedelta
from threading import Thread

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import fairreport as fr
from fairreport.notebook.panel.fields import SECTIONS, fields, fields_for
from fairreport.notebook.panel.glossary import MEANINGS
from fairreport.notebook.panel.jobs import JOBS
from fairreport.notebook.panel.server import PanelServer
from fairreport.settings.measures import MEASURES
from tests.notebook.panel.browsing import button, new_page, open_tab
from tests.notebook.panel.screen import Screen, words

N = 1200
LOANS = {"score": "score", "group": "sex", "threshold": 0.5, "max_distance": 0.05}


@pytest.fixture(scope="module")
def people():
    """Women score 0.15 less in the North alone, and pay 15% more for each unit of loss."""
    rng = np.random.default_rng(0)
    sex, region = rng.choice(["F", "M"], N), rng.choice(["North", "East", "South", "West"], N)
    merit, loss = rng.uniform(0.2, 0.9, N).round(3), rng.gamma(6, 60, N).round(2)
    penalty = -0.15 * ((sex == "F") & (region == "North"))
    return pl.DataFrame(
        {
            "sex": sex,
            "region": region,
            "expected_loss": loss,
            "premium": (loss * rng.uniform(1.2, 1.3, N) * np.where(sex == "F", 1.15, 1)).round(2),
            "score": (merit + penalty).round(3),
            "challenger": merit,
            "shap_merit": merit,
            "shap_region": penalty,
            "repaid": (rng.random(N) < merit).astype(int),
            "born": [date(1950, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 18000, N)],
            "decided": [date(2025, 1, 1) + timedelta(n // 8) for n in range(N)],
        }
    )


def box(screen, selector=".fr-verdict"):
    return words(screen.page.select_one(selector))


def test_each_job_keeps_every_setting_and_each_limit_is_explained():
    for key, job in JOBS.items():
        arranged = fields_for(key)
        assert arranged.keys() == fields().keys() and job.sections.keys() <= SECTIONS.keys()
        assert {*job.words, *job.presets, *job.needs, *job.implied_by} <= arranged.keys()
    assert MEANINGS.keys() == {measure.limit for measure in MEASURES.values()} - {None}


def test_an_insurer_audits_the_premium_over_the_expected_loss(people):
    data = people.select("sex", "expected_loss", "premium")
    screen = Screen(data).enter("Your job", "Insurance")
    assert "“Direction” to “Lower is better”" in screen.text and "Cutoff" not in box(
        screen, ".fr-rail"
    )
    screen.enter("Distance limit", "5%").enter("Trim", "5%").click("Run the audit")
    roles = {"group": "sex", "score": "premium", "relative_to": "expected_loss"}
    rules = {"scale": "log", "lower_is_better": True, "trim": 0.05, "max_distance": 0.05}
    assert screen.panel.audit == fr.audit(data, **roles, **rules)
    assert "worse for sex “F” than for sex “M”" in box(screen)
    screen.click("What to audit").enter("Expected loss", "None")
    assert "Choose the column for “Expected loss”" in screen.alert and not screen.panel.audit


@pytest.mark.slow
def test_another_job_takes_back_its_presets_and_a_limit_never_changes_its_unit(people):
    screen = Screen(people, group="sex", score="premium").enter("Distance limit", "0.5")
    screen.enter("Your job", "Insurance")
    assert "Cleared: “Distance limit”" in screen.text
    assert screen.enter("Your job", "A quick look").panel.policy == fr.Policy()


@pytest.mark.slow
def test_matched_cases_show_the_change_within_a_case():
    case, sex = np.arange(400) // 2, np.tile(["F", "M"], 200)
    data = pl.DataFrame({"cv_id": case, "sex": sex, "score": case / 250 + 0.1 * (sex == "M")})
    screen = Screen().click("Matched cases").upload("cvs.csv", data.write_csv().encode())
    screen.enter("Limit on the change within a case", "0.02").enter("Cutoff", "0.5")
    screen.enter("Limit on decisions that flip", "2%").click("Run the audit")
    assert screen.panel.audit.record.columns.person == "cv_id"
    assert "Outside the limit" in box(screen) and "0.10" in box(screen)
    assert "only their group does" in box(
        screen.click("Explain Decisions that flip"), ".fr-terms p"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "limit", "name"),
    [
        ("repaid", "max_auc_gap", "Ranking quality (AUC)"),
        ("repaid", "max_error_ratio", "Ratio of wrong denials"),
        ("challenger", "max_bias_gap", "Mean error"),
        ("challenger", "max_absolute_error_gap", "Mean size of error"),
    ],
)
def test_a_limit_found_by_search_shows_its_verdicts(people, label, limit, name):
    screen = Screen(people, **LOANS, label=label).send("set", "search", fields()[limit].label)
    screen.enter(fields()[limit].label, "1.25" if "ratio" in limit else "0.02")
    assert name in [words(row).partition(" (false")[0] for row in screen.page.select("tbody th")]


def test_the_result_opens_with_the_stratum_that_decides(people):
    data = people.with_columns(pl.col("score") + 0.1 * pl.col("shap_region"))
    screen = Screen(data, **LOANS, by="region", reference="M")
    north = data.filter(region="North")
    rate = (north.filter(sex="F")["score"] >= 0.5).mean()
    assert "In region “North”" in box(screen) and f"{rate:.0%} for sex “F”" in box(screen)
    assert all(name in box(screen, ".fr-strata") for name in ("North", "East", "South", "West"))
    assert f"{rate:.0%} favorable" in box(screen, ".fr-rate")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "said"),
    [
        ("Models", "model"),
        ("Drivers", "gap"),
        ("Trend", "change"),
        ("Scan", "subgroup"),
        ("Monitor", "alarm"),
    ],
)
def test_each_review_opens_with_its_answer_and_then_waits_for_a_click(people, view, said):
    screen = Screen(people, **LOANS, label="repaid").click("Explore", view)
    then = screen.page.select_one("[data-then]")
    screen.send(then["data-then"], then["data-name"], quiet=True)
    assert screen.alert == "" and said in box(screen, ".fr-answer").lower()
    assert screen.field("Put it on the certificate") and box(screen, ".fr-purpose").endswith("?")
    assert "born" not in [words(option) for option in screen.page.select("option[selected]")]
    screen.send("set", f"{then['data-name']}.context", ["region"])
    assert not screen.page.select("[data-then]")


@pytest.mark.slow
def test_repair_opens_with_its_answer_and_counts_whom_it_leaves(people):
    data = people.with_columns(sex=pl.when(pl.int_range(N) >= 30).then("sex"))
    screen = Screen(data, **LOANS).click("Explore", "Repair")
    assert "would be" in box(screen, ".fr-answer") and "“sex” is unknown for 30." in screen.text
    assert "as the group is unknown: 30." in screen.click("Download the repaired scores").text


@pytest.mark.slow
@pytest.mark.parametrize("job", ["Hiring", "A quick look"])
def test_what_local_law_144_requires_is_one_click_from_its_caution(people, job):
    data = people.select("sex", "repaid", race=pl.Series(["White", "Asian"] * (N // 2)))
    screen = Screen(data, group=["sex", "race"], decision="repaid", profile="nyc-ll144")
    screen.enter("Your job", job).click("Issue", "Go to “Distribution date”")
    screen.enter("Distribution date", "2025-03-31").enter("Data source", "Our tracking system")
    assert "The rule requires" not in screen.text


@pytest.mark.slow
def test_a_model_with_blank_first_rows_or_a_stray_word_can_be_ticked(people):
    data = pl.concat([people.select("sex", "score", "challenger")] * 6)
    row = pl.int_range(pl.len())
    late = pl.when(row > 6000).then("challenger")
    stray = pl.when(row != 3).then(pl.col("challenger").cast(str)).otherwise(pl.lit("pending"))
    content = data.with_columns(late=late, stray=stray).write_csv().encode()
    screen = Screen(**LOANS).upload("t.csv", content).click("Run the audit", "Explore")
    offered = list(map(words, screen.field("Candidates").select(".fr-ticks label")))
    assert offered == ["challenger", "late", "stray"]


@pytest.mark.slow
def test_in_a_browser_search_follows_the_keys_and_a_review_starts_by_itself(people, browser):
    server = PanelServer(fr.panel(people, **LOANS)._panel_state, 0)
    Thread(target=server.serve_forever, daemon=True).start()
    page = new_page(browser)
    try:
        page.goto(server.address)
        for part in (".fr-verdict", ".fr-terms", ".fr-groups"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.get_by_label("Search the settings").press_sequentially("max auc")
        expect(page.locator(".fr-found label")).to_have_text(["AUC gap limit"])
        open_tab(page, "Explore")
        button(page, "Drivers").click()
        expect(page.get_by_label("Put it on the certificate")).to_be_visible()
        expect(page.locator(".fr-answer")).to_contain_text("gap")
    finally:
        page.context.close()
        server.shutdown()
        server.server_close()


def test_saved_settings_keep_who_and_what_and_stay_a_policy(people, tmp_path, command):
    named = {"system": 'Screener "2"\n[columns]', "issuer": "Müller & Co"}
    screen = Screen(people, **LOANS, **named, period="Q1").enter("Your job", "Hiring")
    screen.send("set", "distribution_date", "2025-03-31")
    saved = screen.download("Save settings", tmp_path)
    assert fr.audit(people, policy=saved) == screen.panel.audit
    pl.DataFrame(people).write_csv(tmp_path / "people.csv")
    command("audit", tmp_path / "people.csv", "--policy", saved, "-o", tmp_path / "c.json")
    assert fr.load(tmp_path / "c.json").record.issuer == named["issuer"]
    for again in (
        Screen(people).upload("p.toml", saved.read_bytes(), "settings"),
        Screen(people, policy=saved),
    ):
        record = again.panel.certificate.record
        assert (record.issuer, record.period) == (named["issuer"], None)
        assert record.system == screen.panel.certificate.system
        assert record.distribution_date == date(2025, 3, 31)
        assert words(again.field("Your job").select_one("[selected]")) == "Hiring"

"""The panel keeps what it was told, or says what it dropped."""

import io
import random

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import fairreport as fr
from fairreport.errors import InputError
from fairreport.notebook.panel.state import PARTICULARS, SETTINGS
from fairreport.notebook.panel.views.tabs import all_fields
from fairreport.notebook.saved_outputs import notebook_certificate
from tests.notebook.panel.screen import Screen, words
from tests.notebook.samples import notebook

LOANS = {"score": "score", "group": "sex", "threshold": 0.5, "max_distance": 0.1}
DESIGN = {"control": "tier", "weight": "w", "reference": "M", "where": "region=North"}
SAME_MODEL = "The same model, another period"


def loans(seed, n=400):
    rng = np.random.default_rng(seed)
    values = {"sex": ["F", "M"], "tier": ["A", "B"], "region": ["North", "South"], "w": [1, 2]}
    columns = {name: rng.choice(among, n) for name, among in values.items()}
    return pl.DataFrame({**columns, "score": rng.random(n).round(3)})


def csv(frame):
    return frame.write_csv().encode()


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for quarter in (1, 2):
            loans(quarter).write_excel(book, f"Q{quarter}")
    return file.getvalue()


def test_a_renamed_column_is_asked_about_and_a_wrong_file_loses_nothing():
    screen = Screen(loans(1), **LOANS, **DESIGN).click("Change data")
    screen.upload("menu.csv", b"dish,price\nsoup,4\npie,6\n").click(SAME_MODEL)
    renamed = loans(2).rename({"region": "area"})
    screen.click("Choose another file").upload("q2.csv", csv(renamed)).click(SAME_MODEL)
    assert (
        screen.alert
        == "There is no column “region” in this table. It is named under “Filter rows”."
    )
    screen.enter("Use in place of “region”", "area").click("Run the audit")
    expected = {**LOANS, **DESIGN, "where": "area=North", "reference": {"sex": "M"}}
    assert screen.panel.audit.comparisons == fr.audit(renamed, **expected).comparisons
    screen.click("Change data").upload("q3.csv", csv(renamed.drop("w"))).click(SAME_MODEL)
    assert "Cleared: “Weight”." in screen.click("Go on without “w”").text


def test_another_sheet_or_quarter_does_not_keep_the_period(tmp_path):
    (path := tmp_path / "year.xlsx").write_bytes(workbook())
    screen = Screen(path, **LOANS, sheet="Q1", period="Q1").click("What to audit")
    assert screen.enter("Sheet", "Q2").panel.certificate is None
    assert "Cleared: “Period”." in screen.click(SAME_MODEL).text
    made = screen.enter("Distance limit", "0.3").panel.certificate
    assert made.period is None and made.audit == fr.audit(
        path, sheet="Q2", **LOANS | {"max_distance": 0.3}
    )
    screen = Screen(loans(1), **LOANS, where="region=North", period="2026, North")
    assert "Cleared: “Period”." in screen.click("Rows and values", "Remove region is North").text


def test_scores_on_another_scale_do_not_keep_the_cutoff_or_the_limit():
    both = loans(1).with_columns(decile=(pl.col("score") * 10).ceil(), other=pl.col("score") ** 2)
    screen = Screen(both, **LOANS).click("What to audit")
    assert screen.enter("Score", "other").panel.audit.policy.threshold == 0.5
    cleared = "Cleared: “Distance limit”, “Cutoff”."
    assert cleared in screen.enter("Score", "decile").text
    assert screen.panel.audit.verdict == "not_assessed"
    screen = Screen(loans(1), **LOANS).click("Change data")
    assert cleared in screen.upload("q2.csv", FILES["deciles.csv"]()).click(SAME_MODEL).text


def test_loaded_settings_keep_the_job_if_they_fit_it():
    policy = b'threshold = 0.4\n[columns]\nscore = "score"\ngroup = "sex"'
    for chosen, kept in ("lending", "lending"), ("insurance", "quick"):
        screen = Screen(loans(1), **LOANS)
        screen.send("set", "job", chosen)
        assert screen.upload("policy.toml", policy, "settings").panel._panel_state.job == kept


def test_a_choice_counts_once_it_is_made():
    screen = Screen(loans(1), **LOANS).click("Weights and controls", "Rows and values")
    assert screen.enter("Hold equal", "tier").panel.audit.record.columns.control == ("tier",)
    screen.enter("Filter rows", "region")
    for ticks, where in ("N", "region=North"), ("NS", "region=North,South"), ("S", "region=South"):
        screen.enter("Values", list(ticks), inside="Filter rows")
        assert screen.panel.audit.record.reading.where == (where,)
    assert screen.click("Done with Filter rows").panel.audit.record.reading.where == (where,)


@pytest.mark.slow
def test_settings_loaded_over_the_example_outlast_it():
    policy = b'max_distance = 0.07\n[columns]\nscore = "score"\ngroup = "sex"\nweight = "w"\n'
    screen = Screen().click("Use the example").upload("policy.toml", policy, "settings")
    made = screen.click("Change data").upload("q1.csv", csv(loans(1))).panel.certificate
    assert made.system is None
    assert made.audit == fr.audit(
        loans(1), score="score", group="sex", weight="w", max_distance=0.07
    )


def test_another_systems_certificate_is_named_as_such():
    def issued(seed, system, **rest):
        return fr.certify(
            fr.audit(loans(seed), **LOANS), system=system, period=f"2026-Q{seed}", **rest
        )

    cards, said = issued(1, "Cards"), "Earlier figures are of another system: “Cards”."
    assert said in issued(2, "Loans", previous=cards).to_html()
    assert said in fr.certify(fr.trend([cards, issued(2, "Loans")])).to_html()
    assert "Earlier figures are of" not in issued(2, "cards", previous=cards).to_html()
    assert (
        "names no system. Earlier figures are of “Cards”"
        in issued(2, None, previous=cards).to_html()
    )
    for purpose in ("trend.file", "trend.previous"):
        screen = Screen(loans(2), **LOANS, system="Loans", period="2026-Q2").click(
            "Explore", "Trend"
        )
        screen.upload("cards.json", cards.to_json().encode(), purpose)
        assert said in screen.click("Follow the gap").text


FILES = {
    "q2.csv": lambda: csv(loans(2)),
    "renamed.csv": lambda: csv(loans(3).rename({"tier": "grade", "region": "area"})),
    "deciles.csv": lambda: csv(loans(4).with_columns((pl.col("score") * 10).ceil())),
    "menu.csv": lambda: b"dish,price\nsoup,4\npie,6\n",
    "year.xlsx": workbook,
}
CHOICES = {
    "max_distance": ["0.02", "0.3", "x", ""],
    "threshold": ["0.3", "0.5", ""],
    "period": ["Q1", "North"],
    "system": ["Loans"],
    "weight": ["w", None],
    "skip_last": ["1"],
    "job": ["lending", "hiring", "insurance", "matched", "quick"],
    "kind": ["scores", "decisions"],
    "control.column": ["tier"],
    "group.column": ["region"],
}


def random_step(screen, rng):
    """Do something that the page offers, and return the setting that it was meant to change."""
    if cards := screen.page.select("[data-action=relate] b"):
        screen.click(words(rng.choice(cards)))
        return None
    if (missing := screen.page.select("[data-action=without]")) and rng.random() < 0.4:
        screen.click(words(rng.choice(missing)))
        return None
    step = rng.choice(["file", "sheet", "sheet", "run", "run", "settings", "remove", *CHOICES])
    state = screen.panel._panel_state
    if step == "file" or (step == "sheet" and not state.loaded.source.sheets):
        name = rng.choice(list(FILES)) if step == "file" else "year.xlsx"
        content = FILES[name]()
        screen.send("upload", "data", {"name": name, "size": len(content), "offset": 0}, [content])
    elif step == "sheet":
        screen.send("set", "sheet", rng.choice(["Q1", "Q2"]))
    elif step == "run":
        screen.send("run")
    elif step == "settings":
        screen.upload(
            "p.toml", b'threshold = 0.4\n[columns]\nscore = "score"\ngroup = "sex"', "settings"
        )
    elif step == "remove":
        screen.send("remove", "where", "region is North")
        return "where"
    else:
        screen.send("set", step, rng.choice(CHOICES[step]))
    return step.partition(".")[0]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_every_setting_is_kept_or_named_and_an_export_is_the_screen_or_refuses(seed):
    rng, screen = random.Random(seed), Screen(loans(1), **LOANS, **DESIGN, period="Q1")
    state = screen.panel._panel_state
    for _ in range(30):
        before = {
            name: state.values[name] for name in (*SETTINGS, *PARTICULARS) if name in state.values
        }
        meant = random_step(screen, rng)
        said = " ".join(map(words, screen.page.select(".fr-not-kept")))
        for name, value in before.items():
            now = state.values.get(name)
            # The reference may come to be held by attribute.
            if name != meant and now != value and (name, now) != ("reference", {"sex": value}):
                assert f"“{all_fields()[name].label}”" in said, (name, value, now)
        try:
            exported = notebook_certificate(notebook(screen.cell), "Review", {})
        except InputError:
            assert not screen.page.select(".fr-status .fr-badge")
            continue
        assert exported.verdict.replace("_", " ") in screen.verdict.lower()
        assert exported.period == state.values.get("period")
        marks = {
            name: getattr(exported.audit.policy, name)
            for name in ("tuned_on", "tuned", "corrected")
        }
        settings = {name: state.values[name] for name in SETTINGS if name in state.values}
        source = state.loaded.source
        assert exported.audit == fr.audit(source.path or source.data, **settings | marks)

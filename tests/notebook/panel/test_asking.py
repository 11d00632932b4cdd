"""What the panel asks about a table, and what it will not assume of another."""

import io
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import fairreport as fr
from fairreport.notebook.panel.views.tabs import all_fields
from tests.notebook.panel.screen import Screen, words

ROWS = [("sex", "hired"), *[("F", "yes"), ("M", "yes"), ("F", "no"), ("M", "no")] * 10]
HIRES = "".join(f"{sex},{hired}\n" for sex, hired in ROWS).encode()
POLICY = b'[columns]\ngroup = "sex"\ndecision = "hired"\n[reading]\nskip_last = 1\n'


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def points(*odd):
    """Credit scores, each of which is rare, with these in place of the first."""
    scores = np.linspace(300, 850, 400).round(2)
    scores[: len(odd)] = odd
    return {"sex": ["F", "M"] * 200, "points": scores}


def changes(screen):
    return screen.panel.audit.policy.changes_after_verdict(screen.panel.audit.digest)


def test_loaded_settings_leave_out_nobody_in_a_new_file():
    screen = Screen().upload("q1.toml", POLICY + b'sheet = "Q1"', "settings")
    assert "“Q1” under “Sheet”, 1 under “Rows to skip at the end”" in screen.text
    assert screen.upload("q2.xlsx", workbook(Q2=ROWS)).panel.audit.rows.read == 40
    assert screen.upload("q1.toml", POLICY, "settings").panel.audit.rows.read == 40
    screen.click("Go to “Rows to skip at the end”").enter("Rows to skip at the end", "1")
    screen.upload("b.toml", POLICY[:-24], "settings")
    assert screen.panel.audit.rows.read == 39


def test_a_corrected_file_has_its_own_layout_and_that_is_no_tuning():
    screen = Screen(group="sex", decision="hired", period="Q1", skip_last=1)
    screen.upload("a.csv", HIRES + b"Total,20\n")
    assert "Rows left out at the end of the file: 1." in screen.text
    screen.click("Run the audit", "Data").upload("b.csv", HIRES)
    screen.click("The same data, corrected", "Run the audit")
    assert screen.panel.audit.rows.read == 40 and changes(screen) == {}
    assert changes(screen.send("set", "skip_last", "2")) == {"settings_corrected": ("skip_last",)}


def test_it_asks_before_a_policy_file_chooses_the_rows(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(Q1=ROWS, Q2=ROWS))
    (tmp_path / "q1.toml").write_bytes(POLICY + b'sheet = "Q1"')
    screen = Screen(tmp_path / "a.xlsx", policy=tmp_path / "q1.toml")
    assert "The policy names “Q1”, and the workbook has others" in screen.text
    assert screen.click("No, read them all").panel.audit.rows.read == 40
    assert "not people?" not in screen.text


def test_every_sheet_is_offered():
    content = workbook(Notes=[("By", "HR"), ("For", "Legal")], Applicants=ROWS)
    screen = Screen().upload("q1.xlsx", content)
    assert screen.alert.endswith('Choose one of "Notes", "Applicants", under “Sheet”.')
    assert screen.click("Read “Applicants”").panel.audit.rows.read == 40


def test_it_asks_for_the_range_and_a_code_beyond_it_is_a_correction():
    screen = Screen(points(299), score="points", group="sex")
    assert "the lowest and the highest possible score?" in screen.text
    screen.enter("Distance limit", "90").click("Run the audit", "Go to “Possible scores”")
    screen.enter("Possible scores", ["300", "850"])
    assert "If it is a code for no score, name it with “Unknown values”" in screen.alert
    screen.click("Add 299 to “Unknown values”")
    assert screen.panel.audit.rows.used == 399 and "possible score?" not in screen.text
    assert changes(screen) == {"settings_corrected": ("score_range", "unknown")}
    screen.click("Rows and values").add("Unknown values", "points", Value="301.38")
    assert changes(screen)["policy_changed"] == ("unknown",)


def test_an_answer_to_the_panels_own_question_is_no_tuning():
    screen = Screen(points(*[-9999] * 6), score="points", group="sex", threshold=600)
    screen.click("It means “not known”")
    assert changes(screen) == {"settings_corrected": ("unknown",)}


def test_a_score_out_of_range_names_the_setting_that_blanks_it():
    with pytest.raises(fr.errors.InputError, match='name it with unknown="points=-999"'):
        fr.audit(points(-999), score="points", group="sex", score_range=(300, 850))


def test_the_way_to_settle_it_begins_with_the_range():
    data = {**points(), "race": [*"ABCA"] * 100}
    screen = Screen(data, score="points", group="race", max_distance=90, threshold=700)
    step = "State the lowest and highest possible score"
    assert f"What to do next. {step} (“Possible scores”)." in screen.text
    assert step not in screen.enter("Possible scores", ["300", "850"]).text


def test_it_names_the_other_columns_that_would_fit():
    old, new = np.random.default_rng(0).random((2, 40)).round(3)
    groups = {name: ["A", "B"] * 20 for name in ("sex", "race", "religion")}
    screen = Screen({**groups, "old_score": old, "new_score": new})
    assert "The panel took “old_score”" in screen.text
    screen.click("Use “new_score”", "Also compare by “religion”")
    assert "The panel took" not in screen.text
    columns = screen.panel.audit.record.columns
    assert (columns.score, columns.group) == ("new_score", tuple(groups))


def test_confirming_a_decision_column_keeps_its_favorable_value():
    screen = Screen({"sex": [*"FM"] * 20, "hired": [0, 0, 1, 1] * 10, "approved": [0, 1] * 20})
    screen.enter("Favorable decision", ["0"]).click("Yes, as it is")
    assert (
        "The panel took" not in screen.text and screen.panel.audit.record.outcome.favorable == "0"
    )


def test_confidence_is_always_a_percentage():
    screen = Screen(points(), score="points", group="sex", alpha=0.02)
    offered = list(map(words, screen.field("Confidence")("option")))
    assert offered == ["90%", "95%", "97.5%", "99%", "99.9%", "98%"]
    menus = (field for field in all_fields().values() if field.shape == "choice")
    assert not [field.name for field in menus if field.blank and field.default is not None]


def test_ids_and_dates_are_shown_as_they_are_written():
    days = [datetime(2026, 1, 1 + at % 3, 9 * (at % 3 == 2)) for at in range(400)]
    data = pl.DataFrame({"id": 1e6 + np.arange(400), "day": days, **points()})
    screen = Screen(data, score="points", group="sex").click("Data")
    assert "1000000 to 1000399" in screen.text and "00:00:00" not in screen.text
    cells = list(map(words, screen.page.select(".fr-rows td")))
    assert cells[:2] == ["1000000", "2026-01-01"] and cells[9] == "2026-01-03 09:00:00"

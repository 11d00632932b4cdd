"""Ways in which a certificate could say something other than the screen."""

import ipywidgets
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.notebook.saved_outputs import notebook_certificate
from tests.notebook.panel.screen import ADULT, Screen
from tests.notebook.samples import notebook, showing
from tests.notebook.test_widgets import PASSING, beside_a_pass

LAST_QUARTER = {"system": "Risk model", "issuer": "Model Risk", "period": "Q1"}


def exported(screen):
    return notebook_certificate(notebook(showing(PASSING), screen.cell), "Review", {})


def test_a_failing_panel_in_a_box_is_exported_or_the_export_is_refused(adult):
    panel = fr.panel(adult, **ADULT)
    output = {"output_type": "display_data", "data": panel._repr_mimebundle_()[0], "metadata": {}}
    for widget in ipywidgets.VBox([panel]), ipywidgets.Output(outputs=[output]):
        assert beside_a_pass(widget, state=True).audits == (PASSING, panel.audit)
        with pytest.raises(InputError, match="may hold an audit or a panel"):
            beside_a_pass(widget)


def test_a_panel_with_a_mistyped_cutoff_stops_the_export(adult):
    screen = Screen(adult, **ADULT).enter("Cutoff", "7o")
    assert (screen.verdict, screen.panel.audit) == ("No verdict yet", None)
    assert '“Cutoff” cannot be "7o"' in screen.field("Cutoff").text
    with pytest.raises(InputError, match=r"panel in cell 2 .* error about “Cutoff”"):
        exported(screen)
    assert exported(screen.enter("Cutoff", "0.5")).verdict == "outside"


def test_a_panel_that_has_not_run_stops_the_export_and_an_empty_one_does_not(adult):
    with pytest.raises(InputError, match="has not been run"):
        exported(Screen(adult))
    assert exported(Screen()).audits == (PASSING,)


def test_a_wrong_date_stops_the_export_and_loses_nothing(adult):
    screen = Screen(adult, **ADULT, **LAST_QUARTER).click("Issue").enter("Valid until", "soon")
    assert "written as 2026-03-31" in screen.field("Valid until").text
    assert screen.click("Result", "Download PDF").file is None
    assert screen.field("Valid until").input["aria-invalid"]
    with pytest.raises(InputError, match="error about “Valid until”"):
        exported(screen)
    certificate = exported(screen.enter("Valid until", ""))
    assert (certificate.system, certificate.issuer) == ("Risk model", "Model Risk")


@pytest.mark.parametrize(
    "answer, kept",
    [
        ("The same model, another period", ("Risk model", None, None, True)),
        ("Another model", (None, None, None, False)),
        ("The same data, corrected", ("Risk model", "Q1", "Warehouse", True)),
    ],
)
def test_new_data_carry_over_only_what_is_said_to_hold(adult, answer, kept):
    screen = Screen(adult.head(900), **ADULT, **LAST_QUARTER, lower_is_better=True)
    screen.click("Issue", "Notes and appearance").enter("Data source", "Warehouse")
    screen.click("Change data").upload("q2.csv", adult.tail(900).write_csv().encode())
    assert screen.panel.certificate is None and "What is this table" in screen.text
    with pytest.raises(InputError, match="no certificate to give"):
        exported(screen)
    made = screen.click(answer, "Run the audit").panel.certificate.record
    assert (made.system, made.period, made.data_source, made.audit.policy.lower_is_better) == kept
    assert (made.issuer, made.audit.policy.max_distance) == ("Model Risk", kept[0] and 0.05)


def test_opening_a_path_again_reads_it_again(tmp_path):
    path = tmp_path / "hires.csv"
    path.write_text("sex,n,hired\nF,5000,2500\nM,5000,2500\n")
    screen = Screen(path, group="sex", total="n", selected="hired")
    assert "Within" in screen.click("Change data", "Open").verdict
    path.write_text("sex,n,hired\nF,5000,1000\nM,5000,2500\n")
    assert screen.click("Change data", "Open").verdict == "No verdict yet"
    assert "Outside" in screen.click("Run the audit").verdict


def test_a_file_that_changes_is_never_read_unasked(adult, adult_csv):
    screen = Screen(adult_csv, **ADULT, period="Q1").click("What to audit")
    adult.head(900).write_csv(adult_csv)
    assert "has changed since it was opened" in screen.add("Compare by", "race").alert
    assert "What is this table" in screen.click("Go to “File path”", "Open").text


@pytest.mark.parametrize(
    "clicks", [("Download the repaired scores",), ("Trend", "Models"), ("Data",)], ids=" ".join
)
def test_no_tab_reads_a_parquet_file_that_has_changed(adult, tmp_path, clicks):
    adult.head(3000).write_parquet(path := tmp_path / "scores.parquet")
    screen = Screen(path, **ADULT).click("Explore", "Repair")
    adult.tail(900).write_parquet(path)
    assert screen.click(*clicks).file is None
    assert "has changed since it was opened" in screen.alert
    screen.click("Rows and values").enter("Unknown values", "race")
    screen.click("What to audit").enter("Kind of audit", "Scores")
    screen.click("Data", "Open", "The same data, corrected")
    assert screen.panel.audit.record.rows.used == 900


def test_a_mistyped_path_loses_nothing(adult_csv):
    screen = Screen(adult_csv, **ADULT, period="Q1").click("Change data")
    screen.enter("File path", str(adult_csv.with_name("score.csv"))).click("Open")
    assert 'Did you mean "scores.csv"' in screen.alert and screen.panel.certificate.period == "Q1"


def test_an_upload_that_stops_leaves_no_verdict_on_screen(adult):
    screen = Screen(adult, **ADULT)
    screen.send("upload", "data", {"name": "big.csv", "size": 9, "offset": 0}, [b"sex"])
    assert "limit" not in screen.text and screen.panel.audit is None
    screen.send("upload", "data", {"name": "big.csv", "size": 9, "offset": 6}, [b"ore"])
    assert "went missing" in screen.alert and "Your table" in screen.text
    screen.send("upload", "data", {"name": "big.csv", "size": 2 * 10**9, "offset": 0}, [b"sex"])
    assert "over 1 GB" in screen.alert


def test_a_window_that_has_fallen_behind_downloads_nothing(adult):
    screen = Screen(adult, **ADULT).enter("Distance limit", "0.2")
    assert screen.send("download", value=".json", revision=0).file is None
    assert "another window" in screen.alert

import polars as pl
import pytest

import fairreport as fr
from fairreport.notebook.saved_outputs import notebook_certificate
from tests.notebook.panel.screen import Screen, ran
from tests.notebook.samples import notebook
from tests.review.lender import PARTS, POLICY, borrowers, quarters, recomputes

CERTIFY = "compare.certify", "explain.certify", "trend.certify"


def hires(*months):
    """For each month of 2026, how many of each sex applied, and how many of them were hired."""
    rows = [(sex, f"28/0{at}/2026", *n) for at, n in enumerate(months, 1) for sex in "FM"]
    return pl.DataFrame(rows, ["sex", "day", "n", "hired"], orient="row")


HIRES = {"group": "sex", "total": "n", "selected": "hired", "reference": "M"}


def warned(certificate):
    return ["policy_changed" in {c.code for c in audit.caveats} for audit in certificate.audits]


def by_month():
    """Everyone together is within, and the last month has too few people to tell."""
    screen = Screen(hires((5000, 2500), (40, 20)), **HIRES, min_impact_ratio=0.99)
    screen.enter("Ratio limit", "0.75")
    screen.click("Explore").enter("Column of periods", "day").enter("Gather its dates", "By month")
    return screen.click("Follow the gap")


def test_the_screen_shows_the_audit_that_a_trend_adds_to_the_certificate():
    screen = by_month()
    assert "Within" in screen.verdict
    assert "That adds the audit “Latest period: 2026-02” (inconclusive)" in screen.text
    certificate = screen.send("set", CERTIFY[2], True).panel.certificate
    assert certificate.verdict == "inconclusive" and "Inconclusive" in screen.verdict
    titles = ["Everyone audited", "Latest period: 2026-02"]
    assert [title for title, _ in certificate.record.titled_audits] == titles
    assert warned(certificate) == [True, True]
    exported = notebook_certificate(notebook(screen.cell), "Review", {})
    assert exported.record.titled_audits == certificate.record.titled_audits
    assert "Inconclusive" in screen.click("Result").page.select_one(".fr-verdict").text
    assert "Within" in screen.enter("Audit", "Everyone").page.select_one(".fr-verdict").text
    assert "Inconclusive" in screen.verdict
    assert "Within" in screen.send("set", CERTIFY[2], False).verdict


@pytest.mark.slow
def test_the_code_and_verify_repeat_both_audits(tmp_path):
    screen = by_month().send("set", CERTIFY[2], True).send("set", "language", "de")
    certificate = ran(screen, tmp_path)
    assert certificate == screen.panel.certificate
    assert certificate.record.audit_title == "Alle geprüften Personen"
    assert recomputes(certificate.record, hires((5000, 2500), (40, 20)))[0]


def test_a_reviews_message_names_its_own_fields():
    data = hires((50, 25), (50, 25)).with_columns(day=pl.Series(["May", "May", "June", "June"]))
    screen = Screen(data, **HIRES).click("Explore").enter("Column of periods", "day")
    screen.enter("Gather its dates", "By year").click("Follow the gap")
    assert "leave out “Gather its dates”" in screen.alert
    assert screen.click("Go to “Gather its dates”").field("Column of periods")


def test_an_earlier_certificate_is_added_under_its_own_name_and_a_later_one_is_refused():
    def issued(period, *months):
        audits = [fr.audit(hires(month), **HIRES) for month in months]
        return fr.certify(audits, period=period).to_json().encode()

    screen = Screen(hires((900, 450)), **HIRES, period="2026-Q2").click("Explore")
    assert '"a.json"' in screen.upload("a.json", b"{", "trend.file").alert
    screen.upload("q3.json", issued("2026-Q3", (40, 20)), "trend.file").click("Follow the gap")
    assert '"2026-Q3" is later than this audit' in screen.alert
    assert screen.send("set", CERTIFY[2], True).click("Download PDF").file is None
    screen.click("Explore", "Remove q3.json")
    screen.upload("q1.json", issued("2026-Q1", (800, 400), (60, 30)), "trend.file")
    assert '"q1.json" holds 2 audits' in screen.alert
    screen.click("Set “Follow each certificate’s first audit” to “Yes”")
    (earlier,) = screen.panel.certificate.record.review.trend.earlier
    assert earlier.audit.rows.used == 1600 and len(screen.panel.certificate.audits) == 1
    screen.upload("last.json", issued("2026-Q1", (800, 400)), "trend.previous")
    assert "last.json" in screen.field("Last certificate").text
    assert not screen.page.select("input[value*=fairreport-]")
    assert not screen.click("Remove last.json").panel.certificate.record.review.previous


def test_explore_computes_nothing_unasked_and_opens_where_it_was_left(monkeypatch):
    monkeypatch.setattr("fairreport.notebook.panel.views.repair.score_curve", None)
    screen = Screen(borrowers(200), score="champion", **POLICY).click("Explore")
    assert screen.field("Candidates")
    assert screen.click("Trend", "Data", "Explore").field("Column of periods")


@pytest.mark.slow
def test_models_with_a_few_scores_missing_are_compared_on_the_rest(tmp_path):
    row = pl.int_range(pl.len())
    fairer = pl.when(row == 0).then(pl.lit("NA")).when(row > 2).then(pl.col("fairer").cast(str))
    champion = pl.when(row == 3).then(-999).otherwise("champion")
    borrowers(400).with_columns(fairer=fairer, champion=champion).write_csv(tmp_path / "a.csv")
    screen = Screen(tmp_path / "a.csv", score="champion", label="repaid", unknown="-999", **POLICY)
    audit = screen.enter("Distance limit", "0.2").panel.audit
    screen.click("Explore").enter("Candidates", ["fairer"]).click("Compare the models")
    screen.click("Set “Only the rows that every model scored” to “Yes”", "Compare the models")
    certificate = screen.send("set", CERTIFY[0], True).panel.certificate
    assert certificate.audit == audit and certificate.audits[1].rows.used == 396
    assert certificate.record.further_audits[0].title == "People whom every model scored"
    assert warned(certificate) == [True, True] and "All audits" in screen.verdict
    assert ran(screen, tmp_path) == certificate
    assert recomputes(certificate.record, tmp_path / "a.csv")[0]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_models_and_drivers_share_the_audit_of_a_file(tmp_path, suffix):
    data, path = borrowers(300), tmp_path / f"a.{suffix}"
    (data.write_csv if suffix == "csv" else data.write_excel)(path)
    settings = {"label": "repaid", "weight": "w", "skip_last": 1, "where": "income>-2", **POLICY}
    screen = Screen(path, score="champion", what_if_repair=True, **settings).enter("Cutoff", "0.4")
    screen.click("Explore").enter("Candidates", ["fairer"]).send("set", CERTIFY[0], True)
    screen.click("Drivers").enter("Contributions", PARTS).send("set", CERTIFY[1], True)
    certificate = screen.panel.certificate
    assert certificate.audits == (screen.panel.audit,)
    assert list(certificate.record.review.parts) == ["models", "drivers"]


@pytest.mark.slow
def test_models_and_drivers_reach_the_certificate_and_follow_the_limits(tmp_path):
    data = borrowers(800)
    screen = Screen(data, score="champion", label="repaid", **POLICY).click("Explore", "Models")
    assert "Choose the columns" in screen.enter("Candidates", []).click("Compare the models").alert
    screen.enter("Candidates", ["fairer"]).click("Compare the models")
    assert "“fairer” is recommended" in screen.text and not screen.panel.certificate.record.review
    screen.send("set", CERTIFY[0], True).click("Drivers").enter("Contributions", PARTS[:2])
    assert "do not add up" in screen.click("Split the gap").alert
    screen.enter("Contributions", PARTS).click("Split the gap").send("set", CERTIFY[1], True)
    screen.enter("Distance limit", "0.2")
    record = fr.load(screen.click("Issue").download("Download as JSON", tmp_path)).record
    assert len(record.audits) == 1 and list(record.review.parts) == ["models", "drivers"]
    assert record.review.models.candidates[0].audit.policy.max_distance == 0.2
    assert recomputes(record, data)[0]
    assert ran(screen, tmp_path).record == record
    assert "is recommended" in screen.cell.outputs[0].data["text/html"]


@pytest.mark.slow
def test_a_review_that_fails_stops_the_certificate():
    screen = Screen(borrowers(400), score="champion", label="repaid", **POLICY).click(
        "Explore", "Models"
    )
    screen.enter("Candidates", ["fairer"]).click("Compare the models").send("set", CERTIFY[0], True)
    assert "different ranges" in screen.enter("Candidates", ["income"]).alert
    assert screen.click("Issue", "Download as JSON").file is None
    assert screen.send("set", CERTIFY[0], False).panel.certificate


@pytest.mark.slow
def test_a_trend_from_a_column_or_from_certificates():
    screen = Screen(quarters(), score="score", **POLICY).click("Explore", "Trend")
    screen.enter("Column of periods", "quarter").click("Follow the gap")
    assert "The gap widened for Black compared with White" in screen.text
    old, new = (quarters().filter(quarter=name) for name in ("Q3 2025", "Q1 2026"))
    last = fr.certify(fr.audit(old, score="score", **POLICY), date="2025-10-01").to_json().encode()
    screen = Screen(new, score="score", **{**POLICY, "max_distance": 0.1}).click("Explore", "Trend")
    screen.upload("last.json", last, "trend.file")
    screen.click("Follow the gap").send("set", CERTIFY[2], True)
    assert "loosened from 0.05 to 0.1" in screen.upload("last.json", last, "trend.previous").text
    assert list(screen.panel.certificate.record.review.parts) == ["trend", "previous"]

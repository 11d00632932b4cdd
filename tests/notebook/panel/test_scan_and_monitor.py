from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.records.consistency import first_contradiction
from tests.notebook.panel.screen import Screen, ran
from tests.review.lender import recomputes

SETTINGS = {"group": "sex", "decision": "hired", "favorable": "yes", "reference": "M"}


def applicants():
    """Over all, women's rate is 0.9 of men's. In the last tenth of the days it is 0.3."""
    rng, rows = np.random.default_rng(0), 20_000
    day, women = np.arange(rows) // 400, rng.random(rows) < 0.5
    hired = rng.random(rows) < np.where(women & (day >= 45), 0.18, 0.6)
    return pl.DataFrame(
        {
            "sex": np.where(women, "F", "M"),
            "age": rng.integers(20, 70, rows),
            "channel": np.where(day >= 45, "web", "branch"),
            "on": [date(2025, 1, 1) + timedelta(int(n)) for n in day],
            "hired": np.where(hired, "yes", "no"),
        }
    )


def scanned():
    screen = Screen(applicants(), **SETTINGS).click("Explore", "Scan")
    return screen.enter("Also search within", ["channel"]).click("Search the subgroups")


def monitored():
    screen = Screen(applicants(), **SETTINGS).click("Explore", "Monitor")
    return screen.enter("Column of dates", "on").enter("Baseline", "20").click("Look for alarms")


@pytest.mark.parametrize(
    ("view", "call", "said", "doubt"),
    [(scanned, "scan", "web", "subgroup_gap"), (monitored, "monitor", "larm", "period_gap")],
)
def test_a_part_beyond_the_limit_holds_the_certificates_pass_back(view, call, said, doubt):
    screen = view()
    assert "Within" in screen.verdict and said in screen.page.select(".fr-view")[-1].text
    certificate = screen.send("set", f"{call}.certify", True).panel.certificate
    assert certificate.verdict == "inconclusive" and "Inconclusive" in screen.verdict
    assert [caveat.code for caveat in certificate.audit.record.open_doubts] == [doubt]
    assert "Inconclusive" in screen.click("Result").page.select_one(".fr-verdict").text
    assert first_contradiction(certificate.record) is None
    plain = fr.audit(applicants(), **SETTINGS).record
    passed = certificate.record.model_copy(update={"audit": plain, "verdict": plain.verdict})
    assert "passes although its review" in first_contradiction(passed)


def test_a_dismissed_subgroup_leaves_a_pass_that_says_so():
    found = fr.scan(applicants(), context="channel", dismiss="subgroup_gap", **SETTINGS)
    certificate = fr.certify(found)
    assert certificate.verdict == "within" and "set aside 1 question" in repr(certificate)


@pytest.mark.slow
@pytest.mark.parametrize(("view", "call"), [(scanned, "scan"), (monitored, "monitor")])
def test_the_code_and_verify_repeat_it(view, call, tmp_path):
    screen = view().send("set", f"{call}.certify", True)
    certificate = ran(screen, tmp_path)
    assert certificate == screen.panel.certificate
    assert recomputes(certificate.record, applicants())[0]


@pytest.mark.slow
def test_a_further_column_adds_its_own_audit(tmp_path):
    screen = scanned().enter("Also search by", ["age"]).click("Search the subgroups")
    assert "That adds the audit “The columns that were searched”" in screen.text
    certificate = screen.send("set", "scan.certify", True).panel.certificate
    assert certificate.audits[1].record.columns.group == ("sex", "age")
    assert ran(screen, tmp_path) == certificate

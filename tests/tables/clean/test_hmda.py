"""HMDA's codes, as the CFPB lists them for the public loan/application register."""

import re
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import fairreport as fr

COLUMNS = ["derived_sex", "applicant_sex", "applicant_age", "applicant_race-1", "action_taken"]
KINDS = {
    ("Male", 1, "35-44", 5, 1): 50,
    ("Male", 1, "35-44", 5, 2): 10,
    ("Male", 1, "35-44", 5, 3): 20,
    ("Male", 1, "35-44", 5, 6): 40,
    ("Female", 2, "45-54", 3, 1): 30,
    ("Female", 2, "45-54", 3, 7): 30,
    ("Female", 2, "45-54", 3, 4): 5,
    ("Sex Not Available", 3, "8888", 6, 1): 150,
    ("Sex Not Available", 4, "8888", 7, 3): 20,
}
LOANS = pd.DataFrame([row for row, n in KINDS.items() for _ in range(n)], columns=COLUMNS)
DECIDED = {"decision": "action_taken", "favorable": ["1", "2"]}


def names(audit):
    return [group.name for group in audit.attributes[0].groups]


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.replace("-", "_")])
@pytest.mark.parametrize("column", COLUMNS[:4])
def test_codes_for_no_answer_and_no_decision(column, spell):
    audit = fr.audit(LOANS.rename(columns=spell), group=column, **DECIDED)
    assert (len(names(audit)), audit.attributes[0].unknown) == (2, 170)
    assert audit.comparisons[0].impact_ratio.estimate == approx((30 / 60) / (60 / 80))
    assert audit.policy.unknown == ()


def test_known_makes_a_code_a_group():
    audit = fr.audit(LOANS, group="applicant_sex", known="applicant_sex=3", **DECIDED)
    assert names(audit) == ["1", "2", "3"]


@pytest.mark.parametrize(("column", "code"), [("applicant_sex", "3"), ("age_band", "8888")])
def test_in_another_table_such_a_code_stays_a_group_and_is_questioned(column, code):
    other = LOANS.assign(age_band=LOANS.applicant_age, applicant_age=41, hired=LOANS.action_taken)
    other = other[[column, "applicant_age", "hired"]]
    audit = fr.audit(other, group=column, decision="hired", favorable="1", reference_rule="largest")
    assert code in names(audit) and audit.attributes[0].reference != code
    assert any(code in caveat.names for caveat in audit.caveats if "unknown" in caveat.code)


@pytest.mark.parametrize(
    ("dropped", "groups"),
    [([], ("derived_sex",)), (["derived_sex"], ("applicant_sex", "applicant_race-1"))],
)
def test_init_proposes_the_published_columns(command, tmp_path, monkeypatch, dropped, groups):
    monkeypatch.chdir(tmp_path)
    loans = LOANS.drop(columns=dropped).assign(applicant_credit_score_type=LOANS.index % 9 + 1)
    loans.to_csv("lar.csv", index=False)
    command("init", "lar.csv")
    policy = Path("policy.toml")
    policy.write_text(re.sub(r"# ((?:favorable|where) = \[)", r"\1", policy.read_text("utf-8")))
    audit = fr.audit("lar.csv", policy=policy)
    assert audit.record.columns.changed() == {"group": list(groups), "decision": "action_taken"}
    assert audit.policy.favorable == ("1", "2") and audit.rows.read == len(LOANS) - 45
    assert audit.comparisons[0].impact_ratio.estimate == approx((30 / 60) / (60 / 80))

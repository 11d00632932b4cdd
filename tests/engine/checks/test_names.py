"""What names and labels say about the favorable side."""

import json

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import fairreport as fr
from fairreport.records.names.direction import high_is_bad, sense
from fairreport.report.wording.understanding import understood
from tests.engine.checks.tables import SCORED, alike, held_back, ratio

BAD = """
turned_down descartado knockout Aussortiert app_rejected Offer_Declined loan_turned_down KO_flag
was_let_go auto_reject not_shortlisted did_not_advance offer_withdrawn claim_denied claim_refuted
policy_cancelled benefit_stopped benefits_terminated bail_denied held_in_custody pretrial_detention
parole_revoked failed_exam dropped_out NoOffer is_bad_loan ever_90dpd chargeoff writeoff_flag
prior_auth_denied not_a_fit deselected unhired nonpayment coverage_denied referred_to_fraud
stopped_and_searched ticketed suspended_from_school Antrag_abgelehnt Bewerbung_zurückgewiesen
nicht_eingeladen Kredit_verweigert Leistungskürzung gekuendigt Rueckfall Mahnverfahren
Negativmerkmal Vertrag_aufgelöst keine_Zusage ausgesondert nicht_versetzt U-Haft Zahlungsausfall
Ablehnungsbescheid candidature_rejetée dossier_refusé non_admis non_éligible prêt_refusé
contrat_résilié mis_en_détention avis_défavorable évincé sans_suite radiation refus_d'embauche
incident_de_paiement non_reçu disqualifié solicitud_rechazada no_apto no_seleccionado
crédito_denegado dado_de_baja en_mora eliminado expulsado prisión_preventiva suspendido no_procede
revocado desechado improcedente cartera_vencida
"""
NOT_BAD = """
hired got_offer loan_approved is_eligible invited callback passed_screen pass_fail outcome decision
y target label result status action_taken released_on_bail claim_paid no_claims never_defaulted
fraud_free not_flagged background_check_cleared graduated enrolled treated insured covered bonus
good_credit low_risk paid_on_time repaid advance y_pred prediction two_year_survival
approved_or_denied child_custody_awarded licensed fine_tuned dropoff_ok template badge
latest_decision default_model_decision Zusage Entscheidung bewilligt Einstellung Ergebnis
Ankündigung schadenfrei kein_Ausfall Versetzt Kredit_gewährt Vertrag today Beitrag unauffällig
accordé décision retenu embauché admis sans_défaut résultat éligible licence résilience aprobado
concedido resultado contratado sin_mora admitido apto beca decisión tratamiento moral matriculado
"""
HIGH_IS_BAD = """
risk_score PD pd_12m p_default prob_fraud FraudScore annual_premium Ausfallrisiko
Ausfallwahrscheinlichkeit Risikoklasse score_risque probabilité_de_défaut riesgo prob_impago prima
churn_prob recidivism_score expected_loss interest_rate mortality_risk p_bad claim_cost
Rückfallrisiko Prämie taux_d'intérêt readmission_prob
"""
HIGH_IS_NOT_BAD = """
score credit_score fico p_repay prob_good fit rating Bonität note puntuación p_no_default
low_risk_prob approval_probability risk_adjusted_return decile_score xgb updated_score prob
match_score score_apr_2025
"""


def test_names_of_outcomes():
    names = BAD.split() + NOT_BAD.split()
    assert [name for name in names if sense(name) < 0] == BAD.split()


def test_names_of_scores():
    names = HIGH_IS_BAD.split() + HIGH_IS_NOT_BAD.split()
    assert list(filter(high_is_bad, names)) == HIGH_IS_BAD.split()


@pytest.mark.parametrize(
    ("settings", "doubts"),
    [
        ({}, ["score_name"]),
        ({"threshold": "median"}, ["score_name"]),
        ({"threshold": None}, []),
        ({"lower_is_better": True}, []),
        ({"dismiss": "score_name"}, []),
        ({"label": "repaid"}, []),
        ({"label": "y"}, ["score_name"]),
        ({"label": "y", "favorable_label": 1}, []),
        ({"decision": "repaid"}, []),
        ({"decision": "y"}, ["score_name"]),
        ({"decision": "y", "favorable": 1}, []),
    ],
)
def test_a_score_whose_name_says_that_high_is_bad(tmp_path, settings, doubts):
    data = alike().with_columns(risk=pl.col("score"), y=pl.col("repaid"))
    audit = fr.audit(data, **SCORED | {"score": "risk"} | settings)
    assert held_back(audit) == doubts and (doubts or audit.verdict == "within")
    assert fr.delivery.verify(fr.certify(audit).save(tmp_path / "c.json"), data=data).recomputed


REFUSALS = pd.DataFrame(
    {"sex": [*"F" * 1000, *"M" * 1000], "q4": [1] * 970 + [0] * 30 + [1] * 900 + [0] * 100}
)


@pytest.mark.parametrize(
    ("kind", "label", "no"),
    [
        ("dta", "Application rejected", 0),
        ("sav", "¿Fue denegada la solicitud?", 2),
        ("sav", "Result (1 = refused, 0 = granted)", 0),
    ],
)
def test_the_label_of_a_variable_counts_as_its_name(tmp_path, kind, label, no):
    frame, path = REFUSALS.replace({0: no}), tmp_path / f"d.{kind}"
    labels = {"column_labels": {"q4": label}, "variable_value_labels": {"q4": {1: "Yes", no: "No"}}}
    getattr(pyreadstat, f"write_{kind}")(frame, path, **labels)
    audit = fr.audit(path, group="sex", decision="q4")
    assert held_back(audit) == ["decision_name"]
    stated = fr.audit(path, group="sex", decision="q4", favorable=no)
    assert (ratio(stated), held_back(stated)) == (0.3, [])
    assert f"where q4 ({label}) is “{no}” (No)." in understood(stated.record)
    saved = fr.certify(audit).save(tmp_path / "c.json")
    assert all(fr.delivery.verify(saved, data=each).recomputed for each in (path, REFUSALS))


@pytest.mark.parametrize(("top", "doubts"), [("High risk", ["score_name"]), ("Low risk", [])])
def test_the_label_at_the_top_of_a_scale(tmp_path, top, doubts):
    frame = alike().select("sex", v=(5 * pl.col("score")).ceil()).to_pandas()
    labels = {"v": {1: "One end", 5: top, 9: "Refused"}}
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    assert held_back(fr.audit(tmp_path / "d.sav", group="sex", score="v", threshold=3)) == doubts


@pytest.mark.parametrize(
    ("role", "name", "code"),
    [
        ("decision", "Absage", "decision_name"),
        ("label", "default", "label_name"),
        ("score", "Ausfallrisiko", "score_name"),
    ],
)
def test_a_record_without_the_doubt_of_its_names_does_not_recompute(tmp_path, role, name, code):
    data = alike().with_columns(pl.col("score" if role == "score" else "repaid").alias(name))
    path = fr.certify(fr.audit(data, **SCORED | {role: name})).save(tmp_path / "c.json")
    content = json.loads(path.read_text("utf-8"))
    content["verdict"] = content["audit"]["verdict"] = "within"
    assert content["audit"]["caveats"].pop(0)["code"] == code
    path.write_text(json.dumps(content), "utf-8")
    assert "caveats" in fr.delivery.verify(path, data=data).recomputed.message

"""Values that mean "not known"."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from tests.engine.doubts.tables import SCORED, alike, codes, held_back, ratio, summary

SEXES = ("Female", 1000, 420), ("Male", 1000, 450)
NO_ANSWER = [
    *("Unknown", "UNKNOWN", "Decline to self-identify", "Not provided", "Prefer not to say"),
    *("I don't wish to answer", "I do not wish to self-identify", "Not Specified", "Undisclosed"),
    *("Declined", "Refused", "Sex Not Available", "(blank)", "Unknown/Not Reported", "not_stated"),
    "Information not provided by applicant in mail, internet, or telephone application",
    *(
        "unbekannt",
        "keine Angabe",
        "k. A.",
        "ohne Angabe",
        "Möchte ich nicht angeben",
        "weiß nicht",
    ),
    *("Inconnu", "Non renseigné", "Je préfère ne pas répondre", "Ne souhaite pas répondre", "NSP"),
    *(
        "Desconocido",
        "Prefiero no decirlo",
        "No consta",
        "Sin especificar",
        "No sabe / No contesta",
    ),
]


@pytest.mark.parametrize("word", NO_ANSWER)
def test_a_usual_word_is_unknown_and_is_listed(word):
    audit = summary(*SEXES, (word, 150, 120))
    assert (ratio(audit), audit.attributes[0].unknown) == (0.933, 150)
    assert [caveat.names for caveat in audit.caveats if caveat.code == "unknown_values"] == [
        (word,)
    ]


@pytest.mark.parametrize(
    "name",
    [
        "Non-binary",
        "Other",
        "Not Hispanic or Latino",
        "No",
        "No disability",
        "Divers",
        "Non",
        "Weiß",
        "Blanco",
        "Not a protected veteran",
        "Keine",
        "Two or more",
        "Sin religión",
        "X",
    ],
)
def test_a_real_group_is_left_alone(name):
    audit = summary(*SEXES, (name, 150, 120))
    assert (audit.attributes[0].reference, codes(audit)) == (name, [])


@pytest.mark.parametrize("word", ["NA", "NULL", "N/A", "None", "Other/Unknown", "Not applicable"])
def test_a_doubtful_word_stays_a_group_and_is_never_picked(word):
    audit = summary(*SEXES, (word, 150, 120))
    assert (audit.attributes[0].reference, len(audit.comparisons)) == ("Male", 2)
    assert (
        codes(audit) == ["looks_unknown"] and "--unknown" in audit._repr_mimebundle_()["text/html"]
    )
    assert summary(*SEXES, (word, 150, 120), unknown=word).attributes[0].unknown == 150
    assert codes(summary(*SEXES, (word, 150, 120), known=f"sex={word}")) == []


@pytest.mark.parametrize(
    ("groups", "doubtful"),
    [
        ("1 2 9", "9"),
        ("1 2 3 99", "99"),
        ("1 2 -9", "-9"),
        ("F M U", "U"),
        ("1 2 3 4 5 6 7 8 9", None),
        ("NA EU APAC", None),
        ("-1 1", None),
        ("0 1", None),
    ],
)
def test_a_code_that_stands_apart(groups, doubtful):
    audit = summary(*((name, 1000, 450) for name in groups.split()), max_unknown_share=0.5)
    found = [caveat.names for caveat in audit.caveats if caveat.code == "looks_unknown"]
    assert found == ([(doubtful,)] if doubtful else [])


def test_a_policy_that_names_such_a_value_still_runs():
    rows = *SEXES, ("Unknown", 150, 120)
    assert summary(*rows, reference="Unknown").attributes[0].reference == "Unknown"
    excluded = summary(*rows, exclude="sex=Unknown:not a group")
    assert (ratio(excluded), excluded.attributes[0].unknown) == (0.933, 150)
    assert len(summary(*rows, known="unknown").comparisons) == 2


def test_one_known_group_is_held_back_and_not_refused():
    assert held_back(summary(("Male", 9000, 4500), ("Unknown", 1000, 500))) == ["unknown_as_group"]


@pytest.mark.parametrize(("name", "code"), [("", "too_many_unknown"), ("NULL", "unknown_as_group")])
def test_too_many_of_unknown_group(name, code):
    rows = *SEXES, (name, 8000, 3500)
    assert held_back(summary(*rows)) == [code]
    assert summary(*rows, max_unknown_share=0.8).verdict is fr.Verdict.WITHIN


@pytest.mark.parametrize("code", [8888, 9999, 999, -1, -99, 1111, 200])
def test_a_code_in_a_banded_column(code):
    rows = (30, 3000, 2100), (70, 1000, 450), (code, 2000, 1700)
    settings = {"names": ("age", "applied", "approved"), "bands": "age=62"}
    assert held_back(summary(*rows, **settings)) == ["odd_codes"]
    for unknown in (code, f"Age={code}.0", {"age": [code]}):
        audit = summary(*rows, **settings, unknown=unknown)
        assert (ratio(audit), audit.verdict) == (0.643, "outside")
    assert held_back(summary(*rows, **settings, known=f"age={code}")) == []


@pytest.mark.parametrize(
    ("name", "values", "edge", "doubts"),
    [
        ("age", np.arange(4000) % 83 + 18, 40, []),
        ("age", np.arange(4000) % 101, 40, []),
        ("age", np.r_[np.arange(3999) % 40 + 20, 99], 40, []),
        ("age", np.r_[np.arange(3800) % 40 + 20, [99] * 200], 40, ["odd_codes"]),
        ("age", np.r_[np.arange(3800) % 40 + 20, [0] * 200], 40, ["odd_codes"]),
        ("income", np.random.default_rng(0).lognormal(10, 2, 4000).round(), 20000, []),
        ("income", np.r_[np.arange(3900) + 500, [999999] * 100], 2000, ["odd_codes"]),
    ],
)
def test_banded_columns_of_people(name, values, edge, doubts):
    data = alike().with_columns(pl.Series(name, values))
    assert held_back(fr.audit(data, **SCORED | {"group": name}, bands={name: edge})) == doubts


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float32, pl.String])
def test_a_code_among_the_scores(dtype):
    points = (300 + 550 * pl.col("score")).round().cast(pl.Int64)
    coded = pl.when(pl.int_range(4000) < 100).then(9999).otherwise(points).cast(dtype)
    data, settings = alike().with_columns(score=coded), {"group": "sex", "score": "score"}
    assert held_back(fr.audit(data, **settings, threshold=600)) == ["odd_codes"]
    audit = fr.audit(data, **settings, threshold=600, unknown=9999, score_range=(300, 850))
    assert (audit.verdict, audit.rows.used) == ("within", 3900)
    assert "unknown_values" in codes(audit)


@pytest.mark.parametrize(
    ("low", "high", "digits", "code", "cells", "doubted"),
    [
        (0, 100, 0, -999, 25, True),
        (0, 100, 1, -999, 1, True),
        (0, 100, 0, -9, 3, True),
        (0, 100, 0, -1, 100, True),
        (0, 1, 3, -1, 1, True),
        (0, 1, 3, 99, 2, True),
        (1, 5, 0, 99, 1, True),
        (1, 5, 0, -99, 1, True),
        (300, 850, 0, 999, 10, True),
        (300, 850, 0, -1, 2, True),
        (-3, 3, 2, -99, 1, True),
        (0, 100, 0, -1, 2, False),
        (0, 998, 0, 999, 200, False),
        (0, 95, 0, 99, 10, False),
        (-5, 300, 0, -6, 2, False),
    ],
)
def test_a_code_in_a_few_cells(low, high, digits, code, cells, doubted):
    scores = np.r_[np.linspace(low, high, 4000 - cells).round(digits), [code] * cells]
    audit = fr.audit({"sex": ["F", "M"] * 2000, "score": scores}, group="sex", score="score")
    assert ("odd_codes" in codes(audit)) == doubted


def test_a_word_among_the_scores_points_to_unknown():
    data = {"sex": ["F", "M"] * 20, "score": ["Exempt", *["0.4", "0.6", "0.7"] * 13]}
    with pytest.raises(InputError, match=r"Row 1.*Exempt.*`unknown`") as caught:
        fr.audit(data, **SCORED)
    assert fr.audit(data, **SCORED, unknown="exempt").rows.used == 39
    assert "--unknown" in caught.value.shell_message


def test_declined_is_a_decision_and_unknown_is_none():
    data = {"sex": ["F", "M"] * 30, "result": ["Approved", "Declined", "Unknown"] * 20}
    audit = fr.audit(data, group="sex", decision="result", favorable="approved")
    assert [(g.favorable, g.decided) for g in audit.attributes[0].groups] == [(10, 20), (10, 20)]


def test_a_number_for_every_column_leaves_the_counts_alone():
    assert summary(("F", 200, 99), ("M", 99, 50), unknown=99).rows.used == 299


def test_a_misspelled_column_is_refused():
    with pytest.raises(InputError, match='Did you mean "sex"'):
        summary(*SEXES, unknown="sexx=9")


@pytest.mark.parametrize("digits", [2, 5])
def test_probabilities_given_as_the_group(digits):
    data = alike().with_columns(pr_black=(pl.col("score") / 3).round(digits))
    with pytest.raises(InputError, match="group_probabilities"):
        fr.audit(data, **SCORED | {"group": "pr_black"})

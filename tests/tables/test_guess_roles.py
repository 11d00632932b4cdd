import io

import numpy as np
import polars as pl
import pytest

from fairreport.settings.columns import Columns
from fairreport.tables.read.opening import open_table
from fairreport.tables.suggestions import other_candidates, preview_columns, propose_columns


@pytest.mark.parametrize(
    "table, expected",
    [
        (
            {"id": [1, 2, 3], "Gender": [*"FMF"], "riskScore": [3, 5, 7]},
            {"group": "Gender", "score": "riskScore"},
        ),
        (
            {"team": [*"abb"], "x": ["0,5", "0,25", ""], "y": [0, 1, 1]},
            {"group": "team", "score": "x"},
        ),
        (
            {"race": [*"abb"], "hired": [1, 0, 1], "n": [3, 4, 5]},
            {"group": "race", "decision": "hired"},
        ),
        (
            {"race": [*"ab"], "hired": [12, 30], "applicants": [50, 60]},
            {"group": "race", "selected": "hired", "total": "applicants"},
        ),
        ({"sex": [*"FMF"], "x": [0.1, 0.2, 0.3], "z": [0.5, 0.6, 0.7]}, {"group": "sex"}),
    ],
)
def test_columns_are_proposed(table, expected):
    assert propose_columns(preview_columns(open_table(table)), Columns()) == Columns(**expected)


def proposal(table, **given):
    """The proposed roles, and those to ask about."""
    previews = preview_columns(open_table(table))
    columns = propose_columns(previews, Columns(**given))
    return columns, other_candidates(previews, columns)


def shares(*names, seed=0):
    drawn = np.random.default_rng(seed).dirichlet([1] * len(names), 200).round(3)
    return dict(zip(names, drawn.T, strict=True))


SEX, SCORE = {"sex": ["F", "M"] * 100}, {"model": np.linspace(0, 1, 200)}
YES_NO = ["Yes", "No", "No", "Yes"] * 50


@pytest.mark.parametrize("form", ["bisg_{}", "{}_prob", "P({})", "geo.pr.{}.2020"])
def test_probabilities_are_found_under_any_prefix_and_are_no_scores(form):
    named = {group: form.format(group) for group in ("white", "black", "api")}
    table = {**SCORE, **shares(*named.values()), **SEX}
    columns, asked = proposal(table)
    assert columns == Columns(score="model", group="sex", group_probabilities={"race": named})
    assert asked == {"group_probabilities": []}
    assert proposal(table, group="sex") == (Columns(score="model", group="sex"), {})


def test_a_set_is_whole_though_a_group_is_rare_and_a_score_stands_among_its_columns():
    white, black = shares("white", "black").values()
    rare = np.linspace(0, 0.02, 200)
    table = {"p_white": white * (1 - rare), **SCORE, "p_black": black * (1 - rare), "p_aian": rare}
    text = io.BytesIO(pl.DataFrame(table).write_csv(separator=";", decimal_comma=True).encode())
    for data in table, text:
        assert list(proposal(data)[0].group_probabilities["race"]) == ["white", "black", "aian"]


def test_probabilities_whose_names_say_nothing_are_groups_only_if_there_are_no_others():
    table = {**shares("q_sami", "q_finn", "q_swede"), "approved": YES_NO}
    columns, asked = proposal(table)
    assert list(columns.group_probabilities["group"]) == ["sami", "finn", "swede"]
    assert "group_probabilities" in asked
    assert not proposal(table | SEX)[0].group_probabilities


@pytest.mark.parametrize(
    "table",
    [
        shares("prob_0", "prob_1"),
        {name: values * 0.8 for name, values in shares("p_white", "p_black").items()},
        {"is_white": [0, 1] * 100, "is_black": [1, 0] * 100},
        {**shares("p_white", "p_black"), "race": ["W", "B"] * 100},
    ],
    ids=["a model's classes", "short of 1", "dummies", "known groups"],
)
def test_other_columns_are_not_taken_for_group_probabilities(table):
    assert not proposal({**table, "approved": YES_NO})[0].group_probabilities


@pytest.mark.parametrize("years", [np.linspace(0.1, 1, 200), [0.5, 1] * 100])
def test_an_exposure_is_asked_about_and_never_set(years):
    columns, asked = proposal({"earned_exposure": years, **SCORE, **SEX})
    assert (columns, asked) == (
        Columns(score="model", group="sex"),
        {"weight": ["earned_exposure"]},
    )


@pytest.mark.parametrize("values", [YES_NO, [0, 1] * 100, ["Granted", "Not granted"] * 100])
def test_a_yes_or_no_is_the_decision_only_if_nothing_else_could_be_audited(values):
    table = {**SEX, "status": values}
    assert proposal(table) == (Columns(group="sex", decision="status"), {"decision": []})
    assert proposal(table | SCORE) == (
        Columns(group="sex", score="model"),
        {"decision": ["status"]},
    )
    assert proposal(table | {"owns_home": YES_NO}) == (
        Columns(group="sex"),
        {"decision": ["status", "owns_home"]},
    )


def test_a_model_whose_first_rows_are_blank_is_found_behind_many_flags(tmp_path):
    scores = np.linspace(0.01, 0.99, 5200).round(4).tolist()
    table = {"sex": ["F", "M"] * 2600, **{f"flag{n}": ["a", "b"] * 2600 for n in range(35)}}
    table |= {"old": scores, "new": [None] * 5100 + scores[:100]}
    pl.DataFrame(table).write_csv(path := tmp_path / "models.csv")
    assert proposal(path)[1] == {"score": ["new"]}


def test_stages_are_not_proposed_beside_a_score_that_was_given():
    table = {**SEX, **SCORE, "stage": ["Applied", "Interview", "Offer", "Hired"] * 50}
    assert proposal(table, score="model")[0] == Columns(score="model", group="sex")
    assert proposal(table)[0].furthest_stage == "stage"
    assert len(proposal(table, score="model", furthest_stage="stage")[0].stage) == 4

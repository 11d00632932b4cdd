"""How groups, outcomes, counts and roles are understood."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairreport.records.findings import Caveat
from fairreport.tables.clean.groups import group_key

AB = list("AAAABBBB")


@pytest.mark.parametrize(
    "groups",
    [
        [*"AABB", None],
        [*"AABB", float("nan")],
        [*"AABB", pd.NA],
        [*"AABB", " ?"],
        (*"AABB", ""),
        np.array([*"AABB", np.nan]),
        np.array([*"AABB", np.nan], dtype=object),
        np.ma.array([*"AABBC"], mask=[0, 0, 0, 0, 1]),
        pd.Series([*"AABB", None]),
        pd.Series([*"AABB", None], dtype=object),
        pd.Categorical([*"AABB", None], categories=[*"BCA"]),
        pl.Series([*"AABB", None], dtype=pl.Categorical),
        pl.Series([*"AABB", None], dtype=pl.Enum([*"BCA"])),
        pa.array([*"AABB", None]).dictionary_encode(),
    ],
)
def test_missing_group_in_every_container(cells, groups):
    counts = cells({"g": groups, "d": [1, 0, 1, 1, 0]}, decision="d")
    assert counts == {("A", 1): 1, ("A", 0): 1, ("B", 1): 2, (None, 0): 1}


@pytest.mark.parametrize("word", ["", "NA", "N/A", "?", "null", "-", " nan "])
def test_missing_values_are_not_unfavorable(cells, word):
    text = f"g,x,d,y\nA,{word},{word},{word}\nA,1,1,0\nB,2,0,1\n"
    counts = cells(text, score="x", decision="d", label="y")
    assert counts == {("A", None, None, None): 1, ("A", 1, 1, 0): 1, ("B", 2, 0, 1): 1}


def test_na_and_none_are_groups(count):
    assert count("g,x\nNA,1\nNone,2\nEU,3\n", score="x").attributes[0].groups == (
        "EU",
        "NA",
        "None",
    )


def test_spellings_merge_with_a_note(count):
    groups = ["MALE", " male", "Male", "Male ", "Zoe\u0308", "Zoë", "x", " x"]
    for order in (groups, groups[::-1]):
        tally = count({"g": order, "x": range(8)}, score="x", group="G")
        assert tally.attributes[0].name == "G"
        assert tally.attributes[0].groups == ("Male", "x", "Zoë")
        assert tally.notes == (
            Caveat(code="merged_spellings", attribute="G", names=("Male", "MALE", "male")),
            Caveat(code="merged_spellings", attribute="G", names=("Zoë", "Zoe\u0308")),
        )


@pytest.mark.parametrize("codes", [[2, 2, 1, 1], [2.0, 2.0, 1.0, 1.0], ["2.0", 2, 1.0, "1"]])
def test_a_code_is_a_name(cells, codes):
    counts = cells({"g": codes, "d": [1, 0, 1, 1]}, decision="d")
    assert counts == {("2", 1): 1, ("2", 0): 1, ("1", 1): 2}


def test_group_keys():
    assert {group_key(value) for value in (1, "1", 1.0, np.float32(1), " 1.0")} == {"1"}
    assert group_key(" male") == group_key("Male")
    assert group_key(True) == group_key("TRUE")
    assert group_key("01") != group_key("1")


def test_intersections_are_not_joined_names(cells):
    data = {"a": ["p-q", "p"], "b": ["r", "q-r"], "d": [1, 1]}
    assert cells(data, group=["a", "b"], decision="d") == {("p-q", "r", 1): 1, ("p", "q-r", 1): 1}


def test_group_limits(count, refused):
    for names, kind in (
        (range(51), "51 different numbers"),
        ([f"n{i}" for i in range(251)], "251"),
    ):
        data = {"g": [*names] * 3, "x": [0] * 3 * len(names)}
        refused(data, kind, "max_groups", score="x")
        assert len(count(data, score="x", max_groups=300).attributes[0].groups) == len(names)
    assert len(count({"g": [*range(50)] * 2, "x": [0] * 100}, score="x").counts) == 50
    refused({"g": [f"P{i}" for i in range(30)], "x": [0] * 30}, "ID", "max_groups=30", score="x")
    refused({"g": np.arange(50_000), "x": np.zeros(50_000)}, "ID", score="x")
    refused("g,x\nA,1\na,2\n?,3\n", 'only the group "A"', score="x")


def test_duplicate_columns(cells, refused):
    assert cells("g,x,x,z,z\nA,1,1,2,3\nB,2,2,4,5\n", score="x") == {("A", 1): 1, ("B", 2): 1}
    refused("g,x,x\nA,1,1\nB,2,3\n", "Columns 2 and 3", "differ", score="x")
    refused(pd.DataFrame([["A", 1, 2], ["B", 1, 1]], columns=[*"gxx"]), "differ", score="x")


def test_series_are_never_paired_by_position(refused):
    data = {"g": pd.Series([*"AB"]), "x": pd.Series([1, 2], index=[1, 0])}
    refused(data, "different indexes", score="x")
    refused({"g": [*"AB"], "x": [1]}, "2 values", score="x")


@pytest.mark.parametrize(
    ("yes", "no", "favorable", "stated"),
    [
        ("yes", "no", None, "yes"),
        (True, False, None, "true"),
        (1, 0, None, "1"),
        (1.0, 0.0, None, "1"),
        (1, -1, None, "1"),
        ("1", "−1", None, "1"),
        ("Y", "N", None, "Y"),
        (1, 2, "1", "1"),
        (0, 1, "0", "0"),
        (False, True, "0", "0"),
        ("+", "-", "+", "+"),
        ("Bonus", "None", "bonus", "bonus"),
        (">50K.", "<=50K.", ">50K", ">50K"),
    ],
)
def test_outcome_codings(cells, count, yes, no, favorable, stated):
    data = {"g": AB, "d": [yes, no, no, no, yes, yes, no, no]}
    counts = cells(data, decision="d", favorable=favorable)
    assert counts == {("A", 1): 1, ("A", 0): 3, ("B", 1): 2, ("B", 0): 2}
    assert count(data, decision="d", favorable=favorable).decisions.favorable == stated


def test_unclear_outcomes(cells, refused):
    refused("g,d\nA,1\nB,2\n", "Line 3", '"1", "2"', "favorable=", decision="d")
    refused("g,d\nA,1\nB,0\nB,-1\n", "favorable=", decision="d")
    refused("g,x,y\nA,1,a\nB,2,b\n", "favorable_label=", score="x", label="y")
    refused("g,d\nA,hired\nB,not\n", '"hired", "not"', decision="d", favorable="hird")
    refused({"g": AB, "d": np.linspace(0, 1, 8)}, "score=", "threshold", decision="d")
    assert cells("g,d\nA,no\nB,no\n", decision="d") == {("A", 0): 1, ("B", 0): 1}
    assert cells("g,d\nA,out\nB,out\n", decision="d", favorable="in") == {("A", 0): 1, ("B", 0): 1}


@pytest.mark.parametrize("wrap", [np.array, list, lambda rows: pl.Series(np.array(rows))])
def test_two_dimensional_scores(cells, refused, wrap):
    assert cells({"g": [*"AB"], "x": wrap([[0.1], [0.2]])}, score="x") == {
        ("A", 0.1): 1,
        ("B", 0.2): 1,
    }
    refused({"g": [*"AB"], "x": wrap([[0.1, 0.9], [0.2, 0.8]])}, "[:, 1]", score="x")


@pytest.mark.parametrize("bad", ["1.5", "-1", ""])
def test_counts_are_people(refused, bad):
    refused(f"g,x,n\nA,1,2\nB,2,{bad}\n", "Line 3", '"n"', score="x", count="n")


def test_counts_do_not_overflow(cells):
    data = {"g": [*"AABC"], "x": np.uint8([10, 10, 210, 0]), "n": np.int32([2e9, 2e9, 60_000, 0])}
    assert cells(data, score="x", count="n") == {("A", 10): 4 * 10**9, ("B", 210): 60_000}
    counts = cells('g,x,n\nA,1,"5,000,000,000"\nB,1,1\n', score="x", count="n")
    assert counts["A", 1] == 5 * 10**9


def test_summary_table(cells, refused):
    roles = {"total": "n", "selected": "k"}
    counts = cells('g,n,k\nMale,"1,390",667\nFemale,"1,181",555\n,250,\n', **roles)
    assert counts == {
        ("Male", 1): 667,
        ("Male", 0): 723,
        ("Female", 1): 555,
        ("Female", 0): 626,
        (None, None): 250,
    }
    refused("g,n,k\nA,9,5\nB,4,5\n", "Line 3", "more than", **roles)
    for name in ("Total", "All", ""):
        text = f"g,n,k\nA,9,5\nB,4,2\n{name},13,7\n"
        refused(text, "Line 4", "skip_last=1", **roles)
        assert sum(cells(text, skip_last=1, **roles).values()) == 13
        assert sum(cells(text, skip_last=0, **roles).values()) == 26


@pytest.mark.parametrize(
    ("roles", "fragment"),
    [
        ({"group": (), "score": "x"}, "group="),
        ({"label": "d"}, "nothing to audit"),
        ({"total": "x"}, "`total` needs `selected`"),
        ({"total": "x", "selected": "d", "count": "n"}, "cannot be used"),
        ({"score": "x", "decision": "X"}, "one role"),
        ({"group": ["g", "g"], "score": "x"}, "twice"),
        ({"score": "rank"}, 'Its columns are "g", "x", "d"'),
    ],
)
def test_roles(refused, roles, fragment):
    refused("g,x,d\nA,1,1\nB,2,0\n", fragment, **roles)


def test_unusual_but_real_groups(count):
    tally = count("g,x\nAverage,1\nGood,2\nAverage,3\n", score="x")
    assert tally.attributes[0].groups == ("Average", "Good")
    spans = pl.DataFrame({"g": [timedelta(1), timedelta(2)], "x": [1, 2]})
    assert count(spans, score="x").attributes[0].groups == ("1d", "2d")


def test_lookalike_names_are_one_group(count):
    tally = count({"g": ["Male.", "Ｍａｌｅ", "Male\0", "d’Or", "d'Or"], "x": range(5)}, score="x")
    assert tally.attributes[0].groups == ("d'Or", "Male")
    assert [note.names for note in tally.notes] == [("d'Or", "d’Or"), ("Male", "Male.", "Ｍａｌｅ")]

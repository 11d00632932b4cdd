"""Files of Stata, SPSS, SAS, R and Weka."""

import io
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from fairreport.tables.read.opening import open_table

PEOPLE = pd.DataFrame({"g": [1, 1, 2, 2], "d": [1, 0, 1, 1], "x": [1, 4, 10, 7]})
SEXES = {1: "Male", 2: "Female"}
DECIDED = {("Male", 1): 1, ("Male", 0): 1, ("Female", 1): 2}
TWO = {("A", 0.5): 1, ("B", 2): 1}


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def write(frame=PEOPLE, **labels):
        path = tmp_path / "people"
        writer = getattr(pyreadstat, f"write_{request.param}")
        writer(frame, path, variable_value_labels={"g": SEXES, **labels})
        return path

    return write


@pytest.mark.parametrize("kind", ["sav", "por", "dta", "xport"])
def test_each_format(cells, refused, tmp_path, kind):
    frame = pd.DataFrame({"g": ["A", "B", "B"], "x": [0.5, 2, None]})
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "data")
    content = (tmp_path / "data").read_bytes()
    assert cells(content, score="x") == TWO | {("B", None): 1}
    assert cells(content, score="x", skip_last=1) == TWO
    refused(content[: len(content) // 2 + 1], "damaged or cut short", score="x")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_a_stata_float_means_its_shortest_decimal(cells, version):
    content = io.BytesIO()
    frame = pd.DataFrame({"g": pd.Categorical(["A", "B"]), "x": np.float32([0.7, 0.1])})
    frame.to_stata(content, version=version)
    assert cells(content.getvalue(), score="x") == {("A", 0.7): 1, ("B", 0.1): 1}


def test_declared_missing_values(cells, tmp_path):
    frame = pd.DataFrame({"g": [1, 2, 9, 2], "s": ["A", "B", "ZZ", "B"], "x": [1, 2, 3, 998]})
    missing = {"g": [9], "s": ["ZZ"], "x": [{"lo": 990, "hi": 999}]}
    labels = {"g": SEXES | {9: "Other"}}
    pyreadstat.write_sav(
        frame, tmp_path / "a", missing_ranges=missing, variable_value_labels=labels
    )
    expected = [("Male", "A", 1), ("Female", "B", 2), (None, None, 3), ("Female", "B", None)]
    assert cells(tmp_path / "a", group=["g", "s"], score="x") == dict.fromkeys(expected, 1)
    frame = pd.DataFrame({"g": ["A", "B", "B"], "x": [0.5, 2.0, "a"]})
    pyreadstat.write_dta(frame, tmp_path / "b", missing_user_values={"x": ["a"]})
    assert cells(tmp_path / "b", score="x") == TWO | {("B", None): 1}


@pytest.mark.parametrize("words", [("No", "Yes"), ("Rejected", "Hired"), ("nein", "ja")])
def test_a_labelled_decision(cells, labelled, words):
    path = labelled(d=dict(enumerate(words)))
    for favorable in (None, 1, words[1]):
        assert cells(path, decision="d", favorable=favorable) == DECIDED


def test_a_one_that_means_no(cells, refused, labelled):
    path = labelled(d={0: "Approved", 1: "Denied"})
    refused(path, 'favorable="Approved"', decision="d")
    flipped = {("Male", 1): 1, ("Male", 0): 1, ("Female", 0): 2}
    assert cells(path, decision="d", favorable="Approved") == flipped
    assert cells(labelled(d={0: "Yes", 1: "No"}), decision="d") == flipped


def test_a_score_with_labels(cells, refused, labelled):
    scores = dict.fromkeys([("Male", 1), ("Male", 4), ("Female", 10), ("Female", 7)], 1)
    assert cells(labelled(x={1: "Low", 10: "High"}), score="x") == scores
    assert cells(labelled(x={1: "a", 4: "b", 7: "c", 10: "d"}), score="x") == scores
    signed = labelled(PEOPLE.assign(x=[-2, -1, 0, 1]), x={-2: "Worst", -1: "Bad"})
    assert {score for _, score in cells(signed, score="x")} == {-2, -1, 0, 1}
    coded = labelled(PEOPLE.assign(x=[1, 4, 999, 7]), x={999: "Thin file"})
    refused(coded, "Row 3", "Thin file", score="x")
    for unknown in ("Thin file", "x=999"):
        assert ("Female", None) in cells(coded, score="x", unknown=unknown)
    assert ("Female", 999) in cells(coded, score="x", known="x=999")
    worded = labelled(PEOPLE.assign(x=[1, 4, 0, 7]), x={0: "Don't know"})
    assert ("Female", None) in cells(worded, score="x")
    refusal = labelled(PEOPLE.assign(x=[30, 70, 98, 97]), x={98: "Refused"})
    assert (None, 1) in cells(refusal, group="x", decision="d", bands="x=62")


def test_settings_may_name_codes_or_labels(cells, labelled):
    path = labelled(x={1: "Low", 10: "High"})
    for where in ("x=Low,High", "x=1,10"):
        assert cells(path, decision="d", where=where) == {("Male", 1): 1, ("Female", 1): 1}
    assert cells(path, decision="d", where="x>=4") == {("Male", 0): 1, ("Female", 1): 2}
    assert ("5 or over", 1) in cells(path, group="x", decision="d", bands="x=5")
    assert cells(path, decision="d", reference="Male") == DECIDED
    assert cells(path, decision="d", reference=1) == {("1", 1): 1, ("1", 0): 1, ("2", 1): 2}
    assert open_table(path).preview(1).rows() == [("Male", 1, 1)]


def test_without_the_extra(refused, labelled, monkeypatch):
    path = labelled()
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    refused(path, 'pip install "fairreport[readstat]"', score="x")


@pytest.mark.parametrize(
    "text",
    [
        '"g" "x"\n"1" "A" 0.5\n"2" "B" 2\n',
        '"g" "x"\n"A" 0.5\n"B" 2\n',
        '"n" "g" "x"\n"Al" "a, b" "A" 0,5\n"Bo" "5\\" c, d" "B" 2\n',
        '"g"\t"x"\r\n"7"\t"A"\t0.5\r\n"3"\t"B"\t2\r\n',
        '"g","x"\n"1","A",0.5\n"2","B",2\n',
        '"g","x"\n"A",0.5,\n"B",2,\n',
        "g x\n1 A 0.5\n2 B 2\n",
    ],
)
def test_write_table_from_r(cells, text):
    assert cells(text, score="x") == TWO


@pytest.mark.parametrize(
    "text",
    [
        "id\tg\tx\n1\tA\t5\t9\n2\tB\t2\t9\n",
        '"g","x"\n"A",0,5\n"A",1,5\n"B",2,5\n',
        '"g","x"\n"A",0,5\n"B",2,5\n',
    ],
)
def test_a_missing_name_is_not_taken_for_row_names(refused, text):
    refused(text, "Line 2", score="x")


@pytest.mark.parametrize("options", [{}, {"header": False}, {"names": "g,x", "skip_first": 4}])
def test_arff_is_refused_by_name(refused, options):
    text = "% Scores\n\n@RELATION s\n@attribute g {A,B}\n@attribute x real\n@data\nA,0.5\nB,2\n"
    refused(text, "ARFF", score="x", **options)


@pytest.mark.parametrize("version", range(8, 16))
def test_each_version_of_stata(cells, refused, tmp_path, monkeypatch, version):
    path = tmp_path / "data"
    pyreadstat.write_dta(pd.DataFrame({"g": ["A", "B"], "x": [0.5, 2]}), path, version=version)
    assert cells(path, score="x") == cells(path, score="x", encoding="cp1252") == TWO
    refused(path.read_bytes()[:200], "damaged or cut short", score="x")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    refused(path, "Stata", 'pip install "fairreport[readstat]"', score="x")


@pytest.mark.parametrize("name", ["score", "id", "race"])
def test_text_that_starts_like_an_old_stata_file(cells, name):
    assert cells(f"{name},g\n0.5,A\n2,B\n".encode("utf-16-le"), score=name) == TWO


@pytest.mark.parametrize("unused", [1, 0x20, 0xFF])
def test_the_unused_byte_of_an_old_stata_file(cells, unused):
    content = io.BytesIO()
    pd.DataFrame({"g": ["A", "B"], "x": [0.5, 2]}).to_stata(content, version=114)
    written = content.getvalue()
    assert cells(written[:3] + bytes([unused]) + written[4:], score="x") == TWO

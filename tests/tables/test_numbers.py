"""How numbers are read."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest


def tabbed(*scores):
    return "g\tx\n" + "".join(f"{group}\t{x}\n" for group, x in zip("AB", scores, strict=True))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("0,5", "1,234", (0.5, 1.234)),
        ("1,234.5", "1,234", (1234.5, 1234)),
        ("1.234,5", "1.234", (1234.5, 1234)),
        ("1.234.567", "1.234", (1234567, 1234)),
        ("92.808", "89", (92.808, 89)),
        ("1 234,5", "1\u202f000", (1234.5, 1000)),
        ("1'234.5", "12,34,567", (1234.5, 1234567)),
        ("70%", "0.07 %", (0.7, 0.0007)),
        ("7,5%", "0,2", (0.075, 0.2)),
        ("$1,200.50", "-$3", (1200.5, -3)),
        ("1.200,50 €", "(3 €)", (1200.5, -3)),
        ("1e-3", "2.5E+2", (0.001, 250)),
        ("1,5E-3", "2", (0.0015, 2)),
        ("−2", "3-", (-2, -3)),
        ("１２", "+.5", (12, 0.5)),
    ],
)
def test_notations(cells, first, second, expected):
    assert cells(tabbed(first, second), score="x") == {("A", expected[0]): 1, ("B", expected[1]): 1}


@pytest.mark.parametrize(
    "bad", ["abc", "inf", "1e999", "1.2.3", "1-2", "12 kg", "--3", "0,5", "5%3"]
)
def test_bad_score_names_its_place(refused, bad):
    refused(f'g;x;note\nA;0.5;"two\nlines"\n\nB;{bad};\nB;0.25;\n', "Line 5", '"x"', bad, score="x")


def test_bad_score_in_a_frame(refused):
    refused(pd.DataFrame({"g": [*"AB"], "x": [1, np.inf]}, index=[7, 9]), "Row 2", '"9"', score="x")
    refused({"g": [*"AB"], "x": [1, 11]}, "Row 2", '"11"', score="x", score_range=(1, 10))
    refused(tabbed("70%", "65"), "Line 3", "percent", score="x")
    refused(tabbed("$7", "€6"), "units", score="x")


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('g,x\nA,"1,234"\nB,5\n', 1234, 1.234),
        ("g;x\nA;1.234\nB;5\n", 1.234, 1234),
        ("g,x\nA,1.250\nB,980\n", 1.25, 1250),
    ],
)
def test_ambiguous_number(cells, refused, text, point, comma):
    refused(text, "Line 2", "decimal=", score="x")
    assert ("A", point) in cells(text, score="x", decimal=".")
    assert ("A", comma) in cells(text, score="x", decimal=",")


def test_other_columns_settle_the_mark(cells):
    read = cells("g;x;n\nA;0,5;1.390\nB;1;2\n", score="x", count="n")
    assert read == {("A", 0.5): 1390, ("B", 1): 2}


def test_a_true_number_among_text_keeps_its_value(cells):
    read = cells({"g": [*"AB"], "x": [1.234, "0,7"]}, score="x", decimal=",")
    assert read == {("A", 1.234): 1, ("B", 0.7): 1}


@pytest.mark.parametrize(
    "scores",
    [
        np.float32([0.7, -0.0]),
        np.float16([0.7, 0]),
        list(np.float32([0.7, 0])),
        pd.Series([0.7, 0], dtype="Float32"),
        pd.Series([0.7, 0], dtype="float32[pyarrow]"),
        pl.Series([Decimal("0.70"), Decimal(0)]),
        [Decimal("0.7"), 0],
        ["70%", "0%"],
    ],
)
def test_a_value_means_its_shortest_decimal(count, scores):
    read = count({"g": [*"AB"], "x": scores}, score="x")
    assert read.scores.tolist() == [0, 0.7]
    assert read.digest == count({"g": [*"AB"], "x": [0.7, 0.0]}, score="x").digest

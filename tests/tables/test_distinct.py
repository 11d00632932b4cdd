"""Numbering distinct rows, against a plain dictionary."""

import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from fairreport.tables.distinct import factorize


def _assert_numbered_as_they_appear(frame):
    seen = {}
    numbers = [seen.setdefault(row, len(seen)) for row in frame.rows()]
    firsts, places = factorize(frame)
    assert places.tolist() == numbers
    assert firsts.tolist() == np.unique(numbers, return_index=True)[1].tolist()


@pytest.mark.parametrize(
    "values",
    [
        [
            "",
            "a",
            "A",
            "a ",
            "a name of more than twelve bytes",
            "a name of more than twelve bytez",
        ],
        [0.0, -0.0, 1.0, 1 + 2**-52, float("inf")],
        [0, 1, -1, 2**53, 2**53 + 1],
        [True, False],
        [Decimal("0.10"), Decimal("0.11")],
        [datetime.date(2026, 1, 1), datetime.date(1970, 1, 1)],
        [datetime.time(0), datetime.time(9)],
        pl.Series(["a", "b"], dtype=pl.Categorical),
        [None],
    ],
)
def test_every_pair_of_values_is_told_apart(values):
    column = pl.Series(values).extend_constant(None, 1)
    pairs = column.to_frame("a").join(column.to_frame("b"), how="cross")
    for frame in (pl.concat([pairs, pairs.reverse()])[1:], pairs.select("a"), pairs.clear()):
        _assert_numbered_as_they_appear(frame)


def test_rows_that_fall_into_one_slot_stay_apart():
    codes = np.random.default_rng(0).integers(40, size=(50_000, 3))
    _assert_numbered_as_they_appear(pl.DataFrame(codes))

"""Awkward rows, and their count in plain Python with exact decimals."""

import math
from collections import Counter
from decimal import ROUND_FLOOR, Decimal

import numpy as np
import polars as pl

from fairreport.api import resolve_setup
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.tally.counting import count_people


def awkward(rows=1500):
    """Scores of four decimals, so that a tenth are ties at a step of 0.001."""
    rng = np.random.default_rng(1)

    def drawn(*values, dtype=None):
        return pl.Series(values, dtype=dtype).gather(rng.integers(len(values), size=rows))

    scores = (rng.integers(10_001, size=rows) / 10_000).tolist()
    scores[:12] = [None, math.nan, -0.0, 0.0, 1.0, 0.7, 0.6996, 0.7004, 0.6995, 0.7, None, 0.9996]
    return pl.DataFrame(
        {
            "sex": drawn("F", "F", "M", "M", "NA", None),
            "age": drawn(18.0, 39.9, 40.0, 64.5, math.nan, None, dtype=pl.Float32),
            "job.title": drawn("Clerk", "clerk ", "Driver", None),
            "code": drawn(1, 2, 3, None),
            "paid": drawn(True, False, None),
            "n": drawn(0, 1, 2, 30),
            "score": scores,
            "narrow": pl.Series(scores, dtype=pl.Float32),
            "points": pl.Series(rng.integers(-500, 500, size=rows)).scatter([3, 4], None),
        }
    )


def rounded(score, step, cutoff):
    if score is None or math.isnan(score):
        return None
    if not step or (cutoff is not None and cutoff - step <= score <= cutoff + step):
        return float(score)
    size = Decimal(repr(step))
    steps = (Decimal(repr(score)) / size + Decimal("0.5")).to_integral_value(ROUND_FLOOR)
    return float(steps * size)


def band(age):
    if age is None or math.isnan(age):
        return None
    return "under 40" if age < 40 else "40 or over"


def expected(frame, score, step, cutoff, keep=lambda _: True, count=None):
    cells = Counter()
    for row in filter(keep, frame.iter_rows(named=True)):
        key = row["sex"], band(row["age"]), rounded(row[score], step, cutoff), row["paid"]
        cells[key] += row[count] if count else 1
    return dict(+cells)


def counted(data, **settings):
    return count_people(data, resolve_setup(None, settings)[0])


def cells(tally):
    parts = [
        [None if code == MISSING else attribute.groups[code] for code in attribute.codes]
        for attribute in tally.attributes
    ]
    parts.append([None if math.isnan(score) else score for score in tally.scores.tolist()])
    if tally.labels:
        parts.append([None if value == MISSING else bool(value) for value in tally.labels.values])
    found = dict(zip(zip(*parts, strict=True), tally.counts.tolist(), strict=True))
    assert len(found) == len(tally.counts)
    return found

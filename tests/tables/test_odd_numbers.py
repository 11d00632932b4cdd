"""Cutoffs, scores and probabilities that are not what their role needs, or only just."""

import io

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError

SCORES = pl.DataFrame({"g": ["A", "B"] * 37, "x": range(20, 94)})
ROLES = {"group": "g", "score": "x"}


@pytest.mark.parametrize(("cutoff", "lower"), [(700, False), (167, False), (-54, True)])
def test_a_cutoff_far_out_of_reach_is_refused(cutoff, lower):
    with pytest.raises(InputError, match=f"is {cutoff}, but the scores run from 20 to 93"):
        fr.audit(SCORES, threshold=cutoff, lower_is_better=lower, **ROLES)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"threshold": 166}, "nobody_favored"),
        ({"threshold": 700, "score_range": (0, 850)}, "nobody_favored"),
        ({"threshold": 700, "lower_is_better": True}, "cutoff_favors_all"),
    ],
)
def test_other_cutoffs_beyond_the_scores_are_audited(settings, code):
    audit = fr.audit(SCORES, **settings, **ROLES)
    assert audit.verdict != "within" and code in {caveat.code for caveat in audit.caveats}


def test_a_stratum_of_low_scores_does_not_refuse_the_cutoff():
    jobs = SCORES.with_columns(job=pl.col("x") < 30)
    audit = fr.audit(jobs, threshold=80, by="job", own_median=True, **ROLES)
    assert sum(group.favorable for group in audit.attributes[0].groups) == 14


@pytest.mark.parametrize("design", [{}, {"weight": "w"}])
@pytest.mark.parametrize("words", ["Low Medium High", "gut mäßig schlecht", "高 中 低", "A1 B2 9"])
def test_a_score_of_words_is_named_as_that(words, design):
    rows = (f"{'AB'[at % 2]},{word},1" for at, word in enumerate(words.split() * 20))
    with pytest.raises(InputError, match='Column "x" holds words') as caught:
        fr.audit(io.StringIO("\n".join(["g,x,w", *rows])), **design, **ROLES)
    assert words.split()[0] in str(caught.value) and "skip_first" not in str(caught.value)


@pytest.mark.parametrize("kind", [np.float64, np.float32, str])
def test_a_remainder_just_below_zero_is_zero(kind):
    one = np.float32(1) if kind is np.float32 else 1.0
    rest = next(r for r in (one - 0.9 - 0.1, one - 0.1 - 0.9, one - 0.8 - 0.2) if r < 0)

    def audit(last):
        rows = [(0.9, 0.1, last), (0.1, 0.2, 0.7), (0.2, 0.7, 0.1)] * 40
        columns = {n: np.array([kind(row[at]) for row in rows]) for at, n in enumerate("abc")}
        named = {"race": {name: name for name in "abc"}}
        return fr.audit({**columns, "x": range(120)}, score="x", group_probabilities=named)

    assert audit(rest).comparisons == audit(0.0).comparisons
    with pytest.raises(InputError, match="negative"):
        audit(-0.001)


@pytest.mark.parametrize("kind", [float, str])
def test_a_score_that_misses_its_range_by_arithmetic_is_at_its_end(kind):
    def audit(*ends):
        scores = [kind(number) for number in (*ends, 0.5, 0.25)] * 20
        return fr.audit({"g": [*"AB"] * 40, "x": scores}, score_range=(0, 1), **ROLES)

    assert audit(1 - 0.9 - 0.1, 1 + 2e-16).digest == audit(0.0, 1.0).digest
    with pytest.raises(InputError, match="outside the score range"):
        audit(-1e-6, 1.0)

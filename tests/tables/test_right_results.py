"""Awkward inputs and their right results, in the library, the command line and the panel.

g is the group, with B as its reference, d the decision, y the label, x the score and n a count.
"""

import gzip
import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.sections.front_page import summary

D = {"decision": "d", "reference": "B"}
X = {"score": "x", "reference": "B"}
AB = "AAAABBBB"


def csv(**columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def parquet(**columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


def rates(a, b, size):
    return csv(g="AABB", d=[1, 0, 1, 0], n=[a, size - a, b, size - b])


def ratio(audit):
    return audit.comparisons[0].impact_ratio


def distance(audit):
    return audit.comparisons[0].distance


def groups(audit):
    return [group.name for group in audit.attributes[-1].groups]


def caveats(audit):
    return {caveat.code: caveat for caveat in audit.caveats}


def printed(audit):
    return repr(summary(audit))


def one_unknown(audit):
    found = ratio(audit).estimate, audit.rows.used, audit.attributes[0].unknown, groups(audit)
    return found == (0.5, 4, 1, ["A", "B"]) and "no known g" in printed(audit)


def set_aside(audit):
    a = audit.attributes[0].group("A")
    return (a.people, a.scored, a.decided, a.labeled, ratio(audit).estimate) == (7, 1, 1, 1, 1)


def only_small_and_empty_are_unassessed(audit):
    found = {
        comparison.group: comparison.verdict
        for comparison in audit.comparisons
        if "×" in comparison.group
    }
    empty = caveats(audit)["empty_intersections"].names
    said = found["A × v"] == "not_assessed" and empty == ("B × v",) and "B × v" not in found
    said = said and audit.verdict != "within"
    return said and "unused" not in printed(audit) and "small_groups" in caveats(audit)


def finite(audit):
    ends = [ratio(audit).interval, distance(audit).interval]
    return all(0 <= interval.low <= interval.high < 9 for interval in ends)


def widths(first, second):
    return lambda a: (distance(a).w1.estimate, distance(a).w2.estimate) == approx((first, second))


UNKNOWN = ["A", "A", "B", "B", None]
WORDS = ["", "NA", "N/A", "?", "null", "-", 1, 1]
CODINGS = [("yes", "no"), ("true", "false"), (1, 0), (1.0, 0.0), (1, "−1"), ("Y", "N"), (2, 1)]
SEVENTY = {**X, "threshold": 0.7}

RIGHT = {
    "an unknown group": (csv(g=[*"AABB", ""], d="10110"), D, one_unknown),
    **{
        f"an unknown group in {kind.__name__}": (
            {"g": kind(UNKNOWN), "d": kind([1, 0, 1, 1, 0])}, D, one_unknown
        )
        for kind in (list, np.array, pd.Series, pd.Categorical)
    },
    "missing values": (
        csv(g="AAAAAAAB", x=WORDS, d=WORDS, y=WORDS), {**X, **D, "label": "y"}, set_aside
    ),
    "NA and None": (
        csv(g=["NA", "None", "EU", "?"], d="1111"), {"decision": "d"},
        lambda a: groups(a) == ["EU", "NA", "None"],
    ),
    "spellings": (
        csv(g=["Male", " male", "MALE", "\xe9", "e\u0301"], d="10110"), {"decision": "d"},
        lambda a: groups(a) == ["Male", "\xe9"] and "merged_spellings" in caveats(a),
    ),
    **{
        f"codes {codes} against {reference!r}": (
            csv(g=codes, d="1011"), {**D, "reference": reference},
            lambda a: ratio(a).estimate == 0.5,
        )
        for codes, reference in [("2211", "1"), ([2.0, 2.0, 1.0, 1.0], 1)]
    },
    "hyphens": (
        csv(g=["p-q", "p"], h=["r", "q-r"], d="10"), {"decision": "d", "group": ["g", "h"]},
        lambda a: len(groups(a)) == 2,
    ),
    "empty, unused and small": (
        parquet(
            g=pl.Series([*"AAB"], dtype=pl.Enum(["A", "B", "unused"])),
            h=[*"uvu"], d=[1, 1, 1], n=[900, 2, 900],
        ),
        {**D, "group": ["g", "h"], "count": "n", "min_group_size": 10},
        only_small_and_empty_are_unassessed,
    ),
    "harmless duplicates": ("g,d,d,z,z\nA,1,1,1,2\nB,1,1,3,4\n", D, lambda a: a.rows.used == 2),
    **{
        f"{yes} and {no}": (
            csv(g=AB, d=[yes, no, no, no, yes, yes, no, no]),
            {**D, "favorable": 2} if yes == 2 else D,
            lambda a: (ratio(a).estimate, a.comparisons[0].balanced_error_rate.estimate)
            == (0.5, 0.375),
        )
        for yes, no in CODINGS
    },
    "favorable 0": (
        csv(g=AB, d="11101000"), {**D, "favorable": 0},
        lambda a: ratio(a).estimate == approx(1 / 3) and a.outcome.favorable == "0",
    ),
    "a column vector": (
        {"g": [*"AB"], "x": np.array([[1], [3]])}, X, lambda a: distance(a).estimate == 2
    ),
    "nobody selected": (
        rates(0, 0, 50), {**D, "count": "n"},
        lambda a: ratio(a).estimate is None and a.verdict != "within",
    ),
    "nobody in A": (
        rates(0, 9, 50), {**D, "count": "n"},
        lambda a: ratio(a).estimate == 0 < ratio(a).interval.high,
    ),
    "nobody in B": (
        rates(9, 0, 50), {**D, "count": "n"},
        lambda a: ratio(a).estimate is None and ratio(a).interval.high is None,
    ),
    "one label class": (
        csv(g=AB, d="10001100", y="11111010"), {**D, "label": "y"},
        lambda a: ratio(a).estimate == 0.5
        and (errors := a.attributes[0].group("A").errors).wrong_denials.estimate == 0.75
        and (errors.wrong_approvals.estimate, errors.wrong_approvals.of) == (None, 0),
    ),
    "just below the limit": (
        rates(1999, 2500, 5000), {**D, "count": "n"}, lambda a: "0.7996" in printed(a)
    ),
    **{
        f"counts in the order {order}": (
            "g,x,n\n" + "".join(["A,9,1\n", "A,1,3\n", "B,2,1\n", "B,4,1\n"][at] for at in order),
            {**X, "count": "n"}, lambda a: distance(a).estimate == approx(2.5),
        )
        for order in [(0, 1, 2, 3), (3, 1, 2, 0)]
    },
    "uint8": (parquet(g=[*"AABB"], x=np.uint8([10, 10, 210, 210])), X, widths(200, 200)),
    **{
        f"counts of {size}": (
            parquet(g=[*"AABB"], x=[0.1, 0.9, 0.2, 0.8], n=np.full(4, size)),
            {**X, "count": "n", "threshold": 0.5}, finite,
        )
        for size in (np.int32(60_000), 5 * 10**9)
    },
    "a root, not a power": (
        csv(g="AABB", x="0017", n=[5000] * 4),
        {**X, "count": "n", "p": 2, "max_distance": 6, "score_range": (0, 7)},
        lambda a: widths(4, 5)(a) and distance(a).verdict == "within",
    ),
    "a high order": (
        csv(g="AB", x=[0, 0.001]), {**X, "p": 200}, lambda a: distance(a).estimate == approx(0.001)
    ),
    **{
        f"0.7 as {name}": (
            content, SEVENTY,
            lambda a: ratio(a).estimate == 1
            and a.digest
            == fr.audit({"g": [*"AB"], "x": [0.7, 0.9]}, group="g", min_group_size=1, **X).digest,
        )
        for name, content in {
            "float32": parquet(g=[*"AB"], x=np.float32([0.7, 0.9])),
            "a percentage": csv(g="AB", x=["70%", "90%"]),
        }.items()
    },
    "one score": (
        csv(g="AB" * 12, x=[0.4] * 24), {**X, "score_range": (0, 1), "max_distance": 0.001},
        lambda a: distance(a).estimate == 0 and a.verdict == "inconclusive",
    ),
    "no limit": (
        csv(g="AABB", x="4619", n=[500] * 4), {**X, "count": "n"},
        lambda a: a.verdict == "not_assessed",
    ),
    "bands and a filter": (
        csv(g=[9, 40, 70, 70], d="1011", job="aaab"),
        {"decision": "d", "bands": ["g=10,65"], "where": ["job=a"]},
        lambda a: groups(a) == ["under 10", "10 to under 65", "65 or over"]
        and caveats(a)["rows_filtered"].count == 1,
    ),
}  # fmt: skip

# The fragments hold for options in either spelling.
REFUSED = {
    "abc": (csv(g="AB", x=[1, "abc"]), X, 'Line 3.*"x".*"abc"'),
    "inf": (csv(g="AB", x=[1, "inf"]), X, 'Line 3.*"x".*"inf"'),
    "an ID": (csv(g=[f"p{n}" for n in range(300)], d="10" * 150), D, "an ID"),
    "a raw age": (csv(g=[*range(18, 80)] * 2, d="10" * 62), D, "limit is 50.*raw age.*g=40"),
    "two columns of one name": ("g,d,d\nA,1,0\nB,1,1\n", D, "they differ"),
    "indexes": ({"g": pd.Series([*"AB"]), "d": pd.Series([1, 0], [1, 0])}, D, "indexes"),
    "scores as decisions": (csv(g=AB, d=np.linspace(0, 1, 8)), D, "score.*threshold"),
    "predict_proba": (parquet(g=[*"AB"], x=np.eye(2)), X, r"\[:, 1\]"),
    "a fractional count": (csv(g="AB", d="11", n=[1.5, 2]), {**D, "count": "n"}, "weights"),
    "a negative count": (csv(g="AB", d="11", n=[-1, 2]), {**D, "count": "n"}, "weights"),
    "1,234": ('g,x\nA,"1,234"\nB,2\n', X, "Line 2.*decimal"),
    "a short row": ("g,x,z\nA,1,1\nB,2\nB,2,2\n", X, "Line 3.*pad_short_rows"),
    "totals": ("g,x\nA,1\nB,2\nTotal,3\n", X, "Line 4.*skip_last"),
}


@pytest.mark.parametrize(("data", "settings", "is_right"), RIGHT.values(), ids=RIGHT)
def test_right_result(audit, data, settings, is_right):
    assert is_right(audit(data, **settings))


@pytest.mark.parametrize(("data", "settings", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal(audit, data, settings, message):
    with pytest.raises(InputError, match=message):
        audit(data, **settings)


TABLE = pl.DataFrame({"g": ["Ä", "B"], "x": [1234.5, 0.25]})
TEXT = TABLE.write_csv()


def saved(method):
    content = io.BytesIO()
    getattr(TABLE, method)(content)
    return content.getvalue()


FILES = {
    **{kind: saved(f"write_{kind}") for kind in ("excel", "parquet", "ipc", "json", "ndjson")},
    **{f"separator {mark!r}": TEXT.replace(",", mark) for mark in (", ", "\t", "|")},
    "gzip": gzip.compress(TEXT.encode()),
    "German": "sep=;\r\ng;x\r\nÄ;1.234,50 €\r\nB;0,25 €\r\n".encode("cp1252"),
    "percent": "g,x\rÄ,123450%\rB,25%\r".encode("utf-16"),
    "exponents": "g,x\nÄ,1.2345E3\nB,25e-2\n".encode("utf-8-sig"),
    "clutter": "Title;;;\n\n; G ;X;\n0;Ä;1234.5;\n;;;\n1;B;0.25;\n",
}


@pytest.mark.parametrize("content", [*FILES.values(), "-"], ids=[*FILES, "standard input"])
def test_every_file_gives_one_audit(audit, content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    expected = fr.audit(TABLE, group="g", min_group_size=1, **X)
    found = audit(content, **X)
    assert (found.digest, found.comparisons) == (expected.digest, expected.comparisons)


def test_several_sheets_that_fit(audit):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as book:
        for name in ("Q1", "Q2"):
            TABLE.to_pandas().to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match='"Q1", "Q2", as in sheet='):
        audit(content.getvalue(), **X)
    assert audit(content.getvalue(), sheet="Q2", **X).rows.used == 2


@pytest.mark.slow
def test_the_interval_of_equal_groups_holds_zero(audit):
    samples = (np.random.default_rng(seed).random(300) for seed in range(60))
    lows = [distance(audit(csv(g="AB" * 150, x=x), **X)).interval.low for x in samples]
    assert lows.count(0) >= 0.95 * len(lows)

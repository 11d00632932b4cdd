"""Amounts as lenders export them: with codes for unknown, separators and stray words."""

import duckdb
import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError

SETTINGS = {"score": "score", "group": "sex", "max_distance": 0.05, "control": "income"}
ROWS, CODED = 6000, 600
SPELLINGS = {
    "thousands": "{:,.2f}".format,
    "whole thousands": "{:,.0f}".format,
    "currency": "USD {:,.2f}".format,
    "decimal comma": lambda amount: f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")),
    "spaces": lambda amount: f"{amount:,.2f}".translate(str.maketrans(",.", " ,")),
    "trailing minus": lambda amount: f"{abs(amount):.2f}{'-' * (amount < 0)}",
}


def loans(code=None, spelled=float):
    rng = np.random.default_rng(0)
    incomes = rng.lognormal(10.2, 0.45, ROWS).round().tolist()
    incomes[:CODED] = incomes[:CODED] if code is None else [code] * CODED
    incomes[-3:] = [99_000, 1000, 1_500_000]
    columns = {"sex": rng.choice([*"FM"], ROWS), "score": rng.random(ROWS)}
    return pl.DataFrame({**columns, "income": list(map(spelled, incomes))})


def caveats(audit, code):
    return [caveat for caveat in audit.caveats if caveat.code == code]


@pytest.mark.parametrize("spelled", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("code", [99999, -1, 99])
def test_a_declared_code_is_found_however_it_is_written_and_nothing_else_is(code, spelled):
    found, clean = (
        fr.audit(loans(code, spelling), **SETTINGS, unknown={"income": [code, 1]})
        for spelling in (spelled, float)
    )
    assert [caveat.count for caveat in caveats(found, "missing_controls")] == [CODED]
    assert (found.digest, found.verdict.value) == (clean.digest, "inconclusive")


@pytest.mark.parametrize(("decimal", "missing"), [(".", 3), (",", 5)])
def test_the_stated_mark_says_which_score_is_the_code(decimal, missing):
    scores = ["9,000"] * 5 + ["9.000"] * 3 + ["120", "350"] * 40
    data = {"sex": [*"FM"] * 44, "score": scores}
    audit = fr.audit(data, score="score", group="sex", unknown="score=9", decimal=decimal)
    assert [caveat.count for caveat in caveats(audit, "missing_scores")] == [missing]


@pytest.mark.parametrize("more", [{}, {"weight": "w"}, {"by": "half"}], ids=str)
@pytest.mark.parametrize("code", [-1, -999, 99999, 9999999])
def test_an_undeclared_code_holds_the_verdict_back(code, more):
    data = loans(code).with_columns(w=1.5, half=np.arange(ROWS) % 2)
    audit = fr.audit(data, **SETTINGS, **more)
    (doubt,) = caveats(audit, "odd_codes")
    assert (doubt.attribute, doubt.names, doubt.count) == ("income", (str(code),), CODED)
    assert audit.verdict.value == "inconclusive"
    assert fr.audit(data, **SETTINGS, **more, known={"income": [code]}).verdict.value == "within"


def test_plain_amounts_raise_no_doubt_and_are_in_tenths():
    audit = fr.audit(loans(), **SETTINGS)
    assert audit.verdict.value == "within" and not caveats(audit, "odd_codes")
    assert audit.record.design.controls[0].equal_parts == 10


@pytest.mark.parametrize("step", [1, 100])
def test_a_word_among_amounts_is_refused_with_its_line(step, tmp_path):
    data = loans(spelled=lambda amount: str(amount // step * step))
    data.with_columns(data["income"].scatter(500, "see file")).write_csv(path := tmp_path / "d.csv")
    with pytest.raises(InputError, match=r'Line 502 .*"see file" is not a number.*unbanded'):
        fr.audit(path, **SETTINGS)
    audit = fr.audit(path, **SETTINGS, unknown="see file")
    assert len(audit.record.design.controls[0].levels) == 10


@pytest.mark.parametrize("more", [{"unknown": "Total"}, {"bands": "income=50000"}], ids=str)
def test_a_row_of_totals_is_no_unknown_amount(more):
    data = loans(spelled=str)
    with pytest.raises(InputError, match="looks like a row of totals"):
        fr.audit(data.with_columns(data["income"].scatter(9, "Total")), **SETTINGS, **more)


def test_hundreds_of_bands_in_an_engine():
    rows, settings = loans(), SETTINGS | {"bands": {"income": list(range(9000, 49000, 100))}}
    digest = fr.audit(rows, **settings).digest
    assert fr.audit(duckdb.sql("select * from rows"), **settings).digest == digest


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String], ids=str)
@pytest.mark.parametrize("more", [{}, {"weight": "w"}], ids=str)
@pytest.mark.parametrize("role", ["control", "group", "decision", "label"])
def test_zero_is_one_code_whatever_its_sign(role, more, dtype):
    settings, codes = SETTINGS | more | {role: "code"}, np.resize([0, -0.0, -0.0, 0, 1], 300)
    signed, plain = (
        fr.audit(loans()[:300].with_columns(code=pl.Series(values).cast(dtype), w=2), **settings)
        for values in (codes, np.abs(codes))
    )
    assert signed.record == plain.record


def test_a_word_among_grades_is_a_grade():
    grades = [*map(str, range(1, 25)), "X"] * (ROWS // 25)
    audit = fr.audit(loans().with_columns(income=pl.Series(grades)), **SETTINGS)
    assert len(audit.record.design.controls[0].levels) == 25


def test_a_round_edge_does_not_move_a_crowd():
    (control,) = fr.audit(loans(99999), **SETTINGS).record.design.controls
    assert control.levels[-1] == "99999 or over"
    assert all(level.split()[-1].endswith("00") for level in control.levels[:-2])


def test_uneven_bands_are_not_called_tenths():
    # With 18% at one amount, a band beside them is nearly empty.
    incomes = np.arange(ROWS) + 0.5
    incomes[1860:2940] = incomes[1860]
    audit = fr.audit(loans().with_columns(income=incomes), **SETTINGS)
    (control,) = audit.record.design.controls
    assert len(control.levels) == 10 and control.equal_parts is None


@pytest.mark.parametrize(("crowded", "more"), [(50_000, {}), (99999, {"known": 99999})])
def test_a_crowd_at_a_round_or_vouched_amount_raises_no_doubt(crowded, more):
    assert not caveats(fr.audit(loans(crowded), **SETTINGS, **more), "odd_codes")

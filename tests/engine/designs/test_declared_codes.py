"""Codes for "not known", however they are written and whichever column holds them."""

import duckdb
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from tests.engine.designs.people import PLAIN, PROBABLE, people
from tests.engine.pages import all_pages
from tests.review.lender import recomputes

ROLES = PLAIN | {"group": "race"}
FIRST = pl.int_range(pl.len()) < 40
WRITTEN = {"number": None, "whole": "{:,.0f}", "cents": "{:,.2f}"}


def coded(column, code, rows=None):
    rows = people(400) if rows is None else rows
    return rows.with_columns(pl.when(FIRST).then(pl.lit(code)).otherwise(column).alias(column))


def incomes(how):
    rows = coded("income", 99999).with_columns(pl.col("income") + 0.0)
    if WRITTEN[how]:
        return rows.with_columns(income=pl.Series(map(WRITTEN[how].format, rows["income"])))
    return rows


@pytest.mark.parametrize("how", WRITTEN)
@pytest.mark.parametrize("code", ["99,999", "99,999.00", "99.999,00", "$99999", "99 999"])
def test_a_code_is_found_however_it_was_typed(code, how):
    settings = ROLES | {"control": "income", "decimal": "."}
    audit = fr.audit(incomes(how), unknown={"income": [code]}, **settings)
    assert audit.digest == fr.audit(coded("income", None), **settings).digest


@pytest.mark.parametrize("code", ["99,999", "99.999"])
@pytest.mark.parametrize("how", ["number", "cents"])
def test_a_code_that_could_be_a_decimal_is_refused_where_it_matters(code, how):
    with pytest.raises(InputError, match=r"Write it as 99999 if that is the code.*99\.9990"):
        fr.audit(incomes(how), control="income", unknown=code, **ROLES)
    with pytest.raises(InputError, match="Write it as 99999"):
        fr.audit(coded("score", 99999), unknown=code, **ROLES)
    due = fr.audit(coded("score", None), **ROLES).digest
    assert fr.audit(coded("score", 99.999), unknown=code, **ROLES).digest == due


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
@pytest.mark.parametrize(
    ("cell", "unknown"),
    [
        (-1, -1),
        ("-1.0", -1),
        (9999, "id=9999"),
        (9999, "id=9,999"),
        ("9,999", "id=9,999"),
        ("009999", "id=9999"),
        ("Walk-in", "walk-in"),
    ],
)
def test_a_code_is_no_id(cell, unknown, engine, tmp_path):
    rows = people(400).with_columns(id=pl.col("customer").str.slice(2).cast(type(cell)))
    rows = coded("id", cell, rows)
    if engine == "duckdb":
        rows.write_parquet(tmp_path / "rows.parquet")
        rows = duckdb.read_parquet(str(tmp_path / "rows.parquet"))
    with pytest.raises(InputError, match="given as `unknown`, so it is no ID"):
        fr.audit(rows, person="id", unknown=unknown, **ROLES)


def test_a_code_for_every_column_may_be_a_real_id_or_weight_unless_it_dwarfs_the_rest():
    rows = coded("w", 9).with_columns(id=pl.col("customer").str.slice(2).cast(int))
    settings = ROLES | {"person": "id", "weight": "w"}
    assert fr.audit(rows, unknown=9, **settings).digest == fr.audit(rows, **settings).digest
    for code in 99999, "99,999", "99.999":
        with pytest.raises(InputError, match=r"Row 1 .*far above every other weight"):
            fr.audit(coded("w", 99999, rows), unknown=code, **settings)


def test_a_negative_code_for_every_column_reaches_the_probabilities():
    def audit(code, **settings):
        rows = people(400)
        for column in PROBABLE["race"].values():
            rows = coded(column, code, rows)
        return fr.audit(rows, group_probabilities=PROBABLE, **PLAIN, **settings)

    assert audit(-1, unknown=-1).digest == audit(None).digest
    with pytest.raises(InputError, match=r"pr_a=9\.999"):
        audit(9.999, unknown=9.999)


def test_the_certificate_says_how_a_person_with_some_blank_rows_is_counted():
    said = "that share of the person is counted"
    assert said in all_pages(fr.audit(coded("score", None), person="customer", **ROLES))
    assert said not in all_pages(fr.audit(people(400), person="customer", **ROLES))


@pytest.mark.parametrize("how", WRITTEN)
@pytest.mark.parametrize("unknown", [99999, "income=99999"])
@pytest.mark.parametrize("where", ["income>=20000", "income!=?"])
def test_a_code_is_no_value_to_a_condition(where, unknown, how, tmp_path):
    rows, settings = incomes(how), ROLES | {"where": where, "decimal": "."}
    audit = fr.audit(rows, unknown=unknown, **settings)
    least = 20000 if ">" in where else 0
    assert audit.record.rows.read == (people(400)["income"][40:] >= least).sum()
    assert [caveat.attribute for caveat in audit.caveats if caveat.code == "unknown_values"] == [
        "income"
    ]
    record = fr.load(fr.certify(audit).save(tmp_path / "c.json")).record
    assert recomputes(record, rows)[0]


@pytest.mark.parametrize("where", ["income=99999", "income=?"])
def test_a_condition_may_ask_for_the_unknown(where):
    assert fr.audit(incomes("number"), where=where, unknown=99999, **ROLES).record.rows.read == 40


def test_models_are_compared_on_the_rows_without_the_code():
    rows = incomes("number").with_columns(other=pl.col("score") ** 2)
    settings = {"scores": ["score", "other"], "group": "race", "label": "repaid"}
    found = fr.compare(rows, where="income>0", unknown=99999, **settings)
    assert found.to_frame().equals(fr.compare(rows[40:], **settings).to_frame())

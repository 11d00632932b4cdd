"""The cells of a design: controls banded in their engine, and sums joined block by block."""

import math
from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.settings.setup import Setup
from fairreport.tables.table import Table
from fairreport.tables.tally.counting import count_people
from tests.engine.designs.people import DESIGNS, PLAIN, people

CONTROLLED = PLAIN | {"group": "race", "control": "income", "unknown": ["income=25"]}
EDGES = [-0.7, 0.7, 20, 30]
BANDS = ["under -0.7", "-0.7 to under 0.7", "0.7 to under 20", "20 to under 30", "30 or over"]
with_and_without_sums = pytest.mark.parametrize(
    "design", [{}, {"weight": "w", "person": "customer"}], ids=["counted", "summed"]
)


def amounts():
    """Many lie on an edge, and the code for unknown is in the middle of a band."""
    rng, rows = np.random.default_rng(0), people()
    values = rng.normal(15, 15, len(rows)).round(1).tolist()
    odd = [*EDGES, 25.0, None, -0.0]
    values[: 20 * len(odd)] = odd * 20
    return rows.with_columns(income=pl.Series(values, dtype=pl.Float64, strict=False))


def narrow():
    return people().with_columns(pl.col("w", "^pr_.$").cast(pl.Float32))


def rows_by_band(data, settings):
    tally = count_people(data, Setup().updated(settings))
    control, found = tally.attributes[-1], Counter()
    for code, count in zip(control.codes, tally.counts, strict=True):
        found[control.groups[code] if code >= 0 else None] += count
    return found


def expected_bands(rows):
    return Counter(
        None if income in (None, 25) else BANDS[sum(income >= edge for edge in EDGES)]
        for income in rows["income"]
    )


@with_and_without_sums
@pytest.mark.parametrize(
    "dtype", [pl.Float64, pl.Float32, pl.Decimal(9, 1), pl.String, pl.Categorical], ids=str
)
def test_an_engine_puts_each_amount_in_its_band(dtype, design):
    settings = CONTROLLED | design | {"bands": {"income": EDGES}}
    rows = amounts().with_columns(pl.col("income").cast(pl.String).cast(dtype))
    for data in (rows, duckdb.sql("select * from rows"), rows.to_pandas()):
        assert rows_by_band(data, settings) == expected_bands(amounts())


@pytest.mark.slow
@with_and_without_sums
def test_dask_and_spark_do_so_too(design, spark, tmp_path):
    import dask.dataframe as dd

    settings = CONTROLLED | design | {"bands": {"income": EDGES}}
    amounts().with_columns(pl.col("income").fill_null(math.nan)).write_parquet(
        tmp_path / "d.parquet"
    )
    path = (tmp_path / "d.parquet").as_uri()
    for data in (dd.from_pandas(amounts().to_pandas(), 3), spark.read.parquet(path)):
        assert rows_by_band(data, settings) == expected_bands(amounts())


@with_and_without_sums
def test_bands_and_caveats_are_the_same_before_the_counting_and_after(design, tmp_path):
    rows = amounts()
    rows.write_csv(tmp_path / "d.csv", separator=";", decimal_comma=True)
    # DuckDB's text comes back as it is, and is banded only after the counting.
    text = duckdb.sql("select * replace (income::varchar as income) from rows")
    late = fr.audit(text, **CONTROLLED, **design)
    assert late.record.design.controls[0].balanced
    for found in (fr.audit(e, **CONTROLLED, **design) for e in (rows, tmp_path / "d.csv")):
        assert found.record.design.controls == late.record.design.controls
        assert (found.digest, found.caveats) == (late.digest, late.caveats)


@pytest.mark.parametrize("design", ["weight", "probabilities"])
def test_float32_weights_and_probabilities_mean_the_same_in_an_engine(design):
    rows, settings = narrow(), PLAIN | DESIGNS[design]
    digest = fr.audit(rows, **settings).digest
    assert fr.audit(duckdb.sql("select * from rows"), **settings).digest == digest


@pytest.mark.slow
def test_float32_weights_in_dask_spark_and_a_long_frame(spark, tmp_path, monkeypatch):
    import dask.dataframe as dd

    settings, path = PLAIN | DESIGNS["weight"], tmp_path / "d.parquet"
    narrow().write_parquet(path)
    digest = fr.audit(path, **settings).digest
    monkeypatch.setattr("fairreport.tables.tally.design_rows.MOST_EXACT_ROWS", 0)
    for data in (path, dd.from_pandas(narrow().to_pandas(), 3), spark.read.parquet(path.as_uri())):
        assert fr.audit(data, **settings).digest == digest


def test_an_infinite_amount_is_refused_with_its_row():
    rows = amounts().with_columns(amounts()["income"].clone().scatter(500, math.inf))
    with pytest.raises(InputError, match=r"(?i)row 50\d.*income"):
        fr.audit(rows, **CONTROLLED)


@with_and_without_sums
def test_amounts_leave_the_engine_only_by_themselves(design, monkeypatch):
    rows, long, collect = people().with_columns(pl.col("score").round(1)), [], Table.collect

    def watched(*given):
        found = collect(*given)
        long.extend(
            [found.columns] * (len(found) == rows["income"].n_unique() or len(found) >= len(rows))
        )
        return found

    monkeypatch.setattr(Table, "collect", watched)
    monkeypatch.setattr("fairreport.tables.tally.design_rows.MOST_EXACT_ROWS", 0)
    count_people(duckdb.sql("select * from rows"), Setup().updated(CONTROLLED | design))
    assert long == [[str(rows.columns.index("income")), "rows", *["heads"] * bool(design)]]


@pytest.mark.parametrize("block", [1, 7, 8192])
@pytest.mark.parametrize("digits", [1, 3])
def test_a_cell_has_the_sums_of_its_rows_wherever_the_blocks_end(block, digits, monkeypatch):
    monkeypatch.setattr("fairreport.tables.tally.design_sums._BLOCK", block)
    rows = people(300).with_columns(pl.col("score").round(digits))
    tally = count_people(rows, Setup().updated(PLAIN | DESIGNS["probabilities"] | {"weight": "w"}))
    sums = "count(*), sum(w), sum(w * pr_c), sum(w * w * pr_a * pr_b)"
    expected = duckdb.sql(f"select score, {sums} from rows group by score order by score")
    found = tally.sums
    columns = found["count"], found["weight"], found["memberships"][:, 2], found["products"][:, 1]
    np.testing.assert_allclose(np.transpose([tally.scores, *columns]), expected.fetchall())


@pytest.mark.parametrize("repeats", [6, 10, 14])
@pytest.mark.parametrize(("favored", "rounded"), [(60.5, 60), (61.5, 62)])
def test_half_a_person_is_rounded_to_even_however_the_shares_add_up(repeats, favored, rounded):
    rows = pl.DataFrame(
        {"id": np.arange(200).repeat(repeats), "sex": np.repeat([*"FM"], 100 * repeats)}
    )
    for seed in range(4):
        rng = np.random.default_rng(seed)
        high = rng.permutation(100 * repeats) < favored * repeats
        scores = np.tile((high + rng.random(len(high))) / 2, 2).round(1 + seed) * 0.9
        data = rows.with_columns(score=scores, hired=np.tile(high, 2))
        audit = fr.audit(data, score="score", decision="hired", group="sex", person="id")
        assert audit.record.attributes[0].groups[0].favorable == rounded

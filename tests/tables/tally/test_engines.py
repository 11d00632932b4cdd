"""Every engine gives the cells of a plain count, and so one audit and one digest."""

import duckdb
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.tables.tally import rounding
from fairreport.tables.tally import streaming as scanning
from tests.tables.tally.reference import awkward, cells, counted, expected

ROWS = awkward()
ROLES = {"group": ["sex", "age"], "bands": "age=40", "label": "paid"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("parts")
    for kind in ("parquet", "csv"):
        (root / kind).mkdir()
        for number, part in enumerate(ROWS.iter_slices(600)):
            getattr(part, f"write_{kind}")(root / kind / f"part-{number}.{kind}")
    ROWS.write_parquet(root / "hive", partition_by=["sex", "code"])
    return root


@pytest.fixture(
    params=[
        *("polars", "lazy", "streamed", "pandas", "parquet", "csv", "hive", "duckdb", "dask"),
        pytest.param("spark", marks=pytest.mark.slow),
    ]
)
def data(request, folder, monkeypatch):
    kind, files = request.param, folder / "parquet"
    if kind == "streamed":
        monkeypatch.setattr(scanning, "MOST_EXACT_ROWS", 0)
        monkeypatch.setattr("fairreport.tables.table._BATCH_ROWS", 400)
        monkeypatch.setattr("fairreport.tables.tally.streaming._MOST_WAITING", 500)
    if kind in ("lazy", "streamed"):
        return pl.scan_parquet(files)
    if kind == "duckdb":
        return duckdb.read_parquet(str(files / "*.parquet"))
    if kind == "dask":
        import dask.dataframe as dd

        request.getfixturevalue("cluster")
        return dd.read_parquet(files)
    if kind == "spark":
        return request.getfixturevalue("spark").read.parquet(files.as_uri())
    return {"polars": ROWS, "pandas": ROWS.to_pandas()}.get(kind, folder / kind)


@pytest.mark.parametrize(("column", "step"), [("narrow", 0), ("score", 0.001), ("narrow", 0.001)])
def test_cells(data, column, step):
    tally = counted(data, **ROLES, score=column, threshold=0.7, resolution=step)
    assert cells(tally) == expected(ROWS, "score", step, 0.7)
    assert tally.resolution == step


@pytest.mark.slow
def test_whole_scores_counts_and_conditions(data):
    def keep(row):
        young = row["age"] is not None and row["age"] < 40
        return young and row["job.title"] != "Driver" and row["code"] in (1, 3)

    where = ["age<=39.9", "job.title!=Driver", "code=1,3"]
    settings = {"score": "points", "count": "n", "threshold": 25, "resolution": 10}
    tally = counted(data, **ROLES | {"bands": "age=20"}, **settings, where=where)
    names = {"under 20": "under 40", "20 or over": "40 or over"}
    aged = ROWS.filter(list(map(keep, ROWS.iter_rows(named=True))))
    plain = expected(aged.with_columns(pl.col("age") + 20), "points", 10, 25, count="n")
    assert {(a, names[b], *rest): n for (a, b, *rest), n in cells(tally).items()} == plain
    assert tally.notes[0].count == ROWS["n"].sum() - aged["n"].sum()


def test_one_audit_at_the_automatic_step(data, monkeypatch):
    monkeypatch.setattr(rounding, "MOST_EXACT_ROWS", 1000)
    monkeypatch.setattr(rounding, "_BINS", 100)
    monkeypatch.setattr(rounding, "_FEWEST_BINS", 10)
    settings = {"group": "sex", "score": "narrow", "threshold": "median", "max_distance": 0.2}
    audit = fr.audit(data, **settings).record
    assert audit.scale.resolution == 0.01
    assert audit == fr.audit(ROWS.with_columns(narrow="score"), **settings).record


def test_the_range_is_checked_before_rounding(data):
    with pytest.raises(InputError, match="outside the score range"):
        counted(data, group="sex", score="score", score_range=(0, 0.9999), resolution=0.1)


def test_only_counts_leave_the_engine(monkeypatch):
    sizes, collect = [], scanning.Table.collect

    def watched(table, frame):
        collected = collect(table, frame)
        sizes.append(len(collected))
        return collected

    monkeypatch.setattr(scanning.Table, "collect", watched)
    query = "select i % 2 as g, i / 49999 as s from range(50000) t(i)"
    tally = counted(duckdb.sql(query), group="g", score="s", resolution=0.01)
    assert tally.counts.sum() == 50_000
    assert max(sizes) < 3000


def test_duckdb_columns_are_found_by_position():
    relation = duckdb.sql('select 5 x, 6 x, i g, i / 10 "*", 7 z from range(2) t(i)')
    assert cells(counted(relation, group="g", score="*")) == {("0", 0): 1, ("1", 0.1): 1}
    with pytest.raises(InputError, match="they differ"):
        counted(relation, group="g", score="x")


def test_decimal_scores():
    query = "select i % 2 as g, (i / 10000)::decimal(9, 4) as s from range(10001) t(i)"
    frame = pl.DataFrame({"g": [i % 2 for i in range(10001)], "s": [i / 1e4 for i in range(10001)]})
    relation = duckdb.sql(query)
    tallies = [
        counted(source, group="g", score="s", resolution=0.001) for source in (relation, frame)
    ]
    assert tallies[0].digest == tallies[1].digest
    assert (
        counted(relation.pl(), group="g", score="s", resolution=0.001).digest == tallies[0].digest
    )


def test_a_query_that_changes_between_passes():
    sizes = iter([100, 90])
    query = pl.defer(lambda: ROWS.head(next(sizes)), schema=ROWS.schema)
    with pytest.raises(InputError, match="100 rows in the data, and then 90"):
        counted(query, group="sex", score="score")

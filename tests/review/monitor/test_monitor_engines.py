"""Every engine and every way to write a date gives the same record."""

import duckdb
import pandas as pd
import polars as pl
import pytest

import fairreport as fr
from tests.review.monitor.days import SCORES, decisions

DATA = decisions(days=14, daily=100, bad=range(8, 14), ratio=0.1).select("on", "sex", "score", "id")
SETTINGS = SCORES | {"baseline": 7}
TIMES = pl.col("on").cast(pl.Datetime("us")) + pl.duration(minutes=pl.col("id") % 1440)
DATES = {
    "dates": pl.col("on"),
    "times": TIMES,
    "zoned": TIMES.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata"),
    "text": TIMES.dt.to_string("%d/%m/%Y %H:%M"),
}
SLOW = [pytest.param(engine, marks=pytest.mark.slow) for engine in ("folder", "dask", "spark")]


@pytest.fixture(scope="module")
def expected():
    found = fr.monitor(DATA, **SETTINGS)
    assert found.alarm
    return found.record


@pytest.mark.parametrize("engine", ["pandas", "csv", "duckdb", *SLOW])
@pytest.mark.parametrize("dates", DATES.values(), ids=DATES)
def test_the_record_is_the_same(engine, dates, expected, tmp_path, request):
    frame, data = DATA.with_columns(on=dates), tmp_path / "parts"
    data.mkdir()
    for number, part in enumerate(frame.iter_slices(700)):
        part.write_parquet(data / f"{number}.parquet")
    if engine == "pandas":
        data = pd.read_parquet(data)
    elif engine == "csv":
        frame.write_csv(data := tmp_path / "all.csv")
    elif engine == "duckdb":
        connection = duckdb.connect()
        connection.sql("set TimeZone = 'America/Los_Angeles'")
        data = connection.read_parquet(str(data / "*.parquet"))
    elif engine == "dask":
        import dask.dataframe as dd

        data = dd.read_parquet(data)
    elif engine == "spark":
        spark, zone = request.getfixturevalue("spark"), "spark.sql.session.timeZone"
        spark.conf.set(zone, "America/Los_Angeles")
        request.addfinalizer(lambda: spark.conf.unset(zone))
        data = spark.read.parquet(data.as_uri())
    assert fr.monitor(data, **SETTINGS).record == expected

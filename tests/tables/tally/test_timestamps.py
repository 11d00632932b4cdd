"""A condition on timestamps keeps the same rows in every engine."""

import duckdb
import pandas as pd
import pytest

import fairreport as fr

ENGINES = ["pandas", "parquet", "csv", "dask", "duckdb"]
TIMES = {
    "New York": pd.date_range("2026-03-25", periods=200, freq="h", tz="America/New_York"),
    "Kolkata": pd.date_range("2026-03-25", periods=200, freq="h", tz="Asia/Kolkata"),
    # A day in UTC begins at the second 1:00 of this night.
    "repeated hour": pd.date_range("2026-10-21", periods=200, freq="h", tz="Europe/London"),
    "repeated midnight": pd.date_range("2026-10-21", periods=200, freq="h", tz="Atlantic/Azores"),
    "nanoseconds": pd.date_range("2026-03-25 00:59:59.999999999", periods=200, freq="h"),
}


@pytest.mark.parametrize("engine", [*ENGINES, pytest.param("spark", marks=pytest.mark.slow)])
@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_days_are_those_of_utc(engine, times, tmp_path, request):
    frame = pd.DataFrame({"g": ["A", "B"] * 100, "x": range(200), "at": times})
    frame.to_parquet(tmp_path / "parquet")
    frame.to_csv(tmp_path / "csv", index=False)
    data = frame if engine == "pandas" else tmp_path / engine
    if engine == "dask":
        import dask.dataframe as dd

        data = dd.from_pandas(frame, 2)
    elif engine == "duckdb":
        connection = duckdb.connect()
        connection.sql("set TimeZone = 'America/Los_Angeles'")
        data = connection.read_parquet(str(tmp_path / "parquet"))
    elif engine == "spark":
        spark, zone = request.getfixturevalue("spark"), "spark.sql.session.timeZone"
        spark.conf.set(zone, "America/Los_Angeles")
        request.addfinalizer(lambda: spark.conf.unset(zone))
        frame.to_parquet(data, coerce_timestamps="us", allow_truncated_timestamps=True)
        data = spark.read.parquet(data.as_uri())
    days = (times.tz_convert("UTC") if times.tz else times).strftime("%F")
    for sign, kept in (("<=", days <= days[80]), (">", days > days[80]), ("<", days < days[110])):
        day = days[110 if sign == "<" else 80]
        audit = fr.audit(data, score="x", group="g", where=f"at{sign}{day}")
        assert audit.digest == fr.audit(frame[kept], score="x", group="g").digest

"""A text file's columns are the same once they are stored apart, and are not parsed again."""

from dataclasses import replace

import polars as pl

from fairreport.tables.read import parsed_columns
from fairreport.tables.read.opening import open_table


def test_stored_columns_are_read_without_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(parsed_columns, "_BATCH_CELLS", 60)
    monkeypatch.setattr(parsed_columns, "_BATCHES_UNPACKED", 1)
    written = pl.DataFrame(
        {name: [f"{name},{row}" if row % 7 else None for row in range(1, 200)] for name in "abc"}
    ).with_columns(d=pl.lit("x"))
    written.write_csv(tmp_path / "wide.csv")
    opened, fetched = open_table(tmp_path / "wide.csv", wanted=["a", "b"]), []
    watched = replace(opened, fetch=lambda at: fetched.append(list(at)) or opened.fetch(at))
    table = parsed_columns.with_parsed_columns(watched, [2, 0, 2])
    assert table.collect(table.fetch([2, 0])).rows() == written.select("c", "a").rows()
    assert table.collect(table.fetch([0]).head(45)).rows() == written.select("a").head(45).rows()
    assert fetched == [[0, 2]]
    assert table.frame().equals(written)

"""What holds under every design, in every engine and through every interface."""

import json
import math

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairreport as fr
from fairreport.errors import InputError
from fairreport.settings.setup import Setup
from tests.engine.designs.people import DESIGNS, PLAIN, PROBABLE, people

every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
FULL = PLAIN | {"label": "repaid", "max_error_gap": 0.2, "max_label_distance": 0.1, "by": "quarter"}


def close(one, other):
    assert_frame_equal(one, other, rel_tol=1e-7, abs_tol=1e-10)


@every_design
@pytest.mark.slow
def test_a_certificate_loads_recomputes_from_any_copy_and_holds_no_id(design, tmp_path):
    certificate = fr.certify(fr.audit(people(), **FULL, **design))
    path = certificate.save(tmp_path / "c.json", tmp_path / "c.html", tmp_path / "c.csv")
    assert fr.load(path) == certificate
    assert not any("K-1" in path.read_text("utf-8") for path in tmp_path.glob("c.*"))
    rows = people().sample(fraction=1, shuffle=True, seed=1)
    rows.write_csv(tmp_path / "data.csv", separator=";", decimal_comma=True)
    for copy in (tmp_path / "data.csv", duckdb.sql("select * from rows"), rows.to_pandas()):
        check = fr.delivery.verify(path, data=copy).recomputed
        assert check, check.message


@every_design
@pytest.mark.slow
def test_a_policy_file_and_flags_give_the_same_audit(design, command, tmp_path):
    people().write_parquet(tmp_path / "d.parquet")
    (tmp_path / "p.toml").write_text(Setup().updated(PLAIN | design).to_toml())
    flags = []
    for name, value in (PLAIN | design).items():
        if name == "group_probabilities":
            ((attribute, own),) = value.items()
            flags += [f"--group-probability={attribute}:{g}={c}" for g, c in own.items()]
        else:
            values = value if isinstance(value, list) else [value]
            flags += [f"--{name.replace('_', '-')}={value}" for value in values]
    command("audit", tmp_path / "d.parquet", *flags, "-o", tmp_path / "c.json")
    audit = fr.audit(people(), policy=tmp_path / "p.toml")
    assert (
        fr.load(tmp_path / "c.json").audit == audit == fr.panel(people(), **PLAIN, **design).audit
    )


@every_design
def test_rounding_in_the_engine_gives_the_cells_of_rounding_here(design):
    rows, settings = people(), PLAIN | design | {"resolution": 0.02}
    here, there = fr.audit(rows, **settings), fr.audit(duckdb.sql("select * from rows"), **settings)
    assert here.digest == there.digest and here.record.scale.resolution == 0.02


@pytest.mark.parametrize("name", ["weight and person", "all with probabilities", "everything"])
@pytest.mark.slow
def test_dask_and_a_long_polars_frame_do_the_sums(name, monkeypatch):
    import dask.dataframe as dd

    def audits():
        tables = people().lazy(), dd.from_pandas(people().to_pandas(), 3)
        found, other = (fr.audit(data, **PLAIN, **DESIGNS[name]) for data in tables)
        close(found.to_frame(), other.to_frame())
        return found

    exact = audits()
    monkeypatch.setattr("fairreport.tables.tally.design_rows.MOST_EXACT_ROWS", 0)
    summed = audits()
    assert summed.digest == exact.digest
    for one, other in zip(summed.comparisons, exact.comparisons, strict=True):
        assert one.distance.estimate == pytest.approx(other.distance.estimate)
    assert summed.comparisons[0].distance.bounds.high > exact.comparisons[0].distance.bounds.high


@pytest.mark.slow
@every_design
def test_spark_gives_the_audit_that_polars_does(design, spark, tmp_path):
    people().write_parquet(tmp_path / "d.parquet")
    data = spark.read.parquet((tmp_path / "d.parquet").as_uri()).repartition(2)
    settings = FULL | design | {"resolution": 0.002}
    here, there = fr.audit(people(), **settings), fr.audit(data, **settings)
    assert (there.digest, there.verdict) == (here.digest, here.verdict)
    assert [caveat.code for caveat in there.caveats] == [caveat.code for caveat in here.caveats]
    close(there.to_frame(), here.to_frame())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        *(("w", value, "is no weight") for value in (-1.0, None, math.nan)),
        ("w", math.inf, "is not a finite number"),
        *(("customer", value, "is no ID") for value in (" ", "#REF!")),
        ("pr_a", math.nan, "missing or negative"),
    ],
)
def test_spark_refuses_a_bad_row(column, value, message, spark, tmp_path):
    rows = people().with_columns(people()[column].clone().scatter(41, value))
    rows.write_parquet(tmp_path / "d.parquet")
    data = spark.read.parquet((tmp_path / "d.parquet").as_uri())
    with pytest.raises(InputError, match=message):
        fr.audit(data, **PLAIN, **DESIGNS["all with probabilities"])


def test_past_the_exact_size_an_engine_returns_cells_and_not_rows(monkeypatch):
    from fairreport.tables.table import Table

    monkeypatch.setattr("fairreport.tables.tally.design_rows.MOST_EXACT_ROWS", 0)
    rows, lengths, collect = people().with_columns(pl.col("score").round(1)), [], Table.collect
    monkeypatch.setattr(
        Table, "collect", lambda *given: lengths.append(len(found := collect(*given))) or found
    )
    fr.audit(duckdb.sql("select * from rows"), **PLAIN, **DESIGNS["all with probabilities"])
    assert max(lengths) <= 2 * 11 < len(rows)


@pytest.mark.parametrize("size", [45, 200, 3000])
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("trivial", ["weight", "person", "control", "group_probabilities"])
def test_a_design_that_changes_nothing_gives_the_plain_audit(trivial, size, p):
    rows = people().head(size).with_columns(one=7.5, id=pl.int_range(size))
    rows = rows.with_columns(
        (pl.col("race") == g).cast(int).alias(c) for g, c in PROBABLE["race"].items()
    )
    settings = PLAIN | {"label": "repaid", "max_error_gap": 0.2, "min_group_size": 5}
    settings |= {"p": p}
    value = {"weight": "one", "control": "one", "person": "id"}.get(trivial, PROBABLE)
    grouped = {} if trivial == "group_probabilities" else {"group": "race"}
    plain = fr.audit(rows, group="race", **settings)
    found = fr.audit(rows, **grouped, **settings, **{trivial: value})
    assert found.verdict is plain.verdict
    close(found.to_frame(), plain.to_frame().filter(pl.col("measure") != "best_cutoff_error_rate"))


@every_design
def test_an_edited_bound_is_refused(design, tmp_path):
    content = json.loads(fr.certify(fr.audit(people(), **PLAIN, **design)).to_json())
    distance = content["audit"]["comparisons"][0]["distance"]
    distance["bounds"]["high"] = distance["estimate"] / 2
    (tmp_path / "c.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="altered"):
        fr.load(tmp_path / "c.json")

"""The command, its gate, and the certificate that `verify` recomputes."""

import polars as pl
import pytest

import fairreport as fr
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.errors import InputError
from tests.review.monitor.days import SCORES, decisions

DATA = decisions(days=60, bad=range(32, 40))
FLAGS = ["--over", "on", "--group", "sex", "--decision", "approved", "--gate"]


@pytest.fixture
def run(command, tmp_path):
    def on_first(days, *flags, data=DATA):
        data.filter(pl.col("number") < days).write_csv(tmp_path / "days.csv")
        return command("monitor", tmp_path / "days.csv", *FLAGS, *flags) or 0

    return on_first


def test_the_gate_fails_while_an_alarm_stands(run, capsys):
    assert [run(days) for days in (3, 30, 60)] == [0, 0, 0]
    capsys.readouterr()
    assert run(40) == 3
    assert "Alarm raised on" in "".join(capsys.readouterr().out.splitlines()[:5])


@pytest.mark.slow
def test_an_alarm_that_came_and_went_between_two_runs_fails_the_gate_once(run, tmp_path):
    assert [run(days, "-o", tmp_path / "out.json") for days in (30, 60, 60)] == [0, 3, 0]


@pytest.mark.slow
def test_the_last_output_guards_the_baseline(run, tmp_path):
    output = tmp_path / "out.json"
    run(30, "-o", output)
    for flags, way_out in ((["-o", output], "--overwrite"), (["--previous", output], "leave out")):
        with pytest.raises(InputError, match=f"baseline has changed.*{way_out}"):
            run(31, *flags, data=DATA[1:])
    assert run(31, "-o", output, "--overwrite", data=DATA[1:]) == 0


def test_a_certificate_is_recomputed_and_other_dates_do_not_pass(tmp_path):
    found = fr.monitor(DATA, **SCORES, every="week")
    fr.certify(found).save(tmp_path / "monitor.json")
    record = fr.load(tmp_path / "monitor.json").record
    assert record.reviews[0].monitor == found.record
    assert recompute(record, name_data_sets(DATA), {})[0]
    assert not recompute(record, name_data_sets(DATA.with_columns(pl.col("on").reverse())), {})[0]


def test_a_pass_is_held_back_by_a_stretch_beyond_the_limit():
    found = fr.monitor(DATA, **SCORES)
    assert found.audit.verdict == "within" and fr.certify(found).verdict == "inconclusive"


def test_a_standing_alarm_holds_a_pass_back_although_no_limit_is_broken():
    found = fr.monitor(decisions(bad=range(45, 50)), **SCORES, min_impact_ratio=0.3)
    assert found.standing and not found.record.beyond_limit and found.audit.verdict == "within"
    certificate = fr.certify(found)
    assert certificate.verdict == "inconclusive" and "need no action" not in certificate.to_html()


@pytest.mark.slow
def test_a_correction_that_adds_or_removes_an_alarm_fails_the_gate_once(run, tmp_path, capsys):
    steady, output = decisions(days=60), ("-o", tmp_path / "out.json")
    codes = [run(60, *output, data=data) for data in (steady, DATA, DATA, steady, steady)]
    assert codes == [0, 3, 0, 3, 0]
    assert capsys.readouterr().err.count("have changed since the last run") == 2
    with pytest.warns(UserWarning, match="0 are new"):
        fr.monitor(steady, **SCORES, previous=fr.monitor(DATA, **SCORES))

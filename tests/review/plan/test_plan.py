import numpy as np
import polars as pl
import pytest
import scipy.stats
from polars.testing import assert_frame_equal

import fairreport as fr
from fairreport.errors import InputError
from tests.regulations.ll144.applicants import STAGES, applicants

ADULT = {"score": "score", "threshold": 0.5, "max_distance": 0.05}


@pytest.mark.parametrize(
    ("sizes", "rate"), [((300, 2000), 0.4), ((90, 120), 0.8), ((900, 900), 0.2)]
)
def test_the_chance_for_a_ratio_is_that_of_the_exact_test(sizes, rate):
    levels = (np.arange(25) + 0.5) / 25
    first, second = (scipy.stats.binom.ppf(levels, n, rate).astype(int) for n in sizes)
    passed = [
        fr.stats.disparate_impact(a, sizes[0], b, sizes[1]).equivalence_test(0.8).rejected
        for a in first
        for b in second
    ]
    found = fr.plan(sizes=dict(zip("ab", sizes, strict=True)), rate=rate)
    assert found.chance == pytest.approx(np.mean(passed), abs=0.05)


def test_no_gap_is_looked_at(adult):
    real = fr.plan(adult, group="sex", **ADULT)
    shuffled = fr.plan(adult.with_columns(pl.col("sex").shuffle(0)), group="sex", **ADULT)
    assert_frame_equal(real.to_frame(), shuffled.to_frame(), rel_tol=1e-6)
    assert real.chance == shuffled.chance > 0.99
    assert real.to_frame().select("group", "reference", "people").rows() == [
        ("Female", "Male", 5421)
    ]


def test_small_groups_rule_it_out_until_they_are_merged_or_excluded():
    given = {"sizes": {"a": 5000, "b": 4000, "c": 5}, "rate": 0.5}
    found = fr.plan(**given)
    assert found.chance == 0 and "too small" in str(found) and found.people_needed > 100_000
    assert fr.plan(**given, exclude="group=c:a pilot").chance > 0.99
    assert fr.plan(**given, merge="group=b,c:rest").chance > 0.99


def test_a_picked_reference_needs_more_people():
    given = {"sizes": {"a": 9000, "b": 400, "c": 400, "d": 400}, "rate": 0.5}
    assert fr.plan(**given).people_needed > 1.3 * fr.plan(**given, reference="a").people_needed


def test_what_no_number_of_people_would_mend(adult):
    found = fr.plan(adult, group="sex", score="age", max_distance=5)
    assert (found.chance, found.people_needed) == (0, None) and "score_range" in str(found)
    assert fr.plan(adult, group="sex", score="score").chance is None


def test_groups_from_a_file_and_a_stated_rate(adult):
    stated = fr.plan(adult, group="sex", rate=0.1, spread=0.2)
    assert stated.record.groups[0].people == 5421
    counted = fr.plan(sizes={"Female": 5421, "Male": 10860}, rate=0.1, spread=0.2)
    assert stated.max_distance == pytest.approx(counted.max_distance)


def test_each_stratum_must_pass_and_an_empty_group_never_can():
    table = {"job": [*"xxy"], "g": [*"aba"], "k": [500, 500, 40], "n": [1000, 1000, 80]}
    found = fr.plan(table, group="g", by="job", selected="k", total="n")
    assert (found.chance, found.people_needed) == (0, None)
    assert found.to_frame()["chance"].round(1).to_list() == [1, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": 0.3}, "either the data or"),
        ({"sizes": {"a": 5, "b": 5}}, "overall favorable rate"),
        ({"sizes": {"a": 5, "b": 5}, "rate": 30}, "0.3 for 30%"),
        ({"sizes": {"a": 5, "b": 5}, "spread": 80}, "score_range"),
        ({"sizes": {"a": 5, "b": 5}, "rate": 0.3, "max_distance": 0.1}, "spread"),
        ({"sizes": {f"g{n}": 50 for n in range(99)}, "rate": 0.3}, "1,500 pairs"),
    ],
)
def test_a_wrong_request_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        fr.plan(**arguments)


def test_the_command_and_the_notebook_view(command, capsys):
    command("plan", "--sizes", "Men=4000", "--sizes", "<b>Women=600", "--rate", "0.3")
    found = fr.plan(sizes={"Men": 4000, "<b>Women": 600}, rate=0.3)
    said = " ".join(capsys.readouterr().out.split())
    assert (
        f"within the limit is {found.chance:.0%}." in said and "<b>Women compared with Men" in said
    )
    assert "&lt;b&gt;Women" in found._repr_mimebundle_()["text/html"]


def test_the_command_plans_each_stage_on_those_who_reached_it(command, tmp_path, capsys):
    frame = applicants()
    frame.to_csv(tmp_path / "a.csv", index=False)
    stages = [f"--stage={stage}" for stage in STAGES]
    command("plan", tmp_path / "a.csv", "--group=job", "--score=score", *stages)
    parts = " ".join(capsys.readouterr().out.split()).split("Stage ")[1:]
    for stage, part in zip(STAGES, parts, strict=True):
        assert f"of 3: {stage}" in part and f"these {frame[stage].count():,} people" in part
        assert "people in all" in part and ("A gap of" in part) is (stage == "screen")
    with pytest.raises(InputError, match=r"one stage\. Add .*decision"):
        fr.plan(frame, group="job", stage=STAGES)


def test_strata_and_groups_are_in_the_order_in_which_people_count():
    table = {"job": ["REQ-10"] * 3 + ["REQ-2"] * 3, "g": ["G1", "G10", "G2"] * 2, "n": [500] * 6}
    found = fr.plan(table, group="g", by="job", count="n", rate=0.5, reference="G1").to_frame()
    assert found.select("stratum", "group").rows() == [
        (job, group) for job in (None, "REQ-2", "REQ-10") for group in ("G2", "G10")
    ]

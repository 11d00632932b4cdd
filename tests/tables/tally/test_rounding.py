import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.api import resolve_setup
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.errors import InputError
from fairreport.notebook.panel.sources import LoadedData, Source
from fairreport.tables.tally import rounding
from fairreport.tables.tally.rounding import Rounding
from tests.tables.tally.reference import counted, rounded

ROLES = {"group": "g", "score": "s"}


def table(scores):
    return pl.DataFrame({"g": np.arange(len(scores)) % 2, "s": scores})


def uniform(rows=4000):
    return np.random.default_rng(0).random(rows)


@pytest.fixture
def low_bar(monkeypatch):
    monkeypatch.setattr(rounding, "MOST_EXACT_ROWS", 1000)


@pytest.mark.parametrize("step", [1e-6, 0.001, 0.05, 0.25, 1, 100])
def test_the_rule_is_that_of_decimals(step):
    ties = np.array([float(f"{(k + 0.5) * step:.12g}") for k in range(-300, 300)])
    scores = np.concatenate([ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])
    on_grid = Rounding(step).rounded(scores)
    assert on_grid.tolist() == [rounded(score, step, None) for score in scores.tolist()]


@pytest.mark.parametrize("step", [1e-6, 1e-7, 1e-9])
def test_float32_is_rounded_as_its_shortest_decimal(step):
    narrow = table(uniform(20_000).astype(np.float32))
    text = narrow.cast({"s": pl.String})
    settings = {**ROLES, "resolution": step}
    assert counted(narrow, **settings).digest == counted(text, **settings).digest


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("threshold", [0.5, 0.437, "median", None])
@pytest.mark.parametrize("count", [None, "n"])
def test_decisions_use_unrounded_scores(threshold, lower_is_better, count):
    data = table(uniform(600)).with_columns(n=(pl.col("s") * 9).cast(int))
    settings = {"threshold": threshold, "lower_is_better": lower_is_better, "count": count}
    exact, coarse = (fr.audit(data, **ROLES, **settings, resolution=h) for h in (0, 0.1))
    assert coarse.comparisons[0].impact_ratio == exact.comparisons[0].impact_ratio
    assert coarse.digest != exact.digest
    gap = coarse.comparisons[0].distance.estimate - exact.comparisons[0].distance.estimate
    assert abs(gap) <= 0.1


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String])
def test_the_range_is_neither_left_nor_entered(dtype):
    def ends(scores, **settings):
        tally = counted(table(scores).cast({"s": dtype}), **ROLES, threshold=9, **settings)
        return tally.scores[0], tally.scores[-1]

    middle = [0.5] * 3
    assert ends([0.01, *middle, 1.0], resolution=0.4) == (0, 1)
    assert ends([0.12, *middle, 0.88], resolution=0.1, score_range=(0.11, 0.89)) == (0.11, 0.89)
    assert ends([-0.001, *middle, 1.001], resolution=0.1) == (-0.001, 1.001)


def test_exact_up_to_two_million_rows():
    automatic = rounding.Precision(None)
    assert not automatic.may_round(2_000_000)
    assert automatic.may_round(2_000_001)
    assert not rounding.Precision(0).may_round(10**9)


@pytest.mark.parametrize(("factor", "step"), [(1, 1e-6), (550, 1e-3), (1e-4, 1e-10)])
def test_the_step_is_near_a_millionth_of_the_range(low_bar, factor, step):
    assert counted(table(uniform(40_000) * factor), **ROLES).resolution == step


@pytest.mark.parametrize("far", [1e4, 1e9, 1e15, 1e300])
def test_a_far_score_does_not_coarsen_the_rest(low_bar, far):
    tally = counted(table(np.append(uniform(40_000), far)), **ROLES)
    assert tally.resolution <= 1e-5
    assert tally.scores[-1] == far


@pytest.mark.parametrize("scores", [np.round(uniform(), 2), np.ones(4000), np.full(4000, np.nan)])
def test_scores_with_few_values_stay_exact(low_bar, scores):
    tally = counted(table(scores), **ROLES)
    assert tally.resolution == 0
    assert tally.digest == counted(table(scores), **ROLES, resolution=0).digest


def test_refusals():
    with pytest.raises(InputError, match=r"Row 3 .* not a finite number"):
        counted(table([0.1, 0.2, np.inf]), **ROLES, resolution=0.1)
    with pytest.raises(InputError, match="too fine"):
        counted(table([0.1, 0.2]), **ROLES, resolution=1e-320)


def test_more_combinations_than_a_key_holds(monkeypatch):
    data = table(uniform(300)).with_columns(g=pl.int_range(300) % 7)
    settings = {**ROLES, "resolution": 0.1, "threshold": 0.5}
    usual = counted(data, **settings).digest
    monkeypatch.setattr("fairreport.tables.tally.streaming._ID_BITS", 1)
    assert counted(data, **settings).digest == usual


def test_bands_keep_the_step():
    data = table(uniform()).with_columns(g=pl.col("g") * 50)
    assert counted(data, **ROLES, bands="g=40", resolution=0.1).resolution == 0.1


@pytest.mark.parametrize(("issued", "checked"), [(1000, 10**6), (10**6, 1000)])
def test_verification_counts_at_the_recorded_step(monkeypatch, tmp_path, issued, checked):
    table(uniform(32_000)).write_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(rounding, "MOST_EXACT_ROWS", issued)
    audit = fr.audit(tmp_path, **ROLES, threshold=0.5)
    assert bool(audit.record.scale.resolution) == (issued == 1000)
    monkeypatch.setattr(rounding, "MOST_EXACT_ROWS", checked)
    passed, sentence = recompute(
        fr.certify(audit).record, name_data_sets(tmp_path / "*.parquet"), {}
    )
    assert passed, sentence


def test_the_panel_counts_again_only_when_it_must():
    workspace = LoadedData(Source.of(table(uniform())))

    def analysis(**settings):
        return workspace.analysis(resolve_setup(None, ROLES | settings)[0])

    assert analysis(threshold=0.5) is analysis(threshold=0.3)
    coarse = analysis(threshold=0.3, resolution=0.1)
    assert coarse.pooled.tally.resolution == 0.1
    assert analysis(threshold=0.3, resolution=0.1, alpha=0.01) is coarse
    moved = analysis(threshold=0.7, resolution=0.1).pooled.tally
    assert moved.digest == counted(table(uniform()), **ROLES, threshold=0.7, resolution=0.1).digest
    with pytest.raises(InputError, match="outside the score range"):
        analysis(threshold=0.7, resolution=0.1, score_range=(0, 0.99))

"""What a design could hide: people whom it drops, codes that it bands, and gaps that cancel."""

import duckdb
import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.sections.front_page import summary
from fairreport.settings.columns import PROBABILITY_COLUMNS
from fairreport.stats.classical_tests import Means, mean_gap_lower_bound, rate_gap_lower_bound
from fairreport.tables.clean.groups import group_meant
from tests.engine.designs.people import PLAIN, PROBABLE, people
from tests.engine.pages import all_pages, page_one
from tests.tools import squeezed

ROLES = {"group": "sex", "decision": "hired", "reference": "M"}


def table(*cells, control="tier"):
    """Make rows from cells of a sex, a level, the hired, the total and perhaps a weight."""
    rows = [
        (sex, level, int(at < hired), float(weight[0] if weight else 1))
        for sex, level, hired, of, *weight in cells
        for at in range(of)
    ]
    schema = ["sex", control, "hired", "w"]
    return pl.DataFrame(rows, schema=schema, orient="row", infer_schema_length=None)


def caveat(audit, code):
    return next((caveat for caveat in audit.caveats if caveat.code == code), None)


def said(audit):
    page = summary(audit.record)
    paragraphs = (paragraph.text for paragraph in page.banner.paragraphs)
    notes = (*page.not_tested.items, *page.also_found.items)
    return " ".join([page.banner.sentence, *paragraphs, *notes])


def reloaded(audit, tmp_path):
    return fr.load(fr.certify(audit).save(tmp_path / "c.json")).audit == audit


EVEN = ("F", "A", 1000, 2000), ("M", "A", 1000, 2000)


@pytest.mark.parametrize("mark", [None, "", "NA", "NULL", "Unknown", "not provided"])
@pytest.mark.parametrize("sex", "FM")
def test_a_missing_control_is_a_missing_value_on_either_side(sex, mark):
    audit = fr.audit(table(*EVEN, (sex, mark, 700, 700)), **ROLES, control="tier")
    assert audit.verdict == "inconclusive"
    assert caveat(audit, "too_many_missing").names == (sex,)
    not_tested = " ".join(summary(audit.record).not_tested.items)
    assert "700 people (14.9%) with no tier are left out" in not_tested


def test_a_few_missing_controls_are_listed_and_clean_data_leave_nobody_out(tmp_path):
    audit = fr.audit(table(*EVEN, ("M", None, 50, 50)), **ROLES, control="tier")
    assert (audit.verdict, caveat(audit, "missing_controls").count) == ("within", 50)
    assert reloaded(audit, tmp_path)
    assert fr.audit(table(*EVEN), **ROLES, control="tier").caveats == ()


def test_people_with_no_control_are_not_matched_with_each_other():
    rows = table(*EVEN, ("F", None, 0, 80), ("M", None, 80, 80))
    found = fr.audit(rows, **ROLES, control="tier").comparisons[0]
    assert found.impact_ratio.estimate == pytest.approx(1)
    assert (found.matching.strata, found.matching.unmatched) == (1, 80)


@pytest.mark.parametrize(
    ("level", "other", "known"), [("None", "A", ()), ("NA", "EU", ()), ("NA", "A", "tier=NA")]
)
def test_a_real_level_is_not_missing(level, other, known):
    rows = table(*((sex, tier, 500, 1000) for sex in "FM" for tier in (level, other)))
    assert fr.audit(rows, **ROLES, control="tier", known=known).caveats == ()


def test_the_unmatched_of_both_sides_are_listed():
    audit = fr.audit(table(*EVEN, ("F", "B", 0, 40), ("M", "C", 9, 30)), **ROLES, control="tier")
    assert [(caveat.code, caveat.names, caveat.count) for caveat in audit.caveats] == [
        ("unmatched", ("F",), 40),
        ("unmatched_reference", ("M",), 30),
    ]
    note = summary(audit.record).not_tested.items[0]
    assert all(part in note for part in ("40 people", "(1.0%", "in sex “F”", "nobody similar"))


def jobs(name, scale=10, step=1):
    """Women are hired at 0.75 of men's rate in every job, and apply more often to the easy ones."""
    cells = []
    for job in range(40):
        level = 4100 + job * step
        easy = [("F", level, 6, 10), ("M", level, 4, 5)]
        hard = [("F", level, 3, 20), ("M", level, 10, 50)]
        sizes = [(s, at, k * scale, n * scale) for s, at, k, n in (easy if job % 2 else hard)]
        cells += sizes
    return table(*cells, control=name)


@pytest.mark.parametrize(
    ("name", "step", "settings"),
    [("job_code", 0.5, {}), ("Branch", 0.5, {}), ("x7", 1, {}), ("x7", 0.5, {"unbanded": "X7"})],
)
def test_codes_are_taken_value_by_value(name, step, settings):
    audit = fr.audit(jobs(name, step=step), **ROLES, control=name, **settings)
    assert audit.comparisons[0].impact_ratio.estimate == pytest.approx(0.75)
    assert audit.verdict == "outside" and f"with {name} held equal." in said(audit)


def test_an_amount_beside_other_controls_is_balanced():
    rows = jobs("age", 1).with_columns(tier=pl.lit("A"))
    alone, beside = (
        fr.audit(rows, **ROLES, control=control) for control in ("age", ["age", "tier"])
    )
    assert [audit.record.design.controls[0].balanced for audit in (alone, beside)] == [False, True]


def test_a_persons_own_value_is_neither_a_code_nor_on_the_certificate():
    rows = pl.concat([people(300).unique("customer")] * 30)
    settings = PLAIN | {"group": "race", "person": "customer", "control": "income"}
    assert fr.audit(rows, **settings).record.design.controls[0].equal_parts == 5
    found = fr.audit(rows, **settings, unbanded="income").record.design.controls[0]
    assert (found.levels, found.rare_levels) == ((), rows["income"].n_unique())


@pytest.mark.parametrize("settings", [{"unbanded": "w"}, {"unbanded": "x", "bands": "x=4110"}])
def test_unbanded_names_a_control_without_bands(settings):
    with pytest.raises(InputError, match="must be a column of `control`"):
        fr.audit(jobs("x", 1), **ROLES, control="x", **settings)


CROSSING = (
    ("F", "A", 600, 1000),
    ("M", "A", 300, 1000),
    ("F", "B", 400, 1000),
    ("M", "B", 700, 1000),
)


@pytest.mark.parametrize("weight", [None, "w"])
def test_ratios_that_cancel_hold_the_verdict_back(weight, tmp_path):
    settings = ROLES | {"control": "tier", "weight": weight}
    audit = fr.audit(table(*CROSSING), **settings)
    assert (audit.verdict, audit.comparisons[0].impact_ratio.estimate) == ("inconclusive", 1)
    found = caveat(audit, "stratum_gap")
    assert (found.stratum, found.means, found.count) == (("A",), (0.6, 0.3), 2)
    assert "For tier “A”" in said(audit) and "--by" in said(audit) and reloaded(audit, tmp_path)
    assert fr.audit(table(*CROSSING), **settings, dismiss="stratum_gap").verdict == "within"


def test_scores_that_cancel_name_every_control():
    rng, size = np.random.default_rng(0), 8000
    sex, tier, zone = (rng.choice([*letters], size) for letters in ("FM", "AB", "NS"))
    shift = np.where((sex == "F") & (zone == "S"), np.where(tier == "A", 0.2, -0.16), 0)
    rows = {"sex": sex, "tier": tier, "zone": zone, "score": rng.uniform(0.3, 0.7, size) + shift}
    settings = {"group": "sex", "reference": "M", "score": "score", "max_distance": 0.08}
    audit = fr.audit(rows, **settings, control=["tier", "zone"])
    assert audit.comparisons[0].verdict == "within" and audit.verdict == "inconclusive"
    assert caveat(audit, "stratum_gap").means == pytest.approx((0.7, 0.5), abs=0.015)
    assert "For tier “A” and zone “S”" in said(audit) and "overall figure hides" in said(audit)


def test_with_a_picked_reference_every_pair_is_searched():
    rates = {"F": (560, 430), "M": (501, 501), "X": (430, 560)}
    rows = table(*((s, t, 6 * rates[s][at], 6000) for s in rates for at, t in enumerate("AB")))
    assert fr.audit(rows, **ROLES, control="tier", min_impact_ratio=0.84).verdict == "within"
    picked = fr.audit(rows, **ROLES | {"reference": None}, control="tier", min_impact_ratio=0.84)
    assert caveat(picked, "stratum_gap").names == ("F", "X")


def test_errors_that_cancel():
    rows = pl.concat(
        [
            table(*CROSSING).with_columns(good=1),
            table(*((s, t, 1000 - k, n) for s, t, k, n in CROSSING)).with_columns(good=0),
        ]
    )
    audit = fr.audit(rows, **ROLES, control="tier", label="good", max_error_gap=0.1)
    assert caveat(audit, "stratum_gap").measure.startswith("wrong_") and "Wrong" in said(audit)


def test_copies_of_one_person_and_a_plain_gap_raise_no_doubt():
    few = table(*((s, t, k // 100, n // 100) for s, t, k, n in CROSSING)).with_row_index("id")
    assert not fr.audit(pl.concat([few] * 100), **ROLES, control="tier", person="id").record.doubts
    audit = fr.audit(jobs("job"), **ROLES, control="job")
    assert audit.verdict == "outside" and not audit.record.doubts


def test_thousands_of_thin_strata_raise_no_doubt():
    rng, size = np.random.default_rng(0), 90_000
    job = rng.integers(0, 3000, size)
    rows = {"sex": rng.choice([*"FM"], size), "job": job, "score": rng.beta(0.2, 1 + job % 5)}
    settings = {"score": "score", "threshold": 0.1, "max_distance": 0.02, "control": "job"}
    assert fr.audit(rows, group="sex", **settings).verdict == "within"


@pytest.mark.parametrize("sizes", [(10, 10), (10, 400), (400, 10), (300, 300)])
@pytest.mark.parametrize("alpha", [0.025, 0.001])
def test_the_bounds_on_a_stratum_err_less_than_their_level(sizes, alpha):
    rng, runs = np.random.default_rng(0), 20_000
    for rates in ((0.05, 0.04), (0.5, 0.4), (0.99, 0.792), (0.99, 0.1)):
        x, y = (
            Means(mean := rng.binomial(n, rate, runs) / n, mean * (1 - mean), np.full(runs, n))
            for n, rate in zip(sizes, rates, strict=True)
        )
        assert (rate_gap_lower_bound(x, y, rates[0] / rates[1], alpha) > 0).mean() <= alpha
        assert (mean_gap_lower_bound(x, y, 1, alpha) > rates[0] - rates[1]).mean() <= alpha


@pytest.mark.parametrize("others", [EVEN, EVEN[1:]])
def test_a_group_without_weight_stays_and_bars_within(others, tmp_path):
    rows = table(*others, ("X", "A", 0, 500, 0))
    for data in (rows, duckdb.sql("select * from rows")):
        audit = fr.audit(data, **ROLES, weight="w")
        assert audit.verdict != "within" and caveat(audit, "small_groups").names == ("X",)
        assert "Every row of sex “X” has a weight of 0" in said(audit)
    assert reloaded(audit, tmp_path)


def test_a_group_without_weight_can_be_excluded():
    rows = table(*EVEN, ("X", "A", 0, 500, 0))
    assert fr.audit(rows, **ROLES, weight="w", exclude="sex=X:not sampled").verdict == "within"


def test_a_stratum_or_an_intersection_without_weight_bars_within(tmp_path):
    rows = table(*EVEN, ("F", "B", 0, 500, 0), ("M", "B", 500, 500, 0))
    audit = fr.audit(rows, **ROLES, weight="w", by="tier")
    assert audit.verdict == "inconclusive" and caveat(audit, "weightless_groups").names == ("B",)
    assert reloaded(audit, tmp_path)
    rows = table(*EVEN, ("F", "B", 0, 500, 0), ("M", "B", 1000, 2000))
    audit = fr.audit(rows, **ROLES | {"group": ["sex", "tier"]}, weight="w")
    assert audit.verdict == "inconclusive"
    assert caveat(audit, "weightless_intersections").names == ("F × B",)


@pytest.mark.parametrize(("zeros", "share"), [(500, 0.2), (50, None)])
def test_a_group_with_many_rows_of_no_weight_is_named(zeros, share):
    audit = fr.audit(table(*EVEN, (" f", "A", 0, zeros, 0)), **ROLES, weight="w")
    found = caveat(audit, "many_zero_weights")
    assert (found and (found.names, found.value)) == (share and (("F",), share))


def test_a_probable_group_with_many_rows_of_no_weight_is_named():
    rows = people().with_columns(w=pl.col("w") * (pl.col("pr_c") < 0.9))
    audit = fr.audit(rows, group_probabilities=PROBABLE, weight="w", **PLAIN)
    lost = rows.filter(w=0)["pr_c"].sum() / rows["pr_c"].sum()
    found = caveat(audit, "many_zero_weights")
    assert (found.names, found.value) == (("C",), pytest.approx(lost))


@pytest.mark.parametrize(
    ("heavy", "words"),
    [
        (("F", None, 0, 50, 20), "with no tier are left out"),
        (("F", "Z", 0, 50, 20), "the comparison group has nobody similar"),
        ((None, "A", 0, 50, 20), "hold 20.0% of the weight"),
    ],
)
def test_a_share_of_the_weight_is_called_so(heavy, words):
    audit = fr.audit(
        table(*EVEN, heavy), **ROLES, weight="w", control="tier", max_unknown_share=0.25
    )
    assert words in said(audit) and "That is 20.0% of the weight" in said(audit)
    if heavy[0]:
        assert "50 people" in said(audit) and "(1.2%" in said(audit)
        assert "of the people or of the weight" in said(audit)
        assert "2.4%; 33.3% of the weight" in fr.certify(audit).to_html()


def test_too_much_unknown_weight_is_not_called_people():
    audit = fr.audit(table(*EVEN, (None, "A", 0, 50, 80)), **ROLES, weight="w")
    assert "hold 50.0% of the weight, above the 25% allowed" in said(audit)
    assert "of the weight" not in said(fr.audit(table(*EVEN, (None, "A", 0, 2000)), **ROLES))


def test_with_strata_page_one_has_the_expected_rate_and_the_raw_figure():
    rows = table(
        ("F", "A", 60, 100), ("F", "B", 100, 500), ("M", "A", 300, 500), ("M", "B", 20, 100)
    )
    rows = pl.concat(rows.with_columns(year=year) for year in (1, 2))
    page = page_one(fr.audit(rows, **ROLES, control="tier", by="year"))
    assert squeezed("27% vs 27%") in page and squeezed("1.00 (unadjusted 0.50)") in page


def test_page_one_has_both_estimates_of_every_finding():
    settings = PLAIN | {"group_probabilities": PROBABLE, "reference": "B", "label": "repaid"}
    audit = fr.audit(people(), **settings, by="quarter")
    (part,) = summary(audit.record).forest.parts
    rows = sorted(part.rows, key=lambda row: row.name)
    for comparison, row in zip(audit.comparisons, rows, strict=True):
        weighted, linear = (one.impact_ratio.estimate for one in comparison.alternatives)
        assert (row.marks[1].value, row.marks[1].other) == (
            f"{weighted:.2f}",
            f"(or {linear:.2f})" * (f"{linear:.2f}" != f"{weighted:.2f}"),
        )
        assert "(or 0.0" in row.marks[0].other
    audit = fr.audit(people(), **settings, max_error_gap=0.1)
    parts = people().select("repaid", denied=pl.col("repaid") & (pl.col("score") < 0.5))
    shares = np.linalg.lstsq(people()["pr_a", "pr_b", "pr_c"].to_numpy(), parts.to_numpy() + 0.0)[0]
    rates = shares[:, 1] / shares[:, 0]
    found = audit.comparisons[0].label_findings[0]
    assert found.linear_estimate == pytest.approx(rates[0] - rates[1])
    both = f"{100 * found.estimate:.1f} {100 * (rates[0] - rates[1]):.1f}".replace("-", "−")
    assert f"Wrong denials {both}" in all_pages(audit).partition("side by side, continued")[2]
    assert "no third group's probability" in all_pages(audit)


def test_a_control_without_values_is_refused():
    with pytest.raises(InputError, match='"tier" holds only missing values'):
        fr.audit(people().with_columns(tier=pl.lit("")), group="race", control="tier", **PLAIN)


@pytest.mark.parametrize("column", ["sex", "tier", "hired"])
def test_the_effective_size_is_of_those_who_are_used(column):
    unused = table(("F", "A", 0, 100, 3)).with_columns(pl.lit(None).alias(column))
    rows = pl.concat([table(*EVEN), unused], how="vertical_relaxed")
    assert fr.audit(rows, **ROLES, weight="w", control="tier").record.design.effective_size == 4000


@pytest.mark.parametrize(
    ("tool", "text", "group"),
    [
        ("surgeo", "API", "Asian or Pacific Islander"),
        ("surgeo", "Asian", "Asian or Pacific Islander"),
        ("surgeo", "Native Hawaiian or Other Pacific Islander", "Asian or Pacific Islander"),
        ("surgeo", "native", "Native American"),
        ("surgeo", "AI/AN", "Native American"),
        ("surgeo", "American Indian or Alaska Native", "Native American"),
        ("surgeo", "Black or African-American", "Black"),
        ("surgeo", "White (Not Hispanic or Latino)", "White"),
        ("surgeo", "Latina", "Hispanic"),
        ("cfpb", "Two or more races", "Multiracial"),
        ("cfpb", "mult_other", "Multiracial"),
        ("wru", "pred.bla", "Black"),
        ("wru", "AIAN", "Other"),
        ("wru", "Pacific Islander", None),
        *(("surgeo", name, None) for name in ("Indian", "Not Hispanic or Latino", "Non-white")),
        *(("surgeo", name, None) for name in ("White Hispanic", "Black and White", "Other")),
    ],
)
def test_the_usual_spellings_of_a_known_group(tool, text, group):
    assert group_meant(text, PROBABILITY_COLUMNS[tool]) == group


def test_known_groups_under_their_columns_names():
    rows = people().drop("customer").with_columns(pl.col("stated").replace(PROBABLE["race"]))
    settings = PLAIN | {"group": "stated", "group_probabilities": {"stated": PROBABLE["race"]}}
    audit = fr.audit(rows, **settings)
    assert audit.digest == fr.audit(people(), **settings).digest
    assert "miscalibrated" not in [caveat.code for caveat in audit.caveats]
    assert caveat(audit, "merged_spellings").names == ("A", "pr_a")
    with pytest.raises(InputError, match=r'hides "pr_a".*is the group "A"'):
        fr.audit(rows, **settings, unknown="stated=pr_a")

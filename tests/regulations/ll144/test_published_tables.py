"""Summary tables as audits publish them: rounded rates, and sexes and races in separate rows."""

from itertools import product

import pandas as pd
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.regulations.ll144.section import rates_table
from fairreport.report.wording.caveats import caveat_sentence

COUNTS = {"total": "n", "selected": "hired"}
RATES = {"total": "n", "rate": "selection rate"}
CELLS = pd.DataFrame(
    [
        ("Female", "White", 900, 371),
        ("Female", "Black", 410, 139),
        ("Female", "Asian", 333, 150),
        ("Male", "White", 1100, 480),
        ("Male", "Black", 390, 151),
        ("Male", "Asian", 287, 121),
        ("Female", None, 40, 12),
        (None, "White", 25, 9),
    ],
    columns=["sex", "race", "n", "hired"],
)
CROSSED = CELLS.dropna()


def margins(blank=None, *more):
    parts = [CELLS.groupby(name, as_index=False)[["n", "hired"]].sum() for name in ("sex", "race")]
    return pd.concat([*parts, *more], ignore_index=True).fillna(blank or "")


def counts(audit):
    return {
        group.name: (group.people, group.favorable)
        for attribute in audit.record.attributes
        for group in attribute.groups
    }


def audit_rates(rates, sizes=(1000, 2000), name="selection rate", **settings):
    table = {"sex": ["F", "M"], "n": list(sizes), name: rates}
    return fr.audit(table, group="sex", total="n", rate=name, **settings)


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ([0.43, 0.5], [(425, 435), (990, 1010)]),
        (["43%", "50%"], [(425, 435), (990, 1010)]),
        ([43, 50], [(425, 435), (990, 1010)]),
        (["43.0", "50.0"], [(425, 435), (990, 1010)]),
        (["0,40", "0,50"], [(395, 405), (990, 1010)]),
        ([0.4, 0.5], [(350, 450), (900, 1100)]),
        (["43.0%", "50%"], [None, (999, 1001)]),
        ([43.1 / 100, 0.1 + 0.2], [None, (599, 601)]),
        (["0%", "100%"], [(0, 5), (1990, 2000)]),
    ],
)
def test_the_counts_that_fit(rates, expected):
    groups = audit_rates(rates).record.attributes[0].groups
    assert [group.favorable_range for group in groups] == expected


def test_bounds_span_those_of_every_count_that_fits():
    sizes = 300, 250
    rounded = audit_rates([0.43, 0.52], sizes, reference="M").comparisons[0].impact_ratio
    fitting = [
        [k for k in range(n) if abs(100 * k - percent * n) * 2 <= n]
        for n, percent in zip(sizes, (43, 52), strict=True)
    ]
    exact = [
        fr.audit({"sex": ["F", "M"], "n": sizes, "hired": k}, group="sex", reference="M", **COUNTS)
        .comparisons[0]
        .impact_ratio
        for k in product(*fitting)
    ]
    assert len(exact) > 6
    assert rounded.bounds.low == min(finding.bounds.low for finding in exact)
    assert rounded.bounds.high == max(finding.bounds.high for finding in exact)
    assert rounded.pvalue == max(finding.pvalue for finding in exact)


@pytest.mark.parametrize("control", [None, "job"])
def test_rounding_that_could_hide_a_gap_gives_no_pass(control):
    # 2.5% against 3.5% is a ratio of 0.71.
    table = {"sex": list("FFMM"), "job": list("abab"), "n": [10**6, 2 * 10**6] * 2}
    rates = {"selection rate": ["3%"] * 4}
    audit = fr.audit(table | rates, group="sex", control=control, **RATES)
    assert audit.verdict is fr.Verdict.INCONCLUSIVE
    assert audit.comparisons[0].impact_ratio.bounds.low < 2.5 / 3.5
    finer = {"selection rate": ["3.0%"] * 4}
    assert fr.audit(table | finer, group="sex", control=control, **RATES).verdict == "within"


@pytest.mark.parametrize(
    ("rates", "more", "message"),
    [
        ([0.43, 43], {}, "fraction or a percentage, since other values are above 1"),
        ([0.43, 0.5], {"name": "rate (%)"}, "since the heading says percent"),
        ([1, 0], {}, "fraction or a percentage"),
        ([143, 50], {}, "above 100%"),
        ([-0.1, 0.5], {}, "below 0"),
        ([0.43, 0.5], {"sizes": (10, 20)}, 'no whole number out of "10" gives "0.43"'),
        ([0.43, 0.5], {"selection_tests": True}, "need exact counts"),
    ],
)
def test_rates_that_cannot_be_read(rates, more, message):
    with pytest.raises(InputError, match=message):
        audit_rates(rates, **more)


def test_no_page_shows_an_open_count_as_exact(tmp_path):
    audit = audit_rates([0.43, 0.5], profile="nyc-ll144")
    row = rates_table(audit.record, audit.record.ll144[0], "", "").rows[0]
    assert [cell.text for cell in row] == ["F", "1,000", "425–435", "≈43%", "≈0.86"]
    certificate = fr.certify(audit, detail="full")
    for name in ("certificate.html", "tables.csv"):
        text = certificate.save(tmp_path / name).read_text()
        assert "425" in text
        assert not any(mark in text for mark in (">430<", ",430,"))


def test_one_count_fits_a_small_group():
    rates = audit_rates(["43%", "50%"], (30, 40))
    exact = fr.audit({"sex": ["F", "M"], "n": [30, 40], "hired": [13, 20]}, group="sex", **COUNTS)
    assert (rates.record.digest, rates.comparisons) == (exact.record.digest, exact.comparisons)


@pytest.mark.parametrize("blank", [None, "All", "-"])
def test_separate_rows_count_nobody_twice(blank):
    audit = fr.audit(margins(blank), group=["sex", "race"], **COUNTS)
    whole = fr.audit(CELLS, group=["sex", "race"], intersections=False, **COUNTS)
    assert counts(audit) == counts(whole)
    assert [c.impact_ratio.interval for c in audit.comparisons] == [
        c.impact_ratio.interval for c in whole.comparisons
    ]
    assert audit.rows.read == CELLS.dropna(subset="sex").n.sum()
    assert [attribute.unknown for attribute in audit.record.attributes] == [0, 15]
    assert "intersections_untested" in [caveat.code for caveat in audit.caveats]


@pytest.mark.parametrize("blank", [None, "All"])
def test_separate_rows_with_their_intersections(blank):
    audit = fr.audit(margins(blank, CROSSED), group=["sex", "race"], **COUNTS)
    whole = fr.audit(CELLS, group=["sex", "race"], **COUNTS)
    assert (counts(audit), audit.rows.read) == (counts(whole), CELLS.n.sum())
    assert [attribute.unknown for attribute in audit.record.attributes] == [25, 40, 65]


def test_intersections_that_the_table_lacks_are_untested():
    table = margins("All", CROSSED.query("race != 'Asian'"))
    audit = fr.audit(table, group=["sex", "race"], profile="nyc-ll144", **COUNTS)
    assert audit.rows.read <= CELLS.n.sum()
    assert len(audit.record.ll144[-1].categories) == 4
    said = " ".join(caveat_sentence(audit.record, caveat) for caveat in audit.caveats)
    assert "not tested: Female × Asian and Male × Asian" in said


def test_blanks_beside_combinations_stay_unknown():
    audit = fr.audit(CELLS, group=["sex", "race"], **COUNTS)
    assert audit.rows.read == CELLS.n.sum()
    assert "separate_rows" not in [caveat.code for caveat in audit.caveats]


def test_a_margin_smaller_than_its_combinations():
    table = margins("All", CROSSED.assign(n=2 * CROSSED.n))
    with pytest.raises(InputError, match="fewer people than its combinations"):
        fr.audit(table, group=["sex", "race"], **COUNTS)


def categories(*more):
    table = margins(None, *more)
    both = (table.sex != "") & (table.race != "")
    return table.assign(
        category=(table.race + " - " + table.sex).where(both, table.sex + table.race),
        kind=table.sex.map(lambda sex: "Gender" if sex else "Race").mask(both, "Intersectional"),
    ).drop(columns=["sex", "race"])


@pytest.mark.parametrize("group", ["category", ["kind", "category"], "no kind"])
@pytest.mark.parametrize("more", [(), (CROSSED,)], ids=["margins", "crossed"])
def test_one_column_of_categories(group, more):
    table = categories(*more)
    if group == "no kind":
        table, group = table.drop(columns="kind"), "category"
    audit = fr.audit(table, group=group, **COUNTS)
    two = fr.audit(margins("All", *more), group=["sex", "race"], **COUNTS)
    assert (counts(audit), audit.rows, audit.verdict) == (counts(two), two.rows, two.verdict)


def test_a_category_that_could_be_either():
    table = categories()
    table.loc[len(table)] = {"n": 15, "hired": 3, "category": "Unknown", "kind": "Race"}
    audit = fr.audit(table, group="category", **COUNTS)
    assert [attribute.unknown for attribute in audit.record.attributes] == [0, 15]
    with pytest.raises(InputError, match='"Unknown" stands among both sexes and races'):
        fr.audit(table.drop(columns="kind"), group="category", **COUNTS)
    with pytest.raises(InputError, match="holds the same people"):
        fr.audit(table, group="category", by="kind", **COUNTS)


def test_each_margin_keeps_its_own_rounded_rates():
    table = margins("All", CROSSED)
    table["selection rate"] = (table.pop("hired") / table.n).round(2)
    audit = fr.audit(table, group=["sex", "race"], **RATES)
    groups = [group for attribute in audit.record.attributes for group in attribute.groups]
    published = {
        " × ".join(part for part in (sex, race) if part != "All"): [
            k for k in range(n) if abs(k / n - rate) <= 0.005 + 1e-12
        ]
        for sex, race, n, rate in table[["sex", "race", "n", "selection rate"]].to_numpy()
    }
    assert {g.name: g.favorable_range for g in groups} == {
        name: (fits[0], fits[-1]) for name, fits in published.items()
    }
    assert audit.rows.read == CELLS.n.sum()


def test_a_row_for_everyone_tells_how_many_are_of_unknown_group():
    everyone = {"n": CELLS.n.sum(), "hired": CELLS.hired.sum()}
    two = margins("All", pd.DataFrame([everyone]))
    one = pd.concat([pd.DataFrame([everyone | {"category": "Total", "kind": "All"}]), categories()])
    for table, group in ((two, ["sex", "race"]), (one, "category")):
        audit = fr.audit(table, group=group, **COUNTS)
        assert [attribute.unknown for attribute in audit.record.attributes] == [25, 40]


def test_the_kind_decides_where_a_name_is_not_recognized():
    table = categories().replace({"Female": "Wmn", "White": "W", "Black": "B", "Asian": "A"})
    audit = fr.audit(table, group="category", **COUNTS)
    names = [[group.name for group in attribute.groups] for attribute in audit.record.attributes]
    assert names == [["Male", "Wmn"], ["A", "B", "W"]]


def test_a_blank_in_one_margin_can_hold_a_pass_back():
    rows = [
        *[("F", "All", 100_000, 2000), ("M", "All", 96_000, 1920), ("M", "All", 4000, None)],
        *[("All", "A", 100_000, 2000), ("All", "B", 100_000, 2000)],
    ]
    audit = fr.audit(pd.DataFrame(rows, columns=CELLS.columns), group=["sex", "race"], **COUNTS)
    assert [doubt.code for doubt in audit.record.open_doubts] == ["blanks_decide"]


def test_a_group_with_two_names_is_refused():
    table = margins("All", CROSSED.replace("Black", "African American"))
    with pytest.raises(InputError, match='"African American" is only in the combinations'):
        fr.audit(table, group=["sex", "race"], **COUNTS)


@pytest.mark.parametrize("blank", [None, "All"])
def test_one_of_two_attributes_is_not_audited_on_the_rows_of_both(blank):
    with pytest.raises(InputError, match='lists "race" in rows of its own'):
        fr.audit(margins(blank, CROSSED), group="sex", **COUNTS)
    assert fr.audit(CELLS, group="sex", **COUNTS).rows.read == CELLS.n.sum()


def test_a_scan_is_refused():
    with pytest.raises(InputError, match="separate rows"):
        fr.scan(margins("All"), group=["sex", "race"], **COUNTS)


def test_a_category_with_no_rate_keeps_its_applicants():
    rows = {"race": ["White", "Black", "Asian"], "n": [900, 400, 140]}
    rows["selection rate"] = ["44%", "40%", "N/A"]
    audit = fr.audit(rows, group="race", **RATES, profile="nyc-ll144").record
    printed = {row[0].text: row for row in rates_table(audit, audit.ll144[0], "", "").rows}
    assert [cell.text for cell in printed["Asian"][1:3]] == ["140", "not given"]

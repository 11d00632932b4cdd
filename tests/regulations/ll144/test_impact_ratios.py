import json
import statistics

import numpy as np
import pytest

import fairreport as fr
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.errors import InputError
from fairreport.records.loading import parse_audit
from fairreport.regulations.ll144.record import sex_and_race
from fairreport.regulations.ll144.section import ll144_section
from fairreport.report.build import build_document
from fairreport.report.wording.scope import reading_statement
from tests.engine.test_verdicts import rates
from tests.oracle import contradictions
from tests.regulations.ll144.applicants import RACES, RULE, applicants, expected, found
from tests.tools import FIXTURES

THREE = {**RULE, "group": ["age", "sex", "race"], "decision": "screen"}
SEXES, CODES = ["Female", "Male"], ["1", "2"]


def checked(data, **settings):
    audit = fr.audit(data, **settings)
    assert list(contradictions(audit.record)) == []
    return audit


def page(audit):
    """The words of the section, and page one's on what is favorable."""
    return (
        f"{reading_statement(audit.record)} {ll144_section(audit.record, fr.certify(audit).record)}"
    )


@pytest.mark.parametrize(
    ("attributes", "sex", "race"),
    [
        ({"Gender": CODES, "Race/Ethnicity": CODES, "age": CODES}, "Gender", ["Race/Ethnicity"]),
        ({"applicantSex": CODES, "EEO_RACE_CD": CODES}, "applicantSex", ["EEO_RACE_CD"]),
        ({"q1": ["F", "M", "X"], "q2": [*RACES, "Other"]}, "q1", ["q2"]),
        ({"recruiter_gender": SEXES, "sex": CODES, "ethnicity": RACES}, "sex", ["ethnicity"]),
        ({"race": RACES, "ethnicity": ["Hispanic", "Not Hispanic"]}, None, ["race", "ethnicity"]),
        ({"race": CODES, "is_hispanic": ["N", "Y"]}, None, ["race", "is_hispanic"]),
        ({"female": ["0", "1"], "ethnicity": ["Hispanic", "Non-Hispanic"]}, "female", []),
        ({"sex": SEXES, "age": ["under 40", "40 or over"]}, "sex", []),
        ({"a": SEXES, "b": SEXES, "c": RACES, "d": RACES}, None, []),
        ({"sexual_orientation": CODES, "trace": CODES, "marital": list("DMSW")}, None, []),
        ({"speaker": ["Native", "Non-native"], "size": list("SML")}, None, []),
    ],
)
def test_which_attributes_are_sex_and_race(attributes, sex, race):
    known = sex_and_race(attributes, fr.Policy())
    assert (known.sex, list(known.race)) == (sex, race)


def test_sex_by_race_is_there_beside_a_third_attribute():
    frame = applicants()
    audit = checked(frame, **THREE, by="job", min_group_size=1)  # The oracle needs every figure.
    parts = [
        (frame, audit.record),
        *((frame[frame.job == s.name], s.audit) for s in audit.record.strata),
    ]
    for rows, record in parts:
        assert [table.attribute for table in record.ll144] == ["age", "sex", "race", "sex × race"]
        assert found(record.ll144[-1]) == expected(rows, ["sex", "race"], rows.screen == "yes")
        assert record.ll144[-1].unknown == (rows.sex.isna() | rows.race.isna()).sum()
    assert "Selection rates by sex × race" in page(audit) and "Partial." not in page(audit)


def test_a_combination_of_sex_and_race_can_be_excluded_beside_a_third_attribute():
    frame = applicants()
    frame.loc[:19, ["sex", "race"]] = ["Male", "Islander"]
    table = checked(frame, **THREE, exclude="sex x race=Male x Islander:few").record.ll144[-1]
    unrated = {c.name: c.people for c in table.categories if c.impact_ratio is None}
    assert unrated == {"Male × Islander": 20, "Female × Islander": 0}
    with pytest.raises(InputError, match="under 2%"):
        fr.audit(frame, **THREE, exclude="sex x race=Male x White:few")


def test_partial_until_the_policy_says_which_is_which():
    frame = applicants().assign(a=lambda f: f.sex.str.len(), b=lambda f: f.race.str.len())
    settings = {**THREE, "group": ["a", "age", "b"]}
    html = page(checked(frame, **settings, sex_column="a"))
    assert "Partial." in html and "known to be race/ethnicity" in html
    assert "These are the tables" not in html
    audit = checked(frame, **settings, sex_column="a", race_column="b")
    assert audit.record.ll144[-1].attribute == "a × b" and "Partial." not in page(audit)
    with pytest.raises(InputError, match='`race_column` names "race", but the audit is of'):
        fr.audit(frame, **settings, race_column="race")
    with pytest.raises(InputError, match="both"):
        fr.audit(frame, **settings, sex_column="a", race_column="a")


def test_people_with_no_decision_are_not_counted_as_unknown():
    frame = applicants()
    audit = checked(frame, **RULE, decision="interview")
    table, none = audit.record.ll144[0], frame.interview.isna()
    assert (table.unknown, table.no_outcome) == ((frame.sex.isna() & ~none).sum(), none.sum())
    assert f"not counted as rejected: {none.sum():,} applications with no decision" in page(audit)


@pytest.mark.parametrize(
    ("scores", "median"),
    [
        ([70, 71, 72, 90], "71.5"),
        ([0.1, 0.43216, 0.43218, 0.9], "0.43217"),
        ([0, 0.1, 0.2, 0.9], "0.15"),
        ([0.1, 0.12345678901234566, 0.12345678901234566, 0.9], "0.12345678901234566"),
    ],
)
def test_the_median_is_printed_exactly(scores, median):
    audit = checked({"sex": SEXES * 2, "x": scores}, group="sex", score="x", profile="nyc-ll144")
    assert audit.record.ll144[0].median == float(median)
    assert f"whole sample’s median, {median}." in page(audit)


@pytest.mark.parametrize("outcome", [{"threshold": "median"}, {"decision": "screen"}])
@pytest.mark.parametrize("own", [False, True])
def test_each_jobs_own_median(outcome, own):
    frame = applicants()
    audit = checked(frame, **RULE, **outcome, score="score", by="job", own_median=own)
    assert audit.record.ll144[-1].median == pytest.approx(statistics.median(frame.score), abs=1e-15)
    for stratum in audit.record.strata:
        rows, table = frame[frame.job == stratum.name], stratum.audit.ll144[-1]
        median = statistics.median((rows if own else frame).score)
        assert table.median == pytest.approx(median, abs=1e-15)
        assert found(table) == expected(rows, ["sex", "race"], rows.score > median)
    assert ("this job’s own median" in page(audit)) == own
    assert recompute(fr.certify(audit).record, name_data_sets(frame), {})[0]


def test_own_medians_decide_the_verdict_of_each_job():
    data = {"job": np.repeat(list("xy"), 2000), "s": np.arange(4000)}
    data["g"] = np.random.default_rng(0).choice(list("FM"), 4000)
    settings = {"score": "s", "group": "g", "threshold": "median"}
    audit = checked(data, **settings, by="job", own_median=True)
    assert [stratum.audit.outcome.cutoff for stratum in audit.record.strata] == [999.5, 2999.5]
    assert audit.verdict is fr.Verdict.WITHIN and "its own median takes" in page(audit)
    for wrong, message in (({}, "Name both"), ({"by": "job", "resolution": 10}, "exact scores")):
        with pytest.raises(InputError, match=message):
            fr.audit(data, **settings, **wrong, own_median=True)


def test_many_scores_are_not_rounded_before_a_median_is_published(monkeypatch):
    monkeypatch.setattr("fairreport.tables.tally.rounding.MOST_EXACT_ROWS", 10)
    data = {"sex": SEXES * 20_000, "x": np.random.default_rng(1).random(40_000)}
    settings = {"group": "sex", "score": "x", "threshold": 0.9}
    assert fr.audit(data, **settings).record.scale.resolution
    table = fr.audit(data, **settings, profile="nyc-ll144").record.ll144[-1]
    assert table.median == pytest.approx(np.median(data["x"]), abs=1e-15)


def test_a_table_of_version_1_without_sex_by_race_is_shown_as_partial():
    old = fr.load(FIXTURES / "v1" / "audits" / "three-attributes" / "certificate.json").audit
    assert old.record.ll144[-1].attribute == "age × sex × race"
    assert "There is no table of sex by race/ethnicity" in page(old)


def _move(table, field, rows):
    """Change counts, and make the rates and ratios follow."""
    for at, change in rows.items():
        table["categories"][at][field] += change
    for row in table["categories"]:
        row["rate"] = row["count"] / row["people"]
    for row in table["categories"]:
        row["impact_ratio"] = row["rate"] / max(
            category["rate"] for category in table["categories"]
        )


@pytest.mark.parametrize(
    "edit",
    [
        lambda tables: tables.pop(),
        lambda tables: tables[-1]["categories"].pop(),
        lambda tables: tables[-1]["categories"][0].update(name="Male × Other"),
        lambda tables: tables[-1]["categories"][0].update(impact_ratio=0.99),
        lambda tables: tables[-1].update(unknown=0),
        lambda tables: tables[-1].update(no_outcome=5),
        lambda tables: tables[-1].update(median=0.5),
        lambda tables: tables[1].update(unknown=tables[1]["unknown"] - 1, no_outcome=1),
        lambda tables: _move(tables[-1], "count", {0: 40, 1: -40}),
        lambda tables: _move(tables[-1], "people", {0: -40, 1: 40}),
    ],
)
def test_an_edited_table_is_refused(edit):
    record = json.loads(fr.audit(applicants(), **THREE).record.model_dump_json())
    edit(record["ll144"])
    assert next(contradictions(parse_audit(json.dumps(record), "it")), None)


WORKED_EXAMPLE = [
    {"Male": (667, 1390, 1), "Female": (555, 1181, 0.979)},
    {
        "White": (412, 797, 1),
        "Hispanic or Latino": (204, 408, 0.967),
        "Black or African American": (170, 390, 0.843),
        "Native Hawaiian or Pacific Islander": (52, 119, 0.845),
        "Asian": (302, 616, 0.948),
        "Native American or Alaska Native": (18, 41, 0.849),
        "Two or more races": (96, 213, 0.872),
    },
]


def ll144(example, **settings):
    counts = {name: row[:2] for name, row in example.items()}
    return rates({**counts, "": (None, 250)}, profile="nyc-ll144", **settings)


@pytest.mark.parametrize("example", WORKED_EXAMPLE)
def test_the_worked_example_of_local_law_144(example):
    audit = ll144(example, reference=list(example)[1])
    (table,) = audit.record.ll144
    assert {
        c.name: (c.count, c.people, round(c.impact_ratio, 3)) for c in table.categories
    } == example
    html = fr.certify(audit, data_source="Our records", distribution_date="2023-07-05").to_html()
    for words in (
        "250 people",
        "Our records",
        "July 5, 2023",
        "no pass mark",
        "independent auditor",
    ):
        assert words in html


def test_only_a_category_under_two_percent_can_be_excluded():
    audit = ll144(WORKED_EXAMPLE[1], exclude="g=Native American or Alaska Native:few applicants")
    (found,) = (
        category for category in audit.record.ll144[0].categories if category.exclusion_reason
    )
    assert (found.people, found.rate, found.impact_ratio) == (41, 18 / 41, None)
    with pytest.raises(InputError, match="under 2%"):
        ll144(WORKED_EXAMPLE[1], exclude="g=Native Hawaiian or Pacific Islander:few")


def test_scoring_rates_use_the_whole_samples_median():
    data = {"g": ["a", "a", "b", "b", None, None, None], "x": [3, 4, 4, 5, 1, 1, 1]}
    (table,) = fr.audit(data, group="g", score="x", profile="nyc-ll144").record.ll144
    assert (table.rate, table.median, table.unknown) == ("scoring", 3, 3)
    assert [category.impact_ratio for category in table.categories] == [0.5, 1]


def test_a_category_without_applicants_is_listed(tmp_path):
    counts = {
        "sex": [*"FFFMMM"],
        "race": ["White", "Black", "Asian"] * 2,
        "applied": [50, 40, 0, 60, 0, 0],
        "hired": [20, 10, 0, 30, 0, 0],
    }
    audit = checked(counts, **RULE, total="applied", selected="hired")
    _, race, both = ({c.name: (c.people, c.rate) for c in t.categories} for t in audit.record.ll144)
    assert race == {"White": (110, 50 / 110), "Black": (40, 0.25), "Asian": (0, None)}
    assert {name for name, found in both.items() if found == (0, None)} == {
        *("F × Asian", "M × Asian", "M × Black")
    }
    assert "M × Asian" in page(audit) and "other combination" not in page(audit)
    certificate = fr.certify(audit, data_source="2025", distribution_date="2024-01-15")
    certificate.save_summary(tmp_path / "summary.html")
    assert "M × Asian" in (tmp_path / "summary.html").read_text("utf-8")


def test_the_rule_allows_one_year():
    ruled, plain = (fr.audit(applicants(), **THREE | e) for e in ({}, {"profile": None}))
    dates = {"date": "2026-05-01", "valid_until": "2027-05-02"}
    with pytest.raises(InputError, match=r"Local Law 144.*one year\. Give 2027-05-01"):
        fr.certify([plain, ruled], **dates)
    assert str(fr.certify(plain, **dates).valid_until) == "2027-05-02"
    last = fr.certify(ruled, date="2026-05-01", valid_until="2027-05-01")
    assert str(last.valid_until) == "2027-05-01"


@pytest.mark.parametrize(("detail", "tables"), [("standard", 0), ("full", 3 * 6)])
def test_full_detail_has_the_tables_of_every_job(detail, tables):
    frame = applicants().assign(job=lambda frame: "Req " + (frame.index % 6).astype(str))
    audit = fr.audit(frame, **RULE, decision="screen", by="job")
    sections = build_document(fr.certify(audit, detail=detail).record).sections
    (law,) = (section for section in sections if "Local Law 144" in section.title)
    assert sum("Req " in getattr(block, "title", "") for block in law.blocks) == tables

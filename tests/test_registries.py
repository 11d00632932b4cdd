"""Tests that run over every row of the tables of roles, measures, methods and sections."""

import csv
import inspect
import io
from typing import get_args

import numpy as np
import polars as pl
import pytest
import typer
from polars.testing import assert_frame_equal

import fairreport as fr
from fairreport.cli import app
from fairreport.engine.doubts.checks import CHECKS
from fairreport.engine.measures import EVIDENCE
from fairreport.engine.optional_sections import SECTIONS
from fairreport.engine.outcomes import Cutoff
from fairreport.errors import InputError
from fairreport.notebook.panel.fields import fields
from fairreport.report.wording import terms as wording
from fairreport.results import FORMATS
from fairreport.settings.caveat_codes import DOUBTS
from fairreport.settings.columns import Columns
from fairreport.settings.measures import MEASURES
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import MethodName
from fairreport.settings.reading import Reading
from fairreport.stats.distance import METHODS
from fairreport.tables.roles import ROLES
from tests.notebook.panel.screen import Screen

FULL = {
    "group": "group",
    "score": "score",
    "label": "label",
    "decision": "decision",
    "threshold": 0.5,
    "reference": "B",
}
LIMITS = {each.limit: 0.3 for each in MEASURES.values() if each.limit and not each.needs}
LIMITS |= {"min_impact_ratio": 0.8, "max_adverse_ratio": 1.5, "max_error_ratio": 1.5}
ALL_LIMITS = {each.limit: 0.3 for each in MEASURES.values() if each.limit} | LIMITS
# What a measure's audit takes besides, by what the measure needs.
_CASES = FULL | {"person": "case", "max_paired_gap": 0.3, "max_flip_rate": 0.3}
SETTINGS = {
    None: FULL | LIMITS,
    "amounts": FULL | {"label": "weight", "max_bias_gap": 0.3, "max_absolute_error_gap": 0.3},
    "cases": _CASES,
    "decided_cases": _CASES,
}
every_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


@pytest.fixture(scope="module")
def people():
    """A column for each role, under the role's name."""
    rng, size = np.random.default_rng(5), 900
    scores = rng.integers(1, 20, size) / 20
    columns = {"group": rng.choice(["A", "B", "C"], size), "score": scores}
    columns |= {name: rng.random(size) < scores for name in ("label", "decision")}
    columns |= {name: rng.integers(2, 6, size) for name in ("count", "total")}
    columns |= {"selected": rng.integers(0, 3, size), "by": rng.choice(["North", "South"], size)}
    columns |= {name: rng.integers(1, top, size) for name, top in (("weight", 9), ("person", 600))}
    columns |= {
        "control": rng.integers(0, 3, size),
        "group_probabilities": rng.integers(0, 9, size) / 8,
    }
    columns |= {"relative_to": rng.integers(1, 5, size), "ranked_within": rng.integers(0, 60, size)}
    columns["rate"] = (columns["selected"] / columns["total"]).round(2)
    case = pl.int_range(pl.len()).over("group") % 100
    return pl.DataFrame(columns).with_columns(rest=1 - pl.col("group_probabilities"), case=case)


@pytest.fixture(scope="module")
def audits(people):
    return {need: fr.audit(people, **settings) for need, settings in SETTINGS.items()}


@pytest.fixture
def limited(audits, measure):
    return audits[measure.needs]


def rows_of(audit, measure):
    return audit.to_frame().filter(pl.col("measure").str.contains(rf"^{measure.name}(_\d+)?$"))


def with_role(role):
    if role == "total":
        return with_role("selected")
    if role == "ranked_within":
        return {name: name for name in ("group", "score", role)} | {"top": 3}
    if role == "rate":
        return {name: name for name in ("group", "total", "rate")}
    if role == "furthest_stage":
        return with_role("stage") | {"furthest_stage": "by", "stage": ["North", "decision"]}
    return {name: named(name, name) for name in ("group", "score", role, *ROLES[role].needs)}


def named(role, column):
    if role == "stage":
        return ["decision", column]
    return {"race": {"X": column, "Y": "rest"}} if role == "group_probabilities" else column


def test_the_tables_agree_on_what_exists():
    assert set(ROLES) == set(Columns.model_fields)
    assert set(EVIDENCE) == set(MEASURES) == set(wording.MEASURE_NAMES)
    assert set(get_args(MethodName)) == set(METHODS) == set(wording.METHODS)
    assert {each.code for each in CHECKS} >= set(DOUBTS) - {"label_name"}
    assert {each.setting for each in SECTIONS} == set(fr.Policy.section_settings())


def test_a_role_that_nothing_reads_raises(people, monkeypatch):
    monkeypatch.delitem(ROLES, "label")
    with pytest.raises(NotImplementedError, match="label"):
        fr.audit(people, **FULL)


@pytest.mark.parametrize("role", [name for name, role in ROLES.items() if role.kept != "filter"])
def test_a_role_enters_the_digest_whatever_the_order_or_format(people, role, tmp_path):
    audit = fr.audit(people, **with_role(role))
    people.reverse().write_csv(tmp_path / "data.csv")
    again = fr.audit(tmp_path / "data.csv", **with_role(role))
    assert again.digest == audit.digest
    assert_frame_equal(again.to_frame(), audit.to_frame(), rel_tol=1e-9)
    changed = people.with_columns(pl.col(role, "rest", *["total"] * (role == "rate")).reverse())
    assert fr.audit(changed, **with_role(role)).digest != audit.digest


@pytest.mark.parametrize("role", ROLES)
def test_a_role_names_what_it_lacks_or_excludes(people, role):
    with pytest.raises(InputError, match='no column "absent"'):
        fr.audit(people, **with_role(role) | {role: named(role, "absent")})
    for other in ROLES[role].excludes:
        with pytest.raises(InputError, match=f"`{other}` cannot be used with `{role}`"):
            fr.audit(people, **with_role(role) | {other: named(other, other)})
    for other in ROLES[role].needs:
        with pytest.raises(InputError, match=f"`{role}` needs `{other}`"):
            fr.audit(people, **with_role(role) | {other: None})


# Matched cases cannot be given as counts.
@pytest.mark.parametrize(
    "measure", [m for m in MEASURES.values() if not m.within_cases], ids=lambda m: m.name
)
def test_a_measure_is_the_same_from_rows_and_from_counts(people, limited, measure):
    settings = SETTINGS[measure.needs]
    used = [settings[role] for role in ROLES if role in settings]
    again = fr.audit(people.group_by(used).len("n"), count="n", **settings)
    assert len(rows_of(limited, measure)) >= 2
    assert rows_of(again, measure).equals(rows_of(limited, measure))


@every_measure
def test_a_measure_is_the_same_in_any_order_of_rows(people, limited, measure):
    again = fr.audit(people.reverse(), **SETTINGS[measure.needs])
    assert len(rows_of(limited, measure)) >= 2
    assert_frame_equal(rows_of(again, measure), rows_of(limited, measure), rel_tol=1e-9)


@every_measure
def test_a_measure_lies_in_its_interval_and_has_a_verdict_if_it_has_a_limit(limited, measure):
    for row in rows_of(limited, measure).iter_rows(named=True):
        assert row["low"] <= row["estimate"] <= row["high"]
        assert row["limit"] == ALL_LIMITS.get(measure.limit)
        assert (row["verdict"] in ("within", "outside", "inconclusive")) == bool(measure.limit)


@every_measure
def test_the_frame_and_the_csv_hold_the_same_rows(limited, measure):
    text = FORMATS[".csv"](fr.certify(limited)).decode("utf-8-sig")
    written = {
        (row["group"], row["measure"]): float(row["estimate"])
        for row in csv.DictReader(io.StringIO(text))
        if row["table"] == "Findings"
    }
    assert len(written) == len(limited.to_frame())
    for row in rows_of(limited, measure).iter_rows(named=True):
        assert written[row["group"], row["measure"]] == row["estimate"]


@pytest.mark.parametrize("limit", sorted(LIMITS))
def test_the_correction_counts_each_finding_that_has_a_limit(people, limit):
    audit = fr.audit(people, **FULL, **{limit: LIMITS[limit]})
    assert audit.record.tests == audit.to_frame()["limit"].count()


@pytest.mark.parametrize(
    "limit",
    sorted(
        m.limit
        for m in {m.limit: m for m in MEASURES.values()}.values()
        # Without `person`, a limit on matched cases is refused.
        if m.limit and (m.on == "scores" or m.needs_labels) and not m.within_cases
    ),
)
def test_a_limit_that_cannot_be_tested_bars_within(limit):
    counts = {"sex": ["F", "M"], "n": [5000, 5000], "hired": [2500, 2500]}
    audit = fr.audit(counts, group="sex", total="n", selected="hired", **{limit: ALL_LIMITS[limit]})
    assert audit.verdict is fr.Verdict.INCONCLUSIVE


@pytest.mark.parametrize("method", METHODS)
def test_a_method_gives_one_result_in_an_audit_and_on_arrays(people, method):
    audit = fr.audit(people, **FULL, max_distance=0.1, method=method)
    x, y = (people.filter(group=name)["score"] for name in "AB")
    result = fr.stats.wasserstein(x, y, method=method, score_range=(0, 1))
    assert audit.comparisons[0].distance.bounds.high == pytest.approx(result.upper_bound())
    assert (
        result.lower_bound() <= result.distance <= result.upper_bound() < result.upper_bound(0.01)
    )


@pytest.mark.parametrize("section", SECTIONS, ids=lambda each: each.setting)
def test_a_section_is_there_when_asked_for_and_changes_no_finding(people, section):
    asked = {section.setting: "nyc-ll144" if section.setting == "profile" else True}
    # A repair decides by the cutoff alone, so it has no categories.
    settings = FULL | LIMITS | {"max_total_variation": None}
    audit, limited = fr.audit(people, **settings, **asked), fr.audit(people, **settings)
    added, without = (
        getattr(each.comparisons[0] if section.of_each_comparison else each.record, section.field)
        for each in (audit, limited)
    )
    assert added and not without
    assert audit.verdict is limited.verdict and audit.to_frame().equals(limited.to_frame())
    assert audit.policy.deciding() == limited.policy


@pytest.mark.parametrize("record", [Columns, fr.Policy, Reading, Particulars])
def test_each_setting_is_a_flag_with_help(record):
    options = typer.main.get_command(app).commands["audit"].params
    helped = {flag for each in options if getattr(each, "help", "") for flag in each.opts}
    assert {f"--{name.replace('_', '-')}" for name in record.model_fields} <= helped


def test_each_particular_is_a_keyword_and_in_the_panel():
    assert set(Particulars.model_fields) <= set(inspect.signature(fr.certify).parameters)
    assert set(fields()) >= set(Particulars.model_fields) - {"date"}


def test_notes_come_from_the_command_line_and_the_panel(command, people, tmp_path):
    people.write_csv(tmp_path / "data.csv")
    (tmp_path / "notes.md").write_text("# Why\n\nGröße", "utf-8")
    words = ["audit", tmp_path / "data.csv", "--group", "group", "--score", "score"]
    for given, notes in ((tmp_path / "notes.md", "# Why\n\nGröße"), ("Seen.", "Seen.")):
        command(*words, "--notes", given, "-o", tmp_path / "c.json")
        assert fr.load(tmp_path / "c.json").notes == notes
    with pytest.raises(InputError, match=r"absent\.md"):
        command(*words, "--notes", "absent.md")
    screen = Screen(people, **FULL)
    screen.click("Issue", "Notes and appearance").enter("Notes", "Typed.")
    assert screen.panel.certificate.notes == "Typed."


@pytest.mark.parametrize(
    ("lower", "ties", "favored"),
    [(False, True, [2, 3]), (False, False, [3]), (True, True, [1, 2]), (True, False, [1])],
)
def test_who_a_cutoff_favors(lower, ties, favored):
    scores = np.array([1, 2, 3, np.nan])
    assert scores[Cutoff(2, lower, ties).favors(scores)].tolist() == favored

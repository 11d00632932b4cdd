"""Hiring exports as they come: one column of stages, and people who apply twice."""

import re
import warnings
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import fairreport as fr
from fairreport.delivery import verify
from fairreport.errors import InputError
from fairreport.settings.columns import Columns
from fairreport.tables.read.opening import open_table
from fairreport.tables.suggestions import draft_policy

STAGES = ["Applied", "Phone screen", "Interview", "Offer"]
ONE_COLUMN = {"furthest_stage": "status", "stage": STAGES}
RULE = {"group": ["sex", "race"], "profile": "nyc-ll144"}


@cache
def export(people=500, jobs=6):
    rng = np.random.default_rng(3)
    who = pd.DataFrame(
        {
            "candidate_id": np.arange(people),
            "sex": rng.choice(["Female", "Male"], people),
            "race": rng.choice(["Asian", "White"], people),
            "talent": rng.random(people),
        }
    )
    rows = who.loc[who.index.repeat(rng.integers(1, 4, people))].reset_index(drop=True)
    reached = (rows.pop("talent") * 3.2 + rng.random(len(rows)) * 0.8).astype(int)
    return rows.assign(
        job=[f"Req {n}" for n in rng.integers(jobs, size=len(rows))],
        status=np.array(STAGES)[reached],
        score=rng.random(len(rows)).round(3),
    )


def three_columns(frame):
    reached = frame.status.map(STAGES.index)
    passed = {name: np.where(reached >= n, "yes", "no") for n, name in enumerate(STAGES) if n}
    return frame.drop(columns="status").assign(**passed)


def summary(audits, tmp_path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = fr.certify(audits).save_summary(tmp_path / "summary.html", **options)
    return " ".join(re.sub("<[^>]+>", " ", path.read_text()).split())


@pytest.mark.parametrize(
    "more", [{}, pytest.param({"person": "candidate_id", "by": "job"}, marks=pytest.mark.slow)]
)
def test_one_column_equals_three(more):
    frame = export()
    messy = frame.assign(status=frame.status.where(frame.index % 3 > 0, frame.status.str.upper()))
    messy = messy.assign(status=messy.status.replace("Phone screen", " phone_screen "), Offer=7)
    one = fr.audit_stages(messy, **ONE_COLUMN, **RULE, **more)
    three = fr.audit_stages(three_columns(frame), stage=STAGES[1:], **RULE, **more)
    assert list(one) == STAGES[1:]
    for name, audit in one.items():
        assert audit.record.model_copy(update={"columns": Columns(), "strata": ()}) == three[
            name
        ].record.model_copy(update={"columns": Columns(), "strata": ()})
    assert one["Offer"].record.ll144[0].categories[0].people == len(
        frame.query("sex == 'Female' and status in ['Interview', 'Offer']")
    )


@pytest.mark.parametrize("engine", [pl.from_pandas, duckdb.from_df])
def test_stages_on_other_engines(engine):
    settings = {**ONE_COLUMN, "group": "sex", "decision": "Interview"}
    assert fr.audit(engine(export()), **settings).record == fr.audit(export(), **settings).record


@pytest.mark.parametrize(
    ("value", "message"),
    [("Withdrawn", '"Withdrawn" is none of the stages'), ("", "does not say how far")],
)
def test_a_value_that_is_no_stage_names_its_row(tmp_path, value, message):
    frame = export().copy()
    frame.loc[8, "status"] = value
    frame.to_csv(path := tmp_path / "export.csv", index=False)
    with pytest.raises(InputError, match=f"Line 10 .*{message}"):
        fr.audit_stages(path, **ONE_COLUMN, group="sex")
    kept = fr.audit(
        path, **ONE_COLUMN, group="sex", decision=STAGES[1], where=f"status!={value or '?'}"
    )
    assert kept.rows.read == len(frame) - 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"decision": "Applied"}, "Everyone reached the first"),
        ({"decision": "Offer", "favorable": "no"}, "reaching a stage is the favorable"),
        ({"decision": "Offer", "stage": ["Applied", "applied ", "Offer"]}, "lists a stage twice"),
    ],
)
def test_settings_that_do_not_fit_one_column(settings, message):
    with pytest.raises(InputError, match=message):
        fr.audit(export(), **ONE_COLUMN | settings, group="sex")


def test_init_proposes_the_stages_and_never_a_rejection():
    frame = export().assign(status=lambda f: f.status.mask(f.index == 0, "Rejected at interview"))
    draft = draft_policy(open_table(frame), Columns(), lambda _: [])
    assert (draft.columns.furthest_stage, list(draft.columns.stage)) == ("status", STAGES)
    assert 'Not taken for stages: "Rejected at interview"' in " ".join(
        choice.guidance for choice in draft.choices
    )


def test_tables_count_applications_and_bounds_follow_people(tmp_path):
    frame = three_columns(export())
    settings = {"decision": "Interview", "score": "score", **RULE}
    rows, people = fr.audit(frame, **settings), fr.audit(frame, **settings, person="candidate_id")
    for by_row, by_person in zip(rows.record.ll144, people.record.ll144, strict=True):
        blank = {"categories": {"__all__": {"ids"}}}
        assert by_row.model_dump(exclude=blank) == by_person.model_dump(exclude=blank)
    women, female = frame[frame.sex == "Female"], people.record.ll144[0].categories[0]
    assert (female.people, female.ids) == (len(women), women.candidate_id.nunique())
    assert female.rate == approx((women.Interview == "yes").mean())
    narrow, wide = (audit.comparisons[0].impact_ratio.interval for audit in (rows, people))
    assert wide.high - wide.low > 1.2 * (narrow.high - narrow.low)
    assert f"hold {len(frame):,} applications. They come from 500 people." in summary(
        people, tmp_path
    )
    unnamed = summary(rows, tmp_path)
    assert f"hold {len(frame):,} applications" in unnamed
    assert not re.search(r"\d people", unnamed)


def test_many_jobs_are_left_to_the_certificate(tmp_path):
    audit = fr.audit(three_columns(export()), decision="Offer", by="job", **RULE)
    short = summary(audit, tmp_path)
    assert "pool every job in the data (6 in all)" in short
    assert "Req 3" not in short
    assert "Req 3" in summary(audit, tmp_path, detail="full")


def test_a_few_jobs_are_printed_unless_they_expose_someone(tmp_path):
    frame = three_columns(export(jobs=2))
    assert "Req 1" in summary(fr.audit(frame, decision="Offer", by="job", **RULE), tmp_path)
    frame.loc[0, "job"] = "Req 2"
    assert "Req" not in summary(fr.audit(frame, decision="Offer", by="job", **RULE), tmp_path)


@pytest.mark.slow
def test_the_certificate_is_recomputed_from_one_column(tmp_path):
    export().to_csv(path := tmp_path / "export.csv", index=False)
    audits = fr.audit_stages(path, **ONE_COLUMN, **RULE, person="candidate_id")
    saved = fr.certify(audits).save(tmp_path / "certificate.json")
    assert "recomputed: passed" in str(verify(saved, data=path))

import json

import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import fairreport as fr
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.errors import InputError
from tests.oracle import contradictions, first_contradiction
from tests.regulations.ll144.applicants import RULE, STAGES, applicants, expected, found


def staged(data, **settings):
    audits = fr.audit_stages(data, **{"stage": STAGES, **RULE, **settings})
    assert first_contradiction(fr.certify(audits).record) is None
    return audits


@pytest.fixture(scope="module")
def audits():
    return staged(applicants())


@pytest.mark.parametrize("at", range(3))
def test_a_stage_is_the_audit_of_those_who_reached_it(audits, at):
    frame, name = applicants(), STAGES[at]
    reached = frame[(frame[STAGES[:at]] == "yes").all(axis=1)]
    audit, alone = audits[name], fr.audit(reached, decision=name, **RULE)
    assert (audit.verdict, audit.rows, audit.attributes) == (
        alone.verdict,
        alone.rows,
        alone.attributes,
    )
    assert audit.comparisons == alone.comparisons
    decided = reached.dropna(subset=name)
    for table, columns in zip(audit.record.ll144, (["sex"], ["race"], RULE["group"]), strict=True):
        assert found(table) == expected(decided, columns, decided[name] == "yes")
        assert table.unknown == reached[columns].isna().any(axis=1).sum()
        assert table.no_outcome == reached.dropna(subset=columns)[name].isna().sum()
    left = [caveat.count for caveat in audit.caveats if caveat.code == "stage_not_reached"]
    assert left == [len(frame) - len(reached)] * bool(at)


def test_empty_cells_a_copied_no_and_counts_give_the_same_audits(audits):
    assert staged(applicants(copied=True)) == audits
    counts = applicants().value_counts([*RULE["group"], *STAGES], dropna=False)
    counts = counts.reset_index(name="count")
    impossible = {"screen": "no", "interview": "yes", "offer": "yes", "count": 0}
    counts = pd.concat([counts, counts.head(1).assign(**impossible)])
    for name, audit in staged(counts, count="count").items():
        assert (audit.record.ll144, audit.caveats) == (
            audits[name].record.ll144,
            audits[name].caveats,
        )


@pytest.mark.parametrize("values", [(1, 0), (True, False), ("Advance", "Reject")])
def test_any_coding_of_the_decisions(audits, values):
    frame = pl.DataFrame(
        applicants().astype(object).where(applicants().notna(), None).to_dict("list")
    )
    coding = dict(zip(("yes", "no"), values, strict=True))
    coded = staged(frame.with_columns(pl.col(STAGES).replace_strict(coding)), favorable=values[0])
    assert [audit.digest for audit in coded.values()] == [audit.digest for audit in audits.values()]


@pytest.mark.parametrize(("screen", "said"), [("no", '"no"'), ("", "empty")])
def test_passing_a_stage_without_the_one_before(tmp_path, screen, said):
    (tmp_path / "a.csv").write_text(f"sex,screen,offer\nF,yes,no\nM,no,\nM,{screen},yes\n")
    with pytest.raises(InputError, match=f'4 of .*"offer" is "yes", but "screen" is {said}.*order'):
        fr.audit_stages(tmp_path / "a.csv", stage=["screen", "offer"], group="sex")


@pytest.mark.parametrize(
    ("call", "settings", "message"),
    [
        (fr.audit, {"stage": STAGES}, "audit_stages"),
        (fr.audit, {"stage": STAGES[:2], "decision": "offer"}, "must be one of the stages"),
        (fr.audit_stages, {}, "in order"),
        (fr.audit_stages, {"stage": STAGES, "decision": "offer"}, "leave out `decision`"),
        (fr.audit_stages, {"stage": ["screen", "screen"]}, "only once"),
        (fr.audit_stages, {"stage": ["screen", "sex"]}, "has one role"),
        (fr.audit_stages, {"stage": ["screen", "ofer"]}, 'Did you mean "offer"'),
        (fr.audit_stages, {"stage": STAGES[::-1]}, "Check the order"),
        (fr.audit_stages, {"stage": STAGES, "where": "screen=no"}, '"interview": Nobody passed'),
    ],
)
def test_wrong_settings(call, settings, message):
    with pytest.raises(InputError, match=message):
        call(applicants(), group="sex", **settings)


def test_a_group_that_nobody_brings_to_a_stage_is_still_listed():
    data = {"sex": ["F", "M"] * 40, "screen": [0, 1] * 40, "offer": [0, 1, 0, 0] * 20}
    for design in ({}, {"weight": "w"}, {"reference": "F"}):
        given = {"stage": ["screen", "offer"], "group": "sex", **design}
        audit = staged(data | {"w": [2] * 80}, **given)["offer"]
        assert [(g.name, g.people) for g in audit.attributes[0].groups] == [("F", 0), ("M", 40)]
        assert audit.verdict is fr.Verdict.NOT_ASSESSED
        assert "which leaves out 40 people" in fr.certify(audit).to_html()


def test_an_exclusion_is_measured_among_all_applicants():
    frame = applicants()
    frame.loc[frame[frame.interview == "yes"].index[:45], "race"] = "Native American"
    frame.loc[frame[frame.screen == "no"].index[:9], ["sex", "race"]] = ["Male", "Islander"]
    assert 45 / len(frame) < 0.02 < 45 / (frame.interview == "yes").sum()
    exclude = ["race=Native American:few", "sex x race=Male x Islander:few"]
    table = staged(frame, exclude=exclude)["offer"].record.ll144[1]
    assert [(c.name, c.people) for c in table.categories if c.exclusion_reason] == [
        ("Native American", 45)
    ]
    with pytest.raises(InputError, match="under 2%"):
        fr.audit(frame, stage=STAGES, decision="offer", **RULE, exclude="race=Asian:few")


def test_merged_groups_and_jobs_that_a_stage_lacks():
    frame = applicants()
    frame.loc[frame[frame.screen == "no"].index[:9], ["race", "job"]] = ["Korean", "Typist"]
    merge = ["race=Asian,Korean:All Asian", "job=Clerk,Typist:Office"]
    offer = staged(frame, merge=merge, by="job")["offer"].record
    assert [stratum.name for stratum in offer.strata] == ["Driver", "Office"]
    asian = ((frame.race == "Asian") & (frame.interview == "yes")).sum()
    assert offer.attribute("race").group("All Asian").people == asian


def test_scores_are_audited_with_the_first_stage(audits):
    frame = applicants()
    model = LogisticRegression().fit(frame[["score"]], frame.screen)
    for scores in ({"score": "score"}, {"estimator": model}):
        first, *later = staged(frame, **scores, max_distance=0.1).values()
        assert first.comparisons[0].distance.limit == 0.1
        assert later == [audits["interview"], audits["offer"]]


def test_a_policy_file_gives_one_certificate_that_gates_and_recomputes(command, tmp_path, capsys):
    applicants().to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "p.toml").write_text(
        f'profile = "nyc-ll144"\n[columns]\ngroup = "sex"\nby = "job"\nstage = {json.dumps(STAGES)}'
    )
    words = ["audit", tmp_path / "a.csv", "--policy", tmp_path / "p.toml", "--gate"]
    assert command(*words, "-o", tmp_path / "c.json") == 3
    assert "Stage 3 of 3: offer" in capsys.readouterr().out
    record = fr.load(tmp_path / "c.json").record
    assert [title for title, _ in record.titled_audits] == STAGES
    assert [audit.verdict is fr.Verdict.OUTSIDE for audit in record.audits] == [False, True, False]
    other = applicants(copied=True)
    assert recompute(record, name_data_sets(other), {})[0]
    other.loc[other[other.offer == "yes"].index[0], "offer"] = "no"
    passed, why = recompute(record, name_data_sets(other), {})
    assert not passed and why.startswith("Audit 3")


def test_a_stage_cannot_be_passed_off_as_everyone(audits):
    audit = audits["offer"].record
    caveats = tuple(caveat for caveat in audit.caveats if caveat.code != "stage_not_reached")
    for change in ({"caveats": caveats}, {"columns": audit.columns.replace(stage=())}):
        assert "which stages" in next(contradictions(audit.model_copy(update=change)))

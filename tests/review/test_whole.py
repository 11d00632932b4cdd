"""fairreport review, and the [review] table of a policy file."""

import re
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.review.completeness import unfollowed_keys
from fairreport.settings.setup import parse_policy, read_policy_file
from tests.delivery.signers import party, time_authority
from tests.delivery.time_server import time_server
from tests.review.lender import PARTS, POLICY, borrowers
from tests.tools import fairreport, pdf_text

BASE = """max_distance = 0.05
threshold = 0.5
reference = "White"
[columns]
group = "race"
score = "champion"
label = "repaid"
"""
PARTS_OF_ALL = """[review]
control = "tier"
contributions = ["income", "zip_*", "noise"]
scores = ["fairer", "blunt"]
equal_rates = true
"""
WHOLE = f'{BASE}{PARTS_OF_ALL}over = "quarter"\n'
COMMON = {**POLICY, "label": "repaid"}
LATEST = "quarter=Q1 2026"


@pytest.fixture
def review(command, tmp_path, monkeypatch):
    """Runs the command on a policy's text, and returns the certificate."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    quarter = random.integers(3, size=1500)
    screened = random.random(1500) < 0.7
    borrowers().with_columns(
        tier=random.choice(["A", "B"], 1500),
        years=random.integers(1, 40, 1500),
        quarter=np.array(["Q3 2025", "Q4 2025", "Q1 2026"])[quarter],
        day=np.array(["2025-08-01", "2025-11-15", "2026-02-28"])[quarter],
        screen=screened,
        offer=screened & (random.random(1500) < 0.5),
    ).write_csv("loans.csv")

    def run(policy, *flags):
        Path("policy.toml").write_text(policy)
        command("review", "loans.csv", "--policy=policy.toml", "-o", "review.json", *flags)
        return fr.load("review.json")

    return run


def calls(**settings):
    """The drivers, the models and the adjusted audit, as Python gives them."""
    settings |= COMMON
    models = ["champion", "fairer", "blunt"]
    return (
        fr.explain("loans.csv", score="champion", contributions=PARTS, **settings),
        fr.compare("loans.csv", scores=models, equal_rates=True, **settings),
        fr.audit("loans.csv", score="champion", control="tier", **settings),
    )


def test_without_a_trend_it_is_the_certificate_of_the_calls_on_everyone(review):
    drivers, models, adjusted = calls()
    titled = {"Everyone audited": drivers, "": models, "With tier held equal": adjusted}
    issued = review(BASE + PARTS_OF_ALL, "--period=2025", "--system=Loans")
    assert issued == fr.certify(titled, period="2025", system="Loans")
    assert [audit.rows.read for audit in issued.audits] == [1500, 1500]


def test_with_a_trend_every_part_is_of_the_latest_period_and_says_so(review, capsys):
    drivers, models, adjusted = calls(where=LATEST)
    trend = fr.trend("loans.csv", over="quarter", score="champion", **COMMON)
    titled = {"Latest period: Q1 2026": trend, "a": drivers, "b": models}
    issued = review(WHOLE)
    assert issued == fr.certify(titled | {"With tier held equal": adjusted}, period="Q1 2026")
    people = (pl.read_csv("loans.csv")["quarter"] == "Q1 2026").sum()
    assert [audit.rows.read for audit in issued.audits] == [people, people]
    shown = capsys.readouterr().out
    assert "covers the latest period alone: Q1 2026" in shown and "Stage" not in shown


def test_without_the_table_it_is_the_audit_and_other_commands_ignore_the_table(review, command):
    plain = fr.certify(fr.audit("loans.csv", score="champion", **COMMON))
    assert review(BASE) == plain
    Path("policy.toml").write_text(WHOLE)
    command("audit", "loans.csv", "--policy=policy.toml", "-o", "audit.json")
    assert fr.load("audit.json") == plain


def test_page_one_says_once_what_changed_since_the_last_certificate(review):
    review(BASE.replace("0.05", "0.04") + PARTS_OF_ALL).save("last.json")
    issued = review(BASE + PARTS_OF_ALL, "--previous=last.json", "--overwrite")
    assert all(part.previous for part in issued.record.reviews) and len(issued.audits) == 2
    first = " ".join(pdf_text(issued.to_pdf(), "-raw", "-l", "1").split())
    assert first.count("Since the last certificate") == 1 and "loosened from 0.04 to 0.05" in first


def test_own_cutoffs_and_bands(review):
    table = 'scores = ["champion", "fairer", "blunt"]\nmodel_threshold = { fairer = 0.55 }\n'
    record = review(f'{BASE}[review]\n{table}control = "years"\nbands = "years=20"').record
    assert [model.audit.outcome.cutoff for model in record.review.models.candidates] == [0.55, 0.5]
    banded = fr.audit("loans.csv", score="champion", control="years", bands="years=20", **COMMON)
    assert record.audits[1] == banded.record
    assert not unfollowed_keys(record, read_policy_file(Path("policy.toml")))


def test_stages(review):
    staged = '[columns]\ngroup = "race"\nstage = ["screen", "offer"]\n'
    roles = {"group": "race", "stage": ["screen", "offer"]}
    assert review(staged) == fr.certify(fr.audit_stages("loans.csv", **roles))
    trends = {
        stage: fr.trend("loans.csv", over="quarter", decision=stage, **roles)
        for stage in roles["stage"]
    }
    assert review(staged + '[review]\nover = "quarter"') == fr.certify(trends, period="Q1 2026")


@pytest.mark.slow
def test_a_pipe_and_the_gate(review):
    issued = review(WHOLE, "--language=de")
    assert issued.record.further_audits[0].title == "tier konstant gehalten"
    words = "review", "-", "--policy=policy.toml", "--gate", "-o", "piped.json"
    assert fairreport(*words, stdin=Path("loans.csv").read_text()).returncode == 3
    assert [audit.digest for audit in fr.load("piped.json").audits] == [
        audit.digest for audit in issued.audits
    ]


@pytest.mark.slow
@pytest.mark.parametrize("trend", ['over = "quarter"', 'over = "day"\nevery = "quarter"'])
def test_verify_confirms_it_under_a_signed_policy(review, command, capsys, trend):
    issuer = party("Model Risk")
    issuer.p12(Path("key.p12")), issuer.pem(Path("key.pem"))
    Path("policy.toml").write_text(f'{BASE}[reading]\nwhere = "w>=1"\n{PARTS_OF_ALL}{trend}')
    with time_server(time_authority()) as clock:
        fr.delivery.sign_policy("policy.toml", "key.p12", timestamp=clock.address, output="p.p7m")
    signing = "loans.csv", "--policy=p.p7m", "--sign=key.p12"
    command("review", *signing, "-o", "review.pdf")
    assert all(audit.signed_policy for audit in fr.load("review.pdf").record.audits)
    assert not command("verify", "review.pdf", "--trust=key.pem", "--data=loans.csv")
    command("audit", *signing, "-o", "audit.pdf")
    for policy in ("--policy=p.p7m", "--policy=policy.toml"):
        assert not command("verify", "review.pdf", "--trust=key.pem", policy)
        capsys.readouterr()
        assert command("verify", "audit.pdf", "--trust=key.pem", policy) == 5
        assert "[review]" in capsys.readouterr().out
    for name in ("audit", "review"):
        for flag in ("--control=tier", "--where=quarter=Q3 2025"):
            with pytest.raises(InputError, match="The policy is signed"):
                command(name, *signing[:2], flag)


def test_a_part_that_is_missing_or_differs_is_named(review):
    record = review(WHOLE).record

    def unfollowed(certificate, old="", new=""):
        return unfollowed_keys(certificate, parse_policy(WHOLE.replace(old, new).encode(), ""))

    assert unfollowed(record) == []
    for old, new, key in [
        ('"tier"', '"years"', "control"),
        (', "noise"', "", "contributions"),
        ('"blunt"', '"trader"', "scores"),
        ("equal_rates = true", "", "scores"),
        ("equal_rates", "max_auc_loss = 0.1\nequal_rates", "scores"),
        ('"quarter"', '"day"', "over"),
    ]:
        assert key in unfollowed(record, old, new)
    picked = {"policy": "policy.toml", "where": "quarter=Q3 2025"}
    assert "over" in unfollowed(fr.certify(fr.audit("loans.csv", **picked)).record)
    assert "control" in unfollowed(
        fr.certify(fr.audit("loans.csv", policy="policy.toml", control="tier")).record
    )
    other_period = fr.audit("loans.csv", control="tier", **picked).record
    further = record.further_audits[0].model_copy(update={"audit": other_period})
    assert unfollowed(record.model_copy(update={"further_audits": (further,)})) == ["control"]


@pytest.mark.parametrize(
    "policy, words",
    [
        (BASE + '[review]\ncontrols = "tier"', 'Did you mean "control"?'),
        (BASE + "[review]\ncontrol = true", "`control` cannot be"),
        (BASE + '[review]\nover = ""', "should name columns in quotes"),
        (BASE + '[review]\nevery = "quarter"', "`every` needs `over`"),
        (BASE + '[review]\nover = "day"\nevery = "hour"', "'month', 'quarter' or 'year'"),
        (BASE + "[review]\nequal_rates = true", "`equal_rates` needs `scores`"),
        (WHOLE + "model_threshold = { fairer = 0.4 }", "Take one out"),
        (WHOLE + "model_threshold = 0.4", "as in { b = 0.55 }"),
        (BASE + '[review]\nscores = "a"\nmodel_threshold = { b = 1 }', "not among the `scores`"),
        (WHOLE + 'weight = "w"', '"weight" belongs under the heading [columns]'),
        (WHOLE + "alpha = 0.1", '"alpha" belongs at the top'),
        (BASE + 'over = "quarter"', '"over" belongs under the heading [review]'),
        ('over = "quarter"\n' + BASE, '"over" belongs under the heading [review]'),
        (WHOLE.replace('label = "repaid"', ""), "`scores` under [review]: Comparing models needs"),
        (WHOLE.replace('score = "champion"', ""), "Name the audited model's `score`"),
        (BASE + 'by = "w"\n' + PARTS_OF_ALL, "cannot follow `by`"),
        (BASE + 'control = "w"\n' + PARTS_OF_ALL, "name them under [columns] alone"),
        (BASE + 'stage = "screen"\n' + PARTS_OF_ALL, "does not go with `stage`"),
        ('method = "clt"\n' + WHOLE, "`over` under [review]: A trend cannot"),
        ('method = "proved"\n' + WHOLE, "cannot be used with `control`"),
        (WHOLE.replace('"tier"', '"teir"'), '`control` under [review]: There is no column "teir"'),
        (WHOLE.replace('"tier"', '"race"'), '"race" is also the `group` column'),
        (WHOLE.replace('"blunt"', '"blnt"'), '`scores` under [review]: There is no column "blnt"'),
        (WHOLE.replace("zip_*", "shap_*"), "`contributions` under [review]: No column"),
        (WHOLE.replace('"quarter"', '"qtr"'), '`over` under [review]: There is no column "qtr"'),
    ],
)
def test_a_mistake_is_named_before_any_audit(review, monkeypatch, policy, words):
    monkeypatch.setattr("fairreport.engine.run.checked_tally", lambda *_: pytest.fail("audited"))
    with pytest.raises(InputError) as caught:
        review(policy)
    assert words in caught.value.shell_message


def test_a_trend_takes_no_other_period(review):
    with pytest.raises(InputError, match="covers the latest period"):
        review(WHOLE, "--period=2025")


def test_the_table_is_written_as_it_was_read():
    text = f'{BASE}[review]\ncontributions = {{ Pay = "income" }}\nscores = "b"\nover = "day"\n'
    setup = parse_policy(f"{text}model_threshold = {{ b = 0.4 }}".encode(), "")
    assert setup.review.contributions == {"Pay": "income"}
    assert parse_policy(setup.to_toml().encode(), "") == setup


@pytest.mark.slow
def test_the_panel_keeps_the_table(review, tmp_path):
    from tests.notebook.panel.screen import Screen

    Path("given.toml").write_text(WHOLE)
    uploaded = Screen().upload("given.toml", WHOLE.encode(), "settings")
    assert "only fairreport review runs it" in uploaded.text
    uploaded.upload("a.csv", Path("loans.csv").read_bytes()).click("Run the audit")
    for screen in (uploaded, Screen("loans.csv", policy="given.toml")):
        saved = screen.click("Issue").download("Save settings", tmp_path)
        assert read_policy_file(saved).review == read_policy_file(Path("given.toml")).review


@pytest.mark.slow
def test_init_mentions_the_table_and_the_help_shows_a_valid_one(review, command, capsys):
    command("init", "loans.csv", "-o", "draft.toml")
    assert "[review]" in Path("draft.toml").read_text("utf-8")
    capsys.readouterr()
    command("review", "--help")
    (table,) = re.findall(r"^ +\[review\]\n(?:.+\n)+", capsys.readouterr().out, re.MULTILINE)
    assert parse_policy(table.encode(), "").review.changed().keys() == set(
        tomllib.loads(table)["review"]
    )

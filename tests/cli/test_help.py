"""The help, as someone with an 80-column terminal reads it."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer

from fairreport.cli import app
from tests.tools import fairreport

COMMANDS = typer.main.get_command(app).commands
LONG = ["init", "plan", "audit", "review", "compare", "explain", "trend", "repair", "verify"]
LONG += ["scan", "monitor"]


@pytest.fixture
def shown(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def output(*words):
        capsys.readouterr()
        assert command(*words) == 0
        return capsys.readouterr().out

    return output


def listed(page):
    names = re.findall(r"^  (-\S.*?)(?:  |$)", page, re.MULTILINE)
    return set(re.findall(r"--[\w-]+", " ".join(names))), len(names)


def examples(page):
    lines = re.findall(r"^    fairreport (.*)", re.sub(r"\\\n", "", page), re.MULTILINE)
    return [shlex.split(line) for line in lines]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_help_all_has_every_flag(shown, name):
    short, full = shown(name, "--help"), shown(name, "--help-all")
    options = [option for option in COMMANDS[name].params if option.param_type_name == "option"]
    flags, rows = listed(short)
    assert rows <= 15 and len(short.splitlines()) <= 50
    assert flags >= {option.opts[0] for option in options if option.required}
    assert listed(full)[0] >= {option.opts[0] for option in options if not option.hidden}
    assert (f"{name} --help-all\n" in short) == (short != full) == (name in LONG)
    assert shown(name, "-h") == short
    assert max(map(len, (short + full).splitlines())) <= 80


def test_no_summary_of_a_command_is_cut_off(shown):
    summaries = shown("--help").partition("Commands:")[2]
    assert len(summaries.strip().splitlines()) == len(COMMANDS) and "..." not in summaries


def test_help_all_comes_before_any_complaint(shown):
    assert "--encoding" in shown("repair", "absent.csv", "--seed", "many", "--help-all")


@pytest.mark.parametrize(
    "typed, meant",
    [("--treshold", "--threshold"), ("--encodng", "--encoding"), ("--helpall", "--help-all")],
)
def test_a_misspelled_flag_gets_the_nearest_name(typed, meant):
    result = fairreport("audit", "scores.csv", typed, "1")
    assert result.returncode == 2 and meant in result.stderr


def people(seed):
    random = np.random.default_rng(seed)
    income, debt = random.uniform(0, 0.5, (2, 400))
    score = income + debt
    return pl.DataFrame(
        {
            "sex": random.choice(["Female", "Male"], 400),
            "race": random.choice(["Black", "White"], 400),
            "quarter": random.choice(["2026-Q1", "2026-Q2"], 400),
            "score": score,
            "champion": score,
            "b": income,
            "c": debt,
            "shap_income": income - 0.25,
            "shap_debt": debt - 0.25,
            "repaid": random.binomial(1, score),
            "hired": random.choice(["yes", "no"], 400),
            "age": random.integers(20, 80, 400),
            "product": random.choice(["card", "loan"], 400),
            "approved": random.integers(0, 2, 400),
        }
    )


@pytest.mark.parametrize("name", LONG)
@pytest.mark.slow
def test_the_examples_run_with_the_flags_that_are_shown(
    shown, command, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRREPORT_KEY_PASSWORD", "a long passphrase")
    for seed, file in enumerate(["scores.csv", "hires.csv", "last-year.csv"]):
        people(seed).write_csv(file)
    roles = ["--score", "score", "--group", "sex", "--threshold", "0.5"]
    if name == "trend":
        for quarter in (1, 2, 3):
            people(quarter).write_csv("q.csv")
            command("audit", "q.csv", *roles, f"--period=2026-Q{quarter}", f"-oq{quarter}.pdf")
    if name == "monitor":
        Path("decisions").mkdir()
        for day in range(1, 10):
            rows = people(day).with_columns(decided_on=pl.date(2026, 1, day))
            rows.write_csv(f"decisions/{day}.csv")
    if name == "review":
        columns = '[columns]\nscore = "score"\ngroup = "sex"\n'
        Path("policy.toml").write_text(f'{columns}[review]\nover = "quarter"')
    if name == "verify":
        command("keygen", "--name", "Model Risk", "-o", "signer.p12")
        command("audit", "scores.csv", *roles, "--sign", "signer.p12", "-o", "certificate.pdf")
    page = shown(name, "--help")
    assert examples(page)
    for words in examples(page):
        assert not command(*words)
        if "-o" in words:
            assert (tmp_path / words[words.index("-o") + 1]).stat().st_size
        if words[0] == name:
            assert {word for word in words if word.startswith("--")} <= listed(page)[0]

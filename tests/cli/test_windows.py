"""What differs on Windows, as far as another system can play it."""

import io
import os
import sys
from types import SimpleNamespace

import matplotlib.font_manager  # noqa: F401 (it must find its cache before HOME moves)
import pytest
import typer.core

import fairreport as fr
from fairreport import errors
from fairreport.cli import help as help_pages
from fairreport.cli.application import run
from fairreport.errors import for_shell, option

ROLES = ["--group", "g", "--decision", "d"]
ROWS = "g,d\n" + "F,1\nF,0\nM,1\nM,0\n" * 10


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Runs a command as in cmd.exe, redirected to a file. Gives the exit code and that file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for module in (errors, help_pages):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it

    def redirected(*words, code_page="cp1252"):
        file = io.TextIOWrapper(io.BytesIO(), encoding=code_page)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["fairreport", *map(str, words)])
            patch.setattr(sys, "stdout", file)
            patch.setattr(sys, "stderr", file)
            return run(), file.buffer.getvalue().decode(code_page)

    return redirected


def test_a_glob_reaches_the_audit_whole(windows, tmp_path):
    (tmp_path / "2025-1.csv").write_text(ROWS)
    (tmp_path / "2025-2.csv").write_text(ROWS + "F,1\n")
    code, said = windows("audit", "2025-*.csv", *ROLES, "-o", "c.json")
    assert code == 0, said
    groups = fr.load("c.json").audit.attributes[0].groups
    assert {group.name: group.people for group in groups} == {"F": 41, "M": 40}


def test_a_value_is_not_taken_for_a_pattern_or_a_variable(windows, tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM", "another")
    (tmp_path / "d.csv").write_text(ROWS)
    windows("audit", "d.csv", *ROLES, "--system", "d*", "--issuer", "$TEAM", "-o", "c.json")
    assert (fr.load("c.json").system, fr.load("c.json").issuer) == ("d*", "$TEAM")


def test_a_trend_finds_the_certificates_of_a_pattern(windows, tmp_path):
    for quarter in (1, 2):
        rows = ROWS + "F,1\n" * quarter
        audit = fr.audit(io.BytesIO(rows.encode()), group="g", decision="d")
        certificate = fr.certify(audit, period=f"Q{quarter} 2025", date=f"2025-0{4 * quarter}-01")
        certificate.save(tmp_path / f"q{quarter}.json")
    code, said = windows("trend", "q*.json", "-o", "trend.json")
    assert code == 0, said
    trend = fr.load("trend.json").record.review.trend
    assert ([period.name for period in trend.earlier], trend.latest) == (["Q1 2025"], "Q2 2025")
    code, said = windows("trend", "q*.json", "-o", "q1.json")
    assert code == 2 and "is an input" in said


# By Microsoft's "Parsing C command-line arguments". cmd.exe leaves & < > | alone inside quotes.
@pytest.mark.parametrize(
    "value, written",
    [
        ("job=Clerk", "job=Clerk"),
        (r"C:\data\scores.csv", r"C:\data\scores.csv"),
        ("age>=40", '"age>=40"'),
        ("R&D", '"R&D"'),
        ("don't know", '"don\'t know"'),
        (",", '","'),
        ("", '""'),
        ('5" & up', '"5"" & up"'),
        ("C:\\my data\\", '"C:\\my data\\\\"'),
        (r"a\"b", r'"a\\""b"'),
    ],
)
def test_a_suggested_value_has_quotes_that_cmd_knows(windows, value, written):
    assert for_shell(option("where", value)) == f"--where {written}"


def test_an_example_in_the_help_is_one_line(windows):
    _, said = windows("audit", "--help")
    assert "--group sex --threshold 0.5 --max-distance 0.05 -o certificate.pdf\n" in said


def test_a_tilde_is_the_home_folder_though_no_shell_expands_it(windows, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("FAIRREPORT_KEY_PASSWORD", "a passphrase for this test")
    (home / "d.csv").write_text(ROWS)
    for command in (
        "init ~/d.csv --group g --decision d -o ~/p.toml",
        "keygen --name Risk -o ~/k.p12",
        "audit ~/d.csv --policy ~/p.toml -o ~/c.pdf",
        "sign ~/c.pdf --key ~/k.p12 -o ~/s.pdf",
        "verify ~/s.pdf --trust ~/k.pem --data ~/d.csv",
        "send ~/s.pdf --to a@example.org --from b@example.org --eml ~/m.eml",
    ):
        code, said = windows(*command.split())
        assert code == 0, said
    written = {path.name for path in home.glob("[!.]*")}
    assert written == {"d.csv", "p.toml", "k.p12", "k.pem", "c.pdf", "s.pdf", "m.eml"}


def test_the_command_that_init_suggests(windows, tmp_path):
    (tmp_path / "my scores.csv").write_text(ROWS)
    _, said = windows("init", "my scores.csv", *ROLES)
    assert said.endswith('audit "my scores.csv" --policy policy.toml -o certificate.pdf\n')


@pytest.mark.parametrize(
    "code_page, language", [("cp1252", "en"), ("cp1252", "fr"), ("cp932", "en"), ("ascii", "en")]
)
def test_redirected_output_has_no_escapes(windows, adult_csv, code_page, language):
    flags = "--score score --group sex --group race --threshold 0.5 --max-distance 0.07"
    code, said = windows(
        "audit", adult_csv, *flags.split(), "--language", language, code_page=code_page
    )
    assert code == 0 and "Female" in said and "\\" not in said


def test_letters_that_the_code_page_lacks_stay_distinct(windows, tmp_path):
    (tmp_path / "d.csv").write_text(ROWS.replace("F", "Ż").replace("M", "Zoë"), "utf-8")
    _, said = windows("audit", "d.csv", *ROLES)
    assert "? Inconclusive" in said and r"\u017b" in said and "Zoë" in said

import json
import subprocess
import sys

import pytest

import fairreport as fr
from tests import cases
from tests.tools import fairreport

ADULT = ["--score", "score", "--group", "sex"]
LIMITS = ["--threshold", "0.5", "--max-distance", "0.05"]


def test_the_demo(tmp_path):
    result = fairreport("demo", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Outside the limit" in result.stdout and "CC BY 4.0" in result.stdout
    certificate = fr.load(tmp_path / "fairreport-demo.pdf")
    assert certificate == fr.load(tmp_path / "fairreport-demo.html")
    assert [attribute.name for attribute in certificate.audit.attributes] == ["sex", "race"]


@pytest.mark.slow
def test_the_same_input_and_date_give_the_same_bytes(adult_csv, tmp_path):
    (tmp_path / "matplotlibrc").write_text("axes.facecolor: red\nlines.marker: o\n")
    for run, env in enumerate([{}, {"TZ": "Asia/Tokyo", "MATPLOTLIBRC": str(tmp_path)}]):
        outputs = [f"-o{tmp_path}/{run}.{suffix}" for suffix in ("pdf", "html", "json")]
        result = fairreport(
            "audit", adult_csv, *ADULT, *LIMITS, "--date", "2026-01-31", *outputs, env=env
        )
        assert result.returncode == 0, result.stderr
    for suffix in ("pdf", "html", "json"):
        assert (tmp_path / f"0.{suffix}").read_bytes() == (tmp_path / f"1.{suffix}").read_bytes()
    record = json.loads((tmp_path / "0.json").read_text("utf-8"))
    assert (record["issued_at"], record["audit"]["verdict"]) == ("2026-01-31", "outside")
    assert str(tmp_path) not in json.dumps(record)


@pytest.mark.parametrize(
    "limits, code",
    [(["--max-distance", "0.1"], 0), (LIMITS, 3), (["--max-distance", "0.07"], 4), ([], 4)],
)
def test_the_gate(adult_csv, limits, code):
    assert fairreport("audit", adult_csv, *ADULT, *limits, "--gate").returncode == code


def test_flags_of_every_shape(adult_csv, tmp_path):
    (tmp_path / "p.toml").write_text('threshold = 0.2\nalpha = 0.1\n[columns]\nscore = "score"\n')
    flags = "--group sex --group race --reference sex=Female --reference race=White --threshold 0.4"
    flags += " --no-intersections --lower-is-better --score-range -1 1 --policy p.toml -o c.json"
    result = fairreport(
        "audit", adult_csv, *flags.split(), "--exclude", "race=Other:too mixed", cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert fr.load(tmp_path / "c.json").audit.policy == fr.Policy(
        threshold=0.4,
        alpha=0.1,
        reference={"sex": "Female", "race": "White"},
        intersections=False,
        lower_is_better=True,
        score_range=(-1, 1),
        exclude={"race": {"Other": "too mixed"}},
    )


@pytest.mark.parametrize(
    "arguments, code, words",
    [
        (["--score", "scor", "--group", "sex"], 2, 'Did you mean "score"'),
        (["--score", "race", "--group", "sex"], 2, "race"),
        ([*ADULT, "--max-distance", "0"], 2, "--max-distance"),
        ([*ADULT, "--date", "31/01/2026"], 2, "--date"),
        ([*ADULT, "-o", "c.odt"], 2, ".pdf"),
        ([*ADULT, "--policy", "absent.toml"], 2, "absent.toml"),
        ([*ADULT, "-o", "scores.csv"], 2, "is an input"),
        ([*ADULT, "-o", "absent/c.pdf"], 6, "no folder"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_message_and_no_file(adult_csv, tmp_path, arguments, code, words):
    result = fairreport("audit", adult_csv, "-o", "c.json", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (code, "")
    assert words in result.stderr and len(result.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == [adult_csv]


def test_names_stay_text_in_the_terminal():
    rows = [{"g": name, "d": index % 2} for name in cases.HOSTILE for index in range(12)]
    result = fairreport("audit", "-", "--group", "g", "--decision", "d", stdin=json.dumps(rows))
    assert "[bold red]loud[/]" in result.stdout and "\\x1b[2Jwiped" in result.stdout
    assert "\x1b" not in result.stdout and "\u202e" not in result.stdout


@pytest.mark.parametrize("code", ["import fairreport", "import fairreport.cli.application"])
def test_importing_loads_nothing_heavy(code):
    command = [sys.executable, "-c", f"{code}, sys; print(*sys.modules)"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "fairreport" in loaded
    assert not loaded & {"scipy", "matplotlib", "ipywidgets", "nbconvert", "sklearn", "polars"}


def test_an_audit_loads_no_other_command_or_writer(tmp_path):
    (tmp_path / "d.csv").write_text("g,d\n" + "a,1\na,0\nb,1\nb,0\n" * 20)
    code = "import sys; from fairreport.cli.application import run; run(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "audit", tmp_path / "d.csv", "--group=g", "--decision=d"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert {name for name in loaded if "cli.commands." in name} == {"fairreport.cli.commands.audit"}
    assert "fairreport.engine.run" in loaded
    assert not loaded & {"markdown_it", "jinja2", "typst", "matplotlib", "pyhanko", "scipy.stats"}

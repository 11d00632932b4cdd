"""Every example of the README and the docs, as printed. Only the servers' addresses change.

Each starts in a fresh copy of the reader's folder, and a page's Python shares its variables.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import tomllib
import urllib.request
from pathlib import Path

import pytest

import fairreport as fr
from tests.delivery.mail_server import mail_server
from tests.delivery.signers import time_authority
from tests.delivery.soft_token import PIN, soft_token
from tests.delivery.time_server import time_server
from tests.manual import belongings
from tests.manual.pages import PAGES, ROOT, examples, quotations
from tests.tools import program, squeezed

pytestmark = pytest.mark.slow

# `.ci/run` has the installs and the tests. tests/calibration repeats parts of the simulations.
LEFT_TO_OTHERS = re.compile(r"python3 -m venv |pytest |python benchmarks/\S+ (all|--run)")
OUTPUTS = re.compile(r"""(?:-o |--eml |--summary |output="|\.save\("|Risk", ")([\w-]+\.\w+)""")


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """The reader's folder, and what stands in for each address."""
    folder, clock = tmp_path_factory.mktemp("office"), time_authority()
    with time_server(clock) as times, mail_server() as mail, pytest.MonkeyPatch.context() as patch:
        signer = belongings.furnish(folder, clock, times.address)
        for name, value in {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "BROWSER": "true",
            "SSL_CERT_FILE": mail.ca_file,
            "FAIRREPORT_SMTP_PORT": mail.port,
            "FAIRREPORT_SMTP_PASSWORD": mail.password,
            "FAIRREPORT_KEY_PASSWORD": "",
            "FAIRREPORT_KEY_PIN": PIN,
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path_factory.mktemp('runs') / 'runs.db'}",
        }.items():
            patch.setenv(name, str(value))
        with soft_token(tmp_path_factory.mktemp("token"), {"signer": signer}) as library:
            addresses = {"https://tsa.example.org": times.address, "smtp.example.org": mail.host}
            yield folder, addresses | {"/usr/lib/softhsm/libsofthsm2.so": str(library)}


def shell(text, variables):
    for line in text.replace("\\\n", "").splitlines():
        if "pip install" in line and not line.startswith("python3"):
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            named = re.findall(r"[\w-]+", "".join(re.findall(r"\[.*?\]", line)))
            assert set(named) <= set(extras["optional-dependencies"])
        elif line.startswith("fairreport panel"):
            _serve(line)
        elif not LEFT_TO_OTHERS.match(line):
            if line.startswith(("pybabel", "python benchmarks")):
                belongings.copy_checkout(Path.cwd())
            if line.startswith(("pkcs11-tool", "openssl")):
                program(line.split()[0])
            done = subprocess.run(
                ["bash", "-c", line], input="", capture_output=True, text=True, timeout=600
            )
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            variables["printed"] += done.stdout


def _serve(line):
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["bash", "-c", f"exec {line}"], **piped) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1\S+", each) for each in server.stdout)
            with urllib.request.urlopen(next(filter(None, found))[0], timeout=120) as page:
                assert b"fairreport" in page.read()
        finally:
            server.terminate()


def console(text, variables):
    public = {
        name: getattr(package, name)
        for package in (fr.stats, fr.repair, fr.delivery)
        for name in package.__all__
    }
    test = doctest.DocTestParser().get_doctest(text, public, "example", None, 0)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


def settings(text, variables):
    Path("example.toml").write_text(text)
    keys, audit = tomllib.loads(text), variables["audit"]
    if "monitoring" in keys:
        audit = fr.audit("scores.csv", policy="policy.toml", profile="eu-ai-act")
        assert keys["monitoring"] in fr.certify(audit, annex="example.toml").to_html()
    elif "logo" in keys:
        assert keys["footer"] in fr.certify(audit, theme="example.toml").to_html()
    elif "review" in keys:
        assert fr.audit("loans.csv", policy="example.toml").comparisons
    else:
        assert fr.audit("scores.csv", policy="example.toml", **belongings.ROLES).comparisons


def letterhead(text, variables):
    Path("templates/letterhead.typ").write_text(text)
    Path("example.toml").write_text('templates = "templates"')
    themed = fr.certify(variables["audit"], issuer="Model Risk", theme="example.toml")
    assert themed.to_pdf().startswith(b"%PDF")


RUNNERS = {"sh": shell, "python": exec, "pycon": console, "toml": settings, "typst": letterhead}


@pytest.mark.parametrize("page", [each for each in PAGES if examples(each)])
def test_every_example_runs(page, office, request, tmp_path, monkeypatch):
    (folder, addresses), variables = office, belongings.variables(page, request)
    variables["printed"] = ""
    for example in examples(page):
        text = example.text
        for printed, local in addresses.items():
            text = text.replace(printed, local)
        runs = example.language == "python" or "fairreport " in text
        assert not (runs and re.search(r"https?://(?!127\.0\.0\.1)|smtp\.\w", text)), example
        monkeypatch.chdir(shutil.copytree(folder, tmp_path / f"line {example.line}"))
        outputs = OUTPUTS.findall(text) + ["policy.toml"] * ("fairreport init" in text)
        for name in outputs + ["signer.pem"] * ("keygen" in text):
            Path(name).unlink(missing_ok=True)
        try:
            RUNNERS[example.language](text, variables)
        except Exception as error:
            error.add_note(f"In {page}, at line {example.line}")
            raise
        assert all(Path(name).stat().st_size for name in outputs), example
    # The README quotes the bundled example, and not the reader's own scores.csv.
    for said in quotations(page) if page != "README.md" else ():
        assert squeezed(said) in squeezed(variables["printed"].replace("│", ""))

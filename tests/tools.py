"""Real programs that tests drive. A missing one skips its tests, except in CI."""

import importlib
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"


def program(*names):
    for name in names:
        if found := shutil.which(name):
            return found
    if os.environ.get("CI"):
        pytest.fail(f"{names[0]} must be installed in CI")
    pytest.skip(f"{names[0]} is not on PATH")


def library(name):
    """A package of an extra that only CI's slow step installs."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def fairreport(*arguments, cwd=None, stdin="", env=None):
    """Run the command in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "fairreport", *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "COLUMNS": "100", "PYTHONUTF8": "1", **(env or {})},
        timeout=120,
    )


def pdf_text(content, *options):
    command = [program("pdftotext"), *options, "-", "-"]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout.decode()


def squeezed(text):
    """Without the spacing, soft hyphens and direction marks that layout adds."""
    return re.sub("[\\s\u00ad\u202a-\u202e\u2066-\u2069]", "", unicodedata.normalize("NFKC", text))


def assert_conforms(*paths):
    """veraPDF's verdict on PDF/A-3b and PDF/UA-1."""
    for flavor in ("3b", "ua1"):
        command = [program("verapdf"), "-f", flavor, "--format", "text", "-v", *map(str, paths)]
        report = subprocess.run(command, capture_output=True, text=True).stdout
        assert report.count("PASS ") == len(paths) and "FAIL" not in report, report

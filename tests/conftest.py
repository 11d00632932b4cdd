import gc
import json
import os

import pytest
import typer

import fairreport as fr
from fairreport.cli import app
from fairreport.errors import InputError
from tests.tools import program

pytest.register_assert_rewrite("tests.tables.tally.reference")


def pytest_collection_finish():
    # Otherwise each full collection of garbage walks every test and library.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Keeps the digests of what tests write out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRREPORT_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def adult():
    return fr.datasets.load_adult()


@pytest.fixture
def adult_csv(adult, tmp_path):
    path = tmp_path / "scores.csv"
    adult.select("sex", "race", "score", "income").write_csv(path)
    return path


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=quiet)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def command():
    """Runs the command line in this process."""
    main = typer.main.get_command(app)
    return lambda *words: main([*map(str, words)], standalone_mode=False)


def _flags(settings):
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, tuple):
            yield from (f"--{flag}", *value)
        else:
            yield from (f"--{flag}={each}" for each in (value if type(value) is list else [value]))


# Drawing a panel takes several times as long as an audit.
@pytest.fixture(params=["library", "command line", pytest.param("panel", marks=pytest.mark.slow)])
def audit(request, command, tmp_path):
    """The three ways to audit, each as a function from data and settings to a record."""

    def library(data, settings):
        return fr.audit(data, **settings).record

    def command_line(data, settings):
        if not isinstance(data, str | os.PathLike):
            pytest.skip("a command takes only files")
        target = tmp_path / "certificate.json"
        command("audit", data, *_flags(settings), "-o", target)
        json.loads(target.read_text("utf-8"), parse_constant=pytest.fail)
        return fr.load(target).audit.record

    def panel(data, settings):
        from tests.notebook.panel.screen import Screen

        shown = Screen(data, **settings)
        if shown.panel.audit is None:
            assert shown.alert and "unexpected" not in shown.alert
            # As Python words it, so that one pattern fits all three ways.
            raise InputError(shown.panel._panel_state.problem[1].message)
        return shown.panel.audit.record

    way = {"library": library, "command line": command_line, "panel": panel}[request.param]

    def run(data, **settings):
        """Bytes, and text of several lines, are a file's content."""
        if isinstance(data, str) and "\n" in data:
            data = data.encode()
        if isinstance(data, bytes):
            (tmp_path / "data").write_bytes(data)
            data = tmp_path / "data"
        return way(data, {"group": "g", "min_group_size": 1, **settings})

    return run


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    program("java")
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        if os.environ.get("CI"):
            pytest.fail("pyspark must be installed in CI")
        pytest.skip("pyspark is not installed")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()

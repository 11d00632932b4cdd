import pytest

import fairreport as fr
from tests.tools import program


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

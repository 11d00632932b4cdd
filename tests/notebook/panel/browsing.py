"""What the browser tests share."""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fairreport.notebook.panel.server import PanelServer
from tests.tools import program

expect.set_options(timeout=60_000)
# Text that is cut off, or that makes a pane scroll sideways.
_CLIPPED = """root => [root, ...root.querySelectorAll("div, td, th, button, figcaption")]
    .filter(e => e.scrollWidth > e.clientWidth + 1)
    .filter(e => !e.closest(".fr-scroll, .fr-canvas, .fr-track"))
    .map(e => `${e.className} ${e.textContent.slice(0, 40)}`)"""


def new_page(browser, width=1280, **options):
    context = browser.new_context(viewport={"width": width, "height": 800}, **options)
    context.set_default_timeout(60_000)
    return context.new_page()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def retype(box, text):
    """Uses the keys, since Firefox fires no change for text that Playwright fills in."""
    box.press("ControlOrMeta+a")
    box.press_sequentially(text)


def double_click(control):
    """The second click is made up, since Firefox counts each of Playwright's as a first."""
    control.click()
    control.dispatch_event("click", {"detail": 2})


def enter(scope, label, text):
    box = scope.get_by_role("textbox", name=label, exact=True)
    retype(box, text)
    box.press("Enter")


def open_tab(panel, name):
    tab = panel.get_by_role("tab", name=name)
    tab.click()
    expect(tab).to_have_attribute("aria-selected", "true")


def unfold(panel, title):
    fold = panel.locator(".fr-fold", has_text=title).first
    if fold.get_attribute("aria-expanded") == "false":
        fold.click()
    expect(fold).to_have_attribute("aria-expanded", "true")


@contextmanager
def serving(state):
    """Yields the address of a panel that is served from this process."""
    with PanelServer(state, 0) as served:
        threading.Thread(target=served.serve_forever).start()
        try:
            yield served.address
        finally:
            served.shutdown()


def upload(panel, path, label="Upload a file"):
    with panel.page.expect_file_chooser() as chooser:
        button(panel, label).click()
    chooser.value.set_files(path)


def downloaded(control, folder):
    with control.page.expect_download() as download:
        control.click()
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def clipped(panel):
    return panel.evaluate(_CLIPPED)


def axe_source():
    modules = subprocess.run([program("npm"), "root", "-g"], capture_output=True, text=True).stdout
    path = Path(modules.strip(), "axe-core", "axe.min.js")
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm install -g axe-core")
    return path.read_text("utf-8")


def violations(panel, axe):
    if not panel.page.evaluate("'axe' in window"):
        panel.page.evaluate(axe)
    found = panel.evaluate("root => axe.run(root, {resultTypes: ['violations']})")["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in found]

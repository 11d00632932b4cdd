"""The panel in JupyterLab. CI runs this with ipywidgets 7 as well as 8."""

import urllib.request

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

import fairreport as fr
from tests.notebook.panel.browsing import (
    button,
    clipped,
    downloaded,
    enter,
    new_page,
    open_tab,
    unfold,
    upload,
)
from tests.notebook.samples import note, saved
from tests.notebook.servers import LAB, command, open_notebook, server

pytestmark = pytest.mark.slow
CELL = """import fairreport as fr
people = fr.datasets.load_adult()
settings = dict(score="score", group="sex", max_distance=0.1, system="Income model")
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with server(LAB, folder) as address:
        yield folder, address


@pytest.fixture
def opened(browser, lab):
    """Opens a notebook whose cell ends with this code, and gives its page."""
    page = new_page(browser)

    def notebook(name, code):
        path = saved(lab[0] / name, new_code_cell(CELL + code), note("A *note*."))
        book = nbformat.read(path, 4)
        book.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(book, path)
        open_notebook(page, f"{lab[1]}&reset", name)
        return page

    yield notebook
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.context.close()


def run(page):
    command(page, "notebook:run-all-cells")
    panel = page.locator(".fr-panel")
    expect(panel.get_by_role("status").first).to_contain_text("Within the limit", timeout=180_000)
    return panel


def exported_from_the_menu(page, folder):
    """The export opens in a window of its own."""
    page.locator(".lm-MenuBar").get_by_text("File").click()
    menu = page.locator(".lm-Menu")
    # On a busy machine, JupyterLab can leave the submenu shut after a click.
    for _ in range(20):
        menu.get_by_text("Save and Export Notebook As").click()
        page.wait_for_timeout(700)
        if menu.get_by_text("Fairreport_html").is_visible():
            break
    downloads = []
    page.context.on("page", lambda opened: opened.on("download", lambda d: downloads.append(d)))
    page.on("download", lambda d: downloads.append(d))
    menu.get_by_text("Fairreport_html").click()
    for _ in range(900):
        if downloads:
            downloads[0].save_as(folder / "exported")
            return fr.load(folder / "exported")
        page.wait_for_timeout(100)
    pytest.fail("the export menu gave no file")


def refusal(page, address, name):
    command(page, "docmanager:save")
    route = address.replace("/lab?", f"/nbconvert/fairreport_html/{name}?")
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(route)
    return " ".join(refused.value.read().decode().split())


def test_an_export_follows_the_screen_across_a_reload(opened, lab, tmp_path):
    page = opened("reload.ipynb", "fr.panel(people, **settings)")
    panel = run(page)
    expect(page.locator(".fr-banner:visible")).to_have_count(0)
    command(page, "docmanager:save")
    open_notebook(page, lab[1], "reload.ipynb")
    expect(panel.get_by_label("Distance limit", exact=True)).to_have_value("0.1")
    enter(panel, "Distance limit", "0.05")
    expect(panel.locator(".fr-verdict")).to_contain_text("Outside the limit")
    command(page, "docmanager:save")
    certificate = exported_from_the_menu(page, tmp_path)
    assert (certificate.verdict, certificate.audit.policy.max_distance) == ("outside", 0.05)
    assert certificate.audit.policy.corrected == ("max_distance",)
    assert (certificate.system, certificate.notes) == ("Income model", "A *note*.")

    enter(panel, "Cutoff", "7o")
    expect(panel.get_by_label("Cutoff", exact=True)).to_have_accessible_description(
        '“Cutoff” cannot be "7o": it should be a number such as 0.5, or "median". '
        "Where favorable scores begin."
    )
    assert "It shows an error about “Cutoff”" in refusal(page, lab[1], "reload.ipynb")
    enter(panel, "Cutoff", "0.5")
    expect(panel.locator(".fr-verdict")).to_contain_text("Outside the limit")

    panel.evaluate("root => root.scrollIntoView()")
    for part in (".fr-verdict", ".fr-groups", "[aria-label='Cutoff slider']"):
        expect(panel.locator(part)).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 1024, "height": 800})
    page.wait_for_timeout(1000)
    assert clipped(panel) == []

    panel.get_by_label("Confidence").press("m")
    expect(page.locator(".jp-CodeCell .fr-panel")).to_have_count(1)
    open_tab(panel, "Issue")
    unfold(panel, "Repeat it in Python")
    expect(panel.locator("pre")).to_contain_text("data = people")

    command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    expect(panel).to_contain_text("Python has stopped or restarted")
    open_notebook(page, lab[1], "reload.ipynb")
    expect(page.locator(".fr-banner:visible")).to_contain_text("Outside the limit")


def test_a_slow_start_a_large_upload_and_a_panel_in_a_box(opened, lab, adult, tmp_path):
    page = opened("box.ipynb", "import ipywidgets\nipywidgets.VBox([fr.panel(people, **settings)])")
    # Longer than anywidget waits for a widget's code to load.
    page.evaluate(
        """() => {
            const make = URL.createObjectURL;
            URL.createObjectURL = (blob) => make(blob.type !== "text/javascript" ? blob :
                new Blob(["await new Promise((go) => setTimeout(go, 3000));", blob], blob));
        }"""
    )
    panel = run(page)
    assert fr.load(downloaded(button(panel, "Download PDF"), tmp_path)).verdict == "within"
    assert "may hold an audit or a panel" in refusal(page, lab[1], "box.ipynb")
    command(page, "@jupyter-widgets/jupyterlab-manager:saveWidgetState")
    enter(panel, "Distance limit", "0.05")
    expect(panel.locator(".fr-verdict")).to_contain_text("Outside the limit")
    command(page, "docmanager:save")
    assert exported_from_the_menu(page, tmp_path).verdict == "outside"

    many = adult.sample(250_000, with_replacement=True, seed=0)
    many.write_csv(tmp_path / "many.csv")
    assert (tmp_path / "many.csv").stat().st_size > 10 * 2**20
    open_tab(panel, "Data")
    upload(panel, tmp_path / "many.csv")
    panel.get_by_role("button", name="Another model").click()
    expect(panel).to_contain_text("250,000 people")
    enter(panel, "Distance limit", "0.05")
    button(panel, "Run the audit").click()
    made = fr.load(downloaded(button(panel, "Download PDF"), tmp_path))
    assert made.audit == fr.audit(many, score="score", group="sex", max_distance=0.05)
    assert made.system is None


def test_save_and_export_follows_panels_inside_widgets(opened, lab, tmp_path):
    code = """import ipywidgets as w
out = w.Output()
with out:
    display(w.VBox([fr.panel(people, **settings)]))
w.Tab([out])"""
    page = opened("nested.ipynb", code)
    toggle = "@jupyter-widgets/jupyterlab-manager:saveWidgetState"
    if not page.evaluate("name => jupyterapp.commands.isToggled(name)", toggle):
        command(page, toggle)
    panel = run(page)
    command(page, "docmanager:save")
    enter(panel, "Distance limit", "0.05")
    expect(panel.locator(".fr-verdict")).to_contain_text("Outside the limit")
    assert exported_from_the_menu(page, tmp_path).verdict == "outside"

    # Typed, with the focus still in the box.
    panel.get_by_label("Distance limit", exact=True).fill("0.2")
    assert "still at work on a change" in refusal(page, lab[1], "nested.ipynb")
    page.keyboard.press("Control+s")
    expect(panel.locator(".fr-verdict")).to_contain_text("Within the limit")
    assert exported_from_the_menu(page, tmp_path).audit.policy.max_distance == 0.2

    command(page, toggle)
    enter(panel, "Distance limit", "0.04")
    expect(panel.locator(".fr-verdict")).to_contain_text("Outside the limit")
    assert exported_from_the_menu(page, tmp_path).audit.policy.max_distance == 0.04
    panel.get_by_label("Distance limit", exact=True).press("Escape")
    expect(panel.locator(":focus")).to_have_count(0)

"""The page of `fairreport panel`, in a browser."""

import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

import fairreport as fr
from fairreport.notebook.panel.state import PanelState
from fairreport.settings.setup import Setup
from tests.notebook.panel.browsing import (
    axe_source,
    button,
    clipped,
    downloaded,
    enter,
    new_page,
    open_tab,
    serving,
    unfold,
    upload,
    violations,
)
from tests.notebook.servers import server
from tests.tools import pdf_text

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = []

    def panel(**options):
        pages.append(new_page(browser, **options))
        pages[-1].goto(address)
        return pages[-1].locator(".fr-panel")

    with serving(PanelState(Setup())) as address:
        yield panel
        for page in pages:
            page.context.close()


def test_from_an_upload_to_a_signed_certificate(opened, adult_csv, tmp_path):
    panel = opened(permissions=["clipboard-read", "clipboard-write"])
    page, verdict = panel.page, panel.locator(".fr-verdict")
    upload(panel, adult_csv)
    button(panel, "Remove race").click()
    enter(panel, "Distance limit", "0.06")
    expect(panel).to_contain_text("the chance that a model with no gap comes out within the limit")
    button(panel, "Run the audit").press("Enter")
    expect(verdict).to_contain_text("Outside the limit")

    for _ in range(4):
        panel.get_by_role("slider", name="Distance limit").press("ArrowRight")
    expect(panel.get_by_label("Distance limit", exact=True)).to_have_value("0.08")
    expect(verdict).to_contain_text("Within the limit")
    expect(panel.get_by_role("slider", name="Distance limit")).to_be_focused()

    handle = panel.get_by_role("slider", name="Cutoff in the plot")
    expect(handle).to_have_count(0)
    enter(panel, "Cutoff", "0.3")
    box, start = handle.bounding_box(), float(handle.input_value())
    along, middle = box["width"] - 24, box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 12 + start * along, middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 12 + 0.5 * along, middle, steps=8)
    page.mouse.up()
    expect(panel.get_by_label("Cutoff", exact=True)).to_have_value("0.5")
    expect(verdict).to_contain_text("Outside the limit")
    page.mouse.move(box["x"] + 12 + 0.075 * along, middle)
    expect(panel.locator(".fr-tip")).to_contain_text("Scores from 0.05 to 0.1")

    panel.get_by_role("tab", name="Result").press("End")
    # No Enter: the click on the button has to carry what was typed.
    panel.get_by_label("Issuer").fill("Model Risk")
    file = downloaded(button(panel, "Download PDF"), tmp_path)
    text = " ".join(pdf_text(file.read_bytes(), "-raw", "-l", "1").split())
    for words in ("Outside the limit", "Model Risk", "the limit on the gap and the cutoff"):
        assert words in text

    page.reload()
    unfold(panel, "Sign")
    panel.get_by_label("Key passphrase").fill("key secret")
    button(panel, "Make a new key").click()
    public = downloaded(button(panel, "Download the public key"), tmp_path)
    expect(panel.get_by_label("Key passphrase")).to_have_value("")
    panel.get_by_label("Key passphrase").fill("key secret")
    signed = downloaded(button(panel, "Sign and download"), tmp_path)
    assert fr.delivery.verify(signed, trust=public, data=adult_csv).ok

    unfold(panel, "Repeat it in Python")
    button(panel, "Copy the code").click()
    expect(button(panel, "Copy the code")).to_have_text("Copied")
    names = {}
    file.unlink()  # The code saves under the same name, and spares a file that it did not write.
    exec(page.evaluate("navigator.clipboard.readText()"), names)
    assert names["certificate"] == fr.load(signed)


@pytest.mark.parametrize("scheme, width", [("light", 1280), ("dark", 700)])
def test_every_view_passes_axe_and_nothing_is_clipped(opened, scheme, width):
    axe, panel = axe_source(), opened(color_scheme=scheme, width=width)

    def check(text):
        expect(panel).to_contain_text(text)
        expect(panel.locator(".fr-page > .fr-head")).to_be_visible()
        panel.page.wait_for_timeout(300)
        assert (violations(panel, axe), clipped(panel)) == ([], []), text

    check("What do you want to audit?")
    button(panel, "Use the example").click()
    button(panel, "Black").click()
    for title in ("What to audit", "Reference and groups", "Rows and values", "Weights"):
        unfold(panel, title)
    panel.get_by_role("combobox", name="Filter rows").select_option("race")
    check("White (13,946)")
    expect(panel).to_contain_text("Black compared with White, in words")
    for tab, text in ("Details", "By race"), ("Data", "first rows"), ("Explore", "Candid"):
        open_tab(panel, tab)
        check(text)
    for view in ("Drivers", "Trend", "Repair"):
        button(panel, view).click()
        expect(button(panel, view)).to_have_attribute("aria-pressed", "true")
        check(view)
    open_tab(panel, "Issue")
    for title in ("Notes and", "Sign", "Email", "Repeat it"):
        unfold(panel, title)
    enter(panel, "Valid until", "soon")
    check("it should be a day")


def test_the_command_serves_a_page_behind_a_token_and_says_when_it_stops(browser, adult_csv):
    arguments = ["-m", "fairreport", "panel", adult_csv.name, "--no-browser", "--port", "0"]
    page = new_page(browser)
    with server(arguments, adult_csv.parent) as address:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for wrong, body in (address.partition("?")[0], None), (address[:-1], b'{"action": "look"}'):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                direct.open(wrong, body)
        page.goto(address)
        expect(page.locator(".fr-panel")).to_contain_text("16,281 people")
    expect(page.get_by_role("alert")).to_contain_text("fairreport has stopped")
    page.context.close()


def test_no_message_or_label_hides_anything_in_a_narrow_window(opened):
    panel = opened(width=1024)
    button(panel, "Use the example").click()
    label, plot = (
        panel.locator(selector).first.bounding_box() for selector in (".fr-flag", ".fr-canvas")
    )
    assert label["y"] + label["height"] <= plot["y"]
    before = button(panel, "Save settings").bounding_box()
    panel.page.route("**/*", lambda _: None)  # Python never answers.
    button(panel, "Change data").click()
    expect(panel).to_contain_text("Still working")
    assert button(panel, "Save settings").bounding_box() == pytest.approx(before, abs=1)

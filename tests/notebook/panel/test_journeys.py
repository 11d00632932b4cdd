"""The served panel's main journeys, in Chromium and in Firefox."""

import pytest
from playwright.sync_api import expect, sync_playwright

import fairreport as fr
from fairreport.notebook.panel.state import PanelState
from fairreport.settings.setup import Setup
from tests.notebook.panel.browsing import (
    axe_source,
    button,
    clipped,
    double_click,
    enter,
    new_page,
    open_tab,
    retype,
    serving,
    unfold,
    upload,
    violations,
)
from tests.notebook.panel.test_kept_settings import SAME_MODEL, loans
from tests.notebook.panel.test_verify import FINGERPRINT, UNCONFIRMED, issue
from tests.notebook.servers import server
from tests.tools import program

pytestmark = pytest.mark.slow
_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_QUIET_FIREFOX = {
    # With no names looked up and no proxy, a service that is not listed here stays at home too.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    # Or a downloaded PDF opens in a tab, which takes the focus.
    "pdfjs.disabled": True,
    "browser.download.alwaysOpenPanel": False,
}
_DROP = """(zone, [name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, downloads):
    if request.param == "firefox":
        path = program("firefox-esr", "firefox")
        options = {"channel": "moz-firefox", "firefox_user_prefs": _QUIET_FIREFOX}
    else:
        path = program("chromium", "chromium-browser", "google-chrome")
        options = {"args": _QUIET_CHROMIUM}
    with sync_playwright() as playwright:
        launch = playwright[request.param].launch
        with launch(executable_path=path, downloads_path=downloads, **options) as launched:
            yield launched


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = new_page(browser)
    yield page
    page.context.close()


@pytest.fixture
def panel(page):
    with serving(PanelState(Setup())) as address:
        page.goto(address)
        yield page.locator(".fr-panel")


@pytest.fixture
def download(page, downloads):
    """Does something, and gives the one file that it saves. Firefox tells Playwright of none."""
    seen = set(downloads.iterdir())

    def saved_by(act):
        act()
        for _ in range(600):
            page.wait_for_timeout(100)
            new = set(downloads.iterdir()) - seen
            if new and all(
                f.suffix not in (".part", ".crdownload") and f.stat().st_size for f in new
            ):
                break
        (file,) = new
        seen.add(file)
        return file

    return saved_by


def start(panel, path):
    upload(panel, path)
    enter(panel, "Distance limit", "0.06")
    button(panel, "Run the audit").click()
    expect(panel.locator(".fr-verdict")).to_be_visible()


def test_a_download_follows_a_limit_that_is_moved_or_only_typed(panel, download, adult, tmp_path):
    adult.select("sex", "score").write_csv(path := tmp_path / "scores.csv")
    start(panel, path)
    verdict, main = panel.locator(".fr-verdict"), button(panel, "Download PDF")
    expect(verdict).to_contain_text("Outside the limit")
    slider = panel.get_by_role("slider", name="Distance limit")
    for _ in range(4):
        slider.press("ArrowRight")
    limit = panel.get_by_label("Distance limit", exact=True)
    expect(limit).to_have_value("0.08")
    expect(verdict).to_contain_text("Within the limit")
    expect(slider).to_be_focused()

    retype(limit, "0.03")
    made = fr.load(download(main.click))
    assert (made.verdict, made.audit.policy.max_distance) == ("outside", 0.03)
    expect(verdict).to_contain_text("Outside the limit")
    retype(limit, "0.33")
    # As in a browser whose buttons take no focus.
    made = fr.load(download(lambda: main.dispatch_event("click")))
    expect(limit).to_be_focused()
    assert (made.verdict, made.audit.policy.tuned) == ("within", ("max_distance",))

    retype(limit, "0.02")
    limit.press("Escape")
    expect(panel.locator(":focus")).to_have_count(0)
    expect(verdict).to_contain_text("Outside the limit")
    assert clipped(panel) == []


def test_a_choice_counts_at_once_and_outlasts_a_renamed_column(panel, download, tmp_path):
    loans(1).write_csv(first := tmp_path / "q1.csv")
    loans(2).rename({"tier": "grade"}).write_csv(second := tmp_path / "q2.csv")
    start(panel, first)
    unfold(panel, "Weights and controls")
    menu = panel.get_by_role("combobox", name="Hold equal", exact=True)
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "ArrowUp", "Tab"):
        menu.press(key)
    open_tab(panel, "Data")
    expect(panel.locator("[data-key=control] .fr-chips")).to_have_count(0)
    menu.select_option(label="tier")
    main = button(panel, "Download PDF")
    assert fr.load(download(main.click)).audit.record.columns.control == ("tier",)

    upload(panel, second)
    panel.get_by_role("button", name=SAME_MODEL).click()
    panel.get_by_label("Use in place of “tier”").select_option(label="grade")
    expect(panel).to_contain_text("400 people")
    button(panel, "Run the audit").click()
    expected = fr.audit(second, score="score", group="sex", control="grade", max_distance=0.06)
    assert fr.load(download(main.click)).audit.comparisons == expected.comparisons


def test_a_double_click_signs_once_and_the_main_download_is_then_signed(panel, download, tmp_path):
    loans(1).write_csv(path := tmp_path / "loans.csv")
    start(panel, path)
    open_tab(panel, "Issue")
    enter(panel, "Issuer", "Model Risk")
    unfold(panel, "Sign")
    panel.get_by_label("Key passphrase").fill("key secret")
    double_click(button(panel, "Make a new key"))
    expect(panel).to_contain_text("Keep it secret")
    public = download(button(panel, "Download the public key").click)
    panel.get_by_label("Key passphrase").fill("key secret")
    signed = download(lambda: double_click(button(panel, "Sign and download")))
    expect(panel).to_contain_text("is signed")
    assert download(button(panel, "Download PDF").click).read_bytes() == signed.read_bytes()
    assert fr.delivery.verify(signed, trust=public).ok


def test_the_recipient_opens_a_certificate_and_confirms_it(page, download, tmp_path):
    issued, axe = issue(tmp_path), axe_source()
    panel, answer = page.locator(".fr-panel"), page.locator(".fr-overall h3")

    def check(title):
        expect(answer).to_have_text(title)
        expect(page.locator(".fr-waiting")).to_have_count(0)
        page.wait_for_timeout(200)
        assert (violations(panel, axe), clipped(panel)) == ([], []), title

    arguments = ["-m", "fairreport", "panel", issued.signed.name, "--no-browser", "--port", "0"]
    with server(arguments, tmp_path) as address:
        page.goto(address)
        check(UNCONFIRMED)
        enter(panel, FINGERPRINT, issued.fingerprint)
        check("Verified, with the numbers not checked")
        upload(panel, issued.data, "Choose a file for Audited data")
        check("Verified")
        copy = download(button(panel, "Download an unsigned copy").click)
        assert fr.load(copy) == issued.certificate

        altered = issued.signed.read_bytes().replace(b"Model Risk", b"Model Disk", 1)
        panel.locator(".fr-drop").evaluate(_DROP, ["altered.pdf", list(altered)])
        check("NOT VERIFIED")
        expect(panel.locator(".fr-badge")).to_have_count(0)
        expect(answer).to_be_in_viewport()

"""The exporters behind the real command, kernel and server."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from nbformat.v4 import new_code_cell, new_output

import fairreport as fr
from tests import cases
from tests.notebook.samples import NOTES, note, saved, showing

AUDITING = """\
import fairreport as fr
data = {"sex": ["F", "M"], "n": [500, 500], "hired": [100, 300]}
fr.audit(data, group="sex", total="n", selected="hired")
"""


def isolated(folder):
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return {**os.environ, **{name: str(folder / name) for name in names}}


def nbconvert(path, *options):
    command = [sys.executable, "-m", "nbconvert", str(path), *options]
    env = isolated(path.parent)
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)


@pytest.mark.slow
def test_execute_runs_the_notebook_and_writes_its_certificate(tmp_path):
    book = saved(tmp_path / "Hiring.ipynb", note("Our *notes*"), new_code_cell(AUDITING))
    done = nbconvert(book, "--to=fairreport_pdf", "--execute", "--CertificateExporter.period=2026")
    assert done.returncode == 0, done.stderr
    found = fr.load(tmp_path / "Hiring.pdf")
    assert (found.system, found.period, found.notes) == ("Hiring", "2026", "Our *notes*")
    assert found.verdict is fr.Verdict.OUTSIDE


@pytest.mark.parametrize(
    "options, message",
    [
        pytest.param([], "displays no audit", marks=pytest.mark.slow),
        (["--execute"], "failed (ZeroDivisionError: division by zero)"),
    ],
)
@pytest.mark.slow
def test_a_refusal_is_one_message_and_no_file(tmp_path, options, message):
    book = saved(tmp_path / "book.ipynb", new_code_cell("1 / 0"))
    done = nbconvert(book, "--to=fairreport_html", *options)
    assert done.returncode == 2
    assert done.stderr.count(message) == 1 and "Traceback" not in done.stderr
    assert not (tmp_path / "book.html").exists()


def listening_port(runtime):
    """The server names its port in a file a moment before it listens there."""
    try:
        (described,) = runtime.glob("jpserver-*.json")
        port = json.loads(described.read_text())["port"]
        socket.create_connection(("127.0.0.1", port)).close()
    except (ValueError, OSError):
        return None
    return port


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The folder that a Jupyter server serves, and a function from a route to its address."""
    home, root = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("root")
    token = secrets.token_hex()
    command = [sys.executable, "-m", "jupyter_server", "--ip=127.0.0.1", "--port=0", "--allow-root"]
    with (home / "log").open("w") as log:
        env = {**isolated(home), "JUPYTER_TOKEN": token}
        process = subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
    try:
        for _ in range(1200):
            port = listening_port(home / "JUPYTER_RUNTIME_DIR")
            if port or process.poll() is not None:
                break
            time.sleep(0.1)
        assert port, (home / "log").read_text()
        yield root, lambda route: f"http://127.0.0.1:{port}/{route}?token={token}"
    finally:
        process.terminate()
        process.wait(60)


def get(address):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=120)


@pytest.mark.slow
def test_the_export_menu_lists_both_formats(server):
    _, address = server
    with get(address("api/nbconvert")) as response:
        formats = json.load(response)
    assert formats["fairreport_html"] == {"output_mimetype": "text/html"}
    assert formats["fairreport_pdf"] == {"output_mimetype": "application/pdf"}


@pytest.mark.parametrize("suffix", ["html", "pdf"])
@pytest.mark.slow
def test_the_server_exports_a_page_that_loads_whole(server, tmp_path, suffix):
    root, address = server
    certificate = cases.certificate("decisions")
    saved(root / "book.ipynb", showing(certificate))
    with get(address(f"nbconvert/fairreport_{suffix}/book.ipynb") + "&download=true") as response:
        assert f"book.{suffix}" in response.headers["Content-Disposition"]
        (tmp_path / "c").write_bytes(response.read())
    assert fr.load(tmp_path / "c") == certificate


@pytest.mark.slow
def test_the_server_shows_a_refusal_in_words(server, browser):
    root, address = server
    failed = new_output("error", ename="ValueError", evalue="5% of <rows>")
    saved(root / "failed.ipynb", new_code_cell(outputs=[failed]))
    saved(root / "empty.ipynb")
    page = browser.new_page()
    for name, message in ("empty", "displays no audit"), ("failed", "(ValueError: 5% of <rows>)"):
        assert page.goto(address(f"nbconvert/fairreport_pdf/{name}.ipynb")).status == 500
        assert page.locator("pre").evaluate("box => box.scrollWidth <= box.clientWidth")
        shown = " ".join(page.inner_text("body").split())
        assert message in shown and "export it again" in shown and "Traceback" not in shown


@pytest.mark.slow
def test_the_exported_page_makes_no_network_request(server, browser, tmp_path):
    root, address = server
    audits = (cases.certificate(name).audit for name in ("within", "decisions"))
    saved(root / "notes.ipynb", showing(*audits), note(NOTES))
    with get(address("nbconvert/fairreport_html/notes.ipynb")) as response:
        (tmp_path / "c.html").write_bytes(response.read())
    # Without its content policy, so that the policy cannot hide an attempt.
    page, requests = browser.new_page(bypass_csp=True, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "c.html").as_uri(), wait_until="networkidle")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert "Outside the limit" in page.locator(".fr-banner").first.inner_text()
    assert "[Image: Approvals by month]" in page.inner_text(".fr-analyst")

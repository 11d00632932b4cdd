"""Draw docs/images from the product. It needs pdftoppm, pdftotext, Chromium and Playwright.

Run it from the checkout as `python -m scripts.pictures`, with names to draw only some.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageChops
from playwright.sync_api import Page, sync_playwright

import fairreport as fr
from scripts import example_tables

DOCS = Path(__file__).resolve().parents[1] / "docs"
DPI = 110
COMMAND = [sys.executable, "-m", "fairreport"]
# By picture: the guide whose command writes the PDF, the PDF, and the first and the next words.
EXCERPTS = {
    "first-answer": ("quick-look", "look.pdf", None, "Not tested"),
    "monitor": ("quick-look", "monitor.pdf", "Alarms", "Technical appendix"),
    "lending": ("lending", "review.pdf", None, "Also found"),
    "hiring": ("hiring", "summary.pdf", None, "Not a certificate"),
    "insurance": ("insurance", "tariff.pdf", None, "Not tested"),
    "matched-cases": ("screeners", "cases.pdf", None, "Also found"),
    "ranker": ("screeners", "ranks.pdf", None, "Also found"),
}


def _run(*words: str) -> bytes:
    return subprocess.run(words, check=True, capture_output=True).stdout


def _save(picture: Image.Image, name: str) -> None:
    picture = picture.convert("RGB")
    paper = Image.new("RGB", picture.size, picture.getpixel((0, 0)))
    left, top, right, bottom = ImageChops.difference(picture, paper).getbbox()
    box = (left - 16, top - 16, right + 16, bottom + 16)
    inside = (*(max(0, each) for each in box[:2]), *map(min, box[2:], picture.size))
    small = picture.crop(inside).quantize(128, Image.Quantize.FASTOCTREE)
    small.save(DOCS / "images" / f"{name}.png", optimize=True)


def _find(pdf: str, words: str) -> tuple[int, int]:
    """Give the page and the height in pixels of the first line that starts with these words."""
    layout = _run("pdftotext", "-bbox-layout", pdf, "-").decode()
    for number, page in enumerate(layout.split("<page ")[1:], 1):
        for top, line in re.findall(r'<line [^>]*?yMin="(.*?)".*?>(.*?)</line>', page, re.DOTALL):
            if " ".join(re.findall(r">(.*?)</word>", line)).startswith(words):
                return number, round(float(top) * DPI / 72) - 4
    raise SystemExit(f"{pdf} has no line that starts with {words!r}.")


def _excerpt(name: str, pdf: str, first: str | None, until: str | None) -> None:
    number, top = _find(pdf, first) if first else (1, 0)
    drawn = _run("pdftoppm", "-png", "-r", str(DPI), "-f", str(number), "-l", str(number), pdf)
    page = Image.open(io.BytesIO(drawn))
    _save(page.crop((0, top, page.width, _find(pdf, until)[1] if until else page.height)), name)


def _follow(guide: str, pdf: str) -> None:
    """Run the guide's own command, with the guide's policy file if it prints one."""
    text = (DOCS / f"{guide}.md").read_text("utf-8").replace("\\\n", "")
    if policy := re.search(r"```toml\n(.*?)```", text, re.DOTALL):
        Path(f"{guide}.toml").write_text(policy[1])
    line = re.search(rf"^fairreport (.* {re.escape(pdf)}\b.*)", text, re.MULTILINE)[1]
    _run(*COMMAND, *shlex.split(line))


@contextlib.contextmanager
def _panel(*words: str, width: int, height: int) -> Iterator[Page]:
    command = [*COMMAND, "panel", "--no-browser", *words]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **piped) as server, sync_playwright() as playwright:
        try:
            found = (re.search(r"http://127\.0\.0\.1\S+", line) for line in server.stdout)
            quiet = ["--disable-background-networking", "--disable-component-update"]
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=quiet
            )
            page = browser.new_page(viewport={"width": width, "height": height})
            page.goto(next(filter(None, found))[0])
            yield page
        finally:
            server.terminate()


def _shoot(page: Page, name: str, awaited: str) -> None:
    page.get_by_text(awaited).first.wait_for()
    page.wait_for_timeout(1500)
    _save(Image.open(io.BytesIO(page.screenshot())), name)


def certificate() -> None:
    _run(*COMMAND, "demo", "-o", "demo.pdf")
    _excerpt("certificate", "demo.pdf", None, "Also found")


def panel() -> None:
    fr.datasets.load_adult().write_csv("scores.csv")
    Path("panel.toml").write_text(
        'max_distance = 0.05\nthreshold = 0.5\n[columns]\nscore = "score"\ngroup = "sex"'
    )
    with _panel("scores.csv", "--policy", "panel.toml", width=1200, height=775) as page:
        _shoot(page, "panel", "Outside the limit")


def verify() -> None:
    policy = {"threshold": 0.5, "reference": "White", "lower_is_better": False}
    audit = fr.audit("loans.csv", score="score", group="race", **policy)
    key, pem = fr.delivery.keygen("Model Risk", "signer.p12", password="")
    issued = fr.certify(audit, system="Credit model 4.2", issuer="Model Risk")
    fr.delivery.sign(issued, key, password="", output="signed.pdf")
    with _panel("signed.pdf", width=900, height=885) as page:
        box = page.get_by_role("textbox").first
        box.fill(fr.delivery.verify("signed.pdf", trust=pem).fingerprint)
        box.press("Enter")
        _shoot(page, "verify", "Verified, with")


def draw(names: list[str]) -> None:
    others = {each.__name__: each for each in (certificate, panel, verify)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        example_tables.write(Path(folder))
        for name in names or [*EXCERPTS, *others]:
            if name in others:
                others[name]()
            else:
                guide, *excerpt = EXCERPTS[name]
                _follow(guide, excerpt[0])
                _excerpt(name, *excerpt)


if __name__ == "__main__":
    draw(sys.argv[1:])

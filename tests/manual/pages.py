"""The README and the docs, as their blocks of code and their links."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{each.name}" for each in (ROOT / "docs").glob("*.md"))]
_PAGES_WITH_FORMULAS = {"method", "reference", "development"}


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str


def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def examples(page):
    """An indented block is for the shell, but on the pages that set formulas so."""
    indented = "" if Path(page).stem in _PAGES_WITH_FORMULAS else "sh"
    return [
        Example(page, each.map[0] + 1, each.info or indented, each.content)
        for each in _tokens(page)
        if each.type == "fence" or (each.type == "code_block" and indented)
    ]


def quotations(page):
    """What a guide says that its commands print."""
    return re.findall(r"^> (.*)", (ROOT / page).read_text("utf-8"), re.MULTILINE)


def links(page):
    inline = [child for each in _tokens(page) for child in each.children or ()]
    pictures = re.findall(r'<img src="(.*?)"', (ROOT / page).read_text("utf-8"))
    return [each.attrs["href"] for each in inline if each.type == "link_open"] + pictures


@cache
def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    titles = [
        tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in titles}

"""The analyst's Markdown as blocks of plain text, which no writer reads as markup again."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from fairreport.errors import visible
from fairreport.report.document import (
    NoteBlock,
    NoteCode,
    NoteHeading,
    NoteList,
    NoteQuote,
    NoteRule,
    Notes,
    NoteTable,
    NoteText,
    Span,
    Spans,
)
from fairreport.report.wording.translation import say

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_ADDRESS = re.compile(r"(https?://|mailto:)[!-~]{1,2000}", re.I | re.A)
_DEEPEST_HEADING = 4
# Any deeper and the indents would leave no room for the words.
_DEEPEST_INDENT = 6
_PLAIN = Span("")


def _parse(markdown: str) -> "SyntaxTreeNode":
    from markdown_it import MarkdownIt  # It is slow to import, and few certificates have notes.
    from markdown_it.tree import SyntaxTreeNode

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            # A link refused here would be printed as its source. `_spans` keeps only its words.
            return True

    return SyntaxTreeNode(Parser("js-default", {"html": False}).parse(markdown))


def analyst_notes(markdown: str) -> Notes | None:
    """Parse Markdown into a Document's notes, or return None if it has no content."""
    blocks = tuple(_renumber_headings(_blocks(_parse(markdown), depth=0)))
    if not blocks:
        return None
    return Notes(
        title=say("Analyst’s notes"),
        preface=say(
            "The analyst wrote what stands in this frame, and fairreport has not checked it. "
            "It changes no verdict. The certificate’s verdict is the one on page one."
        ),
        label=say("The analyst’s own words, not a finding of the audit"),
        blocks=blocks,
    )


def _renumber_headings(blocks: Iterator[NoteBlock]) -> Iterator[NoteBlock]:
    """Renumber headings from 1 with no level skipped, as PDF/UA requires."""
    above: list[int] = []
    for block in blocks:
        if isinstance(block, NoteHeading):
            above = [*(level for level in above if level < block.level), block.level]
            yield replace(block, level=min(len(above), _DEEPEST_HEADING))
        else:
            yield block


def _blocks(parent: "SyntaxTreeNode", depth: int) -> Iterator[NoteBlock]:
    for node in parent.children:
        match node.type:
            case "heading" | "paragraph":
                yield from _text(node, depth)
            case "fence" | "code_block" if node.content.strip():
                lines = node.content.rstrip().expandtabs(4).split("\n")
                yield NoteCode("\n".join(map(visible, lines)))
            case "hr":
                yield NoteRule()
            case "table":
                yield _table(node)
            case "bullet_list" | "ordered_list" if depth < _DEEPEST_INDENT:
                start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
                items = tuple(tuple(_blocks(item, depth + 1)) for item in node.children)
                yield NoteList(items, start)
            case "blockquote" if depth < _DEEPEST_INDENT:
                yield NoteQuote(tuple(_blocks(node, depth + 1)))
            case _:
                yield from _blocks(node, depth)


def _text(node: "SyntaxTreeNode", depth: int) -> Iterator[NoteBlock]:
    heading = node.type == "heading"
    # A heading inside a list or a quotation has no place in the outline.
    spans = tuple(_spans(node, Span("", strong=heading and depth > 0)))
    if _has_words(spans):
        yield NoteHeading(spans, int(node.tag[1])) if heading and not depth else NoteText(spans)


def _table(node: "SyntaxTreeNode") -> NoteTable:
    rows = [row.children for part in node.children for row in part.children]
    head, *body = (tuple(tuple(_spans(cell)) for cell in row) for row in rows)
    styles = (str(cell.attrs.get("style", "left")) for cell in rows[0])
    return NoteTable(
        head, tuple(body), tuple(style.removeprefix("text-align:") for style in styles)
    )


def _has_words(spans: Spans) -> bool:
    return any(c.isprintable() and not c.isspace() for span in spans for c in span.text)


def _spans(parent: "SyntaxTreeNode", style: Span = _PLAIN) -> Iterator[Span]:
    """Flatten inline Markdown into runs of text, each in one style."""
    for node in parent.children:
        match node.type:
            case "text" | "text_special" | "code_inline" if node.content:
                words = visible(node.content.replace("\t", " "))
                yield replace(style, text=words, code=node.type == "code_inline")
            case "softbreak":
                yield replace(style, text=" ")
            case "hardbreak":
                yield Span("\n")
            case "strong":
                yield from _spans(node, replace(style, strong=True))
            case "em":
                yield from _spans(node, replace(style, emphasis=True))
            case "s":
                yield from _spans(node, replace(style, struck=True))
            case "link" if _ADDRESS.fullmatch(address := str(node.attrs["href"])):
                spans = tuple(_spans(node, replace(style, link=address)))
                yield from spans if _has_words(spans) else [Span(address, link=address)]
            case "image":
                alt = "".join(span.text for span in _spans(node)).strip()
                words = say("[Image: {description}]", description=alt) if alt else say("[Image]")
                yield replace(style, text=words, emphasis=True)
            case _:
                yield from _spans(node, style)

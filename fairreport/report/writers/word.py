"""A Document as a Word file, for pasting into other reports. It is not a certificate."""

import base64
import io
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from itertools import zip_longest
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from fairreport.records.certificate import CertificateRecord
from fairreport.report import document as parts
from fairreport.report.build import build_document
from fairreport.report.document import Cell
from fairreport.report.style import COLORS, FAMILIES, PAPERS, VERDICTS, WORD_CODE_FONT
from fairreport.report.wording.translation import language, say, use_language
from fairreport.report.writers.pdf import plot_pictures
from fairreport.themes.record import png_size

_TABLE_POINTS = 9
_SMALLEST_POINTS = 6
_PADDING = 4.0  # millimeters, for both sides of a cell
# In millimeters for each point of font size: a little wider than a digit of Cambria in bold.
_LETTER_WIDTH = 0.6 * 25.4 / 72
_LONGEST_WORD = 24  # A longer one is a name, and may be broken.

_MARGIN = 18
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _fit_columns(
    rows: Sequence[Sequence[Cell]], shares: Sequence[float], width: float
) -> tuple[list[float], float]:
    """Return each column's width in millimeters, and a font size at which no word breaks."""
    letters = [max(map(_longest_word, filter(None, column))) for column in zip_longest(*rows)]
    largest = (width - _PADDING * len(letters)) / (_LETTER_WIDTH * sum(letters))
    points = max(_SMALLEST_POINTS, min(_TABLE_POINTS, math.floor(2 * largest) / 2))
    least = [_PADDING + _LETTER_WIDTH * min(points, largest) * count for count in letters]
    # What is left goes to the columns that are furthest below their share.
    wanting = [max(0, width * s / sum(shares) - w) for s, w in zip(shares, least, strict=True)]
    spare = (width - sum(least)) / (sum(wanting) or 1)
    return [w + spare * more for w, more in zip(least, wanting, strict=True)], points


def _longest_word(cell: Cell) -> int:
    badge = f"{cell.badge.shape}\xa0{cell.badge.word}" if cell.badge else ""
    words = re.split(r"[ \n]|(?<=-)", f"{badge} {cell.text} {cell.detail}")
    return min(_LONGEST_WORD, max(1, *map(len, words)))


def certificate_docx(certificate: CertificateRecord) -> bytes:
    with use_language(certificate.language):
        writer = _Writer(build_document(certificate))
        writer.write()
    about = writer.file.core_properties
    about.title, about.author = _text(writer.document.title), _text(writer.document.author)
    about.comments = about.last_modified_by = ""
    about.created = about.modified = datetime.combine(certificate.issued_at, time())
    out = io.BytesIO()
    writer.file.save(out)
    return out.getvalue()


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _run(paragraph: Any, text: str, color: str = "", *, bold: bool | None = None) -> Any:
    run = paragraph.add_run(_text(text))
    run.bold = bold
    if color:
        run.font.color.rgb = RGBColor.from_string(color[1:])
    return run


def _badge(paragraph: Any, badge: parts.Badge) -> Any:
    return _run(paragraph, f"{badge.shape}\xa0{badge.word}", VERDICTS[badge.verdict].color)


def _picture(paragraph: Any, png: bytes, description: str, **size: Mm) -> None:
    shape = paragraph.add_run().add_picture(io.BytesIO(png), **size)
    shape._inline.docPr.set("descr", _text(description))


class _Writer:
    """A Word file in the making, with a method that adds each kind of block."""

    def __init__(self, document: parts.Document) -> None:
        self.document = document
        self.file: Any = docx.Document()
        self.colors = COLORS | document.look.colors
        blocks = (block for section in document.sections for block in section.blocks)
        plots = [plot for block in blocks if isinstance(block, parts.Card) for plot in block.plots]
        self.plots = dict(zip(plots, plot_pictures(plots), strict=True))
        self.width = PAPERS[document.paper or "a4"][0] - 2 * _MARGIN
        self._set_styles()
        self._set_page()

    def _set_styles(self) -> None:
        styles = self.file.styles
        for name in ("Normal", "Title", *(f"Heading {level}" for level in range(1, 6))):
            style, color = styles[name], self.document.title_color
            for fonts in style.element.xpath(".//w:rFonts"):  # Word's own theme would win.
                fonts.getparent().remove(fonts)
            style.font.name = FAMILIES[self.document.look.family or "sans"][2]
            color = color if name in ("Title", "Heading 1") else self.colors["ink"]
            style.font.color.rgb = RGBColor.from_string(color[1:])
        for line in styles["Title"].element.xpath(".//w:pBdr/w:bottom"):
            line.attrib.pop(qn("w:themeColor"), None)
            line.set(qn("w:color"), self.document.accent[1:].upper())
        styles["Normal"].font.size = Pt(10)
        styles["Normal"].paragraph_format.space_after = Pt(6)
        cell = styles.add_style("Table Text", styles["Normal"].type)
        cell.base_style, cell.font.size = styles["Normal"], Pt(_TABLE_POINTS)
        cell.paragraph_format.space_before = cell.paragraph_format.space_after = Pt(2)
        for element in styles.element.xpath("w:docDefaults//w:lang"):
            element.set(qn("w:val"), language().tag)

    def _set_page(self) -> None:
        page, look = self.file.sections[0], self.document.look
        page.page_width, page.page_height = map(Mm, PAPERS[self.document.paper or "a4"])
        page.left_margin = page.right_margin = Mm(_MARGIN)
        notice = say(
            "Not a certificate. An editable copy of {serial}.", serial=self.document.serial
        )
        _run(page.header.paragraphs[0], look.header, self.colors["quiet"])
        _run(page.footer.paragraphs[0], f"{notice}\n{look.footer}".strip(), self.colors["quiet"])
        self.drawing("footer", page.footer)

    def write(self) -> None:
        document = self.document
        self.drawing("letterhead", self.file)
        if document.logo and "letterhead" not in document.look.pictures:
            png = base64.b64decode(document.logo)
            width, height = png_size(document.logo)
            size = Mm(min(70, 11 * width / height))
            _picture(self.file.add_paragraph(), png, document.captions.logo, width=size)
        self.heading(parts.Heading(document.title), 0)
        notice = say(
            "It is an editable copy of the results of certificate {serial}, and cannot be signed "
            "or verified. Quote a figure together with its verdict and its notes.",
            serial=document.serial,
        )
        self.paragraph(parts.Paragraph(notice, say("This file is not a certificate.")))
        self.summary(document.summary)
        self.notes(document.notes)
        for section in document.sections:
            self.heading(parts.Heading(section.title), 1)
            self.blocks(section.blocks)
        self.notes(document.look.standing)
        self.drawing("closing", self.file)

    def drawing(self, part: str, holder: Any) -> None:
        if picture := self.document.look.pictures.get(part):
            size = Mm(min(picture.width, self.width))
            _picture(
                holder.add_paragraph(),
                base64.b64decode(picture.png),
                picture.description,
                width=size,
            )

    def summary(self, front: parts.Summary) -> None:
        self.facts(parts.Facts((*self.document.particulars.items, *front.scope.items)))
        if self.document.model:
            self.paragraph(parts.Paragraph(self.document.model, quiet=True))
        self.banner(front.banner)
        self.forest(front.forest)
        for line in front.highlights:
            self.card(parts.Card(line.title, line.badge, (parts.Paragraph(line.text),)))
            if line.chart:
                self.rows(line.chart.as_table())
        notes = (bullets for bullets in (front.also_found, front.not_tested) if bullets.items)
        self.blocks([*notes, front.next_step])

    def banner(self, banner: parts.Banner) -> None:
        _badge(self.file.add_heading(level=1), banner.badge).font.size = Pt(18)
        self.blocks([parts.Paragraph(banner.sentence), *banner.paragraphs])

    def blocks(self, blocks: Iterable[parts.Block]) -> None:
        for block in blocks:
            getattr(self, block.kind)(block)

    def heading(self, heading: parts.Heading, level: int = 2) -> Any:
        return self.file.add_heading(_text(heading.text), level)

    def paragraph(self, block: parts.Paragraph) -> Any:
        paragraph = self.file.add_paragraph()
        if block.lead:
            _run(paragraph, f"{block.lead} ", bold=True)
        _run(paragraph, block.text, self.colors["quiet"] * block.quiet)
        return paragraph

    def bullets(self, bullets: parts.Bullets) -> None:
        self.heading(parts.Heading(bullets.title))
        for item in bullets.items:
            self.file.add_paragraph(_text(item), "List Bullet")

    def grid(self, rows: int, shares: Sequence[float], *, headed: bool = True) -> list[list[Any]]:
        """Add an empty table, and return the paragraph of each of its cells."""
        table = self.file.add_table(rows, len(shares), "Table Grid" if headed else None)
        widths = [Mm(self.width * share / sum(shares)) for share in shares]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        style, paragraphs = self.file.styles["Table Text"].style_id, []
        for number, row in enumerate(table.rows):
            marks = ["w:cantSplit", *["w:tblHeader"] * (headed and number == 0)]
            row._tr.get_or_add_trPr().extend(map(OxmlElement, marks))
            paragraphs.append([cell.paragraphs[0] for cell in row.cells])
            for cell, paragraph, width in zip(row.cells, paragraphs[-1], widths, strict=True):
                cell.width, paragraph._p.style = width, style
        return paragraphs

    def facts(self, facts: parts.Facts) -> None:
        cells = self.grid(len(facts.items), (1, 3.5), headed=False)
        for (left, right), (name, value) in zip(cells, facts.items, strict=True):
            _run(left, name, self.colors["quiet"])
            _run(right, value)

    def table(self, table: parts.TableBlock, level: int = 2) -> None:
        self.heading(parts.Heading(table.title), level)
        self.rows(table)

    def chart(self, chart: parts.Chart) -> None:
        self.table(chart.as_table())

    def rows(self, table: parts.TableBlock) -> None:
        shares = [
            3 if index == table.prose else 1 if index else 1.4 for index in range(len(table.head))
        ]
        rows = (tuple(map(parts.Cell, table.head)), *table.rows)
        widths, points = _fit_columns(rows, shares, self.width)
        for row, paragraphs in zip(rows, self.grid(len(rows), widths), strict=True):
            # A row with a remark in place of its findings is short.
            for index, (cell, paragraph) in enumerate(zip(row, paragraphs, strict=False)):
                if index not in (0, table.prose):
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if cell.badge:
                    _badge(paragraph, cell.badge)
                _run(paragraph, " " * bool(cell.badge) + cell.text, bold=row is rows[0] or None)
                if cell.detail:
                    _run(paragraph, f"\n{cell.detail}", self.colors["quiet"])
                for run in paragraph.runs if points < _TABLE_POINTS else ():
                    run.font.size = Pt(points)
        if table.note:
            note = self.paragraph(parts.Paragraph(table.note, quiet=True))
            note.paragraph_format.space_before = Pt(4)

    def forest(self, forest: parts.Forest) -> None:
        """Add the forest plot as tables, with each bar's bounds in figures."""
        self.heading(parts.Heading(forest.title))
        head = (*forest.head, *(f"{axis.title}\n{axis.subtitle}" for axis in forest.axes))
        for part in forest.parts:
            rows = []
            for row in part.rows:
                marks = [
                    parts.Cell(f"{m.value} {m.other}".strip(), m.bounds, m.badge) for m in row.marks
                ]
                cells = marks or [parts.Cell(" ".join(row.remark))]
                rows.append((*map(parts.Cell, (row.name, row.people, row.rate)), *cells))
            title = f"{part.title} {part.subtitle}"
            self.table(parts.TableBlock(title, head, tuple(rows), part.rest), 3)
        bars = say("Where the certificate draws a bar, this copy gives its two ends in figures.")
        note = self.paragraph(parts.Paragraph(f"{bars} {forest.note}", quiet=True))
        note.paragraph_format.space_before = Pt(4)

    def card(self, card: parts.Card) -> None:
        heading = self.heading(parts.Heading(card.title + "\u2003" * bool(card.badge)))
        if card.badge:
            _badge(heading, card.badge)
        self.blocks(card.paragraphs)
        if card.plots:
            rows = self.grid((len(card.plots) + 1) // 2, (1, 1), headed=False)
            for plot, cell in zip(card.plots, (slot for row in rows for slot in row), strict=False):
                _run(cell, f"{plot.title}\n", self.colors["quiet"], bold=True)
                _picture(cell, self.plots[plot], plot.description, width=Mm(self.width / 2 - 5))
            legend = self.file.add_paragraph()
            for role, name in card.legend:
                _run(legend, "▬ ", COLORS[role])
                _run(legend, f"{name}\u2003")

    def notes(self, notes: parts.Notes | None) -> None:
        if notes:
            self.heading(parts.Heading(notes.title), 1)
            self.paragraph(parts.Paragraph(notes.preface, quiet=True))
            self.note_blocks(notes.blocks)

    def note_blocks(self, blocks: Iterable[parts.NoteBlock], style: str | None = None) -> None:
        for block in blocks:
            if isinstance(block, parts.NoteText):
                _spans(self.file.add_paragraph(style=style), block.spans)
            elif isinstance(block, parts.NoteHeading):
                _spans(self.file.add_heading(level=block.level + 1), block.spans)
            elif isinstance(block, parts.NoteCode):
                _spans(self.file.add_paragraph(), (parts.Span(block.text, code=True),))
            elif isinstance(block, parts.NoteQuote):
                self.note_blocks(block.blocks, "Quote")
            elif isinstance(block, parts.NoteList):
                self.note_list(block, nested=bool(style))
            elif isinstance(block, parts.NoteTable):
                cells = self.grid(len(block.rows) + 1, [1] * len(block.head))
                for paragraphs, row in zip(cells, (block.head, *block.rows), strict=True):
                    for paragraph, spans in zip(paragraphs, row, strict=True):
                        _spans(paragraph, spans)
            else:
                self.file.add_paragraph()

    def note_list(self, block: parts.NoteList, *, nested: bool) -> None:
        """Add a list. Its numbers are text, since Word would count on from the list before."""
        depth = " 2" * nested
        for number, item in enumerate(block.items, block.start or 0):
            first = self.file.add_paragraph(
                "" if block.start is None else f"{number}.\t",
                ("List Bullet" if block.start is None else "List") + depth,
            )
            if item and isinstance(item[0], parts.NoteText):
                _spans(first, item[0].spans)
                item = item[1:]
            self.note_blocks(item, "List Continue" + depth)


def _spans(paragraph: Any, spans: parts.Spans) -> None:
    for span, after in zip(spans, (*spans[1:], parts.Span("")), strict=False):
        run = _run(paragraph, span.text, bold=span.strong or None)
        run.italic, run.font.strike = span.emphasis or None, span.struck or None
        if span.code:
            run.font.name = WORD_CODE_FONT
        if span.link not in ("", span.text, after.link):
            _run(paragraph, f" ({span.link})")

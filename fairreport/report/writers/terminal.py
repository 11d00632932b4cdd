"""Page one and further sections, for a terminal. All goes through Text, so no name is markup."""

from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from fairreport.report.document import (
    Badge,
    Banner,
    Block,
    Bullets,
    Card,
    Cell,
    Chart,
    Facts,
    Forest,
    Heading,
    Highlight,
    Mark,
    Paragraph,
    Section,
    Summary,
    TableBlock,
)
from fairreport.report.style import VERDICTS
from fairreport.report.wording.words import without_isolates

_LONGEST_WORD = 24  # A longer one is a name, and may be broken.


def text(words: str, style: str = "") -> Text:
    """Make text that rich does not read as markup."""
    # Many terminals draw direction isolates as boxes.
    return Text(without_isolates(words), style)


def terminal_summary(summary: Summary) -> RenderableType:
    """Lay out an audit's page one."""
    notes = (_bullets(part) for part in (summary.also_found, summary.not_tested) if part.items)
    return Group(
        _facts(summary.scope),
        _banner(summary.banner),
        *_forest(summary.forest),
        *map(_table, summary.tables),
        *map(_highlight, summary.highlights),
        *notes,
        _block(summary.next_step),
    )


def terminal_section(section: Section) -> RenderableType:
    """Lay out a section, without its plots."""
    return Group(Text(), Rule(text(section.title, "bold")), *map(_block, section.blocks))


def _block(block: Block) -> RenderableType:
    match block:
        case Paragraph():
            return Text.assemble("\n", _paragraph(block))
        case Heading():
            return text(f"\n{block.text}", "bold")
        case Bullets():
            return _bullets(block)
        case Facts():
            return Group(Text(), _facts(block))
        case TableBlock():
            return _table(block)
        case Chart():
            return _table(block.as_table())
        case Forest():
            return Group(text(f"\n{block.title}", "bold"), *_forest(block))
        case Card():
            title = Text.assemble("\n", text(block.title, "bold"), " ", _badge(block.badge))
            return Group(title, *map(_paragraph, block.paragraphs))


def _highlight(line: Highlight) -> Text:
    parts = text(f"\n{line.title}:", "bold"), _badge(line.badge), text(line.text)
    return Text(" ").join(part for part in parts if part)


def _paragraph(paragraph: Paragraph) -> Text:
    lead = text(f"{paragraph.lead} " if paragraph.lead else "", "bold")
    return Text.assemble(lead, text(paragraph.text, "dim" if paragraph.quiet else ""))


def _badge(badge: Badge | None) -> Text:
    if badge is None:
        return Text()
    return text(f"{badge.shape} {badge.word}", VERDICTS[badge.verdict].terminal_color)


def _facts(facts: Facts) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    for key, value in facts.items:
        grid.add_row(text(key), text(value))
    return grid


def _banner(banner: Banner) -> Panel:
    color = VERDICTS[banner.badge.verdict].terminal_color
    lines = [text(f"{banner.badge.shape} {banner.badge.word}", f"bold {color}")]
    lines.append(text(banner.sentence))
    lines += [Text.assemble("\n", _paragraph(paragraph)) for paragraph in banner.paragraphs]
    return Panel(Group(*lines), border_style=color)


def _mark(mark: Mark) -> Text:
    verdict = _badge(mark.badge)
    other = text(f"{mark.other}\n" if mark.other else "")
    return Text.assemble(text(mark.value), " ", verdict, "\n", other, text(mark.bounds, "dim"))


def _forest(forest: Forest) -> list[RenderableType]:
    shown: list[RenderableType] = []
    for part in forest.parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        table.add_column(text(forest.head[0]), overflow="fold")
        table.add_column(
            text(f"{forest.head[1]}\n{' '.join(forest.head[2].split())}"), justify="right"
        )
        for axis in forest.axes:
            table.add_column(text(f"{axis.short_title}\n{axis.subtitle}"), overflow="fold")
        for row in part.rows:
            marks = [_mark(mark) for mark in row.marks] or [text("\n".join(row.remark), "dim")]
            table.add_row(text(row.name), text(f"{row.people}\n{row.rate}"), *marks)
        shown += [Text.assemble("\n", text(part.title, "bold"), " ", text(part.subtitle))]
        shown += [table] * bool(part.rows) + [text(part.rest)] * bool(part.rest)
    return shown


def _cell(cell: Cell) -> Text:
    lines = Text(" ").join(part for part in (_badge(cell.badge), text(cell.text)) if part)
    return Text("\n").join(line for line in (lines, text(cell.detail, "dim")) if line)


def _table(content: TableBlock) -> Group:
    note = [text(content.note, "dim")] * bool(content.note)
    return Group(text(f"\n{content.title}", "bold"), _Rows(content), *note)


@dataclass(frozen=True)
class _Rows:
    """A table's rows, in columns if no number would break, and otherwise each as a list."""

    content: TableBlock

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        head = [text(name) for name in self.content.head]
        rows = [[*map(_cell, row)] for row in self.content.rows]
        sizes = [
            [Measurement.get(console, options, cell) for cell in column]
            for column in zip(head, *rows, strict=True)
        ]
        widths = [min(_LONGEST_WORD, max(size.minimum for size in column)) for column in sizes]
        # One more, since rich 13 counts the first column's padding although it draws none.
        spare = options.max_width - sum(widths) - 2 * (len(widths) - 1) - 1
        if spare < 0:
            for name, *cells in rows:
                yield Text.assemble(name, style="bold")
                for key, cell in zip(head[1:], cells, strict=True):
                    yield Text.assemble("  ", key, ": ", Text(", ").join(cell.split()))
            return
        # Spare room goes to the cells before the headings, and to all columns in turn.
        for start in (1, 0):
            wanted = [max((size.maximum for size in c[start:]), default=0) for c in sizes]
            while short := [index for index, width in enumerate(widths) if width < wanted[index]][
                :spare
            ]:
                spare -= len(short)
                widths = [width + (index in short) for index, width in enumerate(widths)]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, (name, width) in enumerate(zip(head, widths, strict=True)):
            words = index in (0, self.content.prose)
            table.add_column(
                name, width=width, overflow="fold", justify="left" if words else "right"
            )
        for row in rows:
            table.add_row(*row)
        yield table


def _bullets(bullets: Bullets) -> Group:
    items = Table.grid(padding=(0, 1))
    items.add_column()
    items.add_column(overflow="fold")
    for item in bullets.items:
        items.add_row("•", text(item))
    return Group(text(f"\n{bullets.title}", "bold"), items)

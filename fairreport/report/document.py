"""The Document: every sentence and rounded number, ready to be laid out. All text is plain."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from fairreport.records.findings import Estimate, Verdict
from fairreport.records.verdicts import ends
from fairreport.report.sections.signatures import SignatureBlock


@dataclass(frozen=True)
class Badge:
    """A verdict, shown by word and shape as well as color."""

    verdict: Verdict
    word: str
    shape: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Words in bold before the text."""
    quiet: bool = False
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Heading:
    text: str
    kind: str = field(default="heading", init=False)


@dataclass(frozen=True)
class Bullets:
    title: str
    items: tuple[str, ...]
    kind: str = field(default="bullets", init=False)


@dataclass(frozen=True)
class Facts:
    items: tuple[tuple[str, str], ...]
    kind: str = field(default="facts", init=False)


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Smaller lines beneath it, such as an interval."""
    badge: Badge | None = None


@dataclass(frozen=True)
class TableBlock:
    """A table. The first column names the row, and the others are aligned as numbers."""

    title: str
    head: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    prose: int | None = None
    """The index of a column that holds sentences or long names, and so is wide and aligned left."""
    kind: str = field(default="table", init=False)


@dataclass(frozen=True)
class Series:
    role: Literal["group", "reference"]
    x: tuple[float, ...]
    """For a histogram, the bin edges."""
    y: tuple[float, ...]
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    """Infinite where there is no bound."""

    @classmethod
    def of_estimates(cls, points: Iterable[tuple[float, Estimate | None]]) -> "Series":
        """Make a series from pairs of x and estimate, skipping those without an interval."""
        known = [
            (x, point.estimate, *ends(point.interval))
            for x, point in points
            if point and point.interval and point.estimate is not None
        ]
        return cls("group", *(zip(*known, strict=True) if known else ((), ())))


@dataclass(frozen=True)
class Plot:
    """A plot's data and labels. Users' names are kept out of it, and stand in the legend."""

    style: Literal["histogram", "gap", "curve", "timeline", "calibration"]
    title: str
    description: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    cutoff: float | None = None
    band: tuple[float, float] | None = None
    ticks: tuple[tuple[float, str], ...] = ()
    """For a timeline, the dates along it."""
    shaded: tuple[tuple[float, float], ...] = ()
    """For a timeline, the stretches in which an alarm stood."""


@dataclass(frozen=True)
class Card:
    """A heading, sentences and plots that stay together on one page."""

    title: str
    badge: Badge | None
    paragraphs: tuple[Paragraph, ...]
    plots: tuple[Plot, ...] = ()
    legend: tuple[tuple[str, str], ...] = ()
    """The role and name of each series."""
    kind: str = field(default="card", init=False)


@dataclass(frozen=True)
class Axis:
    """An axis of the forest plot. Positions along it run from 0 to 1."""

    title: str
    short_title: str
    subtitle: str
    ticks: tuple[tuple[float, str], ...]
    band: tuple[float, float] | None
    parity: float


@dataclass(frozen=True)
class Bar:
    low: float
    point: float | None
    high: float
    runs_on: bool
    """The bar continues past the end of the axis."""
    provisional: bool
    """The bounds cannot support `within`, so the bar is dashed."""


@dataclass(frozen=True)
class Mark:
    """One finding in the forest plot."""

    value: str
    badge: Badge
    bar: Bar | None
    bounds: str
    other: str = ""
    """The raw figure beside an adjusted one, or the linear estimate beside the weighted one."""


@dataclass(frozen=True)
class ForestRow:
    name: str
    people: str
    headcount: str
    """The same number with its noun."""
    rate: str
    marks: tuple[Mark, ...]
    remark: tuple[str, ...] = ()
    """A verdict and its reason, in place of the marks when there are none."""
    index: int = 0
    """Of its comparison among all of the audit's, by which the panel opens it."""


@dataclass(frozen=True)
class ForestPart:
    title: str
    subtitle: str
    rows: tuple[ForestRow, ...]
    rest: str = ""
    """Under the last part, a count of all the rows that are not shown, by verdict."""


@dataclass(frozen=True)
class Forest:
    title: str
    head: tuple[str, str, str]
    axes: tuple[Axis, ...]
    parts: tuple[ForestPart, ...]
    note: str
    kind: str = field(default="forest", init=False)


@dataclass(frozen=True)
class ChartItem:
    """One named row or period of a chart. Positions run from 0 to 1."""

    name: str
    value: str
    detail: str = ""
    badge: Badge | None = None
    solid: tuple[float, float] | None = None
    """The two ends of a solid bar."""
    bar: Bar | None = None
    """A likely range, which needs a badge."""
    bounds: str = ""
    """That range in figures."""
    band: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """A chart whose names and figures are set as text, so that they may be in any script."""

    layout: Literal["rows", "periods"]
    title: str
    head: tuple[str, str]
    """What the names and the values are, where it is shown as a table."""
    items: tuple[ChartItem, ...]
    note: str = ""
    kind: str = field(default="chart", init=False)

    def as_table(self) -> TableBlock:
        """Return the same content for a format that has no drawings."""
        rows = tuple(
            (Cell(item.name, item.detail), Cell(item.value, item.bounds, item.badge))
            for item in self.items
        )
        return TableBlock(self.title, self.head, rows, self.note)


Block = Paragraph | Heading | Bullets | Facts | TableBlock | Card | Forest | Chart


@dataclass(frozen=True)
class Banner:
    badge: Badge
    sentence: str
    paragraphs: tuple[Paragraph, ...]


@dataclass(frozen=True)
class Highlight:
    """A line on page one about a review, or about another audit of the certificate."""

    title: str
    text: str
    badge: Badge | None = None
    chart: Chart | None = None
    leads: bool = False
    """It is the answer that was asked for, so it stands in the verdict's box."""


@dataclass(frozen=True)
class Summary:
    """What stands alone on page one."""

    scope: Facts
    banner: Banner
    forest: Forest
    also_found: Bullets
    """It is left out if it has no items."""
    not_tested: Bullets
    next_step: Paragraph
    highlights: tuple[Highlight, ...] = ()
    tables: tuple[TableBlock, ...] = ()
    """Further verdicts that count toward the banner's, where no later page has them."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Span:
    """A run of the analyst's text in one style. A lone newline breaks the line."""

    text: str
    strong: bool = False
    emphasis: bool = False
    struck: bool = False
    code: bool = False
    link: str = ""


Spans = tuple[Span, ...]


@dataclass(frozen=True)
class NoteText:
    spans: Spans
    kind: str = field(default="text", init=False)


@dataclass(frozen=True)
class NoteHeading:
    spans: Spans
    level: int
    """From 1 to 4 within the notes, and at most one deeper than the heading before."""
    kind: str = field(default="heading", init=False)


@dataclass(frozen=True)
class NoteCode:
    text: str
    kind: str = field(default="code", init=False)


@dataclass(frozen=True)
class NoteRule:
    kind: str = field(default="rule", init=False)


@dataclass(frozen=True)
class NoteList:
    items: tuple[tuple["NoteBlock", ...], ...]
    start: int | None
    """The first number, or None for bullets."""
    kind: str = field(default="list", init=False)


@dataclass(frozen=True)
class NoteQuote:
    blocks: tuple["NoteBlock", ...]
    kind: str = field(default="quote", init=False)


@dataclass(frozen=True)
class NoteTable:
    head: tuple[Spans, ...]
    rows: tuple[tuple[Spans, ...], ...]
    aligns: tuple[str, ...]
    """For each column: left, center or right."""
    kind: str = field(default="table", init=False)


# Apart from Block, so that the analyst's text can never take the form of a finding.
NoteBlock = NoteText | NoteHeading | NoteCode | NoteRule | NoteList | NoteQuote | NoteTable


@dataclass(frozen=True)
class Notes:
    title: str
    preface: str
    label: str
    """Stays in sight however long the notes run."""
    blocks: tuple[NoteBlock, ...]


@dataclass(frozen=True)
class Captions:
    """The words around the content."""

    file: str
    number: str
    footer: str
    page: str
    """With the slots {page} and {pages}, which only the typesetter can fill."""
    logo: str
    record: str


@dataclass(frozen=True)
class Picture:
    png: str
    """In base64."""
    description: str
    width: float
    """In millimeters."""


@dataclass(frozen=True)
class Look:
    """What an issuer's theme adds or replaces."""

    header: str
    footer: str
    standing: Notes | None
    colors: dict[str, str]
    family: str
    """A key of the theme's FAMILIES, or empty."""
    fonts: dict[str, tuple[str, ...]]
    """For the text and the headings, as the record stores them."""
    pictures: dict[str, Picture]


@dataclass(frozen=True)
class Document:
    kicker: str
    title: str
    author: str
    serial: str
    captions: Captions
    particulars: Facts
    model: str
    """The line that names the model's file or address, or empty."""
    summary: Summary
    """Page one. Its verdict is that of the whole certificate."""
    signatures: SignatureBlock
    notes: Notes | None
    sections: tuple[Section, ...]
    contents: str
    """The title of the table of contents. Empty if the certificate is too short to need one."""
    logo: str
    """A PNG in base64, or empty."""
    accent: str
    title_color: str
    paper: str
    """A key of the theme's PAPERS. If it is empty, a PDF is A4 and a browser chooses for itself."""
    look: Look

    @property
    def banner(self) -> Banner:
        return self.summary.banner

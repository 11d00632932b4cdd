"""The look of HTML, PDF, plots, email, terminal and panel: colors, fonts, shapes and templates."""

from dataclasses import dataclass
from pathlib import Path

from fairreport.records.findings import Verdict
from fairreport.themes.record import LEAST_CONTRAST, luminance

DEFAULT_ACCENT = "#1f3a5f"
# The report's sentences call the band "shaded green".
COLORS = {
    "ink": "#1b2430",
    "quiet": "#566070",
    "rule": "#d5d9df",
    "wash": "#f3f5f7",
    "band": "#d9ece4",
    "paper": "#ffffff",
    "desk": "#e9ecf0",
    "group": "#2b6cb0",
    "reference": "#8a929c",
    "grid": "#e3e6ea",
    "axis": "#b6bcc5",
}
DARK_COLORS = {
    "ink": "#e8ebef",
    "quiet": "#aab2bd",
    "rule": "#41464e",
    "wash": "#24282e",
    "band": "#1f4137",
    "paper": "#111111",
    "title": "#9dbfe8",
}
PANEL_COLORS = {"action": "#1f5fa8", "warning": "#d99a1f", "border": "#a9b0ba"}
DARK_PANEL_COLORS = {"action": "#86b8f5", "border": "#646c77", "group": "#6aa9f0"}
SCREEN_FONTS = {
    "text": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif",
    "heading": "Charter, 'Bitstream Charter', 'Iowan Old Style', Cambria, Georgia, serif",
    "code": "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
    "shape": "'DejaVu Sans', 'Segoe UI Symbol', sans-serif",
}
# Typst and matplotlib carry these, so that a PDF is the same on every machine.
PDF_FONTS = {
    "text": ("Libertinus Serif", "DejaVu Sans"),
    "code": ("DejaVu Sans Mono", "DejaVu Sans"),
}
# A theme's choice of the built-in font: in a PDF, on a screen, and in Word.
FAMILIES = {
    "serif": (PDF_FONTS["text"], SCREEN_FONTS["heading"], "Cambria"),
    "sans": (("DejaVu Sans", "Libertinus Serif"), SCREEN_FONTS["text"], "Calibri"),
}
WORD_CODE_FONT = "Consolas"
# Width and height in millimeters.
PAPERS = {"a4": (210, 297), "letter": (215.9, 279.4)}

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they stand beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"


@dataclass(frozen=True)
class VerdictLook:
    """The colors and the shape that mark one verdict."""

    color: str
    dark_color: str
    terminal_color: str
    glyph: str
    corners: tuple[tuple[float, float], ...] = ()
    """The glyph as a drawing, around the center of a square of side 10. No corners is a circle."""
    hollow: bool = False


_TRIANGLE = (0, -5.5), (5.5, 4), (-5.5, 4)
_DIAMOND = (0, -5.8), (5.8, 0), (0, 5.8), (-5.8, 0)
VERDICTS = {
    Verdict.WITHIN: VerdictLook("#12664f", "#63d1ad", "green", "●"),
    Verdict.OUTSIDE: VerdictLook("#a82a22", "#ff9088", "red", "▲", _TRIANGLE),
    Verdict.INCONCLUSIVE: VerdictLook("#8a5a00", "#eab957", "yellow", "◆", _DIAMOND),
    Verdict.NOT_ASSESSED: VerdictLook(
        COLORS["quiet"], DARK_COLORS["quiet"], "default", "○", hollow=True
    ),
}


def darken_for_text(color: str) -> str:
    """Darken a color until text in it meets WCAG AA on white."""
    while 1.05 / (luminance(color) + 0.05) < LEAST_CONTRAST:
        color = "#" + bytes(int(channel * 0.95) for channel in bytes.fromhex(color[1:])).hex()
    return color

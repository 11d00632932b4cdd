"""A record's theme as part of a Document, and its fonts as the writers need them."""

import base64
import hashlib
from dataclasses import replace

from fairreport.errors import InputError
from fairreport.report.document import Look, Notes, Picture
from fairreport.report.sections.notes import analyst_notes
from fairreport.report.wording.translation import say
from fairreport.report.wording.words import safe_text
from fairreport.themes.fonts import Face, rebuild_font
from fairreport.themes.record import Drawing, Theme, png_size

# The space that each template may fill, in millimeters.
TEMPLATE_WIDTH = 176
TEMPLATE_HEIGHTS = {"letterhead": 25, "footer": 10, "closing": 200}
_COLORS = {"text": "ink", "muted": "quiet", "shade": "wash", "lines": "rule"}


def look_of(theme: Theme | None) -> Look:
    """Convert a record's theme to the Look of a Document."""
    theme = theme or Theme.model_validate({})
    fonts = {"text": theme.fonts.text, "heading": theme.fonts.heading or theme.fonts.text}
    return Look(
        header=safe_text(theme.header),
        footer=safe_text(theme.footer),
        standing=_standing_text(theme.standing_text) if theme.standing_text else None,
        colors={_COLORS[name]: value for name, value in theme.colors if value},
        family=theme.fonts.family or "",
        fonts={role: stored for role, stored in fonts.items() if stored},
        pictures={part: _picture(part, drawing) for part, drawing in theme.drawings.items()},
    )


def _standing_text(markdown: str) -> Notes | None:
    """Lay out the issuer's standing text as a block of notes."""
    notes = analyst_notes(markdown)
    return notes and replace(
        notes,
        title=say("From the issuer"),
        preface=say("This is the issuer’s standing text. It changes no verdict and no caveat."),
        label=say("The issuer’s own words"),
    )


def _picture(part: str, drawing: Drawing) -> Picture:
    width, height = png_size(drawing.png)
    description = safe_text(drawing.text) or say("A drawing from the issuer’s theme")
    return Picture(
        drawing.png,
        description,
        round(min(TEMPLATE_WIDTH, TEMPLATE_HEIGHTS[part] * width / height), 2),
    )


def rebuild_faces(stored: tuple[str, ...]) -> tuple[str, list[Face]]:
    """Rebuild a record's fonts, and return their family name and their faces.

    The name is a hash, so it can never replace a built-in font.
    """
    family = f"Theme{hashlib.sha256(''.join(stored).encode()).hexdigest()[:12]}x"
    try:
        return family, [
            rebuild_font(base64.b64decode(font), family, stored=True) for font in stored
        ]
    except ValueError as error:
        raise InputError(
            f"A font of this certificate's theme cannot be used: {error}. "
            "Ask its issuer for a new copy."
        ) from None

"""A record's theme as part of a Document, and its fonts as the writers need them."""

import base64
import hashlib
from dataclasses import replace

from fairreport.errors import InputError
from fairreport.report.document import Look, Notes, Picture
from fairreport.report.sections.notes import analyst_notes
from fairreport.report.wording.translation import say
from fairreport.report.wording.words import shown
from fairreport.themes.fonts import Face, rebuilt
from fairreport.themes.record import Drawing, Theme, pixels

# In millimeters, the room that each template has.
WIDTH = 176
HEIGHTS = {"letterhead": 25, "footer": 10, "closing": 200}
_COLORS = {"text": "ink", "muted": "quiet", "shade": "wash", "lines": "rule"}


def look_of(theme: Theme | None) -> Look:
    theme = theme or Theme.model_validate({})
    fonts = {"text": theme.fonts.text, "heading": theme.fonts.heading or theme.fonts.text}
    return Look(
        header=shown(theme.header),
        footer=shown(theme.footer),
        standing=_standing(theme.standing_text) if theme.standing_text else None,
        colors={_COLORS[name]: value for name, value in theme.colors if value},
        family=theme.fonts.family or "",
        fonts={role: stored for role, stored in fonts.items() if stored},
        pictures={part: _picture(part, each) for part, each in theme.drawings.items()},
    )


def _standing(markdown: str) -> Notes | None:
    notes = analyst_notes(markdown)
    return notes and replace(
        notes,
        title=say("From the issuer"),
        preface=say("This is the issuer’s standing text. It changes no verdict and no caveat."),
        label=say("The issuer’s own words"),
    )


def _picture(part: str, drawing: Drawing) -> Picture:
    width, height = pixels(drawing.png)
    description = shown(drawing.text) or say("A drawing from the issuer’s theme")
    return Picture(drawing.png, description, round(min(WIDTH, HEIGHTS[part] * width / height), 2))


def faces(stored: tuple[str, ...]) -> tuple[str, list[Face]]:
    """A family's name and styles. The name is ours, so it can never replace a built-in font."""
    family = f"Theme{hashlib.sha256(''.join(stored).encode()).hexdigest()[:12]}x"
    try:
        return family, [rebuilt(base64.b64decode(each), family, stored=True) for each in stored]
    except ValueError as error:
        raise InputError(
            f"A font of this certificate's theme cannot be used: {error}. "
            "Ask its issuer for a new copy."
        ) from None

"""A theme as a record holds it: colors, text, a logo and outlines of letters, and no code.

The limits are part of the record, so they bind a received certificate as much as a new one.
"""

import base64
import io
import os
import re
import struct
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fairreport.settings.base import Record

Paper = Literal["a4", "letter"]
Part = Literal["letterhead", "footer", "closing"]
# The fields of a certificate that a template is given.
DRAWN_FROM: Final = ("system", "issuer", "period", "issued_at", "valid_until", "language")
LONGEST_FONT: Final = 700_000
LONGEST_DRAWING: Final = 2_000_000
LEAST_CONTRAST: Final = 4.5
# The luminance of the darkest background that any text stands on.
_DARKEST_BACKGROUND = 0.8
_MOST_PIXELS = 3_000

_LARGEST_LOGO = (900, 240)
_MOST_LOGO_PIXELS = 40_000_000
LONGEST_LOGO = 1_500_000


def parse_color(value: Any) -> str:
    """Normalize a hex color to the form #1f3a5f."""
    digits = value.strip().removeprefix("#").lower() if isinstance(value, str) else ""
    if not re.fullmatch("([0-9a-f]{3}){1,2}", digits):
        raise ValueError("it should be a color written as #1f3a5f")
    return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))


def luminance(written: str) -> float:
    """Compute the relative luminance of a hex color, as WCAG defines it."""
    shares = (channel / 255 for channel in bytes.fromhex(written[1:]))
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _require_dark(written: str) -> str:
    if (_DARKEST_BACKGROUND + 0.05) / (luminance(written) + 0.05) < LEAST_CONTRAST:
        raise ValueError("text in it would be hard to read. Use #666666 or a darker color")
    return written


def _require_light(written: str) -> str:
    if luminance(written) < _DARKEST_BACKGROUND:
        raise ValueError("text on it would be hard to read. Use #e8e8e8 or a lighter color")
    return written


def png_size(png: str) -> tuple[int, int]:
    """Read the width and height from the header of a PNG in base64."""
    width, height = struct.unpack(">II", base64.b64decode(png[:32])[16:])
    return width, height


def _require_modest_size(png: str) -> str:
    if len(png) % 4 or not all(0 < side <= _MOST_PIXELS for side in png_size(png)):
        raise ValueError(f"it should be a PNG of at most {_MOST_PIXELS} pixels a side")
    return png


Color = Annotated[str, BeforeValidator(parse_color)]
Font = Annotated[str, Field(max_length=LONGEST_FONT, pattern="^[A-Za-z0-9+/]+=*$")]


class Colors(Record):
    """The paper and the verdicts keep their own."""

    text: Annotated[Color, AfterValidator(_require_dark)] | None = None
    muted: Annotated[Color, AfterValidator(_require_dark)] | None = None
    shade: Annotated[Color, AfterValidator(_require_light)] | None = None
    lines: Color | None = None


class Fonts(Record):
    family: Literal["serif", "sans"] | None = None
    """The built-in font. Verdicts and caveats are always set in it."""
    text: tuple[Font, ...] = Field((), max_length=4)
    """TrueType files in base64, one for each style."""
    heading: tuple[Font, ...] = Field((), max_length=4)


class Drawing(Record):
    """What a template drew when the certificate was issued."""

    png: Annotated[
        str,
        Field(max_length=LONGEST_DRAWING, pattern="^iVBORw0KGgo[A-Za-z0-9+/]{21,}={0,2}$"),
        AfterValidator(_require_modest_size),
    ]
    text: str = Field(max_length=5_000)
    """Its words, for those who cannot see it."""


class Theme(Record):
    header: str = Field("", max_length=100)
    footer: str = Field("", max_length=200)
    standing_text: str = Field("", max_length=10_000)
    """In Markdown."""
    colors: Colors = Field(default_factory=lambda: Colors())
    fonts: Fonts = Field(default_factory=lambda: Fonts())
    drawings: dict[Part, Drawing] = {}  # noqa: RUF012


def encoded_logo(given: Any) -> str:
    """Convert a logo's path or bytes to a small PNG in base64, without its metadata."""
    from PIL import Image, ImageOps

    if not isinstance(given, bytes | str | os.PathLike):
        raise ValueError("it should be the path of a PNG or JPEG file")
    source = io.BytesIO(given) if isinstance(given, bytes) else Path(given).expanduser()
    try:
        with Image.open(source, formats=("PNG", "JPEG")) as opened:
            if opened.width * opened.height > _MOST_LOGO_PIXELS:
                raise ValueError("the picture is too large; scale it down")
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except FileNotFoundError:
        raise ValueError("there is no such file") from None
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("it should be a whole PNG or JPEG file") from None
    picture.thumbnail(_LARGEST_LOGO)
    picture.info.clear()
    out = io.BytesIO()
    picture.save(out, "PNG")
    return base64.b64encode(out.getvalue()).decode()

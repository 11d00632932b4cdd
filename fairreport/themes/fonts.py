"""Rebuilding a theme's font from the outlines of its letters.

Nothing else is carried over: no hinting program, substitution, offset or color, any of which could
make a page show other words than it holds, or paint over them.
"""

import io
import string
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

# Latin, Greek, Cyrillic, and the signs of a certificate. Other scripts use the built-in fonts.
_CHARACTERS = (
    *range(0x20, 0x7F),
    *range(0xA0, 0x250),
    *range(0x384, 0x460),
    *range(0x2010, 0x2027),
    *(0x2081, 0x2082, 0x20AC, 0x2212),
)
_REQUIRED_CHARACTERS = string.ascii_letters + string.digits
_NO_EMBEDDING = 0x0302  # The bits of fsType for restricted, not to be subset, and bitmaps only.
_NOTICES = {"copyright": 0, "licenseDescription": 13}
_MOST_POINTS = 1_000


@dataclass(frozen=True)
class Face:
    """One style of a font family, as a TrueType file."""

    content: bytes
    weight: int
    italic: bool


@lru_cache(maxsize=16)
def rebuild_font(content: bytes, family: str, *, stored: bool = False) -> Face:
    """Build a plain TrueType font from a font file. Raise ValueError with the reason if unfit.

    A `stored` font, which comes from a record, must be plain already.
    """
    from fontTools.ttLib import TTFont

    try:
        if stored and not content.startswith(b"\0\1\0\0"):
            raise _UnfitError("it is not a TrueType font")
        return _build_font(TTFont(io.BytesIO(content), fontNumber=0), family, stored)
    except _UnfitError:
        raise
    except Exception:  # A damaged font can raise nearly anything.
        raise ValueError("it should be a whole .ttf or .otf file") from None


class _UnfitError(ValueError):
    pass


def _build_font(font: Any, family: str, stored: bool) -> Face:
    from fontTools.fontBuilder import FontBuilder

    if font["OS/2"].fsType & _NO_EMBEDDING:
        raise _UnfitError("its license does not let it be embedded")
    em, italic = font["head"].unitsPerEm, bool(font["OS/2"].fsSelection & 1)
    weight = min(max(font["OS/2"].usWeightClass, 100), 900)
    glyphs, metrics = _copy_glyphs(font, stored)
    builder = FontBuilder(em)
    builder.updateHead(created=0x7C25B080, modified=0x7C25B080, macStyle=2 * italic)  # 1970
    builder.font.recalcTimestamp = False
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({int(name[3:], 16): name for name in glyphs if name != ".notdef"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    rise, fall = round(0.9 * em), round(0.25 * em)
    builder.setupHorizontalHeader(ascent=rise, descent=-fall)
    style = f"{weight}{'Italic' * italic}"
    notices = {key: font["name"].getDebugName(name_id) for key, name_id in _NOTICES.items()}
    names = {"familyName": family, "styleName": style, "psName": f"{family}-{style}"}
    builder.setupNameTable(names | {k: v[:5000] for k, v in notices.items() if v}, mac=False)
    builder.setupOS2(
        usWeightClass=weight,
        fsSelection=1 if italic else 0x40,
        fsType=font["OS/2"].fsType & 0x000C,
        sTypoAscender=rise,
        sTypoDescender=-fall,
        usWinAscent=rise,
        usWinDescent=fall,
        sCapHeight=round(0.68 * em),
        sxHeight=round(0.48 * em),
    )
    builder.setupPost(keepGlyphNames=False)
    out = io.BytesIO()
    builder.save(out)
    return Face(out.getvalue(), weight, italic)


def _copy_glyphs(font: Any, stored: bool) -> tuple[dict[str, Any], dict[str, tuple[int, int]]]:
    """Copy the glyphs that a certificate may need, with their widths and side bearings."""
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.recordingPen import DecomposingRecordingPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    if stored and {"CFF ", "CFF2", "VARC", "fvar"} & set(font.keys()):
        raise _UnfitError("it holds more than plain outlines")
    em, names, source = font["head"].unitsPerEm, font.getBestCmap() or {}, font.getGlyphSet()
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (em // 2, 0)}
    for code in (character for character in _CHARACTERS if character in names):
        if stored:
            outline = font["glyf"][names[code]]
            if outline.isComposite() or len(getattr(outline, "coordinates", ())) > _MOST_POINTS:
                raise _UnfitError("it holds more than plain outlines")
        drawn, pen = DecomposingRecordingPen(source), TTGlyphPen(None)
        source[names[code]].draw(drawn)
        drawn.replay(pen if "glyf" in font else Cu2QuPen(pen, em / 1000, reverse_direction=True))
        glyph, width = pen.glyph(), round(source[names[code]].width)
        box = glyph.coordinates.calcIntBounds()
        if len(glyph.coordinates) <= _MOST_POINTS and _is_glyph_fit(chr(code), box, width, em):
            glyphs[f"uni{code:04X}"], metrics[f"uni{code:04X}"] = glyph, (width, box[0])
    for character in _REQUIRED_CHARACTERS:
        if f"uni{ord(character):04X}" not in glyphs:
            raise _UnfitError(f"its {character} is missing, blank, too small or too large")
    return glyphs, metrics


def _is_glyph_fit(character: str, box: tuple[int, ...], width: int, em: int) -> bool:
    """Tell whether a glyph is large enough to see, and keeps to its own place in the line."""
    left, low, right, high = (side / em for side in box)
    least = 0 if character.isspace() else 0.3 if character in _REQUIRED_CHARACTERS else 0.02
    return (
        0.1 <= width / em <= 1.6
        and high - low >= least
        and left >= -0.4
        and right <= width / em + 0.4
        and low >= -0.45
        and high <= 1.2
    )

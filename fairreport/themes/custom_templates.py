"""A theme's templates, run once by their owner and kept from imitating a verdict.

The record keeps only what they drew. So nobody who receives it runs them, and each is confined to
a place of its own, away from the verdict and the caveats.
"""

import base64
import io
import json
import re
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any

import pypdf
import typst

from fairreport.errors import InputError, quoted, visible
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Verdict
from fairreport.report.style import DEFAULT_ACCENT, TEMPLATES
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.translation import language, use_language
from fairreport.report.wording.words import headline_badge, safe_text
from fairreport.report.writers.pdf import fonts_of, typst_theme
from fairreport.themes.look import TEMPLATE_HEIGHTS, TEMPLATE_WIDTH, look_of
from fairreport.themes.record import DRAWN_FROM, LONGEST_DRAWING, Drawing, png_size

# "Within the limits of the law" is another phrase. "Within the limits." still reads as a verdict.
_OF_SOMETHING_ELSE = r"(?![^\W\d]+ +[^\W\d])"

_PIXELS_AN_INCH = 300


def _require_no_verdict(place: str, text: str, *, drawn: bool = False) -> None:
    """Refuse a theme's text if it contains the words of a verdict.

    Text may use them in a longer phrase. A drawing may not, since it could set the rest of the
    phrase too small to see.
    """
    for word in (headline_badge(verdict).word for verdict in Verdict):
        letters = r"[\W_]*".join(re.findall(r"\w", _fold_letters(word)))
        if re.search(letters + ("" if drawn else _OF_SOMETHING_ELSE), _fold_letters(text)):
            raise InputError(
                f"The theme's {place} says {quoted(word)} or nearly that, which a reader would "
                "take for the verdict. Use other words."
            )


def _fold_letters(text: str) -> str:
    """Strip text of case, accents and decorative forms of letters."""
    parts = unicodedata.normalize("NFKD", text).casefold()
    return "".join(part for part in parts if not unicodedata.combining(part))


def draw_templates(certificate: CertificateRecord, folder: Path | None) -> CertificateRecord:
    """Draw a theme's templates into the record, and refuse any text that imitates a verdict."""
    theme = certificate.theme
    assert theme
    parts = [part for part in TEMPLATE_HEIGHTS if folder and (folder / f"{part}.typ").is_file()]
    with use_language(certificate.language):
        drawings = {
            part: _draw_template(certificate, folder / f"{part}.typ") for part in parts if folder
        }
    for name in ("en", certificate.language):
        with use_language(name):
            _require_no_verdict("header", theme.header)
            _require_no_verdict("footer", theme.footer)
            for part in sorted(drawings.keys() - {"closing"}):
                _require_no_verdict(f"{part}.typ", drawings[part].text, drawn=True)
    theme = theme.model_copy(update={"drawings": theme.drawings | drawings})
    return certificate.model_copy(update={"theme": theme})


def _draw_template(certificate: CertificateRecord, path: Path) -> Drawing:
    """Run one Typst template, and return its picture and its text."""
    place, look = f"The template {quoted(path)}", look_of(certificate.theme)
    stated = {key: getattr(certificate, key) or "" for key in DRAWN_FROM}
    inputs = {k: safe_text(v) if isinstance(v, str) else long_date(v) for k, v in stated.items()}
    inputs |= {
        "accent": certificate.accent or DEFAULT_ACCENT,
        "language": language().tag,
        "theme": typst_theme(certificate, look),
    }
    part = {"file": path.name, "width": TEMPLATE_WIDTH, "lang": language().locale.language}
    try:
        with fonts_of(look) as fonts:
            compiled: Any = partial(
                typst.compile,
                (TEMPLATES / "pdf" / "part.typ").read_bytes(),
                root=path.parent,
                font_paths=fonts,
                sys_inputs={**inputs, "part": json.dumps(part)},
            )
            page, *more = pypdf.PdfReader(io.BytesIO(compiled())).pages
            width, height = (float(side) * 25.4 / 72 for side in page.mediabox[2:])
            if (
                more
                or round(width) > TEMPLATE_WIDTH
                or round(height, 1) > TEMPLATE_HEIGHTS[path.stem]
            ):
                raise InputError(
                    f"{place} takes more than its room, one page of {TEMPLATE_WIDTH} by "
                    f"{TEMPLATE_HEIGHTS[path.stem]} mm. Make it smaller."
                )
            png = base64.b64encode(compiled(format="png", ppi=_PIXELS_AN_INCH)).decode()
    except typst.TypstError as error:
        raise InputError(f"{place} has a mistake: {visible(error.message)}.") from None
    if len(png) > LONGEST_DRAWING or not all(png_size(png)):
        raise InputError(f"{place} draws a picture of over 1.5 MB. Use fewer photographs.")
    return Drawing(png=png, text=" ".join(page.extract_text().split())[:5_000])

"""A Document as a tagged PDF/A-3b, set by Typst, with the record attached."""

import base64
import dataclasses
import hashlib
import io
import json
import platform
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import matplotlib
import typst
from matplotlib import ft2font

from fairreport import progress
from fairreport.errors import OutputError
from fairreport.records.certificate import CertificateRecord
from fairreport.records.loading import ATTACHMENT
from fairreport.report.build import build_document
from fairreport.report.document import Document, Look, Plot
from fairreport.report.sections.signatures import SignerBlock, signature_block
from fairreport.report.style import (
    COLORS,
    DEFAULT_ACCENT,
    FAMILIES,
    PAPERS,
    PDF_FONTS,
    TEMPLATES,
    VERDICTS,
)
from fairreport.report.wording.translation import catalog_files, language, use_language
from fairreport.report.writers.plots import svg
from fairreport.themes.look import look_of, rebuild_faces
from fairreport.version import __version__

_NO_GLYPH = re.compile(r'the text `?"(.*?)"`? could not be displayed', re.S)
# All that shape the PDF. One that is missing here could make `verify` fail an honest file.
_LIBRARIES = ("typst", "matplotlib", "numpy", "babel", "markdown-it-py", "fonttools", "pydantic")
_FONT_FILES = [
    Path(matplotlib.get_data_path(), "fonts", "ttf", name)
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")
]


@progress.display("Writing the PDF")
def certificate_pdf(certificate: CertificateRecord, places: int = 0) -> bytes:
    """Draw a certificate: an unsigned copy, or one to be signed, with `places` for its signers."""
    attached = {"record": certificate.to_json(), "attachment": ATTACHMENT}
    with use_language(certificate.language):
        foot = signature_block(certificate, places)
        document = dataclasses.replace(build_document(certificate), signatures=foot)
        pdf = typeset("pdf/certificate.typ", document, certificate, **attached)
    if certificate.theme:
        _require_verdict_on_page_one(pdf, document)
    return pdf


def signer_pdf(
    block: SignerBlock, certificate: CertificateRecord, size: tuple[float, float]
) -> bytes:
    """Draw one signer's block on a page of the given size in points."""
    return typeset("pdf/signer.typ", block, certificate, size=json.dumps(size))


def _require_verdict_on_page_one(pdf: bytes, document: Document) -> None:
    import pypdf

    lines = pypdf.PdfReader(io.BytesIO(pdf)).pages[0].extract_text().splitlines()
    if "".join(document.banner.badge.word.split()) not in ("".join(line.split()) for line in lines):
        raise OutputError(
            "With this theme the verdict does not fit on page one. Use a narrower font, or a "
            "smaller letterhead."
        )


def typeset(template: str, document: object, certificate: CertificateRecord, **more: str) -> bytes:
    """Set a document with a Typst template, in the certificate's theme and with its date.

    `more` are further inputs of the template.
    """
    content = json.dumps(document, default=_to_json_object, ensure_ascii=False)
    compiled = partial(_compile, template, certificate, more)
    try:
        # The machine's own fonts are a second resort, since they make the bytes depend on it.
        for system_fonts in (False, True):
            try:
                return compiled(content, system_fonts)
            except typst.TypstError as error:
                if not _NO_GLYPH.search(error.message):
                    raise
        return compiled(_spell_out_missing_glyphs(content), system_fonts=True)
    except typst.TypstError as error:
        raise OutputError(
            f"The PDF could not be made: {error.message}. HTML and JSON can still be written."
        ) from None


def _to_json_object(part: Any) -> dict[str, Any]:
    """Convert a part of a Document for JSON, drawing a plot as SVG."""
    if isinstance(part, Plot):
        drawing = svg(part, repr(PDF_FONTS["text"][0]))
        return {"title": part.title, "description": part.description, "svg": drawing}
    return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}


@contextmanager
def fonts_of(look: Look | None = None, *, system_fonts: bool = False) -> Iterator[typst.Fonts]:
    """Provide Typst with the built-in fonts and a theme's own, in a temporary folder.

    Typst takes only whole folders, and matplotlib's has a font that draws a box for anything.
    """
    with TemporaryDirectory() as folder:
        for path in _FONT_FILES:
            shutil.copyfile(path, Path(folder, path.name))
        for family, styles in map(rebuild_faces, look.fonts.values() if look else ()):
            for number, face in enumerate(styles):
                Path(folder, f"{family}{number}.ttf").write_bytes(face.content)
        yield typst.Fonts(include_system_fonts=system_fonts, font_paths=[folder])


def typst_theme(certificate: CertificateRecord, look: Look) -> str:
    """Write the colors, fonts and paper as JSON for a Typst template.

    `text` is the built-in font, which `body` and `heading` fall back on.
    """
    built_in = FAMILIES[look.family or "serif"][0]
    themed = {role: (rebuild_faces(stored)[0], *built_in) for role, stored in look.fonts.items()}
    fonts = {"body": themed.get("text", built_in), "heading": themed.get("heading", built_in)}
    theme = {
        "colors": {**COLORS, **look.colors, "accent": DEFAULT_ACCENT},
        "fonts": {**PDF_FONTS, "text": built_in, **fonts},
        "wide_letters": look.family == "sans",
        "verdicts": VERDICTS,
        "paper": PAPERS[certificate.paper or "a4"],
    }
    return json.dumps(theme, default=_to_json_object)


def plot_pictures(plots: Sequence[Plot]) -> list[bytes]:
    """Draw plots as PNG."""
    drawings = [svg(plot, repr(FAMILIES["sans"][0][0]), size=7) for plot in plots]
    if not drawings:
        return []
    with fonts_of() as fonts:
        made = typst.compile(
            TEMPLATES / "pdf" / "plots.typ",
            font_paths=fonts,
            sys_inputs={"plots": json.dumps(drawings)},
            format="png",
            ppi=300,
        )
    return [made] if isinstance(made, bytes) else cast(list[bytes], made)


def _compile(
    template: str,
    certificate: CertificateRecord,
    more: dict[str, str],
    content: str,
    system_fonts: bool,
) -> bytes:
    locale = language().locale
    look = look_of(certificate.theme)
    pictures = {
        part: list(base64.b64decode(picture.png)) for part, picture in look.pictures.items()
    }
    with fonts_of(look, system_fonts=system_fonts) as fonts:
        return typst.compile(
            TEMPLATES / template,
            font_paths=fonts,
            sys_inputs={
                "document": content,
                "theme": typst_theme(certificate, look),
                "language": json.dumps({"lang": locale.language, "region": locale.territory}),
                **more,
                "software": _software(system_fonts),
                "pictures": json.dumps(pictures),
                "logo": json.dumps(list(base64.b64decode(certificate.logo or ""))),
            },
            pdf_standards=["a-3b", "ua-1"],
            timestamp=datetime.combine(certificate.issued_at, time(), UTC),
        )


def _software(system_fonts: bool) -> str:
    """List all besides the record that a drawing depends on, for the PDF's keywords."""
    templates = sorted((TEMPLATES / "pdf").glob("*.typ"))
    fonts = [path.read_bytes() for path in _FONT_FILES]
    if system_fonts:
        paths = [Path(font.path) for font in typst.Fonts().fonts() if font.path]
        fonts += [bytes(path) + b" %d" % path.stat().st_size for path in paths]
    parts = {
        "fairreport": __version__,
        **{name: version(name) for name in _LIBRARIES},
        "freetype": ft2font.__freetype_version__,
        "python": "{}.{}".format(*sys.version_info),
        "platform": f"{sys.platform}-{platform.machine()}",
        "templates": _digest(path.read_bytes() for path in templates),
        "catalog": _digest([catalog_files()[language().tag].read_bytes()]),
        "fonts": _digest(fonts),
    }
    return " ".join(f"{name}={value}" for name, value in parts.items())


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:8]


def stated_software(pdf: bytes) -> dict[str, str]:
    """Return the version of each part of the software that a PDF says it was drawn with."""
    import pypdf

    properties = pypdf.PdfReader(io.BytesIO(pdf)).metadata
    keywords = str(properties and properties.keywords)
    return dict(re.findall(r"([a-z-]{1,20})=([\w.+!-]{1,40})", keywords, re.ASCII))


def _spell_out_missing_glyphs(content: str) -> str:
    """Write each character that no font has as its code point, never as an empty box."""
    unusual = {character for character in set(content) if character > "\u024f"}
    with fonts_of(system_fonts=True) as fonts:
        missing = {ord(c): f"[U+{ord(c):04X}]" for c in unusual if not _has_glyph(c, fonts)}
    return content.translate(missing)


def _has_glyph(character: str, fonts: typst.Fonts) -> bool:
    try:
        typst.compile(
            TEMPLATES / "pdf" / "probe.typ",
            font_paths=fonts,
            sys_inputs={"text": character, "fonts": json.dumps(PDF_FONTS["text"])},
            pdf_standards=["a-3b"],
        )
    except typst.TypstError:
        return False
    return True

"""Comparing a PDF with a fresh drawing of its record."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any

from pypdf import PdfReader
from pypdf.generic import IndirectObject, NameObject, NullObject, StreamObject

from fairreport.delivery.checking.additions import description
from fairreport.delivery.checking.annotations import annotations, covers_text, is_visible
from fairreport.delivery.checking.answers import Check, answer, skipped
from fairreport.delivery.signing.signatures import open_pdf
from fairreport.errors import quoted
from fairreport.records.certificate import CertificateRecord
from fairreport.report.wording.catalog import if_installed
from fairreport.report.writers.pdf import certificate_pdf, stated_software
from fairreport.version import __version__

# What signing adds to the catalog or rewrites. The form and the metadata are checked apart.
_SIGNING_KEYS = {"/AcroForm", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
_FORM_KEYS = {"/Fields", "/SigFlags", "/DA", "/DR", "/Q", "/NeedAppearances"}
_SHOWN_PROPERTY = re.compile(r"^/(Title|Subject|Author)$|/dc/elements/1\.1/}(title|descr|creator)")
_OBJECT_START = re.compile(rb"(?:[\r\n]|endobj|%%EOF)[ \t\f\0]*+(\d{1,10})\s++(\d{1,10})\s*+obj")
_ROOT = re.compile(rb"/Root\s++(\d{1,10})\s++\d++\s++R")
_READ_A_COPY = "Do not rely on them: save a copy drawn from the record, and read that."


def compare_pages(pdf: bytes, record: CertificateRecord) -> Check:
    """Check that a viewer would show of a PDF just what this program draws from its record."""
    try:
        return _compare(pdf, record)
    except Exception:  # A damaged PDF can raise nearly anything.
        return answer(False, "The pages cannot be read.")


def _compare(pdf: bytes, record: CertificateRecord) -> Check:
    marks = [
        (number, covers_text(page, annotation))
        for number, page in enumerate(PdfReader(io.BytesIO(pdf)).pages, 1)
        for annotation in annotations(page)
        if is_visible(annotation)
    ]
    # No version draws such a thing, so this needs no drawing.
    if covered := [number for number, is_over_text in marks if is_over_text]:
        return answer(False, f"Something lies over the text of page {covered[0]}.")
    if record.generator != f"fairreport {__version__}":
        return skipped(
            f"The pages were not compared with the record, which {quoted(record.generator)} made. "
            f"This is fairreport {__version__}. {_READ_A_COPY}"
        )
    if record.language and not if_installed(record.language):
        return skipped(
            "The pages were not compared with the record, since the language "
            f"{quoted(record.language)} is not installed here. Rely only on the verdict given "
            "here, or ask the issuer for its .po file."
        )
    try:
        drawn = certificate_pdf(record)
    except Exception:  # The record is a stranger's, and may suit only their libraries.
        return skipped(
            "The pages were not compared with the record, which cannot be drawn here. "
            "Rely only on the verdict given here."
        )

    if difference := next(_differences(pdf, drawn), None):
        theirs, ours = stated_software(pdf), stated_software(drawn)
        other = [
            f"{name} {theirs[name]}, here {version}"
            for name, version in ours.items()
            if theirs.get(name, version) != version
        ]
        if not other:
            return answer(False, f"{difference}.")
        return skipped(
            "The pages differ from those drawn here from the record, and may have been altered. "
            f"Other software could also explain it, and the file names some: {'; '.join(other)}. "
            f"{_READ_A_COPY}"
        )
    if marks:
        return skipped(
            f"Page {marks[0][0]} has a visible signature, which could show anything and was not "
            "compared. All else is as drawn again from the record."
        )
    return answer(True, "Every page is the same as when drawn again from the record.")


def _differences(pdf: bytes, drawn: bytes) -> Iterator[str]:
    # Where a lenient reader guesses, a viewer may guess otherwise.
    given, fresh = (PdfReader(io.BytesIO(content), strict=True) for content in (pdf, drawn))
    if len(given.pages) != len(fresh.pages):
        yield f"The file has {len(given.pages)} pages, and its record gives {len(fresh.pages)}"
    pairs = list(zip(given.pages, fresh.pages, strict=True))
    # Links lead from page to page. Taking those as settled pins a difference on its own page.
    seen = {(_number(page), _number(fresh_page)) for page, fresh_page in pairs}
    for number, (page, fresh_page) in enumerate(pairs, 1):
        entries: list[dict[str, Any]] = [
            {**each, "/Annots": [x for x in annotations(each) if not _is_signature_field(x)]}
            for each in (page, fresh_page)
        ]
        if not _equal(entries[0], entries[1], seen):
            yield f"Page {number} is not what the record gives"
    catalogs = [
        {key: value for key, value in reader.root_object.items() if key not in _SIGNING_KEYS}
        for reader in (given, fresh)
    ]
    if not _equal(catalogs[0], catalogs[1], seen) or not _has_only_signature_fields(given):
        yield "The layers, form, bookmarks, tags or attachments are not what the record gives"
    if _shown_properties(pdf) != _shown_properties(drawn):
        yield "The title, subject or author is not what the record gives"
    if _is_ambiguous(pdf, given):
        yield "The file is built so that viewers may show different pages"


def _number(pdf_object: Any) -> int:
    return int(pdf_object.indirect_reference.idnum)


def _equal(given: Any, fresh: Any, seen: set[tuple[int, int]]) -> bool:
    """Compare two PDF objects and all that they refer to, however numbered or compressed."""
    pending = [(given, fresh)]
    while pending:
        left, right = pending.pop()
        if isinstance(left, IndirectObject) and isinstance(right, IndirectObject):
            if (left.idnum, right.idnum) in seen:
                continue
            seen.add((left.idnum, right.idnum))
        left, right = _value(left), _value(right)
        if type(left) is not type(right):
            return False
        if isinstance(left, dict):
            if left.keys() != right.keys():
                return False
            pending += [(left[key], right[key]) for key in left]
        elif isinstance(left, list):
            if len(left) != len(right):
                return False
            pending += zip(left, right, strict=True)
        # A program that saves a PDF may write its numbers with fewer digits.
        elif not (
            math.isclose(left, right, rel_tol=1e-6) if type(left) is float else left == right
        ):
            return False
    return True


def _value(item: Any) -> Any:
    """Convert the outermost level of a PDF object to a plain Python value."""
    item = item.get_object() if isinstance(item, IndirectObject) else item
    if isinstance(item, StreamObject):
        entries = {key: value for key, value in item.items() if key != "/Length"}
        if entries.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]):
            del entries["/Filter"]
        return {**entries, None: item.get_data()}
    if isinstance(item, dict):
        return dict(item.items())
    if isinstance(item, list):
        return list(item)
    if isinstance(item, int | float):
        return float(item)
    if isinstance(item, NameObject):
        return item
    return None if isinstance(item, NullObject) else getattr(item, "original_bytes", item)


def _is_signature_field(widget: Any) -> bool:
    parent = widget.get("/Parent", {})
    field = {**_value(parent), **widget}
    return (
        widget.get("/Subtype") == "/Widget"
        and field.get("/FT") == "/Sig"
        and not field.keys() & {"/A", "/AA"}
    )


def _has_only_signature_fields(reader: PdfReader) -> bool:
    """Check the form, since some viewers draw a field that no page lists, or an XFA form."""
    form = _value(reader.root_object.get("/AcroForm", {}))
    listed = {_number(x) for page in reader.pages for x in annotations(page) if is_visible(x)}

    def is_harmless(field: Any) -> bool:
        if is_visible(field) and _number(field) not in listed:
            return False
        if "/Kids" in field:
            return all(is_harmless(kid.get_object()) for kid in field["/Kids"])
        return _is_signature_field(field)

    fields = _value(form.get("/Fields", []))
    return form.keys() <= _FORM_KEYS and all(is_harmless(field.get_object()) for field in fields)


def _shown_properties(pdf: bytes) -> set[tuple[str, str]]:
    return {entry for entry in description(open_pdf(pdf)) if _SHOWN_PROPERTY.search(entry[0])}


def _is_ambiguous(pdf: bytes, reader: PdfReader) -> bool:
    """Find objects that a viewer would take if it rebuilt the index, or read a second index."""
    last = {int(found[1]): found for found in _OBJECT_START.finditer(pdf)}
    offsets = {number: at for table in reader.xref.values() for number, at in table.items()}
    return (
        any(
            not found.start() <= offsets[number] <= found.start(1)
            for number, found in last.items()
            if number in offsets
        )
        or set(map(int, _ROOT.findall(pdf))) != {_number(reader.root_object)}
        or open_pdf(pdf).xrefs.hybrid_xrefs_present
    )

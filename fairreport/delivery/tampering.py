"""Detecting a tampered PDF: additions after signing, and pages that differ from the record."""

import io
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pyhanko.pdf_utils.reader import HistoricalResolver, PdfFileReader
from pyhanko.sign import diff_analysis as diff
from pyhanko.sign.fields import MDPPerm, enumerate_sig_fields
from pyhanko.sign.validation import SignatureCoverageLevel
from pypdf import PageObject, PdfReader

from fairreport.delivery.blocks import block_status, pdf_to_sign, places_in
from fairreport.delivery.checks import Check, make_check, skip_check
from fairreport.delivery.pdf_objects import (
    annotations,
    object_number,
    objects_equal,
    plain_value,
    range_end,
    signed_length,
)
from fairreport.delivery.signatures import (
    MOST_SIGNATURES,
    BrokenSignatureError,
    Signature,
    looks_signed,
    open_pdf,
    read_signatures,
)
from fairreport.errors import InputError, quoted
from fairreport.output.writing import StrPath
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import require_consistent
from fairreport.records.loading import embedded_json, parse_certificate, read_certificate_file
from fairreport.report.wording.translation import if_installed
from fairreport.report.writers.pdf import certificate_pdf, stated_software
from fairreport.version import __version__

# pyHanko's default also lets a form be filled, a field cover a page and the title change.
_DIFF_POLICY = diff.StandardDiffPolicy(
    diff.DEFAULT_DIFF_POLICY.global_rules,
    diff.FormUpdatingRule([diff.SigFieldCreationRule(), diff.SigFieldModificationRule()]),
)
_MOST_REVISIONS = 3 * MOST_SIGNATURES
# White space or comments, as PDF allows between tokens.
_SPACE = rb"(?:[\s\0]|%[^\r\n]*+)++"
_OBJECT = re.compile(rb"(?<!\d)(\d{1,10})" + _SPACE + rb"\d++(?:" + _SPACE + rb")?obj")
_ROOT = re.compile(rb"/Root" + _SPACE + rb"(\d{1,10})")
# Any program that saves a PDF may write these.
_BOOKKEEPING = re.compile(
    r"ModDate$|ModifyDate$|MetadataDate$|Producer$|/xap/1\.0/(mm|sType)/|/pdfa/ns/extension/|#}"
)
_OTHER_CHANGE = "Something other than a signature, a timestamp or validation data was changed"

# What signing adds to the catalog or rewrites. The form and the metadata are checked apart.
_SIGNING_KEYS = {"/AcroForm", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
_FORM_KEYS = {"/Fields", "/SigFlags", "/DA", "/DR", "/Q", "/NeedAppearances"}
# What signing may set in a field that was left empty.
_FILLING_KEYS = {"/V", "/AP", "/AS", "/F", "/Ff", "/DA", "/Q"}
_SHOWN_PROPERTY = re.compile(r"^/(Title|Subject|Author)$|/dc/elements/1\.1/}(title|descr|creator)")
_OBJECT_START = re.compile(rb"(?:[\r\n]|endobj|%%EOF)[ \t\f\0]*+(\d{1,10})\s++(\d{1,10})\s*+obj")
_ROOT_REFERENCE = re.compile(rb"/Root\s++(\d{1,10})\s++\d++\s++R")
_READ_A_COPY = "Do not rely on them: save a copy drawn from the record, and read that."


def _is_visible(annotation: Any) -> bool:
    """Tell whether an annotation draws anything on its page."""
    left, low, right, high = map(float, annotation.get("/Rect", (0,) * 4))
    is_bare_link = annotation.get("/Subtype") == "/Link" and "/AP" not in annotation
    return (left, low) != (right, high) and not is_bare_link


def _covers_text(page: PageObject, annotation: Any) -> bool:
    """Tell whether an annotation overlaps a line of text.

    Each line counts as the full width of the page, since bars and shapes stand beside text.
    """
    low, high = sorted(map(float, annotation["/Rect"][1::2]))
    hits = []

    def visit(run: str, cm: list[float], tm: list[float], _: Any, size: float) -> None:
        baseline = tm[4] * cm[1] + tm[5] * cm[3] + cm[5]
        height = size * math.hypot(*tm[2:4]) * math.hypot(*cm[2:4])
        hits.append(bool(run.strip()) and low < baseline + height and high > baseline - height / 3)

    page.extract_text(visitor_text=visit)
    return any(hits)


def forbidden_addition(
    content: bytes, signatures: Sequence[Signature], may_show: Collection[int]
) -> str | None:
    """Describe the first forbidden change that was made after signing, or return None.

    A signature may have a mark on the page only if its `covered` is in `may_show`.
    """
    if len(content) == signatures[0].covered:
        return None
    try:
        problem = next(_forbidden_changes(content, signatures, may_show), None)
    except diff.SuspiciousModification:
        problem = _OTHER_CHANGE
    except Exception:  # A damaged PDF can raise nearly anything.
        problem = _describe_added_bytes(len(content) - signatures[-1].covered)
    return problem and f"{problem} after signing."


def _describe_added_bytes(count: int) -> str:
    return {0: _OTHER_CHANGE, 1: "1 byte was added"}.get(count, f"{count:,} bytes were added")


def _forbidden_changes(
    content: bytes, signatures: Sequence[Signature], may_show: Collection[int]
) -> Iterator[str]:
    """Yield a phrase for each change after the first signature that is not allowed."""
    reader, issued = open_pdf(content), signatures[0].covered
    embedded = [
        signature
        for signature in reader.embedded_signatures
        if range_end(signature.byte_range) >= issued
    ]
    if [range_end(signature.byte_range) for signature in embedded] != [
        signature.covered for signature in signatures
    ] or any(
        signature.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION
        for signature in embedded
    ):
        yield "A signature was damaged, moved or removed"
    signed = {signature.signed_revision for signature in embedded}
    first, last = min(signed), reader.xrefs.total_revisions - 1
    if last - first > _MOST_REVISIONS:
        yield f"The file was saved over {_MOST_REVISIONS} times"
    if len(content) > signatures[-1].covered and (
        last in signed or not re.search(rb"%%EOF\r?\n?\Z", content[-7:])
    ):
        yield _describe_added_bytes(len(content) - signatures[-1].covered)

    steps = [reader.get_historical_resolver(number) for number in range(first, last + 1)]
    for old, new in pairwise(steps):
        level = _DIFF_POLICY.apply(old, new).modification_level
        is_final = any(
            signature.docmdp_level is MDPPerm.NO_CHANGES
            and signature.signed_revision < new.revision
            for signature in embedded
        )
        if is_final and level > diff.ModificationLevel.LTA_UPDATES:
            yield "A signer allowed no further signature, and one was added"
    original = open_pdf(content[:issued])
    if _document_properties(original) != _document_properties(reader):
        yield "The title or other document properties were changed"
    # A program may prepare a field in one step, and sign it in the next.
    if last not in signed and "/DSS" not in reader.root:
        yield _OTHER_CHANGE
    known = {name for name, _, _ in enumerate_sig_fields(original)}
    fields = {name for name, _, _ in enumerate_sig_fields(reader)}
    if fields - known - {signature.fq_name for signature in embedded}:
        yield "A signature field without a valid signature was added"
    # A hybrid index shows different objects to different viewers.
    if reader.xrefs.hybrid_xrefs_present or _has_unlisted_objects(content[issued:], steps):
        yield _OTHER_CHANGE
    yield from _page_changes(content, issued, may_show)


def _has_unlisted_objects(added: bytes, steps: Sequence[HistoricalResolver]) -> bool:
    """Tell whether the added bytes hold an object or a root that no index lists.

    A viewer that rebuilds the index of objects would find and show those.
    """
    listed = Counter(ref.idnum for step in steps[1:] for ref in step.explicit_refs_in_revision())
    # An index that is itself an object need not list itself.
    listed.update(
        index.stream_ref.idnum
        for step in steps[1:]
        if (index := step.reader.xrefs.get_xref_container_info(step.revision)).stream_ref
        and index.stream_ref not in step.explicit_refs_in_revision()
    )
    roots = set(map(int, _ROOT.findall(added))) - {steps[0].root_ref.idnum}
    return bool(roots or Counter(map(int, _OBJECT.findall(added))) - listed)


def _document_properties(reader: PdfFileReader) -> set[tuple[str, str]]:
    """Return the document's properties, without those that any saving rewrites."""
    trailer, entries = reader.trailer_view, []
    if "/Info" in trailer:
        info = trailer["/Info"]
        entries += [(str(key), str(info[key])) for key in info]
    if "/Metadata" in reader.root:
        for element in ElementTree.fromstring(reader.root["/Metadata"].data).iter():
            entries += element.attrib.items()
            # The items of a list count as their property's own text.
            entries.append((element.tag, " ".join(" ".join(element.itertext()).split())))
    return {
        (key, value)
        for key, value in entries
        if value and not _BOOKKEEPING.search(key) and not key.startswith("{adobe:ns:meta/}")
    }


def _content_stream(page: PageObject) -> bytes:
    contents = page.get_contents()
    return b"" if contents is None else contents.get_data()


def _page_changes(content: bytes, issued: int, may_show: Collection[int]) -> Iterator[str]:
    """Yield a phrase for each page that changed, and each added field that could mislead."""
    before, after = (PdfReader(io.BytesIO(pdf)) for pdf in (content[:issued], content))
    for number, (old, new) in enumerate(zip(before.pages, after.pages, strict=True), 1):
        if _content_stream(old) != _content_stream(new):  # as a second parser sees it
            yield _OTHER_CHANGE
        # An empty field that the issuer left for an approver is judged once it is signed.
        kept = {
            widget.indirect_reference.idnum: signed_length(widget) for widget in annotations(old)
        }
        for widget in annotations(new):
            if kept.get(widget.indirect_reference.idnum) == signed_length(widget):
                continue
            if "/A" in widget or "/AA" in widget:
                yield "A field that runs an action was added"
            if _is_visible(widget) and _covers_text(new, widget):
                yield f"A signature field was put over the text of page {number}"
            if _is_visible(widget) and signed_length(widget) not in may_show:
                yield "A mark was put on a page, by a signer whom you do not trust,"


def has_genuine_block(
    content: bytes, signatures: Sequence[Signature], signature: Signature
) -> bool:
    """Tell whether a signature shows just its own block, in a place that the issuer kept."""
    try:
        record = parse_certificate(embedded_json(content[: signatures[0].covered], ""), "")
        return block_status(content, record, signatures, signature) == "genuine"
    except Exception:  # A damaged PDF can raise nearly anything.
        return False


def compare_pages(
    pdf: bytes, record: CertificateRecord, signatures: Sequence[Signature] = ()
) -> Check:
    """Check that a PDF shows just what this program draws from its record and its signatures."""
    try:
        return _compare(pdf, record, signatures)
    except Exception:  # A damaged PDF can raise nearly anything.
        return make_check(False, "The pages cannot be read.")


def _compare(pdf: bytes, record: CertificateRecord, signatures: Sequence[Signature]) -> Check:
    reader = PdfReader(io.BytesIO(pdf))
    marks = [
        (number, annotation, _covers_text(page, annotation))
        for number, page in enumerate(reader.pages, 1)
        for annotation in annotations(page)
        if _is_visible(annotation)
    ]
    # No version draws such a thing, so this needs no drawing.
    if covered := [number for number, _, is_over_text in marks if is_over_text]:
        return make_check(False, f"Something lies over the text of page {covered[0]}.")
    if record.generator != f"fairreport {__version__}":
        return skip_check(
            f"The pages were not compared with the record, which {quoted(record.generator)} made. "
            f"This is fairreport {__version__}. {_READ_A_COPY}"
        )
    if record.language and not if_installed(record.language):
        return skip_check(
            "The pages were not compared with the record, since the language "
            f"{quoted(record.language)} is not installed here. Rely only on the verdict given "
            "here, or ask the issuer for its .po file."
        )
    places = places_in(reader)[:MOST_SIGNATURES] if signatures else []
    try:
        drawn = pdf_to_sign(record, len(places)) if places else certificate_pdf(record)
    except Exception:  # The record is a stranger's, and may suit only their libraries.
        return skip_check(
            "The pages were not compared with the record, which cannot be drawn here. "
            "Rely only on the verdict given here."
        )

    blocks = {
        signature.covered: block_status(pdf, record, signatures, signature)
        for signature in signatures
        if places
    }
    for number, status in enumerate(blocks.values(), 1):
        if status == "forged":
            return make_check(False, f"The block of signature {number} is not its signer's.")
    if difference := next(_differences(pdf, drawn, blocks), None):
        theirs, ours = stated_software(pdf), stated_software(drawn)
        changes = [
            f"{name} {theirs[name]}, here {version}"
            for name, version in ours.items()
            if theirs.get(name, version) != version
        ]
        if not changes:
            return make_check(False, f"{difference}.")
        return skip_check(
            "The pages differ from those drawn here from the record, and may have been altered. "
            f"Other software could also explain it, and the file names some: {'; '.join(changes)}. "
            f"{_READ_A_COPY}"
        )
    confirmed = {
        object_number(place)
        for place in places
        if "/V" not in place or blocks[signed_length(place)] == "genuine"
    }
    if foreign := [number for number, mark, _ in marks if object_number(mark) not in confirmed]:
        return skip_check(
            f"Page {foreign[0]} has a visible signature, which could show anything and was not "
            "compared. All else is as drawn again from the record."
        )
    return make_check(True, "Every page is the same as when drawn again from the record.")


def _differences(pdf: bytes, drawn: bytes, signed: Collection[int]) -> Iterator[str]:
    """Yield a phrase for each way in which a PDF differs from the freshly drawn one.

    `signed` holds the length that each signature covers. Their blocks are judged apart.
    """
    # Where a lenient reader guesses, a viewer may guess otherwise.
    given, fresh = (PdfReader(io.BytesIO(content), strict=True) for content in (pdf, drawn))
    if len(given.pages) != len(fresh.pages):
        yield f"The file has {len(given.pages)} pages, and its record gives {len(fresh.pages)}"
    pairs = list(zip(given.pages, fresh.pages, strict=True))
    # Links lead from page to page. Taking those as settled pins a difference on its own page.
    seen = {(object_number(page), object_number(fresh_page)) for page, fresh_page in pairs}
    for place, blank in zip(places_in(given), places_in(fresh), strict=False):
        seen.add((object_number(place), object_number(blank)))
        free = _FILLING_KEYS if signed_length(place) in signed else {"/Ff"}
        sides = [{k: v for k, v in side.items() if k not in free} for side in (place, blank)]
        if not objects_equal(sides[0], sides[1], seen):
            yield "A place for a signature was moved, or shows a block that nobody signed"
    for number, (page, fresh_page) in enumerate(pairs, 1):
        entries: list[dict[str, Any]] = [
            {
                **side,
                "/Annots": [mark for mark in annotations(side) if not _is_signature_field(mark)],
            }
            for side in (page, fresh_page)
        ]
        if not objects_equal(entries[0], entries[1], seen):
            yield f"Page {number} is not what the record gives"
    catalogs = [
        {key: value for key, value in reader.root_object.items() if key not in _SIGNING_KEYS}
        for reader in (given, fresh)
    ]
    if not objects_equal(catalogs[0], catalogs[1], seen) or not _has_only_signature_fields(given):
        yield "The layers, form, bookmarks, tags or attachments are not what the record gives"
    if _shown_properties(pdf) != _shown_properties(drawn):
        yield "The title, subject or author is not what the record gives"
    if _is_ambiguous(pdf, given):
        yield "The file is built so that viewers may show different pages"


def _is_signature_field(widget: Any) -> bool:
    parent = widget.get("/Parent", {})
    field = {**plain_value(parent), **widget}
    return (
        widget.get("/Subtype") == "/Widget"
        and field.get("/FT") == "/Sig"
        and not field.keys() & {"/A", "/AA"}
    )


def _has_only_signature_fields(reader: PdfReader) -> bool:
    """Tell whether the form holds nothing but signature fields.

    Some viewers draw a field that no page lists, or an XFA form.
    """
    form = plain_value(reader.root_object.get("/AcroForm", {}))
    listed = {
        object_number(mark)
        for page in reader.pages
        for mark in annotations(page)
        if _is_visible(mark)
    }

    def is_harmless(field: Any) -> bool:
        if _is_visible(field) and object_number(field) not in listed:
            return False
        if "/Kids" in field:
            return all(is_harmless(kid.get_object()) for kid in field["/Kids"])
        return _is_signature_field(field)

    fields = plain_value(form.get("/Fields", []))
    return form.keys() <= _FORM_KEYS and all(is_harmless(field.get_object()) for field in fields)


def _shown_properties(pdf: bytes) -> set[tuple[str, str]]:
    return {
        entry for entry in _document_properties(open_pdf(pdf)) if _SHOWN_PROPERTY.search(entry[0])
    }


def _is_ambiguous(pdf: bytes, reader: PdfReader) -> bool:
    """Tell whether a viewer could find other objects, in a rebuilt or a second index."""
    last = {int(match[1]): match for match in _OBJECT_START.finditer(pdf)}
    offsets = {number: offset for table in reader.xref.values() for number, offset in table.items()}
    return (
        any(
            not match.start() <= offsets[number] <= match.start(1)
            for number, match in last.items()
            if number in offsets
        )
        or set(map(int, _ROOT_REFERENCE.findall(pdf))) != {object_number(reader.root_object)}
        or open_pdf(pdf).xrefs.hybrid_xrefs_present
    )


@dataclass(frozen=True)
class CheckedPdf:
    """A certificate's PDF that was read and found to be untampered."""

    content: bytes
    place: str
    record: CertificateRecord
    signatures: list[Signature]
    paths: tuple[Path, ...]
    """The file that it came from, if any."""


def read_checked_pdf(pdf: StrPath | bytes) -> CheckedPdf:
    """Read a certificate's PDF, refusing one that no recipient could verify.

    Whether its signers are trusted is not judged.
    """
    paths: tuple[Path, ...] = ()
    if isinstance(pdf, bytes | bytearray | memoryview):
        content, place = bytes(pdf), "The attachment"
    elif isinstance(pdf, str | os.PathLike):
        paths = (Path(pdf).expanduser(),)
        content, place = read_certificate_file(paths[0]), quoted(pdf)
    else:
        raise InputError(
            f"`pdf` is a {type(pdf).__name__}. Pass the path of a certificate's PDF, or its bytes."
        )
    record = _read_record(content, place)
    try:
        signatures = read_signatures(content) if looks_signed(content) else []
        everyone = [signature.covered for signature in signatures]
        problem = forbidden_addition(content, signatures, everyone) if signatures else None
    except BrokenSignatureError as error:
        problem = str(error)
    if problem:
        raise InputError(
            f"{place} was changed after it was signed, or its signature is unsound, so it would "
            f"fail verification. {problem} Use the file as it was signed."
        )
    if (pages := compare_pages(content, record, signatures)).status == "failed":
        raise InputError(
            f"The pages of {place} differ from its record. {pages.message} Ask for a new copy."
        )
    return CheckedPdf(content, place, record, signatures, paths)


def _read_record(content: bytes, place: str) -> CertificateRecord:
    """Read the record from a PDF, which must be complete and consistent."""
    if not content.startswith(b"%PDF-"):
        raise InputError(f"{place} is not a PDF. Save the certificate as a .pdf, and use that.")
    # A reader can often recover a file that was cut short, but its recipient should get all of it.
    if not content.rstrip().endswith(b"%%EOF"):
        raise InputError(f"{place} is a damaged or incomplete PDF. Save the certificate again.")
    record = parse_certificate(embedded_json(content, place), place)
    require_consistent(record, place)
    return record

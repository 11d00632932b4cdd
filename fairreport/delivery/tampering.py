"""Whether a PDF shows what its record says, with nothing added but signatures.

pyHanko's usual policy also lets a form be filled, a field cover a page and the title change.
"""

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

import pypdf
from pyhanko.pdf_utils.reader import HistoricalResolver, PdfFileReader
from pyhanko.sign import diff_analysis as diff
from pyhanko.sign.fields import MDPPerm, enumerate_sig_fields
from pyhanko.sign.validation import SignatureCoverageLevel
from pypdf import PageObject, PdfReader
from pypdf.generic import IndirectObject, NameObject, NullObject, StreamObject

from fairreport.delivery.answers import Check, answer, skipped
from fairreport.delivery.signatures import (
    MOST_SIGNATURES,
    BrokenError,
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

_POLICY = diff.StandardDiffPolicy(
    diff.DEFAULT_DIFF_POLICY.global_rules,
    diff.FormUpdatingRule([diff.SigFieldCreationRule(), diff.SigFieldModificationRule()]),
)
_MOST_REVISIONS = 3 * MOST_SIGNATURES
_SPACE = rb"(?:[\s\0]|%[^\r\n]*+)++"
_OBJECT = re.compile(rb"(?<!\d)(\d{1,10})" + _SPACE + rb"\d++(?:" + _SPACE + rb")?obj")
_ROOT = re.compile(rb"/Root" + _SPACE + rb"(\d{1,10})")
# Any program that saves a PDF may write these.
_BOOKKEEPING = re.compile(
    r"ModDate$|ModifyDate$|MetadataDate$|Producer$|/xap/1\.0/(mm|sType)/|/pdfa/ns/extension/|#}"
)
_OTHER = "Something other than a signature, a timestamp or validation data was changed"

# What signing adds to the catalog or rewrites. The form and the metadata are checked apart.
_SIGNING_KEYS = {"/AcroForm", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
_FORM_KEYS = {"/Fields", "/SigFlags", "/DA", "/DR", "/Q", "/NeedAppearances"}
_SHOWN_PROPERTY = re.compile(r"^/(Title|Subject|Author)$|/dc/elements/1\.1/}(title|descr|creator)")
_OBJECT_START = re.compile(rb"(?:[\r\n]|endobj|%%EOF)[ \t\f\0]*+(\d{1,10})\s++(\d{1,10})\s*+obj")
_ROOT_REFERENCE = re.compile(rb"/Root\s++(\d{1,10})\s++\d++\s++R")
_READ_A_COPY = "Do not rely on them: save a copy drawn from the record, and read that."


def annotations(page: PageObject) -> list[Any]:
    return [each.get_object() for each in page.annotations or ()]


def is_visible(annotation: Any) -> bool:
    left, low, right, high = map(float, annotation.get("/Rect", (0,) * 4))
    is_bare_link = annotation.get("/Subtype") == "/Link" and "/AP" not in annotation
    return (left, low) != (right, high) and not is_bare_link


def covers_text(page: PageObject, annotation: Any) -> bool:
    """Each line counts as the full width of the page, since bars and shapes stand beside text."""
    low, high = sorted(map(float, annotation["/Rect"][1::2]))
    hits = []

    def text(run: str, cm: list[float], tm: list[float], _: Any, size: float) -> None:
        baseline = tm[4] * cm[1] + tm[5] * cm[3] + cm[5]
        height = size * math.hypot(*tm[2:4]) * math.hypot(*cm[2:4])
        hits.append(bool(run.strip()) and low < baseline + height and high > baseline - height / 3)

    page.extract_text(visitor_text=text)
    return any(hits)


def forbidden_addition(
    content: bytes, signatures: Sequence[Signature], may_show: Collection[int]
) -> str | None:
    """A sentence on the first one, if any.

    A signature may have a mark on the page only if its `covered` is in `may_show`.
    """
    if len(content) == signatures[0].covered:
        return None
    try:
        problem = next(_problems(content, signatures, may_show), None)
    except diff.SuspiciousModification:
        problem = _OTHER
    except Exception:  # A damaged PDF can raise nearly anything.
        problem = _added(len(content) - signatures[-1].covered)
    return problem and f"{problem} after signing."


def _reach(byte_range: Any) -> int:
    return int(byte_range[2] + byte_range[3])


def _added(count: int) -> str:
    return {0: _OTHER, 1: "1 byte was added"}.get(count, f"{count:,} bytes were added")


def _problems(
    content: bytes, signatures: Sequence[Signature], may_show: Collection[int]
) -> Iterator[str]:
    reader, issued = open_pdf(content), signatures[0].covered
    embedded = [
        signature
        for signature in reader.embedded_signatures
        if _reach(signature.byte_range) >= issued
    ]
    if [_reach(each.byte_range) for each in embedded] != [
        signature.covered for signature in signatures
    ] or any(
        each.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION
        for each in embedded
    ):
        yield "A signature was damaged, moved or removed"
    signed = {each.signed_revision for each in embedded}
    first, last = min(signed), reader.xrefs.total_revisions - 1
    if last - first > _MOST_REVISIONS:
        yield f"The file was saved over {_MOST_REVISIONS} times"
    if len(content) > signatures[-1].covered and (
        last in signed or not re.search(rb"%%EOF\r?\n?\Z", content[-7:])
    ):
        yield _added(len(content) - signatures[-1].covered)

    steps = [reader.get_historical_resolver(number) for number in range(first, last + 1)]
    for old, new in pairwise(steps):
        level = _POLICY.apply(old, new).modification_level
        is_final = any(
            each.docmdp_level is MDPPerm.NO_CHANGES and each.signed_revision < new.revision
            for each in embedded
        )
        if is_final and level > diff.ModificationLevel.LTA_UPDATES:
            yield "A signer allowed no further signature, and one was added"
    original = open_pdf(content[:issued])
    if description(original) != description(reader):
        yield "The title or other document properties were changed"
    # A program may prepare a field in one step, and sign it in the next.
    if last not in signed and "/DSS" not in reader.root:
        yield _OTHER
    known = {name for name, _, _ in enumerate_sig_fields(original)}
    fields = {name for name, _, _ in enumerate_sig_fields(reader)}
    if fields - known - {each.fq_name for each in embedded}:
        yield "A signature field without a valid signature was added"
    # A hybrid index shows different objects to different viewers.
    if reader.xrefs.hybrid_xrefs_present or _has_strays(content[issued:], steps):
        yield _OTHER
    yield from _marks(content, issued, may_show)


def _has_strays(added: bytes, steps: Sequence[HistoricalResolver]) -> bool:
    """A viewer that rebuilds the index of objects would also find those that no index lists."""
    listed = Counter(each.idnum for step in steps[1:] for each in step.explicit_refs_in_revision())
    # An index that is itself an object need not list itself.
    listed.update(
        index.stream_ref.idnum
        for step in steps[1:]
        if (index := step.reader.xrefs.get_xref_container_info(step.revision)).stream_ref
        and index.stream_ref not in step.explicit_refs_in_revision()
    )
    roots = set(map(int, _ROOT.findall(added))) - {steps[0].root_ref.idnum}
    return bool(roots or Counter(map(int, _OBJECT.findall(added))) - listed)


def description(reader: PdfFileReader) -> set[tuple[str, str]]:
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


def _drawing(page: pypdf.PageObject) -> bytes:
    contents = page.get_contents()
    return b"" if contents is None else contents.get_data()


def _marks(content: bytes, issued: int, may_show: Collection[int]) -> Iterator[str]:
    def covered(widget: Any) -> int:
        field = widget if "/V" in widget else widget.get("/Parent", {})
        return _reach(field["/V"]["/ByteRange"]) if "/V" in field else 0

    before, after = (pypdf.PdfReader(io.BytesIO(each)) for each in (content[:issued], content))
    for number, (old, new) in enumerate(zip(before.pages, after.pages, strict=True), 1):
        if _drawing(old) != _drawing(new):  # as a second parser sees it
            yield _OTHER
        # An empty field that the issuer left for an approver is judged once it is signed.
        kept = {each.indirect_reference.idnum: covered(each) for each in annotations(old)}
        for widget in annotations(new):
            if kept.get(widget.indirect_reference.idnum) == covered(widget):
                continue
            if "/A" in widget or "/AA" in widget:
                yield "A field that runs an action was added"
            if is_visible(widget) and covers_text(new, widget):
                yield f"A signature field was put over the text of page {number}"
            if is_visible(widget) and covered(widget) not in may_show:
                yield "A mark was put on a page, by a signer whom you do not trust,"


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
        or set(map(int, _ROOT_REFERENCE.findall(pdf))) != {_number(reader.root_object)}
        or open_pdf(pdf).xrefs.hybrid_xrefs_present
    )


@dataclass(frozen=True)
class Received:
    content: bytes
    place: str
    record: CertificateRecord
    signatures: list[Signature]
    paths: tuple[Path, ...]
    """The file that it came from, if any."""


def read_received(pdf: StrPath | bytes) -> Received:
    """Refuses what no recipient could verify. Whom to trust is up to them."""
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
    record = _record(content, place)
    try:
        signatures = read_signatures(content) if looks_signed(content) else []
        everyone = [signature.covered for signature in signatures]
        problem = forbidden_addition(content, signatures, everyone) if signatures else None
    except BrokenError as error:
        problem = str(error)
    if problem:
        raise InputError(
            f"{place} was changed after it was signed, or its signature is unsound, so it would "
            f"fail verification. {problem} Use the file as it was signed."
        )
    if (pages := compare_pages(content, record)).status == "failed":
        raise InputError(
            f"The pages of {place} differ from its record. {pages.message} Ask for a new copy."
        )
    return Received(content, place, record, signatures, paths)


def _record(content: bytes, place: str) -> CertificateRecord:
    if not content.startswith(b"%PDF-"):
        raise InputError(f"{place} is not a PDF. Save the certificate as a .pdf, and use that.")
    # A reader can often recover a file that was cut short, but its recipient should get all of it.
    if not content.rstrip().endswith(b"%%EOF"):
        raise InputError(f"{place} is a damaged or incomplete PDF. Save the certificate again.")
    record = parse_certificate(embedded_json(content, place), place)
    require_consistent(record, place)
    return record

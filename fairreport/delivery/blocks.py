"""Signers' printed blocks: keeping places for them, drawing them, and recognizing a genuine one.

A place is an empty signature field. The issuer makes and tags them all before signing, since a
later signer may only fill a field, and PDF/UA wants each visible field among the tags.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from cryptography import x509
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.writer import BasePdfFileWriter
from pyhanko.stamp import BaseStamp, BaseStampStyle
from pypdf import PdfReader
from pypdf.generic import NameObject

from fairreport.delivery.pdf_objects import annotations, object_number, objects_equal, signed_length
from fairreport.delivery.signatures import Signature, open_pdf
from fairreport.delivery.signers import fingerprint_of, name_of
from fairreport.records.certificate import CertificateRecord
from fairreport.report.sections.signatures import signer_block
from fairreport.report.wording.translation import if_installed, use_language
from fairreport.report.wording.words import safe_text
from fairreport.report.writers.pdf import certificate_pdf, signer_pdf

# The link that templates/pdf/signatures.typ puts where a place belongs.
_PLACEHOLDER = "fairreport:signature"
_FIELD_NAME = "Certificate signature"
_PRINTED = 4
# A block names its own software, since an approver's may differ from the issuer's.
_SOFTWARE = "/FRPT_Software"

BlockStatus = Literal["genuine", "forged", "foreign"]


def pdf_to_sign(record: CertificateRecord, places: int) -> bytes:
    """Draw a certificate with an empty signature field in each of so many places."""
    writer = IncrementalPdfFileWriter(io.BytesIO(certificate_pdf(record, places) + b"\n"))
    links = [
        reference
        for page in writer.root["/Pages"]["/Kids"]
        for reference in page.get_object().get("/Annots", generic.ArrayObject()).get_object()
        if "/A" in (link := reference.get_object()) and link["/A"].get("/URI") == _PLACEHOLDER
    ][:places]
    for number, link in enumerate(links, 1):
        _turn_into_field(writer, link.get_object(), number)
    form = _dictionary(Fields=generic.ArrayObject(links))
    writer.root["/AcroForm"] = writer.add_object(form)
    writer.update_root()
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


def _turn_into_field(writer: IncrementalPdfFileWriter, link: Any, number: int) -> None:
    """Make a placeholder link a blank signature field, and its tag that of a field."""
    for key in set(link) - {"/Type", "/Rect", "/StructParent", "/P"}:
        del link[key]
    blank = _form_xobject(_size(link), b"", generic.DictionaryObject())
    link.update(
        _dictionary(
            Subtype=generic.NameObject("/Widget"),
            FT=generic.NameObject("/Sig"),
            F=generic.NumberObject(_PRINTED),
            T=generic.TextStringObject(f"{_FIELD_NAME} {number}"),
            TU=generic.TextStringObject(f"Signature {number}"),
            AP=_dictionary(N=writer.add_object(blank)),
        )
    )
    writer.update_container(link)
    parents = list(writer.root["/StructTreeRoot"]["/ParentTree"]["/Nums"])
    tag = dict(zip(parents[::2], parents[1::2], strict=True))[link["/StructParent"]].get_object()
    tag["/S"] = generic.NameObject("/Form")
    # pyHanko lets a tagged field be signed only if it is its tag's one child, outside any list.
    (tag["/K"],) = tag["/K"]
    writer.update_container(tag)


def _dictionary(**entries: generic.PdfObject) -> generic.DictionaryObject:
    return generic.DictionaryObject({generic.NameObject(f"/{k}"): v for k, v in entries.items()})


def _size(field: Any) -> tuple[float, float]:
    left, low, right, high = map(float, field["/Rect"])
    return round(abs(right - left), 2), round(abs(high - low), 2)


def _form_xobject(
    size: tuple[float, float], drawing: bytes, resources: generic.PdfObject
) -> generic.StreamObject:
    entries = _dictionary(
        Type=generic.NameObject("/XObject"),
        Subtype=generic.NameObject("/Form"),
        BBox=generic.ArrayObject(generic.FloatObject(str(side)) for side in (0, 0, *size)),
        Resources=resources,
    )
    return generic.StreamObject(entries, stream_data=drawing)


def places_in(reader: PdfReader) -> list[Any]:
    """Return a file's places in order, whether signed or not."""
    return [
        field
        for page in reader.pages
        for field in annotations(page)
        if field.get("/FT") == "/Sig" and str(field.get("/T")).startswith(_FIELD_NAME)
    ]


def draw_block(
    record: CertificateRecord,
    place: Any,
    signer: x509.Certificate,
    role: str | None,
    day: date,
    *,
    first: bool,
) -> bytes:
    """Draw a signer's block as a PDF of the size of its place."""
    with use_language(if_installed(record.language)):
        name, role = safe_text(name_of(signer)), safe_text(role or "")
        block = signer_block(name, role, day, fingerprint_of(signer), first=first)
        return signer_pdf(block, record, _size(place))


@dataclass(frozen=True)
class BlockStyle(BaseStampStyle):
    """Has pyHanko show a drawn block, as it is, in the field that it signs."""

    block: bytes = b""

    def create_stamp(self, writer: BasePdfFileWriter, box: Any, text_params: Any) -> BaseStamp:
        return _BlockStamp(writer, self, box)


class _BlockStamp(BaseStamp):
    def apply_appearance(self, field: generic.DictionaryObject) -> None:
        assert self.writer
        block = open_pdf(self.style.block)
        page = block.root["/Pages"]["/Kids"][0].get_object()
        resources = self.writer.import_object(page["/Resources"])
        drawing = _form_xobject(_size(field), page["/Contents"].data, resources)
        drawing[_SOFTWARE] = block.trailer_view["/Info"]["/Keywords"]
        drawing.compress()
        field["/AP"] = _dictionary(N=self.writer.add_object(drawing))


def block_status(
    pdf: bytes, record: CertificateRecord, signatures: Sequence[Signature], signature: Signature
) -> BlockStatus:
    """Tell whether a signature fills one of the issuer's places with the block drawn for it here.

    One that differs is "forged" if it names this very software, or is the issuer's and names none.
    Any other signature is "foreign": it is invisible, or other software may have drawn it.
    """
    issued = PdfReader(io.BytesIO(pdf[: signatures[0].covered]))
    kept = set(map(object_number, places_in(issued)))
    filled = [
        place
        for place in places_in(PdfReader(io.BytesIO(pdf)))
        if object_number(place) in kept and signed_length(place) == signature.covered
    ]
    if not filled:
        return "foreign"
    if len(filled) > 1 or not signature.signed:
        return "forged"
    place, first = filled[0], signature is signatures[0]
    shown = place["/AP"]["/N"] if "/AP" in place and "/N" in place["/AP"] else {}
    if _SOFTWARE not in shown or not signature.day:
        return "forged" if first else "foreign"
    signer, role = signature.signed.signer, signature.role
    block = PdfReader(
        io.BytesIO(draw_block(record, place, signer, role, signature.day, first=first))
    )
    expected = {
        "/Type": NameObject("/XObject"),
        "/Subtype": NameObject("/Form"),
        "/BBox": [0, 0, *_size(place)],
        "/Resources": block.pages[0]["/Resources"],
        _SOFTWARE: shown[_SOFTWARE],
        None: block.pages[0]["/Contents"].get_object().get_data(),  # type: ignore[union-attr]
    }
    if place.get("/F") == _PRINTED and objects_equal(place["/AP"], {"/N": expected}, set()):
        return "genuine"
    assert block.metadata
    return "forged" if shown[_SOFTWARE] == block.metadata.keywords else "foreign"

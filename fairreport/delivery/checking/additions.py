"""What was added to a PDF after its issuer signed: only signatures, timestamps and their data.

pyHanko's usual policy also lets a form be filled, a field cover a page and the title change.
"""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import pypdf
from pyhanko.pdf_utils.reader import HistoricalResolver, PdfFileReader
from pyhanko.sign import diff_analysis as diff
from pyhanko.sign.fields import MDPPerm, enumerate_sig_fields
from pyhanko.sign.validation import SignatureCoverageLevel

from fairreport.delivery.checking.annotations import annotations, covers_text, is_visible
from fairreport.delivery.signing.signatures import MOST_SIGNATURES, Signature, open_pdf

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
    embedded = [each for each in reader.embedded_signatures if _reach(each.byte_range) >= issued]
    if [_reach(each.byte_range) for each in embedded] != [
        each.covered for each in signatures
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

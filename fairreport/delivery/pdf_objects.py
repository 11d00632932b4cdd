"""Reading and comparing the objects of a PDF, as pypdf gives them."""

import math
from typing import Any

from pypdf import PageObject
from pypdf.generic import IndirectObject, NameObject, NullObject, StreamObject


def annotations(page: PageObject) -> list[Any]:
    return [annotation.get_object() for annotation in page.annotations or ()]


def range_end(byte_range: Any) -> int:
    """Return the offset at which a signature's /ByteRange ends."""
    return int(byte_range[2] + byte_range[3])


def object_number(pdf_object: Any) -> int:
    return int(pdf_object.indirect_reference.idnum)


def objects_equal(given: Any, fresh: Any, seen: set[tuple[int, int]]) -> bool:
    """Compare two PDF objects and all that they refer to, however numbered or compressed."""
    pending = [(given, fresh)]
    while pending:
        left, right = pending.pop()
        if isinstance(left, IndirectObject) and isinstance(right, IndirectObject):
            if (left.idnum, right.idnum) in seen:
                continue
            seen.add((left.idnum, right.idnum))
        left, right = plain_value(left), plain_value(right)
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


def plain_value(item: Any) -> Any:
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


def signed_length(widget: Any) -> int:
    """Return how many bytes the signature in a field says that it covers, or 0 if there is none."""
    field = widget if "/V" in widget else widget.get("/Parent", {})
    return range_end(field["/V"]["/ByteRange"]) if "/V" in field else 0

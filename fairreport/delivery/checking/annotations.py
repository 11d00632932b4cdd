"""The annotations of a PDF's page, and whether they lie over its text."""

import math
from typing import Any

from pypdf import PageObject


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

"""The tables of New York City's Local Law 144 (6 RCNY 5-301)."""

from typing import Literal

from fairreport.records.base import Record
from fairreport.records.settings.columns import Columns


class Category(Record):
    name: str
    parts: tuple[str, ...]
    """Its group under each of the table's columns."""
    people: int
    """Those whose outcome, or score, is known."""
    count: int
    """Those selected, or scoring better than the median."""
    rate: float | None
    impact_ratio: float | None
    """To the highest rate among the categories that are not excluded."""
    exclusion_reason: str | None


class LL144Table(Record):
    attribute: str
    columns: tuple[str, ...]
    rate: Literal["selection", "scoring"]
    median: float | None
    categories: tuple[Category, ...]
    unknown: int
    """Those who were assessed and whose category is unknown."""
    no_outcome: int | None = None
    """Everyone else who is in no rate, for want of a decision or a score. Null if `unknown` counts
    them too."""


def all_assessed(columns: Columns) -> bool:
    """Whether the table says who was assessed, so that it need not be told from the outcomes."""
    return bool(columns.stage or columns.total)

"""Caveats: facts that weaken or qualify a verdict. The report turns each into a sentence."""

from typing import Literal

from fairreport.records.base import Record

CaveatCode = Literal["merged_spellings"]


class Caveat(Record):
    """One caveat. Its code says which of the other fields are filled."""

    code: CaveatCode
    attribute: str | None = None
    names: tuple[str, ...] = ()
    """The groups or spellings that it concerns."""
    count: int | None = None
    value: float | None = None

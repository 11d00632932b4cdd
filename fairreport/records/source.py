"""Which columns were audited, and how their file was read."""

from typing import Any

from pydantic import field_validator

from fairreport.records.base import Settings


class Columns(Settings):
    """The role of each column."""

    group: tuple[str, ...] = ()
    """The columns that hold each person's group, one for each attribute."""
    score: str | None = None
    """The model's score."""
    decision: str | None = None
    """The decision that was taken, such as yes or no."""
    label: str | None = None
    """The true outcome."""
    count: str | None = None
    """How many people each row stands for."""
    total: str | None = None
    """In a summary table, the number of people in the row's group."""
    selected: str | None = None
    """In a summary table, how many of them got the favorable outcome."""

    @field_validator("group", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value


class Reading(Settings):
    """Options for a file that cannot be read unaided. Only what the user gave is recorded."""

"""Which columns were audited, and how their file was read."""

from typing import Any, Literal

from pydantic import Field, field_validator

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

    by: str | None = None
    """Repeat the audit within each value of this column, such as a job, region or period."""

    @field_validator("group", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value


class Reading(Settings):
    """Options for a file that cannot be read unaided. Only what the user gave is recorded."""

    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    separator: str | None = None
    """The character between cells, or the word tab or space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which settles a number such as 1,234."""
    sheet: str | None = None
    """The workbook's sheet, by name or by number from 1."""
    header: bool | None = None
    """Whether a row names the columns. Without one they are called 1, 2, 3 and so on."""
    names: tuple[str, ...] = ()
    """The names of all columns in order, for a file without a header."""
    header_row: int | None = Field(default=None, ge=1)
    """The line or sheet row that names the columns, counted from 1."""
    skip_first: int | None = Field(default=None, ge=0)
    """How many rows to leave out below the header, such as a row of units."""
    skip_last: int | None = Field(default=None, ge=0)
    """How many rows to leave out at the end, such as totals. 0 says that all rows are data."""
    pad_short_rows: bool | None = None
    """Read the cells that a short row lacks at its end as missing."""
    max_groups: int | None = Field(default=None, ge=2)
    """The most groups that one attribute may have."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode("utf-8" if value is None else value)
        except (LookupError, ValueError):
            raise ValueError("there is no such text encoding") from None
        return value

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = {"tab": "\t", "\\t": "\t", "space": " "}.get(
            value.lower(), value.strip(" ") or value
        )
        if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n\0':
            raise ValueError("it should be one punctuation mark, or the word tab or space")
        return value

    @field_validator("sheet", mode="before")
    @classmethod
    def _name_or_number(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int) else value

    @field_validator("names", mode="before")
    @classmethod
    def _listed_or_joined(cls, value: Any) -> Any:
        """A table has several columns, so a lone text is their names joined by commas."""
        if isinstance(value, list | tuple) and len(value) == 1:
            value = value[0]
        return tuple(map(str.strip, value.split(","))) if isinstance(value, str) else value

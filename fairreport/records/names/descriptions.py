"""The labels that a Stata, SPSS or SAS file gives to its columns."""

from collections.abc import Mapping

from fairreport.records.base import Record


class Description(Record):
    """What a Stata, SPSS or SAS file says of a column."""

    text: str = ""
    """The variable's label."""
    values: dict[str, str] = {}  # noqa: RUF012
    """By code, the labels of an outcome's values, or of a scale's highest value."""


Descriptions = Mapping[str, Description]
"""By role."""

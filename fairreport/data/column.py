"""One column's values, with the means to say where any of them came from."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from fairreport.errors import InputError, quoted

# Pasted text brings along zero-width spaces and byte order marks, which no reader can see.
PADDING = " \0\t\r\n\x0b\x0c\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "\\n", "null", "none", "nan"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a", "#nv"}
)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: pl.Series
    locate: Callable[[pl.Series], tuple[str, object]]
    """Finds the first row that holds one of the given values, and returns its place and value."""

    def refusal(self, wrong: pl.Series, complaint: str) -> InputError:
        """An error about the first row that holds one of the values marked as wrong."""
        place, value = self.locate(self.values.filter(wrong))
        shown = "an empty cell" if value is None else quoted(str(value).strip())
        return InputError(f"{place}, column {quoted(self.name)}: {shown} {complaint}")

    def refuse(self, wrong: pl.Series, complaint: str) -> None:
        if wrong.any():
            raise self.refusal(wrong, complaint)

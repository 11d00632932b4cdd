"""One column's values, with the means to say where any of them came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from fairreport.errors import InputError, option, quoted
from fairreport.stats.sample import Indices
from fairreport.tables.distinct import factorize

# Pasted text brings along zero-width spaces and byte order marks, which no reader can see.
PADDING = " \0\t\r\n\x0b\x0c\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "\\n", "null", "none", "nan"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a", "#nv"}
)
_NO_UNIT = re.compile(r"(?i)\d|^#|^\W*inf")
FORMULA_ERROR = r"^\s*#(?:(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|WERT|BEZUG|ZAHL)!|NAME\?)\s*$"


@dataclass(frozen=True, eq=False)
class Column:
    """Raw values of one column, which an error can trace back to their rows."""

    name: str
    values: pl.Series
    locate: Callable[[pl.Series], tuple[str, object]]
    """Finds the first row that holds one of the given values, and returns its place and value."""
    is_first: Callable[[str], bool] = lambda _: False
    """Whether a place is the row below the header, where units are often written."""

    @cached_property
    def _factorized(self) -> tuple[Indices, Indices]:
        return factorize(self.values.to_frame())

    @cached_property
    def distinct(self) -> pl.Series:
        """The distinct values, as they first appear."""
        return self.values[self._factorized[0]]

    @property
    def places(self) -> Indices:
        """Each value's index among the `distinct` ones."""
        return self._factorized[1]

    def refusal(self, wrong: pl.Series, complaint: str) -> InputError:
        """Build an error about the first row that holds one of the values marked as wrong."""
        place, value = self.locate(self.values.filter(wrong))
        shown = "an empty cell" if value is None else quoted(str(value).strip())
        if value is not None and not _NO_UNIT.search(str(value)) and self.is_first(place):
            complaint += f" If this row gives units, leave it out with {option('skip_first', 1)}."
        return InputError(f"{place}, column {quoted(self.name)}: {shown} {complaint}")

    def refuse(self, wrong: pl.Series, complaint: str) -> None:
        """Raise an error about the first value that is marked as wrong, if there is one."""
        if wrong.any():
            raise self.refusal(wrong, complaint)

    def refuse_formula_errors(self, texts: pl.Series) -> None:
        """Refuse errors such as #REF! among the distinct `texts`, which would pass for names."""
        errors = texts.filter(texts.str.contains(FORMULA_ERROR)).to_list()
        if errors:
            raise self.refusal(
                self.values.cast(pl.String).is_in(errors),
                "is a spreadsheet's error. Correct the formula, or leave the cell empty.",
            )

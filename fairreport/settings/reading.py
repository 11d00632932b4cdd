"""How a file is read, and which of its rows are taken, with the syntax of `bands` and `where`."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator

from fairreport.errors import InputError, option, quoted
from fairreport.keywords import Accepts
from fairreport.settings.base import Settings

ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# No leading zeros, so that the 000 of "50,000" is never taken for an edge.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_CONDITION = re.compile(r'\s*("[^"]+"|[^<>=]+?)\s*(==|!=|<=|>=|=|<|>)(.*)', re.DOTALL)
# These say how a file is laid out, so they mean nothing for the same data in another file.
LAYOUT = (
    *("encoding", "separator", "decimal", "sheet", "header", "names"),
    *("header_row", "skip_first", "skip_last", "pad_short_rows"),
)


class Bands(NamedTuple):
    """One entry of `bands`, such as age=25,40,65."""

    column: str
    edges: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        column, _, rest = (part.strip() for part in text.rpartition("="))
        edges = [edge.strip() for edge in rest.split(",")]
        numbers = [float(edge) for edge in edges if _NUMBER.fullmatch(edge)]
        if not column or len(numbers) < len(edges) or any(a >= b for a, b in pairwise(numbers)):
            raise InputError(
                f"The bands {quoted(text)} need a column and rising numbers without thousands "
                f"separators, as in {option('bands', 'age=40')} or "
                f"{option('bands', 'age=25,40,65')}."
            )
        return cls(column, tuple(repr(number + 0.0).removesuffix(".0") for number in numbers))

    def __str__(self) -> str:
        return f"{self.column}={','.join(self.edges)}"


class Condition(NamedTuple):
    """One entry of `where`. The first operator splits it, so a value may be <=50K."""

    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CONDITION.fullmatch(text)
        if not match or not match[1].strip() or not match[3].strip():
            raise InputError(
                f"The condition {quoted(text)} needs a column, one of = != < <= > >= and a value, "
                f"as in {option('where', 'job=Clerk')} or {option('where', 'age>=40')}. "
                "In a shell, put quotes around it. An empty cell is written as ?."
            )
        column, operator, value = match[1], match[2].replace("==", "="), match[3].strip()
        if operator[0] in "<>" and not (_NUMBER.fullmatch(value) or ISO_DAY.fullmatch(value)):
            raise InputError(
                f"In the condition {quoted(text)}, {operator} needs a number such as 1500.5 or a "
                f"date such as 2025-01-31. If {quoted(operator + value)} is the value itself, "
                f"write {option('where', f'{column}={operator}{value}')}."
            )
        return cls(re.sub(r'^"([^"]+)"$', r"\1", column), operator, value)

    @classmethod
    def without(cls, column: str, values: Iterable[str]) -> Self:
        """Build the condition that leaves out these values."""
        cells = ('"{}"'.format(v.replace('"', '""')) if "," in v else v or "?" for v in values)
        return cls(column, "!=", ",".join(cells))

    @property
    def values(self) -> list[str]:
        """The value as a list, in which quotes keep a comma."""
        return next(csv.reader([" ".join(self.value.split())], skipinitialspace=True))

    def __str__(self) -> str:
        column = f'"{self.column}"' if re.search("[<>=]|!$", self.column) else self.column
        return f"{column}{self.operator}{' ' * self.value.startswith('=')}{self.value}"


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _join_values(values: Any) -> str:
    """Join values with commas, so that `Condition.values` takes them apart again."""
    texts = ["?" if value is None else str(value) for value in _as_list(values)]
    return ",".join(
        '"{}"'.format(text.replace('"', '""')) if re.search('[,"]', text) else text
        for text in texts
    )


class Reading(Settings):
    """How to read a file, and which rows to take."""

    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    separator: str | None = None
    """The character between cells, or the word tab or space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which settles a number such as 1,234."""
    sheet: Annotated[str | None, Accepts(str | int | None)] = None
    """The workbook's sheet, by name or by number from 1."""
    header: bool | None = None
    """Whether a row names the columns. Without one they are called 1, 2, 3 and so on."""
    names: Annotated[tuple[str, ...], Accepts(str | Sequence[str])] = ()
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
    bands: Annotated[
        tuple[str, ...], Accepts(str | Sequence[str] | Mapping[str, float | Iterable[float]])
    ] = ()
    """Divide a numeric attribute at these edges, such as age=40 or age=25,40,65."""
    unbanded: Annotated[tuple[str, ...], Accepts(str | Iterable[str])] = ()
    """A numeric control to hold equal value by value, and not in bands."""
    where: Annotated[tuple[str, ...], Accepts(str | Sequence[str] | Mapping[str, Any])] = ()
    """Audit only the rows that meet a condition, such as job=Clerk,Driver or age>=40."""

    @field_validator("bands", mode="before")
    @classmethod
    def _canonical_bands(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            value = [
                f"{name}={','.join(map(str, _as_list(edges)))}" for name, edges in value.items()
            ]
        return tuple(str(Bands.parse(str(entry))) for entry in _as_list(value or ()))

    @field_validator("unbanded", mode="before")
    @classmethod
    def _column_names(cls, value: Any) -> Any:
        return tuple(map(str, _as_list(value or ())))

    @field_validator("where", mode="before")
    @classmethod
    def _canonical_conditions(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            value = [
                str(Condition(str(name), "=", _join_values(values)))
                for name, values in value.items()
            ]
        texts = [] if value is None else _as_list(value)
        if not all(isinstance(text, str) for text in texts):
            raise ValueError('it should be text such as "age>=40", or a list of such texts')
        return tuple(str(Condition.parse(text)) for text in texts)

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
        """Split a lone text at its commas, since a table has several columns."""
        if isinstance(value, list | tuple) and len(value) == 1:
            value = value[0]
        return tuple(map(str.strip, value.split(","))) if isinstance(value, str) else value

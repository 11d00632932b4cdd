"""Numbers as people write them, to float64. A value means its shortest decimal."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.limits import MAX_PEOPLE

_CURRENCY = r"(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF"
_PLAIN_CHARACTERS = {
    **dict(zip("０１２３４５６７８９．，％＋－", "0123456789.,%+-", strict=True)),
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("\xa0\u2009\u202f'’", " "),
}
# In 1.234 or 1,234 the mark may be a decimal mark or a thousands separator.
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_ARITHMETIC_ERROR = 1e-12
_INFINITE = "is not a finite number. Correct it or leave it empty."
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£]?\s?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s?[%$€£)]?")


@dataclass(frozen=True)
class Notation:
    """What is known about the decimal mark before a column is looked at."""

    stated: str | None = None
    semicolons: bool = False
    """Semicolons separate cells where the comma is the decimal mark, so 1.234 is in doubt."""
    elsewhere: str | None = None
    """The mark that the file's other numbers use."""


def looks_like_number(cell: str) -> bool:
    """Check roughly whether a cell is a number, with any marks, currency or percent sign."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def common_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of a sample of cells, if they agree on one."""
    marks = {
        match[1]
        for cell in cells
        if (match := re.fullmatch(r"-?\d+([.,])\d+ ?%?", cell))
        and not re.match(_AMBIGUOUS, cell.rstrip(" %"))
    }
    return marks.pop() if len(marks) == 1 else None


def number_text(numbers: pl.Series, decimal: str | None) -> pl.Series:
    """Write stored numbers as text that cannot be misread as thousands, as 1.2340 for 1.234."""
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    text = text.str.replace(r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0")
    return text.str.replace(".", decimal or ".", literal=True)


def read_numbers(column: Column, notation: Notation, *, whole: bool = False) -> NDArray[np.float64]:
    """Read a column as finite numbers, with NaN for missing ones."""
    values = column.values
    if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.Boolean, pl.Null):
        numbers = values.cast(pl.Float64)
    elif values.dtype.is_numeric():
        # Widening a float32 0.7 gives 0.699999988, which would miss a threshold of 0.7.
        numbers = values.cast(pl.String).cast(pl.Float64)
    elif values.dtype == pl.String:
        chunks = [ColumnChunk(column)]
        (numbers,) = (read for _, read in read_chunks(lambda: chunks, notation, whole=whole))
    else:
        raise InputError(f"Column {quoted(column.name)} holds {values.dtype} values, not numbers.")
    column.refuse(numbers.is_infinite(), _INFINITE)
    return np.asarray(numbers.to_numpy() + 0.0, dtype=np.float64)  # adding turns -0.0 into 0.0


def read_counts(column: Column, notation: Notation, *, required: bool) -> NDArray[np.float64]:
    """Read whole numbers of people, with NaN for missing ones unless they are required."""
    counts = read_numbers(column, notation, whole=True)
    column.refuse(
        pl.Series((counts < 0) | (counts > np.floor(counts))),
        "is not a whole number of 0 or more. Counts are people, not sampling weights.",
    )
    column.refuse(pl.Series(counts > MAX_PEOPLE), f"is above the limit of {MAX_PEOPLE:,} people.")
    if required:
        column.refuse(
            pl.Series(np.isnan(counts)), "gives no count. Write how many people there are, or 0."
        )
    return counts


def are_outside(scores: NDArray[np.float64], low: float, high: float) -> NDArray[np.bool_]:
    """Mark the scores that lie outside a range by more than floating-point error."""
    slack = _ARITHMETIC_ERROR * (high - low)
    return (scores < low - slack) | (scores > high + slack)


def clip_to_range(
    column: Column, scores: NDArray[np.float64], score_range: tuple[float, float] | None
) -> NDArray[np.float64]:
    """Refuse scores outside the range, and move those that only just miss it to its ends."""
    if score_range is None:
        return scores
    low, high = score_range
    if (stray := pl.Series(are_outside(scores, low, high))).any():
        _, value = column.locate(column.values.filter(stray))
        raise column.refusal(
            stray,
            f"is outside the score range, {low:.15g} to {high:.15g}. Correct it, or widen "
            f"{option('score_range')}. {missing_code_advice(column.name, value)}",
        )
    return scores.clip(low, high)


def missing_code_advice(column: str, score: object) -> str:
    """Return the advice to declare a stray score as a code for a missing one."""
    entry = f"{column}={str(score).strip().removesuffix('.0')}"
    return f"If it is a code for no score, name it with {option('unknown', entry)}."


class ColumnChunk:
    """A chunk of a text column. `rows` counts the rows of each value, if values are distinct."""

    def __init__(self, column: Column, rows: pl.Series | None = None) -> None:
        self.column, self.rows = column, rows

    def count(self, marked: pl.Series) -> int:
        """Count the rows that hold the marked values."""
        return int((marked if self.rows is None else self.rows.filter(marked)).sum())

    @cached_property
    def plain(self) -> tuple[pl.Series, pl.Series] | None:
        """The numbers and their text, or None if a value needs more than a cast to float."""
        text = self.column.values
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            text = text.str.strip_chars(PADDING)
            numbers = text.cast(pl.Float64, strict=False)
            unread = text.filter(numbers.is_null()).drop_nulls().str.to_lowercase()
            if not unread.is_in(MISSING_WORDS).all():
                return None
        return numbers, _null_unless(text, numbers.is_not_nan())

    @cached_property
    def formatted(self) -> tuple[pl.Series, pl.Series, pl.Series]:
        """The signed digits, the unit, and whether it is a percentage, for each value."""
        return _split_format(self.column.values)


def _split_format(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Split each text into its signed digits, its unit, and whether it is a percentage."""
    text = text.str.strip_chars(PADDING)
    text = _null_unless(text, ~text.str.to_lowercase().is_in(MISSING_WORDS))
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text, text.clear(len(text)), pl.repeat(False, len(text), eager=True)
    text = text.str.replace_many(_PLAIN_CHARACTERS)
    symbol = rf"^([-+(]?) *(?:{_CURRENCY}|%) *| *(?:{_CURRENCY}|%)([-)]?)$"
    digits = (
        text.str.replace(symbol, "${1}${2}")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .str.replace(r"^([-+]) +", "${1}")
    )
    return digits, text.str.extract(f"({_CURRENCY}|%)"), text.str.contains("%", literal=True)


def _to_plain_digits(digits: pl.Series, mark: str) -> pl.Series:
    """Drop thousands separators, and write the decimal mark as a point."""
    return digits.str.replace_many([_other_mark(mark), " ", mark], ["", "", "."])


def are_numbers(texts: pl.Series) -> pl.Series:
    """Mark the texts that are numbers with either decimal mark."""
    return (
        _split_format(texts)[0]
        .str.contains(f"{_number_pattern('.')}|{_number_pattern(',')}")
        .fill_null(False)
    )


@lru_cache(256)
def parse_both_ways(text: str) -> tuple[float | None, float | None]:
    """Read one text with a decimal point, and with a decimal comma. None means no number."""
    texts = pl.Series([text])
    point, comma = (_parse_with_mark(mark, *_split_format(texts)[::2]).item() for mark in ".,")
    return point, comma


def _parse_with_mark(mark: str, digits: pl.Series, percents: pl.Series) -> pl.Series:
    """Parse digits with this decimal mark, giving null for those that it does not fit."""
    readable = digits.str.contains(_number_pattern(mark)).fill_null(False)
    plain = _to_plain_digits(_null_unless(digits, readable), mark)
    values = plain.cast(pl.Float64)
    if percents.any():
        values = _hundredths(plain).zip_with(percents.fill_null(False), values)
    return values


def are_among(texts: pl.Series, numbers: Sequence[float], mark: str | None) -> pl.Series:
    """Mark the texts that equal one of the numbers, however written. Words are allowed.

    One such as 99,000 is read by the given mark, or else as the other texts are written.
    """
    digits, _, percents = _split_format(texts)
    values = {candidate: _parse_with_mark(candidate, digits, percents) for candidate in ".,"}
    lead = values[","].null_count() - values["."].null_count()
    mark = mark or ("." if lead > 0 else "," if lead < 0 else None)
    is_among = pl.repeat(False, len(texts), eager=True)
    for candidate, read in values.items():
        hits = read.is_in(numbers).fill_null(False)
        is_among |= hits & values[mark].is_null() if mark and mark != candidate else hits
    return is_among


ChunkReader = Callable[[], Iterable[ColumnChunk]]
"""Yields the chunks of a whole column in row order, each time that it is called."""


_Chunk = TypeVar("_Chunk", bound=ColumnChunk)


def read_chunks(
    chunks: Callable[[], Iterable[_Chunk]], notation: Notation, *, whole: bool = False
) -> Iterator[tuple[_Chunk, pl.Series]]:
    """Yield each chunk with its numbers, in the format that the whole column has."""
    is_plain = _is_plain(chunks, notation, whole)
    mark, percent = (".", False) if is_plain else _detect_format(chunks, notation, whole)
    errors = _FirstErrors()
    for chunk in chunks():
        if is_plain and chunk.plain:
            numbers = chunk.plain[0]
        else:
            digits, _, percents = chunk.formatted
            digits = _to_plain_digits(digits, mark)
            numbers = digits.cast(pl.Float64)
            if percent:
                errors.note("percent", chunk, ~percents & (numbers.abs() > 1))
                numbers = _hundredths(digits).zip_with(percents.fill_null(False), numbers)
        errors.note("infinite", chunk, numbers.is_infinite())
        yield chunk, numbers
    errors.refuse(
        "percent",
        "has no percent sign, but others in the column do. Write all of them the same way.",
    )
    errors.refuse("infinite", _INFINITE)


class _FirstErrors:
    """The first wrong values of each kind, so that no error depends on where a column is cut."""

    def __init__(self) -> None:
        self.first: dict[str, Callable[[str], InputError]] = {}

    def note(self, kind: str, chunk: ColumnChunk, wrong: pl.Series) -> None:
        if kind not in self.first and wrong.any():
            self.first[kind] = partial(chunk.column.refusal, wrong)

    def refuse(self, kind: str, complaint: str) -> None:
        if kind in self.first:
            raise self.first[kind](complaint)


def _null_unless(text: pl.Series, keep: pl.Series) -> pl.Series:
    return pl.select(pl.when(keep).then(text)).to_series()


def _is_plain(chunks: ChunkReader, notation: Notation, whole: bool) -> bool:
    """Check whether a cast to float reads the whole column correctly."""
    if notation.stated == ",":
        return False
    in_doubt = False
    for chunk in chunks():
        if not chunk.plain:
            return False
        in_doubt = in_doubt or bool(chunk.plain[1].str.contains(_AMBIGUOUS).any())
    if notation.stated or not in_doubt:
        return True
    marks = _MarkEvidence()
    for chunk in chunks():
        if chunk.plain:
            marks.add(chunk, chunk.plain[1])
    return marks.decimal_mark(notation, whole) == "."


def _detect_format(chunks: ChunkReader, notation: Notation, whole: bool) -> tuple[str, bool]:
    """Return a column's decimal mark and whether it has percentages, or refuse its values."""
    marks, percent, units = _MarkEvidence(), False, dict[str, None]()
    errors = marks.errors
    for chunk in chunks():
        digits, symbols, percents = chunk.formatted
        units |= dict.fromkeys(symbols.drop_nulls().unique(maintain_order=True))
        if len(units) > 1:
            errors.note("units", chunk, symbols != next(iter(units)))
        percent = percent or bool(percents.any())
        marks.add(chunk, digits)
    errors.refuse("units", f"is one of several units: {listing(units)}. Use only one.")
    if marks.numbers < marks.non_numbers and (len(marks.words) > 1 or not marks.numbers):
        raise InputError(
            f"Column {quoted(chunk.column.name)} holds words, such as {listing(marks.words)}, "
            "where numbers are needed. Replace each with its number, or give those that mean no "
            f"value as {option('unknown')}. If they are the ratings to audit, name the column as "
            f"{option('decision')}, and the good ones as {option('favorable')}."
        )
    errors.refuse(
        "neither",
        f"is not a number. Correct it or, if it means that the value is not known, give it as "
        f"{option('unknown')}. If the row is not data, leave it out with {option('skip_first')} or "
        f"{option('skip_last')}.",
    )
    mark = notation.stated or marks.decimal_mark(notation, whole)
    other = option("decimal", _other_mark(mark))
    mixed = f"not {_other_mark(mark)}" in errors.first
    errors.refuse(
        f"not {mark}",
        f"is not a number with the decimal mark {quoted(mark)}, which "
        f"{'was given' if notation.stated else 'most of the column uses'}. "
        + ("Use one mark throughout." if mixed else f"If it is the other, pass {other} instead."),
    )
    return mark, percent


def _hundredths(digits: pl.Series) -> pl.Series:
    """Parse digits as percentages."""
    # Moving the exponent is exact, whereas 0.07 / 100 is not the float nearest to 0.0007.
    exponent = digits.str.extract(r"[eE](.+)").cast(pl.Int64).fill_null(0) - 2
    return (digits.str.replace(r"[eE].+", "") + "e" + exponent.cast(pl.String)).cast(pl.Float64)


def _other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _number_pattern(mark: str) -> str:
    """Build the pattern of a number with this decimal mark, with or without thousands."""
    point, thousands = f"[{mark}]", f"[{_other_mark(mark)} ]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return (
        f"^[+-]?(?:(?:[0-9]+(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]{{1,4}})?"
        f"|(?:{grouped}{lakhs})(?:{point}[0-9]*)?)$"
    )


class _MarkEvidence:
    """What a column's values say about its decimal mark."""

    def __init__(self) -> None:
        self.errors = _FirstErrors()
        self._commas = self._two_points = False
        self._point_lead = self.numbers = self.non_numbers = 0
        self.words: list[str] = []
        """The first few of the values that are not numbers."""
        self._largest_plain = self._largest_doubtful = 0.0

    def add(self, chunk: ColumnChunk, digits: pl.Series) -> None:
        doubtful = digits.str.contains(_AMBIGUOUS)
        with_point, with_comma = (digits.str.contains(_number_pattern(mark)) for mark in ".,")
        self.errors.note("doubtful", chunk, doubtful)
        self.errors.note("not .", chunk, ~with_point)
        self.errors.note("not ,", chunk, ~with_comma)
        self.errors.note("neither", chunk, neither := ~(with_point | with_comma))
        self._point_lead += chunk.count(with_point) - chunk.count(with_comma)
        self.numbers += chunk.count(~neither)
        self.non_numbers += chunk.count(neither)
        words = chunk.column.values.filter(neither).unique(maintain_order=True).head(3)
        self.words = list(dict.fromkeys([*self.words, *words]))[:3]
        self._commas = self._commas or bool(digits.str.contains(",", literal=True).any())
        if not self._commas:  # The rest matters only without commas.
            self._two_points = self._two_points or bool(digits.str.contains(r"\..*\.").any())
            sizes = digits.cast(pl.Float64, strict=False).abs()
            plain, ambiguous = (
                sizes.filter(marked).drop_nulls().to_numpy() for marked in (~doubtful, doubtful)
            )
            self._largest_plain = plain.max(initial=self._largest_plain)
            self._largest_doubtful = ambiguous.max(initial=self._largest_doubtful)

    def decimal_mark(self, notation: Notation, whole: bool) -> str:
        """Choose the mark that the values prove or their file suggests, or else ask for it."""
        doubtful = "doubtful" in self.errors.first
        if not (self._commas or doubtful or self._two_points):
            return "."
        if self._point_lead or not doubtful:
            return "," if self._point_lead < 0 else "."
        if notation.elsewhere:
            return notation.elsewhere
        if not notation.semicolons:
            # Values such as 1.250 may be thousands if they stand beside ones such as 980.
            dwarfed = self._largest_plain >= max(100, 2 * self._largest_doubtful)
            if whole if self._commas else not (whole or dwarfed):
                return "."
        raise self.errors.first["doubtful"](
            "could hold a decimal mark or a thousands separator. "
            f"Give the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
        )

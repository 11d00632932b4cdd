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
_EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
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
    return _NUMBER_LIKE.fullmatch(cell) is not None


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a sample of cells, if they agree on one."""
    marks = {
        found[1]
        for cell in cells
        if (found := re.fullmatch(r"-?\d+([.,])\d+ ?%?", cell))
        and not re.match(_EITHER_WAY, cell.rstrip(" %"))
    }
    return marks.pop() if len(marks) == 1 else None


def number_text(numbers: pl.Series, decimal: str | None) -> pl.Series:
    """Spell true numbers that share a column with text, so that none reads as thousands."""
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    text = text.str.replace(r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0")
    return text.str.replace(".", decimal or ".", literal=True)


def read_numbers(column: Column, notation: Notation, *, whole: bool = False) -> NDArray[np.float64]:
    """The column's numbers, with NaN for missing ones."""
    values = column.values
    if values.dtype.is_integer() or values.dtype in (pl.Float64, pl.Boolean, pl.Null):
        numbers = values.cast(pl.Float64)
    elif values.dtype.is_numeric():
        # Widening a float32 0.7 gives 0.699999988, which would miss a threshold of 0.7.
        numbers = values.cast(pl.String).cast(pl.Float64)
    elif values.dtype == pl.String:
        texts = [Stretch(column)]
        (numbers,) = (each for _, each in read_stretches(lambda: texts, notation, whole=whole))
    else:
        raise InputError(f"Column {quoted(column.name)} holds {values.dtype} values, not numbers.")
    column.refuse(numbers.is_infinite(), _INFINITE)
    return np.asarray(numbers.to_numpy() + 0.0, dtype=np.float64)  # adding turns -0.0 into 0.0


def read_counts(column: Column, notation: Notation, *, required: bool) -> NDArray[np.float64]:
    """Numbers of people: whole, not negative, and NaN for missing unless they are required."""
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
    """Mark the scores that miss a range by more than 1 − 0.9 − 0.1 misses 0."""
    slack = _ARITHMETIC_ERROR * (high - low)
    return (scores < low - slack) | (scores > high + slack)


def within_range(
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
            f"{option('score_range')}. {if_a_code(column.name, value)}",
        )
    return scores.clip(low, high)


def if_a_code(column: str, score: object) -> str:
    entry = f"{column}={str(score).strip().removesuffix('.0')}"
    return f"If it is a code for no score, name it with {option('unknown', entry)}."


class Stretch:
    """Some of a column of text. `rows` says in how many rows each value stands, if not in one."""

    def __init__(self, column: Column, rows: pl.Series | None = None) -> None:
        self.column, self.rows = column, rows

    def count(self, marked: pl.Series) -> int:
        """Count the rows that hold the marked values."""
        return int((marked if self.rows is None else self.rows.filter(marked)).sum())

    @cached_property
    def plain(self) -> tuple[pl.Series, pl.Series] | None:
        """The numbers and their text, if a program would read all that are not missing."""
        text = self.column.values
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            text = text.str.strip_chars(PADDING)
            numbers = text.cast(pl.Float64, strict=False)
            unread = text.filter(numbers.is_null()).drop_nulls().str.to_lowercase()
            if not unread.is_in(MISSING_WORDS).all():
                return None
        return numbers, _kept(text, numbers.is_not_nan())

    @cached_property
    def formatted(self) -> tuple[pl.Series, pl.Series, pl.Series]:
        return _formatted(self.column.values)


def _formatted(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Signed digits, their units, and which of them were percentages."""
    text = text.str.strip_chars(PADDING)
    text = _kept(text, ~text.str.to_lowercase().is_in(MISSING_WORDS))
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


def _as_a_program_writes(digits: pl.Series, mark: str) -> pl.Series:
    return digits.str.replace_many([_other(mark), " ", mark], ["", "", "."])


def are_numbers(texts: pl.Series) -> pl.Series:
    """Which texts could be read, with either decimal mark."""
    return _formatted(texts)[0].str.contains(f"{_pattern('.')}|{_pattern(',')}").fill_null(False)


@lru_cache(256)
def readings(text: str) -> tuple[float | None, float | None]:
    """The number that one text is with a decimal point, and with a decimal comma."""
    texts = pl.Series([text])
    point, comma = (_read_with(mark, *_formatted(texts)[::2]).item() for mark in ".,")
    return point, comma


def _read_with(mark: str, digits: pl.Series, percents: pl.Series) -> pl.Series:
    """Null for those that are no number with this decimal mark."""
    readable = digits.str.contains(_pattern(mark)).fill_null(False)
    plain = _as_a_program_writes(_kept(digits, readable), mark)
    values = plain.cast(pl.Float64)
    if percents.any():
        values = _hundredths(plain).zip_with(percents.fill_null(False), values)
    return values


def are_among(texts: pl.Series, numbers: Sequence[float], mark: str | None) -> pl.Series:
    """Which texts are one of the numbers, however written. The others need be no numbers at all.

    One such as 99,000 is read by the given mark, or else as the other texts are written.
    """
    digits, _, percents = _formatted(texts)
    values = {each: _read_with(each, digits, percents) for each in ".,"}
    lead = values[","].null_count() - values["."].null_count()
    mark = mark or ("." if lead > 0 else "," if lead < 0 else None)
    found = pl.repeat(False, len(texts), eager=True)
    for each, read in values.items():
        hits = read.is_in(numbers).fill_null(False)
        found |= hits & values[mark].is_null() if mark and mark != each else hits
    return found


Stretches = Callable[[], Iterable[Stretch]]
"""Goes through a whole column in the order of its rows, each time that it is called."""


_S = TypeVar("_S", bound=Stretch)


def read_stretches(
    stretches: Callable[[], Iterable[_S]], notation: Notation, *, whole: bool = False
) -> Iterator[tuple[_S, pl.Series]]:
    """The numbers of each stretch, as the whole column decides. An error may follow the last."""
    is_plain = _is_plain(stretches, notation, whole)
    mark, percent = (".", False) if is_plain else _format(stretches, notation, whole)
    faults = _Faults()
    for each in stretches():
        if is_plain and each.plain:
            numbers = each.plain[0]
        else:
            digits, _, percents = each.formatted
            digits = _as_a_program_writes(digits, mark)
            numbers = digits.cast(pl.Float64)
            if percent:
                faults.note("percent", each, ~percents & (numbers.abs() > 1))
                numbers = _hundredths(digits).zip_with(percents.fill_null(False), numbers)
        faults.note("infinite", each, numbers.is_infinite())
        yield each, numbers
    faults.refuse(
        "percent",
        "has no percent sign, but others in the column do. Write all of them the same way.",
    )
    faults.refuse("infinite", _INFINITE)


class _Faults:
    """The first wrong values of each kind, so that no error depends on where a column is cut."""

    def __init__(self) -> None:
        self.first: dict[str, Callable[[str], InputError]] = {}

    def note(self, kind: str, stretch: Stretch, wrong: pl.Series) -> None:
        if kind not in self.first and wrong.any():
            self.first[kind] = partial(stretch.column.refusal, wrong)

    def refuse(self, kind: str, complaint: str) -> None:
        if kind in self.first:
            raise self.first[kind](complaint)


def _kept(text: pl.Series, keep: pl.Series) -> pl.Series:
    return pl.select(pl.when(keep).then(text)).to_series()


def _is_plain(stretches: Stretches, notation: Notation, whole: bool) -> bool:
    if notation.stated == ",":
        return False
    in_doubt = False
    for each in stretches():
        if not each.plain:
            return False
        in_doubt = in_doubt or bool(each.plain[1].str.contains(_EITHER_WAY).any())
    if notation.stated or not in_doubt:
        return True
    marks = _Marks()
    for each in stretches():
        if each.plain:
            marks.add(each, each.plain[1])
    return marks.decimal_mark(notation, whole) == "."


def _format(stretches: Stretches, notation: Notation, whole: bool) -> tuple[str, bool]:
    """For numbers with symbols, thousands or a decimal comma: the mark, and whether any has %."""
    marks, percent, units = _Marks(), False, dict[str, None]()
    faults = marks.faults
    for each in stretches():
        digits, symbols, percents = each.formatted
        units |= dict.fromkeys(symbols.drop_nulls().unique(maintain_order=True))
        if len(units) > 1:
            faults.note("units", each, symbols != next(iter(units)))
        percent = percent or bool(percents.any())
        marks.add(each, digits)
    faults.refuse("units", f"is one of several units: {listing(units)}. Use only one.")
    if marks.numbers < marks.others and (len(marks.words) > 1 or not marks.numbers):
        raise InputError(
            f"Column {quoted(each.column.name)} holds words, such as {listing(marks.words)}, where "
            "numbers are needed. Replace each with its number, or give those that mean no value as "
            f"{option('unknown')}. If they are the ratings to audit, name the column as "
            f"{option('decision')}, and the good ones as {option('favorable')}."
        )
    faults.refuse(
        "neither",
        f"is not a number. Correct it or, if it means that the value is not known, give it as "
        f"{option('unknown')}. If the row is not data, leave it out with {option('skip_first')} or "
        f"{option('skip_last')}.",
    )
    mark = notation.stated or marks.decimal_mark(notation, whole)
    other = option("decimal", _other(mark))
    mixed = f"not {_other(mark)}" in faults.first
    faults.refuse(
        f"not {mark}",
        f"is not a number with the decimal mark {quoted(mark)}, which "
        f"{'was given' if notation.stated else 'most of the column uses'}. "
        + ("Use one mark throughout." if mixed else f"If it is the other, pass {other} instead."),
    )
    return mark, percent


def _hundredths(digits: pl.Series) -> pl.Series:
    # Moving the exponent is exact, whereas 0.07 / 100 is not the float nearest to 0.0007.
    exponent = digits.str.extract(r"[eE](.+)").cast(pl.Int64).fill_null(0) - 2
    return (digits.str.replace(r"[eE].+", "") + "e" + exponent.cast(pl.String)).cast(pl.Float64)


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _pattern(mark: str) -> str:
    point, thousands = f"[{mark}]", f"[{_other(mark)} ]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return (
        f"^[+-]?(?:(?:[0-9]+(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]{{1,4}})?"
        f"|(?:{grouped}{lakhs})(?:{point}[0-9]*)?)$"
    )


class _Marks:
    """What a column's values say about its decimal mark."""

    def __init__(self) -> None:
        self.faults = _Faults()
        self._commas = self._two_points = False
        self._lead = self.numbers = self.others = 0
        self.words: list[str] = []
        """The first few of the `others`, which are no numbers."""
        self._largest_plain = self._largest_doubtful = 0.0

    def add(self, stretch: Stretch, digits: pl.Series) -> None:
        doubtful = digits.str.contains(_EITHER_WAY)
        with_point, with_comma = (digits.str.contains(_pattern(mark)) for mark in ".,")
        self.faults.note("doubtful", stretch, doubtful)
        self.faults.note("not .", stretch, ~with_point)
        self.faults.note("not ,", stretch, ~with_comma)
        self.faults.note("neither", stretch, neither := ~(with_point | with_comma))
        self._lead += stretch.count(with_point) - stretch.count(with_comma)
        self.numbers += stretch.count(~neither)
        self.others += stretch.count(neither)
        words = stretch.column.values.filter(neither).unique(maintain_order=True).head(3)
        self.words = list(dict.fromkeys([*self.words, *words]))[:3]
        self._commas = self._commas or bool(digits.str.contains(",", literal=True).any())
        if not self._commas:  # The rest matters only without commas.
            self._two_points = self._two_points or bool(digits.str.contains(r"\..*\.").any())
            sizes = digits.cast(pl.Float64, strict=False).abs()
            plain, others = (
                sizes.filter(each).drop_nulls().to_numpy() for each in (~doubtful, doubtful)
            )
            self._largest_plain = plain.max(initial=self._largest_plain)
            self._largest_doubtful = others.max(initial=self._largest_doubtful)

    def decimal_mark(self, notation: Notation, whole: bool) -> str:
        """The mark that the values prove, or else the one that their file makes plain."""
        doubtful = "doubtful" in self.faults.first
        if not (self._commas or doubtful or self._two_points):
            return "."
        if self._lead or not doubtful:
            return "," if self._lead < 0 else "."
        if notation.elsewhere:
            return notation.elsewhere
        if not notation.semicolons:
            # Values such as 1.250 may be thousands if they stand beside ones such as 980.
            dwarfed = self._largest_plain >= max(100, 2 * self._largest_doubtful)
            if whole if self._commas else not (whole or dwarfed):
                return "."
        raise self.faults.first["doubtful"](
            "could hold a decimal mark or a thousands separator. "
            f"Give the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
        )

"""Tells summaries and notes below a blank row from more people, by the rows above them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.tables.column import MISSING_WORDS
from fairreport.tables.spill import SpilledFrames

_SUMMARY = (
    r"means?|averages?|avg|medians?|overall|summary|statistics|(?:sub)?totals?|st\.?d\.?(?: ?dev)?"
    r"|\w*mittelwerte?|\w*durchschnitt\w*|zusammenfassung|\w*summe|gesamt\w*|insgesamt"
    r"|moyennes?|médianes?|ensemble|promedios?|medianas?|resumen|médias?|gemiddelde|平均\w*"
)
_SUMMARY_WORD = re.compile(rf"(?i)(?<![^\W_])(?:{_SUMMARY})(?![^\W_])")
# These are also names, departments and parts of other words.
_SUMMARY_CELL = re.compile(rf"(?i)(?:{_SUMMARY}|n|count|sum|min|max|sd|media|anzahl)\s*[:=.]?")
_NUMBER = r"^[-+]?\d+(?:[.,]\d+)?%?$"
_MOST_CATEGORIES = 50
_CONVINCING_DIGITS = 3


class _ColumnAbove:
    """One column above the blank row. Each property takes a pass over it, so they are lazy."""

    def __init__(
        self,
        key: str,
        read: Callable[[list[str]], Iterable[pl.DataFrame]],
        size: int,
        below: list[str],
    ) -> None:
        self.key, self._read, self._size, self._below = key, read, size, below

    def _cells(self) -> Iterator[pl.Series]:
        return (frame.to_series().unique() for frame in self._read([self.key]))

    def _all_match(self, pattern: str) -> bool:
        """Check that there are values, and that all which are not missing match the pattern."""
        matched = False
        for cells in self._cells():
            if len(_present(cells.filter(~cells.str.contains(pattern)))):
                return False
            matched = matched or bool(cells.str.contains(pattern).any())
        return matched

    @cached_property
    def is_complete(self) -> bool:
        return not any("" in cells for cells in self._cells())

    @cached_property
    def is_numeric(self) -> bool:
        return self._all_match(_NUMBER)

    @cached_property
    def all_have_digits(self) -> bool:
        return self._all_match(r"\d")

    @cached_property
    def categories(self) -> pl.Series:
        """The distinct cells if they are few, and otherwise an empty series."""
        distinct, most = pl.Series(dtype=pl.String), min(_MOST_CATEGORIES, max(self._size // 2, 2))
        for cells in self._cells():
            distinct = pl.concat([cells, distinct]).unique()
            if len(_present(distinct)) > most:
                return distinct.clear()
        return distinct if len(_present(distinct)) else distinct.clear()

    @property
    def is_categorical(self) -> bool:
        return len(self.categories) > 0

    @cached_property
    def has_fractions(self) -> bool:
        return any(
            (numbers != numbers.floor()).any() for numbers in map(_to_numbers, self._cells())
        )

    @cached_property
    def mentions_summaries(self) -> bool:
        return any(cells.str.contains(f"(?i)\\b(?:{_SUMMARY})\\b").any() for cells in self._cells())

    @cached_property
    def _recurring(self) -> set[str]:
        """The cells below the blank row that are also above it, in lower case."""
        words = [cell.lower() for cell in self._below]
        lowered = (cells.str.to_lowercase() for cells in self._cells())
        return {word for cells in lowered for word in cells.filter(cells.is_in(words))}

    def is_new_word(self, cell: str) -> bool:
        """Check whether a cell below the blank row has letters, and does not occur above it."""
        worded = re.search(r"[^\W\d]", cell) and cell.lower() not in MISSING_WORDS
        return bool(worded) and cell.lower() not in self._recurring


def _present(cells: pl.Series) -> pl.Series:
    return cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_WORDS)))


def _to_numbers(cells: pl.Series) -> pl.Series:
    return cells.str.strip_suffix("%").str.replace(",", ".").cast(pl.Float64, strict=False)


class _SummaryCheck:
    """Running statistics that tell whether a written number summarizes many others."""

    def __init__(self, pieces: Iterable[NDArray[np.float64]], written: float, slack: float) -> None:
        self._written, self._tolerance = written, slack * 1.001
        self.occurs, self.distinct = False, np.empty(0)
        self._moments: list[tuple[int, float, float]] = []
        # For the numbers below the written one, within its tolerance and above it.
        self._counts = np.zeros(3, dtype=np.int64)
        self._least, self._most = np.full(3, np.inf), np.full(3, -np.inf)
        for numbers in filter(len, pieces):
            self._add(numbers)

    def _add(self, numbers: NDArray[np.float64]) -> None:
        offsets = numbers - self._written
        sides = 1 + (offsets > self._tolerance).astype(np.int8) - (offsets < -self._tolerance)
        for side in range(3):
            on_side = numbers[sides == side]
            self._counts[side] += len(on_side)
            self._least[side] = on_side.min(initial=self._least[side])
            self._most[side] = on_side.max(initial=self._most[side])
        self._moments.append((len(numbers), float(numbers.sum()), float(numbers.var())))
        self.occurs |= self._written in numbers
        if len(self.distinct) < 10**_CONVINCING_DIGITS:
            self.distinct = np.union1d(self.distinct, numbers)

    def matches_summary(self) -> bool:
        """Check that the numbers vary, and that the written one is their mean, median or sum."""
        if len(self.distinct) < 2:
            return False
        count, total = int(self._counts.sum()), sum(moment[1] for moment in self._moments)
        lower, upper = self._counts.cumsum().searchsorted([(count - 1) // 2, count // 2], "right")
        # This is the median if the middle two lie on different sides, and else is on their side.
        middle = (self._most[lower] + self._least[upper]) / 2
        return any(
            abs(statistic - self._written) <= self._tolerance
            for statistic in (total / count, middle, total)
        )

    def spread(self) -> float:
        """Return the numbers' range, or four standard deviations if that is less."""
        counts, sums, variances = np.transpose(self._moments)
        between = (sums / counts - sums.sum() / counts.sum()) ** 2
        deviation = math.sqrt(np.average(variances + between, weights=counts))
        return min(float(self._most.max() - self._least.min()), 4 * deviation)


class FooterCheck:
    """A comparison of the `rows` below a blank row with the first `size` rows of `cells`."""

    def __init__(self, cells: SpilledFrames, size: int, rows: Sequence[Sequence[str]]) -> None:
        self._cells, self._size, self._rows = cells, size, rows
        self._columns = [
            _ColumnAbove(str(position), self._read, size, list(below))
            for position, below in enumerate(zip(*rows, strict=True))
        ]

    def _read(self, keys: list[str]) -> Iterator[pl.DataFrame]:
        rest = self._size
        for frame in self._cells.read(keys):
            yield frame.head(rest)
            rest = max(0, rest - len(frame))

    def is_footer(self) -> bool:
        """Check whether none of the rows below the blank row is a person."""
        rows = self._rows
        if self._has_summary_word(rows[0]) and not any(re.match(_NUMBER, cell) for cell in rows[0]):
            heading = sum(map(bool, rows[0])) == 1 or self._has_gap(rows[0])
            if heading and any(map(_SUMMARY_WORD.search, rows[0])):
                return True
        digits, others = 0, 0
        for row in dict.fromkeys(map(tuple, rows)):
            if self._has_summary_word(row) or self._is_note(row):
                others += 1
            elif matched := self._matching_digits(row):
                digits += matched
            elif not (others and self._is_heading(row)):
                return False
        # A person may happen to have the mean score, but hardly to three digits.
        return others > 0 or digits >= _CONVINCING_DIGITS

    def _has_gap(self, row: Sequence[str]) -> bool:
        """Check whether the row has an empty cell in a column that has none above."""
        return any(
            not cell and column.is_complete for column, cell in zip(self._columns, row, strict=True)
        )

    def _is_heading(self, row: Sequence[str]) -> bool:
        return not any(re.match(_NUMBER, cell) for cell in row) and self._has_gap(row)

    def _has_summary_word(self, row: Sequence[str]) -> bool:
        """Check whether the row has a word such as "Mean" where a person's row would not."""
        gap, first = self._has_gap(row), next(filter(None, row), "")
        for column, cell in zip(self._columns, row, strict=True):
            named, mentioned = _SUMMARY_CELL.fullmatch(cell), _SUMMARY_WORD.search(cell)
            if (named or mentioned) and column.is_new_word(cell):
                if column.mentions_summaries:
                    continue
                label = (gap and cell == first) or (column.is_categorical and (mentioned or gap))
                if column.all_have_digits or label or (named and mentioned):
                    return True
        return False

    def _is_note(self, row: Sequence[str]) -> bool:
        """Check whether the row has gaps and words out of place, as "Prepared by", "Kim" has."""
        cells = [(column, cell) for column, cell in zip(self._columns, row, strict=True) if cell]
        if not cells or any(cell in column.categories for column, cell in cells):
            return False
        first, text = cells[0]
        if not first.is_new_word(text):
            return False
        if text.endswith(":") or (first.is_numeric and not re.search(r"\d", text)):
            return True
        misplaced = any(
            column.is_numeric and column.is_new_word(cell) for column, cell in cells[1:]
        )
        lacks_group = any(
            not cell and column.is_complete and column.is_categorical
            for column, cell in zip(self._columns, row, strict=True)
        )
        return (first.is_categorical and (misplaced or lacks_group)) or (
            len(cells) == 1 and self._has_gap(row)
        )

    def _matching_digits(self, row: Sequence[str]) -> int:
        """Count the digits in which a row's numbers summarize the rows of the group it names."""
        cells = list(zip(self._columns, row, strict=True))
        named = [(column, cell) for column, cell in cells if cell and cell in column.categories]
        words = [(column, cell) for column, cell in named if not column.is_numeric]
        # A number that occurs above may be a group's code, or a mean like the rest.
        return max(
            self._digits_within(cells, keys)
            for keys in ([words] if words == named else [words, named])
        )

    def _digits_within(
        self, cells: list[tuple[_ColumnAbove, str]], keys: list[tuple[_ColumnAbove, str]]
    ) -> int:
        """Count the matching digits against the rows that have these keys, or 0 on any mismatch."""
        digits = 0
        for column, cell in cells:
            if not re.match(_NUMBER, cell) or (column, cell) in keys or not column.is_numeric:
                continue
            written = Decimal(cell.removesuffix("%").replace(",", "."))
            slack = max(10.0 ** int(written.as_tuple().exponent) / 2, 1e-9)
            above = _SummaryCheck(self._numbers_above(column, keys), float(written), slack)
            if not above.matches_summary():
                return 0
            # Among few values, or in a narrow range, a match says less than its digits suggest.
            chances = len(above.distinct) if above.occurs else above.spread() / (2 * slack)
            digits += max(1, round(np.log10(max(chances, 1))))
            fraction = written != written.to_integral_value() and not column.has_fractions
            digits += 2 * fraction
        return digits and digits + 2 * self._has_gap([cell for _, cell in cells])

    def _numbers_above(
        self, column: _ColumnAbove, keys: list[tuple[_ColumnAbove, str]]
    ) -> Iterator[NDArray[np.float64]]:
        """Yield a column's numbers in the rows that have these keys."""
        named = {key_column.key: cell for key_column, cell in keys}
        for frame in self._read([column.key, *named]):
            rows = frame.filter(**named) if named else frame
            yield _to_numbers(rows[column.key]).drop_nulls().to_numpy()

"""Put names of periods in order of time: Q4 2025 before Q1 2026, and March before April.

Names without a year lie on a circle, and any of them could be the first. They are sorted only
where that leaves no real doubt.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from babel.dates import get_month_names, get_quarter_names

from fairreport.errors import InputError, listing
from fairreport.settings.base import name_key

Date = tuple[int, int, int]
_ENGLISH = ("en", "en_GB")
_LOCALES = (*_ENGLISH, "de", "fr", "es")
_MONTHS_IN = {"q": 3, "h": 6, "m": 1}
_PART = re.compile(
    r"(?<![a-z])(q|h|m)(?:uarter|tr|alf|onth)? ?(\d\d?)(?!\d)|(?<!\d)(\d)([qh])(?![a-z])"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20|21)\d\d(?!\d)")
_DAY = re.compile(r"\D*(?<!['’])(?<![fc]y)(?<![fc]y )(\d\d?)\D*")  # Not '25 or FY25.
_NO_YEAR = re.compile(r"\D*(\d|\d\d(st|nd|rd|th)|\d\d\.? [^\W\d])\D*")  # June 4, 13th, 13 June
_SHORT_YEAR = re.compile(r"[^\W\d]+\.?-?\d\d")  # Dec-25
# How many parts a year has, by the form of their numbered names.
_PARTS_IN_YEAR = {
    r"\D*(?<![a-z])(k?w|wk|week|woche|semaine|semana)\W*\d+\D*": 53,
    r"\d\d?[-/.]\d\d?\.?": 12,
    r".*(quart|trimestre).*": 4,
}


@dataclass(frozen=True)
class _YearlyCycle:
    """The positions of periods within a year that they do not name."""

    positions: list[int]
    length: int
    numbered_in_a_row: bool = False
    """As Q1 to Q4 are. Their numbers say where the year starts, in whichever month that is."""

    @property
    def calendar_order(self) -> list[int]:
        return _argsort(self.positions)

    def shortest_order(self) -> list[int] | None:
        """Order the periods from the longest gap on, if that is twice as long as any other."""
        order = self.calendar_order
        gaps = self._gaps(order)
        *others, longest = sorted(gaps)
        if 0 in gaps or longest < 2 * max(others, default=0):
            return None
        first = gaps.index(longest)
        return order[first:] + order[:first]

    def is_listed_forward(self) -> bool:
        """Tell whether each period follows the one listed before it, all within one year."""
        gaps = self._gaps(list(range(len(self.positions))))
        return all(gaps) and sum(gaps) == self.length

    def _gaps(self, order: list[int]) -> list[int]:
        """Return the time before each period, which for the first is that since the last."""
        positions = [self.positions[index] for index in (order[-1], *order)]
        return [(later - earlier) % self.length for earlier, later in pairwise(positions)]


def in_time_order(names: Sequence[str], *, listed: bool = False) -> list[int] | None:
    """Return the indices of the names from the earliest on, or None if the order is uncertain.

    `listed` says that the names come in an order of their own, such as their days of issue. That
    settles what a missing year leaves open, if the names can be read in that order.
    """
    texts = list(map(name_key, names))
    dated, cycle = _date_orders(texts), _yearly_cycle(texts)
    if cycle is None:
        return None if lack_years(names) else _plain_order(texts)
    # The number of "June 13" is a day or a year, so both readings must agree.
    order = dated[0] if dated else cycle.calendar_order
    if order == cycle.shortest_order():
        return order
    as_listed = list(range(len(texts)))
    written_as_years = bool(dated) and all(map(_SHORT_YEAR.fullmatch, texts))
    if listed and (as_listed in dated or (cycle.is_listed_forward() and not written_as_years)):
        return as_listed
    return order if cycle.numbered_in_a_row else None


def is_before(one: str | None, other: str | None) -> bool:
    """Tell whether both name a time with its year, and the first is certainly the earlier."""
    texts = [name_key(name or "") for name in (one, other)]
    return all(map(_has_year, texts)) and _plain_order(texts) == [0, 1]


def lack_years(names: Sequence[str]) -> bool:
    """Tell whether these are times of the year, and not all have a year that is plainly one."""
    texts = list(map(name_key, names))
    if _yearly_cycle(texts):
        return True
    of_calendar = all(_date(text, True) or _time_of_year(text) for text in texts)
    return of_calendar and not (all(map(_has_year, texts)) or _have_short_years(texts))


def may_name_days(names: Sequence[str]) -> bool:
    """Tell whether any of the names may be a day without its year, such as "June 13"."""
    return lack_years(names) and any(_day_of_year(name_key(name)) for name in names)


def missing_year_error(periods: str, names: Sequence[str]) -> InputError:
    """Return the error for `periods` whose names lack the years that would put them in order."""
    return InputError(
        f"{periods} cannot be put in order for certain: {listing(names, 6)}. Without a year of "
        "four digits, more than one of them could be the latest. Add the year to each, as in "
        "October 2025, 13 June 2026, 2026-Q1 or 2026-W02."
    )


def _has_year(text: str) -> bool:
    if _day_of_year(text) and not _SHORT_YEAR.fullmatch(text):
        return False
    return bool(_YEAR.search(text) or _date(text, True) or _date(text, False))


def _argsort(keys: Sequence[int] | Sequence[tuple[int, ...]]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _plain_order(texts: Sequence[str]) -> list[int] | None:
    """Order names as dates with a year if they can be, and otherwise by their numbers."""
    if not (orders := _date_orders(texts)):
        return _numbered_order(texts)
    return orders[0] if orders[0] == orders[-1] else None


def _date_orders(texts: Sequence[str]) -> list[list[int] | None]:
    """Order names as dates with a year, once for each of day first and month first that fits."""
    orders = []
    for day_first in (True, False):
        dates = [date for text in texts if (date := _date(text, day_first))]
        if len(dates) == len(texts):
            orders.append(_argsort(dates) if len(set(dates)) == len(dates) else None)
    return orders


def _numbered_order(texts: Sequence[str]) -> list[int] | None:
    """Order names that differ only in one number, or in a year and what follows it."""
    if not (numbers := _distinct_numbers(texts)):
        return None
    varying = _varying_columns(numbers)
    year_columns = [index for index, column in enumerate(varying) if min(column) > 1900]
    if len(varying) > 1 and year_columns[:1] != [0] and min(row[0] for row in numbers) <= 1900:
        if len(varying) > 2 or not year_columns:
            return None
        numbers = [row[::-1] for row in numbers]
    return _argsort(numbers)


def _distinct_numbers(texts: Sequence[str]) -> list[tuple[int, ...]]:
    """Return each name's numbers, if the names differ in those and in nothing else."""
    numbers = [tuple(map(int, re.findall(r"\d+", text))) for text in texts]
    alike = len({re.sub(r"\d+", "0", text) for text in texts}) == 1
    return numbers if alike and len(set(numbers)) == len(texts) else []


def _varying_columns(rows: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    return [column for column in zip(*rows, strict=True) if len(set(column)) > 1]


def _yearly_cycle(texts: Sequence[str]) -> _YearlyCycle | None:
    """Place the names within a year, if all can be read as times of a year that is not named."""
    if any(map(_YEAR.search, texts)) or _have_short_years(texts):
        return None
    times = [time for text in texts if (time := _time_of_year(text))]
    if len(times) < len(texts):
        return None if _date_orders(texts) else _numbered_cycle(texts)
    parts = [part for text in texts if (part := _numbered_part(text))]
    in_a_row = len(parts) == len(texts) and len({months for months, _ in parts}) == 1
    in_a_row = in_a_row and _count_breaks([number for _, number in parts]) == 0
    return _YearlyCycle([31 * month + day for month, day in times], 31 * 12, in_a_row)


def _numbered_cycle(texts: Sequence[str]) -> _YearlyCycle | None:
    """Place numbered names within a year, if their numbers may start again with each year."""
    varying = _varying_columns(_distinct_numbers(texts))
    if len(varying) != 1:
        return None
    numbers = list(varying[0])
    breaks = _count_breaks(numbers)
    lengths = [length for form, length in _PARTS_IN_YEAR.items() if re.fullmatch(form, texts[0])]
    if breaks == 1 and min(numbers) == 1 and max(numbers) in (12, 52, 53):  # 11, 12, 1, 2
        lengths.append(max(numbers))
    if not lengths or min(numbers) < 1 or max(numbers) > lengths[0]:
        return None
    return _YearlyCycle(numbers, lengths[0], numbered_in_a_row=breaks == 0)


def _count_breaks(numbers: Sequence[int]) -> int:
    """Count the places at which the sorted numbers do not go up by one."""
    return sum(later - earlier != 1 for earlier, later in pairwise(sorted(numbers)))


def _have_short_years(texts: Sequence[str]) -> bool:
    """Tell whether the numbers of two digits in these names are years, although days would fit.

    They are if no year is skipped, and either month follows month into a new year or they are
    written like Dec-25. The ends of months, 30 and 31, only look like years in a row.
    """
    dates = [date for text in texts if (date := _date(text, True))]
    years = {year for year, _, _ in dates}
    if len(dates) < len(texts) or _count_breaks(list(years)):
        return False
    months = sorted(12 * year + month for year, month, _ in dates)
    steps = {later - earlier for earlier, later in pairwise(months)}
    if len(years) > 1 and len(months) > 2 and steps == {1}:
        return True
    return all(map(_SHORT_YEAR.fullmatch, texts)) and not years <= {2030, 2031}


def _time_of_year(text: str) -> tuple[int, int] | None:
    """Return the month and day on which a period ends, if its name need not hold a year."""
    if re.search(r"\d", _PART.sub(" ", text)):
        return _day_of_year(text)
    part = _numbered_part(text)
    months = [part[0] * part[1]] if part else _months_named(text)
    return (months[-1], 31) if months and 1 <= months[-1] <= 12 else None


def _day_of_year(text: str) -> tuple[int, int] | None:
    """Return the month and day, if the name is a month and a number that can be a day."""
    match, months = _DAY.fullmatch(text), _months_named(text)
    day = int(match[1]) if match and not _numbered_part(text) else 0
    return (months[-1], day) if months and 1 <= day <= 31 else None


def _numbered_part(text: str) -> tuple[int, int] | None:
    """Return the length in months and the number of a part of a year, such as Q3 or 2H."""
    if not (parts := _PART.findall(text)):
        return None
    kind, number, leading_number, trailing_kind = parts[-1]
    return _MONTHS_IN[kind or trailing_kind], int(number or leading_number)


def _date(text: str, day_first: bool) -> Date | None:
    """Return the year, month and day on which a period ends, if its name can hold a year."""
    if match := re.fullmatch(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?:[ t].*)?", text):
        return _valid_date(*map(int, match.groups()))
    if match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?: .*)?", text):
        first, second, year = map(int, match.groups())
        return _valid_date(year, *((second, first) if day_first else (first, second)))
    if match := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return _valid_date(int(match[2]), int(match[1]), 31)
    if match := re.fullmatch(r"(\d{4})[-/.]?(\d\d?)?", text):
        return _valid_date(int(match[1]), int(match[2] or 12), 31)
    years, rest = _YEAR.findall(text), _YEAR.sub(" ", text)
    months = _months_named(text)
    if part := _numbered_part(rest):
        months, rest = [part[0] * part[1]], _PART.sub(" ", rest)
    numbers = re.findall(r"\d+", rest)
    if not months and len(years) == len(numbers) == 1:  # 1er trimestre 2026
        words = f" {_plain(rest)} "
        months = [3 * quarter for name, quarter in _quarters().items() if f" {name} " in words]
        numbers = []
    if not months:
        return None
    if years:
        day = int(numbers[-1]) if numbers and not part else 31
        return _valid_date(int(years[-1]), months[-1], day)
    if len(numbers) != 1 or (not part and _DAY.fullmatch(text) and _NO_YEAR.fullmatch(text)):
        return None
    return _valid_date(int(numbers[0]), months[-1], 31)


def _months_named(text: str) -> list[int]:
    """Return the months that a period's name holds, as numbers from 1 to 12."""
    if years := list(_YEAR.finditer(text)):
        # A remark may follow the date: in "May 2025, a year ago" the last word is not August.
        before, whole = (_plain(part).split() for part in (text[: years[-1].start()], text))
        known = _months(_LOCALES)
        words = before if known.keys() & before else whole
    elif re.fullmatch(r"[^\W\d]+\W+\d\d", text):  # Okt-25
        known, words = _months(_LOCALES), _plain(text).split()
    else:  # "15. März" and "15 déc." are days, and not months of 2015.
        known, words = _months(_ENGLISH), re.findall(r"[^\W\d_]+", text)
    return [known[word] for word in words if word in known]


@cache
def _months(locales: tuple[str, ...]) -> dict[str, int]:
    return {
        _plain(name): number
        for locale in locales
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, locale).items()
    }


@cache
def _quarters() -> dict[str, int]:
    return {
        _plain(name): number
        for locale in _LOCALES
        for width in ("wide", "abbreviated")
        for number, name in get_quarter_names(width, locale=locale).items()
    }


def _plain(text: str) -> str:
    """Return the words and numbers of a text, in lower case and without accents or dots."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"\d+|[^\W\d_]+", bare))


def _valid_date(year: int, month: int, day: int) -> Date | None:
    """Return the date with its year in full, or None if the month or day is out of range."""
    year += 2000 * (year < 70) + 1900 * (70 <= year < 100)
    return (year, month, day) if 1 <= month <= 12 and 1 <= day <= 31 else None

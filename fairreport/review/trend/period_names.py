"""Names of periods in the order of time: Q4 2025 before Q1 2026, and March before April."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from babel.dates import get_month_names, get_quarter_names

from fairreport.settings.base import name_key

Key = tuple[int, ...]
_ENGLISH = ("en", "en_GB")
_LOCALES = (*_ENGLISH, "de", "fr", "es")
_MONTHS_IN = {"q": 3, "h": 6, "m": 1}
_PART = re.compile(
    r"(?<![a-z])(q|h|m)(?:uarter|tr|alf|onth)? ?(\d\d?)(?!\d)|(?<!\d)(\d)([qh])(?![a-z])"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20|21)\d\d(?!\d)")


def in_time_order(names: Sequence[str]) -> list[int] | None:
    """Their places from the earliest on, or None if their order is not certain."""
    texts, orders = list(map(name_key, names)), []
    for day_first in (True, False):
        keys = [_date(text, day_first) for text in texts]
        if all(keys):
            orders.append(_order([key for key in keys if key]))
    if orders:
        return orders[0] if orders[0] == orders[-1] else None
    return _numbered(texts)


def is_before(one: str | None, other: str | None) -> bool:
    """Whether both name a time with its year, and the first is certainly the earlier."""
    names = [one or "", other or ""]
    return all(_has_year(name_key(name)) for name in names) and in_time_order(names) == [0, 1]


def _has_year(text: str) -> bool:
    if re.fullmatch(r"[^\W\d]{3,}\.? \d\d?|\d\d? [a-z]{3,}\.?", text):  # March 15 may be a day.
        return False
    keys = (_date(text, day_first) for day_first in (True, False))
    return bool(_YEAR.search(text)) or any(key and key[0] for key in keys)


def _order(keys: Sequence[Key]) -> list[int] | None:
    ends = sorted(key[1] for key in keys if not key[0])
    steps = {later - earlier for earlier, later in pairwise(ends)}
    # Without years, November, December and January would be put in the wrong order.
    if (
        len(set(keys)) < len(keys)
        or 0 < len(ends) < len(keys)
        or len(steps) > 1
        or max(steps, default=0) > 6
    ):
        return None
    return sorted(range(len(keys)), key=keys.__getitem__)


def _numbered(texts: Sequence[str]) -> list[int] | None:
    """Names that differ only in one number, or in a year and what follows it."""
    numbers = [tuple(map(int, re.findall(r"\d+", text))) for text in texts]
    if len({re.sub(r"\d+", "0", text) for text in texts}) > 1 or len(set(numbers)) < len(texts):
        return None
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    year_at = [at for at, column in enumerate(varying) if min(column) > 1900]
    if len(varying) > 1 and year_at[:1] != [0] and min(number[0] for number in numbers) <= 1900:
        if len(varying) > 2 or not year_at:
            return None
        numbers = [number[::-1] for number in numbers]
    return sorted(range(len(texts)), key=numbers.__getitem__)


def _date(text: str, day_first: bool) -> Key | None:
    """The year, month and day on which a period ends. The year is 0 if it is not named."""
    if found := re.fullmatch(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?:[ t].*)?", text):
        return _valid(*map(int, found.groups()))
    if found := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?: .*)?", text):
        first, second, year = map(int, found.groups())
        return _valid(year, *((second, first) if day_first else (first, second)))
    if found := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return _valid(int(found[2]), int(found[1]), 31)
    if found := re.fullmatch(r"(\d{4})[-/.]?(\d\d?)?", text):
        return _valid(int(found[1]), int(found[2] or 12), 31)
    years, rest = _YEAR.findall(text), _YEAR.sub(" ", text)
    months = _months_named(text)
    if parts := _PART.findall(rest):
        kind, number, leading, trailing = parts[-1]
        months, rest = [_MONTHS_IN[kind or trailing] * int(number or leading)], _PART.sub(" ", rest)
    numbers = [int(each) for each in re.findall(r"\d+", rest)]
    if not months and len(years) == len(numbers) == 1:  # 1er trimestre 2026
        words = f" {_plain(rest)} "
        months = [3 * quarter for name, quarter in _quarters().items() if f" {name} " in words]
        numbers = []
    if not months or (not years and len(numbers) > 1):
        return None
    if not years:
        return _valid(numbers[0], months[-1], 31) if numbers else (0, months[-1], 31)
    return _valid(int(years[-1]), months[-1], numbers[-1] if numbers and not parts else 31)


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


def _valid(year: int, month: int, day: int) -> Key | None:
    year += 2000 * (year < 70) + 1900 * (70 <= year < 100)
    return (year, month, day) if 1 <= month <= 12 and 1 <= day <= 31 else None

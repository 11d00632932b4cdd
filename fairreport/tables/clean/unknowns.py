"""Finding the values that mean "not known", and blanking them before a column is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import polars as pl

from fairreport.errors import InputError, option, quoted, suggestion
from fairreport.records.findings import Caveat
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import distinct_text, lookalike_key, spelling
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.numbers import are_among, parse_both_ways
from fairreport.tables.table import Table, header_key
from fairreport.tables.vocabulary import MAYBE_NO_ANSWER, NO_ANSWER
from fairreport.text import plain

# Past this a column holds free text, which is refused when it is read.
_MOST_WORDS = 10_000
# Beside these, NA is North America.
_REGIONS = {"eu", "emea", "apac", "latam", "sa", "af", "oc"}


def entries_for(column: str, entries: Sequence[str]) -> list[str]:
    """Return the values of the entries that name this column, as 8888 in age=8888."""
    split = (entry.partition("=") for entry in entries)
    return [
        value for name, equals, value in split if equals and header_key(name) == header_key(column)
    ]


def values_for(column: str, entries: Sequence[str]) -> set[str]:
    """Return the keys of the entries that apply to this column or to every column."""
    return set(map(lookalike_key, (*entries_for(column, entries), *entries)))


def parse_entry_number(entry: str, decimal: str | None) -> float | None:
    """Parse an entry as a number, or return None if it is none.

    A point is a decimal mark wherever it can be one, since programs write numbers so.
    """
    point, comma = parse_both_ways(entry)
    return comma if point is None or ("," in entry and decimal != "." and comma) else point


def check_entries(setup: Setup, table: Table) -> None:
    """Refuse an entry of `unknown` or `known` whose column looks misspelled."""
    for setting in ("unknown", "known"):
        for name, equals, _ in (entry.partition("=") for entry in getattr(setup.policy, setting)):
            absent = equals and header_key(name) not in map(header_key, table.columns)
            if absent and (hint := suggestion(name, setup.columns.names)):
                raise InputError(f"{option(setting)} names the column {quoted(name)}.{hint}")


def real_values(column: str, policy: Policy) -> set[str]:
    """Return the keys of the values that the policy treats as real: known ones and references."""
    named = policy.reference
    references = [f"{k}={v}" for k, v in named.items()] if isinstance(named, dict) else [named]
    return values_for(column, [*policy.known, *filter(None, references)])


def may_mean_unknown(group: str, groups: Sequence[str]) -> bool:
    """Tell whether a group's name or code, among these groups, may stand for a missing answer."""
    words, others = plain(group), (plain(name) for name in groups if name != group)
    if group == "NA" and not _REGIONS.isdisjoint(others):
        return False
    if re.fullmatch(r"-[1-9]9*|9+[0-9]?|88+|77+", group):
        codes = [int(name) for name in groups if re.fullmatch(r"\d{1,9}", name)]
        # The only number among names, as 999 is beside "18-34" and "35+".
        alone = len(group) > 2 and codes == [int(group)]
        return alone or _stands_apart(int(group), codes)
    return (
        (words == "u" and {"f", "m"}.issubset(others))
        or group.lower() in MISSING_WORDS
        or any(pattern.fullmatch(words) for pattern in (NO_ANSWER, MAYBE_NO_ANSWER))
    )


def _stands_apart(code: int, codes: list[int]) -> bool:
    """Tell whether a code is far from the others, as 9 is from 1 and 2.

    The last of a run of codes is not, and neither is -1 with only one other code.
    """
    ordinary = [number for number in codes if number < (0.6 * code if code > 0 else 77)]
    return len(ordinary) >= max(2, len(codes) - 3) and (
        code < 0 or code - 1 not in codes or code > 90
    )


@dataclass(frozen=True)
class Unknowns:
    """The values that count as not known in one column."""

    column: str
    entries: tuple[str, ...]
    """The values that the policy gives as `unknown` for this column."""
    usual: re.Pattern[str] | None = None
    """The words that mean "not known" in its role, without being given."""
    real: frozenset[str] = frozenset()
    """The keys of values that are real even if they are among those words."""
    decimal: str | None = None

    @cached_property
    def stated(self) -> set[str]:
        """The keys of the entries."""
        return set(map(lookalike_key, self.entries))

    @property
    def numbers(self) -> list[float]:
        """The entries that are numbers, in rising order."""
        meant = (parse_entry_number(entry, self.decimal) for entry in self.entries)
        return sorted({number for number in meant if number is not None})

    @property
    def ambiguous_numbers(self) -> dict[float, str]:
        """The thousands that entries such as 99,999 or 99.999 may also mean, with their entries."""
        both = ((entry, parse_both_ways(entry)) for entry in self.entries)
        thousands = {
            max(point, comma, key=abs): entry
            for entry, (point, comma) in both
            if point and comma and not (self.decimal and self.decimal in entry)
        }
        return {number: entry for number, entry in thousands.items() if number not in self.numbers}

    def refuse_ambiguous(self, texts: pl.Series, mark: str | None) -> None:
        """Refuse an entry such as 99,999 if the column holds the number that it may also mean."""
        for number, entry in self.ambiguous_numbers.items():
            if are_among(texts, [number], mark).any():
                raise InputError(
                    f"{option('unknown')} has {quoted(entry)}, which could hold a decimal mark or "
                    f"a thousands separator, and column {quoted(self.column)} has {number:.0f}. "
                    f"Write it as {number:.0f} if that is the code, or else as {number / 1000:.4f}."
                )

    def find_in(self, values: pl.Series) -> list[str]:
        """Return the distinct texts among the values that mean "not known"."""
        if not self.stated and (self.usual is None or values.dtype != pl.String):
            return []
        texts = distinct_text(values if self.stated else values.filter(values.str.contains(r"\pL")))
        bare = texts.str.strip_chars(PADDING)
        worded = bare.str.contains(r"\pL\W*\pL|^\D*$")
        words = texts.filter(worded).head(_MOST_WORDS)
        exact = bare.str.to_lowercase().is_in(list(self.stated))
        if self.numbers:
            exact |= are_among(bare, self.numbers, self.decimal)
        self.refuse_ambiguous(bare.filter(~exact), self.decimal)
        return [*texts.filter(exact), *(word for word in words if self._covers(word))]

    def _covers(self, text: str) -> bool:
        key = lookalike_key(text)
        usual = self.usual and key not in self.real and self.usual.fullmatch(plain(text))
        return key in self.stated or bool(usual)


def blank_unknowns(
    column: Column, unknowns: Unknowns, *, few: bool = False
) -> tuple[Column, list[Caveat]]:
    """Replace a column's unknown values by nulls, and return a note that lists them.

    `few` says that there are few distinct values, so it is faster to look at those alone.
    """
    if not (matched := unknowns.find_in(column.distinct if few else column.values)):
        return column, []
    # `Series.set` does not take decimals in older polars.
    known = ~column.values.cast(pl.String).is_in(matched)
    values = pl.select(pl.when(known).then(column.values)).to_series()
    return replace(column, values=values), _unknown_notes(column.name, matched)


def blank_unknown_numbers(
    table: Table, name: str, unknowns: Unknowns
) -> tuple[Table, list[Caveat]]:
    """Replace a numeric column's unknown codes by nulls, inside the engine that holds it."""
    if not unknowns.numbers:
        return table, []
    position = table.position(name)
    key, frame = str(position), table.fetch([position])
    slack = 1e-7 if frame.collect_schema()[key] == nw.Float32 else 0
    cell = nw.col(key).cast(nw.Float64)
    sought = *unknowns.numbers, *unknowns.ambiguous_numbers
    tests = (cell.is_between(n - slack * abs(n), n + slack * abs(n)) for n in sought)
    hit = nw.any_horizontal(*tests, ignore_nulls=True)

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        rows = table.fetch(positions)
        kept = nw.when(~hit).then(nw.col(key)).alias(key)
        return rows.with_columns(kept) if position in positions else rows

    matched = table.collect(frame.filter(hit).unique()).to_series().cast(pl.String)
    unknowns.refuse_ambiguous(matched, ".")
    return replace(table, fetch=fetch), _unknown_notes(name, matched.to_list())


def _unknown_notes(column: str, matched: list[str]) -> list[Caveat]:
    names = tuple(sorted(set(map(spelling, matched))))
    return [Caveat(code="unknown_values", attribute=column, names=names)] if matched else []

"""Reading a column of group names as integer codes, and matching the spellings of a name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.findings import Caveat
from fairreport.settings.base import name_key
from fairreport.tables import limits
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.numbers import looks_like_number
from fairreport.tables.table import header_key
from fairreport.text import plain

MISSING = -1

# "nan" is what pandas prints for a null, and #N/A what Excel does. NA and None can be real groups.
BLANK_NAMES = frozenset({"", "?", "nan", "NaN", "#N/A", "#NV"})
_WHOLE_WITH_ZEROS = re.compile(r"(-?[0-9]+)[.,](?:0{1,2}|0{4,})")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”‐–−", "''\"\"---")
_MINUS_ZERO = r"^-(0(?:[.,]0*)?)$"
_SPELLINGS_PER_GROUP = 20
_FEWEST_IDS = 10

_NOT_HISPANIC = r"(?:non ?|not )hispanic(?: latino)?|nh"
_FILLER = re.compile(rf"\b(?:or|and|alone|{_NOT_HISPANIC})\b")
_PACIFIC = r"(?:native hawaiian )?(?:other )?pacific islander"
# Each kind of group, as it is spelled without the filler. "Indian" alone could be two of them.
_RACES = {
    "white": r"white|caucasian|white caucasian",
    "black": r"black|african american|black african american",
    "hispanic": r"(?:hispanic )?latin[oaxe](?: a| latina)?|hispanic",
    "asian": r"asian(?: american)?",
    "pacific": rf"{_PACIFIC}|native hawaiian|nho?pi",
    "asian or pacific": rf"a?api|asian (?:american )?(?:{_PACIFIC}|pi)",
    "native": r"ai ?an|native american|american indian|(?:american indian )?alaskan? native",
    "multiple": r"multi ?(?:racial|race)|multiple(?: races)?|mixed(?: race)?|two more(?: races)?",
    "other": r"other|(?:some )?other race",
}
# Where a kind has no probability of its own, it is counted in a wider one.
_WIDER = {
    "asian": "asian or pacific",
    "pacific": "asian or pacific",
    "native": "other",
    "multiple": "other",
}


@dataclass(frozen=True, eq=False)
class Grouping:
    """An attribute: its groups, and the group of each cell."""

    name: str
    groups: tuple[str, ...]
    """The groups that have people, in the order of their `name_key`, or bands in rising order."""
    codes: NDArray[np.int32]
    """For each cell of the Tally, an index into `groups`, or MISSING."""
    probable: bool = False
    """Each group has a column among the Tally's memberships, and the codes are 0 or MISSING."""
    empty: tuple[str, ...] = ()
    """The names that stand only in rows with a count of 0."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A decision or label column."""

    values: NDArray[np.int8]
    """For each cell, 1 if favorable, 0 if not, or MISSING."""
    favorable: str
    """The favorable value, as the report should state it."""
    categories: "Grouping | None" = None
    """Each value by itself, where they are more than ways of writing yes and no."""


def spelling(value: object) -> str:
    """Write a value as a name: without padding, and with a code that was read as 1.0 as 1."""
    text = " ".join(str(value).strip(PADDING).split())
    whole = _WHOLE_WITH_ZEROS.fullmatch(text)
    return whole[1] if whole else text


def group_key(value: object) -> str:
    """Return the key that matches names: 1, "1" and 1.0 share one, as do "Male" and " male"."""
    return name_key(spelling(value))


def lookalike_key(value: object) -> str:
    """Return a looser `group_key`, which also ignores a final period and the style of signs.

    Full-width letters match plain ones, and curly apostrophes match straight ones.
    """
    key = group_key(unicodedata.normalize("NFKC", str(value)).translate(_PLAIN_PUNCTUATION))
    return key.removesuffix(".") or key


def distinct_text(values: pl.Series) -> pl.Series:
    """Return the distinct values as sorted text, without nulls."""
    return values.unique().drop_nulls().cast(pl.String).sort()


def with_unsigned_zero(column: Column) -> Column:
    """Replace −0.0, which rounding leaves, by 0, so that the two are one code."""
    values = column.values
    if values.dtype.is_float():
        return replace(column, values=values.set(values == 0, 0.0))
    if values.dtype == pl.String and column.distinct.str.contains(_MINUS_ZERO).any():
        return replace(column, values=values.str.replace(_MINUS_ZERO, "${1}"))
    return column


def encode_values(values: pl.Series, codes: dict[str, int]) -> NDArray[np.int32]:
    """Look up the code of each value's text, with MISSING for a text that has none."""
    text = values.cast(pl.String)
    coded = text.replace_strict(codes, default=MISSING, return_dtype=pl.Int32)
    return coded.to_numpy(writable=True)


def count_groups(column: Column, people: NDArray[np.int64]) -> int:
    """Count the known groups that have people, after merging spellings."""
    texts = distinct_text(column.values.filter(people > 0))
    return len({lookalike_key(text) for text in texts if spelling(text) not in BLANK_NAMES})


def are_probabilities(names: Sequence[str]) -> bool:
    """Tell whether all the texts look like numbers from 0 to 1, or percentages."""
    return all(re.fullmatch(r"0?[.,]\d+|[01]|\d[\d.]*e-\d+|[\d.,]+ ?%", name) for name in names)


def read_groups(
    column: Column, people: NDArray[np.int64], max_groups: int | None, fewest: int = 2
) -> tuple[Grouping, list[Caveat]]:
    """Read a column as groups, and return notes on the spellings that were merged.

    Fewer than `fewest` groups are an error, and so are more than `max_groups`.
    """
    texts = distinct_text(column.distinct)
    if len(texts) > _SPELLINGS_PER_GROUP * (max_groups or limits.MAX_NAMED_GROUPS):
        raise _too_many_groups(
            column.name, len(texts), texts.slice(len(texts) // 2, 3).to_list(), max_groups
        )
    column.refuse_formula_errors(texts)
    index_of = {text: index for index, text in enumerate(texts)}
    positions = np.array([index_of.get(t, MISSING) for t in column.distinct.cast(pl.String)], int)
    sizes = np.bincount(positions + 1, np.bincount(column.places, people), len(texts) + 1)[1:]

    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, size in zip(texts, sizes, strict=True):
        if size and spelling(text) not in BLANK_NAMES:
            spellings[lookalike_key(text)][spelling(text)] += int(size)
    ranked = sorted(map(_commonest_first, spellings.values()), key=lambda names: name_key(names[0]))
    groups = tuple(names[0] for names in ranked)
    if fewest == 1 and not groups:
        raise InputError(f"Column {quoted(column.name)} holds only missing values.")
    if len(groups) < fewest:
        holds = f"only the group {quoted(groups[0])}" if groups else "no group"
        raise InputError(
            f"Column {quoted(column.name)} holds {holds}. An audit compares at least two."
        )
    _check_group_count(
        column.name, groups, [counts.total() for counts in spellings.values()], max_groups
    )

    code_of = {name: code for code, names in enumerate(ranked) for name in names}
    codes = [code_of.get(spelling(text), MISSING) for text in texts]
    notes = [
        Caveat(code="merged_spellings", attribute=column.name, names=names)
        for names in ranked
        if len(names) > 1
    ]
    named = {
        lookalike_key(text): spelling(text) for text in texts if spelling(text) not in BLANK_NAMES
    }
    empty = tuple(name for key, name in named.items() if key not in spellings)
    coded = np.array([*codes, MISSING], np.int32)[positions].take(column.places)
    return Grouping(column.name, groups, coded, empty=empty), notes


def _commonest_first(sizes: Counter[str]) -> tuple[str, ...]:
    """Sort a name's spellings by their number of people.

    Ties go to mixed case and composed accents, and then to the alphabet.
    """

    def rank(name: str) -> tuple[int, bool, bool, str]:
        one_case = name.isupper() or name.islower()
        return -sizes[name], one_case, not unicodedata.is_normalized("NFKC", name), name

    return tuple(sorted(sizes, key=rank))


def _check_group_count(
    name: str, groups: tuple[str, ...], sizes: list[int], max_groups: int | None
) -> None:
    """Refuse a column that has too many groups, or that looks like an ID."""
    # A few words for "missing" do not make raw ages into names.
    numbered = all(looks_like_number(group) or group.lower() in MISSING_WORDS for group in groups)
    usual = limits.MAX_NUMBERED_GROUPS if numbered else limits.MAX_NAMED_GROUPS
    if len(groups) > (max_groups or usual):
        raise _too_many_groups(
            name,
            len(groups),
            [group for group in groups if group.lower() not in MISSING_WORDS][:3],
            max_groups,
        )
    if max_groups is None and len(groups) >= _FEWEST_IDS and 2 * sizes.count(1) > sum(sizes):
        advice = _bands_advice(name, groups) if numbered else "Choose a column of groups"
        raise InputError(
            f"Column {quoted(name)} looks like an ID: most people have a value of their own, "
            f"such as {listing(groups[:3])}. {advice}, or pass "
            f"{option('max_groups', len(groups))} if these are groups."
        )


def _bands_advice(name: str, examples: Sequence[str]) -> str:
    if are_probabilities(examples):
        return f"If it is the probability of a group, give it as {option('group_probabilities')}"
    return f"Put a measurement into bands, as in {option('bands', f'{name}=40')}"


def _too_many_groups(
    name: str, count: int, examples: list[str], max_groups: int | None
) -> InputError:
    if all(looks_like_number(example.strip()) for example in examples):
        limit, kind = limits.MAX_NUMBERED_GROUPS, "numbers"
        advice = "It looks like an ID or a measurement such as a raw age. "
        advice += _bands_advice(name, examples)
    else:
        limit, kind = limits.MAX_NAMED_GROUPS, "names"
        advice = "It looks like an ID or free text. Choose a column of groups"
    return InputError(
        f"Column {quoted(name)} holds {count:,} different {kind}, such as {listing(examples)}, "
        f"and the limit is {max_groups or limit:,} groups. {advice}, or raise the limit with "
        f"{option('max_groups', count)}."
    )


def group_meant(text: str, columns: Mapping[str, str]) -> str | None:
    """Find the group with probabilities that a text names, or None if that is not clear.

    `columns` has each group's column of probabilities.
    """
    kind, kinds = _race_of(text), {group: _race_of(group) for group in columns}
    # A group whose name is not understood could be the one that is meant.
    wider = _WIDER.get(kind or "") if all(kinds.values()) else None
    for matches in (
        [group for group in columns if lookalike_key(group) == lookalike_key(text)],
        [group for group, name in columns.items() if header_key(name) == header_key(text)],
        [group for group, name in columns.items() if header_key(name) == header_key(f"pr_{text}")],
        [group for group in columns if kind and kinds[group] == kind],
        [group for group in columns if wider and kinds[group] == wider],
    ):
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None


def catch_all_groups(groups: Sequence[str]) -> set[str]:
    """Return the groups for those who fit no other, so that no name or place points to them."""
    kinds = {group: _race_of(group) for group in groups}
    unknown = {group for group, kind in kinds.items() if not kind}
    named = {group for group, kind in kinds.items() if kind in ("other", "multiple")}
    named |= {group for group in unknown if "other" in plain(group).split()}
    # Probabilities add up to 1, so beside several races, one last group takes all the rest.
    return named or (unknown if len(unknown) == 1 and len(groups) > 3 else set())


def _race_of(name: str) -> str | None:
    """Find which race or ethnicity of `_KINDS` a name spells, if any."""
    words = " ".join(_FILLER.sub("", re.sub(r"\bor ", "", plain(name))).split())
    return next((kind for kind, pattern in _RACES.items() if re.fullmatch(pattern, words)), None)

"""Splitting one column that lists sexes and races, as published audits do, into a column each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from fairreport.errors import InputError, option, quoted
from fairreport.regulations.ll144.record import are_races, are_sexes, mentions_race
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.clean.derived import with_columns, without_columns
from fairreport.tables.clean.groups import lookalike_key, spelling
from fairreport.tables.clean.totals import EVERYONE, TOTAL
from fairreport.tables.clean.unknowns import entries_for
from fairreport.tables.column import Column
from fairreport.tables.table import Table, header_key
from fairreport.tables.vocabulary import NO_ANSWER
from fairreport.text import plain

SEX, RACE = "sex", "race/ethnicity"
_ALL, _JOINER = "All", "\x1f"
_SEXES = r"(?:fe)?males?|(?:wo)?m[ae]n|non-? ?binary"
_MARKS = " ,;:/|&+×–—-"
_NAMES_A_KIND = {SEX: r"\b(?:sex|gender)\b", RACE: r"\b(?:race|ethnicity)\b"}
_MOST_COLUMNS_TRIED = 30
_TEXTS = (nw.String, nw.Categorical, nw.Enum)

Parts = dict[str, str]
"""A row's group under each attribute that it names."""
Kinds = tuple[Column, Column, dict[str, str]]
"""Each row's kind and category, and the kinds that stand for sex and for race."""


def with_category_columns(table: Table, setup: Setup) -> tuple[Table, Setup]:
    """Give each attribute a column, if a summary table's column of groups mixes several."""
    columns = setup.columns
    for name in columns.group:
        (column,), _ = table.count_distinct([name])
        rows = {text: _recognize(text) for text in map(spelling, column.values.drop_nulls())}
        sexes = [text for text, parts in rows.items() if parts.keys() == {SEX}]
        if len(rows) - len(sexes) < 2 or not (sexes or are_sexes(list(rows))):
            continue
        kinds = next(_kind_columns(table, column), None)
        if kinds or are_races(list(filter(mentions_race, rows))):
            return _split(table, column, kinds, setup)
    return table, setup


def _recognize(category: str) -> Parts:
    """Find the sex and the race that a category names. Neither may be clear."""
    if sex := re.search(rf"(?i)\b(?:{_SEXES})\b|^[MF]$", category):
        before, after = category[: sex.start()], category[sex.end() :]
        rest = re.sub(
            r"^(?:x|and) | (?:x|and)$", "", f"{before} {after}".replace("( )", "").strip()
        )
        rest = re.sub(r"^\((.*)\)$", r"\1", rest.strip(_MARKS))
        if mentions_race(rest) or NO_ANSWER.fullmatch(plain(rest)) or plain(rest) == "other":
            return {SEX: sex[0], RACE: rest}
        return {SEX: category}
    if mentions_race(category):
        return {RACE: category}
    kinds = [kind for kind, words in _NAMES_A_KIND.items() if re.search(words, plain(category))]
    rest = " ".join(re.sub("|".join(_NAMES_A_KIND.values()), "", plain(category)).split())
    return dict.fromkeys(kinds, "Unknown" if NO_ANSWER.fullmatch(rest) else category)


def _is_everyone(category: str) -> bool:
    return bool(re.match(TOTAL, category) or re.match(EVERYONE, category))


def text_columns(table: Table, besides: Sequence[str]) -> Iterator[str]:
    """Yield the names of the table's first columns of text, apart from some."""
    known = set(map(table.position, besides))
    for position, name in enumerate(table.columns[:_MOST_COLUMNS_TRIED]):
        if position in known or table.columns.count(name) > 1:
            continue
        try:
            dtype = table.fetch([position]).collect_schema()[str(position)]
        except InputError:
            continue  # A column that cannot be read must not stop an audit that does not need it.
        if dtype in _TEXTS:
            yield name


def _kind_columns(table: Table, column: Column) -> Iterator[Kinds]:
    """Yield each column that says which rows are sexes and which races, and its value for each."""
    for name in text_columns(table, [column.name]):
        (kinds, categories), _ = table.count_distinct([name, column.name])
        seen: dict[str, set[str]] = {SEX: set(), RACE: set()}
        for kind, category in zip(kinds.values, categories.values, strict=True):
            parts = _recognize(spelling(category or "")) or _recognize(spelling(kind or ""))
            if len(parts) == 1:
                seen[min(parts)].add(lookalike_key(kind or ""))
        sexes, races = seen.values()
        if len(sexes) == len(races) == 1 and sexes != races and "" not in sexes | races:
            yield kinds, categories, {min(sexes): SEX, min(races): RACE}


def _split(table: Table, column: Column, found: Kinds | None, setup: Setup) -> tuple[Table, Setup]:
    """Add the attributes' columns, in which "All" stands wherever a row does not name one."""
    columns = setup.columns
    sources = list(found[:2]) if found else [column]
    if found and header_key(found[0].name) in map(header_key, (columns.by or "", *columns.control)):
        raise InputError(
            f"Column {quoted(found[0].name)} says whether a row is a sex or a race, so each of its "
            f"values holds the same people. Give only {option('group', column.name)}."
        )
    rows = list(zip(*(c.values.cast(pl.String).fill_null("") for c in sources), strict=True))
    parts = [_parts_of(row, found[2] if found else {}) for row in rows]
    if None in parts:
        raise _unclear_kind(sources[-1], pl.Series([named is None for named in parts]))
    positions = [table.position(source.name) for source in sources]
    cells = (nw.col(str(position)).cast(nw.String).fill_null("") for position in positions)
    joined, keys = nw.concat_str(*cells, separator=_JOINER), list(map(_JOINER.join, rows))
    further = sorted({name for named in parts for name in named or ()} - {SEX, RACE})
    added = {
        name: joined.replace_strict(
            keys, [(n or {}).get(name, _ALL) for n in parts], default=_ALL, return_dtype=nw.String
        )
        for name in (SEX, RACE, *further)
    }
    kept = [name for name in columns.group if table.position(name) not in positions]
    unknown = setup.policy.unknown
    stated = [f"{name}={value}" for name in added for value in entries_for(column.name, unknown)]
    changed = setup.updated({"group": (*added, *kept), "unknown": (*unknown, *stated)})
    return without_columns(with_columns(table, positions, added), positions), changed


def _parts_of(row: Sequence[str], attributes: dict[str, str]) -> Parts | None:
    """Read a row's kind, if it has one, and its category. None means that it is unclear."""
    kind, category = spelling(row[0]) if attributes else "", spelling(row[-1])
    parts = _recognize(category)
    if len(parts) > 1:
        return parts
    if _is_everyone(category) or (not category and _is_everyone(kind)):
        return {}
    if attribute := attributes.get(lookalike_key(kind)):
        return {attribute: parts.get(attribute, category)}
    crossed = re.search("intersect", plain(kind)) or len(_recognize(kind)) > 1
    if crossed and NO_ANSWER.fullmatch(plain(category)):
        return dict.fromkeys((SEX, RACE), category)
    return parts or ({kind: category} if kind and not crossed else None)


def _unclear_kind(column: Column, wrong: pl.Series) -> InputError:
    value = spelling(column.locate(column.values.filter(wrong))[1] or "?")
    without = option("where", str(Condition.without(column.name, [value])))
    return replace(column, is_first=lambda _: False).refusal(
        wrong,
        'stands among both sexes and races, and could be either. Say which, as in "Unknown sex" or '
        f'"Other race", or add a column with the kind of each row, or leave it out with {without}.',
    )

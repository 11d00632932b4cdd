"""Numbers to bands such as "40 to under 65", and a control column to its levels."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.audit import Control
from fairreport.settings.reading import Bands
from fairreport.stats.sample import Floats
from fairreport.tables import vocabulary
from fairreport.tables.clean.groups import MISSING, UNKNOWN, Grouping, distinct_text, lookalike_key
from fairreport.tables.clean.unknowns import Unknowns, may_mean_unknown
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.limits import MAX_CONTROL_LEVELS
from fairreport.tables.numbers import Notation, are_numbers, read_numbers
from fairreport.tables.table import Table

_MOST_LEVELS = 12
# Levels are finest in the tails, where an amount changes most from one person to the next.
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 128)[1:-1]) ** 2
_TENTHS_FROM = 5_000
_PEOPLE_PER_VALUE = 20
_FEWEST_NAMED = 5
_TEXTS_SEEN = 1_000
# A column is still one of amounts if this share of its distinct values are words.
_MOST_STRAY = 0.1
# A band may differ by this much of its size from an equal part, and still be called one.
_UNEVEN = 0.5


class Cut(NamedTuple):
    edges: Sequence[str] = ()
    """None for a column that is taken value by value."""
    equal_parts: int | None = None
    levels: Floats | None = None
    """For an amount, the edges of the fine levels at which it is balanced."""


def unbanded(table: Table, controls: Sequence[str], banded: Collection[str]) -> set[str]:
    """The controls that the reading takes value by value."""
    at, found = {table.position(name): name for name in controls}, set()
    for given in table.reading.unbanded:
        name = at.get(table.position(given))
        if name is None or name in banded:
            raise InputError(
                f"{option('unbanded')} names {quoted(given)}. That must be a column of "
                f"{option('control')} which has no {option('bands')}."
            )
        found.add(name)
    return found


def control_unknowns(column: Column, unknowns: Unknowns) -> Unknowns:
    """People whose tier is NA do not have the same tier. "None" is often a real level."""
    if column.values.dtype != pl.String:
        return unknowns
    texts = distinct_text(column.distinct)
    short = texts.filter(texts.str.contains(r"^\D{1,8}$")).str.strip_chars(PADDING)
    marks = short.filter(short.str.to_lowercase().is_in(MISSING_WORDS - {"none"}))
    others = short.head(_TEXTS_SEEN).to_list()
    keys = {lookalike_key(m) for m in marks if m not in UNKNOWN and may_mean_unknown(m, others)}
    return replace(unknowns, entries=(*unknowns.entries, *sorted(keys - unknowns.real)))


def described(control: Grouping, people: NDArray[Any], cut: Cut) -> Control:
    """A rare value, such as the highest age, would be somebody's own."""
    sizes = np.bincount(control.codes + 1, people, len(control.groups) + 1)[1:].round(6)
    shared = (sizes >= _FEWEST_NAMED) | bool(cut.edges)
    parts = cut.equal_parts == len(sizes) and np.allclose(sizes, sizes.mean(), rtol=_UNEVEN)
    return Control(
        name=control.name,
        levels=tuple(name for name, kept in zip(control.groups, shared, strict=True) if kept),
        rare_levels=int(np.count_nonzero(~shared)),
        banded=bool(cut.edges) and cut.levels is None,
        balanced=cut.levels is not None,
        equal_parts=cut.equal_parts if parts else None,
    )


def cut_of(column: Column, people: NDArray[Any], notation: Notation, *, alone: bool) -> Cut:
    """Neighboring codes need have nothing in common, so in doubt a column is not banded."""
    if vocabulary.names_a_code(column.name):
        return Cut()
    if column.values.dtype == pl.String:
        texts = column.distinct.drop_nulls().str.strip_chars(PADDING)
        texts = texts.filter(~texts.str.to_lowercase().is_in(MISSING_WORDS))
        strays = texts.filter(~are_numbers(texts))
        # Codes with leading zeros, such as postcodes, are names.
        if texts.str.contains(r"^0\d").any() or len(strays) > _MOST_STRAY * len(texts):
            return Cut()
        if len(strays):
            return _with_strays(column, strays.to_list(), people, notation, alone=alone)
    elif not column.values.dtype.is_numeric():
        return Cut()
    numbers = read_numbers(column, notation)
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    ordered, running = numbers[order], people[order].cumsum().round(6)
    values = np.count_nonzero(np.diff(ordered)) + 1
    if values <= _MOST_LEVELS:
        return Cut()
    few = values <= min(running[-1] / _PEOPLE_PER_VALUE, MAX_CONTROL_LEVELS)
    # Each age crossed with each credit score would leave few people with a match.
    if few and not (ordered % 1).any() and (alone or not vocabulary.names_an_amount(column.name)):
        return Cut()
    bands = 10 if running[-1] >= _TENTHS_FROM else 5
    cuts = ordered[running.searchsorted(running[-1] * np.arange(1, bands) / bands, "right")]
    # A pile at the lowest value, such as no debt, gets a band of its own.
    cuts = np.maximum(cuts, ordered[ordered.searchsorted(ordered[0], "right")])
    crowd = _UNEVEN / 2 * running[-1] / bands
    edges = _round_edges(np.unique(cuts), ordered, np.append(0, running), crowd)
    names = [f"{edge:.15g}" for edge in edges]
    levels = ordered[running.searchsorted(running[-1] * _LEVELS, "right")]
    return Cut(names, bands, np.unique(levels))


def _round_edges(cuts: Floats, ordered: Floats, below: Floats, crowd: float) -> list[float]:
    """They are easier to read, and are nobody's own value. None moves a crowd to another band."""

    def rounded(cut: float, fewest: int) -> float:
        tried = [float(f"{cut:.{figures}g}") for figures in range(fewest, 18)]
        moved = below[ordered.searchsorted(tried)] - below[ordered.searchsorted(cut)]
        return tried[int(np.argmax(np.abs(moved) <= crowd))]

    for figures in range(3, 18):
        edges = sorted({rounded(cut, figures) for cut in cuts})
        if len(edges) == len(cuts) and edges[0] > ordered[0]:
            break
    return edges


def _with_strays(
    column: Column, strays: list[str], people: NDArray[Any], notation: Notation, *, alone: bool
) -> Cut:
    """A few words must not turn amounts into names."""
    stray = column.values.str.strip_chars(PADDING).is_in(strays).fill_null(False)
    if cut_of(
        replace(column, values=column.values.set(stray, None)), people, notation, alone=alone
    ).edges:
        raise column.refusal(
            stray,
            f"is not a number, as the other values are. Correct it or, if it means that the value "
            f"is not known, give it as {option('unknown')}. If the values are names, pass "
            f"{option('unbanded', column.name)}.",
        )
    return Cut()


def edges_by_column(
    table: Table, bands: Sequence[str], attributes: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """The edges for each banded attribute, under the name that it has in `attributes`."""
    at = {table.position(name): name for name in attributes} if bands else {}
    found: dict[str, tuple[str, ...]] = {}
    for each in map(Bands.parse, bands):
        name = at.get(table.position(each.column))
        if name is None:
            raise InputError(
                f"{option('bands')} divides column {quoted(each.column)}, but the audit is of "
                f"{listing(attributes)}. Add {option('group', each.column)}, or drop the bands."
            )
        if name in found:
            raise InputError(
                f"Column {quoted(name)} has {option('bands')} twice. Give its edges together, "
                f"as in {option('bands', f'{name}=25,40,65')}."
            )
        found[name] = each.edges
    return found


def read_bands(
    column: Column, edges: Sequence[str], people: NDArray[np.int64], notation: Notation, fewest: int
) -> Grouping:
    """The bands that have people, in numeric order. An edge belongs to the band above it."""
    numbers = read_numbers(column, notation)
    known = ~np.isnan(numbers) & (people > 0)
    bands = np.searchsorted(list(map(float, edges)), numbers, side="right")
    used = np.unique(bands[known])
    between = [f"{low} to under {high}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]}", *between, f"{edges[-1]} or over"]
    if not len(used) and fewest:
        raise InputError(f"Column {quoted(column.name)} holds no numbers to put into bands.")
    if len(used) < fewest:
        raise InputError(
            f"Everyone in column {quoted(column.name)} is in the band {quoted(names[used[0]])}. "
            f"Give {option('bands')} an edge between its lowest and highest values, "
            f"{numbers[known].min():.15g} and {numbers[known].max():.15g}."
        )
    codes = np.where(known, np.searchsorted(used, bands), MISSING).astype(np.int32)
    return Grouping(column.name, tuple(names[band] for band in used), codes)

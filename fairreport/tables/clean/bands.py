"""Dividing numbers into bands such as "40 to under 65", and a control column into levels."""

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
from fairreport.tables.clean.groups import (
    BLANK_NAMES,
    MISSING,
    Grouping,
    distinct_text,
    lookalike_key,
)
from fairreport.tables.clean.unknowns import Unknowns, may_mean_unknown
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.limits import MAX_CONTROL_LEVELS
from fairreport.tables.numbers import Notation, are_numbers, read_numbers
from fairreport.tables.table import Table

_MOST_LEVELS = 12
# The quantiles between an amount's levels. They are closest in the tails, where values spread out.
_LEVEL_QUANTILES = np.sin(np.linspace(0, np.pi / 2, 128)[1:-1]) ** 2
_TENTHS_FROM = 5_000
_PEOPLE_PER_VALUE = 20
# A level with fewer people is not named in the record.
_FEWEST_NAMED = 5
_TEXTS_SEEN = 1_000
# A column is still one of amounts if this share of its distinct values are words.
_MOST_STRAY = 0.1
# A band may differ by this much of its size from an equal part, and still be called one.
_UNEVEN = 0.5


class Binning(NamedTuple):
    """Where a column is divided into bands."""

    edges: Sequence[str] = ()
    """Empty for a column that is taken value by value."""
    equal_parts: int | None = None
    """The number of bands of equal size that the edges aim at, unless the user gave them."""
    levels: Floats | None = None
    """For an amount, the edges of the fine levels at which it is balanced."""


def unbanded_controls(table: Table, controls: Sequence[str], banded: Collection[str]) -> set[str]:
    """Return the controls that the setting `unbanded` names, and refuse any other column."""
    by_position, names = {table.position(name): name for name in controls}, set()
    for given in table.reading.unbanded:
        name = by_position.get(table.position(given))
        if name is None or name in banded:
            raise InputError(
                f"{option('unbanded')} names {quoted(given)}. That must be a column of "
                f"{option('control')} which has no {option('bands')}."
            )
        names.add(name)
    return names


def control_unknowns(column: Column, unknowns: Unknowns) -> Unknowns:
    """Add marks such as NA to a control's unknown values, so that they form no level.

    People whose tier is NA do not have the same tier. "None" is often a real level.
    """
    if column.values.dtype != pl.String:
        return unknowns
    texts = distinct_text(column.distinct)
    short = texts.filter(texts.str.contains(r"^\D{1,8}$")).str.strip_chars(PADDING)
    marks = short.filter(short.str.to_lowercase().is_in(MISSING_WORDS - {"none"}))
    others = short.head(_TEXTS_SEEN).to_list()
    keys = {
        lookalike_key(mark)
        for mark in marks
        if mark not in BLANK_NAMES and may_mean_unknown(mark, others)
    }
    return replace(unknowns, entries=(*unknowns.entries, *sorted(keys - unknowns.real)))


def describe_control(control: Grouping, people: NDArray[Any], cut: Binning) -> Control:
    """Build the record of a control. Rare levels go unnamed, since they could identify someone."""
    sizes = np.bincount(control.codes + 1, people, len(control.groups) + 1)[1:].round(6)
    common = (sizes >= _FEWEST_NAMED) | bool(cut.edges)
    even = cut.equal_parts == len(sizes) and np.allclose(sizes, sizes.mean(), rtol=_UNEVEN)
    return Control(
        name=control.name,
        levels=tuple(name for name, kept in zip(control.groups, common, strict=True) if kept),
        rare_levels=int(np.count_nonzero(~common)),
        banded=bool(cut.edges) and cut.levels is None,
        balanced=cut.levels is not None,
        equal_parts=cut.equal_parts if even else None,
    )


def choose_bands(
    column: Column, people: NDArray[Any], notation: Notation, *, alone: bool
) -> Binning:
    """Choose the bands of a control that is an amount, or none if it may hold codes.

    Neighboring codes need have nothing in common, so in doubt a column is not banded.
    `alone` says that it is the only control.
    """
    if vocabulary.names_a_code(column.name):
        return Binning()
    if column.values.dtype == pl.String:
        texts = column.distinct.drop_nulls().str.strip_chars(PADDING)
        texts = texts.filter(~texts.str.to_lowercase().is_in(MISSING_WORDS))
        strays = texts.filter(~are_numbers(texts))
        # Codes with leading zeros, such as postcodes, are names.
        if texts.str.contains(r"^0\d").any() or len(strays) > _MOST_STRAY * len(texts):
            return Binning()
        if len(strays):
            return _check_stray_words(column, strays.to_list(), people, notation, alone=alone)
    elif not column.values.dtype.is_numeric():
        return Binning()
    numbers = read_numbers(column, notation)
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    ordered, cumulative = numbers[order], people[order].cumsum().round(6)
    distinct = np.count_nonzero(np.diff(ordered)) + 1
    if distinct <= _MOST_LEVELS:
        return Binning()
    few = distinct <= min(cumulative[-1] / _PEOPLE_PER_VALUE, MAX_CONTROL_LEVELS)
    # Each age crossed with each credit score would leave few people with a match.
    if few and not (ordered % 1).any() and (alone or not vocabulary.names_an_amount(column.name)):
        return Binning()
    bands = 10 if cumulative[-1] >= _TENTHS_FROM else 5
    cuts = ordered[cumulative.searchsorted(cumulative[-1] * np.arange(1, bands) / bands, "right")]
    # A pile at the lowest value, such as no debt, gets a band of its own.
    cuts = np.maximum(cuts, ordered[ordered.searchsorted(ordered[0], "right")])
    most_moved = _UNEVEN / 2 * cumulative[-1] / bands
    edges = _round_edges(np.unique(cuts), ordered, np.append(0, cumulative), most_moved)
    names = [f"{edge:.15g}" for edge in edges]
    levels = ordered[cumulative.searchsorted(cumulative[-1] * _LEVEL_QUANTILES, "right")]
    return Binning(names, bands, np.unique(levels))


def _round_edges(cuts: Floats, ordered: Floats, below: Floats, most_moved: float) -> list[float]:
    """Round the edges, so that they are easy to read and are nobody's own value.

    No edge moves more than `most_moved` people. `below` counts those under each ordered value.
    """

    def rounded(cut: float, fewest: int) -> float:
        candidates = [float(f"{cut:.{figures}g}") for figures in range(fewest, 18)]
        moved = below[ordered.searchsorted(candidates)] - below[ordered.searchsorted(cut)]
        return candidates[int(np.argmax(np.abs(moved) <= most_moved))]

    for figures in range(3, 18):
        edges = sorted({rounded(cut, figures) for cut in cuts})
        if len(edges) == len(cuts) and edges[0] > ordered[0]:
            break
    return edges


def _check_stray_words(
    column: Column, strays: list[str], people: NDArray[Any], notation: Notation, *, alone: bool
) -> Binning:
    """Refuse a column of amounts with a few words in it. If it holds codes, give it no bands."""
    stray = column.values.str.strip_chars(PADDING).is_in(strays).fill_null(False)
    numbers_only = replace(column, values=column.values.set(stray, None))
    if choose_bands(numbers_only, people, notation, alone=alone).edges:
        raise column.refusal(
            stray,
            f"is not a number, as the other values are. Correct it or, if it means that the value "
            f"is not known, give it as {option('unknown')}. If the values are names, pass "
            f"{option('unbanded', column.name)}.",
        )
    return Binning()


def edges_by_column(
    table: Table, bands: Sequence[str], attributes: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """Return the edges of each banded attribute, under the name that it has in `attributes`."""
    by_position = {table.position(name): name for name in attributes} if bands else {}
    edges: dict[str, tuple[str, ...]] = {}
    for entry in map(Bands.parse, bands):
        name = by_position.get(table.position(entry.column))
        if name is None:
            raise InputError(
                f"{option('bands')} divides column {quoted(entry.column)}, but the audit is of "
                f"{listing(attributes)}. Add {option('group', entry.column)}, or drop the bands."
            )
        if name in edges:
            raise InputError(
                f"Column {quoted(name)} has {option('bands')} twice. Give its edges together, "
                f"as in {option('bands', f'{name}=25,40,65')}."
            )
        edges[name] = entry.edges
    return edges


def read_bands(
    column: Column, edges: Sequence[str], people: NDArray[np.int64], notation: Notation, fewest: int
) -> Grouping:
    """Group a column's numbers into bands, keeping those that have people, in numeric order.

    An edge belongs to the band above it. Fewer than `fewest` bands are an error.
    """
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

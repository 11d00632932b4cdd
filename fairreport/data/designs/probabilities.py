"""Columns of group probabilities, checked, and replaced by the group where that is known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import narwhals as nw
import polars as pl

from fairreport.data.clean.groups import UNKNOWN, distinct_text, lookalike_key, spelling
from fairreport.data.clean.unknowns import may_mean_unknown
from fairreport.data.designs.addends import with_people
from fairreport.data.designs.rows import RowFrame
from fairreport.data.designs.spellings import group_meant
from fairreport.data.limits import MAX_PROBABLE_GROUPS
from fairreport.data.table import header_key
from fairreport.data.tally.roles import unknowns_in
from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.base import name_key
from fairreport.records.caveats import Caveat
from fairreport.records.sections.design import CalibrationBin
from fairreport.records.settings.setup import Setup

# Six probabilities that were each rounded to two digits can be this far from 1.
_SLACK = 0.0301
# A remainder such as 1 − 0.9 − 0.1 can be this far below 0, in 32-bit floats.
_LOWEST = -1e-6
_BINS = 5
# With a smaller share of known group, the corrected estimate is too noisy to be of use.
_LEAST_KNOWN = 0.05


@dataclass(frozen=True)
class Probable:
    attribute: str
    groups: tuple[str, ...]
    known_column: str | None
    known_rows: int
    calibration: tuple[CalibrationBin, ...]
    notes: tuple[Caveat, ...] = ()
    corrected: bool = False
    """The rows also have "c0", "c1" and so on: the probabilities plus their known errors."""


def with_probabilities(rows: RowFrame, setup: Setup) -> tuple[RowFrame, Probable]:
    """Adds "b0", "b1" and so on, which add up to 1 in a row that is "grouped", and else to 0."""
    ((attribute, named),) = setup.columns.group_probabilities.items()
    groups = tuple(sorted(named, key=name_key))
    if len(groups) > MAX_PROBABLE_GROUPS or len(set(map(lookalike_key, groups))) < len(groups):
        raise InputError(
            f"{option('group_probabilities')} takes up to {MAX_PROBABLE_GROUPS} groups, each "
            f"named once, and not {listing(groups)}."
        )
    names = [named[group] for group in groups]
    rows = rows.with_columns(**{rows.key(name): _without_noise(rows.col(name)) for name in names})
    rows = rows.with_columns(total=nw.sum_horizontal(*(rows.col(n).fill_null(0.0) for n in names)))
    _check(rows, names)
    total = nw.col("total")
    rows = rows.with_columns(
        grouped=total > 0,
        **{
            f"b{at}": nw.when(total > 0).then(rows.col(n) / total).otherwise(0.0)
            for at, n in enumerate(names)
        },
    )
    column = next((c for c in setup.columns.group if header_key(c) == header_key(attribute)), None)
    if column is None:
        return rows, Probable(attribute, groups, None, 0, ())
    spelled = _known_spellings(rows, column, {group: named[group] for group in groups}, setup)
    cell = rows.col(column).cast(nw.String)
    marks = [cell.is_in(own).fill_null(False) if own else nw.lit(False) for own in spelled.values()]
    rows = rows.with_columns(**{f"is{at}": mark.cast(nw.Float64) for at, mark in enumerate(marks)})
    rows = rows.with_columns(known=nw.sum_horizontal(*(f"is{at}" for at in range(len(groups)))) > 0)
    count = rows.table.collect(rows.frame.filter(nw.col("known")).select(nw.len())).item()
    notes = tuple(
        Caveat(code="merged_spellings", attribute=column, names=(group, *sorted(others)))
        for group, own in spelled.items()
        if (others := {spelling(t) for t in own if lookalike_key(t) != lookalike_key(group)})
    )
    known, w = nw.col("known"), nw.col("w")
    sums = rows.frame.filter(nw.col("grouped")).select(
        whole=w.sum(), part=(w * known.cast(nw.Float64)).sum()
    )
    whole, part = (value or 0 for value in rows.table.collect(sums).row(0))
    if corrected := _LEAST_KNOWN <= (share := round(part / (whole or 1), 10)) < 1:
        # Each known person's error stands for those of as many people as are not known.
        times = nw.when(nw.col("grouped")).then(1 / share).otherwise(1.0) * known.cast(nw.Float64)
        for at in range(len(groups)):
            b = nw.col(f"b{at}")
            rows = rows.with_columns(**{f"c{at}": b + times * (nw.col(f"is{at}") - b)})
    bins = _calibration(rows, groups, setup)
    found = Probable(column, groups, column, int(count), bins, notes, corrected)
    certain = {
        f"b{at}": nw.when(nw.col("known")).then(nw.col(f"is{at}")).otherwise(nw.col(f"b{at}"))
        for at in range(len(groups))
    }
    return rows.with_columns(grouped=nw.col("grouped") | nw.col("known"), **certain), found


def _without_noise(probability: nw.Expr) -> nw.Expr:
    noise = probability.is_between(_LOWEST, 0).fill_null(False)
    return nw.when(noise).then(0.0).otherwise(probability)


def _check(rows: RowFrame, names: list[str]) -> None:
    columns, total = list(map(rows.col, names)), nw.col("total")
    gaps = nw.any_horizontal(*(c.is_null() | (c < 0) for c in columns), ignore_nulls=True)
    blank = nw.all_horizontal(*(each.is_null() for each in columns), ignore_nulls=True)
    if row := rows.first(~blank & (gaps | ((total - 1).abs() > _SLACK))):
        values = [row[rows.key(name)] for name in names]
        if None in values or min(values) < 0:
            problem = "some are missing or negative. Give all of them, or none for an unknown group"
        elif abs(row["total"] - 100) <= 100 * _SLACK:
            problem = "they look like percentages. Divide them by 100"
        elif max(values) > 1 + _SLACK:
            problem = (
                f"one is {max(values):g}. Correct it or, if it is a code, give it for each of "
                f"these columns, as in {option('unknown', f'{names[0]}={max(values):g}')}"
            )
        else:
            problem = (
                f"they add up to {row['total']:.3g}, and not to 1. Name a column for each group "
                f"in {option('group_probabilities')}, or leave them all empty for an unknown group"
            )
        raise InputError(f"{rows.place(row)}: of the probabilities in {listing(names)}, {problem}.")


def _known_spellings(
    rows: RowFrame, name: str, columns: Mapping[str, str], setup: Setup
) -> dict[str, list[str]]:
    """For each group, the texts that say that a row is of it."""
    cell = rows.col(name).cast(nw.String)
    values = rows.table.collect(rows.frame.select(cell).unique()).to_series().cast(pl.String)
    hidden = unknowns_in("group", name, setup).among(values)
    found: dict[str, list[str]] = {group: [] for group in columns}
    for text in (each for each in distinct_text(values) if spelling(each) not in UNKNOWN):
        group = group_meant(text, columns)
        if group and text not in hidden:
            found[group].append(text)
        elif group and not may_mean_unknown(spelling(text), list(columns)):
            raise InputError(
                f"{option('unknown')} hides {quoted(text)} in column {quoted(name)}, which is the "
                f"group {quoted(group)}. With one group hidden, the probabilities would seem "
                f"wrong. Take it out of {option('unknown')}."
            )
        elif text not in hidden and not may_mean_unknown(spelling(text), list(columns)):
            rows.refuse(
                name,
                cell == text,
                f"is none of the groups that have probabilities, {listing(columns)}. Rename it to "
                "the one whose probability covers it. Only if it says nothing of a person's "
                f"group, give it as {option('unknown', f'{name}={text}')}.",
            )
    return found


def _calibration(
    rows: RowFrame, groups: tuple[str, ...], setup: Setup
) -> tuple[CalibrationBin, ...]:
    """Weighted, since the probabilities describe the population and not the sample."""
    w, bins = nw.col("w"), []
    known = replace(rows, frame=rows.frame.filter(nw.col("known") & nw.col("grouped")))
    if person := setup.columns.person:
        known = with_people(known, person, setup)
    both = known.frame.with_columns(square=w * nw.col("whole" if person else "w"))
    for at, group in enumerate(groups):
        b, member = nw.col(f"b{at}"), nw.col(f"is{at}")
        # A hair is added so that 0.6 is in the bin from 0.6, however it was divided.
        binned = both.with_columns(
            bin=(b * _BINS + 1e-9).floor().clip(0, _BINS - 1), predicted=w * b, seen=w * member
        )
        sums = binned.group_by("bin").agg(
            nw.len(), nw.col("w", "square", "predicted", "seen").sum()
        )
        bins += [
            CalibrationBin(
                group=group,
                low=index / _BINS,
                rows=n,
                effective_size=round(total * (total / square), 6),
                predicted=round(predicted / total, 10),
                observed=round(seen / total, 10),
            )
            for index, n, total, square, predicted, seen in rows.table.collect(sums)
            .sort("bin")
            .rows()
        ]
    return tuple(bins)

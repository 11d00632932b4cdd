"""Checking rows with weights, IDs or group probabilities, and what each adds to its cell.

| sum | addend |
|---|---|
| weight, square, cube | w, w·W and w·W² |
| people | 1 over the person's number of rows |
| memberships, heads, cubes | w·b, people·b and w·W²·b, for the row's probabilities b |
| moments, products | w·bbᵀ and w·W·bbᵀ, as the upper triangle |
| corrected, products corrected | w·c and w·W·ccᵀ, for the corrected probabilities c |

Those that depend on the person are also taken within each stratum, under the name and WITHIN.
A sum that would equal an earlier one is not kept.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.audit import CalibrationBin
from fairreport.records.findings import Caveat
from fairreport.settings.base import name_key
from fairreport.settings.columns import Columns
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.groups import (
    BLANK_NAMES,
    distinct_text,
    group_meant,
    lookalike_key,
    spelling,
)
from fairreport.tables.clean.unknowns import blank_unknown_numbers, blank_unknowns, may_mean_unknown
from fairreport.tables.column import FORMULA_ERROR, MISSING_WORDS, PADDING
from fairreport.tables.distinct import factorize
from fairreport.tables.limits import MAX_PROBABLE_GROUPS
from fairreport.tables.numbers import read_numbers
from fairreport.tables.roles import unknowns_in
from fairreport.tables.table import Frame, Table, header_key
from fairreport.tables.tally.rounding import MOST_EXACT_ROWS
from fairreport.tables.tally.streaming import holds_numbers

# A weight this many times every other is taken for a code.
_OUTLIER_FACTOR = 10

WITHIN = " within"
Values = TypeVar("Values", nw.Expr, Floats)
# Cubes of sums of such weights are still finite, and not zero.
_LIGHTEST, _HEAVIEST = 1e-50, 1e50
_WHOLE_NUMBER, _NUMBER_FORMATTING = r"^[0-9]+(?:,[0-9]{3})*(?:\.0*)?$", r"^0+|,|\.0*$"
# A spreadsheet saves a long number as 1.23457E+14, which many people then share.
_LOST_ID = rf"(?i){FORMULA_ERROR}|^[0-9][.,][0-9]{{5}}e\+[0-9]{{2}}$"

# Six probabilities that were each rounded to two digits can be this far from 1.
_SUM_TOLERANCE = 0.0301
# A remainder such as 1 − 0.9 − 0.1 can be this far below 0, in 32-bit floats.
_LOWEST = -1e-6
_BINS = 5
# With a smaller share of known group, the corrected estimate is too noisy to be of use.
_LEAST_KNOWN = 0.05


@dataclass(frozen=True)
class RowFrame:
    """A table's rows as a lazy frame, with the means to name a wrong one."""

    table: Table
    frame: nw.LazyFrame[Any]
    """Each column is named by its position. Where rows have an order, "row" is their index."""
    collected: bool
    """Whether the rows are held in memory, and not left in their engine."""

    def key(self, name: str) -> str:
        return str(self.table.position(name))

    def col(self, name: str) -> nw.Expr:
        return nw.col(self.key(name))

    def with_columns(self, **added: nw.Expr) -> "RowFrame":
        return replace(self, frame=self.frame.with_columns(**added))

    def materialize(self) -> "RowFrame":
        """Compute the new columns now if the rows are in memory, so that later steps share them."""
        if not self.collected:
            return self
        return replace(self, frame=nw.from_native(self.table.collect(self.frame).lazy()))

    def first_where(self, wrong: nw.Expr) -> dict[str, Any] | None:
        matches = self.table.collect(self.frame.filter(wrong).head(1))
        return matches.row(0, named=True) if len(matches) else None

    def place(self, row: dict[str, Any]) -> str:
        """Say where a row is, for an error message."""
        name = self.table.row_name
        return f"{name(row['row'])} of {self.table.source}" if name else f"In {self.table.source}"

    def refuse(self, name: str, wrong: nw.Expr, complaint: str) -> None:
        """Raise an error about the column `name` in the first row that is `wrong`, if any is."""
        if row := self.first_where(wrong):
            value = row[self.key(name)]
            shown = "a missing or unknown value" if value is None else quoted(value)
            raise InputError(f"{self.place(row)}, column {quoted(name)}: {shown} {complaint}")


def as_float(frame: nw.LazyFrame[Any], key: str) -> nw.Expr:
    """Cast a column to Float64. A float32 means its shortest decimal, as elsewhere."""
    narrow = frame.collect_schema()[key] == nw.Float32
    return (nw.col(key).cast(nw.String) if narrow else nw.col(key)).cast(nw.Float64)


def row_frame(
    table: Table, setup: Setup, numbers: Sequence[tuple[str, str]], *, every_row: bool = False
) -> RowFrame:
    """Fetch the audited columns, and collect them if they are short or have numbers as text.

    The columns in `numbers`, each given as its role and name, become floats.
    """
    texts = [name for _, name in numbers if not holds_numbers(table, name)]
    for role, name in numbers:
        if name not in texts:
            table, _ = blank_unknown_numbers(table, name, unknowns_in(role, name, setup))
    frame = table.select_flat(setup.columns.names)
    if table.row_name:
        frame = nw.from_native(frame.to_native().with_row_index("row"))
    # Size alone decides whether people are told apart, so that every engine gives the same record.
    short = every_row or (
        bool(
            frame.implementation.is_polars() or setup.columns.person or setup.policy.what_if_repair
        )
        and table.collect(frame.select(nw.len())).item() <= MOST_EXACT_ROWS
    )
    if not (short or texts):
        floats = (as_float(frame, str(table.position(name))) for _, name in numbers)
        return RowFrame(table, frame.with_columns(*floats) if numbers else frame, collected=False)
    # The whole of a column decides how its text is read, so no engine can do that.
    rows = table.collect(frame)
    for role, name in numbers:
        key = str(table.position(name))
        column, _ = blank_unknowns(table.column(name, rows[key]), unknowns_in(role, name, setup))
        rows = rows.with_columns(
            pl.Series(key, read_numbers(column, table.notation), nan_to_null=True)
        )
    if short and "row" not in rows.columns:
        rows = rows.with_row_index("row")
    return RowFrame(table, nw.from_native(rows.lazy()), collected=short)


def check_weights(rows: RowFrame, name: str, setup: Setup) -> None:
    """Refuse a weight that is given as unknown for every column and dwarfs all the others."""
    unknowns = replace(unknowns_in("weight", name, setup), entries=setup.policy.unknown)
    if not (codes := [*unknowns.numbers, *unknowns.ambiguous_numbers]):
        return
    weight = rows.col(name)
    real = rows.frame.filter(~weight.is_in(codes))
    heaviest_real = rows.table.collect(real.select(weight.max())).item()
    if heaviest_real is not None:
        rows.refuse(
            name,
            weight > _OUTLIER_FACTOR * heaviest_real,
            f"is given as {option('unknown')}, and is far above every other weight. Correct it or "
            f"leave the row out. If it is real, name the columns that {option('unknown')} is for.",
        )


def check_ids(rows: RowFrame, name: str, setup: Setup) -> None:
    """Refuse an ID in the column "person" that is given as unknown.

    Everyone with such a code would become one person.
    """
    unknowns, person = unknowns_in("person", name, setup), nw.col("person")
    if not unknowns.entries:
        return
    # An ID has no decimals, so 99,999 can only mean thousands.
    numbers = [*unknowns.numbers, *unknowns.ambiguous_numbers]
    if rows.frame.collect_schema()["person"].is_numeric():
        if not numbers:
            return
        coded = person.cast(nw.Float64).is_in(numbers)
    else:
        texts = sorted({*unknowns.stated, *map(spelling, numbers)})
        coded = person.str.replace_all(r"\.0*$", "").is_in(texts)
    rows.refuse(
        name,
        coded,
        f"is given as {option('unknown')}, so it is no ID. Give every row its person's ID, or "
        "leave the row out.",
    )


def with_weights(rows: RowFrame, name: str | None) -> tuple[RowFrame, list[Caveat]]:
    """Add the column "w", and leave out the rows of weight 0, which are no evidence."""
    if name is None:
        return rows.with_columns(w=nw.lit(1.0)), []
    weight = rows.col(name)
    usable = (weight == 0) | weight.is_between(_LIGHTEST, _HEAVIEST)
    complaint = "is no weight. Give every row a finite number of 0 or more, or leave the row out."
    rows.refuse(name, weight.is_null() | ~usable, complaint)
    zeros = int(rows.table.collect(rows.frame.filter(weight == 0).select(nw.len())).item())
    kept = replace(rows, frame=rows.frame.filter(weight > 0)).with_columns(w=weight)
    return kept, [Caveat(code="zero_weights", count=zeros)] if zeros else []


def with_people(rows: RowFrame, name: str, setup: Setup) -> RowFrame:
    """Add the columns "person", "whole" and "share", and with `by` the last two by stratum.

    "whole" is W, the weight of all the person's rows, and "share" is 1 over their number.
    The people of rows that are collected are numbered from 0.
    """
    scopes = {} if rows.collected else {"": ["person"]}
    frame = (_with_numbered_people if rows.collected else _with_person)(rows, name, setup)
    if by := setup.columns.by:
        # Spellings that are merged later must not split a person here.
        stratum = rows.col(by).cast(nw.String).fill_null("").str.to_lowercase()
        frame = frame.with_columns(stratum=stratum.str.replace_all(r"\s|\.0*$", ""))
        scopes[WITHIN] = ["person", "stratum"]
    for scope, keys in scopes.items():
        sums = {"whole": nw.col("w").sum().over(keys), "share": 1 / nw.col("w").count().over(keys)}
        frame = frame.with_columns(**{role + scope: value for role, value in sums.items()})
    return replace(rows, frame=frame)


def _with_person(rows: RowFrame, name: str, setup: Setup) -> Frame:
    """Add the column "person", which is the same for every spelling of an ID."""
    person, missing = rows.col(name), rows.col(name).is_null()
    if not rows.frame.collect_schema()[rows.key(name)].is_numeric():
        text = person.cast(nw.String).str.replace_all(r"\x00", "")
        text = text.str.strip_chars(PADDING.replace("\0", "")).str.to_lowercase()
        rows, text = rows.with_columns(id=text).materialize(), nw.col("id")
        missing |= text.is_in([*MISSING_WORDS, "unknown"]) | text.str.contains(_LOST_ID)
        # Split in two, a person would count twice. Joining two people only widens the bounds.
        number = nw.when(text.str.contains(_WHOLE_NUMBER)).then(text)
        person = nw.coalesce(number.str.replace_all(_NUMBER_FORMATTING, ""), text)
    rows.refuse(name, missing, "is no ID. Give every row its person's ID, or leave the row out.")
    rows = rows.with_columns(person=person)
    check_ids(rows, name, setup)
    return rows.frame


def _with_numbered_people(rows: RowFrame, name: str, setup: Setup) -> Frame:
    """Add "person" as a number from 0, with "whole" and "share", to rows that are in memory.

    Each spelling is cleaned only once, and sums are taken by number, which is quicker.
    """
    frame = rows.table.collect(rows.frame)
    examples, spellings = factorize(frame.select(rows.key(name)))
    once = replace(rows, frame=nw.from_native(frame.select(rows.key(name), "row")[examples].lazy()))
    persons = rows.table.collect(_with_person(once, name, setup).select("person"))
    number = factorize(persons)[1].take(spellings)
    whole, count = (np.bincount(number, w).take(number) for w in (frame["w"].to_numpy(), None))
    frame = frame.with_columns(person=number.astype(np.int32), whole=whole, share=1 / count)
    return nw.from_native(frame.lazy())


def addends(
    columns: Columns, groups: int, corrected: bool, column: Callable[[str], Values]
) -> dict[str, list[Values]]:
    """Return what each row adds to each sum, by the table at the top of this module.

    `groups` is the number that have probabilities. `column` gives expressions or arrays.
    """
    w, b = column("w"), [column(f"b{i}") for i in range(groups)]
    pairs = [left * right for left, right in combinations_with_replacement(b, 2)]
    terms = {"memberships": [w * b_i for b_i in b], "moments": [w * pair for pair in pairs]}
    c = [column(f"c{i}") for i in range(groups * corrected)]
    crossed = [left * right for left, right in combinations_with_replacement(c, 2)]
    terms |= {"corrected": [w * c_i for c_i in c], "products corrected": crossed}
    if columns.weight or columns.person:
        terms["weight"] = [w]
        for scope in ("", WITHIN) if columns.person and columns.by else ("",):
            whole = column(f"whole{scope}") if columns.person else w
            square, cube = w * whole, w * whole * whole
            terms[f"square{scope}"], terms[f"cube{scope}"] = [square], [cube]
            terms[f"cubes{scope}"] = [cube * b_i for b_i in b]
            terms[f"products{scope}"] = [square * pair for pair in pairs]
            terms[f"products corrected{scope}"] = [square * pair for pair in crossed]
            terms[f"heads{scope}"] = b
            if columns.person:
                share = column(f"share{scope}")
                terms[f"people{scope}"] = [share]
                terms[f"heads{scope}"] = [share * b_i for b_i in b]
    return {name: values for name, values in terms.items() if values}


@dataclass(frozen=True)
class ProbableAttribute:
    """An attribute that is given as probabilities, and how they fit the people of known group."""

    attribute: str
    groups: tuple[str, ...]
    known_column: str | None
    known_rows: int
    calibration: tuple[CalibrationBin, ...]
    notes: tuple[Caveat, ...] = ()
    corrected: bool = False
    """The rows also have "c0", "c1" and so on: the probabilities plus their known errors."""


def with_probabilities(rows: RowFrame, setup: Setup) -> tuple[RowFrame, ProbableAttribute]:
    """Add the checked probabilities as the columns "b0", "b1" and so on.

    They add up to 1 in a row that is "grouped", and else to 0. A known group replaces them.
    """
    ((attribute, named),) = setup.columns.group_probabilities.items()
    groups = tuple(sorted(named, key=name_key))
    if len(groups) > MAX_PROBABLE_GROUPS or len(set(map(lookalike_key, groups))) < len(groups):
        raise InputError(
            f"{option('group_probabilities')} takes up to {MAX_PROBABLE_GROUPS} groups, each "
            f"named once, and not {listing(groups)}."
        )
    names = [named[group] for group in groups]
    rows = rows.with_columns(**{rows.key(name): _without_noise(rows.col(name)) for name in names})
    rows = rows.with_columns(
        total=nw.sum_horizontal(*(rows.col(name).fill_null(0.0) for name in names))
    )
    _check_probabilities(rows, names)
    total = nw.col("total")
    rows = rows.with_columns(
        grouped=total > 0,
        **{
            f"b{i}": nw.when(total > 0).then(rows.col(name) / total).otherwise(0.0)
            for i, name in enumerate(names)
        },
    )
    column = next((c for c in setup.columns.group if header_key(c) == header_key(attribute)), None)
    if column is None:
        return rows, ProbableAttribute(attribute, groups, None, 0, ())
    spelled = _known_spellings(rows, column, {group: named[group] for group in groups}, setup)
    cell = rows.col(column).cast(nw.String)
    marks = [
        cell.is_in(texts).fill_null(False) if texts else nw.lit(False) for texts in spelled.values()
    ]
    rows = rows.with_columns(**{f"is{i}": mark.cast(nw.Float64) for i, mark in enumerate(marks)})
    rows = rows.with_columns(known=nw.sum_horizontal(*(f"is{i}" for i in range(len(groups)))) > 0)
    count = rows.table.collect(rows.frame.filter(nw.col("known")).select(nw.len())).item()
    notes = tuple(
        Caveat(code="merged_spellings", attribute=column, names=(group, *sorted(others)))
        for group, texts in spelled.items()
        if (others := {spelling(t) for t in texts if lookalike_key(t) != lookalike_key(group)})
    )
    known, w = nw.col("known"), nw.col("w")
    sums = rows.frame.filter(nw.col("grouped")).select(
        whole=w.sum(), part=(w * known.cast(nw.Float64)).sum()
    )
    whole, part = (value or 0 for value in rows.table.collect(sums).row(0))
    if corrected := _LEAST_KNOWN <= (share := round(part / (whole or 1), 10)) < 1:
        # Each known person's error stands for those of as many people as are not known.
        times = nw.when(nw.col("grouped")).then(1 / share).otherwise(1.0) * known.cast(nw.Float64)
        for i in range(len(groups)):
            b = nw.col(f"b{i}")
            rows = rows.with_columns(**{f"c{i}": b + times * (nw.col(f"is{i}") - b)})
    bins = _calibration(rows, groups, setup)
    probable = ProbableAttribute(column, groups, column, int(count), bins, notes, corrected)
    certain = {
        f"b{i}": nw.when(nw.col("known")).then(nw.col(f"is{i}")).otherwise(nw.col(f"b{i}"))
        for i in range(len(groups))
    }
    return rows.with_columns(grouped=nw.col("grouped") | nw.col("known"), **certain), probable


def _without_noise(probability: nw.Expr) -> nw.Expr:
    """Raise a probability that is below 0 by a rounding error to 0."""
    noise = probability.is_between(_LOWEST, 0).fill_null(False)
    return nw.when(noise).then(0.0).otherwise(probability)


def _check_probabilities(rows: RowFrame, names: list[str]) -> None:
    """Refuse a row whose probabilities are partly missing, negative, or do not add up to 1."""
    columns, total = list(map(rows.col, names)), nw.col("total")
    gaps = nw.any_horizontal(*(c.is_null() | (c < 0) for c in columns), ignore_nulls=True)
    blank = nw.all_horizontal(*(column.is_null() for column in columns), ignore_nulls=True)
    if row := rows.first_where(~blank & (gaps | ((total - 1).abs() > _SUM_TOLERANCE))):
        values = [row[rows.key(name)] for name in names]
        if None in values or min(values) < 0:
            problem = "some are missing or negative. Give all of them, or none for an unknown group"
        elif abs(row["total"] - 100) <= 100 * _SUM_TOLERANCE:
            problem = "they look like percentages. Divide them by 100"
        elif max(values) > 1 + _SUM_TOLERANCE:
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
    """Map each group to the texts in column `name` that say that a row is of it."""
    cell = rows.col(name).cast(nw.String)
    values = rows.table.collect(rows.frame.select(cell).unique()).to_series().cast(pl.String)
    hidden = unknowns_in("group", name, setup).find_in(values)
    spellings: dict[str, list[str]] = {group: [] for group in columns}
    for text in distinct_text(values):
        if spelling(text) in BLANK_NAMES:
            continue
        group = group_meant(text, columns)
        if group and text not in hidden:
            spellings[group].append(text)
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
    return spellings


def _calibration(
    rows: RowFrame, groups: tuple[str, ...], setup: Setup
) -> tuple[CalibrationBin, ...]:
    """Compare predicted and observed shares among people of known group, in bins.

    They are weighted, since the probabilities describe the population and not the sample.
    """
    w, bins = nw.col("w"), []
    known = replace(rows, frame=rows.frame.filter(nw.col("known") & nw.col("grouped")))
    if person := setup.columns.person:
        known = with_people(known, person, setup)
    both = known.frame.with_columns(square=w * nw.col("whole" if person else "w"))
    for i, group in enumerate(groups):
        b, member = nw.col(f"b{i}"), nw.col(f"is{i}")
        # The 1e-9 puts 0.6 in the bin from 0.6, even with a rounding error.
        binned = both.with_columns(
            bin=(b * _BINS + 1e-9).floor().clip(0, _BINS - 1), predicted=w * b, seen=w * member
        )
        sums = binned.group_by("bin").agg(
            nw.len(), nw.col("w", "square", "predicted", "seen").sum()
        )
        totals = rows.table.collect(sums).sort("bin")
        bins += [
            CalibrationBin(
                group=group,
                low=index / _BINS,
                rows=n,
                effective_size=round(total * (total / square), 6),
                predicted=round(predicted / total, 10),
                observed=round(seen / total, 10),
            )
            for index, n, total, square, predicted, seen in totals.rows()
        ]
    return tuple(bins)

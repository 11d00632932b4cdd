"""What each row adds to its cell, with w its weight and W its person's whole weight.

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

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import TypeVar

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.data.column import FORMULA_ERROR, MISSING_WORDS, PADDING
from fairreport.data.designs.codes import check_ids
from fairreport.data.designs.rows import RowFrame
from fairreport.data.table import Frame
from fairreport.data.tally.steps import Floats
from fairreport.records.caveats import Caveat
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.setup import Setup
from fairreport.stats.sample import Indices

WITHIN = " within"
Values = TypeVar("Values", nw.Expr, Floats)
# Cubes of sums of such weights are still finite, and not zero.
_LIGHTEST, _HEAVIEST = 1e-50, 1e50
_WHOLE_NUMBER, _ITS_TRIMMINGS = r"^[0-9]+(?:,[0-9]{3})*(?:\.0*)?$", r"^0+|,|\.0*$"
# A spreadsheet saves a long number as 1.23457E+14, which many people then share.
_LOST_ID = rf"(?i){FORMULA_ERROR}|^[0-9][.,][0-9]{{5}}e\+[0-9]{{2}}$"


def with_weights(rows: RowFrame, name: str | None) -> tuple[RowFrame, list[Caveat]]:
    """Adds "w". A row that weighs nothing is no evidence, and is left out."""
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
    """Adds "person", "whole", which is W, and "share", and with `by` the last two in each stratum.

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
    """Adds "person", which is the same for every spelling of an ID."""
    person, missing = rows.col(name), rows.col(name).is_null()
    if not rows.frame.collect_schema()[rows.key(name)].is_numeric():
        text = person.cast(nw.String).str.replace_all(r"\x00", "")
        text = text.str.strip_chars(PADDING.replace("\0", "")).str.to_lowercase()
        rows, text = rows.with_columns(id=text).computed(), nw.col("id")
        missing |= text.is_in([*MISSING_WORDS, "unknown"]) | text.str.contains(_LOST_ID)
        # Split in two, a person would count twice. Joining two people only widens the bounds.
        number = nw.when(text.str.contains(_WHOLE_NUMBER)).then(text)
        person = nw.coalesce(number.str.replace_all(_ITS_TRIMMINGS, ""), text)
    rows.refuse(name, missing, "is no ID. Give every row its person's ID, or leave the row out.")
    rows = rows.with_columns(person=person)
    check_ids(rows, name, setup)
    return rows.frame


def _with_numbered_people(rows: RowFrame, name: str, setup: Setup) -> Frame:
    """Each spelling is cleaned only once, and sums are taken by number, which is quicker."""
    found = rows.table.collect(rows.frame)
    examples, spellings = _numbered(found[rows.key(name)])
    once = replace(rows, frame=nw.from_native(found.select(rows.key(name), "row")[examples].lazy()))
    persons = rows.table.collect(_with_person(once, name, setup))["person"]
    number = _numbered(persons)[1].take(spellings)
    whole, count = (np.bincount(number, w).take(number) for w in (found["w"].to_numpy(), None))
    found = found.with_columns(person=number.astype(np.int32), whole=whole, share=1 / count)
    return nw.from_native(found.lazy())


def _numbered(values: pl.Series) -> tuple[Indices, Indices]:
    """Return where each distinct value first stands, and each value's place among those.

    They are told apart by a hash of 64 bits, which two of them hardly ever share.
    """
    hashed = values.hash().to_frame("hash").with_row_index("at").lazy()
    found = hashed.select(pl.col("at").min().over("hash")).collect(engine="streaming")
    firsts = found.to_series().to_numpy().astype(np.intp)
    is_first = firsts == np.arange(len(firsts))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1).take(firsts)


def addends(
    columns: Columns, groups: int, corrected: bool, column: Callable[[str], Values]
) -> dict[str, list[Values]]:
    """`groups` is the number that have probabilities. `column` gives expressions or arrays."""
    w, b = column("w"), [column(f"b{at}") for at in range(groups)]
    pairs = [one * other for one, other in combinations_with_replacement(b, 2)]
    found = {"memberships": [w * each for each in b], "moments": [w * each for each in pairs]}
    c = [column(f"c{at}") for at in range(groups * corrected)]
    crossed = [one * other for one, other in combinations_with_replacement(c, 2)]
    found |= {"corrected": [w * each for each in c], "products corrected": crossed}
    if columns.weight or columns.person:
        found["weight"] = [w]
        for scope in ("", WITHIN) if columns.person and columns.by else ("",):
            whole = column(f"whole{scope}") if columns.person else w
            square, cube = w * whole, w * whole * whole
            found[f"square{scope}"], found[f"cube{scope}"] = [square], [cube]
            found[f"cubes{scope}"] = [cube * each for each in b]
            found[f"products{scope}"] = [square * each for each in pairs]
            found[f"products corrected{scope}"] = [square * each for each in crossed]
            found[f"heads{scope}"] = b
            if columns.person:
                share = column(f"share{scope}")
                found[f"people{scope}"] = [share]
                found[f"heads{scope}"] = [share * each for each in b]
    return {name: each for name, each in found.items() if each}

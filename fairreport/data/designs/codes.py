"""A value that the policy gives as unknown is neither a weight nor an ID."""

from dataclasses import replace

import narwhals as nw

from fairreport.data.clean.groups import spelling
from fairreport.data.designs.rows import RowFrame
from fairreport.data.tally.roles import unknowns_in
from fairreport.errors import option
from fairreport.records.settings.setup import Setup

_FAR = 10


def check_weights(rows: RowFrame, name: str, setup: Setup) -> None:
    """A code for every column may be a real weight, but hardly one that dwarfs all the others."""
    every = replace(unknowns_in("weight", name, setup), entries=setup.policy.unknown)
    if not (codes := [*every.numbers, *every.rivals]):
        return
    weight = rows.col(name)
    real = rows.table.collect(rows.frame.filter(~weight.is_in(codes)).select(weight.max())).item()
    if real is not None:
        rows.refuse(
            name,
            weight > _FAR * real,
            f"is given as {option('unknown')}, and is far above every other weight. Correct it or "
            f"leave the row out. If it is real, name the columns that {option('unknown')} is for.",
        )


def check_ids(rows: RowFrame, name: str, setup: Setup) -> None:
    """Everyone with such a code would become one person. It needs the column "person"."""
    unknowns, person = unknowns_in("person", name, setup), nw.col("person")
    if not unknowns.entries:
        return
    # An ID has no decimals, so 99,999 can only mean thousands.
    numbers = [*unknowns.numbers, *unknowns.rivals]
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

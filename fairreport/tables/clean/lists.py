"""Reading the column that says which list each row is on."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.tables.column import FORMULA_ERROR, MISSING_WORDS, PADDING, Column


def read_lists(column: Column) -> NDArray[np.int32]:
    """Number the lists from 0, in the order of their names, and refuse a row that is on none."""
    numbers = list_names(column.distinct).rank("dense").gather(column.places)
    column.refuse(
        numbers.is_null(), "names no list. Give every row its list, or leave the row out."
    )
    return numbers.to_numpy().astype(np.int32) - np.int32(1)


def list_names(values: pl.Series) -> pl.Series:
    """Return each value's list, or null. Case and padding do not count, and 7.0 is the list 7."""
    texts = values.cast(pl.String).str.strip_chars(PADDING)
    names = texts.str.to_lowercase().str.replace(r"^([0-9]+)\.0*$", "${1}")
    lost = texts.str.contains(FORMULA_ERROR) | names.is_in(list(MISSING_WORDS))
    return pl.select(pl.when(~lost).then(names)).to_series()

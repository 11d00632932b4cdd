"""Reading the label: as a good and a bad outcome, or as amounts."""

import numpy as np
import polars as pl

from fairreport.errors import InputError, listing, option, quoted
from fairreport.settings.policy import Policy
from fairreport.stats.sample import Floats
from fairreport.tables.clean.groups import Outcome
from fairreport.tables.clean.outcomes import read_outcome
from fairreport.tables.column import MISSING_WORDS, Column
from fairreport.tables.numbers import Notation, looks_like_number, read_numbers

# Up to this many different whole numbers may be codes, such as 0, 1 and 9 for "not known".
_MOST_CODES = 10
_LARGEST = 1e50
_VALUES_SCREENED = 200


def read_label(column: Column, notation: Notation, policy: Policy) -> Outcome | Floats:
    """Read a label column as amounts, with NaN for missing, or else as favorable and not.

    Numbers are amounts if the policy has a limit on amounts, or if they cannot be codes.
    """
    limited = policy.max_bias_gap or policy.max_absolute_error_gap
    if policy.favorable_label is not None or not (limited or _holds_several_numbers(column)):
        return read_outcome(column, policy.favorable_label, "favorable_label")
    amounts = read_numbers(column, notation)
    column.refuse(pl.Series(np.abs(amounts) > _LARGEST), f"is beyond the limit of {_LARGEST:g}.")
    if limited:
        return amounts
    kinds = pl.Series(amounts).drop_nans().unique().sort()
    if len(kinds) <= 2:
        return read_outcome(column, None, "favorable_label")
    if len(kinds) <= _MOST_CODES and (kinds == kinds.floor()).all():
        shown = [f"{kind:.0f}" for kind in kinds]
        raise InputError(
            f"Column {quoted(column.name)} holds {listing(shown)}, which may be codes or amounts. "
            f"For codes, say which value is good for the person, as in "
            f"{option('favorable_label', shown[0])}; all others then count as unfavorable, unless "
            f"they are given as {option('unknown')}. For amounts, such as grades, set "
            f"{option('max_bias_gap')} or {option('max_absolute_error_gap')}."
        )
    return amounts


def _holds_several_numbers(column: Column) -> bool:
    """Tell whether more than two different values are numbers, and most of the values are."""
    values = column.distinct.drop_nulls().head(_VALUES_SCREENED).cast(pl.String).str.strip_chars()
    present = [text for text in values if text.casefold() not in MISSING_WORDS]
    numbers = sum(map(looks_like_number, present))
    return numbers > 2 and (numbers == len(present) or numbers > max(_MOST_CODES, len(present) / 2))

"""Checks on what callers pass in. Each message names the argument and the fix."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fairreport.errors import InputError, listing, quoted, suggestion
from fairreport.stats.one_sample import Distribution
from fairreport.stats.sample import Floats, Integers, Sample

# A float holds every count up to this one exactly.
MOST_PEOPLE = 2**53
# Leaves room to subtract and shift scores without overflow.
LARGEST_SCORE = 1e300


def number(name: str, value: object) -> float:
    """Convert an argument to a finite float, or raise InputError."""
    if isinstance(value, bool) or not isinstance(value, float | int | Real | Decimal):
        raise InputError(f"`{name}` is {quoted(value)}. Give a number.")
    try:
        result = float(value)
    except (OverflowError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"`{name}` is {quoted(value)}. Give a finite number.")
    return result


def probability(name: str, value: object, example: float = 0.05) -> float:
    """Convert an argument to a float strictly between 0 and 1, or raise InputError."""
    result = number(name, value)
    if not 0 < result < 1:
        raise InputError(
            f"`{name}` is {value}. Give a number strictly between 0 and 1, such as {example}."
        )
    return result


def distance_limit(value: object) -> float:
    """Convert `limit` to a float above 0, or raise InputError."""
    limit = number("limit", value)
    if limit <= 0:
        raise InputError(f"`limit` is {limit}. Give a distance above 0, in score units.")
    return limit


def alpha_per_side(level: object) -> float:
    """Convert a two-sided confidence level to the chance of error on each side."""
    return (1 - probability("level", level, 0.95)) / 2


def choice(name: str, value: object, known: tuple[str, ...]) -> None:
    """Raise InputError unless the value is one of the known names."""
    if not isinstance(value, str) or value not in known:
        hint = suggestion(str(value), known)
        raise InputError(f"`{name}` is {quoted(value)}. Use one of {listing(known)}.{hint}")


def favorable_of_total(k_name: str, k: object, n_name: str, n: object) -> tuple[int, int]:
    """Check and return a number of favorable decisions and the size of its group."""
    favorable, total = _count(k_name, k), _count(n_name, n)
    if total == 0:
        raise InputError(f"`{n_name}` is 0. Give a group of at least one person.")
    if favorable > total:
        raise InputError(
            f"`{k_name}` is {favorable:,}, more than `{n_name}`, {total:,}. "
            "Give the number of favorable decisions first and the size of the group second."
        )
    return favorable, total


def _count(name: str, value: object) -> int:
    result = number(name, value)
    if not (0 <= result < MOST_PEOPLE and result.is_integer()):
        raise InputError(f"`{name}` is {value}. Give a whole number of people, from 0 to 9e15.")
    return int(result)


def is_distribution(given: object) -> TypeGuard[Distribution]:
    return callable(getattr(given, "ppf", None))


def sample(name: str, scores: ArrayLike | Sample, counts: ArrayLike | None) -> Sample:
    """Check and sort one group's scores."""
    if is_distribution(scores):
        raise InputError(
            f"`{name}` is a distribution. Give scores: only the `y` of `wasserstein` can be one."
        )
    if isinstance(scores, Sample):
        if counts is not None:
            raise InputError(f"`{name}` already has its counts. Leave out `{name}_counts`.")
        result = scores
    else:
        values = floats(name, scores)
        if values.size == 0:
            raise InputError(f"`{name}` is empty. Give at least one score.")
        if counts is None:
            result = Sample(np.sort(values))
        else:
            weights = head_counts(f"{name}_counts", counts, values.size)
            present = np.flatnonzero(weights)
            order = present[np.argsort(values[present])]
            result = Sample.from_sorted(values[order], weights[order])
    # Sorting puts NaN last, so checking both ends finds any NaN or infinity.
    for end in (result.highest, result.lowest):
        if not math.isfinite(end):
            raise InputError(f"`{name}` contains {end}. Remove missing and infinite scores.")
        if abs(end) > LARGEST_SCORE:
            raise InputError(f"`{name}` contains {end}, too large to work with. Rescale it.")
    return result


def floats(name: str, given: ArrayLike, dimensions: tuple[int, ...] = (1,)) -> Floats:
    """Convert an argument to a float array with an allowed number of dimensions."""
    if isinstance(given, np.ma.MaskedArray) and np.any(given.mask):
        raise InputError(f"`{name}` has masked values. Remove them with `.compressed()`.")
    not_numbers = f"`{name}` must hold real numbers. Give a list or array of them, none missing."
    try:
        array = np.asarray(given)
        values = array.astype(np.float64, copy=False) if array.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(not_numbers) from error
    if values is None:
        raise InputError(not_numbers)
    if values.ndim not in dimensions:
        wanted = "a row for each person" if 2 in dimensions else "a one-dimensional array"
        raise InputError(f"`{name}` has shape {values.shape}. Give {wanted}.")
    return values


def head_counts(name: str, given: ArrayLike, length: int | None = None) -> Integers:
    """Convert an argument to whole numbers of people, with a total above 0."""
    counts = floats(name, given)
    if length is not None and counts.size != length:
        raise InputError(
            f"`{name}` has {counts.size:,} entries for {length:,} scores. Give one for each score."
        )
    wrong = ~((counts >= 0) & (counts == np.floor(counts)))
    if wrong.any():
        raise InputError(
            f"`{name}` contains {counts[wrong][0]}. Give whole numbers of people, not weights."
        )
    total = counts.sum()
    if not 0 < total < MOST_PEOPLE:
        raise InputError(f"`{name}` adds up to {total:g}. Give from 1 to 9e15 people.")
    return counts.astype(np.int64)


def score_range(given: Any, **groups: Sample) -> tuple[float, float]:
    """Check a declared range against the scores of each group."""
    try:
        first, second = given
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`score_range` is {quoted(given)}. Give the lowest and highest possible score, "
            "such as (0, 1)."
        ) from error
    low, high = number("score_range", first), number("score_range", second)
    if not -LARGEST_SCORE <= low < high <= LARGEST_SCORE:
        raise InputError(
            f"`score_range` is ({low}, {high}). Give the lowest possible score and then a "
            f"higher one, both within ±{LARGEST_SCORE}."
        )
    for name, group in groups.items():
        for end in (group.lowest, group.highest):
            if not low <= end <= high:
                raise InputError(
                    f"`{name}` contains {end}, outside `score_range` ({low}, {high}). "
                    "Widen the range or correct the score."
                )
    return low, high

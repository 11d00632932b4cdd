"""What the checks share: saying where a problem is, and comparing rounded numbers."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison

Problems = Iterator[str]
# Relative, or for a rate absolute: among trillions of people, a bound is good to about 1e-11.
ROUNDING = 1e-9


def about(place: str, problems: Problems) -> Problems:
    return (f"{place}, {each}" if place else each for each in problems)


def for_each(audit: AuditRecord, check: Callable[[Comparison], Problems]) -> Problems:
    for each in audit.all_comparisons:
        yield from about(f"for {quoted(each.group)}", check(each))


def same(one: float | None, other: float | None, slack: float = 0) -> bool:
    if one is None or other is None:
        return one is other
    return math.isclose(one, other, rel_tol=ROUNDING, abs_tol=slack)


def ascending(*numbers: float, slack: float = 0) -> bool:
    return all(low <= high or same(low, high, slack) for low, high in pairwise(numbers))

"""The setting `top`: a number of people, or a percentage of them."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

_TOP = re.compile(r"\s*(?:([0-9]{1,15})(?:\.0)?|([0-9]{0,3}[.,]?[0-9]{1,9})\s*%)\s*")


def parse_top(value: Any) -> int | str | None:
    """Parse `top` into a whole number, or a percentage that is written as "2.5%"."""
    if value is None:
        return None
    if match := _TOP.fullmatch(str(value)):
        if match[1] and int(match[1]):
            return int(match[1])
        if match[2] and 0 < (percentage := Decimal(match[2].replace(",", "."))) < 100:
            return f"{percentage.normalize():f}%"
    raise ValueError('it should be a number of people such as 5, or a share such as "10%"')


def share_of(percentage: str) -> Fraction:
    """Convert a parsed percentage to an exact share."""
    return Fraction(percentage.removesuffix("%")) / 100

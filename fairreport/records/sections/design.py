"""How an audit allowed for weights, repeated people, controls or probable groups."""

from fairreport.records.base import Record


class Control(Record):
    name: str
    levels: tuple[str, ...]
    """Its values, or the bands of a number."""
    rare_levels: int = 0
    """How many more values it has, which too few people share for them to be named."""
    banded: bool = False
    balanced: bool = False
    """It is an amount. Its bands serve only to look for a gap that the average hides."""
    equal_parts: int | None = None
    """5 or 10, if the bands are fifths or tenths of the people."""


class CalibrationBin(Record):
    """Among the rows of known group, those whose probability of one group is from `low` up."""

    group: str
    low: float
    rows: int
    effective_size: float
    predicted: float
    observed: float


class Design(Record):
    rows: int
    effective_size: float
    """How many independent people of equal weight give as much evidence as those who are used."""
    left_out: tuple[str, ...]
    """The sections and measures that cannot follow this design."""
    controls: tuple[Control, ...] = ()
    known_rows: int = 0
    """Rows whose known group was used in place of their probabilities."""
    calibration: tuple[CalibrationBin, ...] = ()
    allowance: float | None = None
    """The share of a gap that the bounds allow group probabilities to hide."""
    largest_allowance: float | None = None
    """The allowance up to which the audit would still be within."""

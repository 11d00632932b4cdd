"""The records of people who are ranked on lists."""

from fairreport.records.findings import Estimate
from fairreport.settings.base import Record

FIRST_RANKS = (1, 3, 10)


class Exposure(Record):
    """How high a group stands on its lists. People who are tied share their ranks evenly."""

    mean: Estimate
    """The mean of 1 / log2(1 + rank)."""
    by_chance: float
    """The mean that the group would have if each of its lists were in random order."""
    first_ranks: tuple[Estimate, ...]
    """The share of the group at rank 1, among the first 3, and among the first 10."""

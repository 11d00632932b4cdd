"""The errors of a score that predicts an amount. An error is the score less the actual outcome."""

from fairreport.records.findings import Estimate
from fairreport.settings.base import Record


class AmountScale(Record):
    """What the bounds on errors take for granted."""

    extremes: tuple[float, float]
    """Each bound allows for one more person in each group, with an error this low or this high."""
    rounding: float = 0
    """The largest share by which an actual outcome was moved, to count a large table."""


class BandMeans(Record):
    """One group's people in one band of scores."""

    people: int
    expected: float
    actual: float


class AmountErrors(Record):
    """One group's errors, among its people who have both a score and an actual outcome."""

    people: int
    expected: float
    """The mean score."""
    actual: float
    mean_error: Estimate
    absolute_error: Estimate
    actual_over_expected: Estimate | None
    """Null if some scores are negative, or all are 0."""
    calibration: tuple[BandMeans | None, ...]
    """In each score band. Null below the minimum group size, or if it is withheld."""

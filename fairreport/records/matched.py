"""What a finding on matched cases rests on."""

from fairreport.settings.base import Record


class CaseFigures(Record):
    paired: int
    """The cases that have a value in both groups."""
    unpaired: int
    """Those that have one in only one of them, and are left out."""
    repeats: float
    """The mean number of rows that a paired case has in one group."""
    with_noise: float
    """The mean size of the change as it was seen. A pass rests on the bound of this."""
    noise: float | None
    """The mean difference between two rows of a case in one group. Null without repeats."""

"""The one table of what does not go with a design. Everything else composes."""

from collections.abc import Iterable
from typing import NamedTuple

from fairreport.errors import InputError, option
from fairreport.records.settings.columns import DESIGNS

_BY_ROW = ("weight", "person", "group_probabilities")


class Clash(NamedTuple):
    designs: tuple[str, ...]
    why: str
    refused: bool = False
    """Otherwise it is left out, and the certificate says so."""


_COUNTS = Clash(_BY_ROW, "It needs a row for each person or event, and not counts.", refused=True)
CLASHES = {
    "count": _COUNTS,
    "total": _COUNTS,
    "proved": Clash(DESIGNS, "Its proof is for independent people of equal weight.", refused=True),
    "selection_tests": Clash(_BY_ROW, "They are tests of plain counts."),
    "profile": Clash(_BY_ROW, "The law asks for plain counts."),
    "best_cutoff_error_rate": Clash(DESIGNS, "Its interval is for independent people."),
    "unknown_range": Clash(DESIGNS, "It moves whole people of equal weight between groups."),
}


def follows(feature: str, designs: Iterable[str]) -> bool:
    """Whether a role, method, measure or section can be used with all of these designs."""
    return feature not in CLASHES or set(designs).isdisjoint(CLASHES[feature].designs)


def refuse_clash(feature: str, named: str, designs: Iterable[str]) -> None:
    """Raise an error if a feature, which the user knows as `named`, clashes with a design."""
    for design in designs:
        if not follows(feature, [design]) and CLASHES[feature].refused:
            why = CLASHES[feature].why
            raise InputError(f"{named} cannot be used with {option(design)}. {why}")

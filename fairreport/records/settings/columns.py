"""Which columns are audited, and in which role."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Annotated, Any

from pydantic import BeforeValidator

from fairreport.keywords import Accepts
from fairreport.records.base import Settings, name_key, several
from fairreport.records.settings.probabilities import by_attribute


def _name(value: Any) -> Any:
    """Without a header the columns are called 1, 2, 3, which nobody thinks to put in quotes."""
    return str(value) if type(value) is int else value


def _names(value: Any) -> Any:
    names = (value,) if isinstance(value, str | int) else value
    return tuple(map(_name, names)) if isinstance(names, list | tuple) else names


# The roles that make an audit something other than a plain count of independent people.
DESIGNS = ("weight", "person", "control", "group_probabilities")
OneColumn = Annotated[str | None, BeforeValidator(_name), Accepts(str | int | None)]
SeveralColumns = Annotated[
    tuple[str, ...], BeforeValidator(_names), Accepts(str | int | Sequence[str | int])
]
_Probabilities = Annotated[
    dict[str, dict[str, str]],
    BeforeValidator(by_attribute),
    Accepts(str | Sequence[str] | Mapping[str, str | Mapping[Any, str]]),
]


class Columns(Settings):
    """The role of each column."""

    group: SeveralColumns = ()
    """The columns that hold each person's group, one for each attribute."""
    score: OneColumn = None
    """The model's score for each person."""
    decision: OneColumn = None
    """The decision that was taken, such as yes or no. It replaces the cutoff."""
    stage: SeveralColumns = ()
    """The decision columns of a process, in order. Each is audited on those who reached it."""
    label: OneColumn = None
    """The true outcome."""
    count: OneColumn = None
    """How many people each row stands for."""
    total: OneColumn = None
    """In a summary table, the number of people in the row's group."""
    selected: OneColumn = None
    """In a summary table, how many of them got the favorable outcome."""
    by: OneColumn = None
    """Repeat the audit within each value of this column, such as a job, region or period."""

    weight: OneColumn = None
    """Each row's sampling or exposure weight."""
    person: OneColumn = None
    """An ID. The rows of one person count as one person's evidence."""
    control: SeveralColumns = ()
    """A legitimate factor that the comparison holds equal, such as a credit tier."""
    group_probabilities: _Probabilities = {}  # noqa: RUF012
    """The probability of a group, as race:Black=pr_black, or race=surgeo, race=wru or race=cfpb."""

    def names_of(self, role: str) -> tuple[str, ...]:
        if role == "group_probabilities":
            return tuple(name for own in self.group_probabilities.values() for name in own.values())
        if role == "stage":  # The stage that is audited has the role of the decision.
            return tuple(each for each in self.stage if not self._decides(each))
        return several(getattr(self, role))

    def _decides(self, name: str) -> bool:
        return name_key(name) == name_key(self.decision or "")

    @property
    def earlier_stages(self) -> tuple[str, ...]:
        return tuple(takewhile(lambda each: not self._decides(each), self.stage))

    @property
    def names(self) -> list[str]:
        return [name for role, _ in self for name in self.names_of(role)]

    @property
    def designs(self) -> list[str]:
        return [role for role in DESIGNS if getattr(self, role)]

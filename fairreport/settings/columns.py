"""Which columns are audited, in which role, and what does not go with a design."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from fairreport.errors import InputError, option, quoted
from fairreport.keywords import Accepts
from fairreport.settings.base import Settings, as_text, name_key, several

_SIX = ("White", "Black", "Hispanic", "Asian or Pacific Islander", "Native American", "Multiracial")
# The columns that each tool writes.
TOOLS = {
    "surgeo": dict(
        zip(_SIX, ("white", "black", "hispanic", "api", "native", "multiple"), strict=True)
    ),
    "cfpb": dict(
        zip(
            _SIX,
            ("pr_white", "pr_black", "pr_hispanic", "pr_api", "pr_aian", "pr_mult_other"),
            strict=True,
        )
    ),
    "wru": {
        name: f"pred.{name[:3].lower()}"
        for name in ("White", "Black", "Hispanic", "Asian", "Other")
    },
}

_BY_ROW = ("weight", "person", "group_probabilities")


def by_attribute(value: Any) -> dict[str, dict[str, str]]:
    if isinstance(value, Mapping):
        found = {as_text(name): _columns(own, own) for name, own in value.items()}
    else:
        found = {}
        for entry in [value] if isinstance(value, str) else value or ():
            left, _, column = (part.strip() for part in str(entry).rpartition("="))
            attribute, _, group = (part.strip() for part in left.partition(":"))
            if not attribute or group in found.get(attribute, ()):
                raise _malformed(entry)
            found.setdefault(attribute, {}).update(
                _columns({group: column} if group else column, entry)
            )
    if len(found) > 1:
        raise InputError(f"Only one attribute can have {option('group_probabilities')}.")
    if any(len(own) < 2 for own in found.values()):
        raise InputError(
            f"{option('group_probabilities')} needs a column for every group, so that each row "
            "adds up to 1. With one probability, add a column that holds 1 minus it."
        )
    return found


def as_entries(named: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [f"{name}:{g}={column}" for name, own in named.items() for g, column in own.items()]


def _columns(own: Any, given: Any) -> dict[str, str]:
    if isinstance(own, str) and own.lower() in TOOLS:
        return dict(TOOLS[own.lower()])
    if not isinstance(own, Mapping):
        raise _malformed(given)
    return {as_text(group): as_text(column) for group, column in own.items()}


def _malformed(given: Any) -> InputError:
    return InputError(
        f"{option('group_probabilities')} cannot take {quoted(given)}. Name each group's column "
        f"once, as in {option('group_probabilities', 'race:Black=pr_black')}, or the tool that "
        f"wrote them, as in {option('group_probabilities', 'race=surgeo')} ({', '.join(TOOLS)})."
    )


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

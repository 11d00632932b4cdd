"""Which columns are audited, in which role, and what does not go with a design."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from fairreport.errors import InputError, option, quoted
from fairreport.keywords import Accepts
from fairreport.settings.base import Settings, as_text, as_tuple, name_key

_SIX = ("White", "Black", "Hispanic", "Asian or Pacific Islander", "Native American", "Multiracial")
# For each tool that estimates group probabilities, the column that it writes for each group.
PROBABILITY_COLUMNS = {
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

# The roles that make an audit something other than a plain count of independent people.
DESIGNS = ("weight", "person", "control", "ranked_within", "group_probabilities")
# The designs that need a row for each person or event.
_BY_ROW = ("weight", "person", "group_probabilities")


def parse_group_probabilities(value: Any) -> dict[str, dict[str, str]]:
    """Parse `group_probabilities` into a mapping from attribute to group to column."""
    if isinstance(value, Mapping):
        parsed = {as_text(name): _columns(columns, columns) for name, columns in value.items()}
    else:
        parsed = {}
        for entry in [value] if isinstance(value, str) else value or ():
            left, _, column = (part.strip() for part in str(entry).rpartition("="))
            attribute, _, group = (part.strip() for part in left.partition(":"))
            if not attribute or group in parsed.get(attribute, ()):
                raise _malformed(entry)
            parsed.setdefault(attribute, {}).update(
                _columns({group: column} if group else column, entry)
            )
    if len(parsed) > 1:
        raise InputError(f"Only one attribute can have {option('group_probabilities')}.")
    if any(len(columns) < 2 for columns in parsed.values()):
        raise InputError(
            f"{option('group_probabilities')} needs a column for every group, so that each row "
            "adds up to 1. With one probability, add a column that holds 1 minus it."
        )
    return parsed


def as_entries(named: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Write group probabilities back as entries such as race:Black=pr_black."""
    return [
        f"{name}:{group}={column}"
        for name, columns in named.items()
        for group, column in columns.items()
    ]


def _columns(value: Any, given: Any) -> dict[str, str]:
    """Return each group's column, from a mapping or a tool's name. An error quotes `given`."""
    if isinstance(value, str) and value.lower() in PROBABILITY_COLUMNS:
        return dict(PROBABILITY_COLUMNS[value.lower()])
    if not isinstance(value, Mapping):
        raise _malformed(given)
    return {as_text(group): as_text(column) for group, column in value.items()}


def _malformed(given: Any) -> InputError:
    return InputError(
        f"{option('group_probabilities')} cannot take {quoted(given)}. Name each group's column "
        f"once, as in {option('group_probabilities', 'race:Black=pr_black')}, or the tool that "
        f"wrote them, as in {option('group_probabilities', 'race=surgeo')} "
        f"({', '.join(PROBABILITY_COLUMNS)})."
    )


def _name(value: Any) -> Any:
    """Convert an integer to a column name, since columns without a header are called 1, 2, 3."""
    return str(value) if type(value) is int else value


def _names(value: Any) -> Any:
    names = (value,) if isinstance(value, str | int) else value
    return tuple(map(_name, names)) if isinstance(names, list | tuple) else names


OneColumn = Annotated[str | None, BeforeValidator(_name), Accepts(str | int | None)]
SeveralColumns = Annotated[
    tuple[str, ...], BeforeValidator(_names), Accepts(str | int | Sequence[str | int])
]
_Probabilities = Annotated[
    dict[str, dict[str, str]],
    BeforeValidator(parse_group_probabilities),
    Accepts(str | Sequence[str] | Mapping[str, str | Mapping[Any, str]]),
]


class Columns(Settings):
    """The role of each column."""

    group: SeveralColumns = ()
    """The columns that hold each person's group, one for each attribute."""
    score: OneColumn = None
    """The model's score for each person."""
    relative_to: OneColumn = None
    """A column that the score is divided by, such as the expected loss. The result is audited."""
    decision: OneColumn = None
    """The decision that was taken, such as yes or no. It replaces the cutoff."""
    stage: SeveralColumns = ()
    """The decision columns of a process, in order. Each is audited on those who reached it."""
    furthest_stage: OneColumn = None
    """One column with the last stage reached. The stages are then its values, in order, starting
    with the one that everyone reached."""
    label: OneColumn = None
    """The true outcome."""
    count: OneColumn = None
    """How many people each row stands for."""
    total: OneColumn = None
    """In a summary table, the number of people in the row's group."""
    selected: OneColumn = None
    """In a summary table, how many of them got the favorable outcome."""
    rate: OneColumn = None
    """In a summary table that lacks that count, their share, such as 0.43 or 43%."""
    by: OneColumn = None
    """Repeat the audit within each value of this column, such as a job, region or period."""

    weight: OneColumn = None
    """Each row's sampling or exposure weight."""
    person: OneColumn = None
    """An ID. The rows of one person count as one person's evidence."""
    control: SeveralColumns = ()
    """A legitimate factor that the comparison holds equal, such as a credit tier."""
    ranked_within: OneColumn = None
    """The list on which each person competes, such as a vacancy. Groups are compared on the same
    lists."""
    group_probabilities: _Probabilities = {}  # noqa: RUF012
    """The probability of a group, as race:Black=pr_black, or race=surgeo, race=wru or race=cfpb."""

    def names_of(self, role: str) -> tuple[str, ...]:
        """List the columns that have a role."""
        if role == "group_probabilities":
            return tuple(
                name for columns in self.group_probabilities.values() for name in columns.values()
            )
        if self.furthest_stage and role in ("stage", "decision"):
            return ()  # They are values of that column.
        if role == "stage":  # The stage that is audited has the role of the decision.
            return tuple(name for name in self.stage if not self._is_decision(name))
        return as_tuple(getattr(self, role))

    def _is_decision(self, name: str) -> bool:
        return name_key(name) == name_key(self.decision or "")

    @property
    def audited_stages(self) -> tuple[str, ...]:
        """The stages that have a decision. The first value of `furthest_stage` has none."""
        return self.stage[1:] if self.furthest_stage else self.stage

    @property
    def outcome_role(self) -> str:
        """The role of the column that says who was favored."""
        return "selected" if self.selected else "rate" if self.rate else "decision"

    @property
    def earlier_stages(self) -> tuple[str, ...]:
        """The stages before the one that is audited."""
        return tuple(takewhile(lambda name: not self._is_decision(name), self.audited_stages))

    @property
    def names(self) -> list[str]:
        return [name for role, _ in self for name in self.names_of(role)]

    @property
    def holds_equal(self) -> bool:
        """Whether the reference is weighted to each group's mix of controls or of lists."""
        return bool(self.control or self.ranked_within)

    @property
    def designs(self) -> list[str]:
        """The roles of `DESIGNS` that are given."""
        return [role for role in DESIGNS if getattr(self, role)]


class Clash(NamedTuple):
    """The designs that a feature cannot be used with, and why."""

    designs: tuple[str, ...]
    why: str
    refused: bool = False
    """Whether asking for the feature is an error. If not, it is left out with a caveat."""


_COUNTS = Clash(_BY_ROW, "It needs a row for each person or event, and not counts.", refused=True)
CLASHES = {
    "count": _COUNTS,
    "total": _COUNTS._replace(designs=(*_BY_ROW, "ranked_within")),
    "proved": Clash(DESIGNS, "Its proof is for independent people of equal weight.", refused=True),
    "selection_tests": Clash((*_BY_ROW, "ranked_within"), "They are tests of plain counts."),
    "what_if_repair": Clash(("ranked_within",), "It moves scores, and ranks nobody again."),
    "profile": Clash(("weight", "group_probabilities"), "The law asks for plain counts."),
    "best_cutoff_error_rate": Clash(DESIGNS, "Its interval is for independent people."),
    "unknown_range": Clash(DESIGNS, "It moves whole people of equal weight between groups."),
}


def is_compatible(feature: str, designs: Iterable[str]) -> bool:
    """Tell whether a role, method, measure or section can be used with all of these designs."""
    return feature not in CLASHES or set(designs).isdisjoint(CLASHES[feature].designs)


def refuse_clash(feature: str, named: str, designs: Iterable[str]) -> None:
    """Raise an error if a feature, which the user knows as `named`, clashes with a design."""
    for design in designs:
        if not is_compatible(feature, [design]) and CLASHES[feature].refused:
            why = CLASHES[feature].why
            raise InputError(f"{named} cannot be used with {option(design)}. {why}")

"""The doubts that follow from names and settings alone."""

from collections.abc import Iterator, Mapping

from fairreport.records.base import Record
from fairreport.records.caveats import Caveat, CaveatCode
from fairreport.records.names.direction import high_is_bad, sense
from fairreport.records.settings.setup import Setup


class Description(Record):
    """What a Stata, SPSS or SAS file says of a column."""

    text: str = ""
    """The variable's label."""
    values: dict[str, str] = {}  # noqa: RUF012
    """By code, the labels of an outcome's values, or of a scale's highest value."""


Descriptions = Mapping[str, Description]
"""By role."""
_FAVORABLE = {"decision": "favorable", "selected": "favorable", "label": "favorable_label"}


def _names(role: str, setup: Setup, described: Descriptions) -> list[str]:
    own = described.get(role, Description())
    top = own.values.values() if role == "score" else ()
    return [name for name in (getattr(setup.columns, role), own.text, *top) if name]


def _senses(role: str, setup: Setup, described: Descriptions) -> set[int]:
    return set(map(sense, _names(role, setup, described)))


def _caveat(code: CaveatCode, role: str, setup: Setup, described: Descriptions) -> Caveat:
    column, *labels = _names(role, setup, described)
    return Caveat(code=code, attribute=column, names=tuple(labels[:1]))


def of_outcomes(setup: Setup, described: Descriptions) -> Iterator[Caveat]:
    for role, setting in _FAVORABLE.items():
        if getattr(setup.policy, setting) is None and -1 in _senses(role, setup, described):
            code: CaveatCode = "label_name" if role == "label" else "decision_name"
            yield _caveat(code, role, setup, described)


def is_vouched_for(role: str, setup: Setup, described: Descriptions) -> bool:
    """Whether an outcome's favorable side is stated, or plain from its name."""
    stated = getattr(setup.policy, _FAVORABLE[role]) is not None
    return bool(getattr(setup.columns, role)) and (stated or 1 in _senses(role, setup, described))


def of_the_score(setup: Setup, described: Descriptions) -> Caveat | None:
    """The doubt that the score's name raises, before any outcome has settled it."""
    names = [] if setup.policy.lower_is_better else _names("score", setup, described)
    bad = any(map(high_is_bad, names))
    return _caveat("score_name", "score", setup, described) if bad else None


def has_cutoff(setup: Setup) -> bool:
    decided = setup.columns.decision or setup.columns.selected
    return setup.policy.threshold is not None and not decided

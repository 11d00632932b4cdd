"""The tables of Local Law 144 (6 RCNY 5-301), and which attributes are its sex and race."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from fairreport.settings.base import Record, name_key
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy

_SEX = "sex|gender|sexo|sexe|g[eé]nero|geschlecht|female|male|woman|women"
_MALE = "m|male|man|men|masculino|hombre|homme|männlich"
_FEMALE = "f|w|female|woman|women|femenino|mujer|femme|weiblich"
_RACE = "race|races|racial|raza|raceeth|raceethnicity|racethn"
_HISPANIC = "hispanic|hisp|latin[oaex]|hispan[oa]"
_ETHNICITY = f"ethnicity|ethnic|eth|etnia|ethnie|{_HISPANIC}"
_RACES = (
    f"white|caucasian|black|african|asian|native|indian|hawaiian|islander|races|multiracial|"
    f"aian|nhpi|nhopi|{_HISPANIC}"
)
_FLAGS = "y|n|yes|no|true|false|"  # The last is a code such as 0 or 1, which has no words.
_FILLERS = "applicant|candidate|employee|self|reported|id|eeoc?|code|category|group|desc|is|or|and"

Attributes = Mapping[str, Sequence[str]]
"""The groups of each column."""


class Category(Record):
    name: str
    parts: tuple[str, ...]
    """Its group under each of the table's columns."""
    people: int
    """Those whose outcome, or score, is known. Someone with several rows counts for each."""
    count: int
    """Those selected, or scoring better than the median."""
    rate: float | None
    impact_ratio: float | None
    """To the highest rate among the categories that are not excluded."""
    exclusion_reason: str | None
    ids: int | None = None
    """With `person`, how many different people those are."""
    count_range: tuple[int, int] | None = None
    """The counts that fit a rounded rate, if several do. `count` is then only the nearest."""
    no_outcome: int = 0
    """In a summary table, the further people whose rate or number selected is not given."""


class LL144Table(Record):
    attribute: str
    columns: tuple[str, ...]
    rate: Literal["selection", "scoring"]
    median: float | None
    categories: tuple[Category, ...]
    unknown: int
    """Those who were assessed and whose category is unknown."""
    no_outcome: int | None = None
    """Everyone else who is in no rate, for want of a decision or a score. Null if `unknown` counts
    them too."""


def all_assessed(columns: Columns) -> bool:
    """Tell whether the columns say who was assessed, so that the outcomes need not show it."""
    return bool(columns.stage or columns.total)


@dataclass(frozen=True)
class SexAndRace:
    """The attributes that stand for the rule's sex and race/ethnicity."""

    sex: str | None
    race: tuple[str, ...]
    """Two columns where Hispanic origin is asked apart from race."""
    crossed: tuple[str, ...]
    """All of them in the audit's order, or nothing if either is missing."""


def sex_and_race(attributes: Attributes, policy: Policy) -> SexAndRace:
    """Find the sex and race attributes, as the policy states or else by names and values.

    If two attributes fit equally well, neither is taken.
    """
    sex = next(iter(named_among(attributes, [policy.sex_column or ""])), None)
    race = named_among(attributes, policy.race_column)
    sex = sex or _best_match(_without(attributes, *race), _SEX, are_sexes)
    race = race or _guess_race(_without(attributes, sex))
    crossed = (
        tuple(attribute for attribute in attributes if attribute in (sex, *race))
        if sex and race
        else ()
    )
    return SexAndRace(sex, race, crossed)


def named_among(attributes: Attributes, names: Sequence[str]) -> tuple[str, ...]:
    """Return the attributes that have one of the names, whatever its case and spacing."""
    return tuple(
        attribute for attribute in attributes if name_key(attribute) in map(name_key, names)
    )


def _guess_race(attributes: Attributes) -> tuple[str, ...]:
    """Guess the attribute of race, and that of Hispanic origin if it is asked apart."""
    origins = {
        name: groups for name, groups in attributes.items() if _is_hispanic_origin(name, groups)
    }
    rest = _without(attributes, *origins)
    worded = {name: groups for name, groups in rest.items() if _mentions(name, _RACE)}
    race = _best_match(worded or rest, f"{_RACE}|{_ETHNICITY}", are_races)
    if race is None:
        return ()
    origin = _best_match(origins, _ETHNICITY, lambda _: True)
    return (race, origin) if origin else (race,)


def _is_hispanic_origin(name: str, groups: Sequence[str]) -> bool:
    """Tell whether an attribute only says who is Hispanic or Latino."""
    if _mentions(name, _RACE):
        return False
    flags = len(groups) <= 2 and all(re.fullmatch(_FLAGS, _words(group)) for group in groups)
    worded = sum(_mentions(group, _HISPANIC) for group in groups) >= 2
    others = any(_mentions(re.sub(_HISPANIC, "", _words(group)), _RACES) for group in groups)
    return not others and (
        worded or _mentions(name, _HISPANIC) or (flags and _mentions(name, _ETHNICITY))
    )


def _best_match(
    attributes: Attributes, names: str, fit: Callable[[Sequence[str]], bool]
) -> str | None:
    """Pick the one attribute whose name and groups fit best, or None if there is a tie.

    A name that says nothing else comes first, so sex wins over recruiter_sex.
    """

    def claim(name: str) -> tuple[bool, bool, bool]:
        named = _mentions(name, names)
        bare = all(re.fullmatch(f"{names}|{_FILLERS}", word) for word in _words(name).split())
        return named and bare, fit(attributes[name]), named

    strongest = max(map(claim, attributes), default=())
    best = [name for name in attributes if claim(name) == strongest]
    return best[0] if len(best) == 1 and any(strongest) else None


def are_sexes(groups: Sequence[str]) -> bool:
    """Tell whether the groups include men and women."""
    words = list(map(_words, groups))
    both = all(any(re.fullmatch(sex, word) for word in words) for sex in (_MALE, _FEMALE))
    # Among other letters, M and W may as well be married and widowed.
    letters = {word for word in words if len(word) == 1}
    return both and (letters <= {"m", "f", "x", "u"} or letters == {"m", "w"})


def mentions_race(group: str) -> bool:
    return _mentions(group, _RACES)


def are_races(groups: Sequence[str]) -> bool:
    """Tell whether most of the groups are races, and of two kinds at least."""
    races = list(filter(mentions_race, groups))
    # Native and Non-native are speakers.
    kinds = {
        word for group in races for word in _words(group).split() if re.fullmatch(_RACES, word)
    }
    return len(kinds) >= 2 and 2 * len(races) > len(groups)


def _without(attributes: Attributes, *names: str | None) -> Attributes:
    return {name: groups for name, groups in attributes.items() if name not in names}


def _words(text: str) -> str:
    """Reduce a name to its lowercase words, splitting camelCase and dropping digits."""
    return " ".join(re.findall(r"[^\W\d_]+", name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))))


def _mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", _words(text)))

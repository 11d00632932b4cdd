"""Guesses at the columns' roles, from their names and first values, for a person to confirm."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from fairreport.data.table import Table
from fairreport.records.source import Columns

_ROWS_SEEN = 5_000
_NUMBER = r"^[-+(]?[$€£]? ?[-+]?\d*[\d.,' ]*\d([eE][-+]?\d+)? ?[%$€£)]?$"
_BLANKS = ["", "NA", "N/A", "?", "null", "-", "NaN"]
_WORDS = {
    "score": "score scores probability prob proba risk decile rating pd prediction pred "
    "punktzahl punkte wahrscheinlichkeit",
    "group": "sex gender race ethnicity ethnic group religion nationality disability veteran "
    "category geschlecht gruppe herkunft sexe sexo",
    "decision": "decision approved hired selected accepted admitted passed promoted predicted "
    "prediction pred entscheidung",
    "total": "total applicants candidates n count",
    "selected": "selected hired approved accepted admitted passed promoted",
}


@dataclass(frozen=True)
class Glimpse:
    """What the first rows show of one column."""

    name: str
    values: tuple[str, ...]
    """Distinct, in order of appearance."""
    numeric: bool

    @property
    def fractional(self) -> bool:
        return self.numeric and any(re.search(r"[.,]\d*[1-9]|%", value) for value in self.values)

    def sounds_like(self, role: str) -> bool:
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).casefold())
        return "id" not in words and not set(words).isdisjoint(_WORDS[role].split())


def glimpses(table: Table) -> list[Glimpse]:
    found = []
    for column in table.preview(_ROWS_SEEN):
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
            continue
        values = column.cast(pl.String).str.strip_chars().drop_nulls().unique(maintain_order=True)
        values = values.filter(~values.is_in(_BLANKS))
        numeric = len(values) > 0 and bool(values.str.contains(_NUMBER).all())
        found.append(Glimpse(column.name, tuple(values), numeric))
    return found


def propose_columns(seen: list[Glimpse], given: Columns) -> Columns:
    """Fill in the roles that are not given. A label is never guessed, since its sense varies."""
    taken = {given.score, given.decision, given.label, given.count, given.total, given.selected}
    free = [each for each in seen if each.name not in {*taken, *given.group}]

    def take(fits: Callable[[Glimpse], bool], most: int = 1) -> list[str]:
        chosen = [each for each in free if fits(each)][:most]
        free[:] = [each for each in free if each not in chosen]
        return [each.name for each in chosen]

    # In a sorted file the first rows show one value, so a telling name needs no second one.
    group = list(given.group) or take(lambda c: c.sounds_like("group") and len(c.values) <= 50, 2)
    roles = {} if given.score or given.decision or given.total else _measures(free, take)
    group = group or take(lambda c: not c.numeric and 1 < len(c.values) <= 12)
    return given.replace(group=group, **{role: names[0] for role, names in roles.items() if names})


def _measures(free: list[Glimpse], take: Callable[..., list[str]]) -> dict[str, list[str]]:
    def is_count(column: Glimpse, role: str) -> bool:
        return column.numeric and column.sounds_like(role) and not {*column.values} <= {"0", "1"}

    if all(any(is_count(each, role) for each in free) for role in ("selected", "total")):
        return {
            role: take(lambda c, role=role: is_count(c, role)) for role in ("selected", "total")
        }
    decision = take(lambda c: c.sounds_like("decision") and len(c.values) <= 2)
    score = take(lambda c: c.numeric and c.sounds_like("score"))
    if not score and not decision and sum(each.fractional for each in free) == 1:
        score = take(lambda c: c.fractional)
    count = take(lambda c: c.numeric and c.name.casefold() in ("count", "freq", "frequency"))
    return {"score": score, "decision": decision, "count": count}

"""Guesses at the columns' roles, from their names and values, for a person to confirm."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from fairreport.data import hmda
from fairreport.data.clean.groups import are_probabilities
from fairreport.data.clean.outcomes import NO, YES
from fairreport.data.table import Table, header_key
from fairreport.data.vocabulary import names_a_weight, names_an_exposure
from fairreport.records.names.descriptions import Description
from fairreport.records.names.matching import plain
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.probabilities import TOOLS

_ROWS_SEEN = 5_000
_MOST_LOOKED_THROUGH = 30
_NUMBER = r"^[-+(]?[$€£]? ?[-+]?[\d.,' ]*\d([eE][-+]?\d+)? ?[%$€£)]?$"
_BLANKS = ["", "NA", "N/A", "#N/A", "#NV", "?", "null", "-", "NaN"]
_SHORTEST_ENDING = 5
_SELECTED = (
    "selected hired approved accepted admitted passed promoted "
    "eingestellt genehmigt bewilligt bestanden angenommen"
)
# As `plain` spells them.
_WORDS = {
    "score": "score scores probability prob proba risk decile rating pd prediction pred "
    "punktzahl punkte wahrscheinlichkeit bonitat bonitaet risiko bewertung dezil "
    "note notation risque probabilite pointage cote "
    "nota puntuacion puntaje riesgo probabilidad calificacion decil",
    "overall": "combine combined composite overall final gesamt gesamtnote ergebnis "
    "global globale finale resultat resultado",
    "protected": "sex gender race ethnicity ethnic religion nationality disability veteran "
    "geschlecht herkunft ethnie nationalitat staatsangehorigkeit behinderung "
    "sexe nationalite handicap sexo raza etnia genero nacionalidad discapacidad "
    "black afam white asian hispanic latino minority female male woman women",
    "group": "group category gruppe kategorie groupe categorie grupo categoria",
    "age": "age alter edad",
    "decision": f"{_SELECTED} decision predicted prediction pred entscheidung entscheid zusage "
    "action approve approval accept admit hire granted deny denied denial reject rejected declined "
    "abgelehnt absage refus refuse rejet rejete resolucion accorde accordee accepte acceptee "
    "retenu retenue embauche admis octroye aprobado aprobada concedido concedida aceptado "
    "contratado admitido seleccionado rechazado rechazada denegado denegada descartado",
    "total": "total applicants candidates n count bewerber bewerbungen anzahl gesamt "
    "candidats candidatures demandes effectif candidatos solicitantes solicitudes",
    "selected": f"{_SELECTED} ausgewahlt zusagen retenus embauches admis accordes acceptes "
    "aprobados aprobadas concedidos concedidas aceptados contratados admitidos seleccionados",
}
_COUNTS = ("count", "freq", "frequency", "anzahl", "häufigkeit")
_TELLING_VALUES = (
    {"homme", "femme"},
    {"hombre", "mujer"},
    {"male", "female"},
    {"männlich", "weiblich"},
    {"white", "black"},
)


@dataclass(frozen=True)
class Glimpse:
    """What a quick look shows of one column."""

    name: str
    values: tuple[str, ...]
    """Distinct, in order of appearance."""
    numeric: bool
    label: str = ""
    """What a statistical file says of it."""

    @property
    def is_weight(self) -> bool:
        named = any(names_a_weight(n) or names_an_exposure(n) for n in (self.name, self.label))
        return named and self.numeric and len(self.values) > 2 and not self.sounds_like("score")

    @property
    def fractional(self) -> bool:
        return self.numeric and any(re.search(r"[.,]\d*[1-9]|%", value) for value in self.values)

    @property
    def holds_probabilities(self) -> bool:
        many = self.fractional and len(self.values) > 5
        return many and are_probabilities(self.values) and not self.is_weight

    @property
    def holds_answers(self) -> bool:
        """Yes and no, which are more often an outcome than a group."""
        return {value.casefold() for value in self.values} <= YES | NO

    @property
    def holds_protected_groups(self) -> bool:
        values = {value.casefold() for value in self.values}
        named = self.sounds_like("protected") and not self.holds_probabilities
        return named or any(pair <= values for pair in _TELLING_VALUES)

    def sounds_like(self, role: str) -> bool:
        words = plain(f"{self.name} {self.label}").split()
        known = _WORDS[role].split()
        # German joins its words, as in Risikoscore, and the last one says what the thing is.
        endings = tuple(word for word in known if len(word) >= _SHORTEST_ENDING)
        return {"id", "nr"}.isdisjoint(words) and any(
            word in known or (word.endswith(endings) and not word.startswith(("un", "dis", "non")))
            for word in words
        )


def glimpses(table: Table) -> list[Glimpse]:
    head = table.preview(_ROWS_SEEN)
    distinct = {
        at: _distinct(column)
        for at, column in enumerate(head)
        if not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration)
    }
    # The top of a sorted file shows few of the values of the column that it is sorted by.
    few = [at for at, values in distinct.items() if len(values) <= 2][:_MOST_LOOKED_THROUGH]
    if few and head.height == _ROWS_SEEN:
        frame = table.fetch(few)
        for at in few:
            rest = table.collect(frame.select(str(at)).unique().head(_ROWS_SEEN)).to_series()
            distinct[at] = _distinct(pl.concat([distinct[at], rest.cast(pl.String).sort()]))
    return [
        _glimpse(head.columns[at], values, table.descriptions.get(table.columns[at], Description()))
        for at, values in distinct.items()
    ]


def _glimpse(name: str, values: pl.Series, described: Description) -> Glimpse:
    # A scale is still one of numbers if a code such as 99 has the label "Not scored".
    unlabelled = values.filter(~values.is_in(list(described.values.values())))
    numeric = bool(len(unlabelled) and _are_numbers(unlabelled))
    return Glimpse(name, tuple(unlabelled if numeric else values), numeric, described.text)


def _distinct(column: pl.Series) -> pl.Series:
    values = column.cast(pl.String).str.strip_chars().drop_nulls().unique(maintain_order=True)
    return values.filter(~values.is_in(_BLANKS))


def _are_numbers(values: pl.Series) -> bool:
    return values.str.contains(_NUMBER).all()


def propose_columns(seen: list[Glimpse], given: Columns) -> Columns:
    """Fill in the roles that are not given. A label is never guessed, since its sense varies."""
    given = _with_hmda_roles(seen, given)
    present = {header_key(each.name) for each in seen if each.numeric}
    tools = (name for name, own in TOOLS.items() if set(map(header_key, own.values())) <= present)
    if not (given.group or given.group_probabilities or given.count or given.total) and (
        tool := next(tools, None)
    ):
        given = given.replace(group_probabilities={"race": tool})
    taken = set(map(header_key, given.names))
    free = [each for each in seen if header_key(each.name) not in taken]

    def take(fits: Callable[[Glimpse], bool], most: int = 1) -> list[str]:
        chosen = [each for each in free if fits(each)][:most]
        free[:] = [each for each in free if each not in chosen]
        return [each.name for each in chosen]

    group = list(given.group)
    if not (group or given.group_probabilities):
        group = take(lambda c: c.holds_protected_groups and 0 < len(c.values) <= 50, 2) or take(
            lambda c: c.sounds_like("group") and 0 < len(c.values) <= 50, 2
        )
    roles = {} if given.score or given.decision or given.total else _measures(free, take)
    if not given.group_probabilities:
        group = group or take(_could_be_groups)
    guessed = {role: each[0] for role, each in roles.items() if each and not getattr(given, role)}
    return given.replace(group=group, **guessed)


def holds_hmda(seen: list[Glimpse]) -> bool:
    values = {each.name: each.values for each in seen}
    return hmda.is_hmda(values, values.__getitem__)


def _with_hmda_roles(seen: list[Glimpse], given: Columns) -> Columns:
    taken = set(map(header_key, given.names))

    def free(*names: str) -> list[str]:
        wanted = set(map(header_key, names)) - taken
        return [e.name for e in seen if header_key(e.name) in wanted and len(e.values) > 1]

    if not holds_hmda(seen):
        return given
    if not (given.group or given.group_probabilities):
        given = given.replace(group=free(*hmda.DERIVED_GROUPS) or free(*hmda.CODED_GROUPS))
    if not (given.score or given.decision or given.total):
        given = given.replace(decision=next(iter(free(hmda.DECISION)), None))
    return given


def rivals(seen: list[Glimpse], columns: Columns) -> dict[str, list[str]]:
    """For each role that is filled, the unused columns that would fit it too, if there are any."""
    tests: dict[str, Callable[[Glimpse], bool]] = {
        "score": is_likely_score,
        "decision": _could_be_decisions,
        "group": lambda each: each.holds_protected_groups and 1 < len(each.values) <= 50,
    }
    taken = set(map(header_key, columns.names))
    free = [each for each in seen if header_key(each.name) not in taken]
    found = {role: [each.name for each in free if fits(each)] for role, fits in tests.items()}
    return {role: names for role, names in found.items() if names and getattr(columns, role)}


def _could_be_groups(column: Glimpse) -> bool:
    outcome = column.sounds_like("decision")
    return 1 < len(column.values) <= 12 and not (column.numeric or column.holds_answers or outcome)


def _could_be_decisions(column: Glimpse) -> bool:
    return column.sounds_like("decision") and len(column.values) <= (5, 2)[column.numeric]


def is_likely_score(column: Glimpse) -> bool:
    """A column such as prob_black holds the probability of a group, which is no score."""
    fits = column.holds_probabilities or (column.numeric and column.sounds_like("score"))
    return fits and not column.sounds_like("protected")


def _measures(free: list[Glimpse], take: Callable[..., list[str]]) -> dict[str, list[str]]:
    def is_count(column: Glimpse, role: str) -> bool:
        whole = column.numeric and not any(
            re.search(r"%|^0[.,]\d*[1-9]", value) for value in column.values
        )
        return whole and column.sounds_like(role) and not {*column.values} <= {"0", "1"}

    selected = next((each for each in free if is_count(each, "selected")), None)
    if selected and (total := take(lambda c: c is not selected and is_count(c, "total"))):
        return {"selected": take(lambda c: c is selected), "total": total}
    # A name is surer than a label, which may be any question that mentions the word.
    decision = take(lambda c: _could_be_decisions(replace(c, label=""))) or take(
        _could_be_decisions
    )
    score = take(lambda c: is_likely_score(c) and c.sounds_like("score"))
    if not score and not decision:
        score = take(lambda c: c.numeric and len(c.values) > 2 and c.sounds_like("overall"))
    if not score and not decision:
        score = take(is_likely_score)
    fractional = [each for each in free if each.fractional and not each.is_weight]
    if not score and len(fractional) == 1 and (not decision or "%" in fractional[0].name):
        score = take(lambda c: c is fractional[0])
    count = take(lambda c: c.numeric and c.name.casefold() in _COUNTS)
    return {"score": score, "decision": decision, "count": count}

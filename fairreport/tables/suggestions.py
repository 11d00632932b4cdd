"""Guessing a table's roles, and drafting a policy file from them for a person to confirm."""

import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from fairreport.errors import InputError, listing, quoted
from fairreport.records.audit import Description
from fairreport.settings.columns import PROBABILITY_COLUMNS, Columns, as_entries
from fairreport.settings.reading import Bands, Condition, Reading
from fairreport.settings.setup import POLICY_VERSION, Setup
from fairreport.tables.clean import hmda
from fairreport.tables.clean.bands import edges_by_column
from fairreport.tables.clean.filtering import filter_table
from fairreport.tables.clean.furthest_stage import stage_key
from fairreport.tables.clean.groups import are_probabilities, distinct_text, spelling
from fairreport.tables.clean.outcomes import NO, YES, read_outcome
from fairreport.tables.numbers import read_numbers
from fairreport.tables.probability_sets import group_names, sets_adding_to_one
from fairreport.tables.table import Table, header_key
from fairreport.tables.vocabulary import names_a_weight, names_an_exposure
from fairreport.text import plain

_ROWS_SEEN = 5_000
_MOST_LOOKED_THROUGH = 30
_NUMBER = r"^[-+(]?[$€£]? ?[-+]?[\d.,' ]*\d([eE][-+]?\d+)? ?[%$€£)]?$"
_BLANKS = ["", "NA", "N/A", "#N/A", "#NV", "?", "null", "-", "NaN"]
_SHORTEST_ENDING = 5
_SELECTED = (
    "selected hired approved accepted admitted passed promoted "
    "eingestellt genehmigt bewilligt bestanden angenommen"
)
# The words that suggest each role, in lower case and without accents.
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
    "sex": "sex gender geschlecht sexe sexo genero female male woman women",
    "race": "race ethnicity ethnic raza etnia black afam white asian hispanic latino",
    "group": "group category gruppe kategorie groupe categorie grupo categoria",
    "age": "age alter edad",
    "decision": f"{_SELECTED} decision predicted prediction pred entscheidung entscheid zusage "
    "action approve approval accept admit hire granted deny denied denial reject rejected declined "
    "abgelehnt absage refus refuse rejet rejete resolucion accorde accordee accepte acceptee "
    "retenu retenue embauche admis octroye aprobado aprobada concedido concedida aceptado "
    "contratado admitido seleccionado rechazado rechazada denegado denegada descartado",
    "stage": "stage step phase stufe etape etapa fase",
    "total": "total applicants candidates n count bewerber bewerbungen anzahl gesamt "
    "candidats candidatures demandes effectif candidatos solicitantes solicitudes",
    "selected": f"{_SELECTED} ausgewahlt zusagen retenus embauches admis accordes acceptes "
    "aprobados aprobadas concedidos concedidas aceptados contratados admitidos seleccionados",
}
_COUNTS = ("count", "freq", "frequency", "anzahl", "häufigkeit")
_RATE = (
    r"(?:selection|scoring|hire|hiring|offer|pass|approval|acceptance) rate(?: pct| percent)?"
    r"|(?:auswahl|einstellungs|zusage)quote|taux de selection|tasa de seleccion"
)
# The usual steps of hiring, in their usual order.
_STAGES = (
    r"appl\w+|new|lead|submitted|received|beworben|bewerbung|candidature|solicitud",
    r"\w*review\w*|shortlist\w*",
    r"screen\w*|phone|vorauswahl|preselec\w+",
    r"assess\w+|test|exercise|prueba",
    r"interview\w*|\w*gesprach|entretien|entrevista",
    r"on ?site|panel|final",
    r"references?|background",
    r"offer\w*|angebot|offre|oferta",
    r"hire[ds]?|accepted|started|eingestellt|embauche\w*|contratad\w+",
)
_TELLING_VALUES = (
    {"homme", "femme"},
    {"hombre", "mujer"},
    {"male", "female"},
    {"männlich", "weiblich"},
    {"white", "black"},
)

_WIDTH = 98
_MOST_LISTED = 40


@dataclass(frozen=True)
class ColumnPreview:
    """One column's name and first distinct values, from which its role is guessed."""

    name: str
    values: tuple[str, ...]
    """Distinct, in order of appearance."""
    numeric: bool
    label: str = ""
    """What a statistical file says of it."""
    probability_set: tuple[str, ...] = ()
    """The columns, this among them, that add up to 1 in each row."""

    @property
    def is_weight(self) -> bool:
        named = any(names_a_weight(n) or names_an_exposure(n) for n in (self.name, self.label))
        varies = len(self.values) > 2 or self.fractional
        return named and self.numeric and varies and not self.sounds_like("score")

    @property
    def fractional(self) -> bool:
        return self.numeric and any(re.search(r"[.,]\d*[1-9]|%", value) for value in self.values)

    @property
    def holds_probabilities(self) -> bool:
        many = self.fractional and len(self.values) > 5
        below_one = [value for value in self.values if not re.fullmatch(r"1[.,]0+", value)]
        return many and are_probabilities(below_one) and not self.is_weight

    @property
    def holds_answers(self) -> bool:
        """Whether the values are yes and no, which are more often an outcome than a group."""
        return {value.casefold() for value in self.values} <= YES | NO

    @property
    def is_yes_or_no(self) -> bool:
        """Whether it has two values that read as a decision, whatever its name."""
        values = {value.casefold() for value in self.values}
        answers = self.holds_answers and bool(values & YES and values & NO)
        worded = len(values) == 2 and any(_sounds_like(value, "decision") for value in values)
        return (answers or worded) and not self.holds_protected_groups

    @property
    def estimates_a_group(self) -> bool:
        """Whether it is one of a set of probabilities whose names speak of groups."""
        return any(_sounds_like(name, "protected") for name in self.probability_set)

    @property
    def holds_protected_groups(self) -> bool:
        values = {value.casefold() for value in self.values}
        estimated = self.holds_probabilities or self.probability_set
        named = self.sounds_like("protected") and not estimated
        return named or any(pair <= values for pair in _TELLING_VALUES)

    def sounds_like(self, role: str) -> bool:
        """Tell whether the column's name or label has one of the words for a role."""
        return _sounds_like(f"{self.name} {self.label}", role)


def _sounds_like(text: str, role: str) -> bool:
    words, known = plain(text).split(), _WORDS[role].split()
    # German joins its words, as in Risikoscore, and the last one says what the thing is.
    endings = tuple(word for word in known if len(word) >= _SHORTEST_ENDING)
    return {"id", "nr"}.isdisjoint(words) and any(
        word in known or (word.endswith(endings) and not word.startswith(("un", "dis", "non")))
        for word in words
    )


def preview_columns(table: Table) -> list[ColumnPreview]:
    """Preview each column that could have a role, from the table's first rows."""
    head = table.preview(_ROWS_SEEN)
    distinct = {
        position: _distinct(column)
        for position, column in enumerate(head)
        if not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration)
    }
    # The top of a sorted file shows few of the values of the column that it is sorted by.
    few = [position for position, values in distinct.items() if len(values) <= 2]
    few = sorted(few, key=lambda position: len(distinct[position]))[:_MOST_LOOKED_THROUGH]
    if few and head.height == _ROWS_SEEN:
        frame = table.fetch(few)
        for position in few:
            rest = table.collect(frame.select(str(position)).unique().head(_ROWS_SEEN)).to_series()
            distinct[position] = _distinct(
                pl.concat([distinct[position], rest.cast(pl.String).sort()])
            )
    previews = [
        _preview(
            head.columns[position],
            values,
            table.descriptions.get(table.columns[position], Description()),
        )
        for position, values in distinct.items()
    ]
    fractions = head.select(pl.selectors.by_name([c.name for c in previews if c.fractional]))
    sets = {name: names for names in sets_adding_to_one(fractions) for name in names}
    return [replace(column, probability_set=sets.get(column.name, ())) for column in previews]


def _preview(name: str, values: pl.Series, described: Description) -> ColumnPreview:
    # A scale is still one of numbers if a code such as 99 has the label "Not scored".
    unlabelled = values.filter(~values.is_in(list(described.values.values())))
    numeric = bool(len(unlabelled) and unlabelled.str.contains(_NUMBER).all())
    return ColumnPreview(name, tuple(unlabelled if numeric else values), numeric, described.text)


def _distinct(column: pl.Series) -> pl.Series:
    values = column.cast(pl.String).str.strip_chars().drop_nulls().unique(maintain_order=True)
    return values.filter(~values.is_in(_BLANKS))


def propose_columns(previews: list[ColumnPreview], given: Columns) -> Columns:
    """Fill in the roles that are not given. A label is never guessed, since its sense varies."""
    given = _with_hmda_roles(previews, given)
    has_groups = given.group or given.group_probabilities
    if not (has_groups or given.count or given.total):
        given = given.replace(group_probabilities=_guess_probabilities(previews, given))
    taken = set(map(header_key, given.names))
    free = [column for column in previews if header_key(column.name) not in taken]

    def take(fits: Callable[[ColumnPreview], bool], most: int = 1) -> list[str]:
        chosen = [column for column in free if fits(column)][:most]
        free[:] = [column for column in free if column not in chosen]
        return [column.name for column in chosen]

    group = list(given.group)
    if not has_groups:
        group = take(lambda c: c.holds_protected_groups and 0 < len(c.values) <= 50, 2)
    if not (group or given.group_probabilities):
        group = take(lambda c: c.sounds_like("group") and 0 < len(c.values) <= 50, 2)
    # Stages would narrow an audit of the scores to those who reached them.
    wants_stages = given.furthest_stage or not given.score
    if wants_stages and not (given.decision or given.total or given.stage):
        given = _with_furthest_stage(previews, free, given)
        take(lambda column: column.name == given.furthest_stage)
    audited = given.score or given.decision or given.total or given.stage
    roles = {} if audited else _guess_audited_columns(free, take)
    if not given.group_probabilities:
        group = group or take(_could_be_groups)
    guessed = {
        role: names[0] for role, names in roles.items() if names and not getattr(given, role)
    }
    return given.replace(group=group, **guessed)


def _guess_probabilities(previews: list[ColumnPreview], given: Columns) -> dict[str, Any]:
    """Guess the columns of estimated groups: a known tool's, or a set that adds up to 1."""
    taken = set(map(header_key, given.names))
    free = [column for column in previews if header_key(column.name) not in taken]
    present = {header_key(column.name) for column in free if column.numeric}
    for tool, columns in PROBABILITY_COLUMNS.items():
        if set(map(header_key, columns.values())) <= present:
            return {"race": tool}
    known = [c for c in free if c.holds_protected_groups or c.sounds_like("group")]
    # A model's class probabilities add up to 1 too, so names that say nothing are a last resort.
    is_last_resort = not (known or any(map(_could_be_groups, free)))
    for column in sorted(free, key=lambda column: not column.estimates_a_group):
        names = column.probability_set
        fits = column.estimates_a_group or (is_last_resort and len(names) > 2)
        if fits and taken.isdisjoint(map(header_key, names)):
            kinds = (kind for kind in ("race", "sex") if any(_sounds_like(n, kind) for n in names))
            attribute = next(kinds, "group")
            if not any(other.sounds_like(attribute) for other in known):
                return {attribute: dict(zip(group_names(names), names, strict=True))}
    return {}


def _place_of_stage(value: str) -> int | None:
    """Find a value's place among the usual steps of hiring, unless it says how a process ended."""
    words = plain(value)
    if re.search(r"\b(?:reject|withdr|declin|fail|not\b)", words):
        return None
    places = [n for n, stage in enumerate(_STAGES) if re.search(rf"\b(?:{stage})\b", words)]
    return max(places, default=None)


def _with_furthest_stage(
    previews: list[ColumnPreview], free: list[ColumnPreview], given: Columns
) -> Columns:
    """Propose the column of the last stage reached, with the values that are plainly stages."""
    named = [c for c in previews if header_key(c.name) == header_key(given.furthest_stage or "")]
    likely = sorted(free, key=lambda column: not column.sounds_like("stage"))
    for column in named or [column for column in likely if len(column.values) <= _MOST_LISTED]:
        spellings = {stage_key(value): value for value in reversed(column.values)}.values()
        places = {v: place for v in spellings if (place := _place_of_stage(v)) is not None}
        if len(set(places.values())) >= (2 if named or column.sounds_like("stage") else 3):
            stages = sorted(places, key=lambda value: (places[value], value))
            return given.replace(furthest_stage=column.name, stage=stages)
    return given


def holds_hmda(previews: list[ColumnPreview]) -> bool:
    """Tell whether the columns are those of US mortgage data under HMDA."""
    values = {column.name: column.values for column in previews}
    return hmda.is_hmda(values, values.__getitem__)


def _with_hmda_roles(previews: list[ColumnPreview], given: Columns) -> Columns:
    taken = set(map(header_key, given.names))

    def free(*names: str) -> list[str]:
        wanted = set(map(header_key, names)) - taken
        return [
            column.name
            for column in previews
            if header_key(column.name) in wanted and len(column.values) > 1
        ]

    if not holds_hmda(previews):
        return given
    if not (given.group or given.group_probabilities):
        given = given.replace(group=free(*hmda.DERIVED_GROUPS) or free(*hmda.CODED_GROUPS))
    if not (given.score or given.decision or given.total):
        given = given.replace(decision=next(iter(free(hmda.DECISION)), None))
    return given


def other_candidates(previews: list[ColumnPreview], columns: Columns) -> dict[str, list[str]]:
    """List the roles to ask about, each with the unused columns that would fit it.

    They are those with a rival, those that rest on values alone, and an empty decision or weight.
    """
    tests: dict[str, Callable[[ColumnPreview], bool]] = {
        "score": is_likely_score,
        "decision": _could_be_decisions,
        "group": lambda column: column.holds_protected_groups and 1 < len(column.values) <= 50,
    }
    tests = {role: fits for role, fits in tests.items() if getattr(columns, role)}
    decision = next((column for column in previews if column.name == columns.decision), None)
    is_unnamed = decision is not None and not decision.sounds_like("decision")
    if is_unnamed or not (columns.decision or columns.total or columns.stage):
        tests["decision"] = lambda column: column.is_yes_or_no
    if not (columns.weight or columns.count or columns.total):
        tests["weight"] = lambda column: column.is_weight and names_an_exposure(column.name)
    taken = set(map(header_key, columns.names))
    free = [column for column in previews if header_key(column.name) not in taken]
    unsure = {"decision": is_unnamed, "group_probabilities": bool(columns.group_probabilities)}
    asked: dict[str, list[str]] = {role: [] for role in unsure if unsure[role]}
    for role, fits in tests.items():
        if names := [column.name for column in free if fits(column)]:
            asked[role] = names
    return asked


def _could_be_groups(column: ColumnPreview) -> bool:
    outcome = column.sounds_like("decision")
    return 1 < len(column.values) <= 12 and not (column.numeric or column.holds_answers or outcome)


def _could_be_decisions(column: ColumnPreview) -> bool:
    return column.sounds_like("decision") and len(column.values) <= (5, 2)[column.numeric]


def is_likely_score(column: ColumnPreview) -> bool:
    """Tell whether a column looks like scores, and not a group's probability as in prob_black."""
    fits = column.holds_probabilities or (column.numeric and column.sounds_like("score"))
    return fits and not (column.sounds_like("protected") or column.estimates_a_group)


def _guess_audited_columns(
    free: list[ColumnPreview], take: Callable[..., list[str]]
) -> dict[str, list[str]]:
    """Guess the columns to audit: a summary table's counts, or a score, a decision and a count.

    `take` removes the columns that pass a test from `free`, and returns their names.
    """

    def is_count(column: ColumnPreview, role: str) -> bool:
        whole = column.numeric and not any(
            re.search(r"%|^0[.,]\d*[1-9]", value) for value in column.values
        )
        return whole and column.sounds_like(role) and not {*column.values} <= {"0", "1"}

    selected = next((column for column in free if is_count(column, "selected")), None)
    if selected and (total := take(lambda c: c is not selected and is_count(c, "total"))):
        return {"selected": take(lambda c: c is selected), "total": total}
    rates = [c for c in free if c.numeric and re.fullmatch(_RATE, plain(c.name))]
    if rates and (total := take(lambda c: c not in rates and is_count(c, "total"))):
        return {"rate": take(lambda c: c is rates[0]), "total": total}
    # A name is surer than a label, which may be any question that mentions the word.
    decision = take(lambda c: _could_be_decisions(replace(c, label=""))) or take(
        _could_be_decisions
    )
    score = take(lambda c: is_likely_score(c) and c.sounds_like("score"))
    if not score and not decision:
        score = take(lambda c: c.numeric and len(c.values) > 2 and c.sounds_like("overall"))
    if not score and not decision:
        score = take(is_likely_score)
    fractional = [c for c in free if c.fractional and not (c.is_weight or c.estimates_a_group)]
    if not score and len(fractional) == 1 and (not decision or "%" in fractional[0].name):
        score = take(lambda c: c is fractional[0])
    # Beside a score, a yes or no is as often what really happened, so it is only asked about.
    if not (score or decision) and sum(column.is_yes_or_no for column in free) == 1:
        decision = take(lambda c: c.is_yes_or_no)
    count = take(lambda c: c.numeric and c.name.casefold() in _COUNTS)
    return {"score": score, "decision": decision, "count": count}


@dataclass(frozen=True)
class Choice:
    """A setting that the data cannot decide."""

    key: str
    guidance: str
    example: str = ""
    """Mostly empty, so that removing the # without choosing a value is an error."""


_USUAL_CHOICES = (
    Choice("min_impact_ratio", "The least ratio of favorable rates. The default is:", "0.8"),
    Choice(
        "reference",
        "The group that the others are compared with, in quotes. "
        'With several attributes, write { sex = "Male", race = "White" }.',
    ),
)


@dataclass(frozen=True)
class Draft:
    """A drafted policy file, with its roles and the choices that it leaves open."""

    text: str
    columns: Columns
    choices: list[Choice]


def draft_policy(table: Table, given: Columns, doubts: Callable[[Columns], list[Choice]]) -> Draft:
    """Draft a policy file for a table, with guessed roles and open choices as comments.

    `doubts` gives what an audit of those columns would ask about.
    """
    reading = table.reading
    for name in given.names:
        table.position(name)
    if reading.where:
        table, _ = filter_table(table, reading.where, Setup())
    previews = preview_columns(table)
    columns = propose_columns(previews, _with_banded(table, given))
    edges_by_column(
        table, reading.bands, [*columns.group, *columns.control, *columns.names_of("by")]
    )
    choices = _score_choices(table, columns.score, columns) if columns.score else []
    for key, outcome in (("favorable", columns.decision), ("favorable_label", columns.label)):
        choices += [_favorable_choice(table, key, outcome)] if outcome else []
    missing = _missing_roles(columns)
    asked = [] if missing else doubts(columns)
    if header_key(columns.decision or "") == header_key(hmda.DECISION) and holds_hmda(previews):
        published = _hmda_choices(table, columns.decision or "")
        asked = [*published, *(a for a in asked if a.key not in {e.key for e in published})]
    choices = [*asked, *(choice for choice in choices if choice.key not in {a.key for a in asked})]
    roles = [choice for choice in choices if choice.key in Columns.model_fields]
    reads = [choice for choice in choices if choice.key in Reading.model_fields]
    top = [choice for choice in choices if choice not in (*roles, *reads)]
    candidates = other_candidates(previews, columns)
    if (others := candidates.get("decision")) and columns.score and not columns.decision:
        guidance = (
            f"Yes or no stands in {listing(others)}. If that is the model's decision, and not what "
            "really happened, name it in quotes. It then takes the place of a cutoff."
        )
        roles.append(Choice("decision", guidance))
    if (others := candidates.get("score")) and not given.score:
        roles.append(
            Choice(
                "score",
                f"These could be scores too: {listing(others)}. To audit one, put its name above.",
            )
        )
    roles += _stage_choices(previews, columns, given)
    if not any(role.key == "weight" for role in roles):
        roles += _weight_choices(previews, columns)
    blocks = [
        _comment("A fairreport policy. To set a value, remove the # before it and complete the "
                 "line. Choose the limits before you look at any result.")
        + _toml_line("schema_version", POLICY_VERSION),
        *map(_open_choice, [*top, *_USUAL_CHOICES]),
        _comment("Where you name no reference, the largest group is taken. With \"highest\" it is "
                 "the large group with the highest rate, which needs far more data.")
        + _toml_line("reference_rule", "largest"),
        "[columns]\n" + _roles_toml(columns, given)
        + "".join(map(_open_choice, [*missing, *roles])),
        _columns_comment(previews),
        "[reading]\n" + _reading_toml(table, previews) + "".join(map(_open_choice, reads)),
    ]  # fmt: skip
    return Draft("\n".join(blocks), columns, [*missing, *top, *roles, *reads])


def choices_from_doubts(doubts: Iterable[tuple[str, str, object]]) -> list[Choice]:
    """Turn doubts, each a sentence, a setting and a likely value, into one choice per setting."""
    by_key: dict[str, tuple[str, Any]] = {}
    for sentence, key, value in doubts:
        said, earlier = by_key.get(key, ("", None))
        if isinstance(earlier, list) and isinstance(value, list):
            value = [*earlier, *value]
        by_key[key] = f"{said} {sentence}".strip(), value
    return [
        Choice(key, said, "" if value is None else _toml_value(key, value))
        for key, (said, value) in by_key.items()
    ]


def _with_banded(table: Table, given: Columns) -> Columns:
    """Take the banded columns as the groups, unless groups are given or they have another role."""
    others = set(map(table.position, (*given.names_of("by"), *given.control)))
    names = [Bands.parse(band).column for band in table.reading.bands]
    banded = [name for name in dict.fromkeys(names) if table.position(name) not in others]
    return given.replace(group=given.group or banded)


def _score_choices(table: Table, score: str, columns: Columns) -> list[Choice]:
    described = table.descriptions.get(table.columns[table.position(score)], Description())
    values = table.collect(table.select_flat([score])).to_series()
    if values.dtype == pl.String:  # A code that is off the scale shows its label.
        values = values.filter(~values.is_in(list(described.values.values())))
    scores = read_numbers(table.column(score, values), table.notation)
    if np.isnan(scores).all():
        raise InputError(f"Column {quoted(score)} holds no scores.")
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    assumed = "Unless you set it, 0 to 1 is assumed."
    choices = [
        Choice(
            "lower_is_better",
            f"true if a low {quoted(score)} is good for the person, as with a risk score, and "
            "false if a high one is. Unless you set it, high scores count as favorable.",
        ),
        Choice(
            "threshold",
            "The cutoff: a score at or beyond it is favorable. Without it the rates of favorable "
            "outcomes get no verdict.",
        ),
        Choice(
            "max_distance",
            "The largest average gap between two groups' scores that you accept, in score units, "
            "such as 0.05 for a probability. Without it the scores get no verdict.",
        ),
        Choice(
            "score_range",
            "The lowest and highest score that the model can give, as [low, high]. These data "
            f"run from {low:g} to {high:g}. "
            + (assumed if low >= 0 and high <= 1 else "Without it no distance can be within."),
        ),
    ]
    decided = columns.decision or columns.total or columns.stage
    return [choice for choice in choices if not (decided and choice.key == "threshold")]


def _stage_choices(previews: list[ColumnPreview], columns: Columns, given: Columns) -> list[Choice]:
    """Ask for the order of the stages, and name the values that were not taken for stages."""
    if not columns.furthest_stage or given.stage:
        return []
    key, listed = header_key(columns.furthest_stage), set(map(stage_key, columns.stage))
    values = [v for column in previews if header_key(column.name) == key for v in column.values]
    guidance = (
        f"The values of {quoted(columns.furthest_stage)}, in the order of your process. The first "
        "is the one that everyone reached, and each later one is audited. Check the guess "
        "in the file."
    )
    if others := [value for value in values if stage_key(value) not in listed]:
        guidance += (
            f" Not taken for stages: {listing(others)}. Add those that are. Replace the others in "
            "the data by the last stage that was reached."
        )
    return [Choice("stage", guidance)]


def _weight_choices(previews: list[ColumnPreview], columns: Columns) -> list[Choice]:
    """Offer a column that looks like a weight.

    It is never set unasked, since it changes every number, and "weight" may be a patient's.
    """
    names = [
        column.name for column in previews if column.is_weight and column.name not in columns.names
    ]
    if not names or columns.weight or columns.count or columns.total:
        return []
    guidance = (
        f"{quoted(names[0])} looks like a sampling or exposure weight. Unless you set it, every "
        "row counts the same."
    )
    return [Choice("weight", guidance, _toml_value("weight", names[0]))]


def _favorable_choice(table: Table, key: str, name: str) -> Choice:
    (column,), _ = table.count_distinct([name])
    values = listing(dict.fromkeys(map(spelling, distinct_text(column.values))))
    try:
        default = f"Unless you set it, that is {quoted(read_outcome(column, None, key).favorable)}."
    except InputError:
        default = "The audit needs it."
    return Choice(
        key,
        f"The value of {quoted(name)} that is good for the person, in quotes. "
        f"The column holds {values}. {default}",
    )


def _hmda_choices(table: Table, name: str) -> list[Choice]:
    (column,), _ = table.count_distinct([name])
    present = set(map(spelling, distinct_text(column.values)))
    approved = [code for code in hmda.APPROVED if code in present]
    said = "In HMDA data, 1, 2 and 8 are approvals, and 3 and 7 are denials."
    choices = [Choice("favorable", said, _toml_value("favorable", approved) if approved else "")]
    undecided = [code for code in hmda.unknown_codes(name) if code in present]
    if undecided and not table.reading.where:
        said = (
            "In HMDA data, 4, 5 and 6 are withdrawn, incomplete and purchased. They count as "
            "missing decisions, which can hold a pass back, unless you leave them out."
        )
        without = [str(Condition.without(name, undecided))]
        choices.append(Choice("where", said, _toml_value("where", without)))
    return choices


def _missing_roles(columns: Columns) -> list[Choice]:
    missing = []
    if not (columns.group or columns.group_probabilities):
        missing.append(Choice("group", 'No column of groups was recognized. Write ["its name"].'))
    if not (
        columns.score
        or columns.decision
        or columns.total
        or columns.stage
        or columns.furthest_stage
    ):
        missing += [
            Choice("score", "No scores were recognized. Name their column, in quotes."),
            Choice("decision", "If there are no scores, name the column of decisions instead."),
        ]
    return missing


def _roles_toml(columns: Columns, given: Columns) -> str:
    return "".join(
        ("" if getattr(given, role) else _comment("A guess. Check it.")) + _toml_line(role, name)
        for role, name in columns.changed().items()
    )


def _columns_comment(previews: list[ColumnPreview]) -> str:
    text = _comment("The file's columns, with their first values:")
    for column in previews[:_MOST_LISTED]:
        label = f" ({quoted(column.label)})" if column.label else ""
        text += f"#   {quoted(column.name)}{label}: {listing(column.values[:3])}\n"
    if len(previews) > _MOST_LISTED:
        text += f"#   and {len(previews) - _MOST_LISTED:,} more\n"
    return text


def _reading_toml(table: Table, previews: list[ColumnPreview]) -> str:
    text = "".join(_toml_line(*item) for item in table.reading.changed().items())
    age = next(
        (column.name for column in previews if column.numeric and column.sounds_like("age")), None
    )
    if age and not table.reading.bands:
        text += _comment(f"To audit {quoted(age)}, add it to group and put it into bands.")
        text += "# " + _toml_line("bands", [f"{age}=40"])
    if not table.reading.where:
        text += _comment('To audit some rows only, give conditions such as ["job=Clerk"].')
        text += "# where =\n"
    return text


def _open_choice(choice: Choice) -> str:
    return _comment(choice.guidance) + f"# {choice.key} = {choice.example}".rstrip() + "\n"


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, _WIDTH))


def _toml_value(key: str, value: Any) -> str:
    return _toml_line(key, value).partition(" = ")[2].strip()


def _toml_line(key: str, value: Any) -> str:
    """Write a setting as one line of TOML. tomli_w gives each item of a list its own line."""
    value = as_entries(value) if isinstance(value, dict) else value
    toml = tomli_w.dumps({key: value})
    return re.sub(r",\n(?=\])|(?<=\[)\n +", "", toml).replace(",\n    ", ", ")

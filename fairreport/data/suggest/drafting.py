"""A first policy file for a table: what its columns show, and the choices that remain."""

import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from fairreport.data import hmda
from fairreport.data.clean.bands import edges_by_column
from fairreport.data.clean.filtering import filtered
from fairreport.data.clean.groups import distinct_text, spelling
from fairreport.data.clean.outcomes import read_outcome
from fairreport.data.numbers import read_numbers
from fairreport.data.suggest.proposals import Glimpse, glimpses, holds_hmda, propose_columns, rivals
from fairreport.data.table import Table, header_key
from fairreport.errors import InputError, listing, quoted
from fairreport.records.names.descriptions import Description
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.conditions import Bands, Condition
from fairreport.records.settings.probabilities import as_entries
from fairreport.records.settings.reading import Reading
from fairreport.records.settings.setup import POLICY_VERSION, Setup

_WIDTH = 98
_MOST_LISTED = 40


@dataclass(frozen=True)
class Choice:
    """A setting that the data cannot decide."""

    key: str
    guidance: str
    example: str = ""
    """Mostly empty, so that removing the # without choosing a value is an error."""


@dataclass(frozen=True)
class Draft:
    text: str
    columns: Columns
    choices: list[Choice]


def draft_policy(table: Table, given: Columns, doubts: Callable[[Columns], list[Choice]]) -> Draft:
    """`doubts` gives what an audit of those columns would ask about."""
    reading = table.reading
    for name in given.names:
        table.position(name)
    if reading.where:
        table, _ = filtered(table, reading.where, Setup())
    seen = glimpses(table)
    columns = propose_columns(seen, _with_banded(table, given))
    edges_by_column(
        table, reading.bands, [*columns.group, *columns.control, *columns.names_of("by")]
    )
    choices = _score_choices(table, columns.score, columns) if columns.score else []
    for key, outcome in (("favorable", columns.decision), ("favorable_label", columns.label)):
        choices += [_favorable_choice(table, key, outcome)] if outcome else []
    missing = _missing_roles(columns)
    asked = [] if missing else doubts(columns)
    if header_key(columns.decision or "") == header_key(hmda.DECISION) and holds_hmda(seen):
        published = _hmda_choices(table, columns.decision or "")
        asked = [*published, *(a for a in asked if a.key not in {e.key for e in published})]
    choices = [*asked, *(each for each in choices if each.key not in {a.key for a in asked})]
    roles = [each for each in choices if each.key in Columns.model_fields]
    reads = [each for each in choices if each.key in Reading.model_fields]
    top = [each for each in choices if each not in (*roles, *reads)]
    if (others := rivals(seen, columns).get("score")) and not given.score:
        roles.append(
            Choice(
                "score",
                f"These could be scores too: {listing(others)}. To audit one, put its name above.",
            )
        )
    if not any(each.key == "weight" for each in roles):
        roles += _weight_choices(seen, columns)
    blocks = [
        _comment("A fairreport policy. To set a value, remove the # before it and complete the "
                 "line. Choose the limits before you look at any result.")
        + _setting("schema_version", POLICY_VERSION),
        *map(_open_choice, [*top, *_USUAL]),
        _comment("Where you name no reference, the largest group is taken. With \"highest\" it is "
                 "the one with the highest rate, which needs far more data.")
        + _setting("reference_rule", "largest"),
        "[columns]\n" + _roles(columns, given) + "".join(map(_open_choice, [*missing, *roles])),
        _overview(seen),
        "[reading]\n" + _reading(table, seen) + "".join(map(_open_choice, reads)),
    ]  # fmt: skip
    return Draft("\n".join(blocks), columns, [*missing, *top, *roles, *reads])


_USUAL = (
    Choice("min_impact_ratio", "The least ratio of favorable rates. The default is:", "0.8"),
    Choice(
        "reference",
        "The group that the others are compared with, in quotes. "
        'With several attributes, write { sex = "Male", race = "White" }.',
    ),
)


def answering(doubts: Iterable[tuple[str, str, object]]) -> list[Choice]:
    """From each doubt's sentence, setting and likely value. A key may stand only once in a file."""
    by_key: dict[str, tuple[str, Any]] = {}
    for sentence, key, value in doubts:
        said, earlier = by_key.get(key, ("", None))
        if isinstance(earlier, list) and isinstance(value, list):
            value = [*earlier, *value]
        by_key[key] = f"{said} {sentence}".strip(), value
    return [
        Choice(key, said, "" if value is None else _value(key, value))
        for key, (said, value) in by_key.items()
    ]


def _with_banded(table: Table, given: Columns) -> Columns:
    """Bands say that their column is an attribute."""
    others = set(map(table.position, (*given.names_of("by"), *given.control)))
    names = [Bands.parse(each).column for each in table.reading.bands]
    banded = [name for name in dict.fromkeys(names) if table.position(name) not in others]
    return given.replace(group=given.group or banded)


def _score_choices(table: Table, score: str, columns: Columns) -> list[Choice]:
    described = table.descriptions.get(table.columns[table.position(score)], Description())
    values = table.collect(table.flat([score])).to_series()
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
    decided = columns.decision or columns.selected
    return [each for each in choices if not (decided and each.key == "threshold")]


def _weight_choices(seen: list[Glimpse], columns: Columns) -> list[Choice]:
    """Never set unasked, since it changes every number, and "weight" may be a patient's."""
    names = [each.name for each in seen if each.is_weight and each.name not in columns.names]
    if not names or columns.weight or columns.count or columns.total:
        return []
    guidance = (
        f"{quoted(names[0])} looks like a sampling or exposure weight. Unless you set it, every "
        "row counts the same."
    )
    return [Choice("weight", guidance, _value("weight", names[0]))]


def _favorable_choice(table: Table, key: str, name: str) -> Choice:
    (column,), _ = table.counted([name])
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
    (column,), _ = table.counted([name])
    present = set(map(spelling, distinct_text(column.values)))
    approved = [each for each in hmda.APPROVED if each in present]
    said = "In HMDA data, 1, 2 and 8 are approvals, and 3 and 7 are denials."
    choices = [Choice("favorable", said, _value("favorable", approved) if approved else "")]
    undecided = [each for each in hmda.unknown_codes(name) if each in present]
    if undecided and not table.reading.where:
        said = (
            "In HMDA data, 4, 5 and 6 are withdrawn, incomplete and purchased. They count as "
            "missing decisions, which can hold a pass back, unless you leave them out."
        )
        without = [str(Condition.without(name, undecided))]
        choices.append(Choice("where", said, _value("where", without)))
    return choices


def _missing_roles(columns: Columns) -> list[Choice]:
    missing = []
    if not (columns.group or columns.group_probabilities):
        missing.append(Choice("group", 'No column of groups was recognized. Write ["its name"].'))
    if not (columns.score or columns.decision or columns.total):
        missing += [
            Choice("score", "No scores were recognized. Name their column, in quotes."),
            Choice("decision", "If there are no scores, name the column of decisions instead."),
        ]
    return missing


def _roles(columns: Columns, given: Columns) -> str:
    return "".join(
        ("" if getattr(given, role) else _comment("A guess. Check it.")) + _setting(role, name)
        for role, name in columns.changed().items()
    )


def _overview(seen: list[Glimpse]) -> str:
    names = [quoted(g.name) + (f" ({quoted(g.label)})" if g.label else "") for g in seen]
    lines = [f"#   {n}: {listing(g.values[:3])}\n" for n, g in zip(names, seen, strict=True)]
    more = f"#   and {len(seen) - _MOST_LISTED:,} more\n" if len(seen) > _MOST_LISTED else ""
    heading = _comment("The file's columns, with their first values:")
    return heading + "".join(lines[:_MOST_LISTED]) + more


def _reading(table: Table, seen: list[Glimpse]) -> str:
    text = "".join(_setting(*item) for item in table.reading.changed().items())
    age = next((each.name for each in seen if each.numeric and each.sounds_like("age")), None)
    if age and not table.reading.bands:
        text += _comment(f"To audit {quoted(age)}, add it to group and put it into bands.")
        text += "# " + _setting("bands", [f"{age}=40"])
    if not table.reading.where:
        text += _comment('To audit some rows only, give conditions such as ["job=Clerk"].')
        text += "# where =\n"
    return text


def _open_choice(choice: Choice) -> str:
    return _comment(choice.guidance) + f"# {choice.key} = {choice.example}".rstrip() + "\n"


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, _WIDTH))


def _value(key: str, value: Any) -> str:
    return _setting(key, value).partition(" = ")[2].strip()


def _setting(key: str, value: Any) -> str:
    """On one line, where tomli_w gives each item of a list a line of its own."""
    value = as_entries(value) if isinstance(value, dict) else value
    return re.sub(r",\n(?=\])|(?<=\[)\n +", "", tomli_w.dumps({key: value})).replace(
        ",\n    ", ", "
    )

"""The column roles: how each is read and kept, and what it cannot go with."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, outside_the_panel, quoted
from fairreport.records.audit import Description
from fairreport.settings.base import as_tuple, name_key
from fairreport.settings.columns import Columns, refuse_clash
from fairreport.settings.reading import Bands, Condition
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import Outcome
from fairreport.tables.clean.labels import read_label
from fairreport.tables.clean.lists import read_lists
from fairreport.tables.clean.outcomes import read_outcome
from fairreport.tables.clean.unknowns import (
    Unknowns,
    entries_for,
    parse_entry_number,
    real_values,
    values_for,
)
from fairreport.tables.column import Column
from fairreport.tables.numbers import Notation, clip_to_range, read_counts, read_numbers
from fairreport.tables.table import ColumnUse, Table, header_key
from fairreport.tables.vocabulary import NO_ANSWER, NOT_KNOWN
from fairreport.text import plain

Reader = Callable[[Column, Notation, Setup], NDArray[Any] | Outcome]
_INIT_HINT = outside_the_panel(
    "To see a file's columns with a guess at their roles, run: fairreport init FILE"
)

_NAME_ROLES = ("group", "furthest_stage", "by", "control", "person", "ranked_within")
# For each role that holds outcomes, the setting that names its favorable values.
_OUTCOME_SETTINGS = {"decision": "favorable", "stage": "favorable", "label": "favorable_label"}


@dataclass(frozen=True)
class Role:
    """How a column in this role is read, and how the Tally keeps it."""

    kept: Literal["attribute", "key", "summed", "addend", "filter", "divisor"]
    """An attribute divides people into groups. A key tells cells apart. The rest are added up:
    once read, or as addends row by row in the engine that holds the data. A filter picks rows,
    and a divisor goes into the score.
    """
    read: Reader | None = None
    """Attributes have none, since all are read alike, as names or bands."""
    counts_people: bool = False
    unknown_words: re.Pattern[str] | None = None
    """The words that mean "not known" in it, besides those that the policy states."""
    audited: bool = False
    """An audit needs at least one such role."""
    needs: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    why: str = ""
    """Why it needs or excludes them."""


def _read_scores(column: Column, notation: Notation, setup: Setup) -> NDArray[Any]:
    return clip_to_range(column, read_numbers(column, notation), setup.policy.score_range)


def _read_decisions(column: Column, _: Notation, setup: Setup) -> Outcome:
    policy, columns = setup.policy, setup.columns
    # Whatever else is audited beside the categories has to know which of them are favorable.
    alone = not (
        columns.score
        or columns.label
        or columns.stage
        or policy.profile
        or policy.min_ber
        or policy.max_adverse_ratio
    )
    any_coding = alone and bool(policy.max_total_variation)
    return read_outcome(column, policy.favorable, "favorable", any_coding=any_coding)


def _read_labels(column: Column, notation: Notation, setup: Setup) -> NDArray[Any] | Outcome:
    return read_label(column, notation, setup.policy)


def _count_reader(*, required: bool) -> Reader:
    return lambda column, notation, _: read_counts(column, notation, required=required)


_SUMMARY = "A summary table counts the decisions, with a total and a number selected in each row."
ROLES = {
    "group": Role("attribute", unknown_words=NO_ANSWER),
    "by": Role("attribute"),
    "control": Role("attribute", unknown_words=NOT_KNOWN),
    "weight": Role("addend"),
    "person": Role("addend"),
    "ranked_within": Role("key", lambda column, *_: read_lists(column)),
    "relative_to": Role(
        "divisor",
        unknown_words=NOT_KNOWN,
        needs=("score",),
        why="That is the column which is divided by it.",
    ),
    "group_probabilities": Role("addend"),
    "count": Role("summed", _count_reader(required=True), counts_people=True),
    "total": Role(
        "summed",
        _count_reader(required=True),
        counts_people=True,
        audited=True,
        excludes=("decision", "count"),
        why=_SUMMARY,
    ),
    "score": Role("key", _read_scores, unknown_words=NOT_KNOWN, audited=True),
    "decision": Role("key", _read_decisions, unknown_words=NOT_KNOWN, audited=True),
    "stage": Role(
        "filter",
        needs=("decision",),
        why="That says which stage to audit. For all of them, call fairreport.audit_stages.",
    ),
    "furthest_stage": Role(
        "filter", needs=("stage",), why="That lists its values in order, from the first stage."
    ),
    "rate": Role(
        "summed",
        lambda column, notation, _: read_numbers(column, notation),
        needs=("total",),
        excludes=("selected", "score", "label"),
        why="A table of rates has a total and a rate in each row, and nothing else to audit.",
    ),
    "label": Role("key", _read_labels, unknown_words=NOT_KNOWN),
    "selected": Role("summed", _count_reader(required=False), needs=("total",), why=_SUMMARY),
}


def named_roles(columns: Columns, groups_only: bool = False) -> list[tuple[str, str]]:
    """List each role with its column's name, and refuse roles that do not make an audit."""
    given = {role: names for role, names in columns if names not in (None, (), {})}
    if unread := given.keys() - ROLES.keys():
        raise NotImplementedError(f"Nothing reads the role {min(unread)}. Add it to ROLES.")
    if not (columns.group or columns.group_probabilities):
        raise InputError(f"Name the column of groups, as in {option('group', 'sex')}. {_INIT_HINT}")
    for name, role in ROLES.items():
        if name not in given:
            continue
        refuse_clash(name, option(name), columns.designs)
        for other in role.needs:
            if other not in given:
                raise InputError(f"{option(name)} needs {option(other)} too. {role.why}")
        for other in role.excludes:
            if other in given:
                raise InputError(f"{option(other)} cannot be used with {option(name)}. {role.why}")
    if columns.total and not (columns.selected or columns.rate):
        raise InputError(
            f"{option('total')} needs {option('selected')} too, or else {option('rate')}. "
            + _SUMMARY
        )
    stages = list(map(name_key, columns.audited_stages))
    if columns.stage and stages.count(name_key(columns.decision or "")) != 1:
        raise InputError(
            f"{quoted(columns.decision)} must be one of the stages, and only once. "
            f"{option('stage')} is {listing(columns.stage)}."
            + " Everyone reached the first, so it is not audited."
            * bool(columns.furthest_stage)
        )
    if not (groups_only or any(ROLES[name].audited for name in given)):
        raise InputError(
            f"There is nothing to audit. Name a {option('score')} column, a {option('decision')} "
            f"column, or {option('total')} with {option('selected')} for a summary table. "
            + _INIT_HINT
        )
    return [(role, name) for role in ROLES for name in columns.names_of(role)]


def unknowns_in(role: str, column: str, setup: Setup) -> Unknowns:
    """Collect the values that mean "not known" in a column that has this role."""
    policy = setup.policy
    decimal, kept = setup.reading.decimal, ROLES[role].kept
    if role == "score" and setup.columns.relative_to:
        return Unknowns(column, ())  # The codes were taken out before the scores were divided.

    def applies(entry: str) -> bool:
        # A code such as 99 for every column may well be a real count, weight or ID.
        is_coded = kept in ("attribute", "key", "divisor") and role != "ranked_within"
        number = None if is_coded else parse_entry_number(entry, decimal)
        return number is None or (number < 0 and kept == "addend")

    stated = *entries_for(column, policy.unknown), *filter(applies, policy.unknown)
    favorable = values_for(column, [*as_tuple(policy.favorable), *as_tuple(policy.favorable_label)])
    real = frozenset(real_values(column, policy) | favorable)
    return Unknowns(column, stated, ROLES[role].unknown_words, real, decimal)


def attribute_names(columns: Columns) -> list[str]:
    """List the group, `by` and control columns."""
    kinds = (name for name, role in ROLES.items() if role.kept == "attribute")
    return [name for kind in kinds for name in columns.names_of(kind)]


def check_one_role_each(table: Table, roles: list[tuple[str, str]]) -> None:
    """Refuse a column that is given two roles, or one role twice."""
    taken: dict[int, str] = {}
    for role, name in roles:
        position = table.position(name)
        if position in taken:
            first = taken[position]
            how = "twice as" if first == role else f"as both {option(first)} and"
            raise InputError(
                f"Column {quoted(name)} is given {how} {option(role)}. A column has one role."
            )
        taken[position] = role


def apply_column_uses(
    table: Table, setup: Setup, features: Sequence[str] = (), numbers: Sequence[str] = ()
) -> Table:
    """Tell the table's reader how each column is used, and refuse one that cannot serve so."""
    if table.for_uses is None:
        return table
    present = set(map(header_key, table.columns))
    uses: dict[str, ColumnUse] = {}
    amounts = [(name, ColumnUse(audited=True, numbers=True, amounts=True)) for name in numbers]
    for name, use in (*_uses(table, setup, features), *amounts):
        if header_key(name) in present:
            column = table.columns[table.position(name)]
            settled = values_for(name, [*setup.policy.known, *setup.policy.unknown])
            uses[column] = uses.get(column, ColumnUse(settled=frozenset(settled))).joined(use)
    return replace(table, fetch=table.for_uses(uses).fetch, for_uses=None)


def role_descriptions(table: Table, setup: Setup) -> dict[str, Description]:
    """Return, by role, the file's labels that bear on which side is favorable."""
    if not table.descriptions:
        return {}
    by_role = {}
    for role in ("score", "selected", "rate", *_OUTCOME_SETTINGS):
        for name in setup.columns.names_of(role):
            described = table.descriptions.get(table.columns[table.position(name)], Description())
            values = (
                described.values if role in _OUTCOME_SETTINGS else _top_of_scale(described.values)
            )
            if described.text or values:
                by_role[role] = Description(text=described.text, values=values)
    return by_role


def _top_of_scale(labels: dict[str, str]) -> dict[str, str]:
    """Return the label of a scale's highest step, if two steps or more have labels.

    Codes from 97 up mostly stand for no answer.
    """
    steps = [code for code in labels if re.fullmatch(r"[1-8]?\d|100", code)]
    steps = [code for code in steps if not NO_ANSWER.fullmatch(plain(labels[code]))]
    return {(top := max(steps, key=int)): labels[top]} if len(steps) > 1 else {}


def _uses(table: Table, setup: Setup, features: Sequence[str]) -> Iterator[tuple[str, ColumnUse]]:
    """Yield each column that the setup or the features name, with how it is used."""
    reference = setup.policy.reference
    for role, _ in setup.columns:
        for name in setup.columns.names_of(role):
            if role in _OUTCOME_SETTINGS:
                named = getattr(setup.policy, _OUTCOME_SETTINGS[role])
                yield name, ColumnUse(audited=True, outcome=True, named=as_tuple(named))
            elif role in _NAME_ROLES:
                named = reference.get(name) if isinstance(reference, dict) else reference
                yield (
                    name,
                    ColumnUse(audited=True, named=as_tuple(named if role == "group" else None)),
                )
            else:
                yield name, ColumnUse(audited=True, numbers=True, amounts=True)
    reading = table.reading.replace(**setup.reading.changed())
    for bands in map(Bands.parse, reading.bands):
        yield bands.column, ColumnUse(numbers=True)
    for condition in map(Condition.parse, reading.where):
        compares = condition.operator[0] in "<>"
        yield condition.column, ColumnUse(numbers=compares, named=tuple(condition.values))
    for name in features:
        yield name, ColumnUse()

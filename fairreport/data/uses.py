"""What an audit wants from each column, for the files whose cells can be read in two ways."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairreport.data.clean.unknowns import values_for
from fairreport.data.table import Table, Use, header_key
from fairreport.data.vocabulary import NO_ANSWER
from fairreport.records.base import several
from fairreport.records.names.descriptions import Description
from fairreport.records.names.matching import plain
from fairreport.records.settings.conditions import Bands, Condition
from fairreport.records.settings.setup import Setup

_NAMES = ("group", "by", "control", "person")
_OUTCOMES = {"decision": "favorable", "stage": "favorable", "label": "favorable_label"}


def as_used(
    table: Table, setup: Setup, features: Sequence[str] = (), numbers: Sequence[str] = ()
) -> Table:
    """The table as this audit reads it. Raises if a column cannot serve in its role."""
    if table.for_uses is None:
        return table
    present = set(map(header_key, table.columns))
    uses: dict[str, Use] = {}
    amounts = [(name, Use(audited=True, numbers=True, amounts=True)) for name in numbers]
    for name, use in (*_uses(table, setup, features), *amounts):
        if header_key(name) in present:
            column = table.columns[table.position(name)]
            settled = values_for(name, [*setup.policy.known, *setup.policy.unknown])
            uses[column] = uses.get(column, Use(settled=frozenset(settled))).joined(use)
    return replace(table, fetch=table.for_uses(uses).fetch, for_uses=None)


def descriptions(table: Table, setup: Setup) -> dict[str, Description]:
    """By role, the labels that bear on which side is favorable."""
    found = {}
    for role in ("score", "selected", *_OUTCOMES) if table.descriptions else ():
        for name in setup.columns.names_of(role):
            own = table.descriptions.get(table.columns[table.position(name)], Description())
            values = own.values if role in _OUTCOMES else _top_of_scale(own.values)
            if own.text or values:
                found[role] = Description(text=own.text, values=values)
    return found


def _top_of_scale(labels: dict[str, str]) -> dict[str, str]:
    """A scale has labels at both ends. Codes from 97 up mostly stand for no answer."""
    steps = [code for code in labels if re.fullmatch(r"[1-8]?\d|100", code)]
    steps = [code for code in steps if not NO_ANSWER.fullmatch(plain(labels[code]))]
    return {(top := max(steps, key=int)): labels[top]} if len(steps) > 1 else {}


def _uses(table: Table, setup: Setup, features: Sequence[str]) -> Iterator[tuple[str, Use]]:
    reference = setup.policy.reference
    for role, _ in setup.columns:
        for name in setup.columns.names_of(role):
            if role in _OUTCOMES:
                named = getattr(setup.policy, _OUTCOMES[role])
                yield name, Use(audited=True, outcome=True, named=several(named))
            elif role in _NAMES:
                named = reference.get(name) if isinstance(reference, dict) else reference
                yield name, Use(audited=True, named=several(named if role == "group" else None))
            else:
                yield name, Use(audited=True, numbers=True, amounts=True)
    reading = table.reading.replace(**setup.reading.changed())
    for bands in map(Bands.parse, reading.bands):
        yield bands.column, Use(numbers=True)
    for each in map(Condition.parse, reading.where):
        yield each.column, Use(numbers=each.operator[0] in "<>", named=tuple(each.values))
    for name in features:
        yield name, Use()

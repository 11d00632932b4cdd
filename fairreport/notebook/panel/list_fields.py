"""Settings that are lists, whose entries are put together from the data's own values."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairreport.errors import InputError, visible
from fairreport.notebook.panel.fields import Field, Options, fields
from fairreport.notebook.panel.state import PanelState
from fairreport.settings.base import as_text, as_tuple
from fairreport.settings.reading import Bands, Condition
from fairreport.tables.table import header_key

_MIDNIGHT = re.compile(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?$")
_OPERATORS = {
    "=": "is",
    "!=": "is not",
    ">=": "is at least",
    ">": "is over",
    "<=": "is at most",
    "<": "is under",
}

_ADDED = "added"
"""In an open draft, the entry that it has already put in the list."""
Draft = dict[str, Any]
"""The values entered so far for a new entry, by part."""


def format_cell(value: object) -> str:
    """Write a cell's value as text, and a date without a time of midnight."""
    return "" if value is None else _MIDNIGHT.sub(r"\1", as_text(value))


def format_number(number: float) -> str:
    """Write a number to six figures, but keep every digit before the point, as an ID needs."""
    if number and not 1e-9 < abs(number) < 1e16:
        return f"{number:g}"
    if abs(number) >= 1e6:
        return f"{number:.0f}"
    return np.format_float_positional(number + 0, 6, fractional=False, trim="-")


@dataclass(frozen=True)
class ListEditor:
    """How one list setting's entries are entered, described and stored."""

    parts: Callable[[PanelState, Draft], list[Field]]
    """The controls for a new entry, given what they hold so far. Each must be filled."""
    entry: Callable[[Draft], Any]
    words: Callable[[Any], str] = str
    entries: Callable[[Any], list[Any]] = list
    """Splits the setting's value into entries."""
    value: Callable[[list[Any]], Any] = list
    """Joins entries into the setting's value."""


def name_options(names: Iterable[str]) -> Options:
    """Make a menu's options from names, which are their own labels."""
    return [(name, visible(name)) for name in names]


def column_options(state: PanelState) -> Options:
    return name_options(dict.fromkeys(state.table.columns if state.table else ()))


def value_options(state: PanelState, column: str, *, empty: bool = False) -> Options:
    """Make options from a column's values, each labeled with its number of rows."""
    counts = state.loaded.value_counts(column) if state.loaded else {}
    offered = ((v, visible(format_cell(v)), n) for v, n in counts.items() if v or empty)
    return [(value, f"{words or 'Empty'} ({n:,})") for value, words, n in offered]


def _column_first(
    among: Callable[[PanelState], Options], rest: Callable[[PanelState, Draft], list[Field]]
) -> Callable[[PanelState, Draft], list[Field]]:
    """Make an editor's `parts` that asks for a column first, and then for the rest."""

    def parts(state: PanelState, draft: Draft) -> list[Field]:
        first = Field(
            "column", "Column", shape="choice", options=among(state), blank="Pick a column…"
        )
        return [first, *(rest(state, draft) if draft.get("column") else ())]

    return parts


def _attribute_options(state: PanelState) -> Options:
    return name_options(state.groups)


def _bandable_options(state: PanelState) -> Options:
    roles = (as_tuple(state.values.get(role)) for role in ("group", "control", "by"))
    return name_options(name for names in roles for name in names)


def _number_field(state: PanelState, draft: Draft, label: str) -> Field:
    """Make a text box that suggests the chosen column's values."""
    seen = [(format_cell(value),) * 2 for value, _ in value_options(state, draft["column"])]
    return Field(
        "value", label, options=seen, blank=f"such as {seen[len(seen) // 2][0]}" if seen else ""
    )


def _condition_parts(state: PanelState, draft: Draft) -> list[Field]:
    test = Field("test", "Test", shape="choice", options=list(_OPERATORS.items()), default="=")
    if draft.get("test", "=")[0] in "<>":
        return [test, _number_field(state, draft, "Number or date")]
    values = value_options(state, draft["column"], empty=True)
    return [test, Field("values", "Values", shape="checks", options=values)]


def _condition(draft: Draft) -> str:
    if draft["test"][0] in "<>":
        return str(Condition.parse(str(Condition(draft["column"], draft["test"], draft["value"]))))
    return str(Condition.without(draft["column"], draft["values"])._replace(operator=draft["test"]))


def format_condition(text: str) -> str:
    """Put a filter into words, such as "age is at least 40"."""
    condition = Condition.parse(text)
    values = ("empty" if value == "?" else value for value in condition.values)
    return f"{condition.column} {_OPERATORS[condition.operator]} {' or '.join(values)}"


def _edges(value: list[str]) -> list[tuple[str, str]]:
    return [(bands.column, edge) for bands in map(Bands.parse, value) for edge in bands.edges]


def _edge(draft: Draft) -> tuple[str, str]:
    try:
        return draft["column"], Bands.parse(f"x={float(draft['value'])!r}").edges[0]
    except ValueError:
        raise InputError("Give one number, with a point as its decimal mark.") from None


def _bands(edges: list[tuple[str, str]]) -> list[str]:
    by_column: dict[str, set[float]] = {}
    for column, edge in edges:
        by_column.setdefault(column, set()).add(float(edge))
    return [f"{column}={','.join(map(repr, sorted(cuts)))}" for column, cuts in by_column.items()]


def _flatten(value: dict[str, dict[str, Any]]) -> list[tuple[str, str, Any]]:
    return [(outer, *item) for outer, mapping in value.items() for item in mapping.items()]


def _nest(entries: list[tuple[str, str, Any]]) -> dict[str, dict[str, Any]]:
    nested: dict[str, dict[str, Any]] = {}
    for outer, inner, value in entries:
        nested.setdefault(outer, {})[inner] = value
    return nested


def _merge_parts(state: PanelState, draft: Draft) -> list[Field]:
    merges = state.values.get("merge", {})
    merged = [
        name
        for key in merges
        if header_key(key) == header_key(draft["column"])
        for name in merges[key]
    ]
    groups = name_options(
        group for group in state.groups.get(draft["column"], ()) if group not in merged
    )
    return [Field("values", "Groups", shape="checks", options=groups), Field("name", "New name")]


def _excludable(state: PanelState) -> dict[str, Iterable[str]]:
    """Return the groups of each attribute, and of each intersection that was audited."""
    attributes = state.record.attributes if state.records else ()
    return {**state.groups} | {a.name: [group.name for group in a.groups] for a in attributes}


def _exclusion_parts(state: PanelState, draft: Draft) -> list[Field]:
    groups = name_options(_excludable(state).get(draft["column"], ()))
    group = Field("group", "Group", shape="choice", options=groups, blank="Choose…")
    return [group, Field("reason", "Reason")]


def _value_parts(state: PanelState, draft: Draft) -> list[Field]:
    values = value_options(state, draft["column"])
    return [Field("value", "Value", shape="choice", options=values, blank="Choose…")]


def _probability_parts(state: PanelState, _: Draft) -> list[Field]:
    attribute = next(iter(state.values.get("group_probabilities", ())), "race")
    return [Field("attribute", "Attribute", default=attribute), Field("group", "Group")]


def _stage_parts(state: PanelState, _: Draft) -> list[Field]:
    """Offer the values of the column of last stages, or without one the columns."""
    if column := state.values.get("furthest_stage"):
        options, blank = value_options(state, column), "Pick the next stage…"
    else:
        options, blank = column_options(state), "Pick a column…"
    return [Field("column", "Stage", shape="choice", options=options, blank=blank)]


_VALUE_OF_A_COLUMN = ListEditor(
    _column_first(column_options, _value_parts),
    lambda draft: f"{draft['column']}={draft['value']}",
    lambda entry: " in ".join(reversed(entry.split("=", 1))),
)
_COLUMNS = ListEditor(_column_first(column_options, lambda *_: []), lambda draft: draft["column"])
_TEXTS = ListEditor(lambda *_: [Field("value", "Value")], lambda draft: draft["value"])
_EDITORS = {
    "where": ListEditor(
        _column_first(column_options, _condition_parts), _condition, format_condition
    ),
    "bands": ListEditor(
        _column_first(
            _bandable_options, lambda state, draft: [_number_field(state, draft, "Divide at")]
        ),
        _edge,
        lambda entry: "{} divided at {}".format(*entry),
        _edges,
        _bands,
    ),
    "merge": ListEditor(
        _column_first(_attribute_options, _merge_parts),
        lambda draft: (draft["column"], draft["name"], draft["values"]),
        lambda entry: f"{entry[1]}: {', '.join(entry[2])}",
        _flatten,
        _nest,
    ),
    "exclude": ListEditor(
        _column_first(lambda state: name_options(_excludable(state)), _exclusion_parts),
        lambda d: {"attribute": d["column"], "group": d["group"], "reason": d["reason"]},
        lambda entry: "{group}: {reason}".format(**entry),
    ),
    "stage": ListEditor(_stage_parts, lambda draft: draft["column"]),
    "unknown": _VALUE_OF_A_COLUMN,
    "known": _VALUE_OF_A_COLUMN,
    "group_probabilities": ListEditor(
        _column_first(column_options, _probability_parts),
        lambda draft: (draft["attribute"], draft["group"], draft["column"]),
        lambda entry: f"{entry[1]} from {entry[2]}",
        _flatten,
        _nest,
    ),
    "dismiss": ListEditor(lambda *_: [], str, lambda code: code.replace("_", " ").capitalize()),
}


def editor(name: str) -> ListEditor:
    """Return the editor of a list setting."""
    return _EDITORS.get(name, _COLUMNS if fields()[name].shape == "columns" else _TEXTS)


def entries(state: PanelState, name: str) -> list[Any]:
    """Return the entries that a list setting holds."""
    return editor(name).entries(state.values[name]) if name in state.values else []


def _draft(state: PanelState, name: str) -> Draft:
    return {k.partition(".")[2]: v for k, v in state.values.items() if k.startswith(f"{name}.")}


def draft_fields(state: PanelState, name: str) -> list[Field]:
    """Return the fields for a list setting's new entry, named setting.part."""
    controls = editor(name).parts(state, _draft(state, name))
    return [replace(part, name=f"{name}.{part.name}") for part in controls]


def set_part(state: PanelState, name: str, part: str, value: Any) -> None:
    """Fill in a part of a new entry. The entry counts as soon as it is whole.

    While its last part is a list of ticks, it stays open and follows them.
    """
    if part == "column":
        _clear_draft(state, name)
    state.put({f"{name}.{part}": value})
    draft, present = _draft(state, name), entries(state, name)
    parts = editor(name).parts(state, draft)
    draft = {field.name: field.default for field in parts} | draft
    wanted = [entry for entry in present if entry != draft.get(_ADDED)]
    state.drop([f"{name}.{_ADDED}"])
    if not _what_is_missing(name, parts, draft):
        entry = editor(name).entry(draft)
        if parts[-1].shape != "checks":
            _clear_draft(state, name)
        elif entry not in wanted:
            state.put({f"{name}.{_ADDED}": entry})
        wanted += [entry] * (entry not in wanted)
    if wanted != present:
        state.change(**{name: editor(name).value(wanted)})


def _what_is_missing(name: str, parts: list[Field], draft: Draft) -> str | None:
    blank = [part.label for part in parts if draft.get(part.name, part.default) is None]
    if blank:
        return f"Fill in “{blank[0]}” first."
    return "Tick two groups or more." if name == "merge" and len(draft["values"]) < 2 else None


def _clear_draft(state: PanelState, name: str) -> None:
    state.drop(f"{name}.{part}" for part in _draft(state, name))


def close_draft(state: PanelState, name: str) -> None:
    """Put away a new entry's controls, or say what it still lacks."""
    if draft := _draft(state, name):
        if missing := _what_is_missing(name, editor(name).parts(state, draft), draft):
            raise InputError(missing)
        _clear_draft(state, name)


def remove_entry(state: PanelState, name: str, words: str) -> None:
    """Remove an entry by its text. By position, a double click would remove two."""
    _clear_draft(state, name)
    left = [entry for entry in entries(state, name) if editor(name).words(entry) != words]
    state.change(**{name: editor(name).value(left)})

"""Settings that are lists, whose entries are put together from the data's own values."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairreport.errors import InputError, visible
from fairreport.notebook.panel.fields import Field, Options, fields
from fairreport.notebook.panel.state import Workbench
from fairreport.settings.base import as_text, several
from fairreport.settings.reading import Bands, Condition
from fairreport.tables.table import header_key

_MIDNIGHT = re.compile(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?$")

Draft = dict[str, Any]
_TESTS = {
    "=": "is",
    "!=": "is not",
    ">=": "is at least",
    ">": "is over",
    "<=": "is at most",
    "<": "is under",
}


def cell_words(value: object) -> str:
    return "" if value is None else _MIDNIGHT.sub(r"\1", as_text(value))


def number_words(number: float) -> str:
    """To six figures, but with every digit before the point, which an ID needs."""
    if number and not 1e-9 < abs(number) < 1e16:
        return f"{number:g}"
    if abs(number) >= 1e6:
        return f"{number:.0f}"
    return np.format_float_positional(number + 0, 6, fractional=False, trim="-")


@dataclass(frozen=True)
class Editor:
    parts: Callable[[Workbench, Draft], list[Field]]
    """The controls for a new entry, given what they hold so far. Each must be filled."""
    entry: Callable[[Draft], Any]
    words: Callable[[Any], str] = str
    entries: Callable[[Any], list[Any]] = list
    """From the setting's value."""
    value: Callable[[list[Any]], Any] = list


def named(names: Iterable[str]) -> Options:
    return [(name, visible(name)) for name in names]


def columns_of(bench: Workbench) -> Options:
    return named(dict.fromkeys(bench.table.columns if bench.table else ()))


def values_in(bench: Workbench, column: str, *, empty: bool = False) -> Options:
    counts = bench.workspace.values(column) if bench.workspace else {}
    offered = ((v, visible(cell_words(v)), n) for v, n in counts.items() if v or empty)
    return [(value, f"{words or 'Empty'} ({n:,})") for value, words, n in offered]


def _stepwise(
    among: Callable[[Workbench], Options], rest: Callable[[Workbench, Draft], list[Field]]
) -> Callable[[Workbench, Draft], list[Field]]:
    """The other parts appear once a column is chosen."""

    def parts(bench: Workbench, draft: Draft) -> list[Field]:
        first = Field(
            "column", "Column", shape="choice", options=among(bench), blank="Pick a column…"
        )
        return [first, *(rest(bench, draft) if draft.get("column") else ())]

    return parts


def _attributes(bench: Workbench) -> Options:
    return named(bench.groups)


def _dividers(bench: Workbench) -> Options:
    roles = (several(bench.values.get(role)) for role in ("group", "control", "by"))
    return named(name for names in roles for name in names)


def _a_number(bench: Workbench, draft: Draft, label: str) -> Field:
    seen = [(cell_words(value),) * 2 for value, _ in values_in(bench, draft["column"])]
    return Field(
        "value", label, options=seen, blank=f"such as {seen[len(seen) // 2][0]}" if seen else ""
    )


def _condition_parts(bench: Workbench, draft: Draft) -> list[Field]:
    test = Field("test", "Test", shape="choice", options=list(_TESTS.items()), default="=")
    if draft.get("test", "=")[0] in "<>":
        return [test, _a_number(bench, draft, "Number or date")]
    values = values_in(bench, draft["column"], empty=True)
    return [test, Field("values", "Values", shape="checks", options=values)]


def _condition(draft: Draft) -> str:
    if draft["test"][0] in "<>":
        return str(Condition.parse(str(Condition(draft["column"], draft["test"], draft["value"]))))
    return str(Condition.without(draft["column"], draft["values"])._replace(operator=draft["test"]))


def condition_words(text: str) -> str:
    condition = Condition.parse(text)
    values = ("empty" if value == "?" else value for value in condition.values)
    return f"{condition.column} {_TESTS[condition.operator]} {' or '.join(values)}"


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


def _flattened(value: dict[str, dict[str, Any]]) -> list[tuple[str, str, Any]]:
    return [(outer, *item) for outer, mapping in value.items() for item in mapping.items()]


def _nested(entries: list[tuple[str, str, Any]]) -> dict[str, dict[str, Any]]:
    nested: dict[str, dict[str, Any]] = {}
    for outer, inner, value in entries:
        nested.setdefault(outer, {})[inner] = value
    return nested


def _merge_parts(bench: Workbench, draft: Draft) -> list[Field]:
    merges = bench.values.get("merge", {})
    made = [
        n for key in merges if header_key(key) == header_key(draft["column"]) for n in merges[key]
    ]
    groups = named(group for group in bench.groups.get(draft["column"], ()) if group not in made)
    return [Field("values", "Groups", shape="checks", options=groups), Field("name", "New name")]


def _exclusion_parts(bench: Workbench, draft: Draft) -> list[Field]:
    groups = named(bench.groups.get(draft["column"], ()))
    group = Field("group", "Group", shape="choice", options=groups, blank="Choose…")
    return [group, Field("reason", "Reason")]


def _one_value(bench: Workbench, draft: Draft) -> list[Field]:
    values = values_in(bench, draft["column"])
    return [Field("value", "Value", shape="choice", options=values, blank="Choose…")]


def _probability_parts(bench: Workbench, _: Draft) -> list[Field]:
    attribute = next(iter(bench.values.get("group_probabilities", ())), "race")
    return [Field("group", "Group"), Field("attribute", "Attribute", default=attribute)]


_VALUE_OF_A_COLUMN = Editor(
    _stepwise(columns_of, _one_value),
    lambda draft: f"{draft['column']}={draft['value']}",
    lambda entry: " in ".join(reversed(entry.split("=", 1))),
)
_COLUMNS = Editor(_stepwise(columns_of, lambda *_: []), lambda draft: draft["column"])
_TEXTS = Editor(lambda *_: [Field("value", "Value")], lambda draft: draft["value"])
_EDITORS = {
    "where": Editor(_stepwise(columns_of, _condition_parts), _condition, condition_words),
    "bands": Editor(
        _stepwise(_dividers, lambda bench, draft: [_a_number(bench, draft, "Divide at")]),
        _edge,
        lambda entry: "{} divided at {}".format(*entry),
        _edges,
        _bands,
    ),
    "merge": Editor(
        _stepwise(_attributes, _merge_parts),
        lambda draft: (draft["column"], draft["name"], draft["values"]),
        lambda entry: f"{entry[1]}: {', '.join(entry[2])}",
        _flattened,
        _nested,
    ),
    "exclude": Editor(
        _stepwise(_attributes, _exclusion_parts),
        lambda d: {"attribute": d["column"], "group": d["group"], "reason": d["reason"]},
        lambda entry: "{group}: {reason}".format(**entry),
    ),
    "unknown": _VALUE_OF_A_COLUMN,
    "known": _VALUE_OF_A_COLUMN,
    "group_probabilities": Editor(
        _stepwise(columns_of, _probability_parts),
        lambda draft: (draft["attribute"], draft["group"], draft["column"]),
        lambda entry: f"{entry[1]} from {entry[2]}",
        _flattened,
        _nested,
    ),
    "dismiss": Editor(lambda *_: [], str, lambda code: code.replace("_", " ").capitalize()),
}


def editor(name: str) -> Editor:
    return _EDITORS.get(name, _COLUMNS if fields()[name].shape == "columns" else _TEXTS)


def entries(bench: Workbench, name: str) -> list[Any]:
    return editor(name).entries(bench.values[name]) if name in bench.values else []


def _draft(bench: Workbench, name: str) -> Draft:
    return {k.partition(".")[2]: v for k, v in bench.values.items() if k.startswith(f"{name}.")}


def parts(bench: Workbench, name: str) -> list[Field]:
    controls = editor(name).parts(bench, _draft(bench, name))
    return [replace(part, name=f"{name}.{part.name}") for part in controls]


def add(bench: Workbench, name: str) -> None:
    draft = _draft(bench, name)
    for part in editor(name).parts(bench, draft):
        if draft.setdefault(part.name, part.default) is None:
            raise InputError(f"Fill in “{part.label}” first.")
    if name == "merge" and len(draft["values"]) < 2:
        raise InputError("Tick two groups or more.")
    entry, present = editor(name).entry(draft), entries(bench, name)
    bench.drop(f"{name}.{part}" for part in draft)
    bench.change(**{name: editor(name).value(present + [entry] * (entry not in present))})


def remove(bench: Workbench, name: str, words: str) -> None:
    """By its words and not its place, so that a double click removes one entry."""
    left = [entry for entry in entries(bench, name) if editor(name).words(entry) != words]
    bench.change(**{name: editor(name).value(left)})

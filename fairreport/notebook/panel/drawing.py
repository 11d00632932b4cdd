"""Drawing the panel's controls and messages. Users' text is always escaped."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from fairreport.errors import InputError, spelled, visible
from fairreport.notebook.panel import list_fields
from fairreport.notebook.panel.fields import Field, Options
from fairreport.notebook.panel.list_fields import condition_words
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Workbench
from fairreport.report.document import Block
from fairreport.report.writers.html import environment
from fairreport.settings.base import as_text, several

_SOURCES = {"favorable": ("decision", "stage"), "favorable_label": ("label",)}

# For these, a text in a message comes from the data. For others it only shows the form.
_FROM_THE_DATA = ("sheet", "decimal", "favorable", "favorable_label", "every")
_MOST_SHEETS = 8


@dataclass(frozen=True)
class Control:
    field: Field
    value: Any
    chips: tuple[str, ...] = ()
    """A list's entries, or the name of an uploaded file."""
    parts: tuple["Control", ...] = ()


def control_for(bench: Workbench, field: Field) -> Control:
    name = field.name
    value = bench.kind if name == "kind" else bench.values.get(name, field.default)
    match field.shape:
        case "columns" | "entries":
            chips = tuple(map(list_fields.editor(name).words, list_fields.entries(bench, name)))
            parts: list[Field] = []
            with suppress(InputError):  # The audit says what is wrong with a column.
                parts = list_fields.parts(bench, name)
            made = tuple(control_for(bench, part) for part in parts)
            return Control(replace(field, shape="entries"), None, chips, made)
        case "references":
            return _references(bench, field)
        case "column":
            field = replace(
                field, options=list_fields.columns_of(bench), blank=field.blank or "None"
            )
            return _choice(field, value)
        case "choice" if name == "sheet" and bench.workspace:
            sheets = list_fields.named(bench.workspace.source.sheets)
            read = bench.table.resolved.sheet if bench.table else None
            return _choice(replace(field, options=sheets), value or read)
        case "choice" if name == "alpha" and value not in dict(field.options):
            return _choice(replace(field, options=[*field.options, _confidence(value)]), value)
        case "choice":
            return _choice(field, value)
        case "values":
            ticked = list(several(value))
            options = _including(_outcomes(bench, name), ticked)
            return Control(replace(field, shape="checks", options=options), ticked)
        case "file" if value and (file_name := bench.shelf.by_name(value)) != value:
            return Control(field, value, (file_name,))
        case "checks":
            return Control(field, value or [])
        case "switch":
            return Control(field, bool(value))
        case "bounds":
            return Control(field, [_text(end) for end in value or ("", "")])
        case "slider":
            return Control(replace(field, span=field.span or _span(bench, name)), _text(value))
    return Control(field, _text(bench.values.get(name, None if field.blank else field.default)))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return "" if value is None else as_text(value)


def _confidence(alpha: Any) -> tuple[float, str]:
    return alpha, f"{100 * (1 - alpha):.10g}%"


def _including(options: Options, values: list[Any]) -> Options:
    """A value that is not on offer joins the list, so that it is never dropped unseen."""
    offered = [value for value, _ in options]
    return [*options, *((v, visible(_text(v))) for v in values if v not in offered)]


def _choice(field: Field, value: Any) -> Control:
    options = [*[(None, field.blank)] * bool(field.blank), *field.options]
    return Control(replace(field, shape="choice", options=_including(options, [value])), value)


def _outcomes(bench: Workbench, name: str) -> Options:
    if name == "favorable" and "selected" in bench.values:
        return [("yes", "Being selected"), ("no", "Not being selected")]
    outcomes: dict[Any, str] = {}
    with suppress(InputError):
        for role in _SOURCES[name]:
            for column in several(bench.values.get(role)):
                outcomes = dict(list_fields.values_in(bench, column)) | outcomes
    return list(outcomes.items())


def _references(bench: Workbench, field: Field) -> Control:
    given = bench.values.get("reference") or {}
    named = bench.references or (given if isinstance(given, dict) else {"": given})
    parts = tuple(
        _choice(
            Field(
                f"reference.{attribute}",
                f"Reference for {visible(attribute)}" if attribute else "Reference",
                options=list_fields.named(bench.groups.get(attribute, ())),
                blank="Not named",
            ),
            named.get(attribute),
        )
        for attribute in {**bench.groups, **named}
    )
    return Control(field, None, parts=parts)


def score_step(low: float, high: float) -> float:
    return 10.0 ** round(math.log10((high - low) / 100))


def _span(bench: Workbench, name: str) -> tuple[float, float, float]:
    """The scores' range, in round steps."""
    scale = bench.scale
    low, high = (scale.range or (scale.bin_edges[0], scale.bin_edges[-1])) if scale else (0, 1)
    step = score_step(low, high)
    first, last = math.floor(low / step) * step, math.ceil(high / step) * step
    return (first, last, step) if name == "threshold" else (step / 2, (last - first) / 4, step / 2)


@dataclass(frozen=True)
class Button:
    label: str
    action: str
    name: str = ""
    value: Any = None


def label_of(name: str, known: Mapping[str, Field]) -> str:
    return f"“{known[name].label}”" if name in known else name.replace("_", " ")


def _value_words(field: Field, value: Any) -> str:
    if field.name == "where":
        return f"“{visible(condition_words(value))}”"
    if isinstance(value, list):
        return " to ".join(map(as_text, value))
    if isinstance(value, bool):
        return f"“{dict(field.options).get(value, 'Yes' if value else 'No')}”"
    return (
        f"“{visible(dict(field.options).get(value, value))}”"
        if isinstance(value, str)
        else str(value)
    )


def element_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", lambda match: f"-{ord(match[0]):x}-", name)


class Pen:
    """Draws one page. Each notice is drawn once, and `unplaced` has those that found no control."""

    def __init__(self, bench: Workbench, known: Mapping[str, Field]) -> None:
        self.bench, self.known = bench, known
        self.unplaced = dict(bench.notices)
        self._macros: Any = (
            environment()
            .get_template("notebook/panel/controls.html")
            .make_module({"pen": self, "json": json.dumps, "id": element_id, "visible": visible})
        )

    def template(self, name: str, /, **content: Any) -> Markup:
        template = environment().get_template(f"notebook/panel/{name}.html")
        return Markup(template.render(pen=self, bench=self.bench, visible=visible, **content))

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        """Parts of a Document, laid out as in a certificate."""
        macros: Any = environment().get_template("html/blocks.html").module
        return Markup(macros.blocks(tuple(blocks)))

    def control(self, field: Field | str) -> Markup:
        """Its value is in `bench.values` under its name, once it has been set."""
        field = self.known[field] if isinstance(field, str) else field
        return Markup(self._macros.control(control_for(self.bench, field)))

    def controls(self, section: str) -> Markup:
        fields = (field for field in self.known.values() if field.section == section)
        problem = self.bench.problem
        needed = {*self.bench.values, self.bench.held.get("sought"), problem and problem[0]}
        return Markup().join(
            self.control(f) for f in fields if f.name in needed or f.applies(self.bench)
        )

    def button(
        self, label: str, action: str, name: str = "", value: Any = None, **look: Any
    ) -> Markup:
        """`look` is `style`, such as "primary", or the `secret` field that goes with the click."""
        return Markup(self._macros.button(Button(label, action, name, value), **look))

    def fold(self, name: str, title: str, hint: str = "") -> Markup:
        """The button that opens a part. The part is open if its name is in `bench.opened`."""
        return Markup(self._macros.fold(name, title, hint, name in self.bench.opened))

    def stated(self, section: str) -> str:
        """For a closed section: the columns that it names, or the fields that are set."""
        filled = [
            f for f in self.known.values() if f.section == section and f.name in self.bench.values
        ]
        if section != "columns":
            return ", ".join(field.label for field in filled)
        roles = (field.name for field in filled if field.shape in ("column", "columns"))
        return visible(
            ", ".join(name for role in roles for name in several(self.bench.values[role]))
        )

    def complain(self, notice: Notice) -> None:
        self.unplaced["drawing"] = notice

    def is_wrong(self, place: str) -> bool:
        return bool(self.bench.problem and self.bench.problem[0] == place)

    def notice(self, place: str) -> Markup:
        """What there is to say at a control, or at the buttons with this action."""
        if notice := self.unplaced.pop(place, None):
            buttons = [button for button in self._remedies(notice) if button.name != place]
            return Markup(
                self._macros.notice(self.words(notice), notice.is_error, buttons, live=True)
            )
        if self.bench.problem and self.is_wrong(place):
            return Markup(self._macros.notice(self.words(self.bench.problem[1]), True, ()))
        return Markup()

    def problem(self) -> Markup:
        """The same error in the place of the result, with the ways to settle it."""
        if self.bench.problem is None:
            return Markup()
        notice = self.bench.problem[1]
        sheets = self.bench.workspace.source.sheets if self.bench.workspace else ()
        buttons = self._remedies(notice, sheets)
        return Markup(self._macros.notice(self.words(notice), True, buttons, live=True))

    def _remedies(self, notice: Notice, sheets: Sequence[str] = ()) -> list[Button]:
        """Make a button for each setting that a notice names, which sets it or goes to it."""
        buttons = []
        for name, example in notice.options:
            if not (field := self.known.get(name)):
                continue
            if name == "unknown" and example:
                label = f"Add {visible(example.partition('=')[2])} to {self.label(name)}"
                buttons.append(Button(label, "answer", value={name: [example]}))
            elif name == "sheet" and 0 < len(sheets) <= _MOST_SHEETS:
                buttons += (
                    Button(f"Read “{visible(sheet)}”", "set", name, sheet) for sheet in sheets
                )
            elif isinstance(example, int) or (example is not None and name in _FROM_THE_DATA):
                label = f"Set {self.label(name)} to {_value_words(field, example)}"
                buttons.append(Button(label, "set", field.name, example))
            else:
                buttons.append(Button(f"Go to {self.label(name)}", "go", field.name))
        return list({button.label: button for button in buttons}.values())

    def words(self, notice: Notice) -> str:
        def spell(name: str, example: Any) -> str:
            field = self.known.get(name)
            # An example of the syntax of a list is of no use where its entries are picked.
            picked = field and field.shape in ("entries", "references") and name != "where"
            if example is None or field is None or picked:
                return self.label(name)
            return f"{_value_words(field, example)} under {self.label(name)}"

        return self.bench.shelf.by_name(spelled(notice.message, spell))

    def label(self, name: str) -> str:
        return label_of(name, self.known)

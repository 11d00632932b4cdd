"""Rendering the panel's controls and messages as HTML. Users' text is always escaped."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from fairreport.errors import InputError, spell_options, visible
from fairreport.notebook.panel import list_fields
from fairreport.notebook.panel.fields import Field, Options
from fairreport.notebook.panel.list_fields import format_condition
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import PanelState
from fairreport.report.document import Block
from fairreport.report.writers.html import environment
from fairreport.settings.base import as_text, as_tuple
from fairreport.settings.columns import Columns

_OUTCOME_ROLES = {"favorable": ("decision", "stage"), "favorable_label": ("label",)}

# For these, a message suggests a real value, so a button can set it. Others only show the form.
_FROM_THE_DATA = ("sheet", "decimal", "favorable", "favorable_label", "every")
_MOST_SHEETS = 8
_PASS = re.compile("[Pp]ass(?= \x02)")


@dataclass(frozen=True)
class Control:
    """A field with its present value, ready for the template."""

    field: Field
    value: Any
    chips: tuple[str, ...] = ()
    """A list's entries, or the name of an uploaded file."""
    parts: tuple["Control", ...] = ()


@dataclass(frozen=True)
class Button:
    """A button's label, and the request that it sends."""

    label: str
    action: str
    name: str = ""
    value: Any = None


def control_for(state: PanelState, field: Field) -> Control:
    """Fill in a field's value, and the options that depend on the data."""
    name = field.name
    value = state.kind if name == "kind" else state.values.get(name, field.default)
    if name == "threshold" and state.values.get("lower_is_better"):
        field = replace(field, help="Where favorable scores end.")
    elif name == "stage" and "furthest_stage" in state.values:
        field = replace(field, help="That column’s values in order, from the one that all reached.")
    match field.shape:
        case "columns" | "entries":
            chips = tuple(map(list_fields.editor(name).words, list_fields.entries(state, name)))
            parts: list[Field] = []
            with suppress(InputError):  # The audit says what is wrong with a column.
                parts = list_fields.draft_fields(state, name)
            controls = tuple(control_for(state, part) for part in parts)
            return Control(replace(field, shape="entries"), None, chips, controls)
        case "references":
            return _reference_controls(state, field)
        case "column":
            field = replace(
                field, options=list_fields.column_options(state), blank=field.blank or "None"
            )
            return _choice_control(field, value)
        case "choice" if name == "sheet" and state.loaded:
            sheets = list_fields.name_options(state.loaded.source.sheets)
            read = state.table.resolved.sheet if state.table else None
            return _choice_control(replace(field, options=sheets), value or read)
        case "choice" if name == "alpha" and value not in dict(field.options):
            return _choice_control(
                replace(field, options=[*field.options, _confidence_option(value)]), value
            )
        case "choice":
            return _choice_control(field, value)
        case "values":
            ticked = list(as_tuple(value))
            options = _add_missing_options(_outcome_options(state, name), ticked)
            return Control(replace(field, shape="checks", options=options), ticked)
        case "file" if value and (file_name := state.temp_folder.strip_folder(value)) != value:
            return Control(field, value, (file_name,))
        case "checks":
            return Control(field, value or [])
        case "switch":
            return Control(field, bool(value))
        case "bounds":
            return Control(field, [_text(end) for end in value or ("", "")])
        case "slider":
            return Control(
                replace(field, span=field.span or _slider_range(state, name)), _text(value)
            )
    return Control(field, _text(state.values.get(name, None if field.blank else field.default)))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return "" if value is None else as_text(value)


def _confidence_option(alpha: Any) -> tuple[float, str]:
    return alpha, f"{100 * (1 - alpha):.10g}%"


def _add_missing_options(options: Options, values: list[Any]) -> Options:
    """Add the values that are not among the options, so that none is dropped unseen."""
    offered = [value for value, _ in options]
    return [*options, *((v, visible(_text(v))) for v in values if v not in offered)]


def _choice_control(field: Field, value: Any) -> Control:
    options = [*[(None, field.blank)] * bool(field.blank), *field.options]
    return Control(
        replace(field, shape="choice", options=_add_missing_options(options, [value])), value
    )


def _outcome_options(state: PanelState, name: str) -> Options:
    """List the decisions or labels from which the favorable ones are ticked."""
    if name == "favorable" and state.values.keys() & {"selected", "rate"}:
        return [("yes", "Being selected"), ("no", "Not being selected")]
    outcomes: dict[Any, str] = {}
    with suppress(InputError):
        for role in _OUTCOME_ROLES[name]:
            for column in as_tuple(state.values.get(role)):
                outcomes = dict(list_fields.value_options(state, column)) | outcomes
    return list(outcomes.items())


def _reference_controls(state: PanelState, field: Field) -> Control:
    """Make a menu of reference groups for each attribute."""
    given = state.values.get("reference") or {}
    named = state.references or (given if isinstance(given, dict) else {"": given})
    parts = tuple(
        _choice_control(
            Field(
                f"reference.{attribute}",
                f"Reference for {visible(attribute)}" if attribute else "Reference",
                options=list_fields.name_options(state.groups.get(attribute, ())),
                blank="Not named",
            ),
            named.get(attribute),
        )
        for attribute in {**state.groups, **named}
    )
    return Control(field, None, parts=parts)


def score_step(low: float, high: float) -> float:
    """Return the power of ten that divides a range into about 100 steps."""
    return 10.0 ** round(math.log10((high - low) / 100))


def _slider_range(state: PanelState, name: str) -> tuple[float, float, float]:
    """Return the ends and step of the cutoff's or the distance's slider, in round numbers."""
    if name == "max_distance" and state.values.get("scale") == "log":
        return 0.005, 0.5, 0.005
    scale = state.scale
    low, high = (scale.range or (scale.bin_edges[0], scale.bin_edges[-1])) if scale else (0, 1)
    step = score_step(low, high)
    first, last = math.floor(low / step) * step, math.ceil(high / step) * step
    return (first, last, step) if name == "threshold" else (step / 2, (last - first) / 4, step / 2)


def label_of(name: str, fields: Mapping[str, Field]) -> str:
    """Return a field's label in quotes, or the name in words if there is no such field."""
    return f"“{fields[name].label}”" if name in fields else name.replace("_", " ")


def _value_words(field: Field, value: Any) -> str:
    if field.name == "where":
        return f"“{visible(format_condition(value))}”"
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
    """Turn a control's name into an HTML id, which differs for different names."""
    return re.sub(r"[^A-Za-z0-9_]", lambda match: f"-{ord(match[0]):x}-", name)


class Renderer:
    """The maker of one page's HTML.

    Each notice is drawn once, and `unplaced` has those that no control has drawn yet.
    """

    def __init__(self, state: PanelState, fields: Mapping[str, Field]) -> None:
        self.state, self.fields = state, fields
        self.unplaced = dict(state.notices)
        self._macros: Any = (
            environment()
            .get_template("notebook/panel/controls.html")
            .make_module(
                {"renderer": self, "json": json.dumps, "id": element_id, "visible": visible}
            )
        )

    def template(self, name: str, /, **content: Any) -> Markup:
        """Render one of the templates in notebook/panel."""
        template = environment().get_template(f"notebook/panel/{name}.html")
        return Markup(template.render(renderer=self, state=self.state, visible=visible, **content))

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        """Render parts of a Document as a certificate lays them out."""
        macros: Any = environment().get_template("html/blocks.html").module
        return Markup(macros.blocks(tuple(blocks)))

    def control(self, field: Field | str) -> Markup:
        """Render a field's control. Once set, its value is in `state.values` by name."""
        field = self.fields[field] if isinstance(field, str) else field
        return Markup(self._macros.control(control_for(self.state, field)))

    def replacement_menu(self, column: str) -> Markup:
        """Render the menu that picks a column in place of one that the table lacks."""
        return self.control(
            Field(
                f"renamed.{column}",
                f"Use in place of “{visible(column)}”",
                shape="column",
                blank="Pick a column…",
            )
        )

    def controls(self, section: str) -> Markup:
        """Render a section's controls that apply, hold a value or were pointed to."""
        fields = (field for field in self.fields.values() if field.section == section)
        problem = self.state.problem
        needed = {*self.state.values, self.state.view_data.get("sought"), problem and problem[0]}
        return Markup().join(
            self.control(f) for f in fields if f.name in needed or f.applies(self.state)
        )

    def button(
        self, label: str, action: str, name: str = "", value: Any = None, **appearance: Any
    ) -> Markup:
        """Render a button that sends `action` with this name and value.

        `appearance` may hold a CSS `style`, a `described` label for screen readers, or the name of
        the `secret` field that goes with the click.
        """
        return Markup(self._macros.button(Button(label, action, name, value), **appearance))

    def fold(self, name: str, title: str, hint: str = "") -> Markup:
        """Render the button that opens or closes a part of `state.open_sections`."""
        return Markup(self._macros.fold(name, title, hint, name in self.state.open_sections))

    def section_hint(self, section: str) -> str:
        """Summarize a closed section by the columns that it names or the fields that are set."""
        filled = [
            f for f in self.fields.values() if f.section == section and f.name in self.state.values
        ]
        if section != "columns":
            return ", ".join(field.label for field in filled)
        roles = (field.name for field in filled if field.shape in ("column", "columns"))
        return visible(
            ", ".join(name for role in roles for name in as_tuple(self.state.values[role]))
        )

    def report_error(self, notice: Notice) -> None:
        """Show an error that arose while rendering at the top of the page."""
        self.unplaced["drawing"] = notice

    def has_problem(self, place: str) -> bool:
        return bool(self.state.problem and self.state.problem[0] == place)

    def notice(self, place: str) -> Markup:
        """Render the message, if any, for a control or for the buttons with this action."""
        if notice := self.unplaced.pop(place, None):
            buttons = [button for button in self._remedies(notice) if button.name != place]
            return Markup(
                self._macros.notice(self.notice_text(notice), notice.is_error, buttons, live=True)
            )
        if self.state.problem and self.has_problem(place):
            return Markup(self._macros.notice(self.notice_text(self.state.problem[1]), True, ()))
        return Markup()

    def problem(self) -> Markup:
        """Render the error that stops the audit, with buttons that may settle it."""
        if self.state.problem is None:
            return Markup()
        notice = self.state.problem[1]
        sheets = self.state.loaded.source.sheets if self.state.loaded else ()
        buttons = self._remedies(notice, sheets)
        return Markup(self._macros.notice(self.notice_text(notice), True, buttons, live=True))

    def _remedies(self, notice: Notice, sheets: Sequence[str] = ()) -> list[Button]:
        """Make a button for each setting that a notice names, which sets it or goes to it."""
        buttons, has_roles = [], bool(self.state.values.keys() & Columns.model_fields.keys())
        for name, example in notice.options:
            if not (field := self.fields.get(name)):
                continue
            if name == "unknown" and example:
                label = f"Add {visible(example.partition('=')[2])} to {self.label(name)}"
                buttons.append(Button(label, "answer", value={name: [example]}))
            elif name == "sheet" and 0 < len(sheets) <= _MOST_SHEETS:
                buttons += (
                    Button(f"Read “{visible(sheet)}”", "set", name, sheet) for sheet in sheets
                )
            elif name == "header" and "names" in dict(notice.options) and (example or has_roles):
                continue  # It does nothing until the names are given.
            elif self._is_fix(name, example):
                label = f"Set {self.label(name)} to {_value_words(field, example)}"
                buttons.append(Button(label, "set", field.name, example))
            else:
                buttons.append(Button(f"Go to {self.label(name)}", "go", field.name))
        return list({button.label: button for button in buttons}.values())

    def _is_fix(self, name: str, example: Any) -> bool:
        """Tell whether a message's value is one to set with a click: real, new and harmless."""
        state, loaded = self.state, self.state.loaded
        is_real = isinstance(example, int) or (example is not None and name in _FROM_THE_DATA)
        if not is_real or _text(example) == _text(state.values.get(name)):
            return False
        if not (loaded and name in ("skip_first", "skip_last")):
            return True
        return not state.cached(
            (name, example), lambda: loaded.would_skip_people(state.setup(), name, example)
        )

    def notice_text(self, notice: Notice) -> str:
        """Spell a notice's settings as the panel labels them, and hide temporary paths."""

        def spell(name: str, example: Any) -> str:
            field = self.fields.get(name)
            # An example of the syntax of a list is of no use where its entries are picked.
            picked = field and field.shape in ("entries", "references") and name != "where"
            if example is None or field is None or picked:
                return self.label(name)
            return f"{_value_words(field, example)} under {self.label(name)}"

        # Here a setting is chosen, and not passed.
        message = _PASS.sub(
            lambda verb: "Choose" if verb[0] == "Pass" else "choose", notice.message
        )
        return self.state.temp_folder.strip_folder(spell_options(message, spell))

    def label(self, name: str) -> str:
        return label_of(name, self.fields)

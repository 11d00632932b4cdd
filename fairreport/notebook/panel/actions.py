"""What the controls and buttons outside the views do."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from fairreport.api import load
from fairreport.errors import InputError, option, visible
from fairreport.notebook.panel import list_fields, setting_changes
from fairreport.notebook.panel.fields import SECTIONS
from fairreport.notebook.panel.jobs import JOBS
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.review_runs import NEXT_TREND_FILE
from fairreport.notebook.panel.sources import Source
from fairreport.notebook.panel.state import (
    SETTINGS,
    Action,
    Download,
    PanelState,
    Request,
    values_of,
)
from fairreport.notebook.panel.views import verify
from fairreport.notebook.panel.views.code import stated_setup
from fairreport.notebook.panel.views.reviews import add_trend_file
from fairreport.notebook.panel.views.tabs import VIEWS, all_fields
from fairreport.settings.measures import MEASURES
from fairreport.settings.particulars import LastingParticulars
from fairreport.settings.review import ReviewSettings
from fairreport.settings.setup import read_policy_file
from fairreport.tables.read.opening import open_table

_PERCENT = re.compile(r"(\d*\.?\d+)\s*%")
_SHARES = (
    *("min_impact_ratio", "max_missing_share", "max_unknown_share", "proxy_allowance", "trim"),
    *(measure.limit for measure in MEASURES.values() if measure.unit in ("points", "percent")),
)


def _set(state: PanelState, request: Request) -> None:
    """Store a control's new value, and redo what depends on it."""
    name, value = request.name, request.value
    owner, _, part = name.partition(".")
    field = all_fields().get(name)
    if isinstance(value, str) and field and field.shape not in ("choice", "area", "column"):
        value = value.strip()
    if name in _SHARES and isinstance(value, str) and (match := _PERCENT.fullmatch(value)):
        value = str(Decimal(match[1]) / 100)
    if name == "kind":
        state.choose_kind(value)
    elif name == "job":
        _choose_job(state, value)
    elif owner == "reference" and name != owner:
        given = state.values.get("reference")
        named = {**(state.references or (given if isinstance(given, dict) else {})), part: value}
        state.change(reference={key: group for key, group in named.items() if group is not None})
    elif owner == "renamed" and value:
        state.replace_columns({part: value})
    elif part and owner in SETTINGS:
        list_fields.set_part(state, owner, part, value)
    elif name == NEXT_TREND_FILE and value:
        state.put({name: value})
        add_trend_file(state, value)
    elif name == "score_range":
        state.change(score_range=value if any(value) else None)
    else:
        state.change(**{name: value})


def _choose_job(state: PanelState, job: str) -> None:
    before = set(state.values)
    state.choose_job(job)
    preset = (all_fields()[name] for name in JOBS[job].presets if name in set(SETTINGS) - before)
    said = [f"“{f.label}” to “{dict(f.options)[state.values[f.name]]}”" for f in preset]
    if said:
        state.notices["job"] = Notice(f"This job has set {' and '.join(said)}.")


def _toggle_section(state: PanelState, request: Request) -> None:
    state.open_sections ^= {request.name}


def _go_to_field(state: PanelState, request: Request) -> None:
    """Open the section or the tab that holds a field."""
    field = all_fields(job=state.job)[request.name]
    state.drop(["search"])
    state.open_sections.add(field.section)
    state.view_data["sought"] = request.name
    if field.section not in SECTIONS:
        homes = (key for key, view in VIEWS.items() if field in view.fields)
        state.put({"tab": next(homes, "issue")})


def _open_path(state: PanelState, _: Request) -> None:
    # Windows puts quotes around a copied path.
    if not (path := state.values.get("path", "").strip('"')):
        raise InputError(f"Type a path under {option('path')}.")
    source = Source.of(path)
    if source.path and not source.path.exists() and not re.search(r"[*?\[]", path):
        open_table(path)  # It names a likely file. A slip of the hand loses no setting.
    if verify.is_certificate(source.path):
        verify.open_page(state, source.path)
    else:
        state.load(source)


def _upload(state: PanelState, request: Request) -> None:
    """Take one piece of an upload, and use the file once it is whole.

    The request's name says what the file is for.
    """
    file = request.value
    if request.name == "data" and file["offset"] == 0:
        state.uploading = file["name"]
        state.refresh()
    try:
        path = state.temp_folder.receive(file["name"], file["size"], file["offset"], file["piece"])
    except InputError:
        _stop_upload(state, request)
        raise
    if request.name == "data" and verify.is_certificate(path):
        _stop_upload(state, request)
        verify.open_page(state, path)
    elif path and request.name == "data":
        state.drop(["path"])
        state.load(Source.upload(path))
    elif path and request.name == "settings":
        _load_settings(state, path)
    elif path:
        _set(state, Request(request.name, str(path)))


def _stop_upload(state: PanelState, _: Request) -> None:
    state.uploading = None
    state.refresh()


def _load_settings(state: PanelState, path: Path) -> None:
    values, state.review_table = _read_settings(path)
    state.use_settings(values)
    said = f"The settings of {visible(path.name)} are in use."
    unused = (
        name
        for name in setting_changes.FILE_SETTINGS
        if values.get(name) not in (None, state.values.get(name))
    )
    if named := ", ".join(option(name, values[name]) for name in unused):
        said += f" Left out, as it may fit only the earlier file: {named}."
    if state.review_table.changed():
        said += " Its [review] table is kept when you save, but only fairreport review runs it."
    state.notices["settings"] = Notice(said)


def _read_settings(path: Path) -> tuple[dict[str, Any], ReviewSettings]:
    """Read the controls' values and the [review] table from a policy file or a certificate."""
    if path.suffix.lower() not in (".pdf", ".html", ".htm", ".json"):
        setup = read_policy_file(path)
        return values_of(setup), setup.review
    earlier = load(path)
    values = values_of(stated_setup([audit.record for audit in earlier.audits]))
    named = earlier.record.model_dump(mode="json", include=set(LastingParticulars.model_fields))
    return values | named, ReviewSettings()


def _save_settings(state: PanelState, _: Request) -> Download:
    shown = [audit.record for audit in state.audits.values()]
    setup = stated_setup(shown) if shown else state.setup()
    named = {name: state.values.get(name) for name in LastingParticulars.model_fields}
    setup = replace(setup, review=state.review_table, certificate=LastingParticulars(**named))
    return "policy.toml", setup.to_toml().encode()


def _run(state: PanelState, _: Request) -> None:
    if state.records:  # The questions were on the screen.
        state.unconfirmed = {}
    state.run()


def _undo_tuning(state: PanelState, _: Request) -> None:
    """Restore the settings that were changed after the first verdict."""
    before, tuned = values_of(state.first_setup), state.record.policy.tuned
    state.change(**{name: before.get(name) for name in tuned if name in SETTINGS})


ACTIONS: dict[str, Action] = {
    "set": _set,
    "add": lambda state, request: list_fields.close_draft(state, request.name),
    "remove": lambda state, request: list_fields.remove_entry(state, request.name, request.value),
    "fold": _toggle_section,
    "go": _go_to_field,
    "run": _run,
    "without": lambda state, request: state.replace_columns(dict.fromkeys(request.value)),
    "relate": lambda state, request: state.apply_relation(request.value),
    "example": lambda state, _: state.load(Source.example()),
    "open": _open_path,
    "upload": _upload,
    "stop": _stop_upload,
    "save": _save_settings,
    "back": _undo_tuning,
}

"""What the controls and buttons outside the views do."""

import re
from pathlib import Path
from typing import Any

from fairreport.api import load
from fairreport.errors import InputError, option, visible
from fairreport.notebook.panel import list_fields, setting_changes, state
from fairreport.notebook.panel.fields import SECTIONS
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.sources import Source
from fairreport.notebook.panel.state import SETTINGS, Action, File, Request, Workbench, values_of
from fairreport.notebook.panel.views.code import stated_setup
from fairreport.notebook.panel.views.tabs import VIEWS, all_fields
from fairreport.settings.setup import read_policy_file
from fairreport.tables.read.opening import open_table


def _set(bench: Workbench, request: Request) -> None:
    name, value = request.name, request.value
    owner, _, part = name.partition(".")
    field = all_fields().get(name)
    if isinstance(value, str) and field and field.shape not in ("choice", "area", "column"):
        value = value.strip()
    if name == "kind":
        bench.choose_kind(value)
    elif owner == "reference" and name != owner:
        given = bench.values.get("reference")
        named = {**(bench.references or (given if isinstance(given, dict) else {})), part: value}
        bench.change(reference={key: group for key, group in named.items() if group is not None})
    elif name == state.NEXT_FILE and value:
        bench.put({name: value})
        state.add_earlier(bench, value)
    elif name == "score_range":
        bench.change(score_range=value if any(value) else None)
    else:
        bench.drop(key for key in bench.values if part == "column" and key.startswith(f"{owner}."))
        bench.change(**{name: value})


def _fold(bench: Workbench, request: Request) -> None:
    bench.opened ^= {request.name}


def _go(bench: Workbench, request: Request) -> None:
    field = all_fields()[request.name]
    bench.opened.add(field.section)
    bench.held["sought"] = request.name
    if field.section not in SECTIONS:
        homes = (key for key, view in VIEWS.items() if field in view.fields)
        bench.put({"tab": next(homes, "issue")})


def _open_path(bench: Workbench, _: Request) -> None:
    # Windows puts quotes around a copied path.
    if not (path := bench.values.get("path", "").strip('"')):
        raise InputError(f"Type a path under {option('path')}.")
    source = Source.of(path)
    if source.path and not source.path.exists() and not re.search(r"[*?\[]", path):
        open_table(path)  # It names a likely file. A slip of the hand loses no setting.
    bench.load(source)


def _upload(bench: Workbench, request: Request) -> None:
    """`name` says what the file is for."""
    file = request.value
    if request.name == "data" and file["offset"] == 0:
        bench.arriving = file["name"]
        bench.refresh()
    try:
        path = bench.shelf.receive(file["name"], file["size"], file["offset"], file["piece"])
    except InputError:
        _stop_upload(bench, request)
        raise
    if path and request.name == "data":
        bench.drop(["path"])
        bench.load(Source.upload(path))
    elif path and request.name == "settings":
        _load_settings(bench, path)
    elif path:
        _set(bench, Request(request.name, str(path)))


def _stop_upload(bench: Workbench, _: Request) -> None:
    bench.arriving = None
    bench.refresh()


def _load_settings(bench: Workbench, path: Path) -> None:
    values = _settings_in(path)
    bench.use_settings(values)
    said = f"The settings of {visible(path.name)} are in use."
    unused = (
        name
        for name in setting_changes.OF_ONE_FILE
        if values.get(name) not in (None, bench.values.get(name))
    )
    if named := ", ".join(option(name, values[name]) for name in unused):
        said += f" Left out, as it may fit only the earlier file: {named}."
    bench.notices["settings"] = Notice(said)


def _settings_in(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".pdf", ".html", ".htm", ".json"):
        return values_of(read_policy_file(path))
    earlier = load(path)
    values = values_of(stated_setup([audit.record for audit in earlier.audits]))
    return {**values, "system": earlier.system, "issuer": earlier.issuer}


def _save_settings(bench: Workbench, _: Request) -> File:
    shown = [audit.record for audit in bench.audits.values()]
    return "policy.toml", (stated_setup(shown) if shown else bench.setup()).to_toml().encode()


def _run(bench: Workbench, _: Request) -> None:
    if bench.records:  # The questions were on the screen.
        bench.unconfirmed = {}
    bench.run()


def _go_back(bench: Workbench, _: Request) -> None:
    before, tuned = values_of(bench.first_shown), bench.record.policy.tuned
    bench.change(**{name: before.get(name) for name in tuned if name in SETTINGS})


ACTIONS: dict[str, Action] = {
    "set": _set,
    "add": lambda bench, request: list_fields.add(bench, request.name),
    "remove": lambda bench, request: list_fields.remove(bench, request.name, request.value),
    "fold": _fold,
    "go": _go,
    "run": _run,
    "relate": lambda bench, request: bench.relate(request.value),
    "example": lambda bench, _: bench.load(Source.example()),
    "open": _open_path,
    "upload": _upload,
    "stop": _stop_upload,
    "save": _save_settings,
    "back": _go_back,
}

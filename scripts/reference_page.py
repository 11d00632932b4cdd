"""Print docs/reference.md, from the settings, the docstrings and the commands."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import typer

import fairreport as fr
from fairreport.cli.application import app
from fairreport.settings.base import Settings
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import LastingParticulars, Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.review import ReviewSettings

_ENTRY = re.compile(r"^(\S.*?)(?: : .*)?\n(?=    )", re.MULTILINE)
_DIRECTIVE = re.compile(r"(\n\.\.\.)? +# doctest: .*")
_SECTION = re.compile(r"([A-Z][\w ]+)\n-+\n(.*)", re.DOTALL)
# Each kind of setting, with its heading and its place in a policy file.
_KINDS: dict[type[Settings], tuple[str, str]] = {
    Columns: ("Columns", "In a policy file, these go under `[columns]`."),
    Policy: ("Limits and rules", "In a policy file, these go at the top."),
    Reading: ("Reading options", "In a policy file, these go under `[reading]`."),
    Particulars: (
        "Certificate details",
        "A policy file takes only these, under `[certificate]`: "
        + ", ".join(f"`{name}`" for name in LastingParticulars.model_fields)
        + ". The commands and the panel read that table, and `fr.certify` does not.",
    ),
}
_INTRODUCTION = """\
This page is made from the code by `python scripts/reference_page.py`. It lists the \
[settings](#settings), [calls](#calls), [results](#results) and [commands](#commands), and then \
the modules [stats](#fairreportstats), [repair](#fairreportrepair) and \
[delivery](#fairreportdelivery). [Files and exit codes](files.md) has the formats."""


def _signature(name: str, function: Any) -> str:
    # As it is written, since the settings that a decorator adds have their own tables.
    written = inspect.unwrap(function.__init__ if isinstance(function, type) else function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(written).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def _paragraphs(found: Any, examples: bool = True) -> Iterator[str]:
    for part in (inspect.getdoc(found) or "").split("\n\n"):
        section = _SECTION.fullmatch(part)
        title, body = section.groups() if section else ("", part)
        if title == "Examples" and "+SKIP" in body:
            continue  # It needs files or a server, and every example of the manual runs as printed.
        if title == "Examples" and examples:
            yield f"```pycon\n{_DIRECTIVE.sub('', body)}\n```"
        elif title in ("Parameters", "Attributes"):
            yield "\n".join(f"- `{name}`: {text}" for name, text in _own_entries(body))
        elif title in ("Returns", "Raises"):
            yield "\n".join(f"{title} `{name}`. {text}" for name, text in _entries(body))
        elif body and not title:
            yield body


def _entries(body: str) -> Iterator[tuple[str, str]]:
    _, *parts = _ENTRY.split(body)
    return zip(parts[::2], (" ".join(text.split()) for text in parts[1::2]), strict=True)


def _own_entries(body: str) -> Iterator[tuple[str, str]]:
    """Leave out the entries that point to the settings which `help` lists beneath them."""
    return (each for each in _entries(body) if not (each[0][0] == "*" and "below" in each[1]))


def _members(kind: type) -> Iterator[str]:
    if issubclass(kind, Enum):
        yield from (f"- `{each.name}`: `{each.value!r}` in the JSON" for each in kind)
    for name, member in vars(kind).items():
        is_own = isinstance(member, property | classmethod) or inspect.isfunction(member)
        # scikit-learn adds the set_…_request methods, and every widget has a close.
        if is_own and not name.startswith(("_", "set_", "close")):
            found = getattr(kind, name)
            title = f"`{name}`" if isinstance(member, property) else _signature(name, found)
            said = " ".join(next(_paragraphs(found), "").split())
            yield f"- {title}: {said}".removesuffix(": ")


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _default(value: object) -> str:
    return f"`{value!r}`" if isinstance(value, str | int | float) else ""


def _flags(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`"
    return (
        f"`{', '.join(parameter.opts + parameter.secondary_opts)} {parameter.metavar or ''}".strip()
        + "`"
    )


def _row(parameter: Any) -> tuple[str, str]:
    return _flags(parameter), parameter.help or ""


def _headings(kinds: Iterable[type[Settings]]) -> str:
    titles = [_KINDS[kind][0].lower() for kind in kinds]
    return ", ".join(f"[{title}](#{title.replace(' ', '-')})" for title in titles)


def _settings(audit: Any) -> Iterator[str]:
    flags = {each.name: _flags(each) for each in audit.params if not getattr(each, "hidden", False)}
    yield "## Settings"
    yield "A setting has one name as a Python keyword and in a policy file, and a flag like it."
    for kind, (title, place) in _KINDS.items():
        yield from (f"### {title}", place)
        yield _table(
            ["Keyword", "Flag", "Default", "Meaning"],
            (
                [f"`{name}`", flags.get(name, ""), _default(field.default), field.description or ""]
                for name, field in kind.model_fields.items()
            ),
        )
    yield "### Parts of a review"
    yield "These go under `[review]` in a policy file, which `fairreport review` runs."
    yield _table(
        ["Key", "Default", "Meaning"],
        (
            [f"`{name}`", _default(field.default), field.description or ""]
            for name, field in ReviewSettings.model_fields.items()
        ),
    )


def _describe(name: str, found: Any, examples: bool) -> Iterator[str]:
    yield f"### {name}"
    if not isinstance(found, type) or hasattr(found, "fit"):
        yield _signature(name, found)
    yield from _paragraphs(found, examples)
    if kinds := getattr(found, "settings_records", None):
        yield f"It also takes these settings: {_headings(kinds)}."
    if isinstance(found, type) and (members := "\n".join(_members(found))):
        yield members


def _calls() -> Iterator[str]:
    public = {f"fr.{name}": getattr(fr, name) for name in fr.__all__}
    public["fr.datasets.load_adult"] = fr.datasets.load_adult
    del public["fr.Policy"], public["fr.load_ipython_extension"]
    yield "## Calls"
    yield "`fr.Policy` takes the [limits and rules](#limits-and-rules). `help` has examples."
    for name, found in public.items():
        if inspect.isfunction(found):
            yield from _describe(name, found, examples=False)
    yield "## Results"
    for name, found in public.items():
        if isinstance(found, type):
            yield from _describe(name, found, examples=False)


def _commands(commands: Any) -> Iterator[str]:
    yield "## Commands"
    yield "`--help` shows a command's main flags and an example, and `--help-all` shows every flag."
    uses = Counter(_row(each) for command in commands.values() for each in command.params)
    common = {"help_all"}.union(*(kind.model_fields for kind in _KINDS))
    shared = dict.fromkeys(
        _row(each)
        for command in commands.values()
        for each in command.params
        if uses[_row(each)] > 3 and each.name not in common
    )
    yield "### Shared flags"
    yield _table(["Flag", "Meaning"], map(list, shared))
    for name, command in commands.items():
        names = {parameter.name for parameter in command.params}
        kinds = [kind for kind in _KINDS if names >= set(kind.model_fields)]
        listed = {"help_all"}.union(*(kind.model_fields for kind in kinds))
        rows = [_row(each) for each in command.params if each.name not in listed]
        yield f"### fairreport {name}"
        yield " ".join(command.help.split("\n\n")[0].split())
        if kinds:
            yield f"It takes these settings: {_headings(kinds)}."
        if flags := ", ".join(row[0] for row in rows if row in shared):
            yield f"[Shared flags](#shared-flags): {flags}."
        if own := [list(row) for row in rows if row not in shared]:
            yield _table(["Flag", "Meaning"], own)


def page() -> str:
    group: Any = typer.main.get_command(app)
    parts = ["# Reference", _INTRODUCTION, *_settings(group.commands["audit"])]
    parts += [*_calls(), *_commands(group.commands)]
    for module in (fr.stats, fr.repair, fr.delivery):
        parts += [f"## `{module.__name__}`", *_paragraphs(module)]
        for name in sorted(module.__all__, key=lambda each: (each[0].isupper(), each)):
            parts += _describe(name, getattr(module, name), examples=True)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")

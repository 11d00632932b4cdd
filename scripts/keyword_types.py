"""Write fairreport/keyword_types.py, from which type checkers read each call's settings."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fairreport as fr
from fairreport.keywords import type_text

TARGET = Path(fr.__file__).with_name("keyword_types.py")
_HEAD = '''\
"""The settings of each public call, for type checkers.

Generated from the settings records by `python scripts/keyword_types.py`. Do not edit.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date as Day
from os import PathLike
from typing import Any, Literal, TypedDict
'''


def _calls() -> Iterator[Any]:
    public = [getattr(m, name) for m in (fr, fr.delivery, fr.repair) for name in m.__all__]
    return (call for call in (fr.Policy.__init__, *public) if hasattr(call, "settings_records"))


def _lines(call: Any, record: Any) -> list[str]:
    """List the record's fields that the call gathers in `**settings`."""
    shown = inspect.signature(call).parameters
    named = inspect.signature(inspect.unwrap(call)).parameters
    return [
        f"    {name}: {type_text(shown[name].annotation).replace('datetime.date', 'Day')}"
        for name in record.model_fields
        if name not in named
    ]


def _class(name: str, bases: list[str], lines: list[str]) -> str:
    head = f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):"
    return "\n".join([head, *(lines or ["    pass"])]).replace("'", '"') + "\n"


def source() -> str:
    """Give each `Unpack[...]` its class. What several classes share goes in a base class."""
    wanted: dict[str, dict[Any, list[str]]] = {}
    for call in _calls():
        *_, rest = inspect.signature(inspect.unwrap(call)).parameters.values()
        (name,) = re.findall(r"Unpack\[(\w+)\]", rest.annotation)
        own = {record: _lines(call, record) for record in call.settings_records}
        if wanted.setdefault(name, own) != own:
            raise SystemExit(f"{call.__name__} takes other settings than {name}. Use a new name.")
    combined = [own for own in wanted.values() if len(own) > 1]
    shared: dict[Any, list[str]] = {}
    for own in combined:
        for record, lines in own.items():
            shared[record] = [line for line in shared.get(record, lines) if line in lines]
    classes = [_class(f"_{record.__name__}", [], lines) for record, lines in shared.items()]
    for name, own in wanted.items():
        bases = [r for r, lines in own.items() if r in shared and set(shared[r]) <= set(lines)]
        inherited = {line for record in bases for line in shared[record]}
        rest_lines = [line for lines in own.values() for line in lines if line not in inherited]
        classes.append(_class(name, [f"_{record.__name__}" for record in bases], rest_lines))
    return "\n\n".join([_HEAD, *classes])


if __name__ == "__main__":
    TARGET.write_text(source(), "utf-8", newline="\n")

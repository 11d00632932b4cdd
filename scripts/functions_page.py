"""Print docs/functions.md, from the docstrings."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import fairreport as fr

_ENTRY = re.compile(r"^(\S.*?)(?: : .*)?\n(?=    )", re.MULTILINE)
_DIRECTIVE = re.compile(r"(\n\.\.\.)? +# doctest: .*")
_SECTION = re.compile(r"([A-Z][\w ]+)\n-+\n(.*)", re.DOTALL)


def _signature(name: str, function: Any) -> str:
    # As it is written, since the settings that a decorator adds are in reference.md.
    written = inspect.unwrap(function.__init__ if isinstance(function, type) else function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(written).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def _paragraphs(found: Any) -> Iterator[str]:
    for part in (inspect.getdoc(found) or "").split("\n\n"):
        section = _SECTION.fullmatch(part)
        title, body = section.groups() if section else ("", part)
        if title == "Examples" and "+SKIP" in body:
            continue  # It needs files or a server, and every example of the manual runs as printed.
        if title == "Examples":
            yield f"```pycon\n{_DIRECTIVE.sub('', body)}\n```"
        elif title in ("Parameters", "Attributes"):
            yield "\n".join(f"- `{name}`: {text}" for name, text in _entries(body))
        elif title in ("Returns", "Raises"):
            yield "\n".join(f"{title} `{name}`. {text}" for name, text in _entries(body))
        elif body and not title:
            yield body


def _entries(body: str) -> Iterator[tuple[str, str]]:
    _, *parts = _ENTRY.split(body)
    return zip(parts[::2], (" ".join(text.split()) for text in parts[1::2]), strict=True)


def _members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        is_own = isinstance(member, property | classmethod) or inspect.isfunction(member)
        # scikit-learn adds the set_…_request methods.
        if is_own and not name.startswith(("_", "set_")):
            found = getattr(kind, name)
            title = f"`{name}`" if isinstance(member, property) else _signature(name, found)
            said = " ".join(next(_paragraphs(found), "").split())
            yield f"- {title}: {said}".removesuffix(": ")


def page() -> str:
    parts = ["# Functions", "Made from the docstrings by `python scripts/functions_page.py`."]
    for module in (fr.stats, fr.repair, fr.delivery):
        parts += [f"## `{module.__name__}`", *_paragraphs(module)]
        for name in sorted(module.__all__, key=lambda each: (each[0].isupper(), each)):
            found = getattr(module, name)
            is_result = isinstance(found, type) and not hasattr(found, "fit")
            parts += [f"### {name}", *([] if is_result else [_signature(name, found)])]
            parts += _paragraphs(found)
            if isinstance(found, type) and (members := "\n".join(_members(found))):
                parts.append(members)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")

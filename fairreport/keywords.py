"""Decorators that give a public call its settings as keywords, and catch a misspelled one."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fairreport.errors import InputError, quoted, suggestion

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic.fields import FieldInfo

Call = TypeVar("Call", bound=Callable[..., Any])
FIELD_DEFAULT: Any = object()


class UnknownKeywordError(InputError, TypeError):
    """A call was given a keyword that it does not take."""


@dataclass(frozen=True)
class Accepts:
    """In a field's `Annotated`: the type that a caller may pass, if wider than the stored one."""

    type: Any


def checks_keywords(function: Call) -> Call:
    """Decorate a call so that a misspelled keyword gets an error with the nearest name.

    The wrapper adds one to any `stacklevel`.
    """
    return _reject_unknown_keywords(function, inspect.signature(function))


def takes_settings(
    *records: type["BaseModel"], default: Any = None, documented: bool = True
) -> Callable[[Call], Call]:
    """Show the fields of `records` in a call's signature and docstring, and check its keywords.

    The call gathers them in `**settings`, which holds only what the caller passed: `default` is
    shown and never filled in, since stating a setting can answer a doubt. It is None, or `...`
    where None is a value of its own, or FIELD_DEFAULT. A named parameter hides the field of its
    name. Type checkers read the same keywords from `keyword_types`, which is generated.
    """

    def decorate(function: Call) -> Call:
        written = inspect.signature(function)
        *named, rest = written.parameters.values()
        fields = {
            name: field
            for record in records
            for name, field in record.model_fields.items()
            if name not in written.parameters
        }
        added = [_parameter(name, field, default) for name, field in fields.items()]
        shown = written.replace(parameters=[*named, *added, rest.replace(annotation=Any)])
        call: Any = _reject_unknown_keywords(function, shown)
        call.__signature__, call.settings_records = shown, records
        call.__annotations__ = {
            **function.__annotations__,
            **{parameter.name: parameter.annotation for parameter in added},
            rest.name: Any,
        }
        if documented:
            entries = "".join(_docstring_entry(name, field) for name, field in fields.items())
            call.__doc__ = _insert_entries(inspect.getdoc(function) or "", entries)
        return cast("Call", call)

    return decorate


def type_text(annotation: Any) -> str:
    """Write a type as source code would, without the names of modules."""
    return re.sub(r"\b(?:typing|collections\.abc|os)\.", "", _union_text(annotation))


def _union_text(annotation: Any) -> str:
    # Before Python 3.14, a union with a Literal prints as Optional[...] or Union[...].
    if repr(annotation).startswith(("typing.Optional[", "typing.Union[")):
        return " | ".join(map(_union_text, annotation.__args__))
    return "None" if annotation is type(None) else inspect.formatannotation(annotation)


def _reject_unknown_keywords(function: Call, signature: inspect.Signature) -> Call:
    """Wrap a function so that it refuses a keyword that `signature` lacks."""
    parameters = signature.parameters.values()
    known = {
        parameter.name
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if unknown := [name for name in keywords if name not in known]:
            names = [name for name in signature.parameters if name in known - {"self", "cls"}]
            hint = suggestion(unknown[0], names) or f" The settings are {', '.join(names)}."
            raise UnknownKeywordError(f"There is no setting {quoted(unknown[0])}.{hint}")
        return function(*args, **keywords)

    return cast("Call", call)


def _accepted_type(field: "FieldInfo") -> Any:
    """Return the type that a caller may pass for a field."""
    return next(
        (item.type for item in field.metadata if isinstance(item, Accepts)), field.annotation
    )


def _parameter(name: str, field: "FieldInfo", default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default if default is FIELD_DEFAULT else default,
        annotation=_accepted_type(field) | None if default is None else _accepted_type(field),
    )


def _docstring_entry(name: str, field: "FieldInfo") -> str:
    """Write a field as an entry of a NumPy-style docstring."""
    kind = type_text(_accepted_type(field)).removesuffix(" | None")
    has_default = isinstance(field.default, str | int | float)
    default = f"default {field.default!r}" if has_default else "optional"
    return f"{name} : {kind}, {default}\n{textwrap.indent(field.description or '', '    ')}\n"


def _insert_entries(docstring: str, entries: str) -> str:
    """Insert the settings before the examples, where the NumPy style has them."""
    before, heading, examples = docstring.partition("Examples\n--------")
    section = f"Other Parameters\n----------------\n{entries}"
    return f"{before.rstrip()}\n\n{section}\n{heading}{examples}"

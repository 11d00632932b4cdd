"""The base classes of records and settings, and helpers for the names and values in them."""

import ast
import inspect
import sys
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from fairreport.errors import InputError, option, quoted, suggestion, visible
from fairreport.keywords import UnknownKeywordError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

CROSS = " × "


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        described = handler(schema)
        properties = handler.resolve_ref_schema(described).get("properties", {})
        for name, docstring in _field_docstrings(cls).items():
            properties[name].setdefault("description", docstring)
        return described


def _field_docstrings(record: type[Record]) -> dict[str, str]:
    """Read the docstrings of a record's fields from its source, and from its bases'.

    pydantic's `use_attribute_docstrings` would do so for every record at import, and far slower.
    """
    docstrings = {}
    for base in reversed(record.__mro__[: record.__mro__.index(Record)]):
        for statements in pairwise(_class_bodies(base.__module__).get(base.__name__, ())):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docstrings[name] = inspect.cleandoc(text)
    return {name: text for name, text in docstrings.items() if name in record.model_fields}


@lru_cache(maxsize=1)
def _class_bodies(module: str) -> dict[str, list[ast.stmt]]:
    """Parse the classes of a module. A frozen program or a notebook has no source to parse."""
    try:
        source = inspect.getsource(sys.modules[module])
    except (OSError, TypeError):
        return {}
    return {node.name: node.body for node in ast.parse(source).body if type(node) is ast.ClassDef}


class _ShortHelp(ModelMetaclass):
    def __dir__(cls) -> list[str]:
        """List the class's own public names, so that `help` leaves out pydantic's methods."""
        added = set(super().__dir__()) - set(dir(BaseModel))
        return ["__init__", *(name for name in added if not name.startswith("_"))]


class Settings(Record, metaclass=_ShortHelp):
    """A record that a user fills in, so a mistake raises InputError with the fix."""

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """Describe each field by its docstring, which flags and keywords show."""
        for name, docstring in _field_docstrings(cls).items():
            cls.model_fields[name].description = docstring

    def __init__(self, /, **values: Any) -> None:
        known = type(self).model_fields
        for key in values:
            if key not in known:
                hint = suggestion(key, known) or f" The settings are {', '.join(known)}."
                raise UnknownKeywordError(f"There is no setting {quoted(key)}.{hint}")
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _as_input_error(error, values) from None

    def replace(self, **changes: Any) -> Self:
        """Copy the settings with some fields changed, and check the copy."""
        return type(self)(**{**dict(self), **changes})

    def changed(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, as plain values."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _as_input_error(error: ValidationError, values: dict[str, Any]) -> InputError:
    """Turn pydantic's first complaint into an InputError that names the setting."""
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return cause
    reason = str(cause) if cause else problem["msg"].replace("Input should", "it should")
    reason = reason.partition(", unable to ")[0]
    field = str(problem["loc"][0])
    if field not in values:
        return InputError(f"{option(field)} is required.")
    reason = visible(reason) + "." * (not reason.endswith((".", "?")))
    return InputError(f"{option(field)} cannot be {quoted(values[field])}: {reason}")


def one_of(choices: Iterable[object]) -> GetPydanticSchema:
    """Build an annotation like Literal, for choices that come from a table."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(choices)))


def name_key(name: str) -> str:
    """Normalize a name for matching, so that case, spacing and accent encoding are ignored."""
    return " ".join(unicodedata.normalize("NFC", name.casefold()).split())


def as_text(value: Any) -> str:
    """Write a column's value as it would be typed: True as true, and 1.0 as 1."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_tuple(value: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """Convert a setting that takes one value or more to a tuple."""
    return (value,) if isinstance(value, str) else value or ()


def intersection_name(parts: tuple[str, ...]) -> str:
    """Name the intersection of groups. Quotes keep two of them from ever sharing a name."""
    if len(parts) == 1:
        return parts[0]
    return CROSS.join(
        '"{}"'.format(part.replace('"', '""')) if "×" in part or '"' in part else part
        for part in parts
    )

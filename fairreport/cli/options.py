"""A flag for each field of the settings records, with the field's own line of help."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from pydantic.fields import FieldInfo

from fairreport.errors import InputError, listing, option, quoted
from fairreport.review.models.record import Search
from fairreport.review.trend.record import Periods
from fairreport.settings.base import Settings
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import PROVENANCE_FIELDS, Policy
from fairreport.settings.reading import Reading

Command = Callable[..., None]
CERTIFICATE = "Certificate"
_HEADINGS: dict[type[Settings], str] = {
    Columns: "Columns",
    Policy: "Policy",
    Reading: "Reading",
    Particulars: CERTIFICATE,
    Search: "Models",
    Periods: "Periods",
}
# Values stay text until the records check them, so that errors read the same as in Python.
_TYPES: dict[str, Any] = {
    # A role takes a list so that a second column is refused, and does not replace the first.
    **dict.fromkeys(
        ("reference", "favorable", "favorable_label", *Columns.model_fields), list[str]
    ),
    "score_range": tuple[str, str],
    "names": str,
    "merge": list[str],
}
_METAVARS = {
    **dict.fromkeys(Columns.model_fields, "COL"),
    **dict.fromkeys(("date", "valid_until", "distribution_date"), "YYYY-MM-DD"),
    **dict.fromkeys(("sex_column", "race_column"), "COL"),
    "score_range": "LOW HIGH",
    "reference": "NAME",
    "exclude": "COL=NAME:WHY",
    "merge": "COL=A,B:NAME",
    "reference_rule": "RULE",
    "method": "NAME",
    "bands": "COL=EDGES",
    "unbanded": "COL",
    "over": "COL",
    "every": "LENGTH",
    "where": "CONDITION",
    "names": "A,B,C",
    "dismiss": "DOUBT",
    "group_probabilities": "ATTR:GROUP=COL",
    **dict.fromkeys(("unknown", "known"), "[COL=]VALUE"),
    **dict.fromkeys(("logo", "theme", "annex"), "FILE"),
    "model": "FILE|ADDRESS",
    "accent": "COLOR",
    "paper": "SIZE",
    "language": "LANGUAGE",
}
_ALIASES = {"group_probabilities": ("--group-probability",)}
_MORE_HELP = {
    "notes": " Or the path of a .md or .txt file that holds them.",
    **dict.fromkeys(
        (
            *("group", "control", "group_probabilities", "bands", "unknown", "known", "dismiss"),
            *("favorable", "favorable_label", "merge", "unbanded"),
        ),
        " Repeat it for several.",
    ),
    "stage": " With --furthest-stage, a value of that column. Repeat it for each.",
    "where": " Also != < <= and >, inside quotes. Repeat it for rows that meet several.",
    "reference": " With several attributes, repeat it as sex=Male.",
}

DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, Excel, Parquet, Arrow or JSON, a folder or quoted glob of such files, "
        "or - for standard input.",
        show_default=False,
    ),
]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A TOML policy file. Flags override it.", rich_help_panel="Policy"
    ),
]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .pdf, .html or .json certificate, .xlsx or .csv tables, or a .docx copy. "
        "Repeat it for several.",
        rich_help_panel=CERTIFICATE,
    ),
]


def text_option(help_text: str, metavar: str = "TEXT", heading: str = CERTIFICATE) -> Any:
    """Make an option with this help and placeholder, under a heading of --help-all."""
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel=heading)


def with_flags(*records: type[Settings]) -> Callable[[Command], Command]:
    """Give a command that takes **settings a flag for each field of the records."""

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        declared = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in signature.parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        flags = [
            _flag(name, field, _HEADINGS[record])
            for record in records
            for name, field in record.model_fields.items()
            if name not in signature.parameters
        ]
        # The columns come first in the help, since no command runs without them.
        parameters = [*declared[:1], *flags, *declared[1:]]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend


def _flag(name: str, field: FieldInfo, heading: str) -> inspect.Parameter:
    """Make the typer parameter for one field of a settings record."""
    is_switch = field.annotation in (bool, bool | None)
    flag = name.replace("_", "-")
    numeric = any(word in str(field.annotation) for word in ("int", "float"))
    help_text = " ".join((field.description or "").split()) + _MORE_HELP.get(name, "")
    if field.default not in (None, (), {}) and not field.default_factory:
        help_text += f" Default: {_format_default(field.default)}."
    flag_option = typer.Option(
        *_ALIASES.get(name, ()),
        f"--{flag}/--no-{flag}" if is_switch else f"--{flag}",
        help=help_text,
        metavar="" if is_switch else _METAVARS.get(name, "NUMBER" if numeric else "TEXT"),
        show_default=False,
        hidden=name in PROVENANCE_FIELDS,
        rich_help_panel=heading,
    )
    repeats = get_origin(field.annotation) is tuple
    kind = bool if is_switch else _TYPES.get(name, list[str] if repeats else str)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag_option],
    )


def _format_default(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def used_flags(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were given, in the form that the settings records take."""
    used = {name: value for name, value in settings.items() if value not in (None, [], ())}
    for role, field in Columns.model_fields.items():
        if role in used and field.default is None:
            used[role] = single_column(role, used[role])
    if "reference" in used:
        used["reference"] = _parse_reference(used["reference"])
    return used


def single_column(role: str, columns: list[str]) -> str:
    """Return the one column given for a role, and refuse several."""
    if len(set(columns)) > 1:
        raise InputError(
            f"{option(role)} is given as {listing(columns)}, but it takes one column. "
            "Run the command once for each."
        )
    return columns[0]


def _parse_reference(values: list[str]) -> str | dict[str, str]:
    """Read --reference as one group's name, or as several of ATTRIBUTE=GROUP."""
    if len(values) == 1:
        return values[0]
    named: dict[str, str] = {}
    for value in values:
        attribute, equals, group = value.partition("=")
        if not equals or attribute in named:
            raise InputError(
                f"--reference {quoted(value)} is unclear. Give one for each attribute, as in "
                "--reference sex=Male --reference race=White."
            )
        named[attribute] = group
    return named

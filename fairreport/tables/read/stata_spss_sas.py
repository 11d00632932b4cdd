"""Stata, SPSS and SAS files to a Table. Values that a file declares missing are missing."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import polars as pl

from fairreport.errors import InputError
from fairreport.records.audit import Description
from fairreport.settings.base import as_text
from fairreport.settings.reading import Reading
from fairreport.tables.clean.groups import group_key
from fairreport.tables.numbers import number_text
from fairreport.tables.read.compression import Content
from fairreport.tables.read.frames import array_table
from fairreport.tables.table import ColumnUse, Table, unreadable
from fairreport.tables.vocabulary import GOOD_OUTCOME, MAYBE_NO_ANSWER, NO_ANSWER, NOT_KNOWN
from fairreport.text import plain

# Each of pyreadstat's readers, with the program that writes such files and how they start.
_FORMATS = {
    "read_dta": ("Stata", rb"<stata_dta>"),
    "read_sav": ("SPSS", rb"\$FL[23]@\(#\)"),
    "read_por": ("SPSS", rb"(?s).{40}ASCII SPSS PORT FILE"),
    "read_sas7bdat": ("SAS", rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf\xbd\x92\x08\0"),
    "read_xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}
_NEEDS_EXTRA = (
    "needs pyreadstat, from the extra `readstat`. "
    'Install it with: pip install "fairreport[readstat]"'
)
_STATA_HEADER_BYTES = 2**24  # enough for the 32,767 variables that such a file can have
_TRANSPORT_RECORD_BYTES = 80
_SPARE_CODE = re.compile(r"-\d+|9+\d?|88+|77+")


def statistical_format(content: Content) -> str | None:
    """Return the name of pyreadstat's reader for the file, if it has one."""
    for name, (_, signature) in _FORMATS.items():
        if re.match(signature, content.start):
            return name
    # Up to Stata 12 there is no signature. Names are padded with zeros, which plain text lacks.
    if b"\0" in content.start:
        with suppress(InputError):
            _reader(content.first(_STATA_HEADER_BYTES), "read_dta", "", "latin1")(metadataonly=True)
            return "read_dta"
    return None


def stata_advice() -> str:
    """Say why a binary file that was not recognized could still be one of Stata's."""
    reason = "may be damaged or cut short." if find_spec("pyreadstat") else _NEEDS_EXTRA
    return f"If it is a file of Stata, it {reason}"


def statistical_table(content: bytes, kind: str, source: str, reading: Reading) -> Table:
    """Open a file as a table, with the pyreadstat reader that `kind` names."""
    read = _reader(content, kind, source, reading.encoding)
    metadata = read(metadataonly=True)[1]
    names: list[str] = metadata.column_names
    stored: dict[str, pl.Series] = {}

    def columns(asked: list[str], uses: Mapping[str, ColumnUse]) -> list[pl.Series]:
        # Surveys have thousands of variables, so only those that are asked for are read.
        if absent := [name for name in asked if name not in stored]:
            for values in read(usecols=absent)[0]:
                stored[values.name] = _narrow_type(
                    values, metadata.readstat_variable_types[values.name]
                )
        labels = metadata.variable_value_labels
        return [
            _apply_labels(
                stored[name], labels.get(name), uses.get(name, ColumnUse()), reading.decimal
            )
            for name in asked
        ]

    def for_uses(uses: Mapping[str, ColumnUse]) -> Table:
        def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
            asked = [names[position] for position in positions]
            table = array_table(asked, columns(asked, uses), reading, source)
            keys = {str(order): str(position) for order, position in enumerate(positions)}
            return table.fetch(range(len(asked))).rename(keys)

        return replace(array_table(names, (), reading, source), fetch=fetch)

    return replace(
        for_uses({}),
        for_uses=for_uses if metadata.variable_value_labels else None,
        descriptions={name: _description(metadata, name) for name in names},
    )


def _description(metadata: Any, name: str) -> Description:
    text = " ".join((metadata.column_names_to_labels.get(name) or "").split())
    labels = metadata.variable_value_labels.get(name, {})
    values = {as_text(code): label.strip() for code, label in labels.items() if label.strip()}
    return Description(text="" if plain(text) == plain(name) else text, values=values)


def _reader(content: bytes, kind: str, source: str, encoding: str | None) -> Callable[..., Any]:
    """Return a function that calls pyreadstat on the content, and reports damage clearly."""
    try:
        import pyreadstat
    except ModuleNotFoundError:
        raise InputError(
            f"Reading {source}, a file of {_FORMATS[kind][0]}, {_NEEDS_EXTRA}"
        ) from None
    # A transport file does not say how many rows it has, so the library reads what is left.
    if kind == "read_xport" and len(content) % _TRANSPORT_RECORD_BYTES:
        raise unreadable(source, ValueError("its last record is incomplete"))
    stated = {"encoding": encoding} if encoding and kind != "read_por" else {}

    def read(**options: Any) -> Any:
        function = getattr(pyreadstat, kind)
        try:
            return function(io.BytesIO(content), output_format="polars", **stated, **options)
        except Exception as error:  # damage also raises built-in errors, as from a wild date
            raise unreadable(source, error) from None

    return read


def _narrow_type(values: pl.Series, stored_as: str) -> pl.Series:
    """Restore integers and 32-bit floats, whose 0.7 would miss a cutoff once it is widened."""
    if values.dtype != pl.Float64:
        return values
    values = values.fill_nan(None)
    if ((values == values.floor()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    return values.cast(pl.Float32) if stored_as == "float" else values


def _apply_labels(
    values: pl.Series, labels: Mapping[Any, str] | None, use: ColumnUse, decimal: str | None
) -> pl.Series:
    """Replace codes with their labels, unless the column's use calls for codes."""
    if not labels or not (values.dtype.is_numeric() or values.dtype == pl.String):
        return values
    present = set(values.drop_nulls().unique())
    shown = {code: label for code, label in labels.items() if code in present and label.strip()}
    if _wants_codes(present, shown, use):
        # These keep their labels, so that they never pass for a score or a result.
        words = (NOT_KNOWN,) if use.outcome else (NO_ANSWER, MAYBE_NO_ANSWER)
        shown = {
            code: label
            for code, label in shown.items()
            if group_key(code) not in map(group_key, use.named)
            and (
                any(word.fullmatch(plain(label)) for word in words)
                or _is_off_scale(code, present, shown)
            )
        }
    shown = {code: label for code, label in shown.items() if group_key(code) not in use.settled}
    if not shown:
        return values
    codes = pl.Series(list(shown), strict=False).cast(values.dtype)
    text = values if values.dtype == pl.String else number_text(values, decimal)
    named = values.replace_strict(codes, list(shown.values()), default=None, return_dtype=pl.String)
    return named.zip_with(named.is_not_null(), text).alias(values.name)


def _wants_codes(present: set[Any], labels: dict[Any, str], use: ColumnUse) -> bool:
    """Check whether this use of a column means its codes, and not its labels."""
    if use.numbers:
        return True
    if use.named:
        named = set(map(group_key, use.named)) - set(map(group_key, labels.values()))
        if named & set(map(group_key, present)):
            return True
    if use.outcome and not use.named:
        # A 1 that is labelled "Denied" must not pass for yes, and a 2 says nothing by itself.
        return 2 not in labels and bool(GOOD_OUTCOME.fullmatch(plain(labels.get(1, ""))))
    return not (use.audited or use.named) and len(labels) < len(present)


def _is_off_scale(code: Any, present: set[Any], labels: dict[Any, str]) -> bool:
    """Check whether a labelled code is off the scale, like 999 for "Not scored"."""
    if isinstance(code, str) or not _SPARE_CODE.fullmatch(group_key(code)):
        return False
    scale = [
        value
        for value in present
        if value not in labels or not _SPARE_CODE.fullmatch(group_key(value))
    ]
    if not scale:
        return False
    step = 1 if code > 0 else -1
    edge = max(scale) if code > 0 else min(scale)
    # The steps of a scale such as -3 to 3 may all have labels.
    while edge + step in present:
        edge += step
    return bool((code - edge) * step > 0)

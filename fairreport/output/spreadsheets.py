"""Workbooks in which text stays text, and can never become a formula or a link."""

import datetime
import io
import math
from collections.abc import Iterable, Mapping, Sequence

import xlsxwriter

from fairreport.errors import OutputError

Sheet = tuple[Sequence[str], Iterable[Sequence[object]]]

_TIMES = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def workbook(sheets: Mapping[str, Sheet]) -> bytes:
    """Write an .xlsx file from sheets, each a header and rows under its title."""
    out = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    options |= {"remove_timezone": True}
    with xlsxwriter.Workbook(out, options) as book:
        # A fixed date gives the same bytes on every run.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        bold = book.add_format({"bold": True, "bottom": 1})
        formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIMES.items()}
        for title, (head, rows) in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(head):
                sheet.write_string(0, column, name, bold)
            for number, row in enumerate(rows, 1):
                for column, value in enumerate(row):
                    # Not write(), which takes "{=...}" for a formula whatever the options.
                    plain = _is_native(value)
                    if (
                        sheet.write(number, column, value, formats.get(type(value)))
                        if plain
                        else sheet.write_string(number, column, str(value))
                    ):
                        raise OutputError(
                            f"Row {number + 1:,} does not fit in a workbook. Write CSV instead."
                        )
            sheet.autofit(320)
    return out.getvalue()


def _is_native(value: object) -> bool:
    """Tell whether Excel holds a value exactly. It keeps 15 digits of a whole number."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**15
    return value is None or type(value) in _TIMES

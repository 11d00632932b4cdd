"""The stated limits on input. Each is well above real use and keeps a refusal quick."""

from fairreport.errors import InputError

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_TEXT_RATIO = 100  # Delimited text may unpack to more, at up to this many bytes for each.
MAX_SPARSE_CELLS = 20_000_000  # in the range of a sheet that is nearly empty
MAX_JSON_DEPTH = 64
MAX_PEOPLE = 10**15  # below 2**53, so every sum of counts is exact as a float

MAX_NUMBERED_GROUPS = 50
MAX_NAMED_GROUPS = 250
MAX_CONTROL_LEVELS = 5_000
MAX_PROBABLE_GROUPS = 12
MAX_OUTCOME_VALUES = 50

HEAD_ROWS = 200  # how far down the header and the separator are looked for


def check_columns(count: int, source: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"There are {count:,} columns in {source}, and the limit is {MAX_COLUMNS:,}. "
            "Save only the columns to be audited."
        )


def long_line(line: int, source: str) -> InputError:
    """Build the error for a line that is longer than the limit."""
    return InputError(
        f"Line {line} of {source} is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
        "A table has one row on each line."
    )


def check_unpacked(size: int, source: str, packed: int = 0) -> None:
    """Refuse content that unpacks to too much. Give `packed` for text that is not held whole."""
    if size > max(MAX_UNPACKED_BYTES, MAX_TEXT_RATIO * packed):
        ratio = f", and over {MAX_TEXT_RATIO} times its packed size" if packed else ""
        raise InputError(
            f"Unpacked, {source} is larger than the limit of {MAX_UNPACKED_BYTES:,} bytes{ratio}. "
            "Save it as Parquet or as plain CSV."
        )


def check_depth(depth: int, source: str) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(
            f"The JSON in {source} is nested deeper than the limit of {MAX_JSON_DEPTH} levels. "
            "Save it as a list of flat records."
        )

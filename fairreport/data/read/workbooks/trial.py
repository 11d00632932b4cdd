"""Tries a binary workbook in a process of its own.

On a damaged one the Rust reader may panic, loop, or ask for more memory than there is. That would
print to standard error or end the process, and Python can catch neither.
"""

import subprocess
import sys

from fairreport.data.table import unreadable

_PROGRAM = """
import contextlib, io, sys, python_calamine
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
content = io.BytesIO(sys.stdin.buffer.read())
try:
    book = python_calamine.CalamineWorkbook.from_filelike(content)
    for name in book.sheet_names:
        book.get_sheet_by_name(name)
except python_calamine.CalamineError:
    pass  # the caller meets this again, and reports it
"""


def try_reading(content: bytes, source: str) -> None:
    command, seconds = [sys.executable, "-P", "-c", _PROGRAM], 30 + len(content) / 100_000
    try:
        subprocess.run(command, input=content, capture_output=True, timeout=seconds, check=True)
    except subprocess.SubprocessError:
        raise unreadable(source, ValueError("its records do not fit together")) from None

import io

import pytest
from rich.console import Console

from fairreport.report.build import build_document
from fairreport.report.document import TableBlock
from fairreport.report.writers.terminal import terminal_section
from tests import cases
from tests.tools import fairreport


def test_the_command_shows_the_tables_that_were_asked_for():
    table = "sex,n,k\nF,100,30\nM,100,50\n"
    command = ["audit", "-", "--group", "sex", "--total", "n", "--selected", "k"]
    asked = fairreport(*command, "--selection-tests", "--profile", "nyc-ll144", stdin=table).stdout
    # Z is (0.3 - 0.5) / sqrt(0.4 * 0.6 * 2 / 100), and the ratio is 0.3 / 0.5.
    assert all(words in asked for words in ("Fisher’s", "−2.89", "Local Law 144:", "0.600"))
    assert "Provenance" not in asked and "Who is in the data" not in asked


@pytest.mark.parametrize("width", [40, 60, 80, 100])
def test_no_number_is_cut_or_broken(width):
    record = cases.certificate("everything").record.model_copy(update={"detail": "full"})
    for section in build_document(record).sections:
        console = Console(file=io.StringIO(), width=width)
        console.print(terminal_section(section))
        printed = {word.rstrip(",") for word in console.file.getvalue().split()}
        rows = [
            row for block in section.blocks if isinstance(block, TableBlock) for row in block.rows
        ]
        words = {word for row in rows for c in row for word in f"{c.text} {c.detail}".split()}
        assert {word.rstrip(",") for word in words} <= printed

"""Writing a certificate's files and showing its summary."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from fairreport.api import Certificate
from fairreport.errors import visible
from fairreport.report.summary import summary
from fairreport.report.terminal import terminal_summary


def show_summary(certificate: Certificate) -> None:
    console = Console()
    console.print(
        terminal_summary(summary(certificate.record.audit)), width=min(console.width, 100)
    )


def report_written(paths: Sequence[Path]) -> None:
    print(f"\nWrote {', '.join(visible(str(path)) for path in paths)}")

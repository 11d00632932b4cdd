"""fairreport audit"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.options import DataFile, Outputs, PolicyFile, given, text_option, with_flags
from fairreport.records.policy import Policy
from fairreport.records.source import Columns, Reading

_GATE_CODES = {"within": 0, "outside": 3, "inconclusive": 4, "not_assessed": 4}


@with_flags(Columns, Policy, Reading)
def audit(
    file: DataFile,
    policy: PolicyFile = None,
    output: Outputs = None,
    system: Annotated[str | None, text_option("The model or system that is audited.")] = None,
    issuer: Annotated[str | None, text_option("Who issues the certificate.")] = None,
    period: Annotated[str | None, text_option("The period that the data cover.")] = None,
    date: Annotated[
        str | None, text_option("The day of issue. Default: today.", "YYYY-MM-DD")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit 3 if outside, and 4 if not shown to be within.")
    ] = False,
    **settings: Any,
) -> None:
    """Audit a file of scores or decisions, and write its certificate.

    \b
    For example:
      fairreport audit scores.csv --score score --group sex \\
        --threshold 0.5 --max-distance 0.05 -o certificate.pdf
    """
    from fairreport import api
    from fairreport.cli.results import report_written, show_summary
    from fairreport.output import check_targets

    check_targets(output or (), [Path(file), *filter(None, [policy])], api.FORMATS)
    found = api.audit(file, policy=policy, **given(settings))
    certificate = api.certify(found, system=system, issuer=issuer, period=period, date=date)
    if output:
        certificate.save(*output)
    show_summary(certificate)
    if output:
        report_written(output)
    else:
        print("\nNo file was written. For a certificate, add -o certificate.pdf")
    if gate:
        raise typer.Exit(_GATE_CODES[found.verdict.value])

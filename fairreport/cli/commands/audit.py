"""fairreport audit"""

from pathlib import Path
from typing import Annotated, Any

from fairreport.cli.files import Overwrite
from fairreport.cli.issuing import Gate, Issue, Previous, Sign, Timestamp
from fairreport.cli.options import DataFile, Outputs, PolicyFile, text_option, with_flags
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.particulars import Particulars
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.reading import Reading


@with_flags(Columns, Policy, Reading, Particulars)
def audit(
    file: DataFile,
    policy: PolicyFile = None,
    output: Outputs = None,
    summary: Annotated[
        list[Path] | None,
        text_option(
            "A .pdf or .html summary to publish under Local Law 144, with no verdict. "
            "Repeat it for both.",
            "FILE",
        ),
    ] = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Gate = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Audit scores or decisions, and write a certificate.

    \b
    For example:
      fairreport audit scores.csv --score score --group sex \\
        --threshold 0.5 --max-distance 0.05 -o certificate.pdf
      fairreport audit hires.csv --decision hired --group sex --group race \\
        -o certificate.html
    """
    from fairreport import api

    def run(data: Any, stated: dict[str, Any]) -> Any:
        columns = api.setup_from(policy, stated)[0].columns
        audits = api.audit_stages if columns.stage and not columns.decision else api.audit
        return audits(data, policy=policy, **stated)

    Issue(output or [], overwrite, sign, timestamp, gate, previous, summary or []).of(
        run, file, policy, settings
    )

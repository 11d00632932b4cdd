"""fairreport audit and demo"""

from pathlib import Path
from typing import Annotated, Any

from fairreport.cli.issuing import Gate, IssueOptions, Overwrite, Previous, Sign, Timestamp
from fairreport.cli.options import DataFile, Outputs, PolicyFile, text_option, with_flags
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading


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
      fairreport audit scores.csv --score score --group sex
      fairreport audit scores.csv --score score --group sex \\
        --threshold 0.5 --max-distance 0.05 -o certificate.pdf
      fairreport audit hires.csv --decision hired --group sex --group race \\
        -o certificate.html
    """
    from fairreport import api

    def run(data: Any, stated: dict[str, Any]) -> Any:
        columns = api.resolve_setup(policy, stated)[0].columns
        audits = api.audit_stages if columns.stage and not columns.decision else api.audit
        return audits(data, policy=policy, **stated)

    IssueOptions(output or [], overwrite, sign, timestamp, gate, previous, summary or []).issue(
        run, file, policy, settings
    )


def demo(output: Outputs = None, overwrite: Overwrite = False) -> None:
    """Audit a bundled example, and write its certificate.

    The groups are sex and race. Without -o it writes fairreport-demo.html and
    fairreport-demo.pdf.
    """
    from fairreport import api
    from fairreport.cli.outputs import print_written, show_summary
    from fairreport.datasets import adult
    from fairreport.output.writing import check_targets
    from fairreport.results import FORMATS

    targets = output or [Path("fairreport-demo.html"), Path("fairreport-demo.pdf")]
    check_targets(targets, (), FORMATS, overwrite=overwrite)
    result = api.audit(adult.load_adult(), **adult.EXAMPLE_SETTINGS)
    certificate = api.certify(
        result, system=adult.EXAMPLE_SYSTEM, issuer="fairreport demo", period="1994 US census"
    )
    certificate.save(*targets, overwrite=overwrite)
    show_summary(certificate)
    print(f"\nData: {adult.CREDIT}")
    print_written(targets)

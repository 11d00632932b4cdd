"""fairreport demo"""

from pathlib import Path

from fairreport.cli.files import Overwrite
from fairreport.cli.options import Outputs


def demo(output: Outputs = None, overwrite: Overwrite = False) -> None:
    """Audit a bundled example, and write its certificate.

    The groups are sex and race. Without -o it writes fairreport-demo.html and
    fairreport-demo.pdf.
    """
    from fairreport import api
    from fairreport.cli.outputs import report_written, show_summary
    from fairreport.datasets import adult
    from fairreport.output import check_targets
    from fairreport.results import FORMATS

    targets = output or [Path("fairreport-demo.html"), Path("fairreport-demo.pdf")]
    check_targets(targets, (), FORMATS, overwrite=overwrite)
    found = api.audit(adult.load_adult(), **adult.EXAMPLE_SETTINGS)
    certificate = api.certify(
        found, system=adult.EXAMPLE_SYSTEM, issuer="fairreport demo", period="1994 US census"
    )
    certificate.save(*targets, overwrite=overwrite)
    show_summary(certificate)
    print(f"\nData: {adult.CREDIT}")
    report_written(targets)

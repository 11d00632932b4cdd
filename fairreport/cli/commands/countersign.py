"""fairreport countersign"""

from pathlib import Path
from typing import Annotated

import typer

from fairreport.cli.files import Overwrite
from fairreport.cli.passwords import key_password
from fairreport.cli.signing import Key, Timestamp, warnings_shown


def countersign(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A signed certificate.")],
    key: Key,
    role: Annotated[str, typer.Option(metavar="TEXT", help="What you sign as, such as Approver.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The signed PDF to write.")
    ],
    timestamp: Timestamp = None,
    overwrite: Overwrite = False,
) -> None:
    """Add an approver's signature, and keep the earlier ones.

    It does not judge who signed before you, so run fairreport verify first.

    \b
    For example:
      fairreport countersign signed.pdf --key approver.p12 --role Approver \\
        -o approved.pdf
    """
    from fairreport.cli.outputs import report_written, show_claims
    from fairreport.delivery.signing.pades import approve, to_countersign
    from fairreport.output import check_targets
    from fairreport.results import Certificate

    # Everything else is checked before anyone is asked for a passphrase.
    received = to_countersign(file)
    check_targets([output], [file, Path(key)], (".pdf",), overwrite=overwrite)
    with warnings_shown():
        approve(received, key, role, key_password(key), timestamp, output, overwrite)
    print("Countersigned:")
    show_claims(Certificate(received.record))
    report_written([output])

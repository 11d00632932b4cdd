"""fairreport verify and schema"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.issuing import Overwrite
from fairreport.cli.options import used_flags, with_flags
from fairreport.errors import VerificationError, for_shell, visible
from fairreport.settings.reading import Reading

_STATUSES = {
    "passed": ("passed", "green"),
    "failed": ("FAILED", "bold red"),
    "not checked": ("not checked", "dim"),
}


@with_flags(Reading)
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The certificate to check.")],
    trust: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="The .pem of a signer or authority. Repeat it for several."
        ),
    ] = None,
    trust_timestamps: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The .pem of a timestamp server or of its authority."),
    ] = None,
    trust_policy: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The .pem of the policy's signer or of their authority."),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your copy of the policy, on which it must rest."),
    ] = None,
    crl: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A revocation list. Repeat it for several."),
    ] = None,
    signers: Annotated[
        int, typer.Option(metavar="NUMBER", help="How many trusted people must have signed.")
    ] = 1,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="The audited data, to recompute from. Repeat it for several."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="If verified, save an unsigned copy drawn from the record, in any format.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Check a certificate's signatures, pages, date and numbers.

    Exits 0 if the certificate is genuine and in date, whatever its verdict, and 5 if not.

    \b
    For example:
      fairreport verify certificate.pdf --trust signer.pem --data scores.csv
      fairreport verify certificate.pdf --trust signer.pem -o copy.pdf
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from fairreport.cli.outputs import print_written, show_claims
    from fairreport.delivery import verification
    from fairreport.delivery.checks import CHECK_LABELS
    from fairreport.output.writing import check_targets
    from fairreport.results import FORMATS

    if output:
        check_targets([output], [file], FORMATS, overwrite=overwrite)
    result = verification.verify(
        file,
        trust=trust or (),
        trust_timestamps=trust_timestamps or (),
        trust_policy=trust_policy or (),
        policy=policy,
        crl=crl or (),
        signers=signers,
        data=data or None,
        **used_flags(settings),
    )
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for name, check in result.checks.items():
        message = Text(visible(for_shell(check._marked_message)))
        table.add_row(CHECK_LABELS[name], Text(*_STATUSES[check.status]), message)
    console = Console()
    headline = ("Verified", "bold green") if result.ok else ("NOT VERIFIED", "bold red")
    lines = [Text(*headline)]
    if result.ok and not result.pages:
        hint = "" if output else " Add -o copy.pdf for a copy drawn from the verified record."
        lines.append(Text(f"The pages are NOT confirmed, only the record.{hint}", "bold yellow"))
    console.print(*lines, "", table, sep="\n", width=min(console.width, 100))
    for number, signer in enumerate(result.signers):
        label = "Countersigned by" if number else "Signed by"
        label = label if signer.trusted and result.whole_file else "Unconfirmed signer"
        print(f"\n{label}: {signer.name or 'unknown'}")
        if signer.role:
            print(f"Role, in their words: {signer.role}")
        if signer.time:
            print(f"Signed no later than: {signer.time:%Y-%m-%d %H:%M:%S} UTC")
        if signer.fingerprint:
            print(f"SHA-256 fingerprint:\n{signer.fingerprint}")
    for note in result.notes:
        print(f"\nNote: {note}")
    if result.certificate:
        print("\nThe certificate states:" if result.ok else "\nThe file claims, unverified:")
        show_claims(result.certificate, "Verdict" if result.ok else "Unverified verdict")
    if not (result.ok and result.certificate):
        if output:
            print("\nNo copy was saved, since the certificate is not verified.")
        raise typer.Exit(VerificationError.exit_code)
    if output:
        result.certificate.save(output, overwrite=overwrite)
        print_written([output])
        print("It is an unsigned copy, drawn from the verified record. Keep the signed file too.")


def schema() -> None:
    """Print the JSON Schema of a certificate's JSON."""
    from fairreport.records.loading import json_schema

    print(json.dumps(json_schema(), indent=1))

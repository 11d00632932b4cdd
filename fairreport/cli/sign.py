"""fairreport sign"""

from pathlib import Path
from typing import Annotated

import typer

from fairreport.cli.passwords import secret
from fairreport.errors import visible


def sign(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .pdf, .html or .json certificate.")
    ],
    key: Annotated[Path, typer.Option(metavar="FILE", help="A PKCS#12 key: .p12 or .pfx.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The signed PDF to write.")
    ],
) -> None:
    """Sign a certificate. Its pages are made anew from its record.

    The passphrase comes from FAIRREPORT_KEY_PASSWORD or a prompt.

    \b
    For example:
      fairreport sign certificate.pdf --key signer.p12 -o signed.pdf
    """
    from fairreport import api
    from fairreport.cli.results import report_written
    from fairreport.cli.verify import show_claims
    from fairreport.delivery import signing
    from fairreport.output import check_targets

    certificate = api.load(file)
    check_targets([output.expanduser()], [file.expanduser(), key.expanduser()], (".pdf",))
    signing.sign(certificate, key, password=key_password(key), output=output)
    print("Signed:")
    show_claims(certificate)
    report_written([output])


def key_password(key: Path) -> str | None:
    """Ask for a passphrase only if the key has one."""
    from fairreport.delivery.keys import PASSWORD_VARIABLE, needs_password

    if not needs_password(key):
        return None
    return secret(PASSWORD_VARIABLE, f"The passphrase of {visible(str(key))}")

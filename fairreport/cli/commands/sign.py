"""fairreport keygen, sign and countersign"""

from pathlib import Path
from typing import Annotated

import typer

from fairreport.cli.issuing import Overwrite
from fairreport.cli.signing import Key, Timestamp, key_password, print_warnings, read_secret
from fairreport.errors import InputError, visible


def sign(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A .pdf, .html or .json certificate, or a .toml policy."
        ),
    ],
    key: Key,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The signed PDF to write, or .p7m for a policy."
        ),
    ],
    role: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What you sign as, such as Author.")
    ] = None,
    approvers: Annotated[
        int, typer.Option(metavar="N", help="For how many approvers page one keeps room.")
    ] = 2,
    timestamp: Timestamp = None,
    overwrite: Overwrite = False,
) -> None:
    """Sign a certificate, or a policy before the data are seen.

    A certificate's pages are made anew from its record. The passphrase comes from
    FAIRREPORT_KEY_PASSWORD, and a PIN from FAIRREPORT_KEY_PIN, or else from a prompt.

    \b
    For example:
      fairreport sign certificate.pdf --key signer.p12 -o signed.pdf
      fairreport sign policy.toml --key signer.p12 --timestamp URL -o policy.p7m
    """
    from fairreport import api, delivery
    from fairreport.cli.outputs import print_written, show_claims
    from fairreport.output.writing import check_targets

    if file.suffix.lower() in (".toml", ".p7m") or output.suffix.lower() == ".p7m":
        if role:
            raise InputError("A policy's signature has no role. Leave out --role.")
        if not timestamp:
            raise InputError(
                "A policy is signed with --timestamp URL, since only an authority's date can show "
                "that it came first. Without one, lodge the policy file with whoever will verify."
            )
        _sign_policy(file, key, output, timestamp, overwrite)
        return
    certificate = api.load(file)
    check_targets([output], [*certificate._inputs, Path(key)], (".pdf",), overwrite=overwrite)
    password = key_password(key)
    with print_warnings():
        delivery.sign(
            certificate,
            key,
            password=password,
            role=role,
            approvers=approvers,
            timestamp=timestamp,
            output=output,
            overwrite=overwrite,
        )
    print("Signed:")
    show_claims(certificate)
    print_written([output])


def _sign_policy(file: Path, key: str, output: Path, timestamp: str, overwrite: bool) -> None:
    from fairreport.delivery.signing import read_policy_to_sign, sign_policy
    from fairreport.output.writing import check_targets
    from fairreport.settings.signed_policy import read_signed_policy

    read_policy_to_sign(file)
    check_targets([output], [file, Path(key)], (".p7m",), overwrite=overwrite)
    content = sign_policy(
        file,
        key,
        timestamp=timestamp,
        password=key_password(key),
        output=output,
        overwrite=overwrite,
    )
    signed, name = read_signed_policy(content, ""), visible(str(output))
    print(f"Signed by {signed.signer}.")
    print(f"Timestamped by {signed.authority} at {signed.time:%Y-%m-%d %H:%M:%S} UTC.")
    print(f"Policy digest: {signed.digest}")
    print(f"\nWrote {name}. Audit with --policy {name}, and the certificate will cite it.")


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
    from fairreport.cli.outputs import print_written, show_claims
    from fairreport.delivery.signing import countersign_checked_pdf, read_pdf_to_countersign
    from fairreport.output.writing import check_targets
    from fairreport.results import Certificate

    # Everything else is checked before anyone is asked for a passphrase.
    received = read_pdf_to_countersign(file)
    check_targets([output], [file, Path(key)], (".pdf",), overwrite=overwrite)
    with print_warnings():
        countersign_checked_pdf(
            received, key, role, key_password(key), timestamp, output, overwrite
        )
    print("Countersigned:")
    show_claims(Certificate(received.record))
    print_written([output])


def keygen(
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The signer, as recipients will see it.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The .p12 key. A .pem is written beside it."
        ),
    ],
    days: Annotated[int, typer.Option(metavar="NUMBER", help="How long the key lasts.")] = 1825,
) -> None:
    """Make a key for signing certificates.

    The passphrase comes from FAIRREPORT_KEY_PASSWORD or a prompt.

    \b
    For example:
      fairreport keygen --name "Model Risk" -o signer.p12
    """
    from fairreport.delivery import keys
    from fairreport.delivery.signers import fingerprint_of
    from fairreport.delivery.trust import read_trusted

    keys.check_keygen_arguments(name, output, days)
    password = read_secret(keys.PASSWORD_VARIABLE, "A passphrase for the new key", confirm=True)
    key, pem = keys.keygen(name, output, password=password, days=days)
    (signer,) = read_trusted(pem)
    warning = "" if password else " It has no passphrase."
    print(f"Wrote {visible(str(key))}, the key. Keep it to yourself.{warning}")
    print(f"Wrote {visible(str(pem))}. Give it to those who will verify your certificates.")
    print(f"\nThe key expires on {signer.not_valid_after_utc.date()}. Its SHA-256 fingerprint is")
    print(fingerprint_of(signer))

"""fairreport send"""

import datetime
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.issuing import Overwrite
from fairreport.cli.options import text_option
from fairreport.errors import quoted, visible

_MESSAGE, _SERVER = "Message", "Server"


def _address(flag: str, help_text: str) -> Any:
    return typer.Option(flag, metavar="ADDRESS", help=help_text, rich_help_panel=_MESSAGE)


def _server(help_text: str, metavar: str) -> Any:
    return text_option(help_text, metavar, _SERVER)


def send(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The certificate's PDF.")],
    to: Annotated[list[str], _address("--to", "A recipient. Repeat it for several.")],
    sender: Annotated[str, _address("--from", "The sender.")],
    cc: Annotated[list[str] | None, _address("--cc", "Who gets a copy.")] = None,
    bcc: Annotated[list[str] | None, _address("--bcc", "Who gets a hidden copy.")] = None,
    subject: Annotated[
        str | None, text_option("Default: the verdict and the system.", heading=_MESSAGE)
    ] = None,
    eml: Annotated[
        Path | None,
        text_option(
            "Write a draft for Outlook or Thunderbird, and send nothing.", "FILE", _MESSAGE
        ),
    ] = None,
    overwrite: Overwrite = False,
    smtp_host: Annotated[
        str | None, _server("The mail server. Default: FAIRREPORT_SMTP_HOST.", "HOST")
    ] = None,
    smtp_port: Annotated[
        int | None,
        _server("Default: FAIRREPORT_SMTP_PORT, or else 587 (465 for tls, 25 for none).", "PORT"),
    ] = None,
    smtp_user: Annotated[
        str | None,
        _server(
            "Default: FAIRREPORT_SMTP_USER. The password comes from FAIRREPORT_SMTP_PASSWORD "
            "or a prompt, unless FAIRREPORT_SMTP_TOKEN holds an OAuth access token.",
            "USER",
        ),
    ] = None,
    security: Annotated[
        str | None,
        _server(
            "starttls, tls, or none for plain text without a login. "
            "Default: tls on port 465, or else starttls.",
            "KIND",
        ),
    ] = None,
    ca_file: Annotated[
        Path | None, _server("Trust this authority (PEM) in place of the system's.", "FILE")
    ] = None,
    timeout: Annotated[float, _server("How long to wait at each step.", "SECONDS")] = 30,
) -> None:
    """Email a certificate, with its verdict in the message.

    \b
    For example:
      fairreport send certificate.pdf --to audit@example.org \\
        --from risk@example.org --smtp-host smtp.example.org --smtp-user risk
    """
    from fairreport.cli.signing import read_secret
    from fairreport.delivery.mail import compose_message, draft, read_attachment, read_parties
    from fairreport.delivery.smtp import (
        PASSWORD_VARIABLE,
        TOKEN_VARIABLE,
        choose_relay,
        login_for,
        transmit,
    )

    # Everything else is checked before anyone is asked for a password.
    parties, enclosure = read_parties(sender, to, cc or (), bcc or ()), read_attachment(file)
    if not enclosure.signed:
        _warn(
            f"{quoted(file)} is not signed, so its recipients cannot check who issued it. "
            "To sign it, use fairreport sign."
        )
    if enclosure.record.valid_until < datetime.date.today():
        _warn(f"{quoted(file)} was valid only until {enclosure.record.valid_until}.")
    if eml:
        draft(
            file,
            eml,
            to=to,
            sender=sender,
            cc=cc or (),
            bcc=bcc or (),
            subject=subject,
            overwrite=overwrite,
        )
        print(f"Wrote {visible(str(eml))}. Nothing was sent: open it in your mail program.")
        return
    message = compose_message(enclosure, parties, subject)
    relay = choose_relay(smtp_host, smtp_port, smtp_user, security, ca_file, timeout)
    prompt = f"Password of {quoted(relay.user)} at {relay.host}"
    asks = relay.user and not os.environ.get(TOKEN_VARIABLE)
    login = login_for(relay, read_secret(PASSWORD_VARIABLE, prompt) if asks else None)
    accepted = transmit(relay, login, parties.sender.address, parties.recipients, message)
    print(f"Sent {enclosure.name} to {', '.join(accepted)}")


def _warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)

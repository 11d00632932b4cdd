"""Emailing a certificate, or writing the email as a draft."""

from pathlib import Path

from fairreport.delivery.mail.addresses import Addresses, read_parties
from fairreport.delivery.mail.enclosure import read_enclosure
from fairreport.delivery.mail.message import compose
from fairreport.delivery.mail.relay import choose_relay, login_for
from fairreport.delivery.mail.smtp import transmit
from fairreport.output import StrPath, check_targets, write_files


def send(
    pdf: StrPath | bytes,
    *,
    to: Addresses,
    sender: str,
    cc: Addresses = (),
    bcc: Addresses = (),
    subject: str | None = None,
    smtp_host: str | None = None,
    smtp_port: int | None = None,
    smtp_user: str | None = None,
    password: str | None = None,
    token: str | None = None,
    security: str | None = None,
    ca_file: StrPath | None = None,
    timeout: float = 30,
) -> tuple[str, ...]:
    """Email a certificate's PDF, given as a path or as bytes, and return the accepted addresses.

    `token` is an OAuth access token, in place of a password. Unset settings come from
    FAIRREPORT_SMTP_HOST, _PORT, _USER, _PASSWORD and _TOKEN. `security` is "starttls", "tls" (the
    default on port 465) or "none", which allows no login. `ca_file` holds the authorities to trust
    in place of the system's. `timeout` is in seconds, for each step.

    Raises DeliveryError unless the server accepts the message for every recipient. Its `accepted`
    and `refused` say for whom it did, and for whom it would not.
    """
    parties = read_parties(sender, to, cc, bcc)
    message = compose(read_enclosure(pdf), parties, subject)
    relay = choose_relay(smtp_host, smtp_port, smtp_user, security, ca_file, timeout)
    login = login_for(relay, password, token)
    return transmit(relay, login, parties.sender.address, parties.recipients, message)


def draft(
    pdf: StrPath | bytes,
    path: StrPath,
    *,
    to: Addresses,
    sender: str,
    cc: Addresses = (),
    bcc: Addresses = (),
    subject: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the message of `send` as an unsent .eml file, to be sent from a mail program.

    A file that fairreport did not write, or that is changed or read-only, is replaced only with
    `overwrite`.
    """
    target, enclosure = Path(path).expanduser(), read_enclosure(pdf)
    check_targets([target], enclosure.paths, [".eml"], overwrite=overwrite)
    message = compose(enclosure, read_parties(sender, to, cc, bcc), subject, unsent=True)
    write_files({target: message}, enclosure.paths, overwrite=overwrite)
    return target

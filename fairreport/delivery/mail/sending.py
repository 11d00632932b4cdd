"""Emailing a certificate, or writing the email as a draft."""

from pathlib import Path

from fairreport.delivery.mail.addresses import Addresses, read_parties
from fairreport.delivery.mail.enclosure import read_enclosure
from fairreport.delivery.mail.message import compose
from fairreport.delivery.mail.relay import choose_relay, login_for
from fairreport.delivery.mail.smtp import transmit
from fairreport.keywords import checks_keywords
from fairreport.output import StrPath, check_targets, write_files


@checks_keywords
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
    """Email a certificate's PDF.

    Parameters
    ----------
    pdf : path or bytes
        The certificate's PDF.
    to : str or sequence of str
        The recipients.
    sender : str
        The address that the message is from.
    cc, bcc : str or sequence of str, optional
        Who gets a copy, and who gets a blind copy.
    subject : str, optional
        In place of the subject that is made from the certificate.
    smtp_host, smtp_port, smtp_user : optional
        The mail server and the login. By default, FAIRREPORT_SMTP_HOST, _PORT and _USER.
    password : str, optional
        By default, FAIRREPORT_SMTP_PASSWORD.
    token : str, optional
        An OAuth access token, in place of a password. By default, FAIRREPORT_SMTP_TOKEN.
    security : str, optional
        "starttls", "tls" (the default on port 465) or "none", which allows no login.
    ca_file : path, optional
        The authorities to trust in place of the system's.
    timeout : float, default 30
        In seconds, for each step.

    Returns
    -------
    tuple of str
        The accepted addresses.

    Raises
    ------
    DeliveryError
        Unless the server accepts the message for every recipient. Its `accepted` and `refused` say
        for whom it did, and for whom it would not.

    Examples
    --------
    >>> send("signed.pdf", to="audit@example.org", sender="risk@example.org")  # doctest: +SKIP
    """
    parties = read_parties(sender, to, cc, bcc)
    message = compose(read_enclosure(pdf), parties, subject)
    relay = choose_relay(smtp_host, smtp_port, smtp_user, security, ca_file, timeout)
    login = login_for(relay, password, token)
    return transmit(relay, login, parties.sender.address, parties.recipients, message)


@checks_keywords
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

    Parameters
    ----------
    pdf : path or bytes
        The certificate's PDF.
    path : path
        A file that ends in .eml.
    to : str or sequence of str
        The recipients.
    sender : str
        The address that the message is from.
    cc, bcc : str or sequence of str, optional
        Who gets a copy, and who gets a blind copy.
    subject : str, optional
        In place of the subject that is made from the certificate.
    overwrite : bool, default False
        Replace a file that fairreport did not write, or that is changed or read-only.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> draft(  # doctest: +SKIP
    ...     "signed.pdf", "mail.eml", to="audit@example.org", sender="risk@example.org"
    ... )
    """
    target, enclosure = Path(path).expanduser(), read_enclosure(pdf)
    check_targets([target], enclosure.paths, [".eml"], overwrite=overwrite)
    message = compose(enclosure, read_parties(sender, to, cc, bcc), subject, unsent=True)
    write_files({target: message}, enclosure.paths, overwrite=overwrite)
    return target

"""Emailing a certificate: the addresses, the letter, and sending or drafting it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email import policy, utils
from email.header import Header
from email.message import EmailMessage
from pathlib import Path

from email_validator import EmailNotValidError, validate_email

from fairreport.delivery.signers import count_people
from fairreport.delivery.smtp import choose_relay, login_for, transmit
from fairreport.delivery.tampering import read_checked_pdf
from fairreport.errors import InputError, quoted, visible
from fairreport.keywords import checks_keywords
from fairreport.output.writing import StrPath, check_targets, write_files
from fairreport.records.certificate import CertificateRecord
from fairreport.report.build import build_document
from fairreport.report.document import Document
from fairreport.report.wording.translation import Phrase, join_sentences, say, use_language
from fairreport.report.writers.html import environment

Addresses = str | Iterable[str]

# email-validator refuses domains that work in-house (corp.local), and bare names such as J. Doe.
_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_DOMAIN = re.compile(rf"{_LABEL}(\.{_LABEL})*")
# Commas and semicolons divide a list, except inside quotes.
_ENTRY = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^,;])+')
_NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\]|\\.)*)" *|(?P<bare>[^"<>@]*))<(?P<address>[^<>]*)>')
_LONGEST_ADDRESS = 254
_ADDRESS_HINT = 'Write it as risk@example.org or as "Risk, Europe" <risk@example.org>.'

_LONGEST_STEM = 100

_ATTACHED = Phrase(
    "The certificate is attached as {name}. Read it before you decide: it also says who was left "
    "out and what was not tested."
)
_SIGNED = Phrase(
    "The PDF carries a digital signature. This email and the names printed in the PDF prove "
    "nothing: only one of these checks does. First get the issuer’s key file, signer.pem, by a "
    "route that you trust, and not from this email."
)
_IN_READER = Phrase(
    "Add signer.pem to Reader’s trusted certificates, and open the Signatures panel. It must say "
    "that the signature is valid. An unknown signer could be anyone."
)
_IN_PANEL = Phrase(
    "Run “{panel}”. Under “{tab}”, open “{section}”, and choose the PDF and signer.pem."
)
_AFTER_SIGNED = Phrase("If you have the audited data, add --data FILE to recompute every number.")
_COUNTERSIGNED = Phrase(
    "This command also checks each approver. Get their .pem files in the same way."
)
_TIMESTAMPED = Phrase("The file tsa.pem comes from the timestamp authority.")
_SIGNED_POLICY = Phrase(
    "The file policy-signer.pem comes from whoever signed the audit’s policy. If you hold that "
    "policy, add --policy FILE to check that it is the same."
)
_UNSIGNED = Phrase(
    "The PDF is not signed, so nothing shows who issued it or that it is unchanged. Ask the "
    "issuer for a signed copy. If you have the audited data, you can still recompute its numbers:"
)
_AFTER_UNSIGNED = Phrase(
    "This tells you whether the numbers match. It still says NOT VERIFIED, because nobody signed."
)

# Headers with users' text are encoded here and written as they stand. Left to itself, the email
# package decodes "=?utf-8?q?=0A?=" into a real line break, and drops quotes when it folds a name.
_EMAIL_POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit")
_LONGEST_PLAIN = 900


@dataclass(frozen=True)
class Mailbox:
    """A display name and an email address."""

    name: str
    address: str
    """In ASCII, as a server takes it."""


@dataclass(frozen=True)
class Parties:
    """The sender and the recipients of a message."""

    sender: Mailbox
    to: tuple[Mailbox, ...]
    cc: tuple[Mailbox, ...]
    bcc: tuple[Mailbox, ...]

    @property
    def recipients(self) -> tuple[str, ...]:
        """All addresses to deliver to, without repeats."""
        return tuple(dict.fromkeys(mailbox.address for mailbox in (*self.to, *self.cc, *self.bcc)))


def read_parties(sender: str, to: Addresses, cc: Addresses, bcc: Addresses) -> Parties:
    """Parse and check the sender's and the recipients' addresses."""
    senders = _parse_mailboxes(sender, "From")
    if len(senders) != 1:
        raise InputError(f"From takes one address, and {len(senders)} were given. {_ADDRESS_HINT}")
    parties = Parties(
        senders[0],
        _parse_mailboxes(to, "To"),
        _parse_mailboxes(cc, "Cc"),
        _parse_mailboxes(bcc, "Bcc"),
    )
    if not parties.to:
        raise InputError(f"To needs at least one address. {_ADDRESS_HINT}")
    return parties


def _parse_mailboxes(given: object, field: str) -> tuple[Mailbox, ...]:
    """Parse the addresses of one header, given as a string or as several."""
    if given is None:
        return ()
    texts = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    mailboxes: list[Mailbox] = []
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"{field} takes addresses as text, not a {type(text).__name__}.")
        if visible(text) != text:
            raise InputError(
                f"The {field} address {quoted(text)} has a line break or a control character in "
                f"it. {_ADDRESS_HINT}"
            )
        entries = filter(None, map(str.strip, _ENTRY.findall(text)))
        mailboxes.extend(_parse_mailbox(entry, field) for entry in entries)
    return tuple(mailboxes)


def _parse_mailbox(entry: str, field: str) -> Mailbox:
    """Parse one address, with or without a display name."""
    name, address = "", entry
    if named := _NAMED.fullmatch(entry):
        name = named["bare"] or re.sub(r"\\(.)", r"\1", named["quoted"] or "")
        address = named["address"].strip()
    local, at_sign, domain = address.rpartition("@")
    if at_sign and not local.isascii() and " " not in local:
        raise InputError(
            f"The {field} address {quoted(entry)} has characters outside ASCII before the @, "
            "which many servers refuse. Use another address of the same mailbox."
        )
    domain = _ascii_domain(domain)
    address = f"{local}@{domain}"
    refusal = f"{quoted(entry)} in {field} is not an email address."
    too_long = max(len(address), len(name)) > _LONGEST_ADDRESS
    # Some programs decode "=?...?=" even here, and would show another address.
    if "=?" in local or not at_sign or not _DOMAIN.fullmatch(domain) or too_long:
        raise InputError(f"{refusal} {_ADDRESS_HINT}")
    try:
        # The domain was checked above, so the shortest possible one stands in for it.
        validate_email(f"{local}@x", check_deliverability=False, globally_deliverable=False)
    except EmailNotValidError as error:
        raise InputError(f"{refusal} {error} {_ADDRESS_HINT}") from None
    return Mailbox(name.strip(), address)


def _ascii_domain(domain: str) -> str:
    """Encode a domain as ASCII (IDNA). Return an empty string if it has no such form."""
    domain = unicodedata.normalize("NFC", domain.lower())
    if domain.isascii():
        return domain
    try:
        encoded = domain.encode("idna")
        restored = encoded.decode("idna")
    except UnicodeError:
        return ""
    # Python follows the older rules, which turn "ß" into "ss": another owner's domain.
    if restored != domain:
        raise InputError(f"The domain {quoted(domain)} is ambiguous. Give its xn-- form.")
    return encoded.decode()


@dataclass(frozen=True)
class Attachment:
    """The PDF to attach, and what the message needs to know about it."""

    content: bytes
    name: str
    record: CertificateRecord
    signers: int
    """How many different people signed."""
    paths: tuple[Path, ...]
    """The file that it came from, if any."""
    timestamped: bool = False

    @property
    def signed(self) -> bool:
        return self.signers > 0


def read_attachment(pdf: StrPath | bytes) -> Attachment:
    """Read the PDF to attach, refusing one that would fail verification."""
    received = read_checked_pdf(pdf)
    name = _safe_file_name(
        received.paths[0].name if received.paths else f"certificate-{received.record.serial}"
    )
    signers = count_people(
        signature.signed.signer for signature in received.signatures if signature.signed
    )
    timestamped = any(signature.stamp for signature in received.signatures)
    return Attachment(received.content, name, received.record, signers, received.paths, timestamped)


def _safe_file_name(name: str) -> str:
    """Make a file name safe for a header, a quoted shell argument and any file system."""
    stem = name[:-4] if name.lower().endswith(".pdf") else name
    kept = (
        char if visible(char) == char and char not in '<>:"/\\|?*$`!%' else "_" for char in stem
    )
    return f"{''.join(kept)[:_LONGEST_STEM].lstrip(' .-') or 'certificate'}.pdf"


@dataclass(frozen=True)
class Letter:
    """The text of the email, as its templates read it."""

    document: Document
    attached: str
    advice: str
    checks: tuple[tuple[str, str], ...]
    """Where and how to check a signed file. The last way leads into the command."""
    command: str
    afterword: str
    language: str | None

    @property
    def subject(self) -> str:
        # The verdict leads, so that no system's name can push it out of sight or pose as it.
        verdict, title = self.document.banner.badge.word, self.document.title
        with use_language(self.language):
            return say(
                "{verdict}: certificate of disparity audit for {title}",
                verdict=verdict,
                title=title,
            )

    def render(self, suffix: str) -> str:
        """Fill in the "txt" or the "html" template."""
        template = environment().get_template(f"email/message.{suffix}")
        with use_language(self.language):
            return template.render(letter=self, document=self.document)


def write_letter(enclosure: Attachment) -> Letter:
    """Word the email in the certificate's language, with the command that verifies it."""
    name, signed = enclosure.name, enclosure.signed
    argument = name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"'
    with use_language(enclosure.record.language):
        steps = _verify_flags(enclosure) if signed else [("--data FILE", _AFTER_UNSIGNED())]
        flags, remarks = zip(*steps, strict=True)
        return Letter(
            document=build_document(enclosure.record),
            attached=_ATTACHED(name=name),
            advice=_SIGNED() if signed else _UNSIGNED(),
            checks=_ways_to_check() if signed else (),
            command=f"fairreport verify {argument} {join_sentences(*flags)}",
            afterword=join_sentences(*remarks),
            language=enclosure.record.language,
        )


def _ways_to_check() -> tuple[tuple[str, str], ...]:
    # The panel is in English, whatever the certificate's language.
    section = "Verify a certificate that you received"
    return (
        (say("In Adobe Reader."), _IN_READER()),
        (say("In a browser."), _IN_PANEL(panel="fairreport panel", tab="Issue", section=section)),
        (say("On the command line."), say("Run:")),
    )


def _verify_flags(enclosure: Attachment) -> Iterator[tuple[str, str]]:
    """Yield each flag that `fairreport verify` needs for a signed file, with a remark on it."""
    yield "--trust signer.pem", ""
    if (count := enclosure.signers) > 1:
        names = ["approver"] if count == 2 else [f"approver-{number}" for number in range(1, count)]
        keys = (f"--trust {name}.pem" for name in names)
        yield join_sentences(*keys, f"--signers {count}"), _COUNTERSIGNED()
    cites_policy = any(audit.signed_policy for audit in enclosure.record.audits)
    if enclosure.timestamped or cites_policy:
        yield "--trust-timestamps tsa.pem", _TIMESTAMPED()
    if cites_policy:
        yield "--trust-policy policy-signer.pem", _SIGNED_POLICY()
    yield "", _AFTER_SIGNED()


def compose_message(
    enclosure: Attachment, parties: Parties, subject: str | None, *, unsent: bool = False
) -> bytes:
    """Build the MIME message, with the PDF attached. With `unsent`, build it as a draft."""
    if not isinstance(subject, str | None):
        raise InputError(f"The subject is a {type(subject).__name__}. Give it as text.")
    letter = write_letter(enclosure)
    message = EmailMessage(_EMAIL_POLICY)
    fields = {"From": (parties.sender,), "To": parties.to, "Cc": parties.cc}
    if unsent:
        # The mail program needs these, and removes them when it sends the draft.
        fields["Bcc"] = parties.bcc
        message["X-Unsent"] = "1"
    else:
        message["Date"] = utils.formatdate(localtime=True)
        # The default domain would give away the name of this machine.
        domain = parties.sender.address.rpartition("@")[2]
        message.set_raw("Message-ID", utils.make_msgid(domain=domain))
    for field, mailboxes in fields.items():
        if mailboxes:
            message.set_raw(
                field, ",\n ".join(_format_mailbox(mailbox, field) for mailbox in mailboxes)
            )
    line = visible(" ".join((subject or "").split())) or letter.subject
    message.set_raw("Subject", line if _is_plain(line) else _encode_header(line, "Subject"))
    message.set_content(letter.render("txt"), cte="quoted-printable")
    message.add_alternative(letter.render("html"), subtype="html", cte="quoted-printable")
    message.add_attachment(
        enclosure.content, maintype="application", subtype="pdf", filename=enclosure.name
    )
    return message.as_bytes()


def _format_mailbox(mailbox: Mailbox, field: str) -> str:
    if not mailbox.name:
        return mailbox.address
    if _is_plain(mailbox.name):
        return utils.formataddr((mailbox.name, mailbox.address))
    return f"{_encode_header(mailbox.name, field)}\n <{mailbox.address}>"


def _is_plain(text: str) -> bool:
    """Tell whether text can stand in a header without being encoded."""
    return bool(re.fullmatch("[ -~]*", text)) and "=?" not in text and len(text) <= _LONGEST_PLAIN


def _encode_header(text: str, field: str) -> str:
    """Encode a header's text by RFC 2047."""
    return Header(text, "utf-8", maxlinelen=76, header_name=field).encode()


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
    message = compose_message(read_attachment(pdf), parties, subject)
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
    target, enclosure = Path(path).expanduser(), read_attachment(pdf)
    check_targets([target], enclosure.paths, [".eml"], overwrite=overwrite)
    message = compose_message(enclosure, read_parties(sender, to, cc, bcc), subject, unsent=True)
    write_files({target: message}, enclosure.paths, overwrite=overwrite)
    return target

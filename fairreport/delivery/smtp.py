"""Choosing a mail server and sending a message by SMTP. A failure says what was sent."""

import base64
import contextlib
import os
import re
import smtplib
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairreport.errors import DeliveryError, InputError, option, outside_the_panel, quoted, visible
from fairreport.output.writing import StrPath

PASSWORD_VARIABLE = "FAIRREPORT_SMTP_PASSWORD"
TOKEN_VARIABLE = "FAIRREPORT_SMTP_TOKEN"
_USUAL_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_LONGEST_WAIT = 86_400

Reply = tuple[int, bytes | str]
_LONGEST_REPLY = 300
_CLOSING, _LOGIN_REQUIRED = 421, 530
_PASSWORDS_OFF = re.compile(r"\b5\.7\.30\b|basic authentication is (disabled|not supported)", re.I)
_USE_A_TOKEN = outside_the_panel(
    f"Set {TOKEN_VARIABLE} to an OAuth access token, or write a draft for your mail program.",
    f"Get an OAuth access token, and tick {option('is_token')}.",
)
_NO_PASSWORDS = f"It takes no passwords, and no app passwords either. {_USE_A_TOKEN}"
# OpenSSL's codes for what only its strict mode refuses, such as a missing key identifier.
_STRICT_ONLY_CODES = {78, *range(80, 95)}


@dataclass(frozen=True)
class Relay:
    """A mail server, and how to connect to it."""

    host: str
    port: int
    security: str
    user: str | None
    timeout: float
    context: ssl.SSLContext = field(repr=False)

    def __str__(self) -> str:
        return f"{quoted(self.host)} (port {self.port})"


@dataclass(frozen=True, repr=False)
class Login:
    """A user with a password or an OAuth token."""

    user: str
    secret: str
    is_token: bool


def choose_relay(
    host: str | None,
    port: int | str | None,
    user: str | None,
    security: str | None,
    ca_file: StrPath | None,
    timeout: float,
) -> Relay:
    """Check the server's settings, taking those that are not given from the environment."""
    name = _check_host(host or os.environ.get("FAIRREPORT_SMTP_HOST"))
    number = _parse_port(os.environ.get("FAIRREPORT_SMTP_PORT") if port in (None, "") else port)
    if user is None:
        user = os.environ.get("FAIRREPORT_SMTP_USER")
    if security is None:
        security = "tls" if number == _USUAL_PORTS["tls"] else "starttls"
    if not isinstance(security, str) or security not in _USUAL_PORTS:
        raise InputError(
            f"{option('security')} cannot be {quoted(security)}. Use starttls, tls or none."
        )
    if security == "none" and user:
        raise InputError(
            "A password or token is never sent without encryption. "
            f"Drop {option('security', 'none')}, or drop {option('smtp_user')}"
            f"{outside_the_panel(' and FAIRREPORT_SMTP_USER')}."
        )
    if security == "none" and ca_file:
        raise InputError(
            f"{option('ca_file')} has no effect with {option('security', 'none')}. Drop one."
        )
    if not (isinstance(timeout, int | float) and 0 < timeout <= _LONGEST_WAIT):
        raise InputError(
            f"{option('timeout')} cannot be {quoted(timeout)}. "
            f"Give seconds, above 0 and at most {_LONGEST_WAIT:,}."
        )
    number = number or _USUAL_PORTS[security]
    return Relay(name, number, security, user or None, timeout, _tls_context(ca_file))


def login_for(relay: Relay, password: str | None, token: str | None = None) -> Login | None:
    """Choose the credentials for a server, or None if it has no user.

    An argument comes before a variable, and the token's variable before the password's.
    """
    if password and token:
        raise InputError("Both a password and a token were given. Drop one.")
    if not relay.user:
        kind = "token" if token else "password"
        if (password or token) and relay.security == "none":
            raise InputError(f"A {kind} is never sent without encryption. Use starttls or tls.")
        if password or token:
            raise InputError(f"A {kind} was given without a user. Add {option('smtp_user')}.")
        return None
    if not password and (token := token or os.environ.get(TOKEN_VARIABLE)):
        if not isinstance(token, str) or not re.fullmatch("[!-~]+", token.strip()):
            raise InputError(
                "The token has a space or a character outside ASCII in it. Give the access token "
                'alone, without "Bearer" or the JSON around it.'
            )
        login = Login(relay.user, token.strip(), is_token=True)
    elif password := os.environ.get(PASSWORD_VARIABLE) if password is None else password:
        login = Login(relay.user, password, is_token=False)
    else:
        fix = outside_the_panel(
            f"Set {PASSWORD_VARIABLE}, or {TOKEN_VARIABLE} to an OAuth access token.",
            f"Type it under {option('password')}.",
        )
        raise InputError(f"There is no password for {quoted(relay.user)}. {fix}")
    if not all(
        isinstance(text, str) and visible(text) == text for text in (login.user, login.secret)
    ):
        raise InputError(
            "The user and the password must be text without line breaks or control characters."
        )
    return login


def _check_host(host: str | None) -> str:
    if not host:
        raise InputError(
            f"No mail server is set. Give {option('smtp_host')}"
            f"{outside_the_panel(' or set FAIRREPORT_SMTP_HOST')}. "
            "Without a server, write a draft for your mail program instead."
        )
    name = str(host).strip()
    if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,}", name):
        raise InputError(
            f"{quoted(host)} is not the name of a mail server. Give the name alone, such as "
            f"smtp.example.org, and any port as {option('smtp_port')}."
        )
    return name


def _parse_port(port: int | str | None) -> int | None:
    if port in (None, ""):
        return None
    text = str(port).strip()
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 2**16):
        raise InputError(
            f"The port cannot be {quoted(port)}. Give {option('smtp_port')}"
            f"{outside_the_panel(' or FAIRREPORT_SMTP_PORT')} as a number such as 587."
        )
    return int(text)


def _tls_context(ca_file: StrPath | None) -> ssl.SSLContext:
    # Without a context of ours, smtplib accepts any certificate.
    if not ca_file:
        return ssl.create_default_context()
    try:
        return ssl.create_default_context(cafile=Path(ca_file).expanduser())
    except ssl.SSLError:
        raise InputError(
            f"{quoted(ca_file)} holds no certificate. Give the authority's certificate as PEM."
        ) from None
    except OSError as error:
        raise InputError(
            f"{quoted(ca_file)} cannot be read: {error.strerror}. Check the path."
        ) from None


class _DeclinedError(Exception):
    """The server answered, and the message certainly did not go."""


@dataclass
class _Progress:
    """How far the sending got, so that an error can say who may have the message."""

    accepted: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    data_started: bool = False


def transmit(
    relay: Relay, login: Login | None, sender: str, recipients: Sequence[str], message: bytes
) -> tuple[str, ...]:
    """Send a message, and return the accepted addresses. Raise unless all were accepted."""
    progress = _Progress()
    try:
        with contextlib.closing(_connect(relay)) as client:
            _greet(client, relay)
            if login:
                (_log_in_with_token if login.is_token else _log_in_with_password)(
                    client, relay, login
                )
            _send_envelope(client, relay, sender, recipients, progress)
            _send_data(client, relay, message, progress)
            # The message is accepted, and a failed goodbye does not undo that.
            with contextlib.suppress(OSError):
                client.quit()
    except _DeclinedError as error:
        problem = f"{error} Nothing was sent."
    except (OSError, UnicodeError) as error:
        problem = f"{_describe_error(error, relay, progress)} {_describe_delivery(progress)}"
    else:
        if not progress.refused:
            return tuple(progress.accepted)
        raise DeliveryError(
            f"The message was sent to {', '.join(progress.accepted)}, but not to everyone. "
            f"Send it again only to those refused.{_refusals(progress)}",
            refused=progress.refused,
            accepted=progress.accepted,
        )
    raise DeliveryError(problem + _refusals(progress), refused=progress.refused)


def _connect(relay: Relay) -> smtplib.SMTP:
    # Without a local name, smtplib looks one up in DNS, and that has no time-out.
    if relay.security == "tls":
        return smtplib.SMTP_SSL(
            relay.host, relay.port, "localhost", timeout=relay.timeout, context=relay.context
        )
    return smtplib.SMTP(relay.host, relay.port, "localhost", timeout=relay.timeout)


def _greet(client: smtplib.SMTP, relay: Relay) -> None:
    """Send EHLO, and start TLS if the server is to use STARTTLS."""
    if client.sock:
        address = client.sock.getsockname()[0]
        client.local_hostname = f"[IPv6:{address}]" if ":" in address else f"[{address}]"
    client.ehlo_or_helo_if_needed()
    if relay.security != "starttls":
        return
    if not client.has_extn("starttls"):
        raise _DeclinedError(
            f"The server {relay} does not offer STARTTLS. Use its encrypted port or, for a relay "
            f"that you trust and that needs no login, {option('security', 'none')}."
        )
    client.starttls(context=relay.context)
    client.ehlo_or_helo_if_needed()


def _log_in_with_password(client: smtplib.SMTP, relay: Relay, login: Login) -> None:
    """Log in with a password, by AUTH PLAIN or AUTH LOGIN."""
    user, password = login.user, login.secret
    # SMTP.login and SMTP.auth take only ASCII, and login sends a wrong password twice.
    offered = client.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in offered:
        reply = client.docmd("AUTH", "PLAIN " + _base64(f"\0{user}\0{password}"))
    elif "LOGIN" in offered:
        reply = client.docmd("AUTH", "LOGIN")
        for answer in (user, password):
            if reply[0] == 334:
                reply = client.docmd(_base64(answer))
    elif "XOAUTH2" in offered:
        raise _DeclinedError(f"The server {relay} offers no login by password. {_USE_A_TOKEN}")
    else:
        raise _DeclinedError(
            f"The server {relay} offers no login by password. Drop {option('smtp_user')}"
            f"{outside_the_panel(' and FAIRREPORT_SMTP_USER')}, or write a draft for your mail "
            "program."
        )
    if reply[0] != 235:
        fix = "Check the user and the password. Some providers require an app password."
        if _PASSWORDS_OFF.search(_reply_text(reply)):
            fix = _NO_PASSWORDS
        raise _DeclinedError(
            f"The server {relay} refused the login of {quoted(user)} ({_reply_text(reply)}). {fix}"
        )


def _log_in_with_token(client: smtplib.SMTP, relay: Relay, login: Login) -> None:
    """Log in with an OAuth token, by AUTH XOAUTH2."""
    if "XOAUTH2" not in client.esmtp_features.get("auth", "").upper().split():
        raise _DeclinedError(
            f"The server {relay} offers no login by OAuth token (XOAUTH2). Give a password"
            f"{outside_the_panel(f', and neither a token nor {TOKEN_VARIABLE}')}."
        )
    # A token can be longer than a command may be, so it follows on a line of its own.
    reply = client.docmd("AUTH", "XOAUTH2")
    if reply[0] == 334:
        reply = client.docmd(_base64(f"user={login.user}\1auth=Bearer {login.secret}\1\1"))
    if reply[0] == 334:  # The server has sent details of its refusal, and waits for an empty line.
        reply = client.docmd("")
    if reply[0] != 235:
        raise _DeclinedError(
            f"The server {relay} refused the token of {quoted(login.user)} ({_reply_text(reply)}). "
            "Tokens expire quickly, so get a new one. It must be for sending by SMTP as this "
            "user, and the mailbox must allow SMTP login."
        )


def _send_envelope(
    client: smtplib.SMTP, relay: Relay, sender: str, recipients: Sequence[str], progress: _Progress
) -> None:
    """Send MAIL FROM and each RCPT TO, noting who is accepted and who is refused."""
    # SMTP.sendmail forgets who was accepted and who refused when a later step fails.
    reply = client.mail(sender)
    if reply[0] != 250:
        fix = "Use an address that this account may send from."
        if _PASSWORDS_OFF.search(_reply_text(reply)):
            fix = _NO_PASSWORDS
        elif reply[0] == _LOGIN_REQUIRED and not relay.user:
            password = outside_the_panel(f"set {PASSWORD_VARIABLE}", option("password"))
            fix = f"If it needs a login, give {option('smtp_user')} and {password}."
        elif reply[0] < 500:
            fix = "Try again later."
        raise _DeclinedError(
            f"The server {relay} refused mail from {sender} ({_reply_text(reply)}). {fix}"
        )
    for address in recipients:
        reply = client.rcpt(address)
        if reply[0] == _CLOSING:
            raise _DeclinedError(
                f"The server {relay} hung up ({_reply_text(reply)}). Try again later."
            )
        if reply[0] // 100 == 2:
            progress.accepted.append(address)
        else:
            progress.refused[address] = _reply_text(reply)
    if not progress.accepted:
        raise _DeclinedError(f"The server {relay} refused every recipient.")


def _send_data(client: smtplib.SMTP, relay: Relay, message: bytes, progress: _Progress) -> None:
    """Send DATA and the message itself."""
    # When the connection fails, SMTP.data does not say whether the message had started to go.
    reply = client.docmd("DATA")
    if reply[0] == 354:
        progress.data_started = True
        client.send(smtplib.quotedata(message.decode("ascii")) + ".\r\n")
        reply = client.getreply()
        if reply[0] // 100 == 2:
            return
        if reply[0] // 100 not in (4, 5):
            raise smtplib.SMTPResponseException(*reply)
    raise _DeclinedError(f"The server {relay} refused the message ({_reply_text(reply)}).")


def _describe_error(error: Exception, relay: Relay, progress: _Progress) -> str:
    """Word a network or TLS error, with what to check."""
    if isinstance(error, ssl.SSLCertVerificationError):
        if (
            error.verify_code in _STRICT_ONLY_CODES
            and relay.context.verify_flags & ssl.VERIFY_X509_STRICT
        ):
            return (
                f"The certificate of the server {relay}, or of its authority, is too loosely made "
                f"for the strict checks of Python 3.13 and later ({error.verify_message}). Ask "
                "for it to be reissued to RFC 5280, or write a draft for your mail program."
            )
        return (
            f"The certificate of the server {relay} is not trusted ({error.verify_message}). "
            f"Check the name, and for a private authority give {option('ca_file')}."
        )
    check = "" if progress.accepted else f" Check the server, the port and {option('security')}."
    # smtplib reports a time-out as a lost connection.
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        return f"The server {relay} did not answer within {relay.timeout:g} s.{check}"
    if isinstance(error, smtplib.SMTPResponseException):
        reply = _reply_text((error.smtp_code, error.smtp_error))
        return f"The server {relay} gave an unexpected answer ({reply}).{check}"
    if isinstance(error, smtplib.SMTPServerDisconnected):
        return f"The connection to the server {relay} was lost.{check}"
    if isinstance(error, ssl.SSLError):
        return f"Encryption with the server {relay} failed ({error.reason}).{check}"
    reason = visible(str(getattr(error, "strerror", None) or error))
    return f"The server {relay} cannot be reached ({reason}).{check}"


def _describe_delivery(progress: _Progress) -> str:
    """Say whether the message may have gone out before an error."""
    if not progress.data_started:
        return "Nothing was sent."
    return (
        f"The message may have gone to {', '.join(progress.accepted)}, but the server did not "
        "confirm it. Ask them before you send it again."
    )


def _refusals(progress: _Progress) -> str:
    return "".join(f"\n  Refused: {address} ({why})" for address, why in progress.refused.items())


def _reply_text(reply: Reply) -> str:
    """Write a server's reply as one short line that is safe to print."""
    code, text = reply
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return visible(" ".join([str(code), *words.split()])[:_LONGEST_REPLY])


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()

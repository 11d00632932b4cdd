"""A real mail server on 127.0.0.1, with TLS and a login.

with mail_server() as server:
    send(pdf, to="audit@example.org", sender="risk@example.org", **server.settings)
server.messages[0].attachment
"""

import asyncio
import email
import email.policy
import ssl
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

HOST = "127.0.0.1"


@dataclass
class Received:
    sender: str
    recipients: list[str]
    content: bytes
    encrypted: bool

    @property
    def message(self):
        return email.message_from_bytes(self.content, policy=email.policy.default)

    @property
    def attachment(self):
        (part,) = self.message.iter_attachments()
        return part.get_content()


@dataclass
class MailServer:
    ca_file: Path
    security: str
    password: str
    user: str = "risk"
    token: str = "eyJ0." + "aB3-_" * 600
    host: str = HOST
    port: int = 0
    messages: list[Received] = field(default_factory=list)
    logins: list[str] = field(default_factory=list)
    """The mechanism of each attempt."""

    @property
    def settings(self):
        """The keywords that make `send` use this server."""
        place = {"smtp_host": self.host, "smtp_port": self.port, "security": self.security}
        login = {"smtp_user": self.user, "password": self.password, "ca_file": self.ca_file}
        return place if self.security == "none" else place | login


@dataclass
class _Handler:
    server: MailServer
    refuse: tuple[str, ...]
    faults: dict[str, str]

    def authenticate(self, smtp, session, envelope, mechanism, given):
        self.server.logins.append(mechanism)
        if refusal := self.faults.get("password"):
            return AuthResult(success=False, handled=False, message=refusal)
        expected = (self.server.user.encode(), self.server.password.encode())
        return AuthResult(success=(given.login, given.password) == expected, handled=False)

    async def auth_XOAUTH2(self, smtp, arguments):
        self.server.logins.append("XOAUTH2")
        given = await smtp.challenge_auth("")
        if given == f"user={self.server.user}\x01auth=Bearer {self.server.token}\x01\x01".encode():
            return AuthResult(success=True)
        if self.faults.get("token") == "explain":
            assert await smtp.challenge_auth('{"status":"401"}') == b""
        return AuthResult(success=False, handled=False)

    async def answer(self, smtp, step, usual="250 OK"):
        fault = self.faults.get(step)
        if fault == "drop":
            smtp.transport.abort()
        if fault in ("drop", "stall"):
            await asyncio.Event().wait()
        return fault or usual

    async def handle_MAIL(self, smtp, session, envelope, address, options):
        if self.server.security == "tls" and not session.authenticated:
            return "530 5.7.0 Authentication required"
        envelope.mail_from = address
        return await self.answer(smtp, "MAIL")

    async def handle_RCPT(self, smtp, session, envelope, address, options):
        if address in self.refuse:
            return "550 5.1.1 No such mailbox"
        envelope.rcpt_tos.append(address)
        return await self.answer(smtp, "RCPT")

    async def handle_DATA(self, smtp, session, envelope):
        if self.faults.get("DATA") in (None, "drop", "stall"):
            encrypted = smtp.transport.get_extra_info("ssl_object") is not None
            self.server.messages.append(
                Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, encrypted)
            )
        return await self.answer(smtp, "DATA")

    async def handle_QUIT(self, smtp, session, envelope):
        return await self.answer(smtp, "QUIT", "221 Bye")


class _Session(SMTP):
    line_length_limit = 12_288  # RFC 4954, for the lines of a login

    async def smtp_DATA(self, argument):
        await self.event_handler.answer(self, "before DATA")
        await super().smtp_DATA(argument)


@contextmanager
def mail_server(
    security="starttls",
    *,
    refuse=(),
    faults=None,
    password="open sesame",
    name=HOST,
    without=(),
    authority=None,
):
    """`security` is starttls, tls or none, and `refuse` lists unknown recipients.

    `faults` maps MAIL, RCPT, DATA or QUIT to "drop", "stall" or a reply, "before DATA" to either
    of the first two, "password" to a reply, and "token" to "explain". `name` is the one on the
    server's certificate, `authority` issues it, and `without` lists login mechanisms that it lacks.
    """
    authority, context = authority or trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    with tempfile.TemporaryDirectory() as folder:
        server = MailServer(Path(folder, "authority.pem"), security, password)
        authority.cert_pem.write_to_path(server.ca_file)
        handler = _Handler(server, tuple(refuse), faults or {})
        loop = asyncio.new_event_loop()

        def session():
            return _Session(
                handler,
                hostname="mail.example.org",
                loop=loop,
                tls_context=context if security == "starttls" else None,
                require_starttls=security == "starttls",
                authenticator=handler.authenticate,
                auth_required=security == "starttls",
                # aiosmtpd counts only STARTTLS as TLS.
                auth_require_tls=security == "starttls",
                auth_exclude_mechanism=without,
            )

        started, finished = threading.Event(), asyncio.Event()

        async def serve():
            implicit = context if security == "tls" else None
            try:
                listener = await loop.create_server(session, HOST, 0, ssl=implicit)
                server.port = listener.sockets[0].getsockname()[1]
            finally:
                started.set()
            await finished.wait()
            listener.close()

        def run():
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        started.wait()
        try:
            yield server
        finally:
            loop.call_soon_threadsafe(finished.set)
            thread.join()

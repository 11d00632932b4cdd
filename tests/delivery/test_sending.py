"""Sending through a real server, and what is reported when that fails."""

import socket
import ssl
from functools import cache

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from fairreport import Certificate
from fairreport.delivery import send
from fairreport.delivery.smtp import choose_relay
from fairreport.errors import DeliveryError, InputError
from tests.cases import certificate
from tests.delivery.mail_server import HOST, mail_server
from tests.delivery.signers import party
from tests.tools import fairreport

SENDER, AUDIT, LEGAL, BOARD = (f"{n}@example.org" for n in ("risk", "audit", "legal", "board"))


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("HOST", "PORT", "USER", "PASSWORD", "TOKEN"):
        monkeypatch.delenv(f"FAIRREPORT_SMTP_{name}", raising=False)


@cache
def pdf():
    return certificate("decisions").to_pdf()


def send_to(server, **changes):
    return send(pdf(), **{"to": AUDIT, "sender": SENDER, **server.settings, **changes})


def failure(server, words, **changes):
    with pytest.raises(DeliveryError, match=words) as caught:
        send_to(server, **changes)
    return caught.value


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_the_pdf_arrives_byte_for_byte(security):
    with mail_server(security) as server:
        assert send_to(server, cc=[LEGAL, AUDIT], bcc=BOARD) == (AUDIT, LEGAL, BOARD)
    (received,) = server.messages
    assert received.attachment == pdf()
    assert (received.sender, received.recipients) == (SENDER, [AUDIT, LEGAL, BOARD])
    assert received.encrypted == bool(server.logins) == (security != "none")
    assert BOARD.encode() not in received.content and "Bcc" not in received.message


def test_a_dot_that_starts_a_line_survives():
    dotted = certificate("decisions").record.model_copy(update={"system": "." * 200})
    content = Certificate(dotted).to_pdf()
    with mail_server() as server:
        send(content, to=AUDIT, sender=SENDER, **server.settings)
    assert "." * 200 in server.messages[0].message.get_body(["plain"]).get_content()


@pytest.mark.parametrize(("without", "used"), [((), "PLAIN"), (["PLAIN"], "LOGIN")])
def test_a_password_may_be_any_text_and_a_wrong_one_is_tried_once(without, used):
    with mail_server(password="sésame 芝麻", without=without) as server:
        error = failure(server, "refused the login.*Nothing was sent", password="barley")
        assert server.logins == [used] and not server.messages and "barley" not in str(error)
        assert send_to(server) == (AUDIT,)


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_missing_login_is_named(security):
    with mail_server(security) as server:
        failure(server, "If it needs a login", smtp_user=None, password=None)


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_an_untrusted_server_gets_no_password(security):
    with mail_server(security) as server, mail_server(security, name="example.org") as misnamed:
        failure(server, "not trusted.*Nothing was sent", ca_file=None)
        failure(server, "not trusted", ca_file=misnamed.ca_file)
        failure(misnamed, "not trusted.*mismatch")
    assert not (server.logins or server.messages or misnamed.logins or misnamed.messages)


def test_there_is_no_falling_back_to_plain_text():
    with mail_server("none") as server:
        login = {"smtp_user": server.user, "password": server.password}
        failure(server, "does not offer STARTTLS", security=None, **login)
        failure(server, "Encryption .* failed", security="tls", **login)
        for given in (login, {"password": server.password}):
            with pytest.raises(InputError, match="never sent without encryption"):
                send_to(server, **given)
    assert not server.logins and not server.messages


def test_one_refused_recipient_of_three():
    with mail_server(refuse=[LEGAL]) as server:
        error = failure(server, f"sent to {AUDIT}, {BOARD}, but", to=[AUDIT, LEGAL, BOARD])
    assert error.refused == {LEGAL: "550 5.1.1 No such mailbox"} and LEGAL in str(error)
    assert list(error.accepted) == server.messages[0].recipients == [AUDIT, BOARD]


def test_every_recipient_refused():
    with mail_server(refuse=[AUDIT, LEGAL]) as server:
        error = failure(server, "every recipient. Nothing was sent", bcc=LEGAL)
    assert list(error.refused) == [AUDIT, LEGAL] and not error.accepted and not server.messages


@pytest.mark.parametrize(
    ("faults", "words", "arrived"),
    [
        ({"RCPT": "drop"}, "was lost.*Nothing was sent", 0),
        ({"RCPT": "421 Shutting down"}, "hung up.*Nothing was sent", 0),
        ({"before DATA": "drop"}, "was lost.*Nothing was sent", 0),
        ({"DATA": "552 Too large"}, "552 Too large.*Nothing was sent", 0),
        ({"DATA": "drop"}, f"was lost. The message may have gone to {AUDIT},", 1),
    ],
)
def test_a_broken_conversation_says_whether_the_message_may_have_gone(faults, words, arrived):
    with mail_server(faults=faults, refuse=[LEGAL]) as server:
        error = failure(server, words, to=[LEGAL, AUDIT])
    assert len(server.messages) == arrived
    assert not error.accepted and list(error.refused) == [LEGAL] and LEGAL in str(error)


def test_a_drop_after_acceptance_is_a_success():
    with mail_server(faults={"QUIT": "drop"}) as server:
        assert send_to(server) == (AUDIT,)


def test_a_closed_port_and_a_silent_server():
    with socket.socket() as silent:
        silent.bind((HOST, 0))
        place = {"smtp_host": HOST, "smtp_port": silent.getsockname()[1], "timeout": 0.2}
        with pytest.raises(DeliveryError, match="Nothing was sent"):
            send(pdf(), to=AUDIT, sender=SENDER, **place)
        silent.listen()
        with pytest.raises(DeliveryError, match=r"did not answer within 0\.2 s.*Nothing was sent"):
            send(pdf(), to=AUDIT, sender=SENDER, **place)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"smtp_host": None}, "No mail server is set"),
        ({"smtp_host": f"{HOST}:587"}, "Give the name alone"),
        ({"smtp_port": 70_000}, "The port cannot be"),
        ({"security": "ssl"}, "Use starttls, tls or none"),
        ({"timeout": 0}, "Give seconds"),
        ({"password": None}, "Set FAIRREPORT_SMTP_PASSWORD"),
        ({"smtp_user": None}, "without a user"),
        ({"ca_file": __file__}, "holds no certificate"),
        ({"ca_file": "absent.pem"}, "cannot be read"),
    ],
)
def test_wrong_settings(changes, words):
    with mail_server() as server, pytest.raises(InputError, match=words):
        send_to(server, **changes)


def test_port_and_security_imply_each_other():
    assert choose_relay(HOST, 465, None, None, None, 30).security == "tls"
    assert choose_relay(HOST, 25, None, None, None, 30).security == "starttls"
    assert choose_relay(HOST, None, None, "tls", None, 30).port == 465
    assert choose_relay(HOST, None, None, None, None, 30).port == 587


@pytest.mark.slow
def test_the_command_reads_the_environment_warns_and_exits_6_on_a_refusal(tmp_path):
    (tmp_path / "c.pdf").write_bytes(pdf())
    with mail_server(refuse=[LEGAL]) as server:
        names = ("host", "port", "user", "password")
        env = {f"FAIRREPORT_SMTP_{name.upper()}": str(getattr(server, name)) for name in names}
        command = ("send", "c.pdf", "--to", AUDIT, "--from", SENDER, "--ca-file", server.ca_file)
        sent = fairreport(*command, cwd=tmp_path, env=env)
        partly = fairreport(*command, "--cc", LEGAL, cwd=tmp_path, env=env)
        drafted = fairreport(*command, "--eml", "c.eml", cwd=tmp_path, env=env)
    assert (sent.returncode, sent.stdout) == (0, f"Sent c.pdf to {AUDIT}\n")
    assert "is not signed" in sent.stderr
    assert partly.returncode == 6 and f"Refused: {LEGAL}" in partly.stderr
    assert drafted.returncode == 0 and (tmp_path / "c.eml").exists()
    assert len(server.messages) == 2


MICROSOFT = "550 5.7.30 Basic authentication is not supported for Client Submission."


@pytest.mark.parametrize("step", ["password", "MAIL"])
def test_a_server_that_ended_passwords_gets_the_advice_to_use_a_token(step):
    with mail_server(faults={step: MICROSOFT}) as server:
        error = failure(server, "5.7.30.*no app passwords either. Set FAIRREPORT_SMTP_TOKEN")
    assert "require an app password" not in str(error)


def test_a_token_logs_in_where_a_password_cannot(monkeypatch, command, tmp_path):
    (tmp_path / "c.pdf").write_bytes(pdf())
    with mail_server(faults={"password": MICROSOFT}) as server:
        assert send_to(server, password=None, token=server.token) == (AUDIT,)
        monkeypatch.setenv("FAIRREPORT_SMTP_TOKEN", server.token + "\n")
        monkeypatch.setenv("FAIRREPORT_SMTP_PASSWORD", "left over")
        place = ["--smtp-host", HOST, "--smtp-port", server.port, "--ca-file", server.ca_file]
        parties = ["--to", AUDIT, "--from", SENDER, "--smtp-user", server.user]
        command("send", tmp_path / "c.pdf", *parties, *place)
        failure(server, "5.7.30")
    assert server.logins == ["XOAUTH2", "XOAUTH2", "PLAIN"]
    assert [message.attachment for message in server.messages] == [pdf(), pdf()]


@pytest.mark.parametrize("faults", [{}, {"token": "explain"}])
def test_a_refused_token_is_tried_once_and_not_shown(faults):
    with mail_server(faults=faults) as server:
        error = failure(server, r"refused the token.*\(535.*new one", password=None, token="stale")
    assert server.logins == ["XOAUTH2"] and "stale" not in str(error)


def test_a_token_goes_only_where_it_can_be_used():
    with mail_server(without=["XOAUTH2"]) as server, mail_server("none") as plain:
        failure(server, "no login by OAuth token", password=None, token="t")
        failure(server, "not trusted", password=None, token="t", ca_file=None)
        for to, changes, words in (
            (server, {"token": "t"}, "Both"),
            (server, {"token": "Bearer t", "password": None}, "token alone"),
            (server, {"token": "t", "password": None, "smtp_user": ""}, "without a user"),
            (plain, {"token": "t"}, "never sent without encryption"),
        ):
            with pytest.raises(InputError, match=words):
                send_to(to, **changes)
    assert not server.logins and not plain.logins
    with mail_server(without=["PLAIN", "LOGIN"]) as server:
        failure(server, "no login by password. Set FAIRREPORT_SMTP_TOKEN")


def test_an_authority_too_loose_for_python_3_13_is_named(monkeypatch):
    root = party("Mail authority", ca=True, identified=True)  # It states no key usage.
    private = root.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    loose = trustme.CA.from_pem(root.public.public_bytes(Encoding.PEM), private)
    usual = ssl.create_default_context

    def checking(strictly):
        def context(**options):
            made = usual(**options)
            made.verify_flags &= ~ssl.VERIFY_X509_STRICT
            made.verify_flags |= ssl.VERIFY_X509_STRICT * strictly
            return made

        monkeypatch.setattr(ssl, "create_default_context", context)

    with mail_server(authority=loose) as server:
        checking(strictly=True)
        failure(server, "too loosely made.*Python 3.13.*key usage.*Nothing was sent")
        checking(strictly=False)
        assert send_to(server) == (AUDIT,)

"""What the commands that sign share. A secret comes from the environment or a prompt."""

import getpass
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fairreport.cli.interrupts import unwinding
from fairreport.errors import InputError, for_shell, visible

Key = Annotated[
    str,
    typer.Option(
        "--key", metavar="KEY", help="A .p12 or .pfx file, or the pkcs11: URI of a key in hardware."
    ),
]
Timestamp = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="An RFC 3161 timestamp server, so that the signature outlives its key."
    ),
]


@contextmanager
def warnings_shown() -> Iterator[None]:
    from fairreport.delivery.signing import SigningWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SigningWarning)
        yield
    for warning in caught:
        message = getattr(warning.message, "marked_message", str(warning.message))
        print(f"Warning: {for_shell(message)}", file=sys.stderr)


def secret(variable: str, prompt: str, *, confirm: bool = False) -> str | None:
    """None when the variable is unset and there is no terminal to ask at."""
    if variable in os.environ:
        return os.environ[variable]
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    prompt = prompt.rstrip(": ")
    answer = _asked(f"{prompt}: ")
    if confirm and answer != _asked("The same again: "):
        raise InputError("The two entries differ. Run the command again.")
    return answer


def _asked(prompt: str) -> str:
    with unwinding():  # getpass has to turn the terminal's echo back on.
        return getpass.getpass(prompt)


def key_password(key: Path | str) -> str | None:
    """Ask for a passphrase only if the key has one."""
    from fairreport.delivery.keys import (
        PASSWORD_VARIABLE,
        PIN_VARIABLE,
        is_in_hardware,
        needs_password,
        read_uri,
    )

    if is_in_hardware(key):
        read_uri(str(key))
        return secret(PIN_VARIABLE, "The token's PIN, or nothing if it has its own keypad")
    if not needs_password(key):
        return None
    return secret(PASSWORD_VARIABLE, f"The passphrase of {visible(str(key))}")

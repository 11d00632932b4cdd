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

from fairreport.cli.interrupts import raise_on_signal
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
def print_warnings() -> Iterator[None]:
    """Collect the warnings of a block, and print each as a plain line when it ends."""
    from fairreport.delivery.signing import SigningWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SigningWarning)
        yield
    for warning in caught:
        message = getattr(warning.message, "marked_message", str(warning.message))
        print(f"Warning: {for_shell(message)}", file=sys.stderr)


def read_secret(variable: str, prompt: str, *, confirm: bool = False) -> str | None:
    """Read a secret from an environment variable, or else ask for it.

    Return None when the variable is unset and there is no terminal to ask at.
    """
    if variable in os.environ:
        return os.environ[variable]
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    prompt = prompt.rstrip(": ")
    answer = _prompt(f"{prompt}: ")
    if confirm and answer != _prompt("The same again: "):
        raise InputError("The two entries differ. Run the command again.")
    return answer


def _prompt(prompt: str) -> str:
    with raise_on_signal():  # getpass has to turn the terminal's echo back on.
        return getpass.getpass(prompt)


def key_password(key: Path | str) -> str | None:
    """Get a key's passphrase or PIN, or None if it needs none."""
    from fairreport.delivery.keys import (
        PASSWORD_VARIABLE,
        PIN_VARIABLE,
        is_in_hardware,
        needs_password,
        parse_pkcs11_uri,
    )

    if is_in_hardware(key):
        parse_pkcs11_uri(str(key))
        return read_secret(PIN_VARIABLE, "The token's PIN, or nothing if it has its own keypad")
    if not needs_password(key):
        return None
    return read_secret(PASSWORD_VARIABLE, f"The passphrase of {visible(str(key))}")

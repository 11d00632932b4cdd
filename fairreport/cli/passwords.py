"""Secrets come from the environment or a prompt, never from a flag that others could see."""

import getpass
import os
import sys

from fairreport.errors import InputError


def secret(variable: str, prompt: str, *, confirm: bool = False) -> str | None:
    """None when the variable is unset and there is no terminal to ask at."""
    if variable in os.environ:
        return os.environ[variable]
    if not (sys.stdin and sys.stdin.isatty()):
        return None
    prompt = prompt.rstrip(": ")
    answer = getpass.getpass(f"{prompt}: ")
    if confirm and answer != getpass.getpass("The same again: "):
        raise InputError("The two entries differ. Run the command again.")
    return answer

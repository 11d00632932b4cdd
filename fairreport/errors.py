"""Every error that fairreport raises on purpose, and the pieces of their messages."""

import difflib
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

__all__ = [
    "DeliveryError",
    "FairreportError",
    "InputError",
    "NoRangeWarning",
    "OutputError",
    "VerificationError",
]

# A message carries each option as Python and a shell spell it, and as JSON for the panel.
_OPTION = re.compile("\x02([^\x1f]*)\x1f([^\x1f]*)\x1f([^\x03]*)\x03")
# Control characters, line separators, direction overrides, surrogates and noncharacters.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufeff\ufffe\uffff]"
)
_LONGEST_QUOTE = 80
_PACKAGES = {"docx": "python-docx", "ot": "POT", "sklearn": "scikit-learn"}


class FairreportError(Exception):
    """The base class. The message names the place and the fix."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(for_python(message))
        self.marked_message = message

    @property
    def shell_message(self) -> str:
        """The message, with options spelled as command-line flags."""
        return for_shell(self.marked_message)


class InputError(FairreportError, ValueError):
    """The data, an option or a file to be read is wrong."""


class NoRangeWarning(UserWarning):
    """An upper bound was asked of scores whose possible range is not known."""


class OutputError(FairreportError):
    """A file could not be made or written."""

    exit_code = 6


class DeliveryError(OutputError):
    """A message did not reach every recipient. `refused` gives each refusal's reason."""

    def __init__(
        self, message: str, *, refused: dict[str, str] | None = None, accepted: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.refused, self.accepted = dict(refused or {}), tuple(accepted)


class VerificationError(FairreportError):
    """A file cannot be verified."""

    exit_code = 5


def option(name: str, example: object = None) -> str:
    """Name an option inside an error message: `decimal=","` in Python, `--decimal ,` in a shell."""
    flag = name.replace("_", "-")
    if example is None:
        python, shell = f"`{name}`", f"--{flag}"
    elif isinstance(example, bool):
        python, shell = f"{name}={example}", f"--{flag}" if example else f"--no-{flag}"
    elif isinstance(example, str):
        python = f"{name}={json.dumps(example, ensure_ascii=False)}"
        shell = f"--{flag} {shell_word(example)}"
    elif isinstance(example, tuple):
        python, shell = f"{name}={example}", f"--{flag} {' '.join(map(str, example))}"
    else:
        python, shell = f"{name}={example}", f"--{flag} {example}"
    return f"\x02{python}\x1f{shell}\x1f{json.dumps([name, example], default=str)}\x03"


def shell_word(text: str) -> str:
    """Quote one argument of a suggested command for this system's shell."""
    text = visible(text)
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w+=:./\\-]+", text):
        return text
    # cmd.exe knows only double quotes. A backslash is special only in a run before one of them.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""') + '"'


def outside_the_panel(words: str, instead: str = "") -> str:
    """Mark words that appear only in Python and the shell. The panel shows `instead`.

    Both texts may name an option.
    """
    panel = json.dumps(instead)
    return f"\x02{for_python(words)}\x1f{for_shell(words)}\x1f{panel}\x03"


def spell_options(message: str, spell: Callable[[str, Any], str]) -> str:
    """Replace each option in a message with `spell(name, example)`, for the panel."""

    def replacement(match: re.Match[str]) -> str:
        part = json.loads(match[3])
        return spell_options(part, spell) if isinstance(part, str) else spell(*part)

    return _OPTION.sub(replacement, message)


def for_python(message: str) -> str:
    """Spell the options in a message as Python keywords."""
    return _OPTION.sub(r"\1", message)


def for_shell(message: str) -> str:
    """Spell the options in a message as command-line flags."""
    return _OPTION.sub(r"\2", message)


def visible(text: str) -> str:
    """Escape the characters that could move a cursor or reorder the text around them."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    """Quote a user's value for a message, shortened and with control characters escaped."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[: _LONGEST_QUOTE // 2]}…{text[-_LONGEST_QUOTE // 2 :]}"
    return f'"{visible(text)}"'


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values and join them with commas, cutting the list short after `most`."""
    items = list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + more


def suggestion(given: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' if a known name is close to the given one, or else ""."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(given.casefold(), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[close[0]])}?" if close else ""


@contextmanager
def needs_extra(what: str, extra: str = "repair") -> Iterator[None]:
    """Turn a failed import in the block into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        raise ModuleNotFoundError(
            f"{what} needs {_PACKAGES.get(module, module)}, from the extra `{extra}`. "
            f'Install it with: pip install "fairreport[{extra}]"',
            name=error.name,
        ) from error

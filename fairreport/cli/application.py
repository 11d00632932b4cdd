"""The typer app and its exit codes. A command imports its work when it runs, so --help is quick."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from inspect import getdoc
from typing import Any, TextIO

import typer
from typer.core import TyperGroup

from fairreport.cli.help import ShortHelpCommand, with_help_all
from fairreport.errors import FairreportError, OutputError, visible
from fairreport.version import __version__

# Redirected output on Windows has a code page such as 1252, and whoever reads it expects that one.
_ASCII_FALLBACKS = str.maketrans(
    {"●": "*", "▲": "!", "◆": "?", "○": "o", "•": "*", "·": ".", "…": "...", "†": "+"}
    | {"₁": "1", "₂": "2", "−": "-", "×": "x", "≤": "<=", "≥": ">=", "±": "+/-"}
    | dict.fromkeys("–—", "-")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("\xa0\u202f", " ")
)

# Each command's module in cli/commands, in the order of --help.
_MODULES = {
    "demo": "audit",
    "init": "init",
    "plan": "review",
    "audit": "audit",
    "scan": "scan",
    "monitor": "monitor",
    "review": "review",
    "compare": "review",
    "explain": "review",
    "trend": "review",
    "panel": "panel",
    "repair": "repair",
    "keygen": "sign",
    "sign": "sign",
    "countersign": "sign",
    "send": "send",
    "verify": "verify",
    "schema": "verify",
}


def _function(name: str) -> Any:
    return getattr(import_module(f"fairreport.cli.commands.{_MODULES[name]}"), name)


class _Commands(Mapping[str, Any]):
    """The commands by name. Each is built when it is looked up, since it may have 100 flags."""

    def __getitem__(self, name: str) -> Any:
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(cls=ShortHelpCommand)(with_help_all(_function(name)))
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands by their docstrings, without building their flags."""
        bare = [ShortHelpCommand(name, help=getdoc(_function(name))) for name in _MODULES]
        TyperGroup(commands=bare).format_commands(ctx, formatter)


app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _ascii_fallback(error: UnicodeError) -> tuple[str, int]:
    """Replace the characters that the console cannot encode.

    Symbols become ASCII. Letters are escaped, so that two names never look the same.
    """
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(_ASCII_FALLBACKS)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error("fairreport.ascii_fallback", _ascii_fallback)


class GuardedStream:
    """A stream that records a failure to write, on which typer and rich would exit with 1."""

    buffer = None  # so that nothing writes past the guard

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        self.failure: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            # A console that lacks a character must not stop the command.
            stream.reconfigure(errors="fairreport.ascii_fallback")

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = self.failure or error
            # What is still buffered would fail again when Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairreport {__version__}")
        raise typer.Exit


@app.callback()
def fairreport(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Test whether a model treats groups alike, within a limit, and issue a certificate.

    Start with: fairreport demo
    """


def run() -> int:
    """Run the command and return its exit code. Output that was lost turns a 0 into a 6."""
    out, err = GuardedStream(sys.stdout), GuardedStream(sys.stderr)
    sys.stdout, sys.stderr = out, err
    code = 0
    try:
        # On Windows typer would expand a pattern even inside quotes.
        app(prog_name="fairreport", windows_expand_args=False)
    except SystemExit as done:
        code = int(done.code or 0)
    except FairreportError as error:
        code = _report_error(error)
    except OSError as error:
        # Libraries write caches and temporary files of their own.
        code = _report_error(OutputError(f"{visible(str(error))}. Is the disk full or read-only?"))
    out.flush()
    # A reader that has seen enough, such as head, needs no message.
    if out.failure and not isinstance(out.failure, BrokenPipeError):
        _report_error(OutputError(f"Standard output cannot be written: {out.failure.strerror}."))
    err.flush()
    return code or (OutputError.exit_code if out.failure or err.failure else 0)


def _report_error(error: FairreportError) -> int:
    print(f"Error: {error.shell_message}", file=sys.stderr)
    return error.exit_code

"""The commands. Each imports its work only when it runs, so that --help is quick."""

import sys

import typer

from fairreport.cli.commands import (
    audit,
    countersign,
    demo,
    init,
    keygen,
    panel,
    plan,
    repair,
    review,
    schema,
    send,
    sign,
    verify,
)
from fairreport.cli.help import ShortHelpCommand, with_help_all
from fairreport.cli.streams import GuardedStream
from fairreport.errors import FairreportError, OutputError, visible
from fairreport.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    init.init,
    plan.plan,
    audit.audit,
    review.compare,
    review.explain,
    review.trend,
    panel.panel,
    repair.repair,
    keygen.keygen,
    sign.sign,
    countersign.countersign,
    send.send,
    verify.verify,
    schema.schema,
):
    app.command(cls=ShortHelpCommand)(with_help_all(command))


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
        code = _reported(error)
    except OSError as error:
        # Libraries write caches and temporary files of their own.
        code = _reported(OutputError(f"{visible(str(error))}. Is the disk full or read-only?"))
    out.flush()
    # A reader that has seen enough, such as head, needs no message.
    if out.failure and not isinstance(out.failure, BrokenPipeError):
        _reported(OutputError(f"Standard output cannot be written: {out.failure.strerror}."))
    err.flush()
    return code or (OutputError.exit_code if out.failure or err.failure else 0)


def _reported(error: FairreportError) -> int:
    print(f"Error: {error.shell_message}", file=sys.stderr)
    return error.exit_code

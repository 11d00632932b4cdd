"""Plain help that fits a narrow terminal: the main flags for --help, and all for --help-all."""

import re
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

_OUTCOME = "--threshold --lower-is-better --reference --min-impact-ratio --max-distance"
# What --help shows, in this order. Every command with more than 15 flags is listed.
_MAIN_FLAGS = {
    "init": "--group --score --decision --label --sheet --output",
    "plan": f"--group --score --decision {_OUTCOME} --policy --sizes --rate --spread",
    "audit": f"--group --score --decision --favorable {_OUTCOME} --score-range --policy "
    "--system --issuer --output --gate",
    "scan": "--group --context --score --decision --favorable --label --threshold "
    "--lower-is-better --policy --output --gate",
    "monitor": f"--over --every --baseline --group --score --decision {_OUTCOME} --policy "
    "--output --gate",
    "review": "--policy --system --issuer --model --previous --output --sign --gate",
    "compare": f"--scores --group --label {_OUTCOME} --equal-rates --max-auc-loss --policy "
    "--output",
    "explain": f"--contributions --group --score {_OUTCOME} --policy --output",
    "trend": f"--over --every --group --score --decision {_OUTCOME} --policy --output",
    "repair": "--score --group --fit --amount --method --column --output",
    "verify": "--trust --trust-timestamps --signers --crl --policy --data --output",
}
_SHOW_ALL = "fairreport.help_all"


def _show_all(ctx: typer.Context, asked: bool) -> None:
    if asked:
        ctx.meta[_SHOW_ALL] = True
        typer.echo(ctx.get_help())
        ctx.exit()


def with_help_all(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flag --help-all, which is listed only if --help leaves something out."""

    @wraps(command)
    def extended(*, help_all: bool, **arguments: Any) -> None:
        command(**arguments)

    option = typer.Option(
        "--help-all",
        callback=_show_all,
        is_eager=True,
        hidden=command.__name__ not in _MAIN_FLAGS,
        help="Show every option and exit.",
    )
    flag = Parameter(
        "help_all", Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, option]
    )
    parameters = [*signature(command).parameters.values(), flag]
    extended.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    extended.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return extended


class ShortHelpCommand(TyperCommand):
    """A command whose --help shows its main flags, and whose --help-all has them under headings."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments(ctx))]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        if self.help and sys.platform == "win32":
            # Neither cmd.exe nor PowerShell continues a line after a backslash.
            self.help = re.sub(r"\\\n *", "", self.help)
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [
            (option, row)
            for option in self.get_params(ctx)
            if isinstance(option, TyperOption) and (row := option.get_help_record(ctx))
        ]
        sections = {"Arguments": self._arguments(ctx)}
        short = self.name in _MAIN_FLAGS and not ctx.meta.get(_SHOW_ALL)
        if short:
            rows = {flag: row for option, row in options for flag in option.opts}
            sections["Main options"] = [rows[flag] for flag in _MAIN_FLAGS[str(self.name)].split()]
        else:
            for option, row in options:
                sections.setdefault(option.rich_help_panel or "Options", []).append(row)
        for heading, section in sections.items():
            if section:
                with formatter.section(heading):
                    formatter.write_dl(section, col_max=26)
        if short:
            formatter.write_paragraph()
            formatter.write_text(f"For the other options, run: {ctx.command_path} --help-all")

    def _arguments(self, ctx: Any) -> list[tuple[str, str]]:
        """Return each argument's name and help, without the type that typer adds to the name."""
        return [
            (str(argument.metavar), row[1])
            for argument in self.params
            if argument.param_type_name == "argument" and (row := argument.get_help_record(ctx))
        ]

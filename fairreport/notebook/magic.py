"""The %fairreport magic."""

from typing import Any

from IPython.core.error import UsageError

from fairreport.errors import quoted, suggestion


def load_ipython_extension(shell: Any) -> None:
    """Add the `%fairreport` magic. IPython calls this on `%load_ext fairreport`."""

    def fairreport(line: str) -> Any:
        """Open the audit panel: %fairreport, %fairreport frame or %fairreport "scores.csv"."""
        from fairreport.notebook.panel.sources import Source
        from fairreport.notebook.panel.widget import panel

        expression = line.strip()
        if not expression:
            return panel()
        try:
            data = shell.ev(expression)
        except (NameError, SyntaxError):
            hint = suggestion(expression, shell.user_ns)
            raise UsageError(
                f"{quoted(expression)} is not a table in this notebook.{hint} Write "
                '%fairreport frame, or a path in quotes: %fairreport "scores.csv".'
            ) from None
        return panel(Source.of(data, expression))

    shell.register_magic_function(fairreport, magic_kind="line")

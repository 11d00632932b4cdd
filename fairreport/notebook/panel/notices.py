"""The panel's messages, and the turning of errors into them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fairreport.errors import FairreportError, spell_options

_UNEXPECTED = (
    "Something unexpected went wrong. The details are in the log: in JupyterLab under View, Show "
    "Log Console, or else in the terminal."
)


@dataclass(frozen=True)
class Notice:
    """A message or an error to show in the panel."""

    message: str
    """The settings in it are marked by `errors.option`, as in an error's message."""
    is_error: bool = False

    @property
    def options(self) -> list[tuple[str, Any]]:
        """Each setting that it names, with the value that it suggests or None."""
        options: list[tuple[str, Any]] = []

        def note(name: str, example: Any) -> str:
            options.append((name, example))
            return ""

        spell_options(self.message, note)
        return options


@contextmanager
def catch_errors(report: Callable[[Notice], None]) -> Iterator[None]:
    """Pass any error to `report` as a Notice, since nobody sees one in a widget's callback."""
    try:
        yield
    except FairreportError as error:
        report(Notice(error.marked_message, is_error=True))
    except KeyboardInterrupt:
        report(Notice("The work was interrupted.", is_error=True))
    except Exception:
        logging.getLogger("fairreport").exception("The panel failed")
        report(Notice(_UNEXPECTED, is_error=True))

"""What the panel has to say, and at which control."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fairreport.errors import FairreportError, spelled, visible


@dataclass(frozen=True)
class Notice:
    message: str
    """With its options marked, as in an error."""
    is_error: bool = False

    @property
    def options(self) -> list[tuple[str, Any]]:
        """Each setting that it names, with the value that it suggests or None."""
        options: list[tuple[str, Any]] = []

        def note(name: str, example: Any) -> str:
            options.append((name, example))
            return ""

        spelled(self.message, note)
        return options


@contextmanager
def caught(tell: Callable[[Notice], None]) -> Iterator[None]:
    """Nothing may escape a widget's callback, where the user would never see it."""
    try:
        yield
    except FairreportError as error:
        tell(Notice(error.marked_message, is_error=True))
    except KeyboardInterrupt:
        tell(Notice("The work was interrupted.", is_error=True))
    except Exception as error:
        logging.getLogger("fairreport").exception("The panel failed")
        tell(Notice(f"Something unexpected went wrong: {visible(repr(error))}", is_error=True))

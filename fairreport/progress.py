"""Progress of long work. Nothing is shown unless a command asks for it with `shown`."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR: ContextVar["Progress | None"] = ContextVar("bar", default=None)


def stage(name: str, total: int | None = None) -> Callable[[int], None]:
    """Begin the next part of the work. The result takes each further amount that is done."""
    bar = _BAR.get()
    if bar is None:
        return lambda _: None
    for earlier in bar.task_ids:
        bar.remove_task(earlier)
    task = bar.add_task(name, total=total)
    return lambda amount: bar.advance(task, amount)


@contextmanager
def shown(after_seconds: float = 2) -> Iterator[None]:
    """Draw the stages on standard error, if that is a terminal and the work lasts."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    timer = threading.Timer(after_seconds, bar.start)
    token = _BAR.set(bar)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        _BAR.reset(token)

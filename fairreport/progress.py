"""Progress of long work, on a terminal or under a notebook's cell. It leaves nothing behind."""

import html
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass

_QUIET_SECONDS, _REDRAW_SECONDS = 2.0, 0.25


@dataclass(eq=False)
class _Stage:
    name: str
    total: int | None = None
    done: int = 0

    def add(self, amount: int) -> None:
        self.done += amount


_STAGES: ContextVar[list[_Stage] | None] = ContextVar("stages", default=None)


def stage(name: str, total: int | None = None) -> Callable[[int], None]:
    """Start the next stage of the work, and return a function that adds to the amount done."""
    current = _Stage(name, total)
    if stages := _STAGES.get():
        stages[0] = current
    return current.add


@contextmanager
def display(name: str) -> Iterator[None]:
    """Show a progress bar while a block or a decorated function runs, if it takes long.

    `name` labels the first stage. A nested use only starts a stage.
    """
    draw = _in_notebook if _runs_a_cell() else _on_terminal if _has_terminal() else None
    if draw is None or _STAGES.get():
        stage(name)
        yield
        return
    stages, finished = [_Stage(name)], threading.Event()

    def frames() -> Iterator[_Stage]:
        yield stages[0]
        while not finished.wait(_REDRAW_SECONDS):
            yield stages[0]

    def watch() -> None:
        if not finished.wait(_QUIET_SECONDS):
            draw(frames())

    # The kernel finds the cell that a thread writes to in the thread's context.
    watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
    token = _STAGES.set(stages)
    watcher.start()
    try:
        yield
    finally:
        _STAGES.reset(token)
        finished.set()
        watcher.join()


def _has_terminal() -> bool:
    return bool(getattr(sys.stderr, "isatty", bool)())


def _runs_a_cell() -> bool:
    """Tell whether a notebook's cell is running. A click in a widget has none to draw under."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", bool)()
    request = getattr(shell, "parent_header", None) or {}
    return bool(request.get("msg_type") == "execute_request")


def _on_terminal(frames: Iterator[_Stage]) -> None:
    from rich.console import Console
    from rich.progress import Progress

    console, last = Console(stderr=True), None
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)
        for frame in frames:
            if frame is not last:
                bar.remove_task(task)
                task, last = bar.add_task(frame.name, total=frame.total), frame
            bar.update(task, completed=frame.done, refresh=True)


def _in_notebook(frames: Iterator[_Stage]) -> None:
    from IPython.display import DisplayHandle

    handle, last = DisplayHandle(), ""
    for frame in frames:
        amount = f' value="{100 * frame.done // frame.total}" max="100"' if frame.total else ""
        page = f"<label><progress{amount}></progress> {html.escape(frame.name)}</label>"
        if page != last:
            send: Callable[..., None] = handle.update if last else handle.display
            send({"text/html": page, "text/plain": frame.name}, raw=True)
            last = page
    handle.update({"text/plain": ""}, raw=True)

"""Stopping on Ctrl-C, SIGTERM or SIGHUP: at once, with no traceback and no half-written file.

A KeyboardInterrupt will not do. An import may swallow it or turn it into another error, native code
delays it, and once polars is loaded it no longer ends a wait for input. So a thread ends the run.
"""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from fairreport.output.writing import STOP_SIGNALS, WRITING

_SHOW_CURSOR = b"\x1b[?25h\n"


def _handled_signals() -> list[signal.Signals]:
    """List the stop signals, except those ignored on purpose, as under nohup."""
    return [
        stop_signal
        for stop_signal in STOP_SIGNALS
        if signal.getsignal(stop_signal) is not signal.SIG_IGN
    ]


@contextmanager
def exit_on_signal() -> Iterator[None]:
    """Exit at once on a stop signal, with 128 plus its number, as shells report it."""
    received: list[int] = []
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    for stop_signal in _handled_signals():
        signal.signal(stop_signal, lambda number, _: received.append(number))
    threading.Thread(target=lambda: _exit(reader.recv(1)[0]), daemon=True).start()
    try:
        yield
    finally:
        if received:
            _exit(received[0])


def _exit(number: int) -> NoReturn:
    """End the process as soon as no file is being written."""
    with WRITING:
        if os.isatty(2):
            with suppress(OSError):  # After a hangup there is no terminal.
                os.write(2, _SHOW_CURSOR)  # A progress bar hides it.
        os._exit(128 + number)


@contextmanager
def raise_on_signal() -> Iterator[None]:
    """Make each stop signal raise KeyboardInterrupt, for a wait that has to clean up."""
    wakeup = signal.set_wakeup_fd(-1)
    before = {
        number: signal.signal(number, signal.default_int_handler) for number in _handled_signals()
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)

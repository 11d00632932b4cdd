"""Putting one file in place so that a run that is stopped leaves nothing behind."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fairreport.output.digests import remember

STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# Held while files are written. The command line waits for it before it stops.
WRITING = threading.RLock()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off, until the block is over, the signals that would end the process on the spot."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [each for each in STOP_SIGNALS if in_main and signal.getsignal(each) is signal.SIG_DFL]
    try:
        for each in fatal:
            signal.signal(each, lambda number, _: received.append(number))
        with WRITING:
            yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
        for number in received:
            signal.raise_signal(number)


@contextmanager
def staged(target: Path, content: bytes) -> Iterator[Callable[[], None]]:
    """Write the content beside the target. The result gives it the target's name."""
    part = target.with_name(f".fairreport-{os.urandom(6).hex()}.part")
    with ExitStack() as stack:
        stack.callback(_remove, part)
        nameless = _nameless_file(target.parent)
        file = stack.enter_context(
            part.open("xb") if nameless is None else os.fdopen(nameless, "wb")
        )
        if target.exists():
            os.chmod(part if nameless is None else nameless, target.stat().st_mode & 0o777)  # noqa: PTH101
        file.write(content)
        file.flush()
        # Before it has its name, so that a concurrent run never finds it unknown.
        remember(file.fileno(), content)
        os.fsync(file.fileno())

        def place() -> None:
            if nameless is not None:
                with suppress(FileExistsError):
                    return _link(nameless, target)
                # A link cannot replace a file, so there is a part file between these two calls.
                _link(nameless, part)
            file.close()
            part.replace(target)
            return None

        yield place


def _nameless_file(folder: Path) -> int | None:
    """A file that vanishes with the process, even on SIGKILL, where the file system has them."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _link(descriptor: int, path: Path) -> None:
    # Python follows the link in /proc only if given a dir_fd, which an absolute path ignores.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def _remove(part: Path) -> None:
    with suppress(OSError):
        part.unlink()

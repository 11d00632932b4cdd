"""Writing files: all of them or none, each in one step, and never over a user's work.

To recognize its own output, fairreport records the digest of each file in two places, and either
is enough. An empty file in the user's state folder is named after it, which needs no lock. On
Linux it is also an extended attribute of the file itself, which other users and new containers
see. If a digest is lost, its file is merely not replaced.
"""

import hashlib
import os
import re
import signal
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fairreport.errors import InputError, OutputError, option, quoted
from fairreport.output.inputs import Fingerprint, FolderOrGlob, Input

FOLDER_VARIABLE = "FAIRREPORT_STATE_DIR"
_ATTRIBUTE = "user.fairreport.sha256"
_SUFFIX = ".fairreport-digest"
_MOST_DIGESTS = 10_000

STOP_SIGNALS = [
    member for member in signal.Signals if member.name in ("SIGINT", "SIGTERM", "SIGHUP")
]
# Held while files are written. The command line waits for it before it stops.
WRITING = threading.RLock()

# Every PDF signature states the bytes that it covers, and may not be compressed.
_SIGNATURE = re.compile(rb"/ByteRange\s*\[\s*\d+\s+\d+\s+\d+\s+\d+")
_NOT_OUR_OUTPUT = "is not a file that fairreport remembers writing, or has been changed since"
_SHARING_HINT = (
    f" (To remember across accounts or containers, set {FOLDER_VARIABLE} to a shared folder.)"
)

StrPath = str | os.PathLike[str]


def _record_digest(descriptor: int, content: bytes) -> None:
    """Record the digest of what was written to an open file, in each place that allows it."""
    digest = hashlib.sha256(content).hexdigest()
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(descriptor, _ATTRIBUTE, digest.encode())
    with suppress(OSError, RuntimeError):
        folder = _state_folder()
        # Whoever can list a digest can test guesses at a short file's content.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / f"{digest}{_SUFFIX}").touch()
        _forget_oldest(folder)


def _is_unchanged_output(path: Path) -> bool:
    """Return whether the file holds exactly the bytes that fairreport once wrote."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        if sys.platform == "linux":
            with suppress(OSError):
                if os.getxattr(file.fileno(), _ATTRIBUTE) == digest.encode():
                    return True
    with suppress(OSError, RuntimeError):
        return (_state_folder() / f"{digest}{_SUFFIX}").exists()
    return False


def _state_folder() -> Path:
    """Return the folder of digests. A user who has no home gets a RuntimeError."""
    from platformdirs import user_state_dir

    folder = os.environ.get(FOLDER_VARIABLE) or user_state_dir("fairreport", appauthor=False)
    return Path(folder).expanduser()


def _forget_oldest(folder: Path) -> None:
    with os.scandir(folder) as entries:
        digests = [entry for entry in entries if entry.name.endswith(_SUFFIX)]
    if len(digests) > _MOST_DIGESTS:
        digests.sort(key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
        # Down to half, so that the next runs have nothing to sort.
        for entry in digests[_MOST_DIGESTS // 2 :]:
            Path(entry).unlink(missing_ok=True)


@contextmanager
def defer_signals() -> Iterator[None]:
    """Put off, until the block is over, the signals that would end the process on the spot."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    fatal = [stop for stop in STOP_SIGNALS if in_main and signal.getsignal(stop) is signal.SIG_DFL]
    try:
        for stop in fatal:
            signal.signal(stop, lambda number, _: received.append(number))
        with WRITING:
            yield
    finally:
        for stop in fatal:
            signal.signal(stop, signal.SIG_DFL)
        for number in received:
            signal.raise_signal(number)


@contextmanager
def _stage_file(target: Path, content: bytes) -> Iterator[Callable[[], None]]:
    """Write content to a temporary file, and yield a function that renames it to the target."""
    part = target.with_name(f".fairreport-{os.urandom(6).hex()}.part")
    with ExitStack() as stack:
        stack.callback(_remove, part)
        nameless = _open_unnamed_file(target.parent)
        file = stack.enter_context(
            part.open("xb") if nameless is None else os.fdopen(nameless, "wb")
        )
        if target.exists():
            os.chmod(part if nameless is None else nameless, target.stat().st_mode & 0o777)  # noqa: PTH101
        file.write(content)
        file.flush()
        # Before it has its name, so that a concurrent run never finds it unknown.
        _record_digest(file.fileno(), content)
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


def _open_unnamed_file(folder: Path) -> int | None:
    """Open a file that vanishes with the process, even on SIGKILL, if the system has such."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _link(descriptor: int, path: Path) -> None:
    """Give a name to an open temporary file."""
    # Python follows the link in /proc only if given a dir_fd, which an absolute path ignores.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def _remove(part: Path) -> None:
    with suppress(OSError):
        part.unlink()


def check_targets(
    targets: Iterable[Path],
    inputs: Iterable[Input],
    suffixes: Collection[str] = (),
    *,
    overwrite: bool = False,
) -> None:
    """Refuse an output path that may not be written, before any work is spent on it.

    A file is replaced only if fairreport wrote it and it is unchanged, or with `overwrite`.
    That never covers an input, or a place in an audited folder.
    """
    inputs = list(inputs)
    for target in map(Path.expanduser, targets):
        is_file = os.path.isfile(target)  # noqa: PTH113 (never raises)
        if is_file:
            _refuse_inputs(target, inputs)
        if suffixes and target.suffix.lower() not in suffixes:
            raise InputError(
                f"The name {quoted(target)} does not say which format to write. "
                f"End it with one of {', '.join(suffixes)}."
            )
        if not os.path.isdir(target.parent):  # noqa: PTH112
            raise OutputError(
                f"{quoted(target)} cannot be written: there is no folder {quoted(target.parent)}. "
                "Create it, or choose another place."
            )
        if os.path.exists(target) and not is_file:  # noqa: PTH110
            raise OutputError(f"{quoted(target)} is a folder or a device. Give the name of a file.")
        _refuse_audited_folders(target, inputs)
        if is_file and not overwrite and (protection := _why_protected(target)):
            raise OutputError(
                f"{quoted(target)} {protection}, so it is not replaced. "
                f"Choose another name, or pass {option('overwrite', True)} to replace it."
                + (_SHARING_HINT if protection == _NOT_OUR_OUTPUT else "")
            )


def _refuse_inputs(target: Path, inputs: list[Input]) -> None:
    for source in inputs:
        if isinstance(source, FolderOrGlob):
            continue
        if isinstance(source, Fingerprint):
            is_input, what = (
                source.matches(target),
                "an input, or a copy of the one that was piped in",
            )
        else:
            path = os.path.expanduser(source)  # noqa: PTH111 (never raises)
            is_input, what = os.path.exists(path) and target.samefile(path), "an input"  # noqa: PTH110
        if is_input:
            raise InputError(
                f"{quoted(target)} is {what}, so it is not replaced. Choose another name."
            )


def _refuse_audited_folders(target: Path, inputs: list[Input]) -> None:
    for data in dict.fromkeys(source for source in inputs if isinstance(source, FolderOrGlob)):
        if data.includes(target):
            raise InputError(
                f"{quoted(target)} would be inside the audited data, {quoted(data.path)}, where "
                "the next run could read it as data. Write it to another folder."
            )


def _why_protected(path: Path) -> str | None:
    """Return why an existing file needs `overwrite`, or None if it does not."""
    # Root has access to everything, so the mode is asked too.
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        return "is read-only"
    try:
        with path.open("rb") as file:
            start = file.read(1024)
            if b"%PDF-" in start and is_signed_pdf(start + file.read()):
                return "is a signed PDF"
        if _is_unchanged_output(path):
            return None
    except OSError:
        return "is unreadable, or open in another program"
    return _NOT_OUR_OUTPUT


def is_signed_pdf(content: bytes) -> bool:
    """Tell whether content is a PDF with a signature, valid or not."""
    return b"%PDF-" in content[:1024] and bool(_SIGNATURE.search(content))


def write_files(
    contents: Mapping[Path, bytes], inputs: Iterable[Input] = (), *, overwrite: bool = False
) -> None:
    """Check and write several files. All are complete on disk before any takes its name."""
    contents = {path.expanduser(): content for path, content in contents.items()}
    check_targets(contents, inputs, overwrite=overwrite)
    target = Path()
    try:
        with defer_signals(), ExitStack() as stack:
            placers = {}
            for target, content in contents.items():
                placers[target] = stack.enter_context(_stage_file(target.resolve(), content))
            for target in contents:
                placers[target]()
    except OSError as error:
        raise OutputError(
            f"{quoted(target)} cannot be written: {error.strerror}. "
            "Close it if it is open, or choose another place."
        ) from None

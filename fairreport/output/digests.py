"""Recognizing the files that fairreport wrote, by the SHA-256 of their bytes.

Each digest is kept in two places, and either is enough. An empty file in the user's state folder
is named after it, which needs no lock. On Linux it is also an extended attribute of the file
itself, which other users and new containers see. A digest that is lost only protects its file.
"""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

FOLDER_VARIABLE = "FAIRREPORT_STATE_DIR"
_ATTRIBUTE = "user.fairreport.sha256"
_SUFFIX = ".fairreport-digest"
_MOST_DIGESTS = 10_000


def remember(descriptor: int, content: bytes) -> None:
    """Keep the digest of the content that was written to an open file, wherever that works."""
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


def is_unchanged_output(path: Path) -> bool:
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

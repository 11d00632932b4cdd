"""The panel's saved settings: a policy file, whose marked comments hold what is no policy."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from fairreport.decoding import to_utf8
from fairreport.errors import InputError, quoted
from fairreport.notebook.panel.jobs import JOBS
from fairreport.settings.setup import Setup, policy_bytes

KEPT_PARTICULARS = ("system", "issuer", "distribution_date")
_NAMES = ("job", *KEPT_PARTICULARS)
# As comments, they leave the file a plain policy for `audit` and the command line.
_MARK = "# panel: "


def settings_file(setup: Setup, values: Mapping[str, Any]) -> bytes:
    """Write the policy, after the job and the particulars that outlast a period."""
    kept = (tomli_w.dumps({name: str(values[name])}) for name in _NAMES if name in values)
    return ("".join(_MARK + line for line in kept) + setup.to_toml()).encode()


def read_particulars(path: Path) -> dict[str, str]:
    """Read the job and the particulars that the panel saved in a policy file."""
    place = f"The policy file {quoted(path)}"
    try:
        lines = to_utf8(policy_bytes(path, place))[0].decode().split("\n")
    except UnicodeError:  # A signed policy is not text.
        return {}
    try:
        marked = (line.removeprefix(_MARK).strip() for line in lines if line.startswith(_MARK))
        found = tomllib.loads("\n".join(marked))
    except tomllib.TOMLDecodeError:
        raise InputError(
            f'{place} has a damaged line that starts with "{_MARK.strip()}". Write it as '
            f'{_MARK}system = "Credit model", or take it out.'
        ) from None
    kept = {name: str(found[name]) for name in _NAMES if name in found}
    return {name: value for name, value in kept.items() if name != "job" or value in JOBS}

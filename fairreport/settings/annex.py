"""The issuer's statements for the annex of a regulation, and reading small TOML files."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import StringConstraints

from fairreport.decoding import to_utf8
from fairreport.errors import InputError, option, quoted, suggestion

LONGEST_STATEMENT: Final = 2_000
_LARGEST_FILE = 1_000_000
Statements = dict[str, Annotated[str, StringConstraints(max_length=LONGEST_STATEMENT)]]
# For each profile, what only the issuer can supply.
ITEMS = {
    "eu-ai-act": (
        *("thresholds", "biases", "mitigation", "data_gaps", "data_quality", "sensitive_data"),
        *("testing", "limitations", "metrics", "monitoring"),
    ),
    "ny-dfs": (
        *("proxies", "adverse_effects", "rationale", "alternatives"),
        *("measures", "drivers", "schedule", "explanation"),
    ),
}


def read_small_toml(given: Any) -> dict[str, Any]:
    """Read a TOML file of up to 1 MB. A ValueError's text is made to follow a setting's name."""
    if not isinstance(given, str | os.PathLike):
        raise ValueError("it should be the path of a TOML file")
    try:
        with Path(given).expanduser().open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise ValueError("the file is over 1 MB")
        return tomllib.loads(to_utf8(content)[0].decode())
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror}). Check the path") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        hint = 'Write lines such as key = "text"'
        if re.search("Unescaped|hex value|Unicode scalar", str(error)):
            hint = "In a path, write / for each backslash. In other text, double it"
        raise ValueError(f"it is not TOML ({error}). {hint}") from None


def read_statements(given: Any) -> dict[str, str]:
    """Read and check the statements of a mapping or TOML file. A blank one leaves its item open."""
    stated = given if isinstance(given, Mapping) else read_small_toml(given)
    known = [key for keys in ITEMS.values() for key in keys]
    for key, text in stated.items():
        if key not in known:
            hint = suggestion(str(key), known) or f" The items are {', '.join(known)}."
            raise InputError(f"{option('annex')} has no item {quoted(key)}.{hint}")
        if not isinstance(text, str) or len(text) > LONGEST_STATEMENT:
            raise InputError(
                f"In {option('annex')}, {key} should be text of at most {LONGEST_STATEMENT:,} "
                "characters. Refer to a longer document by its name."
            )
    return {key: stated[key].strip() for key in known if stated.get(key, "").strip()}


def require_annex_for(stated: Iterable[str], profiles: Iterable[str | None]) -> None:
    """Refuse a statement whose annex none of the profiles prints, since it would be lost."""
    asked = set(profiles)
    for key in stated:
        profile = next(name for name, keys in ITEMS.items() if key in keys)
        if profile not in asked:
            raise InputError(
                f"In {option('annex')}, {key} belongs to an annex that this certificate lacks. "
                f"Audit with {option('profile', profile)}, or leave it out."
            )

"""Which of the groups that have probabilities a stated race or ethnicity is."""

import re
from collections.abc import Mapping, Sequence

from fairreport.data.clean.groups import lookalike_key
from fairreport.data.table import header_key
from fairreport.records.names.matching import plain

_NOT_HISPANIC = r"(?:non ?|not )hispanic(?: latino)?|nh"
_FILLER = re.compile(rf"\b(?:or|and|alone|{_NOT_HISPANIC})\b")
_PACIFIC = r"(?:native hawaiian )?(?:other )?pacific islander"
# Each kind of group, as it is spelled without the filler. "Indian" alone could be two of them.
_KINDS = {
    "white": r"white|caucasian|white caucasian",
    "black": r"black|african american|black african american",
    "hispanic": r"(?:hispanic )?latin[oaxe](?: a| latina)?|hispanic",
    "asian": r"asian(?: american)?",
    "pacific": rf"{_PACIFIC}|native hawaiian|nho?pi",
    "asian or pacific": rf"a?api|asian (?:american )?(?:{_PACIFIC}|pi)",
    "native": r"ai ?an|native american|american indian|(?:american indian )?alaskan? native",
    "multiple": r"multi ?(?:racial|race)|multiple(?: races)?|mixed(?: race)?|two more(?: races)?",
    "other": r"other|(?:some )?other race",
}
# Where a kind has no probability of its own, it is counted in a wider one.
_WIDER = {
    "asian": "asian or pacific",
    "pacific": "asian or pacific",
    "native": "other",
    "multiple": "other",
}


def group_meant(text: str, columns: Mapping[str, str]) -> str | None:
    """`columns` has each group's column. None unless the text can mean just one of them."""
    kind, kinds = _kind(text), {group: _kind(group) for group in columns}
    # A group whose name is not understood could be the one that is meant.
    wider = _WIDER.get(kind or "") if all(kinds.values()) else None
    for found in (
        [group for group in columns if lookalike_key(group) == lookalike_key(text)],
        [group for group, name in columns.items() if header_key(name) == header_key(text)],
        [group for group, name in columns.items() if header_key(name) == header_key(f"pr_{text}")],
        [group for group in columns if kind and kinds[group] == kind],
        [group for group in columns if wider and kinds[group] == wider],
    ):
        if found:
            return found[0] if len(found) == 1 else None
    return None


def catch_all_groups(groups: Sequence[str]) -> set[str]:
    """Return the groups for those who fit no other, so that no name or place points to them."""
    kinds = {group: _kind(group) for group in groups}
    unknown = {group for group, kind in kinds.items() if not kind}
    named = {group for group, kind in kinds.items() if kind in ("other", "multiple")}
    named |= {group for group in unknown if "other" in plain(group).split()}
    # Probabilities add up to 1, so beside several races, one last group takes all the rest.
    return named or (unknown if len(unknown) == 1 and len(groups) > 3 else set())


def _kind(name: str) -> str | None:
    words = " ".join(_FILLER.sub("", re.sub(r"\bor ", "", plain(name))).split())
    return next((kind for kind, each in _KINDS.items() if re.fullmatch(each, words)), None)

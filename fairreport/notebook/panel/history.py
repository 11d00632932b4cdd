"""The settings under which a verdict was first shown, and what has changed since."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fairreport.data.table import header_key
from fairreport.engine.checks.table import CHECKS
from fairreport.records.audit import AuditRecord
from fairreport.records.settings.conditions import Condition
from fairreport.records.settings.policy import MARKS
from fairreport.records.settings.reading import LAYOUT, Reading
from fairreport.records.settings.setup import Setup

# These state facts about the table. Any other change could steer the result.
_FACTS = (
    *("favorable", "favorable_label", "lower_is_better", "score_range", "label", "person"),
    *("dismiss", "sex_column", "race_column"),
    *("encoding", "separator", "decimal", "sheet", "header", "names", "header_row"),
)
_LISTS = ("where", "unknown", "known")


class History:
    def __init__(self) -> None:
        self._first: dict[Hashable, Setup] = {}
        self._files: dict[Hashable, Hashable] = {}
        self._queried: set[str] = set()

    def first(self, keys: Iterable[Hashable]) -> list[Setup]:
        return [self._first[key] for key in keys if key in self._first]

    def remember(self, keys: Iterable[Hashable], shown: Setup) -> None:
        for key in keys:
            self._first.setdefault(key, shown)

    def read_from(self, keys: Iterable[Hashable], file: Hashable, reading: Reading) -> None:
        """Each file has its own layout, so a difference from another file's is no change."""
        for key in keys:
            if key in self._first and self._files.get(key) != file:
                first, layout = self._first[key], {name: getattr(reading, name) for name in LAYOUT}
                self._first[key] = replace(first, reading=first.reading.replace(**layout))
            self._files[key] = file

    def note_doubts(self, audit: AuditRecord) -> None:
        """The values that the audit itself queries, as the entries that would answer it."""
        answers = (e.answer(c) for c in audit.caveats for e in CHECKS if e.code == c.code)
        self._queried.update(*(each for each in answers if isinstance(each, list)))

    def marks(
        self, keys: Iterable[Hashable], setup: Setup, digests: Sequence[str]
    ) -> dict[str, Any]:
        """For the policy: what differs from the first settings on these data, if anything."""
        tuned: list[str] = []
        corrected: list[str] = []
        now = _deciding(setup)
        for before in map(_deciding, self.first(keys)):
            for name in (each for each in now if now[each] != before[each]):
                (tuned if self._could_steer(name, before, setup) else corrected).append(name)
        if not (tuned or corrected):
            return {}
        # A loaded policy can bring marks of its own.
        earlier = setup.policy.changes_after_verdict(*digests)
        if "policy_changed" in earlier:
            tuned += earlier["policy_changed"] or ["policy"]
        corrected += earlier.get("settings_corrected", ())
        return {"tuned_on": digests[0], "tuned": tuned, "corrected": corrected}

    def _could_steer(self, name: str, before: Mapping[str, Any], setup: Setup) -> bool:
        if name == "group":
            return not before[name] <= set(setup.columns.group)
        if name not in _LISTS:
            return name not in _FACTS
        unasked = (before[name] ^ _deciding(setup)[name]) - self._queried
        if name == "where":
            return not all(_names_a_part(Condition.parse(each), setup) for each in unasked)
        return not all(_is_no_score(each, setup) for each in unasked)


def _deciding(setup: Setup) -> dict[str, Any]:
    settings = {**dict(setup.columns), **dict(setup.policy.deciding()), **dict(setup.reading)}
    settings |= {name: set(settings[name]) for name in ("group", *_LISTS)}
    return {name: value for name, value in settings.items() if name not in MARKS}


def _is_no_score(entry: str, setup: Setup) -> bool:
    """Whether an unknown value lies beyond the possible scores."""
    column, _, value = entry.partition("=")
    span = setup.policy.score_range
    if span and header_key(column) == header_key(setup.columns.score or ""):
        with suppress(ValueError):
            return not span[0] <= float(value.replace(",", ".")) <= span[1]
    return False


def _names_a_part(condition: Condition, setup: Setup) -> bool:
    """One job or region is an audit of its own. Any other condition trims the same people."""
    audited = set(map(header_key, setup.columns.replace(by=None).names))
    one = condition.operator == "=" and len(condition.values) == 1
    return one and header_key(condition.column) not in audited

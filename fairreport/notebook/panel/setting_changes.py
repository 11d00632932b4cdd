"""Which settings outlast a change of data, and which changed after a verdict was shown."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fairreport.engine.doubts.checks import CHECKS
from fairreport.records.audit import AuditRecord
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import PROVENANCE_FIELDS
from fairreport.settings.reading import LAYOUT, Bands, Condition, Reading
from fairreport.settings.setup import Setup
from fairreport.tables.table import header_key

ISSUER_SETTINGS = ("issuer", "logo", "accent", "paper", "language", "theme")
_MODEL_PARTICULARS = ("system", "distribution_date")
ROW_SELECTORS = ("sheet", "skip_first", "skip_last")
# In another file these could drop people or pick the wrong ones, and nothing would show it.
FILE_SETTINGS = (*ROW_SELECTORS, "header_row", "pad_short_rows")
_PERIOD_SETTINGS = (
    *(
        name
        for name in Particulars.model_fields
        if name not in (*ISSUER_SETTINGS, *_MODEL_PARTICULARS)
    ),
    "dismiss",
)
_MODEL_SETTINGS = (
    *(*_PERIOD_SETTINGS, *_MODEL_PARTICULARS, *Reading.model_fields),
    *("lower_is_better", "favorable", "favorable_label", "threshold", "score_range", "unit"),
)
# When the key changes, the setting that it maps to no longer makes sense.
CLEARED_ON_CHANGE = {"decision": "favorable", "label": "favorable_label", "stage": "decision"}
COLUMN_SETTINGS = (
    *Columns.model_fields,
    *("reference", "exclude", "merge", "bands", "unbanded", "where", "unknown", "known"),
    *("favorable", "favorable_label", "sex_column", "race_column"),
)

# These state facts about the table. A change of any other setting could steer the result.
_FACTS = (
    *("favorable", "favorable_label", "lower_is_better", "score_range", "label", "person"),
    *("dismiss", "sex_column", "race_column"),
    *("encoding", "separator", "decimal", "sheet", "header", "names", "header_row"),
)
_LISTS = ("where", "unknown", "known")


@dataclass(frozen=True)
class Relation:
    """One way in which new data relate to the last ones, and the settings that it clears."""

    title: str
    effect: str
    dropped: tuple[str, ...]


RELATIONS = {
    "period": Relation(
        "The same model, another period",
        "Keeps the system’s name and the settings. Clears the period, data source and notes.",
        _PERIOD_SETTINGS,
    ),
    "model": Relation(
        "Another model",
        "Also clears the system’s name, direction, cutoff, favorable values and filters.",
        _MODEL_SETTINGS,
    ),
    "correction": Relation("The same data, corrected", "Keeps the period and notes as well.", ()),
}


@dataclass(frozen=True)
class AuditKind:
    """A kind of audit on the start page, and the settings that choosing it clears."""

    title: str
    description: str
    dropped: tuple[str, ...]


_SCORE_SETTINGS = (
    "score",
    "threshold",
    "max_distance",
    "score_range",
    "lower_is_better",
    "own_median",
)
_SUMMARY_SETTINGS = ("total", "selected")
KINDS = {
    "scores": AuditKind(
        "Scores", "A row for each person, with a model’s score.", (*_SUMMARY_SETTINGS, "profile")
    ),
    "decisions": AuditKind(
        "Decisions",
        "A row for each person, with a yes or a no.",
        (*_SCORE_SETTINGS, *_SUMMARY_SETTINGS, "profile"),
    ),
    "summary": AuditKind(
        "Summary table",
        "A row for each group: how many applied, how many were selected.",
        (*_SCORE_SETTINGS, "decision", "stage", "label", "favorable_label", "count", "profile"),
    ),
    "ll144": AuditKind("Local Law 144", "New York City’s bias audit of a hiring tool.", ()),
}


def kind_of(values: Mapping[str, Any]) -> str:
    """Infer the kind of audit from the controls' values."""
    if values.get("profile") == "nyc-ll144":
        return "ll144"
    if values.get("total") or values.get("selected"):
        return "summary"
    decided = values.get("decision") or values.get("stage")
    return "decisions" if decided and not values.get("score") else "scores"


def drop_removed_attributes(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that name attributes, without entries for those no longer used."""
    divided = [*values.get("group", ()), *values.get("group_probabilities", ())]
    divided += [*values.get("control", ()), *filter(None, [values.get("by")])]
    left = set(map(header_key, divided))

    def stays(attribute: str) -> bool:
        return set(map(header_key, attribute.split(" × "))) <= left

    kept = {
        "exclude": [entry for entry in values.get("exclude", ()) if stays(entry["attribute"])],
        "bands": [entry for entry in values.get("bands", ()) if stays(Bands.parse(entry).column)],
    }
    by_attribute = (name for name in ("reference", "merge") if isinstance(values.get(name), dict))
    return kept | {n: {k: v for k, v in values[n].items() if stays(k)} for n in by_attribute}


class SettingsHistory:
    """The settings of the first verdict shown on each set of data, to detect later tuning."""

    def __init__(self) -> None:
        self._first: dict[Hashable, Setup] = {}
        self._files: dict[Hashable, Hashable] = {}
        self._queried: set[str] = set()

    def first_setups(self, keys: Iterable[Hashable]) -> list[Setup]:
        """Return the settings of the first verdict under each key that has one."""
        return [self._first[key] for key in keys if key in self._first]

    def record_first(self, keys: Iterable[Hashable], shown: Setup) -> None:
        """Keep these settings under each key that has had no verdict yet."""
        for key in keys:
            self._first.setdefault(key, shown)

    def adopt_layout(self, keys: Iterable[Hashable], file: Hashable, reading: Reading) -> None:
        """Take on a new file's layout, so that differing from the last file's is no change."""
        for key in keys:
            if key in self._first and self._files.get(key) != file:
                first, layout = self._first[key], {name: getattr(reading, name) for name in LAYOUT}
                self._first[key] = replace(first, reading=first.reading.replace(**layout))
            self._files[key] = file

    def note_doubts(self, audit: AuditRecord) -> None:
        """Note the entries that would answer an audit's doubts. Adding one is not tuning."""
        answers = (
            check.answer(caveat)
            for caveat in audit.caveats
            for check in CHECKS
            if check.code == caveat.code
        )
        self._queried.update(*(answer for answer in answers if isinstance(answer, list)))

    def policy_marks(
        self, keys: Iterable[Hashable], setup: Setup, digests: Sequence[str]
    ) -> dict[str, Any]:
        """Return the policy's marks for what differs from the first settings on these data."""
        tuned: list[str] = []
        corrected: list[str] = []
        now = _deciding_settings(setup)
        for before in map(_deciding_settings, self.first_setups(keys)):
            for name, value in now.items():
                if value != before[name]:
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
        """Tell whether a changed setting counts as tuning, and not as a correction."""
        if name == "group":
            return not before[name] <= set(setup.columns.group)
        if name not in _LISTS:
            return name not in _FACTS
        unasked = (before[name] ^ _deciding_settings(setup)[name]) - self._queried
        if name == "where":
            return not all(_selects_one_stratum(Condition.parse(entry), setup) for entry in unasked)
        return not all(_is_outside_score_range(entry, setup) for entry in unasked)


def _deciding_settings(setup: Setup) -> dict[str, Any]:
    """Return the settings that can affect a verdict, with unordered lists as sets."""
    settings = {**dict(setup.columns), **dict(setup.policy.deciding()), **dict(setup.reading)}
    settings |= {name: set(settings[name]) for name in ("group", *_LISTS)}
    return {name: value for name, value in settings.items() if name not in PROVENANCE_FIELDS}


def _is_outside_score_range(entry: str, setup: Setup) -> bool:
    """Tell whether a COLUMN=VALUE entry names a score beyond the possible range."""
    column, _, value = entry.partition("=")
    span = setup.policy.score_range
    if span and header_key(column) == header_key(setup.columns.score or ""):
        with suppress(ValueError):
            return not span[0] <= float(value.replace(",", ".")) <= span[1]
    return False


def _selects_one_stratum(condition: Condition, setup: Setup) -> bool:
    """Tell whether a filter picks one value of an unaudited column, such as one job.

    That makes an audit of its own. Any other filter trims the same people.
    """
    audited = set(map(header_key, setup.columns.replace(by=None).names))
    one = condition.operator == "=" and len(condition.values) == 1
    return one and header_key(condition.column) not in audited

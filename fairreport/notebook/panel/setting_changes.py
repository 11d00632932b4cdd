"""Which settings outlast a change of data, and which changed after a verdict was shown."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fairreport.engine.doubts.checks import CHECKS
from fairreport.records.audit import AuditRecord
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import MARKS
from fairreport.settings.reading import LAYOUT, Bands, Condition, Reading
from fairreport.settings.setup import Setup
from fairreport.tables.table import header_key

ISSUERS_OWN = ("issuer", "logo", "accent", "paper", "language", "theme")
_MODELS_OWN = ("system", "distribution_date")
CHOOSING_ROWS = ("sheet", "skip_first", "skip_last")
# In another file these could drop people or pick the wrong ones, and nothing would show it.
OF_ONE_FILE = (*CHOOSING_ROWS, "header_row", "pad_short_rows")
_OF_ONE_TABLE = (
    *(name for name in Particulars.model_fields if name not in (*ISSUERS_OWN, *_MODELS_OWN)),
    "dismiss",
)
_OF_ONE_MODEL = (
    *(*_OF_ONE_TABLE, *_MODELS_OWN, *Reading.model_fields),
    *("lower_is_better", "favorable", "favorable_label", "threshold", "score_range", "unit"),
)
# A change of the first leaves the second without meaning.
VOIDED = {"decision": "favorable", "label": "favorable_label", "stage": "decision"}
NAMING_COLUMNS = (
    *Columns.model_fields,
    *("reference", "exclude", "merge", "bands", "unbanded", "where", "unknown", "known"),
    *("favorable", "favorable_label", "sex_column", "race_column"),
)

# These state facts about the table. Any other change could steer the result.
_FACTS = (
    *("favorable", "favorable_label", "lower_is_better", "score_range", "label", "person"),
    *("dismiss", "sex_column", "race_column"),
    *("encoding", "separator", "decimal", "sheet", "header", "names", "header_row"),
)
_LISTS = ("where", "unknown", "known")


@dataclass(frozen=True)
class Relation:
    """What new data are to the last ones."""

    title: str
    effect: str
    dropped: tuple[str, ...]


RELATIONS = {
    "period": Relation(
        "The same model, another period",
        "Keeps the system’s name and the settings. Clears the period, data source and notes.",
        _OF_ONE_TABLE,
    ),
    "model": Relation(
        "Another model",
        "Also clears the system’s name, direction, cutoff, favorable values and filters.",
        _OF_ONE_MODEL,
    ),
    "correction": Relation("The same data, corrected", "Keeps the period and notes as well.", ()),
}


@dataclass(frozen=True)
class Kind:
    title: str
    description: str
    dropped: tuple[str, ...]


_OF_SCORES = ("score", "threshold", "max_distance", "score_range", "lower_is_better", "own_median")
_OF_SUMMARIES = ("total", "selected")
KINDS = {
    "scores": Kind(
        "Scores", "A row for each person, with a model’s score.", (*_OF_SUMMARIES, "profile")
    ),
    "decisions": Kind(
        "Decisions",
        "A row for each person, with a yes or a no.",
        (*_OF_SCORES, *_OF_SUMMARIES, "profile"),
    ),
    "summary": Kind(
        "Summary table",
        "A row for each group: how many applied, how many were selected.",
        (*_OF_SCORES, "decision", "stage", "label", "favorable_label", "count", "profile"),
    ),
    "ll144": Kind("Local Law 144", "New York City’s bias audit of a hiring tool.", ()),
}


def kind_of(values: Mapping[str, Any]) -> str:
    if values.get("profile") == "nyc-ll144":
        return "ll144"
    if values.get("total") or values.get("selected"):
        return "summary"
    decided = values.get("decision") or values.get("stage")
    return "decisions" if decided and not values.get("score") else "scores"


def about_remaining_columns(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that name an attribute, without the entries of one that has gone."""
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
        answers = (
            check.answer(caveat)
            for caveat in audit.caveats
            for check in CHECKS
            if check.code == caveat.code
        )
        self._queried.update(*(answer for answer in answers if isinstance(answer, list)))

    def marks(
        self, keys: Iterable[Hashable], setup: Setup, digests: Sequence[str]
    ) -> dict[str, Any]:
        """For the policy: what differs from the first settings on these data, if anything."""
        tuned: list[str] = []
        corrected: list[str] = []
        now = _deciding(setup)
        for before in map(_deciding, self.first(keys)):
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
        if name == "group":
            return not before[name] <= set(setup.columns.group)
        if name not in _LISTS:
            return name not in _FACTS
        unasked = (before[name] ^ _deciding(setup)[name]) - self._queried
        if name == "where":
            return not all(_names_a_part(Condition.parse(entry), setup) for entry in unasked)
        return not all(_is_no_score(entry, setup) for entry in unasked)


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

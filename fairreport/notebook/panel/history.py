"""The verdicts that a panel has shown, to tell which later changes moved one toward passing."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from fairreport.engine.doubts.checks import CHECKS
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Verdict
from fairreport.results import Reviewed
from fairreport.review.trend.rule_changes import LIMITS
from fairreport.settings.measures import MEASURES
from fairreport.settings.policy import PROVENANCE_FIELDS
from fairreport.settings.reading import LAYOUT, Condition
from fairreport.settings.setup import Setup
from fairreport.tables.table import header_key

# These state facts about the table. A change of any other setting could steer the result.
_FACTS = (
    *("favorable", "favorable_label", "lower_is_better", "score_range", "label", "person"),
    *("dismiss", "sex_column", "race_column"),
    *("encoding", "separator", "decimal", "sheet", "header", "names", "header_row"),
)
_LISTS = ("where", "unknown", "known")
_MEASURE_LIMITS = {measure.limit for measure in MEASURES.values()}
_OUTSIDE, _OPEN, _WITHIN = range(3)
REVIEW_NAMES = {"compare": "models", "trend": "trend", "scan": "scan", "monitor": "monitor"}
"""By call, how a mark names the settings of a review that reaches a conclusion."""

Ranks = dict[tuple[object, ...], int]
"""How near each verdict is to passing, by its place: an audit, an attribute or a finding."""


@dataclass(frozen=True)
class Shown:
    """The verdicts that were on show together, and the settings that gave them."""

    setup: Setup
    settings: dict[str, Any]
    """Those that can affect a verdict, and under each review's name its own."""
    ranks: Ranks = field(default_factory=dict)
    attributes: Ranks = field(default_factory=dict)
    """The worst verdict of each attribute. One that is left out stands in the way no longer."""
    slips: tuple[str, ...] = ()
    """The settings that were plainly mistyped, so that their verdict told nothing."""

    @classmethod
    def of(cls, setup: Setup, audits: Mapping[str, AuditRecord]) -> "Shown":
        """Note the verdicts of a lone audit, or of all stages."""
        ranks: Ranks = {}
        attributes: Ranks = {}
        for stage, audit in audits.items():
            ranks |= _audit_ranks((stage,), audit)
            for pair in audit.all_comparisons:
                place = stage, header_key(pair.attribute)
                if pair.verdict is not Verdict.NOT_ASSESSED:
                    attributes[place] = min(attributes.get(place, _WITHIN), _rank(pair.verdict))
        slips = ("threshold",) * any(map(_cutoff_misses_the_scores, audits.values()))
        return cls(setup, _deciding_settings(setup), ranks, attributes, slips)

    def with_review(self, name: str, settings: dict[str, Any], result: Reviewed) -> "Shown":
        """Add a review's settings and what it concluded."""
        ranks = _audit_ranks((name, "review"), result.audit.record)
        ranks[name, "limits"] = _OUTSIDE if result.review.doubts else _WITHIN
        if models := result.review.models:
            # Either way can suit: finding a better model, or finding that there is none.
            for model in (None, *(candidate.name for candidate in models.candidates)):
                ranks[name, "recommends", model] = _WITHIN if model == models.recommended else _OPEN
        return replace(self, settings=self.settings | {name: settings}, ranks=self.ranks | ranks)

    def passes_more_than(self, earlier: "Shown") -> bool:
        """Tell whether any verdict is nearer to passing than it was, or is no longer tested."""

        def rank_now(place: tuple[object, ...], before: int) -> int:
            is_dropped_finding = isinstance(place[-1], tuple) and place[:-1] in self.ranks
            return self.ranks.get(place, _WITHIN if is_dropped_finding else before)

        return any(rank_now(place, rank) > rank for place, rank in earlier.ranks.items()) or any(
            self.attributes.get(place, _WITHIN) > rank for place, rank in earlier.attributes.items()
        )


def _rank(verdict: Verdict) -> int:
    return {Verdict.OUTSIDE: _OUTSIDE, Verdict.WITHIN: _WITHIN}.get(verdict, _OPEN)


def _audit_ranks(place: tuple[str, ...], audit: AuditRecord) -> Ranks:
    """Rank the verdicts of an audit, its groups, their findings and its strata."""
    ranks: Ranks = {place: _rank(audit.verdict)}

    def note(key: tuple[object, ...], rank: int) -> None:
        ranks[key] = min(ranks.get(key, _WITHIN), rank)

    for attribute in audit.attributes:
        for group in attribute.groups:
            if group.status == "excluded":
                note((*place, attribute.name, group.name), _WITHIN)
    for pair in audit.all_comparisons:
        # A first limit or cutoff adds a test, which alone moves no verdict.
        for finding in (finding for finding in pair.findings if finding.reason != "no_limit"):
            side = *place, pair.attribute, pair.group
            note(side, _rank(finding.verdict))
            note(
                (*side, (finding.kind.name, getattr(finding, "band", None))), _rank(finding.verdict)
            )
    for stratum in audit.strata:
        ranks |= _audit_ranks((*place, "in", stratum.name), stratum.audit)
    return ranks


def _cutoff_misses_the_scores(audit: AuditRecord) -> bool:
    if not (audit.scale and isinstance(cutoff := audit.policy.threshold, float)):
        return False
    low, *_, high = audit.scale.bin_edges
    return not low <= cutoff <= high or "nobody_favored" in (c.code for c in audit.caveats)


class SettingsHistory:
    """All that was shown on each set of data."""

    def __init__(self) -> None:
        self._shown: dict[Hashable, list[Shown]] = {}
        self._files: dict[Hashable, Hashable] = {}
        self._queried: set[str] = set()

    def first_setups(self, keys: Iterable[Hashable]) -> list[Setup]:
        """Return the settings of the first verdict under each key that has one."""
        return [self._shown[key][0].setup for key in keys if key in self._shown]

    def record(self, keys: Iterable[Hashable], shown: Shown) -> None:
        for key in keys:
            if shown not in (earlier := self._shown.setdefault(key, [])):
                earlier.append(shown)

    def carry_over(self, old: Hashable, new: Hashable) -> None:
        """Count what was shown on some data as shown on their corrected version."""
        for shown in self._shown.get(old, ()):
            self.record([new], shown)

    def adopt_layout(self, keys: Iterable[Hashable], file: Hashable, setup: Setup) -> None:
        """Take on a new file's layout, so that differing from the last file's is no change."""
        layout = {name: getattr(setup.reading, name) for name in LAYOUT}
        for key in keys:
            if key in self._shown and self._files.get(key) != file:
                self._shown[key] = [
                    replace(
                        shown,
                        setup=replace(shown.setup, reading=shown.setup.reading.replace(**layout)),
                        settings=shown.settings | layout,
                    )
                    for shown in self._shown[key]
                ]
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
        self, keys: Iterable[Hashable], now: Shown, digests: Sequence[str]
    ) -> dict[str, Any]:
        """Return the policy's marks for the settings that differ from the first on these data.

        One is `tuned` if it could be why a verdict is nearer to passing than any that was shown.
        """
        changed: list[str] = []
        tuned: list[str] = []
        for history in (self._shown.get(key, []) for key in keys):
            first = {
                name: value for shown in history[::-1] for name, value in shown.settings.items()
            }
            names = [name for name in now.settings if _differs(name, first, now.settings)]
            # Every model or column that a review tried counts, and not only its first ones.
            reviews = (n for n in now.settings if n in REVIEW_NAMES.values() and n not in names)
            names += [
                n for n in reviews if any(_differs(n, s.settings, now.settings) for s in history)
            ]
            worse = list(filter(now.passes_more_than, history))
            changed += names
            tuned += (n for n in names if any(self._could_steer(n, shown, now) for shown in worse))
        if not changed:
            return {}
        corrected = [name for name in changed if name not in tuned]
        # A loaded policy can bring marks of its own.
        earlier = now.setup.policy.changes_after_verdict(*digests)
        if "policy_changed" in earlier:
            tuned += earlier["policy_changed"] or ["policy"]
        corrected += earlier.get("settings_corrected", ())
        corrected = [name for name in corrected if name not in tuned]
        return {"tuned_on": digests[0], "tuned": tuned, "corrected": corrected}

    def _could_steer(self, name: str, earlier: Shown, now: Shown) -> bool:
        """Tell whether a setting changed in a way that can ease a pass, and is no correction."""
        if name in (*_FACTS, *earlier.slips) or not _differs(name, earlier.settings, now.settings):
            return False
        before, after = earlier.settings[name], now.settings[name]
        if name == "group":
            return not before <= after
        if name == "where":
            unasked = map(Condition.parse, (before ^ after) - self._queried)
            return not all(_selects_one_stratum(condition, now.setup) for condition in unasked)
        if name in _LISTS:
            entries = (before ^ after) - self._queried
            return not all(_is_outside_score_range(entry, now.setup) for entry in entries)
        if name in _MEASURE_LIMITS and before and after:
            return bool(LIMITS[name] * (after - before) > 0)
        return True


def _differs(name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """Tell whether a setting changed. A review that only takes in more columns has not."""
    old, new = before.get(name, after[name]), after[name]
    if name not in REVIEW_NAMES.values():
        return bool(old != new)
    return any(
        not set(old.get(key, ())) <= set(new.get(key, ()))
        if isinstance(old.get(key, new.get(key)), list)
        else old.get(key) != new.get(key)
        for key in old | new
    )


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

"""A panel's state. Pages are drawn from it, and actions change it."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from fairreport.api import certify
from fairreport.datasets.adult import EXAMPLE_SETTINGS, EXAMPLE_SYSTEM
from fairreport.engine.run import at_each_stage
from fairreport.errors import InputError, option
from fairreport.notebook.panel import setting_changes
from fairreport.notebook.panel.history import REVIEW_NAMES, SettingsHistory, Shown
from fairreport.notebook.panel.jobs import JOBS, QUICK, implied_job
from fairreport.notebook.panel.notices import Notice, catch_errors
from fairreport.notebook.panel.review_runs import (
    PREVIOUS_FILE,
    REVIEW_CALLS,
    added_audit_title,
    arrange_for_certify,
    certified_reviews,
    review_result,
    review_settings,
    titled_records,
)
from fairreport.notebook.panel.setting_changes import is_another_unit
from fairreport.notebook.panel.sources import EXAMPLE, LoadedData, Source, TempFolder
from fairreport.records.audit import AuditRecord, Scale
from fairreport.records.certificate import worst_of
from fairreport.records.findings import Verdict
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.suggestions import other_candidates, preview_columns, propose_columns
from fairreport.tables.table import Table, header_key

T = TypeVar("T")
SETTINGS = (*Columns.model_fields, *Policy.model_fields, *Reading.model_fields)
# The panel issues on the day that it is used.
PARTICULARS = tuple(name for name in Particulars.model_fields if name != "date")


@dataclass(frozen=True)
class Request:
    """What a control or a button sent."""

    name: str
    value: Any = None
    secret: str = ""
    """The password that goes with the click. It is used once, and never kept."""


Download = tuple[str, bytes]
"""A file's name and content."""
Action = Callable[["PanelState", Request], Download | None]


def values_of(setup: Setup) -> dict[str, Any]:
    """Return the settings that differ from their defaults, as the controls hold them."""
    parts = setup.columns, setup.policy, setup.reading, setup.certificate
    return {name: value for part in parts for name, value in part.changed().items()}


class PanelState:
    """Everything that one panel holds: its data, controls, audits and messages."""

    def __init__(self, setup: Setup, policy_files: tuple[Path, ...] = ()) -> None:
        self.values: dict[str, Any] = values_of(setup)
        """Each control's value by name, as it was given or typed. A blank one is absent."""
        self.review_table = setup.review
        """The policy file's [review] table, which has no controls and is kept for saving."""
        self.loaded: LoadedData | None = None
        self.history, self.temp_folder = SettingsHistory(), TempFolder()
        self.has_run = False
        """Before the first run, the audits are made but their verdicts are not shown."""
        self.previous_source: Source | None = None
        """The last data or sheet, until the user says how the new data relate to them."""
        self.uploading: str | None = None
        """The name of a data file that is still being uploaded."""
        self.records: dict[str, AuditRecord] = {}
        """The audits by stage. A lone audit is under ""."""
        self.titled_records: dict[str, AuditRecord] = {}
        """By title, the lone audit and those that its certified reviews add, if any do."""
        self.certificate: Certificate | None = None
        self.problem: tuple[str, Notice] | None = None
        """What stands in the way of an audit or a certificate, and the control that caused it."""
        self.failing_review: str | None = None
        """The review on the certificate, if any, whose error that is."""
        self.notices: dict[str, Notice] = {}
        """The last action's messages, by control or button."""
        self.not_kept: list[str] = []
        """The controls that the last action cleared or changed without being told to."""
        self.unconfirmed: dict[str, list[str]] = {}
        """The settings that nobody chose for this table, each with the columns that would fit."""
        self.groups: dict[str, tuple[str, ...]] = {}
        self.references: dict[str, str] = {}
        self.scale: Scale | None = None
        self.open_sections = {"columns", "limits"}
        self.view_data: dict[str, Any] = {}
        """What the views keep from one page to the next, whatever changes."""
        self.revision = 0
        """Counts the changes, so that a message from an outdated page can be refused."""
        self._policy_files = policy_files
        self._cache: dict[object, Any] = {}
        self._columns_seen: tuple[str, ...] | None = None
        self._sheet_shown: str | None = None
        self._previous_key: Hashable = None
        self._corrects: Hashable = None
        self._has_example_settings = False
        self._guessed: dict[str, Any] = {}
        self._preset: dict[str, Any] = {}
        self._last_scores: tuple[Hashable, Scale, dict[str, Any]] | None = None
        """Where the scores last came from, their scale, and the settings that they had."""
        self._marks: dict[str, Any] = {}
        self._shown: Shown | None = None
        self._keys: tuple[Hashable, ...] = ()
        self._digests: tuple[str, ...] = ()

    @property
    def table(self) -> Table | None:
        return self.loaded.table if self.loaded else None

    @property
    def kind(self) -> str:
        """The kind of audit that was chosen, or else the one that the settings imply."""
        kind: str = self.values.get("kind") or setting_changes.kind_of(self.values)
        return kind

    @property
    def job(self) -> str:
        job: str = self.values.get("job", QUICK)
        return job

    @property
    def audits(self) -> dict[str, Audit]:
        """The audits by stage, or none before the first run."""
        inputs = (*self._policy_files, *(self.loaded.inputs if self.loaded else ()))
        return {
            name: Audit(record, inputs) for name, record in self.records.items() if self.has_run
        }

    @property
    def verdict(self) -> Verdict:
        """The certificate's verdict, which is the worst of its audits."""
        return worst_of((self.titled_records or self.records).values())

    @property
    def stage(self) -> str:
        """The name of the stage on show, which is "" for a lone audit."""
        return self.selected_name("shown.stage", self.records)

    def selected_name(self, control: str, among: dict[str, AuditRecord]) -> str:
        """Name the audit that a control selects, or else the first with the worst verdict."""
        named: str = self.values.get(control, "")
        worst = worst_of(among.values())
        defaults = (
            name for name, record in among.items() if record.verdict is worst or not self.has_run
        )
        return named if named in among else next(defaults, "")

    @property
    def record(self) -> AuditRecord:
        """The audit on show."""
        return self.records[self.stage]

    @property
    def audited_setup(self) -> Setup:
        """The settings that the audit on show was made with."""
        return Setup(self.record.policy, self.record.columns, self.record.reading)

    @property
    def first_setup(self) -> Setup:
        """The settings of the first verdict on these data."""
        return self.history.first_setups(self._keys)[0]

    @property
    def missing_columns(self) -> dict[str, list[str]]:
        """The columns that the table lacks, each with the settings that name it."""
        if self.table is None:
            return {}
        present = set(map(header_key, self.table.columns))
        named = setting_changes.columns_named(self.values)
        return {name: held for name, held in named.items() if header_key(name) not in present}

    def setup(self) -> Setup:
        """Build the settings from the controls, or raise InputError if one is wrong."""
        return Setup().updated({name: self.values.get(name) for name in SETTINGS})

    def particulars(self) -> dict[str, Any]:
        """Return the keywords for `certify` that the controls hold."""
        names = {name: name for name in PARTICULARS} | {"previous": PREVIOUS_FILE}
        return {key: self.values[name] for key, name in names.items() if name in self.values}

    def issue_certificate(self) -> Certificate:
        """Issue the certificate anew, since the panel may have stood open overnight."""
        if not (audits := self.audits):
            raise InputError("There is no verdict to certify yet.")
        if "" not in audits:
            return certify(audits, **self.particulars())
        results: dict[str, Audit | Reviewed] = {
            call: review_result(self, call) for call in certified_reviews(self)
        }
        return certify(arrange_for_certify(self, audits[""], results), **self.particulars())

    def cached(self, key: object, make: Callable[[], T]) -> T:
        """Return what `make` gives, and keep it under `key` until the audit changes."""
        if key not in self._cache:
            self._cache[key] = make()
        kept: T = self._cache[key]
        return kept

    def is_cached(self, key: object) -> bool:
        return key in self._cache

    def drop(self, names: Iterable[str]) -> None:
        """Clear these controls, without running anything again."""
        for name in list(names):
            self.values.pop(name, None)

    def put(self, changes: dict[str, Any]) -> None:
        """Set these controls, without running anything again."""
        self.values |= changes
        self.drop(name for name, value in changes.items() if value in (None, "", [], {}))

    def change(self, **changes: Any) -> None:
        """Set controls, and redo the audit or the certificate if it depends on them."""
        if "where" in changes and setting_changes.names_old_period(
            self.values, changes["where"] or ()
        ):
            self.drop(["period"])
        self.put(changes)
        self.unconfirmed = {k: v for k, v in self.unconfirmed.items() if k not in changes}
        for chosen in (self._guessed, self._preset):
            for name in changes:
                chosen.pop(name, None)
        cause = next(iter(changes))
        if changes.keys() & {"group", "group_probabilities", "control", "by"}:
            self.put({"reference": self.references} if self.references else {})
            self.put(setting_changes.drop_removed_attributes(self.values))
        cleared = setting_changes.CLEARED_ON_CHANGE
        self.drop(key for name in changes for key in cleared.get(name, ()) if key not in changes)
        if changes.keys() & set(SETTINGS):
            self.refresh(cause)
        elif (
            changes.keys() & set(PARTICULARS) or cause.partition(".")[0] in REVIEW_CALLS
        ) and self.audits:
            self.revision += 1
            self._attempt(self._mark_and_certify, cause)

    def choose_kind(self, kind: str) -> None:
        """Switch the kind of audit, and clear the settings that do not fit it."""
        # Any other profile adds an annex, which suits every kind of table.
        keeps_profile = self.values.get("profile") != "nyc-ll144"
        unfit = setting_changes.KINDS[kind].dropped
        self.drop(name for name in unfit if not (keeps_profile and name == "profile"))
        self.put({"kind": kind, **({"profile": "nyc-ll144"} if kind == "ll144" else {})})
        if self.table:
            self._propose_columns()
        self.refresh("kind")

    def choose_job(self, job: str) -> None:
        """Switch the job. What the last one set or guessed goes, and the user's choices stay."""
        unseen = self._preset | self._guessed if not self.has_run else {}
        scale = self.values.get("scale")
        self.drop(name for name, value in unseen.items() if self.values.get(name) == value)
        self.put({"job": job})
        self._apply_presets()
        if self.values.get("scale") != scale:  # The same number would be another limit.
            self.drop(setting_changes.LIMITS_IN_SCORE_UNITS)
        self.open_sections |= {"columns", "limits"}
        if self.table:
            self._propose_columns()
        self.refresh()

    def _apply_presets(self) -> None:
        presets = JOBS[self.job].presets
        self._preset = {name: presets[name] for name in presets if name not in self.values}
        self.put(self._preset)

    def use_settings(self, values: dict[str, Any]) -> None:
        """Replace the settings with loaded ones, except those that fit only one file."""
        kept = (*setting_changes.FILE_SETTINGS, "dismiss")
        self.drop(name for name in (*SETTINGS, "kind") if name not in kept)
        self.put({name: value for name, value in values.items() if name not in kept})
        still_fits = values.keys() >= JOBS[self.job].needs.keys()
        self.put({"job": implied_job(values) or (self.values.get("job") if still_fits else None)})
        self._guessed, self._preset, self._last_scores = {}, {}, None
        self.unconfirmed = {name: [] for name in self.unconfirmed if name in kept}
        self._has_example_settings = False
        self.refresh()

    def replace_columns(self, names: dict[str, str | None]) -> None:
        """Give columns their new names in every setting, or with None go on without them."""
        for old, new in names.items():
            changes = setting_changes.replace_column(self.values, old, new)
            self.put(changes)
            for name in (name for name, value in changes.items() if value is None):
                self.drop(setting_changes.CLEARED_ON_CHANGE.get(name, ()))
        self._columns_seen = ()
        self.refresh()

    def load(self, source: Source, *, run: bool = False) -> None:
        """Switch to other data, and clear the settings that must not carry over to them."""
        last = self.previous_source or (self.loaded.source if self.loaded else None)
        was_asking = self.previous_source is not None
        self.loaded, self.uploading = LoadedData(source), None
        if last and last.key == source.key and not was_asking:
            run = self.has_run
            self._clear_views()
        else:
            self._leave_data(last, setting_changes.FILE_SETTINGS if last else ())
        if source.key == EXAMPLE or (last and last.key == EXAMPLE):
            self.previous_source = None
            self.drop(["system"] * (self.values.get("system") == EXAMPLE_SYSTEM))
            if source.key == EXAMPLE or self._has_example_settings:
                self.drop(n for n in self.values if n not in setting_changes.ISSUER_SETTINGS)
            run = self._has_example_settings = source.key == EXAMPLE
            if run:
                self.put({**values_of(Setup().updated(EXAMPLE_SETTINGS)), "system": EXAMPLE_SYSTEM})
        if run:
            self.run()
        else:
            self.has_run = False
            self.refresh()

    def _leave_sheet(self, source: Source) -> None:
        """Treat another sheet of the workbook as other data."""
        last = replace(source, title=f"{source.title}, sheet {self._sheet_shown}")
        self._leave_data(last, [name for name in setting_changes.FILE_SETTINGS if name != "sheet"])
        self.has_run = False

    def _leave_data(self, last: Source | None, dropped: Iterable[str]) -> None:
        """Ask how the new data relate to the last, if the answer would clear any setting."""
        if last and not self.previous_source:
            self._previous_key = last.key, self._sheet_shown
        self.drop(dropped)
        self.unconfirmed = {} if last else self.unconfirmed
        relations = setting_changes.RELATIONS.values()
        matters = any(name in self.values for relation in relations for name in relation.dropped)
        self.previous_source = last if matters and self._columns_seen is not None else None
        self._sheet_shown, self._corrects = None, None
        self._clear_views()

    def _clear_views(self) -> None:
        self._columns_seen = None if self._columns_seen is None else ()
        self.groups, self.references, self.scale = {}, {}, None
        self.drop(name for name in self.values if "." in name or name == "tab")
        self.open_sections = {"columns", "limits"}

    def apply_relation(self, relation: str) -> None:
        """Apply the user's answer on how the new data relate to the last ones."""
        self._corrects = self._previous_key if relation == "correction" else None
        self.drop(setting_changes.RELATIONS[relation].dropped)
        self.previous_source = None
        if relation == "model":
            self._apply_presets()
        self.refresh()
        if relation == "model" and self.missing_columns:
            self.replace_columns(dict.fromkeys(self.missing_columns))

    def run(self) -> None:
        """Audit the data, and show the verdicts from now on."""
        self.has_run = True
        self.refresh()
        if self.records:
            self.open_sections = {"limits"}

    def refresh(self, cause: str | None = None) -> None:
        """Audit again. `cause` is the control that changed, where an error may be shown."""
        self.revision += 1
        self.records, self._cache, self._shown = {}, {}, None
        self._attempt(self._audit, cause)

    def _attempt(self, work: Callable[[], None], cause: str | None) -> None:
        """Do `work`, and keep any error as the problem of the control most likely at fault."""
        before, self.problem, self.certificate = self.problem, None, None
        self.titled_records, self.failing_review = {}, None

        def record_problem(notice: Notice) -> None:
            named = [name for name, _ in notice.options]
            place = cause if cause and (before is None or cause in named) else None
            if named and named[0] in PARTICULARS:
                place = named[0]
            elif before and before[1] == notice:
                place = before[0]
            self.problem = place or next(iter(named), cause or "data"), notice

        with catch_errors(record_problem):
            work()

    def _audit(self) -> None:
        loaded = self.loaded
        if loaded is None or self.previous_source or self.uploading:
            return
        table = loaded.open(self.setup())
        if self._sheet_shown not in (None, table.resolved.sheet):
            self._leave_sheet(loaded.source)
            self._audit()
            return
        if table.columns != self._columns_seen and not self.missing_columns:
            self._propose_columns()
        self._columns_seen = table.columns
        for role, reason in JOBS[self.job].needs.items():
            if role not in self.values:
                raise InputError(f"Choose the column for {option(role)}. {reason}")
        setup = self.setup()
        first = (
            setup.updated({"decision": setup.columns.audited_stages[0]})
            if _is_staged(setup)
            else setup
        )
        everyone = loaded.analysis(first).pooled
        self.groups = {attribute.name: attribute.groups for attribute in everyone.tally.attributes}
        self.references = {}
        self.references = everyone.references(setup.policy)
        self.scale = everyone.scale(first)
        # The same values can arrive from two sources, and one source can give several digests.
        place = loaded.source.key, table.resolved.sheet
        if self._drop_last_units((place, setup.columns.score, setup.columns.relative_to)):
            self._audit()
            return
        self._keys = place, everyone.tally.digest
        self._digests = everyone.tally.safe_digest, everyone.tally.digest
        # The last marks are the likeliest, and a right guess spares a second audit.
        if not self.has_run or self._marks.get("tuned_on") not in self._digests:
            self._marks = {}
        self._make_records()
        for record in self.records.values():
            self.history.note_doubts(record)
        if self.has_run:
            self.history.carry_over(self._corrects, place)
            self.history.adopt_layout(self._keys, place, setup)
            self._sheet_shown, self._corrects = table.resolved.sheet, None
            stated = setup.updated({"reference": self.references or None})
            self._shown = Shown.of(stated, self.records)
            self.history.record(self._keys, self._shown)
            self._mark_and_certify()

    def _drop_last_units(self, origin: Hashable) -> bool:
        """Clear the cutoff and limits that were set for scores on another scale, if any were."""
        last, stale = self._last_scores, []
        held = {n: self.values[n] for n in setting_changes.IN_SCORE_UNITS if n in self.values}
        self._last_scores = (origin, self.scale, held) if self.scale else None
        if last and last[0] != origin and self.scale and is_another_unit(last[1], self.scale):
            stale = [name for name in held if held[name] == last[2].get(name) != "median"]
        self.drop(stale)
        return bool(stale)

    def _make_records(self) -> None:
        loaded, setup = self.loaded, self.setup().updated(self._marks)

        def audit(stage_setup: Setup) -> AuditRecord:
            assert loaded
            return loaded.analysis(stage_setup).audit(stage_setup)

        self.records = at_each_stage(setup, audit) if _is_staged(setup) else {"": audit(setup)}

    def note_review(self, call: str, result: Reviewed) -> None:
        """Remember what a review concluded, since that is a verdict too."""
        if self._shown:
            self.history.record(self._keys, self._with_review(self._shown, call, result))

    def _with_review(self, shown: Shown, call: str, result: Reviewed) -> Shown:
        if call not in REVIEW_NAMES:
            return shown
        return shown.with_review(REVIEW_NAMES[call], review_settings(self, call), result)

    def _mark_and_certify(self) -> None:
        """Mark the audits with what changed after a verdict, and issue the certificate."""
        assert self._shown
        shown = self._shown
        try:
            for call in certified_reviews(self):
                self.failing_review = call
                shown = self._with_review(shown, call, review_result(self, call))
                added_audit_title(self, call)
            self.failing_review = None
        finally:  # The audit stays on show if a review fails.
            marks = self.history.policy_marks(self._keys, shown, self._digests)
            if marks != self._marks:
                self._marks, self._cache = marks, {}
                self._make_records()
        self.titled_records = titled_records(self)
        self.certificate = self.issue_certificate()

    def _propose_columns(self) -> None:
        """Guess the roles that have no column, and note the guesses to ask about."""
        assert self.loaded
        with suppress(InputError):  # The audit reports a wrong setting or a changed file.
            given, seen = self.setup().columns, preview_columns(self.loaded.checked_table())
            free = (column.name for column in seen if column.name not in given.names)
            by_name = JOBS[self.job].proposed_columns(free, given.changed())
            columns = propose_columns(seen, given.replace(**by_name))
            proposed, alternatives = columns.changed(), other_candidates(seen, columns)
            self.unconfirmed |= {
                role: alternatives[role] for role in alternatives if not getattr(given, role)
            }
            unfit = setting_changes.KINDS[self.kind].dropped if "kind" in self.values else ()
            unfit += ("decision", "score") if given.stage else ()
            proposed = {role: names for role, names in proposed.items() if role not in unfit}
            self._guessed |= {role: proposed[role] for role in proposed if role not in self.values}
            self.put(proposed)


def _is_staged(setup: Setup) -> bool:
    return bool(setup.columns.audited_stages and not setup.columns.decision)


def initial_state(
    source: Source | None, setup: Setup, policy_files: tuple[Path, ...], **particulars: Any
) -> PanelState:
    """Make a new panel's state. Run the audit at once if a limit or decision is given."""
    state = PanelState(setup, policy_files)
    state.put({name: value for name, value in particulars.items() if value is not None})
    state.put({"job": implied_job(state.values)})
    if policy_files:
        state.unconfirmed = {
            name: [] for name in setting_changes.ROW_SELECTORS if state.values.get(name)
        }
    if source:
        limited = (
            setup.policy.max_distance or setup.policy.top or setup.policy.threshold is not None
        )
        decided = setup.columns.decision or setup.columns.total or setup.columns.stage
        state.put({"path": source.data} if isinstance(source.data, str) else {})
        state.load(source, run=bool(limited or decided))
    return state

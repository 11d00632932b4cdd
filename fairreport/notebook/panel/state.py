"""Everything that a panel holds. The page is drawn from it, and the actions change it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from fairreport.api import certify, load
from fairreport.datasets.adult import EXAMPLE_SETTINGS, EXAMPLE_SYSTEM
from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.run import at_each_stage
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel import setting_changes as carrying
from fairreport.notebook.panel.notices import Notice, caught
from fairreport.notebook.panel.setting_changes import History
from fairreport.notebook.panel.sources import EXAMPLE, Shelf, Source, Workspace
from fairreport.records.audit import AuditRecord, Scale
from fairreport.records.certificate import worst_of
from fairreport.records.findings import Verdict
from fairreport.report.wording.translation import speaking
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.review import sections
from fairreport.review.drivers.explain import explain
from fairreport.review.models.compare import UnevenRowsError, compare
from fairreport.review.trend.trend import trend
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.suggestions import glimpses, propose_columns, rivals
from fairreport.tables.table import Table, header_key

T = TypeVar("T")
CALLS: dict[str, Callable[..., Reviewed]] = {"compare": compare, "explain": explain, "trend": trend}
PREVIOUS, NEXT_FILE, FILES = "trend.previous", "trend.file", "trend.files"
_LONGEST_PERIOD = 60
File = tuple[str, bytes]
SETTINGS = (*Columns.model_fields, *Policy.model_fields, *Reading.model_fields)
# The panel issues on the day that it is used.
PARTICULARS = tuple(name for name in Particulars.model_fields if name != "date")


def _asked(bench: "Workbench", call: str) -> dict[str, Any]:
    """A control is named call.keyword."""
    parts = ((*name.partition("."), value) for name, value in bench.values.items())
    controls = {key: value for owner, _, key, value in parts if owner == call}
    settings = {
        key: controls[key] for key in controls if key not in ("certify", "previous", "file")
    }
    if "scores" in settings:
        score = bench.record.columns.score
        settings["scores"] = [score, *(column for column in settings["scores"] if column != score)]
    return settings


def key(bench: "Workbench", call: str) -> tuple[str, str]:
    return call, repr((_asked(bench, call), bench.values.get("period")))


def keywords(bench: "Workbench", call: str) -> dict[str, Any]:
    """Those that gave the result, apart from the data, the policy and the file's layout."""
    return _outcome(bench, call)[0]


def result(bench: "Workbench", call: str) -> Reviewed:
    return _outcome(bench, call)[1]


def _outcome(bench: "Workbench", call: str) -> tuple[dict[str, Any], Reviewed]:
    def run() -> tuple[dict[str, Any], Reviewed]:
        settings = _asked(bench, call)
        if not settings.keys() & {"scores", "contributions", "over", "files"}:
            raise InputError("Choose the columns or the files first.")
        return (
            _of_certificates(bench, settings)
            if "files" in settings
            else _of_table(bench, call, settings)
        )

    return bench.remembered(key(bench, call), run)


def _of_table(
    bench: "Workbench", call: str, settings: dict[str, Any]
) -> tuple[dict[str, Any], Reviewed]:
    assert bench.workspace
    table, record = bench.workspace.unchanged(), bench.record
    columns = record.columns.replace(score=None) if call == "compare" else record.columns
    given = {
        k: settings[k] for k in settings if k not in ("shared_rows", "first_audit")
    } | columns.changed()

    def called() -> tuple[dict[str, Any], Reviewed]:
        return given, CALLS[call](table, policy=record.policy, **record.reading.changed() | given)

    try:
        return called()
    except UnevenRowsError as uneven:
        if not settings.get("shared_rows"):
            raise
        given["where"] = [*record.reading.where, *uneven.where]
    if record.policy.changes_after_verdict(record.digest):
        part = replace(bench.audited_setup, reading=record.reading.replace(where=given["where"]))
        given["tuned_on"] = checked_tally(table, part).safe_digest
    return called()


def _of_certificates(
    bench: "Workbench", settings: dict[str, Any]
) -> tuple[dict[str, Any], Reviewed]:
    if "over" in settings:
        raise InputError("Use a column of periods or earlier certificates, and not both.")
    earlier, audit = list(map(load, settings["files"])), bench.audits[""]
    which = 1 if settings.get("first_audit") else None
    for path, certificate in zip(settings["files"], earlier, strict=True):
        if len(certificate.audits) > 1 and not which:
            raise InputError(
                f"{quoted(path)} holds {len(certificate.audits)} audits, and a trend follows one. "
                f"If its first is the one, choose {option('first_audit', True)}."
            )
    reviewed = trend([*earlier, certify(audit, period=bench.values.get("period"))], audit=which)
    if reviewed.audit != audit:
        raise InputError(
            f"The certificate of {quoted(reviewed.record.latest)} is later than this audit. Remove "
            f"it, or correct this audit’s {option('period')}."
        )
    return {"files": settings["files"], "audit": which}, reviewed


def add_earlier(bench: "Workbench", path: str) -> None:
    load(path)
    bench.change(**{FILES: [*dict.fromkeys([*bench.values.get(FILES, ()), path])], NEXT_FILE: None})


def certified(bench: "Workbench") -> list[str]:
    """The calls whose results go on the certificate. Each has its switch on the screen."""
    offered = () if "" not in bench.records else CALLS if bench.record.scale else ("trend",)
    return [call for call in offered if bench.values.get(f"{call}.certify")]


def own_title(bench: "Workbench", call: str) -> str | None:
    """Of a result's audit, if that is of only some of the audited people."""
    reviewed = result(bench, call)
    if reviewed.audit.record == bench.record:
        return None
    if reviewed.review.trend:
        return sections.LATEST(period=reviewed.review.trend.latest[:_LONGEST_PERIOD])
    if "where" in keywords(bench, call):
        return sections.SCORED_BY_ALL()
    raise InputError(
        "This result read the table in another way than the audit did, so it cannot go on the "
        "same certificate."
    )


def audits_in_all(bench: "Workbench") -> dict[str, AuditRecord]:
    """By title, if the certified results bring audits of their own."""
    named = ((own_title(bench, call), result(bench, call)) for call in certified(bench))
    added = {title: reviewed.audit.record for title, reviewed in named if title}
    return {sections.WHOLE(): bench.record, **added} if added else {}


def arranged(bench: "Workbench", audit: T, results: dict[str, T]) -> list[T] | dict[str, T]:
    """As `certify` takes them. A result of the whole audit joins it, under the audit's title."""
    with speaking(Particulars(language=bench.values.get("language")).language):
        titles = {call: own_title(bench, call) for call in results}
        titled = {
            sections.WHOLE(): audit,
            **{titles[call] or call: results[call] for call in results},
        }
    return titled if any(titles.values()) else list(titled.values())


@dataclass(frozen=True)
class Request:
    """What a control or a button sent."""

    name: str
    value: Any = None
    secret: str = ""
    """The password beside the button. It is used once, and never kept."""


Action = Callable[["Workbench", Request], File | None]


def values_of(setup: Setup) -> dict[str, Any]:
    return {**setup.columns.changed(), **setup.policy.changed(), **setup.reading.changed()}


class Workbench:
    def __init__(self, setup: Setup, policy_files: tuple[Path, ...] = ()) -> None:
        self.values: dict[str, Any] = values_of(setup)
        """Of every control by name, as it was given or typed. A blank one is absent."""
        self.workspace: Workspace | None = None
        self.history, self.shelf = History(), Shelf()
        self.running = False
        """Until it is, the audits are made but their verdicts are not shown."""
        self.earlier: Source | None = None
        """The last data, while it is not yet said what the new ones are to them."""
        self.arriving: str | None = None
        self.records: dict[str, AuditRecord] = {}
        """By stage. A lone audit is under ""."""
        self.with_parts: dict[str, AuditRecord] = {}
        """By title, the lone audit and those that its certified reviews add, if any do."""
        self.certificate: Certificate | None = None
        self.problem: tuple[str, Notice] | None = None
        """What stands in the way of an audit or a certificate, and the control that caused it."""
        self.notices: dict[str, Notice] = {}
        """By control or button, what the last action had to say."""
        self.unconfirmed: dict[str, list[str]] = {}
        """The settings that nobody chose for this table, each with the columns that would fit."""
        self.groups: dict[str, tuple[str, ...]] = {}
        self.references: dict[str, str] = {}
        self.scale: Scale | None = None
        self.opened = {"columns", "limits"}
        self.held: dict[str, Any] = {}
        """For the views, whatever must outlast a change."""
        self.revision = 0
        self._policy_files = policy_files
        self._remembered: dict[object, Any] = {}
        self._columns_seen: tuple[str, ...] | None = None

    @property
    def table(self) -> Table | None:
        return self.workspace.table if self.workspace else None

    @property
    def kind(self) -> str:
        kind: str = self.values.get("kind") or carrying.kind_of(self.values)
        return kind

    @property
    def audits(self) -> dict[str, Audit]:
        """Those whose verdicts are on show."""
        inputs = (*self._policy_files, *(self.workspace.inputs if self.workspace else ()))
        return {
            name: Audit(record, inputs) for name, record in self.records.items() if self.running
        }

    @property
    def verdict(self) -> Verdict:
        """The certificate's."""
        return worst_of((self.with_parts or self.records).values())

    @property
    def stage(self) -> str:
        return self.chosen("shown.stage", self.records)

    def chosen(self, control: str, among: dict[str, AuditRecord]) -> str:
        """The one that the control names, or else the first with the worst verdict."""
        named: str = self.values.get(control, "")
        worst = worst_of(among.values())
        usual = (
            name for name, record in among.items() if record.verdict is worst or not self.running
        )
        return named if named in among else next(usual, "")

    @property
    def record(self) -> AuditRecord:
        return self.records[self.stage]

    @property
    def audited_setup(self) -> Setup:
        """The settings that the audit on show was made with."""
        return Setup(self.record.policy, self.record.columns, self.record.reading)

    @property
    def first_shown(self) -> Setup:
        """The settings of the first verdict on these data."""
        assert self.workspace
        first = next(iter(self.records.values()))
        return self.history.first([self.workspace.source.key, first.digest])[0]

    def setup(self) -> Setup:
        return Setup().updated({name: self.values.get(name) for name in SETTINGS})

    def particulars(self) -> dict[str, Any]:
        names = {name: name for name in PARTICULARS} | {"previous": PREVIOUS}
        return {key: self.values[name] for key, name in names.items() if name in self.values}

    def issued(self) -> Certificate:
        """Afresh, since the panel may have stood open overnight."""
        if not (audits := self.audits):
            raise InputError("There is no verdict to certify yet.")
        if "" not in audits:
            return certify(audits, **self.particulars())
        results: dict[str, Audit | Reviewed] = {
            call: result(self, call) for call in certified(self)
        }
        return certify(arranged(self, audits[""], results), **self.particulars())

    def remembered(self, key: object, make: Callable[[], T]) -> T:
        """Work that a view need not repeat until the audit changes."""
        if key not in self._remembered:
            self._remembered[key] = make()
        kept: T = self._remembered[key]
        return kept

    def remembers(self, key: object) -> bool:
        return key in self._remembered

    def drop(self, names: Iterable[str]) -> None:
        for name in list(names):
            self.values.pop(name, None)

    def put(self, changes: dict[str, Any]) -> None:
        self.values |= changes
        self.drop(name for name, value in changes.items() if value in (None, "", [], {}))

    def change(self, **changes: Any) -> None:
        """Set controls, and do again what depends on them."""
        self.put(changes)
        self.unconfirmed = {k: v for k, v in self.unconfirmed.items() if k not in changes}
        cause = next(iter(changes))
        if changes.keys() & {"group", "group_probabilities", "control", "by"}:
            self.put({"reference": self.references} if self.references else {})
            self.put(carrying.about_remaining_columns(self.values))
        self.drop(carrying.VOIDED[name] for name in changes.keys() & carrying.VOIDED.keys())
        if changes.keys() & set(SETTINGS):
            self.refresh(cause)
        elif (
            changes.keys() & set(PARTICULARS) or cause.partition(".")[0] in CALLS
        ) and self.audits:
            self.revision += 1
            self._attempt(self._certify, cause)

    def choose_kind(self, kind: str) -> None:
        annexed = self.values.get("profile") != "nyc-ll144"  # An annex suits every kind of table.
        self.drop(
            name for name in carrying.KINDS[kind].dropped if not (annexed and name == "profile")
        )
        self.put({"kind": kind, **({"profile": "nyc-ll144"} if kind == "ll144" else {})})
        if self.table:
            self._propose(self.table)
        self.refresh("kind")

    def use_settings(self, values: dict[str, Any]) -> None:
        """Whatever was said of one file's rows stays with that file."""
        kept = (*carrying.OF_ONE_FILE, "dismiss")
        self.drop(name for name in (*SETTINGS, "kind") if name not in kept)
        self.put({name: value for name, value in values.items() if name not in kept})
        self.unconfirmed = {name: [] for name in self.unconfirmed if name in kept}
        self.refresh()

    def load(self, source: Source, *, run: bool = False) -> None:
        last = self.earlier or (self.workspace.source if self.workspace else None)
        self.workspace, self.arriving, self.earlier = Workspace(source), None, None
        if last and last.key != source.key:
            self.drop(carrying.OF_ONE_FILE)
            self.unconfirmed = {}
        if last and last.key == source.key:
            run = self.running
        elif EXAMPLE in (source.key, last and last.key):
            self.drop(name for name in self.values if name not in carrying.ISSUERS_OWN)
            if run := source.key == EXAMPLE:
                self.put({**values_of(Setup().updated(EXAMPLE_SETTINGS)), "system": EXAMPLE_SYSTEM})
        elif last and self._columns_seen is not None:
            at_stake = (
                name for relation in carrying.RELATIONS.values() for name in relation.dropped
            )
            self.earlier = last if self.values.keys() & set(at_stake) else None
        self._columns_seen = None if self._columns_seen is None else ()
        self.groups, self.references, self.scale = {}, {}, None
        self.drop(name for name in self.values if "." in name or name == "tab")
        self.opened = {"columns", "limits"}
        if run:
            self.run()
        else:
            self.running = False
            self.refresh()

    def relate(self, relation: str) -> None:
        if self.earlier and self.workspace and relation == "correction":
            for shown in self.history.first([self.earlier.key]):
                self.history.remember([self.workspace.source.key], shown)
        self.drop(carrying.RELATIONS[relation].dropped)
        self.earlier = None
        self.refresh()

    def run(self) -> None:
        self.running = True
        self.refresh()
        if self.records:
            self.opened = {"limits"}

    def refresh(self, cause: str | None = None) -> None:
        self.revision += 1
        self.records, self._remembered = {}, {}
        self._attempt(self._audit, cause)

    def _attempt(self, work: Callable[[], None], cause: str | None) -> None:
        before, self.problem, self.certificate = self.problem, None, None
        self.with_parts = {}

        def failed(notice: Notice) -> None:
            named = [name for name, _ in notice.options]
            place = cause if cause and (before is None or cause in named) else None
            if named and named[0] in PARTICULARS:
                place = named[0]
            elif before and before[1] == notice:
                place = before[0]
            self.problem = place or next(iter(named), cause or "data"), notice

        with caught(failed):
            work()

    def _audit(self) -> None:
        space = self.workspace
        if space is None or self.earlier or self.arriving:
            return
        table = space.opened(self.setup())
        if table.columns != self._columns_seen:
            self._meet(table)
        setup = self.setup()
        staged = setup.columns.stage and not setup.columns.decision
        first = setup.updated({"decision": setup.columns.stage[0]}) if staged else setup
        everyone = space.analysis(first).pooled
        self.groups = {attribute.name: attribute.groups for attribute in everyone.tally.attributes}
        self.references = {}
        self.references = everyone.references(setup.policy)
        self.scale = everyone.scale(first)
        # The same values can arrive from two sources, and one source can give several digests.
        keys = (everyone.tally.digest, space.source.key)
        digests = everyone.tally.safe_digest, everyone.tally.digest
        stated = setup.updated({"reference": self.references or None})
        if self.running:
            self.history.read_from(keys, space.source.key, setup.reading)
            setup = setup.updated(self.history.marks(keys, stated, digests))

        def audited(stage_setup: Setup) -> AuditRecord:
            return space.analysis(stage_setup).audit(stage_setup)

        self.records = at_each_stage(setup, audited) if staged else {"": audited(setup)}
        for record in self.records.values():
            self.history.note_doubts(record)
        if self.running:
            self.history.remember(keys, stated)
            self._certify()

    def _certify(self) -> None:
        self.with_parts = audits_in_all(self)
        self.certificate = self.issued()

    def _meet(self, table: Table) -> None:
        """The first table must have the columns that were named. A later one may have others."""
        named = set(map(header_key, self.setup().columns.names))
        if self._columns_seen is not None and not named <= set(map(header_key, table.columns)):
            self.drop(carrying.NAMING_COLUMNS)
        self._columns_seen = table.columns
        self._propose(table)

    def _propose(self, table: Table) -> None:
        with suppress(InputError):  # A wrong setting is reported by the audit.
            given, seen = self.setup().columns, glimpses(table)
            columns = propose_columns(seen, given)
            proposed, alternatives = columns.changed(), rivals(seen, columns)
            self.unconfirmed |= {
                role: alternatives[role] for role in alternatives if not getattr(given, role)
            }
            unfit = carrying.KINDS[self.kind].dropped if "kind" in self.values else ()
            unfit += ("decision", "score") if given.stage else ()
            self.put({role: names for role, names in proposed.items() if role not in unfit})


def prepared(
    source: Source | None, setup: Setup, policy_files: tuple[Path, ...], **particulars: Any
) -> Workbench:
    """The audit runs at once if the caller has already fixed something to judge by."""
    bench = Workbench(setup, policy_files)
    bench.put(particulars)
    if policy_files:
        bench.unconfirmed = {name: [] for name in carrying.CHOOSING_ROWS if bench.values.get(name)}
    if source:
        limited = setup.policy.max_distance or setup.policy.threshold is not None
        decided = setup.columns.decision or setup.columns.total or setup.columns.stage
        bench.put({"path": source.data} if isinstance(source.data, str) else {})
        bench.load(source, run=bool(limited or decided))
    return bench

"""Running the reviews from a panel's controls, and arranging them for its certificate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from fairreport.api import certify, load
from fairreport.engine.doubts.checks import checked_tally
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel.sources import LoadedData
from fairreport.records.audit import AuditRecord
from fairreport.report.wording.translation import use_language
from fairreport.results import Audit, Reviewed
from fairreport.review import sections
from fairreport.review.drivers.explain import explain
from fairreport.review.models.compare import UnevenRowsError, compare
from fairreport.review.monitor.monitor import monitor
from fairreport.review.record import held_back
from fairreport.review.scan.scan import scan
from fairreport.review.trend.trend import trend
from fairreport.settings.particulars import Particulars
from fairreport.settings.setup import Setup
from fairreport.tables.table import header_key

T = TypeVar("T")
REVIEW_CALLS: dict[str, Callable[..., Reviewed]] = {
    "compare": compare,
    "explain": explain,
    "trend": trend,
    "scan": scan,
    "monitor": monitor,
}
PREVIOUS_FILE, NEXT_TREND_FILE, TREND_FILES = "trend.previous", "trend.file", "trend.files"
_LONGEST_PERIOD = 60


class Audited(Protocol):
    """What a review needs of a PanelState, which describes each member."""

    values: dict[str, Any]
    loaded: LoadedData | None
    records: dict[str, AuditRecord]

    @property
    def record(self) -> AuditRecord: ...
    @property
    def audits(self) -> dict[str, Audit]: ...
    @property
    def audited_setup(self) -> Setup: ...
    def cached(self, key: object, make: Callable[[], T]) -> T: ...
    def note_review(self, call: str, result: Reviewed) -> None: ...


def review_settings(state: Audited, call: str) -> dict[str, Any]:
    """Collect a review's settings from its controls, which are named call.keyword."""
    parts = ((*name.partition("."), value) for name, value in state.values.items())
    controls = {key: value for owner, _, key, value in parts if owner == call}
    settings = {
        key: controls[key] for key in controls if key not in ("certify", "previous", "file")
    }
    # A column that has since been given a role is no longer among the boxes to tick.
    taken = set(map(header_key, state.record.columns.names))
    for key in settings.keys() & {"scores", "contributions", "further", "context"}:
        settings[key] = [column for column in settings[key] if header_key(column) not in taken]
    if "scores" in settings:
        score = state.record.columns.score
        settings["scores"] = [score, *(column for column in settings["scores"] if column != score)]
    return settings


def review_key(state: Audited, call: str) -> tuple[str, str]:
    """Return the key under which a review with its present settings is cached."""
    return call, repr((review_settings(state, call), trend_particulars(state)))


def trend_particulars(state: Audited) -> dict[str, Any]:
    """Return the particulars by which a trend sets this audit among earlier certificates."""
    return {name: state.values.get(name) for name in ("system", "period")}


def review_keywords(state: Audited, call: str) -> dict[str, Any]:
    """Return a review's keywords, apart from the data, the policy and the file's layout."""
    return _run_review(state, call)[0]


def review_result(state: Audited, call: str) -> Reviewed:
    """Run a review, or return its cached result."""
    return _run_review(state, call)[1]


def _run_review(state: Audited, call: str) -> tuple[dict[str, Any], Reviewed]:
    def run() -> tuple[dict[str, Any], Reviewed]:
        settings = review_settings(state, call)
        if call != "scan" and not settings.keys() & {"scores", "contributions", "over", "files"}:
            raise InputError("Choose the columns or the files first.")
        if "files" in settings:
            result = _trend_of_certificates(state, settings)
        else:
            result = _review_table(state, call, settings)
        state.note_review(call, result[1])
        return result

    return state.cached(review_key(state, call), run)


def _review_table(
    state: Audited, call: str, settings: dict[str, Any]
) -> tuple[dict[str, Any], Reviewed]:
    """Run a review on the open table, if need be on the rows that every model scored."""
    assert state.loaded
    table, record = state.loaded.checked_table(), state.record
    columns = record.columns.replace(score=None) if call == "compare" else record.columns
    switches = ("shared_rows", "first_audit")
    given = {name: value for name, value in settings.items() if name not in switches}
    further = given.pop("further", ())
    given |= columns.replace(group=(*columns.group, *further)).changed()

    def run() -> tuple[dict[str, Any], Reviewed]:
        keywords = record.reading.changed() | given
        return given, REVIEW_CALLS[call](table, policy=record.policy, **keywords)

    try:
        return run()
    except UnevenRowsError as uneven:
        if not settings.get("shared_rows"):
            raise
        given["where"] = [*record.reading.where, *uneven.where]
    if record.policy.changes_after_verdict(record.digest):
        part = replace(state.audited_setup, reading=record.reading.replace(where=given["where"]))
        given["tuned_on"] = checked_tally(table, part).safe_digest
    return run()


def _trend_of_certificates(
    state: Audited, settings: dict[str, Any]
) -> tuple[dict[str, Any], Reviewed]:
    """Follow a trend through the earlier certificates to the present audit."""
    if "over" in settings:
        raise InputError("Use a column of periods or earlier certificates, and not both.")
    earlier, audit = list(map(load, settings["files"])), state.audits[""]
    audit_number = 1 if settings.get("first_audit") else None
    for path, certificate in zip(settings["files"], earlier, strict=True):
        if len(certificate.audits) > 1 and not audit_number:
            raise InputError(
                f"{quoted(path)} holds {len(certificate.audits)} audits, and a trend follows one. "
                f"If its first is the one, choose {option('first_audit', True)}."
            )
    reviewed = trend([*earlier, certify(audit, **trend_particulars(state))], audit=audit_number)
    if reviewed.audit != audit:
        raise InputError(
            f"The certificate of {quoted(reviewed.record.latest)} is later than this audit. Remove "
            f"it, or correct this audit’s {option('period')}."
        )
    return {"files": settings["files"], "audit": audit_number}, reviewed


def certified_reviews(state: Audited) -> list[str]:
    """List the reviews whose switches put them on the certificate."""
    offered = (
        call
        for call in REVIEW_CALLS
        if "" in state.records and (state.record.scale or call not in ("compare", "explain"))
    )
    return [call for call in offered if state.values.get(f"{call}.certify")]


def added_audit_title(state: Audited, call: str) -> str | None:
    """Title the audit that a review adds, or return None if it is the panel's own audit."""
    reviewed = review_result(state, call)
    if reviewed.audit.record == state.record:
        return None
    if reviewed.review.trend:
        return sections.LATEST(period=reviewed.review.trend.latest[:_LONGEST_PERIOD])
    if reviewed.review.scan:
        return sections.SEARCHED()
    if "where" in review_keywords(state, call):
        return sections.SCORED_BY_ALL()
    raise InputError(
        "This result read the table in another way than the audit did, so it cannot go on the "
        "same certificate."
    )


def titled_records(state: Audited) -> dict[str, AuditRecord]:
    """Return all the certificate's audits by title, or none if no review adds or changes one."""
    titled = unreviewed = {sections.WHOLE(): state.record}
    for call in certified_reviews(state):
        reviewed, title = review_result(state, call), added_audit_title(state, call)
        title = title or sections.WHOLE()
        audit = titled.get(title, reviewed.audit.record)
        titled = titled | {title: held_back(audit, reviewed.review.doubts)}
    return {} if titled == unreviewed else titled


def arrange_for_certify(state: Audited, audit: T, results: dict[str, T]) -> list[T] | dict[str, T]:
    """Arrange an audit and its reviews as `certify` takes them.

    That is a list, or a dict by title if a review adds an audit.
    """
    with use_language(Particulars(language=state.values.get("language")).language):
        titles = {call: added_audit_title(state, call) for call in results}
        titled = {
            sections.WHOLE(): audit,
            **{titles[call] or call: results[call] for call in results},
        }
    return titled if any(titles.values()) else list(titled.values())

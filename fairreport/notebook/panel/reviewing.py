"""The calls of compare, explain and trend that the panel's controls stand for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from fairreport.api import certify, load
from fairreport.engine.checks.table import checked_tally
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.settings.particulars import Particulars
from fairreport.records.settings.setup import Setup
from fairreport.report.reviews import titles
from fairreport.report.wording.catalog import speaking
from fairreport.results import Reviewed
from fairreport.review.drivers import explain
from fairreport.review.history import trend
from fairreport.review.likeness import UnevenRowsError
from fairreport.review.models import compare

if TYPE_CHECKING:
    from fairreport.notebook.panel.workbench import Workbench

T = TypeVar("T")
CALLS: dict[str, Callable[..., Reviewed]] = {"compare": compare, "explain": explain, "trend": trend}
PREVIOUS, NEXT_FILE, FILES = "trend.previous", "trend.file", "trend.files"
_LONGEST_PERIOD = 60


def _asked(bench: "Workbench", call: str) -> dict[str, Any]:
    """A control is named call.keyword."""
    parts = ((*name.partition("."), value) for name, value in bench.values.items())
    own = {key: value for owner, _, key, value in parts if owner == call}
    found = {key: own[key] for key in own if key not in ("certify", "previous", "file")}
    if "scores" in found:
        score = bench.record.columns.score
        found["scores"] = [score, *(each for each in found["scores"] if each != score)]
    return found


def key(bench: "Workbench", call: str) -> tuple[str, str]:
    return call, repr((_asked(bench, call), bench.values.get("period")))


def keywords(bench: "Workbench", call: str) -> dict[str, Any]:
    """Those that gave the result, apart from the data, the policy and the file's layout."""
    return _outcome(bench, call)[0]


def result(bench: "Workbench", call: str) -> Reviewed:
    return _outcome(bench, call)[1]


def _outcome(bench: "Workbench", call: str) -> tuple[dict[str, Any], Reviewed]:
    def run() -> tuple[dict[str, Any], Reviewed]:
        own = _asked(bench, call)
        if not own.keys() & {"scores", "contributions", "over", "files"}:
            raise InputError("Choose the columns or the files first.")
        return _of_certificates(bench, own) if "files" in own else _of_table(bench, call, own)

    return bench.remembered(key(bench, call), run)


def _of_table(
    bench: "Workbench", call: str, own: dict[str, Any]
) -> tuple[dict[str, Any], Reviewed]:
    assert bench.workspace
    table, record = bench.workspace.unchanged(), bench.record
    columns = record.columns.replace(score=None) if call == "compare" else record.columns
    given = {k: own[k] for k in own if k not in ("shared_rows", "first_audit")} | columns.changed()

    def called() -> tuple[dict[str, Any], Reviewed]:
        return given, CALLS[call](table, policy=record.policy, **record.reading.changed() | given)

    try:
        return called()
    except UnevenRowsError as uneven:
        if not own.get("shared_rows"):
            raise
        given["where"] = [*record.reading.where, *uneven.where]
    if record.policy.changes_after_verdict(record.digest):
        part = Setup(record.policy, record.columns, record.reading.replace(where=given["where"]))
        given["tuned_on"] = checked_tally(table, part).safe_digest
    return called()


def _of_certificates(bench: "Workbench", own: dict[str, Any]) -> tuple[dict[str, Any], Reviewed]:
    if "over" in own:
        raise InputError("Use a column of periods or earlier certificates, and not both.")
    earlier, audit = list(map(load, own["files"])), bench.audits[""]
    which = 1 if own.get("first_audit") else None
    for path, each in zip(own["files"], earlier, strict=True):
        if len(each.audits) > 1 and not which:
            raise InputError(
                f"{quoted(path)} holds {len(each.audits)} audits, and a trend follows one. If its "
                f"first is the one, choose {option('first_audit', True)}."
            )
    found = trend([*earlier, certify(audit, period=bench.values.get("period"))], audit=which)
    if found.audit != audit:
        raise InputError(
            f"The certificate of {quoted(found.record.latest)} is later than this audit. Remove "
            f"it, or correct this audit’s {option('period')}."
        )
    return {"files": own["files"], "audit": which}, found


def add_earlier(bench: "Workbench", path: str) -> None:
    load(path)
    bench.change(**{FILES: [*dict.fromkeys([*bench.values.get(FILES, ()), path])], NEXT_FILE: None})


def certified(bench: "Workbench") -> list[str]:
    """The calls whose results go on the certificate. Each has its switch on the screen."""
    offered = () if "" not in bench.records else CALLS if bench.record.scale else ("trend",)
    return [call for call in offered if bench.values.get(f"{call}.certify")]


def own_title(bench: "Workbench", call: str) -> str | None:
    """Of a result's audit, if that is of only some of the audited people."""
    found = result(bench, call)
    if found.audit.record == bench.record:
        return None
    if found.review.trend:
        return titles.LATEST(period=found.review.trend.latest[:_LONGEST_PERIOD])
    if "where" in keywords(bench, call):
        return titles.SCORED_BY_ALL()
    raise InputError(
        "This result read the table in another way than the audit did, so it cannot go on the "
        "same certificate."
    )


def audits_in_all(bench: "Workbench") -> dict[str, AuditRecord]:
    """By title, if the certified results bring audits of their own."""
    named = ((own_title(bench, call), result(bench, call)) for call in certified(bench))
    added = {title: found.audit.record for title, found in named if title}
    return {titles.WHOLE(): bench.record, **added} if added else {}


def arranged(bench: "Workbench", audit: T, results: dict[str, T]) -> list[T] | dict[str, T]:
    """As `certify` takes them. A result of the whole audit joins it, under the audit's title."""
    with speaking(Particulars(language=bench.values.get("language")).language):
        own = {call: own_title(bench, call) for call in results}
        titled = {titles.WHOLE(): audit, **{own[call] or call: results[call] for call in results}}
    return titled if any(own.values()) else list(titled.values())

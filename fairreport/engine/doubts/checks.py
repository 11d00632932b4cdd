"""The checks, each with what it looks at and the setting that answers it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, cast

from fairreport.engine.doubts import (
    designs,
    direction,
    repeated_rows,
    subtotals,
    units,
    unknowns,
    unlimited_gaps,
)
from fairreport.engine.doubts.other_readings import Pass
from fairreport.engine.doubts.repeated_rows import Signs
from fairreport.engine.plan import Plan
from fairreport.records.findings import Caveat, Verdict
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.counting import count_people


@dataclass(frozen=True)
class Check:
    code: str
    evidence: Callable[..., Iterable[dict[str, Any]]]
    """The fields of each caveat. It takes a table and a setup, a plan, or a pass."""
    setting: str
    looks_at: Literal["plan", "pass", "failure", "audited columns", "other columns"] = "plan"
    answer: Callable[[Caveat], object] = lambda _: None
    """The likely value of the setting."""


def _each_named(sign: str) -> Callable[[Caveat], object]:
    return lambda caveat: [f"{caveat.attribute}{sign}{name}" for name in caveat.names]


def _without(caveat: Caveat) -> object:
    return [str(Condition.without(caveat.attribute or "", caveat.names))]


def _its_column(caveat: Caveat) -> object:
    return caveat.attribute


RECOUNTED: dict[str, tuple[str, Callable[[Caveat], object]]] = {
    "repeated_ids": ("person", _its_column),
    "survey_weights": ("weight", _its_column),
    "unused_count": ("count", _its_column),
    "copied_rows": ("person", lambda _: None),
    "weight_decides": ("weight", lambda _: None),
}
CHECKS = (
    Check("decision_name", direction.other_decision, "favorable", "pass", lambda _: "no"),
    Check("score_name", direction.lower_scores, "lower_is_better", "pass", lambda _: True),
    Check("also_favorable", direction.also_favorable, "favorable", "pass"),
    Check("all_favored", direction.all_favored, "decision", "pass"),
    Check("cutoff_unit", units.cutoff_unit, "threshold", "pass", lambda caveat: caveat.value),
    Check("unknown_decide", unknowns.unknown_groups, "max_unknown_share", "pass"),
    Check("blanks_decide", unknowns.blanks, "max_missing_share", "pass"),
    Check("same_scores", repeated_rows.same_scores, "person", "pass"),
    Check("control_decides", designs.control_decides, "control", "pass"),
    Check("tails_decide", unlimited_gaps.tails, "trim", "pass"),
    Check("adverse_gap", unlimited_gaps.adverse_gap, "max_adverse_ratio", "pass"),
    Check("error_gap", unlimited_gaps.error_gap, "max_error_gap", "pass"),
    Check("paired_gap", unlimited_gaps.paired_gap, "dismiss", "pass"),
    Check("decisions_flip", unlimited_gaps.decisions_flip, "dismiss", "pass"),
    *(
        Check(code, partial(repeated_rows.recounted, code), setting, "pass", answer)
        for code, (setting, answer) in RECOUNTED.items()
    ),
    Check("side_assumed", direction.side_assumed, "favorable", "failure"),
    *(
        Check(
            code,
            partial(repeated_rows.overstated, code),
            RECOUNTED[code][0],
            "failure",
            RECOUNTED[code][1],
        )
        for code in ("repeated_ids", "survey_weights", "copied_rows")
    ),
    Check("against_labels", direction.against_labels, "lower_is_better", answer=lambda _: True),
    Check(
        "against_decisions", direction.against_decisions, "lower_is_better", answer=lambda _: True
    ),
    Check("against_cutoff", direction.against_cutoff, "threshold"),
    Check("decisions_against_labels", direction.decisions_against_labels, "favorable"),
    Check("limit_spans_range", units.limit_spans_range, "max_distance"),
    Check("narrow_scores", units.narrow_scores, "score_range"),
    Check("constant_scores", units.constant_scores, "score"),
    Check("cutoff_decides", units.cutoff_decides, "threshold"),
    Check("near_cutoff", units.near_cutoff, "threshold"),
    Check("odd_codes", unknowns.in_bands, "unknown", "audited columns", _each_named("=")),
    Check("odd_codes", unknowns.in_controls, "unknown", answer=_each_named("=")),
    Check("odd_codes", unknowns.in_scores, "unknown", answer=_each_named("=")),
    Check("too_many_unknown", unknowns.too_many_unknown, "max_unknown_share"),
    Check("unknown_as_group", unknowns.unknown_as_group, "unknown", answer=_each_named("=")),
    Check("looks_unknown", unknowns.looks_unknown, "unknown", answer=_each_named("=")),
    Check("miscalibrated", unknowns.miscalibrated, "group_probabilities"),
    Check("stratum_gap", designs.stratum_gap, "by", "pass"),
    Check("weightless_intersections", designs.weightless_intersections, "intersections"),
    Check("probabilities_as_groups", unknowns.probabilities_as_groups, "group_probabilities"),
    Check("subtotals", subtotals.subtotals, "where", "other columns", _without),
    Check("copied_files", repeated_rows.copied_files, "dismiss", "other columns"),
)
CHECKED = {check.code for check in CHECKS}


def checked_tally(data: Any, setup: Setup) -> Tally:
    """The people counted, with the caveats of the checks that need the table itself."""
    seen: list[Table] = []

    def examined(table: Table, setup: Setup) -> Iterator[Caveat]:
        seen.append(table)
        return _run([check for check in CHECKS if "columns" in check.looks_at], table, setup)

    tally = count_people(data, setup, examined, subtotals.refuse_worded_rows)
    return replace(tally, recounts=cache(lambda: list(Signs(seen[0], setup, tally))))


def of_verdict(verdict: Verdict, claimed: Pass) -> Iterator[Caveat]:
    kind = "failure" if verdict is Verdict.OUTSIDE else "pass"
    return _run([check for check in CHECKS if check.looks_at == kind and claimed.claims], claimed)


def of_plan(plan: Plan) -> Iterator[Caveat]:
    return _run([check for check in CHECKS if check.looks_at == "plan"], plan)


def _run(checks: list[Check], *subject: object) -> Iterator[Caveat]:
    for check in checks:
        yield from (
            Caveat(code=cast(CaveatCode, check.code), **fields)
            for fields in check.evidence(*subject)
        )

"""The table of checks, each with what it looks at and the setting that settles it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, cast

from fairreport.engine.doubts import (
    amounts,
    designs,
    direction,
    ranks,
    repeated_rows,
    subtotals,
    units,
    unknowns,
    unlimited_gaps,
)
from fairreport.engine.doubts.other_readings import PendingVerdict
from fairreport.engine.doubts.repeated_rows import RecountFinder
from fairreport.engine.plan import Plan
from fairreport.records.findings import Caveat, Verdict
from fairreport.settings.caveat_codes import FROM_REVIEWS, CaveatCode
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.counting import count_people


@dataclass(frozen=True)
class Check:
    """One check for a misread table, and the code of the caveat that it raises."""

    code: str
    evidence: Callable[..., Iterable[dict[str, Any]]]
    """Yields the fields of each caveat. `looks_at` says what it takes."""
    setting: str
    """The setting that settles the doubt."""
    looks_at: Literal["plan", "pass", "failure", "audited columns", "other columns", "review"] = (
        "plan"
    )
    """A check takes the plan, a pending pass or failure, or for columns a table and a setup."""
    answer: Callable[[Caveat], object] = lambda _: None
    """Gives the likely value of the setting."""


def _suggest_values(sign: str) -> Callable[[Caveat], object]:
    """Return a function that suggests "column=value" for each value that a caveat names."""
    return lambda caveat: [f"{caveat.attribute}{sign}{name}" for name in caveat.names]


def _suggest_condition(caveat: Caveat) -> object:
    """Suggest the `where` condition that leaves out the rows that a caveat names."""
    return [str(Condition.without(caveat.attribute or "", caveat.names))]


def _suggest_column(caveat: Caveat) -> object:
    return caveat.attribute


# The doubts that count the table in another way, each with its setting and its likely value.
RECOUNT_CHECKS: dict[str, tuple[str, Callable[[Caveat], object]]] = {
    "repeated_ids": ("person", _suggest_column),
    "survey_weights": ("weight", _suggest_column),
    "unused_count": ("count", _suggest_column),
    "copied_rows": ("person", lambda _: None),
    "weight_decides": ("weight", lambda _: None),
}
CHECKS = (
    Check("decision_name", direction.other_decision, "favorable", "pass", lambda _: "no"),
    Check("score_name", direction.lower_scores, "lower_is_better", "pass", lambda _: True),
    Check("also_favorable", direction.also_favorable, "favorable", "pass"),
    Check("all_favored", direction.all_favored, "decision", "pass"),
    Check("cutoff_unit", units.cutoff_unit, "threshold", "pass", lambda caveat: caveat.value),
    Check("unknown_decide", unknowns.unknown_decide, "max_unknown_share", "pass"),
    Check("blanks_decide", unknowns.blanks_decide, "max_missing_share", "pass"),
    Check("blanks_decide", unlimited_gaps.unpaired_decide, "max_missing_share", "pass"),
    Check("versions_absent", unlimited_gaps.versions_absent, "max_missing_share", "pass"),
    Check("follows_weight", amounts.weight_as_exposure, "weight", "pass"),
    Check("same_scores", repeated_rows.same_scores, "person", "pass"),
    Check("control_decides", designs.control_decides, "control", "pass"),
    Check("ties_decide", ranks.ties_decide, "decision", "pass"),
    Check("tails_decide", unlimited_gaps.tails_decide, "trim", "pass"),
    Check("adverse_gap", unlimited_gaps.adverse_gap, "max_adverse_ratio", "pass"),
    Check("error_gap", unlimited_gaps.error_gap, "max_error_gap", "pass"),
    Check("bias_gap", unlimited_gaps.bias_gap, "max_bias_gap", "pass"),
    Check("paired_gap", unlimited_gaps.paired_gap, "max_paired_gap", "pass"),
    Check("decisions_flip", unlimited_gaps.decisions_flip, "max_flip_rate", "pass"),
    *(
        Check(code, partial(repeated_rows.overturned_by_recount, code), setting, "pass", answer)
        for code, (setting, answer) in RECOUNT_CHECKS.items()
    ),
    Check("side_assumed", direction.side_assumed, "favorable", "failure"),
    *(
        Check(
            code,
            partial(repeated_rows.overstated_by_repeats, code),
            RECOUNT_CHECKS[code][0],
            "failure",
            RECOUNT_CHECKS[code][1],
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
    Check("odd_codes", unknowns.codes_in_bands, "unknown", "audited columns", _suggest_values("=")),
    Check(
        "odd_codes", unknowns.codes_in_operands, "unknown", "audited columns", _suggest_values("=")
    ),
    Check("odd_codes", unknowns.codes_in_controls, "unknown", answer=_suggest_values("=")),
    Check("odd_codes", unknowns.codes_in_scores, "unknown", answer=_suggest_values("=")),
    Check("follows_weight", amounts.follows_weight, "weight"),
    Check("blank_for_zero", amounts.blank_for_zero, "label"),
    Check("too_many_unknown", unknowns.too_many_unknown, "max_unknown_share"),
    Check("unknown_as_group", unknowns.unknown_as_group, "unknown", answer=_suggest_values("=")),
    Check("looks_unknown", unknowns.looks_unknown, "unknown", answer=_suggest_values("=")),
    Check("miscalibrated", designs.miscalibrated, "group_probabilities"),
    Check("stratum_gap", designs.stratum_gap, "by", "pass"),
    Check("weightless_intersections", designs.weightless_intersections, "intersections"),
    Check("probabilities_as_groups", designs.probabilities_as_groups, "group_probabilities"),
    Check("subtotals", subtotals.subtotals, "where", "other columns", _suggest_condition),
    Check("copied_files", repeated_rows.copied_files, "dismiss", "other columns"),
    # A certificate raises these from its reviews, so no audit runs them.
    *(Check(code, lambda: (), "dismiss", "review") for code in FROM_REVIEWS.values()),
)
CHECK_CODES = {check.code for check in CHECKS}


def checked_tally(data: Any, setup: Setup) -> Tally:
    """Count the people, and run the checks that need the table itself."""
    seen: list[tuple[Table, Setup]] = []

    def examined(table: Table, setup: Setup) -> Iterator[Caveat]:
        seen.append((table, setup))
        return _run([check for check in CHECKS if "columns" in check.looks_at], table, setup)

    tally = count_people(data, setup, examined, subtotals.refuse_worded_rows)
    return replace(tally, recounts=cache(lambda: list(RecountFinder(*seen[0], tally))))


def verdict_caveats(verdict: Verdict, pending: PendingVerdict) -> Iterator[Caveat]:
    """Run the checks that try whether a verdict survives another reading of the table."""
    kind = "failure" if verdict is Verdict.OUTSIDE else "pass"
    return _run([check for check in CHECKS if check.looks_at == kind and pending.claims], pending)


def plan_caveats(plan: Plan) -> Iterator[Caveat]:
    """Run the checks that need only the plan."""
    return _run([check for check in CHECKS if check.looks_at == "plan"], plan)


def _run(checks: list[Check], *subject: object) -> Iterator[Caveat]:
    for check in checks:
        yield from (
            Caveat(code=cast(CaveatCode, check.code), **fields)
            for fields in check.evidence(*subject)
        )

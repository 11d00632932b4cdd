"""The checks, each with what it looks at and the setting that answers it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, cast

from fairreport.data.table import Table
from fairreport.data.tally.cells import Tally
from fairreport.data.tally.counting import count_people
from fairreport.engine.checks import codes, designs, direction, duplicates, subtotals, units
from fairreport.engine.plan import Plan
from fairreport.records.caveats import Caveat, CaveatCode
from fairreport.records.settings.conditions import Condition
from fairreport.records.settings.setup import Setup


@dataclass(frozen=True)
class Check:
    code: str
    evidence: Callable[..., Iterable[dict[str, Any]]]
    """The fields of each caveat. It takes a table and a setup, or else a plan."""
    setting: str
    looks_at: Literal["plan", "audited columns", "other columns"] = "plan"
    answer: Callable[[Caveat], object] = lambda _: None
    """The likely value of the setting."""


def _each_named(sign: str) -> Callable[[Caveat], object]:
    return lambda caveat: [f"{caveat.attribute}{sign}{name}" for name in caveat.names]


def _without(caveat: Caveat) -> object:
    return [str(Condition.without(caveat.attribute or "", caveat.names))]


def _its_column(caveat: Caveat) -> object:
    return caveat.attribute


CHECKS = (
    Check("decision_name", direction.decision_name, "favorable", answer=lambda _: "no"),
    Check("label_name", direction.label_name, "favorable_label", answer=lambda _: "no"),
    Check("score_name", direction.score_name, "lower_is_better", answer=lambda _: True),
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
    Check("odd_codes", codes.in_bands, "unknown", "audited columns", _each_named("=")),
    Check("odd_codes", codes.in_controls, "unknown", answer=_each_named("=")),
    Check("odd_codes", codes.in_scores, "unknown", answer=_each_named("=")),
    Check("too_many_unknown", codes.too_many_unknown, "max_unknown_share"),
    Check("unknown_as_group", codes.unknown_as_group, "unknown", answer=_each_named("=")),
    Check("looks_unknown", codes.looks_unknown, "unknown", answer=_each_named("=")),
    Check("miscalibrated", codes.miscalibrated, "group_probabilities"),
    Check("stratum_gap", designs.stratum_gap, "by"),
    Check("weightless_intersections", designs.weightless_intersections, "intersections"),
    Check("probabilities_as_groups", codes.probabilities_as_groups, "group_probabilities"),
    Check("subtotals", subtotals.subtotals, "where", "other columns", _without),
    Check("copied_files", duplicates.copied_files, "dismiss", "other columns"),
    Check("repeated_ids", duplicates.repeated_ids, "person", "other columns", _its_column),
    Check("survey_weights", duplicates.survey_weights, "weight", "other columns", _its_column),
)
CHECKED = {each.code for each in CHECKS}


def checked_tally(data: Any, setup: Setup) -> Tally:
    """The people counted, with the caveats of the checks that need the table itself."""
    return count_people(data, setup, _of_table, subtotals.refuse_worded_rows)


def _of_table(table: Table, setup: Setup) -> Iterator[Caveat]:
    return _run([each for each in CHECKS if each.looks_at != "plan"], table, setup)


def of_plan(plan: Plan) -> Iterator[Caveat]:
    return _run([each for each in CHECKS if each.looks_at == "plan"], plan)


def _run(checks: list[Check], *subject: object) -> Iterator[Caveat]:
    for check in checks:
        yield from (
            Caveat(code=cast(CaveatCode, check.code), **fields)
            for fields in check.evidence(*subject)
        )

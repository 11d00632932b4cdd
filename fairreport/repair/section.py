"""The report's section on the repair curve, marked as hypothetical throughout."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Estimate, Finding, Verdict
from fairreport.records.verdicts import drawn_bounds
from fairreport.repair.record import RepairCurveRecord, RepairStep
from fairreport.report.document import (
    Block,
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.sections.details import estimate_cell, side_by_side
from fairreport.report.truncation import LengthCap, split_kept
from fairreport.report.wording.rounding import (
    ERROR_RATE,
    Rounder,
    distance_rounder,
    format_plain,
    ratio_rounder,
)
from fairreport.report.wording.terms import MEASURE_NAMES, plain_measure_name
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as, say_count
from fairreport.report.wording.words import (
    REPAIR_WARNING,
    group_name,
    has_outcome,
    names_in,
    safe_text,
)

_CHANGED = LengthCap(18, 12, LengthCap(6, 6))
_WOULD_BE = {
    Verdict.WITHIN: Phrase("would be within"),
    Verdict.OUTSIDE: Phrase("would be outside"),
    Verdict.INCONCLUSIVE: Phrase("would be inconclusive"),
    Verdict.NOT_ASSESSED: Phrase("no limit to meet"),
}
_MOVES = {
    "geometric": Phrase(
        "Repair moves everyone part of the way toward values that all groups share."
    ),
    "random": Phrase("Repair moves a random share of people to values that all groups share."),
}
_SUBJECTS = {
    "scores": Phrase("It changes the scores."),
    "features": Phrase("It changes the model’s inputs, and the model is trained again."),
}


def repair_section(audit: AuditRecord) -> Section:
    blocks = repair_blocks(audit, audit.repair) if audit.repair else ()
    return Section(say("Hypothetical: what repair would do"), tuple(blocks))


def repair_blocks(audit: AuditRecord, curve: RepairCurveRecord) -> list[Block]:
    return [
        *preamble(curve),
        repair_card(audit, curve),
        steps_table(audit, curve.steps),
        *changes_tables(audit, curve.steps),
        *([cutoffs_table(audit, curve)] if has_outcome(audit) else []),
    ]


def preamble(curve: RepairCurveRecord) -> list[Paragraph]:
    """Say that the repair is hypothetical, how it works, and whom it was measured on."""
    disclaimer = say("No repair was applied, and nothing here is part of a verdict.")
    amounts = say("Amount 0 changes nothing, and 1 is full repair.")
    samples = say_count(
        "It was worked out on {count} person and tested on {others} others.",
        "It was worked out on {count} people and tested on {others} others.",
        curve.fitted_on,
        others=curve.measured_on,
    )
    return [
        Paragraph(join_sentences(disclaimer, REPAIR_WARNING()), say("Hypothetical.")),
        Paragraph(
            join_sentences(_MOVES[curve.method](), _SUBJECTS[curve.subject](), amounts, samples)
        ),
    ]


def _conclusion(curve: RepairCurveRecord) -> str:
    """Say which amount of repair would be enough, if any."""
    full = curve.steps[-1].verdict
    if full is Verdict.NOT_ASSESSED:
        return say("No limit could be tested, so no amount can be called enough.")
    if curve.smallest_amount is None:
        if full is Verdict.OUTSIDE:
            return say("Even full repair would be outside the limit.")
        return say("Even full repair would be inconclusive. More data may settle it.")
    if curve.smallest_amount == 0:
        return say("For the people tested, the result would be within the limit with no repair.")
    return say(
        "The result would be within the limit from an amount of {amount} upward.",
        amount=format_plain(curve.smallest_amount),
    )


def _scope(audit: AuditRecord) -> Iterator[str]:
    """Say where the curve tests less than the audit, so that its `within` cannot pass for one."""
    if audit.strata:
        by = safe_text(audit.columns.by or "")
        yield say("This is for everyone together, and not for each {column}.", column=by)
    if audit.outcome.source == "decision":
        yield say("Outcomes here follow the cutoff, so this says nothing of the actual decisions.")


def _widest_comparison(step: RepairStep) -> Comparison:
    """Pick the comparison with the widest distance."""
    judged = [
        c
        for c in step.comparisons + step.other_pairs
        if c.distance and c.distance.reason != "excluded"
    ]
    return max(judged or step.comparisons, key=lambda c: (c.distance and c.distance.estimate) or 0)


def _distance_from_parity(ratio: Estimate) -> float:
    """Measure how far a ratio is from 1, as |log ratio|, or return -1 if it is unknown."""
    if ratio.interval is None or not (ratio.estimate is not None or ratio.interval.low):
        return -1
    return abs(math.log(ratio.estimate)) if ratio.estimate else math.inf


def _most_unequal_index(comparisons: Sequence[Comparison], ratios: Sequence[Estimate]) -> int:
    """Return the index of the ratio that is furthest from 1, among groups not excluded."""
    included = (
        index
        for index, comparison in enumerate(comparisons)
        if comparison.impact_ratio.reason != "excluded"
    )
    return max(included, key=lambda index: _distance_from_parity(ratios[index]), default=0)


def _most_unequal_comparison(step: RepairStep) -> Comparison:
    """Pick the comparison whose ratio is furthest from 1."""
    compared = step.comparisons + step.other_pairs
    ratios = [comparison.impact_ratio for comparison in compared]
    return compared[_most_unequal_index(compared, ratios)]


def _with_deciding_bounds(estimate: Estimate | None) -> Estimate | None:
    """Replace a finding's interval with the bounds that would decide its verdict."""
    if not isinstance(estimate, Finding):
        return estimate
    return Estimate(estimate=estimate.estimate, interval=drawn_bounds(estimate))


def _cell_without_verdict(estimate: Estimate | None, number: Rounder) -> Cell:
    """Show an estimate without its verdict, which a reader could take for a real one."""
    return estimate_cell(_with_deciding_bounds(estimate), number)


def _percent(share: float) -> Cell:
    return Cell(Rounder(1, (0, 100)).percent(100 * share))


def _accuracy_cell(accuracy: float | None) -> Cell:
    return Cell(Rounder(4, as_percent=True).point(accuracy))


def _figures_note(audit: AuditRecord, steps: Sequence[RepairStep]) -> str:
    """Say which comparison the figures are of."""
    whose = say("Each figure is for the pair of groups that differs most.")
    if len(steps[0].comparisons) == 1:
        whose = say(
            "{group} compared with {reference}.", **names_in(audit, steps[0].comparisons[0])
        )
    return join_sentences(whose, say("Each comes with its likely range."))


def repair_card(audit: AuditRecord, curve: RepairCurveRecord) -> Card:
    """Build the card with the conclusion, and plots of the distance and the ratio by amount."""
    policy, ratio = audit.policy, audit.policy.min_impact_ratio
    distances = [(step.amount, _widest_comparison(step).distance) for step in curve.steps]
    ratios = [(step.amount, _most_unequal_comparison(step).impact_ratio) for step in curve.steps]
    top = max([1 / ratio, *(point.estimate or 0 for _, point in ratios)])
    band = (ratio, top if policy.one_sided else 1 / ratio) if audit.outcome.chosen else None
    limit = (0, policy.max_distance) if policy.max_distance else None
    plots = [_plot(plain_measure_name(audit, "distance"), say("Gap"), distances, limit)]
    if has_outcome(audit):
        plots.append(_plot(plain_measure_name(audit, "impact_ratio"), say("Ratio"), ratios, band))
    legend = join_sentences(_figures_note(audit, curve.steps), say("The limit is shaded green."))
    return Card(
        say("What it would take"),
        None,
        (Paragraph(join_sentences(_conclusion(curve), *_scope(audit))),),
        tuple(plot for plot in plots if plot.series[0].x),
        (("group", legend),),
    )


def _plot(
    name: str,
    axis: str,
    points: Sequence[tuple[float, Estimate | None]],
    band: tuple[float, float] | None,
) -> Plot:
    return Plot(
        style="curve",
        title=say("{measure} by amount of repair", measure=name),
        description=say("{measure} at each amount of repair, as in the table below.", measure=name),
        x_label=say("Amount of repair"),
        y_label=axis,
        series=(
            Series.of_estimates(
                (amount, _with_deciding_bounds(estimate)) for amount, estimate in points
            ),
        ),
        band=band,
    )


def steps_table(audit: AuditRecord, steps: Sequence[RepairStep]) -> TableBlock:
    """Tabulate the measures and the accuracy at each amount."""
    columns = {
        plain_measure_name(audit, "distance"): [
            _cell_without_verdict(_widest_comparison(step).distance, distance_rounder(audit))
            for step in steps
        ]
    }
    note = _figures_note(audit, steps)
    if has_outcome(audit):
        unequal = [_most_unequal_comparison(step) for step in steps]
        columns[plain_measure_name(audit, "impact_ratio")] = [
            _cell_without_verdict(pair.impact_ratio, ratio_rounder(audit)) for pair in unequal
        ]
        columns[MEASURE_NAMES["predictability"]()] = [
            _cell_without_verdict(pair.balanced_error_rate, ERROR_RATE) for pair in unequal
        ]
        if steps[0].accuracy is not None:
            columns[say("Accuracy")] = [_accuracy_cell(step.accuracy) for step in steps]
    if steps[0].added_risk_bound is not None:
        columns[say("Added errors, at most")] = [
            Cell(ERROR_RATE.high(step.added_risk_bound)) for step in steps
        ]
        meaning = say("Added errors are the rise in the best possible model’s error rate.")
        note = join_sentences(note, meaning)
    names = [Cell(format_plain(step.amount), _WOULD_BE[step.verdict]()) for step in steps]
    rows = tuple(zip(names, *columns.values(), strict=True))
    return TableBlock(
        say("Hypothetical results by amount of repair"),
        (say_as("of repair", "Amount"), *columns),
        rows,
        note,
    )


def changes_tables(audit: AuditRecord, steps: Sequence[RepairStep]) -> list[TableBlock]:
    """Tabulate the share of each group whose outcome would change at each amount."""
    if not has_outcome(audit):
        return []
    groups = list(zip(*(step.changed for step in steps), strict=True))
    most_changed = sorted(groups, key=lambda changes: -changes[-1].share)
    chosen = split_kept(groups, most_changed[: _CHANGED.size(audit, len(groups))])
    columns = [
        (
            group_name(audit, changes[0].attribute, changes[0].group),
            [_percent(c.share) for c in changes],
        )
        for changes in chosen.shown
    ]
    amounts = (say_as("of repair", "Amount"), [Cell(format_plain(step.amount)) for step in steps])
    rest = say_count(
        "These would change most. The spreadsheet and the JSON have {count} more group.",
        "These would change most. The spreadsheet and the JSON have {count} more groups.",
        len(chosen.rest),
    )
    title = say("Share of each group whose outcome would change")
    return side_by_side(title, amounts, columns, rest * bool(chosen.rest))


def cutoffs_table(audit: AuditRecord, curve: RepairCurveRecord) -> TableBlock:
    """Tabulate what moving the one cutoff would do in place of repair."""
    comparisons, with_accuracy = curve.steps[0].comparisons, curve.steps[0].accuracy is not None
    rows = tuple(
        (
            Cell(
                format_plain(step.cutoff),
                say_as("cutoff", "the policy’s") if step.cutoff == audit.policy.threshold else "",
            ),
            _percent(step.favorable_rate),
            _cell_without_verdict(
                step.ratios[_most_unequal_index(comparisons, step.ratios)], ratio_rounder(audit)
            ),
            *[_accuracy_cell(step.accuracy)] * with_accuracy,
        )
        for step in curve.cutoffs
    )
    ratio = say("Ratio of the rates") if len(comparisons) == 1 else say("Most unequal ratio")
    return TableBlock(
        say("Instead of repair: moving the one cutoff for everybody"),
        (say("Cutoff"), say("Favorable, of all"), ratio, *[say("Accuracy")] * with_accuracy),
        rows,
        say(
            "One cutoff for everybody does not use anyone’s group, and leaves the gap in scores "
            "as it is. A cutoff chosen here needs an audit on fresh data."
        ),
    )

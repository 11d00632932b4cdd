"""The steps of a repair curve. They record findings, but not the counts behind them."""

from itertools import takewhile

from fairreport import Verdict
from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.verdicts import combined_verdict
from fairreport.repair.record import RepairCurveRecord, RepairStep
from tests.oracle.findings import in_comparison, nested
from tests.oracle.phrases import Problems, about


def in_repair(audit: AuditRecord, curve: RepairCurveRecord) -> Problems:
    amounts = [step.amount for step in curve.steps]
    if amounts != sorted({0, 1, *amounts}) or (amounts[0], amounts[-1]) != (0, 1):
        yield "the amounts do not run from 0 to 1"
    people = curve.fitted_on, curve.measured_on
    if min(people) < 1 or sum(people) != audit.rows.read:
        yield "the people fitted on and measured do not add up to the people read"
    for step in curve.steps:
        yield from about(f"at {step.amount:g}", _in_step(audit, curve, step))
    passed = list(takewhile(lambda step: step.verdict is Verdict.WITHIN, reversed(curve.steps)))
    if curve.smallest_amount != (passed[-1].amount if passed else None):
        yield "the smallest amount does not follow from the steps"
    for each in curve.cutoffs:
        if not (
            _are_shares(each.favorable_rate, each.accuracy)
            and len(each.ratios) == len(curve.steps[0].comparisons)
            and all(nested(ratio, "ratio") for ratio in each.ratios)
        ):
            yield f"the numbers at the cutoff {each.cutoff:g} are impossible"


def _are_shares(*numbers: float | None) -> bool:
    return all(0 <= (each or 0) <= 1 for each in numbers)


def _in_step(audit: AuditRecord, curve: RepairCurveRecord, step: RepairStep) -> Problems:
    own, first = (
        [(c.attribute, c.group, c.reference, c.n, c.reference_n) for c in each.comparisons]
        for each in (step, curve.steps[0])
    )
    if own != first or any(not 0 <= n <= curve.measured_on for each in own for n in each[3:]):
        yield "the people compared are not those of the other steps"
    compared = (*step.comparisons, *step.other_pairs)
    for each in compared:
        yield from about(f"for {quoted(each.group)}", in_comparison(audit, each, None))
    due = combined_verdict([found for each in compared for found in each.findings])
    # A step's caveats are not recorded, and one of them may have held its verdict back.
    if step.verdict not in (due, Verdict.INCONCLUSIVE if due is Verdict.WITHIN else due):
        yield f"the verdict is {step.verdict}, but the findings give {due}"
    shares = [each.share for each in step.changed]
    if not _are_shares(step.accuracy, *shares) or (step.amount == 0 and any(shares)):
        yield "the accuracy or the share of changed outcomes is impossible"

"""What repairing the scores would do. The slider only chooses a step of a curve that is kept."""

from dataclasses import replace
from pathlib import PurePath

from markupsafe import Markup

from fairreport.errors import InputError
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Action, File, Request, Workbench
from fairreport.repair import section
from fairreport.repair.record import RepairCurveRecord, RepairStep
from fairreport.repair.repaired_table import repaired_column, with_column
from fairreport.repair.what_if import score_curve
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import filtered

_AMOUNT = Field(
    "amount", "Amount of repair", "From 0, none, to 1, full.", "slider", default=1, span=(0, 1, 0.1)
)
FIELDS = (_AMOUNT,)


def applies(bench: Workbench) -> object:
    return bench.audits and bench.record.scale and not bench.record.columns.designs


def _curve(bench: Workbench) -> RepairCurveRecord:
    assert bench.workspace
    tally = bench.workspace.analysis(bench.audited_setup).pooled.tally
    return bench.record.repair or bench.remembered(
        "repair", lambda: score_curve(tally, bench.audited_setup)[0]
    )


def _step(bench: Workbench) -> RepairStep:
    try:
        amount = float(bench.values.get("amount", 1))
    except ValueError:
        amount = -1
    for step in _curve(bench).steps:
        if abs(step.amount - amount) < 1e-9:
            return step
    raise InputError("Give an amount from 0 to 1, in steps of 0.1.")


def draw(pen: Pen, bench: Workbench) -> Markup:
    audit, curve = bench.record, _curve(bench)
    try:
        chosen = _step(bench)
    except InputError as error:
        pen.unplaced["amount"] = Notice(error.marked_message, is_error=True)
        return pen.control(_AMOUNT)
    steps = [curve.steps[0], chosen] if chosen.amount else [chosen]
    tables = [section.steps_table(audit, steps), *section.changes_tables(audit, [chosen])]
    return pen.template(
        "repair",
        preamble=section.preamble(curve),
        blocks=[*tables, section.repair_card(audit, curve), section.cutoffs_table(audit, curve)],
    )


def _scores(bench: Workbench, _: Request) -> File:
    assert bench.workspace and bench.table
    audited, table = bench.audited_setup, bench.table
    score = audited.columns.score or ""
    if audited.reading.where:
        table = filtered(table, audited.reading.where, audited)[0]
        table = replace(table, stored=None, reading=table.reading.replace(where=()))
    meanings = {name: getattr(audited.policy, name) for name in ("unknown", "known", "merge")}
    roles = {"score": score, "group": audited.columns.group, "count": audited.columns.count}
    setup = Setup(reading=table.reading).updated({**roles, **meanings, "resolution": 0})
    column = repaired_column(table, None, setup, _step(bench).amount, "geometric", 0, True)
    content = with_column(
        replace(table, in_parts=False), column.values.alias(f"{score}_repaired"), ".csv", like=score
    )
    bench.notices["repaired"] = Notice(
        "The repair was fitted on these same rows, so an audit of the file would be invalid."
    )
    return f"{PurePath(bench.workspace.source.title).stem}-repaired.csv", content


ACTIONS: dict[str, Action] = {"repaired": _scores}

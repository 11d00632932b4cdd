"""The Repair tab: what repairing the scores would do. The slider picks a step of a cached curve."""

from dataclasses import replace
from pathlib import PurePath

from markupsafe import Markup

from fairreport.errors import InputError
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import Action, Download, PanelState, Request
from fairreport.repair import section
from fairreport.repair.record import RepairCurveRecord, RepairStep
from fairreport.repair.repaired_table import repaired_column, with_column
from fairreport.repair.what_if import score_curve
from fairreport.report.wording.words import has_outcome
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import filter_table

_AMOUNT = Field(
    "amount", "Amount of repair", "From 0, none, to 1, full.", "slider", default=1, span=(0, 1, 0.1)
)
FIELDS = (_AMOUNT,)
PURPOSE = "Would moving the groups’ scores toward each other close the gap, and at what cost?"


def applies(state: PanelState) -> object:
    """Tell whether there is a verdict on scores of a design that can be repaired."""
    return state.audits and state.record.scale and not state.record.columns.designs


def _curve(state: PanelState) -> RepairCurveRecord:
    assert state.loaded
    tally = state.loaded.analysis(state.audited_setup).pooled.tally
    return state.record.repair or state.cached(
        "repair", lambda: score_curve(tally, state.audited_setup)[0]
    )


def _chosen_step(state: PanelState) -> RepairStep:
    try:
        amount = float(state.values.get("amount", 1))
    except ValueError:
        amount = -1
    for step in _curve(state).steps:
        if abs(step.amount - amount) < 1e-9:
            return step
    raise InputError("Give an amount from 0 to 1, in steps of 0.1.")


def draw(renderer: Renderer, state: PanelState) -> Markup:
    audit, curve = state.record, _curve(state)
    try:
        chosen = _chosen_step(state)
    except InputError as error:
        renderer.unplaced["amount"] = Notice(error.marked_message, is_error=True)
        return renderer.control(_AMOUNT)
    steps = [curve.steps[0], chosen] if chosen.amount else [chosen]
    tables = [section.steps_table(audit, steps), *section.changes_tables(audit, [chosen])]
    at_cutoffs = [section.cutoffs_table(audit, curve)] if has_outcome(audit) else []
    card = section.repair_card(audit, curve)
    return renderer.template(
        "repair",
        answer=card.paragraphs,
        ungrouped=[one for one in audit.attributes if one.unknown and len(one.columns) == 1],
        preamble=section.preamble(curve),
        blocks=[*tables, replace(card, paragraphs=()), *at_cutoffs],
    )


def _download_scores(state: PanelState, _: Request) -> Download:
    """Return the audited rows as CSV, with a column of repaired scores."""
    assert state.loaded
    audited, table = state.audited_setup, state.loaded.checked_table()
    score = audited.columns.score or ""
    if audited.reading.where:
        table = filter_table(table, audited.reading.where, audited)[0]
        table = replace(table, stored=None, reading=table.reading.replace(where=()))
    meanings = {name: getattr(audited.policy, name) for name in ("unknown", "known", "merge")}
    roles = {"score": score, "group": audited.columns.group, "count": audited.columns.count}
    setup = Setup(reading=table.reading).updated({**roles, **meanings, "resolution": 0})
    column = repaired_column(table, None, setup, _chosen_step(state).amount, "geometric", 0, True)
    content = with_column(
        replace(table, in_parts=False), column.values.alias(f"{score}_repaired"), ".csv", like=score
    )
    said = "The repair was fitted on these same rows, so an audit of the file would be invalid."
    if column.ungrouped:
        said += f" Scores left unchanged, as the group is unknown: {column.ungrouped:,}."
    state.notices["repaired"] = Notice(said)
    return f"{PurePath(state.loaded.source.title).stem}-repaired.csv", content


ACTIONS: dict[str, Action] = {"repaired": _download_scores}

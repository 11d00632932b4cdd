"""Before the first run: what was understood, what could be shown, and each doubt as a question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from fairreport.engine.doubts.checks import CHECKS
from fairreport.engine.plan import make_plan
from fairreport.engine.run import possible_doubts
from fairreport.errors import InputError, visible
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.rendering import Button, Renderer
from fairreport.notebook.panel.state import Action, PanelState, Request
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.document import Paragraph
from fairreport.report.wording.caveats import caveat_sentence, doubt_alone
from fairreport.report.wording.scope import reading_statement
from fairreport.review.plan.forecast import outlook
from fairreport.review.plan.record import OutlookRecord
from fairreport.review.plan.section import outlook_section
from fairreport.settings.base import as_tuple
from fairreport.settings.caveat_codes import DOUBTS

# By setting: the question, the label of the likely answer, and that of the opposite one.
_WORDS = {
    "favorable": ("Which decision is good for the person?", "A no is good", "A yes is good"),
    "favorable_label": ("Which outcome is good for the person?", "A no is good", "A yes is good"),
    "lower_is_better": ("Is a low score the good one?", "Lower is better", "Higher is better"),
    "count": ("Does each row stand for several people?", "Use it as the count", ""),
    "threshold": ("Is the cutoff in the scores’ units?", "Use that cutoff", ""),
    "unknown": ("Does this value mean “not known”?", "It means “not known”", "It is a real value"),
    "where": ("Are these rows totals?", "Leave them out", ""),
    "person": ("Do some people have several rows?", "Count each person once", ""),
    "weight": ("Is this column a weight?", "Use it as a weight", ""),
}
# By role: the question, and the start of the label of a button that picks another column.
_GUESSES = {
    "score": ("Is this the score to audit?", "Use"),
    "decision": ("Is this the decision to audit?", "Use"),
    "group": ("Are these all the groups to compare?", "Also compare by"),
}
# By role that was left empty: the question, and what naming a column would change.
_UNUSED = {
    "decision": (
        "Is a yes or no in the table the model’s decision?",
        "It would take the place of a cutoff. What really happened is no decision.",
    ),
    "weight": (
        "Should each row count by its exposure?",
        "That suits time at risk, such as years insured. Without it, all rows count alike.",
    ),
}
_MOST_RIVALS = 4
_CHECKS = {check.code: check for check in CHECKS}

# What is lost without each limit. The panel asks for those that the job puts under Limits.
_WITHOUT = {
    "max_distance": "Without a distance limit, the scores get no verdict.",
    "max_paired_gap": "Without a limit on the change within a case, that gets no verdict.",
    "threshold": "Without a cutoff, the favorable rates get no verdict.",
    "max_flip_rate": "Without a limit on the decisions that flip, they get no verdict.",
}
_OFFERS = {
    "by": "Repeat for each job or region",
    "weight": "Rows have weights",
    "person": "A person has several rows",
    "group_probabilities": "Groups are estimated",
    "control": "Hold a factor equal",
}


@dataclass(frozen=True)
class Question:
    """A doubt or a guess put to the user, with a button for each answer."""

    title: str
    evidence: str
    answers: tuple[Button, ...]


def questions_for(
    renderer: Renderer, audit: AuditRecord, caveats: Sequence[Caveat] | None = None
) -> list[Question]:
    """List the questions about guessed columns, open doubts and the scores' range.

    `caveats` stand in for the audit's own, which may give its verdict away.
    """
    asked = [
        caveat
        for caveat in (audit.caveats if caveats is None else caveats)
        if caveat.code in (*DOUBTS, "looks_unknown") and not audit.policy.dismisses(caveat.code)
    ]
    doubts = [
        Question(
            _WORDS.get(_CHECKS[doubt.code].setting, ["Is this as you meant it?"])[0],
            (doubt_alone if _CHECKS[doubt.code].answer(doubt) else caveat_sentence)(audit, doubt),
            tuple(_answer_buttons(renderer, doubt, holds_back=doubt.code != "looks_unknown")),
        )
        for doubt in dict.fromkeys(asked)
    ]
    return [*_guess_questions(renderer), *doubts, *_range_questions(renderer, audit)]


def _guess_questions(renderer: Renderer) -> Iterator[Question]:
    """Ask about each setting that was guessed, or came with a policy for another file."""
    for name, alternatives in renderer.state.unconfirmed.items():
        if not (value := renderer.state.values.get(name)):
            has_cutoff = name == "decision" and renderer.state.values.keys() & {"threshold", "top"}
            if name in _UNUSED and alternatives and not has_cutoff:
                uses = (
                    Button(f"Use “{visible(column)}”", "answer", value={name: column})
                    for column in alternatives[:_MOST_RIVALS]
                )
                yield Question(*_UNUSED[name], (*uses, Button("No", "confirm", name)))
            continue
        keep = Button("Yes, as it is", "confirm", name)
        if name == "group_probabilities":
            title = "Are these each person’s chances of being in a group?"
            columns = [column for named in value.values() for column in named.values()]
            evidence = (
                f"The panel took {', '.join(f'“{visible(column)}”' for column in columns)}. "
                "The groups’ counts are then estimates."
            )
            answers = [Button("No, leave them out", "set", name)]
        elif name in _GUESSES:
            title, use = _GUESSES[name]
            chosen = ", ".join(f"“{visible(column)}”" for column in as_tuple(value))
            why = "but the table has more that would fit" if alternatives else "by its values alone"
            evidence = f"The panel took {chosen}, {why}."
            answers = [
                Button(
                    f"{use} “{visible(column)}”",
                    "answer",
                    value={name: [column] if name == "group" else column},
                )
                for column in alternatives[:_MOST_RIVALS]
            ]
            answers += [Button(f"Go to {renderer.label(name)}", "go", name)] * bool(
                alternatives[_MOST_RIVALS:] or not alternatives
            )
        elif name == "sheet":
            if not renderer.state.loaded or len(renderer.state.loaded.source.sheets) < 2:
                continue
            title = "Is this the sheet to audit?"
            evidence = f"The policy names “{visible(value)}”, and the workbook has others."
            answers = [Button(f"Go to {renderer.label(name)}", "go", name)]
        else:
            title = "Does this file have rows that are not people?"
            evidence = f"The policy has {value} under {renderer.label(name)}."
            answers = [Button("No, read them all", "set", name)]
        yield Question(title, evidence, (keep, *answers))


def _range_questions(renderer: Renderer, audit: AuditRecord) -> Iterator[Question]:
    """Ask for the scores' range, if the distance cannot be within its limit without it."""
    matters = audit.policy.max_distance or not renderer.state.has_run
    if matters and audit.scale and audit.scale.bars_within(audit.policy):
        yield Question(
            "What are the lowest and the highest possible score?",
            "Until you give them, the gap cannot be within its limit, however many people "
            f"there are. For scores with no ends, set {renderer.label('trim')}.",
            tuple(
                Button(f"Go to {renderer.label(name)}", "go", name)
                for name in ("score_range", "trim")
            ),
        )


def _answer_buttons(renderer: Renderer, doubt: Caveat, *, holds_back: bool) -> Iterator[Button]:
    """Yield the buttons that answer a doubt. One that `holds_back` a pass can be dismissed."""
    check = _CHECKS[doubt.code]
    setting, likely = check.setting, check.answer(doubt)
    _, yes, no = _WORDS.get(setting, ("", "", "")) if likely is not None else ("", "", "")
    if yes:
        changes = {setting: likely, **({"count": None} if setting == "weight" else {})}
        yield Button(yes, "answer", value=changes)
    elif setting != "dismiss":
        yield Button(f"Go to {renderer.label(setting)}", "go", setting)
    if no:
        opposite = {setting: False if setting == "lower_is_better" else "yes"}
        yield Button(no, "answer", value={"known": likely} if setting == "unknown" else opposite)
    elif holds_back:
        yield Button("I have checked, and it is right", "answer", value={"dismiss": [doubt.code]})


def _apply_answer(state: PanelState, request: Request) -> None:
    """Apply an answer's settings. A list is added to, and any other value is replaced."""
    changes: dict[str, Any] = request.value
    for name, value in changes.items():
        if isinstance(value, list):
            changes[name] = list(dict.fromkeys([*state.values.get(name, ()), *value]))
    state.change(**changes)


def _confirm_guess(state: PanelState, request: Request) -> None:
    state.unconfirmed.pop(request.name, None)


def draw(renderer: Renderer, state: PanelState) -> Markup:
    if not state.records:
        return renderer.template("problem", title="One thing to settle first")
    audit, reach = state.record, None
    if state.is_cached("outlook"):
        forecast = _outlook(state)
        if isinstance(forecast, Notice):
            reach = renderer.blocks([Paragraph(renderer.notice_text(forecast), quiet=True)])
        else:
            reach = renderer.blocks(outlook_section(forecast, audit.policy).blocks)
    unset = {
        name: words
        for name, words in _WITHOUT.items()
        if (field := renderer.fields[name]).section == "limits"
        and field.applies(state)
        and name not in state.values
    }
    return renderer.template(
        "before_run",
        unset=unset,
        offers={name: words for name, words in _OFFERS.items() if name not in state.values},
        audit=audit,
        understood=reading_statement(audit),
        questions=questions_for(renderer, audit, state.cached("doubts", lambda: _doubts(state))),
        reach=reach,
    )


def _doubts(state: PanelState) -> list[Caveat]:
    assert state.loaded
    setup = state.audited_setup
    return possible_doubts(make_plan(state.loaded.analysis(setup).pooled, setup))


def _outlook(state: PanelState) -> OutlookRecord | Notice:
    """Work out, once, what these group sizes can prove."""

    def simulated() -> OutlookRecord | Notice:
        assert state.loaded
        setup = state.audited_setup
        try:
            return outlook(state.loaded.analysis(setup).populations, setup, None)
        except InputError:
            return Notice("That cannot be worked out with so many groups.")

    return state.cached("outlook", simulated)


def _simulate(state: PanelState, _: Request) -> None:
    """Compute the outlook. The page asks for this once the controls have come to rest."""
    if state.records:
        _outlook(state)


ACTIONS: dict[str, Action] = {
    "answer": _apply_answer,
    "confirm": _confirm_guess,
    "outlook": _simulate,
}

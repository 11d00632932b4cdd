"""Before the first run: what was understood, what could be shown, and each doubt as a question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from fairreport.engine.doubts.checks import CHECKS
from fairreport.engine.plan import make_plan
from fairreport.engine.run import possible_doubts
from fairreport.errors import InputError, visible
from fairreport.notebook.panel.drawing import Button, Pen
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.state import Action, Request, Workbench
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat
from fairreport.report.document import Paragraph
from fairreport.report.wording.caveats import caveat_sentence, doubt_alone
from fairreport.report.wording.scope import understood
from fairreport.review.plan.forecast import outlook
from fairreport.review.plan.record import OutlookRecord
from fairreport.review.plan.section import outlook_section
from fairreport.settings.base import several
from fairreport.settings.caveat_codes import DOUBTS

# By setting: the question, the words of the likely answer, and those of the opposite one.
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
# By role: the question, and the words before another column.
_GUESSES = {
    "score": ("Is this the score to audit?", "Use"),
    "decision": ("Is this the decision to audit?", "Use"),
    "group": ("Are these all the groups to compare?", "Also compare by"),
}
_MOST_RIVALS = 4
_CHECKS = {check.code: check for check in CHECKS}

_OFFERS = {
    "by": "Repeat for each job or region",
    "weight": "Rows have weights",
    "person": "A person has several rows",
    "group_probabilities": "Groups are estimated",
    "control": "Hold a factor equal",
}


@dataclass(frozen=True)
class Question:
    title: str
    evidence: str
    answers: tuple[Button, ...]


def questions(
    pen: Pen, audit: AuditRecord, caveats: Sequence[Caveat] | None = None
) -> list[Question]:
    """`caveats` stand in for the audit's own, which may give its verdict away."""
    asked = [
        caveat
        for caveat in (audit.caveats if caveats is None else caveats)
        if caveat.code in (*DOUBTS, "looks_unknown") and not audit.policy.dismisses(caveat.code)
    ]
    doubts = [
        Question(
            _WORDS.get(_CHECKS[doubt.code].setting, ["Is this as you meant it?"])[0],
            (doubt_alone if _CHECKS[doubt.code].answer(doubt) else caveat_sentence)(audit, doubt),
            tuple(_answers(pen, doubt, holds_back=doubt.code != "looks_unknown")),
        )
        for doubt in dict.fromkeys(asked)
    ]
    return [*_about_guesses(pen), *doubts, *_about_the_range(pen, audit)]


def _about_guesses(pen: Pen) -> Iterator[Question]:
    for name, alternatives in pen.bench.unconfirmed.items():
        if not (value := pen.bench.values.get(name)):
            continue
        keep = Button("Yes, as it is", "confirm", name)
        if name in _GUESSES:
            title, use = _GUESSES[name]
            chosen = ", ".join(f"“{visible(column)}”" for column in several(value))
            evidence = f"The panel took {chosen}, but the table has more that would fit."
            answers = [
                Button(
                    f"{use} “{visible(column)}”",
                    "answer",
                    value={name: [column] if name == "group" else column},
                )
                for column in alternatives[:_MOST_RIVALS]
            ]
            answers += [Button(f"Go to {pen.label(name)}", "go", name)] * bool(
                alternatives[_MOST_RIVALS:]
            )
        elif name == "sheet":
            if not pen.bench.workspace or len(pen.bench.workspace.source.sheets) < 2:
                continue
            title = "Is this the sheet to audit?"
            evidence = f"The policy names “{visible(value)}”, and the workbook has others."
            answers = [Button(f"Go to {pen.label(name)}", "go", name)]
        else:
            title = "Does this file have rows that are not people?"
            evidence = f"The policy has {value} under {pen.label(name)}."
            answers = [Button("No, read them all", "set", name)]
        yield Question(title, evidence, (keep, *answers))


def _about_the_range(pen: Pen, audit: AuditRecord) -> Iterator[Question]:
    matters = audit.policy.max_distance or not pen.bench.running
    if matters and audit.scale and audit.scale.bars_within(audit.policy):
        yield Question(
            "What are the lowest and the highest possible score?",
            "Until you give them, the distance cannot be within its limit, however many people "
            f"there are. For scores with no ends, set {pen.label('trim')}.",
            tuple(
                Button(f"Go to {pen.label(name)}", "go", name) for name in ("score_range", "trim")
            ),
        )


def _answers(pen: Pen, doubt: Caveat, *, holds_back: bool) -> Iterator[Button]:
    check = _CHECKS[doubt.code]
    setting, likely = check.setting, check.answer(doubt)
    _, yes, no = _WORDS.get(setting, ("", "", "")) if likely is not None else ("", "", "")
    if yes:
        changes = {setting: likely, **({"count": None} if setting == "weight" else {})}
        yield Button(yes, "answer", value=changes)
    elif setting != "dismiss":
        yield Button(f"Go to {pen.label(setting)}", "go", setting)
    if no:
        opposite = {setting: False if setting == "lower_is_better" else "yes"}
        yield Button(no, "answer", value={"known": likely} if setting == "unknown" else opposite)
    elif holds_back:
        yield Button("I have checked, and it is right", "answer", value={"dismiss": [doubt.code]})


def answer(bench: Workbench, request: Request) -> None:
    """An answer adds to a list, and replaces anything else."""
    changes: dict[str, Any] = request.value
    for name, value in changes.items():
        if isinstance(value, list):
            changes[name] = list(dict.fromkeys([*bench.values.get(name, ()), *value]))
    bench.change(**changes)


def confirm(bench: Workbench, request: Request) -> None:
    bench.unconfirmed.pop(request.name, None)


def draw(pen: Pen, bench: Workbench) -> Markup:
    if not bench.records:
        return pen.template("problem", title="One thing to settle first")
    audit, reach = bench.record, None
    if bench.remembers("outlook"):
        forecast = _outlook(bench)
        if isinstance(forecast, Notice):
            reach = pen.blocks([Paragraph(pen.words(forecast), quiet=True)])
        else:
            reach = pen.blocks(outlook_section(forecast, audit.policy).blocks)
    unset = {}
    if audit.scale and not audit.policy.max_distance:
        unset["max_distance"] = "Without a distance limit, the scores get no verdict."
    if not audit.outcome.chosen:
        unset["threshold"] = "Without a cutoff, the favorable rates get no verdict."
    return pen.template(
        "review",
        unset=unset,
        offers={name: words for name, words in _OFFERS.items() if name not in bench.values},
        audit=audit,
        understood=understood(audit),
        questions=questions(pen, audit, bench.remembered("doubts", lambda: _doubts(bench))),
        reach=reach,
    )


def _doubts(bench: Workbench) -> list[Caveat]:
    assert bench.workspace
    setup = bench.audited_setup
    return possible_doubts(make_plan(bench.workspace.analysis(setup).pooled, setup))


def _outlook(bench: Workbench) -> OutlookRecord | Notice:
    def simulated() -> OutlookRecord | Notice:
        assert bench.workspace
        setup = bench.audited_setup
        try:
            return outlook(bench.workspace.analysis(setup).populations, setup, None)
        except InputError:
            return Notice("That cannot be worked out with so many groups.")

    return bench.remembered("outlook", simulated)


def _simulate(bench: Workbench, _: Request) -> None:
    """The page asks for it once the controls have come to rest."""
    if bench.records:
        _outlook(bench)


ACTIONS: dict[str, Action] = {"answer": answer, "confirm": confirm, "outlook": _simulate}

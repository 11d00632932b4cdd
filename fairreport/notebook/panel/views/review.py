"""Before the first run: what was understood, what is in doubt and what could be proved. No gap."""

from markupsafe import Markup

from fairreport.engine.checks.answers import possible_doubts
from fairreport.engine.outlook import outlook
from fairreport.engine.plan import make_plan
from fairreport.errors import InputError
from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.notices import Notice
from fairreport.notebook.panel.views.questions import answer, confirm, questions
from fairreport.notebook.panel.workbench import Action, Request, Workbench
from fairreport.records.caveats import Caveat
from fairreport.records.outlook import OutlookRecord
from fairreport.records.settings.setup import Setup
from fairreport.report.document import Paragraph
from fairreport.report.sections.outlook import outlook_section
from fairreport.report.wording.understanding import understood

_OFFERS = {
    "by": "Repeat for each job or region",
    "weight": "Rows have weights",
    "person": "A person has several rows",
    "group_probabilities": "Groups are estimated",
    "control": "Hold a factor equal",
}


def draw(pen: Pen, bench: Workbench) -> Markup:
    if not bench.records:
        return pen.template("problem", title="One thing to settle first")
    audit, reach = bench.record, None
    if bench.remembers("outlook"):
        found = _outlook(bench)
        if isinstance(found, Notice):
            reach = pen.blocks([Paragraph(pen.words(found), quiet=True)])
        else:
            reach = pen.blocks(outlook_section(found, audit.policy).blocks)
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
    setup = Setup(bench.record.policy, bench.record.columns, bench.record.reading)
    return possible_doubts(make_plan(bench.workspace.analysis(setup).pooled, setup))


def _outlook(bench: Workbench) -> OutlookRecord | Notice:
    def simulated() -> OutlookRecord | Notice:
        assert bench.workspace
        setup = Setup(bench.record.policy, bench.record.columns, bench.record.reading)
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

"""The doubts that an audit of a table would raise, found before any gap is measured."""

from fairreport.data.table import Table
from fairreport.engine.checks.direction import open_side
from fairreport.engine.checks.table import CHECKED, CHECKS, checked_tally, of_plan
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.run import Analysis
from fairreport.records.caveats import ABOUT_GAPS, Caveat
from fairreport.records.settings.setup import Setup


def possible_doubts(plan: Plan, *, sides: bool = True) -> list[Caveat]:
    """Return the caveats of the checks, and those of which the table only shows a sign."""
    tally = plan.population.tally
    signs = [recount.doubt for recount in tally.recounts() if recount.roles and not recount.faint]
    signs += (Caveat(code=code, **fields) for code, fields in open_side(plan) if sides)
    found = (*signs, *of_plan(plan), *tally.notes)
    return [caveat for caveat in found if caveat.code in CHECKED and caveat.code not in ABOUT_GAPS]


def likely_answers(table: Table, setup: Setup) -> tuple[int, list[tuple[Caveat, str, object]]]:
    """The number of people, and each caveat with its setting and a likely value or None."""
    pooled = Analysis(checked_tally(table, setup), setup).pooled
    checks = {check.code: check for check in CHECKS}
    # Neither side is the likely one, and a first policy file asks for it anyway.
    caveats = possible_doubts(make_plan(pooled, setup), sides=False)
    found = [(c, checks[c.code].setting, checks[c.code].answer(c)) for c in caveats]
    return pooled.everyone.people, found

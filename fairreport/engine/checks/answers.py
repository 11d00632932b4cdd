"""The doubts that an audit of a table would raise, found before any gap is measured."""

from fairreport.data.table import Table
from fairreport.engine.checks.table import CHECKS, checked_tally, of_plan
from fairreport.engine.plan import make_plan
from fairreport.engine.run import Analysis
from fairreport.records.caveats import Caveat
from fairreport.records.settings.setup import Setup


def likely_answers(table: Table, setup: Setup) -> tuple[int, list[tuple[Caveat, str, object]]]:
    """The number of people, and each caveat with its setting and a likely value or None."""
    pooled = Analysis(checked_tally(table, setup), setup).pooled
    signs = (recount.doubt for recount in pooled.tally.recounts() if recount.roles)
    caveats = (*of_plan(make_plan(pooled, setup)), *pooled.tally.notes, *signs)
    # A policy is written before any gap is seen.
    checks = {each.code: each for each in CHECKS if each.code != "stratum_gap"}
    found = [
        (c, checks[c.code].setting, checks[c.code].answer(c)) for c in caveats if c.code in checks
    ]
    return pooled.everyone.people, found

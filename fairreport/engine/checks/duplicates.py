"""Whether a table counts some people more than once, or gives one row to many."""

from typing import Any

from fairreport.data.table import Table
from fairreport.engine.checks.passing import Found, Pass, moved, overturned, shown_beyond
from fairreport.records.settings.setup import Setup
from fairreport.stats.closeness import TOO_CLOSE


def copied_files(table: Table, setup: Setup) -> Found:
    if table.copies and (found := table.copies(list(map(table.position, setup.columns.names)))):
        yield {"names": tuple(found[0])}


def recounted(code: str, passing: Pass) -> Found:
    """Try the table as it is counted under each sign with this code."""
    for recount, plan in passing.recounted(code):
        fields: dict[str, Any] = {"attribute": recount.doubt.attribute}
        # A pass that cannot be tried has not survived.
        for doubt in overturned(plan, moved(passing.claims, plan), **fields) if plan else [fields]:
            if not (recount.faint and doubt["figure"].uncertain):
                yield doubt
                return


def overstated(code: str, failing: Pass) -> Found:
    """Raise a doubt if a gap is no longer shown once the table is counted under a sign."""
    for recount, plan in failing.recounted(code):
        if not (plan and any(shown_beyond(plan, list(moved(failing.claims, plan))))):
            yield {"attribute": recount.doubt.attribute}


def same_scores(passing: Pass) -> Found:
    """Find scores that are too alike for independent samples, such as ranks within each group."""
    plan, columns = passing.plan, passing.plan.setup.columns
    if (passing.on("scores") or plan.rule.source != "decision") and not columns.person:
        for claim in passing.judged_by(plan.steps[0]):
            own, other = (member.cohort for member in claim.pair)
            tried = claim.reference is claim.layout.reference and not own.share_of
            if (
                tried
                and own.scored
                and other.scored
                and plan.population.closeness(own, other) < TOO_CLOSE
            ):
                yield {"attribute": claim.layout.partition.name, "names": (own.name, other.name)}
                return

"""Whether a pass rests on which end is the top, or on how ties at its edge were settled."""

from typing import Any

import numpy as np

from fairreport.engine.doubts.other_readings import CaveatFields, PendingVerdict, retest_on
from fairreport.tables.tally.ranks import tied_at_edge


def ties_decide(pending: PendingVerdict) -> CaveatFields:
    """Try the audit with nobody selected who is tied at the edge, in place of all of them."""
    tally = pending.plan.population.tally
    if pending.plan.policy.top and (tied := tied_at_edge(tally)).any():
        strict = tally.with_keys(decision=np.where(tied, np.int8(0), tally.keys["decision"]))
        yield from retest_on(strict, pending.plan, pending.claims_on("outcomes"))


def bottom_instead(pending: PendingVerdict, fields: dict[str, Any]) -> CaveatFields:
    """Try the audit with the places given to the other end of the scores."""
    plan, keys = pending.plan, pending.plan.population.tally.keys
    placed = np.where(keys["decision"] < 0, keys["decision"], keys["behind"] < keys["places"])
    turned = plan.population.tally.with_keys(decision=placed)
    yield from retest_on(turned, plan, pending.claims_on("outcomes"), **fields)

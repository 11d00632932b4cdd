"""Whether the side that is taken as favorable may be the bad one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairreport.engine.doubts.other_readings import CaveatFields, PendingVerdict, retest, retest_on
from fairreport.engine.doubts.ranks import bottom_instead
from fairreport.engine.outcomes import Cutoff
from fairreport.engine.plan import Plan
from fairreport.records.audit import RARE, Description
from fairreport.settings.base import as_tuple, name_key
from fairreport.settings.caveat_codes import DoubtCode
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.vocabulary import is_plainly_good

_HIGHEST_AUC = 0.45
# Chance alone exceeds so many standard errors one time in 200.
_DEVIATIONS = 2.576
_FEWEST_REFUSED, _LEAST_REFUSED = 10, 0.005
_SETTINGS = {"score": "lower_is_better", "decision": "favorable", "label": "favorable_label"}


def other_decision(pending: PendingVerdict) -> CaveatFields:
    """Try the other decision as the favorable one."""
    plan = pending.plan
    if plan.rule.source == "decision" and _is_open(plan, "decision"):
        flipped = replace(plan, opposite=True)
        yield from retest(
            flipped, pending.claims_on("outcomes"), **_column_fields(plan, "decision")
        )


def lower_scores(pending: PendingVerdict) -> CaveatFields:
    """Try the low scores as the favorable ones."""
    plan = pending.plan
    if plan.rule.source == "top":
        if _is_open(plan, "score"):
            yield from bottom_instead(pending, _column_fields(plan, "score"))
    elif plan.rule.source != "decision" and _is_open(plan, "score"):
        flipped = replace(plan, opposite=True)
        scores = plan.population.everyone.scored_cells[0]
        first, after = scores.searchsorted(np.nextafter(plan.rule.cutoff or 0, [-np.inf, np.inf]))
        if first != after:
            # A score at the cutoff is on the same side of it either way.
            flipped = replace(plan, setup=plan.setup.updated({"lower_is_better": True}))
        yield from retest(flipped, pending.claims_on("outcomes"), **_column_fields(plan, "score"))


def side_assumed(pending: PendingVerdict) -> CaveatFields:
    """Note that the favorable side was assumed, since it decides which group is worse off."""
    return (fields for _, fields in open_side(pending.plan))


def open_side(plan: Plan) -> Iterator[tuple[DoubtCode, dict[str, Any]]]:
    """Yield the doubt about the outcome's favorable side, unless that side is settled."""
    role = "decision" if plan.rule.source == "decision" else "score"
    if plan.rule.chosen and not _is_settled(plan, role):
        yield "decision_name" if role == "decision" else "score_name", _column_fields(plan, role)


def also_favorable(pending: PendingVerdict) -> CaveatFields:
    """Try each of several unfavorable decisions as favorable too."""
    plan, whole = pending.plan, pending.plan.population.whole.everyone
    if not (plan.rule.chosen and plan.rule.categories) or plan.policy.max_total_variation:
        return
    tally, favorable = plan.population.tally, list(map(name_key, as_tuple(plan.policy.favorable)))
    values: dict[str, list[int]] = {}
    for code in np.unique(whole.column("category")[whole.column("decision") == 0]).tolist():
        is_rare = whole.by_category[code] < plan.policy.fewest_shown
        values.setdefault(RARE if is_rare else tally.categories[code], []).append(code)

    def unlikeliness(name: str) -> tuple[bool, int]:
        alike = is_plainly_good(name) or any(good in name_key(name) for good in favorable)
        return not alike, sum(whole.by_category[code] for code in values[name])

    for name in sorted(values, key=unlikeliness) if len(values) > 1 else ():
        decisions = np.where(
            np.isin(tally.keys["category"], values[name]), 1, tally.keys["decision"]
        )
        fields = {"attribute": plan.setup.columns.decision, "names": (name,)}
        if doubts := retest_on(
            tally.with_keys(decision=decisions), plan, pending.claims_on("outcomes"), **fields
        ):
            yield from doubts
            return


def all_favored(pending: PendingVerdict) -> CaveatFields:
    """Detect a table of the successful alone. A later stage may well drop nobody."""
    plan, everyone = pending.plan, pending.plan.population.whole.grouped
    first = plan.rule.cutoff is None and not plan.setup.columns.earlier_stages
    if first and pending.claims_on("outcomes"):
        refused = everyone.people_in(everyone.column("decision") == 0)
        if refused < min(_FEWEST_REFUSED, _LEAST_REFUSED * everyone.decided):
            yield {}


def _column(plan: Plan, role: str) -> tuple[str, Description]:
    """Return the name of a role's column, and the file's own description of it."""
    role = plan.setup.columns.outcome_role if role == "decision" else role
    described = plan.population.tally.descriptions.get(role, Description())
    return getattr(plan.setup.columns, role) or "", described


def _column_fields(plan: Plan, role: str) -> dict[str, Any]:
    """Return the fields with which a caveat names a role's column."""
    name, described = _column(plan, role)
    return {"attribute": name, "names": (described.text,) * bool(described.text)}


def _is_known(plan: Plan, role: str) -> bool:
    """Check whether a column's favorable side is stated, or plain from its name."""
    name, described = _column(plan, role)
    side = plan.population.tally.favorable.get(role, next(iter(described.values), ""))
    called = described.text or name, described.values.get(side, "")
    return plan.policy.is_stated(_SETTINGS[role]) or any(map(is_plainly_good, called))


def _is_open(plan: Plan, role: str) -> bool:
    """Check whether to try the other side. If everybody is favored, other doubts say more."""
    return plan.indicator().rate(plan.population.whole.grouped) < 1 and not _is_settled(plan, role)


def _is_settled(plan: Plan, role: str) -> bool:
    """Check whether a side is known. Another column can confirm it, or contradict its name."""
    # Without labels, `favorable_label` names the class that an estimator's scores are of.
    of_a_class = role == "score" and plan.policy.favorable_label and not plan.setup.columns.label
    if of_a_class or plan.policy.is_stated(_SETTINGS[role]):
        return True
    others = (other for other in _SETTINGS if other != role and _is_known(plan, other))
    leans = [
        _association(plan, *sorted((role, other), key=[*_SETTINGS].index))[0] for other in others
    ]
    return -1 not in leans and (1 in leans or _is_known(plan, role))


def against_labels(plan: Plan) -> CaveatFields:
    return _doubt_if_opposed(plan, "score", "label")


def against_decisions(plan: Plan) -> CaveatFields:
    return _doubt_if_opposed(plan, "score", "decision")


def decisions_against_labels(plan: Plan) -> CaveatFields:
    return _doubt_if_opposed(plan, "decision", "label")


def _doubt_if_opposed(plan: Plan, ranker: str, outcome: str) -> CaveatFields:
    """Raise a doubt if one column's favorable side goes with the other's unfavorable side."""
    side, auc = _association(plan, ranker, outcome)
    if side < 0 and not all(plan.policy.is_stated(_SETTINGS[role]) for role in (ranker, outcome)):
        yield {"value": auc}


def _association(plan: Plan, ranker: str, outcome: str) -> tuple[int, float]:
    """Return the sign of the association between two columns' favorable sides, and the AUC.

    The sign is 0 unless the association is clear.
    """
    if not {ranker, outcome} <= plan.population.tally.keys.keys():
        return 0, 0.5
    if plan.policy.top and "decision" in (ranker, outcome):
        return 0, 0.5  # That decision only restates the score.
    auc, good, bad = plan.population.whole.auc(ranker, outcome)
    auc = 1 - auc if ranker == "score" and plan.policy.lower_is_better else auc
    noise = math.sqrt((good + bad + 1) / (12 * good * bad)) if good and bad else math.inf
    edge = min(_HIGHEST_AUC, 0.5 - _DEVIATIONS * noise)
    return int(auc > 1 - edge) - int(auc < edge), auc


def against_cutoff(plan: Plan) -> CaveatFields:
    """Raise a doubt if most decisions contradict the stated cutoff."""
    tally, cutoff = plan.population.whole.tally, plan.policy.threshold
    if not (isinstance(cutoff, float) and plan.rule.source == "decision"):
        return
    if tally.scores is None or tally.decisions is None or any(against_decisions(plan)):
        return
    both = tally.counts * (~np.isnan(tally.scores) & (tally.decisions.values != MISSING))
    agree = (
        Cutoff(cutoff, plan.policy.lower_is_better).favors(tally.scores) == tally.decisions.values
    )
    if 2 * both[~agree].sum() > both.sum():
        yield {"count": int(both[~agree].sum())}

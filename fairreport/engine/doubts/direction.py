"""Whether the side that is taken as favorable may be the bad one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairreport.engine.doubts.other_readings import Found, Pass, overturned, overturned_on
from fairreport.engine.outcomes import Cutoff
from fairreport.engine.plan import Plan
from fairreport.records.audit import RARE, Description
from fairreport.settings.base import name_key, several
from fairreport.settings.caveat_codes import DoubtCode
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.vocabulary import is_plainly_good

_HIGHEST_AUC = 0.45
# Chance alone passes this one time in 200.
_DEVIATIONS = 2.576
_FEWEST_REFUSED, _LEAST_REFUSED = 10, 0.005
_SETTINGS = {"score": "lower_is_better", "decision": "favorable", "label": "favorable_label"}


def other_decision(passing: Pass) -> Found:
    """Try the other decision as the favorable one."""
    plan = passing.plan
    if plan.rule.source == "decision" and _is_open(plan, "decision"):
        other = replace(plan, opposite=True)
        yield from overturned(other, passing.on("outcomes"), **_named(plan, "decision"))


def lower_scores(passing: Pass) -> Found:
    """Try the low scores as the favorable ones."""
    plan = passing.plan
    if plan.rule.source != "decision" and _is_open(plan, "score"):
        other, scores = replace(plan, opposite=True), plan.population.everyone.scored_cells[0]
        if np.diff(
            scores.searchsorted(np.nextafter(plan.rule.cutoff or 0, [-np.inf, np.inf]))
        ).any():
            # A score at the cutoff is on the same side of it either way.
            other = replace(plan, setup=plan.setup.updated({"lower_is_better": True}))
        yield from overturned(other, passing.on("outcomes"), **_named(plan, "score"))


def side_assumed(failing: Pass) -> Found:
    """Note an open side, which says which group an audit that is outside finds worse off."""
    return (fields for _, fields in open_side(failing.plan))


def open_side(plan: Plan) -> Iterator[tuple[DoubtCode, dict[str, Any]]]:
    """Yield the doubt that the outcome's favorable side could raise, unless it is settled."""
    role = "decision" if plan.rule.source == "decision" else "score"
    if plan.rule.chosen and not _is_settled(plan, role):
        yield "decision_name" if role == "decision" else "score_name", _named(plan, role)


def also_favorable(passing: Pass) -> Found:
    """Try each of several unfavorable decisions as favorable too."""
    plan, whole = passing.plan, passing.plan.population.whole.everyone
    if not (plan.rule.chosen and plan.rule.categories) or plan.policy.max_total_variation:
        return
    tally, favorable = plan.population.tally, list(map(name_key, several(plan.policy.favorable)))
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
        if found := overturned_on(
            tally.with_keys(decision=decisions), plan, passing.on("outcomes"), **fields
        ):
            yield from found
            return


def all_favored(passing: Pass) -> Found:
    """Find an export of the successful alone. A later stage may well drop nobody."""
    plan, everyone = passing.plan, passing.plan.population.whole.grouped
    first = plan.rule.source == "decision" and not plan.setup.columns.earlier_stages
    if first and passing.on("outcomes"):
        refused = everyone.people_in(everyone.column("decision") == 0)
        if refused < min(_FEWEST_REFUSED, _LEAST_REFUSED * everyone.decided):
            yield {}


def _column(plan: Plan, role: str) -> tuple[str, Description]:
    role = "selected" if role == "decision" and plan.setup.columns.selected else role
    described = plan.population.tally.descriptions.get(role, Description())
    return getattr(plan.setup.columns, role) or "", described


def _named(plan: Plan, role: str) -> dict[str, Any]:
    name, described = _column(plan, role)
    return {"attribute": name, "names": (described.text,) * bool(described.text)}


def _is_known(plan: Plan, role: str) -> bool:
    """Whether a column's favorable side is stated, or plain from what it is called."""
    name, described = _column(plan, role)
    side = plan.population.tally.favorable.get(role, next(iter(described.values), ""))
    called = described.text or name, described.values.get(side, "")
    return plan.policy.is_stated(_SETTINGS[role]) or any(map(is_plainly_good, called))


def _is_open(plan: Plan, role: str) -> bool:
    """Whether to try the other side. Where everybody is favored, other doubts say more."""
    return plan.question().rate(plan.population.whole.grouped) < 1 and not _is_settled(plan, role)


def _is_settled(plan: Plan, role: str) -> bool:
    """Whether a side is known. Another column can confirm it, or cast doubt on its name."""
    # Without labels, `favorable_label` names the class that an estimator's scores are of.
    of_a_class = role == "score" and plan.policy.favorable_label and not plan.setup.columns.label
    if of_a_class or plan.policy.is_stated(_SETTINGS[role]):
        return True
    others = (other for other in _SETTINGS if other != role and _is_known(plan, other))
    leans = [_lean(plan, *sorted((role, other), key=[*_SETTINGS].index))[0] for other in others]
    return -1 not in leans and (1 in leans or _is_known(plan, role))


def against_labels(plan: Plan) -> Found:
    return _opposed(plan, "score", "label")


def against_decisions(plan: Plan) -> Found:
    return _opposed(plan, "score", "decision")


def decisions_against_labels(plan: Plan) -> Found:
    return _opposed(plan, "decision", "label")


def _opposed(plan: Plan, ranker: str, outcome: str) -> Found:
    """Whether one column's favorable side holds the other's unfavorable values."""
    side, auc = _lean(plan, ranker, outcome)
    if side < 0 and not all(plan.policy.is_stated(_SETTINGS[role]) for role in (ranker, outcome)):
        yield {"value": auc}


def _lean(plan: Plan, ranker: str, outcome: str) -> tuple[int, float]:
    """1 if the favorable sides clearly go together, -1 if clearly not, else 0. Then the AUC."""
    if not {ranker, outcome} <= plan.population.tally.keys.keys():
        return 0, 0.5
    auc, good, bad = plan.population.whole.ranking(ranker, outcome)
    auc = 1 - auc if ranker == "score" and plan.policy.lower_is_better else auc
    noise = math.sqrt((good + bad + 1) / (12 * good * bad)) if good and bad else math.inf
    edge = min(_HIGHEST_AUC, 0.5 - _DEVIATIONS * noise)
    return int(auc > 1 - edge) - int(auc < edge), auc


def against_cutoff(plan: Plan) -> Found:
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

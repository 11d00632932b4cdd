"""The one step between the engine's figures and a record that may be passed on."""

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.disclosure.sums import Plans, Suppression, unsafe_matches
from fairreport.engine.plan import Plan
from fairreport.records.audit import RARE, UNFAVORABLE, AuditRecord, Group, Withheld
from fairreport.records.base import name_key
from fairreport.records.caveats import ALL_ALIKE
from fairreport.records.findings import Comparison
from fairreport.records.sections.labels import ScoreBand
from fairreport.records.withholding import Hidden, with_strata, withhold

# A section that is not listed here never reaches a record.
CLEARED = (
    *("audited_with", "verdict", "rows", "rows_of_counts", "digest", "digest_of", "policy"),
    *("columns", "reading", "read_as", "descriptions", "method", "tests", "scale", "outcome"),
    *("attributes", "comparisons", "other_pairs", "caveats", "favorable_label", "score_bands"),
    *("ll144", "strata", "repair", "design", "signed_policy"),
)


def protected(
    audit: AuditRecord, plans: Plans, by: NDArray[np.int32] | None, like: AuditRecord | None = None
) -> AuditRecord:
    """Return the audit with nothing in it that gives away the values of a few people.

    `by` has each cell's stratum. `like` is a record whose choice of withheld figures is repeated.
    """
    entries: dict[str | None, list[Withheld]] = {name: [] for name in plans}
    if like:
        given = {name_key(each.name): each.audit.withheld for each in like.strata}
        entries = {
            n: [*(like.withheld if n is None else given.get(name_key(n), ()))] for n in plans
        }
    elif audit.policy.fewest_shown > 1:
        for place, figures in Suppression(audit, plans, by).withheld().items():
            names = place._asdict()
            entries[names.pop("stratum")].append(Withheld(**names, figures=tuple(sorted(figures))))

    def cleared(name: str | None, part: AuditRecord) -> AuditRecord:
        part = AuditRecord.model_construct(**{key: getattr(part, key) for key in CLEARED})
        everyone = plans[name].population.everyone
        if plans[name].question().people(everyone)[1] < audit.policy.fewest_shown:
            told = (*ALL_ALIKE, "near_cutoff")
            caveats = tuple(each for each in part.caveats if each.code not in told)
            part = part.model_copy(update={"caveats": caveats})
        return withhold(_without_rare_values(part, plans[None]), entries[name])

    return with_strata(cleared(None, audit), [cleared(s.name, s.audit) for s in audit.strata])


def protected_comparison(plan: Plan, audit: AuditRecord, comparison: Comparison) -> Comparison:
    """Return a further comparison of an audit's groups, without the figures that it withholds."""
    pair, entries = comparison.model_dump(include={"attribute", "group", "reference"}), []
    if audit.columns.control:
        # Its matched people were not among the sums, so they go with the group's own figures.
        hidden = Hidden(audit).of(comparison.attribute, comparison.group)
        entries = [Withheld(**pair, figures=(*hidden, *unsafe_matches(plan, comparison, hidden)))]
    extended = audit.model_copy(update={"withheld": (*audit.withheld, *entries)})
    return Hidden(extended).comparison(comparison)


def _without_rare_values(audit: AuditRecord, whole: Plan) -> AuditRecord:
    """Leave out the outcomes and scores that few people have, and a digest that would tell them."""
    everyone, fewest = whole.population.everyone, audit.policy.fewest_shown
    tally, rule, policy = everyone.tally, audit.outcome, audit.policy

    def stated(role: str, text: str | None) -> str | None:
        good, listed, _ = (text or "").partition(UNFAVORABLE)
        others = tally.unfavorable.get(role, {})
        if not listed or min(others.values(), default=fewest) >= fewest:
            return text
        common = [name.removesuffix(".") for name, people in others.items() if people >= fewest]
        return f"{good}{UNFAVORABLE}{', '.join([*common, RARE])})"

    def band(scores: ScoreBand) -> ScoreBand:
        single = scores.low is not None and scores.low == scores.high
        rare = single and everyone.people_in(everyone.column("score") == scores.low) < fewest
        return ScoreBand(low=None, high=None) if rare else scores

    digest = tally.digest if fewest == 1 else tally.safe_digest
    if policy.tuned_on in (tally.digest, tally.safe_digest):
        policy = policy.model_copy(update={"tuned_on": digest})
    rule = rule.model_copy(update={"favorable": stated("decision", rule.favorable)})
    audit = audit.model_copy(
        update={
            "digest": digest,
            "digest_of": "values" if digest == tally.digest else "sizes",
            "policy": policy,
            "outcome": rule,
            "favorable_label": stated("label", audit.favorable_label),
            "score_bands": tuple(map(band, audit.score_bands)),
        }
    )
    codes = range(len(rule.categories))
    rare = [everyone.people_in(everyone.column("category") == code) < fewest for code in codes]
    return _with_categories_pooled(audit, np.array(rare)) if any(rare) else audit


def _with_categories_pooled(audit: AuditRecord, rare: NDArray[np.bool_]) -> AuditRecord:
    def pooled(group: Group) -> Group:
        found = {"categories": group.categories, "category_rates": group.category_rates}
        arrays = {name: np.array(values) for name, values in found.items() if values}
        joined = {name: (*a[~rare].tolist(), a[rare].sum().item()) for name, a in arrays.items()}
        return group.model_copy(update=joined)

    rule = audit.outcome
    names = [name for name, is_rare in zip(rule.categories, rare, strict=True) if not is_rare]
    favorable = rule.favorable if rule.chosen or rule.favorable in names else RARE
    attributes = (
        attribute.model_copy(update={"groups": tuple(map(pooled, attribute.groups))})
        for attribute in audit.attributes
    )
    rule = rule.model_copy(update={"categories": (*names, RARE), "favorable": favorable})
    return audit.model_copy(update={"outcome": rule, "attributes": tuple(attributes)})

"""Measures that need labels: gaps in errors and calibration, and distances within a label."""

from dataclasses import replace

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.layout import Member
from fairreport.engine.measures.distance import between
from fairreport.engine.outcomes import Question
from fairreport.engine.plan import Plan, Step
from fairreport.records.sections.labels import ErrorRates, Rate


def error_rates(plan: Plan, member: Member) -> ErrorRates:
    design = plan.design(member.cohort, raw=True)

    def rate(question: Question) -> Rate:
        count, of = question.people(member.cohort)
        found = design.rate(question, member.cohort) if of else None
        return Rate(**dict(found.estimated(plan.policy.alpha)) if found else {}, count=count, of=of)

    names = "wrong_denials", "wrong_approvals", "precision"
    bands = (plan.question("calibration", at) for at in range(len(plan.population.bands)))
    return ErrorRates(
        **{name: rate(plan.question(name)) for name in names},
        calibration=tuple(
            rate(each) if _has_enough(plan, each, member) else None for each in bands
        ),
    )


def _has_enough(plan: Plan, question: Question, member: Member) -> bool:
    least = plan.policy.min_group_size if question.band else 1
    return member.enough_outcomes and question.people(member.cohort)[1] >= least


def gap(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    question = plan.question(step.measure.name, step.band)
    if not all(_has_enough(plan, question, each) for each in (group, reference)):
        return None
    found = plan.design(group.cohort).gap(question, group.cohort, reference.cohort)
    if found and step.limit:
        # The melded tail takes two rates that are certain for no evidence of a gap.
        certain = max(map(abs, found.bounds(plan.policy.alpha))) >= 1
        return replace(found, pvalue=lambda _: 1.0) if certain else found
    return found


def distance_within_label(
    label: int, plan: Plan, _: Step, group: Member, reference: Member
) -> Evidence | None:
    own, other = (member.cohort.by_label[label] for member in (group, reference))
    enough = min(own.scored, other.scored) >= plan.policy.min_group_size
    return between(plan, own, other, plan.policy.p) if enough else None

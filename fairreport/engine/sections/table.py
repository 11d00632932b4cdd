"""The optional sections, in the order in which they are computed."""

from collections.abc import Callable
from dataclasses import dataclass

from fairreport.engine.plan import Plan
from fairreport.engine.sections import ll144, selection, what_if
from fairreport.records.audit import AuditRecord
from fairreport.records.caveats import Caveat, in_order
from fairreport.records.settings.policy import Policy


@dataclass(frozen=True)
class Extra:
    setting: str
    """The policy's setting that asks for it."""
    field: str
    compute: Callable[..., object]
    """From the plan, and for a field of each comparison also the group and its reference."""
    of_each_comparison: bool = False
    in_strata: bool = True
    profile: str = ""
    """The profile that asks for it."""

    def is_asked(self, policy: Policy) -> bool:
        return getattr(policy, self.setting) is True or policy.profile == self.profile


SECTIONS = (
    Extra("profile", "ll144", ll144.ll144_tables, profile="nyc-ll144"),
    Extra(
        "selection_tests",
        "selection",
        selection.selection_tests,
        of_each_comparison=True,
        profile="ny-dfs",
    ),
    Extra("every_cutoff", "cutoff_ratios", selection.cutoff_ratios, of_each_comparison=True),
    Extra("what_if_repair", "repair", what_if.repair_section, in_strata=False),
)


def _follows(plan: Plan, section: Extra) -> bool:
    tally = plan.population.tally
    return plan.follows(section.setting) and (section.field != "repair" or what_if.has_rows(tally))


def with_sections(plan: Plan, audit: AuditRecord) -> AuditRecord:
    pooled = plan.population.whole is plan.population
    pairs = [(member, each.reference) for each in plan.layouts for member in each.others]
    asked = [each for each in SECTIONS if each.is_asked(plan.policy)]
    if audit.design:
        refused = tuple(each.setting for each in asked if not _follows(plan, each))
        design = audit.design.model_copy(update={"left_out": (*refused, *audit.design.left_out)})
        noted = [Caveat(code="sections_left_out", names=refused)] if refused else []
        caveats = in_order([*audit.caveats, *noted])
        audit = audit.model_copy(update={"design": design, "caveats": caveats})
    for section in asked:
        if not (_follows(plan, section) and (pooled or section.in_strata)):
            continue
        if section.of_each_comparison:
            comparisons = tuple(
                each.model_copy(update={section.field: section.compute(plan, *pair)})
                for each, pair in zip(audit.comparisons, pairs, strict=True)
            )
            audit = audit.model_copy(update={"comparisons": comparisons})
        else:
            audit = audit.model_copy(update={section.field: section.compute(plan)})
    return audit

"""Withholding a subgroup's figures where they would give away a few people's values.

They are read together with the figures that the audit shows, which are published regardless.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairreport.engine.plan import Plan
from fairreport.records.audit import AuditRecord, Group
from fairreport.review.scan.candidates import Axis, band_traits
from fairreport.review.scan.record import Subgroup, Trait
from fairreport.review.scan.search import Found, without_figures
from fairreport.stats.sample import Indices, Mask, sum_by
from fairreport.stats.suppression import sums_to_withhold
from fairreport.tables.clean.groups import MISSING

_ANY_LABEL = (MISSING, 0, 1)
_LABELS = {"wrong_denials": (1,), "wrong_approvals": (0,)}


def protect_subgroups(
    found: Sequence[Found],
    plan: Plan,
    audit: AuditRecord,
    axes: Sequence[Axis],
    audit_edges: Mapping[str, Sequence[str]],
    combination: Indices,
) -> tuple[Subgroup, ...]:
    """Return the subgroups' records, without the figures that would complete a subtraction."""
    everyone, size = plan.population.everyone, combination.max() + 1
    # A cell is a combination of groups with one label.
    labels = everyone.column("label") if everyone.tally.labels else MISSING
    cell = combination * 3 + labels - MISSING

    def cells(combinations: Mask, of_labels: Sequence[int]) -> tuple[Indices, None]:
        return (np.flatnonzero(combinations)[:, None] * 3 + of_labels - MISSING).ravel(), None

    published, hidden = list(_audited_groups(audit, axes, audit_edges, size)), set()
    for of_scores in (True, False):
        figures = [
            ((number, gap.measure), cells(side, _LABELS.get(gap.measure, _ANY_LABEL)))
            for number, subgroup in enumerate(found)
            for gap in subgroup.record.gaps
            if (gap.measure == "mean_score") == of_scores
            for side in subgroup.sides
        ]
        if not figures:
            continue
        fixed = [
            cells(members, of_labels)
            for members, group in published
            for of_labels in _shown_labels(group, of_scores=of_scores)
        ]
        counted, favored = plan.indicator().evaluate(everyone)
        people = everyone.headcounts * (everyone.has("score") if of_scores else counted)
        # Of two figures that together give something away, the worse subgroup's is kept.
        costs = [0.5**number for (number, _), _ in figures] + [math.inf] * len(fixed)
        withheld = sums_to_withhold(
            [*(members for _, members in figures), *fixed],
            np.array(costs),
            sum_by(cell, people, 3 * size),
            None if of_scores else sum_by(cell, people * favored, 3 * size),
            [],
            plan.policy.fewest_shown,
        )
        hidden |= {key for (key, _), is_hidden in zip(figures, withheld, strict=False) if is_hidden}
    return tuple(
        record.model_copy(
            update={
                "gaps": tuple(
                    without_figures(gap) if (number, gap.measure) in hidden else gap
                    for gap in record.gaps
                )
            }
        )
        for number, (record, *_) in enumerate(found)
    )


def _shown_labels(group: Group, *, of_scores: bool) -> Iterator[Sequence[int]]:
    """Yield the labels of the people behind each sum that the audit shows for a group."""
    if (group.profile if of_scores else group.favorable) is not None:
        yield _ANY_LABEL
    if group.errors and not of_scores:
        yield from _LABELS.values()


def _audited_groups(
    audit: AuditRecord, axes: Sequence[Axis], edges: Mapping[str, Sequence[str]], size: int
) -> Iterator[tuple[Mask, Group]]:
    """Yield each known group of the audit and of its strata, with its combinations."""
    by_name = {axis.name: axis for axis in axes}

    def members(column: str, name: str) -> Mask:
        band = band_traits(column, edges.get(column, ())).get(name)
        groups = by_name[column].groups
        inside = [_lies_in(group, band) if band else group.value == name for group in groups]
        return np.asarray(np.array([*inside, False])[by_name[column].codes])

    parts = [(np.ones(size, dtype=np.bool_), audit)]
    parts += [(members(audit.columns.by or "", s.name), s.audit) for s in audit.strata]
    for stratum, part in parts:
        for attribute in part.attributes:
            for group in attribute.groups:
                named = zip(attribute.columns, group.parts, strict=True)
                known = [members(column, name) for column, name in named if column in by_name]
                yield np.all([stratum, *known], axis=0), group


def _lies_in(fine: Trait, coarse: Trait) -> bool:
    (low, high), (start, end) = (
        (float(band.at_least or "-inf"), float(band.under or "inf")) for band in (fine, coarse)
    )
    return fine.value is None and start <= low and high <= end

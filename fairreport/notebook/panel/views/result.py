"""The verdict, every group against its limits, one comparison's plots, and the tables."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

from markupsafe import Markup

from fairreport.api import certify
from fairreport.notebook.panel.drawing import Pen, score_step
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.list_fields import named, number_words
from fairreport.notebook.panel.state import Workbench
from fairreport.notebook.panel.views.before_run import questions
from fairreport.records.audit import QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import Comparison, ScoreProfile
from fairreport.report.build import sections
from fairreport.report.document import Block, Heading
from fairreport.report.sections import details, method
from fairreport.report.sections.front_page import summary
from fairreport.report.sections.verdict import verdict_sentence
from fairreport.report.truncation import most_telling
from fairreport.report.wording.findings import finding_paragraphs, pair_name
from fairreport.report.wording.rounding import score_rounder, share
from fairreport.report.wording.terms import rate_words
from fairreport.report.wording.words import badge, names_in, shown

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    description: str
    group: str
    """Each shape is the points of an SVG polyline."""
    reference: str
    shaded: dict[str, str]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    strips: list[tuple[float, float, str]]
    """Where each begins, its width, and what it says under the pointer."""


@dataclass(frozen=True)
class Cutoff:
    value: float
    at: float
    label: str
    span: tuple[float, float, float]


def _ticks(low: float, high: float, most: int) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(n * unit for n in (1, 2, 2.5, 5, 10) if n * unit * most >= (high - low) * 0.999)
    return [
        multiple * step
        for multiple in range(math.ceil(low / step - 1e-9), int(high // step + 1e-9) + 2)
        if multiple * step <= high + step * 1e-9
    ]


def _cumulative(profile: ScoreProfile, edges: tuple[float, ...]) -> Points:
    """The share below each edge, refined by the quantiles."""
    at_edges = zip(edges, accumulate(profile.histogram, initial=0.0), strict=True)
    levels = zip(profile.quantiles, QUANTILE_LEVELS, strict=False)
    inside = [(x, level) for x, level in levels if x is not None and edges[0] <= x <= edges[-1]]
    xs, shares = zip(*sorted([*at_edges, *inside]), strict=True)
    return list(zip(xs, accumulate(shares, max), strict=True))


def of_scores(audit: AuditRecord, pair: Comparison) -> list[Plot]:
    group, reference = (side.profile for side in audit.groups_in(pair))
    if not (audit.scale and group and reference):
        return []
    edges, names = audit.scale.bin_edges, names_in(audit, pair)
    bins = list(pairwise(edges))

    def across(x: float) -> float:
        return round(100 * (x - edges[0]) / (edges[-1] - edges[0]), 2)

    def drawn(points: Points, top: float) -> str:
        return " ".join(f"{across(x)},{100 - 100 * y / top:.2f}" for x, y in points)

    def stairs(profile: ScoreProfile) -> Points:
        steps = ((x, y) for ends, y in zip(bins, profile.histogram, strict=True) for x in ends)
        return [(edges[0], 0), *steps, (edges[-1], 0)]

    def strips(headings: list[str], *shares: list[float]) -> list[tuple[float, float, str]]:
        text = "{0}\n{group}: {1:.1%}\n{reference}: {2:.1%}"
        return [
            (across(low), across(high) - across(low), text.format(*said, **names))
            for (low, high), *said in zip(bins, headings, *shares, strict=True)
        ]

    def percents(top: float) -> list[tuple[float, str]]:
        return [(100 * y / top, f"{100 * y:g}%") for y in _ticks(0, top, 4)]

    x_ticks = [(across(x), number_words(x)) for x in _ticks(edges[0], edges[-1], 5)]
    top = 1.08 * max(*group.histogram, *reference.histogram)
    spans = [f"Scores from {number_words(low)} to {number_words(high)}" for low, high in bins]
    spans[0], spans[-1] = (
        f"Scores under {number_words(edges[1])}",
        f"Scores from {number_words(edges[-2])} up",
    )
    spread = Plot(
        "How the scores are spread",
        "Histograms of the scores of {group} and {reference}.".format(**names),
        drawn(stairs(group), top),
        drawn(stairs(reference), top),
        {"reference": drawn(stairs(reference), top), "group": drawn(stairs(group), top)},
        x_ticks,
        percents(top),
        strips(spans, list(group.histogram), list(reference.histogram)),
    )
    curves = _cumulative(group, edges), _cumulative(reference, edges)
    title = "Share below each score"
    if pair.distance and (audit.policy.p, audit.policy.trim, audit.policy.scale) == (
        1,
        0,
        "linear",
    ):
        title = (
            f"The shaded area is the distance, {score_rounder(audit).point(pair.distance.estimate)}"
        )
    below = [*(f"Scores under {number_words(edge)}" for edge in edges[1:-1]), "All scores"]
    gap = Plot(
        title,
        "The share of {group} and of {reference} below each score, with the area between them "
        "shaded.".format(**names),
        drawn(curves[0], 1),
        drawn(curves[1], 1),
        {"gap": drawn([*curves[0], *reversed(curves[1])], 1)},
        x_ticks,
        percents(1),
        strips(below, *([min(y, 1) for y in accumulate(p.histogram)] for p in (group, reference))),
    )
    return [spread, gap]


def of_rates(audit: AuditRecord, pair: Comparison) -> list[tuple[str, float, str]]:
    """Each side's role, the length of its bar and its favorable rate."""
    sides = dict(zip(("group", "reference"), audit.groups_in(pair), strict=True))
    if any(side.favorable is None or not side.favorable_share[1] for side in sides.values()):
        return []
    shares = {role: side.favorable_share for role, side in sides.items()}
    return [(role, round(100 * k / n, 2), share(k, n)) for role, (k, n) in shares.items()]


def cutoff(audit: AuditRecord) -> Cutoff | None:
    value = audit.outcome.cutoff
    if audit.scale is None or value is None:
        return None
    low, high = audit.scale.bin_edges[0], audit.scale.bin_edges[-1]
    label = f"{'cutoff' if audit.outcome.source == 'threshold' else 'median'} {number_words(value)}"
    span = low, high, score_step(low, high)
    return (
        Cutoff(value, 100 * (value - low) / (high - low), label, span)
        if low <= value <= high
        else None
    )


def audit_on_show(bench: Workbench) -> AuditRecord:
    return bench.with_parts.get(bench.chosen("shown.audit", bench.with_parts), bench.record)


def part_on_show(pen: Pen, bench: Workbench) -> tuple[AuditRecord, Markup]:
    """The stage, audit and stratum that are chosen, with the controls that choose them."""
    audit, pickers = audit_on_show(bench), Markup()
    for name, label, among in (
        ("shown.stage", "Stage", bench.records),
        ("shown.audit", "Audit", bench.with_parts),
    ):
        if len(among) > 1:
            choices = [(n, f"{shown(n)}: {badge(a.verdict).word}") for n, a in among.items()]
            bench.drop([] if bench.values.get(name) in among else [name])
            chosen = bench.chosen(name, among)
            pickers += pen.control(
                Field(name, label, shape="choice", options=choices, default=chosen)
            )
    if strata := {stratum.name: stratum.audit for stratum in audit.strata}:
        bench.drop([] if bench.values.get("shown.part") in strata else ["shown.part"])
        label = f"Show {shown(audit.columns.by or '')}"
        options = named(strata)
        pickers += pen.control(
            Field("shown.part", label, shape="choice", options=options, blank="All")
        )
        audit = strata.get(bench.values.get("shown.part", ""), audit)
    return audit, Markup('<div class="fr-pickers">{}</div>').format(pickers)


def draw(pen: Pen, bench: Workbench) -> Markup:
    if not bench.audits:
        return pen.template("problem", title="There is no verdict until this is settled")
    audit, pickers = part_on_show(pen, bench)
    front, pairs = summary(audit), audit.all_comparisons
    keys = [[pair.attribute, pair.group, pair.reference] for pair in pairs]
    telling = None if audit.strata else most_telling(audit)
    # The banner's paragraphs are its doubts, one comparison's findings, and then the way forward.
    told = len(audit.open_doubts) + (len(finding_paragraphs(audit, telling)) if telling else 0)
    # The plots stay with one group while a limit moves, even if the reference changes.
    wanted = bench.values.get("shown.pair") or []
    near = (
        index for size in (3, 2) for index, key in enumerate(keys) if key[:size] == wanted[:size]
    )
    chosen = next(near, pairs.index(telling) if telling else 0)
    explored = Markup()
    if pairs:
        bench.put({"shown.pair": keys[chosen]})
        options = [(key, pair_name(audit, pair)) for key, pair in zip(keys, pairs, strict=True)]
        explored = pen.template(
            "comparison",
            title=pair_name(audit, pairs[chosen]),
            picker=len(pairs) > 1
            and Field("shown.pair", "Comparison", shape="choice", options=options),
            names=names_in(audit, pairs[chosen]),
            plots=of_scores(audit, pairs[chosen]),
            rates=of_rates(audit, pairs[chosen]),
            rate_name=rate_words(audit).name().lower(),
            held_equal=pairs[chosen].matching is not None,
            cutoff=cutoff(audit),
        )
    return pen.template(
        "result",
        pickers=pickers,
        front=front,
        is_plain=not (audit.strata or audit.columns.control),
        sentence=verdict_sentence(audit),
        questions=questions(pen, audit_on_show(bench)),
        explored=explored,
        keys=keys,
        chosen=chosen,
        findings=finding_paragraphs(audit, pairs[chosen]) if pairs else (),
        pair=pair_name(audit, pairs[chosen]) if pairs else "",
        advice=front.banner.paragraphs[told:],
    )


def draw_details(pen: Pen, bench: Workbench) -> Markup:
    audit, pickers = part_on_show(pen, bench)
    blocks: list[Block] = []
    for attribute in audit.attributes:
        blocks += Heading(f"By {shown(attribute.name)}"), *details.group_tables(audit, attribute)
    issued = bench.certificate or certify(bench.audits[bench.stage])
    for section in sections(audit, lambda: issued.record, lambda row: row.in_more_tables):
        blocks += Heading(section.title), *section.blocks
    return pickers + pen.blocks([*blocks, *([method.all_caveats(audit)] if audit.caveats else [])])

"""The Result and Details tabs: the verdict, the groups, one comparison's plots, and the tables."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from markupsafe import Markup

from fairreport.api import certify
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.glossary import terms_of
from fairreport.notebook.panel.list_fields import format_number, name_options
from fairreport.notebook.panel.rendering import Renderer, score_step
from fairreport.notebook.panel.state import PanelState
from fairreport.notebook.panel.views.before_run import questions_for
from fairreport.records.audit import QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import Comparison, ScoreProfile
from fairreport.report.build import sections
from fairreport.report.document import Banner, Block, Heading, Paragraph
from fairreport.report.sections import details, method
from fairreport.report.sections.forest_plot import forest_plot
from fairreport.report.sections.front_page import summary
from fairreport.report.sections.labels import label_verdicts
from fairreport.report.sections.strata import strata_verdicts
from fairreport.report.sections.verdict import deciding_part
from fairreport.report.truncation import LengthCap, full_detail, main_comparison
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import finding_paragraphs, pair_name
from fairreport.report.wording.rounding import rate_percent, score_rounder
from fairreport.report.wording.scope import reading_statement
from fairreport.report.wording.terms import rate_words
from fairreport.report.wording.words import badge, has_outcome, names_in, safe_text, score_name

_FIRST_GROUPS = LengthCap(8, 6)
Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    """A plot of two groups' scores, with coordinates in percent of its size."""

    title: str
    description: str
    group: str
    """The points of an SVG polyline, as are `reference` and the values of `shaded`."""
    reference: str
    shaded: dict[str, str]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    strips: list[tuple[float, float, str]]
    """Where each begins, its width, and what it says under the pointer."""


@dataclass(frozen=True)
class CutoffMarker:
    """The line that marks the cutoff in a plot, and the range over which it can be dragged."""

    value: float
    position: float
    label: str
    span: tuple[float, float, float]


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Choose round ticks that divide a range into at most `most` steps."""
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(n * unit for n in (1, 2, 2.5, 5, 10) if n * unit * most >= (high - low) * 0.999)
    return [
        multiple * step
        for multiple in range(math.ceil(low / step - 1e-9), int(high // step + 1e-9) + 2)
        if multiple * step <= high + step * 1e-9
    ]


def _cumulative(profile: ScoreProfile, edges: tuple[float, ...]) -> Points:
    """Return the cumulative distribution at the bin edges, refined by the quantiles."""
    at_edges = zip(edges, accumulate(profile.histogram, initial=0.0), strict=True)
    levels = zip(profile.quantiles, QUANTILE_LEVELS, strict=False)
    inside = [(x, level) for x, level in levels if x is not None and edges[0] <= x <= edges[-1]]
    xs, shares = zip(*sorted([*at_edges, *inside]), strict=True)
    return list(zip(xs, accumulate(shares, max), strict=True))


def _score_plots(audit: AuditRecord, pair: Comparison) -> list[Plot]:
    """Plot a comparison's histograms and cumulative distributions, if it has scores."""
    group, reference = (side.profile for side in audit.groups_in(pair))
    if not (audit.scale and group and reference):
        return []
    edges, names = audit.scale.bin_edges, names_in(audit, pair)
    bins = list(pairwise(edges))

    def x_percent(x: float) -> float:
        return round(100 * (x - edges[0]) / (edges[-1] - edges[0]), 2)

    def polyline(points: Points, top: float) -> str:
        return " ".join(f"{x_percent(x)},{100 - 100 * y / top:.2f}" for x, y in points)

    def stairs(profile: ScoreProfile) -> Points:
        steps = ((x, y) for ends, y in zip(bins, profile.histogram, strict=True) for x in ends)
        return [(edges[0], 0), *steps, (edges[-1], 0)]

    def strips(headings: list[str], *shares: list[float]) -> list[tuple[float, float, str]]:
        text = "{0}\n{group}: {1:.1%}\n{reference}: {2:.1%}"
        return [
            (x_percent(low), x_percent(high) - x_percent(low), text.format(*said, **names))
            for (low, high), *said in zip(bins, headings, *shares, strict=True)
        ]

    def percents(top: float) -> list[tuple[float, str]]:
        return [(100 * y / top, f"{100 * y:g}%") for y in _ticks(0, top, 4)]

    x_ticks = [(x_percent(x), format_number(x)) for x in _ticks(edges[0], edges[-1], 5)]
    top = 1.08 * max(*group.histogram, *reference.histogram)
    spans = [f"Scores from {format_number(low)} to {format_number(high)}" for low, high in bins]
    spans[0], spans[-1] = (
        f"Scores under {format_number(edges[1])}",
        f"Scores from {format_number(edges[-2])} up",
    )
    spread = Plot(
        f"How {score_name(audit)} is spread",
        "Histograms of the scores of {group} and {reference}.".format(**names),
        polyline(stairs(group), top),
        polyline(stairs(reference), top),
        {"reference": polyline(stairs(reference), top), "group": polyline(stairs(group), top)},
        x_ticks,
        percents(top),
        strips(spans, list(group.histogram), list(reference.histogram)),
    )
    curves = _cumulative(group, edges), _cumulative(reference, edges)
    title = "Share below each score"
    is_area = (audit.policy.p, audit.policy.trim, audit.policy.scale) == (1, 0, "linear")
    if pair.distance and is_area:
        size = score_rounder(audit).point(pair.distance.estimate)
        title = f"The shaded area is the gap, {size}"
    below = [*(f"Scores under {format_number(edge)}" for edge in edges[1:-1]), "All scores"]
    gap = Plot(
        title,
        "The share of {group} and of {reference} below each score, with the area between them "
        "shaded.".format(**names),
        polyline(curves[0], 1),
        polyline(curves[1], 1),
        {"gap": polyline([*curves[0], *reversed(curves[1])], 1)},
        x_ticks,
        percents(1),
        strips(below, *([min(y, 1) for y in accumulate(p.histogram)] for p in (group, reference))),
    )
    return [spread, gap]


def _rate_bars(audit: AuditRecord, pair: Comparison) -> list[tuple[str, float, str]]:
    """Return each side's role, the length of its bar and its favorable rate."""
    if not has_outcome(audit):
        return []
    sides = dict(zip(("group", "reference"), audit.groups_in(pair), strict=True))
    if any(not (side.has_rate and side.favorable_share[1]) for side in sides.values()):
        return []
    shares = {role: side.favorable_share for role, side in sides.items()}
    return [(role, round(100 * k / n, 2), rate_percent(k, n)) for role, (k, n) in shares.items()]


def _cutoff_marker(audit: AuditRecord) -> CutoffMarker | None:
    value = audit.outcome.cutoff
    if audit.scale is None or value is None or not has_outcome(audit):
        return None
    low, high = audit.scale.bin_edges[0], audit.scale.bin_edges[-1]
    label = (
        f"{'cutoff' if audit.outcome.source == 'threshold' else 'median'} {format_number(value)}"
    )
    span = low, high, score_step(low, high)
    return (
        CutoffMarker(value, 100 * (value - low) / (high - low), label, span)
        if low <= value <= high
        else None
    )


def _selected_audit(state: PanelState) -> AuditRecord:
    return state.titled_records.get(
        state.selected_name("shown.audit", state.titled_records), state.record
    )


def _selected_part(renderer: Renderer, state: PanelState) -> tuple[AuditRecord, Markup]:
    """Return the selected stage, audit or stratum, and the menus that select it."""
    audit, pickers = _selected_audit(state), Markup()
    for name, label, among in (
        ("shown.stage", "Stage", state.records),
        ("shown.audit", "Audit", state.titled_records),
    ):
        if len(among) > 1:
            choices = [(n, f"{safe_text(n)}: {badge(a.verdict).word}") for n, a in among.items()]
            state.drop([] if state.values.get(name) in among else [name])
            chosen = state.selected_name(name, among)
            pickers += renderer.control(
                Field(name, label, shape="choice", options=choices, default=chosen)
            )
    if strata := {stratum.name: stratum.audit for stratum in audit.strata}:
        state.drop([] if state.values.get("shown.part") in strata else ["shown.part"])
        label = f"Show {safe_text(audit.columns.by or '')}"
        options = name_options(strata)
        pickers += renderer.control(
            Field("shown.part", label, shape="choice", options=options, blank="All")
        )
        audit = strata.get(state.values.get("shown.part", ""), audit)
    return audit, Markup('<div class="fr-pickers">{}</div>').format(pickers)


def _reasons(audit: AuditRecord, banner: Banner, asked_of: AuditRecord) -> list[Paragraph]:
    """Return the paragraphs of the verdict's box, without the doubts that are put as questions."""
    asked = tuple(caveat_sentence(audit, doubt) for doubt in asked_of.open_doubts)
    return [paragraph for paragraph in banner.paragraphs if not paragraph.text.startswith(asked)]


def draw(renderer: Renderer, state: PanelState) -> Markup:
    if not state.audits:
        return renderer.template("problem", title="There is no verdict until this is settled")
    audit, pickers = _selected_part(renderer, state)
    # The plots are of the stratum that decides, as on the certificate.
    whole, (audit, stratum) = audit, deciding_part(audit)
    front, pairs = summary(whole), audit.all_comparisons
    forest = front.forest
    if not state.values.get("shown.all"):
        forest = replace(forest_plot(audit, _FIRST_GROUPS), title=forest.title)
    questions = questions_for(renderer, _selected_audit(state))
    keys = [[pair.attribute, pair.group, pair.reference] for pair in pairs]
    leading = main_comparison(audit)
    # The plots stay with one group while a limit moves, even if the reference changes.
    wanted = state.values.get("shown.pair") or []
    near = (
        index for size in (3, 2) for index, key in enumerate(keys) if key[:size] == wanted[:size]
    )
    chosen = next(near, pairs.index(leading) if leading else 0)
    explored = Markup()
    if pairs:
        state.put({"shown.pair": keys[chosen]})
        options = [(key, pair_name(audit, pair)) for key, pair in zip(keys, pairs, strict=True)]
        explored = renderer.template(
            "comparison",
            title=pair_name(audit, pairs[chosen]),
            stratum=stratum,
            picker=len(pairs) > 1
            and Field("shown.pair", "Comparison", shape="choice", options=options),
            names=names_in(audit, pairs[chosen]),
            plots=_score_plots(audit, pairs[chosen]),
            rates=_rate_bars(audit, pairs[chosen]),
            rate_name=rate_words(audit).name().lower(),
            held_equal=pairs[chosen].matching is not None,
            has_controls=bool(audit.columns.control),
            cutoff=_cutoff_marker(audit),
        )
    return renderer.template(
        "result",
        pickers=pickers,
        front=front,
        forest=forest,
        is_plain=not (whole.strata or audit.columns.holds_equal),
        reasons=_reasons(whole, front.banner, _selected_audit(state)),
        strata=strata_verdicts(whole),
        other_limits=label_verdicts(whole),
        terms=terms_of(whole),
        questions=questions,
        explored=explored,
        keys=keys,
        chosen=chosen,
        findings=finding_paragraphs(audit, pairs[chosen]) if pairs else (),
        pair=pair_name(audit, pairs[chosen]) if pairs else "",
        understood=reading_statement(whole),
    )


def draw_details(renderer: Renderer, state: PanelState) -> Markup:
    audit, pickers = _selected_part(renderer, state)
    blocks: list[Block] = []
    for attribute in audit.attributes:
        blocks += (
            Heading(f"By {safe_text(attribute.name)}"),
            *details.group_tables(audit, attribute),
        )
    issued = state.certificate or certify(state.audits[state.stage])
    for section in sections(audit, lambda: issued.record, lambda row: row.in_more_tables):
        blocks += Heading(section.title), *section.blocks
    with full_detail():
        blocks += method.statistics_tables(audit, "Statistics")
    return pickers + renderer.blocks(
        [*blocks, *([method.all_caveats(audit)] if audit.caveats else [])]
    )

"""Page one's lines and small charts on the reviews, the stages and the other audits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Comparison, Finding, Verdict
from fairreport.records.verdicts import drawn_bounds
from fairreport.report.document import Chart, ChartItem, Highlight
from fairreport.report.sections import charts
from fairreport.report.sections.front_page import audit_title
from fairreport.report.sections.open_questions import verdict_reason
from fairreport.report.sections.verdict import deciding_part
from fairreport.report.truncation import (
    WORST_FIRST,
    count_verdicts,
    main_comparison,
    names_by_verdict,
)
from fairreport.report.wording.findings import pair_name, stated_findings
from fairreport.report.wording.translation import join_sentences, say, say_count
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    join_list,
    people_or_ids,
    safe_text,
    score_name,
)
from fairreport.review.sections import headlines
from fairreport.review.trend.section import changes_since

_MOST_CHARTS = 4
_MOST_AUDITS = 4


class _Figure(NamedTuple):
    """A finding, with the comparison and the audit or stratum that it belongs to."""

    audit: AuditRecord
    comparison: Comparison
    finding: Finding


def highlights(certificate: CertificateRecord, lead: int) -> tuple[Highlight, ...]:
    """Sum up all that the certificate holds besides the verdict of audit number `lead`."""
    audits = certificate.audits
    titles = [audit_title(audit, title) for title, audit in certificate.titled_audits]
    stages = _stages(audits)
    others = [index for index in range(len(audits)) if index != lead and index not in stages]
    lines = [_funnel([(titles[index], audits[index]) for index in stages])] if stages else []
    for index in others:
        if _differ_in_controls(audits[lead], audits[index]):
            lines.append(_adjusted_gap(audits[lead], audits[index]))
            others.remove(index)
            break
    lines += _reviews(certificate, titles, lead)
    charted = [line for line in lines if line.chart][:_MOST_CHARTS]
    return (
        *charted,
        *(replace(line, chart=None) for line in lines if line not in charted),
        *_other_audits([(titles[index], audits[index]) for index in others]),
        *_since_the_last(certificate, titles, lead),
    )


def _lead_first(certificate: CertificateRecord, lead: int) -> list[int]:
    return sorted(range(len(certificate.audits)), key=lambda index: index != lead)


def _reviews(certificate: CertificateRecord, titles: list[str], lead: int) -> Iterator[Highlight]:
    for index in _lead_first(certificate, lead):
        review = certificate.reviews[index].model_copy(update={"previous": None})
        for line in headlines(certificate.audits[index], review):
            whose = say("{review} (audit “{title}”)", review=line.title, title=titles[index])
            yield line if index == lead else replace(line, title=whose)


def _since_the_last(
    certificate: CertificateRecord, titles: list[str], lead: int
) -> Iterator[Highlight]:
    """Say in one line what changed in every audit. It is never cut, since rules may be looser."""
    said: list[str] = []
    for index in _lead_first(certificate, lead):
        if since := certificate.reviews[index].previous:
            # The first says all, and the others only what is new.
            changes = changes_since(certificate.audits[index], since, news_only=bool(said))
            if text := join_sentences(*changes):
                titled = say("{place}: {text}", place=titles[index], text=text)
                said.append(text if index == lead else titled)
    if said:
        yield Highlight(say("Since the last certificate"), join_sentences(*said))


def _main_figure(audit: AuditRecord) -> _Figure | None:
    """Find the figure that gives an audit its verdict, if a figure does."""
    part, _ = deciding_part(audit)
    if comparison := main_comparison(part):
        for finding in stated_findings(part, comparison):
            if finding.verdict is audit.verdict and _has_figures(finding):
                return _Figure(part, comparison, finding)
    return None


def _has_figures(finding: Finding) -> bool:
    return finding.estimate is not None and drawn_bounds(finding) is not None


def _figure_sentence(figure: _Figure) -> str:
    audit, comparison, finding = figure
    estimate, span = charts.estimate_text(audit, finding), charts.range_text(audit, finding)
    slots = {
        "pair": pair_name(audit, comparison),
        "figure": say("{estimate} ({span})", estimate=estimate, span=span),
    }
    if finding is comparison.impact_ratio:
        return say("For {pair}, the ratio is {figure}.", **slots)
    if finding is comparison.distance:
        return say("For {pair}, the gap in {score} is {figure}.", score=score_name(audit), **slots)
    measure = charts.measure_title(audit, finding.kind.name)
    return say("{measure}, for {pair}: {figure}.", measure=measure, **slots)


def _main_sentence(audit: AuditRecord) -> str:
    """State the figure behind an audit's verdict, or else the reason for it."""
    figure, (part, stratum) = _main_figure(audit), deciding_part(audit)
    text = _figure_sentence(figure) if figure else verdict_reason(part)
    return say("In {stratum}: {text}", stratum=stratum, text=text) if stratum else text


def _other_audits(titled: list[tuple[str, AuditRecord]]) -> Iterator[Highlight]:
    """Give each audit a line, the worst first, and count the rest by verdict."""
    ranked = sorted(titled, key=lambda entry: WORST_FIRST.index(entry[1].verdict))
    count = len(ranked) if len(ranked) <= _MOST_AUDITS else _MOST_AUDITS - 1
    for title, audit in ranked[:count]:
        yield Highlight(title, _main_sentence(audit), badge(audit.verdict))
    if rest := ranked[count:]:
        verdicts = count_verdicts(audit.verdict for _, audit in rest)
        yield Highlight(say_count("{count} more audit", "{count} more audits", len(rest)), verdicts)


def _differ_in_controls(one: AuditRecord, other: AuditRecord) -> bool:
    """Tell whether two audits are of the same people, and only one holds factors equal."""

    def subject(audit: AuditRecord) -> object:
        columns = audit.columns
        sizes = [{group.name: group.people for group in a.groups} for a in audit.attributes]
        return columns.score, columns.decision, audit.reading.where, audit.outcome, sizes

    one_has_controls = bool(one.columns.control) != bool(other.columns.control)
    return one_has_controls and subject(one) == subject(other)


def _same_figure_in(audit: AuditRecord, figure: _Figure | None) -> _Figure | None:
    """Find the figure of the same groups and measure in another audit."""
    if figure is None or figure.finding not in figure.comparison.main_findings:
        return None

    def names(pair: Comparison) -> tuple[str, str, str]:
        return pair.attribute, pair.group, pair.reference

    for pair in audit.all_comparisons:
        for finding in pair.main_findings if names(pair) == names(figure.comparison) else ():
            if finding.kind == figure.finding.kind and _has_figures(finding):
                return _Figure(audit, pair, finding)
    return None


def _adjusted_gap(leading: AuditRecord, other: AuditRecord) -> Highlight:
    """Set an audit beside the leading one, where one of the two holds factors equal."""
    title = say("With nothing held equal")
    if controls := join_list(map(safe_text, other.columns.control), 4):
        title = say("With {controls} held equal", controls=controls)
    line = Highlight(title, _main_sentence(other), badge(other.verdict))
    if leading.strata or other.strata:
        return line
    # It follows the groups that the verdict names, unless their figure would belie this verdict.
    own = _same_figure_in(other, _main_figure(leading))
    if own is None or own.finding.verdict is not other.verdict:
        own = _main_figure(other)
    if own is None or (beside := _same_figure_in(leading, own)) is None:
        return line
    raw, adjusted = (beside, own) if controls else (own, beside)
    items = charts.finding_items(
        [
            (say("Unadjusted"), raw.audit, raw.finding),
            (say("Adjusted"), adjusted.audit, adjusted.finding),
        ]
    )
    head = say("Audit"), charts.measure_title(other, own.finding.kind.name)
    return replace(line, text=_figure_sentence(own), chart=Chart("rows", title, head, items))


def _stages(audits: Sequence[AuditRecord]) -> list[int]:
    """Return the indices of the audits that are the stages of one process, in its order."""
    staged = [index for index, audit in enumerate(audits) if audit.columns.stage]
    places: dict[int, int] = {}
    for index in staged:
        own, first = audits[index], audits[staged[0]]
        if (own.columns.stage, own.reading.where) == (first.columns.stage, first.reading.where):
            places.setdefault(len(own.columns.earlier_stages), index)
    return [places[place] for place in sorted(places)] if len(places) > 1 else []


def _worst_ratio(audit: AuditRecord) -> Finding | None:
    """Pick the ratio furthest from 1, among those that bear the audit's verdict out if any do."""
    part, _ = deciding_part(audit)
    ratios = [pair.impact_ratio for pair in part.all_comparisons if has_outcome(part)]
    ratios = [ratio for ratio in ratios if _has_figures(ratio) and ratio.limit]
    alike = [ratio for ratio in ratios if ratio.verdict is audit.verdict]
    judged = [ratio for ratio in ratios if ratio.verdict is not Verdict.NOT_ASSESSED]
    return min(
        alike or judged * (audit.verdict is not Verdict.OUTSIDE),
        key=lambda ratio: min(ratio.estimate or 0, 1 / (ratio.estimate or 1)),
        default=None,
    )


def _funnel(stages: list[tuple[str, AuditRecord]]) -> Highlight:
    """Chart each stage's people, worst ratio and verdict."""
    most = max(audit.rows.read for _, audit in stages) or 1
    items = tuple(
        ChartItem(
            title,
            charts.estimate_text(audit, _worst_ratio(audit)),
            detail=people_or_ids(audit, audit.rows.read),
            badge=badge(audit.verdict),
            solid=(0.5 - audit.rows.read / most / 2, 0.5 + audit.rows.read / most / 2),
        )
        for title, audit in stages
    )
    title, head = say("Stage by stage"), (say("Stage"), say("Worst ratio"))
    verdicts = names_by_verdict([(name, audit.verdict) for name, audit in stages])
    text = say("The verdict is {verdicts}. Each stage shows its worst ratio.", verdicts=verdicts)
    return Highlight(title, text, chart=Chart("rows", title, head, items))

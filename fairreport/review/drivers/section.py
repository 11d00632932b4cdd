"""Each feature's share of a gap, for the comparisons of most concern."""

import math
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Interval, Verdict
from fairreport.report.document import (
    Block,
    Cell,
    Chart,
    ChartItem,
    Highlight,
    Paragraph,
    Section,
    TableBlock,
)
from fairreport.report.sections.charts import solid_bars
from fairreport.report.truncation import (
    LengthCap,
    by_concern,
    is_full_detail,
    rest_note,
    split_kept,
)
from fairreport.report.wording.findings import confidence, pair_name
from fairreport.report.wording.rounding import Rounder, share
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_count
from fairreport.report.wording.words import names_in, safe_text, score_name
from fairreport.report.writers.frame import Row
from fairreport.review.drivers.record import (
    DriversRecord,
    GapDrivers,
    MeanGap,
    explained_comparisons,
)

_COMPARISONS, _FEATURES = LengthCap(3, 2), LengthCap(8, 6)
_FEATURES_ON_PAGE_ONE = 3
# Where the averages hold less of the gap than this, the shares need a warning.
_MOST_OF_THE_GAP = 0.9
_UNITS = {
    "score": Phrase("score units"),
    "log_odds": Phrase("log-odds"),
    "log": Phrase("log units"),
}
_SOURCES = {
    "columns": Phrase("The issuer supplied each feature’s effect on each person."),
    "shap": Phrase("The shap library computed each feature’s effect on each person."),
}
COLUMNS = {
    **dict.fromkeys(("attribute", "group", "feature"), pl.String),
    **dict.fromkeys(("contribution", "low", "high", "share"), pl.Float64),
    **dict.fromkeys(("reference", "scale"), pl.String),
}


def _gap_of(drivers: DriversRecord, comparison: Comparison) -> GapDrivers:
    pair = comparison.attribute, comparison.group, comparison.reference
    return next(gap for gap in drivers.gaps if (gap.attribute, gap.group, gap.reference) == pair)


def _ranked_features(drivers: DriversRecord, gap: GapDrivers) -> list[tuple[str, MeanGap]]:
    """Return each feature with its part of the gap, the largest first."""
    return sorted(
        zip(drivers.features, gap.parts, strict=True), key=lambda item: -abs(item[1].estimate)
    )


def _percent(fraction: float) -> str:
    return Rounder(0).percent(100 * fraction)


def highlight(audit: AuditRecord, drivers: DriversRecord) -> Highlight:
    """Name and chart the features with the largest shares of the gap of most concern."""
    comparison = by_concern(audit, explained_comparisons(audit))[0]
    chart = _chart(audit, drivers, comparison, _FEATURES_ON_PAGE_ONE)
    return Highlight(
        say("What drives the gap"),
        _finding(audit, drivers, comparison),
        chart=chart and replace(chart, items=chart.items[:_FEATURES_ON_PAGE_ONE]),
    )


def _finding(audit: AuditRecord, drivers: DriversRecord, comparison: Comparison) -> str:
    """Say which feature has the largest share of a comparison's gap."""
    gap, names = _gap_of(drivers, comparison), names_in(audit, comparison)
    if not gap.whole.is_shown:
        return say(
            "No gap between the averages of {group} and {reference} was detected, so no feature "
            "can be named.",
            **names,
        )
    feature, part = max(
        _ranked_features(drivers, gap), key=lambda item: item[1].estimate / gap.whole.estimate
    )
    fraction = part.estimate / gap.whole.estimate
    if not part.is_shown:
        sentence = Phrase(
            "There are too few people to tell which feature drives the gap between {group} and "
            "{reference}."
        )
    elif round(fraction, 2) > 1:
        sentence = Phrase(
            "In the model, “{feature}” seems to account for the whole average gap between {group} "
            "and {reference}. Other features offset part of it."
        )
    else:
        sentence = Phrase(
            "In the model, about {share} of the average gap between {group} and {reference} comes "
            "from “{feature}”."
        )
    said = sentence(**names, feature=safe_text(feature), share=_percent(fraction))
    return join_sentences(said, _crossing_note(comparison))


def _crossing_note(comparison: Comparison) -> str:
    """Warn if the averages, which are all that the shares divide, miss much of the gap."""
    assert comparison.split
    against, in_favor = comparison.split.against, comparison.split.in_favor
    if abs(against - in_favor) >= _MOST_OF_THE_GAP * (against + in_favor):
        return ""
    return say(
        "The averages show only {share} of the full gap.",
        share=share(abs(against - in_favor), against + in_favor),
    )


def _chart(
    audit: AuditRecord, drivers: DriversRecord, comparison: Comparison, count: int
) -> Chart | None:
    """Chart the largest shares in order and then the rest together, if there is a gap to share."""
    gap = _gap_of(drivers, comparison)
    if not gap.whole.is_shown:
        return None
    ranked, whole = _ranked_features(drivers, gap), gap.whole.estimate
    # The feature that the sentence names is never cut for larger ones that offset the gap.
    first = max(ranked, key=lambda item: item[1].estimate / whole)
    ranked.sort(key=lambda item: item is not first)
    shares = [
        (safe_text(name), part.estimate / whole, say("uncertain") * (not part.is_shown))
        for name, part in sorted(ranked[:count], key=lambda item: -item[1].estimate / whole)
    ]
    if rest := ranked[count:]:
        others = say_count("{count} other feature", "{count} other features", len(rest))
        shares.append((others, sum(part.estimate for _, part in rest) / whole, ""))
    items = [ChartItem(name, _percent(fraction), detail) for name, fraction, detail in shares]
    fractions = [fraction for _, fraction, _ in shares]
    return Chart(
        "rows",
        pair_name(audit, comparison),
        (say("Feature"), say("Share of the average gap")),
        solid_bars(items, fractions),
        say("A feature with a negative share narrows the gap.") * (min(fractions) <= -0.005),
    )


def section(audit: AuditRecord, drivers: DriversRecord) -> Section:
    """Build the section with a chart of the features for each comparison of concern."""
    ranked = by_concern(audit, explained_comparisons(audit))
    shown, count = ranked, len(drivers.features)
    if not is_full_detail():
        shown = [pair for pair in ranked if pair.verdict is not Verdict.WITHIN] or ranked[:1]
        shown, count = shown[: _COMPARISONS.size(audit, len(shown))], _FEATURES.size(audit, count)
    findings = (_finding(audit, drivers, comparison) for comparison in shown)
    blocks: list[Block] = [Paragraph(join_sentences(*findings))]
    for comparison in shown:
        blocks += filter(None, [_chart(audit, drivers, comparison, count)])
        if is_full_detail():
            blocks.append(_effects_table(audit, drivers, comparison))
    caution = say(
        "A model without a feature may rebuild the gap from related ones. A share does not say "
        "whether a feature is justified."
    )
    inner = say(
        "The shares are estimated on the model’s internal scale, before it becomes {score}.",
        score=score_name(audit),
    )
    method = join_sentences(
        _SOURCES[drivers.source](),
        inner * (drivers.scale != "score"),
        rest_note(split_kept(ranked, shown)),
    )
    blocks.append(Paragraph(caution, say("This describes the model, not causes.")))
    return Section(say("What drives the gap"), (*blocks, Paragraph(method, quiet=True)))


def _effects_table(
    audit: AuditRecord, drivers: DriversRecord, comparison: Comparison
) -> TableBlock:
    """Tabulate each feature's part of the gap in the model's own units, with its interval."""
    gap = _gap_of(drivers, comparison)
    largest = max(max(-part.low, part.high) for part in (gap.whole, *gap.parts)) or 1
    digits = max(0, 2 - math.floor(math.log10(largest)))
    named = [(safe_text(name), part) for name, part in _ranked_features(drivers, gap)]
    rows = tuple(
        (
            Cell(name),
            Cell(Rounder(digits).point(part.estimate)),
            Cell(
                Rounder(digits, (0,) * part.is_shown).span(Interval(low=part.low, high=part.high))
            ),
        )
        for name, part in (*named, (say("All features"), gap.whole))
    )
    title = say(
        "Average effect for {group} less that for {reference}, in {units}",
        **names_in(audit, comparison),
        units=_UNITS[drivers.scale](),
    )
    note = say("Each range holds with {level} confidence, taken alone.", level=confidence(audit))
    return TableBlock(title, (say("Feature"), say("Difference"), say("Likely range")), rows, note)


def frame_rows(_: AuditRecord, drivers: DriversRecord) -> Iterator[Row]:
    """Yield a row for each comparison and feature."""
    for gap in drivers.gaps:
        for feature, part in zip(drivers.features, gap.parts, strict=True):
            yield {
                "attribute": gap.attribute,
                "group": gap.group,
                "feature": feature,
                "contribution": part.estimate,
                "low": part.low,
                "high": part.high,
                "share": part.estimate / gap.whole.estimate if gap.whole.is_shown else None,
                "reference": gap.reference,
                "scale": drivers.scale,
            }

"""Each feature's share of a gap, for the comparisons of most concern."""

import math
from collections.abc import Iterator

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Interval
from fairreport.report.document import (
    Block,
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.truncation import LengthCap, by_concern, choose_comparisons, rest_note
from fairreport.report.wording.findings import confidence, pair_name
from fairreport.report.wording.rounding import ABSENT, Rounder, score_rounder, share
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import names_in, safe_text
from fairreport.report.writers.frame import Row
from fairreport.review.drivers.record import (
    DriversRecord,
    GapDrivers,
    MeanGap,
    explained_comparisons,
)

_COMPARISONS, _FEATURES = LengthCap(4, 3), LengthCap(10, 8)
_UNITS = {
    "score": Phrase("score units"),
    "log_odds": Phrase("log-odds"),
    "log": Phrase("log units"),
}
_SCALES = {
    "score": Phrase("The contributions add up to the score, so the shares are in score units."),
    "log_odds": Phrase(
        "The contributions add up to the log-odds of the score, so the shares are in log-odds, and "
        "not in the units of the distance and its limit."
    ),
    "log": Phrase(
        "The contributions add up to the natural logarithm of the score, so the shares are in log "
        "units, and not in those of the distance and its limit."
    ),
}
_SOURCES = {
    "columns": Phrase("The issuer supplied them."),
    "shap": Phrase("The shap library computed them."),
}
# By whether it works against the group.
_WAYS = {True: Phrase("against the group"), False: Phrase("in its favor")}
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


def _percent(part: float, gap: GapDrivers) -> str:
    return Rounder(0).percent(100 * part / gap.whole.estimate) if gap.whole.is_shown else ABSENT


def headlines(audit: AuditRecord, drivers: DriversRecord) -> list[Paragraph]:
    """Name the feature with the largest share of the gap that is of most concern."""
    comparison = by_concern(audit, explained_comparisons(audit))[0]
    gap, names = _gap_of(drivers, comparison), names_in(audit, comparison)
    if gap.whole.is_shown:
        feature, part = max(
            _ranked_features(drivers, gap), key=lambda item: item[1].estimate / gap.whole.estimate
        )
        said = say(
            "For {group} against {reference}, “{feature}” has the largest estimated share of the "
            "gap in means: about {share}, in {units}.",
            **names,
            feature=safe_text(feature),
            share=_percent(part.estimate, gap),
            units=_UNITS[drivers.scale](),
        )
    else:
        said = say("For {group} against {reference}, no gap in means is shown to divide.", **names)
    return [
        Paragraph(
            join_sentences(said, say("This describes the model, not causes.")), say("Drivers.")
        )
    ]


def section(audit: AuditRecord, drivers: DriversRecord) -> Section:
    """Build the section with a plot and a table of the features for each comparison shown."""
    meaning = say(
        "A feature’s share is its mean contribution in the group, less that in the reference."
    )
    caution = say(
        "A feature can stand in for others that go with it, and a model fitted without it may "
        "rebuild the gap from them. A share does not say whether a feature is justified."
    )
    intervals = say(
        "Each interval is two-sided at {level}, for its own feature and comparison alone.",
        level=confidence(audit),
    )
    blocks: list[Block] = [
        Paragraph(
            join_sentences(meaning, _SCALES[drivers.scale](), _SOURCES[drivers.source](), intervals)
        ),
        Paragraph(caution, say("This describes the model, not causes.")),
    ]
    chosen = choose_comparisons(audit, explained_comparisons(audit), _COMPARISONS)
    for comparison in by_concern(audit, chosen.shown):
        blocks += _comparison_blocks(audit, drivers, comparison)
    if chosen.rest:
        blocks.append(Paragraph(rest_note(chosen), quiet=True))
    return Section(say("What drives the gap"), tuple(blocks))


def _comparison_blocks(
    audit: AuditRecord, drivers: DriversRecord, comparison: Comparison
) -> Iterator[Block]:
    gap = _gap_of(drivers, comparison)
    ranked = _ranked_features(drivers, gap)
    count = _FEATURES.size(audit, len(ranked))
    largest = max(max(-part.low, part.high) for part in (gap.whole, *gap.parts)) or 1
    number = Rounder(max(0, 2 - math.floor(math.log10(largest))))

    def row(name: str, part: MeanGap) -> tuple[Cell, ...]:
        against = (part.estimate > 0) == audit.policy.lower_is_better
        return (
            Cell(name),
            Cell(number.point(part.estimate)),
            Cell(
                Rounder(number.digits, (0,) * part.is_shown).span(
                    Interval(low=part.low, high=part.high)
                )
            ),
            Cell(_percent(part.estimate, gap)),
            Cell(_WAYS[against]() if part.is_shown else say("not shown")),
        )

    rows = [
        row(say("{number}. {feature}", number=rank, feature=safe_text(name)), part)
        for rank, (name, part) in enumerate(ranked[:count], 1)
    ]
    if rest := ranked[count:]:
        others = sum(part.estimate for _, part in rest)
        name = say_count("{count} other feature", "{count} other features", len(rest))
        rows.append(tuple(map(Cell, (name, number.point(others), "", _percent(others, gap), ""))))
    names, parts = names_in(audit, comparison), [part for _, part in ranked[:count]]
    plot = Plot(
        style="bars",
        title=say("The shares, numbered as in the table"),
        description=say("Each feature’s share of the gap for {group}, with its interval.", **names),
        x_label=say("Feature"),
        y_label=_UNITS[drivers.scale](),
        series=(
            Series(
                "group",
                tuple(range(1, count + 1)),
                tuple(part.estimate for part in parts),
                tuple(part.low for part in parts),
                tuple(part.high for part in parts),
                labels=tuple(map(format_integer, range(1, count + 1))),
            ),
        ),
    )
    yield Card(pair_name(audit, comparison), None, (_crossing_note(audit, comparison),), (plot,))
    yield TableBlock(
        say("Shares for {group}, in {units}", **names, units=_UNITS[drivers.scale]()),
        (say("Feature"), say("Share"), say("Interval"), say("Of the whole"), say("Direction")),
        (*rows, row(say("The whole gap in means"), gap.whole)),
    )


def _crossing_note(audit: AuditRecord, comparison: Comparison) -> Paragraph:
    """Say how much of W₁ the gap in means accounts for."""
    assert comparison.split
    against, in_favor = comparison.split.against, comparison.split.in_favor
    number, total = score_rounder(audit), against + in_favor
    said = say(
        "The distance W₁ is about {distance}: {against} against the group and {in_favor} in its "
        "favor.",
        distance=number.point(total),
        against=number.point(against),
        in_favor=number.point(in_favor),
    )
    if min(against, in_favor) <= 0.0005 * total:
        return Paragraph(join_sentences(said, say("The gap in mean scores is all of it.")))
    crossing = say(
        "The distributions cross, so the gap in mean scores is {share} of it. The shares say "
        "nothing of the rest.",
        share=share(abs(against - in_favor), total),
    )
    return Paragraph(join_sentences(said, crossing))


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

"""Models side by side, and whether any was shown to do better."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Interval
from fairreport.report.document import (
    Block,
    Bullets,
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.truncation import Chosen, LengthCap, count_verdicts, split_kept
from fairreport.report.wording.rounding import (
    Rounder,
    format_plain,
    percent,
    ratio_rounder,
    score_rounder,
    share,
)
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import badge, join_list, pair_words, safe_text, verdict_words
from fairreport.report.writers.frame import CHANGE_COLUMNS, Row
from fairreport.review.models.record import (
    Candidate,
    ModelFigures,
    ModelsRecord,
    PairedChange,
    PairedChanges,
    shared_alpha,
)

_CANDIDATE_CAP = LengthCap(12, 9)
_MOST_NOTES = 4
_UNEQUAL_RATES = 0.02
# Candidates with the earlier standings are the first to be shown.
_STANDINGS = {
    "qualifies": Phrase("meets both conditions"),
    "worse_ratio": Phrase("worsens the impact ratio"),
    "less_accurate": Phrase("may lose too much accuracy"),
    "same_in_ranks": Phrase("not shown to narrow the gap in ranks"),
    "not_narrower": Phrase("not shown to narrow the gap"),
}
COLUMNS = {
    "model": pl.String,
    **dict.fromkeys(("auc", "worst_distance", "worst_impact_ratio"), pl.Float64),
    **dict.fromkeys(("verdict", "standing"), pl.String),
    **dict.fromkeys(("recommended", "trade_off"), pl.Boolean),
    **dict.fromkeys(("cutoff", "selection_rate", "accuracy", "worst_rank_distance"), pl.Float64),
    **{
        f"{name}_{end}": pl.Float64
        for name in PairedChanges.model_fields
        for end in CHANGE_COLUMNS.values()
    },
}


def headlines(audit: AuditRecord, models: ModelsRecord) -> list[Paragraph]:
    """Say which model is recommended, or that none is."""
    count, loss = len(models.candidates), format_plain(models.search.max_auc_loss)
    best = next(
        (candidate for candidate in models.candidates if candidate.name == models.recommended), None
    )
    if best is None:
        said = say_count(
            "Of {count} candidate, none was shown both to narrow the gap and to lose no more than "
            "{loss} of AUC. That does not show that no such model exists.",
            "Of {count} candidates, none was shown both to narrow the gap and to lose no more than "
            "{loss} of AUC. That does not show that no such model exists.",
            count,
            loss=loss,
        )
        if any(
            candidate.standing(models.search) == "worse_ratio" for candidate in models.candidates
        ):
            said = say(
                "No candidate is recommended. Each that was shown to narrow the gap and keep its "
                "accuracy was also shown to worsen the impact ratio at its cutoff."
            )
        return [Paragraph(said, say("Other models."))]
    number = score_rounder(audit)
    said = say_count(
        "Of {count} candidate, “{model}” is recommended: it is shown to narrow the worst gap, from "
        "about {old} to {new}, and to lose no more than {loss} of AUC. Its own verdict is "
        "“{verdict}.”",
        "Of {count} candidates, “{model}” is recommended: it is shown to narrow the worst gap, "
        "from about {old} to {new}, and to lose no more than {loss} of AUC. Its own verdict is "
        "“{verdict}.”",
        count,
        model=safe_text(best.name),
        old=number.point(models.incumbent.distance),
        new=number.point(best.distance),
        loss=loss,
        verdict=verdict_words(best.audit.verdict),
    )
    return [Paragraph(join_sentences(said, _trade_off_note(audit, best)), say("Other models."))]


def section(audit: AuditRecord, models: ModelsRecord) -> Section:
    """Build the section that sets the models side by side."""
    chosen = _choose_candidates(audit, models)
    blocks: list[Block] = [
        *(replace(line, lead="") for line in headlines(audit, models)),
        _figures_table(audit, models, chosen),
        _frontier_card(audit, models, chosen.shown),
        _changes_table(audit, models, chosen.shown),
    ]
    trading = [
        candidate for candidate in models.candidates if candidate.narrowed and candidate.widened
    ]
    trading.sort(key=lambda model: (model.name != models.recommended, model not in chosen.shown))
    if notes := [_trade_off_note(audit, model) for model in trading[:_MOST_NOTES]]:
        if rest := trading[_MOST_NOTES:]:
            names = join_list(safe_text(model.name) for model in rest)
            notes.append(say("The same kind of trade is shown for {models}.", models=names))
        blocks.append(Bullets(say("One group at another’s cost"), tuple(notes)))
    return Section(say("Other models"), (*blocks, _method_note(audit, models)))


def _choose_candidates(audit: AuditRecord, models: ModelsRecord) -> Chosen[Candidate]:
    """Choose the candidates to show, those nearest to qualifying first."""

    def interest(model: Candidate) -> tuple[bool, int, float]:
        nearness = list(_STANDINGS).index(model.standing(models.search))
        # Of those that cost too much, the cheapest come nearest to qualifying.
        order = (
            -model.auc if model.standing(models.search) == "less_accurate" else model.rank_distance
        )
        return model.name != models.recommended, nearness, order

    count = _CANDIDATE_CAP.size(audit, len(models.candidates))
    return split_kept(models.candidates, sorted(models.candidates, key=interest)[:count])


def _number(models: ModelsRecord, model: ModelFigures) -> int:
    return [listed.name for listed in (models.incumbent, *models.candidates)].index(model.name) + 1


def _name_cell(models: ModelsRecord, model: ModelFigures, detail: str = "") -> Cell:
    name = say("{number}. {model}", number=_number(models, model), model=safe_text(model.name))
    return Cell(name, detail)


def _figures_table(
    audit: AuditRecord, models: ModelsRecord, chosen: Chosen[Candidate]
) -> TableBlock:
    rows, everyone = [], (models.incumbent, *models.candidates)
    own_cutoffs = any(candidate.audit.outcome != audit.outcome for candidate in models.candidates)
    for model in (models.incumbent, *chosen.shown):
        model_audit = model.audit if isinstance(model, Candidate) else audit
        role = say("recommended") if model.name == models.recommended else ""
        doubts = len(model_audit.open_doubts)
        rows.append(
            (
                _name_cell(models, model, say("incumbent") if model_audit is audit else role),
                Cell(Rounder(3).point(model.auc)),
                Cell(
                    share(model.selection_rate, 1),
                    say("at {cutoff}", cutoff=format_plain(model_audit.outcome.cutoff or 0))
                    * own_cutoffs,
                ),
                Cell(share(model.accuracy, 1)),
                Cell(score_rounder(audit).point(model.distance)),
                Cell(ratio_rounder(audit).point(model.impact_ratio)),
                Cell(
                    "",
                    say_count("{count} doubt", "{count} doubts", doubts) * bool(doubts),
                    badge(model_audit.verdict),
                ),
            )
        )
    head = (
        say("Model"),
        say("AUC"),
        say("Selected"),
        say("Right decisions"),
        say("Worst distance W₁"),
        say("Worst impact ratio"),
        say("Verdict"),
    )
    rest = say_count(
        "Not shown here: {count} more candidate ({verdicts}).",
        "Not shown here: {count} more candidates ({verdicts}).",
        len(chosen.rest),
        verdicts=count_verdicts(candidate.audit.verdict for candidate in chosen.rest),
    )
    rates = [figures.selection_rate for figures in everyone]
    if max(rates) - min(rates) > _UNEQUAL_RATES:
        cutoffs = say(
            "The models select different shares of people, and a lenient cutoff flatters the ratio."
        )
    else:
        cutoffs = say("The models select about the same share of people.")
    estimates = say(
        "The figures are estimates. Each verdict rests on the bounds of that model’s audit."
    )
    rest = join_sentences(rest, say("The spreadsheet and the JSON have them all."))
    partly = say("The AUC and the right decisions cover only the people whose outcome is known.")
    unlabeled = any(caveat.code == "missing_labels" for caveat in audit.caveats)
    note = join_sentences(rest * bool(chosen.rest), estimates, partly * unlabeled, cutoffs)
    return TableBlock(say("The models side by side"), head, tuple(rows), note)


def _status_words(models: ModelsRecord, model: Candidate) -> str:
    """Word a candidate's standing, telling "shown to fail" from "not shown to hold"."""
    status, changes = model.standing(models.search), model.changes
    if status == "less_accurate" and changes.auc.high < -models.search.max_auc_loss:
        return say("loses too much accuracy")
    if status == "not_narrower" and changes.distance.low > 0:
        return say("widens the gap")
    if status == "same_in_ranks" and changes.rank_distance.low > 0:
        return say("widens the gap in ranks")
    return _STANDINGS[status]()


def _changes_table(
    audit: AuditRecord, models: ModelsRecord, candidates: Sequence[Candidate]
) -> TableBlock:
    def cell(change: PairedChange, number: Rounder) -> Cell:
        return Cell(
            number.point(change.estimate), number.span(Interval(low=change.low, high=change.high))
        )

    distance = replace(score_rounder(audit), landmarks=(0,))
    rows = tuple(
        (
            _name_cell(models, candidate, _status_words(models, candidate)),
            cell(candidate.changes.auc, Rounder(3, (-models.search.max_auc_loss,))),
            cell(candidate.changes.distance, distance),
            cell(candidate.changes.rank_distance, Rounder(3, (0,))),
            cell(candidate.changes.parity, Rounder(2, (0,))),
        )
        for candidate in candidates
    )
    head = (say("Model"), say("AUC"), say("Worst distance W₁"), say("Worst distance in ranks"))
    note = say(
        "Beneath each change are its paired bounds, each with a risk of error of {risk}. A "
        "distance improves as it falls. The ratio is taken as the lower rate over the higher, and "
        "improves as it rises.",
        risk=percent(shared_alpha(audit.policy.alpha, len(models.candidates))),
    )
    title = say("Changes from “{model}”", model=safe_text(models.incumbent.name))
    return TableBlock(title, (*head, say("Worst impact ratio")), rows, note)


def _trade_off_note(audit: AuditRecord, model: Candidate) -> str:
    """Say whose gap a model narrows and whose it widens, if it does both."""
    if not (model.narrowed and model.widened):
        return ""
    narrowed = sorted(model.narrowed, key=lambda shift: shift.rank_distance.high)
    widened = sorted(model.widened, key=lambda shift: -shift.rank_distance.low)
    return say(
        "“{model}” helps one group at another’s cost: it narrows the gap for {narrowed}, and "
        "widens it for {widened}.",
        model=safe_text(model.name),
        narrowed=join_list((pair_words(audit, shift) for shift in narrowed), most=2),
        widened=join_list((pair_words(audit, shift) for shift in widened), most=2),
    )


def pareto_frontier(points: Sequence[tuple[float, float]]) -> Iterator[int]:
    """Yield the indices of the Pareto frontier of (gap, accuracy) pairs, by rising gap."""
    best = -1.0
    for index in sorted(range(len(points)), key=lambda at: (points[at][0], -points[at][1])):
        if points[index][1] > best:
            best = points[index][1]
            yield index


def _frontier_card(audit: AuditRecord, models: ModelsRecord, tabled: Sequence[Candidate]) -> Card:
    everyone = (models.incumbent, *models.candidates)
    numbered = {models.incumbent.name, *(model.name for model in tabled)}

    def plot(
        title: str,
        axis: str,
        gap: Callable[[ModelFigures], float],
        sign: int,
        band: tuple[float, float] | None,
    ) -> Plot:
        def points(role: str, plotted: Sequence[ModelFigures]) -> Series:
            labels = (
                format_integer(_number(models, model)) * (model.name in numbered)
                for model in plotted
            )
            x, y = tuple(map(gap, plotted)), tuple(model.auc for model in plotted)
            return Series(role, x, y, labels=tuple(labels))  # type: ignore[arg-type]

        best = [
            everyone[index]
            for index in pareto_frontier([(sign * gap(model), model.auc) for model in everyone])
        ]
        # The numbers in the tables come first when labels would overlap.
        others = sorted(models.candidates, key=lambda model: model.name != models.recommended)
        return Plot(
            style="frontier",
            title=title,
            description=say(
                "Each model’s AUC against its gap. The frontier runs through {models}.",
                models=join_list(safe_text(model.name) for model in best),
            ),
            x_label=axis,
            y_label=say("AUC"),
            series=(
                points("reference", everyone[:1]),
                points("group", others),
                points("group", best),
            ),
            cutoff=models.incumbent.auc - models.search.max_auc_loss,
            band=band,
        )

    limit, least = audit.policy.max_distance, audit.policy.min_impact_ratio
    plots = (
        plot(
            say("Against the distance"),
            say("Worst distance W₁"),
            lambda model: model.distance,
            1,
            (0, limit) if limit else None,
        ),
        plot(
            say("Against the impact ratio"),
            say("Worst ratio, lower rate over higher"),
            lambda model: model.parity or 0,
            -1,
            (least, 1) if audit.outcome.chosen else None,
        ),
    )
    guide = say(
        "Each point is a model’s estimate, with its number in the tables. The line joins the "
        "frontier: the models that no other beats on both. Any limit is shaded green, and the "
        "dashed line is the least AUC that is allowed."
    )
    legend = ("reference", say("Incumbent (square)")), ("group", say("Candidates and frontier"))
    return Card(say("Accuracy against gap"), None, (Paragraph(guide, quiet=True),), plots, legend)


def _method_note(audit: AuditRecord, models: ModelsRecord) -> Paragraph:
    rule = say(
        "All models scored the same people, and the incumbent’s widest gap is {pair}. A gap must "
        "narrow in ranks as well as in score units, so that squeezing the scores together does not "
        "count. The {risk} risk of error is shared among the candidates, for the recommendation "
        "and for their verdicts. That holds only if these are all the candidates that were tried "
        "on these people, and none was fitted on them.",
        pair=pair_words(audit, models.incumbent.widest),
        risk=percent(audit.policy.alpha),
    )
    picked = any(
        attribute.reference_picked and len(attribute.groups) > 2 for attribute in audit.attributes
    )
    pairs = say("No reference was named, so the worst gap is taken over every pair of groups.")
    return Paragraph(join_sentences(rule, pairs * picked), say("Method."), quiet=True)


def frame_rows(audit: AuditRecord, models: ModelsRecord) -> Iterator[Row]:
    """Yield a row for each model."""
    for model in (models.incumbent, *models.candidates):
        model_audit, more = audit, dict[str, object](standing="incumbent")
        if isinstance(model, Candidate):
            model_audit = model.audit
            more = {
                f"{name}_{CHANGE_COLUMNS[end]}": value
                for name, change in model.changes
                for end, value in change
            }
            more["standing"] = model.standing(models.search)
            more["trade_off"] = bool(model.narrowed and model.widened)
        yield {
            "model": model.name,
            "auc": model.auc,
            "worst_distance": model.distance,
            "worst_impact_ratio": model.impact_ratio,
            "verdict": model_audit.verdict.value,
            "recommended": model.name == models.recommended,
            "cutoff": model_audit.outcome.cutoff,
            "selection_rate": model.selection_rate,
            "accuracy": model.accuracy,
            "worst_rank_distance": model.rank_distance,
            **more,
        }

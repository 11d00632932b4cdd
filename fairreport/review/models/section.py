"""Models side by side, and whether any was shown to do better."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Interval
from fairreport.report.document import (
    Block,
    Bullets,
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
    Chosen,
    LengthCap,
    count_verdicts,
    is_full_detail,
    split_kept,
)
from fairreport.report.wording.findings import confidence, pair_name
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
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    join_list,
    safe_text,
    score_name,
    verdict_words,
)
from fairreport.report.writers.frame import CHANGE_COLUMNS, Row
from fairreport.review.models.record import (
    Candidate,
    ModelsRecord,
    PairedChange,
    PairedChanges,
    shared_alpha,
)

_CANDIDATE_CAP = LengthCap(7, 5)
_MOST_NOTES = 3
_MODELS_ON_PAGE_ONE = 3
_UNEQUAL_RATES = 0.02
# Candidates with the earlier standings are the first to be shown.
_STANDINGS = {
    "qualifies": Phrase("narrows the gap and stays accurate"),
    "worse_ratio": Phrase("worsens the ratio"),
    "less_accurate": Phrase("may lose too much accuracy"),
    "same_in_ranks": Phrase("may only rescale the scores"),
    "not_narrower": Phrase("no narrowing was detected"),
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


def highlight(audit: AuditRecord, models: ModelsRecord) -> Highlight:
    """Say which model is recommended, or that none is, and chart the nearest to qualifying."""
    nearest = _by_promise(models)[: _MODELS_ON_PAGE_ONE - 1]
    chart = _gaps_chart(audit, models, nearest)
    return Highlight(say("Other models"), _recommendation(audit, models), chart=chart)


def _recommendation(audit: AuditRecord, models: ModelsRecord) -> str:
    best = _by_promise(models)[0]
    if best.name == models.recommended:
        number = score_rounder(audit)
        said = say(
            "“{model}” is recommended. It narrows the largest gap from about {old} to {new}. Its "
            "own verdict: {verdict}.",
            model=safe_text(best.name),
            old=number.point(models.incumbent.distance),
            new=number.point(best.distance),
            verdict=verdict_words(best.audit.verdict),
        )
        return join_sentences(said, _trade_off_note(audit, best))
    if best.standing(models.search) == "worse_ratio" and has_outcome(audit):
        return say(
            "No model is recommended. Each that clearly narrows the gap and stays accurate worsens "
            "the ratio."
        )
    if best.standing(models.search) == "worse_ratio":
        return say(
            "No model is recommended. Each that clearly narrows the gap and stays accurate widens "
            "it among middling scores."
        )
    return say_count(
        "The {count} other model listed does not clearly narrow the gap and stay accurate. "
        "Another might.",
        "None of the {count} other models listed clearly narrows the gap and stays accurate. "
        "Another might.",
        len(models.candidates),
    )


def section(audit: AuditRecord, models: ModelsRecord) -> Section:
    """Build the section that sets the models side by side."""
    ranked = _by_promise(models)
    count = len(ranked) if is_full_detail() else _CANDIDATE_CAP.size(audit, len(ranked))
    chosen = split_kept(ranked, ranked[:count])
    blocks: list[Block] = [
        Paragraph(_recommendation(audit, models)),
        _gaps_chart(audit, models, chosen.shown),
        _figures_table(audit, models, chosen),
    ]
    if is_full_detail():
        blocks.append(_changes_table(audit, models, chosen.shown))
    trading = [
        candidate for candidate in models.candidates if candidate.narrowed and candidate.widened
    ]
    trading.sort(key=lambda model: (model.name != models.recommended, model not in chosen.shown))
    if notes := [_trade_off_note(audit, model) for model in trading[:_MOST_NOTES]]:
        if rest := trading[_MOST_NOTES:]:
            names = join_list(safe_text(model.name) for model in rest)
            notes.append(say("The same goes for {models}.", models=names))
        blocks.append(Bullets(say("One group at another’s cost"), tuple(notes)))
    return Section(say("Other models"), (*blocks, _method_note(audit, models)))


def _by_promise(models: ModelsRecord) -> list[Candidate]:
    """Sort the candidates, with the recommended one and those nearest to qualifying first."""

    def interest(model: Candidate) -> tuple[bool, int, float]:
        nearness = list(_STANDINGS).index(model.standing(models.search))
        # Of those that cost too much, the cheapest come nearest to qualifying.
        order = (
            -model.auc if model.standing(models.search) == "less_accurate" else model.rank_distance
        )
        return model.name != models.recommended, nearness, order

    return sorted(models.candidates, key=interest)


def _gaps_chart(audit: AuditRecord, models: ModelsRecord, candidates: Sequence[Candidate]) -> Chart:
    """Chart the largest gap of the current model and then of the candidates, beside accuracy."""
    ranked = sorted(
        candidates, key=lambda model: (model.name != models.recommended, model.distance)
    )
    shown = [models.incumbent, *ranked]
    items = [
        ChartItem(
            safe_text(model.name)
            if isinstance(model, Candidate)
            else say("{model} (current)", model=safe_text(model.name)),
            say("gap {gap}", gap=score_rounder(audit).point(model.distance)),
            say("AUC {auc}", auc=Rounder(3).point(model.auc)),
        )
        for model in shown
    ]
    everyone = (models.incumbent, *models.candidates)
    best = pareto_frontier([(model.distance, model.auc) for model in everyone])
    note = say(
        "Accuracy (AUC) runs from 0.5 for a coin toss to 1. On these estimates, no model beats "
        "{models} on both gap and accuracy.",
        models=join_list(
            (say("“{text}”", text=safe_text(everyone[index].name)) for index in best), either=True
        ),
    )
    return Chart(
        "rows",
        say("Each model’s largest gap in its scores"),
        (say("Model"), say("Largest gap")),
        solid_bars(items, [model.distance for model in shown]),
        note,
    )


def _figures_table(
    audit: AuditRecord, models: ModelsRecord, chosen: Chosen[Candidate]
) -> TableBlock:
    rows, decides = [], has_outcome(audit)
    own_cutoffs = any(candidate.audit.outcome != audit.outcome for candidate in models.candidates)
    for model in (models.incumbent, *chosen.shown):
        model_audit, status = audit, say("current model")
        if isinstance(model, Candidate):
            model_audit, status = model.audit, _status_words(audit, models, model)
        cutoff = say("at {cutoff}", cutoff=format_plain(model_audit.outcome.cutoff or 0))
        at_cutoff = (
            Cell(share(model.selection_rate, 1), cutoff * own_cutoffs),
            Cell(share(model.accuracy, 1)),
            Cell(ratio_rounder(audit).point(model.impact_ratio)),
        )
        doubts = len(model_audit.open_doubts)
        questions = say_count("{count} question", "{count} questions", doubts) * bool(doubts)
        rows.append(
            (
                Cell(safe_text(model.name), status),
                *at_cutoff * decides,
                Cell(score_rounder(audit).point(model.distance)),
                Cell("", questions, badge(model_audit.verdict)),
            )
        )
    of_cutoff = say("Selected"), say("Right decisions"), say("Worst ratio")
    head = (say("Model"), *of_cutoff * decides, say("Largest gap"), say("Verdict"))
    rest = say_count(
        "Not shown here: {count} more model ({verdicts}).",
        "Not shown here: {count} more models ({verdicts}).",
        len(chosen.rest),
        verdicts=count_verdicts(candidate.audit.verdict for candidate in chosen.rest),
    )
    rest = join_sentences(rest, say("The spreadsheet and the JSON have them all."))
    rates = [model.selection_rate for model in (models.incumbent, *models.candidates)]
    lenient = say(
        "The models select different shares of people, and a lenient cutoff flatters the ratio."
    )
    partly = say("Accuracy covers only the people whose actual outcome is known.")
    note = join_sentences(
        rest * bool(chosen.rest),
        say("The figures are estimates, and each verdict allows for their margin of error."),
        partly * any(caveat.code == "missing_labels" for caveat in audit.caveats),
        lenient * (decides and max(rates) - min(rates) > _UNEQUAL_RATES),
    )
    return TableBlock(say("The models side by side"), head, tuple(rows), note, prose=0)


def _status_words(audit: AuditRecord, models: ModelsRecord, model: Candidate) -> str:
    """Word a candidate's standing, telling "shown to fail" from "not shown to hold"."""
    status, changes = model.standing(models.search), model.changes
    if model.name == models.recommended:
        return say("recommended")
    if status == "less_accurate" and changes.auc.high < -models.search.max_auc_loss:
        return say("loses too much accuracy")
    if status == "not_narrower" and changes.distance.low > 0:
        return say("widens the gap")
    if status == "same_in_ranks" and changes.rank_distance.low > 0:
        return say("ranks the groups further apart")
    if status == "worse_ratio" and not has_outcome(audit):
        return say("widens the gap among middling scores")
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
            Cell(safe_text(candidate.name)),
            cell(candidate.changes.auc, Rounder(3, (-models.search.max_auc_loss,))),
            cell(candidate.changes.distance, distance),
            cell(candidate.changes.rank_distance, Rounder(3, (0,))),
            *[cell(candidate.changes.parity, Rounder(2, (0,)))] * has_outcome(audit),
        )
        for candidate in candidates
    )
    head = (say("Model"), say("Accuracy (AUC)"), say("Largest gap"), say("Largest gap in ranks"))
    note = say(
        "Beneath each change is its likely range. Each end has a {risk} risk of being wrong.",
        risk=percent(shared_alpha(audit.policy.alpha, len(models.candidates))),
    )
    ratio = say("The ratio is the lower rate over the higher, so a rise is good.")
    return TableBlock(
        say("Changes from “{model}”", model=safe_text(models.incumbent.name)),
        (*head, *[say("Worst ratio")] * has_outcome(audit)),
        rows,
        join_sentences(note, ratio * has_outcome(audit)),
    )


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
        narrowed=join_list((pair_name(audit, shift) for shift in narrowed), most=2),
        widened=join_list((pair_name(audit, shift) for shift in widened), most=2),
    )


def pareto_frontier(points: Sequence[tuple[float, float]]) -> Iterator[int]:
    """Yield the indices of the Pareto frontier of (gap, accuracy) pairs, by rising gap."""
    best = -1.0
    for index in sorted(range(len(points)), key=lambda at: (points[at][0], -points[at][1])):
        if points[index][1] > best:
            best = points[index][1]
            yield index


def _method_note(audit: AuditRecord, models: ModelsRecord) -> Paragraph:
    rule = say(
        "A model is recommended only if, with {level} confidence, it narrows the largest gap and "
        "loses at most {loss} of accuracy (AUC). Squeezing the scores together does not count. "
        "That confidence holds only if no other model was tried on these people, and none was "
        "trained on them. Today the largest gap in {score} is for {pair}.",
        level=confidence(audit),
        loss=format_plain(models.search.max_auc_loss),
        score=score_name(audit),
        pair=pair_name(audit, models.incumbent.widest),
    )
    return Paragraph(rule, say("Method."), quiet=True)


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

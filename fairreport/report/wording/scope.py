"""Sentences on how an audit read its table: the columns, and the values that are favorable."""

from collections.abc import Iterator

from fairreport.records.audit import NOT_SELECTED, UNFAVORABLE, AuditRecord, Description
from fairreport.report.wording.ranks import ranking_sentences
from fairreport.report.wording.rounding import format_plain, percent, with_unit
from fairreport.report.wording.translation import Phrase, join_sentences, say
from fairreport.report.wording.words import has_outcome, join_list, safe_text
from fairreport.settings.base import as_tuple

# By the source of the outcome, and then with higher or with lower as better.
_RULES = {
    "threshold": (
        Phrase("A “{score}” of {cutoff} or more is favorable, since higher is better."),
        Phrase("A “{score}” of {cutoff} or less is favorable, since lower is better."),
    ),
    "median": (
        Phrase("A “{score}” above the median, {cutoff}, is favorable, since higher is better."),
        Phrase("A “{score}” below the median, {cutoff}, is favorable, since lower is better."),
    ),
    "decision": (Phrase("A higher “{score}” is better."), Phrase("A lower “{score}” is better.")),
}

_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

# For saying which parts of an audit its design rules out.
SECTION_NAMES = {
    "profile": Phrase("the tables of Local Law 144"),
    "selection_tests": Phrase("the classical tests"),
    "every_cutoff": Phrase("the ratio at every cutoff"),
    "what_if_repair": Phrase("the repair curve"),
    "best_cutoff_error_rate": Phrase("the balanced error rate at the best cutoff"),
    "unknown_range": Phrase("what the people of unknown group could do to a ratio"),
}


def _trim_and_log_sentences(audit: AuditRecord) -> Iterator[str]:
    """Say how a trim or the log scale changes the meaning of the distance."""
    if audit.scale and (trim := audit.policy.trim):
        yield say(
            "The gap is measured from the {low} to the {high} mark of each group’s scores.",
            low=percent(trim),
            high=percent(1 - trim),
        )
    if audit.scale and audit.policy.scale == "log":
        yield say("A gap is the percentage by which the higher score exceeds the lower.")


def column_with_label(name: str, label: str = "") -> str:
    """Name a column, with the label that a statistical file gives it."""
    return (
        say("{name} ({label})", name=safe_text(name), label=safe_text(label))
        if label
        else safe_text(name)
    )


def _column(audit: AuditRecord, role: str) -> str:
    return column_with_label(
        getattr(audit.columns, role), audit.descriptions.get(role, Description()).text
    )


def _outcome_values(audit: AuditRecord, role: str) -> tuple[tuple[str, ...], str]:
    """Return an outcome's favorable values, and the list of the others if the record has one."""
    stated, asked = audit.outcome.favorable, as_tuple(audit.policy.favorable)
    if role == "label":
        stated, asked = audit.favorable_label, as_tuple(audit.policy.favorable_label)
    good, _, others = (stated or "").partition(UNFAVORABLE)
    return asked if len(asked) > 1 else (good,), others.removesuffix(")")


def favorable_values(audit: AuditRecord, role: str) -> str:
    """List the favorable values of the decision or the label, as in “a” or “b”."""
    labels = audit.descriptions.get(role, Description()).values
    quotations = (
        say("“{text}” ({label})", text=safe_text(value), label=safe_text(labels[value]))
        if value in labels
        else say("“{text}”", text=safe_text(value))
        for value in _outcome_values(audit, role)[0]
    )
    return join_list(quotations, 50, either=True)


def favorable_answer(audit: AuditRecord) -> bool | None:
    """Tell whether the favorable decision is its column's yes or its no. None is for a word."""
    if audit.columns.decision is None:
        return audit.outcome.favorable != NOT_SELECTED
    values = _outcome_values(audit, "decision")[0]
    if len(values) > 1 or audit.outcome.categories[2:] or audit.descriptions.get("decision"):
        return None
    return _ANSWERS.get(values[0].casefold())


def _outcome_sentences(audit: AuditRecord, role: str, sentence: Phrase) -> str:
    text = sentence(column=_column(audit, role), values=favorable_values(audit, role))
    others = _outcome_values(audit, role)[1]
    return join_sentences(text, others and say("Unfavorable: {values}.", values=safe_text(others)))


def reading_statement(audit: AuditRecord) -> str:
    """Say which columns were audited, and which of their values were taken as favorable."""
    columns, rule = audit.columns, audit.outcome
    sentences = []
    if columns.decision and not rule.chosen:
        kinds = join_list(map(safe_text, rule.categories), 8)
        sentence = Phrase("The categories of {column} are {values}. None is taken as favorable.")
        sentences.append(sentence(column=_column(audit, "decision"), values=kinds))
    elif columns.furthest_stage:
        sentence = Phrase("The outcome is favorable where {column} is {stage} or a later stage.")
        sentences.append(
            sentence(column=_column(audit, "furthest_stage"), stage=_column(audit, "decision"))
        )
    elif columns.decision:
        sentence = Phrase("The decision is favorable where {column} is {values}.")
        sentences.append(_outcome_sentences(audit, "decision", sentence))
    elif columns.total:
        counted = Phrase("Of the people in {total}, those in {selected} had the favorable outcome.")
        if rule.favorable == NOT_SELECTED:
            counted = Phrase(
                "Of the people in {total}, those not in {selected} had the favorable outcome."
            )
        sentences.append(
            counted(
                total=safe_text(columns.total or ""), selected=_column(audit, columns.outcome_role)
            )
        )
    if columns.score:
        sense = _RULES[rule.source if has_outcome(audit) and not audit.policy.top else "decision"]
        score = _column(audit, "score")
        if columns.relative_to:
            divisor = _column(audit, "relative_to")
            divided = Phrase(
                "Each “{score}” is divided by that row’s “{divisor}”, which is taken as given. "
                "Every gap, cutoff and range refers to the result."
            )
            sentences.append(divided(score=score, divisor=divisor))
            score = say("{score} over {divisor}", score=score, divisor=divisor)
        sentences.append(
            sense[audit.policy.lower_is_better](
                score=score,
                cutoff=with_unit(format_plain(rule.cutoff or 0), audit.policy.unit),
            )
        )
        if audit.policy.own_median and rule.source == "median" and has_outcome(audit):
            own_median = Phrase("Within each {column}, its own median takes that place.")
            sentences += [own_median(column=safe_text(columns.by or ""))] if audit.strata else []
    sentences += ranking_sentences(audit)
    if audit.amounts:
        sentence = Phrase("The actual outcome is the amount in {column}.")
        sentences.append(sentence(column=_column(audit, "label")))
    elif columns.label:
        sentence = Phrase("The actual outcome is favorable where {column} is {values}.")
        sentences.append(_outcome_sentences(audit, "label", sentence))
    if columns.person:
        sentence = Phrase("All rows with the same {column} are one ID, and count as one person.")
        sentences.append(sentence(column=safe_text(columns.person)))
    return join_sentences(*sentences, *_trim_and_log_sentences(audit))

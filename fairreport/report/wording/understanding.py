"""What the audit took the table to mean, said before any verdict."""

from fairreport.records.audit import NOT_SELECTED, UNFAVORABLE, AuditRecord
from fairreport.records.base import several
from fairreport.records.names.descriptions import Description
from fairreport.report.wording.catalog import Phrase, joined, say
from fairreport.report.wording.gauges import gauge_sentences
from fairreport.report.wording.rounding import plain, with_unit
from fairreport.report.wording.words import series, shown

# By the source of the outcome, and then with higher or with lower as better.
_RULES = {
    "threshold": (
        Phrase("Any {score} of {cutoff} or more is favorable, since higher is better."),
        Phrase("Any {score} of {cutoff} or less is favorable, since lower is better."),
    ),
    "median": (
        Phrase("Any {score} above the median, {cutoff}, is favorable, since higher is better."),
        Phrase("Any {score} below the median, {cutoff}, is favorable, since lower is better."),
    ),
    "decision": (Phrase("A higher {score} is better."), Phrase("A lower {score} is better.")),
}


def titled(name: str, label: str = "") -> str:
    """A column with the label that a statistical file gives it."""
    return say("{name} ({label})", name=shown(name), label=shown(label)) if label else shown(name)


def _column(audit: AuditRecord, role: str) -> str:
    return titled(getattr(audit.columns, role), audit.descriptions.get(role, Description()).text)


def _sides(audit: AuditRecord, role: str) -> tuple[tuple[str, ...], str]:
    """An outcome's favorable values, and the list of the others if the record has one."""
    stated, asked = audit.outcome.favorable, several(audit.policy.favorable)
    if role == "label":
        stated, asked = audit.favorable_label, several(audit.policy.favorable_label)
    good, _, others = (stated or "").partition(UNFAVORABLE)
    return asked if len(asked) > 1 else (good,), others.removesuffix(")")


def favorable_values(audit: AuditRecord, role: str) -> str:
    """Of the decision or the label: “a” or “b”, each with the label of its code."""
    labels = audit.descriptions.get(role, Description()).values
    quotations = (
        say("“{text}” ({label})", text=shown(each), label=shown(labels[each]))
        if each in labels
        else say("“{text}”", text=shown(each))
        for each in _sides(audit, role)[0]
    )
    return series(quotations, 50, either=True)


def _outcome(audit: AuditRecord, role: str, sentence: Phrase) -> str:
    said = sentence(column=_column(audit, role), values=favorable_values(audit, role))
    others = _sides(audit, role)[1]
    return joined(said, others and say("Unfavorable: {values}.", values=shown(others)))


def understood(audit: AuditRecord) -> str:
    columns, rule = audit.columns, audit.outcome
    said = []
    if columns.decision and not rule.chosen:
        kinds = series(map(shown, rule.categories), 8)
        sentence = Phrase("The categories of {column} are {values}. None is taken as favorable.")
        said.append(sentence(column=_column(audit, "decision"), values=kinds))
    elif columns.decision:
        sentence = Phrase("The decision is favorable where {column} is {values}.")
        said.append(_outcome(audit, "decision", sentence))
    elif columns.selected:
        counted = Phrase("Of the people in {total}, those in {selected} had the favorable outcome.")
        if rule.favorable == NOT_SELECTED:
            counted = Phrase(
                "Of the people in {total}, those not in {selected} had the favorable outcome."
            )
        said.append(counted(total=shown(columns.total or ""), selected=_column(audit, "selected")))
    if columns.score:
        sense = _RULES[rule.source][audit.policy.lower_is_better]
        said.append(
            sense(
                score=_column(audit, "score"),
                cutoff=with_unit(plain(rule.cutoff or 0), audit.policy.unit),
            )
        )
        if audit.policy.own_median and rule.source == "median":
            own = Phrase("Within each {column}, its own median takes that place.")
            said += [own(column=shown(columns.by or ""))] if audit.strata else []
    if columns.label:
        sentence = Phrase("The true outcome is favorable where {column} is {values}.")
        said.append(_outcome(audit, "label", sentence))
    if columns.person:
        sentence = Phrase("All rows with the same {column} are one ID, and count as one person.")
        said.append(sentence(column=shown(columns.person)))
    return joined(*said, *gauge_sentences(audit))

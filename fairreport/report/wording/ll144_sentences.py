"""What the tables of Local Law 144 cover and whom they count, for a certificate and a summary."""

import math

from fairreport.records.audit import AuditRecord
from fairreport.records.sections.ll144 import Category, LL144Table
from fairreport.report.wording.catalog import Phrase, Plural, joined, say, say_count
from fairreport.report.wording.rounding import exactly, plain
from fairreport.report.wording.sentences import outcome_phrase
from fairreport.report.wording.words import people, series, shown

NO_PASS_MARK = Phrase(
    "The rule sets no pass mark: it asks that the ratios be calculated and published. It requires "
    "an independent auditor, and this document does not establish that its issuer is one."
)
FEW_TO_SET_RATIOS = 10
STEADIER_RATIOS = Phrase(
    "The rule lets a category under 2% of the data be excluded from the ratios, with a reason. "
    "Otherwise more data can be pooled."
)
# By whether sex and race/ethnicity are known.
_LACKS = {
    (False, False): Phrase("No attribute here is known to be sex or race/ethnicity."),
    (True, False): Phrase("No attribute here is known to be race/ethnicity."),
    (False, True): Phrase("No attribute here is known to be sex."),
    (True, True): Phrase("There is no table of sex by race/ethnicity."),
}
_NO_OUTCOME = {
    "selection": Plural(
        "Also left out, and not counted as rejected: {count} person with no decision.",
        "Also left out, and not counted as rejected: {count} people with no decision.",
    ),
    "scoring": Plural(
        "Also left out: {count} person with no score.",
        "Also left out: {count} people with no score.",
    ),
}
# By whether the median is a stratum's own, and then whether lower is better.
_SCORING = {
    (False, False): Phrase(
        "The scoring rate is the share strictly above the whole sample’s median, {median}."
    ),
    (False, True): Phrase(
        "The scoring rate is the share strictly below the whole sample’s median, {median}."
    ),
    (True, False): Phrase(
        "The scoring rate is the share strictly above this {column}’s own median, {median}."
    ),
    (True, True): Phrase(
        "The scoring rate is the share strictly below this {column}’s own median, {median}."
    ),
}


def what_is_missing(audit: AuditRecord) -> str:
    """Empty if the audit has every table that the rule asks for."""
    found = audit.sex_and_race
    if found.crossed in (table.columns for table in audit.ll144):
        return ""
    return joined(
        say("The rule asks for sex, race/ethnicity and their intersections."),
        _LACKS[bool(found.sex), bool(found.race)](),
    )


def who_reached(audit: AuditRecord) -> str:
    for caveat in audit.caveats:
        if caveat.code == "stage_not_reached":
            return say(
                "This stage counts only those who passed {stages}: {people}. That leaves out "
                "{others} who did not reach it.",
                stages=series((say("“{text}”", text=shown(name)) for name in caveat.names), 50),
                people=people(audit.rows.read),
                others=people(caveat.count or 0),
            )
    return ""


def meaning_of_rate(audit: AuditRecord, table: LL144Table, *, in_stratum: bool = False) -> str:
    if table.rate == "selection":
        return say("Counted as selected: {outcome}.", outcome=outcome_phrase(audit))
    # A stratum without scores has no median of its own.
    own = in_stratum and audit.policy.own_median and _assessed(table) > 0
    said = _SCORING[own, audit.policy.lower_is_better](
        median=exactly(table.median or 0), column=shown(audit.columns.by or "")
    )
    if step := audit.scale and audit.scale.resolution:
        return joined(said, say("Scores were first rounded to steps of {step}.", step=plain(step)))
    return said


def _assessed(table: LL144Table) -> int:
    return table.unknown + sum(each.people for each in table.categories)


def none_undecided(audit: AuditRecord, *tables: LL144Table) -> str:
    """Where `left_out` has nobody without a decision to tell of."""
    decided = audit.outcome.source == "decision" and tables[0].rate == "selection"
    if decided and all(_assessed(each) == audit.rows.read for each in tables):
        return say("Nobody is left out for lack of a decision.")
    return ""


def left_out(audit: AuditRecord, table: LL144Table) -> str:
    """Everyone who is in no row of a table, and each category that is in no ratio."""
    said = [say("Left out as of unknown category: {people}.", people=people(table.unknown))]
    if lacking := without_outcome(audit, table):
        # A cutoff decides for everyone who has a score.
        rate = table.rate if audit.outcome.source == "decision" else "scoring"
        said.append(_NO_OUTCOME[rate](lacking))
    if empty := _empty_combinations(audit, table):
        said.append(
            say_count(
                "{count} other combination has nobody.",
                "{count} other combinations have nobody.",
                empty,
            )
        )
    return joined(*said, *exclusions(table))


def exclusions(*tables: LL144Table) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for each in (each for table in tables for each in table.categories):
        if each.exclusion_reason:
            by_reason.setdefault(each.exclusion_reason, []).append(shown(each.name))
    excluded = Phrase("Excluded from the ratios as under 2% of the data: {names}. Reason: “{why}”.")
    return [
        excluded(names=series(dict.fromkeys(names), 50), why=shown(why))
        for why, names in by_reason.items()
    ]


def small_highest(table: LL144Table) -> Category | None:
    """The category that every ratio is measured against, if it has only a few people."""
    rated = [each for each in table.categories if each.impact_ratio is not None]
    highest = max(rated, key=lambda each: (each.impact_ratio, each.people), default=None)
    return highest if highest and len(rated) > 1 and highest.people < FEW_TO_SET_RATIOS else None


def unsteady_ratios(table: LL144Table) -> str:
    if not (highest := small_highest(table)):
        return ""
    said = say(
        "Every ratio here is set by the rate of only {people} ({name}), which chance can move far.",
        people=people(highest.people),
        name=shown(highest.name),
    )
    return joined(said, STEADIER_RATIOS())


def without_outcome(audit: AuditRecord, table: LL144Table) -> int:
    return audit.rows.read - _assessed(table)


def _empty_combinations(audit: AuditRecord, table: LL144Table) -> int:
    sizes = {each.columns: len(each.categories) for each in audit.ll144}
    return math.prod(sizes[column,] for column in table.columns) - len(table.categories)

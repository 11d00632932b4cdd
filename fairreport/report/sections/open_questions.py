"""What an audit has shown and what it leaves open, and the ways to settle the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Verdict
from fairreport.records.verdicts import blocking_caveats
from fairreport.report.document import Paragraph
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import distance_rounder, ratio_rounder, share
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say
from fairreport.report.wording.words import advice, group_name, join_list, people, safe_text

# A group is called small if it has at most this share of the people.
_SMALL = 0.1
_MOST_NAMED = 4
_OBSTACLES = {
    "range_unknown": Phrase("The range of the scores is not declared."),
    "too_many_missing": Phrase("Too many values are missing."),
    "blanks_could_overturn": Phrase("The missing values could change the result."),
    "weak_probabilities": Phrase("The probabilities do not tell who is in the group."),
    "too_many_unmatched": Phrase("Too many people have no match in the reference."),
}
_FAR_APART = {
    "other_pair_ratio": (
        Phrase(
            "For {group} against {other}, the ratio is about {value}, which is beyond the limit."
        ),
        ratio_rounder,
    ),
    "other_pair_distance": (
        Phrase(
            "The scores of {group} and {other} differ by about {value}, which is beyond the limit."
        ),
        distance_rounder,
    ),
}


@dataclass(frozen=True)
class AttributeStatus:
    """One attribute's groups, divided into those shown to be within and those still open."""

    attribute: Attribute
    within: list[Group]
    """With their reference, or where that was picked, with each other."""
    open: list[Group]
    passed: set[str]
    """The groups whose own row, against the reference, is within."""

    @property
    def total(self) -> int:
        return sum(group.people for group in self.attribute.groups)

    def is_small(self, group: Group) -> bool:
        return group.people <= _SMALL * self.total


def _attribute_statuses(audit: AuditRecord) -> list[AttributeStatus]:
    """Divide each attribute's groups into within and open.

    The list is empty if anything besides the groups' own data keeps the audit from being within.
    """
    barring = {caveat.code for caveat in blocking_caveats(audit.caveats, audit.policy)}
    if barring - {"small_groups", "pairs_unproven"}:
        return []
    statuses = []
    for attribute in audit.attributes:
        names = set(attribute.alike)
        passed = {c.group for c in audit.comparisons_of(attribute) if c.verdict is Verdict.WITHIN}
        if not attribute.reference_picked:
            names = passed and passed | {attribute.reference}
        included = (g for g in attribute.groups if g.status != "excluded" and g.people)
        groups = sorted(included, key=lambda group: -group.people)
        within = [group for group in groups if group.name in names]
        rest = [group for group in groups if group.name not in names]
        statuses.append(AttributeStatus(attribute, within, rest, passed))
    return statuses


def within_and_open(audit: AuditRecord) -> str:
    """Say which groups are within and which are open, or nothing unless there are both."""
    statuses = _attribute_statuses(audit)
    if not (any(status.within for status in statuses) and any(status.open for status in statuses)):
        return ""
    return join_sentences(
        *(sentence for status in statuses for sentence in _status_sentences(status))
    )


def _status_sentences(status: AttributeStatus) -> Iterator[str]:
    attribute = safe_text(status.attribute.name)
    if not (status.within or status.passed):
        yield say("By {attribute}, it is open for every group.", attribute=attribute)
        return
    if status.attribute.reference_picked:
        yield from _all_pairs_sentences(status)
        return
    yield say(
        "By {attribute}, the gaps are within the limit for {names}, {share} of those audited.",
        attribute=attribute,
        names=_names(status.within),
        share=share(sum(group.people for group in status.within), status.total),
    )
    if status.open:
        sentence = Plural(
            "It is open for {count} group ({names}).", "It is open for {count} groups ({names})."
        )
        if all(map(status.is_small, status.open)):
            sentence = Plural(
                "It is open for {count} small group ({names}).",
                "It is open for {count} small groups ({names}).",
            )
        yield sentence(len(status.open), names=_names(status.open))


def _all_pairs_sentences(status: AttributeStatus) -> Iterator[str]:
    """Say which pairs are within, and explain any row of the plot that reads otherwise."""
    attribute, reference = safe_text(status.attribute.name), status.attribute.reference
    audited = sum(group.people for group in status.within)
    if audited == status.total:
        yield say("By {attribute}, every pair is within the limit.", attribute=attribute)
        return
    if not status.within:
        yield say("By {attribute}, not every pair is shown to be within.", attribute=attribute)
    else:
        yield say(
            "By {attribute}, every pair among {names} ({share} of those audited) is within the "
            "limit.",
            attribute=attribute,
            names=_names(status.within),
            share=share(audited, status.total),
        )
    if status.within and status.open:
        sentence = Plural(
            "That is not shown for all pairs with {count} other group ({names}).",
            "That is not shown for all pairs with {count} other groups ({names}).",
        )
        if all(map(status.is_small, status.open)):
            sentence = Plural(
                "That is not shown for all pairs with {count} small group ({names}).",
                "That is not shown for all pairs with {count} small groups ({names}).",
            )
        yield sentence(len(status.open), names=_names(status.open))
    if {group.name for group in status.within} - status.passed - {reference}:
        yield say(
            "Each row is against one of these, {reference}, so a larger group’s row can be open.",
            reference=safe_text(reference),
        )
    if partly := [group for group in status.open if group.name in status.passed]:
        yield Plural(
            "{names} is within against {reference}, but that is only one of its pairs.",
            "{names} are within against {reference}, but that is only one of their pairs.",
        )(len(partly), names=_names(partly), reference=safe_text(reference))


def far_apart_warning(audit: AuditRecord) -> str:
    """Warn of two groups that are each within the limit of the reference, but far apart."""
    sentences = list(_far_apart(audit))
    if apart := [stratum for stratum in audit.strata if any(_far_apart(stratum.audit))]:
        place = {"column": safe_text(audit.columns.by or ""), "stratum": safe_text(apart[0].name)}
        if not sentences:
            text = join_sentences(*_far_apart(apart.pop(0).audit))
            sentences.append(say("In {column} {stratum}: {text}", text=text, **place))
        if apart:
            also = Phrase("Such a pair is also in {column} {names}.")
            sentences.append(
                also(
                    names=join_list((safe_text(stratum.name) for stratum in apart), _MOST_NAMED),
                    **place,
                )
            )
    if not sentences or audit.verdict is Verdict.OUTSIDE:
        return ""
    return join_sentences(say("The verdict is against the reference only."), *sentences)


def _far_apart(audit: AuditRecord) -> Iterator[str]:
    passed = {(c.attribute, c.group) for c in audit.comparisons if c.verdict is Verdict.WITHIN}
    for caveat in audit.caveats:
        both_passed = all((caveat.attribute, name) in passed for name in caveat.names)
        if caveat.code in _FAR_APART and both_passed:
            group, other = (group_name(audit, caveat.attribute, name) for name in caveat.names)
            sentence, rounder = _FAR_APART[caveat.code]
            if caveat.value is None:
                sentence = Phrase("For {group} against {other}, the estimate is beyond the limit.")
            yield sentence(group=group, other=other, value=rounder(audit).point(caveat.value))


def _names(groups: list[Group]) -> str:
    return join_list((safe_text(group.name) for group in groups), _MOST_NAMED)


def verdict_reason(audit: AuditRecord) -> str:
    """Say why an audit or a stratum has its verdict, naming the groups."""
    if audit.verdict is Verdict.OUTSIDE:
        outside = (
            comparison
            for comparison in audit.all_comparisons
            if comparison.verdict is Verdict.OUTSIDE
        )
        return say(
            "Outside for {pairs}.", pairs=join_list((pair_name(audit, c) for c in outside), 3)
        )
    if audit.verdict is Verdict.WITHIN:
        return join_sentences(say("Shown for every included group."), far_apart_warning(audit))
    if audit.verdict is Verdict.NOT_ASSESSED:
        return _why_unassessed(audit)
    if audit.open_doubts:
        return say("Held back by a doubt about the table.")
    pairs = [pair_name(audit, c) for c in audit.comparisons if c.verdict is Verdict.INCONCLUSIVE]
    partly = within_and_open(audit)
    sentences = [
        partly or (pairs and say("Open for {pairs}.", pairs=join_list(pairs, 3))) or "",
        *_obstacle_sentences(audit),
    ]
    if any(finding.lacks_people for finding in audit.findings):
        sentences.append(say("There are too few people to tell."))
    sentences += _too_small(audit)
    return join_sentences(*sentences) or say("A caveat keeps it from being within.")


def reason_without_names(audit: AuditRecord) -> str:
    """Say why a stratum has its verdict, for a table that names the groups in another column."""
    if audit.verdict is Verdict.WITHIN:
        return join_sentences(*_far_apart(audit))
    if audit.verdict is Verdict.OUTSIDE:
        count = sum(comparison.verdict is Verdict.OUTSIDE for comparison in audit.all_comparisons)
        return Plural("In {count} comparison.", "In {count} comparisons.")(count)
    if audit.verdict is Verdict.NOT_ASSESSED:
        return _why_unassessed(audit, named=False)
    if audit.open_doubts:
        return verdict_reason(audit)
    sentences = _obstacle_sentences(audit)
    thin = any(caveat.code in ("small_groups", "pairs_unproven") for caveat in audit.caveats)
    if thin or any(finding.lacks_people for finding in audit.findings):
        sentences.append(say("Too few people to tell."))
    return join_sentences(*sentences) or say("A caveat keeps it from being within.")


def _obstacle_sentences(audit: AuditRecord) -> list[str]:
    reasons = {finding.reason for finding in audit.findings}
    return [sentence() for reason, sentence in _OBSTACLES.items() if reason in reasons]


def _too_small(audit: AuditRecord) -> Iterator[str]:
    small = (caveat for caveat in audit.caveats if caveat.code == "small_groups")
    if names := [
        group_name(audit, caveat.attribute, name) for caveat in small for name in caveat.names
    ]:
        yield Plural(
            "{names} has data on fewer than {fewest}.",
            "{names} each have data on fewer than {fewest}.",
        )(
            len(names),
            names=join_list(names, _MOST_NAMED),
            fewest=people(audit.policy.min_group_size),
        )


def _why_unassessed(audit: AuditRecord, *, named: bool = True) -> str:
    if not any(finding.limit for finding in audit.findings):
        return say("No limit applies.")
    if any(caveat.code == "too_many_unmatched" for caveat in audit.caveats):
        return _OBSTACLES["too_many_unmatched"]()
    return join_sentences(say("Nothing could be compared."), *(_too_small(audit) if named else ()))


def ways_to_settle(audit: AuditRecord) -> Iterator[Paragraph]:
    """Suggest ways to settle an audit that lacks only evidence."""
    parts = [audit, *(stratum.audit for stratum in audit.strata)]
    thin = any(
        f.lacks_people or (f.limit and f.reason == "too_small") for p in parts for f in p.findings
    )
    unproven = any(caveat.code == "pairs_unproven" for caveat in audit.caveats)
    if audit.verdict in (Verdict.WITHIN, Verdict.OUTSIDE) or not (thin or unproven):
        return
    statuses, ways = [status for status in _attribute_statuses(audit) if status.open], []
    if any(f.limit and f.reason == "range_unknown" for p in parts for f in p.findings):
        ways.append(say("No distance can be within until {key_score_range} is declared."))
    if any(
        attribute.reference_picked and len(attribute.groups) > 2 for attribute in audit.attributes
    ):
        how = say(
            "Name a large reference in advance ({key_reference}, or {key_reference_rule} largest)."
        )
        ways.append(advice(how, say("Name a large reference in advance.")))
    if any(len(s.attribute.columns) == 1 and sum(map(s.is_small, s.open)) > 1 for s in statuses):
        how = say("Audit small groups as one, where that is meaningful (merge).")
        ways.append(advice(how, say("Audit small groups as one, where that is meaningful.")))
    if audit.strata:
        column = safe_text(audit.columns.by or "")
        how = say("For one verdict with {column} held equal, give it as control.", column=column)
        ways.append(advice(how))
    how = say("Pool several periods, or collect more people: “fairreport plan” says how many.")
    ways.append(advice(how, say("Pool several periods, or collect more people.")))
    yield Paragraph(join_sentences(*ways), say("To settle it."))

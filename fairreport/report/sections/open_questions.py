"""What an audit has shown and what it leaves open, and the ways to settle the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Verdict
from fairreport.records.verdicts import obstacles
from fairreport.report.document import Paragraph
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import distance_rounder, ratio_rounder, share
from fairreport.report.wording.translation import Phrase, Plural, joined, say
from fairreport.report.wording.words import advice, group_name, people, series, shown

# A group is called small if it has at most this share of the people.
_SMALL = 0.1
_MOST_NAMED = 4
_HINDRANCES = {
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
class Standing:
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


def _standings(audit: AuditRecord) -> list[Standing]:
    """None if something besides the groups' own data keeps the audit from being within."""
    barring = {each.code for each in obstacles(audit.caveats, audit.policy)}
    if barring - {"small_groups", "pairs_unproven"}:
        return []
    found = []
    for attribute in audit.attributes:
        names = set(attribute.alike)
        passed = {c.group for c in audit.comparisons_of(attribute) if c.verdict is Verdict.WITHIN}
        if not attribute.reference_picked:
            names = passed and passed | {attribute.reference}
        included = (g for g in attribute.groups if g.status != "excluded" and g.people)
        groups = sorted(included, key=lambda each: -each.people)
        within = [group for group in groups if group.name in names]
        rest = [group for group in groups if group.name not in names]
        found.append(Standing(attribute, within, rest, passed))
    return found


def shown_and_open(audit: AuditRecord) -> str:
    """Of an inconclusive audit. Empty unless some groups are shown to be within."""
    standings = _standings(audit)
    if not (any(each.within for each in standings) and any(each.open for each in standings)):
        return ""
    return joined(*(sentence for each in standings for sentence in _sentences(each)))


def _sentences(standing: Standing) -> Iterator[str]:
    attribute = shown(standing.attribute.name)
    if not (standing.within or standing.passed):
        yield say("By {attribute}, it is open for every group.", attribute=attribute)
        return
    if standing.attribute.reference_picked:
        yield from _among_pairs(standing)
        return
    yield say(
        "By {attribute}, the gaps are within the limit for {names}, {share} of those audited.",
        attribute=attribute,
        names=_names(standing.within),
        share=share(sum(each.people for each in standing.within), standing.total),
    )
    if standing.open:
        sentence = Plural(
            "It is open for {count} group ({names}).", "It is open for {count} groups ({names})."
        )
        if all(map(standing.is_small, standing.open)):
            sentence = Plural(
                "It is open for {count} small group ({names}).",
                "It is open for {count} small groups ({names}).",
            )
        yield sentence(len(standing.open), names=_names(standing.open))


def _among_pairs(standing: Standing) -> Iterator[str]:
    """The claim is of every pair and a row is of one, so where the two differ, it says why."""
    attribute, reference = shown(standing.attribute.name), standing.attribute.reference
    audited = sum(each.people for each in standing.within)
    if audited == standing.total:
        yield say("By {attribute}, every pair is within the limit.", attribute=attribute)
        return
    if not standing.within:
        yield say("By {attribute}, not every pair is shown to be within.", attribute=attribute)
    else:
        yield say(
            "By {attribute}, every pair among {names} ({share} of those audited) is within the "
            "limit.",
            attribute=attribute,
            names=_names(standing.within),
            share=share(audited, standing.total),
        )
    if standing.within and standing.open:
        sentence = Plural(
            "That is not shown for all pairs with {count} other group ({names}).",
            "That is not shown for all pairs with {count} other groups ({names}).",
        )
        if all(map(standing.is_small, standing.open)):
            sentence = Plural(
                "That is not shown for all pairs with {count} small group ({names}).",
                "That is not shown for all pairs with {count} small groups ({names}).",
            )
        yield sentence(len(standing.open), names=_names(standing.open))
    if {each.name for each in standing.within} - standing.passed - {reference}:
        yield say(
            "Each row is against one of these, {reference}, so a larger group’s row can be open.",
            reference=shown(reference),
        )
    if partly := [each for each in standing.open if each.name in standing.passed]:
        yield Plural(
            "{names} is within against {reference}, but that is only one of its pairs.",
            "{names} are within against {reference}, but that is only one of their pairs.",
        )(len(partly), names=_names(partly), reference=shown(reference))


def beyond_the_verdict(audit: AuditRecord) -> str:
    """Two groups can each be within the limit of a fixed reference, and far from each other."""
    said = list(_far_apart(audit))
    if apart := [stratum for stratum in audit.strata if any(_far_apart(stratum.audit))]:
        place = {"column": shown(audit.columns.by or ""), "stratum": shown(apart[0].name)}
        if not said:
            text = joined(*_far_apart(apart.pop(0).audit))
            said.append(say("In {column} {stratum}: {text}", text=text, **place))
        if apart:
            also = Phrase("Such a pair is also in {column} {names}.")
            said.append(also(names=series((shown(e.name) for e in apart), _MOST_NAMED), **place))
    if not said or audit.verdict is Verdict.OUTSIDE:
        return ""
    return joined(say("The verdict is against the reference only."), *said)


def _far_apart(audit: AuditRecord) -> Iterator[str]:
    passed = {(c.attribute, c.group) for c in audit.comparisons if c.verdict is Verdict.WITHIN}
    for each in (caveat for caveat in audit.caveats if caveat.code in _FAR_APART):
        if all((each.attribute, name) in passed for name in each.names):
            group, other = (group_name(audit, each.attribute, name) for name in each.names)
            sentence, rounder = _FAR_APART[each.code]
            if each.value is None:
                sentence = Phrase("For {group} against {other}, the estimate is beyond the limit.")
            yield sentence(group=group, other=other, value=rounder(audit).point(each.value))


def _names(groups: list[Group]) -> str:
    return series((shown(group.name) for group in groups), _MOST_NAMED)


def short_reason(audit: AuditRecord) -> str:
    """Why a stratum has its verdict."""
    if audit.verdict is Verdict.OUTSIDE:
        outside = (
            comparison
            for comparison in audit.all_comparisons
            if comparison.verdict is Verdict.OUTSIDE
        )
        return say("Outside for {pairs}.", pairs=series((pair_name(audit, c) for c in outside), 3))
    if audit.verdict is Verdict.WITHIN:
        return joined(say("Shown for every included group."), beyond_the_verdict(audit))
    if audit.verdict is Verdict.NOT_ASSESSED:
        return _why_unassessed(audit)
    if audit.open_doubts:
        return say("Held back by a doubt about the table.")
    reasons = {finding.reason for finding in audit.findings}
    hindrances = [sentence() for reason, sentence in _HINDRANCES.items() if reason in reasons]
    pairs = [pair_name(audit, c) for c in audit.comparisons if c.verdict is Verdict.INCONCLUSIVE]
    partly = shown_and_open(audit)
    said = [
        partly or (pairs and say("Open for {pairs}.", pairs=series(pairs, 3))) or "",
        *hindrances,
    ]
    if any(finding.lacks_people for finding in audit.findings):
        said.append(say("There are too few people to tell."))
    said += _too_small(audit)
    return joined(*said) or say("A caveat keeps it from being within.")


def brief_reason(audit: AuditRecord) -> str:
    """For a table of many strata, which has a column for the groups of most concern."""
    if audit.verdict is Verdict.WITHIN:
        return joined(*_far_apart(audit))
    if audit.verdict is Verdict.OUTSIDE:
        count = sum(comparison.verdict is Verdict.OUTSIDE for comparison in audit.all_comparisons)
        return Plural("In {count} comparison.", "In {count} comparisons.")(count)
    if audit.verdict is Verdict.NOT_ASSESSED:
        return _why_unassessed(audit, named=False)
    if audit.open_doubts:
        return short_reason(audit)
    reasons = {finding.reason for finding in audit.findings}
    said = [sentence() for reason, sentence in _HINDRANCES.items() if reason in reasons]
    thin = any(caveat.code in ("small_groups", "pairs_unproven") for caveat in audit.caveats)
    if thin or any(finding.lacks_people for finding in audit.findings):
        said.append(say("Too few people to tell."))
    return joined(*said) or say("A caveat keeps it from being within.")


def _too_small(audit: AuditRecord) -> Iterator[str]:
    small = (caveat for caveat in audit.caveats if caveat.code == "small_groups")
    if names := [group_name(audit, each.attribute, name) for each in small for name in each.names]:
        yield Plural(
            "{names} has data on fewer than {fewest}.",
            "{names} each have data on fewer than {fewest}.",
        )(len(names), names=series(names, _MOST_NAMED), fewest=people(audit.policy.min_group_size))


def _why_unassessed(audit: AuditRecord, *, named: bool = True) -> str:
    if not any(finding.limit for finding in audit.findings):
        return say("No limit applies.")
    if any(caveat.code == "too_many_unmatched" for caveat in audit.caveats):
        return _HINDRANCES["too_many_unmatched"]()
    return joined(say("Nothing could be compared."), *(_too_small(audit) if named else ()))


def way_forward(audit: AuditRecord) -> Iterator[Paragraph]:
    """Where more evidence is what an audit lacks."""
    parts = [audit, *(stratum.audit for stratum in audit.strata)]
    thin = any(
        f.lacks_people or (f.limit and f.reason == "too_small") for p in parts for f in p.findings
    )
    unproven = any(caveat.code == "pairs_unproven" for caveat in audit.caveats)
    if audit.verdict in (Verdict.WITHIN, Verdict.OUTSIDE) or not (thin or unproven):
        return
    standings, ways = [each for each in _standings(audit) if each.open], []
    if any(f.limit and f.reason == "range_unknown" for p in parts for f in p.findings):
        ways.append(say("No distance can be within until {key_score_range} is declared."))
    if any(
        attribute.reference_picked and len(attribute.groups) > 2 for attribute in audit.attributes
    ):
        how = say(
            "Name a large reference in advance ({key_reference}, or {key_reference_rule} largest)."
        )
        ways.append(advice(how, say("Name a large reference in advance.")))
    if any(len(s.attribute.columns) == 1 and sum(map(s.is_small, s.open)) > 1 for s in standings):
        how = say("Audit small groups as one, where that is meaningful (merge).")
        ways.append(advice(how, say("Audit small groups as one, where that is meaningful.")))
    if audit.strata:
        column = shown(audit.columns.by or "")
        how = say("For one verdict with {column} held equal, give it as control.", column=column)
        ways.append(advice(how))
    how = say("Pool several periods, or collect more people: “fairreport plan” says how many.")
    ways.append(advice(how, say("Pool several periods, or collect more people.")))
    yield Paragraph(joined(*ways), say("To settle it."))

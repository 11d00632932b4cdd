"""Why an audit is neither within nor outside, and what would settle it."""

from collections.abc import Iterator

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Verdict
from fairreport.records.verdicts import blocking_caveats
from fairreport.report.sections.largest_gap import has_no_limit, shown_pairs
from fairreport.report.truncation import by_concern, main_comparison
from fairreport.report.wording.findings import obstacle_sentences, pair_name, people_needed
from fairreport.report.wording.rounding import distance_rounder, ratio_rounder
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say
from fairreport.report.wording.words import advice, group_name, join_list, names_in, safe_text
from fairreport.settings.caveat_codes import FROM_REVIEWS, SHOWN_GAPS

# A group is called small if it has at most this share of the people.
_SMALL = 0.1
_MOST_NAMED = 4
_BLOCKING = {
    "distance_untested": Phrase("The limit on scores could not be tested without scores."),
    "labels_untested": Phrase("A limit that needs actual outcomes could not be tested."),
    "cutoff_favors_all": Phrase("Every score passes the cutoff, so the rates say nothing."),
    "nothing_compared": Phrase("The exclusions leave no groups to compare."),
}
_FAR_APART = {
    "other_pair_ratio": (
        Phrase("Between {group} and {other} the ratio is about {value}, beyond the limit."),
        ratio_rounder,
    ),
    "other_pair_distance": (
        Phrase("Between {group} and {other} the gap is about {value}, beyond the limit."),
        distance_rounder,
    ),
}


def _unsettled_groups(audit: AuditRecord, attribute: Attribute) -> tuple[list[Group], bool]:
    """List the groups that are not shown to be within, and tell whether any other is."""
    passed = {c.group for c in audit.comparisons_of(attribute) if c.verdict is Verdict.WITHIN}
    settled = passed and passed | {attribute.reference}
    included = [group for group in attribute.groups if group.status != "excluded" and group.people]
    # Every pair counts, so the rows against a picked reference may not show who is in question.
    if attribute.reference_picked and len(settled) in (0, len(included)):
        settled = set(attribute.alike)
    unsettled = [group for group in included if group.name not in settled]
    return sorted(unsettled, key=lambda group: -group.people), len(unsettled) < len(included)


def _too_uncertain(audit: AuditRecord) -> list[str]:
    """Name the attributes whose groups are estimated too roughly for a verdict."""
    return [
        safe_text(attribute.name)
        for attribute in audit.attributes
        if not _lacks_people(audit, attribute)
        and any(
            finding.verdict is Verdict.INCONCLUSIVE and finding.reason is None
            for comparison in audit.comparisons_of(attribute)
            for finding in comparison.findings
        )
    ]


def _lacks_people(audit: AuditRecord, attribute: Attribute) -> bool:
    """Tell whether more people are needed for a verdict on an attribute."""
    findings = (f for comparison in audit.comparisons_of(attribute) for f in comparison.findings)
    return any(f.lacks_people or (f.limit and f.reason == "too_small") for f in findings) or any(
        caveat.code in ("pairs_unproven", "small_groups") and caveat.attribute == attribute.name
        for caveat in audit.caveats
    )


def _too_few_people(audit: AuditRecord) -> Iterator[str]:
    """Say for which attributes or groups there are too few people, and which are within."""
    attributes, within, alike = [], [], []
    groups: list[str] = []
    for attribute in audit.attributes:
        unsettled, others_within = _unsettled_groups(audit, attribute)
        if not _lacks_people(audit, attribute):
            within += [safe_text(attribute.name)] * (not unsettled)
        elif others_within and unsettled:
            groups += (group_name(audit, attribute.name, group.name) for group in unsettled)
            if len(attribute.alike) > 1 and not {g.name for g in unsettled} & {*attribute.alike}:
                alike.append([group_name(audit, attribute.name, name) for name in attribute.alike])
        else:
            attributes.append(safe_text(attribute.name))
    if _is_on_the_limit(audit) and (main := main_comparison(audit)):
        yield say(
            "The gap between {group} and {reference} is too close to the limit to tell.",
            **names_in(audit, main),
        )
    elif audit.columns.ranked_within and (attributes or groups):
        names = join_list([*attributes, *groups], _MOST_NAMED)
        yield say("There are too few lists to tell by {names}.", names=names)
    else:
        if attributes:
            yield say("There are too few people to tell by {names}.", names=join_list(attributes))
        if groups:
            names = join_list(groups, _MOST_NAMED)
            yield say("There are too few people to tell for {names}.", names=names)
    if uncertain := _too_uncertain(audit):
        yield say("The estimates are too uncertain to tell by {names}.", names=join_list(uncertain))
    barring = {caveat.code for caveat in blocking_caveats(audit.caveats, audit.policy)}
    if not (attributes or groups or uncertain) or barring - {"small_groups", "pairs_unproven"}:
        return
    if within:
        yield say("By {names}, the gaps are within the limits.", names=join_list(within))
    if alike:
        names = join_list(alike[0], _MOST_NAMED)
        yield say("Compared with each other, {names} are within the limits.", names=names)


def _is_on_the_limit(audit: AuditRecord) -> bool:
    """Tell whether the main comparison is so near a limit that more people would hardly help."""
    main = main_comparison(audit)
    forecasts = [finding.more_people for finding in main.findings] if main else []
    return any(more and more.group is None and more.assuming == "estimate" for more in forecasts)


def why_inconclusive(audit: AuditRecord) -> str:
    """Say what keeps an audit, without its strata, from a pass or a failure."""
    reasons = [
        *_too_few_people(audit),
        *obstacle_sentences([finding for finding in audit.findings if finding.limit]),
        *dict.fromkeys(_BLOCKING[c.code]() for c in audit.caveats if c.code in _BLOCKING),
    ]
    doubts = [doubt for doubt in audit.open_doubts if doubt.code not in FROM_REVIEWS.values()]
    if len(doubts) < len(audit.open_doubts):
        reasons.append(say("A gap was found in a part of the data."))
    if doubts:
        if all(doubt.code in SHOWN_GAPS for doubt in doubts):
            reasons.append(say("There is a large gap that the limits do not cover."))
        else:
            reasons.append(say("A question about the data must be answered before a pass."))
    return join_sentences(*reasons) or say("There are too few people to tell.")


def why_unassessed(audit: AuditRecord) -> str:
    """Say why an audit has no verdict."""
    policy = audit.policy
    if not (any(f.limit for f in audit.findings) or policy.max_distance or audit.outcome.chosen):
        return say("No limit was set, so the groups are described and not judged.")
    if any(caveat.code == "too_many_unmatched" for caveat in audit.caveats):
        return say("Nothing could be compared, since the groups have no comparable people.")
    if all(
        attribute.group(attribute.reference).status == "too_small"
        and not attribute.reference_picked
        for attribute in audit.attributes
    ):
        return say("Nothing could be compared, since the comparison group is too small.")
    return say("Nothing could be compared, since too few groups are large enough and included.")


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
    scope = say("Each group was tested against the comparison group only.")
    return join_sentences(scope, *sentences)


def _far_apart(audit: AuditRecord) -> Iterator[str]:
    passed = {(c.attribute, c.group) for c in audit.comparisons if c.verdict is Verdict.WITHIN}
    for caveat in audit.caveats:
        both_passed = all((caveat.attribute, name) in passed for name in caveat.names)
        if caveat.code in _FAR_APART and both_passed:
            group, other = (group_name(audit, caveat.attribute, name) for name in caveat.names)
            sentence, rounder = _FAR_APART[caveat.code]
            if caveat.value is None:
                sentence = Phrase("Between {group} and {other} the gap looks beyond the limit.")
            yield sentence(group=group, other=other, value=rounder(audit).point(caveat.value))


def verdict_reason(audit: AuditRecord) -> str:
    """Say in brief why an audit or a stratum has its verdict, naming the groups."""
    if audit.verdict is Verdict.OUTSIDE:
        outside = (
            pair_name(audit, c)
            for c in by_concern(audit, audit.all_comparisons)
            if c.verdict is audit.verdict
        )
        return say("Outside for {pairs}.", pairs=join_list(outside, 3))
    if has_no_limit(audit):
        return shown_pairs(audit)
    if audit.verdict is Verdict.WITHIN:
        return join_sentences(say("Every gap tested is within."), far_apart_warning(audit))
    return (why_unassessed if audit.verdict is Verdict.NOT_ASSESSED else why_inconclusive)(audit)


def reason_without_names(audit: AuditRecord) -> str:
    """Say why a stratum has its verdict, for a table that names the groups in another column."""
    if audit.verdict is Verdict.WITHIN:
        return join_sentences(*_far_apart(audit))
    if audit.verdict is Verdict.OUTSIDE:
        count = sum(comparison.verdict is Verdict.OUTSIDE for comparison in audit.all_comparisons)
        return Plural("In {count} comparison.", "In {count} comparisons.")(count)
    thin = any(_lacks_people(audit, attribute) for attribute in audit.attributes)
    if thin and not (audit.open_doubts or obstacle_sentences(audit.findings)):
        return say("Too few people to tell.")
    return verdict_reason(audit)


def ways_to_settle(audit: AuditRecord, part: AuditRecord) -> Iterator[str]:
    """Say what would settle an audit, whose verdict comes from `part`: itself or a stratum."""
    reasons = {finding.reason for finding in part.findings if finding.limit}
    codes = {doubt.code for doubt in (*audit.open_doubts, *part.open_doubts)}
    if codes & set(SHOWN_GAPS):
        yield say("Look into the gap above. Decide how large it may be, and audit with that limit.")
    if codes & set(FROM_REVIEWS.values()):
        yield say("Find out what causes that gap, and audit those people on their own.")
    if codes - {*SHOWN_GAPS, *FROM_REVIEWS.values()}:
        yield say("Have the analyst answer the question above, and audit again.")
    if "range_unknown" in reasons:
        how = say("State the lowest and highest possible score ({key_score_range}).")
        yield advice(how, say("State the lowest and highest possible score."))
    if reasons & {"too_many_missing", "blanks_could_overturn"}:
        yield say("Fill in the missing values.")
    if "weak_probabilities" in reasons or (
        part.columns.group_probabilities and _too_uncertain(part)
    ):
        yield say("Find out the true group of more people.")
    if reasons & {"too_few_amounts", "one_amount_dominates"}:
        yield say("Audit more periods together, or cap large amounts at a level fixed in advance.")
    if "too_many_unmatched" in reasons and part.columns.control:
        yield say("Hold fewer factors equal.")
    elif "too_many_unmatched" in reasons:
        yield say("Find out why the groups are on different lists.")
    if "cases_unpaired" in reasons:
        yield say("Score every case in every group.")
    if any(
        f.kind.within_cases and f.verdict is Verdict.INCONCLUSIVE and not f.reason
        for f in part.findings
    ):
        yield say("Audit again with more cases, or more repeats of each.")
        yield advice(say("“fairreport plan” says how many."))
    if not (thin := [a for a in part.attributes if _lacks_people(part, a)]):
        return
    if _is_on_the_limit(part):
        yield say("Treat the gap as if it were at the limit, and look for a way to narrow it.")
        return
    if part.columns.ranked_within:
        yield say("Audit again with more lists, for example by adding periods.")
        return
    yield say("Audit again with more people, for example by adding periods.")
    if main := main_comparison(part):
        yield people_needed(part, main)
    yield from map(advice, _analysts_options(audit, part, thin))


def _analysts_options(
    audit: AuditRecord, part: AuditRecord, thin: list[Attribute]
) -> Iterator[str]:
    """Name the settings that let the same people show more."""
    if any(attribute.reference_picked and len(attribute.groups) > 2 for attribute in thin):
        yield say(
            "Name a large reference in advance ({key_reference}, or {key_reference_rule} largest)."
        )
    for attribute in thin:
        small = _SMALL * sum(group.people for group in attribute.groups)
        unsettled = _unsettled_groups(part, attribute)[0]
        if len(attribute.columns) == 1 and sum(g.people <= small for g in unsettled) > 1:
            yield say("Audit small groups as one, where that is meaningful (merge).")
            break
    if audit.strata:
        column = safe_text(audit.columns.by or "")
        yield say("For one verdict with {column} held equal, give it as control.", column=column)
    yield say("“fairreport plan” says how many people a pass needs.")

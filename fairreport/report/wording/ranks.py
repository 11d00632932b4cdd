"""Words for who is at the top, and for lists."""

from collections.abc import Iterator

from fairreport.records.audit import AuditRecord
from fairreport.report.wording.rounding import percent
from fairreport.report.wording.translation import Phrase, Plural, format_integer, say
from fairreport.report.wording.words import safe_text, score_name
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.top import share_of

# The caveats about matching, where the lists alone are held equal.
ON_LISTS: dict[CaveatCode, Phrase] = {
    "unmatched": Plural(
        "{count} person in {names} ({share} of everyone) is left out, because nobody of the "
        "comparison group is on the same list.",
        "{count} people in {names} ({share} of everyone) are left out, because nobody of the "
        "comparison group is on the same list.",
    ),
    "unmatched_reference": Plural(
        "{count} person in {names} ({share} of everyone) is left out, because nobody of another "
        "group is on the same list.",
        "{count} people in {names} ({share} of everyone) are left out, because nobody of another "
        "group is on the same list.",
    ),
    "too_many_unmatched": Phrase(
        "Too few of {names} share a list with the comparison group to confirm a result within "
        "the limit."
    ),
}


def only_lists_held_equal(audit: AuditRecord) -> bool:
    return bool(audit.columns.ranked_within and not audit.columns.control)


def top_phrase(audit: AuditRecord) -> str:
    """Describe the favorable outcome, as in "a place in the top 5 of their list"."""
    top = audit.policy.top or 0
    size = format_integer(top) if isinstance(top, int) else percent(float(share_of(top)))
    if audit.columns.ranked_within:
        return say("a place in the top {top} of their list", top=size)
    return say("a place in the top {top}", top=size)


def ranking_sentences(audit: AuditRecord) -> Iterator[str]:
    """Say what a list is, who is ranked, and how the edge of the top is settled."""
    policy, lists = audit.policy, audit.columns.ranked_within
    if lists:
        yield say("All rows with the same {column} are one list.", column=safe_text(lists))
    if not policy.top:
        return
    yield say(
        "The favorable outcome is {outcome}, by {score}.",
        outcome=top_phrase(audit),
        score=score_name(audit),
    )
    if lists:
        yield say("Everyone on a list who has a score is ranked, also those who are not audited.")
    else:
        yield say("Everyone audited who has a score is ranked, also people of unknown group.")
    if audit.columns.weight or audit.columns.person:
        yield say("Each row takes one place, whatever its weight or ID.")
    if isinstance(policy.top, str):
        yield say("The number of places is rounded up.")
    yield say("People who are tied for the last place all count as having one.")

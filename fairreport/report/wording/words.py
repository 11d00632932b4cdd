"""Labels that many sections use, and users' text made safe to set among them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from babel.lists import format_list

from fairreport.errors import visible
from fairreport.records.audit import AuditRecord, Description
from fairreport.records.findings import Comparison, Verdict
from fairreport.report.document import Badge
from fairreport.report.style import VERDICTS
from fairreport.report.wording.translation import Phrase, language, say, say_count
from fairreport.review.models.record import GroupPair

# Each verdict in a table, as a headline, and after a colon.
_WORDS = {
    # Translators: a verdict, short for “within the limit”.
    Verdict.WITHIN: (Phrase("within"), Phrase("Within the limit"), Phrase("within the limit")),
    # Translators: a verdict, short for “outside the limit”.
    Verdict.OUTSIDE: (Phrase("outside"), Phrase("Outside the limit"), Phrase("outside the limit")),
    Verdict.INCONCLUSIVE: (Phrase("inconclusive"), Phrase("Inconclusive"), Phrase("inconclusive")),
    Verdict.NOT_ASSESSED: (Phrase("not assessed"), Phrase("Not assessed"), Phrase("not assessed")),
}
_MERE_CODE = re.compile(r"[A-Za-z]{1,2}|[\W\d]+|yes|no|true|false|other|none|unknown", re.I)
REPAIR_WARNING = Phrase(
    "Repair uses the protected attribute at decision time, which some laws forbid "
    "(for US employment tests, 42 U.S.C. 2000e-2(l))."
)
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"

_FOR_ANALYST = ContextVar("for_analyst", default=True)


def badge(verdict: Verdict) -> Badge:
    """Make a verdict's badge for a table, as in "within"."""
    return Badge(verdict, _WORDS[verdict][0](), VERDICTS[verdict].glyph)


def headline_badge(verdict: Verdict) -> Badge:
    """Make a verdict's badge for a heading, as in "Within the limit"."""
    return Badge(verdict, _WORDS[verdict][1](), VERDICTS[verdict].glyph)


def verdict_words(verdict: Verdict) -> str:
    """Word a verdict for use in a sentence, as in "within the limit"."""
    return _WORDS[verdict][2]()


def safe_text(text: str) -> str:
    """Make a user's text safe to print: on one line, with control characters spelled out.

    Right-to-left writing is isolated, or it would reorder the numbers near it.
    """
    text = visible(" ".join(text.split()))
    if text.isascii() or not any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text):
        return text
    return " × ".join(f"{_ISOLATE}{part}{_END_ISOLATE}" for part in text.split(" × "))


def without_isolates(text: str) -> str:
    """Remove the marks that isolate right-to-left writing."""
    return text.replace(_ISOLATE, "").replace(_END_ISOLATE, "")


def group_name(audit: AuditRecord, attribute: str | None, name: str) -> str:
    """Name a group, with its attribute if the name is a bare code or two attributes share it."""
    shared = sum(g.name == name for attribute in audit.attributes for g in attribute.groups) > 1
    if attribute and (shared or _MERE_CODE.fullmatch(name)):
        return say("{attribute} “{group}”", attribute=safe_text(attribute), group=safe_text(name))
    return safe_text(name)


def quoted_name(audit: AuditRecord, role: str) -> str:
    """Name a column as the user does: by its label in a statistical file, or by its heading."""
    label = audit.descriptions.get(role, Description()).text
    return say("“{text}”", text=safe_text(label or getattr(audit.columns, role) or ""))


def score_name(audit: AuditRecord) -> str:
    """Name the audited score, as in “premium”, or “premium” over “expected_loss”."""
    score = quoted_name(audit, "score")
    if audit.columns.relative_to:
        return say("{score} over {divisor}", score=score, divisor=quoted_name(audit, "relative_to"))
    return score


def has_outcome(audit: AuditRecord) -> bool:
    """Tell whether pages speak of a favorable outcome, which the user or a law must define."""
    return audit.outcome.chosen or audit.policy.for_ll144


def or_not_stated(text: str | None) -> str:
    """Return a user's text made safe to print, or "Not stated"."""
    return safe_text(text) if text else say("Not stated")


def join_list(items: Iterable[str], most: int = 6, total: int = 0, *, either: bool = False) -> str:
    """Join items as "a, b and c", ending with "and 3 more" if there are over `most`.

    `total` is their full number, if the items are only the first of many.
    """
    parts = list(items)
    if (total := max(total, len(parts))) > min(most, len(parts)):
        parts = parts[: most - 1]
        # Translators: the last item of a list that was cut short.
        parts.append(say_count("{count} more", "{count} more", total - len(parts)))
    locale = language().locale
    # British lists have no comma before "and".
    return format_list(
        parts, "or" if either else "standard", "en_GB" if locale.language == "en" else locale
    )


def people(count: int) -> str:
    return say_count("{count} person", "{count} people", count)


def people_or_ids(audit: AuditRecord, count: int) -> str:
    """Word a count, which with `person` may be of households or cases."""
    return say_count("{count} ID", "{count} IDs", count) if audit.columns.person else people(count)


def size_heading(audit: AuditRecord) -> str:
    """Return the heading of a column of group sizes."""
    return say("IDs") if audit.columns.person else say("People")


def names_in(audit: AuditRecord, comparison: Comparison | GroupPair) -> dict[str, str]:
    """Fill the slots {group} and {reference} with a comparison's names."""
    return {
        "group": group_name(audit, comparison.attribute, comparison.group),
        "reference": group_name(audit, comparison.attribute, comparison.reference),
    }


@contextmanager
def without_advice() -> Iterator[None]:
    """Leave out advice on settings and flags, which a certificate's reader cannot use."""
    token = _FOR_ANALYST.set(False)
    try:
        yield
    finally:
        _FOR_ANALYST.reset(token)


def advice(text: str, instead: str = "") -> str:
    """Return advice for the analyst, or within `without_advice`, the text `instead`."""
    return text if _FOR_ANALYST.get() else instead

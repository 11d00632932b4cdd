"""The parts of a regulation's annex, and the answers that several annexes share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.report.document import Block
from fairreport.report.wording.translation import Phrase, say
from fairreport.report.wording.words import join_list, safe_text, verdict_words


@dataclass(frozen=True)
class AnnexContext:
    """The audit that an annex is about, and the certificate that holds it."""

    audit: AuditRecord
    certificate: CertificateRecord

    def has(self, part: str) -> bool:
        """Tell whether the certificate's review of this audit has a part, such as "trend"."""
        identity = self.audit.digest, self.audit.policy
        reviewed = zip(self.certificate.audits, self.certificate.reviews, strict=True)
        return any(
            part in review.parts
            for audit, review in reviewed
            if (audit.digest, audit.policy) == identity
        )


@dataclass(frozen=True)
class Requirement:
    """One requirement of a regulation."""

    title: Phrase
    asks: Phrase
    answer: Callable[[AnnexContext], Iterable[str]]
    """What the certificate has on it, which may be nothing."""
    wanted: Phrase
    """What only the issuer can supply."""


@dataclass(frozen=True)
class Regulation:
    """A regulation: its annex's title, its requirements by key, and any tables of its own."""

    title: Phrase
    source: Phrase
    items: dict[str, Requirement]
    tables: Callable[[AuditRecord], Iterable[Block]] = lambda audit: ()


def see_section(title: str) -> str:
    """Word a cross-reference to a section."""
    return say("See the section “{title}”.", title=title)


def attribute_names(audit: AuditRecord) -> str:
    """List the columns by which an audit compares people."""
    return join_list(safe_text(attribute.name) for attribute in audit.attributes)


def describe_comparison(context: AnnexContext) -> Iterable[str]:
    """Say which attributes the audit compares, and its verdict."""
    yield say(
        "The audit compares people by {attributes}. The limits are the issuer’s own, and the "
        "verdict is “{verdict}”.",
        attributes=attribute_names(context.audit),
        verdict=verdict_words(context.audit.verdict),
    )


def describe_other_models(context: AnnexContext) -> Iterable[str]:
    """Say whether other models were compared, and where."""
    if context.has("models"):
        yield say("Other models were compared with this one, on their gaps and their accuracy.")
        yield see_section(say("Other models"))
    else:
        yield say("No other model was compared.")


def describe_drivers(context: AnnexContext) -> Iterable[str]:
    """Say whether the gap was split among features, and where."""
    if context.has("drivers"):
        yield say("The audit estimates how much of the gap comes from each of the model’s inputs.")
        yield see_section(say("What drives the gap"))
    else:
        yield say("The audit does not say which inputs cause a gap.")


def describe_history(context: AnnexContext) -> Iterable[str]:
    """Say whether the gap was compared with earlier results, and where."""
    titles = {"trend": say("The gap over time"), "previous": say("Since the last certificate")}
    pointers = [see_section(title) for part, title in titles.items() if context.has(part)]
    if pointers:
        return [say("The gap is compared with earlier results."), *pointers]
    return [say("The audit was not compared with any earlier result.")]

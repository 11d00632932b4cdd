"""What an annex is made of, and the pointers that more than one rule needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.report.document import Block
from fairreport.report.wording.translation import Phrase, say
from fairreport.report.wording.words import series, shown, standing


@dataclass(frozen=True)
class Case:
    audit: AuditRecord
    certificate: CertificateRecord

    def has(self, part: str) -> bool:
        """Whether the certificate holds that part of a review of this audit."""
        own = self.audit.digest, self.audit.policy
        held = zip(self.certificate.audits, self.certificate.reviews, strict=True)
        return any(part in review.parts for e, review in held if (e.digest, e.policy) == own)


@dataclass(frozen=True)
class Item:
    title: Phrase
    asks: Phrase
    answer: Callable[[Case], Iterable[str]]
    """What the certificate has on it, which may be nothing."""
    wanted: Phrase
    """What only the issuer can supply."""


@dataclass(frozen=True)
class Rule:
    title: Phrase
    source: Phrase
    items: dict[str, Item]
    tables: Callable[[AuditRecord], Iterable[Block]] = lambda audit: ()


def see(title: str) -> str:
    return say("See the section “{title}”.", title=title)


def comparison(case: Case) -> Iterable[str]:
    yield say(
        "The audit compares people by {attributes}. Its verdict, against the issuer’s own limits, "
        "is “{verdict}.”",
        attributes=series(shown(attribute.name) for attribute in case.audit.attributes),
        verdict=standing(case.audit.verdict),
    )


def other_models(case: Case) -> Iterable[str]:
    if case.has("models"):
        yield say("Other models were compared with this one, on their gaps and their accuracy.")
        yield see(say("Other models"))
    else:
        yield say("No other model was compared.")


def drivers(case: Case) -> Iterable[str]:
    if case.has("drivers"):
        yield say("The gap in mean scores is split among the model’s features.")
        yield see(say("What drives the gap"))
    else:
        yield say("The gap is not split among the model’s features.")


def history(case: Case) -> Iterable[str]:
    titles = {"trend": say("The gap over time"), "previous": say("Since the last certificate")}
    found = [see(title) for part, title in titles.items() if case.has(part)]
    if found:
        return [say("The gap is compared with earlier results."), *found]
    return [say("This is one audit, which is not compared with any earlier result.")]

"""The audits and jobs that a summary covers, and the names of their tables."""

from dataclasses import dataclass

from fairreport.errors import InputError, option
from fairreport.records.audit import AuditRecord
from fairreport.records.base import name_key
from fairreport.records.certificate import CertificateRecord
from fairreport.records.sections.ll144 import LL144Table
from fairreport.report.sections.overview import audit_title
from fairreport.report.wording.catalog import Phrase, say
from fairreport.report.wording.words import shown

_USUAL_NAMES = ("sex", "gender", "race", "ethnicity", "race/ethnicity", "race_ethnicity")
RATES = {"selection": Phrase("Selection rates"), "scoring": Phrase("Scoring rates")}


@dataclass(frozen=True)
class Part:
    """An audit, or one of its strata."""

    place: tuple[str, ...]
    """Its stage or title, and its stratum."""
    audit: AuditRecord
    by: str = ""
    stratum: str | None = None

    @property
    def in_stratum(self) -> bool:
        return self.stratum is not None


def parts_of(certificate: CertificateRecord) -> list[Part]:
    parts = []
    for title, audit in certificate.titled_audits:
        place, by = _name(certificate, title, audit), shown(audit.columns.by or "")
        parts.append(Part(place, audit))
        for each in audit.strata:
            stratum = say("{column}: {name}", column=by, name=shown(each.name))
            parts.append(Part((*place, stratum), each.audit, by, each.name))
    if not (tabled := [each for each in parts if each.audit.ll144]):
        raise InputError(
            "The summary is made of the tables of Local Law 144, and this certificate has none. "
            f"Audit with {option('profile', 'nyc-ll144')}, and without {option('weight')}, "
            f"{option('person')} or {option('group_probabilities')}."
        )
    return tabled


def _name(certificate: CertificateRecord, title: str | None, audit: AuditRecord) -> tuple[str, ...]:
    if stages := audit.columns.stage:
        name, number = title or audit.columns.decision or "", len(audit.columns.earlier_stages) + 1
        stage = Phrase("Stage {number} of {total}: {name}")
        return (stage(number=number, total=len(stages), name=shown(name)),)
    return (audit_title(audit, title),) if certificate.further_audits else ()


def table_title(audit: AuditRecord, table: LL144Table) -> str:
    """In the rule's words. An unusual column is named too, in case it means something else."""
    found, columns, name = audit.sex_and_race, table.columns, shown(table.attribute)
    usual = name_key(table.attribute) in _USUAL_NAMES
    if columns == found.crossed:
        return say("By sex and race/ethnicity")
    if columns == (found.sex,):
        return say("By sex") if usual else say("By sex ({column})", column=name)
    if columns == found.race and len(columns) == 1:
        return (
            say("By race/ethnicity") if usual else say("By race/ethnicity ({column})", column=name)
        )
    return say("By {attribute}", attribute=name)

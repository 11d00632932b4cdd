"""One certificate from the audits and notes that a saved notebook displays."""

import base64
import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from fairreport.errors import InputError, listing, quoted, visible
from fairreport.notebook.cells import PROBLEM_TYPE, cell_failure, outputs_of
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import contradictions
from fairreport.records.issuing import chapters, issue
from fairreport.records.loading import NewerFileError, parse_audit, parse_certificate, parse_review
from fairreport.records.migrations import EMPTY_PANEL
from fairreport.report.writers.notebook import AUDIT_TYPE, CERTIFICATE_TYPE, REVIEW_TYPE
from fairreport.results import Certificate
from fairreport.review.record import Review
from fairreport.settings.particulars import LONGEST_NAME, Particulars
from fairreport.themes.record import DRAWN_FROM

# The tag of a Markdown cell, and the key in a cell's or a notebook's metadata.
KEY = "fairreport"
_RUN_AGAIN = "Run that cell again, save the notebook and export it again."

# Each setting of the export, and the field of the certificate's record that holds it.
_FIELDS = {"system": "system", "issuer": "issuer", "period": "period", "date": "issued_at"}


@dataclass(frozen=True)
class Displayed:
    """One audit in one output."""

    audit: AuditRecord
    title: str | None
    certificate: CertificateRecord | None
    review: Review | None = None


def displayed_audits(notebook: NotebookNode) -> Iterator[Displayed]:
    for number, cell in enumerate(notebook.cells, 1):
        place = f"cell {number} from the top"
        for output in outputs_of(cell, notebook, place):
            if output.get("output_type") == "error":
                raise cell_failure(place.capitalize(), output["ename"], output["evalue"])
            for displayed in _in_output(output.get("data", {}), cell.metadata, place):
                if problem := next(iter(contradictions(displayed.audit, displayed.review)), None):
                    raise InputError(
                        f"The audit in {place} has been altered: {problem}. {_RUN_AGAIN}"
                    )
                yield displayed


def tagged_notes(notebook: NotebookNode) -> list[str]:
    return [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == "markdown" and KEY in cell.metadata.get("tags", ())
    ]


def settings_in(metadata: Mapping[str, Any], known: tuple[str, ...], place: str) -> dict[str, str]:
    settings = metadata.get(KEY, {})
    if not isinstance(settings, dict):
        raise InputError(
            f'In the metadata of {place}, write "{KEY}" as an object: {{"{known[0]}": "…"}}.'
        )
    for key, value in settings.items():
        if key not in known:
            raise InputError(
                f'In the metadata of {place}, "{KEY}" cannot hold {quoted(key)}. '
                f"Use {listing(known)}."
            )
        if not isinstance(value, str):
            raise InputError(f"In the metadata of {place}, write {quoted(key)} as text, in quotes.")
    return settings


def _in_output(data: Mapping[str, Any], metadata: Mapping[str, Any], place: str) -> list[Displayed]:
    if PROBLEM_TYPE in data or data.get("text/plain") == EMPTY_PANEL:
        problem = visible(str(data.get(PROBLEM_TYPE, "It shows no result.")))
        raise InputError(
            f"The panel in {place} has no certificate to give. {problem} Settle that or clear the "
            "cell's output, save the notebook and export it again."
        )
    if CERTIFICATE_TYPE not in data and AUDIT_TYPE not in data:
        return []
    title = settings_in(metadata, ("title",), place).get("title")
    try:
        if CERTIFICATE_TYPE not in data:
            review = parse_review(data[REVIEW_TYPE], place) if REVIEW_TYPE in data else None
            return [Displayed(parse_audit(data[AUDIT_TYPE], place), title, None, review)]
        record = parse_certificate(data[CERTIFICATE_TYPE], place)
    except NewerFileError as error:
        raise InputError(f"The audit in {error}") from None
    except (InputError, TypeError):
        raise InputError(f"The audit in {place} is damaged. {_RUN_AGAIN}") from None
    held = zip(record.titled_audits, record.reviews, strict=True)
    return [
        Displayed(audit, stored_title or title, record, review)
        for (stored_title, audit), review in held
    ]


def notebook_certificate(
    notebook: NotebookNode, name: str, options: Mapping[str, str]
) -> Certificate:
    shown = list(displayed_audits(notebook))
    if not shown:
        raise InputError(
            "This notebook displays no audit, so there is nothing to certify. End a cell with "
            "fairreport.audit(...) or get a verdict in fairreport.panel(), save the notebook and "
            "export it again. If its cells have not been run, run them or add --execute."
        )
    stated = {"system": name[:LONGEST_NAME], "date": datetime.date.today().isoformat()}
    for source in (settings_in(notebook.metadata, tuple(_FIELDS), "the notebook"), options):
        stated |= {key: value for key, value in source.items() if value.strip()}

    # Audits may be of different systems or periods. Each then carries its own in its title.
    varying = [key for key in ("system", "period") if len(_values(shown, key)) > 1]
    # A certificate's date is used only if every audit has one, so a new audit is not backdated.
    all_certified = all(any(copy.certificate for copy in copies) for copies in _by_audit(shown))
    for key in _FIELDS:
        if (
            key not in varying
            and (all_certified or key != "date")
            and (value := _agreed(shown, key))
        ):
            stated[key] = value
    if "period" in varying:
        stated["period"] = "Differs by audit"

    audits = chapters(
        (_title(same, varying), same[0].audit, review)
        for same in _by_audit(shown)
        for review in [None, *(copy.review for copy in same if copy.review and copy.review.parts)]
    )
    issued = [item.certificate for item in shown if item.certificate]
    carried = _values(shown, "notes")
    written = [text for text in tagged_notes(notebook) if text.strip() not in carried]
    notes = "\n\n".join([*carried, *written])
    lent = {
        key: next(iter(_values(shown, key)), None)
        for key in Particulars.model_fields.keys()
        - {*_FIELDS, "notes", "valid_until", "data_source", "theme", "annex"}
    }
    logo = lent.pop("logo")
    themed = next((certificate for certificate in issued if certificate.theme), None)
    particulars = Particulars(
        **stated,
        notes=notes,
        theme=themed and themed.theme,
        annex=_statements(issued),
        valid_until=min(_values(shown, "valid_until"), default=None) if all_certified else None,
        logo=logo and base64.b64decode(logo),
        data_source="; ".join(_values(shown, "data_source")),
        **lent,
    )
    return Certificate(_without_stale_drawings(issue(audits, particulars), themed))


def _without_stale_drawings(
    record: CertificateRecord, lender: CertificateRecord | None
) -> CertificateRecord:
    """What a theme's templates drew may show the particulars of the certificate that it was for."""
    if not record.theme or all(
        getattr(record, name) == getattr(lender, name) for name in DRAWN_FROM
    ):
        return record
    return record.model_copy(update={"theme": record.theme.model_copy(update={"drawings": {}})})


def _statements(issued: Sequence[CertificateRecord]) -> dict[str, str]:
    statements: dict[str, str] = {}
    for key, text in (item for certificate in issued for item in (certificate.annex or {}).items()):
        if statements.setdefault(key, text) != text:
            raise InputError(
                f"The certificates in this notebook disagree on {key} in the annex. Give them the "
                "same statement, or clear the output of those that should be left out."
            )
    return statements


def _by_audit(shown: Sequence[Displayed]) -> list[list[Displayed]]:
    copies: dict[AuditRecord, list[Displayed]] = {}
    for item in shown:
        copies.setdefault(item.audit, []).append(item)
    return list(copies.values())


def _title(same: Sequence[Displayed], varying: Sequence[str]) -> str | None:
    titles = _distinct(copy.title for copy in same)
    return ", ".join(_distinct([*(_agreed(same, key) for key in varying), *titles[:1]])) or None


def _distinct(values: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(str(value) for value in values if value))


def _values(shown: Sequence[Displayed], key: str) -> list[str]:
    return _distinct(
        getattr(item.certificate, _FIELDS.get(key, key)) for item in shown if item.certificate
    )


def _agreed(shown: Sequence[Displayed], key: str) -> str | None:
    values = _values(shown, key)
    if len(values) > 1:
        raise InputError(
            f"The certificates in this notebook disagree on the {key}: {listing(values)}. "
            f"Give them the same {key}, or clear the output of those that should be left out."
        )
    return values[0] if values else None

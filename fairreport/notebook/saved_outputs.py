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
from fairreport.records.issuing import issue, merge_into_chapters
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
class DisplayedAudit:
    """One audit in one output, with the certificate or review that it came in."""

    audit: AuditRecord
    title: str | None
    certificate: CertificateRecord | None
    review: Review | None = None


def displayed_audits(notebook: NotebookNode) -> Iterator[DisplayedAudit]:
    """Yield the audits in a notebook's outputs. Refuse an altered one or a failed cell."""
    for number, cell in enumerate(notebook.cells, 1):
        place = f"cell {number} from the top"
        for output in outputs_of(cell, notebook, place):
            if output.get("output_type") == "error":
                raise cell_failure(place.capitalize(), output["ename"], output["evalue"])
            for displayed in _audits_in_output(output.get("data", {}), cell.metadata, place):
                if problem := next(iter(contradictions(displayed.audit, displayed.review)), None):
                    raise InputError(
                        f"The audit in {place} has been altered: {problem}. {_RUN_AGAIN}"
                    )
                yield displayed


def tagged_notes(notebook: NotebookNode) -> list[str]:
    """Return the text of the Markdown cells that are tagged for the certificate."""
    return [
        cell.source
        for cell in notebook.cells
        if cell.cell_type == "markdown" and KEY in cell.metadata.get("tags", ())
    ]


def settings_in(metadata: Mapping[str, Any], known: tuple[str, ...], place: str) -> dict[str, str]:
    """Read and check fairreport's settings in a cell's or a notebook's metadata."""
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


def _audits_in_output(
    data: Mapping[str, Any], metadata: Mapping[str, Any], place: str
) -> list[DisplayedAudit]:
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
            return [DisplayedAudit(parse_audit(data[AUDIT_TYPE], place), title, None, review)]
        record = parse_certificate(data[CERTIFICATE_TYPE], place)
    except NewerFileError as error:
        raise InputError(f"The audit in {error}") from None
    except (InputError, TypeError):
        raise InputError(f"The audit in {place} is damaged. {_RUN_AGAIN}") from None
    held = zip(record.titled_audits, record.reviews, strict=True)
    return [
        DisplayedAudit(audit, stored_title or title, record, review)
        for (stored_title, audit), review in held
    ]


def notebook_certificate(
    notebook: NotebookNode, name: str, options: Mapping[str, str]
) -> Certificate:
    """Issue one certificate for all the audits that a notebook displays.

    A displayed certificate's particulars come first, then `options`, then the notebook's metadata.
    """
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
    varying = [key for key in ("system", "period") if len(_stated_values(shown, key)) > 1]
    # A certificate's date is used only if every audit has one, so a new audit is not backdated.
    all_certified = all(
        any(copy.certificate for copy in copies) for copies in _group_by_audit(shown)
    )
    for key in _FIELDS:
        if (
            key not in varying
            and (all_certified or key != "date")
            and (value := _common_value(shown, key))
        ):
            stated[key] = value
    if "period" in varying:
        stated["period"] = "Differs by audit"

    audits = merge_into_chapters(
        (_title(copies, varying), copies[0].audit, review)
        for copies in _group_by_audit(shown)
        for review in [None, *(copy.review for copy in copies if copy.review and copy.review.parts)]
    )
    issued = [item.certificate for item in shown if item.certificate]
    carried = _stated_values(shown, "notes")
    written = [text for text in tagged_notes(notebook) if text.strip() not in carried]
    notes = "\n\n".join([*carried, *written])
    inherited = {
        key: next(iter(_stated_values(shown, key)), None)
        for key in Particulars.model_fields.keys()
        - {*_FIELDS, "notes", "valid_until", "data_source", "theme", "annex"}
    }
    logo = inherited.pop("logo")
    themed = next((certificate for certificate in issued if certificate.theme), None)
    particulars = Particulars(
        **stated,
        notes=notes,
        theme=themed and themed.theme,
        annex=_merge_annexes(issued),
        valid_until=min(_stated_values(shown, "valid_until"), default=None)
        if all_certified
        else None,
        logo=logo and base64.b64decode(logo),
        data_source="; ".join(_stated_values(shown, "data_source")),
        **inherited,
    )
    return Certificate(_without_stale_drawings(issue(audits, particulars), themed))


def _without_stale_drawings(
    record: CertificateRecord, source: CertificateRecord | None
) -> CertificateRecord:
    """Drop what a theme's templates drew, if it may show another certificate's particulars."""
    if not record.theme or all(
        getattr(record, name) == getattr(source, name) for name in DRAWN_FROM
    ):
        return record
    return record.model_copy(update={"theme": record.theme.model_copy(update={"drawings": {}})})


def _merge_annexes(issued: Sequence[CertificateRecord]) -> dict[str, str]:
    """Gather the certificates' annex statements, and refuse any that disagree."""
    statements: dict[str, str] = {}
    for key, text in (item for certificate in issued for item in (certificate.annex or {}).items()):
        if statements.setdefault(key, text) != text:
            raise InputError(
                f"The certificates in this notebook disagree on {key} in the annex. Give them the "
                "same statement, or clear the output of those that should be left out."
            )
    return statements


def _group_by_audit(shown: Sequence[DisplayedAudit]) -> list[list[DisplayedAudit]]:
    """Group the outputs that display the same audit, in order of appearance."""
    copies: dict[AuditRecord, list[DisplayedAudit]] = {}
    for item in shown:
        copies.setdefault(item.audit, []).append(item)
    return list(copies.values())


def _title(copies: Sequence[DisplayedAudit], varying: Sequence[str]) -> str | None:
    """Title an audit by the particulars that set it apart, and its own title if any."""
    titles = _distinct(copy.title for copy in copies)
    return (
        ", ".join(_distinct([*(_common_value(copies, key) for key in varying), *titles[:1]]))
        or None
    )


def _distinct(values: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(str(value) for value in values if value))


def _stated_values(shown: Sequence[DisplayedAudit], key: str) -> list[str]:
    """List the distinct values that the displayed certificates give a particular."""
    return _distinct(
        getattr(item.certificate, _FIELDS.get(key, key)) for item in shown if item.certificate
    )


def _common_value(shown: Sequence[DisplayedAudit], key: str) -> str | None:
    """Return the one value that the certificates give a particular. Refuse several."""
    values = _stated_values(shown, key)
    if len(values) > 1:
        raise InputError(
            f"The certificates in this notebook disagree on the {key}: {listing(values)}. "
            f"Give them the same {key}, or clear the output of those that should be left out."
        )
    return values[0] if values else None

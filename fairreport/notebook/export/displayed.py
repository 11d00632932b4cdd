"""What a notebook's cells hold for a certificate: checked records and the analyst's notes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from fairreport.errors import InputError, listing, quoted, visible
from fairreport.notebook.export.failures import cell_failure
from fairreport.notebook.export.widgets import PROBLEM_TYPE, outputs_of
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import contradictions
from fairreport.records.migrations import EMPTY_PANEL
from fairreport.records.parsing import NewerFileError, parse_audit, parse_certificate, parse_review
from fairreport.records.reviews.review import Review
from fairreport.report.writers.display import AUDIT_TYPE, CERTIFICATE_TYPE, REVIEW_TYPE

# The tag of a Markdown cell, and the key in a cell's or a notebook's metadata.
KEY = "fairreport"
_RUN_AGAIN = "Run that cell again, save the notebook and export it again."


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
            for found in _in_output(output.get("data", {}), cell.metadata, place):
                for problem in contradictions(found.audit, found.review):
                    raise InputError(
                        f"The audit in {place} has been altered: {problem}. {_RUN_AGAIN}"
                    )
                yield found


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
    return [Displayed(audit, own or title, record, review) for (own, audit), review in held]

"""The objects that audit, certify and load return."""

import datetime
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fairreport.errors import OutputError, for_python, needs_extra
from fairreport.keywords import checks_keywords
from fairreport.output.inputs import Input
from fairreport.output.writing import StrPath, check_targets, write_files
from fairreport.records.audit import Attribute, AuditRecord, Rows
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Caveat, Comparison, Verdict
from fairreport.report.sections.front_page import certificate_line
from fairreport.report.sections.verdict import verdict_line
from fairreport.review.record import Review
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True, repr=False)
class Audit:
    """The findings of `audit`.

    Attributes
    ----------
    record : AuditRecord
        All of the findings, as in the certificate's JSON.

    Examples
    --------
    >>> import fairreport as fr
    >>> data = {"sex": ["F", "M"] * 50, "hired": [0, 1, 1, 1] * 25}
    >>> result = fr.audit(data, group="sex", decision="hired")
    >>> result.rows.read
    100
    """

    record: AuditRecord
    _inputs: tuple[Input, ...] = field(default=(), compare=False)

    @property
    def verdict(self) -> Verdict:
        """The audit's verdict, over all groups and limits."""
        return self.record.verdict

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        """Each group against its reference, with a finding for each measure."""
        return self.record.comparisons

    @property
    def other_pairs(self) -> tuple[Comparison, ...]:
        """Where the reference was picked, pairs without it that are outside a limit."""
        return self.record.other_pairs

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """The attributes that were audited, with their groups."""
        return self.record.attributes

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """What a reader should know before relying on the verdict."""
        return self.record.caveats

    @property
    def rows(self) -> Rows:
        """How many people were read, and how many were used."""
        return self.record.rows

    @property
    def policy(self) -> Policy:
        """The limits and conventions that were applied."""
        return self.record.policy

    @property
    def digest(self) -> str:
        """The SHA-256 that identifies the audited data."""
        return self.record.digest

    def to_frame(self) -> "polars.DataFrame":
        """Tabulate the findings.

        Returns
        -------
        polars.DataFrame
            One row for each comparison and measure. `low` and `high` are the two-sided interval.

        Examples
        --------
        >>> import fairreport as fr
        >>> data = {"sex": ["F", "M"] * 50, "hired": [0, 1, 1, 1] * 25}
        >>> result = fr.audit(data, group="sex", decision="hired")
        >>> result.to_frame()["group"].unique().to_list()
        ['F']
        """
        from fairreport.report.writers.frame import findings_frame

        return findings_frame(self.record)

    def __str__(self) -> str:
        return verdict_line(self.record)

    def __repr__(self) -> str:
        return f"<Audit: {self}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from fairreport.report.writers.notebook import audit_output

        return audit_output(self.record)


@dataclass(frozen=True, repr=False)
class Reviewed:
    """An audit with what `compare`, `explain` or `trend` found. `certify` takes it as it is."""

    audit: Audit
    review: Review

    def to_frame(self) -> "polars.DataFrame":
        """Tabulate what the review found.

        Returns
        -------
        polars.DataFrame
            A row for each model of `compare`, for each comparison and feature of `explain`, or for
            each period, comparison and measure of `trend`.

        Examples
        --------
        >>> import fairreport as fr
        >>> data = {"sex": ["F", "M"] * 50, "job": [2, 5] * 50, "sum": [3, 6] * 50}
        >>> found = fr.explain(data, score="sum", group="sex", contributions=["job"])
        >>> found.to_frame()["contribution"].to_list()
        [-3.0]
        """
        from fairreport.review.sections import review_frame

        return review_frame(self.audit.record, self.review)

    def __str__(self) -> str:
        from fairreport.review.sections import headlines

        return " ".join(headline.text for headline in headlines(self.audit.record, self.review))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from fairreport.report.writers.notebook import review_output

        return {"text/plain": str(self), **review_output(self.audit.record, self.review)}


@dataclass(frozen=True, repr=False)
class Certificate:
    """One audit or several with their system, issuer and date, from `certify` or `load`.

    Attributes
    ----------
    record : CertificateRecord
        All that the certificate holds, as in its JSON.

    Examples
    --------
    >>> import fairreport as fr
    >>> data = {"sex": ["F", "M"] * 50, "hired": [0, 1, 1, 1] * 25}
    >>> certificate = fr.certify(fr.audit(data, group="sex", decision="hired"))
    >>> certificate.verdict is certificate.audit.verdict
    True
    """

    record: CertificateRecord
    _inputs: tuple[Input, ...] = field(default=(), compare=False)
    _was_signed: bool = field(default=False, compare=False)

    @property
    def audit(self) -> Audit:
        """The first audit."""
        return Audit(self.record.audit, self._inputs)

    @property
    def audits(self) -> tuple[Audit, ...]:
        """All of the audits, in order."""
        return tuple(Audit(audit, self._inputs) for audit in self.record.audits)

    @property
    def verdict(self) -> Verdict:
        """The worst of the audits' verdicts, so it is within only if all of them are."""
        return self.record.verdict

    @property
    def notes(self) -> str | None:
        """The analyst's own words, in Markdown."""
        return self.record.notes

    @property
    def system(self) -> str | None:
        """The model or system that was audited."""
        return self.record.system

    @property
    def issuer(self) -> str | None:
        """Who issued the certificate."""
        return self.record.issuer

    @property
    def period(self) -> str | None:
        """The period that the data cover."""
        return self.record.period

    @property
    def issued_at(self) -> datetime.date:
        """The day of issue."""
        return self.record.issued_at

    @property
    def valid_until(self) -> datetime.date:
        """The last day on which it is valid."""
        return self.record.valid_until

    def to_json(self) -> str:
        """Write the certificate's record as JSON.

        Returns
        -------
        str
            Text that follows `json_schema`.

        Examples
        --------
        >>> import fairreport as fr
        >>> data = {"sex": ["F", "M"] * 50, "hired": [0, 1, 1, 1] * 25}
        >>> certificate = fr.certify(fr.audit(data, group="sex", decision="hired"))
        >>> import json
        >>> json.loads(certificate.to_json())["verdict"] == certificate.verdict.value
        True
        """
        return self.record.to_json()

    def to_html(self) -> str:
        """Draw the certificate as a web page.

        Returns
        -------
        str
            One page that needs no other file, with the record inside.

        Examples
        --------
        >>> page = certificate.to_html()  # doctest: +SKIP
        """
        from fairreport.report.writers.html import certificate_html

        return certificate_html(self.record)

    def to_pdf(self) -> bytes:
        """Draw the certificate as a PDF.

        Returns
        -------
        bytes
            The unsigned file, with the record attached.

        Examples
        --------
        >>> content = certificate.to_pdf()  # doctest: +SKIP
        """
        from fairreport.report.writers.pdf import certificate_pdf

        return certificate_pdf(self.record)

    @checks_keywords
    def save(self, path: StrPath, *more: StrPath, overwrite: bool = False) -> Path:
        """Write one file or several, each in the format of its suffix.

        Parameters
        ----------
        path, *more : path
            Files that end in .pdf, .html, .json, .xlsx, .csv or .docx, outside any audited folder.
        overwrite : bool, default False
            Replace a file that fairreport did not write, or that is changed, signed or read-only.
            An input is never replaced.

        Returns
        -------
        pathlib.Path
            The first file.

        Examples
        --------
        >>> certificate.save("certificate.pdf", "certificate.json")  # doctest: +SKIP
        """
        targets = [Path(name).expanduser() for name in (path, *more)]
        check_targets(targets, self._inputs, FORMATS, overwrite=overwrite)
        contents = {target: FORMATS[target.suffix.lower()](self) for target in targets}
        write_files(contents, self._inputs, overwrite=overwrite)
        return targets[0]

    @checks_keywords
    def save_summary(
        self,
        path: StrPath,
        *more: StrPath,
        detail: Literal["standard", "full"] | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write the summary that Local Law 144 asks to be published, as PDF or HTML.

        It has no verdict. Before anything is written, a UserWarning tells of each reason to hold
        it back, such as a category of one or two people.

        Parameters
        ----------
        path, *more : path
            Files that end in .pdf or .html.
        detail : {"standard", "full"}, optional
            With "full", the tables for each value of `by` follow, however many or small they are.
            The default is the certificate's own.
        overwrite : bool, default False
            Replace a file that fairreport did not write, or that is changed, signed or read-only.
            An input is never replaced.

        Returns
        -------
        pathlib.Path
            The first file.

        Examples
        --------
        >>> certificate.save_summary("summary.html")  # doctest: +SKIP
        """
        from fairreport.regulations.ll144.public_summary import SUMMARY_FORMATS, cautions

        targets = [Path(name).expanduser() for name in (path, *more)]
        check_targets(targets, self._inputs, SUMMARY_FORMATS, overwrite=overwrite)
        chosen = Particulars().replace(detail=detail or self.record.detail).detail
        record = self.record.model_copy(update={"detail": chosen})
        for caution in cautions(record):
            warnings.warn(for_python(caution), stacklevel=3)
        contents = {target: SUMMARY_FORMATS[target.suffix.lower()](record) for target in targets}
        write_files(contents, self._inputs, overwrite=overwrite)
        return targets[0]

    def __repr__(self) -> str:
        line = certificate_line(self.record)
        return f"<Certificate {self.record.serial} of {self.issued_at}: {line}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from fairreport.report.writers.notebook import certificate_output

        return certificate_output(self.record)


def _workbook(certificate: Certificate) -> bytes:
    from fairreport.report.writers.sheets import certificate_workbook

    return certificate_workbook(certificate.record)


def _csv(certificate: Certificate) -> bytes:
    from fairreport.report.writers.sheets import certificate_csv

    return certificate_csv(certificate.record)


def _word(certificate: Certificate) -> bytes:
    try:
        with needs_extra("Word output", "word"):
            from fairreport.report.writers.word import certificate_docx
    except ModuleNotFoundError as error:  # The shell and the panel show only our own errors.
        raise OutputError(str(error)) from error

    return certificate_docx(certificate.record)


FORMATS: dict[str, Callable[[Certificate], bytes]] = {
    ".pdf": Certificate.to_pdf,
    ".html": lambda certificate: certificate.to_html().encode(),
    ".json": lambda certificate: certificate.to_json().encode(),
    ".xlsx": _workbook,
    ".csv": _csv,
    ".docx": _word,
}

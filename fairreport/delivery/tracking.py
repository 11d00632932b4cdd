"""Logging a certificate, its figures and its verdict to an MLflow run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from fairreport.api import as_certificate
from fairreport.errors import InputError, OutputError, needs_extra, visible
from fairreport.keywords import checks_keywords
from fairreport.output.writing import StrPath
from fairreport.records.certificate import CertificateRecord
from fairreport.records.loading import read_certificate_file
from fairreport.report.build import build_document
from fairreport.report.document import Card
from fairreport.report.style import SCREEN_FONTS
from fairreport.report.wording.translation import use_language
from fairreport.results import Certificate


@checks_keywords
def log_to_mlflow(certificate: Certificate | StrPath, *, run_id: str | None = None) -> str:
    """Log a certificate to an MLflow run.

    The verdict becomes a tag and the worst estimates metrics. The PDF, HTML, JSON and figures go
    under fairreport/<serial>.

    Parameters
    ----------
    certificate : Certificate or path
        Given the path of a PDF, it logs that very file, with any signature.
    run_id : str, optional
        By default, the active run.

    Returns
    -------
    str
        The run's ID.

    Examples
    --------
    >>> with mlflow.start_run():  # doctest: +SKIP
    ...     log_to_mlflow("signed.pdf")
    """
    with needs_extra("Logging to MLflow", "mlflow"):
        import mlflow
    from fairreport.report.writers.plots import svg

    loaded = as_certificate(certificate, "`certificate`")
    if run_id is None:
        if (active := mlflow.active_run()) is None:
            raise InputError(
                "No MLflow run is active. Call this inside mlflow.start_run(), or pass `run_id`."
            )
        run_id = active.info.run_id
    given = (
        b""
        if isinstance(certificate, Certificate)
        else read_certificate_file(Path(certificate).expanduser())
    )
    files = {
        "certificate.pdf": given if given.startswith(b"%PDF-") else loaded.to_pdf(),
        "certificate.html": loaded.to_html().encode(),
        "certificate.json": loaded.to_json().encode(),
    }
    with use_language(loaded.record.language):
        cards = (
            block
            for section in build_document(loaded.record).sections
            for block in section.blocks
            if isinstance(block, Card)
        )
        for number, card in enumerate(cards, 1):
            for position, plot in enumerate(card.plots, 1):
                files[f"figure-{number:02}-{position}-{plot.style}.svg"] = svg(
                    plot, SCREEN_FONTS["text"]
                ).encode()
    try:
        client = mlflow.MlflowClient()
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            client.log_artifacts(run_id, folder, f"fairreport/{loaded.record.serial}")
        for name, value in _metrics(loaded.record):
            client.log_metric(run_id, f"fairreport.{name}", value)
        # The verdict goes last, so that no run has one without its certificate.
        for name, text in _tags(loaded.record).items():
            client.set_tag(run_id, f"fairreport.{name}", text)
    except mlflow.MlflowException as error:
        raise OutputError(
            f"MLflow did not take the certificate: {visible(error.message)}"
        ) from error
    return run_id


def _tags(certificate: CertificateRecord) -> dict[str, str]:
    """Return the run's tags. All are always set, so that an earlier certificate leaves none."""
    return {
        "serial": certificate.serial,
        "model": certificate.model or "",
        "valid_until": str(certificate.valid_until),
        "verdict": certificate.verdict.value,
    }


def _metrics(certificate: CertificateRecord) -> Iterator[tuple[str, float]]:
    """Yield the worst distance and the worst impact ratio of each audit, by metric name."""
    for number, audit in enumerate(certificate.audits, 1):
        prefix = f"audit_{number}." if certificate.further_audits else ""
        parts = audit, *(stratum.audit for stratum in audit.strata)
        included = [
            finding for part in parts for finding in part.findings if finding.reason != "excluded"
        ]
        # The worst figure may be one that is withheld.
        unknown = {finding.kind.name for finding in included if finding.withheld}
        estimated = [
            finding for finding in included if finding.interval and finding.kind.name not in unknown
        ]
        if distances := [
            finding.estimate or 0 for finding in estimated if finding.kind.name == "distance"
        ]:
            yield f"{prefix}worst_distance", max(distances)
        if ratios := [
            finding.estimate for finding in estimated if finding.kind.name == "impact_ratio"
        ]:
            yield (
                f"{prefix}worst_impact_ratio",
                min(min(ratio, 1 / ratio) if ratio else 0 for ratio in ratios),
            )

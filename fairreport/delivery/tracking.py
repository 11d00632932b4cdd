"""A certificate, its figures and its verdict in an MLflow run."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from fairreport.api import certificate_from
from fairreport.errors import InputError, OutputError, needs_extra, visible
from fairreport.keywords import checks_keywords
from fairreport.output.writing import StrPath
from fairreport.records.certificate import CertificateRecord
from fairreport.records.loading import read_certificate_file
from fairreport.report.build import build_document
from fairreport.report.document import Card
from fairreport.report.style import SCREEN_FONTS
from fairreport.report.wording.translation import speaking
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

    held = certificate_from(certificate, "`certificate`")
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
        "certificate.pdf": given if given.startswith(b"%PDF-") else held.to_pdf(),
        "certificate.html": held.to_html().encode(),
        "certificate.json": held.to_json().encode(),
    }
    with speaking(held.record.language):
        cards = (
            b for s in build_document(held.record).sections for b in s.blocks if isinstance(b, Card)
        )
        for number, card in enumerate(cards, 1):
            for at, plot in enumerate(card.plots, 1):
                files[f"figure-{number:02}-{at}-{plot.style}.svg"] = svg(
                    plot, SCREEN_FONTS["text"]
                ).encode()
    try:
        client = mlflow.MlflowClient()
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            client.log_artifacts(run_id, folder, f"fairreport/{held.record.serial}")
        for name, value in _metrics(held.record):
            client.log_metric(run_id, f"fairreport.{name}", value)
        # The verdict goes last, so that no run has one without its certificate.
        for name, text in _tags(held.record).items():
            client.set_tag(run_id, f"fairreport.{name}", text)
    except mlflow.MlflowException as error:
        raise OutputError(
            f"MLflow did not take the certificate: {visible(error.message)}"
        ) from error
    return run_id


def _tags(certificate: CertificateRecord) -> dict[str, str]:
    """Each is always set, so that none is left over from a certificate that was logged before."""
    return {
        "serial": certificate.serial,
        "model": certificate.model or "",
        "valid_until": str(certificate.valid_until),
        "verdict": certificate.verdict.value,
    }


def _metrics(certificate: CertificateRecord) -> Iterator[tuple[str, float]]:
    for number, audit in enumerate(certificate.audits, 1):
        prefix = f"audit_{number}." * bool(certificate.further_audits)
        parts = audit, *(stratum.audit for stratum in audit.strata)
        included = [f for part in parts for f in part.findings if f.reason != "excluded"]
        # The worst figure may be one that is withheld.
        unknown = {f.kind.name for f in included if f.withheld}
        found = [f for f in included if f.interval and f.kind.name not in unknown]
        if distances := [f.estimate or 0 for f in found if f.kind.name == "distance"]:
            yield f"{prefix}worst_distance", max(distances)
        if ratios := [f.estimate for f in found if f.kind.name == "impact_ratio"]:
            yield f"{prefix}worst_impact_ratio", min(min(e, 1 / e) if e else 0 for e in ratios)

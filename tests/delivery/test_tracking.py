import sys
from pathlib import Path

import pytest

import fairreport as fr
from fairreport.errors import InputError, OutputError
from tests import cases
from tests.tools import FIXTURES, library


def test_the_extra_is_named_when_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(ModuleNotFoundError, match=r"needs mlflow.*fairreport\[mlflow\]"):
        fr.delivery.log_to_mlflow(FIXTURES / "certificate-v1.json")


@pytest.mark.slow
def test_a_local_store_gets_the_files_the_figures_and_the_verdict(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'runs.db'}")
    monkeypatch.chdir(tmp_path)
    mlflow, certificate = library("mlflow"), cases.certificate("outside")
    with pytest.raises(InputError, match="No MLflow run is active"):
        fr.delivery.log_to_mlflow(certificate)
    with pytest.raises(OutputError, match="MLflow did not take"):
        fr.delivery.log_to_mlflow(certificate, run_id="0" * 32)
    with mlflow.start_run():
        run_id = fr.delivery.log_to_mlflow(certificate)

    def logged(serial):
        client = mlflow.MlflowClient()
        return Path(client.download_artifacts(run_id, f"fairreport/{serial}", str(tmp_path)))

    data, folder = mlflow.get_run(run_id).data, logged(certificate.record.serial)
    assert data.tags["fairreport.verdict"] == "outside"
    assert (
        data.metrics["fairreport.worst_distance"]
        == certificate.audit.comparisons[0].distance.estimate
    )
    assert fr.load(folder / "certificate.pdf") == certificate
    assert [figure.read_text()[:4] for figure in folder.glob("*.svg")] == ["<svg"] * 2

    signed = FIXTURES / "certificate-v1-signed.pdf"
    fr.delivery.log_to_mlflow(signed, run_id=run_id)
    assert (
        logged(fr.load(signed).record.serial) / "certificate.pdf"
    ).read_bytes() == signed.read_bytes()

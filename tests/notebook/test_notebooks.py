from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from fairreport.notebook.exporters import HTMLCertificateExporter
from tests.tools import library

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
NEEDS = {"matched-cvs": ("huggingface_hub", "onnxruntime", "tokenizers")}


def run(notebook, folder, **options):
    NotebookClient(
        notebook, timeout=600, resources={"metadata": {"path": folder}}, **options
    ).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_notebook_runs_and_shows_results(path, tmp_path):
    for name in NEEDS.get(path.stem, ()):
        library(name)
    outputs = run(nbformat.read(path, 4), tmp_path)
    assert any("text/html" in output.get("data", ()) for output in outputs)


@pytest.mark.slow
def test_the_magic_and_static_outputs(tmp_path):
    sources = [
        "%load_ext fairreport\nimport fairreport as fr\nframe = fr.datasets.load_adult()",
        "%fairreport frame",
        "audit = _.audit\naudit",
        "fr.certify(audit, system='Model 7')",
        "%fairreport fram",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    widget, saved, audit, certificate, error = run(notebook, tmp_path, allow_errors=True)
    assert "application/vnd.jupyter.widget-view+json" in widget.data
    for output in (saved, audit, certificate):
        assert "Gap found, no limit set" in output.data["text/html"]
        assert "<script" not in output.data["text/html"]
    assert "Model 7" in certificate.data["text/html"]
    assert 'Did you mean "frame"' in str(error)


@pytest.mark.slow
def test_long_work_shows_its_stages_and_leaves_no_trace(tmp_path):
    source = (
        "import fairreport as fr\n"
        "from fairreport import progress\n"
        "progress._QUIET_SECONDS, progress._REDRAW_SECONDS = 0, 0.01\n"
        "data = {'g': list('abcdefgh') * 125, 's': [at / 1000 for at in range(1000)]}\n"
        "audit = fr.audit(data, group='g', score='s', max_distance=0.1)\n"
        "pdf = fr.certify(audit).to_pdf()\n"
        "audit"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    drawn = []

    class Watching(NotebookClient):
        def process_message(self, message, *place):
            drawn.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *place)

    Watching(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert any('max="100"></progress> Comparing the groups' in html for html in drawn)
    assert any("Writing the PDF" in html for html in drawn)
    *bars, result = notebook.cells[0].outputs
    assert [bar.data for bar in bars] == [{"text/plain": ""}] * 2
    assert result.output_type == "execute_result"
    assert "<progress" not in HTMLCertificateExporter().from_notebook_node(notebook)[0]

import datetime
import json
import subprocess
import sys

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

import fairreport as fr
from fairreport.errors import InputError
from fairreport.notebook.exporters import HTMLCertificateExporter
from fairreport.report.writers.notebook import AUDIT_TYPE, CERTIFICATE_TYPE
from tests import cases
from tests.notebook.samples import note, notebook, showing


def audit(name):
    return cases.certificate(name).audit


@pytest.fixture
def export(tmp_path):
    def run(book, **options):
        exporter = HTMLCertificateExporter(**options)
        page, _ = exporter.from_notebook_node(book, {"metadata": {"name": "Spring review"}})
        (tmp_path / "c.html").write_text(page, "utf-8")
        return fr.load(tmp_path / "c.html")

    return run


def particulars(certificate):
    return certificate.system, certificate.issuer, certificate.period, str(certificate.issued_at)


def test_the_page_is_rendered_afresh_from_the_record():
    certificate = cases.certificate("outside")
    cell = showing(certificate)
    cell.outputs[0].data["text/html"] = "<h2>Within the limit</h2>"
    page, _ = HTMLCertificateExporter().from_notebook_node(notebook(cell))
    assert page == certificate.to_html()


def test_an_audit_displayed_twice_counts_once(export):
    certificate = cases.certificate("within")
    assert export(notebook(showing(certificate.audit), showing(certificate))) == certificate


def test_several_audits_keep_their_order_and_titles(export):
    titled = showing(audit("decisions"), fairreport={"title": "Hiring"})
    found = export(notebook(showing(audit("within")), titled, showing(audit("within"))))
    assert found.audits == (audit("within"), audit("decisions"))
    assert [title for title, _ in found.record.titled_audits] == [None, "Hiring"]
    assert found.verdict is fr.Verdict.OUTSIDE


def test_each_particular_comes_from_the_first_source_that_has_it(export):
    before = datetime.date.today()
    bare = export(notebook(showing(audit("within"))))
    assert particulars(bare)[:3] == ("Spring review", None, None)
    assert before <= bare.issued_at <= datetime.date.today()

    metadata = {"system": "m", "issuer": "m", "period": "m", "date": "2026-01-02"}
    book = notebook(showing(audit("within")), fairreport=metadata)
    assert particulars(export(book, issuer="o")) == ("m", "o", "m", "2026-01-02")
    book.cells.append(showing(fr.certify(audit("within"), system="c", date="2026-03-04")))
    assert particulars(export(book, system="o", issuer="o")) == ("c", "o", "m", "2026-03-04")


def test_one_system_is_not_credited_with_the_audit_of_another(export):
    old = fr.certify(audit("decisions"), system="Old", period="2024", date="2026-01-02")
    new = fr.certify(audit("within"), system="New", period="2025", date="2026-01-02")
    found = export(notebook(showing(old, new)))
    assert (found.system, found.period) == ("Spring review", "Differs by audit")
    assert [title for title, _ in found.record.titled_audits] == ["Old, 2024", "New, 2025"]


@pytest.mark.parametrize("key, second", [("issuer", "decisions"), ("system", "within")])
def test_certificates_that_disagree_are_refused(export, key, second):
    shown = fr.certify(audit("within"), **{key: "A"}), fr.certify(audit(second), **{key: "B"})
    with pytest.raises(InputError, match=f'disagree on the {key}: "A", "B"'):
        export(notebook(showing(*shown)))


def test_the_notes_are_the_certificates_and_then_the_tagged_cells(export):
    certificate = fr.certify(audit("within"), notes="Carried")
    cells = note("First"), new_markdown_cell("Private"), showing(certificate), note("Second")
    assert export(notebook(*cells)).notes == "Carried\n\nFirst\n\nSecond"


@pytest.mark.parametrize("kind", [AUDIT_TYPE, CERTIFICATE_TYPE])
def test_a_record_that_contradicts_itself_is_refused(export, kind):
    both = fr.certify([audit("within"), audit("decisions")])
    cell = showing(audit("decisions") if kind == AUDIT_TYPE else both)
    record = json.loads(cell.outputs[0].data[kind])
    (record if kind == AUDIT_TYPE else record["further_audits"][0]["audit"])["verdict"] = "within"
    cell.outputs[0].data[kind] = json.dumps(record)
    with pytest.raises(InputError, match=r"cell 2 .* altered: its verdict is within"):
        export(notebook(showing(audit("within")), cell))


@pytest.mark.parametrize("kind", [AUDIT_TYPE, CERTIFICATE_TYPE])
@pytest.mark.parametrize("content", ["", "{}", '{"schema_version": 1}'])
def test_a_damaged_record_is_refused_and_not_skipped(export, kind, content):
    cell = new_code_cell(outputs=[new_output("display_data", {kind: content})])
    with pytest.raises(InputError, match="cell 2 from the top is damaged"):
        export(notebook(showing(audit("within")), cell))


def test_a_failed_cell_stops_the_export(export):
    failed = new_code_cell(outputs=[new_output("error", ename="KeyError", evalue="'sex'")])
    with pytest.raises(InputError, match=r"Cell 2 from the top failed \(KeyError: 'sex'\)"):
        export(notebook(showing(audit("within")), failed))


@pytest.mark.parametrize(
    "metadata, message",
    [
        ("Model", "as an object"),
        ({"sytem": "x"}, 'cannot hold "sytem"'),
        ({"period": 2026}, "as text"),
        ({"date": "May"}, "2026-03-31"),
    ],
)
def test_wrong_metadata_is_explained(export, metadata, message):
    with pytest.raises(InputError, match=message):
        export(notebook(showing(audit("within")), fairreport=metadata))


@pytest.mark.slow
def test_listing_the_exporters_loads_none_of_the_engine():
    code = "import sys, fairreport.notebook.exporters; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fairreport.api", "pydantic", "polars", "typst", "ipywidgets"} & set(loaded)

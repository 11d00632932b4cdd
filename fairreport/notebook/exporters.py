"""The nbconvert exporters.

Jupyter imports every exporter to fill its export menu, and one failure empties that menu. So
the rest of fairreport is imported only when a notebook is exported.
"""

import textwrap
from typing import TYPE_CHECKING, Any, NoReturn

from nbconvert.exporters.exporter import Exporter
from traitlets import Unicode, default
from traitlets.config import Application

from fairreport.errors import FairreportError

if TYPE_CHECKING:
    from nbformat import NotebookNode

    from fairreport.results import Certificate

Resources = dict[str, Any]


class CertificateExporter(Exporter):
    """Turns the audits that a notebook displays into one certificate."""

    system = Unicode(help="The model or system that was audited.").tag(config=True)
    issuer = Unicode(help="Who issues the certificate.").tag(config=True)
    period = Unicode(help="The period that the data cover.").tag(config=True)
    date = Unicode(help="The day of issue, written as 2026-03-31.").tag(config=True)

    def render(self, certificate: "Certificate") -> str | bytes:
        """Return the content of the exported file."""
        raise NotImplementedError

    def from_notebook_node(
        self, nb: "NotebookNode", resources: Resources | None = None, **kw: Any
    ) -> tuple[Any, Resources]:
        from fairreport.notebook.cells import explain_failures
        from fairreport.notebook.saved_outputs import notebook_certificate

        options = {key: getattr(self, key) for key in ("system", "issuer", "period", "date")}
        try:
            with explain_failures():
                nb, resources = super().from_notebook_node(nb, resources, **kw)
            name = resources["metadata"]["name"]
            return self.render(notebook_certificate(nb, name, options)), resources
        except FairreportError as error:
            _refuse(error)


class HTMLCertificateExporter(CertificateExporter):
    """A certificate as one HTML file that needs no network."""

    export_from_notebook = "Fairness certificate (HTML)"
    output_mimetype = "text/html"

    @default("file_extension")
    def _extension(self) -> str:
        return ".html"

    def render(self, certificate: "Certificate") -> str:
        return certificate.to_html()


class PDFCertificateExporter(CertificateExporter):
    """A certificate as a PDF, made without LaTeX or a browser."""

    export_from_notebook = "Fairness certificate (PDF)"
    output_mimetype = "application/pdf"

    @default("file_extension")
    def _extension(self) -> str:
        return ".pdf"

    def render(self, certificate: "Certificate") -> bytes:
        return certificate.to_pdf()


def _refuse(error: FairreportError) -> NoReturn:
    """Raise the error in the form that reads best where the export was asked for."""
    from nbconvert.nbconvertapp import NbConvertApp

    app = Application.instance() if Application.initialized() else None
    if isinstance(app, NbConvertApp):
        # nbconvert prints a traceback for any exception, even its own kind.
        app.log.error("%s", error)
        raise SystemExit(error.exit_code) from None
    if hasattr(app, "web_app"):
        # A Jupyter server's error page does not wrap lines.
        raise type(error)("\n" + textwrap.fill(str(error), 72, break_on_hyphens=False)) from None
    raise error

"""The certificate's particulars, and the buttons that download it."""

import re
from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from fairreport.api import FORMATS, Audit, Certificate, certify
from fairreport.errors import InputError
from fairreport.notebook.download import DownloadButton, File
from fairreport.notebook.fields import TextField, grid, markup, styled
from fairreport.notebook.status import Status


class Issuing:
    def __init__(self, audit: Callable[[], Audit | None], changed: Callable[[], None]) -> None:
        self._audit = audit
        self.fields = {
            "system": TextField("System", "The model that was audited. It is the title."),
            "issuer": TextField("Issuer", "Who stands behind the certificate."),
            "period": TextField("Period", "The period that the data cover."),
        }
        for field in self.fields.values():
            field.on_change(changed)
        self.status = Status()
        self.buttons = {
            suffix: DownloadButton(f"Download {suffix[1:].upper()}", partial(self._file, suffix))
            for suffix in FORMATS
        }
        row = styled(widgets.HBox(list(self.buttons.values())), "fr-buttons")
        heading = markup("<h3>4. Certificate</h3>")
        self.box = widgets.VBox([heading, grid(self.fields.values()), row, self.status.box])

    def certificate(self) -> Certificate:
        audit = self._audit()
        if audit is None:
            raise InputError("There is no audit to certify yet. Run one first.")
        return certify(audit, **{name: field.value for name, field in self.fields.items()})

    def _file(self, suffix: str) -> File | None:
        with self.status.working("Making the certificate…"):
            certificate = self.certificate()
            return file_name(certificate, suffix), FORMATS[suffix](certificate)
        return None


def file_name(certificate: Certificate, suffix: str) -> str:
    words = re.findall(r"\w+", (certificate.system or "").lower())
    return "-".join([*words[:8], "certificate"])[-80:] + suffix

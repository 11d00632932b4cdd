"""A Document as HTML that needs no script and no network."""

import base64
import re
from functools import cache

import jinja2

from fairreport import progress
from fairreport.records.certificate import CertificateRecord
from fairreport.report import style
from fairreport.report.build import build_document
from fairreport.report.document import Plot
from fairreport.report.wording.translation import language, say, use_language
from fairreport.themes.look import rebuild_faces


def _plot_uri(plot: Plot) -> str:
    from fairreport.report.writers.plots import svg

    drawing = svg(plot, style.SCREEN_FONTS["text"], size=7.3)
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.encode()).decode()


def _css_string(text: str) -> str:
    return re.sub(r'["\\<\n]', lambda match: f"\\{ord(match[0]):06x}", text)


@cache
def environment() -> jinja2.Environment:
    """Return the Jinja environment for all HTML and text templates."""
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(style.TEMPLATES),
        autoescape=jinja2.select_autoescape(disabled_extensions=("txt", "css"), default=True),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(say=say, language=language, theme=style)
    jinja.filters["css_string"] = _css_string
    jinja.filters["faces"] = rebuild_faces
    jinja.filters["base64"] = lambda content: base64.b64encode(content).decode()
    jinja.filters["plot_uri"] = _plot_uri
    jinja.filters["along"] = lambda position: f"{100 * position:.2f}%"
    return jinja


@progress.display("Writing the HTML")
def certificate_html(certificate: CertificateRecord) -> str:
    # With no "<" in it, nothing in the JSON can end its script element.
    record = certificate.model_dump_json().replace("<", "\\u003c")
    template = environment().get_template("html/certificate.html")
    with use_language(certificate.language):
        return template.render(document=build_document(certificate), record=record)

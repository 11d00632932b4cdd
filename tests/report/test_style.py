import re
import subprocess
from dataclasses import replace
from pathlib import Path

from fairreport.report import style
from fairreport.report.style import TEMPLATES
from fairreport.report.writers.html import certificate_html, environment
from fairreport.report.writers.pdf import certificate_pdf
from tests.report import outputs
from tests.tools import program


def test_no_other_file_states_a_color_or_a_font():
    home = Path(style.__file__)
    stated = re.compile(r"#[0-9a-f]{3,8}\b|Libertinus|Segoe|Menlo|sans-serif|monospace|[●▲◆○]")
    paths = [*TEMPLATES.rglob("*.*"), *home.parent.rglob("*.py")]
    assert [path for path in paths if stated.search(path.read_text("utf-8"))] == [home]


def test_a_verdicts_look_reaches_every_output(monkeypatch):
    record = outputs.record("summary-table")
    look = replace(style.VERDICTS[record.verdict], color="#ff00ff", terminal_color="magenta")
    look = replace(look, glyph="■", corners=((-5, -5), (5, -5), (5, 5), (-5, 5)))
    monkeypatch.setitem(style.VERDICTS, record.verdict, look)
    html, email = certificate_html(record), outputs.letter(record).render("html")
    panel = environment().get_template("notebook/panel.css").render()
    assert all("#ff00ff" in output for output in (html, email, panel))
    assert "■" in email and 'points="-5,-5 5,-5 5,5 -5,5"' in html
    assert "\x1b[35m■" in outputs.terminal(
        record, force_terminal=True, color_system="standard", no_color=False
    )
    command = [program("pdftoppm"), "-l", "1", "-r", "100"]
    picture = subprocess.run(command, input=certificate_pdf(record), capture_output=True).stdout
    assert b"\xff\x00\xff" * 8 in picture

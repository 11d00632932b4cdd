import base64
import io
import json
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pypdf
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

import fairreport as fr
from fairreport.delivery.tampering import compare_pages
from fairreport.errors import InputError
from fairreport.notebook.exporters import HTMLCertificateExporter
from fairreport.report.build import build_document
from fairreport.report.style import COLORS, VERDICTS
from fairreport.report.writers.pdf import certificate_pdf
from fairreport.themes.fonts import rebuild_font
from tests import cases
from tests.delivery.signers import party, verified
from tests.notebook.samples import notebook, showing
from tests.report import outputs
from tests.themes.themes import FONTS, whole_theme, written
from tests.tools import assert_conforms, pdf_text, program, squeezed


def themed(path, **more):
    audit = cases.certificate("decisions").audit
    return fr.certify(audit, system="Hiring 2", issuer="Model Risk", theme=path, **more)


def with_template(folder, part, text):
    (folder / f"{part}.typ").write_text(text)
    return written(folder, 'templates = "."')


def edited(certificate, path, change):
    content = json.loads(certificate.to_json())
    change(content["theme"])
    path.write_text(json.dumps(content))
    return path


def saved(font):
    out = io.BytesIO()
    font.save(out)
    return out.getvalue()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Its theme's files are gone, as they are for whoever receives it."""
    folder = tmp_path_factory.mktemp("theme")
    made = themed(whole_theme(folder))
    shutil.rmtree(folder)
    return made


@pytest.fixture(scope="module")
def pdf(certificate):
    return certificate.to_pdf()


def test_the_record_alone_makes_the_same_pages_and_holds_no_template(certificate, pdf, tmp_path):
    (tmp_path / "c.pdf").write_bytes(pdf)
    assert fr.load(tmp_path / "c.pdf").to_pdf() == pdf
    assert "sys.inputs" not in certificate.to_json()
    assert certificate.record.theme.drawings["letterhead"].text == "Office of Model Risk"


def test_signing_keeps_the_look_and_the_pages_verify(certificate, pdf, tmp_path):
    signer = party("Model Risk")
    (tmp_path / "c.pdf").write_bytes(pdf)
    signed = fr.delivery.sign(tmp_path / "c.pdf", signer.p12(tmp_path / "key.p12"))
    result = verified(tmp_path, signed, [signer])
    assert signed.startswith(certificate_pdf(certificate.record, 3)) and result.ok and result.pages


def test_an_exported_notebook_keeps_the_theme_but_no_drawing_of_other_particulars(certificate):
    def exported(*shown):
        return HTMLCertificateExporter().from_notebook_node(notebook(showing(*shown)))[0]

    assert exported(certificate) == certificate.to_html()
    page = exported(certificate, fr.certify(cases.certificate("propublica").audit, system="Risk"))
    assert "Not for distribution" in page and "Approved for Hiring 2" not in page


def test_the_theme_reaches_the_pdf_and_the_html(certificate, pdf):
    pages = pdf_text(pdf).split("\f")[:-1]
    assert all("<b>internal</b>" in page and "distribution. #panic()" in page for page in pages)
    assert "Send questions to Model Risk." in pages[-1]
    assert pypdf.PdfReader(io.BytesIO(pdf)).pages[0].mediabox.width == pytest.approx(612)
    html = certificate.to_html()
    assert "&lt;b&gt;internal" in html and "--ink: #202020" in html and "--accent: #7a1f5c" in html
    assert html.count("@font-face") == 2 and 'alt="Office of Model Risk"' in html


def test_the_verdict_and_caveats_are_in_the_built_in_font_and_the_title_is_not(certificate, pdf):
    runs = {True: "", False: ""}

    def note(text, _, __, font, ___):
        runs[bool(font) and "Theme" in font["/BaseFont"]] += text

    pypdf.PdfReader(io.BytesIO(pdf)).pages[0].extract_text(visitor_text=note)
    front = build_document(certificate.record).summary
    for text in (front.banner.badge.word, front.banner.sentence, *outputs.notes(front)):
        assert squeezed(text) in squeezed(runs[False])
    assert "Hiring2" in squeezed(runs[True])


def test_the_built_in_sans_is_found_without_the_machines_fonts(tmp_path):
    pdf = themed(written(tmp_path, '[fonts]\nfamily = "sans"')).to_pdf()
    fonts = pypdf.PdfReader(io.BytesIO(pdf)).pages[0]["/Resources"]["/Font"]
    assert all("DejaVuSans" in fonts[name]["/BaseFont"] for name in fonts)


def test_a_template_cannot_paint_beyond_its_place(tmp_path):
    flood = "#place(dx: -9cm, dy: -9cm, rect(width: 90cm, height: 90cm, fill: white))#v(2cm)."
    with_template(tmp_path, "footer", flood.replace("2cm", "1mm"))
    made = themed(with_template(tmp_path, "letterhead", flood))
    command = [program("pdftoppm"), "-l", "1", "-r", "100"]
    page = subprocess.run(command, input=made.to_pdf(), capture_output=True).stdout
    color = list(bytes.fromhex(VERDICTS[made.verdict].color[1:]))
    assert (np.asarray(Image.open(io.BytesIO(page))) == color).all(axis=2).sum() > 400


def test_keywords_override_the_theme_and_a_flag_takes_it(command, tmp_path):
    path = written(tmp_path, 'paper = "letter"\n[colors]\naccent = "05a"')
    record = themed(path, paper="a4").record
    assert (record.paper, record.accent) == ("a4", "#0055aa")
    (tmp_path / "d.csv").write_text("sex,n,hired\nF,50,20\nM,50,25\n")
    flags = ["--group", "sex", "--total", "n", "--selected", "hired", "--theme", path]
    command("audit", tmp_path / "d.csv", *flags, "-o", tmp_path / "c.json")
    assert fr.load(tmp_path / "c.json").record.paper == "letter"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[colors]\ntext = "#fff"', "colors.text: .*hard to read"),
        ('[colors]\nmuted = "#999"', "colors.muted: .*hard to read"),
        ('[colors]\nshade = "#333"', "colors.shade: .*hard to read"),
        ('[colors]\nlines = "red; display: none"', "colors.lines: .*#1f3a5f"),
        ('[colors]\noutside = "#fff"', "outside: there is no such setting"),
        ('accent = "#005a9c"', r"belongs under \[colors\]"),
        ('[fonts]\nfooter = "A"', "belongs at the top"),
        ('colors = "blue"', "should be a section"),
        ('heder = "A"', r'Did you mean "header"\?$'),
        (r'logo = "images\logo.png"', "/ for each backslash"),
        (r'logo = "C:\Users\logo.png"', "/ for each backslash"),
        (r'logo = "images\brand.png"', "/ for each backslash"),
        (r"templates = 'our\templates'", "/ for each backslash"),
        (f'header = "{"a" * 101}"', "header: .*100"),
        ('header = "WITHIN the  limit"', "take for the verdict"),
        ('paper = "a5"', "paper: .*letter"),
        ('logo = "absent.png"', "logo.*no such file"),
        ('[fonts]\ntext = "Arial"', "fonts.text.*path of a .ttf"),
        ('[fonts]\ntext = "theme.toml"', "whole .ttf"),
        ('templates = "."', "letterhead.typ"),
        ("header: A", "not TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        themed(written(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#rect(height: 4cm)", "176 by 25 mm"),
        ("One #pagebreak() two", "one page"),
        ("#undefined", "letterhead.typ.* has a mistake.*undefined"),
        ("Within the limit", "take for the verdict"),
        ("Within the limits #text(1pt)[of the law]", "take for the verdict"),
        ('#read("../note.txt")', "has a mistake"),
    ],
)
def test_a_template_that_oversteps_is_refused(tmp_path, text, message):
    (tmp_path / "note.txt").write_text("Outside the folder")
    (tmp_path / "own").mkdir()
    with pytest.raises(InputError, match=message):
        themed(with_template(tmp_path / "own", "letterhead", text))


def test_a_footer_may_speak_of_other_limits_but_not_give_a_verdict(tmp_path):
    def footer(text):
        return themed(written(tmp_path, f'footer = "{text}"'), language="de").record.theme.footer

    for text in ("Nur innerhalb der Grenzen Deutschlands gültig", "Within the limits of the law"):
        assert footer(text) == text
    for text in (
        *("Innerhalb der Grenzen", "Das Modell liegt innerhalb der Grenzen. Die Revision"),
        *("Innerhalb der Grenze des Gesetzes", "AUSSERHALB DER GRENZE", "Within-the-lìmit"),
        *("W i t h i n  t h e  l i m i t", "\uff37ith\u200bin the limit"),
    ):
        with pytest.raises(InputError, match="take for the verdict"):
            footer(text)


@pytest.mark.slow
def test_in_german_and_sans_a_hash_stays_whole_and_the_limit_is_not_among_the_ticks(tmp_path):
    model, theme = f"sha256:{'0' * 64}", written(tmp_path, '[fonts]\nfamily = "sans"')
    made = fr.certify(cases.certificate("within").audit, theme=theme, language="de", model=model)
    pdf = made.to_pdf()
    text = pdf_text(pdf, "-layout")
    assert compare_pages(pdf, made.record)
    assert text.count(model) == 2 and made.audit.digest in text
    assert "Grenze 0,80 bis 1,25" in text


def test_the_palest_text_on_the_darkest_shade_meets_wcag():
    def light(color):
        shares = np.array(list(bytes.fromhex(color[1:]))) / 255
        return ((shares + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    inks = ["#666666", COLORS["quiet"], *(style.color for style in VERDICTS.values())]
    assert min(light(g) / light(ink) for ink in inks for g in ("#e8e8e8", COLORS["band"])) >= 4.5


def test_a_received_record_is_held_to_the_same_limits(certificate, tmp_path):
    path = tmp_path / "c.json"
    with pytest.raises(InputError, match="hard to read"):
        fr.load(edited(certificate, path, lambda t: t["colors"].update(text="#ffffff")))
    with pytest.raises(InputError, match="templates"):
        fr.load(edited(certificate, path, lambda t: t.update(templates="/")))
    broken = [base64.b64encode(b"\0\1\0\0 cut short").decode()]
    loaded = fr.load(edited(certificate, path, lambda t: t["fonts"].update(text=broken)))
    with pytest.raises(InputError, match="font of this certificate"):
        loaded.to_html()


def test_a_font_keeps_only_outlines_that_stay_in_their_place():
    font = TTFont(FONTS / "DejaVuSansMono.ttf")
    font["glyf"]["ampersand"].coordinates.scale((5, 5))
    kept = TTFont(io.BytesIO(rebuild_font(saved(font), "Kept").content))
    assert not {"GSUB", "GPOS", "fpgm", "prep"} & set(kept.keys())
    assert ord("&") not in kept.getBestCmap() and ord("é") in kept.getBestCmap()
    font["glyf"]["W"] = font["glyf"]["space"]
    with pytest.raises(ValueError, match="its W is missing, blank"):
        rebuild_font(saved(font), "Blank")
    font["OS/2"].fsType = 2
    with pytest.raises(ValueError, match="license"):
        rebuild_font(saved(font), "Restricted")


@pytest.mark.slow
def test_a_themed_pdf_passes_verapdf(certificate, tmp_path):
    sans = themed(written(tmp_path, '[fonts]\nfamily = "sans"'))
    assert_conforms(certificate.save(tmp_path / "a.pdf"), sans.save(tmp_path / "b.pdf"))


@pytest.mark.slow
@pytest.mark.parametrize("names", ["intersections", "messy", "foreign", "within inconclusive"])
def test_crowded_pages_in_the_widest_look_show_the_verdict_and_every_caveat(names, tmp_path):
    path = whole_theme(tmp_path)
    written(tmp_path, path.read_text() + 'family = "sans"')
    made = fr.certify([cases.certificate(name).audit for name in names.split()], theme=path)
    pdf = made.to_pdf()
    assert compare_pages(pdf, made.record)
    pages = [squeezed(page).replace("-", "") for page in pdf_text(pdf, "-raw").split("\f")]
    document = build_document(made.record)
    lists = [b for section in document.sections for b in section.blocks if b.kind == "bullets"]
    for said in (*outputs.prose(document.summary), *(i for part in lists for i in part.items)):
        whole = squeezed(said).replace("-", "")
        # A note may run on to the next page.
        splits = [(whole[:cut], whole[cut:]) for cut in range(len(whole) + 1)]
        assert any(
            start in page and end in following
            for page, following in pairwise(pages)
            for start, end in splits
        ), said

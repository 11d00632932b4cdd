"""Certificates in German, French and Spanish, from the setting to the recipient."""

import email
import io
import json
import re
import zipfile
from email import policy

import pypdf
import pytest

import fairreport as fr
from fairreport.delivery import draft, keygen, sign, verify
from fairreport.delivery.tampering import compare_pages
from fairreport.errors import InputError
from fairreport.report.build import build_document
from fairreport.report.wording.translation import use_language
from fairreport.report.wording.words import join_list, people
from tests.delivery.signers import DATA, certificate
from tests.report import outputs
from tests.tools import fairreport, pdf_text, squeezed

OUTSIDE = {"de": "Außerhalb der Grenze", "fr": "Hors limite", "es": "Fuera del límite"}


def issued(language, **more):
    return fr.certify(certificate().audit, language=language, **more)


@pytest.mark.parametrize(
    ("tag", "spellings"),
    [
        ("de", ["de", "DE", " de-DE", "de_AT.UTF-8", "German", "Deutsch", "allemand"]),
        ("fr", ["fr-FR", "fr_CA", "French", "Français", "francais"]),
        ("es", ["es-ES", "es-AR", "Spanish", "Español", "espanol"]),
        (None, [None, "", "en", "en-GB", "English"]),
    ],
)
def test_spellings(tag, spellings):
    assert {issued(spelling).record.language for spelling in spellings} == {tag}


@pytest.mark.parametrize("typed", ["it", "Germn", "de-", "de-ZZZ", "../de", "日本語", 7])
def test_another_language_is_refused_with_the_choices(typed):
    with pytest.raises(InputError, match=r"language.*de \(Deutsch\), en \(English\)"):
        issued(typed)


@pytest.mark.parametrize("typed", ["es-MX", "de-CH"])
def test_a_region_with_another_decimal_sign_is_refused(typed):
    with pytest.raises(InputError, match=f"0.5.*0,5.*use {typed[:2]}"):
        issued(typed)


@pytest.mark.parametrize(
    ("tag", "words", "counts"),
    [
        ("de", ["5. März 2026", "0,050", "95\xa0%"], "0 Personen, 1 Person und 12.345 Personen"),
        ("fr", ["5 mars 2026", "0,050"], "0 personne, 1 personne et 12\u202f345 personnes"),
        ("es", ["5 de marzo de 2026", "0,050"], "0 personas, 1 persona y 12.345 personas"),
    ],
)
def test_html(tag, words, counts):
    page = issued(tag, date="2026-03-05").to_html()
    assert f'<html lang="{tag}">' in page
    assert [text for text in (OUTSIDE[tag], *words) if text not in page] == []
    with use_language(tag):
        assert join_list(map(people, (0, 1, 12345))) == counts
    assert "Outside the limit" in certificate().to_html()


@pytest.mark.parametrize(
    "tag", ["de", *(pytest.param(tag, marks=pytest.mark.slow) for tag in ("fr", "es"))]
)
def test_signing_and_sending_keep_the_language(tag, tmp_path):
    key, public = keygen("Model Risk", tmp_path / "signer.p12", password="")
    loaded, signed = fr.load(issued(tag).save(tmp_path / "a.json")), tmp_path / "signed.pdf"
    reader = pypdf.PdfReader(io.BytesIO(sign(loaded, key, password="", output=signed)))
    assert reader.root_object["/Lang"] == tag and OUTSIDE[tag] in reader.pages[0].extract_text()
    result = verify(signed, trust=public, data=DATA)
    assert result and result.pages.status == result.recomputed.status == "passed"
    assert fr.load(signed).record == loaded.record
    saved = draft(signed, tmp_path / "a.eml", to="a@example.org", sender="b@example.org")
    message = email.message_from_bytes(saved.read_bytes(), policy=policy.default)
    text, page = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert message["Subject"].startswith(OUTSIDE[tag]) and f'lang="{tag}"' in page
    assert not re.search(r"\b(the|Certificate|How)\b", text + outputs.page_words(page))


def test_a_language_that_is_not_installed_loads_and_is_shown_in_english(tmp_path):
    content = json.loads(issued("de").to_json()) | {"language": "pt-BR"}
    (tmp_path / "a.json").write_text(json.dumps(content))
    loaded = fr.load(tmp_path / "a.json")
    assert "Outside the limit" in loaded._repr_mimebundle_()["text/html"]
    with pytest.raises(InputError, match=r"no language.*pt-BR.*\.po file"):
        loaded.to_html()


def test_a_theme_cannot_say_a_verdict_in_the_language(tmp_path):
    (tmp_path / "theme.toml").write_text('header = "Innerhalb der Grenze"')
    with pytest.raises(InputError, match="take for the verdict"):
        issued("de", theme=tmp_path / "theme.toml")


@pytest.mark.parametrize(
    ("tag", "drawn"), [(None, "en “Risk” March 5, 2026"), ("de", "de „Risk“ 5. März 2026")]
)
def test_a_themes_template_is_drawn_in_the_language(tag, drawn, tmp_path):
    (tmp_path / "theme.toml").write_text('templates = "."')
    (tmp_path / "closing.typ").write_text('#sys.inputs.language "Risk" #sys.inputs.issued_at')
    theme = issued(tag, theme=tmp_path / "theme.toml", date="2026-03-05").record.theme
    assert theme.drawings["closing"].text == drawn


@pytest.mark.parametrize("heading", ["", "[columns]"])
def test_a_policy_file_says_where_the_language_belongs(heading, tmp_path):
    (tmp_path / "policy.toml").write_text(f'{heading}\nlanguage = "de"')
    with pytest.raises(InputError, match=r"of the certificate.*certify.*--language"):
        fr.audit(DATA, policy=tmp_path / "policy.toml")


@pytest.mark.slow
def test_the_flag_reaches_each_document_and_not_the_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_text("sex,hired\n" + "F,1\nF,0\nF,0\nM,1\nM,1\nM,0\n" * 200)
    command = "audit a.csv --group sex --decision hired --language Français"
    done = fairreport(*command.split(), "-o", "b.html", "-o", "b.docx", "-o", "b.csv", cwd=tmp_path)
    assert "Outside the limit" in done.stdout, done.stderr
    assert "Hors limite" in (tmp_path / "b.html").read_text("utf-8")
    assert "Outside the limit" in (tmp_path / "b.csv").read_text("utf-8")
    with zipfile.ZipFile(tmp_path / "b.docx") as word:
        assert b"Hors limite" in word.read("word/document.xml")
        assert b'w:val="fr"' in word.read("word/styles.xml")


@pytest.mark.slow
@pytest.mark.parametrize("tag", OUTSIDE)
@pytest.mark.parametrize("name", outputs.BUILT)
def test_page_one_holds_the_whole_verdict_and_verifies(name, tag):
    record = outputs.record(name).model_copy(update={"language": tag})
    content = fr.Certificate(record).to_pdf()
    with use_language(tag):
        banner = build_document(record).banner
    first = squeezed(pdf_text(content, "-raw", "-l", "1"))
    due = [banner.badge.word, banner.sentence, *(paragraph.text for paragraph in banner.paragraphs)]
    assert [sentence for sentence in due if squeezed(sentence) not in first] == []
    check = compare_pages(content, record)
    assert check.status == "passed", check.message

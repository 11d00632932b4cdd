"""A made-up language in Cyrillic. A Latin word left in its certificates bypassed the catalog."""

import ast
import io
import re
import shutil
import string
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import get_args

import pypdf
import pytest
from babel.messages import Catalog, pofile

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records.certificate import CertificateRecord
from fairreport.records.migrations import migrated
from fairreport.regulations.ll144.public_summary import summary_html
from fairreport.report import build
from fairreport.report.document import Plot
from fairreport.report.sections import front_page
from fairreport.report.wording import translation as catalog
from fairreport.report.wording.caveats import CAVEATS
from fairreport.report.wording.rounding import Rounder, format_plain, long_date, percent
from fairreport.report.wording.translation import label_settings, say, use_language
from fairreport.report.wording.words import join_list, people
from fairreport.report.writers.html import certificate_html
from fairreport.report.writers.pdf import certificate_pdf
from fairreport.settings.annex import ITEMS
from fairreport.settings.caveat_codes import CaveatCode
from tests.regulations.ll144.applicants import RULE, STAGES, applicants
from tests.report import outputs

ROOT = Path(__file__).parents[3]
TRANSLATED = sorted(catalog.catalog_files().keys() - {"en"})
LETTERS = "абцдефгхийклмнопщрстувшжыз"
CYRILLIC = str.maketrans(string.ascii_letters, LETTERS + LETTERS.upper())
USERS_FIELDS = {
    *("system", "issuer", "period", "data_source", "notes", "title", "audit_title", "columns"),
    *("name", "names", "attribute", "group", "reference", "favorable", "favorable_label"),
    *("exclusion_reason", "levels", "parts", "recommended", "latest", "since", "alike"),
}


def disguised(message):
    parts = re.split(r"(\{\w+\})", re.sub(r"(?<=\d)\.(?=\d)", ",", message))
    return "".join(
        part if index % 2 else part.translate(CYRILLIC) for index, part in enumerate(parts)
    )


def with_users_text_disguised(value, theirs=False, named=False):
    if isinstance(value, dict):
        return {
            disguised(key) if named else key: item
            if key in ("method", "policy", "reading", "read_as")
            else with_users_text_disguised(
                item,
                theirs or key in USERS_FIELDS,
                named or key in ("group_probabilities", "features"),
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [with_users_text_disguised(item, theirs) for item in value]
    return disguised(value) if theirs and isinstance(value, str) else value


def bypasses(name):
    """For each output, its Latin words and the numbers that kept a decimal point."""
    content = with_users_text_disguised(migrated(outputs.record(name).model_dump(mode="json")))
    record = CertificateRecord.model_validate(content)
    commands = [outputs.letter(record, signed).command for signed in (False, True)]
    literal = [record.serial, record.generator, "1.pdf", *commands, "W₁", "W₂", "DI", "BER"]
    # The panel is in English, so the email quotes its labels as they are.
    literal += ["fairreport panel", "Issue", "Verify a certificate that you received"]
    literal += [
        entry.serial
        for r in record.reviews
        for t in r.histories
        for entry in t.earlier
        if entry.serial
    ]
    for audit in record.audits:
        literal += [
            audit.digest,
            audit.audited_with,
            audit.method.name,
            *(doubt.code for doubt in audit.doubts),
        ]
        for value in audit.reading.changed().values():
            literal.append(f": {', '.join(value) if isinstance(value, list) else value}")
    literal += [f"[{key}]" for keys in ITEMS.values() for key in keys]
    # A PDF may break a line anywhere in these.
    allowed = [r"\s*".join(map(re.escape, text.replace(" ", ""))) for text in literal]
    pattern = "|".join([*sorted(allowed, key=len, reverse=True), r"(?<=\d)e[-−+]?\d"])
    # A setting's key is typed as it is in every language.
    with use_language("ru"), label_settings(disguised):
        texts = outputs.every_output(record)
    assert all(re.search("[а-я]", text) for text in texts.values())
    latin = {
        kind: set(re.findall(r"[A-Za-z]+|\d\.\d+", re.sub(pattern, " ", text)))
        for kind, text in texts.items()
    }
    return {kind: words for kind, words in latin.items() if words}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    target = tmp_path_factory.mktemp("messages") / "messages.pot"
    command = [
        "-m",
        "babel.messages.frontend",
        "extract",
        "-F",
        "pyproject.toml",
        "-o",
        target,
        ".",
    ]
    subprocess.run([sys.executable, *command], cwd=ROOT, check=True, capture_output=True)
    return [message for message in pofile.read_po(io.BytesIO(target.read_bytes())) if message.id]


@pytest.fixture(scope="module", autouse=True)
def catalogs(messages, tmp_path_factory):
    """Russian has three plural forms, a decimal comma, and its own months and "and"."""
    folder = shutil.copytree(catalog.CATALOGS, tmp_path_factory.mktemp("languages") / "catalogs")
    made_up = Catalog(locale="ru")
    for message in messages:
        if message.pluralizable:
            one, many = map(disguised, message.id)
            made_up.add(message.id, (one, f"{many}ъ", many))
        else:
            made_up.add(message.id, disguised(message.id), context=message.context)
    with (folder / "ru.po").open("wb") as file:
        pofile.write_po(file, made_up)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalog, "CATALOGS", folder)
        yield folder
    catalog._load_language.cache_clear()


@pytest.mark.parametrize("name", outputs.NAMES)
@pytest.mark.slow
def test_no_word_bypasses_the_catalog(name):
    assert bypasses(name) == {}


def test_no_word_of_a_summary_for_publication_bypasses_the_catalog():
    settings = {**RULE, "stage": STAGES, "score": "score", "by": "job", "own_median": True}
    made = fr.certify(fr.audit_stages(applicants(400), **settings)).record
    content = with_users_text_disguised(made.model_dump(mode="json"))
    first = content["audit"]  # It is complete, and the later stages are partial.
    for audit in (first, *(stratum["audit"] for stratum in first["strata"])):
        audit["policy"] |= {"sex_column": disguised("sex"), "race_column": [disguised("race")]}
    record = CertificateRecord.model_validate(content)
    with use_language("ru"):
        text = outputs.page_words(summary_html(record).decode())
    assert re.findall(r"[A-Za-z]+|\d\.\d+", text.replace(record.serial, "")) == []


def test_a_planted_word_or_number_is_caught(monkeypatch):
    real = front_page.banner
    monkeypatch.setattr(
        front_page, "banner", lambda audit: replace(real(audit), sentence="Planted 0.5")
    )
    assert bypasses("plain") == {
        kind: {"Planted", "0.5"} for kind in ("HTML", "PDF", "terminal", "email")
    }


def test_a_word_planted_in_a_plot_or_a_margin_is_caught(monkeypatch):
    real = build.Captions
    monkeypatch.setattr(build, "Captions", lambda **words: real(**words | {"footer": "margin"}))
    monkeypatch.setattr("fairreport.report.sections.details.Plot", _plot_with_a_word)
    assert bypasses("controlled") == {kind: {"margin", "axis"} for kind in ("HTML", "PDF")}


def _plot_with_a_word(**parts):
    return Plot(**parts | {"x_label": "axis"})


def test_every_message_in_the_source_is_extracted(messages):
    """Also the rare ones. Babel misses a message inside an f-string, or deep inside another."""
    extracted = {message.id[0] if message.pluralizable else message.id for message in messages}
    positions, written = {"say": 0, "say_as": 1, "say_count": 0, "Phrase": 0, "Plural": 0}, set()
    for path in (ROOT / "fairreport").rglob("*.py"):
        if "wording.translation import" in (source := path.read_text("utf-8")):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") in positions:
                    written.add(ast.literal_eval(node.args[positions[node.func.id]]))
    assert written and written - extracted == set()


def translations(name):
    with (catalog.CATALOGS / f"{name}.po").open("rb") as file:
        return pofile.read_po(file)


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def slots(text):
    return set(re.findall(r"\{(\w+)\}", text))


@pytest.mark.parametrize("name", TRANSLATED)
def test_every_message_is_translated_with_its_slots_and_plural_forms(messages, name):
    held, wanting = translations(name), []
    for message in messages:
        translated, due = held.get(message.id, message.context), slots(forms(message.id)[-1])
        texts = (
            forms(translated.string)
            if translated and translated.id == message.id and not translated.fuzzy
            else [""]
        )
        if not (
            all(texts)
            and len(texts) == (held.num_plurals if message.pluralizable else 1)
            and slots(texts[-1]) == due
            and all(slots(text) ^ due <= {"count"} for text in texts)
        ):
            wanting.append(message.id)
    current = {(message.context, message.id) for message in messages}
    unused = [
        message.id
        for message in held
        if message.id and (message.context, message.id) not in current
    ]
    path = f"fairreport/report/wording/catalogs/{name}.po"
    assert not wanting and not unused, (
        f"{path} lacks a whole translation of {wanting}, and no longer needs {unused}. Run\n"
        "    pybabel extract -F pyproject.toml --no-location -o messages.pot .\n"
        f"    pybabel update -i messages.pot -l {name} -o {path} "
        "--no-wrap --no-fuzzy-matching --ignore-obsolete\n"
        "and fill in each empty msgstr, with the same {slots} and the terms in docs/development.md."
    )


@pytest.mark.parametrize("name", TRANSLATED)
def test_a_translation_keeps_the_figures_and_calls_nothing_fair_or_compliant(name):
    claims = {
        "de": r"\b(fair|gerecht|\w*konform)(e[mnrs]?)?\b",
        "fr": r"\b(équitable|juste|conforme)s?\b",
        "es": r"\b(equitativ[oa]|just[oa]|conforme)s?\b",
    }.get(name, r"\bcompliant\b")
    for message in translations(name):
        if message.id:
            english, text = forms(message.id)[-1], forms(message.string)[-1]
            assert sorted(re.findall(r"\d+", text)) == sorted(re.findall(r"\d+", english)), text
            assert not re.search(claims, text, re.I), text


def test_every_caveat_has_a_sentence():
    assert set(CAVEATS) == set(get_args(CaveatCode))


def test_documents_declare_their_language():
    record = outputs.record("summary-table")

    def declared():
        pdf = pypdf.PdfReader(io.BytesIO(certificate_pdf(record)))
        pages = certificate_html(record), outputs.letter(record).render("html")
        return pdf.root_object["/Lang"], *(
            re.search('<html lang="(.*?)"', page)[1] for page in pages
        )

    with use_language("ru"):
        assert declared() == ("ru", "ru", "ru")
    assert declared() == ("en-US", "en", "en")


def test_numbers_dates_lists_and_plurals_follow_the_locale():
    def samples():
        numbers = Rounder(2).low(-1234.561), percent(0.975), format_plain(1.5e-12)
        return [*numbers, long_date(date(2026, 4, 5)).split()[:2], join_list("abc")]

    assert samples() == ["−1,234.57", "97.5%", "1.5e−12", ["April", "5,"], "a, b and c"]
    with use_language("ru"):
        assert samples() == ["−1\xa0234,57", "97,5\xa0%", "1,5e−12", ["5", "апреля"], "a, b и c"]
        assert [people(n) for n in (21, 3, 5)] == ["21 персон", "3 пеоплеъ", "5 пеопле"]


def test_users_text_is_never_a_message():
    with use_language("ru"):
        assert say("“{text}”", text="Caveats {text} {0} %s") == "“Caveats {text} {0} %s”"
    assert join_list(["{0}", "{1}", "{x}"]) == "{0}, {1} and {x}"


@pytest.mark.parametrize("translation", ["Grenze", "Grenze {grenze}", "Grenze {limit.__class__}"])
def test_a_translation_must_keep_its_slots(catalogs, translation):
    (catalogs / "nl.po").write_text(f'msgid "limit {{limit}}"\nmsgstr "{translation}"\n')
    with pytest.raises(InputError, match=r"nl\.po.*line 1.*limit \{limit\}"), use_language("nl"):
        pass


@pytest.mark.parametrize("content", [b"Grenze", b'msgid "cutoff"\nmsgstr "\xe9"'])
def test_a_damaged_catalog_is_refused_by_name(catalogs, content):
    (catalogs / "nl.po").write_bytes(content)
    with pytest.raises(InputError, match=r"nl\.po is not a valid"), use_language("nl"):
        pass


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match=r"no language.*xx.*en"), use_language("xx"):
        pass


@pytest.mark.parametrize("start", [["-c", "import fairreport"], ["-m", "fairreport", "--help"]])
def test_starting_does_not_import_babel(start):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *start], capture_output=True, text=True, check=True
    )
    assert "fairreport" in done.stderr and "babel" not in done.stderr

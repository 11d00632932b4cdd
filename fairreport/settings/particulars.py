"""What a certificate adds to an audit, such as its issuer, language and model."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Final, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from fairreport.errors import InputError, option
from fairreport.keywords import Accepts
from fairreport.settings.annex import Statements, read_statements
from fairreport.settings.base import Settings
from fairreport.themes.record import Paper, encoded_logo, parse_color
from fairreport.themes.theme_file import ThemeFile, read_theme

# Each .po file in this folder is an installed language.
CATALOGS = Path(__file__).parents[1] / "report" / "wording" / "catalogs"
LANGUAGE_TAG = "^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}$"

LONGEST_ADDRESS: Final = 500
_HASH = re.compile("sha256:[0-9a-f]{64}")
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]+:(/|aws)[^\x00-\x1f\x7f]+|\S+@sha256:[0-9a-f]{64}")
# In MLflow a stage or an alias moves from version to version. A logged model's ID does not.
_FIXED_IN_MLFLOW = re.compile(r"models:/+([^/@]+/\d+|m-[0-9a-f]+)/?")

# The field called date would hide the type.
Day = date
_DAY = Accepts(Day | str | None)
_FILE = Accepts(str | PathLike[str] | None)
LONGEST_NAME: Final = 200
LONGEST_SOURCE: Final = 2_000
LONGEST_NOTES: Final = 100_000


def language_names() -> dict[str, str]:
    """Map the tag of each installed language to what it calls itself."""
    from babel import Locale

    tags = sorted(path.stem.replace("_", "-") for path in CATALOGS.glob("*.po"))
    return {tag: str(Locale.parse(tag, sep="-").display_name) for tag in tags}


def language_tag(typed: object) -> str | None:
    """Find a language by its tag, or by its name in any installed language. English gives None."""
    from babel import Locale

    names = language_names()
    locales = {tag: Locale.parse(tag, sep="-") for tag in names}
    spellings = {
        _normalize_language(name): tag
        for tag, locale in locales.items()
        for name in (tag, *map(locale.get_display_name, locales.values()))
    }
    given = _normalize_language(typed)
    chosen = spellings.get(given) or _without_region(given, list(names))
    if chosen is None:
        choices = ", ".join(f"{tag} ({name})" for tag, name in names.items())
        raise ValueError(f"it should be one of {choices}")
    return None if chosen == "en" else chosen


def _normalize_language(name: object) -> str:
    """Strip a language's name of case, accents, and the encoding in de_DE.UTF-8."""
    bare = unicodedata.normalize("NFKD", str(name)).encode("ascii", "ignore").decode()
    return bare.strip().lower().partition(".")[0].replace("_", "-")


def _without_region(given: str, tags: list[str]) -> str | None:
    """Reduce de-at to the installed de, unless the region has another decimal mark."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    tag = given.partition("-")[0]
    if tag not in tags or not re.match(LANGUAGE_TAG, given):
        return None
    try:
        theirs, ours = get_decimal_symbol(Locale.parse(given, sep="-")), get_decimal_symbol(tag)
    except (ValueError, UnknownLocaleError):
        return None
    # A reader in Mexico would take Spain's 1,250 for more than a thousand.
    if theirs != ours:
        raise ValueError(
            f"that region writes a half as 0{theirs}5, and the certificate would write 0{ours}5. "
            f"To accept that, use {tag}"
        )
    return tag


def model_identity(value: object) -> str | None:
    """Identify a model by its file's SHA-256, a given hash, or its address in a registry."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError("it should be the path of the saved model, or its address in a registry")
    text = os.fspath(value).strip()
    if not text or _HASH.fullmatch(text.lower()):
        return text.lower() or None
    if _ADDRESS.fullmatch(text):
        return _check_address(text)
    try:
        with Path(text).expanduser().open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise ValueError(
            f"it cannot be read as a file ({error.strerror}). Give the model's file, its hash as "
            "sha256:…, or an address such as models:/credit/7"
        ) from None


def _check_address(text: str) -> str:
    """Refuse an address that holds a secret, or that could come to mean another model."""
    parts = urlsplit(text)
    if parts.password or re.search("(?i)token|sig|key|secret|credential", parts.query):
        # The value is not quoted, as it would be in other messages.
        raise InputError(
            f"The address given as {option('model')} seems to hold a password or a token, which "
            "the certificate would publish. Leave that part out."
        )
    moving = text.startswith("models:") and not _FIXED_IN_MLFLOW.fullmatch(text)
    if moving or re.search(r"(?i)[/:@]latest/?$", text):
        raise ValueError(
            "that name can come to mean another model. Give a version: models:/credit/7"
        )
    if len(text) > LONGEST_ADDRESS:
        raise ValueError(f"it is longer than {LONGEST_ADDRESS} characters")
    return text


def model_file(value: object) -> Path | None:
    """Return the model's path if it is a file, so that nothing is written over it."""
    is_path = isinstance(value, str | os.PathLike) and os.path.isfile(os.path.expanduser(value))  # noqa: PTH111, PTH113
    return Path(value).expanduser().absolute() if is_path else None  # type: ignore[arg-type]


class Particulars(Settings):
    """Each field is a keyword of `certify`, a flag and a field of the panel."""

    system: str | None = Field(None, max_length=LONGEST_NAME)
    """The model or system that was audited. It is the title."""
    model: Annotated[str | None, _FILE] = None
    """The model's file, whose SHA-256 is printed, or its address, such as models:/credit/7."""
    issuer: str | None = Field(None, max_length=LONGEST_NAME)
    """Who issues the certificate."""
    period: str | None = Field(None, max_length=LONGEST_NAME)
    """The period that the data cover."""
    date: Annotated[Day, _DAY] = Field(default_factory=Day.today)
    """The day of issue. By default, today."""
    valid_until: Annotated[Day | None, _DAY] = None
    """Its last valid day, such as 2027-06-30. By default, a year after its issue."""
    data_source: str | None = Field(None, max_length=LONGEST_SOURCE)
    """Where the data come from."""
    distribution_date: Annotated[Day | None, _DAY] = None
    """For Local Law 144: when the tool was first used."""
    notes: str | None = Field(None, max_length=LONGEST_NOTES)
    """Your own words, in Markdown. They are printed after page one, and change no verdict."""
    annex: Annotated[Statements | None, Accepts(str | PathLike[str] | Mapping[str, str] | None)] = (
        None
    )
    """A TOML file of your statements for the annex of eu-ai-act or ny-dfs."""
    theme: Annotated[ThemeFile | None, _FILE] = None
    """A TOML file with your logo, colors, fonts, header, footer and standing text."""
    logo: Annotated[str | None, Accepts(str | PathLike[str] | bytes | None)] = None
    """The path of your organization's logo, a PNG or JPEG file."""
    accent: str | None = None
    """An accent color, such as #005a9c."""
    paper: Annotated[Paper | None, Accepts(str | None)] = None
    """The size of the PDF's pages: a4, the default, or letter for US Letter."""
    detail: Literal["standard", "full"] | None = None
    """standard, the default, details what is not within the limits. full prints everything."""
    language: str | None = None
    """Of the certificate and its email: en, the default, de, fr or es."""

    @field_validator("language", mode="before")
    @classmethod
    def _parse_language(cls, value: Any) -> str | None:
        return None if value is None or value == "" else language_tag(value)

    @field_validator("paper", "detail", mode="before")
    @classmethod
    def _lower_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("distribution_date", mode="before")
    @classmethod
    def _optional_day(cls, value: Any) -> Day | None:
        return None if value is None else parse_day(value)

    @field_validator("annex", mode="before")
    @classmethod
    def _statements(cls, value: Any) -> Any:
        return None if value is None else read_statements(value) or None

    @field_validator("theme", mode="before")
    @classmethod
    def _theme(cls, value: Any) -> ThemeFile | None:
        return None if value is None else read_theme(value)

    @field_validator("logo", mode="before")
    @classmethod
    def _encode_logo(cls, value: Any) -> str | None:
        return None if value is None else encoded_logo(value)

    @field_validator("model", mode="before")
    @classmethod
    def _identify_model(cls, value: Any) -> str | None:
        return None if value is None else model_identity(value)

    @field_validator("accent")
    @classmethod
    def _color(cls, value: str | None) -> str | None:
        return None if value is None else parse_color(value)

    @field_validator("valid_until", mode="before")
    @classmethod
    def _not_before_issue(cls, value: Any, info: ValidationInfo) -> Day | None:
        day = None if value is None else parse_day(value)
        if day and day < info.data.get("date", day):
            raise ValueError("it is before the day of issue")
        return day

    @field_validator("system", "issuer", "period", "data_source")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("notes")
    @classmethod
    def _trim_notes(cls, text: str | None) -> str | None:
        # The first line keeps its indent, which in Markdown makes it code.
        return (text or "").rstrip().lstrip("\r\n") or None

    @field_validator("date", mode="before")
    @classmethod
    def _day(cls, value: Any) -> Any:
        return parse_day(value or date.today())


class LastingParticulars(Settings):
    """A policy file's [certificate] table: the particulars that outlast one period."""

    system: str | None = None
    issuer: str | None = None
    distribution_date: str | Day | None = None


def parse_day(value: Any) -> date:
    """Convert a date, a datetime or text such as 2026-03-31 to a date."""
    if isinstance(value, date):
        day = value.date() if isinstance(value, datetime) else value
    else:
        try:
            day = date.fromisoformat(value)
        except (ValueError, TypeError):
            raise ValueError("it should be a day written as 2026-03-31") from None
    if not 1970 <= day.year < 9999:
        raise ValueError("it should be a day in the years 1970 to 9998")
    return day

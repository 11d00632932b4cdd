"""What a certificate adds to an audit."""

from collections.abc import Mapping
from datetime import date, datetime
from os import PathLike
from typing import Annotated, Any, Final

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)

from fairreport.keywords import Accepts
from fairreport.records.base import Settings
from fairreport.records.look.reading import ThemeFile, read_theme
from fairreport.records.look.theme import Paper, color
from fairreport.records.settings.annex import Statements, statements
from fairreport.records.settings.language import language_tag
from fairreport.records.settings.logo import encoded_logo
from fairreport.records.settings.model import model_identity

# The field called date would hide the type.
Day = date
_DAY = Accepts(Day | str | None)
_FILE = Accepts(str | PathLike[str] | None)
LONGEST_NAME: Final = 200
LONGEST_SOURCE: Final = 2_000
LONGEST_NOTES: Final = 100_000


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
    language: str | None = None
    """Of the certificate and its email: en, the default, de, fr or es."""

    @field_validator("language", mode="before")
    @classmethod
    def _installed(cls, value: Any) -> str | None:
        return None if value is None or value == "" else language_tag(value)

    @field_validator("paper", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("distribution_date", mode="before")
    @classmethod
    def _optional_day(cls, value: Any) -> Day | None:
        return None if value is None else parse_day(value)

    @field_validator("annex", mode="before")
    @classmethod
    def _statements(cls, value: Any) -> Any:
        return None if value is None else statements(value) or None

    @field_validator("theme", mode="before")
    @classmethod
    def _theme(cls, value: Any) -> ThemeFile | None:
        return None if value is None else read_theme(value)

    @field_validator("logo", mode="before")
    @classmethod
    def _picture(cls, value: Any) -> str | None:
        return None if value is None else encoded_logo(value)

    @field_validator("model", mode="before")
    @classmethod
    def _one_model(cls, value: Any) -> str | None:
        return None if value is None else model_identity(value)

    @field_validator("accent")
    @classmethod
    def _color(cls, value: str | None) -> str | None:
        return None if value is None else color(value)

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
    def _trimmed(cls, text: str | None) -> str | None:
        # The first line keeps its indent, which in Markdown makes it code.
        return (text or "").rstrip().lstrip("\r\n") or None

    @field_validator("date", mode="before")
    @classmethod
    def _day(cls, value: Any) -> Any:
        return parse_day(value or date.today())


def parse_day(value: Any) -> date:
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

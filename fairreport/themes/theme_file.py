"""Reading a theme's TOML file, and the files that it names."""

import base64
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from fairreport.errors import quoted, suggestion, visible
from fairreport.settings.annex import read_small_toml
from fairreport.settings.base import Record
from fairreport.themes.fonts import rebuild_font
from fairreport.themes.record import Colors, Fonts, Paper, Part, Theme, encoded_logo, parse_color

T = TypeVar("T")
_LARGEST_FONT = 30_000_000
_KEYS = {
    "": ("logo", "paper", "header", "footer", "standing_text", "templates", "colors", "fonts"),
    "colors": ("accent", *Colors.model_fields),
    "fonts": tuple(Fonts.model_fields),
}


class ThemeFile(Record):
    logo: str | None = None
    accent: str | None = None
    paper: Paper | None = None
    theme: Theme | None = None
    templates: Path | None = None


def read_theme(given: Any) -> ThemeFile:
    """Read a theme from its file's path. Raise ValueError with the key and the reason."""
    if isinstance(given, Theme | ThemeFile):
        return ThemeFile(theme=given) if isinstance(given, Theme) else given
    content = read_small_toml(given)
    try:
        return _parse_theme(content, Path(given).expanduser().absolute().parent)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        reason = problem["msg"].removeprefix("Value error, ")
    except _SettingError as error:
        key, reason = error.args
    raise ValueError(f"{visible(key)}: {reason.removesuffix('.')}")


class _SettingError(Exception):
    """A wrong setting in a theme's file. Its arguments are the key and the reason."""


def _parse_theme(content: dict[str, Any], folder: Path) -> ThemeFile:
    _check_keys(content)
    colors, fonts = (content.pop(name, {}) for name in ("colors", "fonts"))

    def resolve(name: Any) -> Path:
        if not isinstance(name, str):
            raise ValueError("it should be a path, in quotes")
        path = folder / Path(name).expanduser()
        # Between double quotes, the \b of "fonts\brand.ttf" becomes a control character.
        if re.search(r"[\\\x00-\x1f]", name) and not path.exists():
            raise ValueError("there is no such path. Write / for each backslash")
        return path

    def read_fonts(names: Any) -> list[str]:
        return [
            _read_font(resolve(name)) for name in (names if isinstance(names, list) else [names])
        ]

    for role in ("text", "heading"):
        fonts[role] = _pop_setting(fonts, f"fonts.{role}", read_fonts) or ()
    outside_theme = {
        "logo": _pop_setting(content, "logo", lambda name: encoded_logo(resolve(name))),
        "accent": _pop_setting(colors, "colors.accent", parse_color),
        "paper": _pop_setting(content, "paper", lambda name: str(name).strip().lower()),
        "templates": _pop_setting(
            content, "templates", lambda name: _check_template_folder(resolve(name))
        ),
    }
    theme = Theme.model_validate({**content, "colors": colors, "fonts": fonts})
    return ThemeFile.model_validate({**outside_theme, "theme": theme})


def _check_keys(content: dict[str, Any]) -> None:
    for section, known in _KEYS.items():
        values = content.get(section, {}) if section else content
        if not isinstance(values, dict):
            raise _SettingError(section, f"it should be a section that starts with [{section}]")
        for key in values:
            if key in known:
                continue
            home = next((name for name, keys in _KEYS.items() if key in keys), None)
            if home is not None:
                place = f"under [{home}]" if home else "at the top, above any section"
                raise _SettingError(key, f"it belongs {place}")
            hint = suggestion(key, known) or f" The settings are {', '.join(known)}."
            raise _SettingError(key, f"there is no such setting.{hint}")


def _pop_setting(values: dict[str, Any], key: str, read: Callable[[Any], T]) -> T | None:
    """Remove a setting and convert it with `read`, naming its key in any error."""
    value = values.pop(key.rpartition(".")[2], None)
    try:
        return None if value is None else read(value)
    except ValueError as error:
        raise _SettingError(f"{key} = {quoted(value)}", str(error)) from None


def _read_font(path: Path) -> str:
    """Read a font file, and return it rebuilt and in base64."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FONT)
    except OSError as error:
        raise ValueError(
            f"{quoted(path.name)} cannot be read ({error.strerror}). Give the path of a .ttf or "
            ".otf file, from the theme's folder"
        ) from None
    return base64.b64encode(rebuild_font(content, "Theme").content).decode()


def _check_template_folder(folder: Path) -> Path:
    """Return a folder, once it is found to hold templates that a theme may have."""
    names = [f"{part}.typ" for part in get_args(Part)]
    if (folder / "certificate.typ").exists() or not any(
        (folder / name).is_file() for name in names
    ):
        raise ValueError(
            f"it should be a folder with any of {', '.join(names)}. "
            "The rest of a certificate cannot be overridden"
        )
    return folder

"""The theme's TOML file, and the files that it names."""

import base64
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from fairreport.errors import InputError, quoted, suggestion, visible
from fairreport.settings.annex import small_toml
from fairreport.settings.base import Record
from fairreport.themes.fonts import rebuilt
from fairreport.themes.record import Colors, Fonts, Paper, Part, Theme, color, encoded_logo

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
    if isinstance(given, Theme | ThemeFile):
        return ThemeFile(theme=given) if isinstance(given, Theme) else given
    content = small_toml(given)
    try:
        return _theme(content, Path(given).expanduser().absolute().parent)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(each for each in problem["loc"] if isinstance(each, str))
        reason = problem["msg"].removeprefix("Value error, ")
    except _SettingError as error:
        key, reason = error.args
    raise ValueError(f"{visible(key)}: {reason.removesuffix('.')}")


class _SettingError(Exception):
    """With the key and the reason."""


def _theme(content: dict[str, Any], folder: Path) -> ThemeFile:
    _check_keys(content)
    colors, fonts = (content.pop(name, {}) for name in ("colors", "fonts"))

    def beside(name: Any) -> Path:
        if not isinstance(name, str):
            raise ValueError("it should be a path, in quotes")
        path = folder / Path(name).expanduser()
        # Between double quotes, the \b of "fonts\brand.ttf" becomes a control character.
        if re.search(r"[\\\x00-\x1f]", name) and not path.exists():
            raise ValueError("there is no such path. Write / for each backslash")
        return path

    def faces(names: Any) -> list[str]:
        return [_font(beside(each)) for each in (names if isinstance(names, list) else [names])]

    for role in ("text", "heading"):
        fonts[role] = _taken(fonts, f"fonts.{role}", faces) or ()
    own = {
        "logo": _taken(content, "logo", lambda name: encoded_logo(beside(name))),
        "accent": _taken(colors, "colors.accent", color),
        "paper": _taken(content, "paper", lambda name: str(name).strip().lower()),
        "templates": _taken(content, "templates", lambda name: _templates(beside(name))),
    }
    theme = Theme.model_validate({**content, "colors": colors, "fonts": fonts})
    return ThemeFile.model_validate({**own, "theme": theme})


def _check_keys(content: dict[str, Any]) -> None:
    for section, known in _KEYS.items():
        values = content.get(section, {}) if section else content
        if not isinstance(values, dict):
            raise _SettingError(section, f"it should be a section that starts with [{section}]")
        for key in (each for each in values if each not in known):
            home = next((name for name, keys in _KEYS.items() if key in keys), None)
            if home is not None:
                place = f"under [{home}]" if home else "at the top, above any section"
                raise _SettingError(key, f"it belongs {place}")
            hint = suggestion(key, known) or f" The settings are {', '.join(known)}."
            raise _SettingError(key, f"there is no such setting.{hint}")


def _taken(values: dict[str, Any], key: str, read: Callable[[Any], T]) -> T | None:
    value = values.pop(key.rpartition(".")[2], None)
    try:
        return None if value is None else read(value)
    except (ValueError, InputError) as error:
        raise _SettingError(f"{key} = {quoted(value)}", str(error)) from None


def _font(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FONT)
    except OSError as error:
        raise ValueError(
            f"{quoted(path.name)} cannot be read ({error.strerror}). Give the path of a .ttf or "
            ".otf file, from the theme's folder"
        ) from None
    return base64.b64encode(rebuilt(content, "Theme").content).decode()


def _templates(folder: Path) -> Path:
    names = [f"{part}.typ" for part in get_args(Part)]
    if (folder / "certificate.typ").exists() or not any(
        (folder / name).is_file() for name in names
    ):
        raise ValueError(
            f"it should be a folder with any of {', '.join(names)}. "
            "The rest of a certificate cannot be overridden"
        )
    return folder

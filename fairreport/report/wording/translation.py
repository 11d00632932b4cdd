"""The language in use. Every word of a certificate is looked up here, in a whole message.

Text that goes into a slot is never read as a message. A whole number is written as the locale does.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from gettext import GNUTranslations
from pathlib import Path
from string import Formatter
from typing import Any

from babel import Locale
from babel.messages import Message, mofile, pofile
from babel.numbers import format_decimal

from fairreport.errors import InputError, listing, quoted, visible
from fairreport.settings.particulars import CATALOGS

_LANGUAGE = ContextVar("language", default="en")
_LABEL: ContextVar[Callable[[str], str] | None] = ContextVar("label", default=None)


@dataclass(frozen=True)
class Language:
    """A language's tag, its number and date formats, and its translations."""

    tag: str
    locale: Locale
    messages: GNUTranslations


def language() -> Language:
    """Return the language in use."""
    return _load_language(_LANGUAGE.get())


def catalog_files() -> dict[str, Path]:
    """Map the tag of each installed language to its .po file."""
    return {path.stem.replace("_", "-"): path for path in sorted(CATALOGS.glob("*.po"))}


def if_installed(name: str | None) -> str | None:
    """Return a language's tag if it is installed, or else None.

    A certificate in a language that only its issuer has must still open and verify.
    """
    return name if name in catalog_files() else None


@contextmanager
def use_language(name: str | None) -> Iterator[None]:
    """Write in the language of `catalogs/<name>.po`. None changes nothing."""
    name = name or _LANGUAGE.get()
    _load_language(name)
    token = _LANGUAGE.set(name)
    try:
        yield
    finally:
        _LANGUAGE.reset(token)


@cache
def _load_language(name: str) -> Language:
    """Load and check a language's catalog."""
    paths = catalog_files()
    if name not in paths:
        raise InputError(
            f"There is no language {quoted(name)} here, only {listing([*paths])}. "
            f"Put its .po file in {CATALOGS}."
        )
    try:
        catalog = pofile.read_po(io.BytesIO(paths[name].read_bytes()), abort_invalid=True)
    except (pofile.PoFileError, UnicodeDecodeError) as error:
        raise InputError(
            f"{paths[name]} is not a valid .po file in UTF-8: {visible(str(error))}. Correct it."
        ) from None
    for message in catalog:
        if message.id and not message.fuzzy and not _keeps_its_slots(message):
            raise InputError(
                f"In {paths[name].name}, the translation at line {message.lineno} has other slots "
                f"than {quoted(message.id)}. Keep each name in braces as it is."
            )
    compiled = io.BytesIO()
    mofile.write_mo(compiled, catalog)
    compiled.seek(0)
    return Language(name, catalog.locale or Locale.parse(name, sep="-"), GNUTranslations(compiled))


def _keeps_its_slots(message: Message) -> bool:
    """Tell whether a translation has its message's slots, without which it misstates a finding."""
    texts: Any = [*message.id, *(message.string or ())]
    if not message.pluralizable:
        texts = [message.id, message.string]
    slots = [{slot for _, slot, _, _ in Formatter().parse(text)} for text in texts if text]
    optional = {None, "count"} if message.pluralizable else {None}
    return all(slot ^ slots[0] <= optional for slot in slots)


def format_integer(number: int) -> str:
    """Write an integer with the locale's thousands separator."""
    return format_decimal(number, locale=language().locale)


@contextmanager
def label_settings(label: Callable[[str], str] | None) -> Iterator[None]:
    """Call each setting by this label, and not by its key and flag."""
    token = _LABEL.set(label)
    try:
        yield
    finally:
        _LABEL.reset(token)


class _Slots(dict[str, object]):
    """A message's slots, where {key_weight} names that setting and {flag_weight} adds its flag."""

    def __missing__(self, slot: str) -> str:
        form, _, name = slot.partition("_")
        if form not in ("key", "flag"):
            raise KeyError(slot)
        if label := _LABEL.get():
            return label(name)
        return name if form == "key" else f"{name} (--{name.replace('_', '-')})"


def _fill_slots(text: str, slots: dict[str, object]) -> str:
    written = {k: format_integer(v) if isinstance(v, int) else v for k, v in slots.items()}
    return text.format_map(_Slots(written))


def say(message: str, /, **slots: object) -> str:
    """Translate a message and fill its slots."""
    return _fill_slots(language().messages.gettext(message), slots)


def say_as(context: str, message: str, /, **slots: object) -> str:
    """Translate a short message whose meaning depends on its context, and fill its slots."""
    return _fill_slots(language().messages.pgettext(context, message), slots)


def say_count(one: str, many: str, /, count: int, **slots: object) -> str:
    """Translate a message in the plural form for `count`, and fill its slots."""
    return _fill_slots(language().messages.ngettext(one, many, count), {"count": count, **slots})


@dataclass(frozen=True)
class Phrase:
    """A message that is translated only when it is called with its slots."""

    message: str

    def __call__(self, **slots: object) -> str:
        return say(self.message, **slots)

    __str__ = __call__


@dataclass(frozen=True)
class Plural(Phrase):
    """A Phrase with a singular and a plural form, called with its count."""

    many: str

    def __call__(self, count: Any = 1, **slots: object) -> str:
        return say_count(self.message, self.many, count, **slots)


def join_sentences(*sentences: str) -> str:
    """Join sentences with spaces, skipping empty ones."""
    return " ".join(filter(None, sentences))

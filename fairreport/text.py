"""Normalizing names to plain words, and building patterns from lists of words."""

import re
import unicodedata


def plain(text: str) -> str:
    """Reduce text to lower-case words without accents: "Don’t know" gives "dont know"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    letters = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return " ".join(re.findall(r"[^\W\d_]+", letters))


def any_of(*patterns: str) -> str:
    """Build a regular expression that matches any of the alternatives in the patterns.

    Spaces separate the alternatives, and _ stands for a space within one.
    """
    return f"(?:{'|'.join(' '.join(patterns).split())})".replace("_", r"\x20")

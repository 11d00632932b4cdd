"""Names as plain words, and lists of words as patterns."""

import re
import unicodedata


def plain(text: str) -> str:
    """Lower-case words without accents, with single spaces. "Don’t know" gives "dont know"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    letters = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return " ".join(re.findall(r"[^\W\d_]+", letters))


def any_of(*patterns: str) -> str:
    """Spaces separate the alternatives, and _ stands for a space within one."""
    return f"(?:{'|'.join(' '.join(patterns).split())})".replace("_", r"\x20")

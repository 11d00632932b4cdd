"""Reading a decision or label column as favorable, unfavorable and missing."""

import re
from difflib import SequenceMatcher

import numpy as np
import polars as pl

from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.audit import UNFAVORABLE
from fairreport.settings.base import as_tuple
from fairreport.tables.clean.groups import (
    Grouping,
    Outcome,
    distinct_text,
    encode_values,
    group_key,
    lookalike_key,
    spelling,
)
from fairreport.tables.column import MISSING_WORDS, Column
from fairreport.tables.limits import MAX_OUTCOME_VALUES
from fairreport.tables.numbers import looks_like_number

_YES_FOR_NO = {"0": "1", "-1": "1", "false": "true", "no": "yes", "n": "y", "f": "t"}
YES, NO = frozenset(_YES_FOR_NO.values()), frozenset(_YES_FOR_NO)


def read_outcome(
    column: Column,
    favorable: str | tuple[str, ...] | None,
    setting: str,
    *,
    any_coding: bool = False,
) -> Outcome:
    """Code each value of a decision or label column as favorable, unfavorable or missing.

    `setting` is the name of the option that gives this column's favorable values. With
    `any_coding`, values other than yes and no need no favorable one, and none then counts so.
    """
    texts = distinct_text(column.distinct)
    if len(texts) > MAX_OUTCOME_VALUES:
        raise _not_an_outcome(column.name, texts.head(4).to_list(), len(texts), setting)
    column.refuse_formula_errors(texts)
    keys = {text: _value_key(text) for text in texts}
    asked = {_value_key(value): value for value in as_tuple(favorable)}
    seen = _outcome_keys(set(keys.values()), set(asked))
    shown = {key: spelling(text) for text, key in keys.items() if key in seen}
    if _are_scores(seen, bool(asked) or any_coding):
        raise _not_an_outcome(column.name, list(shown.values())[:4], len(seen), setting)
    if asked:
        good, stated = _match_favorable(column, keys, shown, asked, setting)
    elif _is_yes_or_no(seen):
        good = seen & YES
        stated = shown[min(good)] if good else _YES_FOR_NO[min(seen)] if seen else "1"
    elif any_coding:
        good, stated = set(), ""
    else:
        raise _unknown_coding(column, keys, shown, setting)
    codes = {text: int(key in good) for text, key in keys.items() if key in seen}
    values = encode_values(column.distinct, codes).astype(np.int8).take(column.places)
    if _is_yes_or_no(seen):
        return Outcome(values, stated)
    # Of several spellings, one is taken whatever the order of the rows.
    names = {key: min(spelling(text) for text in keys if keys[text] == key) for key in seen}
    order = sorted(seen)
    category_codes = {text: order.index(key) for text, key in keys.items() if key in seen}
    categories = Grouping(
        column.name,
        tuple(map(names.__getitem__, order)),
        encode_values(column.distinct, category_codes).take(column.places),
    )
    return Outcome(values, stated, categories)


def _is_yes_or_no(seen: set[str]) -> bool:
    # With 1, 0 and -1 together, one of the three may stand for "unknown".
    return seen <= YES | NO and not {"0", "-1"} <= seen


def _match_favorable(
    column: Column, keys: dict[str, str], shown: dict[str, str], asked: dict[str, str], setting: str
) -> tuple[set[str], str]:
    """Match the user's favorable values, and return their keys and the report's words for them.

    A value that is absent, or that has a near spelling in the column, is an error.
    """
    seen, wanted = set(shown), set(asked)
    yes_or_no = _is_yes_or_no(seen) and (wanted <= YES or wanted <= NO)
    good = seen & ((YES if wanted <= YES else NO) if yes_or_no else wanted)
    alike = {
        key: asked[wanted_key]
        for key in seen - good
        for wanted_key in wanted
        if _is_near_spelling(key, wanted_key)
    }
    alike = {} if yes_or_no else alike
    # A lone other value may mean that nobody was selected, and the certificate then names it.
    # It says nothing of a label's values, so there the favorable one must occur.
    worded = _is_yes_or_no(seen) and not all(map(str.isdigit, wanted))
    doubtful = alike or setting != "favorable" or worded
    if not good and (len(seen) > 1 or (seen and not yes_or_no and doubtful)):
        first = next(iter(asked.values()))
        raise InputError(
            f"The favorable value {quoted(first)} is nowhere in column {quoted(column.name)}, "
            f"which holds {listing(shown.values())}.{suggestion(first, shown.values())} "
            f"Give one of them as {option(setting)}."
        )
    if alike and (len(seen) > 2 or wanted - seen):
        raise column.refusal(
            column.values.cast(pl.String).is_in([t for t, k in keys.items() if k in alike]),
            f"looks like the favorable value {quoted(min(alike.values()))}, but would count as "
            "unfavorable. Spell the two alike, or give it a clearly different name.",
        )
    stated = ", ".join(map(spelling, asked.values()))
    others = [shown[key].removesuffix(".") for key in sorted(seen - good)]
    if not yes_or_no and others and (len(others) > len(good) or len(wanted) > 1):
        stated += f"{UNFAVORABLE}{', '.join(others)})"
    return good, stated


def _value_key(value: object) -> str:
    if group_key(value) in MISSING_WORDS:
        return group_key(value)
    return re.sub(r"^\+(?=\d)", "", lookalike_key(value))


def _is_near_spelling(key: str, asked: str) -> bool:
    """Tell whether one value is probably a typo of the other, unlike "grade a" and "grade b"."""
    if key != asked and {key, asked} <= YES - {"t"}:
        return True
    words, meant = key.split(), asked.split()
    differing = [pair for pair in zip(words, meant, strict=False) if pair[0] != pair[1]]
    if len(words) != len(meant) or len(differing) != 1:
        return False
    word, target = differing[0]
    # An opposite differs at the start, as "ineligible" does.
    if not (word + target).isalpha() or word[0] != target[0] or max(len(word), len(target)) < 3:
        return False
    return sorted(word) == sorted(target) or SequenceMatcher(None, word, target).ratio() >= 0.8


def _outcome_keys(keys: set[str], asked: set[str]) -> set[str]:
    """Return the keys that are outcomes. A word for missing is one where the coding needs it."""
    present = (keys - MISSING_WORDS) | (keys & asked)
    if "+" in keys | asked:
        present |= keys & {"-"}
    if len(present) == 1 and not present <= YES | NO:
        present |= keys & {"none"}
    return present


def _are_scores(seen: set[str], asked: bool) -> bool:
    """Tell whether the values are numbers that look like scores, and not like codes."""
    if len(seen) <= 2 or not all(map(looks_like_number, seen)):
        return False
    fractions = not all(key.lstrip("-").isdigit() for key in seen)
    return fractions or (not asked and len(seen) > 5)


def _not_an_outcome(name: str, examples: list[str], count: int, setting: str) -> InputError:
    advice = (
        f"If these are scores, give the column as {option('score', name)} "
        f"with a {option('threshold')}."
        if setting == "favorable"
        else f"A label is the true outcome, such as yes or no. Scores go in {option('score')}."
    )
    return InputError(
        f"Column {quoted(name)} holds {count:,} different values, such as {listing(examples)}, "
        f"so it is not an outcome. {advice}"
    )


def _unknown_coding(
    column: Column, keys: dict[str, str], shown: dict[str, str], setting: str
) -> InputError:
    strays = [text for text, key in keys.items() if key in shown and key not in YES | NO]
    advice = (
        f"The column holds {listing(shown.values())}. Say which value is good for the person, as "
        f"in {' or '.join(option(setting, value) for value in list(shown.values())[:3])}; "
        f"all others then count as unfavorable, unless they are given as {option('unknown')}."
    )
    if all(map(looks_like_number, shown)) and len(shown) != 2 and setting == "favorable":
        advice += f" For scores, use {option('score')} with a {option('threshold')}."
    if not strays:
        return InputError(f"Column {quoted(column.name)} is not coded as yes or no. {advice}")
    wrong = column.values.cast(pl.String).is_in(strays)
    return column.refusal(wrong, f"is neither yes nor no. {advice}")

"""The columns that each review could use, and those that it opens with."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl

from fairreport.notebook.panel.state import PanelState
from fairreport.tables.numbers import looks_like_number
from fairreport.tables.suggestions import ColumnPreview, preview_columns
from fairreport.text import plain

_ROWS_SEEN = 1000
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
_LONGEST_SPAN = 3650
"""In days. Dates over a longer time are more likely of births than of decisions."""
_FEWEST_IN_A_PERIOD, _MOST_PERIODS = 100, 12
_CONTRIBUTION = re.compile(r"\b(?:shap|contrib\w*)\b")
_PERIOD = re.compile(r"^(?:period|quarter|month|year)$")
Proposal = dict[str, Any] | None
"""A review's settings, or None if the table has nothing for it."""


def unused_columns(state: PanelState) -> list[str]:
    """List the columns without a role."""
    assert state.loaded
    table = state.loaded.checked_table()
    taken = set(map(table.position, state.record.columns.names))
    return list(dict.fromkeys(n for place, n in enumerate(table.columns) if place not in taken))


def _previews(state: PanelState) -> dict[str, ColumnPreview]:
    """Preview each column, once for each table."""
    assert state.loaded
    table = state.loaded.checked_table()
    if state.view_data.get("previews", [None])[0] is not table:
        state.view_data["previews"] = table, {seen.name: seen for seen in preview_columns(table)}
    previews: dict[str, ColumnPreview] = state.view_data["previews"][1]
    return previews


def _unused_previews(state: PanelState) -> list[ColumnPreview]:
    previews = _previews(state)
    return [previews[name] for name in unused_columns(state) if name in previews]


def numeric_columns(state: PanelState) -> list[str]:
    """List the numeric columns without a role, which may be scores or contributions."""
    previews = _unused_previews(state)
    return [column.name for column in previews if any(map(looks_like_number, column.values[:20]))]


def amount_columns(state: PanelState) -> list[str]:
    """List those of them that do not look like IDs or a yes or no."""
    table = state.table
    assert table
    head = table.preview(_ROWS_SEEN)

    def is_amount(name: str) -> bool:
        cells = head.to_series(table.position(name)).cast(str).str.strip_chars().drop_nulls()
        is_whole = len(cells) and cells.str.contains(r"^\d+(\.0+)?$").all()
        return not (is_whole and cells.n_unique() in (2, len(cells)))

    return list(filter(is_amount, numeric_columns(state)))


def _contributions(state: PanelState) -> Proposal:
    names = [name for name in numeric_columns(state) if _CONTRIBUTION.search(plain(name))]
    return {"contributions": names} if names else None


def _are_shares(column: ColumnPreview) -> bool:
    numbers = pl.Series(column.values, dtype=pl.String).cast(pl.Float64, strict=False)
    return column.holds_probabilities or (column.fractional and numbers.is_between(0, 1).all())


def _candidates(state: PanelState) -> Proposal:
    previews = _previews(state)
    score = previews.get(state.record.columns.score or "")

    def is_like_the_score(column: ColumnPreview) -> bool:
        if score and _are_shares(score):
            return _are_shares(column) and not column.is_weight
        return column.sounds_like("score")

    names = [name for name in amount_columns(state) if not _CONTRIBUTION.search(plain(name))]
    names = [name for name in names if is_like_the_score(previews[name])]
    return {"scores": names} if names else None


def _dates(state: PanelState, lengths: int, most_periods: float) -> Proposal:
    """Propose a column of dates, and the shortest of the first `lengths` that has enough people."""
    assert state.table
    for column in _unused_previews(state):
        if not column.values or not re.match(r"\d{4}-\d\d-\d\d", column.values[0]):
            continue
        (distinct,), _ = state.table.count_distinct([column.name])
        texts = distinct.values.cast(pl.String).str.slice(0, 10)
        days = texts.str.to_date("%Y-%m-%d", strict=False).drop_nulls().cast(pl.Int32).to_list()
        if days and 0 < (span := max(days) - min(days)) <= _LONGEST_SPAN:
            periods = min(most_periods, state.record.rows.used / _FEWEST_IN_A_PERIOD)
            offered = list(_DAYS)[:lengths]
            fitting = (length for length in offered if span / _DAYS[length] <= periods)
            return {"over": column.name, "every": next(fitting, offered[-1])}
    return None


def _periods(state: PanelState) -> Proposal:
    named = (
        {"over": column.name}
        for column in _unused_previews(state)
        if _PERIOD.match(plain(column.name)) and 1 < len(column.values) <= _MOST_PERIODS
    )
    return next(named, None) or _dates(state, len(_DAYS), _MOST_PERIODS)


PROPOSALS: dict[str, Callable[[PanelState], Proposal]] = {
    "compare": _candidates,
    "explain": _contributions,
    "trend": _periods,
    "scan": lambda _: {},
    "monitor": lambda state: _dates(state, 3, _LONGEST_SPAN),
}

"""Each person's rank, among everyone or on their own list, and who is at the top.

The keys that this adds to a Tally follow from its scores and lists, so no digest covers them.

| key | value |
|---|---|
| ahead | the rows on the list with a better score, or MISSING with no score |
| tied | the rows on the list with this score |
| behind | those with a worse score |
| places | with `top`, the number of places on the list |
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, option
from fairreport.records.findings import Caveat
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup
from fairreport.settings.top import share_of
from fairreport.stats.sample import Integers, Mask
from fairreport.tables.clean.filtering import filter_rows, holds_any
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.clean.lists import list_names
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.tables.tally.cleaning import clean_columns
from fairreport.tables.tally.design_rows import row_frame, with_weights
from fairreport.tables.tally.relative_scores import with_relative_scores

LIST = "ranked_within"
"""The key that numbers the lists from 0."""


def check_ranking(setup: Setup) -> None:
    """Refuse settings that contradict `top` or `ranked_within`."""
    policy, columns = setup.policy, setup.columns
    if policy.top and not columns.score:
        raise InputError(f"{option('top')} needs a {option('score')} column to rank people by.")
    for name in ("decision", "total"):
        if policy.top and getattr(columns, name):
            raise InputError(
                f"{option('top')} and {option(name)} both say who is selected. Leave one out."
            )
    if columns.ranked_within and policy.resolution:
        raise InputError(f"Ranks need exact scores. Leave out {option('resolution')}.")


def refuse_for_repair(setup: Setup) -> None:
    """Refuse the settings that audit something other than the score itself."""
    settings = dict(setup.columns) | dict(setup.policy)
    for name in ("top", "ranked_within", "relative_to"):
        if settings[name]:
            raise InputError(
                f"Repair moves the scores as they are, and cannot follow {option(name)}. Repair "
                "without it, and then audit the repaired scores with it."
            )


def count_rivals(every_row: Table, kept: Table, setup: Setup) -> Tally | None:
    """Count everyone on the audited lists, if `where` or a weight of 0 may leave some of them out.

    The cells have only a list, numbered as among the `kept` rows, and a score.
    """
    columns = setup.columns
    if not (columns.ranked_within and columns.score and (kept is not every_row or columns.weight)):
        return None
    audited = kept.select_flat([columns.ranked_within])
    if columns.weight:
        rows = row_frame(kept, setup, [("weight", columns.weight)])
        audited = with_weights(rows, columns.weight)[0].frame
    key = str(kept.position(columns.ranked_within))
    wanted = list_names(kept.collect(audited.select(key).unique()).to_series())
    values = every_row.collect(every_row.select_flat([columns.ranked_within]).unique()).to_series()
    values = values.sort()
    is_wanted = list_names(values).is_in(wanted.implode()).fill_null(False).to_numpy()
    on_lists = filter_rows(every_row, [int(key)], holds_any(every_row, values, is_wanted, key))
    table, _ = with_relative_scores(on_lists, setup)
    roles = [(role, name) for role in (LIST, "score", "count") for name in columns.names_of(role)]
    raw, counts = table.count_distinct([name for _, name in roles])
    named = [(role, column) for (role, _), column in zip(roles, raw, strict=True)]
    plain = replace(table, reading=table.reading.replace(bands=(), skip_last=0))
    return merge_cells(clean_columns(plain, named, counts, setup, 0))


def with_ranks(tally: Tally, policy: Policy, rivals: Tally | None = None) -> Tally:
    """Rank the merged cells, and with `top` add who is selected as the decision.

    They are ranked among the `rivals`, who include them, or else among themselves.
    """
    if tally.scores is None or not (policy.top or LIST in tally.keys):
        return tally
    keys = _rank(rivals or tally, policy)
    if rivals:
        own, theirs = (
            pl.DataFrame({LIST: cells.keys[LIST], "score": cells.keys["score"] + 0.0})
            for cells in (tally, rivals)
        )
        found = own.join(theirs.with_row_index(), own.columns, "left", maintain_order="left")
        keys = {name: values.take(found["index"].to_numpy()) for name, values in keys.items()}
    tally = tally.with_keys(**keys)
    if not policy.top:
        return tally
    count = int(tally.counts[tied_at_edge(tally)].sum())
    notes = (*tally.notes, *[Caveat(code="tied_at_edge", count=count)] * bool(count))
    return replace(tally, favorable={**tally.favorable, "decision": "top"}, notes=notes)


def _rank(tally: Tally, policy: Policy) -> dict[str, NDArray[Any]]:
    """Compute the keys for merged cells, which are in score order with the missing last."""
    size, scored = len(tally.counts), int(tally.keys["score"].searchsorted(np.nan))
    lists = tally.keys.get(LIST, np.zeros(size, dtype=np.int32))[:scored]
    lengths = np.bincount(lists, tally.counts[:scored]).astype(np.int64)
    best_first = slice(None, None, 1 if policy.lower_is_better else -1)
    # With its position packed beside it, a list sorts far faster than by a stable argsort.
    packed = np.sort(lists[best_first].astype(np.int64) << 32 | np.arange(scored))
    order, on_list = np.arange(scored)[best_first][packed & 2**32 - 1], packed >> 32
    scores = tally.keys["score"].take(order)
    before = np.append(0, tally.counts.take(order).cumsum())
    of_ties = np.flatnonzero((np.diff(on_list, prepend=-1) != 0) | (scores != np.roll(scores, 1)))
    ahead, tied = np.empty((2, scored), dtype=np.int64)
    tie_start, tied[order] = _spans(before, of_ties)
    ahead[order] = tie_start - (lengths.cumsum() - lengths).take(on_list)
    behind = lengths.take(lists) - ahead - tied
    keys: dict[str, NDArray[Any]] = {"ahead": ahead, "tied": tied, "behind": behind}
    if policy.top:
        keys["places"] = _places(policy.top, lengths).take(lists)
        keys["decision"] = (ahead < keys["places"]).astype(np.int8)
    unscored = 0, size - scored
    return {name: np.pad(key, unscored, constant_values=MISSING) for name, key in keys.items()}


def tied_at_edge(tally: Tally) -> Mask:
    """Mark the cells of people who share a score, and for only some of whom there is a place."""
    ahead, tied, places = (tally.keys[name] for name in ("ahead", "tied", "places"))
    return np.asarray((ahead < places) & (places < ahead + tied))


def _spans(before: Integers, starts: NDArray[np.intp]) -> tuple[Integers, Integers]:
    """Return for each cell the rows before its run of cells, and the rows in that run."""
    edges = np.append(starts, len(before) - 1)
    return before[starts].repeat(np.diff(edges)), np.diff(before[edges]).repeat(np.diff(edges))


def _places(top: int | str, lengths: Integers) -> Integers:
    """Return the number of places on lists of these lengths. A share is rounded up."""
    if isinstance(top, int):
        return np.minimum(lengths, top)
    distinct, kinds = np.unique(lengths, return_inverse=True)
    places = np.array([math.ceil(share_of(top) * n) for n in distinct.tolist()], dtype=np.int64)
    return places[kinds]

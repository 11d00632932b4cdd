"""Sorting a Tally's cells, and joining those that are equal."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.data.clean.codes import MISSING, Grouping
from fairreport.data.tally.bins import dense_ranks, run_starts
from fairreport.data.tally.cells import DETAIL, Tally
from fairreport.data.tally.digest import digest
from fairreport.records.base import name_key
from fairreport.records.settings.policy import FEWEST_SHOWN
from fairreport.stats.sorting import rising
from fairreport.threads import meanwhile

# Each is two bits or more that a record does not tell.
_MANY_SCORES = 32


def merged(cells: Tally) -> Tally:
    kept = _joined(cells)
    coarse = cache(lambda: _without_detail(kept))
    hashed = meanwhile(lambda: _digest(coarse()), len(kept.counts))
    safely = cache(lambda: (None if _has_many_scores(kept) else _of_sizes(coarse())) or hashed())
    return replace(kept, hashed=hashed, safely_hashed=safely)


def _joined(cells: Tally) -> Tally:
    firsts, sums = _distinct(cells)
    return replace(replace(cells, sums={}).taken(firsts), sums=sums)


def _without_detail(kept: Tally) -> Tally:
    keys, sums = (
        {name: values for name, values in named.items() if not name.startswith(DETAIL)}
        for named in (kept.keys, kept.sums)
    )
    if kept.controls or sums.keys() != {"count"}:
        keys.pop("category", None)  # Digests under a design have never covered it.
    coarse, scores = replace(kept, keys=keys, sums=sums), kept.scores
    untied = scores is not None and (scores[1:] > scores[:-1]).all()
    return coarse if untied or len(keys) == len(kept.keys) else _joined(coarse)


def _has_many_scores(kept: Tally) -> bool:
    scores = kept.scores
    return bool(scores is not None and np.count_nonzero(scores[1:] > scores[:-1]) >= _MANY_SCORES)


def _of_sizes(kept: Tally) -> str | None:
    """Hash the groups' sizes, if some cell is small and the whole table could be guessed."""
    scores, people = kept.scores, kept.sums.get("people", kept.counts)
    if kept.applicants:  # The sizes at a later stage are the outcomes of the one before.
        return kept.applicants.digest
    if not kept.keys or people.min(initial=FEWEST_SHOWN) >= FEWEST_SHOWN:
        return None
    sizes = merged(Tally(kept.attributes, {}, kept.sums))
    # A record gives each group's mean, but no count in its histogram.
    if scores is not None and len(people) - 3 * len(sizes.counts) >= 2 * _MANY_SCORES:
        return None
    return sizes.digest


def _digest(kept: Tally) -> str:
    by_name = tuple(map(_in_name_order, kept.attributes))
    if by_name == kept.attributes:
        return digest(kept)
    # Bands stand in numeric order, but the digest always orders groups by name.
    renamed, scores = replace(kept, attributes=by_name), kept.scores
    # Groups only break ties between scores, so without ties the cells are in order already.
    untied = scores is not None and (scores[1:] > scores[:-1]).all()
    return digest(renamed) if untied else merged(renamed).digest


def in_order(cells: Tally) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The Tally's order, and along it a rank that equal cells share."""
    keys: list[NDArray[Any]] = [attribute.codes for attribute in cells.attributes]
    roles = sorted(cells.keys.keys() - {"score"}, key=lambda role: (role.startswith(DETAIL), role))
    keys += (cells.keys[role] for role in roles)
    order, rank = _by_score(cells)
    for key in keys if (rank[-1:] + 1 < len(rank)).any() else ():  # Only ties need more.
        span = int(key.max()) + 2
        if int(rank.max()) * span >= 2**62:
            rank = dense_ranks(rank)
        rank *= span
        rank += key.take(order)
        rank += 1
    if (rank[1:] < rank[:-1]).any():
        # The ranks are already in score order, which a stable sort turns to its advantage.
        within = np.argsort(rank, kind="stable")
        order = order[within]
        rank = rank[within]
    return order, rank


def _distinct(cells: Tally) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
    """One cell of each kind that has people, in the Tally's order, and the sums of that kind."""
    order, rank = in_order(cells)
    starts, sums = run_starts(rank), dict(cells.sums)
    if (order[1:] < order[:-1]).any():
        sums = {role: each.take(order, axis=0) for role, each in sums.items()}
    if len(starts) < len(order):
        order = order[starts]
        sums = {role: np.add.reduceat(each, starts, axis=0) for role, each in sums.items()}
    if sums["count"].all():
        return order, sums
    peopled = sums["count"] > 0
    return order[peopled], {role: each[peopled] for role, each in sums.items()}


def _by_score(cells: Tally) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The order of the scores, and along it a rank that equal scores share."""
    rank = np.zeros(len(cells.counts), dtype=np.int64)
    if cells.scores is None:
        return np.arange(len(rank)), rank
    # Infinity sorts last and, unlike NaN, equals itself.
    order, scores = rising(np.where(np.isnan(cells.scores), np.inf, cells.scores))
    np.cumsum(scores[1:] != scores[:-1], out=rank[1:])
    return order, rank


def _in_name_order(attribute: Grouping) -> Grouping:
    groups = tuple(sorted(attribute.groups, key=name_key))
    if groups == attribute.groups:
        return attribute
    codes = np.array([*map(groups.index, attribute.groups), MISSING], dtype=np.int32)
    return Grouping(attribute.name, groups, codes[attribute.codes])

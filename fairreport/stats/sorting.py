"""Scores in rising order, with the places that they came from."""

import numpy as np
from numpy.typing import NDArray

from fairreport.stats.sample import Floats


def rising(scores: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The order, and the scores along it. None may be NaN."""
    # Rounded scores arrive nearly in order, and only the stable sort is then linear.
    nearly_sorted = np.count_nonzero(scores[1:] < scores[:-1]) < len(scores) // 100
    order = np.argsort(scores, kind="stable") if nearly_sorted else _rough_order(scores)
    scores = scores.take(order)
    if (scores[1:] < scores[:-1]).any():
        within = np.argsort(scores, kind="stable")
        order, scores = order.take(within), scores.take(within)
    return order, scores


def _rough_order(scores: Floats) -> NDArray[np.intp]:
    """The index takes the place of the last digits, since sort is far faster than argsort."""
    index_bits = (1 << len(scores).bit_length()) - 1
    keys = scores.view(np.int64) & ~index_bits
    np.bitwise_xor(keys, (2**63 - 1) & ~index_bits, out=keys, where=keys < 0)
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= index_bits
    return keys

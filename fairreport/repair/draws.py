"""Random numbers that follow from a seed and a row's content, not its place in a batch.

A generator restarted for each batch would give everyone who is scored alone the same draw.
Saved repairs rely on these numbers, so they must never change.
"""

import numpy as np
from numpy.typing import NDArray

from fairreport.stats.sample import Floats, Indices

Words = NDArray[np.uint64]


class Draws:
    """Reproducible random numbers for each row, from a hash of its group and values."""

    def __init__(self, seed: int, codes: Indices, values: Floats) -> None:
        keys = _splitmix(_splitmix(np.array([seed], dtype=np.uint64)) ^ codes.astype(np.uint64))
        for column in values.T:
            # Zero and NaN each have several bit patterns.
            keys = _splitmix(
                keys ^ np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
            )
        self._keys = _splitmix(keys ^ _earlier_copies(keys))

    def uniform(self, stream: int) -> Floats:
        """Draw a number in [0, 1) for each row. Streams are independent of each other."""
        return np.asarray((_splitmix(self._keys ^ np.uint64(stream)) >> np.uint64(11)) / 2**53)


def _splitmix(words: Words) -> Words:
    """Hash words by one step of SplitMix64."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))


def _earlier_copies(keys: Words) -> Words:
    """Count the identical rows before each row, so that copies draw differently."""
    copies = np.zeros_like(keys)
    ordered = np.sort(keys)
    repeats = ordered[1:] == ordered[:-1]
    if repeats.any():
        places = np.arange(1, len(keys))
        firsts = np.maximum.accumulate(np.where(repeats, 0, places))
        copies[np.argsort(keys, kind="stable")[1:]] = places - firsts
    return copies

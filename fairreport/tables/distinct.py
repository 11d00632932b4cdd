"""Numbering the distinct rows of a frame."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.stats.sample import Indices

# Multiplying by an odd number keeps different hashes different, and sends them to other slots.
_REHASH = np.uint64(0x9E3779B97F4A7C15)


def factorize(frame: pl.DataFrame) -> tuple[Indices, Indices]:
    """Return where each distinct row first stands, and each row's place among those.

    Rows are told apart by a hash of 64 bits, which two of them hardly ever share.
    """
    earliest = _first_equal(frame.hash_rows().to_numpy())
    firsts = np.flatnonzero(earliest == np.arange(len(earliest)))
    numbers = np.empty(len(earliest), dtype=np.intp)
    numbers[firsts] = np.arange(len(firsts))
    return firsts, numbers.take(earliest)


def _first_equal(hashes: NDArray[np.uint64]) -> Indices:
    """Return for each hash the index of the first that equals it.

    A slot of a hash table keeps the first hash that falls into it, and the others try again.
    polars takes two to four times as long to group them.
    """
    size, bits = len(hashes), len(hashes).bit_length() + 1
    slots = (hashes >> np.uint64(64 - bits)).view(np.int64)
    table = np.full(1 << bits, size, dtype=np.uint32)
    np.minimum.at(table, slots, np.arange(size, dtype=np.uint32))
    earliest = table.take(slots).astype(np.intp)
    if len(displaced := np.flatnonzero(hashes.take(earliest) != hashes)):
        earliest[displaced] = displaced[_first_equal(hashes[displaced] * _REHASH)]
    return earliest

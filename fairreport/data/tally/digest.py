"""The data's digest. Certificates carry it, so version 1 of this byte form never changes."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from fairreport.data.tally.cells import Tally
from fairreport.records.base import name_key

_VERSION = b"fairreport tally 1\n"
_MISSING_SCORE = 0x7FF8000000000000  # NaN has many bit patterns, and this is the one that is hashed
_BLOCK = 2**16
_SHORT = 1024  # Short sums gather no error.
_GOLDEN = 0.6180339887498949


def digest(tally: Tally) -> str:
    """Hash cells that are merged and in the Tally's order. docs/inputs.md gives the layout."""
    attributes, counts, scores = tally.attributes, tally.counts, tally.scores
    hashed = hashlib.sha256(_VERSION + _integer(len(counts)) + _integer(len(attributes)))
    for attribute in attributes:
        hashed.update(_integer(len(attribute.groups)))
        for group in attribute.groups:
            key = name_key(group).encode()
            hashed.update(_integer(len(key)) + key)
        hashed.update(attribute.codes.astype("<i4", order="C", copy=False).data)
    hashed.update(_integer(scores is not None))
    if scores is not None:
        for start in range(0, len(scores), _BLOCK):
            block = scores[start : start + _BLOCK] + 0.0
            bits = np.where(np.isnan(block), _MISSING_SCORE, block.view(np.int64))
            hashed.update(bits.astype("<i8", copy=False).data)
    for outcome in (tally.decisions, tally.labels):
        hashed.update(_integer(outcome is not None))
        if outcome is not None:
            hashed.update(outcome.values.astype("i1").data)
    hashed.update(counts.astype("<i8", order="C", copy=False).data)
    for role in sorted(tally.keys.keys() - {"score", "decision", "label"}):
        hashed.update(role.encode() + tally.keys[role].astype("<i8").tobytes())
    if roles := sorted(tally.sums.keys() - {"count"}):
        turns = np.arange(1, len(counts) + 1) * _GOLDEN
        mixed = 1 + (turns - np.floor(turns))  # The same bits as `% 1`, which is far slower.
        for role in roles:
            hashed.update(role.encode() + _checksum(tally.sums[role], mixed))
    return f"sha256:{hashed.hexdigest()}"


def _checksum(sums: NDArray[np.float64], mixed: NDArray[np.float64]) -> bytes:
    """A sum's last digits depend on the order of its rows, so the sums are not hashed whole."""
    columns, starts = sums.reshape(len(sums), -1), range(0, len(sums), _SHORT)
    parts = [np.einsum("i,ij", mixed[at : at + _SHORT], columns[at : at + _SHORT]) for at in starts]
    return " ".join(f"{math.fsum(each):.9e}" for each in np.transpose(parts)).encode()


def _integer(value: int) -> bytes:
    return int(value).to_bytes(8, "little")

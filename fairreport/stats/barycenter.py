"""The Wasserstein barycenter of groups on the line, and each group's map onto it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fairreport.stats.sample import Floats, Integers, Sample

RepairMethod = Literal["geometric", "random"]


class Barycenter:
    """The Wasserstein barycenter B⁻¹ = Σ π_s·F_s⁻¹, where π_s is group s's share of the people."""

    def __init__(self, groups: Sequence[Sample], shares: Sequence[float] = ()) -> None:
        self.groups = tuple(groups)
        people = sum(group.size for group in groups)
        self.shares = tuple(shares or (group.size / people for group in groups))

    def quantile(self, levels: Floats) -> Floats:
        parts = zip(self.shares, self.groups, strict=True)
        total = sum(share * group.quantile(levels) for share, group in parts)
        # Rounding in the sum must not carry a score past the end of its range.
        low = min(group.values[0] for group in self.groups)
        return np.asarray(np.clip(total, low, max(group.values[-1] for group in self.groups)))

    def targets(self, group: int, values: Floats, draws: Floats | None = None) -> Floats:
        """Map a group's values onto the barycenter, by T_s = B⁻¹∘F_s. None may be NaN.

        A value that several fitted people share spans their ranks. `draws`, uniform on [0, 1),
        pick a rank within that span, and without them the middle one is taken. Between fitted
        values the map is linear, and beyond them it is flat.
        """
        sample = self.groups[group]
        # Looking values up in order is several times quicker.
        order = np.argsort(values)
        ordered = values[order]
        below, through = np.asarray(sample.count_below(ordered)), sample.count_at_most(ordered)
        tied = through - below
        within = 0.5 if draws is None else np.where(tied > 1, 1 - draws[order], 0.5)
        mapped = self.quantile((below + within * tied) / sample.size)
        if (unseen := tied == 0).any():
            mapped[unseen] = self._between(
                sample, ordered[unseen], below[unseen], draws is not None
            )
        result = np.empty_like(mapped)
        result[order] = mapped
        return result

    def _between(self, sample: Sample, values: Floats, below: Integers, split_ties: bool) -> Floats:
        """Interpolate the map at values that no fitted person has."""
        ranks = np.clip(below - 0.5, 0.5, None), np.clip(below + 0.5, None, sample.size - 0.5)
        left, right = (sample.quantile(rank / sample.size) for rank in ranks)
        if not split_ties:
            ranks = (_middle_rank(sample, left), _middle_rank(sample, right))
        start, end = (self.quantile(rank / sample.size) for rank in ranks)
        along = np.divide(values - left, right - left, np.zeros_like(values), where=right > left)
        return np.asarray(np.clip(start + along * (end - start), start, end))


def _middle_rank(sample: Sample, values: Floats) -> Floats:
    return np.asarray((sample.count_below(values) + sample.count_at_most(values)) / 2)


def partly_repaired(
    values: Floats, targets: Floats, amount: float, method: RepairMethod, draws: Floats
) -> Floats:
    """Move values toward their targets by an amount from 0 to 1.

    Geometric repair moves everyone part of the way. Random repair moves some all the way.
    """
    if method == "random":
        return np.where(draws < amount, targets, values)
    moved = (1 - amount) * values + amount * targets
    return np.asarray(np.clip(moved, np.minimum(values, targets), np.maximum(values, targets)))

"""Repair of each feature on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairreport.repair.draws import Draws
from fairreport.stats.barycenter import Barycenter
from fairreport.stats.sample import Floats, Indices, Sample


@dataclass(frozen=True, eq=False)
class MarginalMaps:
    """A fitted barycenter for each feature."""

    barycenters: tuple[Barycenter, ...]

    @classmethod
    def fitted(cls, groups: Sequence[Floats]) -> "MarginalMaps":
        features = zip(*(rows.T for rows in groups), strict=True)
        return cls(
            tuple(Barycenter([_sample(values) for values in feature]) for feature in features)
        )

    def targets(self, codes: Indices, values: Floats, draws: Draws | None) -> Floats:
        """Return where full repair takes each value. A missing one stays missing."""
        targets = values.copy()
        members = [(int(code), np.flatnonzero(codes == code)) for code in np.unique(codes)]
        for feature, barycenter in enumerate(self.barycenters):
            column = values[:, feature]
            ranks = draws.uniform(1 + feature) if draws else None
            for code, everyone in members:
                rows = everyone[~np.isnan(column[everyone])]
                group_ranks = None if ranks is None else ranks[rows]
                targets[rows, feature] = barycenter.targets(code, column[rows], group_ranks)
        return targets


def _sample(values: Floats) -> Sample:
    return Sample.from_sorted(*np.unique(values[~np.isnan(values)], return_counts=True))

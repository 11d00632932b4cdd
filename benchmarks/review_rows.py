"""The rows that a review works on, made directly since reading a table would take most time."""

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.population import Population
from fairreport.review.people import Rows
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import Grouping
from fairreport.tables.tally.cells import Tally


def rows_of(
    groups: np.ndarray, weights: np.ndarray, persons: np.ndarray, labels: np.ndarray | None = None
) -> tuple[Rows, list[Cohort]]:
    """Return the rows, and those of each group."""
    whole, counts = np.bincount(persons, weights)[persons], np.bincount(persons)[persons]
    sums = {"count": np.ones(len(groups), dtype=np.int64), "people": 1 / counts}
    sums |= {"weight": weights, "square": weights * whole, "cube": weights * whole**2}
    keys = {"score": np.zeros(len(groups)), "unit": persons}
    keys |= ({"person": persons} if counts.max() > 1 else {}) | {"label": labels}
    names = tuple(map(str, range(groups.max() + 1)))
    tally = Tally((Grouping("group", names, groups),), {}, sums, {"label": "1"}).with_keys(**keys)
    rows = Rows(None, Setup(), Population(tally))
    return rows, list(rows.population.partitions(rows.setup.policy)[0].cohorts)

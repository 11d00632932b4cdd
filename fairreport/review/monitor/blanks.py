"""The check that the latest periods still have the values which the baseline had."""

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.errors import InputError, quoted
from fairreport.review.monitor.record import MonitorRecord
from fairreport.settings.columns import Columns
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.tally.cells import Tally

# Chance alone hardly ever gives under a quarter of this many expected values.
_FEWEST_EXPECTED, _LEAST_SHARE = 40, 0.25


def check_blanks(tally: Tally, columns: Columns, record: MonitorRecord) -> None:
    """Refuse data in which a column has gone blank, since no alarm could then be raised."""
    everyone, baseline = Cohort(tally, np.arange(len(tally.counts))), record.baseline.periods
    known = {attribute.name: attribute.codes != MISSING for attribute in tally.attributes}
    roles = ((role, getattr(columns, role)) for role in ("score", "decision"))
    known |= {name: everyone.has(role) for role, name in roles if name}
    rows = np.bincount(tally.keys["period"], tally.counts, record.periods)
    for name, has_value in known.items():
        held = np.bincount(tally.keys["period"], tally.counts * has_value, record.periods)
        usual = held[:baseline].sum() / rows[:baseline].sum()
        # From each period after the baseline to the latest.
        seen, total = (counts[: baseline - 1 : -1].cumsum()[::-1] for counts in (held, rows))
        lost = (usual * total >= _FEWEST_EXPECTED) & (seen < _LEAST_SHARE * usual * total)
        if name == columns.decision:  # The latest decisions may be pending.
            lost[-baseline:] = False
        if lost.any():
            start = int(np.where(lost, usual * total / 2 - seen, -1).argmax())
            raise InputError(
                f"Column {quoted(name)} has a known value in {seen[start] / total[start]:.0%} of "
                f"the rows since {record.name(baseline + start)}, against {usual:.0%} in the "
                "baseline, so a gap there could not be seen. Mend the export, and run again."
            )

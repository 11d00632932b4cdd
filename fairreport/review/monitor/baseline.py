"""The baseline's digest, and the check that it is still that of the last run."""

from dataclasses import replace

import numpy as np

from fairreport.errors import InputError
from fairreport.review.monitor.record import Baseline, MonitorRecord
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.tally.cells import Tally, merge_cells


def describe_baseline(tally: Tally, periods: int) -> Baseline:
    """Hash the baseline's cells, leaving out whatever later rows could change."""
    # Later rows move the bands of a control, and add to the sums of a person's rows.
    attributes = tuple(
        map(_present, tally.attributes[: len(tally.attributes) - len(tally.controls)])
    )
    keys = {
        role: tally.keys[role]
        for role in ("score", "decision", "label", "actual")
        if role in tally.keys
    }
    sums = {
        name: tally.sums[name] for name in ("count", "weight", "memberships") if name in tally.sums
    }
    cells = Tally(attributes, keys, sums, tally.favorable)
    return Baseline(
        periods=periods,
        rows=int(tally.counts.sum()),
        digest=merge_cells(cells).safe_digest,
        digest_without_scores=merge_cells(cells.with_keys(score=None, actual=None)).safe_digest,
        resolution=tally.resolution,
    )


def _present(attribute: Grouping) -> Grouping:
    """Drop the groups that have no cell."""
    if attribute.probable:
        return attribute
    used = np.bincount(attribute.codes - MISSING, minlength=len(attribute.groups) + 1)[1:] > 0
    groups = tuple(group for group, kept in zip(attribute.groups, used, strict=True) if kept)
    codes = np.append(used.cumsum() - 1, MISSING).astype(np.int32)
    return replace(attribute, groups=groups, codes=codes[attribute.codes])


def rewritten_alarms(last: MonitorRecord, record: MonitorRecord) -> str:
    """Say so if the periods that the last run looked at now give other alarms."""
    then, now = (run.alarms_before(last.periods) for run in (last, record))
    if then == now:
        return ""
    return (
        f"The rows up to {last.name(last.periods - 1)} or the settings have changed since the last "
        f"run. Of the alarms until then, {len(then - now)} are gone and {len(now - then)} are new. "
        "Check that the change was meant."
    )


def check_baseline(last: MonitorRecord, record: MonitorRecord, way_out: str) -> None:
    """Refuse a baseline other than the last run's. `way_out` says how to accept the new one."""
    old, new = last.baseline, record.baseline
    spans = [f"{run.name(0)} to {run.name(run.baseline.periods - 1)}" for run in (last, record)]
    if old.digest is None:
        return
    if spans[0] != spans[1]:
        change = f"It ran from {spans[0]}, and now runs from {spans[1]}."
    elif old.rows != new.rows:
        change = f"From {spans[0]} there were {old.rows:,} rows, and now there are {new.rows:,}."
    elif old.digest_without_scores != new.digest_without_scores or (
        old.resolution == new.resolution and old.digest != new.digest
    ):
        change = (
            f"Its {old.rows:,} rows, from {spans[0]}, now hold other values or are read otherwise."
        )
    else:
        return
    raise InputError(
        f"The baseline has changed since the last run. {change} A new baseline can hide a gap that "
        f"has moved. Restore the old rows and settings, or to accept the new baseline, {way_out}."
    )

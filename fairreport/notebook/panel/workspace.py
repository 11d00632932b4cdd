"""The data, kept read and sorted, so that a moved limit repeats as little work as it can."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from fairreport.data.clean.unknowns import vouched_for
from fairreport.data.read.opening import open_table
from fairreport.data.table import Table
from fairreport.data.vocabulary import NO_ANSWER
from fairreport.engine.checks.table import checked_tally
from fairreport.engine.run import Analysis
from fairreport.errors import InputError, option, quoted
from fairreport.notebook.panel.sources import Source
from fairreport.output.inputs import Input
from fairreport.records.base import as_text
from fairreport.records.names.matching import plain
from fairreport.records.settings.policy import MARKS
from fairreport.records.settings.reading import Reading
from fairreport.records.settings.setup import Setup

_MOST_VALUES, _ENDS = 300, 3
# Any other setting, such as one that is added later, has the data counted again.
_ONLY_JUDGING = {
    *("max_distance", "min_impact_ratio", "threshold", "score_range", "alpha", "p", "method"),
    *("reference", "reference_rule", "exclude", "intersections"),
    *("lower_is_better", "dismiss", "selection_tests", "every_cutoff", "what_if_repair", *MARKS),
}


def _counting_key(setup: Setup, analysis: Analysis) -> object:
    policy = setup.policy
    # Naming a reference such as Unknown makes it a group.
    real = {key for name in setup.columns.group for key in vouched_for(name, policy)}
    meanings = {name: value for name, value in policy if name not in _ONLY_JUDGING}
    unknown = {each for each in real if NO_ANSWER.fullmatch(plain(each))}
    by_row = policy.what_if_repair and bool(setup.columns.designs)
    key = setup.columns, setup.reading, meanings, unknown, setup.exact_medians, by_row
    # Rounding spares the scores near the cutoff, and stays inside the range.
    return (key, policy.threshold, policy.score_range) if analysis.pooled.tally.resolution else key


def _stamp(source: Source) -> object:
    with suppress(OSError, ValueError):
        if source.path and source.path.is_file():
            return source.path.stat().st_size, source.path.stat().st_mtime_ns
    return None


class Workspace:
    def __init__(self, source: Source) -> None:
        self.source, self._stamp = source, _stamp(source)
        self.table: Table | None = None
        self._reading: Reading | None = None
        self._analyses: dict[str | None, tuple[object, Analysis]] = {}
        self._values: dict[str, dict[str, int]] = {}

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*self.source.inputs, *self.table.paths) if self.table else ()

    def opened(self, setup: Setup) -> Table:
        if self.table is None or self._reading != setup.reading:
            self.table, self._values = None, {}
            self._check_unchanged()
            table = open_table(self.source.data, setup.reading, setup.columns.names)
            if table is self.source.data:  # An estimator scored it, under the first options.
                table = replace(table, reading=setup.reading)
            self.table, self._reading = table, setup.reading
        return self.table

    def analysis(self, setup: Setup) -> Analysis:
        """The data are counted again only when a setting that the counts depend on has changed."""
        stage = setup.columns.decision if setup.columns.stage else None
        kept = self._analyses.get(stage)
        if kept is None or kept[0] != _counting_key(setup, kept[1]):
            self._check_unchanged()
            analysis = Analysis(checked_tally(self.opened(setup), setup), setup)
            kept = self._analyses[stage] = _counting_key(setup, analysis), analysis
        return kept[1]

    def unchanged(self) -> Table:
        """The open table, for work that reads its rows again."""
        assert self.table
        self._check_unchanged()
        return self.table

    def _check_unchanged(self) -> None:
        """Other rows must not slip in under the old ones' period and history."""
        if _stamp(self.source) != self._stamp:
            raise InputError(
                f"{quoted(self.source.title)} has changed since it was opened. "
                f"Open it again under {option('path')}."
            )

    def values(self, name: str) -> dict[str, int]:
        """A column's commonest and extreme values in order, each with its rows. "" is empty."""
        if self.table and name not in self._values:
            (column,), rows = self.table.counted([name])
            cells = column.values.rename("value").to_frame().with_columns(rows=rows)
            common = cells.sort("rows", "value", descending=True).head(_MOST_VALUES)
            # A code such as -999 lies at an end, and may be as rare as any score.
            number = pl.col("value").cast(pl.String).str.strip_chars().cast(float, strict=False)
            ranked = cells.filter(number.is_finite()).sort(number)
            common = pl.concat([common, ranked.head(_ENDS), ranked.tail(_ENDS)]).unique("value")
            found = self._values[name] = {}
            for value, count in common.sort("value", nulls_last=True).iter_rows():
                text = "" if value is None else as_text(value).strip()
                found[text] = found.get(text, 0) + count
        return self._values.get(name, {})

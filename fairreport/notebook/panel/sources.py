"""Where the panel's data come from, kept read and sorted so that a moved limit is quick."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from fairreport.datasets import load_adult
from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.run import Analysis
from fairreport.errors import InputError, option, quoted
from fairreport.output.inputs import Input, sources
from fairreport.settings.base import as_text
from fairreport.settings.policy import MARKS
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.unknowns import vouched_for
from fairreport.tables.read.opening import open_table
from fairreport.tables.read.workbooks import sheet_names
from fairreport.tables.table import Table
from fairreport.tables.vocabulary import NO_ANSWER
from fairreport.text import plain

LARGEST_UPLOAD = 1_000_000_000
EXAMPLE = "example"

_MOST_VALUES, _ENDS = 300, 3
# Any other setting, such as one that is added later, has the data counted again.
_ONLY_JUDGING = {
    *("max_distance", "min_impact_ratio", "threshold", "score_range", "alpha", "p", "method"),
    *("reference", "reference_rule", "exclude", "intersections"),
    *("lower_is_better", "dismiss", "selection_tests", "every_cutoff", "what_if_repair", *MARKS),
}


@dataclass(frozen=True, eq=False)
class Source:
    data: Any
    title: str
    key: Hashable
    """The same for the same data, so that loading them again forgets no verdict."""
    path: Path | None = None
    uploaded: bool = False
    inputs: tuple[Input, ...] = ()
    """The folder or glob that the data come from, if any."""

    @classmethod
    def of(cls, data: Any, name: str = "Your table") -> "Source":
        if not isinstance(data, str | os.PathLike):
            return cls(data, name, id(data))
        path = Path(os.path.expanduser(data)).absolute()  # noqa: PTH111
        return cls(os.fspath(data), path.name, _file_key(path), path, inputs=sources(path))

    @classmethod
    def upload(cls, path: Path) -> "Source":
        """Messages call it by its own name, and not by the place of the copy."""
        file = io.BytesIO(path.read_bytes())
        file.name = path.name
        return cls(file, path.name, _file_key(path), path, uploaded=True)

    @classmethod
    def example(cls) -> "Source":
        return cls(load_adult(), "The Adult example", EXAMPLE)

    @cached_property
    def sheets(self) -> tuple[str, ...]:
        return sheet_names(self.path) if self.path else ()


def _file_key(path: Path) -> Hashable:
    """A folder or a very large file counts as new data each time that it is loaded."""
    with suppress(OSError, ValueError):  # Reading it will say what is wrong.
        if path.is_file() and path.stat().st_size <= LARGEST_UPLOAD:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return object()


class Shelf:
    """A private temporary folder, which goes when the panel does."""

    def __init__(self) -> None:
        self._arriving: Path | None = None

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="fairreport-")

    def new_path(self, name: str) -> Path:
        harmless = re.sub(r'[\x00-\x1f/\\:*?"<>|\[\]]', "_", name).lstrip(".")[-60:]
        return Path(tempfile.mkdtemp(dir=self._folder.name), harmless or "upload")

    def by_name(self, text: str) -> str:
        """The text with each upload called by its own name, and not by the place of the copy."""
        if "_folder" not in vars(self):
            return text
        return re.sub(rf"{re.escape(self._folder.name)}[/\\]+\w+[/\\]+", "", text)

    def receive(self, name: str, size: int, offset: int, piece: bytes) -> Path | None:
        """Add a piece of an upload. The last one gives the file."""
        if size > LARGEST_UPLOAD:
            raise InputError(f"{quoted(name)} is over 1 GB. Give its path instead.")
        if offset == 0:
            self._arriving = self.new_path(name)
            self._arriving.touch()
        path = self._arriving
        if path is None or path.stat().st_size != offset or offset + len(piece) > size:
            raise InputError(f"Part of {quoted(name)} went missing. Upload it again.")
        with path.open("ab") as file:
            file.write(piece)
        return path if offset + len(piece) == size else None


def _counting_key(setup: Setup, analysis: Analysis) -> object:
    policy = setup.policy
    # Naming a reference such as Unknown makes it a group.
    real = {key for name in setup.columns.group for key in vouched_for(name, policy)}
    meanings = {name: value for name, value in policy if name not in _ONLY_JUDGING}
    unknown = {name for name in real if NO_ANSWER.fullmatch(plain(name))}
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
            counts = self._values[name] = {}
            for value, count in common.sort("value", nulls_last=True).iter_rows():
                text = "" if value is None else as_text(value).strip()
                counts[text] = counts.get(text, 0) + count
        return self._values.get(name, {})

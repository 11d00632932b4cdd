"""The panel's data: their source, uploaded files, and the cache that makes a moved limit quick."""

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
from fairreport.engine.run import Analysis, analyze_table
from fairreport.errors import InputError, option, quoted
from fairreport.output.inputs import Input, input_sources
from fairreport.settings.base import as_text
from fairreport.settings.policy import PROVENANCE_FIELDS
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.unknowns import real_values
from fairreport.tables.read.opening import open_table
from fairreport.tables.read.workbooks import sheet_names
from fairreport.tables.table import Table
from fairreport.tables.vocabulary import NO_ANSWER
from fairreport.text import plain

LARGEST_UPLOAD = 1_000_000_000
EXAMPLE = "example"

_MOST_VALUES, _ENDS = 300, 3
# A change of these leaves the tally as it is. Any other, even one added later, counts it again.
_NO_RECOUNT = {
    *("max_distance", "min_impact_ratio", "threshold", "score_range", "alpha", "p", "method"),
    *("reference", "reference_rule", "exclude", "intersections"),
    *(
        "lower_is_better",
        "dismiss",
        "selection_tests",
        "every_cutoff",
        "what_if_repair",
        *PROVENANCE_FIELDS,
    ),
}


@dataclass(frozen=True, eq=False)
class Source:
    """The data that were given to the panel, and where they came from."""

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
        """Make a source from a path, or from a table with this name."""
        if not isinstance(data, str | os.PathLike):
            return cls(data, name, id(data))
        path = Path(os.path.expanduser(data)).absolute()  # noqa: PTH111
        return cls(os.fspath(data), path.name, _file_key(path), path, inputs=input_sources(path))

    @classmethod
    def upload(cls, path: Path) -> "Source":
        """Make a source from an uploaded file, which messages call by its name alone."""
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
    """Identify a file by its content. A folder or a very large file is new each time."""
    with suppress(OSError, ValueError):  # Reading it will say what is wrong.
        if path.is_file() and path.stat().st_size <= LARGEST_UPLOAD:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return object()


class TempFolder:
    """A private temporary folder for uploads and copies, which is deleted with the panel."""

    def __init__(self) -> None:
        self._upload: Path | None = None

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="fairreport-")

    def new_path(self, name: str) -> Path:
        """Return an unused path that ends in a harmless form of this name."""
        harmless = re.sub(r'[\x00-\x1f/\\:*?"<>|\[\]]', "_", name).lstrip(".")[-60:]
        return Path(tempfile.mkdtemp(dir=self._folder.name), harmless or "upload")

    def strip_folder(self, text: str) -> str:
        """Shorten each temporary file's path in a text to the file's name."""
        if "_folder" not in vars(self):
            return text
        return re.sub(rf"{re.escape(self._folder.name)}[/\\]+\w+[/\\]+", "", text)

    def receive(self, name: str, size: int, offset: int, piece: bytes) -> Path | None:
        """Append a piece of an upload, and return the file's path once it is whole."""
        if size > LARGEST_UPLOAD:
            raise InputError(f"{quoted(name)} is over 1 GB. Give its path instead.")
        if offset == 0:
            self._upload = self.new_path(name)
            self._upload.touch()
        path = self._upload
        if path is None or path.stat().st_size != offset or offset + len(piece) > size:
            raise InputError(f"Part of {quoted(name)} went missing. Upload it again.")
        with path.open("ab") as file:
            file.write(piece)
        return path if offset + len(piece) == size else None


def _tally_key(setup: Setup, analysis: Analysis) -> object:
    """Return what a tally depends on, to tell when the data must be counted again."""
    policy = setup.policy
    # A value such as "Unknown" becomes a group once it is named as the reference.
    real = {key for name in setup.columns.group for key in real_values(name, policy)}
    meanings = {name: value for name, value in policy if name not in _NO_RECOUNT}
    unknown = {name for name in real if NO_ANSWER.fullmatch(plain(name))}
    by_row = policy.what_if_repair and bool(setup.columns.designs)
    ranked = policy.lower_is_better and bool(policy.top or setup.columns.ranked_within)
    key = ranked, setup.columns, setup.reading, meanings, unknown, setup.exact_medians, by_row
    # How a tally's scores are rounded depends on the cutoff and the range.
    return (key, policy.threshold, policy.score_range) if analysis.pooled.tally.resolution else key


def _size_and_mtime(source: Source) -> object:
    with suppress(OSError, ValueError):
        if source.path and source.path.is_file():
            return source.path.stat().st_size, source.path.stat().st_mtime_ns
    return None


class LoadedData:
    """A source with its open table and its tallies, kept between changes of the settings."""

    def __init__(self, source: Source) -> None:
        self.source, self._stamp = source, _size_and_mtime(source)
        self.table: Table | None = None
        self._reading: Reading | None = None
        self._analyses: dict[str | None, tuple[object, Analysis]] = {}
        self._values: dict[str, dict[str, int]] = {}

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The files that the data were read from, which no output may replace."""
        return (*self.source.inputs, *self.table.paths) if self.table else ()

    def open(self, setup: Setup) -> Table:
        """Return the table, and read it again if the reading options have changed."""
        if self.table is None or self._reading != setup.reading:
            self.table, self._values = None, {}
            self._check_unchanged()
            table = open_table(self.source.data, setup.reading, setup.columns.names)
            if table is self.source.data:  # An estimator scored it, under the first options.
                table = replace(table, reading=setup.reading)
            self.table, self._reading = table, setup.reading
        return self.table

    def analysis(self, setup: Setup) -> Analysis:
        """Return the analysis, and count the data again only if the tally would differ."""
        stage = setup.columns.decision if setup.columns.stage else None
        kept = self._analyses.get(stage)
        if kept is None or kept[0] != _tally_key(setup, kept[1]):
            self._check_unchanged()
            analysis = analyze_table(self.open(setup), setup)
            kept = self._analyses[stage] = _tally_key(setup, analysis), analysis
        return kept[1]

    def checked_table(self) -> Table:
        """Return the open table, after checking that its file has not changed."""
        assert self.table
        self._check_unchanged()
        return self.table

    def _check_unchanged(self) -> None:
        """Refuse a changed file, whose rows would take on the old ones' period and history."""
        if _size_and_mtime(self.source) != self._stamp:
            raise InputError(
                f"{quoted(self.source.title)} has changed since it was opened. "
                f"Open it again under {option('path')}."
            )

    def would_skip_people(self, setup: Setup, end: str, count: int) -> bool:
        """Tell whether skipping `count` rows at one end would drop a row of a group that recurs.

        `end` is skip_first or skip_last.
        """
        skipped = getattr(setup.reading, end) or 0
        reading = setup.reading.replace(pad_short_rows=True, **{end: skipped})
        if count <= skipped or not setup.columns.group:
            return False
        with suppress(InputError):  # Rows that cannot be read at all are nobody's.
            table = open_table(self.source.data, reading, setup.columns.names)
            groups = table.collect(table.select_flat(list(setup.columns.group)))
            groups = groups if end == "skip_first" else groups.reverse()
            gone, rest = groups.head(count - skipped), groups.slice(count - skipped)
            return not gone.join(rest, on=groups.columns, how="semi").is_empty()
        return False

    def value_counts(self, name: str) -> dict[str, int]:
        """Count the rows of a column's commonest and extreme values. "" stands for empty."""
        if self.table and name not in self._values:
            (column,), rows = self.checked_table().count_distinct([name])
            cells = column.values.rename("value").to_frame().with_columns(rows=rows)
            common = cells.sort("rows", "value", descending=True).head(_MOST_VALUES)
            # A code such as -999 lies at an end, and may be as rare as any score.
            number = pl.col("value").cast(pl.String).str.strip_chars().cast(float, strict=False)
            ranked = cells.filter(number.is_finite()).sort(number)
            # So may a word such as "pending" among numbers.
            words = cells.filter(number.is_null()).head(_MOST_VALUES * (len(ranked) > 0))
            common = pl.concat([common, ranked.head(_ENDS), ranked.tail(_ENDS), words])
            common = common.unique("value")
            counts = self._values[name] = {}
            for value, count in common.sort("value", nulls_last=True).iter_rows():
                text = "" if value is None else as_text(value).strip()
                counts[text] = counts.get(text, 0) + count
        return self._values.get(name, {})

"""What the panel is working on: the data, kept read and sorted, and the verdicts already shown."""

import io
import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairreport.data import Table, open_table
from fairreport.datasets import load_adult
from fairreport.engine.auditor import Auditor, tally_for
from fairreport.engine.what_if import score_curve
from fairreport.records.audit import AuditRecord
from fairreport.records.repair import RepairCurveRecord
from fairreport.records.setup import Setup
from fairreport.records.source import Reading


@dataclass(frozen=True, eq=False)
class Source:
    data: Any
    title: str
    expression: str
    """Python code that gives these data."""
    key: Hashable
    """The same for the same data, so that loading them again forgets no verdict."""

    @classmethod
    def of(cls, data: Any, name: str = "data") -> "Source":
        if not isinstance(data, str | os.PathLike):
            return cls(
                data, f"the table {name}" if name != "data" else "your table", name, id(data)
            )
        path = os.fspath(data)
        return cls(path, path, repr(path), os.path.realpath(path))

    @classmethod
    def upload(cls, name: str, content: bytes) -> "Source":
        file = io.BytesIO(content)
        file.name = name
        return cls(file, name, repr(name), hash(content))

    @classmethod
    def example(cls) -> "Source":
        return cls(load_adult(), "the Adult example", "fr.datasets.load_adult()", "example")


class Workspace:
    def __init__(self) -> None:
        self.source: Source | None = None
        self._table: tuple[Reading, Table] | None = None
        self._auditor: tuple[object, Auditor] | None = None
        self._first_shown: dict[Hashable, Setup] = {}

    def use(self, source: Source) -> None:
        self.source, self._table, self._auditor = source, None, None

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self._table[1].paths if self._table else ()

    def table(self, setup: Setup) -> Table:
        if self._table is None or self._table[0] != setup.reading:
            data = self.source.data if self.source else None
            self._table = setup.reading, open_table(data, setup.reading, setup.column_names)
        return self._table[1]

    def auditor(self, setup: Setup) -> Auditor:
        """The data are counted again only when a setting that the counts depend on has changed."""
        key = setup.columns, setup.reading, setup.policy.favorable, setup.policy.favorable_label
        if self._auditor is None or self._auditor[0] != key:
            self._auditor = key, Auditor(tally_for(self.table(setup), setup))
        return self._auditor[1]

    def repair_curve(self, audit: AuditRecord) -> RepairCurveRecord:
        setup = Setup(audit.policy, audit.columns, audit.reading)
        return score_curve(self.auditor(setup).tally, setup)[0]

    def audit(self, setup: Setup) -> AuditRecord:
        """The audit, marked as tuned unless these are the first settings tried on these data."""
        auditor = self.auditor(setup)
        # The same values can arrive from two sources, and one source can give several digests.
        keys = (auditor.tally.digest, self.source.key if self.source else None)
        # A section that no verdict depends on may be added freely.
        deciding = setup.updated({"what_if_repair": False})
        if any(self._first_shown.get(key, deciding) != deciding for key in keys):
            record = auditor.audit(setup.updated({"tuned_on": auditor.tally.digest}))
        else:
            record = auditor.audit(setup)
        for key in keys:
            self._first_shown.setdefault(key, deciding)
        return record

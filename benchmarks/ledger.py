"""Results on disk, one CSV row a cell, and the random numbers that belong to each cell."""

import csv
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

RESULTS = Path(__file__).parent / "results"

Row = Mapping[str, object]


def generator(*cell: object) -> np.random.Generator:
    """Seeded by the cell's own description, so no cell depends on which others ran."""
    return np.random.default_rng(zlib.crc32(repr(cell).encode()))


class Ledger:
    def __init__(self, folder: Path = RESULTS, resume: bool = False) -> None:
        self.folder = folder
        self.resume = resume

    def read(self, name: str) -> pl.DataFrame:
        return pl.read_csv(self.folder / f"{name}.csv", infer_schema_length=None)

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def fill(self, name: str, cells: Iterable[Row], measure: Callable[..., Row]) -> None:
        """Save `measure(**cell)` for each cell as soon as it is known."""
        path = self.folder / f"{name}.csv"
        self.folder.mkdir(parents=True, exist_ok=True)
        done: list[dict[str, str]] = []
        if self.resume and path.exists():
            done = list(csv.DictReader(path.read_text().splitlines()))
        else:
            path.unlink(missing_ok=True)
        for cell in cells:
            if any(all(row[key] == str(value) for key, value in cell.items()) for row in done):
                continue
            found, is_first = {**cell, **measure(**cell)}, not path.exists()
            with path.open("a", newline="") as file:
                writer = csv.DictWriter(file, list(found), lineterminator="\n")
                if is_first:
                    writer.writeheader()
                writer.writerow({key: _short(value) for key, value in found.items()})


def _short(value: object) -> object:
    return f"{value:.7g}" if isinstance(value, float) else value


def markdown(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)

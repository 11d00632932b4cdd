"""When a measured error rate counts as above 5%.

Among hundreds of simulated cells, some pass 5% by chance. A cell is doubtful if a rate of 5% would
reach its count less than one time in 20. Doubtful cells, and the three worst for each error, are
run again with ten times the replicates and fresh samples. A rerun or a whole audit fails if a rate
of 5% would reach its count less than one time in 100. An exact sum fails if it is above 5%.
"""

from collections.abc import Iterator
from typing import Any

from ledger import Ledger, Row
from scipy import stats

ALPHA = 0.05
DOUBT, FAILURE = 0.05, 0.01
ERRORS = "certified", "outside", "above"
CELL = "pair", "n", "m", "p"
DESIGN_CELL = "case", "pair", "n", "m", "measure"
# Each part whose cells are run again, with the part that holds the reruns and what names a cell.
_RERUN = {
    "matched": ("matched_reruns", ("model", "cases", "repeats", "weights")),
    "bounded": ("reruns", CELL),
    "designs": ("design_reruns", DESIGN_CELL),
    "errors": ("error_reruns", ("measure", "law", "design", "n", "m")),
    "ranks": ("rank_reruns", ("case", "lists", "measure")),
    "bounds": ("bound_reruns", ("bound", *CELL)),
}
# The most power that the default may lose against clt at p = 1, by group size.
POWER_LOSS = {200: 0.07, 2000: 0.03}


def chance(count: int, replicates: int) -> float:
    """That of at least this many errors, if their rate is exactly alpha."""
    return float(stats.binom.sf(count - 1, replicates, ALPHA))


def rerun_cells(ledger: Ledger, part: str = "bounded") -> Iterator[Row]:
    rows, cell = _rows(ledger, part), _RERUN[part][1]
    errors = [e for e in ERRORS if rows and e in rows[0]]
    worst = [row for e in errors for row in sorted(rows, key=lambda row: -row[e])[:3]]
    for row in rows:
        if row in worst or _errors_below(row, DOUBT):
            yield {**{key: row[key] for key in cell}, "replicates": 10 * row["replicates"]}


def failures(ledger: Ledger) -> Iterator[str]:
    for part, (again, cell) in _RERUN.items():
        reruns = [[row[key] for key in cell] for row in _rows(ledger, again)]
        for row in _rows(ledger, part):
            if _errors_below(row, DOUBT) and [row[key] for key in cell] not in reruns:
                yield f"Doubtful, and not run again: {row}"
    final = *(again for again, _ in _RERUN.values()), "audit"
    for row in (row for part in final for row in _rows(ledger, part)):
        for error in _errors_below(row, FAILURE):
            yield f"`{error}` is above 5%: {row}"
    for row in (row for part in ("binary", "impact", "few_valued") for row in _rows(ledger, part)):
        for error in ERRORS:
            if row.get(error, 0) > ALPHA:
                yield f"`{error}` is above 5%: {row}"
    for row in _rows(ledger, "power"):
        loss = (row["clt"] - row["guarded"]) / row["replicates"]
        if row["p"] == 1 and loss > POWER_LOSS.get(row["n"], 1):
            yield f"Too little power: {row}"


def _errors_below(row: dict[str, Any], level: float) -> list[str]:
    return [e for e in ERRORS if e in row and chance(row[e], row["replicates"]) < level]


def _rows(ledger: Ledger, name: str) -> list[dict[str, Any]]:
    return ledger.read(name).to_dicts() if ledger.has(name) else []

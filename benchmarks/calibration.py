"""Measure how often the verdicts are wrong, and print the tables of results/README.md.

    python benchmarks/calibration.py              # the saved results
    python benchmarks/calibration.py all          # measure everything again
    python benchmarks/calibration.py power audit  # or only these parts

The exit status is 1 if a result misses its target. calibration_rule.py has the rule.
"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import calibration_audit as whole
import calibration_bounds as further
import calibration_designs as designs
import calibration_distance as distance
import calibration_errors as errors
import calibration_exact as exact
import calibration_matched as matched
import calibration_ranks as ranks
import calibration_rule as rule
from calibration_tables import tables
from ledger import RESULTS, Ledger, Row


def parts(ledger: Ledger, replicates: int) -> dict[str, tuple[Iterable[Row], Callable[..., Row]]]:
    """The cells are generators, so those of `reruns` see the results of `bounded`."""
    return {
        "power": (distance.power_cells(replicates), distance.power),
        "bounded": (distance.bounded_cells(replicates), distance.bounded),
        "reruns": (rule.rerun_cells(ledger), distance.bounded),
        "heavy": (distance.heavy_cells(replicates), distance.heavy),
        "bootstrap": (distance.bootstrap_cells(replicates), distance.bootstrap),
        "binary": (exact.binary_cells(), exact.binary),
        "impact": (exact.impact_cells(), exact.impact),
        "audit": (whole.audit_cells(replicates), whole.audit),
        "designs": (designs.design_cells(replicates), designs.errors),
        "design_reruns": (rule.rerun_cells(ledger, "designs"), designs.errors),
        "design_power": (designs.power_cells(replicates), designs.power),
        "design_limits": (designs.broken_cells(replicates), designs.broken),
        "bounds": (further.bound_cells(replicates), further.errors),
        "bound_reruns": (rule.rerun_cells(ledger, "bounds"), further.errors),
        "bound_power": (further.power_cells(replicates), further.power),
        "matched": (matched.cells(replicates), matched.errors),
        "matched_reruns": (rule.rerun_cells(ledger, "matched"), matched.errors),
        "errors": (errors.error_cells(replicates), errors.errors),
        "error_reruns": (rule.rerun_cells(ledger, "errors"), errors.errors),
        "error_limits": (errors.broken_cells(replicates), errors.errors),
        "ranks": (ranks.rank_cells(replicates), ranks.errors),
        "rank_reruns": (rule.rerun_cells(ledger, "ranks"), ranks.errors),
        "rank_power": (ranks.power_cells(replicates), ranks.power),
        "few_valued": (exact.few_valued_cells(), exact.few_valued),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"all, or any of {', '.join(parts(Ledger(), 0))}")
    parser.add_argument("--replicates", type=int, default=2000)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of CSV files")
    parser.add_argument("--resume", action="store_true", help="keep the cells already saved")
    options = parser.parse_args()
    ledger = Ledger(options.results, options.resume)
    known = parts(ledger, options.replicates)
    if unknown := set(options.parts) - {"all", *known}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in known if "all" in options.parts else options.parts:
        ledger.fill(name, *known[name])
    print(*tables(ledger), sep="\n\n")
    failures = list(rule.failures(ledger))
    print("", *failures or ["Every saved result meets its target."], sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    raise SystemExit(main())

"""The time and memory of a scan of a million rows, beside a plain audit's.

python benchmarks/scan_speed.py > benchmarks/results/scan_speed.csv
"""

import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scan_errors import population

import fairreport as fr

ROWS = 1_000_000


def seconds(call: Callable) -> tuple[Any, float]:
    start = time.process_time()
    return call(), time.process_time() - start


def main() -> None:
    random = np.random.default_rng(3)
    data = pl.DataFrame(population(random, ROWS)).select(
        *("sex", "race", "age", "channel", "score", "repaid"),
        disabled=pl.Series(random.random(ROWS) < 0.1),
        region=pl.Series(random.choice(list("NESWC"), ROWS)),
    )
    older_women = (pl.col("sex") == "F") & (pl.col("age") >= 60)
    on_the_phone = (pl.col("race") == "C") & (pl.col("channel") == "phone")
    data = data.with_columns(
        cut=pl.col("score") * (1 - 0.4 * older_women) * (1 - 0.2 * on_the_phone)
    )
    groups = ["sex", "race", "age", "disabled"]
    fr.scan(data.head(2_000), group=groups, score="cut")  # Loads the code.
    print("scores,labels,tests,subgroups,audit_cpu_s,scan_cpu_s,audits,peak_gb")
    for score in ("score", "cut"):
        for label in (None, "repaid"):
            settings = {"group": groups, "score": score, "threshold": 0.5, "label": label}
            _, audit = seconds(lambda s=settings: fr.audit(data, bands="age=40", **s))
            found, scan = seconds(
                lambda s=settings: fr.scan(data, context=["channel", "region"], **s)
            )
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(
                f"{'two gaps' if score == 'cut' else 'no gap'},{bool(label)},{found.record.tests},"
                f"{len(found.record.subgroups)},{audit:.1f},{scan:.1f},{scan / audit:.1f},"
                f"{peak:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

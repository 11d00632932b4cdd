"""The four tables of del Barrio, Gordaliza and Loubes (arXiv:1807.06796) beside ours.

    python benchmarks/paper.py        # the saved results
    python benchmarks/paper.py --run  # simulate them again, with method="clt"

`error` is our Monte Carlo standard error. `z` is our figure less the printed one, over the Monte
Carlo error of the two together.
"""

import argparse
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from ledger import RESULTS, Ledger, Row, generator, markdown
from populations import Floats
from scipy import integrate, stats

import fairreport as fr

PRINTED = Path(__file__).parent / "printed"
PRINTED_REPLICATES = 1000
# Each table, and the column that holds its figures.
TABLES = {
    "variance_mse": "mse",
    "location": "rejection_rate",
    "distances": "distance",
    "location_scale": "rejection_rate",
}


@cache
def normal_distance(p: int, mu: float, sd: float) -> float:
    """W_p from N(0, 1) to N(mu, sd), whose quantiles differ by mu + (sd − 1) z."""
    crossing = [-mu / (sd - 1)] if sd != 1 else None
    cost, _ = integrate.quad(
        lambda z: abs(mu + (sd - 1) * z) ** p * stats.norm.pdf(z), -12, 12, points=crossing
    )
    return math.pow(cost, 1 / p)


def _results(
    p: int, n: int, mu: float, sd: float, replicates: int, table: str
) -> Iterator[fr.stats.WassersteinResult]:
    rng = generator(table, p, n, mu, sd)
    for _ in range(replicates):
        yield fr.stats.wasserstein(rng.normal(size=n), rng.normal(mu, sd, n), p, "clt")


def _mean(values: Floats | list[float] | list[bool]) -> Row:
    return {"ours": float(np.mean(values)), "error": float(stats.sem(np.array(values, float)))}


def variance_mse(p: int, n: int, sigma2: float, replicates: int) -> Row:
    # The theorem scales the cost by sqrt(nm / (n + m)), which is sqrt(n / 2) here.
    results = _results(p, n, 1, 1, replicates, "variance")
    return _mean([(each.standard_error**2 * n / 2 - sigma2) ** 2 for each in results])


def location(p: int, n: int, mu: float, replicates: int) -> Row:
    results = _results(p, n, mu, 1, replicates, "location")
    return _mean([each.equivalence_test(1).rejected for each in results])


def distances(p: int, mu: float, sd: float, replicates: int) -> Row:
    """The one-sample estimate from 20,000 scores, a fiftieth as many times, and the integral."""
    rng = generator("distances", p, mu, sd)
    samples = rng.normal(size=(max(replicates // 50, 2), 20_000))
    found = [fr.stats.wasserstein(x, stats.norm(mu, sd), p, "clt").distance for x in samples]
    return {**_mean(found), "integral": normal_distance(p, mu, sd)}


def location_scale(p: int, n: int, mu: float, sd: float, replicates: int) -> Row:
    results = _results(p, n, mu, sd, replicates, "location and scale")
    return _mean([each.equivalence_test(normal_distance(p, 1, 2)).rejected for each in results])


def simulate(ledger: Ledger, replicates: int) -> None:
    for measure in (variance_mse, location, distances, location_scale):
        name = measure.__name__
        cells = printed(name).drop("printed").with_columns(replicates=replicates)
        ledger.fill(f"paper_{name}", cells.to_dicts(), measure)


def printed(name: str) -> pl.DataFrame:
    table = pl.read_csv(PRINTED / f"{name}.csv", infer_schema_length=None)
    return table.rename({TABLES[name]: "printed"})


def beside(name: str, ledger: Ledger | None = None) -> pl.DataFrame:
    """A printed table with our results."""
    theirs, ours = printed(name), (ledger or Ledger()).read(f"paper_{name}")
    keys = theirs.drop("printed").schema
    both = theirs.join(ours.cast(keys), list(keys), maintain_order="left")
    runs = pl.col("replicates")
    if TABLES[name] == "rejection_rate":
        # From the pooled rate, since a rate of 1 has no spread of its own.
        hits = pl.col("ours") * runs + pl.col("printed") * PRINTED_REPLICATES
        rate = hits / (runs + PRINTED_REPLICATES)
        error = (rate * (1 - rate) * (1 / runs + 1 / PRINTED_REPLICATES)).sqrt()
    elif name == "distances":
        error = pl.col("error")
    else:
        error = pl.col("error") * (1 + runs / PRINTED_REPLICATES).sqrt()
    z = (pl.col("ours") - pl.col("printed")) / error
    return both.with_columns(z=z.fill_nan(0).round(1)).drop("replicates")


def summary(ledger: Ledger | None = None) -> pl.DataFrame:
    rows = []
    for name in TABLES:
        z = np.abs(beside(name, ledger)["z"].to_numpy())
        rows.append((name, len(z), int((z <= 2).sum()), int((z <= 3).sum()), float(z.max())))
    columns = ["table", "cells", "within 2 errors", "within 3 errors", "largest z"]
    return pl.DataFrame(rows, columns, orient="row")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--replicates", type=int, default=PRINTED_REPLICATES)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder of CSV files")
    options = parser.parse_args()
    ledger = Ledger(options.results)
    if options.run:
        simulate(ledger, options.replicates)
    tables = {name: beside(name, ledger) for name in TABLES} | {"summary": summary(ledger)}
    for name, table in tables.items():
        rounded = table.with_columns(pl.col("^error$").round_sig_figs(2))
        print(name, markdown(table.columns, rounded.rows()), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()

"""The saved results of the calibration as Markdown tables, with rates in percent."""

import math
from collections.abc import Iterator

import polars as pl
from calibration_rule import CELL, DESIGN_CELL
from ledger import Ledger, markdown

_HEADINGS = {
    "certified": "false certificate",
    "outside": "false outside",
    "above": "lower bound too high",
    "tail_heavy": "tail caveat",
    "certified_unflagged": "false certificate with no caveat",
    "at_limit_certified": "groups at the limit found within",
}
_OWN = ["certified", "outside", "above"]
_BOTH = [*_OWN, "clt_certified", "clt_outside"]
_DESIGN = ["certified", "outside", "workaround_certified", "workaround_outside"]


def tables(ledger: Ledger) -> Iterator[str]:
    def saved(name: str) -> Iterator[pl.DataFrame]:
        if ledger.has(name):
            yield ledger.read(name)

    for cells in saved("bounded"):
        rates = _rates(cells, [*_BOTH, "clt_above"])
        yield _table("Worst cell at each order", _worst(rates, ["p"], [*_BOTH, "clt_above"]))
        families = rates.with_columns(pl.col("pair").str.replace(r"random \d+", "random clusters"))
        yield _table("Worst cell of each pair", _worst(families, ["pair"], _BOTH))
        yield _table("Worst cell at each size", _worst(rates, ["n", "m"], _BOTH))
        for resampled in saved("bootstrap"):
            names = ["certified", "outside"]
            ours = _rates(resampled, names).rename({name: f"bootstrap_{name}" for name in names})
            shown = [f"{prefix}{name}" for name in names for prefix in ("", "clt_", "bootstrap_")]
            yield _table("Beside the bootstrap", _worst(rates.join(ours, CELL), ["pair"], shown))
    for cells in saved("reruns"):
        yield _table("Reruns", _rates(cells, _OWN).select(*CELL, "replicates", *_OWN), 2)
    for cells in saved("binary"):
        yield _table("Scores of 0 and 1, exactly", _worst(cells, ["n", "m"], _BOTH), 3)
    for cells in saved("power"):
        yield f"Power\n\n{_power(cells)}"
    for cells in saved("heavy"):
        shown = ["certified", "clt_certified", "outside", "tail_heavy", "certified_unflagged"]
        yield _table("Heavy tails", _rates(cells, shown).select("pair", "n", "p", *shown))
    for cells in saved("impact"):
        yield _table("Disparate impact, exactly", cells, 2)
    for cells in saved("audit"):
        share = pl.col("at_limit_certified") / pl.col("at_limit")
        rates = _rates(cells, ["certified", "outside"]).with_columns(share)
        yield _table("Whole audits", rates.drop("at_limit"), 2)
    for cells in saved("bounds"):
        worst = _rates(cells, _OWN[:2]).group_by("bound", maintain_order=True)
        yield _table(
            "Worst cell of each bound", worst.agg(pl.len().alias("cells"), pl.col(_OWN[:2]).max())
        )
    for cells in saved("bound_reruns"):
        yield _table("Reruns of bounds", _rates(cells, _OWN[:2]).drop("distance"), 2)
    for cells in saved("few_valued"):
        yield _table("Two and three values, exactly", cells, 2)
    for cells in saved("bound_power"):
        rates = _rates(cells, ["within", "beside_within"]).select(
            "bound",
            "n",
            *(pl.col(each).round(3).cast(pl.String) for each in ("distance", "limit")),
            "within",
            beside=pl.concat_str(
                "beside", (100 * pl.col("beside_within")).round().cast(int), separator=": "
            ).fill_null(""),
        )
        yield _table("Power of bounds", rates, 0)
    for cells in saved("designs"):
        rates = _design_rates(cells).with_columns(
            pl.col("case").str.replace(r"random \d+", "drawn at random")
        )
        worst = rates.group_by("case", maintain_order=True).agg(
            pl.len().alias("cells"), pl.col(_DESIGN).max()
        )
        yield _table("Worst cell of each design", worst)
    for cells in saved("design_reruns"):
        rates = _design_rates(cells).select(*DESIGN_CELL, "replicates", *_DESIGN[:2])
        yield _table("Reruns of designs", rates, 2)
    for cells in saved("design_power"):
        rates = _rates(cells, ["design", "best"])
        wide = rates.pivot("measure", index="case", values=["design", "best"])
        names = {f"{k}_{m}": f"{m}: {k}" for m in ("W1", "ratio") for k in ("design", "best")}
        yield _table("Power of designs", wide.select("case", *names).rename(names), 0)
    for cells in saved("design_limits"):
        figures = ["truth", "weighted", "linear"]
        rates = _design_rates(cells).with_columns(
            pl.Series(name, ["" if v is None else f"{v:.3f}" for v in cells[name]])
            for name in figures
        )
        shown = rates.select("case", "n", "measure", *figures, *_DESIGN[:2])
        yield _table("Where designs fail", shown)


def _design_rates(cells: pl.DataFrame) -> pl.DataFrame:
    plain = pl.col(_DESIGN[2:]) / pl.col("workaround_replicates")
    return _rates(cells, _DESIGN[:2]).with_columns(plain)


def _rates(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return cells.with_columns(pl.col(names) / pl.col("replicates"))


def _worst(rates: pl.DataFrame, keys: list[str], names: list[str]) -> pl.DataFrame:
    return rates.group_by(keys, maintain_order=True).agg(pl.col(names).max())


def _table(title: str, frame: pl.DataFrame, decimals: int = 1) -> str:
    rows = (
        [f"{100 * value:.{decimals}f}" if isinstance(value, float) else value for value in row]
        for row in frame.rows()
    )
    return f"{title}\n\n{markdown(map(_heading, frame.columns), rows)}"


def _heading(column: str) -> str:
    method, _, error = column.partition("_")
    if method in ("clt", "wald", "bootstrap", "workaround"):
        return f"{method}: {_HEADINGS[error]}"
    return _HEADINGS.get(column, column)


def _power(cells: pl.DataFrame) -> str:
    rows = []
    for n, mean, p, replicates, guarded, clt in cells.rows():
        # The default hardly ever certifies a sample that clt does not, so the loss is a proportion.
        loss = (clt - guarded) / replicates
        error = math.sqrt(loss * (1 - loss) / replicates)
        rates = [f"{100 * count / replicates:.1f}" for count in (guarded, clt)]
        rows.append([n, mean, p, replicates, *rates, f"{100 * loss:.1f} ± {100 * error:.1f}"])
    return markdown(["n", "mean", "p", "replicates", "guarded", "clt", "loss"], rows)

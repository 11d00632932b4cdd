"""How often the verdicts on ranked lists are wrong, with the limit at the true value.

Each case is a population of lists. Its true value comes from 200,000 lists or 3 million rows,
ranked and compared by sums that share no code with the engine. The engine then
judges samples of a few lists, from a Tally that is built here to save reading a table.

    python benchmarks/calibration.py ranks rank_reruns rank_power
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import polars as pl
from ledger import Row, generator

import fairreport as fr
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import DistanceMethod, IndependentDesign
from fairreport.engine.designs.lists import ListDesign, cross_lists
from fairreport.engine.exposure import total_exposure
from fairreport.engine.outcomes import Indicator
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.tables.tally.ranks import LIST, with_ranks

ALPHA = 0.05
LISTS = (5, 20, 200)
MEASURES = ("ratio", "W1", "exposure")
_METHOD = DistanceMethod("guarded", (0, 1), 1, 0, False)


@dataclass(frozen=True)
class Case:
    top: int | str = 3
    length: float = 20
    """The median length of a list."""
    uneven: float = 0
    """The standard deviation of the logarithm of the lengths."""
    crowded: bool = False
    """The group applies mostly to the longer lists."""
    shift: float = 0.15
    """How far the group's scores are behind, in standard deviations."""
    varies: float = 0
    """The standard deviation of that shift between lists."""
    rare: float = 0
    """The share of lists on which the group is far behind, in place of the shift."""
    repeats: int = 1
    """On how many lists a person is, on average. Most of their score is their own."""
    spread: float = 1
    """The standard deviation of the group's scores, where the reference has 1."""
    overall: bool = False
    """The top is that of everyone together, and the lists only set the number of people."""


CASES = {
    "alike": Case(),
    "short": Case(top=1, length=3),
    "very uneven, top 3": Case(uneven=1.3),
    "very uneven, top 20%": Case(top="20%", uneven=1.3, varies=0.5),
    "group on crowded lists": Case(uneven=0.8, crowded=True),
    "gap varies by list": Case(top="20%", length=60, varies=0.7),
    "a few lists shut the group out": Case(top="30%", length=60, rare=0.12),
    "people on 5 lists": Case(repeats=5),
    "people on 40 lists": Case(repeats=40),
    "top 10% of everyone": Case(top="10%", overall=True),
    "top 10% of everyone, narrow group": Case(top="10%", shift=0, spread=0.6, overall=True),
    "top 70% of everyone, wide group": Case(top="70%", spread=2, overall=True),
}


def rank_cells(replicates: int) -> Iterator[Row]:
    for case, lists, measure in product(CASES, LISTS, MEASURES):
        if measure == "ratio" or not CASES[case].overall:
            yield {"case": case, "lists": lists, "measure": measure, "replicates": replicates // 3}


def sample(case: Case, lists: int, rng: np.random.Generator) -> pl.DataFrame:
    """Draw lists, with a row for each application."""
    crowding = rng.normal(size=lists)
    lengths = (case.length * np.exp(case.uneven * crowding)).round().clip(2).astype(int)
    on = np.arange(lists).repeat(lengths)
    in_group = rng.random(len(on)) < 1 / (1 + np.exp(0.4 - 1.5 * case.crowded * crowding[on]))
    shifts = case.shift + case.varies * rng.normal(size=lists)
    if case.rare:
        shifts = 5.0 * (rng.random(lists) < case.rare)
    merit, person = rng.normal(size=len(on)), np.arange(len(on))
    if case.repeats > 1:
        pool = max(len(on) // (2 * case.repeats), int(case.length))
        person = 2 * rng.integers(pool, size=len(on)) + in_group
        merit = 0.9 * rng.normal(size=2 * pool)[person] + 0.436 * merit
    merit *= np.where(in_group, case.spread, 1)
    on *= not case.overall
    merit += 0.5 * rng.normal(size=lists)[on] - shifts[on] * in_group
    score = 1 / (1 + np.exp(-merit))
    return pl.DataFrame({"list": on, "group": in_group, "score": score, "person": person})


@cache
def truth(name: str, measure: str) -> float:
    """Work a measure out on very many lists, without the engine."""
    case = CASES[name]
    lists = min(200_000, int(3e6 / case.length / np.exp(case.uneven**2 / 2)))
    rank, top = pl.col("score").rank(descending=True).over("list"), case.top
    places = top if isinstance(top, int) else (pl.len().over("list") * int(top[:-1]) + 99) // 100
    rows = sample(case, lists, generator("ranks", name)).with_columns(
        selected=rank <= places, exposure=1 / (1 + rank).log(2)
    )
    if measure == "exposure":
        return float(np.mean(rows.filter("group")["exposure"].to_numpy()))
    own, other = pl.col("group").sum().over("list"), (~pl.col("group")).sum().over("list")
    weight = pl.when("group").then(1.0).otherwise(own / other)
    rows = rows.with_columns(weight=weight).filter((own > 0) & (other > 0))
    x, y = rows.filter("group"), rows.filter(~pl.col("group"))
    if measure == "W1":
        from scipy import stats

        return float(stats.wasserstein_distance(x["score"], y["score"], x["weight"], y["weight"]))
    first, second = (np.average(side["selected"], weights=side["weight"]) for side in (x, y))
    return float(first / second)


def evidence(rows: pl.DataFrame, case: Case, measure: str) -> Evidence | None:
    """Measure a sample with the engine's own design."""
    keys = {"score": rows["score"].to_numpy(), LIST: rows["list"].to_numpy()}
    keys["group"] = rows["group"].to_numpy().astype(np.int8)
    if case.overall:
        del keys[LIST]
    if case.repeats > 1:
        keys["person"] = np.unique(rows["person"], return_inverse=True)[1]
    counted = merge_cells(Tally((), keys, {"count": np.ones(len(rows), dtype=np.int64)}))
    tally = cross_lists(with_ranks(counted, fr.Policy(top=case.top)))
    everyone = Cohort(tally, np.arange(len(tally.counts)))
    group, reference = (Cohort(tally, np.flatnonzero(tally.keys["group"] == k)) for k in (1, 0))
    if not (group.people and reference.people):
        return None
    if case.overall:
        return IndependentDesign().ratio(Indicator("favorable", None), group, reference)
    design = ListDesign(everyone, 0, adjusted=measure != "exposure")
    if measure == "ratio":
        return design.ratio(Indicator("favorable", None), group, reference)
    if measure == "W1":
        return design.distance(group, reference, 1, _METHOD, True)
    ahead = group.column("ahead")
    return design.means(group, [total_exposure(ahead + 1) - total_exposure(ahead)])[0]


def errors(case: str, lists: int, measure: str, replicates: int) -> Row:
    """Count the bounds on the wrong side of the truth.

    A ratio under 1 is certified by its lower bound, and a distance by its upper one. The other
    bound would show it outside. For exposure they are the two ends of its interval.
    """
    rng, true = generator("ranks", case, lists, measure, replicates), truth(case, measure)
    found = Counter(certified=0, outside=0)
    for _ in range(replicates):
        if not (result := evidence(sample(CASES[case], lists, rng), CASES[case], measure)):
            continue
        (low, high), (least, most) = result.bounds(ALPHA), result.bounds(ALPHA / 2)
        if measure == "ratio":
            found.update(certified=int(low > true), outside=int(most < true))
        else:
            found.update(certified=int(high < true), outside=int(least > true))
    return {"truth": true, **found}


def power_cells(replicates: int) -> Iterator[Row]:
    for lists, length in product((20, 50, 200, 1000), (20, 200)):
        yield {"lists": lists, "length": length, "replicates": replicates // 20}


def power(lists: int, length: int, replicates: int) -> Row:
    """Count the right verdicts for the top 20%, with no gap and with a ratio of about 0.5."""
    rng, found = generator("rank power", lists, length), Counter(passed=0, failed=0)
    for name, shift in list({"passed": 0.0, "failed": 0.5}.items()) * replicates:
        case = Case(top="20%", length=length, shift=shift)
        result = evidence(sample(case, lists, rng), case, "ratio")
        assert result
        low, high = result.bounds(ALPHA / 2 if shift else ALPHA)
        found[name] += int(high < 0.8 if shift else low > 0.8 and high < 1.25)
    return dict(found)

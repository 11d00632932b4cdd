"""How often the verdicts are wrong under each design, and how often under its workaround.

The engine's design classes judge each sample, from a Tally that is summed here because reading a
table would take most of the time. A test shows that `fr.audit` gives the same verdicts. Results are
counts of replicates.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
from design_samples import BROKEN, CASES, Case, Rows
from ledger import Row, generator
from populations import bounded_pairs, true_distance

import fairreport as fr
from fairreport.data.tally.cells import Tally
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.controlled import Controlled
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import Bounder, Independent
from fairreport.engine.designs.probable import Probable
from fairreport.engine.designs.weighted import Weighted
from fairreport.engine.outcomes import Question

ALPHA = 0.05
# The favorable rates that go with each pair of score laws. Every ratio is 0.8 or 1.25.
RATES = {
    "smooth": (0.6, 0.75),
    "deciles": (0.95, 0.76),
    "piles of zeros": (0.16, 0.2),
    "identical smooth": (0.5, 0.4),
}
SIZES = ((30, 100), (150, 600))
PROBABLE_SIZES = ((50, 150), (500, 1500))
# The hardest pair also runs where a few very heavy people matter most, and where no guard is left.
HARDEST = "deciles"
MORE_SIZES = ((250, 1000), (1000, 5000))
MORE_PROBABLE_SIZES = ((2500, 7500),)
# The workaround fails so plainly that this share of the replicates shows it.
WORKAROUND_SHARE = 10
_ORDERS = {"W1": 1, "W2": 2, "ratio": 1}
_MOST_UNMATCHED = fr.Policy().max_missing_share
_ALLOWANCE = fr.Policy().proxy_allowance
_ALL = CASES | BROKEN

Compared = tuple[Independent, Cohort, Cohort]


def design_cells(replicates: int) -> Iterator[Row]:
    for name, case in CASES.items():
        sizes: tuple[tuple[int, int], ...] = PROBABLE_SIZES if case.proxy else SIZES
        for (n, m), pair, measure in product(sizes, RATES, _ORDERS):
            if measure == "W2" and (case.proxy or pair != "smooth" or (n, m) != sizes[-1]):
                continue
            if n >= case.fewest:
                yield _cell(name, pair, n, m, measure, replicates // 2)
    for name, case in CASES.items():
        sizes = MORE_PROBABLE_SIZES if case.proxy else MORE_SIZES
        for (n, m), measure in product(sizes, ("W1", "ratio")):
            yield _cell(name, HARDEST, n, m, measure, replicates // 2)


def broken_cells(replicates: int) -> Iterator[Row]:
    for (name, case), measure in product(BROKEN.items(), ("W1", "ratio")):
        for n, m in ((2500, 7500),) if case.proxy else (*SIZES, (1000, 5000)):
            yield _cell(name, "smooth", n, m, measure, replicates // 4)


def power_cells(replicates: int) -> Iterator[Row]:
    for name, measure in product(CASES, ("W1", "ratio")):
        yield _cell(name, "smooth", 500, 1500, measure, replicates // 8)


def _cell(case: str, pair: str, n: int, m: int, measure: str, replicates: int) -> Row:
    return {
        "case": case,
        "pair": pair,
        "n": n,
        "m": m,
        "measure": measure,
        "replicates": replicates,
    }


def errors(
    case: str, pair: str, n: int, m: int, measure: str, replicates: int, allowance: float = 0
) -> Row:
    """Where their assumptions hold, probabilities must keep their level with no allowance."""
    own, limit = _ALL[case], truth(case, pair, measure)
    found: Counter[str | None] = Counter()
    plain: Counter[str | None] = Counter()
    for index, rows in enumerate(samples(own, case, pair, n, m, measure, replicates)):
        found[verdict(designed(rows, own, allowance), measure, limit)] += 1
        if index % WORKAROUND_SHARE == 0:
            plain[verdict(workaround(rows), measure, limit)] += 1
    return {
        "truth": limit,
        "certified": found["within"],
        "outside": found["outside"],
        "workaround_replicates": plain.total(),
        "workaround_certified": plain["within"],
        "workaround_outside": plain["outside"],
    }


def broken(case: str, pair: str, n: int, m: int, measure: str, replicates: int) -> Row:
    """The errors, and the median of each estimate."""
    own, estimates = _ALL[case], []
    for rows in samples(own, case, pair, n, m, measure, replicates // 5):
        found = evidence(designed(rows, own), measure)
        assert found
        estimates.append([found.estimate, found.others.get("linear", found).estimate])
    weighted, linear = np.median(np.array(estimates, dtype=np.float64), axis=0).tolist()
    return {
        **errors(case, pair, n, m, measure, replicates, _ALLOWANCE),
        "weighted": weighted,
        "linear": linear if own.proxy else None,
    }


def power(case: str, pair: str, n: int, m: int, measure: str, replicates: int) -> Row:
    """The limit is 0.03 above the true distance, or 0.1 below the true ratio."""
    own, true = CASES[case], truth(case, pair, measure)
    limit = true - 0.1 if measure == "ratio" else true + 0.03
    cell = case, pair, n, m, measure, replicates
    audits = {
        "design": (designed(rows, own, _ALLOWANCE) for rows in samples(own, *cell)),
        "best": (_plain(rows, rows["group"]) for rows in samples(own.ideal, *cell)),
    }
    return {
        name: sum(verdict(each, measure, limit) == "within" for each in compared)
        for name, compared in audits.items()
    }


@cache
def truth(case: str, pair: str, measure: str) -> float:
    between_laws = true_distance(*bounded_pairs(1, 1)[pair], _ORDERS[measure])
    distance, ratio = _ALL[case].truth(between_laws, RATES[pair])
    return ratio if measure == "ratio" else distance


def samples(
    case: Case, name: str, pair: str, n: int, m: int, measure: str, replicates: int
) -> Iterator[Rows]:
    rng, laws = generator(name, pair, n, m, measure, replicates), bounded_pairs(n, m)[pair]
    return (case.draw(rng, laws, RATES[pair], n, m) for _ in range(replicates))


def designed(rows: Rows, case: Case, allowance: float = 0) -> Compared:
    weight = rows["weight"]
    whole = np.bincount(rows["person"], weight)[rows["person"]]
    square = weight * whole
    people = 1 / np.bincount(rows["person"])[rows["person"]]
    sums = {"weight": weight, "square": square, "cube": square * whole, "people": people}
    if not case.proxy:
        strata = case.sampling.strata
        design = Controlled(Weighted(), strata) if strata else Weighted()
        return design, *_cohorts(_tally(rows, sums), rows["group"])
    b = rows["probabilities"]
    first, second = np.triu_indices(b.shape[1])
    pairs = b[:, first] * b[:, second]
    sums["memberships"] = weight[:, None] * b
    sums |= {"moments": weight[:, None] * pairs, "products": square[:, None] * pairs}
    everyone = Cohort(_tally(rows, sums), np.arange(len(b)))
    own, other = (Cohort(everyone.tally, everyone.cells, (), (everyone, at)) for at in (0, 1))
    return Probable(everyone, allowance), own, other


def workaround(rows: Rows) -> Compared:
    """A plain audit of the rows, with each in its likeliest group."""
    probable = "probabilities" in rows
    return _plain(rows, rows["probabilities"].argmax(axis=1) if probable else rows["group"])


def _plain(rows: Rows, groups: np.ndarray) -> Compared:
    return Independent(), *_cohorts(_tally(rows, {}), groups)


def _tally(rows: Rows, sums: Rows) -> Tally:
    keys = {"score": rows["score"], "decision": rows["decision"], "control": rows["stratum"]}
    counts = np.ones(len(rows["score"]), dtype=np.int64)
    return Tally((), keys, {"count": counts, **sums}, {"decision": "1"})


def _cohorts(tally: Tally, groups: np.ndarray) -> tuple[Cohort, Cohort]:
    return Cohort(tally, np.flatnonzero(groups == 0)), Cohort(tally, np.flatnonzero(groups == 1))


def evidence(compared: Compared, measure: str, method: str = "guarded") -> Evidence | None:
    design, own, other = compared
    if not (len(own.cells) and len(other.cells)):
        return None
    if measure == "ratio":
        return design.ratio(Question("favorable", None), own, other)
    bounder = Bounder(method, (0, 1), 1)
    return design.distance(own, other, _ORDERS[measure], bounder, True)


def verdict(compared: Compared, measure: str, limit: float) -> str | None:
    """None is neither verdict. A ratio is held only to the given end of its band."""
    # As in calibration_distance.py, the guarded bounds can only clear a limit that clt's clear.
    if measure != "ratio" and not isinstance(compared[0], Probable):
        paper = evidence(compared, measure, "clt")
        if paper and limit <= paper.bounds(ALPHA)[1] < 1 and paper.bounds(ALPHA / 2)[0] <= limit:
            return None
    return judged(evidence(compared, measure), measure, limit)


def judged(found: Evidence | None, measure: str, limit: float) -> str | None:
    if found is None:
        return None
    is_floor = measure == "ratio" and limit < 1
    # Bounds lie on either side of the estimate, which leaves one verdict to check.
    if found.estimate is None or (found.estimate < limit) == is_floor:
        low, high = found.bounds(ALPHA / 2)
        return "outside" if (high < limit if is_floor else low > limit) else None
    low, high = found.bounds(ALPHA)
    clears = low > limit if is_floor else high < limit
    return "within" if clears and found.unmatched <= _MOST_UNMATCHED else None

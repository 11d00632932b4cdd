"""How often the verdicts are wrong under each design, and how often under its workaround.

The engine's design classes judge each sample, from a Tally that is summed here because reading a
table would take most of the time. A test shows that `fr.audit` gives the same verdicts. Results are
counts of replicates.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from design_samples import BROKEN, CASES, Case, Rows, random_case
from ledger import Row, generator
from populations import Pair, bounded_pairs, mixed_distance, random_pair, true_distance

import fairreport as fr
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import DistanceMethod, IndependentDesign
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.outcomes import Indicator
from fairreport.stats.balancing import Profiles
from fairreport.tables.tally.cells import Tally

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
_RANDOM = range(80, 120)
_LEVELS = np.sin(np.linspace(0, np.pi / 2, 128)[1:-1]) ** 2

Compared = tuple[IndependentDesign, Cohort, Cohort]


def design_cells(replicates: int) -> Iterator[Row]:
    for name, case in CASES.items():
        sizes: tuple[tuple[int, int], ...] = PROBABLE_SIZES if case.proxy else SIZES
        for (n, m), pair, measure in product(sizes, RATES, _ORDERS):
            if measure == "W2" and (pair != "smooth" or (n, m) != sizes[-1]):
                continue
            if n >= case.fewest:
                yield _cell(name, pair, n, m, measure, replicates // 2)
    for name, case in CASES.items():
        sizes = MORE_PROBABLE_SIZES if case.proxy else MORE_SIZES
        for (n, m), measure in product(sizes, ("W1", "ratio")):
            yield _cell(name, HARDEST, n, m, measure, replicates // 2)
    for index in _RANDOM:
        name, measure = f"random {index}", [*_ORDERS][index % 3]
        n, m = PROBABLE_SIZES[1] if case_named(name).proxy else SIZES[index % 2]
        yield _cell(name, name, n, m, measure, replicates // 2)


def case_named(name: str) -> Case:
    return (CASES | BROKEN).get(name) or random_case(generator("design", name))


def _laws(pair: str) -> tuple[Pair, tuple[float, float]]:
    if pair in RATES:
        return bounded_pairs(1, 1)[pair], RATES[pair]
    rng = generator("laws", pair)
    rate = rng.uniform(0.1, 1)
    return random_pair(rng, 150, 600), (0.8 * rate, rate) if rng.random() < 0.5 else (
        rate,
        0.8 * rate,
    )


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
    own, limit = case_named(case), truth(case, pair, measure)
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
    own, estimates = case_named(case), []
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
    own, (laws, rates) = case_named(case), _laws(pair)
    if measure == "W2" and own.proxy and own.proxy.shares().tolist() != [1, 0]:
        return mixed_distance(laws, own.proxy.shares(), 2)
    distance, ratio = own.truth(true_distance(*laws, _ORDERS[measure]), rates)
    return ratio if measure == "ratio" else distance


def samples(
    case: Case, name: str, pair: str, n: int, m: int, measure: str, replicates: int
) -> Iterator[Rows]:
    rng, (laws, rates) = generator(name, pair, n, m, measure, replicates), _laws(pair)
    return (case.draw(rng, laws, rates, n, m) for _ in range(replicates))


def designed(rows: Rows, case: Case, allowance: float = 0) -> Compared:
    weight, persons = rows["weight"], rows["person"]
    whole, counts = np.bincount(persons, weight)[persons], np.bincount(persons)[persons]
    square = weight * whole
    sums = {"weight": weight, "square": square, "cube": square * whole, "people": 1 / counts}
    if case.proxy:
        sums |= _probable_sums(rows, square, 1 / counts)
    tally = _tally(rows, sums).with_keys(person=persons if counts.max() > 1 else None)
    if adjusted := "control" in case.roles:
        people = rows["amounts"][np.unique(persons, return_index=True)[1]]
        edges = map(np.unique, np.sort(people, axis=0)[(_LEVELS * len(people)).astype(int)].T)
        levels = [e.searchsorted(x, "right") for e, x in zip(edges, rows["amounts"].T, strict=True)]
        columns = rows["stratum"] + 1, *levels
        codes = np.ravel_multi_index(columns, [128] * len(columns))
        _, first, profile = np.unique(codes, return_index=True, return_inverse=True)
        profiles = Profiles(columns[0][first], tuple(each[first] for each in levels))
        tally = replace(tally.with_keys(profile=profile), profiles=profiles)
    everyone = Cohort(tally, np.arange(len(weight)))
    design = WeightedDesign(everyone, allowance, adjusted=adjusted)
    if not case.proxy:
        return design, *_cohorts(tally, rows["group"])
    own, other = (Cohort(tally, everyone.cells, (), (everyone, at)) for at in (0, 1))
    return design, own, other


def _probable_sums(rows: Rows, square: np.ndarray, people: np.ndarray) -> Rows:
    given, weight, known = rows["probabilities"], rows["weight"][:, None], rows["known"][:, None]
    errors = known * (np.eye(given.shape[1])[rows["group"]] - given)
    b, (first, second) = given + errors, np.triu_indices(given.shape[1])
    pairs = b[:, first] * b[:, second]
    sums = {"memberships": weight * b, "moments": weight * pairs, "heads": people[:, None] * b}
    sums["products"] = square[:, None] * pairs
    if (share := (weight * known).sum() / weight.sum()) >= 0.05:
        c = given + errors / share
        sums["corrected"] = weight * c
        sums["products corrected"] = square[:, None] * c[:, first] * c[:, second]
    return sums


def workaround(rows: Rows) -> Compared:
    """A plain audit of the rows, with each in its likeliest group."""
    probable = "probabilities" in rows
    return _plain(rows, rows["probabilities"].argmax(axis=1) if probable else rows["group"])


def _plain(rows: Rows, groups: np.ndarray) -> Compared:
    return IndependentDesign(), *_cohorts(_tally(rows, {}), groups)


def _tally(rows: Rows, sums: Rows) -> Tally:
    keys = {"score": rows["score"], "decision": rows["decision"]}
    keys |= {"category": rows["category"]} if "category" in rows else {}
    counts = np.ones(len(rows["score"]), dtype=np.int64)
    return Tally((), keys, {"count": counts, **sums}, {"decision": "1"})


def _cohorts(tally: Tally, groups: np.ndarray) -> tuple[Cohort, Cohort]:
    own, other = (Cohort(tally, np.flatnonzero(groups == at), (str(at),)) for at in (0, 1))
    return own, other


def evidence(compared: Compared, measure: str) -> Evidence | None:
    design, own, other = compared
    if not (len(own.cells) and len(other.cells)):
        return None
    if measure == "ratio":
        return design.ratio(Indicator("favorable", None), own, other)
    return design.distance(own, other, _ORDERS[measure], DistanceMethod("guarded", (0, 1), 1), True)


def verdict(compared: Compared, measure: str, limit: float) -> str | None:
    """None is neither verdict. A ratio is held only to the given end of its band."""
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

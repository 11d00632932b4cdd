"""What a reader can work out from a certificate's JSON, knowing everyone's groups but no values."""

import json
from itertools import combinations

import numpy as np
import polars as pl
from scipy.linalg import null_space
from scipy.optimize import linprog

import fairreport as fr
from fairreport.settings.caveat_codes import ALL_ALIKE


def published_sums(certificate, data, figure, *, reweighted=True):
    """List each row's weight in every sum of "scores" or "outcomes" that the JSON reveals.

    A reference that is `reweighted` to the controls is of use only with head counts by level.
    """
    found = _all_sums(certificate, data, figure)
    return [weights for weights in found if reweighted or len(set(weights[weights > 0])) == 1]


def _all_sums(certificate, data, figure):
    content = json.loads(certificate.to_json())
    for audit in (
        content["audit"],
        *(further["audit"] for further in content.get("further_audits", ())),
    ):
        yield from _in_audit(audit, data, figure, np.ones(len(data), bool))
        for stratum in audit["strata"]:
            among = _is(data, audit["columns"]["by"], stratum["name"])
            yield from _in_audit(stratum["audit"], data, figure, among)


def _is(data, column, value):
    return (data[column].cast(pl.String) == value).fill_null(False).to_numpy()


def _in_audit(audit, data, figure, among):
    columns, scores, masks = audit["columns"], figure == "scores", {}
    for attribute in audit["attributes"]:
        for group in attribute["groups"]:
            parts = zip(attribute["columns"], group["parts"], strict=True)
            own = np.all([among, *(_is(data, *part) for part in parts)], axis=0)
            masks[attribute["name"], group["name"]] = own
            if group["profile" if scores else "favorable"] is not None:
                yield own
            if group["errors"] and not scores:
                yield from (own & _is(data, columns["label"], label) for label in "01")
    for comparison in (*audit["comparisons"], *audit["other_pairs"]):
        own, other = (
            masks[comparison["attribute"], comparison[side]] for side in ("group", "reference")
        )
        finding = comparison["distance" if scores else "impact_ratio"]
        if not (finding and finding["interval"]):
            continue
        if not columns["control"]:
            # A ratio at full precision tells both counts, and a distance the gap in means.
            yield from (own, other)
        else:
            level = data[columns["control"][0]]
            shared = set(level.filter(own)) & set(level.filter(other)) - {None}
            matched = level.is_in(list(shared)).fill_null(False).to_numpy()
            yield own & matched
            at = [(level == value).fill_null(False).to_numpy() for value in shared]
            yield sum(
                (other & in_level) * (own & in_level).sum() / (other & in_level).sum()
                for in_level in at
            )
            yield from (own, other) if comparison["alternatives"] else ()
        if comparison["unknown_range"] and not scores and comparison["attribute"] in data.columns:
            yield among & data[comparison["attribute"]].is_null().to_numpy()
    if audit["outcome"]["source"] == "median" and not scores and among.all():
        yield among
    if not scores and any(caveat["code"] in ALL_ALIKE for caveat in audit["caveats"]):
        yield among


def _cells(sums):
    """Merge the people whom no sum tells apart into one unknown."""
    matrix, cell, sizes = np.unique(np.array(sums), axis=1, return_inverse=True, return_counts=True)
    return matrix + 0.0, cell.ravel(), sizes


def exposed(sums, outcomes=None, *, whole_numbers=False):
    """Find the sets of under five people for whom some total follows from the sums.

    A count of `outcomes` also lies between 0 and the number of people, which can settle it.
    """
    if not (sums := list(sums)):
        return []
    matrix, cell, sizes = _cells(sums)
    settled = told = np.zeros(len(sizes), bool)
    if outcomes is not None:
        counts = np.bincount(cell, outcomes)
        settled = _settled(matrix, counts, sizes, whole_numbers)
        told = _in_uniform_groups(matrix, counts, sizes, settled)
    free = null_space(np.vstack([matrix, np.eye(len(sizes))[settled]]))
    small = np.flatnonzero((sizes < 5) & ~told & matrix.any(axis=0))
    return [
        np.flatnonzero(np.isin(cell, few)).tolist()
        for count in range(1, 5)
        for few in map(list, combinations(small, count))
        if sizes[few].sum() < 5
        and (not free.size or np.linalg.matrix_rank(free[few], tol=1e-8) < count)
    ]


def _settled(matrix, counts, sizes, whole_numbers):
    """Find the cells whose people all have one outcome, and could not have another."""
    known = {"A_eq": matrix, "b_eq": matrix @ counts, "bounds": [(0, n) for n in sizes]}
    settled = (counts == 0) | (counts == sizes)
    for at in np.flatnonzero(settled):
        toward = np.eye(len(sizes))[at] * (1 if counts[at] else -1)
        found = linprog(toward, **known, integrality=int(whole_numbers))
        settled[at] = abs(found.x[at] - counts[at]) < 1e-6
    return settled


def _in_uniform_groups(matrix, counts, sizes, settled):
    """That five or more people all have one outcome may be told, or follow from what is."""
    matrix = matrix > 0
    totals, people = matrix @ counts, matrix @ sizes
    told = matrix[((totals == 0) | (totals == people)) & (people >= 5)].any(axis=0)
    for alike in (settled & ~told & (counts == 0), settled & ~told & (counts > 0)):
        told = told | (alike & (sizes[alike].sum() >= 5))
    return told


def random_table(seed):
    """Make a table with small groups, and settings under which they could be singled out."""
    rng = np.random.default_rng(seed)
    rows = rng.choice([60, 150, 400])

    def column(names, *shares):
        return pl.Series(rng.choice(len(names), rows, p=shares)).replace_strict(
            dict(enumerate(names))
        )

    score = rng.beta(2, rng.choice([2, 5]), rows)
    data = pl.DataFrame(
        {
            "sex": column(["F", "M", None], *rng.choice([[0.5, 0.5, 0], [0.2, 0.79, 0.01]])),
            "race": column(list("WBAN"), 0.6, 0.28, 0.1, 0.02),
            "job": column(["clerk", "manager", "director"], 0.6, 0.3, 0.1),
            "grade": column(["1", "2", "3", None], 0.7, 0.27, 0.02, 0.01),
            "score": score,
            "repaid": (rng.random(rows) < score + rng.choice([0, 0.5])).astype(int),
        }
    )
    settings = {
        "score": "score",
        "group": [["sex", "race"], ["sex", "race"], ["sex"], ["race"]][rng.integers(4)],
        "threshold": [0.5, 0.5, "median"][rng.integers(3)],
        "max_distance": 0.1,
        "min_group_size": int(rng.choice([5, 10])),
        "intersections": bool(rng.random() < 0.8),
    }
    for role, name in (("by", "job"), ("label", "repaid"), ("control", "grade")):
        settings |= {role: name} if rng.random() < 0.35 else {}
    return data, settings


def leaks(seed, *, reweighted=False, **how):
    data, settings = random_table(seed)
    certificate = fr.certify(fr.audit(data, **settings))
    scores = data["score"].to_numpy()
    favored = scores >= 0.5 if settings["threshold"] == 0.5 else scores > np.median(scores)
    sums = {
        figure: published_sums(certificate, data, figure, reweighted=reweighted)
        for figure in ("scores", "outcomes")
    }
    # It may follow that five or more people of one group in one stratum all have one outcome.
    own = pl.Series(favored).to_frame("favored").hstack(data)
    alike = (pl.len() >= 5) & (pl.col("favored").n_unique() == 1)
    told = own.select(alike.over(*settings["group"], settings.get("by", pl.lit(0)))).to_series()
    outcomes = exposed(sums["outcomes"], favored + 0.0, **how)
    return [*exposed(sums["scores"]), *(few for few in outcomes if not told[few].all())]

"""The time and memory of the transformer, and the coverage of the proxy check's interval.

Run `python benchmarks/feature_repair.py`, with `coverage` after it for the simulation.
"""

import resource
import sys
import time

import numpy as np
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

import fairreport as fr
from fairreport.repair import WassersteinRepair
from fairreport.repair.proxies import GroupPredictor, error_interval


def speed() -> None:
    people = fr.datasets.load_adult("all")
    adult = people.select(*people.columns[:5], "sex")
    for joint in (False, True):
        start = time.perf_counter()
        WassersteinRepair(-1, joint=joint, random_state=0).fit_transform(adult)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"Adult, {len(adult):,} rows, {joint=}: {seconds:.1f} s, peak {megabytes:.0f} MB")


def coverage(runs: int = 200) -> None:
    """Two normal groups, where the true error of each fold's linear rule has a closed form."""
    random = np.random.default_rng(0)
    for sizes, shift in (((100, 100), 0), ((30, 300), 0), ((100, 100), 0.5), ((30, 300), 2)):
        codes, covered = np.repeat([0, 1], sizes), 0
        for run in range(runs):
            rows = random.normal(size=(len(codes), 3))
            rows[:, 0] += shift * codes
            guesser, truths = GroupPredictor(codes, 5, run), []
            low, high = error_interval(codes, guesser.guesses(LogisticRegression(), rows), 0.05)
            for train, _ in guesser.splits if shift else ():
                model = LogisticRegression().fit(rows[train], codes[train])
                offset = model.intercept_[0] - np.log(sizes[1] / sizes[0])
                margins = np.array([offset, -offset - shift * model.coef_[0, 0]])
                truths.append(norm.cdf(margins / np.linalg.norm(model.coef_)).mean())
            covered += low <= np.mean(truths or 0.5) <= high
        print(f"groups of {sizes}, {shift} apart: covered {covered} of {runs}", flush=True)
    codes, covered = np.repeat([0, 1, 2], (50, 100, 150)), 0
    for run in range(runs):
        guesser = GroupPredictor(codes, 5, run)
        guesses = guesser.guesses(guesser.trees(np.zeros(3, bool)), random.normal(size=(300, 3)))
        low, high = error_interval(codes, guesses, 0.05)
        covered += low <= 2 / 3 <= high
    print(f"trees, three groups that do not differ: covered {covered} of {runs}")


if __name__ == "__main__":
    coverage() if sys.argv[1:] == ["coverage"] else speed()

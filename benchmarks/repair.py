"""Repairing a million scores, against sorting them."""

import numpy as np
from timing import people, seconds

import fairreport as fr


def main() -> None:
    fitted, new = (people(1_000_000, seed).select("sex", "score") for seed in (0, 1))
    repair = fr.repair.WassersteinRepair(group="sex", random_state=0)
    sort = seconds(lambda: np.sort(new["score"].to_numpy()), repeats=9)
    took = seconds(lambda: repair.fit(fitted).transform(new))
    print(f"Fit on a million and repair a million: {took:.2f} s, {took / sort:.0f} times np.sort")


if __name__ == "__main__":
    main()

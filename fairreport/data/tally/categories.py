"""A decision with several categories, such as approve, refer and deny."""

from dataclasses import replace

import numpy as np

from fairreport.data.clean.codes import MISSING, Outcome
from fairreport.data.clean.outcomes import NO
from fairreport.data.tally.cells import Tally
from fairreport.records.settings.setup import Setup


def with_categories(cells: Tally, decisions: Outcome, setup: Setup) -> Tally:
    kinds = decisions.categories
    names: tuple[str, ...]
    if kinds is None:
        # Yes and no in any spelling, where it is the no that may be favorable.
        yes = (decisions.values == 1) != (decisions.favorable.casefold() in NO)
        names, codes = (
            ("no", "yes"),
            np.where(decisions.values == MISSING, MISSING, yes).astype(np.int32),
        )
    else:
        names, codes = kinds.groups, kinds.codes
    if not (len(names) > 2 or setup.policy.max_total_variation):
        return cells
    cells = replace(cells.with_keys(category=codes), categories=names)
    if decisions.favorable:
        return cells
    known = codes != MISSING
    commonest = int(np.bincount(codes[known], cells.counts[known]).argmax())
    favored = np.where(known, codes == commonest, MISSING).astype(np.int8)
    stated = {**cells.favorable, "decision": names[commonest]}
    return replace(cells.with_keys(decision=favored), favorable=stated, favorable_stands_in=True)

"""The CPU time of each kind of audit over that of a plain one, on a million rows in memory.

    python benchmarks/feature_costs.py

The table is that of features.py, without the time to read it.
"""

import time
from functools import partial

from features import FEATURES, PLAIN, applicants, keywords_of
from ledger import Ledger, Row, markdown
from timing import seconds_in_turn

import fairreport as fr

TURNS = 3


def main() -> None:
    data = applicants(1_000_000)

    def timed(feature: str) -> Row:
        settings = keywords_of(FEATURES[feature])
        groups = PLAIN["group"] if "group_probabilities" in settings else settings["group"]
        plain = partial(fr.audit, data, **PLAIN | {"group": groups})
        works = plain, partial(fr.audit, data, **settings)
        base, own = seconds_in_turn(works, TURNS, time.process_time)
        return {"plain": base, "seconds": own, "ratio": own / base}

    audits = (name for name, each in FEATURES.items() if each.call == "audit" and each.settings)
    ledger = Ledger()
    ledger.fill("feature_costs", ({"feature": name} for name in audits), timed)
    rows = ledger.read("feature_costs").select("feature", "ratio").rows()
    print(markdown(["Audit", "Times a plain one"], ([name, f"{n:.1f}"] for name, n in rows)))


if __name__ == "__main__":
    main()

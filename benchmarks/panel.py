"""How long the panel takes to follow a moved limit on a million rows, in the kernel."""

import itertools
from time import process_time

from timing import people, seconds

import fairreport as fr

SETTINGS = {"score": "score", "group": ["sex", "race"], "threshold": 0.5, "max_distance": 0.05}


def main() -> None:
    data = people(1_000_000)
    fresh = seconds(lambda: fr.audit(data, **SETTINGS), clock=process_time)
    print(f"A fresh audit takes {fresh:.2f} s.\n")
    print("| Moved | Seconds | Share of a fresh audit |\n|---|---|---|")
    panel = fr.panel(data, **SETTINGS)

    def move(name: str, value: float) -> None:
        """From the browser's message to the new page and the notebook's saved copy."""
        message = {"action": "set", "name": name, "value": f"{value:.2f}"}
        panel._received(None, {**message, "revision": panel._panel_state.revision}, [])
        assert getattr(panel.policy, name) == round(value, 2)

    for name, start in (("max_distance", 0.02), ("min_impact_ratio", 0.7), ("threshold", 0.4)):
        values = itertools.count(start, 0.01)
        took = seconds(lambda n=name, v=values: move(n, next(v)), repeats=7, clock=process_time)
        print(f"| `{name}` | {took:.3f} | {took / fresh:.1%} |")


if __name__ == "__main__":
    main()

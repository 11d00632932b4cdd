"""How long the panel takes to follow a moved limit on a million rows, in the kernel."""

import itertools

from timing import people, seconds

import fairreport as fr

SETTINGS = {"score": "score", "group": ["sex", "race"], "threshold": 0.5, "max_distance": 0.05}


def main() -> None:
    data = people(1_000_000)
    fresh = seconds(lambda: fr.audit(data, **SETTINGS))
    print(f"A fresh audit takes {fresh:.2f} s.\n")
    print("| Moved | Tab | Seconds | Share of a fresh audit |\n|---|---|---|---|")
    panel = fr.panel(data, **SETTINGS)
    for name, start in (("max_distance", 0.02), ("min_impact_ratio", 0.7), ("threshold", 0.4)):
        slider = panel._controls.sliders[name].slider
        values = itertools.count(start, 0.01)
        for index, tab in enumerate(("Verdict", "Distributions")):
            panel._views.box.selected_index = index
            took = seconds(lambda s=slider, v=values: setattr(s, "value", next(v)), repeats=7)
            print(f"| `{name}` | {tab} | {took:.3f} | {took / fresh:.1%} |")


if __name__ == "__main__":
    main()

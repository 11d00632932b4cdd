"""Seeded audits of odd data under odd policies."""

import numpy as np

import fairreport as fr
from fairreport.errors import InputError
from fairreport.settings.caveat_codes import DOUBTS


def odd_audit(seed, designs=False):
    """None if the data or the settings are refused."""
    data, settings = odd_table(seed, designs)
    try:
        return fr.audit(data, **settings)
    except InputError:
        return None


def odd_table(seed, designs=False):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def sometimes(chance):
        return rng.random() < chance

    def with_gaps(values):
        missing = rng.random(len(values)) < pick(0, 0, 0, 0, 0.03, 0.3)
        return [None if gap else value for gap, value in zip(missing, values.tolist(), strict=True)]

    alike = pick(0, 0, 40, 1500)
    sizes = [alike or pick(1, 2, 5, 11, 40, 300) for _ in range(pick(2, 2, 2, 3, 4))]
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rows = len(codes)
    unit = np.clip(rng.beta(2, 2, rows) + pick(0, 0, 0.02, 0.3) * codes, 0, 1)
    unit = pick(
        unit,
        unit,
        unit.round(1),
        unit.round(),
        unit**20,
        np.full(rows, 0.4),
        (codes > 0) * 1.0,
        np.resize(unit[: sizes[0]], rows),
        0.5 + unit * 1e-12,
    )
    low, width = pick((0, 1), (0, 1), (0, 1), (300, 550), (-1e9, 2e9), (1e9, 1), (0, 1e-9))
    scores = low + width * unit
    data = {
        "g": with_gaps(np.array(["A", pick("B", "B", "B", "NA"), pick("C", "Unknown"), "D"])[codes])
    }
    settings = {
        "group": "g",
        "alpha": pick(0.05, 0.05, 0.05, 1e-4, 0.3, 0.499999),
        "min_group_size": pick(1, 1, 5, 10),
        "min_impact_ratio": pick(0.8, 0.8, 0.5, 0.001, 0.999),
        "max_missing_share": pick(0.05, 0.05, 0, 1),
        "reference": pick(None, None, None, "A", "A", "B"),
        "max_unknown_share": pick(0.25, 0.25, 0, 1),
        "dismiss": pick((), ("limit_spans_range", "narrow_scores", "too_many_unknown"), DOUBTS),
        "selection_tests": sometimes(0.2),
        "profile": pick(None, None, None, "nyc-ll144"),
    }

    def add(role, values):
        data[role], settings[role] = values, role

    if scored := sometimes(0.8):
        declared = sometimes(0.6)
        if not declared and sometimes(0.2):
            scores[[0, 1, -2, -1]] = np.array([1, -1, 1, -1]) * pick(1e6, 1e18)
        add("score", with_gaps(scores))
        settings |= {
            "score_range": (low, low + width) if declared else None,
            "threshold": pick(None, "median", low, *[low + width / 2] * 3, low + width),
            "lower_is_better": sometimes(0.2),
            "p": pick(1, 1, 1, 2, 1.5, 3, 50, 200),
            "method": pick("guarded", "guarded", "clt"),
            "resolution": pick(None, None, None, width / 100, width / 3),
            "every_cutoff": sometimes(0.15),
            "what_if_repair": sometimes(0.06),
        }
    if sometimes(0.8 if scored else 0.1):
        settings["max_distance"] = width * pick(1e-6, 0.05, 0.1, 0.3, 1, 2)
    if not scored or sometimes(0.2):
        add("decision", with_gaps(rng.random(rows) < pick(0, 1, 0.02, 0.7, 0.7, unit, codes > 0)))
    if (labeled := sometimes(0.3)) and rows > 2:
        add("label", with_gaps(rng.random(rows) < pick(0, 0.5, unit, unit)))
    for limit in (
        "max_error_gap",
        "max_precision_gap",
        "max_calibration_gap",
        "max_label_distance",
    ):
        if sometimes(0.4 if labeled else 0.02):
            settings[limit] = pick(0.01, 0.2, 0.9) * (width if "distance" in limit else 1)
    if sometimes(0.15) and ("decision" in settings or settings.get("threshold")):
        settings["max_adverse_ratio"] = pick(1.01, 2, 50)
    if sometimes(0.3):
        most = pick(3, 1000, 10**6, 10**9, 10**12)
        add("count", np.where(rng.random(rows) < pick(0.5, 1), rng.integers(0, most, rows), 1))
    if sometimes(0.15):
        data["h"], settings["group"] = with_gaps(rng.choice(["x", "y"], rows)), ["g", "h"]
        settings["intersections"] = sometimes(0.8)
    if sometimes(0.15):
        add("by", with_gaps(rng.choice(["north", "south"], rows, p=pick([0.5, 0.5], [0.97, 0.03]))))
    if sometimes(0.15):
        settings["exclude"] = f"g={pick('A', 'b', 'C')}:a pilot"
    if sometimes(0.15):
        settings["reference_rule"] = "largest"
    if len(sizes) > 2 and sometimes(0.15):
        settings["merge"] = "g=A,C:A and C"
    if settings["profile"]:
        _for_the_rule(data, settings, with_gaps, pick, rng)
    if designs:
        settings.pop("count", None)
        if scored and sometimes(0.3):
            settings["trim"] = pick(0.05, 0.2)
        if sometimes(0.5):
            add("weight", pick(np.ones(rows), rng.lognormal(0, 3, rows), rng.integers(0, 3, rows)))
        if sometimes(0.4):
            add("person", pick(np.arange(rows) // 3, rng.integers(0, 30, rows), codes))
        if sometimes(0.4):
            add("control", with_gaps(pick(rng.integers(0, 3, rows), rng.random(rows), codes, unit)))
        if sometimes(0.4):
            sure, noise = pick(0, 0.5, 0.95, 1), rng.dirichlet([pick(0.1, 5)] * 3, rows)
            data |= dict(
                zip("ABC", (sure * np.eye(3)[codes % 3] + (1 - sure) * noise).T, strict=True)
            )
            data["g"] = [
                None if group in ("D", "NA") or sometimes(0.7) else group for group in data["g"]
            ]
            settings |= {
                "group_probabilities": {"g": {k: k for k in "ABC"}},
                "method": None,
            }
            settings["group"] = pick(settings["group"], None)
    return data, settings


def _for_the_rule(data, settings, with_gaps, pick, rng):
    """Sex and race among other attributes, each job's median, and a stage after another."""
    rows = len(data["g"])
    if pick(True, False):
        data["sex"] = with_gaps(rng.choice(["F", "M"], rows))
        data["age"] = with_gaps(rng.choice(["young", "old"], rows))
        settings |= {"group": pick(["g", "sex"], ["sex", "age", "g"]), "race_column": "g"}
    if {"by", "score"} <= settings.keys() and not settings["resolution"]:
        settings["own_median"] = pick(True, False)
    if "decision" in settings and pick(True, False):
        lucky = rng.random(rows) < pick(0, 0.5)
        data["first"] = lucky | np.array([bool(value) for value in data["decision"]])
        settings["stage"] = ["first", "decision"]

"""Audits that stretch the certificate's layout."""

from functools import cache

import numpy as np
import polars as pl

import fairreport as fr
from tests.engine.designs.people import DESIGNS, PLAIN, people
from tests.review.lender import MODELS, PARTS, POLICY, borrowers

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "#panic() ] $x^2$ @ref \\",
    "$10k_$20k",
    "[bold red]loud[/]",
    "\x1b[2Jwiped \u202egnp.exe",
    "{{ 7*7 }} &amp;",
    "=SUM(A1:A9)",
]
FOREIGN = [
    "Native Hawaiian or Other Pacific Islander, not Hispanic or Latino, of two or more races",
    "Unbroken_" + "W" * 70,
    "汉族（中国大陆）",
    "한국어 사용자",
    "المجموعة العربية الأولى",
    "קבוצה 12",
    "Ελληνικά Ünïcödé",
]


def scores_by_group(names, sizes, shifts, seed=0):
    rng = np.random.default_rng(seed)
    sizes, shifts = np.broadcast_to(sizes, len(names)), np.broadcast_to(shifts, len(names))
    scores = [rng.beta(4 + shift, 4 - shift, n) for n, shift in zip(sizes, shifts, strict=True)]
    return {"group": np.repeat(names, sizes).tolist(), "score": np.concatenate(scores)}


def audit_of(data, **settings):
    settings = {"threshold": 0.5, "max_distance": 0.05, **settings}
    return fr.audit(data, score="score", group="group", **settings)


def _adult(**settings):
    return fr.audit(fr.datasets.load_adult(), score="score", **{"group": "sex", **settings})


def _forty():
    rng = np.random.default_rng(1)
    names = [f"Region {number:02}" for number in range(1, 41)]
    sizes = np.where(np.arange(40) == 7, 4, rng.integers(60, 9000, 40))
    return audit_of(scores_by_group(names, sizes, -rng.exponential(0.2, 40)))


def _messy():
    data = scores_by_group(["A", "a", "B", "C", "D", ""], [900, 20, 800, 3, 400, 60], 0)
    data["score"] = np.round(300 + 550 * data["score"])
    data["score"][1000:1100] = np.nan
    return audit_of(data, threshold=600, max_distance=30, exclude="group=D:pilot region")


def _propublica():
    """The published counts of Angwin, Larson, Mattu and Kirchner (2016)."""
    table = {
        "race": ["African-American"] * 4 + ["Caucasian"] * 4,
        "risk": ["low", "high"] * 4,
        "reoffended": [0, 0, 1, 1] * 2,
        "n": [990, 805, 532, 1369, 1139, 349, 461, 505],
    }
    columns = {"group": "race", "decision": "risk", "label": "reoffended", "count": "n"}
    return fr.audit(table, **columns, favorable="low", favorable_label=0, max_error_gap=0.1)


def _everything():
    data = scores_by_group(["Women", "Men", ""], [1500, 1700, 300], [-0.4, 0, 0])
    rng = np.random.default_rng(2)
    data |= {
        "repaid": rng.random(3500) < data["score"],
        "region": rng.choice(["North", "South"], 3500),
    }
    limits = {"max_error_gap": 0.1, "max_calibration_gap": 0.2, "max_label_distance": 0.08}
    sections = {"selection_tests": True, "every_cutoff": True, "what_if_repair": True}
    return audit_of(data, label="repaid", by="region", profile="nyc-ll144", **limits, **sections)


def _tiers():
    rows = {"region": ["North"] * 6, "sex": ["Women"] * 3 + ["Men"] * 3, "tier": [1, 2, 3] * 2}
    rows["n"] = [50, 30, 20, 500, 280, 220]
    settings = {"group": "sex", "decision": "tier", "count": "n", "by": "region"}
    return fr.audit(rows, **settings, max_total_variation=0.1)


def _ranked():
    data = scores_by_group(["Women", "Men"], 600, [-0.4, 0])
    data["vacancy"] = np.random.default_rng(3).integers(0, 60, 1200)
    data["region"] = np.where(data["vacancy"] % 2, "North", "South")
    return audit_of(data, threshold=None, top=4, ranked_within="vacancy", by="region")


def _matched():
    rng, cases = np.random.default_rng(4), np.arange(80).repeat(6)
    names = np.tile(["Female name", "Male name"], 240)
    scores = rng.uniform(0.2, 0.8, 80)[cases] - 0.05 * (names == "Female name")
    data = {"group": names, "cv": cases, "score": scores + rng.normal(0, 0.02, 480)}
    data["region"] = np.where(cases % 2, "North", "South")
    return audit_of(data, person="cv", by="region", max_paired_gap=0.03, max_flip_rate=0.05)


def _amounts():
    data = scores_by_group(["Women", "Men"], 1500, 0)
    data["cost"] = data["score"] * np.random.default_rng(5).gamma(4, np.repeat([0.25, 0.3], 1500))
    data["region"] = np.tile(["North", "South"], 1500)
    return audit_of(data, label="cost", by="region", max_bias_gap=0.05, max_absolute_error_gap=0.05)


def _designed(name):
    return fr.audit(people(), label="repaid", every_cutoff=True, **PLAIN, **DESIGNS[name])


def _reviewed():
    data = borrowers().with_columns(year=2024 + pl.col("w"))
    settings = {"label": "repaid", **POLICY}
    over_time = fr.trend(data, over="year", score="champion", **settings)
    settings["where"] = "year=2027"
    return [
        fr.compare(data, scores=MODELS, **settings),
        fr.explain(data, score="champion", contributions=PARTS, **settings),
        over_time,
    ]


BUILDERS = {
    "reviewed": _reviewed,
    "propublica": _propublica,
    "controlled": lambda: _designed("weight and control"),
    "probable": lambda: _designed("all with probabilities"),
    "everything": _everything,
    "ny_dfs": lambda: fr.audit(people(), profile="ny-dfs", **PLAIN, **DESIGNS["control"]),
    "eu_ai_act": lambda: _adult(threshold=0.5, max_distance=0.05, profile="eu-ai-act"),
    "tiers": _tiers,
    "ranked": _ranked,
    "matched": _matched,
    "amounts": _amounts,
    "trimmed": lambda: _adult(
        trim=0.05,
        scale="log",
        max_distance="5%",
        unit="€",
        threshold=0.5,
        min_ber=0.45,
        one_sided=True,
        reference="Male",
    ),
    "outside": lambda: _adult(threshold=0.5, max_distance=0.05),
    "within": lambda: audit_of(scores_by_group(["Women", "Men"], [6200, 7400], [-0.1, 0])),
    "inconclusive": lambda: audit_of(scores_by_group(["Women", "Men"], [120, 150], [-0.2, 0])),
    "not_assessed": _adult,
    "intersections": lambda: _adult(group=["sex", "race"], threshold=0.3, max_distance=0.1),
    "forty": _forty,
    "foreign": lambda: audit_of(scores_by_group(FOREIGN, 900, np.linspace(-1, 0, 7))),
    "hostile": lambda: audit_of(scores_by_group(HOSTILE, 200, np.linspace(-1, 0, 8))),
    "messy": _messy,
    "decisions": lambda: fr.audit(
        {"race": ["White", "Black", "Asian"], "n": [797, 390, 616], "hired": [412, 0, 302]},
        group="race",
        total="n",
        selected="hired",
    ),
}


@cache
def certificate(name):
    last = None
    if name == "reviewed":
        settings = {**POLICY, "max_distance": 0.04, "min_impact_ratio": 0.7}
        last = fr.certify(fr.audit(borrowers(), score="fairer", **settings), date="2025-04-15")
    return fr.certify(
        BUILDERS[name](),
        system=HOSTILE[0] + HOSTILE[2] if name == "hostile" else "Credit model 4.2",
        issuer=HOSTILE[1] if name == "hostile" else "Model Risk",
        period="January to March 2026",
        date="2026-04-15",
        previous=last,
    )

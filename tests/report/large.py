"""Audits with far more strata and groups than a certificate has room for.

Run as a module, it prints the pages and the processor seconds of each PDF.
"""

import io
import time
from functools import cache

import numpy as np
import pypdf

import fairreport as fr

LIMITS = {"score": "score", "threshold": 0.5, "max_distance": 0.1}
OPTIONAL = {"label": "good", "max_error_gap": 0.2, "selection_tests": True, "every_cutoff": True}


def applicants(strata=40, per_stratum=600):
    """Women score far lower in every fifth requisition, and REQ-2 has too few people to assess."""
    rng = np.random.default_rng(0)
    number = np.repeat(
        np.arange(1, strata + 1), [8 if n == 1 else per_stratum for n in range(strata)]
    )
    size = len(number)
    sex = rng.choice(["Female", "Male", ""], size, p=[0.48, 0.48, 0.04])
    shift = 1.2 * ((sex == "Female") & (number % 5 == 0))
    score = rng.beta(4 - shift, 4 + shift)
    return {
        "req": [f"REQ-{n}" for n in number],
        "sex": sex.tolist(),
        "race": rng.choice(["Asian", "Black", "Hispanic", "White"], size).tolist(),
        "score": score,
        "good": rng.random(size) < score,
    }


def crossed(side, per_group=40):
    """`side` squared intersections. Everyone in the last office scores far lower."""
    rng = np.random.default_rng(1)
    office, team = np.divmod(np.repeat(np.arange(side * side), per_group), side)
    shift = 3.0 * (office == side - 1)
    return {
        "office": [f"Office {n + 1}" for n in office],
        "team": [f"Team {n + 1}" for n in team],
        "score": rng.beta(4 - shift, 4 + shift),
    }


BUILDERS = {
    "40 strata": lambda: fr.audit(applicants(), group="sex", by="req", **LIMITS),
    "40 strata, all sections": lambda: fr.audit(
        applicants(), group=["sex", "race"], by="req", what_if_repair=True, **LIMITS, **OPTIONAL
    ),
    "196 intersections": lambda: fr.audit(crossed(14), group=["office", "team"], **LIMITS),
    "1,936 intersections": lambda: fr.audit(crossed(44), group=["office", "team"], **LIMITS),
}


@cache
def certificate(name):
    return fr.certify(BUILDERS[name](), system="Screening model", date="2026-04-15")


if __name__ == "__main__":
    for name in BUILDERS:
        issued, start = certificate(name), time.process_time()
        content = issued.to_pdf()
        seconds, pages = time.process_time() - start, pypdf.PdfReader(io.BytesIO(content)).pages
        print(f"| {name} | {len(pages)} | {seconds:.1f} |")

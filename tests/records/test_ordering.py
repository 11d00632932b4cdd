import csv
import io
from itertools import pairwise

import numpy as np
import pytest

import fairreport as fr
from fairreport.engine import run
from fairreport.records.consistency import require_consistent
from fairreport.records.ordering import in_natural_order, natural_key
from fairreport.results import FORMATS
from tests.report.outputs import page_words

TEAMS, REQS = ["T1", "T2", "T9", "T10", "T11"], ["REQ-2", "REQ-10"]


@pytest.mark.parametrize(
    "names",
    [
        ["REQ-1", "req-2", "REQ-10", "REQ-10a", "REQ-100"],
        ["-10", "-2", "0.25", "0.5", "2", "10", "1,000", "Asian", "black"],
        ["under 5", "5 to under 25", "25 to under 100", "100 or over"],
        ["2025-9", "2025-10", "2026-1"],
        ["v1.2", "v1.10", "x²", "y" + "9" * 5000],
    ],
)
def test_names_sort_as_people_count(names):
    assert all(natural_key(a) < natural_key(b) for a, b in pairwise(names))


def audit():
    rng = np.random.default_rng(0)
    team = np.repeat(TEAMS, [300, 300, 3, 3, 300]).tolist()
    score = rng.random(len(team)) ** np.where(np.array(team) == "T11", 3, 1)
    data = {"team": team, "score": score, "req": rng.choice(REQS, len(team)).tolist()}
    settings = {"threshold": 0.5, "reference": "T1", "what_if_repair": True}
    return fr.audit(data, score="score", group="team", by="req", **settings)


def test_a_record_is_in_order_with_the_same_digest_and_numbers(monkeypatch):
    new = audit()
    monkeypatch.setattr(run, "in_natural_order", lambda record: record)
    old = audit()
    assert [comparison.group for comparison in old.comparisons] == ["T10", "T11", "T2", "T9"]
    assert [comparison.group for comparison in new.comparisons] == TEAMS[1:]
    assert [stratum.name for stratum in new.record.strata] == REQS
    assert [c.names for c in new.caveats if c.code == "small_groups"] == [("T9", "T10")]
    assert new.digest == old.digest and set(new.comparisons) == set(old.comparisons)
    assert in_natural_order(new.record) == new.record
    require_consistent(fr.certify(new).record, "it")

    def ratios(curve):
        groups = [comparison.group for comparison in curve.steps[0].comparisons]
        return [dict(zip(groups, cutoff.ratios, strict=True)) for cutoff in curve.cutoffs]

    assert ratios(new.record.repair) == ratios(old.record.repair)

    certificate = fr.certify(new)
    words = page_words(certificate.to_html())
    assert words.index("T9") < words.index("T10")  # The evidence does not tell these apart.
    assert certificate.record.serial in words
    rows = csv.DictReader(io.StringIO(FORMATS[".csv"](certificate).decode("utf-8-sig")))
    assert [row["group"] for row in rows if row["table"] == "Groups"][:5] == TEAMS

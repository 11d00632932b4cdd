"""No record that fairreport makes is ever taken for an altered one."""

from collections import Counter

import pytest

import fairreport as fr
from tests import cases
from tests.oracle import contradictions, first_contradiction
from tests.records.consistency.odd_audits import odd_audit


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 3000), marks=pytest.mark.slow)], ids=str
)
@pytest.mark.parametrize("designs", [False, True])
def test_odd_audits(seeds, designs):
    seeds = seeds[: len(seeds) // 3] if designs else seeds
    audits = {seed: audit.record for seed in seeds if (audit := odd_audit(seed, designs))}
    assert [(s, each) for s, audit in audits.items() for each in contradictions(audit)] == []
    verdicts = Counter(audit.verdict.value for audit in audits.values())
    assert len(audits) > len(seeds) / 2 and len(verdicts) == 4


def test_a_group_without_scores_is_passed_over_as_the_reference():
    data = {"g": ["A", "B"] * 20, "s": [0.5, None] * 20, "d": [0, 1] * 20}
    audit = fr.audit(data, group="g", score="s", decision="d").record
    assert audit.attributes[0].reference == "A" and list(contradictions(audit)) == []


def test_a_gap_between_rates_of_0_and_1():
    data = {"g": ["A", "B"] * 20, "d": [0, 1] * 20, "y": [0, 0, 1, 1] * 10}
    audit = fr.audit(data, group="g", decision="d", label="y", max_error_gap=0.2).record
    assert list(contradictions(audit)) == []
    assert audit.comparisons[0].label_findings[0].pvalue == 1


@pytest.mark.parametrize("name", cases.BUILDERS)
def test_ordinary_audits(name):
    assert first_contradiction(cases.certificate(name).record) is None


@pytest.mark.parametrize("alpha", [1e-4, 0.499999])
@pytest.mark.parametrize("size", [1, 7, 10**5, 3 * 10**7, 10**14])
def test_counts_at_their_ends(size, alpha):
    counts = [(k, n) for n in (3, size) for k in sorted({0, 1, n // 2, n - 1, n})]
    for at in range(len(counts)):
        table = {"g": list("ABCDEFGHIJ"[: len(counts)])}
        table["k"], table["n"] = map(list, zip(*counts, strict=True))
        settings = {"reference": table["g"][at], "alpha": alpha, "min_group_size": 1}
        audit = fr.audit(table, group="g", total="n", selected="k", **settings)
        assert list(contradictions(audit.record)) == []

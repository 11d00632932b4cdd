"""No record that fairreport makes is ever taken for an altered one."""

from collections import Counter

import numpy as np
import pytest

import fairreport as fr
from fairreport.engine import run
from tests import cases
from tests.oracle import contradictions, first_contradiction
from tests.records.odd_audits import odd_audit, odd_table


@pytest.mark.slow
@pytest.mark.parametrize(("designs", "seeds"), [(False, range(3000)), (True, range(1550))], ids=str)
def test_the_oracle_agrees_with_odd_audits(seeds, designs, monkeypatch):
    monkeypatch.setattr(run, "protect_audit", lambda audit, *_: audit)
    audits = {seed: audit.record for seed in seeds if (audit := odd_audit(seed, designs))}
    assert [(s, problem) for s, audit in audits.items() for problem in contradictions(audit)] == []
    assert all(0 <= (f.pvalue or 0) <= 1 for audit in audits.values() for f in audit.findings)
    verdicts = Counter(audit.verdict.value for audit in audits.values())
    assert len(audits) > len(seeds) / 2 and len(verdicts) == 4


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return fr.delivery.keygen("Model Risk", tmp_path_factory.mktemp("key") / "key.p12", password="")


def assert_loads_signs_and_verifies(data, settings, key, folder):
    certificate = fr.certify(fr.audit(data, **settings))
    assert fr.load(certificate.save(folder / "c.html", overwrite=True)) == certificate
    fr.delivery.sign(certificate, key[0], output=folder / "c.pdf", overwrite=True)
    result = fr.delivery.verify(folder / "c.pdf", trust=key[1], data=data)
    assert result.ok and result.pages and result.recomputed, result


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 60), marks=pytest.mark.slow)], ids=str
)
@pytest.mark.parametrize("designs", [False, True])
def test_whatever_is_issued_loads_signs_and_verifies(seeds, designs, key, tmp_path):
    issued = [seed for seed in seeds if odd_audit(seed, designs)]
    assert len(issued) > len(seeds) / 3
    for seed in issued:
        assert_loads_signs_and_verifies(*odd_table(seed, designs), key, tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_nearly_constant_scores_with_weights_and_a_trim(seed, key, tmp_path):
    data = {"sex": ["F"] * 200 + ["M"] * 200, "score": [0.5] * 195 + [1] * 5 + [0.5] * 200}
    data["w"] = np.random.default_rng(seed).lognormal(0, 0.5 * seed, 400)
    settings = {"group": "sex", "score": "score", "weight": "w", "trim": 0.05, "max_distance": 0.05}
    assert_loads_signs_and_verifies(data, settings, key, tmp_path)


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

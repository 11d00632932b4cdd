import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import fairreport as fr
from fairreport import threads
from fairreport.errors import InputError, option

AUDIT = """
import numpy as np, fairreport as fr
from fairreport import threads
threads._FEWEST_SHARED = 0
rng = np.random.default_rng(0)
data = {"a": rng.integers(0, 2, 260_000), "b": rng.integers(0, 3, 260_000)}
data["s"] = rng.beta(2 + 0.01 * data["a"], 3)
data["y"] = rng.random(260_000) < data["s"]
for more in ({}, {"p": 2}, {"resolution": 1e-6}):
    found = fr.audit(data, group=["a", "b"], score="s", label="y", max_distance=0.05, **more)
    print(found.record.model_dump_json())
"""


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(threads, "_FEWEST_SHARED", 0)
    monkeypatch.setattr(threads, "_FEWEST_ALONGSIDE", 0)
    return lambda count: monkeypatch.setenv("OMP_NUM_THREADS", str(count))


def test_pieces_run_together_and_return_in_order(cores):
    cores(3)
    together = threading.Barrier(3, timeout=60)
    found = threads.parallel_map(lambda piece: (together.wait(), piece)[1], range(6), 1)
    assert list(found) == list(range(6))


def test_the_first_error_is_raised(cores):
    def refuse(piece):
        raise InputError(option("p", piece))

    cores(2)
    with pytest.raises(InputError, match="p=0"):
        list(threads.parallel_map(refuse, range(6), 1))


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"person": "id"}, {"control": "c"}])
def test_an_audit_is_the_same_on_any_number_of_threads(cores, design):
    rng = np.random.default_rng(1)
    data = {name: rng.integers(0, 2, 900) for name in "abc"}
    data |= {"s": rng.random(900), "w": rng.integers(1, 5, 900), "id": np.arange(900)}
    records = []
    for count in (1, 4):
        cores(count)
        records.append(fr.audit(data, group=["a", "b"], score="s", max_distance=0.1, **design))
    assert records[0].record == records[1].record


@pytest.mark.slow
def test_a_large_audit_has_the_same_digits_on_any_number_of_threads():
    def printed(count):
        names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"
        settings = os.environ | dict.fromkeys(names, count)
        return subprocess.check_output([sys.executable, "-c", AUDIT], env=settings)

    assert printed("1") == printed("5")

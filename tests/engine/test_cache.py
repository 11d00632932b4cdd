import gc

import numpy as np
import pytest

import fairreport as fr
from fairreport.engine.cohorts import Cohort


@pytest.mark.parametrize(
    "design", [{}, {"weight": "w"}, {"person": "id"}, {"control": "c"}, {"by": "c"}]
)
def test_a_finished_audit_frees_its_arrays_at_once(design):
    def cohorts():
        return sum(type(item) is Cohort for item in gc.get_objects())

    rng = np.random.default_rng(0)
    data = {name: rng.integers(0, 2, 900) for name in "abc"}
    data |= {"s": rng.random(900), "w": rng.integers(1, 5, 900), "id": np.arange(900)}
    gc.disable()
    try:
        before = cohorts()
        fr.audit(data, group=["a", "b"], score="s", max_distance=0.1, **design)
        assert cohorts() == before
    finally:
        gc.enable()

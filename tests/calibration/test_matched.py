import pytest
from calibration_matched import MODELS, errors
from calibration_rule import ERRORS, FAILURE, chance


@pytest.mark.parametrize(
    "model",
    [pytest.param(n, marks=[pytest.mark.slow] * (i % 7 != 1)) for i, n in enumerate(MODELS)],
)
def test_the_bounds_on_matched_cases_hold(model):
    counts = errors(model, 60, "2 each" if MODELS[model].rows else "1 each", "equal", 300)
    assert all(chance(counts[error], 300) >= FAILURE for error in ERRORS)

"""A subset of the calibration for rounded rates and for people who apply twice."""

import calibration_hiring as hiring
import pytest


def test_rounding_toward_a_pass():
    found = hiring.rounded(0.0315, 200_000, 2, 20)
    assert hiring.passes(found, 20)
    assert found["exact within"] > 10


@pytest.mark.slow
def test_people_who_apply_twice():
    assert hiring.passes(hiring.repeated(300, 2, 100), 100)

"""A subset of benchmarks/paper.py."""

import paper
import pytest
from pytest import approx


def test_the_printed_distances():
    for p, mu, sd, printed in paper.printed("distances").rows():
        # The first is printed as 1.16664 and is 1.166631.
        assert paper.normal_distance(p, mu, sd) == approx(printed, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("location", {"p": 1, "n": 200, "mu": 0.7}),
        ("location_scale", {"p": 2, "n": 100, "mu": 1, "sd": 1.5}),
    ],
)
def test_a_printed_rejection_rate(name, cell):
    printed = paper.printed(name).filter(**cell)["printed"].item()
    found = getattr(paper, name)(**cell, replicates=1000)
    assert found["ours"] == approx(printed, abs=3 * 2**0.5 * found["error"])


@pytest.mark.parametrize("name", paper.TABLES)
def test_every_printed_figure_has_a_saved_result(name):
    assert len(paper.beside(name)) == len(paper.printed(name))

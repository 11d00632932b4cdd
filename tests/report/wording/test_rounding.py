import pytest

from fairreport import Policy
from fairreport.records.findings import Interval
from fairreport.report.wording.rounding import Rounder, pvalue, rate_percent, ratio_band

RATIO = Rounder(2, (0.8, 1.25))


@pytest.mark.parametrize(
    "value, text",
    [(0.7996, "0.7996"), (0.8, "0.80"), (0.8004, "0.8004"), (0.515, "0.52"), (1.2501, "1.2501")],
)
def test_no_number_is_rounded_onto_a_limit(value, text):
    assert RATIO.point(value) == text


def test_bounds_round_outward_without_crossing_a_limit():
    assert RATIO.span(Interval(low=0.4699, high=0.5601)) == "0.46 to 0.57"
    assert RATIO.span(Interval(low=0.8013, high=1.2449)) == "0.801 to 1.245"
    assert RATIO.span(Interval(low=2.5, high=None)) == "2.50 or more"


def test_rates_keep_their_extremes_apart():
    assert [rate_percent(k, 100_000) for k in (0, 4, 8246, 99_999, 100_000)] == [
        "0%",
        "0.004%",
        "8%",
        "99.999%",
        "100%",
    ]


def test_pvalues_and_bands():
    assert [pvalue(p, 0.05) for p in (1e-9, 0.04996, 0.2, 1)] == [
        "< 0.001",
        "0.04996",
        "0.200",
        "> 0.999",
    ]
    assert [ratio_band(Policy(min_impact_ratio=limit)) for limit in (0.8, 0.6, 0.995)] == [
        "0.80 to 1.25",
        "0.60 to 1.66",
        "0.995 to 1.005",
    ]

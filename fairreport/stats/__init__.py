"""Estimates, bounds and equivalence tests: arrays in, numbers out."""

from fairreport.stats.categories import TotalVariationResult, total_variation
from fairreport.stats.distance import WassersteinResult, wasserstein
from fairreport.stats.multivariate import WassersteinNdResult, wasserstein_nd
from fairreport.stats.predictability import BestCutoffResult, best_cutoff_error_rate
from fairreport.stats.rates import (
    BalancedErrorRateResult,
    DisparateImpactResult,
    balanced_error_rate,
    disparate_impact,
)
from fairreport.stats.results import ConfidenceInterval, EquivalenceTest

Interval = ConfidenceInterval

__all__ = [
    "BalancedErrorRateResult",
    "BestCutoffResult",
    "DisparateImpactResult",
    "EquivalenceTest",
    "Interval",
    "TotalVariationResult",
    "WassersteinNdResult",
    "WassersteinResult",
    "balanced_error_rate",
    "best_cutoff_error_rate",
    "disparate_impact",
    "total_variation",
    "wasserstein",
    "wasserstein_nd",
]

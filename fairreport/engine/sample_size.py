"""About how many more people would settle an inconclusive finding."""

import math
from collections.abc import Callable

from scipy.special import ndtr, ndtri

from fairreport.engine.plan import Plan
from fairreport.records.findings import Finding, MorePeople, Verdict
from fairreport.records.verdicts import allowed_band, ends

SETTLING_CHANCE = 0.8
"""How likely the further people that a finding asks for are to settle it."""
_LARGEST_FACTOR = 1000
# A group that is so many times larger than the other need not grow in proportion.
_LOPSIDED = 10
# With no gap, four estimates of a distance in five are under this many standard errors.
_NOISE_IN_A_DISTANCE = 1.65


def estimate_more_people(plan: Plan, finding: Finding, sizes: tuple[int, int]) -> MorePeople | None:
    """Estimate how many more people would settle a finding, or None if more would not help.

    Both groups grow in proportion. The error is read off the bounds, and shrinks as 1/√n.
    """
    band, estimate = allowed_band(finding), finding.estimate
    # Matched cases may lack repeats rather than people, which a plan works out.
    if finding.reason or estimate is None or finding.kind.within_cases:
        return None
    if not (band and finding.bounds and finding.corrected_bounds):
        return None
    if plan.policy.trim and finding.kind.shape == "distance" and finding.bounds.high is None:
        return None
    low, high = ends(finding.corrected_bounds)
    if low <= finding.kind.parity <= high:
        forecast = _people_to_add(sizes, _factor_for_no_gap(plan, finding), Verdict.WITHIN)
        return forecast.model_copy(update={"assuming": "no_gap"})
    inside = band[0] < estimate < band[1]
    z = -float(ndtri(plan.policy.alpha if inside else plan.corrected_alpha))
    bounds = ends(finding.bounds if inside else finding.corrected_bounds)
    if finding.kind.shape == "ratio":
        if not estimate:
            # With nobody favored, the upper bound falls as 1/n.
            return _people_to_add(sizes, 1.5 * bounds[1] / band[0], Verdict.OUTSIDE)
        estimate, band, bounds = math.log(estimate), _logs(band), _logs(bounds)
    # The margin to each limit that must be cleared, in standard errors.
    chance = SETTLING_CHANCE
    if inside:
        sides = [(band[side], bounds[side]) for side in (0, 1) if math.isfinite(band[side])]
    else:
        sides = [(band[0], bounds[1]) if estimate <= band[0] else (band[1], bounds[0])]
    margins = [z * abs(limit - estimate) / max(abs(end - estimate), 1e-300) for limit, end in sides]
    factor = _least_factor(
        lambda grown: 1 - sum(ndtr(z - margin * math.sqrt(grown)) for margin in margins) >= chance
    )
    return _people_to_add(sizes, factor, Verdict.WITHIN if inside else Verdict.OUTSIDE)


def _factor_for_no_gap(plan: Plan, finding: Finding) -> float:
    """Return how much the groups must grow to be within, if there is no true gap.

    The estimate is then noise, which the people already counted keep and the new ones dilute.
    """
    assert finding.bounds and finding.limit
    estimate, limit, (low, high) = finding.estimate or 0, finding.limit, ends(finding.bounds)
    z, chance = -float(ndtri(plan.policy.alpha)), SETTLING_CHANCE
    if finding.kind.shape == "ratio":
        if not (estimate and low and math.isfinite(high)):
            return math.inf
        estimate, limit, low, high = (
            math.log(estimate),
            abs(math.log(limit)),
            math.log(low),
            math.log(high),
        )
    if finding.kind.shape == "error":
        estimate, limit = estimate - 0.5, 0.5 - limit
    is_distance = finding.kind.shape in ("distance", "variation")
    error = (high - estimate if is_distance else (high - low) / 2) / z

    def settles(factor: float) -> bool:
        margin, bias = limit - z * error / math.sqrt(factor), abs(estimate) / factor
        noise = error * math.sqrt(factor - 1) / factor
        if is_distance:
            return math.hypot(bias, _NOISE_IN_A_DISTANCE * noise) < margin
        return bool(ndtr((margin - bias) / noise) - ndtr((-margin - bias) / noise) >= chance)

    return _least_factor(settles)


def _least_factor(settles: Callable[[float], object]) -> float:
    """Find the smallest factor of growth that settles the finding, in steps of 5%."""
    factor = 1.05
    while factor < _LARGEST_FACTOR and not settles(factor):
        factor *= 1.05
    return factor


def _logs(pair: tuple[float, float]) -> tuple[float, float]:
    low, high = (math.log(end) if end > 0 else -math.inf for end in pair)
    return low, high


def _people_to_add(sizes: tuple[int, int], factor: float, toward: Verdict) -> MorePeople:
    """Convert a factor of growth into the number of further people in each group."""
    if factor >= _LARGEST_FACTOR:
        return MorePeople(group=None, reference=None, toward=toward)
    grown = [size * factor for size in sizes]
    if max(sizes) > _LOPSIDED * min(sizes):
        # A far larger group adds little error, so a few more in the small one stand in for it.
        small = min(grown) * (1 + 1 / _LOPSIDED)
        grown = [small if size == min(sizes) else max(size, _LOPSIDED * small) for size in sizes]
    group, reference = (
        round_up_to_two_figures(new - old) for new, old in zip(grown, sizes, strict=True)
    )
    return MorePeople(group=group, reference=reference, toward=toward)


def round_up_to_two_figures(value: float) -> int:
    """Round up to two significant figures."""
    unit = int(10 ** max(0, len(str(math.ceil(value))) - 2))
    return math.ceil(value / unit) * unit

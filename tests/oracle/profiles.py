"""The groups' means and quantiles, and the distances that they leave possible."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from fairreport.records.audit import QUANTILE_LEVELS, AuditRecord, Scale
from fairreport.records.findings import Comparison, DistanceFinding, ScoreProfile
from fairreport.records.verdicts import ends
from tests.oracle.findings import score_slack
from tests.oracle.phrases import Problems, ascending

_SLICES = len(QUANTILE_LEVELS) + 1
_SUM_ERROR = 1 + 1e-6


def _slices(audit: AuditRecord, scale: Scale, profile: ScoreProfile) -> list[tuple[float, float]]:
    """The lowest and highest possible score in each twentieth of a group."""
    low, high = scale.range or (-math.inf, math.inf)
    # Quantiles are rounded to at most a thousandth of the histogram's width.
    error = (scale.bin_edges[-1] - scale.bin_edges[0]) / 1000 + score_slack(audit)
    floors = [low, *(low if each is None else each - error for each in profile.quantiles)]
    ceilings = [*(high if each is None else each + error for each in profile.quantiles), high]
    return list(zip(accumulate(floors, max), [*accumulate(ceilings[::-1], min)][::-1], strict=True))


def in_profile(audit: AuditRecord, scale: Scale, profile: ScoreProfile) -> Problems:
    shown, shares = [each for each in profile.quantiles if each is not None], profile.histogram
    if len(profile.quantiles) != len(QUANTILE_LEVELS) or any(a > b for a, b in pairwise(shown)):
        yield "the quantiles are out of order"
    if (
        len(shares) != len(scale.bin_edges) - 1
        or min(shares) < 0
        or abs(sum(shares) - 1) > 1e-4 * len(shares)
    ):
        yield "the histogram does not add up"
    least, most = (
        sum(each) / _SLICES for each in zip(*_slices(audit, scale, profile), strict=True)
    )
    if not ascending(least, profile.mean, most, slack=score_slack(audit)):
        yield "the mean does not go with the quantiles"


def against_profiles(audit: AuditRecord, scale: Scale, comparison: Comparison) -> Problems:
    own, other = (group.profile for group in audit.groups_in(comparison))
    distance = comparison.distance
    if not (own and other and distance and distance.w1 and distance.w2):
        return
    pairs = list(zip(_slices(audit, scale, own), _slices(audit, scale, other), strict=True))
    if audit.policy.trim or audit.policy.scale == "log":
        if _least_gauged(audit, pairs) > (distance.w1.estimate or 0) * _SUM_ERROR + score_slack(
            audit
        ):
            yield "the distance does not go with the groups' quantiles"
        return
    nearest = [max(a - d, c - b, 0) for (a, b), (c, d) in pairs]
    furthest = [max(b - c, d - a, 0) for (a, b), (c, d) in pairs]
    slack = score_slack(audit)
    # A quantile is the mean of five, so it says nothing of the 2.5 people on each side of it.
    sure = max(0, 1 - 5 * _SLICES / min(comparison.n, comparison.reference_n))
    width = scale.range[1] - scale.range[0] if scale.range else math.inf
    between_means = abs(own.mean - other.mean) - _mean_error(audit, scale, comparison, distance)
    for p, each in ((distance.p, distance), (1, distance.w1), (2, distance.w2)):
        found = each.estimate or 0
        # Those people may be a whole range apart, which decides a distance of high order.
        most = _power_mean(furthest, p)
        if 0 < width < math.inf:
            most = width * (min(most / width, 1) ** p + 1 - sure) ** (1 / p)
        if between_means > found * _SUM_ERROR:
            yield "the distance is less than the gap between the groups' means"
        if (
            _power_mean(nearest, p) * sure ** (1 / p) > found * _SUM_ERROR + slack
            or found > most * _SUM_ERROR + slack
        ):
            yield "the distance does not go with the groups' quantiles"


def _least_gauged(audit: AuditRecord, pairs: Sequence[tuple[tuple[float, float], ...]]) -> float:
    """The least that W1 can be, if it is trimmed or on a log scale."""
    trim, log, total = audit.policy.trim, audit.policy.scale == "log", 0.0
    for at, ((a, b), (c, d)) in enumerate(pairs):
        width = min((at + 1) / _SLICES, 1 - trim) - max(at / _SLICES, trim)
        for low, high in ((d, a), (b, c)) if width > 0 else ():
            if high > low and (low > 0 or not log):
                total += width * (math.log(high / low) if log else high - low)
    return math.expm1(total / (1 - 2 * trim)) if log else total / (1 - 2 * trim)


def _mean_error(
    audit: AuditRecord, scale: Scale, comparison: Comparison, distance: DistanceFinding
) -> float:
    """Far scores on both sides cancel in a mean, and take its last digits with them."""
    if scale.range:
        return score_slack(audit)
    if audit.method.name == "clt" or distance.interval is None:
        return math.inf
    # The guarded bound allows for one more person at either extreme, so it tells how far they are.
    spread = ends(distance.interval)[1] * (comparison.n + comparison.reference_n)
    return score_slack(audit) + 1e-14 * spread


def _power_mean(gaps: list[float], p: float) -> float:
    unit = max(gaps)
    if unit in (0, math.inf):
        return unit
    return unit * math.pow(sum((gap / unit) ** p for gap in gaps) / _SLICES, 1 / p)

"""The optimal transport between two groups, by the quickest exact route."""

from fairreport.stats.moments import Transport
from fairreport.stats.sample import Enlarged, Sample
from fairreport.stats.sweep import sweep


def distance(x: Sample, y: Sample, p: float) -> float:
    """The estimate of W_p alone."""
    return transport(x.compact(), y.compact(), p).distance


def transport(
    x: Sample | Enlarged, y: Sample | Enlarged, p: float, shift: float = 0.0
) -> Transport:
    """Compare `x + shift` with `y`."""
    first, second = _copied(x), _copied(y)
    found = sweep(first, second, p, shift)
    # Rounding must not carry the distance past the largest gap that there could be.
    widest = max(first.highest + shift - second.lowest, second.highest - first.lowest - shift)
    return found._replace(distance=widest) if found.distance > widest else found


def _copied(group: Sample | Enlarged) -> Sample:
    return group.copied if isinstance(group, Enlarged) else group

"""The optimal transport between two groups, by the quickest exact route."""

from fairreport.stats.sample import Sample
from fairreport.stats.transport.crossings import by_crossings
from fairreport.stats.transport.lopsided import lopsided
from fairreport.stats.transport.moments import Transport
from fairreport.stats.transport.products import by_products
from fairreport.stats.transport.sweep import sweep

# The route depends on the data alone, so an earlier comparison never changes a later one's digits.
# Up to this many values, a sweep is the fastest.
_LARGE = 25_000
# For p = 2, running sums pay once one group has this many times the other's values, plus a margin.
_LOPSIDED_RATIO = 32
_LOPSIDED_EXCESS = 10_000


def distance(x: Sample, y: Sample, p: float) -> float:
    """The estimate of W_p alone."""
    short, long = sorted((x, y), key=lambda group: len(group.values))
    if p == 2 and _is_large(x, y) and (found := by_products(short, long)):
        return found
    return transport(*for_order(x, y, p), p).distance


def _is_large(x: Sample, y: Sample) -> bool:
    return len(x.values) + len(y.values) > _LARGE


def for_order(x: Sample, y: Sample, p: float) -> tuple[Sample, Sample]:
    """The same groups, in the form that is cheapest to compare."""
    return (x, y) if p == 1 and _is_large(x, y) else (x.compact(), y.compact())


def transport(x: Sample, y: Sample, p: float) -> Transport:
    """Compare two groups. Their moments come in either order."""
    x, y = sorted((x, y), key=lambda group: len(group.values))
    found = None
    if p == 1 and _is_large(x, y):
        found = by_crossings(x, y)
    elif p == 2 and len(y.values) > _LOPSIDED_RATIO * len(x.values) + _LOPSIDED_EXCESS:
        found = lopsided(x, y)
    if found is None:
        found = sweep(x, y, p)
    # Rounding must not carry the distance past the largest gap that there could be.
    widest = max(x.highest - y.lowest, y.highest - x.lowest)
    return found._replace(distance=widest) if found.distance > widest else found

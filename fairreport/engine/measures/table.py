"""For each measure, the function that gathers its evidence. None means too few people."""

from collections.abc import Callable
from functools import partial

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.layout import Member
from fairreport.engine.measures import distance, labels, rates
from fairreport.engine.plan import Plan, Step

EVIDENCE: dict[str, Callable[[Plan, Step, Member, Member], Evidence | None]] = {
    "distance": distance.distance,
    "impact_ratio": rates.impact_ratio,
    "adverse_ratio": rates.adverse_ratio,
    "balanced_error_rate": rates.balanced_error_rate,
    "predictability": rates.balanced_error_rate,
    "total_variation": rates.total_variation,
    "wrong_denials": labels.gap,
    "wrong_approvals": labels.gap,
    "precision": labels.gap,
    "calibration": labels.gap,
    "distance_favorable_label": partial(labels.distance_within_label, 1),
    "distance_unfavorable_label": partial(labels.distance_within_label, 0),
    "best_cutoff_error_rate": distance.best_cutoff,
}
# Without the details that no verdict rests on, for the many pairs that are judged and not shown.
BARE_EVIDENCE = EVIDENCE | {"distance": distance.bare_distance}

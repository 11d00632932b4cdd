"""A comparison of models against its own bounds and its audits."""

from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.review.models.record import (
    Candidate,
    ModelFigures,
    ModelsRecord,
    recommendation,
    shared_alpha,
)
from tests.oracle.phrases import ROUNDING, Problems, about, ascending, same

# Which pair is the widest is found on a grid.
_GRID_ERROR = 1e-3


def in_models(audit: AuditRecord, models: ModelsRecord) -> Problems:
    names = [each.name for each in (models.incumbent, *models.candidates)]
    if len(set(names)) < len(names):
        yield "two models have one name"
    yield from about("for the incumbent", _in_figures(audit, models.incumbent))
    for each in models.candidates:
        yield from about(f"for {quoted(each.name)}", _in_candidate(audit, models, each))
    if models.recommended != recommendation(models.candidates, models.search):
        yield "the recommendation does not follow from the bounds"


def _in_figures(audit: AuditRecord, model: ModelFigures) -> Problems:
    shares = model.auc, model.accuracy, model.selection_rate, 2 * model.rank_distance
    if not all(ascending(0, each, 1, slack=ROUNDING) for each in shares):
        yield "a rate is impossible"
    groups = {(each.name, group.name) for each in audit.attributes for group in each.groups}
    widest = model.widest
    if not (
        audit.scale and {(widest.attribute, g) for g in (widest.group, widest.reference)} <= groups
    ):
        yield "the widest gap is not between groups of the audit"
        return
    edges, found = audit.scale.bin_edges, []
    slack = audit.scale.resolution + _GRID_ERROR * (edges[-1] - edges[0])
    for each in audit.all_comparisons:
        if (
            each.distance
            and each.distance.estimate is not None
            and each.distance.reason != "excluded"
        ):
            found.append(each.distance.estimate)
    # With a picked reference, the widest pair may be two others, each that far from it.
    most = max(found, default=0) * (1 + any(each.reference_picked for each in audit.attributes))
    if not ascending(max(found, default=0), model.distance, most, slack=slack):
        yield "the worst distance is not that of the audit"


def _in_candidate(audit: AuditRecord, models: ModelsRecord, model: Candidate) -> Problems:
    own, incumbent = model.audit, models.incumbent
    alpha = shared_alpha(audit.policy.alpha, len(models.candidates))
    due = audit.policy.deciding().model_copy(
        update={"alpha": alpha, "threshold": own.policy.threshold}
    )
    columns = audit.columns.model_copy(update={"score": own.columns.score})
    if (own.policy, own.columns, own.rows) != (due, columns, audit.rows):
        yield "the audit is not of the incumbent's people and policy, with its share of the risk"
    yield from _in_figures(own, model)
    for name, change in (
        *model.changes,
        *(("gap of a pair", e.rank_distance) for e in model.shifts),
    ):
        if not ascending(change.low, change.estimate, change.high):
            yield f"the change in the {name.replace('_', ' ')} lies outside its bounds"
    pairs = {
        name: (getattr(model, name), getattr(incumbent, name))
        for name in ("auc", "distance", "rank_distance")
    }
    for name, (new, old) in (pairs | {"parity": (model.parity, incumbent.parity)}).items():
        change = getattr(model.changes, name).estimate
        if None not in (new, old) and not same(old + change, new, ROUNDING):
            yield f"the change in the {name.replace('_', ' ')} is not the difference of the figures"
    if len(model.narrowed) + len(model.widened) != len(model.shifts):
        yield "a pair is said to change, but its bounds do not show it"

"""`compare`: is there a model with a smaller gap that is as accurate?"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from fairreport import progress
from fairreport.api import resolve_setup
from fairreport.engine.doubts.other_columns import for_many_audits
from fairreport.engine.outcomes import Cutoff
from fairreport.engine.run import audit_table
from fairreport.errors import InputError, listing, option, outside_the_panel, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import files_read, read_if_piped
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.results import Audit, Reviewed
from fairreport.review.models.paired import PairedDesign, models_record
from fairreport.review.models.record import ModelsRecord, Search, shared_alpha
from fairreport.review.people import (
    NEEDS_ROWS,
    Rows,
    errors_prefixed,
    pandas_frame_or,
    refuse_roles,
    unused_column_name,
    with_columns,
)
from fairreport.review.record import Review
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Condition, Reading
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats, sort_with_order
from fairreport.tables.clean.groups import BLANK_NAMES, spelling
from fairreport.tables.estimators import features_of, open_rows, scored_table
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table

if TYPE_CHECKING:
    from fairreport.keyword_types import CompareKeywords

# How far below one half an AUC must be to count as reversed. With 200 useless models, one search
# in a hundred has such an AUC by chance.
_STANDARD_ERRORS = 4
_MOST_RANGE_RATIO = 10

MOST_CANDIDATES = 200
_LEAST_ALPHA = 1e-4
_REFUSED_ROLES = NEEDS_ROWS | {
    "decision": "The decisions came from one model. Leave them out, and give a "
    f"{option('threshold')}.",
}


class UnevenRowsError(InputError):
    """The models scored different rows. `where` selects those that all of them scored."""

    def __init__(self, message: str, where: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.where = where


def check_alike(rows: Rows, columns: Mapping[str, str]) -> None:
    """Check that all models score the same rows, on one scale and in one direction."""
    if not rows.population.tally.labels:
        raise InputError(
            f"compare measures accuracy on a label of two values, and "
            f"{quoted(rows.setup.columns.label)} holds amounts. Audit each model on its own."
        )
    labels, first = rows.key("label"), next(iter(columns))
    if not ((labels == 0).any() and (labels == 1).any()):
        raise InputError(
            f"Everyone with a score has the same label in {quoted(rows.setup.columns.label)}, or "
            "none, so accuracy cannot be measured."
        )
    scored = ~np.isnan(rows.scores(columns[first]))
    for name, column in columns.items():
        values = rows.scores(column)
        if len(odd := np.flatnonzero(np.isnan(values) == scored)):
            where = tuple(_scored_conditions(rows, columns.values()))
            conditions = " and ".join(option("where", condition) for condition in where)
            advice = outside_the_panel(f"with {conditions}", f"with {option('shared_rows', True)}")
            raise UnevenRowsError(
                f"The models {quoted(first)} and {quoted(name)} were scored on different rows: "
                f"only one of them has a score in {len(odd):,}, first in {rows.place(odd[0])}. "
                "Score everyone with every model, or compare them on the rows that all of them "
                f"scored, {advice}.",
                where,
            )
        values = rows.of_kept(values)
        _check_range(rows, (first, rows.key("score")), (name, values))
        _check_direction(rows, name, values, first)


def _scored_conditions(rows: Rows, columns: Iterable[str]) -> Iterator[str]:
    """Yield the conditions that drop missing scores, by the words or codes that mark them."""
    for column in columns:
        if (missing := np.isnan(rows.scores(column))).any():
            (cells,), _ = rows.table.row_values([column])
            texts = map(spelling, cells.values.filter(missing).cast(pl.String).fill_null(""))
            values = sorted({"" if text in BLANK_NAMES else text for text in texts})
            yield str(Condition.without(column, values))


def _check_direction(rows: Rows, name: str, scores: Floats, first: str) -> None:
    """Raise an InputError if a model's AUC is clearly below one half."""
    lower, weights, labels = rows.setup.policy.lower_is_better, rows.weights, rows.key("label")
    bad, good = (
        np.einsum("i,i,i", weights, scores, with_label) / weights.sum(where=with_label)
        for with_label in (labels == 0, labels == 1)
    )
    if (good < bad) == lower:  # The means run the right way, which spares a sort.
        return
    auc = PairedDesign(rows).auc(*sort_with_order(scores))
    area = 1 - auc.estimate if lower else auc.estimate
    if (
        area + _STANDARD_ERRORS * math.hypot(auc.most_error, *np.multiply(auc.heavy, auc.reach))
        < 0.5
    ):
        fix = (
            f"Check {option('lower_is_better')} and {option('favorable_label')}."
            if name == first
            else f"Reverse its scores, so that all run in the direction of {quoted(first)}."
        )
        raise InputError(
            f"The scores of {quoted(name)} run in the opposite direction: its AUC is {area:.2f} "
            f"if {'lower' if lower else 'higher'} is better. {fix}"
        )


def _check_range(rows: Rows, first: tuple[str, Floats], second: tuple[str, Floats]) -> None:
    """Raise an InputError if two named models seem to score on different scales."""
    (low, high), (least, most) = ends = [
        (scores.min(), scores.max()) for _, scores in (first, second)
    ]
    narrow, wide = sorted(top - bottom for bottom, top in ends)
    one_is_unit = (low >= 0 and high <= 1) != (least >= 0 and most <= 1)
    if rows.setup.policy.score_range:
        mixed = one_is_unit and wide > _MOST_RANGE_RATIO
    elif min(low, least) >= 0 and max(high, most) <= 1:
        mixed = False
    else:
        mixed = one_is_unit or high < least or most < low or wide > _MOST_RANGE_RATIO * narrow > 0
    if mixed:
        raise InputError(
            f"The models have different ranges: {quoted(first[0])} scores from {low:.3g} to "
            f"{high:.3g}, and {quoted(second[0])} from {least:.3g} to {most:.3g}. A distance is in "
            f"score units, so put all models on one scale, and give it as {option('score_range')}."
        )


def equal_rate_cutoff(rows: Rows, scores: Floats, incumbent: Cutoff) -> float:
    """Find the cutoff nearest to the incumbent's selection rate, keeping ties together."""
    sign = -1 if incumbent.lower_is_better else 1
    wanted = rows.weights.sum(where=incumbent.favors(rows.key("score")))
    values, weights = -sign * scores, rows.weights
    if np.ptp(weights) == 0:
        values.sort()
    else:
        order, values = sort_with_order(values)
        weights = weights.take(order)
    running = weights.cumsum()
    # The cutoff lies on one side or the other of the score at which the wanted weight is reached.
    reached = values[min(int(running.searchsorted(wanted)), len(values) - 1)]
    ends = [int(values.searchsorted(reached, side)) - 1 for side in ("left", "right")]
    ends = [end for end in ends if 0 <= end < len(values) - 1] or [len(values) - 1]
    last = min(ends, key=lambda end: round(abs(running[end] - wanted) / running[-1], 12))
    taken, left = float(values[last]), float(values[min(last + 1, len(values) - 1)])
    # A short number between two people's scores gives neither of them away.
    short = (float(f"{(taken + left) / 2:.{figures}g}") for figures in range(1, 18))
    return -sign * next((cutoff for cutoff in short if taken < cutoff < left), taken)


@dataclass(frozen=True, repr=False)
class ModelComparison(Reviewed):
    """The result of `compare`, which has an example. `to_frame` has a row for each model.

    Attributes
    ----------
    audit : Audit
        The incumbent's audit.
    computed : polars.DataFrame
        The scores that estimators gave. Add them to the data for `verify` to recompute from.
    """

    computed: pl.DataFrame = field(compare=False)

    @property
    def record(self) -> ModelsRecord:
        """All of the findings, as in the certificate's JSON."""
        assert self.review.models
        return self.review.models

    @property
    def recommended(self) -> str | None:
        """The name of the recommended candidate, or None."""
        return self.record.recommended

    @property
    def audits(self) -> dict[str, Audit]:
        """Each model's audit. A candidate's has its share of alpha, so it may be certified."""
        others = {
            model.name: Audit(model.audit, self.audit._inputs) for model in self.record.candidates
        }
        return {self.record.incumbent.name: self.audit, **others}


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def compare(
    data: Any,
    *,
    scores: Sequence[Any] | Mapping[str, Any],
    threshold: float | str | Mapping[str, float] | None = None,
    max_auc_loss: float = 0.01,
    equal_rates: bool = False,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[CompareKeywords]",
) -> ModelComparison:
    """Compare models on the same people, and recommend one that narrows the gap.

    A candidate is recommended only if it is shown to narrow the worst gap, in score units and in
    ranks, and to lose no more than `max_auc_loss`, allowing for the number of candidates.
    `label` is required, and `score` is not taken.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`.
    scores : sequence or mapping
        Columns or fitted estimators, or a mapping from names to them. The first is the incumbent.
    threshold : float, "median" or mapping, optional
        One cutoff for all, or a mapping from each name to its own.
    max_auc_loss : float, default 0.01
        The most AUC that a recommended candidate may lose.
    equal_rates : bool, default False
        Set the candidates' cutoffs to select as many people as the incumbent's.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    ModelComparison
        Each model's audit, and the recommended model if there is one.

    Examples
    --------
    >>> data = {"sex": ["F", "F", "M", "M"] * 200, "repaid": [0, 1] * 400}
    >>> data |= {"old": [0.1, 0.6, 0.3, 0.8] * 200, "new": [0.2, 0.7] * 400}
    >>> compare(data, scores=["old", "new"], group="sex", label="repaid").recommended
    'new'
    """
    search = Search(max_auc_loss=max_auc_loss, equal_rates=equal_rates)
    models = models_by_name(scores)
    cutoffs = _cutoffs(threshold, list(models), search)
    setup, inputs = resolve_setup(policy, {**settings, "threshold": cutoffs[next(iter(models))]})
    check_request(setup, settings, search, len(models) - 1)
    data = read_if_piped(data)
    table, columns, computed = _score_models(data, setup, models, features)
    setup = setup.updated({"score": next(iter(columns.values()))})
    incumbent = audit_table(table, setup)
    review = Review(models=search_models(table, setup, incumbent, columns, cutoffs, search))
    return ModelComparison(
        Audit(incumbent, files_read(inputs, data, table.paths)), review, computed
    )


def search_models(
    table: Table,
    setup: Setup,
    incumbent: AuditRecord,
    columns: Mapping[str, str],
    cutoffs: Mapping[str, Any],
    search: Search,
) -> ModelsRecord:
    """Audit each candidate, and compare it with the incumbent, which `setup` audited.

    `columns` has each model's column, the incumbent's first. A cutoff of None is the incumbent's.
    """
    table = for_many_audits(table, setup, columns.values())
    rows = Rows.of(table, setup)
    check_alike(rows, columns)
    first, *candidates = columns
    audits = {first: incumbent}
    alpha = shared_alpha(setup.policy.alpha, len(candidates))
    shared = replace(setup, policy=setup.policy.deciding().replace(alpha=alpha))
    for name in candidates:
        cutoff = cutoffs[name]
        if search.equal_rates:
            values = rows.of_kept(rows.scores(columns[name]))
            cutoff = equal_rate_cutoff(rows, values, Cutoff.of(incumbent.outcome, incumbent.policy))
        with errors_prefixed(f"For the model {quoted(name)}"):
            audits[name] = audit_table(
                table, shared.updated({"score": columns[name], "threshold": cutoff})
            )
    progress.stage("Comparing the models")
    return models_record(rows, audits, search)


def models_by_name(scores: Any) -> dict[str, Any]:
    """Map each model's name to its column or estimator, with the incumbent first."""
    if isinstance(scores, Mapping):
        named = [(str(name), model) for name, model in scores.items()]
    else:
        several = hasattr(scores, "__iter__") and not isinstance(scores, str)
        given = list(scores) if several else [scores]
        kinds = [type(model).__name__ for model in given]
        named = [
            (
                model if isinstance(model, str) else kind + f" {number}" * (kinds.count(kind) > 1),
                model,
            )
            for number, (model, kind) in enumerate(zip(given, kinds, strict=True), 1)
        ]
    if not 2 <= len(named) <= MOST_CANDIDATES + 1:
        raise InputError(
            f"{option('scores')} needs the incumbent and then 1 to {MOST_CANDIDATES} candidates, "
            f"and has {len(named):,} in all."
        )
    names = [name for name, _ in named]
    for name, model in named:
        if names.count(name) > 1:
            raise InputError(f"{quoted(name)} is among the {option('scores')} twice.")
        if not (
            isinstance(model, str) or hasattr(model, "predict") or hasattr(model, "predict_proba")
        ):
            raise InputError(
                f"Each of {option('scores')} is the name of a column or a fitted estimator, and "
                f"one is a {quoted(type(model).__name__)}. Add its scores to the data as a column."
            )
    return dict(named)


def _cutoffs(threshold: Any, names: list[str], search: Search) -> dict[str, Any]:
    """Map each model's name to its threshold."""
    if not isinstance(threshold, Mapping):
        return dict.fromkeys(names, threshold)
    due = names[:1] if search.equal_rates else names
    if set(threshold) != set(due):
        raise InputError(
            f"{option('threshold')} has cutoffs for {listing(threshold)}. Give one number for all "
            f"models, or one for each of {listing(due)}."
        )
    return {name: threshold.get(name) for name in names}


def check_request(
    setup: Setup, settings: Mapping[str, Any], search: Search, candidates: int
) -> None:
    """Refuse settings under which models cannot be compared."""
    refuse_roles(setup, "compare", _REFUSED_ROLES)
    if settings.get("score"):
        raise InputError(
            f"Leave out {option('score')}. The first of {option('scores')} is the incumbent."
        )
    if not setup.columns.label:
        raise InputError(
            "Comparing models needs the true outcomes, to measure accuracy. "
            f"Name them as {option('label')}."
        )
    if search.equal_rates and setup.policy.threshold is None:
        raise InputError(
            f"{option('equal_rates')} matches the share that the incumbent selects. Give its "
            f"cutoff as {option('threshold')}, or pass {option('threshold', 'median')}."
        )
    if setup.policy.p != 1:
        raise InputError(f"compare tests the average gap, W₁. Pass {option('p', 1)}.")
    if shared_alpha(setup.policy.alpha, candidates) < _LEAST_ALPHA:
        raise InputError(
            f"{option('alpha')} is shared among the {candidates} candidates, and each needs at "
            f"least {_LEAST_ALPHA:g}. Raise it, or compare fewer models."
        )


def _score_models(
    data: Any, setup: Setup, models: Mapping[str, Any], features: Sequence[str] | None
) -> tuple[Table, dict[str, str], pl.DataFrame]:
    """Return the table with all scores, each model's column, and the estimators' scores."""
    setup = replace(setup, columns=setup.columns.replace(score=None))
    fitted = {name: model for name, model in models.items() if not isinstance(model, str)}
    columns = {name: model for name, model in models.items() if name not in fitted}
    if features is not None and not fitted:
        raise InputError(f"{option('features')} are for estimators, and no model is one.")
    used = [name for model in fitted.values() for name in features_of(model, features)]
    table = open_rows(data, setup.reading, [*setup.columns.names, *columns.values(), *used])
    # Every model's column is read as a score, where a file's cells can be read in two ways.
    table = apply_column_uses(table, setup, used, numbers=list(columns.values()))
    added: dict[str, Any] = {}
    for name, model in fitted.items():
        with errors_prefixed(f"For the model {quoted(name)}"):
            scored, scored_setup = scored_table(
                pandas_frame_or(data, table), setup, model, features
            )
        columns[name] = unused_column_name(name, (*table.columns, *added))
        added[columns[name]] = scored.numbers(scored_setup.columns.score or "")
    ordered = {name: columns[name] for name in models}
    return with_columns(table, added), ordered, pl.DataFrame(added, nan_to_null=True)

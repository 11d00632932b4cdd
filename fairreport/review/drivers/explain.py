"""`explain`: which features make up the gap?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, Unpack

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from fairreport import progress
from fairreport.api import resolve_setup
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.sides import MergedCells
from fairreport.engine.run import audit_table
from fairreport.errors import InputError, listing, needs_extra, option, quoted, visible
from fairreport.keywords import takes_settings
from fairreport.output.inputs import files_read, read_if_piped
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.results import Audit, Reviewed
from fairreport.review.drivers.record import (
    MOST_MISFIT,
    ContributionScale,
    DriversRecord,
    GapDrivers,
    MeanGap,
    explained_comparisons,
)
from fairreport.review.people import (
    NEEDS_ROWS,
    Rows,
    pandas_frame_or,
    refuse_roles,
    unused_column_name,
    with_columns,
)
from fairreport.review.record import Review
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.estimators import (
    favorable_classes,
    favorable_scores,
    features_of,
    model_input,
    open_rows,
    scored_table,
    takes_arrays,
)
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords

MOST_FEATURES = 2_000
MOST_PERMUTED = 20_000
_BACKGROUND, _SMALL_BACKGROUND = 100, 20

Link = Callable[[Floats], Floats]
# From the score to each scale, and back.
_SCALES: dict[ContributionScale, tuple[Link, Link]] = {
    "score": (np.positive, np.positive),
    "log_odds": (special.logit, special.expit),
    "log": (np.log, np.exp),
}
# Rounding leaves a smaller typical error than a missing feature does.
_TYPICAL_MISFIT = 0.2
_MOST_ROWS_HELD = 10_000_000
_ROUNDING = 1e-13


def shap_values(
    estimator: Any, features: Any, setup: Setup, add_up: Callable[[Floats], object]
) -> Floats:
    """Compute each feature's contribution to each row's score, toward the favorable class.

    The exact methods explain a margin, and a softmax or a calibration may lie between that and the
    score. So their values are kept only if they `add_up`.
    """
    with needs_extra("Explaining an estimator", "explain"):
        import shap
    frame = nw.from_native(features, eager_only=True)
    values = None
    if hasattr(estimator, "steps") and len(estimator.steps) > 1:
        values = _pipeline_shap_values(shap, estimator, frame, setup)
    elif all(kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.values()):
        values = _exact_shap_values(shap, estimator, frame.to_numpy().astype(np.float64), setup)
    if values is not None and add_up(values.sum(axis=1)):
        return values
    return _permutation_shap_values(shap, estimator, frame, setup)


def _exact_shap_values(shap: Any, estimator: Any, rows: Floats, setup: Setup) -> Floats | None:
    """Compute exact SHAP values for trees, or a linear model with one output. Else return None."""
    try:
        if shap.TreeExplainer.supports_model_with_masker(estimator, None):
            # Whether they add up is checked later, on the scores that were audited.
            values = shap.TreeExplainer(estimator).shap_values(rows, check_additivity=False)
        elif np.size(getattr(estimator, "coef_", ())) == rows.shape[1]:
            values = shap.LinearExplainer(estimator, _sample(rows, _BACKGROUND)).shap_values(rows)
        else:
            return None
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"shap cannot explain this estimator: {visible(str(error).partition(chr(10))[0])} "
            f"Compute its contributions yourself, and name them as {option('contributions')}."
        ) from error
    if not hasattr(estimator, "classes_"):
        return np.asarray(values)
    favorable = favorable_classes(list(estimator.classes_), setup.policy.favorable_label)
    if values.ndim == 3:
        return np.asarray(values[:, :, favorable].sum(axis=2))
    return np.asarray(values if favorable[1] else -values)


def _pipeline_shap_values(
    shap: Any, pipeline: Any, frame: nw.DataFrame[Any], setup: Setup
) -> Floats | None:
    """Sum the last step's SHAP values by feature, or return None if a step mixes features."""

    def encoded(origins: NDArray[np.intp]) -> Floats:
        output = pipeline[:-1].transform(_mixed_input(pipeline, frame, origins))
        return np.asarray(
            output.toarray() if hasattr(output, "toarray") else output, dtype=np.float64
        )

    unmixed = _unmixed_origins(frame)
    if (values := _exact_shap_values(shap, pipeline[-1], rows := encoded(unmixed), setup)) is None:
        return None
    # Shifting one feature by a row shows which encoded columns are made from it.
    shifted = (
        np.where(one, np.roll(unmixed, 1, axis=0), unmixed) for one in np.eye(frame.shape[1])
    )
    makes = np.array(
        [~np.isclose(encoded(origins), rows, 0, 0, equal_nan=True).all(0) for origins in shifted]
    )
    varies = np.ptp(values, axis=0) > 0
    return None if (makes.sum(axis=0) != 1)[varies].any() else values @ makes.T


def _unmixed_origins(frame: nw.DataFrame[Any]) -> NDArray[np.intp]:
    """Return origins for `_mixed` that take every cell from its own row."""
    return np.repeat(np.arange(len(frame))[:, None], frame.shape[1], axis=1)


def _mixed_input(estimator: Any, frame: nw.DataFrame[Any], origins: NDArray[Any]) -> Any:
    """Build the estimator's input, taking each cell from the row that `origins` names."""
    columns = zip(frame.iter_columns(), origins.T.astype(np.intp), strict=True)
    mixed = nw.concat(
        [nw.maybe_reset_index(column[rows]).to_frame() for column, rows in columns],
        how="horizontal",
    )
    return mixed.to_numpy() if takes_arrays(estimator) else mixed.to_native()


def _sample(rows: Floats, size: int) -> Floats:
    return rows[np.random.default_rng(0).permutation(len(rows))[:size]]


def _permutation_shap_values(
    shap: Any, estimator: Any, frame: nw.DataFrame[Any], setup: Setup
) -> Floats:
    """Compute SHAP values by permutation. shap mixes row numbers, so that types are kept."""
    if len(frame) > MOST_PERMUTED:
        raise InputError(
            "shap has no exact method for this estimator's score, so it is explained for at most "
            f"{MOST_PERMUTED:,} rows, and there are {len(frame):,}. Pass a random sample."
        )
    origins = _unmixed_origins(frame).astype(np.float64)
    explainer = shap.PermutationExplainer(
        lambda mixed: favorable_scores(estimator, _mixed_input(estimator, frame, mixed), setup),
        _sample(origins, _SMALL_BACKGROUND),
        seed=0,
    )
    return np.asarray(explainer(origins, max_evals=2 * frame.shape[1] + 1, silent=True).values)


def drivers_record(
    rows: Rows, audit: AuditRecord, features: Mapping[str, str], source: Literal["columns", "shap"]
) -> DriversRecord:
    """Split each gap in means among the features. `features` maps each to its column."""
    if not (compared := explained_comparisons(audit)) and audit.withheld:
        raise InputError(
            "The groups' figures are withheld, since they would give away the scores of a few "
            f"people. Join the smallest groups with {option('merge')}, or leave them out with "
            f"{option('where')}."
        )
    if not compared:
        raise InputError(
            "No two groups are large enough to assess, so there is no gap to explain. "
            f"Check {option('min_group_size')} and {option('reference')}."
        )
    # Each column is read again for each use, so that only one is held at a time.
    total = sum(
        (_read_contributions(rows, column) for column in features.values()),
        np.zeros(len(rows.weights)),
    )
    scale, spread = _require_fitting_scale(rows, audit, total), float(total.std())
    cohorts = {attribute.name: rows.cohorts(attribute) for attribute in audit.attributes}
    drivers = []
    at_once = max(_MOST_ROWS_HELD // len(total), 1)
    for batch in (compared[start : start + at_once] for start in range(0, len(compared), at_once)):
        pairs = [
            (cohorts[pair.attribute][pair.group], cohorts[pair.attribute][pair.reference])
            for pair in batch
        ]
        gaps = [GapEstimator(rows, *pair, audit.policy.alpha) for pair in pairs]
        columns = chain(
            [total], (_read_contributions(rows, column) for column in features.values())
        )
        by_comparison = zip(
            *([gap.of(values, spread) for gap in gaps] for values in columns), strict=True
        )
        for comparison, (whole, *parts) in zip(batch, by_comparison, strict=True):
            names = {
                "attribute": comparison.attribute,
                "group": comparison.group,
                "reference": comparison.reference,
            }
            drivers.append(GapDrivers(**names, whole=whole, parts=tuple(parts)))
    return DriversRecord(features=dict(features), scale=scale, source=source, gaps=tuple(drivers))


class GapEstimator:
    """An estimator of a group's mean less its reference's, for any value of the rows."""

    def __init__(self, rows: Rows, group: Cohort, reference: Cohort, alpha: float) -> None:
        self._bases, self._alpha = (group.base, reference.base), alpha
        cells = {
            base: MergedCells.by_row(base, adjusted=rows.design.adjusted) for base in self._bases
        }
        pair, repeated = (cells[group.base], cells[reference.base]), "person" in group.tally.keys
        estimators = rows.estimators(group, reference).values()
        self._contrasts = [
            rows.design.contrast(pair, estimator, by_person=repeated) for estimator in estimators
        ]

    def of(self, values: Floats, spread: float) -> MeanGap:
        """Estimate and bound the gap. Constant values are taken to range `spread` either way."""
        low, high = float(values.min()), float(values.max())
        low, high = (low, high) if low < high else (low - spread, high + spread)
        first, second = (base.select(values) - low for base in self._bases)
        estimates, ends = [], []
        for contrast in self._contrasts:
            if contrast is None:
                ends += [low - high, high - low]
                continue
            estimates.append((difference := contrast.sum(first, -second)).value)
            for sign, highest in ((1, (high - low, 0.0)), (-1, (0.0, high - low))):
                ends.append(sign * contrast.above(difference, highest, sign).upper(self._alpha / 2))
        estimate = estimates[0] * (abs(estimates[0]) > _ROUNDING * (high - low))
        least, most = np.clip([min(estimate, *ends), max(estimate, *ends)], low - high, high - low)
        return MeanGap(estimate=estimate + 0.0, low=least, high=most)


def _read_contributions(rows: Rows, column: str) -> Floats:
    values = rows.of_kept(rows.amounts(column))
    if len(lacking := rows.key("row")[~np.isfinite(values)]):
        raise InputError(
            f"Column {quoted(column)} has no contribution in {len(lacking):,} of the rows with a "
            f"score, first in {rows.place(lacking.min())}. Write 0 where a feature adds nothing."
        )
    return values


def _fit_errors(scores: Floats, total: Floats, scale: ContributionScale) -> Floats:
    """Return how far each score is from its sum plus a base value that everyone shares."""
    link, inverse = _SCALES[scale]
    with np.errstate(all="ignore"):
        bases = link(scores) - total
        if not (usable := np.isfinite(bases)).any():
            return np.full(len(scores), np.inf)
        return np.asarray(np.abs(inverse(total + np.median(bases[usable])) - scores))


def _best_fitting_scale(scores: Floats, total: Floats) -> tuple[ContributionScale, Floats]:
    """Return the scale on which the sums fit the scores best, and their errors on it."""
    misses = ((scale, _fit_errors(scores, total, scale)) for scale in _SCALES)
    return min(misses, key=lambda fit: fit[1].mean())


def fitting_scale(audit: AuditRecord, scores: Floats, total: Floats) -> ContributionScale | None:
    """Find the scale on which each row's `total` of contributions gives its score."""
    edges = audit.scale.bin_edges if audit.scale else (0, 1)
    most = MOST_MISFIT * (edges[-1] - edges[0]) / 2
    scale, misses = _best_fitting_scale(scores, total)
    return scale if misses.max() <= most and misses.mean() <= _TYPICAL_MISFIT * most else None


def _require_fitting_scale(rows: Rows, audit: AuditRecord, total: Floats) -> ContributionScale:
    """Return the scale on which the contributions add up, or raise an InputError."""
    scores = rows.key("score")
    if scale := fitting_scale(audit, scores, total):
        return scale
    if fitting_scale(audit, scores, -total):
        raise InputError(
            f"The {option('contributions')} do not add up to the score, but to its opposite. They "
            "may explain the other class. Change their signs."
        )
    misses = _best_fitting_scale(scores, total)[1]
    row = int(misses.argmax())
    raise InputError(
        f"The {option('contributions')} do not add up to {quoted(audit.columns.score)}, nor to its "
        "log-odds or logarithm, with any one base value. At best they miss it by "
        f"{misses.mean():.2g} on average, and by {misses[row]:.2g} in "
        f"{rows.place(rows.key('row')[row])}. List every feature of this model, and the "
        "base value too if it differs from row to row."
    )


@dataclass(frozen=True, repr=False)
class Explanation(Reviewed):
    """The result of `explain`, which has an example.

    `to_frame` has a row for each comparison and feature.

    Attributes
    ----------
    audit : Audit
        The audit of the scores.
    computed : polars.DataFrame
        An estimator's scores and contributions. Add them to the data for `verify`.
    """

    computed: pl.DataFrame = field(compare=False)

    @property
    def record(self) -> DriversRecord:
        """All of the findings, as in the certificate's JSON."""
        assert self.review.drivers
        return self.review.drivers

    @property
    def scale(self) -> str:
        """What the contributions add up to: "score", "log_odds" or "log"."""
        return self.record.scale


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def explain(
    data: Any,
    *,
    contributions: str | Sequence[str] | Mapping[str, str] | None = None,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Explanation:
    """Split each group's gap in means among the features. This describes the model, not causes.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`.
    contributions : str, sequence or mapping, optional
        Columns such as SHAP values or scorecard points, a pattern such as "shap_*", or a mapping
        from features to columns. With one base value they must add up to the score, its log-odds or
        its logarithm.
    estimator : fitted estimator, optional
        A model whose contributions shap computes, in place of `contributions`.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        The columns, limits and reading options below. Each overrides the policy, unless it is None.

    Returns
    -------
    Explanation
        The audit, and each feature's part of each gap.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 50, "age": [1, 1] * 50, "job": [2, 5] * 50, "sum": [3, 6] * 50}
    >>> found = explain(data, score="sum", group="sex", contributions=["age", "job"])
    >>> found.to_frame()["contribution"].to_list()
    [0.0, -3.0]
    """
    if (contributions is None) == (estimator is None):
        raise InputError(
            f"Give either the columns of {option('contributions')}, or a fitted "
            f"{option('estimator')} to compute them from."
        )
    setup, inputs = resolve_setup(policy, settings)
    undivided = "The contributions add up to the score itself, so leave it out."
    refuse_roles(setup, "The search for drivers", NEEDS_ROWS | {"relative_to": undivided})
    data, added = read_if_piped(data), dict[str, Floats]()
    if contributions is not None:
        table, columns = open_contributions(data, setup, contributions, features)
    else:
        names = features_of(estimator, features)
        opened = apply_column_uses(
            open_rows(data, setup.reading, [*setup.columns.names, *names]), setup, names
        )
        table, setup = scored_table(pandas_frame_or(data, opened), setup, estimator, features)
    audit = audit_table(table, setup)
    progress.stage("Splitting the gap")
    if estimator is not None:
        scores = table.numbers(setup.columns.score or "")
        inputs_of_model = model_input(estimator, pandas_frame_or(data, opened), opened, names)
        columns, added = _compute_contributions(
            table, setup, audit, estimator, inputs_of_model, scores
        )
        table, added = with_columns(table, added), {setup.columns.score or "": scores, **added}
    record = drivers_record(Rows.of(table, setup), audit, columns, "shap" if added else "columns")
    return Explanation(
        Audit(audit, files_read(inputs, data, table.paths)),
        Review(drivers=record),
        pl.DataFrame(added, nan_to_null=True),
    )


def open_contributions(
    data: Any, setup: Setup, given: Any, features: object
) -> tuple[Table, dict[str, str]]:
    """Open the table, and map each feature to the column of contributions that was named."""
    if features is not None:
        raise InputError(f"{option('features')} are for an {option('estimator')}. Leave them out.")
    if not setup.columns.score:
        raise InputError(f"Name the {option('score')} that the contributions add up to.")
    listed = given.values() if isinstance(given, Mapping) else given
    names = list(listed) if hasattr(listed, "__iter__") and not isinstance(given, str) else [given]
    if not (names and all(isinstance(name, str) for name in names)):
        raise InputError(
            f"{option('contributions')} are the names of columns. Add the values to the data, with "
            "a column for each feature."
        )
    wanted = [*setup.columns.names, *(name for name in names if "*" not in name)]
    table = open_rows(data, setup.reading, wanted)
    if isinstance(given, Mapping):
        named = list(zip(map(str, given), names, strict=True))
    else:
        named = [(name, name) for pattern in names for name in _matching_columns(table, pattern)]
    if len(named) > MOST_FEATURES:
        raise InputError(f"There are more than {MOST_FEATURES:,} {option('contributions')}.")
    seen = {table.position(setup.columns.score)}
    for _, column in named:
        if table.position(column) in seen:
            raise InputError(
                f"{quoted(column)} is given twice among the {option('score')} and the "
                f"{option('contributions')}."
            )
        seen.add(table.position(column))
    return apply_column_uses(table, setup, numbers=[column for _, column in named]), dict(named)


def _matching_columns(table: Table, name: str) -> list[str]:
    """Return the columns that a name, or a pattern with *, stands for."""
    if "*" not in name or name in table.columns:
        return [name]
    if matches := [column for column in table.columns if fnmatchcase(column, name)]:
        return matches
    raise InputError(
        f"No column of {table.source} matches {quoted(name)}. "
        f"Its columns are {listing(table.columns, 30)}."
    )


def _compute_contributions(
    table: Table, setup: Setup, audit: AuditRecord, estimator: Any, features: Any, scores: Floats
) -> tuple[dict[str, str], dict[str, Floats]]:
    """Compute SHAP values, and return each feature's new column and each column's values."""
    frame = nw.from_native(features, eager_only=True)
    values, scored = np.full(frame.shape, np.nan), np.flatnonzero(~np.isnan(scores))
    add_up = partial(fitting_scale, audit, scores[scored])
    values[scored] = shap_values(estimator, frame[scored].to_native(), setup, add_up)
    columns: dict[str, str] = {}
    for name in frame.columns:
        columns[name] = unused_column_name(f"shap_{name}", (*table.columns, *columns.values()))
    return columns, dict(zip(columns.values(), values.T, strict=True))

"""An estimator's contributions, from the shap library."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fairreport.data.estimators import favorable_classes, favorable_scores, takes_arrays
from fairreport.errors import InputError, option, visible
from fairreport.extras import needs_extra
from fairreport.records.settings.setup import Setup
from fairreport.stats.sample import Floats

MOST_PERMUTED = 20_000
_BACKGROUND, _SMALL_BACKGROUND = 100, 20


def shap_values(
    estimator: Any, features: Any, setup: Setup, add_up: Callable[[Floats], object]
) -> Floats:
    """A row for each row of the frame `features`, toward the favorable class.

    The exact methods explain a margin, and a softmax or a calibration may lie between that and the
    score. So their values are kept only if they `add_up`.
    """
    with needs_extra("Explaining an estimator", "explain"):
        import shap
    frame = nw.from_native(features, eager_only=True)
    values = None
    if hasattr(estimator, "steps") and len(estimator.steps) > 1:
        values = _of_pipeline(shap, estimator, frame, setup)
    elif all(kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.values()):
        values = _exact(shap, estimator, frame.to_numpy().astype(np.float64), setup)
    if values is not None and add_up(values.sum(axis=1)):
        return values
    return _permuted(shap, estimator, frame, setup)


def _exact(shap: Any, estimator: Any, rows: Floats, setup: Setup) -> Floats | None:
    """None unless the model is made of trees, or is linear with one output."""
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


def _of_pipeline(shap: Any, pipeline: Any, frame: nw.DataFrame[Any], setup: Setup) -> Floats | None:
    """The last step's contributions, summed by feature. None if an earlier step mixes features."""

    def encoded(origins: NDArray[np.intp]) -> Floats:
        found = pipeline[:-1].transform(_mixed(pipeline, frame, origins))
        return np.asarray(found.toarray() if hasattr(found, "toarray") else found, dtype=np.float64)

    own = _own_rows(frame)
    if (values := _exact(shap, pipeline[-1], rows := encoded(own), setup)) is None:
        return None
    # Shifting one feature by a row shows which encoded columns are made from it.
    shifted = (np.where(one, np.roll(own, 1, axis=0), own) for one in np.eye(frame.shape[1]))
    makes = np.array([~np.isclose(encoded(e), rows, 0, 0, equal_nan=True).all(0) for e in shifted])
    varies = np.ptp(values, axis=0) > 0
    return None if (makes.sum(axis=0) != 1)[varies].any() else values @ makes.T


def _own_rows(frame: nw.DataFrame[Any]) -> NDArray[np.intp]:
    return np.repeat(np.arange(len(frame))[:, None], frame.shape[1], axis=1)


def _mixed(estimator: Any, frame: nw.DataFrame[Any], origins: NDArray[Any]) -> Any:
    """The estimator's input, with each cell from the row that `origins` names."""
    columns = zip(frame.iter_columns(), origins.T.astype(np.intp), strict=True)
    mixed = nw.concat(
        [nw.maybe_reset_index(e[at]).to_frame() for e, at in columns], how="horizontal"
    )
    return mixed.to_numpy() if takes_arrays(estimator) else mixed.to_native()


def _sample(rows: Floats, size: int) -> Floats:
    return rows[np.random.default_rng(0).permutation(len(rows))[:size]]


def _permuted(shap: Any, estimator: Any, frame: nw.DataFrame[Any], setup: Setup) -> Floats:
    """For any model. shap mixes row numbers, so that text and categories keep their types."""
    if len(frame) > MOST_PERMUTED:
        raise InputError(
            "shap has no exact method for this estimator's score, so it is explained for at most "
            f"{MOST_PERMUTED:,} rows, and there are {len(frame):,}. Pass a random sample."
        )
    origins = _own_rows(frame).astype(np.float64)
    explainer = shap.PermutationExplainer(
        lambda mixed: favorable_scores(estimator, _mixed(estimator, frame, mixed), setup),
        _sample(origins, _SMALL_BACKGROUND),
        seed=0,
    )
    return np.asarray(explainer(origins, max_evals=2 * frame.shape[1] + 1, silent=True).values)

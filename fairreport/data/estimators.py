"""A fitted estimator and its features in place of a score column."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.data.clean.filtering import filtered, kept_rows
from fairreport.data.clean.outcomes import read_outcome
from fairreport.data.column import Column
from fairreport.data.features import feature_list, open_rows
from fairreport.data.model_input import model_input, needs_pandas
from fairreport.data.read.opening import open_table
from fairreport.data.table import Table, header_key
from fairreport.data.uses import as_used
from fairreport.errors import InputError, listing, option, quoted, visible
from fairreport.records.base import several
from fairreport.records.settings.conditions import Condition
from fairreport.records.settings.setup import Setup


def scored_table(
    data: Any, setup: Setup, estimator: Any = None, features: Sequence[str] | None = None
) -> tuple[Table, Setup]:
    """Open the data. With an estimator, its scores are one more column, which the setup names."""
    if estimator is None and features is not None:
        raise InputError(f"{option('features')} are for an {option('estimator')}. Pass that too.")
    if estimator is not None and setup.columns.score is not None:
        raise InputError(
            f"The scores come from {option('score')} or from {option('estimator')}. Give only one."
        )
    if estimator is None:
        return open_table(data, setup.reading, setup.columns.names), setup
    names = features_of(estimator, features)
    table = as_used(open_rows(data, setup.reading, [*setup.columns.names, *names]), setup, names)
    # A condition on the scores themselves has to wait until there are some.
    known = set(map(header_key, table.columns))
    where = [
        each for each in setup.reading.where if header_key(Condition.parse(each).column) in known
    ]
    kept = kept_rows(table, where, setup) if where else None
    if kept is None:
        rows = model_input(estimator, data, table, names)
    elif nw.dependencies.is_pandas_dataframe(data):
        rows = model_input(estimator, data, table, names)[kept]
    else:
        rows = model_input(estimator, data, filtered(table, where, setup)[0], names)
    if takes_arrays(estimator):
        rows = rows.to_numpy()
    if kept is None:
        return with_scores(table, setup, favorable_scores(estimator, rows, setup))
    scores = np.full(len(kept), np.nan)
    if kept.any():
        scores[kept] = favorable_scores(estimator, rows, setup)
    return with_scores(table, setup, scores)


def takes_arrays(estimator: Any) -> bool:
    """Tell whether it was fitted without the names of its columns."""
    unnamed = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    return unnamed and not needs_pandas(estimator)


def features_of(estimator: Any, features: Sequence[str] | None) -> list[str]:
    """The columns to give the estimator, in the order that it was fitted on."""
    if not any(hasattr(estimator, name) for name in ("predict_proba", "predict")):
        raise InputError(
            f"{option('estimator')} is a {quoted(type(estimator).__name__)}, which cannot predict. "
            "Pass a fitted model that has predict_proba or predict."
        )
    known = getattr(estimator, "feature_names_in_", None)
    wanted = known if features is None else features
    if wanted is None:
        raise InputError(
            "The estimator does not know its features' names. Fit it first, or list its columns "
            f"in order as {option('features')}."
        )
    names = feature_list(wanted)
    if known is not None and set(names) == set(known):
        return feature_list(known)
    return names


def favorable_scores(estimator: Any, rows: Any, setup: Setup) -> NDArray[np.float64]:
    """The favorable class's probability, or else its margin, or a regressor's prediction."""
    methods = "predict_proba", "decision_function", "predict"
    method = next(name for name in methods if hasattr(estimator, name))
    try:
        output = np.asarray(getattr(estimator, method)(rows))
    except (ValueError, TypeError, KeyError) as error:
        reason = visible(str(error).strip().partition("\n")[0])
        raise InputError(
            f"The estimator could not score the data: {reason.removesuffix('.')}. Pass a frame "
            f"with the columns and types that it was fitted on, or its scores as {option('score')}."
        ) from error
    classes = getattr(estimator, "classes_", None)
    if classes is None and method == "predict_proba" and output.ndim == 2:
        classes = range(output.shape[1])
    if classes is not None:
        if setup.policy.lower_is_better:
            raise InputError(
                "A classifier is scored on its favorable class, so higher is better. Leave out "
                f"{option('lower_is_better')}, and name that class as {option('favorable_label')}."
            )
        output = _toward_favorable(output, method, list(classes), setup.policy.favorable_label)
    if output.shape not in ((len(rows),), (len(rows), 1)) or output.dtype.kind not in "biuf":
        raise _no_single_score(method)
    return np.asarray(output.ravel(), dtype=np.float64)


def _toward_favorable(
    output: NDArray[Any],
    method: str,
    classes: list[Any],
    favorable_label: str | tuple[str, ...] | None,
) -> NDArray[Any]:
    if any(np.ndim(each) for each in classes):
        raise _no_single_score(method)
    favorable = favorable_classes(classes, favorable_label)
    if method == "predict_proba" and output.shape[1:] == favorable.shape:
        return np.asarray(output[:, favorable].sum(axis=1))
    if method == "decision_function" and len(classes) == 2:
        return output if favorable[1] else -output
    raise _no_single_score(method)


def favorable_classes(
    classes: list[Any], favorable_label: str | tuple[str, ...] | None
) -> NDArray[np.bool_]:
    column = Column("classes", pl.Series(list(map(str, classes))), lambda wrong: ("", wrong[0]))
    try:
        favorable = read_outcome(column, favorable_label, "favorable_label").values == 1
    except InputError:
        favorable = np.zeros(len(classes), dtype=np.bool_)
    if favorable.all() or not favorable.any():
        given = "" if favorable_label is None else f", and not {listing(several(favorable_label))}"
        raise InputError(
            f"The estimator's classes are {listing(classes)}{given}. Say which is favorable, "
            f"as in {option('favorable_label', str(classes[-1]))}."
        )
    return np.asarray(favorable)


def _no_single_score(method: str) -> InputError:
    return InputError(
        f"The estimator's {method} does not give one score for each person. Add what you want "
        f"audited to the data, and name that column as {option('score')} or {option('decision')}."
    )


def with_scores(table: Table, setup: Setup, scores: NDArray[np.float64]) -> tuple[Table, Setup]:
    """The table with a last column of scores, under a name that no other column answers to."""
    taken = set(map(header_key, table.columns))
    names = chain(("score", "model_score"), (f"model_score_{number}" for number in count(2)))
    name, last = next(each for each in names if header_key(each) not in taken), len(table.columns)

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        if last not in positions:
            return table.fetch(positions)
        columns = [pl.Series(str(last), scores)]
        if others := [position for position in positions if position != last]:
            columns += table.fetch(others).collect(backend="polars").to_native().get_columns()
        return nw.from_native(pl.LazyFrame(columns).select(map(str, positions)))

    scored = replace(table, columns=(*table.columns, name), fetch=fetch)
    return scored, setup.updated({"score": name})

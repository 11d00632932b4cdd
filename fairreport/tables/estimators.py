"""Scoring a table with a fitted estimator, in place of a score column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted, visible
from fairreport.settings.base import as_tuple
from fairreport.settings.reading import Condition, Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import filter_table, rows_meeting
from fairreport.tables.clean.outcomes import read_outcome
from fairreport.tables.column import Column
from fairreport.tables.read.opening import open_table
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table, header_key


def feature_list(features: Iterable[Any]) -> list[str]:
    """Return the features as a list of names, and refuse none or a repeated one."""
    names = [features] if isinstance(features, str) else list(map(str, features))
    if not names:
        raise InputError(f"There are no {option('features')}. Name at least one column.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{quoted(name)} is among the {option('features')} twice.")
    return names


def open_rows(data: Any, reading: Reading, wanted: Sequence[str]) -> Table:
    """Open data as a table whose rows stay in one order, which a lazy query's need not."""
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        data = frame.collect(backend="polars").to_native()
    return open_table(data, reading, wanted)


def feature_frame(data: Any, table: Table, names: Sequence[str], texts: Sequence[str] = ()) -> Any:
    """Select the named columns of `data`, which was opened as `table`. pandas stays pandas.

    A text file's columns become numbers where they can, except those in `texts`.
    """
    positions = [table.position(name) for name in names]
    if nw.dependencies.is_pandas_dataframe(data):
        # The table lists the index's names after the columns.
        whole = data if max(positions) < data.shape[1] else _with_index(data, table)
        last = max(len(data) - (table.reading.skip_last or 0), 0)
        return whole.iloc[table.reading.skip_first : last, positions].set_axis(names, axis=1)
    distinct = sorted(set(positions))
    fetched = table.fetch(distinct).collect(backend="polars").to_native()
    frame = pl.DataFrame(
        {name: fetched[str(position)] for name, position in zip(names, positions, strict=True)}
    )
    if _is_text_file(table):
        frame = pl.DataFrame(
            [
                column if column.name in texts else _numbers_if_possible(table, column)
                for column in frame
            ]
        )
    return frame


def _with_index(data: Any, table: Table) -> Any:
    """Add a pandas frame's named index levels to its columns."""
    levels = [name for name in data.index.names if str(name) in table.columns[data.shape[1] :]]
    return data.assign(**{str(name): data.index.get_level_values(name) for name in levels})


def _is_text_file(table: Table) -> bool:
    return table.source != "the data" and set(table.preview(1).dtypes) == {pl.String}


def _numbers_if_possible(table: Table, text: pl.Series) -> pl.Series:
    """Parse a column of text as numbers, or leave it as it is if that fails."""
    try:
        return pl.Series(text.name, table.numbers(text.name))
    except InputError:
        return text


def model_input(estimator: Any, data: Any, table: Table, names: Sequence[str]) -> Any:
    """Return the features, in pandas if the model was fitted on pandas' categories.

    LightGBM checks categories only in pandas. In any other frame it takes the values for codes.
    """
    by_name = {
        names[index]: categories
        for index, categories in _categories(estimator).items()
        if index < len(names)
    }
    texts = [
        name
        for name, categories in by_name.items()
        if all(isinstance(value, str) for value in categories)
    ]
    rows = feature_frame(data, table, names, texts)
    if not needs_pandas(estimator):
        return rows
    rows = rows if nw.dependencies.is_pandas_dataframe(rows) else rows.to_pandas()
    return rows.assign(
        **{name: _categorical(rows[name], categories) for name, categories in by_name.items()}
    )


def needs_pandas(estimator: Any) -> bool:
    """Tell whether an estimator is, or holds, a LightGBM model that was fitted on categories."""
    return any(getattr(model, "pandas_categorical", None) for model in _models_in(estimator, set()))


def _models_in(held: Any, seen: set[int]) -> Iterator[Any]:
    """Yield every model that is nested in an object, such as a pipeline's steps."""
    is_model = hasattr(held, "predict") or hasattr(held, "predict_proba")
    if id(held) in seen or not (is_model or isinstance(held, list | tuple | dict)):
        return
    seen.add(id(held))
    if is_model:
        yield held
        held = getattr(held, "__dict__", {})
    for member in held.values() if isinstance(held, dict) else held:
        yield from _models_in(member, seen)


def _categories(estimator: Any) -> dict[int, list[Any]]:
    """Return the categories that a LightGBM model records, by the feature's position."""
    booster = getattr(estimator, "booster_", estimator)
    if not (lists := getattr(booster, "pandas_categorical", None)):
        return {}
    listed = re.search(r"^\[categorical_feature: (.*)\]", booster.model_to_string(1), re.M)
    places = sorted(map(int, re.findall(r"\d+", listed[1] if listed else "")))
    # An ordered category has no place in that list, so its column is not known.
    return dict(zip(places, lists, strict=True)) if len(places) == len(lists) else {}


def _categorical(values: Any, categories: list[Any]) -> Any:
    """Convert a pandas column to the categories that the model was fitted on."""
    if values.dtype == "category":
        return values
    meant = {str(category): category for category in categories} | {
        category: category for category in categories
    }
    matched = values.map(meant)
    if values.notna().any() and matched.isna().all():
        raise InputError(
            f"Column {quoted(values.name)} holds {listing(values.dropna().unique()[:3])}, and the "
            f"estimator was fitted on the categories {listing(categories)}. Write them as it was "
            f"given them, and check the order of {option('features')}."
        )
    return matched.astype(nw.dependencies.get_pandas().CategoricalDtype(categories))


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
    table = apply_column_uses(
        open_rows(data, setup.reading, [*setup.columns.names, *names]), setup, names
    )
    # A condition on the scores themselves has to wait until there are some.
    known = set(map(header_key, table.columns))
    where = [
        condition
        for condition in setup.reading.where
        if header_key(Condition.parse(condition).column) in known
    ]
    kept = rows_meeting(table, where, setup) if where else None
    if kept is None:
        rows = model_input(estimator, data, table, names)
    elif nw.dependencies.is_pandas_dataframe(data):
        rows = model_input(estimator, data, table, names)[kept]
    else:
        rows = model_input(estimator, data, filter_table(table, where, setup)[0], names)
    if takes_arrays(estimator):
        rows = rows.to_numpy()
    if kept is None:
        return with_scores(table, setup, favorable_scores(estimator, rows, setup))
    scores = np.full(len(kept), np.nan)
    if kept.any():
        scores[kept] = favorable_scores(estimator, rows, setup)
    return with_scores(table, setup, scores)


def takes_arrays(estimator: Any) -> bool:
    """Tell whether an estimator was fitted without the names of its columns."""
    unnamed = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    return unnamed and not needs_pandas(estimator)


def features_of(estimator: Any, features: Sequence[str] | None) -> list[str]:
    """List the columns to give the estimator, in the order that it was fitted on."""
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
    """Score the rows: the favorable class's probability or margin, or a regressor's prediction."""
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
    """Reduce a classifier's output to one score that is higher for the favorable classes."""
    if any(np.ndim(label) for label in classes):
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
    """Mark the classes that are favorable, and refuse if that is all or none of them."""
    column = Column("classes", pl.Series(list(map(str, classes))), lambda wrong: ("", wrong[0]))
    try:
        favorable = read_outcome(column, favorable_label, "favorable_label").values == 1
    except InputError:
        favorable = np.zeros(len(classes), dtype=np.bool_)
    if favorable.all() or not favorable.any():
        given = "" if favorable_label is None else f", and not {listing(as_tuple(favorable_label))}"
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
    """Add the scores as a last column, under a name that is free, and name it in the setup."""
    taken = set(map(header_key, table.columns))
    names = chain(("score", "model_score"), (f"model_score_{number}" for number in count(2)))
    name, last = next(name for name in names if header_key(name) not in taken), len(table.columns)

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        if last not in positions:
            return table.fetch(positions)
        columns = [pl.Series(str(last), scores)]
        if others := [position for position in positions if position != last]:
            columns += table.fetch(others).collect(backend="polars").to_native().get_columns()
        return nw.from_native(pl.LazyFrame(columns).select(map(str, positions)))

    scored = replace(table, columns=(*table.columns, name), fetch=fetch)
    return scored, setup.updated({"score": name})

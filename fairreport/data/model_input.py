"""The rows that an estimator scores, with the categories that it was fitted on."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw

from fairreport.data.features import feature_frame
from fairreport.data.table import Table
from fairreport.errors import InputError, listing, option, quoted


def model_input(estimator: Any, data: Any, table: Table, names: Sequence[str]) -> Any:
    """Return the features, in pandas if the model was fitted on pandas' categories.

    LightGBM checks categories only in pandas. In any other frame it takes the values for codes.
    """
    known = {names[at]: each for at, each in _categories(estimator).items() if at < len(names)}
    texts = [name for name, each in known.items() if all(isinstance(e, str) for e in each)]
    rows = feature_frame(data, table, names, texts)
    if not needs_pandas(estimator):
        return rows
    rows = rows if nw.dependencies.is_pandas_dataframe(rows) else rows.to_pandas()
    return rows.assign(**{name: _categorical(rows[name], each) for name, each in known.items()})


def needs_pandas(estimator: Any) -> bool:
    """Tell whether it is, or holds, a LightGBM model that was fitted on categories."""
    return any(getattr(each, "pandas_categorical", None) for each in _models_in(estimator, set()))


def _models_in(held: Any, seen: set[int]) -> Iterator[Any]:
    is_model = hasattr(held, "predict") or hasattr(held, "predict_proba")
    if id(held) in seen or not (is_model or isinstance(held, list | tuple | dict)):
        return
    seen.add(id(held))
    if is_model:
        yield held
        held = getattr(held, "__dict__", {})
    for each in held.values() if isinstance(held, dict) else held:
        yield from _models_in(each, seen)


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
    if values.dtype == "category":
        return values
    meant = {str(each): each for each in categories} | {each: each for each in categories}
    found = values.map(meant)
    if values.notna().any() and found.isna().all():
        raise InputError(
            f"Column {quoted(values.name)} holds {listing(values.dropna().unique()[:3])}, and the "
            f"estimator was fitted on the categories {listing(categories)}. Write them as it was "
            f"given them, and check the order of {option('features')}."
        )
    return found.astype(nw.dependencies.get_pandas().CategoricalDtype(categories))

"""explain: which features make up the gap?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import narwhals as nw
import numpy as np
import polars as pl

from fairreport import progress
from fairreport.api import setup_from
from fairreport.data.estimators import features_of, scored_table
from fairreport.data.features import open_rows
from fairreport.data.model_input import model_input
from fairreport.data.table import Table
from fairreport.data.uses import as_used
from fairreport.engine.run import audited
from fairreport.errors import InputError, listing, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output import StrPath
from fairreport.output.inputs import drained, files_read
from fairreport.records.audit import AuditRecord
from fairreport.records.reviews.drivers import DriversRecord
from fairreport.records.reviews.review import Review
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.reading import Reading
from fairreport.records.settings.setup import Setup
from fairreport.results import Audit, Reviewed
from fairreport.review.contributions import drivers_record, fitting_scale
from fairreport.review.rows import (
    NEEDS_ROWS,
    Rows,
    frame_or,
    free_name,
    refuse_roles,
    with_columns,
)
from fairreport.review.shapley import shap_values
from fairreport.stats.sample import Floats

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords

MOST_FEATURES = 2_000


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
@progress.shown("Reading")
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
    setup, inputs = setup_from(policy, settings)
    refuse_roles(setup, "explain", NEEDS_ROWS)
    data, added = drained(data), dict[str, Floats]()
    if contributions is not None:
        table, columns = _given(data, setup, contributions, features)
    else:
        names = features_of(estimator, features)
        opened = as_used(
            open_rows(data, setup.reading, [*setup.columns.names, *names]), setup, names
        )
        table, setup = scored_table(frame_or(data, opened), setup, estimator, features)
    audit = audited(table, setup)
    progress.stage("Splitting the gap")
    if estimator is not None:
        scores = table.numbers(setup.columns.score or "")
        inputs_of_model = model_input(estimator, frame_or(data, opened), opened, names)
        columns, added = _computed(table, setup, audit, estimator, inputs_of_model, scores)
        table, added = with_columns(table, added), {setup.columns.score or "": scores, **added}
    record = drivers_record(Rows.of(table, setup), audit, columns, "shap" if added else "columns")
    return Explanation(
        Audit(audit, files_read(inputs, data, table.paths)),
        Review(drivers=record),
        pl.DataFrame(added, nan_to_null=True),
    )


def _given(data: Any, setup: Setup, given: Any, features: object) -> tuple[Table, dict[str, str]]:
    if features is not None:
        raise InputError(f"{option('features')} are for an {option('estimator')}. Leave them out.")
    if not setup.columns.score:
        raise InputError(f"Name the {option('score')} that the contributions add up to.")
    listed = given.values() if isinstance(given, Mapping) else given
    names = list(listed) if hasattr(listed, "__iter__") and not isinstance(given, str) else [given]
    if not (names and all(isinstance(each, str) for each in names)):
        raise InputError(
            f"{option('contributions')} are the names of columns. Add the values to the data, with "
            "a column for each feature."
        )
    wanted = [*setup.columns.names, *(each for each in names if "*" not in each)]
    table = open_rows(data, setup.reading, wanted)
    if isinstance(given, Mapping):
        named = list(zip(map(str, given), names, strict=True))
    else:
        named = [(name, name) for each in names for name in _matching(table, each)]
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
    return as_used(table, setup, numbers=[column for _, column in named]), dict(named)


def _matching(table: Table, name: str) -> list[str]:
    if "*" not in name or name in table.columns:
        return [name]
    if found := [each for each in table.columns if fnmatchcase(each, name)]:
        return found
    raise InputError(
        f"No column of {table.source} matches {quoted(name)}. "
        f"Its columns are {listing(table.columns, 30)}."
    )


def _computed(
    table: Table, setup: Setup, audit: AuditRecord, estimator: Any, features: Any, scores: Floats
) -> tuple[dict[str, str], dict[str, Floats]]:
    """Each feature's new column, and its values."""
    frame = nw.from_native(features, eager_only=True)
    values, scored = np.full(frame.shape, np.nan), np.flatnonzero(~np.isnan(scores))
    add_up = partial(fitting_scale, audit, scores[scored])
    values[scored] = shap_values(estimator, frame[scored].to_native(), setup, add_up)
    columns: dict[str, str] = {}
    for name in frame.columns:
        columns[name] = free_name(f"shap_{name}", (*table.columns, *columns.values()))
    return columns, dict(zip(columns.values(), values.T, strict=True))

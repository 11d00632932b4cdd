"""The repair curve of features, with the model fitted anew at each amount."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.api import resolve_setup
from fairreport.errors import InputError, needs_extra, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.writing import StrPath
from fairreport.repair.curve import RepairCurve
from fairreport.repair.what_if import AMOUNTS, measure_curve
from fairreport.settings.base import intersection_name
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.stats.barycenter import RepairMethod
from fairreport.stats.sample import Floats, Mask
from fairreport.tables.clean.groups import MISSING, lookalike_key
from fairreport.tables.estimators import favorable_scores, features_of, open_rows, with_scores
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.counting import read_rows

if TYPE_CHECKING:
    from fairreport.keyword_types import RepairKeywords

with needs_extra("feature_repair_curve"):
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.pipeline import Pipeline

    from fairreport.repair.transformer import WassersteinRepair

_FEWEST_SHARED_ROWS = 30


@dataclass(frozen=True, eq=False)
class _People:
    """A table of people, read for a refit of the model."""

    cells: Tally
    setup: Setup
    """The setup, with a column name chosen for the model's score."""
    values: Floats
    labels: NDArray[np.int8]
    grouped: Mask
    repairable: pl.DataFrame
    """The people who have a group: their features, with the group as the last column."""

    def repair_features(self, repair: WassersteinRepair) -> Floats:
        """Return the features after repair. People with no group keep theirs."""
        values = self.values.copy()
        values[self.grouped] = repair.transform(self.repairable)
        return values

    def count_rows(self) -> Counter[tuple[Any, ...]]:
        """Count each distinct row of features, group and label."""
        *values, groups = self.repairable.fill_nan(None).get_columns()
        keys = groups.replace({name: lookalike_key(name) for name in groups.unique()})
        return Counter(zip(*values, keys, self.labels[self.grouped].tolist(), strict=True))


@takes_settings(Columns, Policy, Reading)
def feature_repair_curve(
    estimator: Any,
    data: Any,
    *,
    fit: Any,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    amounts: Sequence[float] = AMOUNTS,
    method: RepairMethod = "geometric",
    joint: bool = False,
    random_state: int | None = 0,
    **settings: "Unpack[RepairKeywords]",
) -> RepairCurve:
    """Measure what each amount of repair of the features would do, by refitting the model.

    Repair uses the protected attribute at decision time, which some laws forbid (for US
    employment tests, 42 U.S.C. 2000e-2(l)).

    Parameters
    ----------
    estimator : scikit-learn classifier
        A clone of it is fitted at each amount.
    data : path or table
        The people to audit, as for `fairreport.audit`.
    fit : path or table
        Other people, to fit the repair and the model on.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    amounts : sequence of float, optional
        The amounts of repair to try, from 0 to 1.
    method : {"geometric", "random"}, default "geometric"
        "geometric" moves everyone by the amount of the way, and "random" moves that share of people
        all the way.
    joint : bool, default False
        Repair the columns together, which also removes differences in how they depend on each
        other.
    random_state : int or None, default 0
        The seed of the random draws.
    **settings
        The limits and reading options of `fairreport.audit`, and its `group` and `label`.

    Returns
    -------
    RepairCurve
        The gaps and the accuracy at each amount.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fairreport.datasets import load_adult
    >>> curve = feature_repair_curve(
    ...     LogisticRegression(), load_adult().head(300), fit=load_adult("train").head(300),
    ...     features=["age"], group="sex", label="income", favorable_label=">50K", amounts=[0, 1],
    ... )
    >>> len(curve.steps)
    2
    """
    setup, _ = resolve_setup(policy, settings)
    _check_roles(setup)
    names = features_of(estimator, features)
    fitted, measured = _read_people(fit, setup, names), _read_people(data, setup, names)
    _check_different_people(fitted, measured)
    repair = WassersteinRepair(-1, method=method, joint=joint, random_state=random_state)
    repair.fit(fitted.repairable)
    labeled = fitted.labels != MISSING
    if len(np.unique(fitted.labels[labeled])) < 2:
        raise InputError(f"`fit` needs both outcomes in column {quoted(setup.columns.label)}.")

    def as_frame(values: Floats) -> Any:
        """Wrap values in a frame, since a pipeline may pick columns by name or use pandas."""
        if hasattr(fit, "iloc"):
            return type(fit)(values, columns=names)
        return pl.DataFrame(values, schema=names, orient="row")

    def rows_at(people: _People, amount: float) -> Floats:
        return people.repair_features(repair.set_params(amount=amount))

    def model_at(amount: float) -> Any:
        rows = as_frame(rows_at(fitted, amount)[labeled])
        return clone(estimator).fit(rows, fitted.labels[labeled])

    original = model_at(0.0)

    def scores_at(amount: float) -> Floats:
        # The model was fitted on 1 for the favorable label, whatever that is called.
        plain = Setup(setup.policy.replace(favorable_label=None))
        model = model_at(amount) if amount else original
        scores = favorable_scores(model, as_frame(rows_at(measured, amount)), plain)
        low, high = setup.policy.score_range or (-np.inf, np.inf)
        if ((scores < low) | (scores > high)).any():
            raise InputError(f"The estimator gives scores outside {option('score_range')}.")
        return scores

    def risk_at(amount: float) -> float:
        # Distances are taken in log-odds, where K is 1/4 whatever the features' units. The mean
        # squared move is the cost of one plan, so it is at least Σ π_s·W_2².
        before, after = (as_frame(rows) for rows in (measured.values, rows_at(measured, amount)))
        moves = original.decision_function(after) - original.decision_function(before)
        return float(2 * np.sqrt(2) / 4 * np.sqrt(np.mean(moves**2)))

    curve = measure_curve(
        measured.cells,
        scores_at,
        measured.setup,
        amounts,
        subject="features",
        method=method,
        fitted_on=len(fitted.values),
        risk_at=risk_at if _is_logistic(original) else None,
    )
    return RepairCurve(*curve)


def _is_logistic(model: Any) -> bool:
    """Tell whether a model is a logistic regression whose probabilities are the outcome's.

    With class weights they are not.
    """
    while isinstance(model, Pipeline):
        model = model[-1]
    return isinstance(model, LogisticRegression | LogisticRegressionCV) and not model.class_weight


def _check_roles(setup: Setup) -> None:
    if setup.columns.label is None:
        raise InputError(f"The model is fitted anew, so name its outcome as {option('label')}.")
    for role in setup.columns.changed():
        if role not in ("group", "label", "by"):
            raise InputError(
                f"{option(role)} cannot be used here: each row is one person, whose score comes "
                "from the refitted model. Leave it out."
            )


def _read_people(data: Any, setup: Setup, names: list[str]) -> _People:
    table = apply_column_uses(
        open_rows(data, setup.reading, [*setup.columns.names, *names]), setup, names
    )
    roles = set(map(table.position, setup.columns.names))
    for name in names:
        if table.position(name) in roles:
            raise InputError(
                f"{quoted(name)} is the group or the label. Leave it out of {option('features')}."
            )
    values = np.column_stack([table.numbers(name) for name in names])
    table, setup = with_scores(table, setup, np.zeros(len(values)))
    # The zeros only hold the scores' place, so they need not lie in the range.
    cells = read_rows(table, replace(setup, policy=setup.policy.replace(score_range=None)))
    if cells.labels is None:
        raise InputError(f"The label {quoted(setup.columns.label)} must have two values here.")

    codes = np.column_stack([attribute.codes for attribute in cells.attributes])
    grouped = np.asarray((codes != MISSING).all(axis=1))
    combinations, inverse = np.unique(codes[grouped], axis=0, return_inverse=True)
    groups = [
        intersection_name(
            tuple(
                attribute.groups[code]
                for attribute, code in zip(cells.attributes, row, strict=True)
            )
        )
        for row in combinations
    ]
    column = pl.Series(intersection_name(setup.columns.group), groups, pl.String).gather(
        inverse.ravel()
    )
    repairable = pl.DataFrame(values[grouped], schema=names, orient="row").with_columns(column)
    return _People(cells, setup, values, cells.labels.values, grouped, repairable)


def _check_different_people(fitted: _People, measured: _People) -> None:
    """Refuse two tables that hold the same people."""
    fewer, more = sorted((fitted.count_rows(), measured.count_rows()), key=Counter.total)
    # With coarse features one sample can contain another by chance. Sharing many rows that occur
    # only once shows that the people are the same.
    one_off = sum(more[row] == 1 for row in fewer)
    if fewer == more or (fewer <= more and one_off >= _FEWEST_SHARED_ROWS):
        raise InputError(
            "`fit` and the data hold the same people, and a repair cannot be measured on those "
            "it was fitted on. Split the rows in two, and give one part to each."
        )

"""How well the features predict the group, and which of them give it away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl
from scipy.special import betaincinv

from fairreport.errors import InputError, listing, needs_extra, option, quoted, visible
from fairreport.keywords import takes_settings
from fairreport.repair.inputs import frame_columns
from fairreport.report.document import Cell, Paragraph, TableBlock
from fairreport.report.wording.rounding import Rounder, format_range, percent
from fairreport.report.wording.translation import say
from fairreport.report.writers.notebook import fragment
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.stats.sample import Floats, Indices, Mask
from fairreport.tables.clean.groups import MISSING, encode_values, read_groups
from fairreport.tables.estimators import feature_frame, feature_list, open_rows
from fairreport.tables.read.frames import to_series

if TYPE_CHECKING:
    from fairreport.keyword_types import ReadingKeywords

with needs_extra("proxy_check"):
    from sklearn.base import clone, is_classifier
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]


# scikit-learn's trees take at most 255 categories.
_MOST_CATEGORIES = 250
# Below this many values, threads spend longer waiting for each other than working.
_THREADED_SIZE = 1_000_000
# Each person is test data in one fold and training data in the rest, so errors are correlated in
# pairs. Where the features say little, that doubles the variance.
_VARIANCE_FACTOR = 2
_PERCENT = Rounder(3, as_percent=True)


class GroupPredictor:
    """A cross-validation whose folds every classifier shares, so that their errors compare."""

    def __init__(self, codes: Indices, folds: int, seed: int | None) -> None:
        self.codes = codes
        self.random = np.random.RandomState(seed)
        self.seed = int(self.random.randint(2**31 - 1))
        splitter = StratifiedKFold(folds, shuffle=True, random_state=self.seed)
        self.splits = list(splitter.split(codes, codes))
        self.threads = ThreadpoolController()

    def trees(self, categorical: Mask) -> Any:
        """Build the default classifier, of gradient-boosted trees."""
        # One feature has no interactions to learn, so a few rounds at a high rate will do.
        rate, rounds = (0.5, 8) if len(categorical) == 1 else (0.2, 40)
        return HistGradientBoostingClassifier(
            learning_rate=rate,
            max_iter=rounds,
            max_leaf_nodes=int(np.clip(len(self.codes) // 200, 6, 31)),
            min_samples_leaf=int(np.clip(len(self.codes) // 20, 1, 20)),
            l2_regularization=1.0,
            categorical_features=categorical,
            early_stopping=False,
            random_state=self.seed,
        )

    def guesses(self, estimator: Any, rows: Any) -> Indices:
        """Predict each person's group from the folds that leave them out."""
        guesses = np.empty_like(self.codes)
        with self._threads_for(rows):
            for test, guess in self._fit_folds(estimator, rows):
                guesses[test] = guess(_take_rows(rows, test))
        return guesses

    def with_shuffles(self, estimator: Any, rows: Any) -> tuple[Indices, Indices]:
        """Predict the groups, and again with each feature shuffled among those tested."""
        guesses = np.empty_like(self.codes)
        shuffled = np.empty((rows.shape[1], len(self.codes)), dtype=np.intp)
        with self._threads_for(rows):
            for test, guess in self._fit_folds(estimator, rows):
                tested, order = _take_rows(rows, test), self.random.permutation(len(test))
                guesses[test] = guess(tested)
                for feature in range(rows.shape[1]):
                    shuffled[feature, test] = guess(_shuffle_feature(tested, feature, order))
        return guesses, shuffled

    def _threads_for(self, rows: Any) -> Any:
        small = rows.shape[0] * rows.shape[1] < _THREADED_SIZE
        return self.threads.limit(limits=1 if small else None, user_api="openmp")

    def _fit_folds(
        self, estimator: Any, rows: Any
    ) -> Iterator[tuple[Indices, Callable[[Any], Indices]]]:
        """Yield each fold's test rows, and a predictor that was fitted on the others."""
        if isinstance(estimator, type) or not (
            hasattr(estimator, "get_params") and is_classifier(estimator)
        ):
            raise InputError(
                f"{option('estimator')} is a {quoted(type(estimator).__name__)}. "
                "Pass a scikit-learn classifier, such as LogisticRegression()."
            )
        for train, test in self.splits:
            yield test, self._fit_predictor(clone(estimator), rows, train)

    def _fit_predictor(self, model: Any, rows: Any, train: Indices) -> Callable[[Any], Indices]:
        """Fit with groups weighted equally, or the classifier would just guess the largest."""
        sizes = np.bincount(self.codes[train])
        settings = model.get_params().items()
        weighted = any(key.endswith("class_weight") and value for key, value in settings)
        by_likelihood = hasattr(model, "predict_proba") and not weighted
        if not (weighted or by_likelihood):
            mixed = self.random.permutation(train)
            even = [mixed[self.codes[mixed] == code][: sizes.min()] for code in range(len(sizes))]
            train = np.sort(np.concatenate(even))
        model.fit(_take_rows(rows, train), self.codes[train])
        if by_likelihood:
            return lambda tested: np.argmax(model.predict_proba(tested) / sizes, axis=1)
        return lambda tested: model.predict(tested)


def _take_rows(rows: Any, indexes: Indices) -> Any:
    return rows.iloc[indexes] if hasattr(rows, "iloc") else rows[indexes]


def _shuffle_feature(rows: Any, feature: int, order: Indices) -> Any:
    """Copy the rows, with one feature put in another order."""
    if isinstance(rows, pl.DataFrame):
        return rows.with_columns(rows.to_series(feature).gather(order))
    rows = rows.copy()
    if hasattr(rows, "iloc"):
        rows.isetitem(feature, rows.iloc[:, feature].array.take(order))
    else:
        rows[:, feature] = rows[order, feature]
    return rows


def _encode_features(frame: Any) -> tuple[Floats, Mask]:
    """Encode the features as numbers for the trees, and mark those that are categories."""
    columns, categorical = [], []
    for name, column in zip(frame.columns, frame_columns(frame) or (), strict=True):
        values = to_series(column, name, None)
        if values.dtype.is_nested() or values.dtype == pl.Binary:
            raise InputError(
                f"Column {quoted(name)} does not hold one number or text in each row. "
                f"Leave it out of {option('features')}."
            )
        values = values.to_physical() if values.dtype.is_temporal() else values
        categorical.append(not (values.dtype.is_numeric() or values.dtype == pl.Boolean))
        numbers = (
            _encode_categories(values) if categorical[-1] else values.cast(pl.Float64).to_numpy()
        )
        finite = np.isfinite(numbers)
        # A column with hardly any values could leave a fold with none to bin.
        columns.append(np.where(finite, numbers, np.nan if finite.sum() > 10 else -1e300))
    return np.column_stack(columns), np.array(categorical)


def _encode_categories(values: pl.Series) -> Floats:
    """Give the commonest values a number each, and the rest one that they share."""
    counts = values.cast(pl.String).drop_nulls().rename("text").value_counts()
    common = counts.sort("count", "text", descending=True)["text"].head(_MOST_CATEGORIES)
    codes = encode_values(values, {text: code for code, text in enumerate(common)})
    return np.asarray(codes + 1, dtype=np.float64)


def _group_error_rates(codes: Indices, guesses: Indices) -> Floats:
    """Compute the share of each group that was guessed wrongly."""
    return np.asarray(np.bincount(codes, guesses != codes) / np.bincount(codes), dtype=np.float64)


def balanced_error(codes: Indices, guesses: Indices) -> float:
    """Compute the balanced error rate: the mean of the groups' error rates."""
    return float(_group_error_rates(codes, guesses).mean())


def error_interval(codes: Indices, guesses: Indices, alpha: float) -> tuple[float, float]:
    """Compute a two-sided interval for the balanced error rate.

    Each group's Clopper–Pearson margins, on a reduced count, are added in squares (MOVER).
    """
    rates, sizes = _group_error_rates(codes, guesses), np.bincount(codes) / _VARIANCE_FACTOR
    wrong, right = rates * sizes, (1 - rates) * sizes
    lows = np.where(wrong > 0, betaincinv(wrong, right + 1, alpha / 2), 0)
    highs = np.where(right > 0, betaincinv(wrong + 1, right, 1 - alpha / 2), 1)
    below, above = (np.linalg.norm(ends - rates) / len(rates) for ends in (lows, highs))
    return float(rates.mean() - below), float(rates.mean() + above)


def _format_rate(value: float) -> str:
    return _PERCENT.point(float(value))


def _format_span(low: float, high: float) -> str:
    return format_range(_PERCENT.low(float(low)), _PERCENT.high(float(high)))


@dataclass(frozen=True)
class _Feature:
    feature: str
    gives_away: float
    alone: float
    alone_low: float
    alone_high: float
    shuffled: float


@dataclass(frozen=True, repr=False)
class ProxyCheck:
    """The error of a classifier that predicts the group. A better one could do better still.

    Attributes
    ----------
    attribute : str
        The column that was predicted.
    groups : tuple of str
        Its groups.
    rows : int
        The number of people with a known group.
    balanced_error_rate : float
        The mean over the groups of the share that was guessed wrongly.
    interval : tuple of float
        Its two-sided interval.
    alpha : float
        1 minus the interval's level.
    """

    attribute: str
    groups: tuple[str, ...]
    rows: int
    balanced_error_rate: float
    interval: tuple[float, float]
    alpha: float
    _features: tuple[_Feature, ...]

    @property
    def chance(self) -> float:
        """The balanced error rate of guessing at random."""
        return 1 - 1 / len(self.groups)

    def to_frame(self) -> pl.DataFrame:
        """Tabulate the features, with the one that gives most away first.

        Returns
        -------
        polars.DataFrame
            `alone` is the error from that feature only, and `shuffled` from all of them with that
            one shuffled. `gives_away` is the larger of chance − alone and shuffled − the overall
            error.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> data = {"sex": ["F", "M"] * 20, "height": [160, 180, 162, 182] * 10}
        >>> found = proxy_check(data, group="sex", estimator=GaussianNB(), folds=2)
        >>> found.to_frame()["feature"].to_list()
        ['height']
        """
        return pl.DataFrame([asdict(feature) for feature in self._features])

    def __str__(self) -> str:
        return say(
            "Guessing {attribute} from the features is wrong {error} of the time ({span}, with "
            "{level} confidence). Guessing blindly is wrong {chance} of the time.",
            attribute=quoted(self.attribute),
            error=_format_rate(self.balanced_error_rate),
            level=percent(1 - self.alpha),
            span=_format_span(*self.interval),
            chance=_format_rate(self.chance),
        )

    def __repr__(self) -> str:
        return f"<ProxyCheck: {self}>"

    def _repr_html_(self) -> str:
        rows = tuple(
            (
                Cell(visible(feature.feature)),
                Cell(Rounder(1).point(100 * float(feature.gives_away))),
                Cell(
                    _format_rate(feature.alone),
                    _format_span(feature.alone_low, feature.alone_high),
                ),
                Cell(_format_rate(feature.shuffled)),
            )
            for feature in self._features
        )
        head = (
            say("Feature"),
            say("Gives away, in points"),
            say("Error from it alone"),
            say("Error with it shuffled"),
        )
        note = say(
            "Tested on {rows} people, with each group counted equally. A better method could find "
            "more, so this cannot prove that the group is hidden.",
            rows=self.rows,
        )
        table = TableBlock(say("What each feature gives away"), head, rows, note)
        return fragment("blocks", (Paragraph(str(self)), table))


@takes_settings(Reading)
def proxy_check(
    data: Any,
    *,
    group: str,
    features: Sequence[str] | None = None,
    estimator: Any = None,
    folds: int = 5,
    alpha: float = 0.05,
    random_state: int | None = 0,
    **reading: "Unpack[ReadingKeywords]",
) -> ProxyCheck:
    """Find how far the features give the group away, by cross-validating a classifier.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`.
    group : str
        The column to predict.
    features : sequence of str, optional
        The columns to predict it from. By default, all others.
    estimator : scikit-learn classifier, optional
        A classifier to clone, in place of gradient-boosted trees.
    folds : int, default 5
        The number of folds.
    alpha : float, default 0.05
        The interval is two-sided at level 1 − `alpha`.
    random_state : int or None, default 0
        The seed of the random draws.
    **reading
        The reading options of `fairreport.audit`.

    Returns
    -------
    ProxyCheck
        The classifier's error, and what each feature gives away.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> data = {"sex": ["F", "M"] * 20, "height": [160, 180, 162, 182] * 10}
    >>> found = proxy_check(data, group="sex", estimator=GaussianNB(), folds=2)
    >>> found.balanced_error_rate
    0.0
    """
    given: dict[str, Any] = {name: value for name, value in reading.items() if value is not None}
    alpha, options = Policy(alpha=alpha).alpha, Reading(**given)
    if not isinstance(group, str):
        raise InputError(f"A proxy check takes one column's name, as in {option('group', 'sex')}.")
    if not isinstance(folds, int | np.integer) or folds < 2:
        raise InputError(f"{option('folds')} is {quoted(folds)}. Pass a whole number of 2 or more.")
    names = [] if features is None else feature_list(features)
    table = open_rows(data, options, [group, *names])
    place = table.position(group)
    names = names or feature_list(
        name for position, name in enumerate(table.columns) if position != place
    )
    if place in map(table.position, names):
        raise InputError(f"{quoted(group)} is the group. Leave it out of {option('features')}.")

    (column,), ones = table.row_values([group])
    attribute, _ = read_groups(column, ones, options.max_groups)
    known = np.flatnonzero(attribute.codes != MISSING)
    codes = attribute.codes[known].astype(np.intp)
    sizes = zip(attribute.groups, np.bincount(codes), strict=True)
    if small := [name for name, size in sizes if size < folds]:
        raise InputError(
            f"Each of the {folds} folds needs someone from every group, and there are too few of "
            f"{listing(small)}. Merge or leave out such groups, or lower {option('folds')}."
        )

    frame = feature_frame(data, table, names)
    frame = frame.iloc[known] if hasattr(frame, "iloc") else frame[known]
    guesser = GroupPredictor(codes, folds, random_state)
    matrix, categorical = _encode_features(frame)
    if estimator is None:
        guesses, shuffled = guesser.with_shuffles(guesser.trees(categorical), matrix)
    else:
        guesses, shuffled = guesser.with_shuffles(estimator, frame)
    error, chance = balanced_error(codes, guesses), 1 - 1 / len(attribute.groups)
    rated = []
    for index, name in enumerate(names):
        # The caller's estimator may need all of its columns, so the trees judge a single one.
        from_one = guesser.guesses(guesser.trees(categorical[[index]]), matrix[:, [index]])
        alone, without = balanced_error(codes, from_one), balanced_error(codes, shuffled[index])
        most = max(chance - alone, without - error, 0.0)
        rated.append(_Feature(name, most, alone, *error_interval(codes, from_one, alpha), without))
    ranked = tuple(sorted(rated, key=lambda feature: -feature.gives_away))
    interval = error_interval(codes, guesses, alpha)
    return ProxyCheck(group, attribute.groups, len(codes), error, interval, alpha, ranked)

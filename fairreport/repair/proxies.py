"""How well the features predict the group, and which of them give it away."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from fairreport.data.clean.codes import MISSING
from fairreport.data.clean.groups import read_groups
from fairreport.data.features import feature_frame, feature_list, open_rows
from fairreport.errors import InputError, listing, option, quoted, visible
from fairreport.keywords import takes_settings
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.reading import Reading
from fairreport.repair.guessing import Guesser, balanced_error, encoded, error_interval
from fairreport.report.document import Cell, Paragraph, TableBlock
from fairreport.report.wording.catalog import (
    say,
)
from fairreport.report.wording.rounding import ERROR_RATE, between, percent
from fairreport.report.writers.display import fragment

if TYPE_CHECKING:
    from fairreport.keyword_types import ReadingKeywords


def _rate(value: float) -> str:
    return ERROR_RATE.point(round(float(value), 3))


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
        return pl.DataFrame([asdict(each) for each in self._features])

    def __str__(self) -> str:
        return say(
            "The features predict {attribute} with a balanced error rate of {error} ({level} "
            "interval {span}). Guessing gives {chance}.",
            attribute=quoted(self.attribute),
            error=_rate(self.balanced_error_rate),
            level=percent(1 - self.alpha),
            span=between(*map(_rate, self.interval)),
            chance=_rate(self.chance),
        )

    def __repr__(self) -> str:
        return f"<ProxyCheck: {self}>"

    def _repr_html_(self) -> str:
        rows = tuple(
            (
                Cell(visible(each.feature)),
                Cell(_rate(each.gives_away)),
                Cell(_rate(each.alone), between(_rate(each.alone_low), _rate(each.alone_high))),
                Cell(_rate(each.shuffled)),
            )
            for each in self._features
        )
        head = (
            say("Feature"),
            say("Gives away"),
            say("Error from it alone"),
            say("Error with it shuffled"),
        )
        note = say(
            "Cross-validated on {rows} people. A better classifier could find more, so an "
            "error near that of guessing does not prove that the group is hidden.",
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
    names = names or feature_list(name for at, name in enumerate(table.columns) if at != place)
    if place in map(table.position, names):
        raise InputError(f"{quoted(group)} is the group. Leave it out of {option('features')}.")

    (column,), ones = table.uncounted([group])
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
    guesser = Guesser(codes, folds, random_state)
    matrix, categorical = encoded(frame)
    if estimator is None:
        guesses, shuffled = guesser.with_shuffles(guesser.trees(categorical), matrix)
    else:
        guesses, shuffled = guesser.with_shuffles(estimator, frame)
    error, chance = balanced_error(codes, guesses), 1 - 1 / len(attribute.groups)
    found = []
    for at, name in enumerate(names):
        # The caller's estimator may need all of its columns, so the trees judge a single one.
        own = guesser.guesses(guesser.trees(categorical[[at]]), matrix[:, [at]])
        alone, without = balanced_error(codes, own), balanced_error(codes, shuffled[at])
        most = max(chance - alone, without - error, 0.0)
        found.append(_Feature(name, most, alone, *error_interval(codes, own, alpha), without))
    ranked = tuple(sorted(found, key=lambda each: -each.gives_away))
    interval = error_interval(codes, guesses, alpha)
    return ProxyCheck(group, attribute.groups, len(codes), error, interval, alpha, ranked)

"""Repair as a scikit-learn transformer."""

from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, needs_extra, quoted
from fairreport.keywords import checks_keywords
from fairreport.output.writing import StrPath, check_targets, write_files
from fairreport.repair import saved
from fairreport.repair.draws import Draws
from fairreport.repair.inputs import frame_columns, group_codes, group_position, numbers
from fairreport.repair.joint import JointMap
from fairreport.repair.marginal import MarginalMaps
from fairreport.stats.barycenter import RepairMethod, partly_repaired
from fairreport.stats.sample import Floats, Indices

with needs_extra("WassersteinRepair"):
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

_CHOICES = {"method": ("geometric", "random"), "ties": ("random", "midpoint")}


class WassersteinRepair(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Move each group's scores or features toward the groups' Wasserstein barycenter.

    Repair uses the protected attribute at decision time, which some laws forbid (for US
    employment tests, 42 U.S.C. 2000e-2(l)).

    Parameters
    ----------
    group : str or int
        The name or position of the column of X that holds the groups. It is left out of the output,
        and every other column is repaired.
    amount : float, default 1.0
        How much to repair, from 0 to 1.
    method : {"geometric", "random"}, default "geometric"
        "geometric" moves everyone by the amount of the way, and "random" moves that share of people
        all the way.
    joint : bool, default False
        Repair the columns together, which also removes differences in how they depend on each
        other.
    random_state : int or RandomState, optional
        The seed of the random draws.
    ties : {"random", "midpoint"}, default "random"
        With "random", people who share a value get different results. With "midpoint" they get the
        same one, and the groups stay further apart.

    Examples
    --------
    >>> X = [["A", 0], ["A", 2], ["A", 4], ["B", 10], ["B", 12], ["B", 14]]
    >>> WassersteinRepair(group=0).fit(X).transform([["A", 2]])
    array([[7.]])
    """

    @checks_keywords
    def __init__(
        self,
        group: str | int,
        *,
        amount: float = 1.0,
        method: RepairMethod = "geometric",
        joint: bool = False,
        random_state: int | np.random.RandomState | None = None,
        ties: Literal["random", "midpoint"] = "random",
    ) -> None:
        self.group = group
        self.amount = amount
        self.method = method
        self.joint = joint
        self.random_state = random_state
        self.ties = ties

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each group's map onto the barycenter.

        Parameters
        ----------
        X : array or frame
            The column of groups and the columns to repair.
        y : None
            Ignored.

        Returns
        -------
        WassersteinRepair
            This repair, fitted.

        Examples
        --------
        >>> repair = WassersteinRepair(group=0).fit([["A", 0], ["A", 2], ["B", 10], ["B", 12]])
        >>> repair.groups_.tolist()
        ['A', 'B']
        """
        self._check_parameters()
        # A fit that fails must not leave the old map under the new columns.
        if hasattr(self, "_map"):
            delattr(self, "_map")
        columns = self._columns(X, reset=True)
        names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        self._position = group_position(self.group, names, len(columns))
        groups, codes, values = self._parts(columns, None, self.joint)
        members = [values[codes == code] for code in range(len(groups))]
        for group, rows in zip(groups, members, strict=True):
            if len(empty := self._features()[np.isnan(rows).all(axis=0)]):
                raise InputError(
                    f"Column {quoted(empty[0])} has no values for {quoted(group)}, so it cannot "
                    "be repaired. Leave out the column or the group."
                )
        self.groups_ = np.array(groups, dtype=object)
        seed = self._given_seed()
        if seed is None:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._seed = seed
        self._map: JointMap | MarginalMaps = (
            JointMap.fitted(members, self._seed) if self.joint else MarginalMaps.fitted(members)
        )
        return self

    def transform(self, X: Any) -> Any:
        """Repair the columns. All parameters but `group` and `joint` can change after `fit`.

        Parameters
        ----------
        X : array or frame
            The column of groups and the columns to repair.

        Returns
        -------
        array or frame
            The repaired columns, without the groups.

        Examples
        --------
        >>> repair = WassersteinRepair(group=0).fit([["A", 0], ["A", 2], ["B", 10], ["B", 12]])
        >>> repair.transform([["A", 0], ["B", 10]]).shape
        (2, 1)
        """
        check_is_fitted(self)
        self._check_parameters()
        columns = self._columns(X, reset=False)
        joint = isinstance(self._map, JointMap)
        _, codes, values = self._parts(columns, list(self.groups_), joint)
        given = self._given_seed()
        draws = Draws(self._seed if given is None else given, codes, values)
        targets = self._map.targets(codes, values, draws if self.ties == "random" else None)
        # One draw for the whole row, so that random repair moves all of a person or nothing.
        coins = draws.uniform(0)[:, None]
        return partly_repaired(values, targets, float(self.amount), self.method, coins)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : sequence of str, optional
            The input's names. By default, those seen in `fit`.

        Returns
        -------
        numpy.ndarray
            The input's names without the group column.

        Examples
        --------
        >>> repair = WassersteinRepair(group=0).fit([["A", 0], ["A", 2], ["B", 10], ["B", 12]])
        >>> repair.get_feature_names_out().tolist()
        ['x1']
        """
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.delete(names, self._position)

    @checks_keywords
    def save(self, path: StrPath, *, overwrite: bool = False) -> Path:
        """Write the repair as JSON. It holds the fitted values, so guard it as you do the data.

        Parameters
        ----------
        path : path
            A file that ends in .json.
        overwrite : bool, default False
            Replace a file that fairreport did not write, or that is changed or read-only.

        Returns
        -------
        pathlib.Path
            The file.

        Examples
        --------
        >>> repair.save("repair.json")  # doctest: +SKIP
        """
        check_is_fitted(self)
        self._check_parameters()
        target = Path(path).expanduser()
        check_targets([target], (), [".json"], overwrite=overwrite)
        record = saved.SavedRepair(
            format=saved.FORMAT,
            schema_version=saved.VERSION,
            parameters=saved.Parameters(
                group=self.group if isinstance(self.group, str) else int(self.group),
                amount=float(self.amount),
                method=self.method,
                joint=isinstance(self._map, JointMap),
                random_state=self._given_seed(),
                ties=self.ties,
            ),
            seed=self._seed,
            columns=list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None,
            width=self.n_features_in_,
            group_position=self._position,
            groups=list(self.groups_),
            map=saved.saved_map(self._map),
        )
        write_files({target: f"{record.model_dump_json()}\n".encode()}, overwrite=overwrite)
        return target

    @classmethod
    @checks_keywords
    def load(cls, path: StrPath) -> Self:
        """Read a repair that `save` wrote. It gives the same results, ties included.

        Parameters
        ----------
        path : path
            The JSON file.

        Returns
        -------
        WassersteinRepair
            The fitted repair.

        Examples
        --------
        >>> WassersteinRepair.load("repair.json")  # doctest: +SKIP
        """
        record = saved.read_repair(Path(path).expanduser())
        repair = cls(**dict(record.parameters))
        if record.columns is not None:
            repair.feature_names_in_ = np.array(record.columns, dtype=object)
        repair.n_features_in_, repair._position = record.width, record.group_position
        repair.groups_ = np.array(record.groups, dtype=object)
        repair._seed, repair._map = record.seed, record.map.restore()
        return repair

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_map")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = not self.joint
        return tags

    def _given_seed(self) -> int | None:
        return int(self.random_state) if isinstance(self.random_state, int | np.integer) else None

    def _check_parameters(self) -> None:
        amount: object = self.amount
        if not isinstance(amount, Real) or not 0 <= float(amount) <= 1:
            raise InputError(f"`amount` is {quoted(amount)}. Pass a number from 0 to 1.")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"`{name}` is {quoted(value)}. Pass one of {listing(choices)}.")
        if not isinstance(self.joint, bool | np.bool_):
            raise InputError(f"`joint` is {quoted(self.joint)}. Pass True or False.")
        if not isinstance(self.random_state, np.random.RandomState | None):
            seed = self._given_seed()
            if seed is None or not 0 <= seed < 2**32:
                raise InputError(
                    f"`random_state` is {quoted(self.random_state)}. "
                    "Pass a whole number from 0 to 2**32 - 1, a RandomState or None."
                )

    def _columns(self, X: Any, *, reset: bool) -> list[Any]:
        """Validate X as scikit-learn does, and return its columns."""
        columns = frame_columns(X)
        if columns is None:
            # numpy would turn a list's numbers into text beside the names of the groups.
            rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(
                rows, dtype=None, ensure_all_finite=False, ensure_min_features=2 if reset else 1
            )
            columns = list(X.T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if len(columns) < 2 or not len(columns[0]):
            raise InputError("X needs rows, a column of groups and at least one column to repair.")
        return columns

    def _names(self) -> NDArray[np.object_]:
        unnamed = [f"x{position}" for position in range(self.n_features_in_)]
        return np.array(getattr(self, "feature_names_in_", unnamed), dtype=object)

    def _features(self) -> NDArray[np.object_]:
        return np.delete(self._names(), self._position)

    def _parts(
        self, columns: list[Any], known: list[str] | None, joint: bool
    ) -> tuple[tuple[str, ...], Indices, Floats]:
        """Split the columns into the groups' names, each row's group, and the features."""
        named = list(zip(columns, self._names(), strict=True))
        column, name = named.pop(self._position)
        values = np.column_stack([numbers(*feature) for feature in named])
        if joint and (gaps := np.isnan(values).any(axis=0)).any():
            raise InputError(
                f"Joint repair cannot place a row with a missing value (NaN), as in "
                f"{listing(self._features()[gaps])}. Fill those in first, or use joint=False."
            )
        return *group_codes(column, name, known), values

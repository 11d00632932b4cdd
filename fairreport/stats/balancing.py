"""Weighting the reference so that its controls are those of the group.

Each stratum gets the group's own share exactly. Within strata the weights are tilted until some
smooth functions of the amounts have the group's means too, which is entropy balancing.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.sample import Floats, Indices, Mask, Side, dot, sum_by

_MOST_KNOTS, _KNOTS_IF_SIGNED = 40, 3
# Up to this many strata, an amount may act differently in each.
_MOST_CROSSED = 12
# Up to this many amounts, their squares interact too.
_MOST_SQUARED = 3
# Chance alone leaves about one person of either side beyond all those of the other.
_STRANDED_BY_CHANCE = 5, 10
# In people. An imbalance of a small part of one is not worth extreme weights.
_RIDGE = 0.1
# In standard deviations. The differences inside a level of an amount are larger.
_BALANCED = 3e-4
_MOST_STEPS, _MOST_ROUNDS = 40, 6
# The covariance of so many profiles is close enough to that of all.
_MOST_SAMPLED = 40_000


class Profiles(NamedTuple):
    """The combinations of controls that people have."""

    strata: Indices
    """Of the controls that are held equal value by value. 0 means that a control is missing."""
    amounts: tuple[Indices, ...] = ()
    """For each of the others, a level that rises with the amount."""


class Balance:
    """Entropy-balancing weights (Hainmueller) that give the reference the group's controls.

    By profile, `kept` is 1 where the group has a match, and `factors` weigh the reference.
    """

    def __init__(
        self, profiles: Profiles, group: Side, reference: Side, start: "Balance | None" = None
    ) -> None:
        """Fit the weights. Signed coefficients `start` from the balance of positive ones."""
        size = len(profiles.strata)
        wanted, held = (
            sum_by(side.profiles, side.coefficients, size) for side in (group, reference)
        )
        self._active = np.flatnonzero((profiles.strata > 0) & ((wanted != 0) | (held != 0)))
        self._strata, self._signed = profiles.strata[self._active], start is not None
        self._amounts = [levels[self._active] for levels in profiles.amounts]
        wanted, held = wanted[self._active], held[self._active]
        squares, cubes = (
            sum_by(reference.profiles, sums, size)[self._active]
            for sums in (reference.squares, reference.cubes)
        )
        self._sizes = [
            side.coefficients.sum() ** 2 / side.squares.sum() for side in (group, reference)
        ]
        self._ridge = sum(_RIDGE / people for people in self._sizes)
        self._chance = max(k / n for k, n in zip(_STRANDED_BY_CHANCE, self._sizes, strict=True))
        self.kept, self.factors = np.zeros((2, size))
        self.is_empty = True
        kept = start.kept[self._active] > 0 if start else self._within_reach(wanted, held)
        for _ in range(_MOST_ROUNDS):
            factors = start.factors[self._active] if start else self._in_range(wanted * kept)
            totals = self._by_stratum(held * factors)
            # A signed total that is no larger than its own noise cannot be divided by.
            noise = np.sqrt(self._by_stratum(squares * factors**2)) if start else 0
            kept &= (matched := totals > noise).take(self._strata)
            if not (total := float(wanted.sum(where=kept))) > 0:
                return
            target = wanted * kept / total
            self._shares = self._by_stratum(target)
            factors *= (self._shares / np.where(matched, totals, 1)).take(self._strata)
            self._basis = self._build_basis(target, held * factors)
            if self._basis is None:
                break
            # Each person of the reference has a chance to be the last before the group's.
            one = self._by_stratum(squares * factors**2) / np.where(self._shares, self._shares, 1)
            tilt, stranded = self._tilt(target, held * factors, _STRANDED_BY_CHANCE[0] * one)
            if target.sum(where=stranded) <= self._chance:
                factors *= tilt
                break
            kept &= ~stranded
        else:
            return
        self.is_empty, self._weights = False, held * factors
        self.kept[self._active], self.factors[self._active] = kept, factors
        self._allow_for_leverage(squares * factors**2, cubes * factors**2 * factors)

    @property
    def adjusts(self) -> bool:
        """Whether the controls tell any of the matched people apart."""
        return self._basis is not None or int(np.count_nonzero(self._shares)) > 1

    def _within_reach(self, wanted: Floats, held: Floats) -> Mask:
        """Mark the profiles that are in no long stretch of an amount which the reference lacks."""
        kept = np.ones(len(wanted), dtype=np.bool_)
        for levels in self._amounts:
            lacking = sum_by(levels, held) == 0
            stretches = np.cumsum(~lacking)
            stranded = sum_by(stretches, sum_by(levels, wanted) * lacking)
            kept &= ~(lacking & (stranded > self._chance * wanted.sum())[stretches])[levels]
        return kept

    def _in_range(self, wanted: Floats) -> Floats:
        """Return 1 for the profiles that lie within the group's range of every amount."""
        inside = np.ones(len(wanted))
        for levels in self._amounts:
            present = levels[wanted > 0]
            inside *= (levels >= present.min(initial=2**30)) & (levels <= present.max(initial=-1))
        return inside

    def _by_stratum(self, values: Floats) -> Floats:
        return sum_by(self._strata, values)

    def _means(self, sums: Floats) -> Floats:
        """Turn weighted sums by profile into the mean of each profile's stratum."""
        return (self._by_stratum(sums) / np.where(self._shares, self._shares, 1)).take(self._strata)

    def _evaluate(self, coefficients: Floats, weights: Floats) -> Floats:
        """Evaluate a combination of the basis functions, centered in each stratum."""
        values = self._basis @ coefficients
        return np.asarray(values - self._means(weights * values))

    def _build_basis(self, wanted: Floats, held: Floats) -> Any:
        """Build a sparse matrix with a row of basis functions for each profile, or None.

        Each amount gives the hats of a piecewise linear function, and products give interactions.
        Signed sums over a few people are mostly noise, so they get only a few broad functions.
        """
        columns: list[Any] = []
        values: list[Floats] = []
        width, scores, most = 0, [], _KNOTS_IF_SIGNED if self._signed else _MOST_KNOTS
        steps = min(round(max(min(self._sizes), 1) ** (1 / 3)), most)
        for levels in self._amounts:
            group, reference = (sum_by(levels, side).clip(0) for side in (wanted, held))
            # Normal scores, so that neither an outlier nor the amount's unit or logarithm matters.
            both = (group + reference) / (group.sum() + reference.sum())
            normal = special.ndtri((both.cumsum() - both / 2).clip(1e-9, 1 - 1e-9))
            cuts = group.cumsum().searchsorted(
                np.linspace(1e-12, 1 - 1e-12, steps + 1) * group.sum()
            )
            if len(knots := np.unique(normal[cuts])) > 1:
                place = np.interp(normal, knots, np.arange(len(knots)))
                below = np.minimum(place.astype(np.int32), len(knots) - 2)
                columns += [(width + below + side).take(levels) for side in (0, 1)]
                values += [part.take(levels) for part in (1 - (place - below), place - below)]
                width += len(knots)
                scores.append(normal.clip(knots[0], knots[-1]).take(levels))
        if not scores:
            return None
        squared = len(scores) <= _MOST_SQUARED and not self._signed
        powers = [[u, (u * u - 1) / 2] if squared else [u] for u in scores]
        for first, second in combinations(powers, 2):
            for product in (u * v for u in first for v in second):
                columns.append(width)
                values.append(product)
                width += 1
        kinds = np.cumsum(np.bincount(self._strata) > 0) - 1
        if 0 < kinds[-1] < _MOST_CROSSED and not self._signed:
            for power in (u for amount_powers in powers for u in amount_powers):
                columns.append(width + kinds.take(self._strata))
                values.append(power)
                width += int(kinds[-1]) + 1
        from scipy import sparse

        places = np.empty((len(wanted), len(values)), dtype=np.int32)
        for position, column in enumerate(columns):
            places[:, position] = column
        rows = np.arange(0, places.size + 1, len(values), dtype=np.int32)
        entries = np.column_stack(values).ravel(), places.ravel(), rows
        return sparse.csr_array(entries, shape=(len(wanted), width))

    def _inverse_covariance(self, weights: Floats) -> Floats:
        """Invert the covariance of the basis functions within strata, with a ridge."""
        width, ridge = self._basis.shape[1], self._ridge
        if len(weights) > _MOST_SAMPLED:  # A systematic sample, in proportion to weight.
            reached = np.abs(weights).cumsum()
            unit = reached[-1] / _MOST_SAMPLED
            weights = np.sign(weights) * unit * np.diff(np.round(reached / unit), prepend=0)
            ridge += unit / 10
        from scipy import sparse

        # Dense products would wake the threads of BLAS, which then spin for longer than these take.
        chosen = np.flatnonzero(weights)
        basis, totals = self._basis[chosen], self._by_stratum(weights)
        places = self._strata[chosen], np.arange(len(chosen))
        sums = sparse.csr_array((weights[chosen], places), (len(totals), len(chosen))) @ basis
        means = sums.multiply(1 / np.where(totals, totals, 1)[:, None])
        covariance = basis.T @ basis.multiply(weights[chosen, None]) - sums.T @ means
        return np.linalg.inv(covariance.toarray() + ridge * np.eye(width))

    def _tilt(self, wanted: Floats, held: Floats, usual: Floats) -> tuple[Floats, Mask]:
        """Return what to multiply the weights by, and the profiles that no weights can reach.

        Newton's method finds the exponent. Where the amounts overlap singly but not together, it
        grows in the direction that tells the groups apart, and shows who lies beyond the reference.
        `usual` has the share of the group that chance would put there, by stratum.
        """
        basis, self._inverse = self._basis, self._inverse_covariance(held)
        if self._signed:  # No tilt need exist, and none is needed to keep weights positive.
            linear = 1 + self._evaluate(self._inverse @ ((wanted - held) @ basis), held)
            return linear, np.zeros(len(held), dtype=np.bool_)
        present = held > 0

        def apply_slopes(slopes: Floats) -> tuple[Floats, Floats, float]:
            exponents, highest = basis @ slopes, np.full(len(self._shares), -np.inf)
            np.maximum.at(highest, self._strata[present], exponents[present])
            exponents -= np.nan_to_num(highest, neginf=0).take(self._strata)
            factors = np.exp(exponents.clip(-700, 0))
            means = np.where(self._shares.take(self._strata), self._means(held * factors), 1)
            loss = dot(wanted, np.log(means) - exponents) + self._ridge * (slopes @ slopes) / 2
            return factors / means, exponents, float(loss)

        slopes, before = np.zeros(basis.shape[1]), np.inf
        factors, exponents, loss = apply_slopes(slopes)
        for _ in range(_MOST_STEPS):
            imbalance = (wanted - held * factors) @ basis - self._ridge * slopes
            if (left := imbalance @ self._inverse @ imbalance) < _BALANCED**2:
                break
            if left > before / 20:  # The covariance is found again only when progress is slow.
                self._inverse = self._inverse_covariance(held * factors)
            step, before = self._inverse @ imbalance, left
            while (trial := apply_slopes(slopes + step))[2] > loss and np.abs(step).max() > 1e-9:
                step /= 2
            slopes, (factors, exponents, loss) = slopes + step, trial
        self._inverse = self._inverse_covariance(held * factors)
        stranded = exponents > 1e-9
        return factors, stranded & (self._by_stratum(wanted * stranded) > usual).take(self._strata)

    def _allow_for_leverage(self, squares: Floats, cubes: Floats) -> None:
        """Find how far to enlarge residuals, since a mean fitted on few people lies near them."""
        shares = np.where(self._shares, self._shares, 1)
        second, third = self._by_stratum(squares) / shares**2, self._by_stratum(cubes) / shares**3
        # Where a stratum is one person, only the mean of everyone shows how far they might lie.
        alone = (second > 0.999) | (second == 0)
        second = np.where(alone, 0.5, second)
        left = np.maximum(1 - 2 * third / second + second, (1 - second) ** 2)
        fitted = 0 if self._basis is None else self._basis.shape[1] * squares.sum()
        self._alone, self._inflation = alone.take(self._strata), np.zeros(len(self.kept))
        inflation = np.where(alone, 1, left * max(1 - fitted, 0.25)) ** -0.5
        self._inflation[self._active] = inflation.take(self._strata)

    def regression(self, profiles: Indices, weighted: Floats) -> tuple[Floats, Floats, Floats]:
        """Regress a value of the reference on the controls, given its weighted sum in each cell.

        Returns:
            By profile: the fitted value, and what a residual is taken from and multiplied by.
        """
        sums = sum_by(profiles, weighted, len(self.kept))[self._active]
        fitted = self._means(sums)
        if self._basis is not None:
            slopes = self._inverse @ ((sums - self._weights * fitted) @ self._basis)
            fitted += self._evaluate(slopes, self._weights)
        expected, center = np.zeros((2, len(self.kept)))
        expected[self._active] = fitted
        center[self._active] = np.where(self._alone, sums.sum(), fitted)
        return expected, center, self._inflation

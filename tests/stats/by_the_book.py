"""A slow, literal reading of the guarded bounds in docs/method.md, without the package."""

import math

import numpy as np
from scipy import optimize, stats


class Law:
    """Pearson III, whose short tail goes on as a normal one beyond its 2.5% point."""

    def __init__(self, skewness, mean, deviation):
        self.near, self.is_short = stats.pearson3(skewness, mean, deviation), skewness < 0
        self.far = stats.norm(self.near.isf(0.025) - deviation * stats.norm.isf(0.025), deviation)

    def isf(self, alpha):
        return (self.far if self.is_short and alpha < 0.025 else self.near).isf(alpha)

    def sf(self, point):
        return (self.far if self.is_short and point > self.near.isf(0.025) else self.near).sf(point)


class Rows:
    """Two groups' rows. `a` and `b` add up to 1, and `person` numbers the people from 0."""

    def __init__(self, a, b, person):
        self.a, self.b, self.person = a / a.sum(), b / b.sum(), person
        shares = [np.abs(np.bincount(person, side)) for side in (self.a, self.b)]
        self.sizes = [1 / (w @ w) for w in shares]
        seen = [np.sum(w**3) / (w @ w) for w in shares]
        self.heavy = [h + 0.75 * (h - 1 / n) for h, n in zip(seen, self.sizes, strict=True)]
        self.overlap = shares[0] @ shares[1] * math.sqrt(self.sizes[0] * self.sizes[1])

    def influence(self, f, g):
        return np.bincount(self.person, self.a * (f - self.a @ f) + self.b * (g - self.b @ g))

    def law(self, f, g, highest):
        """The distribution whose quantiles bound a·f + b·g from above."""
        c, means = self.influence(f, g), (self.a @ f, self.b @ g)
        sides = zip(self.heavy, highest, means, strict=True)
        e, d = (h / (1 + h) * (top - mean) for h, top, mean in sides)
        variance = c @ c + e**2 + d**2 + 2 * self.overlap * e * d
        third = np.sum(c**3) + e**3 + d**3 + 3 * self.overlap * e * d * (e + d)
        return Law(2 * third / variance**1.5, sum(means) + e + d, math.sqrt(variance))

    def highest_ratio(self, hits, alpha):
        def bound(ratio):
            return self.law(hits, -ratio * hits, (1, 0)).isf(alpha)

        return optimize.brentq(bound, self.a @ hits / (self.b @ hits), 100)


def potentials(nodes, first, second, p):
    """Walk the staircase on which f + g is the cost, once for each way of breaking ties."""
    potentials = []
    for lead in (-1e-11, 1e-11):
        f, g = [0], [0]
        for step in np.argsort([*(first[:-1] + lead), *second[:-1]], kind="stable"):
            own, other = (f, g) if step < len(nodes) - 1 else (g, f)
            own.append(abs(nodes[len(own)] - nodes[len(other) - 1]) ** p - other[-1])
        potentials.append((f, g))
    return np.mean(potentials, axis=0)


def _rising(levels):
    lowest_after = np.minimum.accumulate(levels[::-1])[::-1]
    return ((np.maximum.accumulate(levels) + lowest_after) / 2).clip(0, 1)


def _best_pair(nodes, first, second, p):
    if p == 1:
        f = np.append(0, np.cumsum(np.sign((second - first).round(11))[:-1] * np.diff(nodes)))
        return f, -f, (first, second)
    first, second = _rising(first), _rising(second)
    return *potentials(nodes, first, second, p), (first, second)


def upper_bound(rows, scores, p, alpha, score_range=None):
    nodes, node = np.unique(scores, return_inverse=True)
    low, high = score_range or nodes[[0, -1]]
    c = rows.influence(scores, -scores)
    candidates = [[np.bincount(node, side).cumsum() for side in (rows.a, rows.b)]]
    for sign in (1, -1):
        ends = nodes[[-1, 0]][::sign]
        rises = np.abs(ends - [rows.a @ scores, rows.b @ scores]) * rows.heavy
        error, tilted = math.hypot(*c, *rises), []
        factor = sign * 1.645 * c[rows.person] / error
        for side, h, rise, end in zip((rows.a, rows.b), rows.heavy, rises, ends, strict=True):
            moved, added = (
                side * (1 + factor - side @ factor),
                1 - math.exp(-h - 2 * h * rise / error),
            )
            tilted.append(np.bincount(node, moved).cumsum() * (1 - added) + added * (nodes >= end))
        candidates.append(tilted)
    candidates += [[1.0 * (nodes >= end) for end in nodes[[0, -1]][::way]] for way in (1, -1)]
    costs = []
    for index, levels in enumerate(candidates):
        f, g, (first, second) = _best_pair(nodes, *levels, p)
        if index > 2:
            first, second = _best_pair(nodes, *candidates[0], p)[2]
        highest = []
        for own, other, beside in ((f, g, second), (g, f, first)):
            ends = np.flatnonzero(beside > 1e-11)[0], np.flatnonzero(beside > beside[-1] - 1e-11)[0]
            far = (
                abs(x - nodes[j]) ** p - other[j] for x, j in zip((low, high), ends, strict=True)
            )
            highest.append(max(*own, *far))
        costs.append(rows.law(f[node], g[node], highest).isf(alpha))
    return min(max(costs) ** (1 / p), high - low if score_range else math.inf)


def lower_bound(rows, scores, p, alpha):
    nodes, node = np.unique(scores, return_inverse=True)
    first, second = (np.bincount(node, side).cumsum() for side in (rows.a, rows.b))
    f, g, _ = _best_pair(nodes, first, second, p)
    less = rows.law(-f[node], -g[node], (-f.min(), -g.min()))
    at_half = -less.isf(alpha / 2)
    cost = -less.isf(max(alpha - less.sf(at_half), alpha / 2)) if at_half > 0 else 0

    n, m = rows.sizes
    quartiles = {np.argmax((first + second) / 2 >= level - 1e-11) for level in (0.25, 0.5, 0.75)}
    wave = sum(node > quartile for quartile in quartiles) % 2
    own, other, c = rows.a @ wave, rows.b @ wave, rows.influence(wave, -wave)
    floor = 1 / n**2 + 1 / m**2
    effect = (c @ c + floor) / (own * (1 - own) / n + other * (1 - other) / m + floor)

    def jittered(k):
        t = (np.arange(2048) + 0.5) / 2048
        h = 1.5 * np.sqrt(effect * t * (1 - t) / (1 / n + 1 / m))
        x, y = (
            nodes[np.searchsorted(levels, shifted.clip(1e-10, 1 - 1e-10))]
            for levels, shifted in ((first, t + k * h / n), (second, t - k * h / m))
        )
        return np.mean(np.abs(x - y) ** p)

    noise = 1.5 * max(0, (jittered(1) + jittered(-1)) / 2 - jittered(0))
    return max(cost - noise, 0) ** (1 / p)

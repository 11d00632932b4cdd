"""Sums over rows of the products of their probabilities, kept as an upper triangle."""

import math
from functools import cache

import numpy as np

from fairreport.stats.sample import Floats

_triangle = cache(np.triu_indices)


def symmetric(triangle: Floats) -> Floats:
    """The matrix with this upper triangle."""
    size = math.isqrt(2 * len(triangle))
    matrix = np.zeros((size, size))
    matrix[_triangle(size)] = triangle
    return matrix + np.triu(matrix, 1).T


def bilinear(left: Floats, right: Floats) -> Floats:
    """Return what a triangle of M is multiplied by, to give left·M·right."""
    rows, columns = _triangle(len(left))
    return np.asarray(left[rows] * right[columns] + (rows != columns) * left[columns] * right[rows])


def coefficients(moments: Floats, group: int) -> Floats | None:
    """That column of the inverse of Σ w·bbᵀ. None if the probabilities cannot single it out."""
    scale = np.sqrt(np.diag(moments))
    if not scale[group]:
        return None
    scale[scale == 0] = 1
    correlations = moments / np.outer(scale, scale)
    column = np.linalg.pinv(correlations, 1e-10, hermitian=True)[:, group]
    exact = np.allclose(correlations @ column, np.eye(len(scale))[group], atol=1e-6)
    return column / scale / scale[group] if exact else None

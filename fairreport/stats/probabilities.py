"""Algebra on the second moments of group probabilities, which are kept as an upper triangle."""

import math
from functools import cache

import numpy as np

from fairreport.stats.sample import Floats

_triangle = cache(np.triu_indices)


def symmetric_matrix(triangle: Floats) -> Floats:
    """Build the symmetric matrix that has this upper triangle."""
    size = math.isqrt(2 * len(triangle))
    matrix = np.zeros((size, size))
    matrix[_triangle(size)] = triangle
    return matrix + np.triu(matrix, 1).T


def bilinear_weights(left: Floats, right: Floats) -> Floats:
    """Return the weights whose dot product with the upper triangle of M is left·M·right."""
    rows, columns = _triangle(len(left))
    return np.asarray(left[rows] * right[columns] + (rows != columns) * left[columns] * right[rows])


def linear_coefficients(moments: Floats, group: int) -> Floats | None:
    """Return a group's column of (Σ w·bbᵀ)⁻¹, or None if the probabilities cannot identify it."""
    scale = np.sqrt(np.diag(moments))
    if not scale[group]:
        return None
    scale[scale == 0] = 1
    correlations = moments / np.outer(scale, scale)
    column = np.linalg.pinv(correlations, 1e-10, hermitian=True)[:, group]
    exact = np.allclose(correlations @ column, np.eye(len(scale))[group], atol=1e-6)
    return column / scale / scale[group] if exact else None

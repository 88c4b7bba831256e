"""The nearest centroid of many points, by one matrix product in single precision."""

from __future__ import annotations

import numpy as np

from gemseo_clustering.engine.arrays import Array, find_first

_MAX_OFFSET = 30
"""The origin, over the reach of the centroids, that leaves float32 enough digits."""

_MAX_REACH = 1e10
"""The reach of the centroids, and its inverse, whose square float32 holds with ease."""


class NearestCentroid:
    """A function from points to their labels, except where rounding leaves a doubt.

    Half of |x - c|² is |c|² / 2 - c·x, plus a term that is the same for all centroids,
    so the points need no preparation. A point in doubt gets the number of centroids.
    """

    def __init__(self, centered: Array, origin: Array) -> None:
        """Take the centroids, relative to an origin."""
        squared_norms = (centered**2).sum(axis=1)
        reach, offset = np.sqrt(squared_norms.max()), np.linalg.norm(origin)
        is_moderate = max(offset / _MAX_OFFSET, 1 / _MAX_REACH) < reach < _MAX_REACH
        dtype = np.float32 if is_moderate else np.float64
        self._slopes = (-centered).astype(dtype)
        intercepts = squared_norms / 2 + centered @ origin
        self._intercepts = intercepts[:, None].astype(dtype)
        # Twice the worst error of a sum of products (Higham, 2002, section 3.1).
        self._rounding = float((len(origin) + 4) * np.finfo(dtype).eps * reach)
        self._extent = float(reach + offset)

    @np.errstate(over="ignore")
    def __call__(self, points: Array) -> Array:
        n_clusters = len(self._slopes)
        points = points.astype(self._slopes.dtype, copy=False)
        largest = float(max(points.max(), -points.min()))
        if not largest < _MAX_REACH * self._extent:
            return np.full(len(points), n_clusters, np.min_scalar_type(n_clusters))
        scores = self._slopes @ points.T
        scores += self._intercepts
        limits = scores.min(axis=0)
        limits += self._rounding * (largest * points.shape[1] ** 0.5 + self._extent)
        is_rival = scores <= limits
        labels = find_first(is_rival)
        if np.count_nonzero(is_rival) > len(points):
            labels[is_rival.sum(axis=0, dtype=np.int16) > 1] = n_clusters
        return labels

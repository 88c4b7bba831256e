"""Choosing the fuzzifier m."""

from __future__ import annotations

import numpy as np

from gemseo_clustering.engine.initialization.subsample import Subsample


def choose_fuzzifier(subsample: Subsample) -> float:
    """Return a fuzzifier well below the one at which fuzzy c-means collapses.

    All the centroids at the center of the data are a stable solution from
    m = 1 / (1 - 2λ) upward, λ being the largest eigenvalue of the mean of z zᵀ over the
    directions z from the center to the points (Yu, Cheng and Huang, IEEE Transactions
    on Systems, Man, and Cybernetics B 34:634, 2004). We take 1 / (1 - λ), up to 2.
    """
    offsets = subsample.points - subsample.median
    lengths = np.linalg.norm(offsets, axis=1)
    apart = lengths > 0
    if not apart.any():
        return 2.0
    shares = subsample.weights[apart] / subsample.weights[apart].sum()
    directions = offsets[apart] * (np.sqrt(shares) / lengths[apart])[:, None]
    wide = min(directions, directions.T, key=len)
    largest = float(np.linalg.eigvalsh(wide @ wide.T)[-1])
    return 2.0 if largest > 0.499 else 1 / (1 - largest)


def choose_sharp_fuzzifier(subsample: Subsample) -> float:
    """Return about 1 + 1 / √(2p): in p variables, distances differ less as p grows.

    It is rounded to a value for which :func:`.count_halvings` spares the logarithms.
    """
    return 1 + 0.5 ** min(int(np.log2(2 * subsample.n_variables) / 2 + 0.5), 4)

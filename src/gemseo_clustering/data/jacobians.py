"""The Jacobians of a transformation and of its inverse."""

from __future__ import annotations

import numpy as np

from gemseo_clustering.data.transformers import Transformation
from gemseo_clustering.engine.arrays import Array


def differentiate(
    transformation: Transformation, matrix: Array, inverse: bool = False
) -> Array:
    """Return the Jacobian of ``apply``, or of ``invert``, at each row of a matrix.

    Returns:
        The Jacobians, shaped (rows, results, columns).

    Raises:
        NotImplementedError: If a transformer has no Jacobian.
    """
    n_rows, n_columns = matrix.shape
    stages = transformation.stages
    if not stages:
        return np.eye(n_columns)[None]
    width = sum(len(stage.sources if inverse else stage.targets) for stage in stages)
    jacobians = np.zeros((n_rows, width, n_columns))
    for _, transformer, sources, targets in stages:
        columns, results = (targets, sources) if inverse else (sources, targets)
        if transformer is None:
            block = np.eye(len(columns))
        elif inverse:
            block = transformer.compute_jacobian_inverse(matrix[:, columns])
        else:
            block = transformer.compute_jacobian(matrix[:, columns])
        jacobians[:, np.array(results)[:, None], columns] = block
    return jacobians

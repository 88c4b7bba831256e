"""Trained GEMSEO regressors, as the experts of a mixture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

from gemseo_clustering.engine.arrays import Array


@dataclass(frozen=True)
class Regressors:
    """Trained GEMSEO regressors, as experts."""

    models: tuple[BaseRegressor, ...]

    has_wrong_jacobian: bool = False

    def evaluate(self, inputs: Array) -> Array:
        return np.stack([model.predict(inputs) for model in self.models], axis=1)

    def differentiate(self, inputs: Array) -> Array:
        if self.has_wrong_jacobian:
            msg = "The Jacobian of these experts contradicts their predictions."
            raise NotImplementedError(msg)
        jacobians = [model.predict_jacobian(inputs) for model in self.models]
        # GEMSEO's penalised polynomial of one output repeats its row.
        return np.stack(jacobians, axis=1)[:, :, : self.models[0].output_dimension]

    def check_jacobian(self, inputs: Array) -> Regressors:
        """Withdraw a Jacobian that is wrong between some samples.

        That of GEMSEO's thin-plate and polyharmonic splines is.
        """
        others = inputs[np.random.default_rng(0).integers(len(inputs), size=(2, 8))]
        points, shifts = others.mean(axis=0), 1e-3 * (others[1] - others[0])
        try:
            jacobians = self.differentiate(points)
        except NotImplementedError:
            return self
        claimed = 2 * np.einsum("nkov,nv->nko", jacobians, shifts)
        ahead, behind = self.evaluate(points + shifts), self.evaluate(points - shifts)
        errors = np.median(abs(ahead - behind - claimed), axis=0)
        limits = 0.01 * np.median(abs(ahead - behind), axis=0) + 1e-8 * abs(ahead).max(
            axis=0
        )
        return replace(self, has_wrong_jacobian=bool((errors > limits).any()))

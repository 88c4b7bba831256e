"""Every use of a private member of GEMSEO: check them at each of its releases.

GEMSEO imports this package while it is itself half loaded, so this module imports
nothing of GEMSEO at its top.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from gemseo.algos.opt.base_optimization_library import BaseOptimizationLibrary
    from gemseo.algos.optimization_problem import OptimizationProblem
    from gemseo.core.discipline import Discipline
    from gemseo.mda.base_mda import BaseMDA
    from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
        BasePredictiveClusterer,
    )


def get_target_class_name(settings: Any) -> str:
    """Return the name of the class that a settings object is for."""
    return settings._TARGET_CLASS_NAME


def predict_soft_probabilities(
    model: BasePredictiveClusterer, points: np.ndarray
) -> np.ndarray:
    """Return the probabilities, shaped (points, clusters), of transformed points."""
    return model._predict_proba_soft(points)


def get_failed_imports(factory: Any) -> dict[str, str]:
    """Return why a factory of classes or of algorithms could not import a module."""
    return getattr(factory, "_factory", factory).failed_imports


def check_optimizer(
    library: BaseOptimizationLibrary, problem: OptimizationProblem
) -> None:
    """Raise the error that an optimiser would raise if it cannot solve a problem."""
    library._check_algorithm(problem)
    library._check_integer_handling(problem.design_space, False)


def has_own_jacobian(discipline: Discipline) -> bool:
    """Tell whether the class of a discipline computes its derivatives."""
    from gemseo.core.discipline import Discipline

    return type(discipline)._compute_jacobian is not Discipline._compute_jacobian


def reset_residual_scale(mda: BaseMDA) -> None:
    """Make an MDA scale its residuals by the next one that it computes."""
    mda._scaling_data = None

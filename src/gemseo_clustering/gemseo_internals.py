"""Every use of a private member of GEMSEO: check them at each of its releases.

GEMSEO imports this package while it is itself half loaded, so this module imports
nothing of GEMSEO at its top.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np
    from gemseo.algos.opt.base_optimization_library import BaseOptimizationLibrary
    from gemseo.algos.optimization_problem import OptimizationProblem
    from gemseo.core.discipline import Discipline
    from gemseo.mda.base_mda import BaseMDA
    from gemseo.mda.base_parallel_mda_solver import BaseParallelMDASolver
    from gemseo.mlearning.clustering.algos.base_predictive_clusterer import (
        BasePredictiveClusterer,
    )
    from gemseo.utils.directory_creator import DirectoryCreator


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


def has_own_jacobian(discipline: Discipline) -> bool:
    """Tell whether the class of a discipline computes its derivatives."""
    from gemseo.core.discipline import Discipline

    return type(discipline)._compute_jacobian is not Discipline._compute_jacobian


def reset_residual_scale(mda: BaseMDA) -> None:
    """Make an MDA scale its residuals by the next one that it computes."""
    mda._scaling_data = None


def run_disciplines_in_turn(mda: BaseParallelMDASolver) -> None:
    """Make an MDA that is already created behave as with ``n_processes=1``."""
    mda._execute_disciplines = mda._execute_disciplines_sequentially
    mda._linearize_disciplines = mda._linearize_disciplines_sequentially


def wrap_execution(
    mda: BaseMDA, wrapper: Callable[[BaseMDA, Callable[[], None]], None]
) -> None:
    """Make an MDA call ``wrapper(mda, solve)`` to solve, before it caches anything."""
    mda._execute = lambda: wrapper(mda, lambda: type(mda)._execute(mda))


def has_default_differences(discipline: Discipline) -> bool:
    """Tell whether all the derivatives are finite differences with GEMSEO's step."""
    approximation = discipline._jac_approx
    return (
        discipline.linearization_mode == "finite_differences"
        and isinstance(approximation.step, float)
        and approximation.step == 1e-7
        and not approximation.auto_steps
    )


def create_directories_exclusively(
    creator: DirectoryCreator, report: Callable[[str], None]
) -> None:
    """Make a creator skip the directories that exist, and report those it creates."""

    def generate_name() -> str:
        while True:
            name = type(creator)._generate_name(creator)
            path = creator._DirectoryCreator__root_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # Among processes that try the same name, only one can succeed.
            with suppress(FileExistsError):
                path.mkdir()
                report(str(path.absolute()))
                return name

    creator._generate_name = generate_name

"""MDAs that solve the couplings or raise, where GEMSEO's would only log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gemseo.core.process_discipline import ProcessDiscipline
from gemseo.mda.base_mda import BaseMDA
from gemseo.mda.base_mda_solver import BaseMDASolver
from gemseo.mda.base_parallel_mda_solver import BaseParallelMDASolver
from gemseo.mda.mda_chain import MDAChain
from gemseo.mda.quasi_newton import MDAQuasiNewton
from gemseo.mda.sequential_mda import MDASequential
from numpy.linalg import norm

from gemseo_clustering.gemseo_internals import (
    reset_residual_scale,
    run_disciplines_in_turn,
    wrap_execution,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from gemseo.core.discipline import Discipline

_MAX_ITERATIONS = 100
"""The default limit of an MDA; GEMSEO's 20 would fail many that converge slowly."""

_ROUND_OFF = 1e-13
"""The residual, relative to the couplings, that no further iteration can reduce."""


def complete_mda_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of an MDA with the defaults of a study, and no threads."""
    settings = {"max_mda_iter": _MAX_ITERATIONS} | settings
    settings.pop("mdachain_parallelize_tasks", None)
    return settings


def find_mdas(process: Discipline) -> Iterator[BaseMDA]:
    """Find the MDAs that iterate in a process, which may itself be one."""
    if isinstance(process, MDAChain):
        yield from process.inner_mdas
    elif isinstance(process, BaseMDA):
        yield process
    if isinstance(process, ProcessDiscipline):
        for discipline in process.disciplines:
            yield from find_mdas(discipline)


def enforce_convergence(process: Discipline) -> None:
    """Make a process raise when a discipline fails or an MDA does not converge."""
    for mda in find_mdas(process):
        stages = mda.mda_sequence if isinstance(mda, MDASequential) else [mda]
        for stage in stages:
            if isinstance(stage, BaseParallelMDASolver):
                # GEMSEO's threads swallow exceptions, and share one working directory.
                run_disciplines_in_turn(stage)
            if isinstance(stage, MDAQuasiNewton):
                # It may compute its last residual alone, and would scale it by itself.
                stage.scaling = stage.ResidualScaling.NO_SCALING
        wrap_execution(mda, _solve_or_raise)


def _solve_or_raise(mda: BaseMDA, solve: Callable[[], None]) -> None:
    # GEMSEO would measure convergence against the residual of the first point. That
    # suits only a warm start, whose own first residual is already tiny.
    if not mda.settings.warm_start:
        for stage in mda.mda_sequence if isinstance(mda, MDASequential) else [mda]:
            reset_residual_scale(stage)
    solve()
    if not (mda.normed_residual <= mda.settings.tolerance or _is_at_round_off(mda)):
        raise RuntimeError(
            f"The couplings did not converge: the residual is "
            f"{mda.normed_residual:.2g} for a tolerance of {mda.settings.tolerance:g}"
        )


def _is_at_round_off(mda: BaseMDA) -> bool:
    """Tell whether an MDA has converged as far as floating-point numbers can."""
    if isinstance(mda, MDASequential):
        mda = mda.mda_sequence[-1]
    if not isinstance(mda, BaseMDASolver):
        return False
    residual = norm(mda.get_current_resolved_residual_vector())
    couplings = norm(mda.get_current_resolved_variables_vector())
    return bool(residual < _ROUND_OFF * couplings)

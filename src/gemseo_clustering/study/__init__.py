"""Whole studies from one file: sample, cluster, fit, optimise, report."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemseo_clustering.study.config.document import Document
from gemseo_clustering.study.config.sections import StudyFile
from gemseo_clustering.study.errors import StudyError, validate
from gemseo_clustering.study.simulation.workers.local_pool import LocalPool

if TYPE_CHECKING:
    from gemseo_clustering.study.output.results import Results
    from gemseo_clustering.study.runner import Study

__all__ = ["StudyError", "load_study", "run_study"]


def load_study(study: str | Path | dict[str, Any]) -> Study:
    """Read and check a study, without simulating.

    Args:
        study: The path of a study file, or its content. The paths in a study are
            relative to its file, or to the working directory if it has none.

    Returns:
        The study, ready to run.

    Raises:
        StudyError: When something is wrong in the study.
    """
    return read_study(_open_document(study))


def read_study(document: Document, pool: LocalPool | None = None) -> Study:
    """Read and check the study in a document.

    Args:
        document: The study.
        pool: The workers, if the study is about to run. The first one then starts
            during the check, and the caller must close the pool.
    """
    with document.locate_errors():
        file = validate(StudyFile, document.read())
    if pool and file.disciplines and not file.simulations.scheduler:
        pool.start(1)

    # GEMSEO takes seconds to import: a typing error is reported before that.
    from gemseo_clustering.study.runner import Study

    return Study(file, document, pool or LocalPool())


def run_study(
    study: str | Path | dict[str, Any],
    output: str | Path = "",
    *,
    overwrite: bool = False,
    fresh: bool = False,
) -> Results:
    """Check a study, run it and write its results.

    Args:
        study: The path of a study file, or its content.
        output: The results folder, as for :meth:`.Study.run`.
        overwrite: Whether to replace the results of an earlier run.
        fresh: Whether to simulate every point again, ignoring the stored simulations.

    Returns:
        The results.

    Raises:
        StudyError: When something is wrong in the study, or a step fails.
    """
    with closing(LocalPool()) as pool:
        checked = read_study(_open_document(study), pool)
        return checked.run(output, overwrite=overwrite, fresh=fresh)


def _open_document(study: str | Path | dict[str, Any]) -> Document:
    return Document(study if isinstance(study, dict) else Path(study))

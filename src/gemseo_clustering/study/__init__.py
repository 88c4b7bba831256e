"""Whole studies from one file: sample, cluster, fit, optimise, report."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemseo_clustering.study.config.document import Document
from gemseo_clustering.study.config.sections import StudyFile
from gemseo_clustering.study.errors import StudyError, validate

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
    return read_study(Document(study if isinstance(study, dict) else Path(study)))


def read_study(document: Document) -> Study:
    """Read and check the study in a document."""
    with document.locate_errors():
        file = validate(StudyFile, document.read())

    # GEMSEO takes seconds to import: a typing error is reported before that.
    from gemseo_clustering.study.runner import Study

    return Study(file, document)


def run_study(
    study: str | Path | dict[str, Any],
    output: str | Path = "",
    *,
    overwrite: bool = False,
) -> Results:
    """Check a study, run it and write its results.

    Args:
        study: The path of a study file, or its content.
        output: The results folder, as for :meth:`.Study.run`.
        overwrite: Whether to replace the results of an earlier run.

    Returns:
        The results.

    Raises:
        StudyError: When something is wrong in the study, or a step fails.
    """
    return load_study(study).run(output, overwrite=overwrite)

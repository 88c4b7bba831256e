"""Writing the tables, the models, the summary and the report of a study."""

from __future__ import annotations

import json
import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic_core import to_json

from gemseo_clustering.study.output.csv_file import write_csv
from gemseo_clustering.study.output.folder import REPORT, SUMMARY, create_draft, publish
from gemseo_clustering.study.output.report import render_report
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.output.verdict import list_warnings
from gemseo_clustering.study.progress import LOGGER

if TYPE_CHECKING:
    from pathlib import Path


@dataclass(frozen=True)
class Results:
    """What a study gave."""

    folder: Path
    """Where the tables, the models, the summary and the report are."""

    summary: dict[str, Any]
    """The content of ``summary.json``."""

    models: dict[str, Any]
    """The fitted models, by the name of their file without its suffix."""


def write_results(
    folder: Path, header: dict[str, Any], steps: dict[str, Any], overwrite: bool
) -> Results:
    """Write the results aside, then move them into their folder.

    Args:
        folder: The results folder.
        header: The start of the summary.
        steps: A step's result, or a list of them, for each section of the summary.
        overwrite: Whether to replace earlier results.
    """
    LOGGER.info("Writing the results")
    step_results: list[StepResult] = []
    summary = header.copy()
    for key, step in steps.items():
        is_single = isinstance(step, StepResult)
        step_results += [step] if is_single else step
        summary[key] = step.summary if is_single else [item.summary for item in step]
    tables = {
        f"{k}.csv": v for o in step_results for k, v in (o.streams | o.tables).items()
    }
    models = {k: v for o in step_results for k, v in o.models.items()}
    names = [*tables, *(f"{name}.pkl" for name in models), REPORT, SUMMARY]
    summary |= {"warnings": list_warnings(summary), "files": names}
    for warning in summary["warnings"]:
        LOGGER.warning("%s", warning, extra={"is_summarized": True})
    text = to_json(summary, indent=2, inf_nan_mode="null", fallback=_to_plain)

    with create_draft(folder) as draft:
        for name, columns in tables.items():
            write_csv(draft / name, columns)
        for name, model in models.items():
            # GEMSEO's to_pickle takes a protocol that copies the arrays three times.
            with (draft / f"{name}.pkl").open("wb") as file:
                pickle.dump(model, file, protocol=5)
        (draft / REPORT).write_text(render_report(summary, steps), encoding="utf-8")
        (draft / SUMMARY).write_bytes(text)
    folder = publish(draft, folder, names, overwrite)
    return Results(folder, json.loads(text), models)


def _to_plain(value: Any) -> Any:
    """Turn into JSON what a setting may hold besides plain data."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)

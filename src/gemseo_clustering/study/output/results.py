"""The results folder, which is written whole or not at all."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.utils.pickle import to_pickle
from pydantic_core import to_json

from gemseo_clustering.study.errors import StudyError
from gemseo_clustering.study.output.csv_file import write_csv
from gemseo_clustering.study.output.report import render_report
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER

if TYPE_CHECKING:
    from collections.abc import Iterable

_SUMMARY, _REPORT = "summary.json", "report.html"


@dataclass(frozen=True)
class Results:
    """What a study gave."""

    folder: Path
    """Where the tables, the models, the summary and the report are."""

    summary: dict[str, Any]
    """The content of ``summary.json``."""

    models: dict[str, Any]
    """The fitted models, by the name of their file without its suffix."""


def choose_folder(
    output: str | Path, default: Path, overwrite: bool, inputs: Iterable[Path]
) -> Path:
    """Return a folder that can take the results, before any work is done.

    Args:
        output: The folder that the user asked for, if any.
        default: The folder otherwise, which is numbered if it exists.
        overwrite: Whether to replace earlier results.
        inputs: The files that the study reads.
    """
    folder = Path(output or default).resolve()
    if not output and not overwrite:
        numbered = (Path(f"{default}_{number}") for number in count(2))
        while folder.exists():
            folder = next(numbered)

    parent = next(path for path in (folder, *folder.parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise StudyError(f"{parent} is not a folder that can be written to.")
    _check_free(folder, [_SUMMARY, _REPORT], overwrite)
    for path in {folder / name for name in _list_earlier_files(folder)} & {*inputs}:
        raise StudyError(f"The results would replace {path}, which the study reads.")
    return folder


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
    tables = {f"{k}.csv": v for o in step_results for k, v in o.tables.items()}
    models = {k: v for o in step_results for k, v in o.models.items()}
    names = [*tables, *(f"{name}.pkl" for name in models), _REPORT, _SUMMARY]
    summary["files"] = names
    text = to_json(summary, indent=2, inf_nan_mode="null", fallback=_to_plain)

    folder.parent.mkdir(parents=True, exist_ok=True)
    # Moving is atomic only within a file system.
    parent = folder if folder.exists() else folder.parent
    with TemporaryDirectory(prefix=".partial-", dir=parent) as temporary:
        draft = Path(temporary, "results")
        draft.mkdir()
        for name, columns in tables.items():
            write_csv(draft / name, columns)
        for name, model in models.items():
            to_pickle(model, draft / f"{name}.pkl")
        (draft / _REPORT).write_text(render_report(summary, steps), encoding="utf-8")
        (draft / _SUMMARY).write_bytes(text)
        _publish(draft, folder, names, overwrite)
    return Results(folder, json.loads(text), models)


def _publish(draft: Path, folder: Path, names: list[str], overwrite: bool) -> None:
    """Move finished results into a folder, leaving alone the user's other files."""
    if not folder.exists():
        draft.rename(folder)
        return
    _check_free(folder, names, overwrite)
    for name in _list_earlier_files(folder) - {*names}:
        (folder / name).unlink()
    for name in names:
        (draft / name).replace(folder / name)


def _check_free(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse to replace a file, unless it is an earlier result and the user asks."""
    earlier = _list_earlier_files(folder)
    if earlier and not overwrite:
        raise StudyError(
            f"{folder} holds earlier results. Choose another folder with --output, "
            "or replace them with --overwrite (overwrite=True in Python)."
        )
    for name in {*names} - earlier:
        if (folder / name).exists():
            raise StudyError(
                f"{folder / name} exists and is not the result of a study. "
                "Move it, or choose another folder with --output."
            )


def _list_earlier_files(folder: Path) -> set[str]:
    """List the files of a folder that its summary gives as results."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder / _SUMMARY).read_bytes())
        if "gemseo-clustering" in summary["versions"]:
            return {path.name for path in folder.iterdir()} & {*summary["files"]}
    return set()


def _to_plain(value: Any) -> Any:
    """Turn into JSON what a setting may hold besides plain data."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)

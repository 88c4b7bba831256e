"""The results folder, which is filled whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from gemseo_clustering.study.errors import StudyError, describe_exception
from gemseo_clustering.study.progress import LOGGER

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

SUMMARY, REPORT = "summary.json", "report.html"

_BACKUP = ".earlier-results"
"""Where earlier results wait while they are replaced; one run at a time creates it."""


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
        folder = next(path for path in _number(folder) if not path.exists())

    parent = next(path for path in (folder, *folder.parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise StudyError(f"{parent} is not a folder that can be written to.")
    if _list_earlier_files(folder) and not overwrite:
        raise StudyError(
            f"{folder} holds earlier results. Choose another folder with --output, "
            "or replace them with --overwrite (overwrite=True in Python)."
        )
    _check_free(folder, [SUMMARY, REPORT])
    for path in {folder / name for name in _list_earlier_files(folder)} & {*inputs}:
        raise StudyError(f"The results would replace {path}, which the study reads.")
    return folder


@contextmanager
def create_draft(folder: Path) -> Iterator[Path]:
    """Give a new folder to write results in, which is removed if the block fails."""
    # Moving is atomic only within a file system.
    draft = (folder if folder.exists() else folder.parent) / f".partial-{uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        yield draft
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise


def publish(draft: Path, folder: Path, names: list[str], overwrite: bool) -> Path:
    """Move finished results into a folder, and return the folder that holds them.

    If another run has taken the folder meanwhile, they get a numbered one beside it.

    Args:
        draft: The folder that holds the results.
        folder: The chosen folder, whose other files are left alone.
        names: The names of the files, with the summary last.
        overwrite: Whether to replace earlier results.

    Raises:
        StudyError: When they cannot be moved. The message says where they are.
    """
    if not folder.exists():
        return _move_to_new_folder(draft, folder)
    try:
        is_done = _replace_files(draft, folder, names, overwrite)
    except (OSError, StudyError) as error:
        with suppress(OSError):
            draft = _move_to_new_folder(draft, folder)
        cause = error if isinstance(error, StudyError) else describe_exception(error)
        raise StudyError(
            f"The results cannot go into {folder}, so they are in {draft}. {cause}"
        ) from error
    if not is_done:
        LOGGER.warning("Another run has taken %s.", folder)
        return _move_to_new_folder(draft, folder)
    draft.rmdir()
    return folder


def _number(folder: Path) -> Iterator[Path]:
    """Yield a folder, then its name followed by ``_2``, ``_3`` and so on."""
    yield folder
    yield from (Path(f"{folder}_{number}") for number in count(2))


def _move_to_new_folder(draft: Path, folder: Path) -> Path:
    """Rename a draft to the first numbered folder that no other run has taken."""
    free = (path for path in _number(folder) if not path.exists())
    while True:
        path = next(free)
        try:
            return draft.rename(path)
        except OSError:
            if not path.exists():
                raise


def _replace_files(
    draft: Path, folder: Path, names: list[str], overwrite: bool
) -> bool:
    """Swap new results for the earlier ones, or leave both where they were.

    Returns:
        Whether the folder was still ours to fill.
    """
    backup = folder / _BACKUP
    try:
        backup.mkdir()
    except FileExistsError:
        return False

    done: list[tuple[Path, Path]] = []
    try:
        earlier = _list_earlier_files(folder)
        is_ours = overwrite or not earlier
        if is_ours:
            _check_free(folder, names)
            # The summary leaves first and comes last: it vouches for the other files.
            leaving = sorted(earlier, key=lambda name: name != SUMMARY)
            moves = [(folder / name, backup / name) for name in leaving]
            for source, target in moves + [(draft / n, folder / n) for n in names]:
                source.replace(target)
                done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        backup.rmdir()
        raise
    shutil.rmtree(backup)
    return is_ours


def _check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace a file that is not an earlier result."""
    for name in {*names} - _list_earlier_files(folder):
        if (folder / name).exists():
            raise StudyError(
                f"{folder / name} exists and is not the result of a study. "
                "Move it, or choose another folder with --output."
            )


def _list_earlier_files(folder: Path) -> set[str]:
    """List the files of a folder that its summary gives as results."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder / SUMMARY).read_bytes())
        if "gemseo-clustering" in summary["versions"]:
            files = {path.name for path in folder.iterdir() if not path.is_dir()}
            return files & {*summary["files"]}
    return set()

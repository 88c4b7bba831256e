"""Several tables, and perhaps a design of experiments, as one source of samples."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.errors import StudyError
from gemseo_clustering.study.samples import SampleTable, add_columns, to_columns

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.study.simulation.simulator import Simulator
    from gemseo_clustering.study.steps.sampling import DOESource, TableSource


class PooledSource:
    """The rows of some tables, then those of a DOE, with the variables of the last."""

    def __init__(self, tables: Sequence[TableSource], doe: DOESource | None) -> None:
        self._tables, self._doe = tables, doe
        self.n_samples = sum(
            source.n_samples for source in filter(None, [*tables, doe])
        )
        self.groups = {name: group for t in tables for name, group in t.groups.items()}
        hint = "add it, or list the common ones under each table's columns"
        if doe:
            self.groups = doe.groups
            hint = "add it or, for an output, leave it out of the output_names"
        for table in tables:
            for name in (name for name in self.groups if name not in table.groups):
                raise StudyError(
                    f"{table.file} has no variable {name!r}: {hint}.", "table"
                )
            if doe:
                _check_fixed_inputs(table, doe)
        self.preview()

    def preview(self) -> SampleTable:
        parts = [table.preview() for table in self._tables]
        if self._doe:
            made_up = self._doe.preview()
            for name in self._doe.system.output_names:
                size = parts[0].variables[name].shape[1]
                made_up.variables[name] = made_up.variables[name].repeat(size, axis=1)
            parts.append(made_up)
        return self._pool(parts)

    def collect(self, simulator: Simulator) -> SampleTable:
        sources = filter(None, [*self._tables, self._doe])
        return self._pool([source.collect(simulator) for source in sources])

    def _pool(self, parts: list[SampleTable]) -> SampleTable:
        labels = [str(table.file) for table in self._tables] + ["DOE"] * bool(self._doe)
        variables = {}
        for name in self.groups:
            blocks = [part.variables[name] for part in parts]
            if self._doe and np.isnan(blocks[-1]).all():
                # No simulation has told the size of this output.
                blocks[-1] = np.full((len(blocks[-1]), blocks[0].shape[1]), np.nan)
            sizes = [block.shape[1] for block in blocks]
            for label, size in zip(labels, sizes, strict=True):
                if size != sizes[0]:
                    raise StudyError(
                        f"{name!r} has {sizes[0]} component(s) in {labels[0]}, "
                        f"and {size} in {label}."
                    )
            variables[name] = np.vstack(blocks)

        lengths = [len(part) for part in parts]
        starts = np.cumsum([0, *lengths[:-1]]).tolist()
        is_complete = np.isfinite(np.hstack([*variables.values()])).all(axis=1)
        errors = {
            start + row: reason
            for start, part in zip(starts, parts, strict=True)
            for row, reason in part.errors.items()
            if not is_complete[start + row]
        }
        summaries = [
            part.summary | {"n_samples": len(part), "n_failed": len(part.errors)}
            for part in parts
        ]
        origins = {"source": np.repeat(np.array(labels, dtype=object), lengths)}
        texts = {
            name: np.concatenate([part.columns[name] for part in parts])
            for name in parts[0].text_names
            if all(name in part.text_names for part in parts)
        }
        return SampleTable(
            variables,
            add_columns(to_columns(variables) | texts, origins),
            {"parts": summaries},
            errors,
            list(texts),
            simulated_by=parts[-1].simulated_by,
            n_read=starts[-1],
        )


def _check_fixed_inputs(table: TableSource, doe: DOESource) -> None:
    """Refuse a table in which an input differs from its fixed value in the DOE."""
    variables = table.preview().variables
    for name, value in doe.fixed_inputs.items():
        if name in variables and not np.allclose(variables[name], value, 1e-5, 0):
            raise StudyError(
                f"In {table.file}, {name!r} is not always {value}, as it is in the "
                "DOE: add it to the design_space, or leave it out of the columns.",
                "table",
            )

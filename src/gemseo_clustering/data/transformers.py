"""GEMSEO's transformers, applied to the columns of a matrix by group or by variable."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeGuard

import numpy as np
from gemseo.mlearning.transformers.base_transformer import BaseTransformer
from gemseo.mlearning.transformers.pipeline import Pipeline
from gemseo.mlearning.transformers.scaler.scaler import Scaler

from gemseo_clustering.data.columns import LARGEST, Columns, is_moderate
from gemseo_clustering.data.jitter import Jitter, remove_jitter
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.scaled_rows import MAX_COPIED_VALUES, ScaledRows
from gemseo_clustering.engine.statistics import is_constant
from gemseo_clustering.spelling import suggest

EVERY_COLUMN = "*"
"""The key of the transformer for all the columns that no other key names."""


def accept_lists(transformers: Mapping[str, object]) -> dict[str, object]:
    """Turn each [name, settings] list, as JSON has it, into the tuple GEMSEO needs."""
    return {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in transformers.items()
    }


def check_keys(keys: Mapping[str, object], columns: Columns) -> None:
    """Refuse transformer keys that name nothing in the columns, or a variable twice."""
    names = dict.fromkeys(name for key in columns.keys for name in key[:2])
    for key in keys:
        if key not in names and key != EVERY_COLUMN:
            msg = (
                f"The transformer key {key!r} is neither a group nor a variable "
                f"of the data. {suggest(key, names)}"
            )
            raise ValueError(msg)
    for group, name, _ in columns.keys:
        if group != name and group in keys and name in keys:
            msg = (
                f"The variable {name!r} and its group {group!r} both have "
                "a transformer; keep one."
            )
            raise ValueError(msg)


class Stage(NamedTuple):
    """Some columns and their transformer."""

    key: str
    transformer: BaseTransformer | None
    sources: list[int]
    """The positions of the columns in the user's data."""

    targets: list[int]
    """The positions of the transformed columns."""


@dataclass(frozen=True)
class Transformation:
    """The map from the user's units to the space in which a model works."""

    stages: tuple[Stage, ...] = ()
    """The stages, each with its own columns; there are none for the identity."""

    jitters: tuple[Jitter, ...] = ()
    """The jitter that is removed before the stages."""

    @classmethod
    def fit(
        cls,
        transformers: Mapping[str, BaseTransformer],
        columns: Columns,
        matrix: Array,
        refit: bool = True,
        outputs: Array | None = None,
    ) -> Self:
        """Return the transformation that copies of some transformers make.

        Args:
            transformers: The transformers by group or variable, which are not changed.
            columns: The columns of the matrix.
            matrix: The learning data.
            refit: Whether to fit the copies, rather than use them as they are.
            outputs: What a transformer such as PLS needs beside the learning data.
        """
        owners: dict[str, list[int]] = {}
        for position, (group, name, _) in enumerate(columns.keys):
            key = next(
                (k for k in (name, group, EVERY_COLUMN) if k in transformers), ""
            )
            owners.setdefault(key, []).append(position)
        if not any(owners):
            return cls()
        stages, width = [], 0
        for key, sources in owners.items():
            transformer = deepcopy(transformers[key]) if key else None
            if transformer is not None and refit:
                is_whole = len(sources) == matrix.shape[1]
                _fit(transformer, matrix if is_whole else matrix[:, sources], outputs)
            size = _output_size(key, transformer, matrix[:1, sources])
            stages.append(
                Stage(key, transformer, sources, [*range(width, width + size)])
            )
            width += size
        if all(len(stage.sources) == len(stage.targets) for stage in stages):
            stages = [stage._replace(targets=stage.sources) for stage in stages]
        return cls(tuple(stages))

    @property
    def transformers(self) -> dict[str, BaseTransformer]:
        """The fitted transformers, by group or variable."""
        return {key: fitted for key, fitted, *_ in self.stages if fitted is not None}

    @property
    def is_scaling(self) -> bool:
        """Whether the stages do no more than multiply the columns and add offsets."""
        return all(_is_scaler(stage.transformer) for stage in self.stages)

    def apply(self, matrix: Array) -> Array:
        """Return a matrix of the user's data in the model's space."""
        matrix = remove_jitter(matrix, self.jitters)
        if not self.stages:
            return matrix
        if len(self.stages) == 1 and _is_scaler(scaler := self.stages[0].transformer):
            # The default, for which GEMSEO would multiply by a diagonal matrix.
            result = matrix * scaler.coefficient
            result += scaler.offset
            return _check(result, self.stages[0].key)
        width = sum(len(stage.targets) for stage in self.stages)
        result = np.empty((len(matrix), width))
        # GEMSEO's transformers make several copies of what they are given.
        for start in range(0, len(matrix), 8192):
            rows = slice(start, start + 8192)
            for key, transformer, sources, targets in self.stages:
                part = matrix[rows, sources]
                if transformer is not None:
                    part = _check(transformer.transform(part), key)
                result[rows, targets] = part
        return result

    def defer(self, matrix: Array) -> Any:
        """Return what :meth:`apply` does, but lazily if it is large and scaled."""
        scaler = self.stages[0].transformer if len(self.stages) == 1 else None
        if self.jitters or matrix.size <= MAX_COPIED_VALUES or not _is_scaler(scaler):
            return self.apply(matrix)
        return _check(
            ScaledRows(matrix, scaler.coefficient, scaler.offset), self.stages[0].key
        )

    def invert(self, matrix: Array) -> Array:
        """Return a matrix of the model's space in the user's units."""
        if not self.stages:
            return matrix.copy()
        width = sum(len(stage.sources) for stage in self.stages)
        result = np.empty((len(matrix), width))
        for _, transformer, sources, targets in self.stages:
            part = matrix[:, targets]
            if transformer is not None:
                part = transformer.inverse_transform(part)
            result[:, sources] = part
        return result


def _is_scaler(transformer: BaseTransformer | None) -> TypeGuard[Scaler]:
    """Return whether a transformer only multiplies by coefficients and adds offsets."""
    return (
        isinstance(transformer, Scaler)
        and type(transformer).transform is Scaler.transform
    )


def _check(transformed: Any, key: str) -> Any:
    if not is_moderate(transformed):
        msg = f"The transformer of {key!r} overflows or gives NaN."
        raise ValueError(msg)
    return transformed


def _output_size(key: str, transformer: BaseTransformer | None, row: Array) -> int:
    if transformer is None:
        return row.shape[1]
    try:
        return transformer.transform(row).shape[1]
    except (AttributeError, ValueError) as error:
        msg = (
            f"The transformer of {key!r} cannot transform these {row.shape[1]} "
            f"column(s); to fit it to them, use fit_transformers=True: {error}"
        )
        raise ValueError(msg) from error


def _fit(transformer: BaseTransformer, matrix: Array, outputs: Array | None) -> None:
    """Fit a transformer, and correct the faults of GEMSEO's pipelines and scalers."""
    if transformer.CROSSED and outputs is None:
        msg = f"{transformer.name} needs inputs and outputs; use PCA here."
        raise ValueError(msg)
    # GEMSEO's scalers divide by zero in a branch that they then discard.
    with np.errstate(all="ignore"):
        transformer.fit(matrix, *([outputs] if transformer.CROSSED else []))
    if isinstance(transformer, Pipeline):
        # GEMSEO fits each step on the input of the pipeline, not on the step's own.
        for step in transformer.transformers:
            _fit(step, matrix, outputs)
            matrix = step.transform(matrix)
    elif isinstance(transformer, Scaler) and type(transformer) is not Scaler:
        # The spread of a constant is rounding error, which must not be magnified.
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        constant = is_constant(high - low, low)
        coefficient = 1 / np.where(np.abs(low) > 1 / LARGEST, np.abs(low), 1)
        transformer.offset = np.where(constant, -low * coefficient, transformer.offset)
        transformer.coefficient = np.where(
            constant, coefficient, transformer.coefficient
        )

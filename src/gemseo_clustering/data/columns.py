"""Which columns a model reads, and how any kind of data becomes their matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, Self, TypeAlias

import numpy as np
from gemseo.datasets.dataset import Dataset
from numpy.typing import ArrayLike
from pandas import DataFrame, MultiIndex, factorize

from gemseo_clustering.data.categories import encode_samples
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.statistics import find_range
from gemseo_clustering.spelling import suggest

Data: TypeAlias = Mapping[str, ArrayLike] | DataFrame | ArrayLike
"""Samples by variable name, in a table, or in an array with one column by component."""

LARGEST = 1e100
"""The magnitude beyond which sums of squares are at risk of overflowing."""


def name_row(data: Data, position: int) -> str:
    """Return the label of a row, and its position if that differs."""
    label = data.index[position] if isinstance(data, DataFrame) else position
    return f"{label}" if label == position else f"{label} (position {position})"


def list_column_keys(frame: DataFrame) -> list[tuple[str, str, Any]]:
    """Return the group, variable and component of each column of a table."""
    if frame.columns.nlevels == 3:
        return [(str(group), str(name), i) for group, name, i in frame.columns]
    return [(Dataset.DEFAULT_GROUP, str(name), 0) for name in frame.columns]


def to_dataset(data: Data) -> Dataset:
    """Return data as a dataset whose variable names are up to date.

    The user's object is not changed, and its numbers are not copied.
    """
    if isinstance(data, Dataset) and isinstance(data.columns, MultiIndex):
        columns = data.columns.remove_unused_levels()
        if columns.levshape == data.columns.levshape:
            return data
        # After a selection, pandas remembers the other names, and GEMSEO trips on them.
        dataset = data.copy(deep=False)
        dataset.columns = columns
        dataset.name = data.name
        return dataset
    if isinstance(data, Mapping):
        arrays = {name: np.atleast_1d(_to_array(data[name])) for name in data}
        _check_lengths(arrays)
        data = DataFrame(
            {
                (Dataset.DEFAULT_GROUP, name, component): column
                for name, values in arrays.items()
                for component, column in enumerate(np.atleast_2d(values.T))
            }
        )
    if not isinstance(data, DataFrame):
        array = _to_array(data)
        if array.ndim not in {1, 2}:
            msg = f"The data must have one row by sample; its shape is {array.shape}."
            raise ValueError(msg)
        data = DataFrame(array, copy=False)
        data.columns = [f"x_{index}" for index in range(data.shape[1])]
    frame = data.copy(deep=False)
    frame.columns = _to_multi_index(list_column_keys(frame))
    return Dataset(frame)


def _to_multi_index(keys: list[tuple[str, str, Any]]) -> MultiIndex:
    # MultiIndex.from_tuples would take a fifth of the time of a small fit.
    parts = np.array(keys, dtype=object).reshape(-1, 3).T
    codes, levels = zip(*(factorize(part, sort=True) for part in parts), strict=True)
    return MultiIndex(
        [level.tolist() for level in levels],
        codes,
        names=Dataset.COLUMN_LEVEL_NAMES,
        verify_integrity=False,
    )


def _to_array(values: Any) -> Array:
    """Return values as an array, in which a masked value is NaN."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) for part in parts):
        masked = np.ma.asarray(values)
        if np.ma.is_masked(masked):
            dtype = float if masked.dtype.kind in "biuf" else object
            return masked.astype(dtype).filled(np.nan)
    array = np.asarray(values)
    # NumPy turns the numbers of a list into text when one item is text.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def _check_lengths(arrays: Mapping[str, Array]) -> None:
    counts = {name: len(values) for name, values in arrays.items()}
    if len(set(counts.values())) > 1:
        msg = f"The variables must have the same number of samples; got {counts}."
        raise ValueError(msg)


def to_positions(samples: Sequence[int] | Array | None, n_samples: int) -> Array | None:
    """Return the positions of the chosen samples, or ``None`` for all of them."""
    positions = np.array(() if samples is None else samples)
    if not positions.size:
        return None
    if positions.dtype == bool and positions.shape == (n_samples,):
        return np.flatnonzero(positions)
    if positions.dtype.kind not in "iu" or positions.ndim != 1:
        msg = "samples must be a sequence of row positions, or a mask of the rows."
        raise ValueError(msg)
    outside = positions[(positions < -n_samples) | (positions >= n_samples)]
    if outside.size:
        msg = (
            f"samples are positions from 0 to {n_samples - 1}, not index labels; "
            f"got {outside[0]}."
        )
        raise ValueError(msg)
    return positions.astype(int) % n_samples


@dataclass(frozen=True)
class Columns:
    """The columns that a model reads, in order."""

    keys: tuple[tuple[str, str, Any], ...]
    """The group, the variable and the component of each column."""

    @classmethod
    def select(cls, dataset: DataFrame, names: Sequence[str] = ()) -> Self:
        """Return the columns of some variables in their order, or all the columns."""
        every = cls(tuple(list_column_keys(dataset)))
        repeated = [key for key, count in Counter(every.keys).items() if count > 1]
        if repeated:
            msg = f"Several columns are named {repeated[0][1]!r}; rename them."
            raise ValueError(msg)
        if not names:
            return every
        positions = every.positions
        for name in names:
            if name not in positions:
                msg = f"The data has no variable {name!r}. {suggest(name, positions)}"
                raise ValueError(msg)
        chosen = dict.fromkeys(names)
        return cls(tuple(every.keys[i] for name in chosen for i in positions[name]))

    @classmethod
    def select_groups(cls, dataset: DataFrame, names: Sequence[str]) -> Self:
        """Return the columns of some variables, or else groups, in their order."""
        every = cls.select(dataset)
        variables = every.positions
        expanded = []
        for name in names:
            members = [key[1] for key in every.keys if key[0] == name]
            expanded += members if members and name not in variables else [name]
        return cls.select(dataset, expanded)

    @property
    def positions(self) -> dict[str, list[int]]:
        """The positions of the columns of each variable."""
        positions: dict[str, list[int]] = {}
        for position, (_, name, _) in enumerate(self.keys):
            positions.setdefault(name, []).append(position)
        return positions

    @property
    def names(self) -> list[str]:
        """The name of each column, such as ``f`` or ``x[1]``."""
        sizes = Counter(key[:2] for key in self.keys)
        groups = Counter(name for _, name in sizes)
        return [
            (f"{group}:{name}" if groups[name] > 1 else name)
            + (f"[{component}]" if sizes[group, name] > 1 else "")
            for group, name, component in self.keys
        ]

    def read(self, data: Data, rows: Array | None = None, finite: bool = True) -> Array:
        """Return data as float64 with one column by key, maybe without a copy.

        Args:
            data: The samples. A vector, or a vector by variable, is one point.
            rows: The positions of the samples to read, or ``None`` for all.
            finite: Whether to refuse NaN and infinities.

        Returns:
            A matrix, or a vector for one point.

        Raises:
            ValueError: If a variable is missing, has the wrong size or is not numeric.
        """
        data = encode_samples(data, self.keys)
        if isinstance(data, DataFrame):
            values = self._from_table(data)
        elif isinstance(data, Mapping) or hasattr(data, "to_dict"):
            values = self._from_names(data)
        else:
            values = np.atleast_1d(_to_array(data))
        if values.ndim > 2 or values.shape[-1] != len(self.keys):
            msg = (
                f"Expected one row by sample and {len(self.keys)} column(s), "
                f"{', '.join(self.names)}; got the shape {values.shape}."
            )
            raise ValueError(msg)
        if rows is not None:
            values = values[rows]
        numbers, wrong = _to_numbers(values, finite)
        if wrong is not None:
            row, column = np.argwhere(np.atleast_2d(wrong))[0]
            value = np.atleast_2d(values)[row].tolist()[column]
            where = name_row(data, row if rows is None else rows[row])
            msg = (
                f"The variable {self.names[column]!r} is {value!r} in row {where}, "
                f"where a finite real number below {LARGEST:g} is needed. "
                "Correct this row, or leave it or the variable out."
            )
            raise ValueError(msg)
        return numbers

    def _from_table(self, frame: DataFrame) -> Array:
        keys = list_column_keys(frame)
        if tuple(keys) == self.keys:
            return frame.to_numpy()
        # A table may have other groups, or name its columns as ``names`` does.
        found: dict[Any, list[int]] = {}
        for position, key in enumerate(keys):
            found.setdefault(key, []).append(position)
            found.setdefault(key[1:], []).append(position)
        if frame.columns.nlevels == 1 and list(frame) == list(range(len(self.keys))):
            found = {key: [position] for position, key in enumerate(self.keys)} | found
        positions = []
        for key, name in zip(self.keys, self.names, strict=True):
            matches = [found[k] for k in (key, key[1:], (name, 0)) if k in found]
            if not matches or matches[0][0] in positions:
                msg = f"The data has no column {name!r}, which the model needs."
                raise ValueError(msg)
            if len(matches[0]) > 1:
                msg = f"Several columns are named {name!r}; rename them."
                raise ValueError(msg)
            positions += matches[0]
        return DataFrame(frame).iloc[:, positions].to_numpy()

    def _from_names(self, data: Any) -> Array:
        if getattr(data, "ndim", None) == 1:  # One row of a table.
            return self._from_table(data.to_frame().T)[0]
        parts, order, single = [], [], True
        for name, positions in self.positions.items():
            if name not in data:
                msg = f"The data has no variable {name!r}, which the model needs."
                raise ValueError(msg)
            values = np.atleast_1d(_to_array(data[name]))
            if values.ndim == 1 and len(positions) == 1 and len(values) != 1:
                values = values[:, None]
            if values.ndim > 2 or values.shape[-1] != len(positions):
                msg = (
                    f"The variable {name!r} must have {len(positions)} component(s); "
                    f"got the shape {values.shape}."
                )
                raise ValueError(msg)
            single &= values.ndim == 1
            parts.append(np.atleast_2d(values))
            order += positions
        _check_lengths(dict(zip(self.positions, parts, strict=True)))
        matrix = np.hstack(parts)
        if order != sorted(order):
            matrix = matrix[:, np.argsort(order)]
        return matrix[0] if single else matrix


def is_moderate(numbers: Array) -> bool:
    """Return whether all the numbers are finite and no larger than ``LARGEST``."""
    low, high = find_range(numbers)
    return bool(low >= -LARGEST and high <= LARGEST)


def _to_number(value: Any) -> complex:
    if value is None:
        return np.nan
    # An imaginary part marks what is not a number.
    return complex(value) if isinstance(value, Number | np.bool_) else 1j  # type: ignore[arg-type]


def _to_numbers(values: Array, finite: bool) -> tuple[Array, Array | None]:
    """Return values as float64 and, if some are unusable, a mask of those."""
    if values.dtype.kind not in "biufc":
        if values.dtype.kind != "O":
            return values, np.ones(values.shape, bool)
        values = np.vectorize(_to_number, otypes=[complex])(values)
    numbers = values.real.astype(float, copy=False)
    wrong: Any = values.imag != 0 if values.dtype.kind == "c" else np.False_
    if finite and not is_moderate(numbers):
        wrong = wrong | ~(np.abs(numbers) <= LARGEST)
    return numbers, wrong if wrong.any() else None

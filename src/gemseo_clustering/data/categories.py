"""Categories, such as a material, as the inputs of a model.

A variable of text becomes a variable with one indicator for each category (one-hot
encoding). The component of an indicator is its category after an equals sign, as in
``material[=steel]``, so a dataset tells any model that holds it how to read text.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from pandas import CategoricalDtype, DataFrame, Index, MultiIndex, Series, to_numeric
from pandas.api.types import infer_dtype

from gemseo_clustering.spelling import enumerate_names

LOGGER = logging.getLogger(__name__)

MAX_CATEGORIES = 100
"""The largest number of categories in one variable."""

MARK = "="
"""What the component of an indicator starts with."""

Frame = TypeVar("Frame", bound=DataFrame)


def list_categories(name: str, cells: Any) -> list[str]:
    """Return the distinct texts in some cells, in alphabetical order.

    Raises:
        ValueError: If there are more than ``MAX_CATEGORIES``.
    """
    categories = sorted({*_tidy(cells)} - {""})
    if len(categories) > MAX_CATEGORIES:
        msg = (
            f"The variable {name!r} has {len(categories):,} different texts, and an "
            f"input has at most {MAX_CATEGORIES} categories. Leave it out."
        )
        raise ValueError(msg)
    folded = Series(categories, dtype=object).str.casefold()
    if twins := np.compress(folded.duplicated(keep=False), categories).tolist():
        LOGGER.warning(
            "The categories %s of %r differ only by their case, and are kept apart.",
            enumerate_names(map(repr, twins)),
            name,
        )
    return categories


def encode(name: str, cells: Any, categories: Sequence[str]) -> np.ndarray:
    """Return the indicators of some cells, shaped (cells, categories).

    Raises:
        ValueError: If a cell is empty, or is none of the categories.
    """
    texts = _tidy(cells)
    codes = Index(categories).get_indexer(texts)
    if (codes < 0).any():
        text = texts.iloc[codes.argmin()]
        cause = f"is {text!r:.60}, which the model has never seen"
        msg = (
            f"The variable {name!r} {cause if text else 'is missing in a sample'}. "
            f"Its categories are {enumerate_names(map(repr, categories))}."
        )
        raise ValueError(msg)
    return np.eye(len(categories))[codes]


def find_categories(keys: Iterable[tuple[str, str, Any]]) -> dict[str, list[str]]:
    """Return the categories of each variable, given the keys of encoded columns."""
    categories: dict[str, list[str]] = {}
    for _, name, component in keys:
        if isinstance(component, str) and component.startswith(MARK):
            categories.setdefault(name, []).append(component.removeprefix(MARK))
    return categories


def name_indicators(dataset: DataFrame, categories: Mapping[str, list[str]]) -> None:
    """Rename the numbered components of some variables after their categories."""
    keys = [
        (group, name, MARK + categories[name][i] if name in categories else i)
        for group, name, i in dataset.columns
    ]
    dataset.columns = MultiIndex.from_tuples(keys, names=dataset.columns.names)


def encode_inputs(dataset: Frame, names: Sequence[str] = ()) -> Frame:
    """Return a dataset to learn from, with indicators for its inputs of text.

    Args:
        dataset: The samples, which are not changed.
        names: The inputs to look at; by default, all.
    """
    categories = {
        name: list_categories(name, cells)
        for (group, name, _), cells in DataFrame(dataset).items()
        if group == "inputs" and name in (names or [name]) and _is_text(cells)
    }
    if not categories:
        return dataset
    encoded = type(dataset)(_encode_frame(dataset, categories))
    encoded.name, encoded.misc = dataset.name, dataset.misc
    return encoded


def encode_samples(data: Any, keys: Sequence[tuple[str, str, Any]]) -> Any:
    """Return samples in the same form, with indicators in the place of their text.

    Args:
        data: A table, a row of one, a dictionary by variable, or an array with one
            column for each variable of text. Indicators are left as they are.
        keys: The columns that the model reads.
    """
    if not (categories := find_categories(keys)):
        return data
    if isinstance(data, DataFrame):
        return _encode_frame(data, categories)
    if isinstance(data, Series):
        return _encode_frame(data.to_frame().T, categories).iloc[0]
    if isinstance(data, Mapping):
        encoded = dict(data)
        for name in categories.keys() & data.keys():
            cells = np.asarray(data[name])
            if cells.dtype.kind not in "fc" or cells.shape[-1:] != (
                len(categories[name]),
            ):
                matrix = encode(name, cells.ravel(), categories[name])
                is_one_point = cells.ndim < 2 and cells.size == 1
                encoded[name] = matrix[0] if is_one_point else matrix
        return encoded

    columns = [*dict.fromkeys(k[:2] if k[1] in categories else k for k in keys)]
    if np.asarray(data).dtype.kind in "fc" or np.shape(data)[-1:] != (len(columns),):
        return data
    cells = np.asarray(data, dtype=object)
    frame = DataFrame(np.atleast_2d(cells), columns=[key[1] for key in columns])
    matrix = _encode_frame(frame, categories).to_numpy()
    return matrix[0] if cells.ndim == 1 else matrix


def _encode_frame(frame: DataFrame, categories: Mapping[str, list[str]]) -> DataFrame:
    """Replace the columns of some variables, and give the table a dataset's header."""
    keys: list[tuple[str, str, Any]] = []
    columns = []
    for key, cells in DataFrame(frame).items():
        group, name, component = key if frame.columns.nlevels == 3 else ("", key, 0)
        if name in categories and not str(component).startswith(MARK):
            keys += [(group, name, MARK + text) for text in categories[name]]
            columns += [*encode(name, cells, categories[name]).T]
        else:
            keys.append((group, name, component))
            columns.append(cells.to_numpy())
    header = MultiIndex.from_tuples(keys, names=["GROUP", "VARIABLE", "COMPONENT"])
    return DataFrame(dict(enumerate(columns)), frame.index).set_axis(header, axis=1)


def _is_text(cells: Series) -> bool:
    """Tell categories from numbers that were read as text because of a wrong cell."""
    if isinstance(cells.dtype, CategoricalDtype):
        return infer_dtype(cells.cat.categories) == "string"
    if infer_dtype(cells) != "string":
        return False
    texts = cells.dropna().str.replace(",", ".")
    return bool(to_numeric(texts, errors="coerce").notna().mean() < 0.5)


def _tidy(cells: Any) -> Series:
    """Return cells as text without outer spaces, which is empty if one is missing."""
    values = Series(np.asarray(cells, dtype=object), dtype=object)
    return values.where(values.notna(), "").map(lambda value: str(value).strip())

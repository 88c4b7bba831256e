"""The part of a plane that a picture shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gemseo_clustering.data.blocks import split_rows

_REACH = 3
"""How far from the bulk of the data a sample stays in view, in widths of the bulk."""

_MAX_BULK_SAMPLES = 50_000
"""The number of samples that tell where the bulk is."""

_MARGIN = 0.05
"""The room around the outermost samples, as a share of the window."""


@dataclass(frozen=True)
class Window:
    """A box around the samples, without the few that are very far from the rest."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def around(
        cls,
        places: np.ndarray,
        centroids: np.ndarray,
        inliers: np.ndarray | slice = slice(None),
    ) -> Window:
        """Frame samples and centroids.

        Args:
            places: The coordinates of the samples.
            centroids: The coordinates of the centroids, which stay in view.
            inliers: The rows among which the bulk lies.

        Returns:
            The window.
        """
        rows = np.arange(len(places), dtype=np.int32)[inliers]
        rows = rows[:: len(rows) // _MAX_BULK_SAMPLES + 1]
        bulk = np.vstack([np.quantile(places[rows], [0.05, 0.95], axis=0), centroids])
        width = np.ptp(bulk, axis=0)
        reach = np.where(width > 0, _REACH * width, np.inf)
        near = cls(bulk.min(axis=0) - reach, bulk.max(axis=0) + reach).contains(places)
        lowest = [column.min(where=near, initial=np.inf) for column in places.T]
        highest = [column.max(where=near, initial=-np.inf) for column in places.T]
        shown = np.vstack([lowest, highest, bulk] if near.any() else [bulk])
        lower, upper = shown.min(axis=0), shown.max(axis=0)
        span = np.where(upper > lower, upper - lower, np.maximum(abs(upper), 1))
        return cls(lower - _MARGIN * span, upper + _MARGIN * span)

    def contains(self, places: np.ndarray) -> np.ndarray:
        """Return the mask of the places inside the window."""
        bounds = zip(self.lower, places.T, self.upper, strict=True)
        return np.all([(low <= x) & (x <= high) for low, x, high in bounds], axis=0)

    def thin(self, places: np.ndarray, mask: np.ndarray, n_cells: int) -> np.ndarray:
        """Keep one sample in each cell of a grid, where more would hide each other.

        Unlike a random draw, this loses no lone sample and no small cluster.

        Args:
            places: The coordinates of the samples.
            mask: The mask of the samples to choose from.
            n_cells: The number of cells along each axis.

        Returns:
            The positions of the samples to draw: all of them where they are few.
        """
        rows = np.flatnonzero(mask)
        if len(rows) <= n_cells**2 // 10:
            return rows

        # Shuffled, so that no cluster covers another for coming last in the data.
        np.random.default_rng(0).shuffle(rows)
        owners = np.full((n_cells,) * places.shape[1], -1)
        for part in split_rows(rows):
            shares = (places[part] - self.lower) / (self.upper - self.lower)
            cells = (shares.clip(0, 1) * (n_cells - 1)).astype(int)
            owners[tuple(cells.T)] = part
        return np.sort(owners[owners >= 0])

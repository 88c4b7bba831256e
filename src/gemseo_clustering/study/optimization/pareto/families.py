"""The families of the designs on a front."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist

from gemseo_clustering import create_clustering
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.study.progress import silence
from gemseo_clustering.study.samples import to_columns

if TYPE_CHECKING:
    from gemseo_clustering.description.records import Cluster
    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box

MAX_FAMILIES = 6

_LEAST_SIZE = 3
"""The least mean number of designs in a family."""

_CONSTANT = 2e-3
"""The spread on the front, over the widest one, of a variable that does not change."""


class Families:
    """The clusters of some designs, numbered in the order in which they first come."""

    representatives: Array
    """The row of the most typical design of each family."""

    def __init__(self, designs: Array, box: Box) -> None:
        self._box = box
        # Scaled by its own spread, the round-off of a variable on a bound would count.
        self._points = designs / box.widths
        self._labels, self.representatives = (
            np.zeros(len(designs), int),
            np.zeros(1, int),
        )
        most = min(MAX_FAMILIES, len(designs) // _LEAST_SIZE)
        if most < 2 or not self.find_varying(designs).any():
            centre = self._points.mean(axis=0, keepdims=True)
            self.representatives = cdist(centre, self._points).argmin(axis=1)
            return
        model = create_clustering(
            "FCM",
            self._points,
            n_clusters="auto",
            n_clusters_range=(2, most),
            scaling="none",
        )
        # A front in one piece has no structure to find, of which FCM would warn.
        with silence():
            model.learn()
        order = np.argsort(np.unique(model.labels, return_index=True)[1])
        self._labels = np.argsort(order)[model.labels]
        self.representatives = model.representatives[order]

    def find_varying(self, designs: Array) -> Array:
        """Return the mask of the components that differ between some designs."""
        spreads = np.ptp(designs, axis=0) / self._box.widths
        return spreads > _CONSTANT * spreads.max()

    def label(self, designs: Array) -> Array:
        """Give each of some designs the family of the nearest that was clustered."""
        return self._labels[
            cdist(designs / self._box.widths, self._points).argmin(axis=1)
        ]

    def describe(
        self, designs: Array, is_verified: Array
    ) -> tuple[Array, tuple[Cluster, ...]]:
        """Return the labels and the families of a front that simulations have amended.

        A family is represented by a verified design if it has one.
        """
        families, labels = np.unique(self.label(designs), return_inverse=True)
        typical = self._points[self.representatives[families]]
        distances = cdist(typical, designs / self._box.widths)
        rows = [
            np.lexsort([distances[label], ~is_verified, labels != label])[0]
            for label in range(len(families))
        ]
        # A rule must not rest on the round-off of a variable either.
        values = np.where(self.find_varying(designs), designs, designs[rows[0]])
        names = list(to_columns(self._box.split(designs)))
        samples = LabelledSamples(values, names, labels)
        return labels, samples.describe(np.array(rows), np.arange(len(designs)))

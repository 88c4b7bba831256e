"""The ways to start a fit, each giving centroids and the widths of their clusters."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Distance
from gemseo_clustering.engine.mixture import LEAST_NOISE, Mixture, MixtureFitter
from gemseo_clustering.engine.seeding import Layout, Seeder, loose_cap, tight_cap

_LEAST_GAIN = 0.1
"""The gain over a uniform density, in nats by sample, that shows clusters."""


class Seeds(NamedTuple):
    """Starting centroids, relative to the sample's origin."""

    centroids: Array

    widths: Array
    """The mean squared distance from each centroid to its points, noise excluded."""

    rank: tuple[float, float]
    """The likelihood if there are clusters, then minus the error: larger is better."""

    is_clear: bool = False
    """Whether a search has found clusters, with no noise around them."""

    distance: Distance | None = None
    """The distance, if the seeding has learnt one."""

    @property
    def is_flat(self) -> bool:
        """Whether the clusters explain the sample no better than a uniform density."""
        return self.rank[0] == 0

    @staticmethod
    def best(starts: list[Seeds]) -> Seeds:
        """Return the seeds of highest rank."""
        return max(starts, key=lambda seeds: seeds.rank)

    def are_resolved(self, dtype: str) -> bool:
        """Return whether the clusters are wide enough for distances by product."""
        norms = (self.centroids**2).sum(axis=1)
        return bool((self.widths > np.sqrt(np.finfo(dtype).eps) * norms).all())


def seed_at(seeder: Seeder, layout: Layout) -> Seeds:
    """Return the seeds at given centroids."""
    fitter = MixtureFitter.around(seeder, layout)
    return _to_seeds(seeder, layout, _explain(fitter, layout))


def seed_robustly(seeder: Seeder, n_clusters: int) -> Seeds:
    """Return seeds that neither far outliers nor background noise attract."""
    start = seeder.lay_out(seeder.pick_apart(n_clusters, loose_cap))
    loose = seeder.search(start, loose_cap)
    fitter = MixtureFitter.around(seeder, loose)
    mixture = _explain(fitter, loose)
    if fitter is None or mixture is None:
        return _to_seeds(seeder, loose, mixture)
    if mixture.noise > LEAST_NOISE:
        rivals = mixture, _explain(fitter, seeder.search(loose, tight_cap))
        mixture = max(map(fitter.rescue, filter(None, rivals)), key=attrgetter("gain"))
    elif np.count_nonzero(fitter.dilution) > 3:
        # A few far points may be a cluster that is wider than the others.
        mixture = fitter.rescue(mixture)
    else:
        is_clear = not fitter.dilution.any()
        return _to_seeds(seeder, loose, mixture)._replace(is_clear=is_clear)
    return _to_seeds(seeder, seeder.lay_out(mixture.centroids), mixture)


def _explain(fitter: MixtureFitter | None, layout: Layout) -> Mixture | None:
    """Return the mixture around some centroids, unless it is no better than noise."""
    if fitter is None:
        return None
    mixture = fitter.fit(*fitter.start_from(layout), 4, move=False)
    return mixture if mixture.gain > _LEAST_GAIN else None


def _to_seeds(seeder: Seeder, layout: Layout, mixture: Mixture | None) -> Seeds:
    limit = seeder.cap(layout.nearest, loose_cap)
    error = float(np.minimum(layout.nearest, limit) @ seeder.sample.weights)
    if mixture is None:
        return Seeds(layout.centroids, seeder.measure(layout, limit)[0], (0, -error))
    return Seeds(layout.centroids, mixture.widths, (mixture.gain, -error))

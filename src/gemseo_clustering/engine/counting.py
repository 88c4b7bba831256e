"""Choosing the number of clusters, by how well a mixture explains the sample.

The score is the Bayesian information criterion of Gaussians over a uniform background,
plus the entropy of the assignment. Without that term, a cluster that is not Gaussian
would be split into overlapping pieces.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Euclidean, ExactEuclidean
from gemseo_clustering.engine.mixture import MixtureFitter, posteriors
from gemseo_clustering.engine.seeding import Seeder, loose_cap, tight_cap
from gemseo_clustering.engine.starts import Seeds

_N_STEPS = 8


@dataclass(frozen=True)
class Count:
    """The comparison of numbers of clusters."""

    scores: dict[int, float] = field(default_factory=dict)
    """The score of each number; smaller is better, and a uniform density has 0."""

    has_structure: bool = True
    """Whether the best number explains the data better than one cluster, or none."""

    @property
    def best(self) -> int:
        """The number of lowest score."""
        return min(self.scores, key=self.scores.__getitem__)


def compare(seeder: Seeder, starts: dict[int, Seeds], counts: list[int]) -> Count:
    """Score some numbers of clusters, given seeds for each of them and for 1."""
    if not isinstance(seeder.distance, Euclidean):
        euclidean = replace(seeder, distance=ExactEuclidean())
    else:
        euclidean = seeder
    finest = euclidean.lay_out(starts[max(starts)].centroids)
    fitter = MixtureFitter.around(euclidean, finest)
    near = finest.nearest <= seeder.cap(finest.nearest, loose_cap)
    sides = np.ptp(seeder.sample.lifted[:-2, near], axis=1) * seeder.sample.varies
    # In the unit box, the background has a density of 1.
    boxed = seeder.sample.lifted[:-2][sides > 0] / sides[sides > 0, None]
    scores = {n: _score(seeder, seeds, fitter, boxed) for n, seeds in starts.items()}
    best = min(scores[count] for count in counts)
    return Count({count: scores[count] for count in counts}, best < min(scores[1], 0))


def _score(
    seeder: Seeder, seeds: Seeds, fitter: MixtureFitter | None, boxed: Array
) -> float:
    """Return the better score of round Gaussians and of Gaussians of any shape."""
    seeder = replace(seeder, distance=seeds.distance or seeder.distance)
    layout = seeder.lay_out(seeds.centroids)
    weights, n_clusters = seeder.sample.weights, len(seeds.centroids)
    n_variables, n_points = boxed.shape

    def criterion(shares: Array, gain: float, n_parameters: int) -> float:
        clustered = shares[:-1] / weights.mean()
        entropy = -(clustered * np.log(clustered / clustered.sum(axis=0))).sum()
        penalty = n_clusters * n_parameters * np.log(max(n_points, 2))
        return float(penalty + entropy - 2 * n_points * gain)

    scores = []
    if fitter is not None:
        start = fitter.start_from(fitter.seeder.lay_out(seeds.centroids))
        mixture = fitter.fit(*start, _N_STEPS, move=True)
        scores.append(criterion(mixture.shares, mixture.gain, fitter.sides.size + 2))
    n_parameters = (n_variables + 1) * (n_variables + 2) // 2
    if not scores or 2 * n_clusters * n_parameters < n_points:
        core = layout.nearest <= 2 * seeder.cap(layout.nearest, tight_cap)
        shares = np.vstack([layout.owners * core, np.where(core, 0.03, 1) * weights])
        scores.append(criterion(*_fit_ellipsoids(boxed, weights, shares), n_parameters))
    return min(scores)


def _fit_ellipsoids(
    points: Array, weights: Array, shares: Array
) -> tuple[Array, float]:
    """Return the shares and the likelihood of Gaussians with full covariances."""
    unit = weights.min()
    log_densities = np.zeros(shares.shape)
    for _ in range(_N_STEPS):
        masses = shares.sum(axis=1) + 1e-9 * unit
        offsets = points - (shares[:-1] @ points.T / masses[:-1, None])[:, :, None]
        scatter = (offsets * shares[:-1, None]) @ offsets.swapaxes(1, 2)
        # One point of the average shape keeps a small cluster from being flat.
        scatter += unit * scatter.sum(axis=0) / masses[:-1].sum()
        variances, axes = np.linalg.eigh(scatter / (masses[:-1, None, None] + unit))
        variances = np.maximum(variances, 1e-8 * variances.max(initial=1e-30))
        whitened = (axes / np.sqrt(variances)[:, None]).swapaxes(1, 2) @ offsets
        volumes = np.log(2 * np.pi * variances).sum(axis=1, keepdims=True)
        log_densities[:-1] = (
            -(np.einsum("ijk,ijk->ik", whitened, whitened) + volumes) / 2
        )
        priors = np.log(masses / masses.sum())[:, None]
        shares, gain = posteriors(log_densities + priors, weights)
    return shares, gain

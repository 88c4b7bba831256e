"""A whole fit: sample, seeds, descent, labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from gemseo_clustering.engine import counting, distances, rules
from gemseo_clustering.engine.algorithms import Algorithm, has_collapsed
from gemseo_clustering.engine.arrays import Array
from gemseo_clustering.engine.distances import Euclidean, ExactEuclidean
from gemseo_clustering.engine.partition import Leash, Partition
from gemseo_clustering.engine.problem import Observer, Options, Problem, Run
from gemseo_clustering.engine.sample import Sample
from gemseo_clustering.engine.seeding import Seeder, loose_cap
from gemseo_clustering.engine.starts import Seeds, seed_at
from gemseo_clustering.engine.sweep import Shard
from gemseo_clustering.engine.team import Team
from gemseo_clustering.engine.threads import serial_blas

MAX_CLUSTERS = 1000
"""The limit on the number of clusters, as seeding takes memory in its square."""

_LIMITS = {"float32": 1e12, "float64": 1e101}
"""The magnitudes whose cube each precision can hold."""


@dataclass(frozen=True)
class Fit:
    """The outcome of a fit."""

    partition: Partition

    labels: Array
    """The labels of this process's rows."""

    objective: float
    converged: bool

    history: list[float]
    """The objective after each iteration on all the data."""

    backend: str

    n_dropped: int
    """How many centroids were dropped for owning no sample."""

    has_collapsed: bool
    """Whether some clusters nearly coincide."""

    count: counting.Count = field(default_factory=counting.Count)
    """How the number of clusters was chosen, if it was."""


FIT_RECORDS = (
    Fit,
    counting.Count,
    Partition,
    Leash,
    *rules.RULES,
    *distances.DISTANCES,
)
"""The classes that a :class:`Fit` is made of."""


class Setup:
    """What a fit settles before it iterates: the sample and the starts."""

    def __init__(
        self,
        points: Array,
        weights: Array | None,
        options: Options,
        observer: Observer | None = None,
    ) -> None:
        self.options = options
        self.observer = observer or Observer()
        self.team = Team.distributed() if options.distributed else Team()
        self.shard = Shard(np.asarray(points, dtype=float), weights)
        counts = options.n_clusters
        self.counts = counts if isinstance(counts, range) else range(counts, counts + 1)
        seed = options.random_state
        if seed is None:
            # As in GEMSEO, no seed means NumPy's global state.
            seed = self.team.gather(np.random.randint(2**31, size=1))[0]  # noqa: NPY002
        rng = np.random.default_rng(seed)
        most = self.counts[-1]
        size = int(np.clip(100 * most, 2048, max(4096, 10 * most)))
        sample = Sample.draw(self.shard, self.team, size, most, rng)
        sample = replace(sample, is_centered=options.distance.SHIFT_INVARIANT)
        _check_sample(sample, self.counts[0], options.dtype)
        if weights is not None:
            _check_weights(self.team.add(weights.sum(keepdims=True))[0], options.dtype)
        self.seeder = Seeder(sample, options.distance, rng)

    def seed(self, algorithm: Algorithm, n_clusters: int) -> Seeds:
        """Return one start, as the options ask."""
        self.observer.on_progress("seeding")
        seeder, method = self.seeder, self.options.init_method
        if self.options.initial_centroids is not None:
            centroids = self.options.initial_centroids - seeder.sample.origin
            seeds = seed_at(seeder, seeder.lay_out(centroids))
        elif method in {"robust", "fcm"}:
            seeds = algorithm.seed(seeder, n_clusters)
        else:
            layout = seeder.lay_out(
                seeder.pick_at_random(n_clusters)
                if method == "random"
                else seeder.pick_apart(n_clusters, None)
            )
            # A leash or a large fuzzifier would keep a centroid on its sample.
            seeds = seed_at(seeder, seeder.settle(layout, loose_cap))
        if isinstance(seeder.distance, Euclidean) and seeds.distance is None:
            if not seeds.are_resolved(self.options.dtype):
                self.options = replace(self.options, distance=ExactEuclidean())
            if not seeds.are_resolved("float64"):
                self.seeder = replace(seeder, distance=ExactEuclidean())
                return self.seed(algorithm, n_clusters)
        return seeds

    def choose_count(self, algorithm: Algorithm) -> tuple[Seeds, counting.Count]:
        """Return the seeds of the best number of clusters, and the scores."""
        sample = self.seeder.sample
        # The likelihood of a cluster of two or three points means nothing.
        most = max(min(sample.effective_size / 5, len(sample.points)), self.counts[0])
        counts = [count for count in self.counts if count <= most]
        starts = {count: self.seed(algorithm, count) for count in {1, *counts}}
        count = counting.compare(self.seeder, starts, counts)
        return starts[count.best], count

    def pose(self, n_clusters: int, origin: Array) -> Problem:
        """Return the problem of descending on all the data."""
        return Problem(
            self.shard,
            self.seeder.sample,
            self.team,
            self.options,
            n_clusters,
            self.observer,
            origin,
        )

    def conclude(self, algorithm: Algorithm, run: Run, backend: str) -> Fit:
        """Return the outcome of the fit that ended with a run."""
        partition, labels = label(run.partition, self.shard.points, self.team)
        sample = self.seeder.sample
        return Fit(
            algorithm.finish(partition, sample),
            labels,
            run.objective,
            run.converged,
            run.history,
            backend,
            len(run.partition.centered) - len(partition.centered),
            partition.leash is None and has_collapsed(partition, sample),
        )


@serial_blas()
def fit(
    points: Array,
    algorithm: Algorithm,
    options: Options,
    weights: Array | None = None,
    observer: Observer | None = None,
) -> Fit:
    """Cluster finite points, shaped ``(samples, variables)``.

    Args:
        points: The samples or, in a distributed fit, this process's.
        algorithm: The algorithm and its parameters.
        options: The options.
        weights: The non-negative weight of each sample.
        observer: What to tell of the progress.

    Raises:
        ValueError: If there are fewer distinct samples than clusters.
    """
    setup = Setup(points, weights, options, observer)
    if isinstance(options.n_clusters, range):
        first, count = setup.choose_count(algorithm)
    else:
        first, count = setup.seed(algorithm, options.n_clusters), counting.Count()
    n_clusters = len(first.centroids)
    n_more = options.n_init - 1 if options.initial_centroids is None else 0
    starts = [first, *(setup.seed(algorithm, n_clusters) for _ in range(n_more))]
    problem = setup.pose(n_clusters, setup.seeder.sample.origin)
    run, backend = algorithm.fit(problem, starts), problem.backend
    del problem  # It holds a copy of the data.
    return replace(setup.conclude(algorithm, run, backend), count=count)


@serial_blas()
def resume(
    previous: Fit,
    points: Array,
    algorithm: Algorithm,
    options: Options,
    weights: Array | None = None,
    observer: Observer | None = None,
) -> Fit:
    """Go on from a fit, with its parameters; the arguments are those of :func:`fit`."""
    start = previous.partition
    n_clusters = len(start.centered)
    setup = Setup(points, weights, replace(options, n_clusters=n_clusters), observer)
    problem = setup.pose(n_clusters, start.origin)
    result = setup.conclude(algorithm, problem.run(start), problem.backend)
    history = previous.history + result.history
    return replace(result, history=history, count=previous.count)


def label(partition: Partition, points: Array, team: Team) -> tuple[Partition, Array]:
    """Return a partition without the centroids that own no point, and the labels."""
    labels = partition.labels(points)
    sizes = team.add(np.bincount(labels, minlength=len(partition.centered)))
    if sizes.all():
        return partition, labels
    return partition.take(np.flatnonzero(sizes)), (np.cumsum(sizes > 0) - 1)[labels]


def _check_sample(sample: Sample, n_clusters: int, dtype: str) -> None:
    if len(sample.points) < n_clusters:
        msg = (
            f"The data has {len(sample.points)} distinct sample(s), too few for "
            f"{n_clusters} clusters; lower n_clusters or add samples."
        )
        raise ValueError(msg)
    limit = _LIMITS[dtype]
    reach = np.abs(sample.points - sample.origin).max()
    if len(sample.points) > 1 and not (1 / limit < sample.spread and reach < limit):
        msg = (
            f"The spread of the data must be between {1 / limit:g} and {limit:g} "
            f"to be squared in {dtype}; scale the variables with a transformer."
        )
        raise ValueError(msg)


def _check_weights(total: float, dtype: str) -> None:
    limit = _LIMITS[dtype]
    if not 1 / limit < total < limit:
        msg = (
            f"The weights sum to {total:g}, beyond what {dtype} can work with; "
            "divide them by their mean."
        )
        raise ValueError(msg)

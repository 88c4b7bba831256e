"""The ways of choosing the next designs to simulate; each yields its best first."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.proposals import Kind, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.merit import Merit
    from gemseo_clustering.study.optimization.surrogate_model import SurrogateModel

_LEAST_RADIUS = 1e-3
"""The smallest trust region of a batch."""

_MUTATIONS = 0.15, 0.05
"""The relative scatter of each new generation of candidates around the best ones."""

_SPACING = 0.05
"""The least distance from a candidate to a known design, over the size of the box."""

_POLL_REACH = 3
"""How many steps away a known design still tells the slopes."""

_MAX_DOUBT = 10
"""The variance of a slope, over that from one step along it, that calls for a poll."""


def exploit(
    model: SurrogateModel, merit: Merit, centre: Evaluation, radius: float
) -> Iterator[Proposal]:
    """Yield the optima of a model in ever smaller trust regions, while they gain."""
    box = model.box
    while radius > _LEAST_RADIUS:
        region, candidates = box.shrink(centre.design, radius), None
        if not model.screen.has_deviations:
            # Such a regressor may be a tree, on whose flats a descent goes nowhere.
            candidates = model.draw(region, np.random.default_rng(0))
        best = model.optimize([centre.values], region, candidates)
        if best is None or not merit.approve(centre.values, best.values):
            return
        design = box.join(best.values)
        yield Proposal("local", design, best.values, radius)
        radius = min(radius, box.measure_distances(design, centre.design)) / 2


def explore(
    kind: Kind,
    model: SurrogateModel,
    box: Box,
    best_cost: float | None,
    least_gain: float,
    known: list[Array],
) -> Iterator[Proposal]:
    """Yield the designs of greatest expected gain that are away from the known ones.

    Args:
        kind: The name of these steps.
        model: The surrogates.
        box: Where to look.
        best_cost: The cost of the best feasible design, if there is one.
        least_gain: The expected gain under which a design is not proposed.
        known: The designs to keep away from, to which the caller adds.
    """
    generator = np.random.default_rng(len(known))
    spans = np.minimum(box.upper - box.lower, 2 * box.widths)
    designs = model.draw(box, generator)
    ratings = model.rate(designs, best_cost)
    for scatter in _MUTATIONS:
        leaders = designs[np.argsort(-ratings)[: len(designs) // 50 + 1]]
        parents = generator.choice(leaders, model.screen.n_candidates // 2)
        children = box.project(generator.normal(parents, scatter * spans))
        designs = np.vstack([designs, children])
        ratings = np.r_[ratings, model.rate(children, best_cost)]

    spacing, n_seen = _SPACING * (spans / box.widths).max(), 0
    while True:
        for design in known[n_seen:]:
            ratings[box.measure_distances(designs, design) < spacing] = -np.inf
        n_seen = len(known)
        if ratings.max() <= (np.log(least_gain) if least_gain else -np.inf):
            return
        design = designs[ratings.argmax()]
        yield Proposal(kind, design, model.predict(design))


def poll(
    model: SurrogateModel, centre: Array, radius: float, known: list[Array]
) -> Iterator[Proposal]:
    """Yield a step along each variable whose slope the nearby designs do not tell.

    A model that promises no gain may only have missed a slope. This is the criticality
    step of Conn, Scheinberg and Vicente, Introduction to Derivative-Free Optimization.
    """
    near = model.box.shrink(centre, radius)
    steps = np.maximum(near.upper - centre, centre - near.lower)
    free = np.flatnonzero(steps)
    for _ in free:
        moves = (np.array(known) - centre)[:, free] / steps[free]
        moves = moves[abs(moves).max(axis=1) <= _POLL_REACH]
        doubts = np.linalg.inv(moves.T @ moves + np.eye(len(free)) / _MAX_DOUBT**2)
        if doubts.diagonal().max() < _MAX_DOUBT:
            return
        axis = free[doubts.diagonal().argmax()]
        designs = np.array([centre, centre])
        designs[:, axis] = near.lower[axis], near.upper[axis]
        designs = designs[abs(designs - centre)[:, axis] > steps[axis] / 2]
        costs = [model.goal.compute_cost(model.predict(design)) for design in designs]
        design = designs[np.nan_to_num(costs, nan=np.inf).argmin()]
        yield Proposal("poll", design, model.predict(design))

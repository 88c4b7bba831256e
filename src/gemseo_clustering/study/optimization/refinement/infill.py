"""The ways of choosing the next designs to simulate; each yields its best first."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.refinement.back_off import back_off
from gemseo_clustering.study.optimization.refinement.proposals import Kind, Proposal

if TYPE_CHECKING:
    from collections.abc import Iterator

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.box import Box
    from gemseo_clustering.study.optimization.goal import Evaluation
    from gemseo_clustering.study.optimization.refinement.merit import Merit
    from gemseo_clustering.study.optimization.surrogates.surrogate_model import (
        SurrogateModel,
    )
    from gemseo_clustering.study.samples import Variables

_LEAST_RADIUS = 1e-3
"""The smallest trust region of a batch."""

_PRUDENCE = 0.25
"""The share of its gain that a local step may give up, so as to be feasible."""

_MUTATIONS = 0.15, 0.05
"""The relative scatter of each new generation of candidates around the best ones."""

_SPACING = 0.05
"""The least distance from a candidate to a known design, over the size of the box."""

_POLL_REACH = 3
"""How many steps away a known design still tells the slopes."""

_MAX_DOUBT = 10
"""The variance of a slope, over that from one step along it, that calls for a poll."""


def exploit(
    model: SurrogateModel,
    merit: Merit,
    centre: Evaluation,
    radius: float,
    best_cost: float | None,
    errors: Variables,
) -> Iterator[Proposal]:
    """Yield the optima of a model in ever smaller trust regions, while they gain.

    Args:
        model: The surrogates.
        merit: What compares designs.
        centre: The centre of the trust regions.
        radius: The radius of the first.
        best_cost: The cost of the best feasible design, if there is one.
        errors: The errors to expect of the constrained outputs.
    """
    box = model.box
    while radius > _LEAST_RADIUS:
        region, candidates = box.shrink(centre.design, radius), None
        if not model.screen.has_deviations:
            # Such a regressor may be a tree, on whose flats a descent goes nowhere.
            candidates = model.draw(region, np.random.default_rng(0))
        best = model.optimize([centre.values], region, candidates)
        if best is None or not merit.approve(centre.values, best.values):
            return
        cost = model.goal.compute_cost(best.values)
        gain = np.inf if best_cost is None else best_cost - cost
        best = back_off(model, best, region, errors, _PRUDENCE * gain)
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
    model: SurrogateModel, centre: Evaluation, radius: float, known: list[Array]
) -> Iterator[Proposal]:
    """Yield a step along each variable whose slope the nearby designs do not tell.

    A model that promises no gain may only have missed a slope. This is the criticality
    step of Conn, Scheinberg and Vicente, Introduction to Derivative-Free Optimization.
    """
    box, point = model.box, centre.design
    near = box.shrink(point, radius)
    steps = np.maximum(near.upper - point, point - near.lower)
    # For each variable, the design at each end of the box along it.
    ends = np.where(np.eye(len(point)), [[near.lower], [near.upper]], point)
    costs, hopes = model.estimate_costs(ends.reshape(-1, len(point))).reshape(2, 2, -1)
    is_open = abs(ends - point).max(axis=2) > steps / 2
    sides = np.lexsort([costs, ~is_open], axis=0)[0]
    # On a bound, only the sign of a slope matters.
    is_held = (hopes > model.goal.compute_cost(centre.values)) | ~is_open
    is_held = is_held.all(axis=0) & ~is_open.all(axis=0) & model.screen.has_deviations
    free = np.flatnonzero(steps * ~is_held)
    for _ in free:
        moves = (np.array(known) - point) / np.where(steps > 0, steps, 1)
        moves = moves[abs(moves).max(axis=1) <= _POLL_REACH][:, free]
        doubts = np.linalg.inv(moves.T @ moves + np.eye(len(free)) / _MAX_DOUBT**2)
        if doubts.diagonal().max() < _MAX_DOUBT:
            return
        axis = free[doubts.diagonal().argmax()]
        design = ends[sides[axis], axis]
        yield Proposal("poll", design, model.predict(design))

"""The part of the outputs that a refit takes out before its regressor learns the rest.

A margin is often the worst of several modes, each close to a power law, and the optimum
is where they meet. A regressor rounds such creases off unless it has many samples. On
logarithmic scales they are the edges between a few planes, which few samples determine.
A jump, as at a stall, is likewise a border between two planes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.optimization.failures import Border

_MAX_EXPONENT = 200
"""What keeps an exponential finite, far from the samples."""


class OutputScale(NamedTuple):
    """The logarithm of ``sign * (value - zero)``, or the value if the sign is 0."""

    sign: float = 0
    zero: float = 0

    def apply(self, values: Array) -> Array:
        """Return the levels of some values."""
        return np.log(self.sign * (values - self.zero)) if self.sign else values

    def invert(self, levels: Array) -> Array:
        """Return the values of some levels."""
        if not self.sign:
            return levels
        return self.zero + self.sign * np.exp(np.minimum(levels, _MAX_EXPONENT))


def take_logarithms(inputs: Array, floors: Array) -> Array:
    """Return the logarithm of each input whose floor is positive, and the others.

    Under its floor, a logarithm goes on in a straight line.
    """
    above = np.where(floors > 0, np.maximum(inputs, floors), 1)
    return np.log(above) + inputs / above


@dataclass(frozen=True)
class Trend:
    """Planes that meet at creases or that a jump parts, for one output component."""

    floors: Array
    """The floor of each input whose logarithm the planes take, and 0 for the others."""

    scale: OutputScale

    planes: Array
    """The intercept and the slopes of each plane, shaped (planes, 1 + inputs)."""

    rounding: float
    """The height over which a crease is rounded; negative if the least plane holds."""

    cliff: Border | None
    """If the output jumps, what is positive where the second plane holds."""

    def evaluate(self, inputs: Array) -> Array:
        """Return the level at each of some points."""
        points = take_logarithms(inputs, self.floors)
        levels = self.planes[:, :1] + self.planes[:, 1:] @ points.T
        if self.cliff:
            return np.where(self.cliff(inputs) > 0, levels[1], levels[0])
        return self.rounding * np.logaddexp.reduce(levels / self.rounding)


@dataclass(frozen=True)
class Trends:
    """The trend of each component of the outputs. Arrays have a row for each point."""

    items: Sequence[Trend]

    def warp(self, inputs: Array) -> Array:
        """Return the inputs of the regressor, on the scale that most trends prefer."""
        floors = [trend.floors for trend in self.items]
        return take_logarithms(inputs, np.sort(floors, axis=0)[len(floors) // 2])

    def is_past_jump(self, inputs: Array, point: Array) -> Array:
        """Tell for each of some points whether a jump parts it from another."""
        is_past = np.zeros(len(inputs), bool)
        for cliff in filter(None, (trend.cliff for trend in self.items)):
            is_past |= (cliff(inputs) > 0) != (cliff(point[None]) > 0)
        return is_past

    def confine(self, point: Array) -> Trends:
        """Extend to the whole space the side of each jump that a point is on."""
        return Trends(
            [
                replace(t, planes=t.planes[1 * (t.cliff(point[None]) > 0)], cliff=None)
                if t.cliff
                else t
                for t in self.items
            ]
        )

    def remove(self, inputs: Array, outputs: Array) -> Array:
        """Return the remainders of some outputs, which the regressor learns."""
        pairs = zip(self.items, outputs.T, strict=True)
        return np.transpose([t.scale.apply(y) - t.evaluate(inputs) for t, y in pairs])

    def restore(self, inputs: Array, remainders: Array) -> Array:
        """Return the outputs that have some remainders."""
        pairs = zip(self.items, remainders.T, strict=True)
        return np.transpose([t.scale.invert(r + t.evaluate(inputs)) for t, r in pairs])

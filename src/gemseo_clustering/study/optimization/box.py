"""The design variables as one vector, with its bounds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.study.samples import split_variables
from gemseo_clustering.study.simulation.differences import measure_widths

if TYPE_CHECKING:
    from gemseo.algos.design_space import DesignSpace

    from gemseo_clustering.engine.arrays import Array
    from gemseo_clustering.study.samples import Variables


@dataclass(frozen=True)
class Box:
    """The bounds of the components of a design."""

    start: Variables
    """The starting value of each variable."""

    lower: Array
    upper: Array

    widths: Array
    """The unit of distance of each component, which is finite and positive."""

    is_integer: Array

    @classmethod
    def from_space(cls, space: DesignSpace) -> Box:
        """Describe a design space."""
        start = {n: space.get_current_value([n]).real.astype(float) for n in space}
        lower, upper = space.get_lower_bounds(), space.get_upper_bounds()
        widths = measure_widths(lower, upper, np.hstack([*start.values()]))
        is_integer = np.repeat(
            [space.get_type(name) == "integer" for name in space],
            [*map(len, start.values())],
        )
        return cls(start, lower, upper, np.where(widths > 0, widths, 1), is_integer)

    def join(self, values: Variables) -> Array:
        """Return the design among some values; a missing variable is at its start."""
        return np.hstack(
            [values.get(name, value) for name, value in self.start.items()]
        )

    def split(self, points: Array) -> Variables:
        """Return the variables of one point or several."""
        return split_variables(points, self.start)

    def project(self, points: Array) -> Array:
        """Return the nearest points within the bounds, with whole integers."""
        points = np.where(self.is_integer, np.rint(points), points)
        return points.clip(self.lower, self.upper)

    def locate(self, shares: Array) -> Array:
        """Map points of the unit cube to the box, or to the start's surroundings."""
        near = self.shrink(self.project(self.join({})), 1)
        margins = self.is_integer / 2
        spans = near.upper - near.lower + 2 * margins
        return self.project(near.lower - margins + shares * spans)

    def measure_distances(self, points: Array, point: Array) -> Any:
        """Return the largest relative gap between each of some points and another."""
        return abs((points - point) / self.widths).max(axis=-1)

    def shrink(self, centre: Array, radius: float | Array) -> Box:
        """Keep what is within some widths of a point, and the neighbouring integers."""
        reach = radius * self.widths
        reach = np.where(self.is_integer, np.ceil(reach), reach)
        return replace(
            self,
            lower=np.maximum(self.lower, centre - reach),
            upper=np.minimum(self.upper, centre + reach),
        )

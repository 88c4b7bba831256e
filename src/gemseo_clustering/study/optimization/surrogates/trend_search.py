"""The search for the scales and the planes that leave the likeliest remainder."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering.study.optimization.failures import separate
from gemseo_clustering.study.optimization.surrogates.planes import (
    Planes,
    add_crease,
    fit_jump,
    fit_plane,
)
from gemseo_clustering.study.optimization.surrogates.remainder import Remainder
from gemseo_clustering.study.optimization.surrogates.trend import (
    OutputScale,
    Trend,
    Trends,
)

if TYPE_CHECKING:
    from gemseo_clustering.engine.arrays import Array

_BEAMS = 3, 2, 1, 1
"""How many of the best candidates are given a second plane, a third, and so on."""

_MAX_STARTS = 64
_WORK = 4e6
"""The starts of a search, and the limit of starts * outputs * inputs * samples²."""

_MARGIN = 8
"""The gap in deviance that is significant: for a logarithm, or against more planes."""

_JUMP_MARGIN = 40
"""The gap by which a jump must beat the creases, since it walls the local steps in."""

_ROUNDING = 1e-3
"""The height over which a crease is rounded, over the range of the levels."""

_get_deviance = attrgetter("deviance")


@dataclass(frozen=True)
class _Candidate:
    """Some planes, with the scales of the inputs and of the output."""

    remainder: Remainder
    scale: OutputScale

    levels: Array
    """The output at each sample, on its scale."""

    planes: Planes

    @property
    def targets(self) -> Array:
        return _standardize(self.levels)

    @cached_property
    def deviance(self) -> float:
        """The deviance of the output in its own units."""
        change = 2 * len(self.levels) * np.log(self.levels.std() or 1)
        if self.scale.sign:
            change += 2 * self.levels.sum() + _MARGIN
        return self.planes.deviance + change

    def to_trend(self, inputs: Array, keep_lone_plane: bool) -> Trend:
        levels, (_, coefficients, labels, sign) = self.levels, self.planes
        planes = levels.std() * self.remainder.unscale(coefficients)
        planes *= len(planes) > 1 or keep_lone_plane
        planes[:, 0] += levels.mean()
        rounding = (sign or 1) * _ROUNDING * (np.ptp(levels) or 1)
        cliff = None if sign else separate(inputs, labels > 0)
        return Trend(self.remainder.floors, self.scale, planes, rounding, cliff)


def fit_trends(
    inputs: Array, outputs: Array, floors: Array, keep_lone_plane: bool
) -> Trends:
    """Find the trend of each output.

    Args:
        inputs: The inputs, shaped (samples, components).
        outputs: The outputs, shaped (samples, components).
        floors: For each input, a positive number under its values, or else 0.
        keep_lone_plane: Whether a smooth output keeps its plane. A Gaussian process
            does better with only the scales, whereas a tree needs the slopes.
    """
    remainders = [Remainder(inputs, 0 * floors)]
    if floors.any():
        remainders.append(Remainder(inputs, floors))
    n_starts = min(int(_WORK / (inputs.size * outputs.size)), _MAX_STARTS)
    found = (_search(remainders, values, n_starts) for values in outputs.T)
    return Trends([best.to_trend(inputs, keep_lone_plane) for best in found])


def _search(remainders: list[Remainder], values: Array, n_starts: int) -> _Candidate:
    """Fit one plane on each pair of scales, then more on the best of them."""
    smooth = []
    for scale in _list_scales(values):
        levels = scale.apply(values)
        for remainder in remainders:
            plane = fit_plane(remainder, _standardize(levels))
            smooth.append(_Candidate(remainder, scale, levels, plane))
    creased = sorted(smooth, key=_get_deviance)
    best, n_terms = creased[0], remainders[0].terms.shape[1]
    if not (n_starts and np.ptp(values)) or len(values) < 2 * n_terms:
        return best

    for beam in _BEAMS[: len(values) // n_terms - 1]:
        creased = [
            replace(c, planes=add_crease(c.remainder, c.targets, c.planes, n_starts))
            for c in creased[:beam]
        ]
        creased.sort(key=_get_deviance)
        if creased[0].deviance > best.deviance + _MARGIN:
            break
        best = min(best, creased[0], key=_get_deviance)

    # A jump stands out more than a crease, so it needs fewer starts.
    n_jump_starts = (n_starts + 1) // 2
    jumps = (
        replace(c, planes=fit_jump(c.remainder, c.targets, n_jump_starts))
        for c in smooth
    )
    jump = min(jumps, key=_get_deviance)
    margin = 0 if jump.planes.sign else _JUMP_MARGIN
    is_better = jump.deviance + margin < best.deviance and np.ptp(jump.planes.labels)
    return jump if is_better else best


def _standardize(levels: Array) -> Array:
    return (levels - levels.mean()) / (levels.std() or 1)


def _list_scales(values: Array) -> list[OutputScale]:
    """List the plain scale, and the logarithms that some values may have."""
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    scales = []
    if low > 0 or high < 0:
        scales.append(OutputScale(np.sign(low)))
    # A constraint is often a ratio minus 1, or the opposite.
    if -1 < low <= 0:
        scales.append(OutputScale(1, -1))
    if 0 <= high < 1:
        scales.append(OutputScale(-1, 1))
    sign, end = (1, low) if high - middle > middle - low else (-1, high)
    if not scales and 2 * end - middle != end:
        scales.append(OutputScale(sign, 2 * end - middle))
    return [OutputScale(), *scales]

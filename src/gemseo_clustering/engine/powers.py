"""The powers of a fuzzifier, on which most of the time of a sweep would be spent."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, overwrite

_MANTISSA_BITS = 52

_N_LOG_TERMS = 10
"""The terms of the series of the logarithm that double precision needs."""


def count_halvings(fuzzifier: object) -> int | None:
    """Return k if a fuzzifier is the number 1 + 1/2^k, else ``None``.

    The powers of such a fuzzifier are k squares or square roots, which are much faster
    than a logarithm and an exponential.
    """
    if isinstance(fuzzifier, int | float):
        return {2: 0, 1.5: 1, 1.25: 2, 1.125: 3, 1.0625: 4}.get(fuzzifier)
    return None


def sharpen(xp: Namespace, ratios: Array, fuzzifier: float) -> Array:
    """Return ratios to the power 1 / (m - 1)."""
    n_halvings = count_halvings(fuzzifier)
    if n_halvings is None:
        return _power(xp, ratios, 1 / (fuzzifier - 1))
    for _ in range(n_halvings):
        ratios = ratios * ratios
    return ratios


def soften(xp: Namespace, degrees: Array, fuzzifier: float) -> Array:
    """Return degrees to the power m - 1."""
    n_halvings = count_halvings(fuzzifier)
    if n_halvings is None:
        return _power(xp, degrees, fuzzifier - 1)
    for _ in range(n_halvings):
        degrees = xp.sqrt(degrees)
    return degrees


def _power(xp: Namespace, base: Array, exponent: float) -> Array:
    # Faster than ** in both namespaces.
    logs = _log(xp, base)
    logs *= exponent
    return overwrite(xp.exp, logs)


def _log(xp: Namespace, values: Array) -> Array:
    """Return the logarithm of finite values that are not negative.

    On a CPU, JAX takes those of doubles one at a time. The series of
    log x = 2 artanh((x - 1) / (x + 1)) is vectorized, and three times faster.
    """
    if xp is np or values.dtype != np.float64:
        return xp.log(values)
    # A value is a power of 2 times a number between 1 / √2 and √2.
    bits = values.view(np.int64)
    exponents = (bits - np.sqrt(0.5).view(np.int64)) >> _MANTISSA_BITS
    near_one = (bits - (exponents << _MANTISSA_BITS)).view(np.float64)
    ratios = (near_one - 1) / (near_one + 1)
    # Estrin's scheme: unlike Horner's, few of its products wait for another.
    terms: list[Any] = [2 / (2 * n + 1) for n in range(_N_LOG_TERMS)]
    power = ratios
    while len(terms) > 1:
        power = power * power
        pairs = zip_longest(terms[::2], terms[1::2])
        terms = [low if high is None else low + high * power for low, high in pairs]
    logs = exponents.astype(np.float64) * math.log(2) + ratios * terms[0]
    return xp.where(values > 0, logs, -np.inf)

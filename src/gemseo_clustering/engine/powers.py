"""The powers of a fuzzifier, on which most of the time of a sweep would be spent."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from gemseo_clustering.engine.arrays import Array, Namespace, overwrite

_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023

_LOG2_SERIES = [2 / (2 * n + 1) / math.log(2) for n in range(10)]
"""The coefficients of log2(x) / s in powers of s², where s = (x - 1) / (x + 1)."""

_EXP2_SERIES = [math.log(2) ** n / math.factorial(n) for n in range(13)]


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
    """Return the power of finite values that are not negative, faster than ``**``."""
    if xp is not np and base.dtype == np.float64:
        # On a CPU, JAX takes the logarithms of doubles one at a time.
        return _exp2(xp, exponent * _log2(xp, base))
    logs = xp.log(base)
    logs *= exponent
    return overwrite(xp.exp, logs)


def _log2(xp: Namespace, values: Array) -> Array:
    # A value is a power of 2 times a number between 1 / √2 and √2.
    bits = values.view(np.int64)
    exponents = (bits - np.sqrt(0.5).view(np.int64)) >> _MANTISSA_BITS
    near_one = (bits - (exponents << _MANTISSA_BITS)).view(np.float64)
    ratios = (near_one - 1) / (near_one + 1)
    logs = exponents.astype(np.float64) + ratios * _sum_series(_LOG2_SERIES, ratios**2)
    return xp.where(values > 0, logs, -np.inf)


def _exp2(xp: Namespace, logs: Array) -> Array:
    logs = logs.clip(-_EXPONENT_BIAS, _EXPONENT_BIAS)
    whole = xp.rint(logs)
    bits = (whole.astype(np.int64) + _EXPONENT_BIAS) << _MANTISSA_BITS
    return bits.view(np.float64) * _sum_series(_EXP2_SERIES, logs - whole)


def _sum_series(terms: list[Any], variable: Array) -> Array:
    """Evaluate a polynomial by Estrin's scheme, in which few steps wait for others."""
    while len(terms) > 1:
        pairs = zip_longest(terms[::2], terms[1::2])
        terms = [low if high is None else low + high * variable for low, high in pairs]
        variable = variable * variable
    return terms[0]

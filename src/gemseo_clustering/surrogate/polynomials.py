"""Polynomials in several variables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from gemseo_clustering.engine.arrays import Array


def count_terms(dimension: int, degree: int) -> int:
    """Count the monomials up to a degree."""
    return comb(dimension + degree, degree)


@cache
def list_factors(dimension: int, degree: int) -> Array:
    """List the monomials up to a degree, the lowest degrees first.

    Returns:
        The factors, shaped (terms, degree):
        0 stands for the constant, and j for the j-th variable.
    """
    return np.array(list(combinations_with_replacement(range(dimension + 1), degree)))


def compute_terms(points: Array, degree: int) -> Array:
    """Evaluate the monomials up to a degree, shaped (points, terms)."""
    padded = np.concatenate([np.ones((len(points), 1)), points], axis=1)
    first, *others = list_factors(points.shape[1], degree).T
    terms = padded[:, first]
    for factor in others:
        terms *= padded[:, factor]
    return terms


@dataclass(frozen=True)
class Polynomials:
    """An array of polynomials in the same variables."""

    degree: int

    coefficients: Array
    """The coefficients, shaped (terms, ...)."""

    def evaluate(self, points: Array) -> Array:
        """Compute the values, shaped (points, ...)."""
        terms, coefficients = compute_terms(points, self.degree), self.coefficients
        values = terms @ coefficients.reshape(len(coefficients), -1)
        return values.reshape(len(terms), *coefficients.shape[1:])

    def differentiate(self, points: Array) -> Array:
        """Compute the gradients, shaped (points, ..., variables)."""
        n_points, dimension = points.shape
        factors = list_factors(dimension, self.degree)
        padded = np.concatenate([np.ones((n_points, 1)), points], axis=1)
        slopes = np.zeros((n_points, len(factors), dimension + 1))
        for position, factor in enumerate(factors.T):
            others = padded[:, np.delete(factors, position, axis=1)]
            slopes[:, np.arange(len(factors)), factor] += others.prod(axis=2)
        return np.einsum("ntv,t...->n...v", slopes[:, :, 1:], self.coefficients)

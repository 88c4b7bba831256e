"""What the settings of a mixture ask of a training."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from gemseo.mlearning.regression.algos.factory import RegressorFactory

from gemseo_clustering.surrogate.fuzzy_moe_settings import FuzzyMOERegressor_Settings
from gemseo_clustering.surrogate.polynomials import count_terms
from gemseo_clustering.surrogate.training.delegates import Delegate, Layout

N_FOLDS = 4
"""The number of folds that validate experts other than plain polynomials."""


@dataclass(frozen=True)
class Recipe:
    """How to train a mixture."""

    n_experts: int | None
    """The number of experts, or ``None`` to choose it."""

    degree: int
    """The degree of the polynomials that find the regimes."""

    expert: Delegate | None
    """The regressor to fit on each regime, or ``None`` to keep the polynomials."""

    expert_size: int
    """The number of samples that an expert needs."""

    regime_size: int
    """The number of samples on which each expert must lead."""

    clusterer: Delegate | None
    hard: bool
    reject_outliers: bool
    seed: int | None

    @classmethod
    def from_settings(
        cls, settings: FuzzyMOERegressor_Settings, layout: Layout, dimension: int
    ) -> Self:
        """Read the settings, for some variables of which so many inputs vary."""
        model = RegressorFactory().get_class(settings.expert).Settings
        given = model(**settings.expert_settings)
        is_linear = settings.expert == "LinearRegressor"
        degree = 1 if is_linear else getattr(given, "degree", 0)
        # Least-squares polynomials are fitted here, with the gate and with weights.
        is_plain = (is_linear or settings.expert == "PolynomialRegressor") and (
            given.fit_intercept and not given.penalty_level and not given.transformer
        )
        count = settings.clusterer_settings.get("n_clusters", settings.n_clusters)

        size = regime_size = (
            count_terms(dimension, degree) if degree else 2 * dimension + 2
        )
        if is_plain and not settings.hard:
            # They lean on each other, so one regime may be smaller.
            regime_size = min(size, max(3 * dimension + 3, degree + 1))
        elif not is_plain and count == "auto":
            regime_size += -(-size // (N_FOLDS - 1))

        expert = Delegate(settings.expert, settings.expert_settings, layout)
        clusterer = None
        if settings.clusterer is not None:
            clusterer = Delegate(
                settings.clusterer, settings.clusterer_settings, layout
            )
        return cls(
            n_experts=None if count == "auto" else count,
            degree=degree if is_plain else min(degree or 2, 2),
            expert=None if is_plain else expert,
            expert_size=size,
            regime_size=regime_size,
            clusterer=clusterer,
            hard=settings.hard,
            reject_outliers=settings.reject_outliers,
            seed=settings.random_state,
        )

"""The settings of the mixture of experts."""

from __future__ import annotations

from typing import Any, Literal, Self

from gemseo.core.base_factory import BaseFactory
from gemseo.mlearning.clustering.algos.factory import ClustererFactory
from gemseo.mlearning.regression.algos.base_regressor_settings import (
    BaseRegressorSettings,
)
from gemseo.mlearning.regression.algos.factory import RegressorFactory
from gemseo.utils.seeder import SEED
from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from gemseo_clustering.data.transformers import accept_lists
from gemseo_clustering.spelling import suggest


class FuzzyMOERegressor_Settings(BaseRegressorSettings):
    """The settings of :class:`.FuzzyMOERegressor`."""

    _TARGET_CLASS_NAME = "FuzzyMOERegressor"

    n_clusters: PositiveInt | Literal["auto"] = Field(
        default="auto",
        description="""The number of regimes, each with its expert.

With ``"auto"``, each output gets the number from 1 to 8 that validates best.""",
    )

    expert: str = Field(
        default="auto",
        description="""The class name of the GEMSEO regressor fitted on each regime.

With ``"auto"``, Gaussian processes with a polynomial trend;
or ``"PolynomialRegressor"`` if there are ``expert_settings``.""",
    )

    expert_settings: dict[str, Any] = Field(
        default_factory=dict, description="The settings of the experts."
    )

    clusterer: str | None = Field(
        default=None,
        description="""The class name of the clusterer that proposes the regimes.

Its typicalities, if it has any, weigh the samples.
If ``None``, the regimes come from the residuals of the experts.""",
    )

    clusterer_settings: dict[str, Any] = Field(
        default_factory=dict, description="The settings of the clusterer."
    )

    hard: bool = Field(
        default=False,
        description="Whether to use the best expert alone, rather than a smooth blend.",
    )

    reject_outliers: bool = Field(
        default=True,
        description="""Whether to set gross outliers and markers of failure aside.

Samples with NaN or infinite outputs are set aside in any case.""",
    )

    random_state: NonNegativeInt | None = Field(
        default=SEED,
        description="The seed of the search. If ``None``, each training draws its own.",
    )

    _accept_lists = field_validator("transformer")(accept_lists)

    @model_validator(mode="before")
    @classmethod
    def _choose_expert(cls, values: Any) -> Any:
        """The automatic experts have no setting, so settings are a polynomial's."""
        if values.get("expert_settings") and values.get("expert", "auto") == "auto":
            return {**values, "expert": "PolynomialRegressor"}
        return values

    @model_validator(mode="after")
    def _check_algorithms(self) -> Self:
        if self.parameters:
            msg = "parameters has no effect; use expert_settings or clusterer_settings."
            raise ValueError(msg)
        if self.expert != "auto":
            _check(RegressorFactory(), "expert", self.expert, self.expert_settings)
        for name in ("input_names", "output_names"):
            if self.expert_settings.get(name):
                msg = f"{name} is a setting of the mixture, not of its experts."
                raise ValueError(msg)
        settings = self.clusterer_settings
        if self.clusterer is not None:
            _check(ClustererFactory(), "clusterer", self.clusterer, settings)
        elif settings:
            msg = "clusterer_settings needs a clusterer, such as 'PCM'."
            raise ValueError(msg)
        count = settings.get("n_clusters", self.n_clusters)
        if self.n_clusters not in {"auto", count}:
            msg = (
                f"n_clusters is {self.n_clusters}, but {count} in clusterer_settings; "
                "give it once."
            )
            raise ValueError(msg)
        return self


def _check(
    factory: BaseFactory, role: str, name: str, settings: dict[str, Any]
) -> None:
    """Refuse an unknown algorithm or wrong settings, before anything is trained."""
    if not factory.is_available(name):
        msg = f"There is no {role} named {name!r}. {suggest(name, factory.class_names)}"
        raise ValueError(msg)
    factory.get_class(name).Settings(**settings)

"""The sections of a study file."""

from __future__ import annotations

from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from gemseo_clustering.data.tables.options import TableOptions


class Section(BaseModel, extra="forbid", use_attribute_docstrings=True):
    """A mapping in a study file."""


class Choice(Section):
    """A class from one of GEMSEO's factories. Its name alone is enough."""

    name: str
    """The name in the factory."""

    settings: dict[str, Any] = {}
    """The settings, as GEMSEO names them."""

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class DisciplineSection(Choice):
    """A discipline, whose settings are the arguments of its constructor."""

    file: Path | None = None
    """The Python file that defines the name, as a discipline class or a function."""

    depends_on: list[Path] = []
    """The files that an external program reads for this discipline."""


class Variable(Section):
    """A design variable, with the arguments of ``DesignSpace.add_variable``."""

    size: int | None = Field(default=None, ge=1, le=10_000)
    """The number of components; by default, the length of the bounds or the value."""

    type: Literal["float", "integer"] = "float"
    lower_bound: float | list[float] = -inf
    upper_bound: float | list[float] = inf
    value: FiniteFloat | list[FiniteFloat] | None = None
    """The start of an optimisation; by default, the middle of the bounds."""


DesignSpaceSection = dict[str, Variable] | str
"""Variables by name, the name of a design space class, or a design space file."""


class TableSection(Section, TableOptions):
    """A table in a file. Its path alone is enough."""

    @model_validator(mode="before")
    @classmethod
    def _expand_path(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str | Path) else data


class SamplesSection(Section):
    """Tables, a design of experiments on disciplines, or both."""

    table: TableSection | list[TableSection] | None = None
    """One table, or several with the same variables."""

    doe: Choice | None = None
    """The DOE algorithm."""

    disciplines: list[str] = []
    """The names of the disciplines to simulate together; by default, all."""

    design_space: DesignSpaceSection | None = None
    """Where to sample; by default, the study's design space."""

    output_names: list[str] = []
    """The outputs to keep; by default, all."""

    mda: Choice = Choice(name="MDAChain")
    """How to solve the couplings of the disciplines."""

    @property
    def tables(self) -> list[TableSection]:
        """The tables, whether one or several were given."""
        return (
            self.table
            if isinstance(self.table, list)
            else [*filter(None, [self.table])]
        )

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if not (self.table or self.doe):
            raise ValueError("Give a table, a doe or both")
        if not self.doe and (others := self.model_fields_set - {"table", "doe"}):
            raise ValueError(f"{min(others)} goes with a doe, not with a table")
        return self


class ClusteringSection(Choice):
    """A clusterer."""

    name: str = "PCM"


class SurrogateSection(Choice):
    """A regressor."""

    name: str = "FuzzyMOERegressor"

    discipline: str | None = None
    """The name of the discipline that it stands in for."""

    samples: SamplesSection | None = None
    """The samples to learn from; by default, those of the study."""


class Constraint(Section):
    """A constraint, with the arguments of ``add_constraint``."""

    output_name: str

    constraint_type: Literal["ineq", "eq"]
    """Whether the output is at most the value, or equal to it."""

    value: FiniteFloat = 0

    positive: bool = False
    """Whether the output is at least the value, instead of at most."""


class RefinementSection(Section):
    """The true simulations that improve the optimum of the surrogates."""

    max_simulations: int | None = Field(default=None, ge=0, le=100_000)
    """Their largest number, after the DOE; by default, 15 for each design variable."""


class ProblemSection(Section):
    """What a scenario and a sub-scenario have in common."""

    formulation: Choice = Choice(name="MDF")
    constraints: list[Constraint] = []
    optimizer: Choice = Choice(name="SLSQP")

    differentiation_method: Literal["user", "finite_differences"] = "user"
    """Whether to use the disciplines' derivatives, or approximate the whole."""

    differentiation_step: float | None = Field(default=None, gt=0, lt=0.5)
    """The step of finite differences, as a share of the range of each variable.

    By default, it is chosen from the precision of the outputs.
    """


class SubScenarioSection(ProblemSection):
    """An optimisation of some variables, at each design of the scenario above it."""

    disciplines: list[str] = Field(min_length=1)
    """The names of its disciplines. A surrogate of one takes its place."""

    design_variables: list[str] = Field(min_length=1)
    """The variables of the study's design space that it alone optimises."""

    objective_name: str
    maximize_objective: bool = False


class ScenarioSection(ProblemSection):
    """An optimisation of the disciplines, with the surrogates in their places."""

    objective_name: str | Annotated[list[str], Field(min_length=1)]
    """The objective. Several, or one with several components, give a Pareto front."""

    maximize_objective: bool | list[bool] = False
    """Whether to maximise: one answer, or one for each objective of a list."""

    sub_scenarios: list[SubScenarioSection] = []
    """The lower level. With one, the defaults are BiLevel and finite differences."""

    refinement: RefinementSection = RefinementSection()

    @model_validator(mode="before")
    @classmethod
    def _default_to_two_levels(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("sub_scenarios"):
            return {
                "formulation": "BiLevel",
                "differentiation_method": "finite_differences",
            } | data
        return data

    @property
    def objective_names(self) -> list[str]:
        """The objectives, whether one or several were given."""
        names = self.objective_name
        return [names] if isinstance(names, str) else names


class SimulationsSection(Section):
    """Where the simulations run, and for how long."""

    n_processes: int = Field(default=1, ge=1, le=1024)
    """The number of simultaneous simulations on this machine."""

    timeout: FiniteFloat | None = Field(default=None, gt=0)
    """The seconds after which a simulation is killed and counts as a failure."""

    scheduler: str | None = Field(default=None, min_length=1)
    """The address of a Dask scheduler, whose cluster then runs the simulations."""


class StudyFile(Section):
    """A study: sample, cluster, fit, optimise."""

    version: Literal[1] = 1
    """The version of the file format."""

    title: str = ""
    """The title of the report."""

    output: Path | None = None
    """The results folder; by default, a new one beside the study file."""

    disciplines: list[DisciplineSection] = []
    design_space: DesignSpaceSection | None = None
    samples: SamplesSection | None = None
    clustering: ClusteringSection | None = None
    surrogates: list[SurrogateSection] = []
    scenario: ScenarioSection | None = None
    simulations: SimulationsSection = SimulationsSection()

    @model_validator(mode="before")
    @classmethod
    def _keep_bare_sections(cls, data: Any) -> Any:
        """Give its default settings to a section that is named but left empty."""
        if not isinstance(data, dict):
            return data
        bare = {"samples", "clustering", "scenario", "simulations"}
        return {k: {} if k in bare and v is None else v for k, v in data.items()}

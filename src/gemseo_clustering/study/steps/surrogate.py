"""The surrogate step of a study: fit a regressor, and validate it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.algos.parameter_space import ParameterSpace
from gemseo.mlearning.regression.algos.base_fce import BaseFCERegressor
from gemseo.mlearning.regression.algos.factory import RegressorFactory
from gemseo.uncertainty.distributions.factory import DistributionFactory

from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS
from gemseo_clustering.plots import plot_regimes
from gemseo_clustering.study.config.algorithm_names import (
    check_choice,
    check_transformer_keys,
    find_seed,
)
from gemseo_clustering.study.errors import StudyError, check_names, describe_exception
from gemseo_clustering.study.optimization.surrogate import Surrogate
from gemseo_clustering.study.output.descriptions import summarize_regimes
from gemseo_clustering.study.output.figures import plot_validation
from gemseo_clustering.study.output.predicted_columns import predict_rows
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.output.validation import summarize_validation
from gemseo_clustering.study.progress import (
    LOGGER,
    collect_warnings,
    create_bar,
    silence,
)
from gemseo_clustering.study.samples import (
    SampleTable,
    Variables,
    add_columns,
    join_variables,
    to_columns,
)
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.core.discipline import Discipline
    from gemseo.mlearning.regression.algos.base_regressor import BaseRegressor

    from gemseo_clustering.study.config.sections import SurrogateSection
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.steps.sampling import SampleSource

_N_FOLDS = 5

_ENOUGH_HELD_OUT = 200
"""The number of held-out samples after which more folds are not worth their fits."""

_FOLD_SEED = 0

_UNIFORM = "OTUniformDistribution"

_N_TRIAL_SAMPLES = 16
"""The number of samples of the first fit that checks a regressor."""


class SurrogateStep:
    """A regressor to fit and validate; creating the step checks its settings."""

    def __init__(
        self,
        section: SurrogateSection,
        source: SampleSource,
        replaced: LoadedDiscipline | None,
        name: str,
    ) -> None:
        """Check a surrogate.

        Args:
            section: Its section of the study.
            source: The samples that it learns from.
            replaced: The discipline that it stands in for, if any.
            name: Its name in the results.
        """
        self._algorithm = section.name
        self._settings = check_choice("regressor", section)
        self._class = RegressorFactory().get_class(section.name)
        is_expansion = issubclass(self._class, BaseFCERegressor)
        if is_expansion and not DistributionFactory().is_available(_UNIFORM):
            text = 'This needs openturns, as pip install "gemseo[all]" brings it.'
            raise StudyError(text, "name")
        self.source, self.replaced, self.name = source, replaced, name
        self.has_chosen_inputs = bool(self._settings.get("input_names"))

        discipline = replaced.discipline if replaced else None
        preview = source.preview()
        self.text_names = preview.text_names
        self.output_names = self._choose_names("output", discipline, [])
        self.input_names = self._choose_names("input", discipline, self.output_names)
        self._groups = dict.fromkeys(self.input_names, INPUTS)
        self._groups |= dict.fromkeys(self.output_names, OUTPUTS)
        check_transformer_keys(self._settings, [*self._groups, INPUTS, OUTPUTS])
        preview = preview.encode(self._groups)
        self._try_fit(preview)
        self._centres = {
            name: np.nanmean(preview.variables[name], axis=0)
            for name in self.input_names
        }

    def check_for_scenario(self, others: Sequence[SurrogateStep]) -> None:
        """Check that the surrogate can be in a scenario, beside some others."""
        if texts := {*self.text_names} & {*self.input_names}:
            raise StudyError(
                f"A scenario cannot vary the category {min(texts)!r}. Keep the "
                "rows of one category, and leave it out of the input_names."
            )
        for other in others:
            if shared := {*self.output_names} & {*other.output_names}:
                raise StudyError(
                    f"The surrogate {other.name} also gives {min(shared)!r}: share "
                    "the outputs out with the setting output_names."
                )

    def run(self, samples: SampleTable) -> StepResult:
        """Fit the regressor on the samples that have no missing value."""
        with collect_warnings() as notices:
            samples = samples.encode(self._groups)
        rows = samples.find_complete_rows(self._groups)
        LOGGER.info("Fitting %s to %s samples", self._algorithm, f"{len(rows):,}")
        folds = self._choose_folds(samples, rows)
        with create_bar(1 + len(folds)) as bar:
            # The summary says in the study's own counts what the mixture would log.
            is_ours = issubclass(self._class, FuzzyMOERegressor)
            with collect_warnings() as raised, silence() if is_ours else nullcontext():
                model, learnt = self._fit_with_failures(samples, rows)
            bar.update()
            predictions = []
            for fold in folds:
                others = np.delete(rows, fold)
                with silence():
                    fold_model = self._fit(samples, others, self._settings)
                inputs = {n: samples.variables[n][rows[fold]] for n in self.input_names}
                predictions.append(predict_rows(fold_model, join_variables(inputs)))
                bar.update()

        rejected = learnt[np.array(getattr(model, "rejected_samples", []), dtype=int)]
        rejected = np.intersect1d(rejected, rows)
        samples.rejected.update(rejected.tolist())
        self._fitted = model, samples, learnt
        held_out = rows[np.concatenate(folds)]
        is_rejected = np.isin(held_out, rejected)
        observed = to_columns(
            {name: samples.variables[name][held_out] for name in self.output_names}
        )
        names = [name for name in predictions[0] if name != "failure_probability"]
        predicted = {n: np.concatenate([p[n] for p in predictions]) for n in names}
        scores = summarize_validation(observed, predicted, is_rejected)
        summary: dict[str, Any] = {
            "name": self.name,
            "algorithm": self._algorithm,
            "settings": self._settings,
            "seed": find_seed(self._settings),
            "n_samples": len(rows),
            "categories": samples.categories,
            "n_regimes": getattr(model, "n_clusters", None),
            "rejected_rows": (rejected + 1).tolist(),
            "n_incomplete": len(samples) - len(rows),
            "validation": {"seed": _FOLD_SEED} | scores,
            "regimes": [],
            "warnings": notices + raised,
        }
        validation = {"row": held_out + 1, "rejected": is_rejected} | predicted
        tables = {f"validation_{self.name}": add_columns(observed, validation)}
        if len(rejected):
            tables[f"rejected_{self.name}"] = samples.select(rejected)
        figure = plot_validation(observed, predicted, is_rejected, scores["errors"])
        figures = {"Held-out samples: predicted against observed": figure}
        if isinstance(model, FuzzyMOERegressor):
            figures["The learning samples by regime"] = plot_regimes(model)
            summary["regimes"] = summarize_regimes(model)
            asked = self._settings.get("n_clusters", "auto")
            if asked != "auto" and model.n_clusters < asked:
                summary["warnings"].append(
                    f"The samples are too few for {asked} regimes."
                )
        return StepResult(summary, tables, {f"surrogate_{self.name}": model}, figures)

    def find_defaults(self, space: DesignSpace) -> Variables:
        """Return the value of each input where nothing in the scenario sets it."""
        given = space.get_current_value(as_dict=True)
        if self.replaced:
            given = {**self.replaced.discipline.io.input_grammar.defaults} | given
        return {
            name: np.ravel(given.get(name, centre)).real.astype(float)
            for name, centre in self._centres.items()
        }

    def create_surrogate(
        self, space: DesignSpace, needed: Collection[str]
    ) -> Surrogate:
        """Return the fitted regressor with its samples, for a scenario.

        Args:
            space: The design space of the study.
            needed: The variables of the scenario; refits may leave the others out.
        """
        model, samples, learnt = self._fitted
        settings = self._settings.copy()
        names = [name for name in self.output_names if name in needed]
        if "transformer" in settings or not names:
            names = self.output_names
        settings["output_names"] = names
        inputs = join_variables({n: samples.variables[n] for n in self.input_names})
        outputs = {name: samples.variables[name].copy() for name in names}
        is_kept = np.isfinite(inputs).all(axis=1)
        markers = {}
        if isinstance(model, FuzzyMOERegressor):
            settings["reject_outliers"] = False
            is_kept[
                learnt[np.setdiff1d(model.rejected_samples, model.failed_samples)]
            ] = False
            is_marker = model.rejected_values[model.failed_samples]
            for name, values in outputs.items():
                marked = is_marker[:, model.output_columns.positions[name]]
                levels, counts = np.unique(
                    values[learnt[model.failed_samples]][marked], return_counts=True
                )
                # A lone value is an outlier of a sample that failed in another output.
                markers[name] = levels[np.isfinite(levels) & (counts > 1)]
                values[np.isin(values, markers[name])] = np.nan

        def fit(variables: Variables) -> BaseRegressor:
            table = SampleTable(variables, {}, {})
            return self._fit(table, np.arange(len(table)), settings)

        return Surrogate(
            self.name,
            repr([self._algorithm, self._settings]),
            model,
            fit,
            self.find_defaults(space),
            inputs[is_kept],
            {name: values[is_kept] for name, values in outputs.items()},
            markers,
        )

    def _fit_with_failures(
        self, samples: SampleTable, rows: np.ndarray
    ) -> tuple[BaseRegressor, np.ndarray]:
        """Fit some rows, with the failed ones if the regressor learns from those."""
        if issubclass(self._class, FuzzyMOERegressor):
            rows = samples.find_complete_rows(self.input_names)
        return self._fit(samples, rows, self._settings), rows

    def _choose_folds(self, samples: SampleTable, rows: np.ndarray) -> list[np.ndarray]:
        """Return the folds to hold out in turn: all five, or fewer with many samples.

        The copies of a sample go together, or else each would give the others away.
        """
        inputs = np.column_stack([samples.variables[n][rows] for n in self.input_names])
        _, first, copies = np.unique(inputs, True, True, axis=0)
        if len(first) < _N_FOLDS:
            raise StudyError(
                f"A surrogate needs {_N_FOLDS} samples; there are {len(first)}."
            )
        order = np.random.default_rng(_FOLD_SEED).permutation(np.sort(first))
        parts = np.array_split(order, _N_FOLDS)
        folds = [np.flatnonzero(np.isin(first[copies], part)) for part in parts]
        return folds[: int(np.ceil(_ENOUGH_HELD_OUT / len(parts[0])))]

    def _choose_names(
        self, role: str, discipline: Discipline | None, taken: list[str]
    ) -> list[str]:
        """Check the inputs or the outputs, or find them if they are not given."""
        key = f"{role}_names"
        groups = self.source.groups
        if role == "input":
            groups = groups | dict.fromkeys(self.text_names, INPUTS)
        names = candidates = [name for name in groups if name not in taken]
        if discipline:
            grammar = getattr(discipline.io, f"{role}_grammar")
            names = candidates = [name for name in candidates if name in grammar]
        elif role == "output":
            names = [name for name in candidates if groups[name] == OUTPUTS]
        else:
            names = [name for name in candidates if groups[name] != OUTPUTS]

        given = list(self._settings.get(key, ()))
        check_names(given, candidates, role, "settings", key)
        if not given and not names:
            cause = f"no {role} of {discipline.name}" if discipline else f"no {role}s"
            raise StudyError(f"The samples name {cause}: set {key}.", "settings")
        self._settings[key] = given or names
        return given or names

    def _try_fit(self, preview: SampleTable) -> None:
        """Refuse a regressor that is sure to fail, before anything is simulated.

        A fit to a few samples is enough to accept it. It is refused only if it fails
        with as many samples as the smallest fit of the validation will have.
        """
        rows = preview.find_complete_rows(self._groups)
        n_learnt = len(rows) - len(self._choose_folds(preview, rows)[0])
        rows = np.random.default_rng(_FOLD_SEED).permutation(rows)[:n_learnt]
        settings = self._settings.copy()
        if "transformer" in settings:
            # The sizes of the outputs are not known yet.
            settings["transformer"] = {
                key: transformer
                for key, transformer in settings["transformer"].items()
                if key == INPUTS or key in self.input_names
            }
        size = _N_TRIAL_SAMPLES
        while True:
            try:
                with silence():
                    self._fit(preview, rows[:size], settings)
                return
            except Exception as error:
                if size >= n_learnt:
                    raise StudyError(
                        f"{self._algorithm} cannot learn from the {n_learnt:,} samples "
                        "that remain while a fifth is held out. "
                        + describe_exception(error)
                    ) from error
            size *= 4

    def _fit(
        self, samples: SampleTable, rows: np.ndarray, settings: dict[str, Any]
    ) -> BaseRegressor:
        groups = {
            n: group for n, group in self._groups.items() if n in samples.variables
        }
        dataset = samples.to_dataset(groups, rows)
        transformer = dict(self._class.DEFAULT_TRANSFORMER)
        if issubclass(self._class, BaseFCERegressor):
            # A chaos expansion scales its inputs itself, from their distributions.
            inputs = {name: samples.variables[name][rows] for name in self.input_names}
            dataset.misc["input_space"] = _create_uniform_space(inputs)
            transformer.pop(INPUTS, None)
        model = self._class(dataset, **{"transformer": transformer} | settings)
        model.learn()
        return model


def _create_uniform_space(inputs: dict[str, np.ndarray]) -> ParameterSpace:
    """Return uniform distributions over the ranges of some variables."""
    space = ParameterSpace()
    for name, values in inputs.items():
        lower, upper = values.min(axis=0), values.max(axis=0)
        upper = np.where(upper > lower, upper, lower + np.maximum(abs(lower), 1))
        space.add_random_vector(name, _UNIFORM, minimum=[*lower], maximum=[*upper])
    return space

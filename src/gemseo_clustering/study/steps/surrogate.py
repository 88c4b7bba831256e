"""The surrogate step of a study: fit a regressor, and validate it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from gemseo.mlearning.regression.algos.factory import RegressorFactory

from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS
from gemseo_clustering.plots import plot_regimes
from gemseo_clustering.study.config.algorithm_names import (
    check_choice,
    check_transformer_keys,
    find_seed,
)
from gemseo_clustering.study.errors import StudyError, check_names
from gemseo_clustering.study.optimization.surrogates.surrogate import Surrogate
from gemseo_clustering.study.output.descriptions import summarize_regimes
from gemseo_clustering.study.output.figures import plot_validation
from gemseo_clustering.study.output.predicted_columns import predict_rows
from gemseo_clustering.study.output.reasons import group_reasons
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
from gemseo_clustering.study.steps.folds import FOLD_SEED, N_FOLDS, choose_folds
from gemseo_clustering.study.steps.regressor import RegressorFitter
from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from gemseo.algos.design_space import DesignSpace
    from gemseo.core.discipline import Discipline

    from gemseo_clustering.study.config.sections import SurrogateSection
    from gemseo_clustering.study.simulation.disciplines import LoadedDiscipline
    from gemseo_clustering.study.steps.sampling import SampleSource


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
        self.source, self.replaced, self.name = source, replaced, name
        self.has_chosen_inputs = bool(self._settings.get("input_names"))

        discipline = replaced.discipline if replaced else None
        preview = source.preview()
        self.text_names = preview.text_names
        self.output_names = self._choose_names("output", discipline, [])
        self.input_names = self._choose_names("input", discipline, self.output_names)
        regressor_class = RegressorFactory().get_class(section.name)
        self._is_mixture = issubclass(regressor_class, FuzzyMOERegressor)
        self._fitter = RegressorFitter(regressor_class, self._settings)
        self._groups = self._fitter.groups
        check_transformer_keys(self._settings, [*self._groups, INPUTS, OUTPUTS])
        preview = preview.encode(self._groups)
        self._fitter.check(preview)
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

    def is_starved(self, samples: SampleTable) -> bool:
        """Tell whether failed simulations have left too few samples to fit."""
        outputs = join_variables({n: samples.variables[n] for n in self.output_names})
        return np.isfinite(outputs).all(axis=1).sum() < N_FOLDS

    def run(self, samples: SampleTable) -> StepResult:
        """Fit the regressor on the samples that have no missing value."""
        with collect_warnings() as notices:
            samples = samples.encode(self._groups)
        rows = samples.find_complete_rows(self._groups)
        LOGGER.info("Fitting %s to %s samples", self._algorithm, f"{len(rows):,}")
        folds = choose_folds(samples, rows, self.input_names)
        learnt, is_ours = rows, self._is_mixture
        if is_ours:
            # It also learns where the simulations fail.
            learnt = samples.find_complete_rows(self.input_names)
        with create_bar(1 + len(folds)) as bar:
            # The summary says in the study's own counts what the mixture would log.
            with collect_warnings() as raised, silence() if is_ours else nullcontext():
                model = self._fitter.fit(samples, learnt)
            bar.update()
            predictions = []
            for fold in folds:
                others = np.delete(rows, fold)
                with silence():
                    fold_model = self._fitter.fit(samples, others)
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
            "unread_categories": [n for n in self.text_names if n not in self._groups],
            "n_regimes": getattr(model, "n_clusters", None),
            "rejected_rows": (rejected + 1).tolist(),
            "n_incomplete": len(samples) - len(rows),
            "validation": {"seed": FOLD_SEED} | scores,
            "regimes": [],
            "warnings": [*notices, *group_reasons(dict(enumerate(raised)))],
        }
        validation = {"row": held_out + 1, "rejected": is_rejected} | predicted
        tables = {f"validation_{self.name}": add_columns(observed, validation)}
        if len(rejected):
            tables[f"rejected_{self.name}"] = samples.select(rejected)
        figure = plot_validation(observed, predicted, is_rejected, scores["errors"])
        figures = {"Held-out samples: predicted against observed": figure}
        if isinstance(model, FuzzyMOERegressor):
            if model.n_clusters > 1 or len(rejected):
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
        names = [name for name in self.output_names if name in needed]
        if "transformer" in self._settings or not names:
            names = self.output_names
        fitter = self._fitter.vary(output_names=names)
        inputs = join_variables({n: samples.variables[n] for n in self.input_names})
        outputs = {name: samples.variables[name].copy() for name in names}
        is_kept = np.isfinite(inputs).all(axis=1)
        markers = {}
        if isinstance(model, FuzzyMOERegressor):
            fitter = fitter.vary(reject_outliers=False)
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

        return Surrogate(
            self.name,
            repr([self._algorithm, self._settings]),
            model,
            fitter.fit_variables,
            self.find_defaults(space),
            np.hstack(
                [
                    space.get_lower_bound(name) if name in space else centre + np.inf
                    for name, centre in self._centres.items()
                ]
            ),
            inputs[is_kept],
            {name: values[is_kept] for name, values in outputs.items()},
            markers,
        )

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

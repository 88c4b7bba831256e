"""The clustering step of a study."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gemseo_clustering import create_clustering
from gemseo_clustering.clusterers.robust_scaler import RobustScaler
from gemseo_clustering.data.tables.cells import INPUTS, OUTPUTS, PARAMETERS
from gemseo_clustering.plots import plot_clusters, plot_scores
from gemseo_clustering.quality.adapter import adapt
from gemseo_clustering.study.config.algorithm_names import (
    check_choice,
    check_transformer_keys,
    find_seed,
    find_settings,
)
from gemseo_clustering.study.errors import StudyError, check_name, check_names
from gemseo_clustering.study.output.descriptions import summarize_clusters
from gemseo_clustering.study.output.predicted_columns import label_table
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER, collect_warnings
from gemseo_clustering.study.samples import add_columns, to_columns

if TYPE_CHECKING:
    from gemseo_clustering.study.config.sections import ClusteringSection
    from gemseo_clustering.study.samples import SampleTable
    from gemseo_clustering.study.steps.sampling import SampleSource

_DEFAULT_TRANSFORMER = {PARAMETERS: "RobustScaler"}

_MIN_JAX_VALUES = 10**8
"""The size of the data from which a single fit repays JAX's import and compilation."""


class ClusteringStep:
    """A clusterer to fit; creating the step checks its settings."""

    def __init__(self, section: ClusteringSection, source: SampleSource) -> None:
        self._name = section.name
        given = section.settings.get("transformer")
        is_bare = isinstance(given, str | list | tuple)
        if is_bare:
            keyed = section.settings | {"transformer": {PARAMETERS: given}}
            section = section.model_copy(update={"settings": keyed})
        self._settings = settings = check_choice("clusterer", section)
        self.source = source

        names = list(settings.pop("var_names", ()))
        check_names(names, source.groups, "variable", "settings", "var_names")
        if weight_name := settings.get("weight_name"):
            check_name(
                weight_name, source.groups, "variable", "settings", "weight_name"
            )
        names = [name for name in names or source.groups if name != weight_name]
        self._groups = {name: source.groups[name] for name in names}

        # GEMSEO's own clusterers apply no transformer to a single variable.
        fields = find_settings("clusterer", self._name).model_fields
        self._has_backend = "backend" in fields
        self._is_ours = is_ours = "n_clusters_range" in fields
        if is_bare or not settings.keys() & {"transformer", "scaling"}:
            # The one group that all clusterers transform when they predict.
            self._groups = dict.fromkeys(names, PARAMETERS)
            settings.setdefault("transformer", dict(_DEFAULT_TRANSFORMER))
        elif is_ours and not given:
            settings.setdefault("scaling", "none")
        keys = [*self._groups.values(), *(names if is_ours else ())]
        check_transformer_keys(settings, keys)
        if weight_name:
            self._groups[weight_name] = "weights"

        if not settings.keys() & {"n_clusters", "initial_centroids"}:
            if not is_ours:
                text = f"{self._name} cannot choose the number of clusters: give it."
                raise StudyError(text, "settings", "n_clusters")
            settings["n_clusters"] = "auto"
        count = settings.get("n_clusters")
        if count == "auto":
            default = fields["n_clusters_range"].default
            count, _ = settings.get("n_clusters_range", default)
        if isinstance(count, int) and count > source.n_samples:
            text = f"There are only {source.n_samples:,} samples."
            raise StudyError(text, "settings", "n_clusters")

    def run(self, samples: SampleTable) -> StepResult:
        """Cluster the samples that have no missing value."""
        rows = samples.find_complete_rows(self._groups)
        LOGGER.info("Clustering %s samples with %s", f"{len(rows):,}", self._name)
        dataset = samples.to_dataset(self._groups, rows)
        settings = self._settings
        if self._has_backend and dataset.size < _MIN_JAX_VALUES:
            settings = {"backend": "numpy", **settings}
        if self._is_ours:
            # Their warnings then give the rows that the results give.
            is_whole = len(rows) == len(samples)
            dataset.index = range(1, len(rows) + 1) if is_whole else rows + 1
        if settings.get("transformer") == _DEFAULT_TRANSFORMER:
            # To find it by name, GEMSEO's factory would import scikit-learn.
            settings = settings | {"transformer": {PARAMETERS: RobustScaler()}}
        with collect_warnings() as warnings:
            model = create_clustering(self._name, dataset, **settings)
            model.learn()

        view, groups = adapt(model), self.source.groups
        outputs = [name for name in view.column_names if self._is_output(name)]
        inputs = {n: v for n, v in samples.variables.items() if groups[n] == INPUTS}
        # What the outputs have set apart is also told in the inputs that lead there.
        causes = {n: v[rows] for n, v in to_columns(inputs).items()} if outputs else {}
        causes = {n: v for n, v in causes.items() if np.isfinite(v).all()}
        description = summarize_clusters(view, rows, causes)
        counts = {
            key: np.array([cluster[key] for cluster in description["clusters"]])
            for key in ("cluster", "size", "outliers")
            if key in description["clusters"][0]
        }
        summary = {
            "algorithm": self._name,
            "settings": self._settings,
            "seed": find_seed(self._settings),
            "n_samples": len(rows),
            "n_incomplete": len(samples) - len(rows),
            "n_outliers": int(sum(counts["outliers"]))
            if "outliers" in counts
            else None,
            "converged": view.converged,
            "warnings": warnings,
            "outputs": outputs,
        }
        figures = {"The samples by cluster": plot_clusters(model)}
        if view.scores:
            figures["The score of each number of clusters"] = plot_scores(model)
        centroids = dict(zip(view.column_names, view.centroids.T, strict=True))
        return StepResult(
            summary | description,
            {"centroids": add_columns(centroids, counts)},
            {"clustering": model},
            figures,
            {"labels": label_table(view, samples.columns, rows)},
        )

    def _is_output(self, column: str) -> bool:
        groups = self.source.groups
        return groups.get(column, groups.get(column.rpartition("[")[0])) == OUTPUTS

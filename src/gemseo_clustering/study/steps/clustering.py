"""The clustering step of a study."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering import create_clustering
from gemseo_clustering.data.tables.cells import PARAMETERS
from gemseo_clustering.plots import plot_clusters, plot_scores
from gemseo_clustering.quality.adapter import adapt
from gemseo_clustering.study.config.algorithm_names import (
    check_choice,
    check_transformer_keys,
    find_seed,
    list_settings,
)
from gemseo_clustering.study.errors import StudyError, check_name, check_names
from gemseo_clustering.study.output.predicted_columns import fill_columns, label_rows
from gemseo_clustering.study.output.step_result import StepResult
from gemseo_clustering.study.progress import LOGGER
from gemseo_clustering.study.samples import TableColumns, add_columns

if TYPE_CHECKING:
    from gemseo_clustering.study.config.sections import ClusteringSection
    from gemseo_clustering.study.samples import SampleTable
    from gemseo_clustering.study.steps.sampling import SampleSource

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
        fields = list_settings("clusterer")[self._name].model_fields
        is_ours = "n_clusters_range" in fields
        if is_bare or not settings.keys() & {"transformer", "scaling"}:
            # The one group that all clusterers transform when they predict.
            self._groups = dict.fromkeys(names, PARAMETERS)
            settings.setdefault("transformer", {PARAMETERS: "RobustScaler"})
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
        has_backend = "backend" in list_settings("clusterer")[self._name].model_fields
        if has_backend and dataset.size < _MIN_JAX_VALUES:
            settings = {"backend": "numpy", **settings}
        model = create_clustering(self._name, dataset, **settings)
        model.learn()

        view = adapt(model)
        flags = view.find_outliers()
        has_outliers = flags is not None
        outliers = np.zeros(len(rows), dtype=bool) if flags is None else flags
        sizes = np.bincount(view.labels)
        counts = {"cluster": np.arange(len(sizes)), "size": sizes}
        if has_outliers:
            counts["outliers"] = np.bincount(
                view.labels[outliers], minlength=len(sizes)
            )
        centroids = dict(zip(view.column_names, view.centroids.T, strict=True))
        summary = {
            "algorithm": self._name,
            "settings": self._settings,
            "seed": find_seed(self._settings),
            "n_samples": len(rows),
            "n_outliers": int(outliers.sum()) if has_outliers else None,
            "converged": view.converged,
            "clusters": [
                _get_row(counts, label) | {"centroid": _get_row(centroids, label)}
                for label in range(len(sizes))
            ],
        }
        # Drawn before the degrees are held, which lowers the peak of memory.
        figures = {"The samples by cluster": plot_clusters(model)}
        labels = fill_columns(
            partial(label_rows, view), view.learning_data, rows, len(samples)
        )
        tables = {
            "labels": add_columns(samples.columns, labels),
            "centroids": add_columns(centroids, counts),
        }
        if view.scores:
            figures["The score of each number of clusters"] = plot_scores(model)
        return StepResult(summary, tables, {"clustering": model}, figures)


def _get_row(columns: TableColumns, row: int) -> dict[str, Any]:
    """Return a row of a table."""
    return {name: column[row].item() for name, column in columns.items()}

"""Clusters and regimes in the user's variables, as the summary gives them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gemseo_clustering.description.clusters import describe_clusters
from gemseo_clustering.description.samples import LabelledSamples
from gemseo_clustering.plots.degrees import split_outliers

if TYPE_CHECKING:
    from gemseo_clustering.description.records import DecisionRule
    from gemseo_clustering.protocols import Clustering
    from gemseo_clustering.study.samples import TableColumns
    from gemseo_clustering.surrogate.fuzzy_moe import FuzzyMOERegressor

_MAX_DESCRIBED_OUTPUTS = 30
"""The number of outputs of a surrogate whose regimes are described."""


def summarize_rule(rule: DecisionRule) -> dict[str, Any]:
    """Return the text of a rule, and how true it is."""
    return {"text": str(rule), "precision": rule.precision, "recall": rule.recall}


def summarize_clusters(
    model: Clustering, rows: np.ndarray, inputs: TableColumns
) -> dict[str, Any]:
    """Return the size, the centroid, the ranges and the rule of each cluster.

    Args:
        model: The trained clusterer.
        rows: The position of each of its samples in the study's table.
        inputs: The inputs of these samples, if a rule in them is wanted as well.
    """
    description, centroids = describe_clusters(model), model.centroids.tolist()
    clusters = [
        {"cluster": cluster.label, "size": cluster.size}
        | ({} if cluster.n_outliers is None else {"outliers": cluster.n_outliers})
        | {
            "centroid": dict(zip(model.column_names, centroid, strict=True)),
            "ranges": cluster.ranges,
            "share": cluster.share,
            "typical_row": int(rows[cluster.representative]) + 1,
            "rule": summarize_rule(cluster.rule),
            "input_rule": None,
        }
        for cluster, centroid in zip(description.clusters, centroids, strict=True)
    ]
    if inputs:
        values, outliers = np.transpose([*inputs.values()]), split_outliers(model)[0]
        samples = LabelledSamples(values, [*inputs], model.labels, None, outliers)
        typical = np.array([cluster.representative for cluster in description.clusters])
        for item, other in zip(clusters, samples.describe(typical, rows), strict=True):
            item["input_rule"] = summarize_rule(other.rule)
    return {"clusters": clusters, "separation": description.separation}


def summarize_regimes(model: FuzzyMOERegressor) -> list[dict[str, Any]]:
    """Return the regimes of the outputs that have several; like ones come together."""
    point = model.input_data[0]
    groups: dict[str, dict[str, Any]] = {}
    names = model.output_columns.names
    names = [name for name in names if len(model.predict_weights(point, name)) > 1]
    for name in names[:_MAX_DESCRIBED_OUTPUTS]:
        description = model.describe(name)
        regimes = [
            {"regime": r.label, "share": r.share, "rule": summarize_rule(r.rule)}
            for r in description.clusters
        ]
        group = groups.setdefault(repr(regimes), {"regimes": regimes, "outputs": {}})
        group["outputs"][name] = " ".join(description.notes)
    return [*groups.values()]

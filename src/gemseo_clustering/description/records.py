"""What ``describe()`` returns. It prints as tables in a terminal and in a notebook."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html import escape
from math import inf

from pandas import DataFrame

from gemseo_clustering.data.categories import MARK
from gemseo_clustering.description.formatting import (
    format_error,
    format_exactly,
    format_html,
    format_ranges,
    format_share,
    format_text,
)

_MAX_PRINTED_VARIABLES = 10


@dataclass(frozen=True)
class Condition:
    """The condition ``lower < variable <= upper``; one bound may be infinite."""

    variable: str
    lower: float = -inf
    upper: float = inf

    def __str__(self) -> str:
        if match := re.fullmatch(rf"(.+?)\[{MARK}(.*)\]", self.variable):
            return f"{match[1]} {'is' if self.upper == inf else 'is not'} {match[2]}"
        lower, upper = format_exactly(self.lower), format_exactly(self.upper)
        if self.upper == inf:
            return f"{self.variable} > {lower}"
        if self.lower == -inf:
            return f"{self.variable} ≤ {upper}"
        return f"{lower} < {self.variable} ≤ {upper}"


@dataclass(frozen=True)
class DecisionRule:
    """A few conditions that single out a cluster, judged on the learning samples."""

    conditions: tuple[Condition, ...]

    precision: float
    """Of the samples that meet the conditions, the share that is in the cluster."""

    recall: float
    """Of the samples in the cluster, the share that meets the conditions."""

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions)) or "any sample"


@dataclass(frozen=True)
class Cluster:
    """One cluster, or one regime of a surrogate."""

    label: int

    size: int
    """The number of learning samples that have this label, outliers included."""

    share: float
    """The share of the learning samples, or of their weights if they have any."""

    n_outliers: int | None
    """How many of these samples are outliers, if the model flags any."""

    representative: int
    """The position, in the dataset, of the most typical sample."""

    typical_values: dict[str, float]
    """The value of each variable in that sample."""

    ranges: dict[str, tuple[float, float]]
    """The least and the greatest value of each variable, outliers left aside."""

    rule: DecisionRule


@dataclass(frozen=True, repr=False)
class Description:
    """What the clusters of a model are."""

    title: str
    clusters: tuple[Cluster, ...]

    separation: dict[str, float]
    """How well each variable separates the clusters, the best first.

    It is 1 if no two clusters overlap on the variable, and near 0 if all are alike.
    """

    notes: tuple[str, ...] = ()
    """What else to know about the result, in sentences."""

    errors: dict[str, float] = field(default_factory=dict)
    """For a surrogate, each output's validation error over its standard deviation."""

    noun: str = "cluster"
    """What the tables call a cluster."""

    def to_frame(self) -> DataFrame:
        """Return the sizes and the rules, with one row by cluster."""
        rows = {
            cluster.label: {
                "size": cluster.size,
                "share": cluster.share,
                "outliers": cluster.n_outliers,
                "representative": cluster.representative,
                "rule": str(cluster.rule),
                "precision": cluster.rule.precision,
                "recall": cluster.rule.recall,
            }
            for cluster in self.clusters
        }
        frame = DataFrame.from_dict(rows, orient="index").rename_axis(self.noun)
        return frame.dropna(axis=1, how="all")

    def format_tables(self) -> dict[str, DataFrame]:
        """Return the tables that are printed, by caption; their cells are text."""
        rules = self.to_frame()
        for name in ("share", "precision", "recall"):
            rules[name] = rules[name].map(format_share)
        tables = {
            f"The rule of each {self.noun}": rules.reset_index().astype(str),
            "The variables, by how well they separate": self._format_variables(),
        }
        if self.errors:
            tables["The validation error, over the standard deviation"] = DataFrame(
                [(name, format_error(error)) for name, error in self.errors.items()],
                columns=["output", "error"],
            )
        return tables

    def _format_variables(self) -> DataFrame:
        """Return the range of each cluster on the variables that separate best."""
        rows = [
            [
                name,
                f"{separation:.2f}",
                *format_ranges([cluster.ranges[name] for cluster in self.clusters]),
            ]
            for name, separation in [*self.separation.items()][:_MAX_PRINTED_VARIABLES]
        ]
        headers = [f"{self.noun} {cluster.label}" for cluster in self.clusters]
        if n_hidden := len(self.separation) - len(rows):
            rows.append([f"and {n_hidden} more", "", *[""] * len(headers)])
        return DataFrame(rows, columns=["variable", "separation", *headers])

    def __repr__(self) -> str:
        tables = [
            f"{caption}:\n{format_text(table)}"
            for caption, table in self.format_tables().items()
        ]
        return "\n\n".join(["\n".join([self.title, *self.notes]), *tables])

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{escape(self.title)}</b></p>"]
        parts += [f"<p>{escape(note)}</p>" for note in self.notes]
        for caption, table in self.format_tables().items():
            parts += [f"<p>{escape(caption)}:</p>", format_html(table)]
        return "\n".join(parts)

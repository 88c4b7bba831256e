"""The tables of the report, whose cells are text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from gemseo_clustering.description.formatting import (
    format_numbers,
    format_ranges,
    format_share,
)
from gemseo_clustering.study.output.reasons import group_reasons
from gemseo_clustering.study.output.verdict import has_low_coverage, is_poor
from gemseo_clustering.study.output.wording import (
    Summary,
    format_number,
    format_percent,
)

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from gemseo_clustering.study.samples import TableColumns

_MAX_EXCERPT_ROWS = 10

_OPERATOR = re.compile(" ([<>≤≥]) ")
"""Where a line must not break within a rule."""

_MAX_VARIABLES = 200
"""The number of variables by which the clusters are described."""


class Cell(NamedTuple):
    """A cell that is not a plain number."""

    text: str
    style: str = "words"
    """The class in the style sheet: ``words``, ``alert`` or both."""


Row = dict[str, str | Cell]
"""The cells of a row, by the heading of their column."""


def list_design(scenario: Summary, units: dict[str, str]) -> Iterator[Row]:
    """Give each component of the design, with its bounds."""
    sides = {bound["name"]: bound["side"] for bound in scenario["active_bounds"]}
    for variable, values in scenario["design"].items():
        for name, value in _name_components(variable, values).items():
            lower, upper = scenario["bounds"][name]
            yield {
                "Variable": _label(name, units),
                "Value": format_number(value),
                "Lower": format_number(lower),
                "Upper": format_number(upper),
                "Active bound": Cell(sides.get(name, "")),
            }


def list_outcome(scenario: Summary, units: dict[str, str]) -> Iterator[Row]:
    """Give the objective and the constraints, as predicted and as simulated."""
    results = {key: scenario[key.lower()] for key in ("Predicted", "True")}
    results = {key: result for key, result in results.items() if result}
    goal = "maximise" if scenario["maximize_objective"] else "minimise"
    yield {
        "Output": _label(scenario["objective_name"], units),
        "Goal": Cell(goal),
        **{key: format_number(result["objective"]) for key, result in results.items()},
    }
    for constraint in scenario["constraints"]:
        output, relation = constraint["output_name"], constraint["relation"]
        symbol = {"<=": "≤", ">=": "≥"}.get(relation, relation)
        components = _name_components(output, constraint["value"])
        for position, (name, value) in enumerate(components.items()):
            yield {
                "Output": _label(name, units),
                "Goal": Cell(f"{symbol} {format_number(constraint['limit'])}"),
                **{
                    key: format_number(result["constraints"][output][position])
                    for key, result in results.items()
                },
                "State": _judge_constraint(constraint, value),
            }


def list_families(front: Summary, units: dict[str, str]) -> Iterator[Row]:
    """Give the size, the rule and the objectives of each family of a front."""
    for family in front["families"]:
        row: Row = {"Family": str(family["cluster"]), "Designs": f"{family['size']:,}"}
        for name in front["ranges"]:
            row[f"Range of {_label(name, units).text}"] = format_ranges(
                [family["ranges"][name]]
            )[0]
        yield row | (
            _list_rule(family["rule"], "Rule") if front["families"][1:] else {}
        )


def list_representatives(front: Summary, units: dict[str, str]) -> Iterator[Row]:
    """Give the representative of each family in a column, and say if it is verified."""
    rows: dict[tuple[bool, str], Row] = {}
    for family in front["families"]:
        best, heading = family["representative"], f"Family {family['cluster']}"
        state = Cell("verified", "") if best["verified"] else Cell("predicted", "alert")
        cells: dict[tuple[bool, str], str | Cell] = {
            (False, "State"): state,
            (False, "Row of pareto.csv"): str(best["row"]),
        }
        values = best["objectives"].copy()
        for name, components in (best["design"] | best["constraints"]).items():
            values |= _name_components(name, components)
        cells |= {
            (True, _label(n, units).text): format_number(v) for n, v in values.items()
        }
        for key, cell in cells.items():
            rows.setdefault(key, {"Representative": Cell(key[1])})[heading] = cell
    yield from rows.values()


def list_reasons(failures: Summary) -> Iterator[Row]:
    """Give each reason for which samples failed, and where."""
    for number, item in enumerate(failures["reasons"], start=1):
        row: Row = {
            "Reason": str(number),
            "Message": Cell(item["reason"]),
            "Samples": f"{item['count']:,}",
            "First row": str(item["first_row"]),
        }
        yield row | (_list_rule(item["rule"], "Where") if item["rule"] else {})


def list_refinement_reasons(refinement: Summary) -> Iterator[Row]:
    """Give each reason for which the simulations of a refinement failed."""
    errors = {s["simulation"]: s["error"] for s in refinement["history"] if s["error"]}
    for reason, numbers in group_reasons(errors).items():
        yield {"Failure": Cell(reason), "Simulations": f"{len(numbers):,}"}


def list_clusters(clustering: Summary) -> Iterator[Row]:
    """Give the size and the rule of each cluster."""
    for cluster in clustering["clusters"]:
        yield {
            "Cluster": str(cluster["cluster"]),
            "Samples": f"{cluster['size']:,}",
            "Share": format_share(cluster["share"]),
            "Outliers": f"{cluster['outliers']:,}" if "outliers" in cluster else "",
            "Typical row": str(cluster["typical_row"]),
        } | _list_rule(cluster["rule"], "Rule")


def list_input_rules(clustering: Summary) -> Iterator[Row]:
    """Give the rule of each cluster in the inputs, if that is another one."""
    for cluster in clustering["clusters"]:
        if rule := cluster["input_rule"]:
            yield {"Cluster": str(cluster["cluster"])} | _list_rule(rule, "Rule")


def list_variables(
    clustering: Summary, clusters: list[Summary], units: dict[str, str]
) -> Iterator[Row]:
    """Give the centre and the range of some clusters on each variable."""
    for name, separation in [*clustering["separation"].items()][:_MAX_VARIABLES]:
        centres = format_numbers([cluster["centroid"][name] for cluster in clusters])
        ranges = format_ranges([cluster["ranges"][name] for cluster in clusters])
        row: Row = {"Variable": _label(name, units), "Separation": f"{separation:.2f}"}
        yield row | {
            f"Cluster {cluster['cluster']}": Cell(f"{centre}\n{span}", "stacked")
            for cluster, centre, span in zip(clusters, centres, ranges, strict=True)
        }


def list_regimes(group: Summary) -> Iterator[Row]:
    """Give the share and the rule of each regime."""
    for regime in group["regimes"]:
        yield {
            "Regime": str(regime["regime"]),
            "Share": format_share(regime["share"]),
        } | _list_rule(regime["rule"], "Rule")


def list_errors(surrogate: Summary, units: dict[str, str]) -> Iterator[Row]:
    """Give the validation of each output."""
    validation = surrogate["validation"]
    for name, error in validation["errors"].items():
        row: Row = {
            "Output": _label(name, units),
            "RMSE": format_number(float(f"{validation['rmse'][name]:.3g}")),
            "Error": Cell(format_percent(error), "alert" * is_poor(error)),
        }
        if validation["n_judged"] < validation["n_held_out"]:
            error = validation["errors_with_rejected"][name]
            row["With the rejected samples"] = format_percent(error)
        if name in validation["coverage"]:
            row["Within the 95% interval"] = Cell(
                f"{validation['coverage'][name]:.0%}",
                "alert" * has_low_coverage(validation, name),
            )
        yield row


def list_first_rows(table: TableColumns, outputs: Iterable[str]) -> Iterator[Row]:
    """Give the first rows of a table, with the outputs before the many inputs."""
    columns = {name: table[name] for name in ["row", *outputs, *table] if name in table}
    cells = (column[:_MAX_EXCERPT_ROWS].tolist() for column in columns.values())
    for row in zip(*cells, strict=True):
        yield dict(zip(columns, map(format_number, row), strict=True))


def _judge_constraint(constraint: Summary, value: float) -> Cell:
    excess = value - constraint["limit"]
    excess = {"<=": excess, ">=": -excess, "=": abs(excess)}[constraint["relation"]]
    if excess > constraint["tolerance"]:
        return Cell(f"violated by {format_number(excess)}", "words alert")
    return Cell("active" if -excess <= constraint["active_within"] else "satisfied")


def _list_rule(rule: Summary, heading: str) -> Row:
    return {
        heading: Cell(_OPERATOR.sub("\xa0\\1\xa0", rule["text"])),
        "Right": format_share(rule["precision"]),
        "Covered": format_share(rule["recall"]),
    }


def _label(name: str, units: dict[str, str]) -> Cell:
    return Cell(f"{name} ({units[name]})" if name in units else name)


def _name_components(name: str, values: list[float]) -> dict[str, float]:
    if len(values) == 1:
        return {name: values[0]}
    return {f"{name}[{position}]": value for position, value in enumerate(values)}

"""The summary of a study in words, for the terminal and the report."""

from __future__ import annotations

from typing import Any

from gemseo_clustering.spelling import enumerate_names

Summary = dict[str, Any]

_MAX_COLUMNS = 10
"""The number of columns that the terminal has room for."""


def format_summary(summary: Summary) -> str:
    """Return the few lines that the command prints."""
    lines = [line for part in summary["samples"] for line in describe_samples(part)]
    if clustering := summary.get("clustering"):
        rows = [
            row[:_MAX_COLUMNS] + ["..."] * (len(row) > _MAX_COLUMNS)
            for row in list_clusters(clustering)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += describe_clustering(clustering)
        lines += ["  " + "  ".join(map(str.rjust, row, widths)) for row in rows]
    for surrogate in summary["surrogates"]:
        lines += describe_surrogate(surrogate)
    if scenario := summary.get("scenario"):
        lines += describe_scenario(scenario)
    # A name from a table must not drive the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def format_number(value: Any) -> str:
    """Write a number, or a list of them, with the digits that a reader needs."""
    if isinstance(value, list):
        text = ", ".join(map(format_number, value))
        return f"[{text}]" if len(value) > 1 else text
    if isinstance(value, float):
        return f"{value:.5g}"
    return "nan" if value is None else str(value)


def describe_samples(samples: Summary) -> list[str]:
    """Say where some samples come from, and what was wrong with them."""
    n_samples, n_failed = samples["n_samples"], samples["n_failed"]
    if "doe" in samples:
        names = enumerate_names(samples["disciplines"])
        return [
            f"Samples: {n_samples:,} of {names} by {samples['doe']}; "
            f"{samples['n_reused']:,} reused, {n_failed:,} failed.",
            *_describe_reuse(samples),
        ]
    lines = [f"Samples: {n_samples:,} rows of {samples['table']}."]
    if n_failed:
        lines.append(f"  Rows with a missing value, set aside: {n_failed:,}.")
    if left_out := samples["left_out"]:
        names = enumerate_names(f"{name} ({why})" for name, why in left_out.items())
        lines.append(f"  Columns that are not variables: {names}.")
    if skipped := samples["skipped"]:
        lines.append(f"  Skipped: {enumerate_names(skipped)}.")
    if units := samples["units"]:
        names = enumerate_names(f"{name} in {unit}" for name, unit in units.items())
        lines.append(f"  Units: {names}.")
    return lines


def _describe_reuse(samples: Summary) -> list[str]:
    """Say which stored simulations were not reused or not tried again, and why."""
    lines = [f"  Stored samples not reused: {why}." for why in samples["not_reused"]]
    if n_skipped := samples["n_skipped"]:
        lines.append(
            f"  Failures not tried again: {n_skipped:,}. They failed twice in the same "
            "way, and so did one more try; --fresh simulates every point."
        )
    if edited := enumerate_names(samples["edited_files"]):
        lines.append(
            f"  Warning: {edited} changed during the run. The samples mix two "
            "versions and will not be reused: run the study again."
        )
    return lines


def describe_clustering(clustering: Summary) -> list[str]:
    """Give the numbers of clusters and of outliers."""
    text = (
        f"Clusters: {len(clustering['clusters'])} by {clustering['algorithm']}, "
        f"from {clustering['n_samples']:,} samples."
    )
    if clustering["n_outliers"] is not None:
        text += f" Outliers: {clustering['n_outliers']:,}."
    if clustering["converged"] is False:
        text += " The fit did not converge."
    return [text]


def list_clusters(clustering: Summary) -> list[list[str]]:
    """Return the table of the sizes and the centroids, under its header."""
    clusters = clustering["clusters"]
    counts = [key for key in clusters[0] if key != "centroid"]
    return [[*counts, *clusters[0]["centroid"]]] + [
        [f"{cluster[key]:,}" for key in counts]
        + [format_number(value) for value in cluster["centroid"].values()]
        for cluster in clusters
    ]


def describe_surrogate(surrogate: Summary) -> list[str]:
    """Give the rejected samples and the validation error of a surrogate."""
    name, algorithm = surrogate["name"], surrogate["algorithm"]
    text = f"Surrogate: {algorithm}" + f" for {name}" * (not name.startswith(algorithm))
    text += f", from {surrogate['n_samples']:,} samples."
    if surrogate["n_regimes"]:
        text += f" Regimes: {surrogate['n_regimes']}."
        text += f" Rejected: {len(surrogate['rejected_rows']):,}."

    errors = surrogate["validation"]["errors"]
    worst = max(errors, key=lambda name: errors[name] or 0)
    scope = f"{worst}, the worst of {len(errors)} outputs" if len(errors) > 1 else worst
    error = _format_share(errors[worst])
    return [text, f"  Validation error: {error} of the standard deviation of {scope}."]


def list_errors(surrogate: Summary) -> list[list[str]]:
    """Return the table of the validation errors, under its header."""
    validation = surrogate["validation"]
    columns = {"error": validation["errors"]}
    if surrogate["rejected_rows"]:
        columns["with the rejected samples"] = validation["errors_with_rejected"]
    return [["output", *columns]] + [
        [name, *(_format_share(errors[name]) for errors in columns.values())]
        for name in validation["errors"]
    ]


def describe_scenario(scenario: Summary) -> list[str]:
    """Give the optimum, and what the true disciplines make of it."""
    name = scenario["objective_name"]
    kind = "Optimum" if scenario["completed"] else "Best design before a failure"
    design = (f"{k} = {format_number(v)}" for k, v in scenario["design"].items())
    lines = [
        f"{kind}: {name} = {format_number(scenario['objective'])}, "
        f"{'feasible' if scenario['feasible'] else 'not feasible'}, "
        f"at {enumerate_names(design)}.",
        f"  {scenario['optimizer']} under {scenario['formulation']}, "
        f"{scenario['n_iterations']:,} iterations. {scenario['message']}".rstrip(),
    ]
    true = scenario["true"]
    if true and "error" in true:
        lines.append(f"  The true disciplines fail there: {true['error']}")
    elif true:
        gap = f"a gap of {format_number(true['gap'])}"
        if true["relative_gap"] is not None:
            gap += f" ({_format_share(abs(true['relative_gap']))})"
        violation = format_number(true["largest_violation"])
        state = (
            "feasible" if true["feasible"] else f"constraints exceeded by {violation}"
        )
        value = format_number(true["objective"])
        lines.append(f"  On the true disciplines: {name} = {value}, {gap}; {state}.")
    return lines


def _format_share(share: float | None) -> str:
    return "nan" if share is None else f"{100 * share:.3g}%"

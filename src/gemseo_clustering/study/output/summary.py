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
        lines = describe_scenario(scenario) + lines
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
    if "parts" in samples:
        return [line for part in samples["parts"] for line in describe_samples(part)]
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
    """Give the verdict on the first line, then how it was reached."""
    lines = [_state_verdict(scenario)]
    if (true := scenario["true"]) and true["gap"] is not None:
        predicted = format_number(scenario["predicted"]["objective"])
        lines.append(f"  The surrogates had predicted {predicted} there.")
    refinement = scenario["refinement"]
    if refinement and (n_simulations := refinement["n_simulations"]):
        lines.append(
            f"  Refinement: {n_simulations:,} of {refinement['max_simulations']:,} "
            f"simulations; {refinement['n_reused']:,} reused, "
            f"{refinement['n_failed']:,} failed."
            + " It converged."
            * refinement["converged"]
        )
    else:
        if true and (optimum := scenario["surrogate_optimum"]):
            text = _describe_design(scenario["objective_name"], optimum)
            lines.append(f"  The optimum of the surrogates, not simulated: {text}")
        failed = f", {scenario['n_failed']:,} failed" * bool(scenario["n_failed"])
        lines.append(
            f"  {scenario['optimizer']} under {scenario['formulation']}, "
            f"{scenario['n_iterations']:,} iterations{failed}. "
            + scenario["message"]
            * scenario["completed"]
        )
    return [line.rstrip() for line in lines] + [
        f"  Warning: {text}" for text in scenario["warnings"]
    ]


def _state_verdict(scenario: Summary) -> str:
    if (status := scenario["status"]) == "failed":
        return f"No valid design: every evaluation failed. {scenario['error']}"
    design = _describe_design(scenario["objective_name"], scenario)
    if status == "verified":
        return f"Verified design, feasible on the true model: {design}"
    if status == "unverified":
        return f"Unverified design, feasible as predicted but never simulated: {design}"
    broken = enumerate_names(
        f"{c['output_name']} {c['relation']} {format_number(c['limit'])} "
        f"by {format_number(c['violation'])}"
        for c in scenario["constraints"]
        if not c["satisfied"]
    )
    kind = "simulated" if scenario["true"] else "predicted"
    return f"No valid design: the best {kind} one violates {broken}. It has {design}"


def _describe_design(objective_name: str, result: Summary) -> str:
    design = (f"{k} = {format_number(v)}" for k, v in result["design"].items())
    objective = format_number(result["objective"])
    return f"{objective_name} = {objective}, at {enumerate_names(design)}."


def _format_share(share: float | None) -> str:
    return "nan" if share is None else f"{100 * share:.3g}%"

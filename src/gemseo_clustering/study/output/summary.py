"""The summary of a study in words, for the terminal and the report."""

from __future__ import annotations

from shutil import get_terminal_size

from gemseo_clustering.description.formatting import count, format_share
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.output.front_text import describe_families
from gemseo_clustering.study.output.verdict import describe_error, state_verdict
from gemseo_clustering.study.output.wording import (
    Summary,
    format_number,
    list_sources,
)

_MAX_VARIABLES = 60
"""The number of variables that the terminal lists; outputs are chosen first."""

_MAX_RULES = 12


def format_summary(summary: Summary) -> str:
    """Return the lines that the command prints."""
    lines = []
    if scenario := summary.get("scenario"):
        design = _describe_design(scenario["design"]) if scenario["design"] else ""
        lines += [state_verdict(scenario) + design, *_indent(describe_search(scenario))]
        if front := scenario.get("front"):
            lines += _indent(describe_families(front))
    for samples in summary["samples"]:
        for source in list_sources(samples):
            lines += _indent(describe_source(source), 1)
        reasons = samples["failures"]["reasons"] if samples["n_failed"] else []
        lines += [f"    {item['count']:,}: {item['reason']}" for item in reasons]
    if clustering := summary.get("clustering"):
        lines += _indent(describe_clustering(clustering), 1)
        lines += _indent(_tabulate_centroids(clustering))
        lines += _indent(_list_rules(clustering["clusters"], "cluster"))
    for surrogate in summary["surrogates"]:
        lines += _indent(describe_surrogate(surrogate), 1)
        for group in surrogate["regimes"][:1]:
            lines.append(f"  The regimes of {enumerate_names(group['outputs'])}:")
            lines += _indent(_indent(_list_rules(group["regimes"], "regime")))
    lines += [f"Warning: {text}" for text in summary["warnings"]]
    # A name from a table must not drive the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def describe_source(source: Summary) -> list[str]:
    """Say where some samples come from, and what was wrong with them."""
    n_samples, n_failed = source["n_samples"], source["n_failed"]
    if "doe" in source:
        names = enumerate_names(source["disciplines"])
        lines = [
            f"Samples: {n_samples:,} of {names} by {source['doe']}; "
            f"{source['n_reused']:,} reused, {n_failed:,} failed.",
            *(f"Stored samples not reused: {why}." for why in source["not_reused"]),
        ]
        if n_skipped := source["n_skipped"]:
            lines.append(
                f"Failures not tried again: {n_skipped:,}. They failed twice in the "
                "same way, and so did one more try; --fresh simulates every point."
            )
        return lines

    lines = [f"Samples: {count(n_samples, 'row')} of {source['table']}."]
    if left_out := source["left_out"]:
        names = enumerate_names(f"{name} ({why})" for name, why in left_out.items())
        lines.append(f"Columns that are not variables: {names}.")
    if skipped := source["skipped"]:
        lines.append(f"Skipped: {enumerate_names(skipped)}.")
    if units := source["units"]:
        names = enumerate_names(f"{name} in {unit}" for name, unit in units.items())
        lines.append(f"Units: {names}.")
    if n_failed:
        lines.append(f"Rows with a missing value: {n_failed:,}.")
    return lines


def describe_clustering(clustering: Summary) -> list[str]:
    """Give the numbers of clusters and of outliers."""
    text = (
        f"Clusters: {len(clustering['clusters'])} by {clustering['algorithm']}, "
        f"from {count(clustering['n_samples'], 'sample')}."
    )
    if clustering["n_outliers"] is not None:
        text += f" Outliers: {clustering['n_outliers']:,}."
    return [text, *_describe_set_aside(clustering)]


def describe_surrogate(surrogate: Summary) -> list[str]:
    """Give the samples that a surrogate learnt from, and its validation error."""
    name, algorithm = surrogate["name"], surrogate["algorithm"]
    n_rejected = len(surrogate["rejected_rows"])
    text = f"Surrogate: {algorithm}" + f" for {name}" * (not name.startswith(algorithm))
    text += f", from {count(surrogate['n_samples'] - n_rejected, 'sample')}."
    if surrogate["n_regimes"]:
        text += f" Regimes: {surrogate['n_regimes']}."
    lines = [text, *_describe_set_aside(surrogate)]
    if n_rejected:
        lines.append(f"Rejected as outliers or markers of failure: {n_rejected:,}.")
    for name, categories in surrogate["categories"].items():
        lines.append(f"The categories of {name}: {enumerate_names(categories)}.")
    error = describe_error(surrogate["validation"]["errors"])
    return [*lines, f"Validation error: {error}."]


def describe_search(scenario: Summary) -> list[str]:
    """Say how the design was reached."""
    lines = []
    if (true := scenario["true"]) and true["gap"] is not None:
        predicted = format_number(scenario["predicted"]["objective"])
        lines.append(f"The surrogates had predicted {predicted} for this design.")
    refinement = scenario["refinement"]
    if refinement and (n_simulations := refinement["n_simulations"]):
        lines.append(
            f"Refinement: {n_simulations:,} of {refinement['max_simulations']:,} "
            f"simulations; {refinement['n_reused']:,} reused, "
            f"{refinement['n_failed']:,} failed."
            + (" It converged." if refinement["converged"] else "")
        )
        return lines

    if true and (optimum := scenario["surrogate_optimum"]):
        lines.append(
            "The optimum of the surrogates, not simulated: "
            f"{scenario['objective_name']} = {format_number(optimum['objective'])}"
            + _describe_design(optimum["design"])
        )
    failed = f", {scenario['n_failed']:,} failed" * bool(scenario["n_failed"])
    solver = f" with {name}" if (name := scenario.get("sub_optimizer")) else ""
    message = scenario["message"] if scenario["completed"] else ""
    lines.append(
        f"{scenario['optimizer']}{solver} under {scenario['formulation']}, "
        f"{scenario['n_iterations']:,} iterations{failed}. {message}".rstrip()
    )
    return lines


def _describe_design(design: Summary) -> str:
    values = (f"{name} = {format_number(value)}" for name, value in design.items())
    return f", at {enumerate_names(values)}."


def _describe_set_aside(step: Summary) -> list[str]:
    """Count the samples that lack a value in the variables of one step."""
    n_incomplete = step["n_incomplete"]
    text = f"Samples with a missing value, set aside: {n_incomplete:,}."
    return [text] if n_incomplete else []


def _tabulate_centroids(clustering: Summary) -> list[str]:
    """Give a line to each variable, and fold the clusters to the terminal's width."""
    clusters = clustering["clusters"]
    ranked = dict.fromkeys([*clustering["outputs"], *clustering["separation"]])
    chosen = {*[*ranked][:_MAX_VARIABLES]}
    names = [name for name in clusters[0]["centroid"] if name in chosen]
    counts = [key for key in ("cluster", "size", "outliers") if key in clusters[0]]
    columns = [
        [f"{cluster[key]:,}" for key in counts]
        + [format_number(cluster["centroid"][name]) for name in names]
        for cluster in clusters
    ]
    labels = [*counts, *names]
    left = max(map(len, labels))
    width = 2 + max(len(cell) for column in columns for cell in column)
    step = max((get_terminal_size().columns - 2 - left) // width, 1)
    lines = [
        label.ljust(left) + "".join(cell.rjust(width) for cell in cells)
        for start in range(0, len(columns), step)
        for label, *cells in zip(labels, *columns[start : start + step], strict=True)
    ]
    if n_hidden := len(ranked) - len(names):
        lines.append(f"centroids.csv has {count(n_hidden, 'more variable')}.")
    return lines


def _list_rules(items: list[Summary], noun: str) -> list[str]:
    """Give the rule of each cluster or regime, if there are a few."""
    return [
        f"{noun.capitalize()} {item[noun]}: {item['rule']['text']} "
        f"({format_share(item['rule']['precision'])} right, "
        f"{format_share(item['rule']['recall'])} covered)"
        for item in items
        if 1 < len(items) <= _MAX_RULES
    ]


def _indent(lines: list[str], start: int = 0) -> list[str]:
    """Indent some lines, from one of them on."""
    return lines[:start] + [f"  {line}" for line in lines[start:]]

"""What a reader must know first: the result of a study, and the reasons to doubt it."""

from __future__ import annotations

from math import inf, sqrt

from gemseo_clustering.description.formatting import count
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.output.front_text import state_front
from gemseo_clustering.study.output.wording import (
    Summary,
    format_failure_rule,
    format_number,
    format_percent,
    list_sources,
)

POOR_ERROR = 0.25
"""The validation error, over the standard deviation, above which it draws a warning."""

_NOMINAL_COVERAGE = 0.95
_COVERAGE_MARGIN = 0.05
"""How far under its nominal value a coverage may be, beyond two standard errors."""


def state_verdict(scenario: Summary) -> str:
    """Say in one sentence what the design is worth, and give its objective."""
    if front := scenario.get("front"):
        return state_front(front)
    if (status := scenario["status"]) == "failed":
        cause = "every evaluation failed. " if scenario["n_iterations"] else ""
        return f"No valid design: {cause}{scenario['error']}"
    objective = f"{scenario['objective_name']} = {format_number(scenario['objective'])}"
    if status == "verified":
        return f"Verified design, feasible on the true model: {objective}"
    if status == "unverified":
        return (
            f"Unverified design, feasible as predicted but never simulated: {objective}"
        )
    broken = enumerate_names(
        f"{c['output_name']} {c['relation']} {format_number(c['limit'])} "
        f"by {format_number(c['violation'])}"
        for c in scenario["constraints"]
        if not c["satisfied"]
    )
    kind = "simulated" if scenario["true"] else "predicted"
    return f"No valid design: the best {kind} one violates {broken}. It has {objective}"


def list_findings(summary: Summary) -> list[str]:
    """Return a sentence for the result of each step, the most important first."""
    lines = []
    if scenario := summary.get("scenario"):
        lines.append(state_verdict(scenario).removesuffix(".") + ".")
    for surrogate in summary["surrogates"]:
        error = describe_error(surrogate["validation"]["errors"])
        lines.append(f"The error of the surrogate {surrogate['name']} is {error}.")
    if clustering := summary.get("clustering"):
        samples = count(clustering["n_samples"], "sample")
        text = (
            f"{samples} are split into {count(len(clustering['clusters']), 'cluster')}"
        )
        if n_outliers := clustering["n_outliers"]:
            text += f", with {count(n_outliers, 'outlier')}"
        lines.append(f"{text}.")
    n_samples = sum(samples["n_samples"] for samples in summary["samples"])
    return lines or [f"The study has {count(n_samples, 'sample')}."]


def describe_error(errors: dict[str, float | None]) -> str:
    """Give the largest validation error, and name its output."""
    worst = _rank_errors(errors)[0]
    scope = f"{worst}, the worst of {len(errors)} outputs" if len(errors) > 1 else worst
    return f"{format_percent(errors[worst])} of the standard deviation of {scope}"


def list_warnings(summary: Summary) -> list[str]:
    """Return every warning that bears on the result, from the last step back."""
    warnings = [*summary.get("scenario", {}).get("warnings", ())]
    text_names = [
        name
        for samples in summary["samples"]
        for source in list_sources(samples)
        for name, reason in source.get("left_out", {}).items()
        if reason == "text"
    ]
    for surrogate in summary["surrogates"]:
        warnings += _judge_surrogate(surrogate, text_names)
    warnings += summary.get("clustering", {}).get("warnings", ())
    for samples in summary["samples"]:
        warnings += _judge_samples(samples)
    return warnings


def has_low_coverage(validation: Summary, output: str) -> bool:
    """Tell whether the intervals of an output miss more often than chance explains."""
    variance = _NOMINAL_COVERAGE * (1 - _NOMINAL_COVERAGE) / validation["n_judged"]
    least = _NOMINAL_COVERAGE - _COVERAGE_MARGIN - 2 * sqrt(variance)
    return validation["coverage"].get(output, 1) < least


def is_poor(error: float | None) -> bool:
    """Tell whether a validation error is large, or is not a number."""
    return error is None or not error <= POOR_ERROR


def _rank_errors(errors: dict[str, float | None]) -> list[str]:
    """Return the outputs from the worst to the best; a NaN is the worst."""
    sizes = {n: e if e is not None and e >= 0 else inf for n, e in errors.items()}
    return sorted(sizes, key=lambda name: -sizes[name])


def _judge_surrogate(surrogate: Summary, text_names: list[str]) -> list[str]:
    name, validation = f"The surrogate {surrogate['name']}", surrogate["validation"]
    errors, warnings = validation["errors"], []
    unread = enumerate_names([*surrogate["unread_categories"], *text_names])
    hint = f" It does not read the text in {unread}." if unread else ""
    if poor := [output for output in _rank_errors(errors) if is_poor(errors[output])]:
        shares = enumerate_names(f"{format_percent(errors[n])} for {n}" for n in poor)
        warnings.append(
            f"{name} is poor: its validation error, as a share of the standard "
            f"deviation, is {shares}. At 100% it is no better than the mean. "
            f"Add samples, or look for a missing input.{hint}"
        )
    if low := [output for output in errors if has_low_coverage(validation, output)]:
        shares = enumerate_names(
            f"{validation['coverage'][n]:.0%} for {n}" for n in low
        )
        warnings.append(
            f"{name} is too sure of itself: the share of held-out samples within its "
            f"95% intervals is only {shares}."
        )
    if n_rejected := len(surrogate["rejected_rows"]):
        warnings.append(
            f"{name} rejected {count(n_rejected, 'sample')} with an outlying value or "
            f"a marker of failure: see rejected_{surrogate['name']}.csv. If these "
            "values are true, the surrogate is wrong there, and its error is "
            f"{describe_error(validation['errors_with_rejected'])}.{hint}"
        )
    return warnings + [f"{name}: {text}" for text in surrogate["warnings"]]


def _judge_samples(samples: Summary) -> list[str]:
    sources, warnings = list_sources(samples), []
    for source in sources:
        if edited := enumerate_names(source.get("edited_files", ())):
            warnings.append(
                f"{edited} changed during the run. The samples mix two versions and "
                "will not be reused: run the study again."
            )
    if n_failed := samples["n_failed"]:
        text = f"{n_failed:,} of the {samples['n_samples']:,} "
        if "doe" in samples:
            text += f"simulations of {enumerate_names(samples['disciplines'])} failed."
        else:
            text += f"samples lack{'s' * (n_failed == 1)} a value."
        rule = samples["failures"]["rule"]
        warnings.append(f"{text} {format_failure_rule(samples)}" if rule else text)
    return warnings

"""A Pareto front and its families in words."""

from __future__ import annotations

from gemseo_clustering.description.formatting import count
from gemseo_clustering.spelling import enumerate_names
from gemseo_clustering.study.output.wording import Summary, format_number


def state_front(front: Summary) -> str:
    """Say in one sentence which points were simulated, and how far the front goes."""
    n_points, n_verified = front["n_points"], front["n_verified"]
    state = f"{n_verified:,} verified on the true model and the others predicted"
    if n_verified == n_points:
        state = "verified on the true model"
    elif not n_verified:
        state = "predicted but never simulated"
    ranges = enumerate_names(
        f"{name} from {format_number(least)} to {format_number(most)}"
        for name, (least, most) in front["ranges"].items()
    )
    return f"Pareto front of {count(n_points, 'design')}, {state}: {ranges}."


def describe_families(front: Summary) -> list[str]:
    """Give the size, the rule and the representative of each family."""
    lines = []
    for family in front["families"]:
        best, rule = family["representative"], family["rule"]
        text = f"Family {family['cluster']}, {count(family['size'], 'design')}"
        if len(front["families"]) > 1:
            is_exact = rule["precision"] == rule["recall"] == 1
            text += f", {'' if is_exact else 'mostly '}where {rule['text']}"
        state = "Verified" if best["verified"] else "Predicted"
        objectives, design = _equate(best["objectives"]), _equate(best["design"])
        lines += [f"{text}.", f"  {state} representative: {objectives}, at {design}."]
    return lines


def _equate(values: Summary) -> str:
    return enumerate_names(f"{k} = {format_number(v)}" for k, v in values.items())

"""Numbers, shares and rules as the terminal and the report write them."""

from __future__ import annotations

from typing import Any

from gemseo_clustering.description.formatting import format_share

Summary = dict[str, Any]
"""The content of ``summary.json``, or a part of it."""


def format_number(value: Any) -> str:
    """Write a number, or a list of them, with the digits that a reader needs."""
    if isinstance(value, list):
        text = ", ".join(map(format_number, value))
        return f"[{text}]" if len(value) > 1 else text
    if isinstance(value, float):
        return f"{value:.5g}"
    return "nan" if value is None else str(value)


def format_percent(share: float | None) -> str:
    """Write a share with up to three digits, such as ``"1.25%"`` or ``"117%"``."""
    if share is None:
        return "nan"
    if 0 < share < 1e-5:
        return "under 0.001%"
    return f"{float(f'{100 * share:.3g}'):,g}%"


def format_failure_rule(samples: Summary) -> str:
    """Say where the failures of some samples are, and how true that is."""
    rule = samples["failures"]["rule"]
    verb = "failed" if "doe" in samples else "lack a value"
    recall, precision = (format_share(rule[key]) for key in ("recall", "precision"))
    return (
        f"The region where {rule['text']} holds {recall} of them, "
        f"and {precision} of its samples {verb}."
    )


def list_sources(samples: Summary) -> list[Summary]:
    """Return the tables and the DOE that some samples come from."""
    return samples.get("parts", [samples])

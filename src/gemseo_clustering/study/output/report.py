"""The report: one HTML page that needs no other file."""

from __future__ import annotations

import warnings
from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gemseo_clustering.description.formatting import count
from gemseo_clustering.study.output import report_tables, verdict, wording
from gemseo_clustering.study.output import summary as sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 144


def render_report(summary: dict[str, Any], steps: dict[str, Any]) -> str:
    """Return the page, given the summary and the results of the steps."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(embed=_embed, columns=_list_columns)
    units = {
        name: unit
        for samples in summary["samples"]
        for source in wording.list_sources(samples)
        for name, unit in source.get("units", {}).items()
    }
    return environment.get_template("report.html").render(
        summary=summary,
        steps=steps,
        units=units,
        count=count,
        tables=report_tables,
        text=sentences,
        verdict=verdict,
        wording=wording,
    )


def _embed(figure: Figure) -> str:
    """Return a figure as a data URL, in PNG because SVG could carry a user's markup."""
    image = BytesIO()
    # Matplotlib warns of each character of a name that its font lacks.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(image, format="png", dpi=_DPI)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"


def _list_columns(rows: list[report_tables.Row]) -> dict[str, str]:
    """Return the heading and the style of each column that is not empty."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    styles = {}
    for heading in headings:
        for cell in (row.get(heading, "") for row in rows):
            text, style = (cell, "") if isinstance(cell, str) else cell
            if text:
                styles[heading] = "words" * ("words" in style)
                break
    return styles

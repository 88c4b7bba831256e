"""The report: one HTML page that needs no other file."""

from __future__ import annotations

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gemseo_clustering.study.output import summary as summary_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gemseo_clustering.study.samples import TableColumns

_MAX_ROWS = 10
"""The number of failed or rejected samples that the page lists."""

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
    environment.filters.update(embed=_embed, first_rows=_list_first_rows)
    template = environment.get_template("report.html")
    return template.render(summary=summary, steps=steps, text=summary_text)


def _embed(figure: Figure) -> str:
    """Return a figure as a data URL, in PNG because SVG could carry a user's markup."""
    image = BytesIO()
    figure.savefig(image, format="png", dpi=_DPI)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"


def _list_first_rows(columns: TableColumns) -> list[list[str]]:
    """Return the header and the first rows of a table."""
    cells = (column[:_MAX_ROWS].tolist() for column in columns.values())
    rows = zip(*cells, strict=True)
    return [list(columns), *([*map(summary_text.format_number, row)] for row in rows)]

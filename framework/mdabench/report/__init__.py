"""The HTML report and the figures of a run. Nothing here writes a file."""

lazy from mdabench.report.content import Plot, Section
lazy from mdabench.report.html import build_figures, render_report
lazy from mdabench.report.site import build_overall_table, render_site

__all__ = [
    "Plot",
    "Section",
    "build_figures",
    "build_overall_table",
    "render_report",
    "render_site",
]

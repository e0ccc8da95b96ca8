"""Rendering of sections and figures to the files of a report."""

import base64
import gc
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
lazy from matplotlib.figure import Figure

from mdabench.exceptions import MdabenchError
from mdabench.report.content import Plot, Section
from mdabench.report.figures import render_pdf, render_svg
from mdabench.report.findings import list_findings, list_warnings
from mdabench.report.lookup import build_lookup_data
from mdabench.report.provenance import collect_provenance
from mdabench.report.sections import build_run_sections
from mdabench.report.view import RunView
from mdabench.runs.run import Run
from mdabench.tables import Table

# The first sort of any other numeric column puts the highest value first.
_ASCENDING_KEYS = ("rank", "seconds", "peak_mb", "round", "p", "p_holm", "gain_p", "mean_rank")


class Image(NamedTuple):
    """A figure as a page embeds it."""

    svg: Markup
    #: In base64.
    pdf: str
    #: The legend entries of each curve ID.
    curve_labels: Mapping[str, list[str]]


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Skip the collections that matplotlib's many live objects trigger: a sixth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@pause_garbage_collection()
def render_report(
    run: Run,
    sections: Sequence[Section] = (),
    suggestions: Mapping[str, str] | None = None,
    predictors: Sequence[str] | None = None,
) -> dict[str, bytes]:
    """Render the report of a run.

    Args:
        run: The run.
        sections: The sections of its analyses.
        suggestions: The command of each missing or stale analysis, by its description.
        predictors: The labels of the predictors that the run's figures show. Default: all.

    Returns:
        The content of report.html, figures/NAME.svg and figures/NAME.pdf, by relative path.

    Raises:
        MdabenchError: If one of `predictors` has no scores, or two plots have the same name.
    """
    view = _create_view(run, predictors)
    with ThreadPoolExecutor(1) as executor:
        # NumPy's sorting releases the GIL, so it overlaps with the drawing.
        lookup = executor.submit(build_lookup_data, view)
        sections = assign_section_ids([*build_run_sections(view), *sections])
        files, images = render_plots(sections, "figures/")
    page = render_page(
        "report.html",
        view=view,
        simulated=run.info.simulated,
        findings=[*list_findings(view), *list_section_findings(sections)],
        warnings=list(list_warnings(view)),
        sections=sections,
        images=images,
        suggestions=suggestions,
        lookup=lookup.result(),
        audited=[record for record in run.rows.values() if record.audit],
        printing=[record for record in run.rows.values() if record.output],
        provenance=collect_provenance(view),
    )
    return files | {"report.html": page}


def build_figures(run: Run, predictors: Sequence[str] | None = None) -> dict[str, Figure]:
    """Draw the figures of a run, without those of its analyses.

    Args:
        run: The run.
        predictors: The labels of the predictors to show. Default: all.

    Returns:
        The matplotlib figures, by the names that they have in a report.

    Raises:
        MdabenchError: If one of `predictors` has no scores in `run`.
    """
    sections = build_run_sections(_create_view(run, predictors))
    return {plot.name: plot.figure for plot in _list_plots(sections)}


def render_plots(
    sections: Iterable[Section], directory: str
) -> tuple[dict[str, bytes], dict[str, Image]]:
    """Return the figure files of `sections` by path, and their embedded forms by name."""
    files: dict[str, bytes] = {}
    images = {}
    for plot in _list_plots(sections):
        if plot.name in images or not re.fullmatch(r"[^./\\\0][^/\\\0]*", plot.name):
            raise MdabenchError(f"Plot.name must be a unique file name; got {plot.name!r}.")
        svg, pdf = render_svg(plot.figure, plot.name), render_pdf(plot.figure)
        files |= {f"{directory}{plot.name}.svg": svg, f"{directory}{plot.name}.pdf": pdf}
        curve_labels = defaultdict(list)
        for line in [*axes.lines for axes in plot.figure.axes]:
            if curve_id := line.get_gid():
                curve_labels[curve_id].append(str(line.get_label()))
        images[plot.name] = Image(_inline_svg(svg), base64.b64encode(pdf).decode(), curve_labels)
    return files, images


def render_page(template: str, **context: Any) -> bytes:
    """Render `template`. All text in `context` is escaped, unless it is markup."""
    return _create_environment().get_template(template).render(context).encode()


def assign_section_ids(sections: Iterable[Section]) -> list[Section]:
    """Return `sections`, each with an ID."""
    return [replace(s, id=s.id or re.sub(r"\W+", "-", s.title.lower())) for s in sections]


def list_section_findings(sections: Iterable[Section]) -> list[tuple[str, str]]:
    """Return the findings of `sections`, each under its section's title."""
    return [(section.title, text) for section in sections for text in section.findings]


def _create_view(run: Run, predictors: Sequence[str] | None) -> RunView:
    return RunView(run, [run.get_scored_record(label).label for label in predictors or ()])


def _list_plots(sections: Iterable[Section]) -> list[Plot]:
    return [part for section in sections for part in section.parts if isinstance(part, Plot)]


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mdabench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["plot"] = lambda part: isinstance(part, Plot)
    environment.filters["list_columns"] = lambda table: list(_describe_columns(table))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _describe_columns(table: Table) -> Iterator[dict[str, Any]]:
    keys = {column.heading: column.key for column in table.columns}
    view = table.get_view()
    for heading, cells in table.get_cells().items():
        key, blanks = keys.get(heading) or heading, [None] * len(cells)
        tag_key = key if key in ("rank", "status", "verdict") else f"{key}_verdict"
        is_numeric = any(cell.value is not None for cell in cells)
        is_prose = any(len(cell.text) > 24 for cell in cells)
        style = "name" if key == "predictor" else "number" if is_numeric else "prose" * is_prose
        is_ascending = not is_numeric or key in _ASCENDING_KEYS or heading.startswith("#")
        order = "ascending" if is_ascending else "descending"
        yield {"heading": heading, "key": key, "cells": cells, "style": style, "order": order} | {
            "names": list(view.get(key, blanks)) if key in ("predictor", "task") else blanks,
            "tags": list(view.get(tag_key, blanks)),
        }


def _inline_svg(svg: bytes) -> Markup:
    """matplotlib has escaped the text. Its group IDs repeat in every figure, so become classes."""
    text = svg[svg.index(b"<svg") :].decode()
    text = text.replace('<g id="', '<g class="')
    # A hundredth of a point is finer than any screen.
    return Markup(re.sub(r"(?m)^L (-?\d+\.\d\d)\d* (-?\d+\.\d\d)\d* $", r"L\1 \2", text))

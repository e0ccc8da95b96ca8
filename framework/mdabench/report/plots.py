"""The kinds of plot in a report. All stay legible with many predictors."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from mdabench.arrays import Matrix
from mdabench.report import figures
from mdabench.report.curves import Curve, average_curves
from mdabench.report.figures import (
    BLACK,
    BLUE,
    CHARACTER_WIDTH,
    DARK_GRAY,
    GRAY,
    LIGHT_GRAY,
    LINE_HEIGHT,
    MARGIN,
    NARROW,
    ORANGE,
    VERMILION,
    WIDE,
    Header,
    Layout,
    Style,
    create_panels,
    shorten_text,
    use_report_style,
)
from mdabench.report.view import RunView

FILLED_MARKER: Style = {"marker": "o", "color": BLUE, "linestyle": "none"}
OPEN_MARKER: Style = FILLED_MARKER | {"color": DARK_GRAY, "markerfacecolor": "white"}
CHANCE_LINE: Style = {"color": DARK_GRAY, "linestyle": (0, (5, 4)), "linewidth": 0.6, "zorder": 1}
#: The number of curves that a figure names, besides the reference.
HIGHLIGHT_COUNT = 5

_UNRANKED_MARKER = OPEN_MARKER | {"marker": "D", "markersize": 3.6, "color": ORANGE}
_VERDICT_MARKERS = {
    "better": FILLED_MARKER | {"marker": "^"},
    "unclear": OPEN_MARKER,
    "worse": FILLED_MARKER | {"marker": "v", "color": VERMILION},
    "too few": OPEN_MARKER | {"marker": "s"},
    "leaky": _UNRANKED_MARKER,
    "unverified": _UNRANKED_MARKER | {"color": figures.PINK},
}
_COLORS = [BLUE, VERMILION, figures.GREEN, figures.PINK, ORANGE, figures.SKY_BLUE]
# One dash pattern fewer than colors, so that the 30 combinations are distinct.
_DASHES = [(), (6, 1.2), (4, 1, 1, 1), (2.2, 1), (4, 1, 1, 1, 1, 1)]
_REFERENCE_LINE: Style = {"color": BLACK, "dashes": (1, 1), "linewidth": 1.4, "zorder": 5}
_BACKGROUND_LINE: Style = {"color": GRAY, "linewidth": 0.6}
_UNRANKED_LINE = _BACKGROUND_LINE | {"color": VERMILION, "dashes": (1, 2)}
_MAX_COLUMNS = 5
_NAME_WIDTH = 36 * CHARACTER_WIDTH
_MIN_SECONDS = 1e-3


class DotSeries(NamedTuple):
    """Values by row name: one column, or a value and the bounds of its interval."""

    values: pd.DataFrame
    style: Style = FILLED_MARKER
    #: The legend entry, if any.
    label: str = ""


class DotPanel(NamedTuple):
    """A panel of a dot plot. `baseline` is the position of chance, or of no difference."""

    title: str
    series: Sequence[DotSeries]
    baseline: float | None = None


class CurvePanel(NamedTuple):
    """Curves by name. `prevalence` is the precision of a random order, or None for ROC curves."""

    title: str
    curves: Mapping[str, Curve]
    prevalence: float | None = None


def group_by_status(view: RunView, values: pd.DataFrame) -> list[DotSeries]:
    """Return one series for the ranked predictors and one for the others."""
    is_ranked = values.index.isin(view.ranked.index)
    return [DotSeries(values[is_ranked]), DotSeries(values[~is_ranked], _UNRANKED_MARKER)]


def group_by_verdict(differences: pd.DataFrame, verdicts: pd.Series) -> list[DotSeries]:
    """Return a labeled series for each verdict."""
    return [
        DotSeries(differences[verdicts == verdict], style, verdict)
        for verdict, style in _VERDICT_MARKERS.items()
    ]


def plot_dots(
    view: RunView,
    title: str,
    rows: Sequence[str],
    panels: Sequence[DotPanel],
    *,
    share_scale: bool = False,
    detail: str = "",
) -> Figure:
    """Draw a dot plot with a named row for each of `rows`, so that none needs its own color."""
    names = {row: view.format_label(row, _NAME_WIDTH) for row in rows}
    header = view.build_header(title, rows, detail)
    return _plot_named_rows(header, names, panels, view.reference, share_scale)


def plot_differences(header: Header, table: pd.DataFrame) -> Figure:
    """Draw the difference, interval and verdict of each pair of the columns first and second."""
    rows = table.reset_index(drop=True).rename(str)
    pairs = rows["first"] + " - " + rows["second"]
    names = {str(row): shorten_text(pair, _NAME_WIDTH) for row, pair in pairs.items()}
    series = group_by_verdict(rows[["difference", "low", "high"]], rows["verdict"])
    return _plot_named_rows(header, names, [DotPanel("First minus second", series, baseline=0)])


@use_report_style()
def _plot_named_rows(
    header: Header,
    names_by_row: Mapping[str, str],
    panels: Sequence[DotPanel],
    reference: str | None = None,
    share_scale: bool = False,
) -> Figure:
    rows, names = list(names_by_row), list(names_by_row.values())
    column_count = -(-len(panels) // -(-len(panels) // _MAX_COLUMNS))
    left = MARGIN + 8 + CHARACTER_WIDTH * max(10, *map(len, names))
    layout = Layout(WIDE, LINE_HEIGHT * len(rows), left, 22, 20, 20, column_count)
    legend = {
        series.label: series.style
        for panel in panels
        for series in panel.series
        if series.label and series.values.index.isin(rows).any()
    }
    figure, all_axes = create_panels(header, layout, len(panels), legend)
    for index, (axes, panel) in enumerate(zip(all_axes, panels, strict=True)):
        if share_scale and index:
            axes.sharex(all_axes[0])
        _configure_rows(axes, panel.title, len(rows), () if index % column_count else names)
        if reference in rows:
            y = rows.index(reference)
            axes.axhspan(y - 0.5, y + 0.5, color=LIGHT_GRAY, linewidth=0, zorder=0)
        if panel.baseline is not None:
            axes.plot([panel.baseline] * 2, axes.get_ylim(), **CHANCE_LINE)
        for series in panel.series:
            if series.values.index.isin(rows).any():
                x, *bounds = series.values.reindex(list(rows)).to_numpy(float).T
                if bounds:
                    _draw_segments(axes, *bounds, color=series.style["color"], linewidth=1)
                axes.plot(x, range(len(rows)), label=series.label, **series.style)
    return figure


@use_report_style()
def plot_rounds(
    view: RunView, rounds: pd.DataFrame, series: Mapping[str, str], axis_title: str
) -> Figure:
    """Draw each normalization's ensemble by round. `series` maps legend entries to columns."""
    groups = rounds.groupby("normalization", sort=False)
    names = {label: view.format_label(label, 24 * CHARACTER_WIDTH) for label in rounds["added"]}
    indent = 16 + CHARACTER_WIDTH * (2 + max(map(len, names.values())))
    round_count = int(rounds["round"].max())
    layout = Layout(WIDE, LINE_HEIGHT * round_count, indent, 22, 32, indent, min(len(groups), 2))
    line: Style = {"linestyle": "solid", "linewidth": 0.8}
    styles = dict(zip(series, [OPEN_MARKER | line, FILLED_MARKER | line], strict=True))
    header = view.build_header("Ensembles by round", names)
    figure, all_axes = create_panels(header, layout, len(groups), styles)
    for axes, (normalization, group) in zip(all_axes, groups, strict=True):
        if axes is not all_axes[0]:
            axes.sharex(all_axes[0])
        added = ["+ " * bool(index) + names[label] for index, label in enumerate(group["added"])]
        _configure_rows(axes, str(normalization), round_count, added)
        axes.set_xlabel(axis_title)
        for name, column in series.items():
            axes.plot(group[column], group["round"] - 1, label=name, **styles[name])
    return figure


@use_report_style()
def plot_curves(view: RunView, panel: CurvePanel, detail: str = "", labels: str = "") -> Figure:
    """Draw the best predictors in color, the reference dotted, and the rest in gray."""
    styles = _assign_styles(view, panel)
    legend = _build_legend(view, panel, styles, 44 * CHARACTER_WIDTH)
    is_ranked = [label in view.ranked.index for label in panel.curves if label not in styles]
    if count := is_ranked.count(True):
        legend.append((f"{count} more", _BACKGROUND_LINE))
    if count := is_ranked.count(False):
        legend.append((f"{count} not ranked", _UNRANKED_LINE))
    legend.append(("chance", CHANCE_LINE))
    column_count = 2 if max(len(text) for text, _ in legend) <= 25 else 1
    layout = Layout(NARROW, 205, bottom=36 + LINE_HEIGHT * -(-len(legend) // column_count))
    header = view.build_header(panel.title, styles, detail, labels)
    figure, (axes,) = create_panels(header, layout)
    _draw_predictor_curves(view, axes, panel, styles)
    _add_legend(axes, legend, column_count)
    return figure


@use_report_style()
def plot_curve_grid(view: RunView, title: str, panels: Sequence[CurvePanel]) -> Figure:
    """Draw small panels, each with its own best predictors in its legend."""
    styles = [_assign_styles(view, panel) for panel in panels]
    header = view.build_header(title, itertools.chain(*styles), view.describe_curves())
    layout = _build_grid_layout(max(map(len, styles)))
    figure, all_axes = create_panels(header, layout, len(panels))
    for axes, panel, panel_styles in zip(all_axes, panels, styles, strict=True):
        axes.set_title(shorten_text(panel.title, axes.bbox.width / 1.05))
        _draw_predictor_curves(view, axes, panel, panel_styles)
        _add_legend(axes, _build_legend(view, panel, panel_styles, 24 * CHARACTER_WIDTH))
    return figure


@use_report_style()
def plot_fold_curves(view: RunView, title: str, panels: Sequence[CurvePanel]) -> Figure:
    """Draw a panel for each predictor, with the curve of each split and their mean."""
    split_count = len(panels[0].curves)
    names_splits = split_count <= 10
    header = view.build_header(title, [panel.title for panel in panels])
    layout = _build_grid_layout(1 + (split_count if names_splits else 1))
    figure, all_axes = create_panels(header, layout, len(panels))
    for axes, panel in zip(all_axes, panels, strict=True):
        axes.set_title(view.format_label(panel.title, axes.bbox.width / 1.05))
        _configure_curve_axes(axes, panel)
        legend = [] if names_splits else [(f"{split_count} splits", _BACKGROUND_LINE)]
        for index, (split, curve) in enumerate(panel.curves.items()):
            style: Style = _get_line_style(index) | {"linewidth": 0.7}
            text = f"{curve.area:.3f} {shorten_text(split, 24 * CHARACTER_WIDTH)}"
            axes.plot(curve.x, curve.y, label=text, **style if names_splits else _BACKGROUND_LINE)
            legend += [(text, style)] * names_splits
        mean = average_curves(list(panel.curves.values()))
        deviation = np.std([curve.area for curve in panel.curves.values()], ddof=1)
        text, style = f"{mean.area:.3f} ± {deviation:.3f} mean", {"color": BLACK, "zorder": 5}
        axes.plot(mean.x, mean.y, label=text, **style)
        _add_legend(axes, [*legend, (text, style)])
    return figure


@use_report_style()
def plot_violins(
    view: RunView, title: str, samples: Mapping[str, Mapping[str, Matrix]], notes: Mapping[str, str]
) -> Figure:
    """Draw, for each predictor, the distributions of two groups of percentiles, and a note."""
    layout = Layout(NARROW, 205, top=22, column_gap=0, column_count=len(samples))
    figure, all_axes = create_panels(view.build_header(title, samples), layout, len(samples))
    window, levels = np.hanning(15), np.linspace(0, 100, 100)
    for axes, (label, groups) in zip(all_axes, samples.items(), strict=True):
        axes.set_title(view.format_label(label, axes.bbox.width / 1.15), loc="center")
        for x, (values, color) in enumerate(zip(groups.values(), (BLUE, GRAY), strict=True)):
            # A smoothed histogram, mirrored at both ends so that it loses no mass there.
            counts = np.pad(np.histogram(values, 100, (0, 100))[0], len(window) // 2, "symmetric")
            density = np.convolve(counts, window, "valid")
            extent = 0.45 * density / density.max()
            axes.fill_betweenx(levels, x - extent, x + extent, color=color, alpha=0.7, linewidth=0)
            low, median, high = np.percentile(values, [25, 50, 75])
            axes.plot([x, x], [low, high], color=BLACK, linewidth=2)
            axes.plot(x, median, **OPEN_MARKER)
        axes.set_xticks([0, 1], list(groups))
        axes.set(xlabel=notes[label], xlim=(-0.65, 1.65), ylim=(0, 100), yticks=range(0, 101, 25))
        axes.tick_params(labelleft=axes is all_axes[0])
        axes.grid(axis="y")
    all_axes[0].set_ylabel("Percentile among all unknown pairs")
    return figure


@use_report_style()
def plot_speed(view: RunView, records: pd.DataFrame) -> Figure:
    """Draw the metric against the time of a fit. `records` is sorted best first."""
    x, y = records["seconds"].to_numpy(float).clip(_MIN_SECONDS), records[view.metric].to_numpy()
    is_optimal = np.r_[True, x[1:] < np.minimum.accumulate(x)[:-1]]
    legend = {"nothing faster is as accurate": FILLED_MARKER, "others": OPEN_MARKER}
    header = view.build_header("Accuracy against time", records.index)
    figure, (axes,) = create_panels(header, Layout(WIDE, 260, left=56), legend=legend)
    axes.plot(x[~is_optimal], y[~is_optimal], **OPEN_MARKER)
    axes.plot(x[is_optimal], y[is_optimal], **FILLED_MARKER)
    decades = 10 ** np.arange(np.floor(np.log10(x.min())), np.ceil(np.log10(x.max())) + 1)
    axes.set(xscale="log", xlim=(decades[0] / 1.6, decades[-1] * 1.6), ylim=axes.get_ylim())
    axes.set_xticks(decades, [f"{decade:g}" for decade in decades])
    axes.minorticks_off()
    axes.grid()
    axes.set_xlabel(f"Seconds for one fit, counted as at least {_MIN_SECONDS}")
    axes.set_ylabel(view.metric_title, x=-38 / axes.bbox.width)
    names = [view.format_label(label, 30 * CHARACTER_WIDTH) for label in records.index]
    order = np.argsort(~(is_optimal | (records.index == view.reference)), kind="stable")
    points = axes.transData.transform(np.column_stack([x, y]))
    for index, offset in _position_labels(points, names, order, axes.bbox.x0):
        axes.annotate(
            names[index],
            (x[index], y[index]),
            offset,
            textcoords="offset points",
            ha="left" if offset[0] > 0 else "right",
            va="center",
            color=BLACK if is_optimal[index] else DARK_GRAY,
            size=7,
        )
    return figure


@use_report_style()
def plot_critical_difference(header: Header, ranks: pd.Series, difference: float) -> Figure:
    """Draw the ascending mean `ranks`, with a bar over each largest group within `difference`."""
    values, names = (
        ranks.to_numpy(float),
        [shorten_text(n, _NAME_WIDTH) for n in ranks.index],
    )
    names.append("critical difference")
    left = MARGIN + 8 + CHARACTER_WIDTH * max(map(len, names))
    layout = Layout(WIDE, LINE_HEIGHT * len(names), left, 8, 32)
    bar: Style = {"color": BLACK, "linewidth": 2, "solid_capstyle": "butt"}
    legend = {"mean rank": FILLED_MARKER, "not significantly different": bar}
    figure, (axes,) = create_panels(header, layout, legend=legend)
    _configure_rows(axes, "", len(names), names)
    axes.plot(values, range(len(values)), **FILLED_MARKER)
    axes.plot([1, 1 + difference], [len(values)] * 2, color=VERMILION, marker="|")
    ends = values.searchsorted(values + difference) - 1
    groups = [(start, end) for start, end in enumerate(ends) if start < end]
    groups = [group for group in groups if group[0] == 0 or ends[group[0] - 1] < group[1]]
    limit = max(len(values), 1 + difference)
    step = (limit - 1) / 60
    for index, (start, end) in enumerate(groups):
        axes.plot([1 - step * (index + 2)] * 2, [start - 0.3, end + 0.3], **bar)
    ticks = [1, *(tick for tick in axes.get_xticks() if 1 < tick <= limit and tick % 1 == 0)]
    axes.set(xticks=ticks, xlim=(1 - step * (len(groups) + 3), limit + step))
    axes.set_xlabel("Mean rank; 1 is best")
    return figure


@use_report_style()
def plot_sensitivity(view: RunView, grids: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw the metric against each parameter. A grid has a column for each, indexed by label."""
    panels = []
    for name, grid in grids.items():
        for parameter, values in grid.items():
            is_numeric = pd.api.types.is_numeric_dtype(values.infer_objects())
            others = {
                label: ", ".join(f"{k}={v}" for k, v in record.items() if k != parameter) or name
                for label, record in grid.iterrows()
            }
            settings = (values.sort_values() if is_numeric else values).map(str)
            panels.append((name, str(parameter), settings, settings.groupby(others, sort=False)))
    legend_length = 1 + min(max(len(groups) for *_, groups in panels), len(_COLORS))
    layout = Layout(WIDE, 130, 56, 22, 36 + LINE_HEIGHT * legend_length, 56, min(len(panels), 2))
    header = view.build_header("Sensitivity to parameters", [], "with 95% intervals")
    figure, all_axes = create_panels(header, layout, len(panels))
    for axes, (name, parameter, settings, groups) in zip(all_axes, panels, strict=True):
        ticks, width, legend = list(settings.unique()), axes.bbox.width, []
        for index, (key, group) in enumerate(groups):
            x, records = group.map(ticks.index), view.scored.loc[group.index]
            y, low, high = records.reindex(columns=view.estimate_columns).to_numpy(float).T
            style: Style = _get_line_style(index) | {"marker": "o", "linewidth": 1}
            axes.vlines(x, low, high, color=style["color"], linewidth=1, alpha=0.4)
            axes.plot(x, y, label=str(key), **style)
            legend += [(shorten_text(str(key), width), style)] * (len(groups) <= len(_COLORS))
        if view.reference:
            axes.axhline(view.scored[view.metric][view.reference], **_REFERENCE_LINE)
            legend.append((view.format_label(view.reference, width), _REFERENCE_LINE))
        step = -(-len(ticks) // 8)
        names = [shorten_text(tick, width * step / len(ticks) - 4) for tick in ticks[::step]]
        axes.set_xticks(range(0, len(ticks), step), names)
        axes.set(xlim=(-0.5, len(ticks) - 0.5), xlabel=shorten_text(parameter, width))
        axes.set_title(shorten_text(name, width))
        axes.set_ylabel(view.metric_title, x=-38 / width)
        axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
        axes.grid(axis="y")
        _add_legend(axes, legend)
    return figure


def _position_labels(
    points: Matrix, names: Sequence[str], order: Iterable[int], left_limit: float
) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yield an offset for each name that fits without covering a point or an earlier name."""
    occupied = [(x - 4.5, x + 4.5, y) for x, y in points]
    for index in order:
        (x, y), width = points[index], 0.85 * CHARACTER_WIDTH * len(names[index])
        for dy, dx in itertools.product((0, 7, -7), (5, -5)):
            left, right = sorted([x + dx, x + dx + np.sign(dx) * width])
            if left_limit < left < right < WIDE and all(
                right < start or end < left or abs(y + dy - level) > 6.5
                for start, end, level in occupied
            ):
                occupied.append((left, right, y + dy))
                yield index, (dx, dy)
                break


def _configure_rows(axes: Axes, title: str, row_count: int, names: Sequence[str]) -> None:
    axes.set_title(shorten_text(title, axes.bbox.width + 4))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(row_count - 0.5, -0.5)
    axes.locator_params("x", nbins=np.clip(axes.bbox.width // 30, 2, 6), steps=[1, 2, 5, 10])
    axes.grid(axis="x")
    guide = {"color": LIGHT_GRAY, "linewidth": 0.5, "zorder": 0.5}
    transform = axes.get_yaxis_transform()
    _draw_segments(axes, np.zeros(row_count), np.ones(row_count), transform=transform, **guide)


def _draw_segments(axes: Axes, starts: Matrix, ends: Matrix, **style: object) -> None:
    """Draw a horizontal segment in each row, as one line, which is faster than `Axes.hlines`."""
    x = np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
    axes.plot(x, np.arange(len(starts)).repeat(3), **style)  # type: ignore[arg-type]


def _get_line_style(index: int) -> Style:
    color, dashes = _COLORS[index % len(_COLORS)], _DASHES[index % len(_DASHES)]
    return {"color": color, "dashes": dashes, "linewidth": 1.4, "zorder": 4 - index / 100}


def _assign_styles(view: RunView, panel: CurvePanel) -> dict[str, Style]:
    """Return the styles of the named curves, best first. Leaders keep theirs in every figure."""
    areas = pd.Series({label: curve.area for label, curve in panel.curves.items()})
    other_areas = areas[areas.index != view.reference]
    named = (
        list(other_areas.index)
        if view.selection
        else view.select_best(other_areas, HIGHLIGHT_COUNT)
    )
    leaders = [label for label in view.plotted.index if label != view.reference][: len(named)]
    indices = {label: index for index, label in enumerate(leaders) if label in named}
    unused = (index for index in itertools.count() if index not in indices.values())
    indices |= {label: next(unused) for label in named if label not in indices}
    styles = {label: _get_line_style(index) for label, index in indices.items()}
    if view.reference in panel.curves:
        styles[view.reference] = _REFERENCE_LINE
    return {label: styles[label] for label in sorted(styles, key=lambda label: -areas[label])}


def _build_legend(
    view: RunView, panel: CurvePanel, styles: Mapping[str, Style], width: float
) -> list[tuple[str, Style]]:
    return [
        (f"{panel.curves[label].area:.3f} {view.format_label(label, width)}", style)
        for label, style in styles.items()
    ]


def _add_legend(axes: Axes, entries: Sequence[tuple[str, Style]], column_count: int = 1) -> None:
    axes.legend(
        [Line2D([], [], **style) for _, style in entries],
        [text for text, _ in entries],
        loc="upper left",
        bbox_to_anchor=(-30 / axes.bbox.width, -34 / axes.bbox.height),
        ncols=column_count,
        handlelength=2.5,
    )


def _build_grid_layout(legend_length: int) -> Layout:
    bottom = 36 + LINE_HEIGHT * legend_length
    return Layout(WIDE, 116, top=22, bottom=bottom, column_gap=48, column_count=3)


def _configure_curve_axes(axes: Axes, panel: CurvePanel) -> None:
    ticks = np.linspace(0, 1, 6 if axes.bbox.width > 200 else 3)
    axes.set_xticks(ticks)
    if panel.prevalence is None:
        axes.set(xlabel="False positive rate", ylabel="True positive rate", yticks=ticks)
        top, chance = 1.0, [0.0, 1.0]
    else:
        axes.set(xlabel="Recall", ylabel="Precision")
        axes.locator_params("y", nbins=len(ticks), steps=[1, 2, 5, 10])
        # The first 2% of recall rests on few pairs, and would leave most of the axes empty.
        peak = float(np.max([curve.y[curve.x >= 0.02] for curve in panel.curves.values()]))
        top, chance = min(1, 1.1 * max(panel.prevalence, peak)), [panel.prevalence] * 2
    axes.set(xlim=(0, 1), ylim=(0, 1.005 * top))
    axes.grid()
    axes.plot([0, 1], chance, **CHANCE_LINE)


def _draw_predictor_curves(
    view: RunView, axes: Axes, panel: CurvePanel, styles: Mapping[str, Style]
) -> None:
    _configure_curve_axes(axes, panel)
    for label, curve in panel.curves.items():
        style = styles.get(
            label, _BACKGROUND_LINE if label in view.ranked.index else _UNRANKED_LINE
        )
        text = f"{curve.area:.3f} {view.format_label(label)}"
        # The page's script finds a predictor's curves by this ID.
        axes.plot(curve.x, curve.y, label=text, gid=view.get_curve_id(label), **style)

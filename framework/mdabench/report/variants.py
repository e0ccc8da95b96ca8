"""The sections on variants of one predictor: ablations, parameter grids and tuning."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from mdabench.report import plots
from mdabench.report.content import Plot, Section, format_names, format_sentence
from mdabench.report.view import RunView, build_predictor_table, get_interval_keys
from mdabench.tables import Column, Table


def build_variant_sections(view: RunView) -> Iterator[Section]:
    """Yield the sections on ablations, untuned grids and tuned grids that the run has."""
    if table := view.run.ablation_table:
        text = "The predictors that have labels of your own, each compared with the first."
        yield Section("Ablation", text, [table], id="ablation")
    if grids := find_grids(view):
        yield _build_sensitivity_section(view, grids)
    if choices := [
        (label, split, spec)
        for label in view.scored.index
        for split, spec in view.run.rows[label].tuning.items()
    ]:
        records = pd.DataFrame(choices, columns=["predictor", "Split", "Selected setting"])
        columns = list(map(Column, records.columns[1:]))
        text = "Each setting was selected inside its split's training data, without the test pairs."
        yield Section(
            "Tuning", text, [build_predictor_table("Tuning", records, columns)], id="tuning"
        )


def find_grids(view: RunView) -> dict[str, pd.DataFrame]:
    """Return, for each predictor with several untuned settings, the varying parameters by label."""
    settings: defaultdict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for label, record in view.run.rows.items():
        if record.has_scores and not (record.tuning or record.labeled or record.stored):
            settings[record.predictor][label] = dict(record.parameters)
    grids = {}
    for name, by_label in settings.items():
        if len(by_label) > 1:
            grid = pd.DataFrame(by_label.values(), list(by_label), dtype=object)
            grids[name] = grid.loc[:, grid.map(repr).nunique() > 1]
    return {name: grid for name, grid in grids.items() if not grid.empty}


def _build_sensitivity_section(view: RunView, grids: dict[str, pd.DataFrame]) -> Section:
    finding = format_sentence(
        "{} ran with several settings. Picking the best of them from this leaderboard is selection "
        "on the test set, so its result is optimistic. To select inside the training data, use "
        "--tune.",
        format_names(grids),
    )
    parts: list[Table | Plot] = []
    if plotted := {
        name: grid[is_plotted]
        for name, grid in grids.items()
        if (is_plotted := grid.index.isin(view.plotted.index)).any()
    }:
        caption = "A line joins settings that differ only in that parameter."
        parts.append(Plot("sensitivity", plots.plot_sensitivity(view, plotted), caption))
    records = view.scored.loc[[*grid.index for grid in grids.values()]]
    column = Column(view.metric_title, view.metric, ".4f", get_interval_keys(view.metric))
    parts.append(build_predictor_table("Every setting", records, [column]))
    return Section("Sensitivity", finding, parts, [finding], "sensitivity")

"""The figures, sections and methods paragraph that a paper needs."""

import html
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.report import build_figures, render_report
from mdabench.report.provenance import describe_methods
from mdabench.report.sections import build_leaderboard_table, build_run_sections
from mdabench.report.view import RunView
from tests.report.helpers import DEMO, Neighbors, copy_predictor, get_legend_texts

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Blend(mdabench.Predictor):
    name = "blend"

    weight: float = 0.5
    power: int = 1

    def predict(self, data):
        print(f"<b>weight</b> {self.weight}")
        known = data.associations
        return self.weight * known.sum(axis=0) ** self.power + known.sum(axis=1, keepdims=True)


class Plugin:
    @mdabench.hookimpl
    def mdabench_predictors(self):
        return [Blend]

    @mdabench.hookimpl
    def mdabench_metrics(self):
        return [mdabench.Metric("top_70", lambda ranking: ranking.precision_at(70))]


def run_demo(predictors, **options):
    return mdabench.run(DEMO, predictors, plugins=[Plugin()], jobs=1, **options)


def get_sections(run):
    return {section.id: section for section in build_run_sections(RunView(run))}


def test_fold_figures_show_each_fold_and_their_mean(folded):
    figures = build_figures(folded, ["neighbors"])
    fits = folded.splits.query("predictor == 'neighbors'")
    for name, metric in {"roc-folds": "auroc", "precision-recall-folds": "auprc"}.items():
        (axes,) = figures[name].axes
        assert get_legend_texts(axes) == [
            *map("{:.3f} {}".format, fits[metric], fits["split"]),
            f"{fits[metric].mean():.3f} ± {fits[metric].std():.3f} mean",
        ]


def test_selection_limits_figures_and_names_every_curve(plain):
    labels = [f"m{index}" for index in range(9)]
    figures = build_figures(copy_predictor(plain, labels), labels[2:])
    names = [text.split()[-1] for text in get_legend_texts(figures["roc"].axes[0])]
    assert names == [*labels[2:], "chance"]
    for name in ("leaderboard", "top-k"):
        assert [t.get_text() for t in figures[name].axes[0].get_yticklabels()] == labels[2:]
    with pytest.raises(mdabench.MdabenchError, match="neighbors"):
        build_figures(plain, ["neighbor"])


def test_precision_axis_is_scaled_to_curves(plain):
    (axes,) = build_figures(plain, ["random"])["precision-recall"].axes
    x, y = axes.lines[-1].get_data()
    assert 0.8 < y[x >= 0.02].max() / axes.get_ylim()[1] < 1


def test_untuned_grid_has_sensitivity_figure_and_warning():
    specs = [f"blend[weight={weight},power={power}]" for weight in (10, 2) for power in (1, 2)]
    run = run_demo(specs)
    section = get_sections(run)["sensitivity"]
    assert "selection on the test set" in section.findings[0]
    axes = section.parts[0].figure.axes[0]
    assert (axes.get_xlabel(), [t.get_text() for t in axes.get_xticklabels()]) == (
        "weight",
        ["2.0", "10.0"],
    )
    values = {
        (record.parameters["power"], record.parameters["weight"]): run.get_estimate(label).value
        for label, record in run.rows.items()
        if record.parameters
    }
    expected = [[values[power, weight] for weight in (2, 10)] for power in (1, 2)]
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines[:2]], expected)
    assert "Several settings of blend" in describe_methods(RunView(run))


def test_tuned_grid_shows_choices_and_output():
    run = run_demo(["blend[weight=0.1|2]"], protocol="kfold[folds=2]", tune=True)
    (record,) = (record for record in run.rows.values() if record.tuning)
    page = render_report(run)["report.html"].decode()
    tuning = page.partition('<section id="tuning">')[2].partition("</section>")[0]
    assert all(split in tuning and spec in tuning for split, spec in record.tuning.items())
    assert "selection on the test set" not in page
    assert "&lt;b&gt;weight&lt;/b&gt;" in page.partition("<pre>")[2]
    assert "were selected inside each split's training data" in html.unescape(page)


def test_labeled_variants_form_ablation_and_not_grid():
    sections = get_sections(run_demo(["full=blend", "w/o diseases=blend[weight=0]"]))
    assert list(sections["ablation"].parts[0].table["predictor"]) == ["full", "w/o diseases"]
    assert "sensitivity" not in sections


def test_sampled_negatives_are_compared_and_described():
    run = run_demo([Neighbors], protocol="kfold[folds=2,negatives=2]", metric="f1")
    section, view = get_sections(run)["negatives"], RunView(run)
    expected = run.negatives_table.table.set_index("predictor")["auprc_degree-matched"]["degree"]
    assert f"{expected:.3f} against degree-matched negatives" in section.findings[0]
    assert {"F1", "Accuracy", "MCC"} <= build_leaderboard_table(view).get_cells().keys()
    text = describe_methods(view)
    assert "a uniform sample of all unknown pairs (2 for each positive)" in text
    assert "ranked by F1" in text


def test_plugin_metric_is_leaderboard_column_with_interval():
    run = run_demo([Neighbors])
    cell, record = build_leaderboard_table(RunView(run)).get_cells()["top_70"][0], run.board.iloc[0]
    assert cell.value == record["top_70"]
    assert cell.interval == f"[{record['top_70_low']:.3f}, {record['top_70_high']:.3f}]"


def test_methods_paragraph_tells_rebuilt_from_fixed_inputs(folded, dataset, tmp_path):
    text = describe_methods(RunView(folded))
    assert "similarity was misim-train, computed for each split from its training data." in text
    assert "jackknife" in text
    values = np.random.default_rng(0).random((len(dataset.mirnas),) * 2)
    pd.DataFrame((values + values.T) / 2, dataset.mirnas, dataset.mirnas).to_csv(tmp_path / "s.csv")
    for suffix, origin in [
        ("", "of undeclared origin"),
        ("[trained_on=none]", "declared to use no"),
    ]:
        similarity = f"{tmp_path / 's.csv'}{suffix}"
        run = run_demo([Neighbors], protocol="kfold[folds=2]", mirna_similarity=similarity)
        text = describe_methods(RunView(run))
        assert f"a fixed file that was not rebuilt for each split, {origin}" in text
        assert "computed for each split from" not in text
        assert ("could not be verified: neighbors" in text) == (not suffix)

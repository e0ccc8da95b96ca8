"""A protocol, an analysis and a metric from a plugin, with no change to the host."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import mdabench

pytestmark = pytest.mark.slow

PLUGIN = """
import numpy as np
import pandas as pd
import mdabench

class Halves(mdabench.Protocol):
    name = "halves"

    def generate_splits(self, dataset, seed):
        indices = np.flatnonzero(dataset.associations)
        return [mdabench.Split("even", indices[::2]), mdabench.Split("odd", indices[1::2])]

class Spread(mdabench.Analysis):
    name = "spread"

    def compute_tables(self, run):
        records = [(label, scores.std()) for label, scores in run.scores.items()]
        table = pd.DataFrame(records, columns=["predictor", "sd"])
        return {"spread": mdabench.Table(table, "Spread of <scores>")}

@mdabench.hookimpl
def mdabench_protocols():
    return [Halves]

@mdabench.hookimpl
def mdabench_analyses():
    return [Spread]

@mdabench.hookimpl
def mdabench_metrics():
    return [mdabench.Metric("custom_p100", lambda ranking: ranking.precision_at(100))]
"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "extensions.py"
    path.write_text(PLUGIN)
    return path


def test_protocol_and_analysis_reach_the_leaderboard_and_the_report(demo, plugin, tmp_path):
    run = mdabench.run(demo, "degree", protocol="halves", plugins=[plugin], out=tmp_path)
    assert list(run.splits["split"]) == ["even", "odd"]
    assert "halves" in repr(mdabench.leaderboard(tmp_path))
    assert pd.read_csv(tmp_path / "spread.csv")["sd"][0] == pytest.approx(
        run.scores["degree"].std()
    )
    page = mdabench.write_report(tmp_path).read_text("utf-8")
    assert "halves" in page and "Spread of &lt;scores&gt;" in page and "custom_p100" in page
    assert "spread" in list(mdabench.analyze(mdabench.run(demo, "degree"), plugins=[plugin]))


def test_plugin_metric_is_right_on_every_label_set_without_its_plugin(demo, plugin, tmp_path):
    mdabench.run(demo, "random", plugins=[plugin], out=tmp_path)
    values = set()
    for labels in demo.labels:
        leaderboard = mdabench.leaderboard(tmp_path, labels=labels)
        assert list(leaderboard.table["custom_p100"]) == list(leaderboard.table["precision_at_100"])
        values.add(tuple(leaderboard.table["custom_p100"]))
    assert len(values) > 1
    for format in ("table", "markdown", "latex", "csv", "json"):
        assert "custom_p100" in leaderboard.render(format).replace("\\", "")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unknown pair", "flat indices of known pairs"),
        ("name", "own"),
        ("labels", "training pairs"),
    ],
)
def test_faulty_protocol_is_refused(demo, fault, message):
    @dataclass(frozen=True)
    class Faulty(mdabench.Protocol):
        name = "faulty"

        def generate_splits(self, dataset, seed):
            indices = np.flatnonzero(dataset.associations != (fault == "unknown pair"))
            return [mdabench.Split("one", indices[:9])] * (1 + (fault == "name"))

        def get_label_sets(self, dataset, split):
            return {"all": mdabench.LabelSet(dataset.associations, np.ones(dataset.shape, bool))}

    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.run(demo, "degree", protocol=Faulty())

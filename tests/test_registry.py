import pytest

import mdabench

PLUGIN = """
from dataclasses import dataclass
import mdabench

@dataclass(frozen=True)
class Neighbors(mdabench.Predictor):
    name = "neighbors"
    power: float = 1.0

    def predict(self, data):
        return data.mirna_similarity**self.power @ data.associations

@mdabench.hookimpl
def mdabench_predictors():
    return [Neighbors]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one entry point on the path."""
    monkeypatch.syspath_prepend(tmp_path)

    def add(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[mdabench]\n{name} = {name}\n")

    return add


def test_every_built_in_loads_and_every_public_name_exists():
    assert mdabench.list_plugins().notes == []
    assert all(getattr(mdabench, name) is not None for name in mdabench.__all__)


def test_broken_and_clashing_plugins_are_reported_and_isolated(install):
    install("a_broken", "import missing_library")
    install("a_clashing", PLUGIN.replace('"neighbors"', '"degree"'))
    install("a_case", PLUGIN.replace('"neighbors"', '"Hamda"'))
    install("a_exiting", "raise SystemExit(3)")
    install("a_misspelt", PLUGIN.replace("def mdabench_predictors", "def mdabench_predictor"))
    install("a_raising", PLUGIN.replace("return [Neighbors]", "raise OSError('no disk')"))
    install("z_valid", PLUGIN)
    registry = mdabench.Registry()
    assert registry.predictors["neighbors"].power == 1
    assert registry.predictors["degree"].reference
    problems = " ".join(registry.problems)
    for cause in (
        "missing_library",
        "'degree'",
        "'Hamda'",
        "SystemExit",
        "unknown hook",
        "no disk",
    ):
        assert cause in problems


@pytest.mark.slow
def test_file_is_a_whole_plugin(tmp_path, demo):
    (tmp_path / "mine.py").write_text(PLUGIN)
    run = mdabench.run(demo, "neighbors[power=1|2]", plugins=[tmp_path / "mine.py"], jobs=1)
    assert list(run.scores) == ["neighbors", "neighbors[power=2.0]", "degree"]
    assert run.board["auprc"].nunique() == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport missing_library", "line 2: ModuleNotFoundError"),
        ("def broken(:", "SyntaxError"),
        ("x = 1", "has no hook"),
        (PLUGIN.replace('"neighbors"', '"degree"'), "names a predictor 'degree'"),
        (PLUGIN.replace('name = "neighbors"', ""), "needs a class attribute name"),
    ],
)
def test_bad_plugin_file_is_the_users_error(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.list_plugins([tmp_path / "mine.py"])


def test_metric_plugs_in_as_a_column(demo):
    class Plugin:
        @mdabench.hookimpl
        def mdabench_metrics(self):
            return [
                mdabench.Metric("hits", lambda ranking: ranking.positive.sum()),
                mdabench.Metric("broken", lambda ranking: 1 / 0),
            ]

    row = mdabench.run(demo, "degree", plugins=[Plugin()]).board.iloc[0]
    assert row["hits"] == demo.labels["all"].positives.sum()
    assert row.isna()["broken"] and row["status"] == "ok"


def test_unusable_installed_predictor_fails_alone_unless_requested(install, demo):
    install(
        "stored",
        "import mdabench, mdabench_external\n"
        "@mdabench.hookimpl\n"
        "def mdabench_predictors():\n"
        "    return [mdabench_external.ScoreFile('gone', 'gone.csv', trained_on='HMDD v9')]",
    )
    registry = mdabench.Registry()
    for name in set(registry.predictors) - {"gone", "degree"}:
        del registry.predictors[name]
    rows = mdabench.run(demo, plugins=registry).rows
    assert (rows["gone"].status, rows["degree"].status) == ("failed", "ok")
    assert "gone.csv" in rows["gone"].reason
    with pytest.raises(mdabench.MdabenchError, match="Unknown release"):
        mdabench.run(demo, "gone", plugins=registry)

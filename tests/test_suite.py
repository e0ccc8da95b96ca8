import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench import MdabenchError
from mdabench.api import saving, suites
from mdabench.api.suite_file import read_suite
from tests.test_registry import PLUGIN

pytestmark = pytest.mark.slow

SMALL = "demo[mirnas=60,diseases=45]"
HEADER = f"""
datasets = "{SMALL}"
protocols = ["holdout", "kfold[folds=2]"]
labels = ["all", "causal"]
predictors = ["wbsmda"]
"""


@pytest.fixture
def run_suite(tmp_path, monkeypatch):
    """Run a suite with `entries`, and return the labels that were fitted and the summary."""
    run_experiment = suites.run_experiment
    monkeypatch.setattr(saving, "redraw_report", lambda *_: None)

    def run(entries="", **options):
        fitted = []

        def record_fits(experiment, *arguments):
            fitted.extend(experiment.predictors)
            return run_experiment(experiment, *arguments)

        monkeypatch.setattr(suites, "run_experiment", record_fits)
        (tmp_path / "suite.toml").write_text(HEADER + entries)
        run.result = mdabench.suite(tmp_path / "suite.toml", tmp_path / "site", jobs=1, **options)
        return sorted(set(fitted)), pd.read_csv(tmp_path / "site/summary.csv").set_index(
            ["predictor", "task"]
        )

    return run


def test_suite_runs_only_what_is_missing(run_suite, tmp_path):
    fitted, first = run_suite()
    assert fitted == ["degree", "wbsmda"] and len(first) == 6
    expected = mdabench.run(SMALL, "wbsmda", labels="causal").get_estimate("wbsmda").value
    assert first["value"]["wbsmda", f"{SMALL}, causal"] == pytest.approx(expected)
    assert run_suite()[0] == []

    (tmp_path / "mine.py").write_text(PLUGIN)
    entry = '[[entries]]\nname = "mine"\nplugin = "mine.py"\nsubmitter = "<b>Lab</b>"\n'
    entry += "date = 2027-01-02"
    fitted, second = run_suite(entry)
    assert fitted == ["mine"]
    assert second["value"][first.index].equals(first["value"])
    assert not second["self_reported"].any() and second["code_digest"].notna().all()
    assert run_suite(entry.replace("Lab", "Other lab"))[0] == []
    assert "&lt;b&gt;Other lab" in next(tmp_path.glob("site/methods/mine*.html")).read_text("utf-8")

    (tmp_path / "mine.py").write_text(PLUGIN.replace("1.0", "1.0  # edited"))
    assert run_suite(entry)[0] == ["mine"]
    assert "mine" not in run_suite()[1].index


def test_self_reported_and_broken_entries(run_suite, demo, tmp_path):
    scores = pd.DataFrame(np.random.default_rng(0).random(demo.shape), demo.mirnas, demo.diseases)
    scores.to_csv(tmp_path / "scores.csv")
    submitted = mdabench.run(
        SMALL, "theirs=hamda", protocol="kfold[folds=2]", out=tmp_path / "theirs"
    )
    (tmp_path / "broken.py").write_text("import missing_library")
    _, summary = run_suite(
        '[[entries]]\nname = "file"\nscores = "scores.csv"\ntrained_on = 2015\n'
        '[[entries]]\nname = "theirs"\nrun = "theirs"\n'
        '[[entries]]\nname = "broken"\nplugin = "broken.py"\n'
    )
    holdout, kfold = f"{SMALL}, all", f"{SMALL}, kfold[folds=2]"
    assert list(summary["status"][[("file", holdout), ("file", kfold), ("theirs", holdout)]]) == [
        "ok",
        "skipped",
        "missing",
    ]
    assert summary["value"]["theirs", kfold] == pytest.approx(
        submitted.get_estimate("theirs").value
    )
    assert summary["self_reported"]["theirs", kfold] and summary["self_reported"]["file", holdout]
    assert set(summary["status"]["broken"]) == {"failed"} and run_suite.result.failed


def test_interrupted_suite_resumes(run_suite, monkeypatch):
    def interrupt_second_run(self, tasks, *arguments, complete=suites._SuiteRunner.complete_tasks):
        if tasks[0].protocol != "holdout":
            raise KeyboardInterrupt
        return complete(self, tasks, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(suites._SuiteRunner, "complete_tasks", interrupt_second_run)
        run_suite()
    protocols, execute = [], saving.add_to_directory
    monkeypatch.setattr(
        saving,
        "add_to_directory",
        lambda run, *a: protocols.append(run.info.protocol) or execute(run, *a),
    )
    assert len(run_suite()[1]) == 6 and protocols == ["kfold[folds=2]"]


def test_site_from_finished_runs_merges_those_of_one_benchmark(demo, tmp_path):
    runs = [
        mdabench.run(demo, "random"),
        mdabench.run(demo, "wbsmda"),
        mdabench.run(demo, "random", protocol="kfold[folds=2]"),
    ]
    mdabench.leaderboard(*runs, out=tmp_path / "site")
    summary = pd.read_csv(tmp_path / "site/summary.csv")
    assert summary["task"].nunique() == 2 and (summary["status"] == "missing").sum() == 1
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(MdabenchError, match="did not write"):
        mdabench.leaderboard(*runs, out=tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs `datasets` or `tasks`"),
        ('dataset = "demo"', "unknown key 'dataset'; expected datasets"),
        (HEADER + '[[entries]]\nname = "a"', "entries 1: needs exactly one"),
        (
            HEADER + '[[entries]]\nname = "a"\npredictor = "hamda"\ncode = "javascript:alert(1)"',
            "http or https",
        ),
        (HEADER + '[[entries]]\nname = "a"\nscores = {demo = "a.csv"}', "Unknown task 'demo'"),
        (HEADER + '[[entries]]\nname = "degree"\npredictor = "hamda"', "name of a predictor"),
        (HEADER.replace("causal", "casual"), "Did you mean 'causal'"),
    ],
)
def test_invalid_suite_is_refused_before_anything_is_written(tmp_path, text, message):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(MdabenchError, match=message):
        mdabench.suite(tmp_path / "suite.toml", tmp_path / "site")
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("name", ["demo", "standard"])
def test_built_in_suites_name_registered_datasets_and_protocols(name):
    registry = mdabench.Registry()
    for task in read_suite(name)[0].tasks:
        assert registry.datasets.configure_item(task.dataset)
        assert registry.protocols.configure_item(task.protocol or "holdout")

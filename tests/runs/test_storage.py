import io
import json
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench import MdabenchError
from mdabench.api import saving
from mdabench.output import lock_directory
from mdabench.runs import pairs, storage
from mdabench.runs.pairs import truncate_scores
from tests.analysis.helpers import FixedScores

RELEASED = Path(__file__).parent / "released"
#: CSV files that are computed from the metrics, and not stored as analyses.
DERIVED_TABLES = {"leaderboard", "folds", "negatives"}


@pytest.fixture(autouse=True)
def stub_report(request, monkeypatch):
    """Drawing figures is slow, and only the released runs need it here."""
    if "released" not in request.node.name:
        files = {"report.html": b"page", "figures/roc.svg": b"figure"}
        monkeypatch.setattr(saving, "render_report", lambda *_, **__: files)
        monkeypatch.setattr(saving, "_build_sections", lambda *_: [])


@pytest.fixture
def save_run(demo, tmp_path):
    """Run noise under each of `labels`, without workers or the reference predictor."""
    registry = mdabench.Registry()
    del registry.predictors["degree"]

    def save(*labels, dataset=demo, noise_seed=0, **options):
        rng = np.random.default_rng(noise_seed)
        predictors = [FixedScores(label, rng.random(dataset.shape)) for label in labels]
        return mdabench.run(dataset, predictors, plugins=registry, **{"out": tmp_path} | options)

    return save


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_saved_run_equals_the_run_in_memory(demo, tmp_path):
    partial = np.where(demo.associations, np.nan, np.random.default_rng(0).random(demo.shape))
    run = mdabench.run(demo, "random", scores={"../=odd name": partial})
    storage.write_run(run, tmp_path)
    loaded = mdabench.load_run(tmp_path)
    pd.testing.assert_frame_equal(loaded.board, run.board)
    assert repr(loaded) == repr(run) and loaded.rows.keys() == run.rows.keys()
    for label, scores in run.scores.items():
        assert np.allclose(loaded.scores[label], scores, rtol=1e-7, atol=0, equal_nan=True)
    assert np.array_equal(loaded.pairs.training, run.pairs.training)
    causal = (each.pairs.get_labels("causal").candidates for each in (loaded, run))
    assert np.array_equal(*causal)


@pytest.mark.parametrize("scale", [1, 1e-3, 1e-7, 1e-12])
@pytest.mark.parametrize("offset", [0, -1, 1e300])
def test_truncation_changes_no_rank(scale, offset):
    scores = offset + scale * np.random.default_rng(0).normal(size=3000).round(3)
    scores[:6] = 0.0, -0.0, 5e-324, -5e-324, np.inf, np.nan
    truncated = truncate_scores(scores)
    assert np.array_equal(*(np.unique(s, return_inverse=True)[1] for s in (scores, truncated)))
    assert np.allclose(truncated, scores, rtol=1e-7, atol=1e-320, equal_nan=True)


def test_full_temporary_directory_keeps_the_leaderboard(save_run, monkeypatch):
    class FullFile(io.BytesIO):
        def write(self, _):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(pairs, "tempfile", SimpleNamespace(TemporaryFile=FullFile, gettempdir=str))
    run = save_run("a", out=None, cache=False)
    assert run.board["auprc"].notna().all()
    with pytest.raises(MdabenchError, match=r"No space left.*TMPDIR"):
        run.scores["a"]


def test_every_split_is_stored(save_run, tmp_path):
    save_run("a", protocol="kfold[folds=3,repeats=2]")
    run = mdabench.load_run(tmp_path)
    auprcs = [ranking.average_precision() for ranking in run.get_rankings("a")]
    assert len(set(auprcs)) == 6
    assert auprcs == pytest.approx(list(run.splits["auprc"]))


def test_files_have_their_documented_columns(save_run, demo, tmp_path):
    save_run("a")
    header = "rank,predictor,status,auprc,auprc_low,"
    assert (tmp_path / "leaderboard.csv").read_text().startswith(header)
    assert list(pd.read_parquet(tmp_path / "scores/a.parquet")) == ["mirna", "disease", "score"]
    roles = pd.read_parquet(tmp_path / "pairs.parquet")["role"].value_counts()
    manifest = json.loads((tmp_path / "run.json").read_text())
    assert roles["training"] == demo.associations.sum()
    assert roles["positive"] == manifest["positives"]
    assert roles["positive"] + roles["negative"] == manifest["candidates"]


@pytest.mark.parametrize("name", ["thesis.tex", "run.json"])
def test_directory_that_is_not_a_run_is_not_modified(save_run, tmp_path, name):
    (tmp_path / name).write_text('{"format_version": 1}')
    before = read_files(tmp_path)
    for out in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(MdabenchError, match="`out`"):
            save_run("a", out=out, overwrite=True)
    assert read_files(tmp_path) == before


@pytest.mark.slow
def test_predictors_are_added_or_replaced_by_label(save_run, tmp_path):
    first = save_run("a", "b").board.set_index("predictor")["auprc"]
    second = save_run("B", "c", noise_seed=1).board.set_index("predictor")["auprc"]
    assert sorted(second.index) == ["B", "a", "c"]
    assert second["a"] == first["a"] and second["B"] != first["b"]
    assert len(pd.read_csv(tmp_path / "leaderboard.csv")) == 3
    assert sorted(path.stem for path in tmp_path.glob("scores/*")) == ["B", "a", "c"]


@pytest.mark.parametrize(
    "options", [{"protocol": "kfold"}, {"mirna_similarity": "none"}, {"dataset": "other"}]
)
def test_run_of_another_benchmark_needs_overwrite(save_run, tmp_path, options):
    if "dataset" in options:
        options = {"dataset": mdabench.load_dataset("demo[mirnas=61,diseases=45]")}
    save_run("a")
    before = read_files(tmp_path)
    with pytest.raises(MdabenchError, match="`overwrite`"):
        save_run("b", **options)
    assert read_files(tmp_path) == before
    assert list(save_run("b", overwrite=True, **options).rows) == ["b"]
    assert not (tmp_path / "scores/a.parquet").exists()


@pytest.mark.slow
def test_analyses_become_stale_only_when_results_change(save_run, tmp_path):
    mdabench.analyze(save_run("a"))
    strata = (tmp_path / "strata.csv").read_bytes()
    assert "strata" in save_run("a").tables
    assert "strata" not in save_run("b").tables
    assert not (tmp_path / "strata.csv").exists()
    assert (tmp_path / "stale/strata.csv").read_bytes() == strata


@pytest.mark.slow
@pytest.mark.parametrize("after_analysis", [False, True])
def test_files_of_the_user_are_never_modified(save_run, tmp_path, after_analysis):
    run = save_run("a")
    if after_analysis:
        mdabench.analyze(run)
    names = [
        "diseases.csv",
        "mine.csv",
        "tables/mine.parquet",
        "scores/b.parquet",
        "figures/roc.svg",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    mdabench.analyze(save_run("b"))
    assert "auroc" in (tmp_path / "diseases-2.csv").read_text()
    assert np.isfinite(mdabench.load_run(tmp_path).scores["b"]).all()
    save_run("c", overwrite=True)
    assert [(tmp_path / name).read_text() for name in names] == ["mine"] * len(names)
    assert not (tmp_path / "diseases-2.csv").exists()


def test_full_disk_names_the_file_and_keeps_the_old_run(save_run, tmp_path, monkeypatch):
    def fail_to_write(*_, **__):
        raise OSError(28, "errno 28")

    save_run("a")
    before = read_files(tmp_path)
    monkeypatch.setattr(storage, "_write_scores", fail_to_write)
    with pytest.raises(MdabenchError, match=r"b\.parquet': No space left") as raised:
        save_run("b")
    assert raised.value.run.rows["b"].status == "ok"
    assert read_files(tmp_path) == before


@pytest.mark.parametrize("locked", ["leaderboard.csv", "run.json"])
def test_file_that_is_open_in_another_program(save_run, tmp_path, monkeypatch, caplog, locked):
    def replace_unless_locked(source, target, replace=Path.replace):
        if source == tmp_path / locked:
            raise PermissionError(13, "WinError 32")
        return replace(source, target)

    save_run("a")
    before = read_files(tmp_path)
    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    if locked == "run.json":
        with pytest.raises(MdabenchError, match="open in another program"):
            save_run("b")
        assert read_files(tmp_path) == before
        return
    assert list(save_run("b").rows) == ["a", "b"]
    assert "leaderboard.csv' is read-only or open" in caplog.text
    monkeypatch.undo()
    storage.write_exports(mdabench.load_run(tmp_path), tmp_path)
    assert len(pd.read_csv(tmp_path / locked)) == 2


@pytest.mark.slow
def test_concurrent_analyses_wait_and_keep_each_others_tables(save_run, tmp_path):
    save_run("a", "b")
    threads = [
        threading.Thread(target=f, args=[tmp_path]) for f in (mdabench.analyze, mdabench.ensemble)
    ]
    with lock_directory(tmp_path):
        for thread in threads:
            thread.start()
        threads[0].join(0.3)
        assert not mdabench.load_run(tmp_path).tables
    for thread in threads:
        thread.join()
    assert {"strata", "ensemble"} <= mdabench.load_run(tmp_path).tables.keys()


@pytest.mark.slow
def test_outdated_run_object_cannot_write_into_its_directory(save_run):
    outdated = save_run("a")
    save_run("b", overwrite=True)
    with pytest.raises(MdabenchError, match="has changed since"):
        mdabench.analyze(outdated)


def test_damage_and_later_formats_raise_clear_errors(save_run, tmp_path):
    save_run("a")
    (tmp_path / "pairs.parquet").write_text("cut")
    with pytest.raises(MdabenchError, match="is damaged"):
        mdabench.load_run(tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text()) | {"format_version": 99}
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(MdabenchError, match="Upgrade mdabench"):
        mdabench.load_run(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
def test_every_released_format_opens_whole(name, tmp_path):
    directory = shutil.copytree(RELEASED / name, tmp_path / name)
    saved = pd.read_csv(directory / "leaderboard.csv")
    tables = {path.stem for path in directory.glob("*.csv")} - DERIVED_TABLES
    assert "icfmda" in mdabench.write_report(directory).read_text("utf-8")
    for _ in ("as saved", "migrated"):
        run = mdabench.load_run(directory)
        numbers = saved.select_dtypes("float").columns.difference(["reason", "marks", "fidelity"])
        assert np.allclose(run.board[numbers].astype(float), saved[numbers], equal_nan=True)
        assert all(
            np.isfinite(run.scores[n][run.labels.positives]).all() for n in saved["predictor"]
        )
        assert set(run.tables) == tables
        assert len(mdabench.leaderboard(run, directory).table) == len(saved)
        storage.write_run(run, directory)


@pytest.mark.slow
def test_released_run_merges_with_a_new_one_on_the_same_intervals(tmp_path):
    directory = shutil.copytree(RELEASED / "format-1", tmp_path / "old")
    dataset = mdabench.load_run(directory).info.dataset
    expected = mdabench.run(dataset, ["icfmda", "random", "hamda"]).board[
        ["auprc", "auprc_low", "gain_p"]
    ]
    merged = mdabench.leaderboard(directory, mdabench.run(dataset, "hamda")).table
    extended = mdabench.run(dataset, "hamda", out=directory).board
    for board in (merged, extended):
        assert np.allclose(board[expected.columns], expected, equal_nan=True)
    assert (directory / "stale/ensemble.csv").exists() and not (
        directory / "bootstrap.parquet"
    ).exists()

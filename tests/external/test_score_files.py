"""Score files as predictors: by option, manifest or plugin, and per split."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mdabench
from mdabench import MdabenchError
from mdabench_external import ScoreFile

DEMO = "demo[mirnas=60,diseases=45]"


def compute_degree_scores(associations):
    return np.outer(*(associations.sum(axis=axis).clip(min=0.5) for axis in (1, 0)))


def run_leaderboard(*arguments, **options):
    run = mdabench.run(
        *arguments, predictors=options.pop("predictors", ["degree"]), jobs=1, **options
    )
    return run.board.set_index("predictor")


@pytest.fixture
def scores(demo, tmp_path):
    path = tmp_path / "scores.csv"
    pd.DataFrame(compute_degree_scores(demo.associations), demo.mirnas, demo.diseases).to_csv(path)
    return path


@pytest.mark.slow
def test_file_array_and_frame_match_predictor_metrics(demo, scores):
    sources = {
        "File": scores,
        "array": compute_degree_scores(demo.associations),
        "frame": pd.read_csv(scores, index_col=0),
    }
    assert_allclose(
        run_leaderboard(demo, scores=sources)["auprc"], run_leaderboard(demo)["auprc"].item()
    )


@pytest.mark.slow
def test_command_line_prints_the_audit(cli, scores, tmp_path):
    process = cli(
        "run",
        DEMO,
        "-p",
        "degree",
        "--scores",
        f"mine={scores}[lower-is-better=true]",
        "--out",
        "out",
    )

    assert process.returncode == 0, process.stderr
    assert "Lower is better" in process.stderr
    assert "release undeclared" in process.stdout
    assert "Lower is better" in (tmp_path / "out" / "run.json").read_text()


@pytest.mark.slow
def test_later_release_is_leaky(demo, scores):
    sources = {"early": f"{scores}[trained_on=1999]", "late": f"{scores}[trained-on=2099-01]"}
    assert run_leaderboard(demo, scores=sources)["status"][["early", "late"]].tolist() == [
        "ok",
        "leaky",
    ]


def test_manifest_defines_score_file(demo, scores, tmp_path):
    (tmp_path / "aliases.tsv").write_text("a\tb\n")
    manifest = tmp_path / "mine.toml"
    manifest.write_text(
        'scores = "scores.csv"\ntrained_on = 2013-06-01\ncitation = "A preprint"\n'
        'lower-is-better = true\naliases = "aliases.tsv"\n'
    )
    predictor = mdabench.Registry([manifest]).predictors["mine"]

    assert (predictor.trained_on, predictor.citation) == ("2013-06-01", "A preprint")
    assert_allclose(
        predictor.predict(mdabench.training_data(demo)), -compute_degree_scores(demo.associations)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scores = "score.csv"', "does not exist. Did you mean"),
        ('scores = "scores.csv"\ntrained = 2013', "Did you mean 'trained_on'"),
        ('scores = "scores.csv"\ncategory = "deep"', "category must be"),
        ("scores = 3", "must be a path"),
    ],
)
def test_invalid_score_manifest_is_rejected(scores, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(MdabenchError, match=rf"mine\.toml.*{message}"):
        mdabench.Registry([tmp_path / "mine.toml"])


@pytest.mark.slow
def test_single_file_is_skipped_in_cross_validation(demo, scores):
    result = run_leaderboard(
        demo, predictors=[ScoreFile("mine", scores)], protocol="kfold[folds=2]"
    )
    assert result["status"]["mine"] == "skipped"


def test_split_selects_score_file(demo, tmp_path):
    data, ones = mdabench.training_data(demo), np.ones(demo.shape)
    predictor = ScoreFile("mine", tmp_path)
    for value, name in enumerate(["holdout/scores.npy", "fold-1/scores.npy", "fold-10.npy"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, ones * value)

    assert [predictor.read(data, s).values.max() for s in (None, "fold-1", "fold-10")] == [0, 1, 2]
    with pytest.raises(MdabenchError, match="no scores for fold-2") as missing:
        predictor.read(data, "fold-2")
    assert not isinstance(missing.value, mdabench.InputUnavailable)
    np.save(tmp_path / "fold-1.npy", ones)
    with pytest.raises(MdabenchError, match="Keep one"):
        predictor.read(data, "fold-1")


@pytest.mark.slow
def test_scores_in_export_directory_are_evaluated(demo, tmp_path):
    protocol = "kfold[folds=2]"
    for directory in mdabench.export(demo, tmp_path / "splits", protocol=protocol):
        np.save(
            directory / "scores.npy",
            compute_degree_scores(np.loadtxt(directory / "associations.csv", delimiter=",")),
        )
    result = run_leaderboard(demo, scores={"outside": tmp_path / "splits"}, protocol=protocol)
    assert result["auprc"]["outside"] == pytest.approx(result["auprc"]["degree"])


KFOLD = "kfold[folds=2]"


@pytest.fixture
def export(demo, tmp_path):
    """An export with seed 1. Its scores are saved within it, and in the directory `outside`."""
    (tmp_path / "outside").mkdir()
    for split in mdabench.export(demo, tmp_path / "export", protocol=KFOLD, seed=1):
        scores = compute_degree_scores(np.loadtxt(split / "associations.csv", delimiter=","))
        np.save(split / "scores.npy", scores)
        np.save(tmp_path / "outside" / f"{split.name}.npy", scores)
    return tmp_path / "export"


def remove_digests(export):
    for path in export.glob("*/data.json"):
        metadata = json.loads(path.read_text())
        del metadata["training_digest"]
        path.write_text(json.dumps(metadata))


def remove_training_pairs(export):
    for path in [export / "export.json", *export.glob("*/associations.csv")]:
        path.unlink()


def run_scores(dataset, predictor, seed):
    return mdabench.run(dataset, predictors=[predictor], protocol=KFOLD, seed=seed, jobs=1)


@pytest.mark.slow
@pytest.mark.parametrize("modify", [remove_digests, remove_training_pairs])
def test_scores_for_other_splits_are_rejected_after_a_move(demo, export, tmp_path, modify):
    modify(export)
    shutil.move(export, tmp_path / "moved")
    (tmp_path / "mine.toml").write_text('scores = "moved"')
    predictor = mdabench.Registry([tmp_path / "mine.toml"]).predictors["mine"]

    with pytest.raises(MdabenchError, match="exported for other splits"):
        run_scores(demo, predictor, seed=0)
    assert run_scores(demo, predictor, seed=1).rows["mine"].status == "ok"


@pytest.mark.slow
def test_scores_outside_the_export_are_unverified_until_it_is_named(demo, export, tmp_path):
    outside = tmp_path / "outside"
    record = run_scores(demo, ScoreFile("mine", outside), seed=0).rows["mine"]
    assert (record.status, "export=DIRECTORY" in record.reason) == ("unverified", True)
    predictor = ScoreFile("mine", outside, export=export)
    assert run_scores(demo, predictor, seed=1).rows["mine"].status == "ok"
    with pytest.raises(MdabenchError, match=r"other splits.*seed 1"):
        run_scores(demo, predictor, seed=0)


def test_single_file_within_another_split_is_rejected(demo, export):
    with pytest.raises(MdabenchError, match="exported for other splits"):
        ScoreFile("mine", export / "fold-1" / "scores.npy").read(mdabench.training_data(demo))


@pytest.mark.slow
def test_unreadable_installed_score_file_does_not_stop_swap(demo, tmp_path, monkeypatch):
    (tmp_path / "absent_scores.py").write_text(
        "import mdabench, mdabench_external\n"
        "@mdabench.hookimpl\n"
        "def mdabench_predictors():\n"
        "    return [mdabench_external.ScoreFile('absent', 'absent.csv')]"
    )
    (metadata := tmp_path / "absent_scores-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: absent_scores\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[mdabench]\nabsent_scores = absent_scores\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry = mdabench.Registry()
    for name in set(registry.predictors) - {"absent", "degree", "hamda"}:
        del registry.predictors[name]
    mdabench.swap(demo, similarities=["sequence"], plugins=registry, jobs=1, out=tmp_path / "out")
    rows = mdabench.load_run(tmp_path / "out").rows

    assert (rows["absent"].status, rows["hamda"].status) == ("failed", "ok")
    assert "absent.csv does not exist" in rows["absent"].reason

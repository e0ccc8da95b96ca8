import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mdabench
from mdabench import MdabenchError
from tests.analysis.helpers import DEMO, FixedScores, run

PLUGIN = """
import mdabench

class Mine(mdabench.Predictor):
    name = "mine"

    def predict(self, data):
        return data.mirna_similarity @ data.associations

@mdabench.hookimpl
def mdabench_predictors():
    return [Mine]
"""


def save(fitted, path, **options):
    """With every row as a member, whichever round is best."""
    result = mdabench.ensemble(fitted, rounds=1, **options)
    weights = {"max-min": dict.fromkeys(fitted.rows, 1 / len(fitted.rows))}
    return replace(result, weights=weights).save(path, **options)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "mix.toml"
    members = ["icfmda", "hgimda[alpha=0.6]", "wbsmda"]
    return path, mdabench.ensemble(run(DEMO, members), "rank", predictors=members, save=path)


@pytest.mark.slow
def test_saved_ensemble_reproduces_in_sample_auprc_and_is_leaky(saved):
    path, result = saved
    assert len(result.weights["rank"]) > 1
    row = run(DEMO, "mix", plugins=[path]).board.set_index("predictor").loc["mix"]
    assert row["status"] == "leaky"
    assert row["auprc"] == pytest.approx(result.summary["auprc_in_sample"][0])


@pytest.mark.slow
def test_saved_ensemble_is_valid_once_its_labels_are_training_data(saved, demo):
    later = replace(demo, release=demo.labels_release)
    row = run(later, "mix", plugins=[saved[0]]).rows["mix"]
    assert row.status == "ok"
    assert "mirna_similarity" in row.inputs_read


@pytest.mark.slow
def test_saved_ensemble_works_in_predict(saved):
    actual = mdabench.predict(DEMO, "mix", disease="Simulated Disease 0001", plugins=[saved[0]])
    assert actual.table["score"].is_monotonic_decreasing
    assert actual.table["score"].nunique() > 10


@pytest.mark.slow
@pytest.mark.parametrize("dated", ["not at all", "like the training pairs"])
def test_labels_without_a_later_date_still_make_it_leaky(demo, tmp_path, dated):
    dataset = replace(demo, labels_release=None if dated == "not at all" else demo.release)
    save(run(dataset, "wbsmda"), tmp_path / "mix.toml")
    assert run(dataset, "mix", plugins=[tmp_path / "mix.toml"]).rows["mix"].status == "leaky"


@pytest.mark.slow
def test_saved_ensemble_is_relocatable_with_its_files(demo, tmp_path):
    (directory := tmp_path / "first").mkdir()
    (plugin := directory / "mine.py").write_text(PLUGIN)
    values = np.random.default_rng(0).random(demo.shape)
    values[3, 4:9] = np.nan
    fitted = run(DEMO, ["mine", FixedScores('a "file"', values)], plugins=[plugin])
    with pytest.raises(MdabenchError, match="`plugins`"):
        save(fitted, directory / "mix.toml")
    save(fitted, directory / "mix.toml", plugins=[plugin])
    moved = shutil.move(directory, tmp_path / "second")

    scores = mdabench.fit_once(DEMO, "mix", plugins=[moved / "mix.toml"])["mix"]
    scale, unknown = mdabench.Registry().normalizations["max-min"], ~demo.associations
    expected = np.mean([scale(member[unknown]) for member in fitted.scores.values()], axis=0)
    assert scores[unknown] == pytest.approx(expected)


def test_only_an_ensemble_is_overwritten(saved, tmp_path):
    (other := tmp_path / "settings.toml").write_text("a = 1")
    with pytest.raises(MdabenchError, match="not an ensemble"):
        saved[1].save(other)
    assert other.read_text() == "a = 1"
    assert saved[1].save(saved[0]) == "mix"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trained_on =", "trained =", "lacks 'trained_on'"),
        ("weight = ", "weight = -", "above 0"),
        ('"rank"', '"rang"', "Did you mean 'rank'"),
        ('predictor = "', 'predictor = "x', "Unknown predictor"),
        ("name =", 'plugins = ["mix.toml"]\nname =', "its own plugins"),
    ],
)
def test_invalid_ensemble_file_raises_clear_error(saved, tmp_path, old, new, message):
    (path := tmp_path / "mix.toml").write_text(saved[0].read_text().replace(old, new))
    with pytest.raises(MdabenchError, match=message):
        mdabench.Registry([path])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trained_on", "status", "old", "new", "expected"),
    [
        ("2005", "ok", "", "", "ok"),
        ("2005", "unverified", "", "", "leaky"),
        (None, "ok", "", "", "leaky"),
        ("2005", "ok", '"2005"', '"2030"', "leaky"),
    ],
)
def test_saved_ensemble_is_ranked_only_if_every_member_is_verified(
    demo, tmp_path, trained_on, status, old, new, expected
):
    fitted = run(DEMO, FixedScores("file", np.random.default_rng(0).random(demo.shape), trained_on))
    result = mdabench.ensemble(fitted, rounds=1)
    rows = {**fitted.rows, "file": replace(fitted.rows["file"], status=status, reason="a reason")}
    weights = {"max-min": {"file": 0.5, "degree": 0.5}}
    replace(result, weights=weights, run=replace(fitted, rows=rows)).save(
        path := tmp_path / "m.toml"
    )
    path.write_text(path.read_text().replace(old, new))
    record = run(replace(demo, release=demo.labels_release), "m", plugins=[path]).rows["m"]
    assert record.status == expected
    assert ("member file" in record.reason or "2030" in record.reason) == (expected != "ok")


@pytest.mark.slow
def test_ensemble_file_of_the_first_release_opens():
    path = Path(__file__).with_name("ensemble-format-1.toml")
    predictor = mdabench.Registry([path]).predictors.configure_item("demo-mix")
    assert [member.name for member in predictor.members] == ["icfmda", "wbsmda", "hamda"]
    assert (predictor.weights, predictor.normalization.name) == ((0.7, 0.05, 0.25), "rank")
    assert run(DEMO, "demo-mix", plugins=[path]).rows["demo-mix"].status == "leaky"

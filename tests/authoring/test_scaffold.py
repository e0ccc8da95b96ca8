import importlib
import tomllib

import pytest

import mdabench
from mdabench.testing import CHECKS, sample_data


def test_example_plugin_is_what_the_scaffold_writes(tmp_path, pytestconfig):
    directory = mdabench.new_plugin("example", tmp_path)
    files = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
    assert len(files) == 4
    for file in files:
        example = pytestconfig.rootpath / "plugins/example" / file
        assert example.read_text() == (directory / file).read_text()


def test_pip_is_never_asked_for_mdabench(tmp_path):
    text = (mdabench.new_plugin("My_Method-2", tmp_path) / "pyproject.toml").read_text()
    project = tomllib.loads(text)["project"]
    assert project["dependencies"] == ["numpy"]
    assert project["entry-points"] == {"mdabench": {"My_Method-2": "mdabench_my_method_2"}}


def test_nothing_is_overwritten(tmp_path):
    (readme := tmp_path / "README.md").write_text("mine")
    for target in (tmp_path, readme):
        with pytest.raises(mdabench.MdabenchError, match="already exists"):
            mdabench.new_plugin("fresh", target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["", "../up", "two words", "2fast", 'a"b', "Degree", "methods"])
def test_unusable_or_taken_name_is_refused(name, tmp_path):
    with pytest.raises(mdabench.MdabenchError, match=r"not a valid plugin name|already named"):
        mdabench.new_plugin(name, tmp_path / "new")
    assert not any(tmp_path.iterdir())


def test_unknown_template_is_rejected(tmp_path):
    with pytest.raises(mdabench.MdabenchError, match="Did you mean 'torch'"):
        mdabench.new_plugin("network", tmp_path, template="pytorch")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_torch_template_conforms_and_learns(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    directory = mdabench.new_plugin("my-network", tmp_path, template="torch")
    project = tomllib.loads((directory / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == ["numpy", "torch"]
    monkeypatch.syspath_prepend(directory / "src")
    predictor = importlib.import_module("mdabench_my_network").MyNetworkPredictor(epochs=20)
    data = sample_data()
    for check in CHECKS.values():
        check(predictor, data)
    training, held_out = data.validation_split()
    scores = predictor.predict(training)
    assert scores[held_out].mean() > scores[data.associations == 0].mean()

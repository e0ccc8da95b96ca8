import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.data.dataset import Feature
from mdabench.reading.export import INPUTS, MATRICES, write_training_data
from mdabench.testing import sample_data

DATA = sample_data()
PAIRS = np.flatnonzero(DATA.associations)


def test_exported_files_round_trip_exactly(tmp_path):
    data = DATA.without(PAIRS[:20]).for_task(7)
    write_training_data(data, tmp_path)
    for name in MATRICES:
        result = np.loadtxt(tmp_path / f"{name}.csv", delimiter=",")
        np.testing.assert_array_equal(result, getattr(data, name))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "evidence.csv"), data.evidence)
    mirnas = pd.read_csv(tmp_path / "mirnas.csv", keep_default_na=False)
    assert tuple(mirnas.mirna) == data.mirnas
    assert list(mirnas.family) == [family or "" for family in data.families]
    assert json.loads((tmp_path / "data.json").read_text())["seed"] == 7


def test_formula_names_are_escaped(tmp_path):
    names = ('Sjögren\'s, "primary"', "=1+1", *DATA.diseases[2:])
    write_training_data(replace(DATA, diseases=names), tmp_path)
    assert tuple(pd.read_csv(tmp_path / "diseases.csv").disease) == (names[0], "'=1+1", *names[2:])


def test_unselected_inputs_are_not_read(tmp_path):
    data = DATA.start_task(0)
    write_training_data(data, tmp_path, ["mirna_kernel"])
    assert not data.inputs_read
    written = {path.stem for path in tmp_path.iterdir()}
    assert written == {"associations", "mirna_kernel", "mirnas", "diseases", "data"}
    with pytest.raises(mdabench.MdabenchError, match="Did you mean 'mirna_kernel'"):
        write_training_data(data, tmp_path, ["mirna_kernal"])


def test_features_and_annotations_are_exported(demo, tmp_path):
    values = np.random.default_rng(0).random((demo.shape[1], 3))
    features = {name: Feature(name, "disease", values) for name in ("text", "../other")}
    data = mdabench.training_data(replace(demo, features=features))
    write_training_data(data, tmp_path / "all")
    assert "lncrna_disease" not in data.inputs_read
    write_training_data(data, tmp_path / "all", INPUTS)
    metadata = json.loads((tmp_path / "all" / "data.json").read_text())

    assert metadata["task"] == data.task
    records = pd.read_csv(tmp_path / "all" / "features.csv")
    assert list(records["feature"]) == list(features)
    for record in records.to_dict("records"):
        assert (record["side"], "/" in record["file"]) == ("disease", False)
        exported = np.loadtxt(tmp_path / "all" / record["file"], delimiter=",")
        np.testing.assert_array_equal(exported, values)
    assert tuple(pd.read_csv(tmp_path / "all" / "lncrnas.csv").lncrna) == data.lncrnas
    for name in ("mirna_lncrna", "lncrna_disease"):
        exported = np.loadtxt(tmp_path / "all" / f"{name}.csv", delimiter=",")
        np.testing.assert_array_equal(exported, getattr(data, name))

    data = data.start_task(0)
    write_training_data(data, tmp_path / "one", ["feature:text"])
    assert data.inputs_read == {"feature:text"}
    with pytest.raises(mdabench.InputUnavailable, match="feature:absent"):
        write_training_data(data, tmp_path / "none", ["feature:absent"])

"""What must work without importing PyTorch, or without it being installed."""

import subprocess
import sys

import pytest

import mdabench
from mdabench_neural import mdabench_predictors

NAMES = ["nimcgcn", "mmgcn-like", "gaemda", "agaemd", "minimda", "mkgat", "lightgcn"]


@pytest.mark.slow
def test_listing_predictors_does_not_import_torch():
    script = "import sys, mdabench; print(mdabench.list_plugins()); print('torch' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(name in output for name in NAMES)
    assert output.split()[-1] == "False"


@pytest.mark.parametrize("selection", ["gaemda", "@neural"])
def test_selection_without_torch_gives_the_install_command(demo, monkeypatch, selection):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(mdabench.MdabenchError, match=r'pip install "\.\[neural\]"'):
        mdabench.run(demo, selection)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("nimcgcn", "epochs", 0),
        ("nimcgcn", "negative_weight", 1.0),
        ("mmgcn-like", "dimension", 10**6),
        ("gaemda", "dropout", 1.0),
        ("gaemda", "device", "tpu"),
        ("agaemd", "heads", 0),
        ("agaemd", "weight_decay", -1.0),
        ("minimda", "neighbors", 0),
        ("mkgat", "learning_rate", 0.0),
        ("lightgcn", "batch_size", 0),
    ],
)
def test_out_of_range_parameter_is_rejected(name, parameter, value):
    classes = {predictor.name: predictor for predictor in mdabench_predictors()}
    with pytest.raises(mdabench.MdabenchError, match=parameter):
        classes[name](**{parameter: value})

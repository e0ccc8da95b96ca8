import pytest

import mdabench
from mdabench.execution.keys import hash_value
from mdabench.testing import assert_conforms

pytestmark = pytest.mark.slow

_INSTALLED = mdabench.Registry().predictors
BUILT_IN = {
    name: predictor
    for name, predictor in _INSTALLED.items()
    if _INSTALLED.providers[name].startswith("mdabench:")
    and not isinstance(predictor, mdabench.StoredScores)
}


# The networks take minutes at their default epochs, and are checked in tests/neural.
CHECKED = [
    p for name, p in BUILT_IN.items() if "neural" not in p.groups and name != "foresight-text"
]


@pytest.mark.parametrize("batch", range(4))
def test_built_in_predictors_pass_or_waive_checks(batch):
    assert_conforms(CHECKED[batch::4])


def test_text_predictor_passes_checks():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    assert_conforms([BUILT_IN["foresight-text"]])


def test_every_built_in_can_be_cached():
    assert len({hash_value(predictor) for predictor in BUILT_IN.values()}) == len(BUILT_IN) > 2

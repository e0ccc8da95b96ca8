import numpy as np
import pytest

import mdabench


def test_the_simulation_follows_its_seed_and_size():
    first, again, other = (mdabench.load_dataset("demo", mirnas=30, seed=s) for s in (1, 1, 2))
    assert first.shape == (30, 150) and first.simulated
    assert first.evidence.equals(again.evidence) and not first.evidence.equals(other.evidence)


def test_the_simulation_has_the_traits_of_the_real_data():
    dataset = mdabench.load_dataset("demo")
    data = mdabench.training_data(dataset)
    assert (
        data.missing(["sequences", "families", "clusters", "pmid", "causal", "disease_similarity"])
        == []
    )
    for axis in (0, 1):
        degrees = dataset.associations.sum(axis=axis)
        assert degrees.min() > 0 and degrees.max() > 8 * np.median(degrees)
    assert 0 < dataset.labels["causal"].positives.sum() < dataset.labels["all"].positives.sum()


@pytest.mark.parametrize(
    ("spec", "message"), [("demo[mirnas=2]", ">= 10"), ("demo[mirnas=1e7]", "past the limit")]
)
def test_size_out_of_range_is_rejected(spec, message):
    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.load_dataset(spec)

"""Properties of all published methods, beyond the conformance checks."""

import dataclasses
import re

import numpy as np
import pytest

import mdabench
from mdabench.data.annotations import LncrnaLinks
from mdabench_methods import mdabench_predictors
from tests.methods.small_cases import build_random_case, build_training_data

METHODS = {method.name: method for method in mdabench_predictors()}
VERIFIED = "icfmda mdhgi sacmda"
FROM_CODE = (
    "blharmda ease hamda imcmda l1-norm lfemda llcmda lplns mclpmda merwmda mkrmda nsemda rwbrmda "
    "snmda"
)
RECONSTRUCTED = (
    "bnpmda cnmda-like drmda egbmmda gimda grmda hdmp hgimda hlpmda hnmda-like lrsslmda-like "
    "maxflow mcmda midp mirai ndamda-like nrlmfmda-like pbmda rfmda rknnmda-like rlsmda rwrmda "
    "snmfmda sscmda-like tlhnmda wbsmda"
)
RESERVED_NAMES = (
    "cnmda hnmda lrsslmda narrmda narrmda-like ndamda nrlmfmda prmda prmda-like rknnmda sscmda"
)
TINY = {
    "1 x 1": [[1]],
    "1 x 3": [[1, 0, 1]],
    "3 x 1": [[1], [0], [0]],
    "2 x 2": [[1, 0], [0, 1]],
    "one pair": [[0, 0, 0], [0, 1, 0]],
    "no pair": [[0, 0], [0, 0], [0, 0]],
    "every pair": [[1, 1, 1], [1, 1, 1]],
    "equal rows": [[1, 1, 0, 0]] * 5,
}

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def assert_scores_every_pair(method, data):
    scores = method().predict(data)
    assert scores.shape == data.associations.shape
    assert np.isfinite(scores).all()


def test_fidelity_of_each_method():
    lists = {"verified": VERIFIED, "from-code": FROM_CODE, "reconstruction": RECONSTRUCTED}
    expected = {name: fidelity for fidelity, names in lists.items() for name in names.split()}
    assert {name: method.fidelity for name, method in METHODS.items()} == expected


def test_no_predictor_has_the_name_of_an_unreproduced_method():
    assert not set(RESERVED_NAMES.split()) & set(mdabench.Registry().predictors)


@every_method
def test_declares_its_metadata(method):
    assert method.__module__.split(".")[-1] == method.name.replace("-", "_")
    assert re.search(r" 20\d\d, ", method.citation)
    assert method.category in ("score function", "network", "machine learning")
    assert method.files == ()
    assert "cost" in vars(method)


@every_method
def test_rejects_negative_parameters(method):
    for field in dataclasses.fields(method):
        if type(field.default) in (int, float):
            with pytest.raises(mdabench.MdabenchError, match=field.name):
                method(**{field.name: -1})


@every_method
@pytest.mark.parametrize("associations", TINY.values(), ids=TINY)
def test_scores_tiny_inputs_and_identity_similarities(method, associations):
    records = (mdabench.MirnaRecord("UGAGGUAGUAGG"),) * len(associations)
    identity = (mdabench.Similarity.unknown(len(associations[0])),)
    links = LncrnaLinks({"mir-0": ["first"]}, {"disease 0": ["first", "second"]})
    annotations = mdabench.Annotations(identity, mirna_records=records, lncrna_links=links)
    data = dataclasses.replace(build_training_data(associations), _annotations=annotations)
    assert_scores_every_pair(method, data)


@every_method
def test_runs_without_annotations_unless_it_requires_them(method):
    data = build_training_data(build_random_case(empty=True).associations)
    if method.requires:
        assert data.missing(method.requires)
    else:
        assert_scores_every_pair(method, data)


@pytest.mark.slow
@every_method
def test_seed_affects_only_stochastic_methods(method, demo):
    data = mdabench.training_data(demo)
    first, again, other = (method().predict(data.for_task(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.array_equal(first, other) != method.stochastic

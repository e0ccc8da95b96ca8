from mdabench_example import ExamplePredictor

from mdabench.testing import assert_conforms, sample_data


def test_predictor_passes_conformance_checks():
    assert_conforms(ExamplePredictor())


def test_held_out_pairs_score_above_unknown_pairs():
    data = sample_data()
    training, held_out = data.validation_split()
    scores = ExamplePredictor().predict(training)
    assert scores[held_out].mean() > scores[data.associations == 0].mean()

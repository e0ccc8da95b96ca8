import numpy as np
import pytest

import mdabench
from mdabench.evaluation.derivation import detect_derivation

DATASET = mdabench.load_dataset("demo[mirnas=150,diseases=110]")
DATA = mdabench.training_data(DATASET)
PROFILES = DATA.associations
SHARED = PROFILES @ PROFILES.T
DEGREES = SHARED.diagonal()
SUMS = DEGREES[:, None] + DEGREES
FORMULAS = {
    "Gaussian": mdabench.gaussian_kernel(PROFILES),
    "Gaussian, narrow": mdabench.gaussian_kernel(PROFILES) ** 3.7,
    "Gaussian, wide": mdabench.gaussian_kernel(PROFILES) ** 0.11,
    "cosine": mdabench.ratio(SHARED, np.sqrt(np.outer(DEGREES, DEGREES))),
    "Jaccard": mdabench.ratio(SHARED, SUMS - SHARED),
    "MISIM": mdabench.misim(PROFILES, DATA.disease_similarity_model1),
}


def build_random_similarity(seed, density=1.0):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random(SHARED.shape) * (rng.random(SHARED.shape) < density), 1)
    return upper + upper.T + np.eye(len(upper))


SPARSE = build_random_similarity(0, 0.6)
MIXTURES = {
    "pure": lambda derived: derived,
    "masked": lambda derived: np.where(SPARSE > 0, SPARSE, derived),
    "averaged where known": lambda derived: np.where(SPARSE > 0, (SPARSE + derived) / 2, derived),
    "averaged with a sparse one": lambda derived: 0.7 * SPARSE + 0.3 * derived,
    "averaged with sequence": lambda derived: (DATA.sequence_similarity + derived) / 2,
}


def detect(similarity, profiles=DATASET.associations, **options):
    partners, others = [DATA.disease_similarity_model1], [DATA.sequence_similarity]
    return detect_derivation(similarity, profiles, partners, others, **options)


@pytest.mark.parametrize("decimals", [3, 15])
@pytest.mark.parametrize("mixture", MIXTURES)
@pytest.mark.parametrize("formula", FORMULAS)
def test_derived_similarity_is_detected(formula, mixture, decimals):
    derivation = detect(MIXTURES[mixture](FORMULAS[formula]).round(decimals))
    assert derivation and formula.partition(",")[0] in derivation.formula


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [1, 3, 15])
def test_independent_similarities_are_not_flagged(decimals):
    families = np.array(DATA.families)[:, None] == np.array(DATA.families)
    random = [build_random_similarity(seed, density) for seed in range(3) for density in (0.1, 1)]
    for similarity in (DATA.mirna_similarity, families * 0.5, np.eye(150), *random):
        assert detect(similarity.round(decimals)) is None
    assert detect_derivation(DATA.sequence_similarity.round(decimals), DATASET.associations) is None
    assert (
        detect_derivation(DATA.disease_similarity.round(decimals), DATASET.associations.T) is None
    )


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["Gaussian", "cosine", "MISIM"])
def test_similarity_of_the_training_pairs_is_not_flagged(formula):
    everything = DATASET.associations | DATASET.labels["all"].positives
    assert (
        detect(FORMULAS[formula].round(3), everything, training_profiles=DATASET.associations)
        is None
    )


@pytest.mark.slow
@pytest.mark.real_data
def test_published_similarities_of_hmdd2(hmdd2):
    data = mdabench.training_data(hmdd2)
    for semantic in (data.disease_similarity_model1, data.disease_similarity_model2):
        assert detect_derivation(semantic, hmdd2.associations.T) is None
    assert (
        detect_derivation(data.sequence_similarity, hmdd2.associations, [data.disease_similarity])
        is None
    )
    assert detect_derivation(data.integrated_mirna_similarity.round(3), hmdd2.associations).exact
    assert detect_derivation(
        data.integrated_disease_similarity.round(3), hmdd2.associations.T
    ).exact

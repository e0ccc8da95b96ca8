"""RFMDA: random forest."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.forest import predict_forest
from mdabench_methods.numerics.pairs import PairFeatures, sample_pairs


@dataclass(frozen=True)
class RFMDA(Predictor):
    """A random forest on the highest-rated similarity features of a pair.

    A reconstruction, checked against neither the paper's full text nor its code. The feature
    filter is assumed to be NSEMDA's. As there, all pairs share one min-max scale.

    Attributes:
        features: The number of features selected.
        trees: The number of trees.
        split_share: The fraction of the features that a split chooses from.
        leaf_size: The minimum number of pairs in a leaf.
    """

    name = "rfmda"
    citation = "Chen, Wang, Yin and You 2018, Mol Ther Nucleic Acids 13:568"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 1.8
    max_default_associations = 60_000

    features: int = 100
    trees: int = 100
    split_share: float = 0.2
    leaf_size: int = 10

    def __post_init__(self) -> None:
        for count in ("features", "trees", "leaf_size"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")
        require(0 < self.split_share <= 1, self, "0 < split_share <= 1")

    def predict(self, data: TrainingData) -> Matrix:
        positives, negatives = sample_pairs(data, 1)
        if not len(negatives):
            return data.associations.copy()
        features = PairFeatures.from_similarities(data)
        ranking = features.rank_features(positives, negatives)
        features = features.select_features(ranking[: self.features])
        pairs = np.concatenate([positives, negatives])
        return predict_forest(
            features,
            pairs,
            data.associations.flat[pairs] > 0,
            tree_count=self.trees,
            split_share=self.split_share,
            leaf_size=self.leaf_size,
            seed=int(data.rng.integers(2**32)),
        )

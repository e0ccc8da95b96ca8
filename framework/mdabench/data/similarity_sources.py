"""The base class of pluggable miRNA similarities, and the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdabench.arrays import Matrix
from mdabench.data.dataset import REBUILT_SIMILARITY
from mdabench.data.training import TrainingData
from mdabench.exceptions import InputUnavailable, MdabenchError
from mdabench.hookspecs import hookimpl
from mdabench.similarity import Similarity, compute_sequence_similarity, misim


class SimilaritySource(ABC):
    """A miRNA similarity. By default it is rebuilt from each split's training pairs.

    Attributes:
        name: The name that selects it.
        trained_on: The release of associations that its own inputs were built from.
        fixed: Whether it is computed once, from data without any association.
        sees_test_pairs: Whether it is computed once, from training and test pairs. A predictor
            that reads it is always leaky.
        files: The files outside its code that determine it. None is undeclared, and disables the
            cache for a third-party similarity.
    """

    name: str
    trained_on: str | None = None
    fixed: bool = False
    sees_test_pairs: bool = False
    files: Sequence[str | Path] | None = None

    @abstractmethod
    def compute(self, data: TrainingData) -> Similarity | Matrix:
        """Compute the similarity.

        Args:
            data: The training data of one split.

        Returns:
            A matrix of miRNAs x miRNAs, with NaN for an unknown value, or a `Similarity`.
        """

    def __call__(self, data: TrainingData) -> Similarity:
        data = data.start_task(data.seed)
        result = self.compute(data)
        similarity = result if isinstance(result, Similarity) else Similarity.of(np.asarray(result))
        if similarity.values.shape != (len(data.mirnas),) * 2:
            raise MdabenchError(
                f"Similarity '{self.name}' has the shape {similarity.values.shape}, but there "
                f"are {len(data.mirnas)} miRNAs."
            )
        return replace(
            similarity,
            name=self.name,
            trained_on=self.trained_on or similarity.trained_on,
            inputs_read=tuple(sorted(data.inputs_read)),
        )


class TrainingMisim(SimilaritySource):
    """MISIM recomputed from each split's training pairs."""

    name = REBUILT_SIMILARITY

    def compute(self, data: TrainingData) -> Matrix:
        return misim(data.associations, data.disease_similarity_model1)


class OracleMisim(TrainingMisim):
    """MISIM from training and test pairs: shows what a leak is worth."""

    name = "misim-oracle"
    sees_test_pairs = True


class SequenceSimilarity(SimilaritySource):
    """The longest common subsequence of the mature sequences."""

    name = "sequence"
    fixed = True

    def compute(self, data: TrainingData) -> Similarity:
        if data.missing(["sequences"]):
            raise InputUnavailable("Similarity 'sequence' needs sequences; the dataset has none.")
        return compute_sequence_similarity(data.sequences)


class KernelAlone(SimilaritySource):
    """The Gaussian kernel of the training pairs alone."""

    name = "none"

    def compute(self, data: TrainingData) -> Matrix:
        return data.mirna_kernel


@hookimpl
def mdabench_similarities() -> list[type[SimilaritySource]]:
    return [TrainingMisim, OracleMisim, SequenceSimilarity, KernelAlone]

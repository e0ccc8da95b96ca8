"""Evaluation protocols. A protocol owns its splits, their labels and their scoring."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.dataset import Dataset, LabelSet, twin_groups
from mdabench.data.sampling import Sampling, sample_negative_pairs
from mdabench.data.training import TaskKind
from mdabench.exceptions import MdabenchError, format_option
from mdabench.hookspecs import hookimpl
from mdabench.specs import format_spec, require
lazy from mdabench.evaluation.evaluator import Evaluator, MetricRecord
lazy from mdabench.evaluation.intervals import Estimate, average_estimates

MAX_SPLITS = 100_000
#: The scores of later splits are evaluated, but not stored.
MAX_STORED_SPLITS = 100
#: The name of the label set of held-out pairs under cross-validation.
HELD_OUT = "held-out"


@dataclass(frozen=True, eq=False)
class Split:
    """One division of a dataset's known pairs into training and test pairs.

    Attributes:
        name: A name that is unique within the protocol.
        test_indices: Flat indices, into miRNAs x diseases, of the pairs removed from training.
        scope: A mask of the pairs that are ranked. It broadcasts over rows or columns.
        repeat: The number of the repetition that the split belongs to.
        negatives: Flat indices of sampled test negatives, by the name of their label set.
    """

    name: str
    test_indices: Indices = field(default_factory=lambda: np.empty(0, dtype=int))
    scope: Mask | bool = True
    repeat: int = 1
    negatives: Mapping[str, Indices] = field(default_factory=dict)

    def get_training_mask(self, associations: Mask) -> Mask:
        """Return `associations` without the test pairs."""
        training = associations.copy()
        training.flat[self.test_indices] = False
        return training


class Protocol(ABC):
    """The base class of protocols. Subclass it as a frozen dataclass whose fields are parameters.

    A subclass needs only `name` and `generate_splits`.

    Attributes:
        name: The name for `--protocol`.
        metric: The metric that ranks the leaderboard by default.
        cross_validates: Whether the test pairs are taken from the dataset's known pairs.
        task: What predictors are told in `TrainingData.task`.
        reducer: A function of (scores, associations, test_indices) that a worker applies, so that
            it returns a few numbers instead of a score matrix.
        reduced_metrics: With a reducer, the names of the metrics that `compute_metrics` returns.
    """

    name: str
    metric: str = "auprc"
    cross_validates: bool = True
    task: TaskKind = "missing-pairs"
    reducer: Callable[[Matrix, Matrix, Indices], Matrix] | None = None
    reduced_metrics: Sequence[str] = ()

    @abstractmethod
    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        """Return the splits of `dataset`. The same `seed` must give the same splits."""

    def get_validation_protocol(self) -> Protocol:
        """Return the protocol whose first split of the training pairs validates a tuned grid."""
        return self

    def get_label_sets(self, dataset: Dataset, split: Split) -> Mapping[str, LabelSet]:
        """Return the label sets of `split`, by name. The first one is the default.

        This implementation ranks the test pairs against the pairs unknown in the full data,
        and against each sample of them in `split.negatives`.
        """
        training = split.get_training_mask(dataset.associations)
        test, description = dataset.associations & ~training, f"the pairs of {split.name}"
        held_out, sampled = LabelSet.beyond(training, test, split.scope, description), {}
        for name, indices in split.negatives.items():
            candidates = held_out.positives.copy()
            candidates.flat[indices] = True
            description = f"the held-out pairs against {name} negatives"
            sampled[name] = LabelSet(held_out.positives, candidates, description, sampled=True)
        return sampled | {HELD_OUT: held_out}

    def compute_metrics(
        self, dataset: Dataset, split: Split, values: Matrix, evaluator: Evaluator
    ) -> list[MetricRecord]:
        """Return the metrics of one fit, from its scores or from the output of `reducer`."""
        return evaluator.evaluate_scores(values, self.get_label_sets(dataset, split))

    def combine_estimates(
        self, fits: Sequence[tuple[Split, Sequence[MetricRecord]]], evaluator: Evaluator
    ) -> dict[tuple[str, str], Estimate]:
        """Return a predictor's estimates over all of its `fits`, by label set and metric."""
        estimates = defaultdict(list)
        for record in [*records for _, records in fits]:
            if record.estimate:
                estimates[record.labels, record.metric].append(record.estimate)
        return {key: average_estimates(values) for key, values in estimates.items()}

    def count_pairs(
        self, dataset: Dataset, splits: Sequence[Split], labels: str
    ) -> tuple[int, int]:
        """Return the positives summed over `splits`, and the mean number of candidates."""
        label_sets = (self.get_label_sets(dataset, split)[labels] for split in splits)
        counts = np.array([(s.positives.sum(), s.candidates.sum()) for s in label_sets])
        return int(counts[:, 0].sum()), round(counts[:, 1].mean())

    def get_stored_splits(self, splits: Sequence[Split]) -> Sequence[Split]:
        """Return the splits whose labels and scores a run stores."""
        return splits[:MAX_STORED_SPLITS]

    def assemble_scores(self, dataset: Dataset, fits: Mapping[Split, Matrix]) -> Matrix:
        """Return the score matrix to store, from each split's output of `reducer`."""
        return np.full(dataset.shape, np.nan)


@dataclass(frozen=True)
class SingleFit(Protocol):
    """One fit on all known pairs, for callers that need scores and no evaluation."""

    name = "holdout"

    cross_validates: bool = field(default=False, repr=False)
    task: TaskKind = field(default="forecast", repr=False)

    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        return [Split(self.name)]

    def get_label_sets(self, dataset: Dataset, split: Split) -> Mapping[str, LabelSet]:
        return dataset.labels


@dataclass(frozen=True)
class Holdout(Protocol):
    """Train on every known pair, and test on the dataset's later labels."""

    name = "holdout"
    cross_validates = False
    task = "forecast"

    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if not dataset.labels:
            raise MdabenchError(
                f"'{dataset.name}' has no held-out pairs. Give them with {format_option('test')}, "
                "or use the protocol kfold."
            )
        return [Split(self.name)]

    def get_label_sets(self, dataset: Dataset, split: Split) -> Mapping[str, LabelSet]:
        return dataset.labels

    def get_validation_protocol(self) -> Protocol:
        return KFold()


@dataclass(frozen=True)
class _FoldedProtocol(Protocol):
    folds: int = 5
    repeats: int = 1
    #: The number of test negatives for each positive, and how they are drawn.
    negatives: int | float | Literal["all"] = "all"
    sampling: Sampling = "uniform"

    def __post_init__(self) -> None:
        require(self.negatives == "all" or self.negatives > 0, self, "negatives > 0")
        require(
            self.negatives != "all" or self.sampling == "uniform",
            self,
            "a number of negatives for sampling",
        )
        require(self.folds >= 2, self, "folds >= 2")
        require(self.repeats >= 1, self, "repeats >= 1")
        require(self.folds * self.repeats <= MAX_SPLITS, self, f"folds * repeats <= {MAX_SPLITS:,}")

    @abstractmethod
    def assign_units(self, dataset: Dataset) -> Indices:
        """Return a number for each pair, row or column; equal numbers are held out together."""

    def get_scope(self, selected: Mask) -> Mask | bool:
        return selected

    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        units, indices = self.assign_units(dataset), np.flatnonzero(dataset.associations)
        pair_units = np.broadcast_to(units, dataset.shape).flat[indices]
        occupied = np.unique(pair_units)
        if len(occupied) < self.folds:
            raise MdabenchError(
                f"{format_spec(self)}: this dataset allows {len(occupied)} folds at most."
            )
        splits = []
        for repeat in range(1, self.repeats + 1):
            shuffled = np.random.default_rng([seed, repeat]).permutation(occupied)
            prefix = f"repeat-{repeat}-" if self.repeats > 1 else ""
            for fold, selected in enumerate(np.array_split(shuffled, self.folds), start=1):
                test_indices = indices[np.isin(pair_units, selected)]
                scope = self.get_scope(np.isin(units, selected))
                split = Split(f"{prefix}fold-{fold}", test_indices, scope, repeat)
                splits.append(self._sample_negatives(dataset, split, [seed, repeat, fold]))
        return splits

    def _sample_negatives(self, dataset: Dataset, split: Split, seed: list[int]) -> Split:
        """Add a sample of each kind, so that one fit serves both. The chosen kind comes first."""
        if self.negatives == "all":
            return split
        training, pool = (
            split.get_training_mask(dataset.associations),
            ~dataset.associations & split.scope,
        )
        test = dataset.associations & ~training
        negatives = {
            kind: sample_negative_pairs(
                test, pool, self.negatives, kind, np.random.default_rng(seed), training
            )
            for kind in dict.fromkeys([self.sampling, *get_args(Sampling)])
        }
        return replace(split, negatives=negatives)


@dataclass(frozen=True)
class KFold(_FoldedProtocol):
    """Hold out each fold of the known pairs."""

    name = "kfold"

    def assign_units(self, dataset: Dataset) -> Indices:
        return np.arange(dataset.associations.size).reshape(dataset.shape)

    def get_scope(self, selected: Mask) -> Mask | bool:
        return True


@dataclass(frozen=True)
class NewDisease(_FoldedProtocol):
    """Hold out whole diseases."""

    name = "new-disease"
    task = "new-disease"

    def assign_units(self, dataset: Dataset) -> Indices:
        return twin_groups(dataset.diseases)


@dataclass(frozen=True)
class NewMirna(_FoldedProtocol):
    """Hold out whole miRNAs."""

    name = "new-mirna"
    task = "new-mirna"

    def assign_units(self, dataset: Dataset) -> Indices:
        return np.arange(len(dataset.mirnas))[:, None]


def rank_test_pair(scores: Matrix, associations: Matrix, test_indices: Indices) -> Matrix:
    """Return the global AUROC, the local AUROC and the score of a single test pair."""
    score, column = scores.flat[test_indices[0]], test_indices[0] % scores.shape[1]
    negatives = scores[associations == 0], scores[associations[:, column] == 0, column]
    aurocs = [((n < score).sum() + (n == score).sum() / 2) / (len(n) or np.nan) for n in negatives]
    return np.array([*aurocs, score])


@dataclass(frozen=True)
class LeaveOneOut(Protocol):
    """Hold out each known pair, or each pair of a seeded sample."""

    name = "loocv"
    metric = "auroc"
    reducer = staticmethod(rank_test_pair)
    reduced_metrics = ("auroc", "local_auroc")

    sample: int | None = None

    def __post_init__(self) -> None:
        require(self.sample is None or self.sample >= 1, self, "sample >= 1")

    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        indices = np.flatnonzero(dataset.associations)
        selected = np.sort(np.random.default_rng(seed).permutation(len(indices))[: self.sample])
        return [Split(f"pair-{number + 1}", indices[number : number + 1]) for number in selected]

    def compute_metrics(
        self, dataset: Dataset, split: Split, values: Matrix, evaluator: Evaluator
    ) -> list[MetricRecord]:
        return [
            MetricRecord(HELD_OUT, *item)
            for item in zip(self.reduced_metrics, values, strict=False)
        ]

    def combine_estimates(
        self, fits: Sequence[tuple[Split, Sequence[MetricRecord]]], evaluator: Evaluator
    ) -> dict[tuple[str, str], Estimate]:
        indices = np.array([split.test_indices[0] for split, _ in fits])
        values = np.array([[record.value for record in records] for _, records in fits])
        return {
            (HELD_OUT, metric): evaluator.resamplers[HELD_OUT].estimate_mean(column, indices)
            for metric, column in zip(self.reduced_metrics, values.T, strict=True)
        }

    def count_pairs(
        self, dataset: Dataset, splits: Sequence[Split], labels: str
    ) -> tuple[int, int]:
        return len(splits), int((~dataset.associations).sum()) + 1

    def get_validation_protocol(self) -> Protocol:
        return KFold()

    def get_stored_splits(self, splits: Sequence[Split]) -> Sequence[Split]:
        return [Split("every split", np.concatenate([split.test_indices for split in splits]))]

    def assemble_scores(self, dataset: Dataset, fits: Mapping[Split, Matrix]) -> Matrix:
        scores = super().assemble_scores(dataset, fits)
        for split, (*_, score) in fits.items():
            scores.flat[split.test_indices] = score if np.isfinite(score) else np.nan
        return scores


@hookimpl
def mdabench_protocols() -> list[type[Protocol]]:
    return [Holdout, KFold, LeaveOneOut, NewDisease, NewMirna]

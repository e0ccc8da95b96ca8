"""An experiment with every name resolved, and the one function that fits its predictors."""

import hashlib
import traceback
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mdabench.data.dataset import Dataset
from mdabench.data.release import Release
from mdabench.data.similarity_sources import SimilaritySource
from mdabench.data.training import TrainingData
from mdabench.evaluation.leakage import LeakRule, LeakStatus, select_worst
from mdabench.evaluation.metrics import Metric
from mdabench.evaluation.protocols import Protocol, Split
from mdabench.exceptions import InputUnavailable, MdabenchError, format_option
from mdabench.execution import ExecutionConfig, Task, TaskResult, execute_tasks
from mdabench.predictor import AuditedScores, Predictor, StoredScores
from mdabench.progress import logger, track_progress
from mdabench.similarity import Similarity
from mdabench.specs import format_spec

MAX_SEEDS = 1000


@dataclass(frozen=True, eq=False)
class Experiment:
    """Everything that determines the results of a run."""

    dataset: Dataset
    protocol: Protocol
    #: By label on the leaderboard.
    predictors: Mapping[str, Predictor]
    similarity: Similarity | SimilaritySource
    metrics: Sequence[Metric] = ()
    releases: Collection[Release] = ()
    seed: int = 0
    #: The number of fits of each stochastic predictor on each split.
    seeds: int = 1
    #: The label set that ranks the leaderboard; by default, the protocol's first.
    labels: str | None = None
    #: Labels that the user did not name. An error in one of them does not stop the run.
    optional: Collection[str] = ()
    #: The metric that ranks the leaderboard; by default, the protocol's.
    metric: str | None = None
    #: Labels that are not fitted, each with the reason.
    skipped: Mapping[str, str] = field(default_factory=dict)
    #: For each tuned label, the predictor that was selected for each split.
    choices: Mapping[str, Mapping[str, Predictor]] = field(default_factory=dict)
    #: The provider, version and code digest behind each label.
    origins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The labels that the user chose.
    labeled: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise MdabenchError(f"{format_option('seed')} must be 0 or more; got {self.seed}.")
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise MdabenchError(
                f"{format_option('seeds')} must be from 1 to {MAX_SEEDS:,}; got {self.seeds}."
            )

    @cached_property
    def splits(self) -> list[Split]:
        splits = list(self.protocol.generate_splits(self.dataset, self.seed))
        name, associations = format_spec(self.protocol), self.dataset.associations
        if not splits or len({split.name.casefold() for split in splits}) < len(splits):
            raise MdabenchError(f"Protocol {name} must give splits, each with a name of its own.")
        for split in splits:
            indices = split.test_indices
            if not ((indices >= 0) & (indices < associations.size)).all() or not (
                associations.take(indices).all()
            ):
                raise MdabenchError(
                    f"Protocol {name}: test_indices of '{split.name}' must be flat indices of "
                    "known pairs."
                )
        return splits

    @cached_property
    def data(self) -> TrainingData:
        """The training data before any split removes pairs."""
        return TrainingData.from_dataset(self.dataset, self.similarity, self.protocol.task)

    @cached_property
    def leak_rule(self) -> LeakRule:
        return LeakRule(
            self.dataset,
            self.similarity,
            self.protocol.cross_validates,
            self.releases,
            self.data,
            self.splits[0].test_indices,
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the grid, the known pairs and the splits."""
        digest = hashlib.sha256(repr((self.dataset.mirnas, self.dataset.diseases)).encode())
        digest.update(np.packbits(self.dataset.associations).tobytes())
        for split in self.splits:
            digest.update(split.name.encode() + split.test_indices.astype("<i8").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Fit:
    """One fit of one predictor on one split."""

    label: str
    predictor: Predictor
    split: Split
    #: Counts from 1. Only stochastic predictors have more than one.
    refit: int = 1

    def derive_seed(self, run_seed: int) -> int:
        """Return a seed that depends on neither the other fits nor their order."""
        key = repr((run_seed, self.predictor.name, self.split.name, self.refit))
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4]) >> 1


@dataclass(frozen=True, eq=False)
class FitResult:
    """The outcome of a fit. `status` and `reason` include the verdict of the leak rule."""

    fit: Fit
    result: TaskResult
    status: str
    reason: str = ""
    #: For a score file, how it was read.
    audited: AuditedScores | None = None


def fit_predictors(experiment: Experiment, config: ExecutionConfig) -> Iterator[FitResult]:
    """Fit every predictor on every split, and yield the results in order of completion.

    Score files are read first, so that an invalid one is reported before any fit.
    """
    named = experiment.predictors.keys() - experiment.optional
    experiment.leak_rule.validate_releases(experiment.predictors[label] for label in named)
    fits = [
        Fit(label, experiment.choices.get(label, {}).get(split.name, predictor), split, refit + 1)
        for split in experiment.splits
        for label, predictor in experiment.predictors.items()
        for refit in range(experiment.seeds if predictor.stochastic else 1)
    ]
    computed = []
    for fit in fits:
        if reason := experiment.skipped.get(fit.label):
            yield FitResult(fit, TaskResult("skipped"), "skipped", reason)
        elif isinstance(fit.predictor, StoredScores):
            yield _apply_leak_rule(experiment, fit, *_read_scores(experiment, fit, fit.predictor))
        else:
            computed.append(fit)
    reducer = experiment.protocol.reducer
    tasks = [
        Task(fit.predictor, fit.split.test_indices, fit.derive_seed(experiment.seed), reducer)
        for fit in computed
    ]
    with closing(execute_tasks(experiment.data, tasks, config)) as results:
        for index, result in track_progress(results, len(tasks), "Fitting"):
            yield _apply_leak_rule(experiment, computed[index], result)


def _apply_leak_rule(
    experiment: Experiment, fit: Fit, result: TaskResult, audited: AuditedScores | None = None
) -> FitResult:
    if result.values is None:
        return FitResult(fit, result, result.status, result.reason)
    rule, protocol = experiment.leak_rule, experiment.protocol
    try:
        statuses = [rule.check_fit(fit.predictor, result.inputs_read)]
    except MdabenchError as error:
        return FitResult(fit, TaskResult("failed"), "failed", str(error))
    if audited and audited.unverified:
        statuses.append(LeakStatus("unverified", audited.unverified))
    if audited and not protocol.reducer:
        label_sets = protocol.get_label_sets(experiment.dataset, fit.split).values()
        complete = [labels for labels in label_sets if not labels.sampled]
        statuses += [rule.check_stored_scores(audited.values, labels) for labels in complete[:1]]
    return FitResult(fit, result, *select_worst(statuses), audited)


def _read_scores(
    experiment: Experiment, fit: Fit, predictor: StoredScores
) -> tuple[TaskResult, AuditedScores | None]:
    data, indices = experiment.data, fit.split.test_indices
    try:
        audited = predictor.read(data.without(indices), fit.split.name if len(indices) else None)
    except InputUnavailable as error:
        return TaskResult("skipped", reason=str(error)), None
    except Exception as error:
        if isinstance(error, MdabenchError) and fit.label not in experiment.optional:
            raise
        return TaskResult("failed", reason=str(error), traceback=traceback.format_exc()), None
    if audited.audit and fit.split is experiment.splits[0]:
        logger.info("%s", "\n  ".join([f"Audit of {fit.label}:", *audited.audit]))
    values = audited.values
    if reducer := experiment.protocol.reducer:
        values = reducer(np.fmax(values, -np.inf), data.associations, indices)
    return TaskResult("ok", values), audited

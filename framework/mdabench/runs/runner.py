"""Execution of an experiment: each fit is evaluated and stored as it completes."""

import platform
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.dataset import Dataset
from mdabench.data.similarity_sources import SimilaritySource
from mdabench.evaluation.evaluator import Evaluator, MetricRecord
from mdabench.evaluation.protocols import Split
from mdabench.exceptions import MdabenchError
from mdabench.execution import ExecutionConfig
from mdabench.predictor import Predictor, StoredScores
from mdabench.runs import records
from mdabench.runs.experiment import Experiment, Fit, FitResult, fit_predictors
from mdabench.runs.pairs import PairLabels, ScoreFile, ScoreSpool
from mdabench.runs.run import FIT_KEY, Run, check_metric, create_evaluator
from mdabench.specs import format_spec, get_parameters

MAX_OUTPUT_LENGTH = 100_000
_LIBRARIES = ("mdabench", "numpy", "scipy", "scikit-learn", "pandas")


def create_empty_run(experiment: Experiment) -> Run:
    """Return the run of `experiment` with its labels and metadata, but no predictor yet."""
    dataset, protocol, splits = experiment.dataset, experiment.protocol, experiment.splits
    split_pairs = {
        split.name: PairLabels(
            dataset.mirnas,
            dataset.diseases,
            split.get_training_mask(dataset.associations),
            protocol.get_label_sets(dataset, split),
        )
        for split in protocol.get_stored_splits(splits)
    }
    first = next(iter(split_pairs.values()))
    labels = experiment.labels or next(iter(first.label_sets), "")
    for name, pairs in split_pairs.items():
        if (pairs.get_labels(labels).candidates & pairs.training).any():
            raise MdabenchError(
                f"Protocol {format_spec(protocol)} has training pairs among the candidates of "
                f"'{name}'."
            )
    positives, candidates = protocol.count_pairs(dataset, splits, labels)
    info = records.RunInfo(
        dataset=dataset.name,
        simulated=dataset.simulated,
        protocol=format_spec(protocol),
        cross_validated=protocol.cross_validates,
        metric=experiment.metric or protocol.metric,
        labels=labels,
        positives=positives,
        candidates=candidates,
        training_pairs=int(dataset.associations.sum()),
        splits=len(splits),
        mirna_similarity=experiment.similarity.name,
        reference=next((label for label, p in experiment.predictors.items() if p.reference), None),
        seed=experiment.seed,
        seeds=experiment.seeds,
        fingerprint=experiment.fingerprint,
        release=asdict(dataset.release) if dataset.release else None,
        labels_release=asdict(dataset.labels_release) if dataset.labels_release else None,
        checksums=dict(dataset.checksums),
        citations=list(dataset.citations),
        notes=[*dataset.notes, *getattr(experiment.similarity, "notes", ())],
        versions={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        stores_score_matrices=protocol.reducer is None,
        revision=uuid.uuid4().hex,
        inputs=_describe_inputs(experiment),
        evidence_digest=_digest_evidence(dataset),
    )
    applicable = [
        m.name
        for m in experiment.metrics
        if first.label_sets[labels].sampled or not m.needs_sampled_negatives
    ]
    check_metric(info.metric, protocol.reduced_metrics if protocol.reducer else applicable)
    return Run(info, split_pairs)


def _describe_inputs(experiment: Experiment) -> dict[str, dict[str, Any]]:
    inputs = {}
    for name in experiment.leak_rule.inputs:
        sources = experiment.leak_rule.get_sources(name)
        matrices = [source.values for source in sources if not isinstance(source, SimilaritySource)]
        for first in sources[:1]:
            is_source = isinstance(first, SimilaritySource)
            inputs[name] = {
                "name": format_spec(first) if is_source else "+".join(s.name for s in sources),
                "rebuilt": isinstance(first, SimilaritySource)
                and not (first.fixed or first.sees_test_pairs),
                "source": getattr(first, "source", None),
                "trained_on": _to_json_value(first.trained_on),
                "digest": [zlib.crc32(matrix.astype("<f4").tobytes()) for matrix in matrices],
            }
    return inputs


def _digest_evidence(dataset: Dataset) -> str:
    evidence = dataset.evidence
    rows = 0 if evidence is None else pd.util.hash_pandas_object(evidence, index=False).sum()
    return f"{zlib.crc32(repr((int(rows), dataset.annotations.mirna_records)).encode()):08x}"


def run_experiment(
    experiment: Experiment, config: ExecutionConfig, empty: Run | None = None
) -> Run:
    """Fit and evaluate every predictor of `experiment` on every split, to fill its `empty` run."""
    run, spool = empty or create_empty_run(experiment), ScoreSpool()
    evaluator = create_evaluator(run, experiment.metrics, config.cache)
    accumulators = {
        label: ResultAccumulator(label, experiment, evaluator, spool, list(run.split_pairs))
        for label in experiment.predictors
    }
    for result in fit_predictors(experiment, config):
        accumulators[result.fit.label].add_result(result)
    rows = {
        label: accumulator.build_record(run.info) for label, accumulator in accumulators.items()
    }
    fits, metrics, estimates, score_files = [], [], {}, {}
    for label, accumulator in accumulators.items():
        if not rows[label].has_scores:
            continue
        results = accumulator.sort_results()
        for fit, costs, metric_records in results:
            key = label, fit.split.name, fit.split.repeat, fit.refit
            fits.append((*key, *costs))
            metrics += [(*key, *record[:3]) for record in metric_records]
        by_split = [(fit.split, metric_records) for fit, _, metric_records in results]
        estimates[label] = experiment.protocol.combine_estimates(by_split, evaluator)
        score_files[label] = accumulator.collect_score_files()
    return replace(
        run,
        rows=rows,
        fits=pd.DataFrame(fits, columns=[*FIT_KEY, "seconds", "peak_mb", "cached"]),
        metrics=pd.DataFrame(metrics, columns=[*FIT_KEY, "labels", "metric", "value"]),
        estimates=estimates,
        score_files=score_files,
    )


type _Evaluated = tuple[Fit, tuple[float, float, bool], list[MetricRecord]]


@dataclass
class ResultAccumulator:
    """The results of one predictor. Score matrices go to the spool and are not kept in memory."""

    label: str
    experiment: Experiment
    evaluator: Evaluator
    spool: ScoreSpool
    stored_splits: Sequence[str]
    _results: list[_Evaluated] = field(default_factory=list)
    _score_files: dict[str, ScoreFile] = field(default_factory=dict)
    _reduced: dict[Split, Matrix] = field(default_factory=dict)
    _inputs_read: set[str] = field(default_factory=set)
    _audit: Sequence[str] = ()
    _within_disease: bool = False
    _output: str = ""
    #: The most severe status so far, its reason and its traceback.
    _status: tuple[str, str, str] = ("ok", "", "")

    def add_result(self, outcome: FitResult) -> None:
        fit, result, protocol = outcome.fit, outcome.result, self.experiment.protocol
        status = outcome.status, outcome.reason, result.traceback
        if self._status[0] in records.SCORED_STATUSES:
            self._status = max(self._status, status, key=lambda s: records.STATUSES.index(s[0]))
        if result.output:
            output = f"{self._output}--- {fit.split.name}, fit {fit.refit}\n{result.output}"
            self._output = output[-MAX_OUTPUT_LENGTH:]
        if result.values is None:
            return
        self._inputs_read |= result.inputs_read
        if outcome.audited and not self._audit:
            self._audit, self._within_disease = (
                outcome.audited.audit,
                outcome.audited.within_disease,
            )
        evaluator = replace(self.evaluator, threshold=fit.predictor.threshold)
        metrics = protocol.compute_metrics(
            self.experiment.dataset, fit.split, result.values, evaluator
        )
        self._results.append((fit, (result.seconds, result.peak_mb, result.cached), metrics))
        if fit.refit == 1 and protocol.reducer:
            self._reduced[fit.split] = result.values
        elif fit.refit == 1 and fit.split.name in self.stored_splits:
            self._score_files[fit.split.name] = self.spool.write_scores(result.values)

    def sort_results(self) -> list[_Evaluated]:
        """Return the results by split and seed, so that completion order changes no digit."""
        order = {split: index for index, split in enumerate(self.experiment.splits)}
        return sorted(self._results, key=lambda result: (order[result[0].split], result[0].refit))

    def collect_score_files(self) -> dict[str, ScoreFile]:
        if self._reduced:
            scores = self.experiment.protocol.assemble_scores(
                self.experiment.dataset, self._reduced
            )
            return dict.fromkeys(self.stored_splits, self.spool.write_scores(scores))
        return {name: self._score_files[name] for name in self.stored_splits}

    def build_record(self, info: records.RunInfo) -> records.PredictorRecord:
        choices = self.experiment.choices.get(self.label, {})
        predictor = next(iter(choices.values()), self.experiment.predictors[self.label])
        tuning = {split: format_spec(choice) for split, choice in choices.items()}
        is_stored = isinstance(predictor, StoredScores)
        marks = {
            records.RECONSTRUCTION: predictor.fidelity == "reconstruction",
            records.UNDECLARED: is_stored and not predictor.trained_on,
            records.NOT_INDEPENDENT: self.experiment.leak_rule.is_developed_on_labels(predictor),
            records.WITHIN_DISEASE: predictor.within_disease or self._within_disease,
        }
        status, reason, traceback = self._status
        return records.PredictorRecord(
            self.label,
            predictor.name,
            serialize_parameters(predictor),
            status,
            reason,
            [mark for mark, applies in marks.items() if applies],
            predictor.category,
            predictor.fidelity,
            predictor.citation,
            trained_on=_to_json_value(getattr(predictor.trained_on, "name", predictor.trained_on)),
            stored=is_stored,
            inputs_read=sorted(self._inputs_read),
            audit=list(self._audit),
            traceback=traceback,
            spec=format_spec(predictor) if len(set(tuning.values())) < 2 else "",
            labeled=self.label in self.experiment.labeled,
            inputs={name: info.inputs[name] for name in info.inputs if name in self._inputs_read},
            tuning=tuning,
            threshold=predictor.threshold,
            output=self._output,
            origin=self.experiment.origins.get(self.label, {}),
        )


def serialize_parameters(predictor: Predictor) -> dict[str, Any]:
    """Return the parameters of `predictor` as its record holds them."""
    return {key: _to_json_value(value) for key, value in get_parameters(predictor).items()}


def _to_json_value(value: Any) -> Any:
    """Return a parameter as JSON can hold it. An array or a table gives only its type."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return f"<{type(value).__name__}>" if getattr(value, "ndim", 0) else str(value)
